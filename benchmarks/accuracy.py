"""Hold-out ranking, card size and fit time on the eight ranking sets, over five folds."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from books import random_book
from common import (
    HERE,
    Book,
    gini,
    in_own_environment,
    optbinning_card,
    public_books,
    run,
    show,
    timed,
)
from interpret.glassbox import ExplainableBoostingClassifier
from lightgbm import LGBMClassifier, early_stopping
from scipy.stats import gmean, ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import lpscore as lp


def ours(kind, train, test, **settings):
    model = kind(binner=train.binner(), **settings)
    try:
        seconds, _ = timed(lambda: model.fit(train.X, train.y))
    except lp.DegenerateCardError:
        return np.nan, np.full(len(test.y), train.y.mean()), 0
    return seconds, model.card_.probability(test.X), model.card_.n_attributes


def optbinning(train, test):
    seconds, card = timed(partial(optbinning_card, train))
    p = lp.Scale().probability(card.score(test.X))
    return seconds, p, (card.table("detailed").Count > 0).sum()


def scorecardpy(python, train, test):
    frames = {"train": train.X.assign(y=train.y), "test": test.X}
    result = in_own_environment(
        python,
        "run_scorecardpy.py",
        {"text": train.text_columns, "special": train.special},
        **frames,
    )
    return result["seconds"], np.array(result["p"]), result["attributes"]


def ceiling(model, train, test):
    kinds = {
        name: pd.CategoricalDtype(train.X[name].dropna().unique()) for name in train.text_columns
    }
    seconds, _ = timed(lambda: model.fit(train.X.astype(kinds), train.y))
    known = test.X.assign(
        **{
            name: test.X[name].where(test.X[name].isin(kind.categories))
            for name, kind in kinds.items()
        }
    )
    return seconds, model.predict_proba(known.astype(kinds))[:, 1], np.nan


class StoppedLightGBM(LGBMClassifier):
    """Stops early on a tenth of the training rows, as scikit-learn's boosting does."""

    def fit(self, X, y):
        X, held_X, y, held_y = train_test_split(X, y, test_size=0.1, stratify=y, random_state=0)
        stop = [early_stopping(30, verbose=False)]
        return super().fit(X, y, eval_set=[(held_X, held_y)], callbacks=stop)


CEILINGS = {
    "EBM": ExplainableBoostingClassifier(interactions=0, outer_bags=2, n_jobs=2, random_state=0),
    "EBM with interactions": ExplainableBoostingClassifier(outer_bags=2, n_jobs=2, random_state=0),
    "LightGBM": StoppedLightGBM(learning_rate=0.05, n_estimators=1000, num_leaves=15, verbose=-1),
    "boosting": HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=500, max_leaf_nodes=15, early_stopping=True, random_state=0
    ),
}


def compare(arguments):
    methods = {
        "Ladder": partial(ours, lp.LPScorecard),
        "Ladder, full": partial(ours, lp.LPScorecard, size="full"),
        # The baselines bin and fit at full size, so this is the like of "Ladder, full".
        "logistic, same order and penalty": partial(
            ours, lp.LogisticScorecard, rules=[], penalty=1
        ),
        "Ladder, no penalty": partial(ours, lp.LPScorecard, penalty=0),
        "logistic, same order, no penalty": partial(ours, lp.LogisticScorecard, rules=[]),
        "Margin": partial(ours, lp.LPScorecard, objective=lp.Margin()),
        "Margin, balanced": partial(ours, lp.LPScorecard, objective=lp.Margin(bad_cost="balanced")),
        "logistic": partial(ours, lp.LogisticScorecard),
        "linear": partial(ours, lp.LinearScorecard),
        "optbinning": optbinning,
        **(
            {"scorecardpy": partial(scorecardpy, arguments.scorecardpy)}
            if arguments.scorecardpy
            else {}
        ),
        **{name: partial(ceiling, model) for name, model in CEILINGS.items()},
    }
    rows = []
    for book in public_books(arguments.data, "ranking"):
        for train, test in book.as_objects().folds():
            bad = test.y.to_numpy() == 1
            for name, method in methods.items():
                seconds, p, attributes = method(train, test)
                p = np.asarray(p)
                ks = 100 * ks_2samp(p[bad], p[~bad], method="asymp").statistic
                rows.append(
                    (book.name, name, gini(bad, -p), ks, log_loss(bad, p), attributes, seconds)
                )
    columns = ["set", "method", "Gini", "KS", "log loss", "attributes", "seconds"]
    means = pd.DataFrame(rows, columns=columns).groupby(["set", "method"], sort=False).mean()
    ginis, seconds = (means[name].unstack(sort=False) for name in ("Gini", "seconds"))
    overall = (
        means.groupby("method", sort=False)
        .mean()
        .assign(seconds=seconds.apply(gmean, nan_policy="omit"))
    )
    leads = ginis.sub(ginis.optbinning, axis=0)
    overall = overall.assign(
        mean_lead=leads.mean(), median_lead=leads.median(), worst_lead=leads.min()
    )
    show("Means over the sets (seconds: geometric)", overall.reset_index())
    show("Hold-out Gini", ginis.round(2).reset_index())
    speed = seconds[["Ladder", "optbinning"]].assign(ratio=seconds.optbinning / seconds.Ladder)
    show("Seconds to fit", speed.reset_index())
    charted = ["Ladder", "Ladder, full", "logistic", "EBM", "EBM with interactions", "LightGBM"]
    chart(leads[charted].copy())


def generated(arguments):
    """Books that no constant was chosen on, each tested on 20,000 further rows."""
    rows = []
    for seed in range(1000, 1060):
        size = (800, 2500, 8000, 25_000)[seed % 4]
        book = Book("", *random_book(seed, size + 20_000), {}, []).as_objects()
        train, test = book.part(slice(size)), book.part(slice(size, None))
        results = [method(train, test) for method in (partial(ours, lp.LPScorecard), optbinning)]
        ginis = [gini(test.y, -np.asarray(p)) for _, p, _ in results]
        rows.append((size, *ginis, ginis[0] > ginis[1], *(count for _, _, count in results)))
    columns = ["rows", "Ladder", "optbinning", "share won", "attributes", "its attributes"]
    means = pd.DataFrame(rows, columns=columns).groupby("rows").mean()
    show("Hold-out Gini on generated books", means.reset_index())


def chart(leads):
    leads.loc["mean"] = leads.mean()
    figure, axes = plt.subplots(figsize=(9, 4.2), layout="constrained")
    leads.plot.bar(
        ax=axes, width=0.8, rot=20, xlabel="", ylabel="hold-out Gini points above optbinning"
    )
    axes.axhline(0, color="black", linewidth=0.8)
    axes.legend(frameon=False, ncols=2)
    figure.savefig(HERE.parent / "docs" / "benchmark.png", dpi=100)


if __name__ == "__main__":
    run(__doc__, compare, generated, peer="scorecardpy")
