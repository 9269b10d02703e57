"""Cards with lines and ratios, and cards for shares."""

from functools import partial

import numpy as np
import pandas as pd
from accuracy import CEILINGS, ceiling, optbinning, ours
from books import bureau_book, dense_book, random_book
from common import Book, gini, public_books, run, show, timed
from scipy.special import expit
from scipy.stats import gmean
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

import lpscore as lp

PAIRED = {"interactions": 12, "ratios": 6}
SETTINGS = {
    "additive": {},
    "paired": PAIRED,
    "additive, full": {"size": "full"},
    "paired, full": {"size": "full", **PAIRED},
}
AFTER_THE_LOAN = ["loan_status", "total_pymnt", "total_rec_prncp", "recoveries", "last_pymnt_d"]


def terms(card):
    return [c.bins for c in card.characteristics if len(c.bins.parts) > 1]


def ranking(arguments):
    methods = {name: partial(ours, lp.LPScorecard, **own) for name, own in SETTINGS.items()}
    methods["optbinning"] = optbinning
    for name in ("EBM with interactions", "LightGBM", "boosting"):
        methods[name] = partial(ceiling, CEILINGS[name])
    rows = []
    for book in public_books(arguments.data, "ranking"):
        for train, test in book.as_objects().folds():
            for name, method in methods.items():
                seconds, p, attributes = method(train, test)
                rows.append((book.name, name, gini(test.y, -np.asarray(p)), attributes, seconds))
    columns = ["set", "method", "Gini", "attributes", "seconds"]
    means = pd.DataFrame(rows, columns=columns).groupby(["set", "method"], sort=False).mean()
    show("Hold-out Gini", means.Gini.unstack(sort=False).round(2).reset_index())
    overall = means.groupby("method", sort=False).agg(
        {"Gini": "mean", "attributes": "sum", "seconds": gmean}
    )
    show("Over the sets (seconds: geometric mean)", overall.reset_index())


def lending_club(folder):
    loans = lp.read_table(folder / "lending_club_2007_2011.csv.gz")
    return loans, loans.drop(columns=[*AFTER_THE_LOAN, "issue_d", "earliest_cr_line"])


def out_of_time(arguments):
    loans, X = lending_club(arguments.data)
    y, late = loans.loan_status.str.contains("Charged Off"), loans.issue_d.astype(str) >= "2011-07"
    rows = []
    for name, settings in SETTINGS.items():
        card = lp.LPScorecard(**settings).fit(X[~late], y[~late]).card_
        rows.append((name, gini(y[late], card.score(X[late])), len(terms(card))))
    show("Lending Club from July 2011", pd.DataFrame(rows, columns=["card", "Gini", "terms"]))


def additive_book(seed):
    """Correlated columns of every kind, whose effects add up. Some have hundreds of categories."""
    rng = np.random.default_rng(seed)
    rows = (1000, 4000, 15_000, 50_000)[seed % 4]
    X, risk = random_book(seed, rows)[0], np.zeros(rows)
    for _, column in X.items():
        if column.dtype.kind in "if":
            shape = rng.choice([np.tanh, np.abs, np.sign, np.positive])
            effect = shape(4 * (column.rank(pct=True) - rng.uniform(0.3, 0.7)))
            effect = effect.fillna(rng.normal())
        else:
            effect = rng.normal(size=rows).take(pd.factorize(column)[0])
        risk += np.asarray(effect) * rng.normal() * (rng.random() < 0.6)
    if seed // 4 % 2:
        X["area"], X["agent"] = (rng.integers(count, size=rows).astype(str) for count in (800, 200))
    return X, (risk - risk.mean()) * 1.4 / risk.std() - 2, rng


def planted(arguments):
    """Each planted term changes the log-odds by about as much as a strong characteristic does."""
    found = {"added where there is nothing": [], "line found": [], "ratio found": []}
    for seed in range(3000, 3040):
        X, risk, rng = additive_book(seed)
        card = lp.LPScorecard(**PAIRED).fit(X, rng.random(len(X)) < expit(risk)).card_
        found["added where there is nothing"].append(bool(terms(card)))
        if len(X) < 4000:
            continue
        size, noise = rng.normal(size=(2, len(X))), rng.normal(size=(4, len(X)))
        a, b, c, d = np.exp(size.repeat(2, axis=0) + 0.6 * noise).round(2)
        X = X.assign(a=a, b=b, c=c, d=d)
        line = (a >= np.quantile(a, rng.uniform(0.5, 0.8))) & (c < np.quantile(c, 0.4))
        effects = {"line": (1.5 * line, {"a", "c"}), "derived": (1.2 * (c / d > 1.5), {"c", "d"})}
        for key, (kind, (effect, names)) in zip(list(found)[1:], effects.items(), strict=True):
            card = lp.LPScorecard(**PAIRED).fit(X, rng.random(len(X)) < expit(risk + effect)).card_
            pairs = [{own.name for own in bins.parts} for bins in terms(card) if bins.kind == kind]
            found[key].append(names in pairs)
    show("Generated books", [{key: f"{sum(own)} of {len(own)}" for key, own in found.items()}])


def with_pairs(X, y):
    """Three in ten outcomes are drawn again from 12 lines and 6 ratios, so all have a use."""
    rng = np.random.default_rng(0)
    names = rng.permutation([name for name in X if X[name].nunique() > 100][:20])
    picks = [(X[names[at % len(names)]], X[names[(3 * at + 1) % len(names)]]) for at in range(18)]
    flags = [(a > a.median()) & (b > b.median()) for a, b in picks[:12]]
    flags += [a / b > (a / b).median() for a, b in picks[12:]]
    risk = sum((-1) ** at * flag for at, flag in enumerate(flags))
    return y.where(rng.random(len(y)) < 0.7, 1 * (rng.random(len(y)) < expit(2.0 * risk - 3)))


def speed(arguments):
    rows = []
    for name, make, count, columns in (
        ("dense", dense_book, 100_000, 20),
        ("dense", dense_book, 1_000_000, 20),
        ("bureau", bureau_book, 100_000, 500),
        ("bureau", bureau_book, 1_000_000, 500),
    ):
        X, y = make(201, count, columns)
        for has_pairs, outcome in ((False, y), (True, with_pairs(X, y))):
            row = {"book": f"{name}, {count:,} x {columns}", "pairs planted": has_pairs}
            times = []
            for settings in ({}, PAIRED):
                fit = partial(lp.LPScorecard(**settings).fit, X, outcome)
                seconds, model = timed(fit, 2 if columns < 100 else 1)
                times.append((seconds, timed(partial(model.card_.score, X), 5)[0]))
            fits, scorings = np.divide(times[1], times[0])
            row |= {"terms": len(terms(model.card_)), "seconds": times[1][0]}
            rows.append(row | {"additive fits": fits, "additive scorings": scorings})
    show("Time", rows)


def continuous_card(book):
    from optbinning import BinningProcess, Scorecard

    binning = BinningProcess(list(book.X), categorical_variables=book.text_columns)
    card = Scorecard(binning, LinearRegression())
    return card.fit(book.X, book.y, metric_missing="empirical", metric_special="empirical")


def shares(arguments):
    loans, X = lending_club(arguments.data)
    lost = (1 - (loans.total_rec_prncp + loans.recoveries) / loans.funded_amnt).clip(0, 1)
    methods = {
        "compact": lambda book: lp.ShareScorecard().fit(book.X, book.y),
        "full": lambda book: lp.ShareScorecard(size="full").fit(book.X, book.y),
        "optbinning": continuous_card,
    }
    rows = []
    # optbinning does not screen out hundreds of categories, so it is also tried without them.
    for has_areas, frame in ((True, X), (False, X.drop(columns="zip_code"))):
        book = Book("", frame, lost, {}, []).as_objects()
        book = book.part(np.flatnonzero(loans.loan_status.str.contains("Charged Off")))
        for train, test in KFold(5, shuffle=True, random_state=0).split(book.X):
            for name, method in methods.items():
                seconds, model = timed(partial(method, book.part(train)))
                fit = r2_score(book.y.iloc[test], model.predict(book.X.iloc[test]))
                rows.append((has_areas, name, fit, seconds))
    table = pd.DataFrame(rows, columns=["postal areas", "method", "R-squared", "seconds"])
    show("The share lost", table.groupby(list(table)[:2], sort=False).mean().reset_index())


if __name__ == "__main__":
    run(__doc__, ranking, out_of_time, planted, speed, shares)
