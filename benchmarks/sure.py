"""How sure the answers are under rules. It uses the random problems of the tests."""

import sys
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from common import HERE, public_books, run, show, timed

import lpscore as lp
from lpscore import rules

sys.path.append(str(HERE.parent))
from tests.fitting.test_proof import LEVELS, STEP, Cards, objective_and_loss, rule_pool
from tests.plain import random_book
from tests.planted import book_with_block, planted_problem, rules_obeyed_by


def planted(arguments):
    """Seeds that the search was not tuned on."""
    refused, seconds = [], []
    for seed in range(5000, 5500):
        model, X, y, _ = planted_problem(seed)
        try:
            seconds.append(timed(lambda m=model, X=X, y=y: m.fit(X, y))[0])
            assert lp.check_rules(model.card_, model.rules, X, y).holds.all()
        except lp.InfeasibleError:
            refused.append(seed)
    row = {"refused": refused, "median seconds": np.median(seconds), "most": max(seconds)}
    show("500 problems that a known card obeys", [row])


def idle(arguments):
    """Rules on points and size that the card without them obeys should cost nothing."""
    costs, slower = [], []
    for seed in range(6000, 6200):
        (model, X, y, _), rng = planted_problem(seed), np.random.default_rng(seed)
        fit, barred = partial(model.fit, X, y), rules.forbid("group", "spend")
        model.set_params(rules=[barred])
        seconds, best = timed(fit)[0], model.result_.objective
        listed = rules_obeyed_by(model.card_, rng, X, y, with_outcomes=False)
        model.set_params(rules=[barred, *listed])
        slower.append(timed(fit)[0] / seconds)
        costs.append(100 * (model.result_.objective / best - 1))
    row = {"over 0.1% worse": int(np.sum(np.array(costs) > 0.1)), "worst, %": max(costs)}
    show("200 problems with idle rules", [row | {"median times as long": np.median(slower)}])


def binds(arguments):
    """A fit's `binds` against that of `rule_costs`, on seeds that nothing was tuned on."""
    tables = []
    for seed in range(7000, 7100):
        model, X, y, _ = planted_problem(seed, with_outcomes=False)
        # A gap in standard deviations is searched for as the rules on outcomes are.
        model.rules = [own for own in model.rules if "standard deviations" not in str(own)]
        table = lp.rule_costs(model, X, y, cv=None, verbose=False)
        said = model.fit(X, y).result_.rules.binds.array[: len(table)]
        tables.append(table.assign(said=said))
    every = pd.concat(tables).astype({"binds": bool})
    missed = every.loss_share[every.binds & ~every.said]
    row = {"rules": len(every), "bind": every.binds.sum(), "missed": len(missed)}
    row |= {"worst, %": 100 * missed.max(), "wrongly said to": (every.said & ~every.binds).sum()}
    row["left open"] = every.said.isna().sum()
    show("100 problems with rules on points and size", [row])


def brute_force(arguments):
    """The default effort's card against every card there is, and each conflict's rules."""
    excesses, conflicts, spare = [], 0, 0
    for seed in range(150):
        (X, y, _), rng = random_book(seed, 24, LEVELS), np.random.default_rng(seed)
        objective, centre, loss = objective_and_loss("ladder", y)
        cards = Cards(X, y, np.arange(centre - 60, centre + 61, STEP))
        # The last rule of the pool implies another, so it is left out.
        pool = [rule_pool(centre)[at] for at in rng.choice(23, rng.integers(5), replace=False)]
        obeys = {str(rule): holds(cards) for rule, holds in pool}
        obeys["some characteristic has points"] = cards.used.any(axis=1)
        box = [
            rules.points_range(-30, 30),
            rules.base() >= centre - 60,
            rules.base() <= centre + 60,
        ]
        # The pool's plain rules have no default floor on approvals.
        has_rate = any("of those approved" in name for name in obeys)
        listed = box + [rule for rule, _ in pool] + [rules.approve(0, centre + 5)] * has_rate
        model = lp.LPScorecard(
            binner="passthrough", objective=objective, step=STEP, penalty=0, rules=listed
        )
        try:
            best = model.fit(X, y).result_.objective
            allowed = np.all([cards.base > 0, *(obeys[str(rule)] for rule, _ in pool)], axis=0)
            excesses.append(best / loss(cards.scores[allowed]).min() - 1)
        except lp.InfeasibleError as error:
            assert not np.all(list(obeys.values()), axis=0).any()
            conflicts += 1
            named = [] if "may conflict" in str(error) else obeys.keys() & error.rules
            for name in named:
                rest = [cards.base > 0, *(obeys[other] for other in named if other != name)]
                spare += not np.all(rest, axis=0).any()
    row = {"cards": len(excesses), "within 0.5%": int(np.sum(np.array(excesses) <= 0.005))}
    show("Against brute force", [row | {"conflicts": conflicts, "spare rules named": spare}])


def ladders(X, scores):
    """Each kind of rule at ever looser limits."""
    middle, cutoff, at_70 = scores.mean(), np.quantile(scores, 0.3), rules.at_approval(0.7)
    costs, groups = {name: 1 + at % 7 for at, name in enumerate(X)}, ("group", "a", "b")
    ratios = (0.91, 0.87, 0.83, 0.79, 0.75)
    return {
        "span": [rules.span(limit) for limit in range(10, 70, 10)],
        "points_range": [rules.points_range(-limit, limit) for limit in range(5, 35, 5)],
        "score_range": [rules.score_range(middle - k, middle + k) for k in range(40, 160, 20)],
        "max_share": [rules.max_share(limit / 40) for limit in range(4, 10)],
        "max_characteristics": [rules.max_characteristics(limit) for limit in range(3, 9)],
        "max_total_attributes": [rules.max_total_attributes(limit) for limit in range(8, 32, 4)],
        "budget": [rules.budget(costs, limit) for limit in range(6, 30, 4)],
        "approve": [rules.approve(share / 100, cutoff) for share in range(90, 72, -3)],
        "gap in sd": [rules.mean_score_gap(*groups, k / 10, unit="sd") for k in range(3, 9)],
        "ratio at a score": [rules.approval_ratio(*groups, own, cutoff) for own in ratios],
        "ratio at 70%": [rules.approval_ratio(*groups, own, at_70) for own in ratios],
    }


def looser(arguments):
    """The groups are a noisy copy of the score, which makes fairness as costly as it can be."""
    rows = []
    for book in public_books(arguments.data, names=["german", "hmeq", "bank_marketing"]):
        scores = book.model().fit(book.X, book.y).card_.score(book.X)
        noise = np.random.default_rng(1).normal(scores.mean(), 2 * scores.std(), len(scores))
        X = book.X.assign(group=np.where(scores > noise, "a", "b"))
        for (kind, ladder), step in product(ladders(book.X, scores).items(), (1, 5)):
            models = (book.model(step=step, rules=[own, rules.forbid("group")]) for own in ladder)
            found = np.array([model.fit(X, book.y).result_.objective for model in models])
            rows += excesses(kind, found)
    show_excesses(rows)


def excesses(kind, objectives):
    """Of each over the best of those before it, in percent."""
    each = 100 * (objectives / np.minimum.accumulate(objectives) - 1)[1:]
    return [{"rule": kind, "excess": own, "is worse": own > 0.1} for own in each]


def show_excesses(rows):
    measures = {"excess": ["size", "max"], "is worse": "sum"}
    table = pd.DataFrame(rows).groupby("rule", sort=False).agg(measures)
    table.columns = ["limits", "worst excess, %", "over 0.1% worse"]
    show("A looser limit's objective against the best of the stricter ones", table.reset_index())


def costly_ladders(X, bad, scores):
    """Rules on outcomes that ask much more than the plain card gives, at ever looser limits."""
    cutoff, higher = np.quantile(scores, [0.6, 0.7]).round().tolist()
    tenth, fifth, third = (bad[scores >= np.quantile(scores, q)].mean() for q in (0.9, 0.8, 0.7))
    missed, gain = (scores[bad] >= higher).mean(), X.gain[scores >= cutoff].mean()
    shares, at_30 = (0.75, 0.8, 0.85, 0.9), rules.at_approval(0.3)

    def rate(limit, at=cutoff):
        return rules.accepted_bad_rate(round(limit, 4), at)

    return {
        "approve": [[rate(0.6 * fifth), rules.approve(k / 100, cutoff)] for k in (15, 12, 9, 6)],
        "bad rate": [[rate(k * tenth), rules.approve(0.1, cutoff)] for k in (0.5, 0.6, 0.7, 0.8)],
        "bad rate at 30%": [[rate(k * third, at_30)] for k in shares],
        "catch_bads": [
            [rules.catch_bads(round(1 - k * missed, 4), cutoff), rules.approve(0.3, cutoff)]
            for k in shares
        ],
        "approved_mean": [
            [rules.approved_mean("gain", cutoff, at_least=round(gain + k, 3))]
            for k in (0.3, 0.25, 0.2, 0.15)
        ],
        "ratio": [
            [rules.approval_ratio("group", "a", "b", k, cutoff)] for k in (0.95, 0.9, 0.85, 0.8)
        ],
    }


def close_ladders(X, bad, scores):
    """Limits so close together that each is worth less than the search's luck."""
    cutoff, steps = float(np.quantile(scores, 0.6).round()), 0.003 * np.arange(5)
    means = (X.gain[scores >= cutoff].mean() + 0.2 - steps).round(4).tolist()
    ratios, half = (0.85 - steps).round(4).tolist(), rules.at_approval(0.5)
    return {
        "approved_mean": [[rules.approved_mean("gain", cutoff, at_least=k)] for k in means],
        "ratio at 50%": [[rules.approval_ratio("group", "a", "b", k, half)] for k in ratios],
    }


def costly(arguments):
    separate_fits(arguments, costly_ladders)


def close(arguments):
    separate_fits(arguments, close_ladders)


def distant(arguments):
    """The rules need some of a block of rows that scores far under the cutoff."""
    rows = []
    for seed, size in product(range(10, 12), (3000, 40_000)):
        X, y = book_with_block(seed, size)
        scores = lp.LPScorecard(rules=[rules.forbid("group", "gain")]).fit(X, y).card_.score(X)
        cutoff, at_70, groups = scores.quantile(0.3), rules.at_approval(0.7), ("group", "a", "b")
        gain, ratios = X.gain[scores >= cutoff].mean(), (0.9, 0.85, 0.8, 0.75)
        means = (gain + np.array([0.25, 0.2, 0.15, 0.1])).round(3).tolist()
        ladders = {
            "approve": [rules.approve(share, cutoff) for share in (0.95, 0.92, 0.89, 0.86)],
            "ratio at a score": [rules.approval_ratio(*groups, own, cutoff) for own in ratios],
            "ratio at 70%": [rules.approval_ratio(*groups, own, at_70) for own in ratios],
            "approved_mean": [rules.approved_mean("gain", cutoff, at_least=k) for k in means],
        }
        for kind, ladder in ladders.items():
            models = (lp.LPScorecard(rules=[own, rules.forbid("group", "gain")]) for own in ladder)
            rows += excesses(kind, np.array([own.fit(X, y).result_.objective for own in models]))
    show_excesses(rows)


def separate_fits(arguments, ladders_of):
    """On up to 4,000 rows of three public sets."""
    rows, seconds, costs, refused = [], [], [], 0
    for book in public_books(arguments.data, names=["australian", "taiwan", "bank_marketing"]):
        rng = np.random.default_rng(1)
        some = rng.permutation(len(book.X))[:4000]
        X, y = book.X.iloc[some], np.asarray(book.y)[some]
        plain = book.model().fit(X, y)
        scores = plain.card_.score(X).to_numpy()
        safety, noise = (scores - scores.mean()) / scores.std(), rng.normal(size=(2, len(y)))
        X = X.assign(group=np.where(safety > 2 * noise[0], "a", "b"), gain=noise[1] - safety / 2)
        for kind, ladder in ladders_of(X, y == 1, scores).items():
            found = []
            for own in ladder:
                model = book.model(rules=[*own, rules.forbid("group", "gain")])
                try:
                    seconds.append(timed(lambda m=model, X=X, y=y: m.fit(X, y))[0])
                    found.append(model.result_.objective)
                except lp.InfeasibleError:
                    # After a card for a stricter limit, this would be a false refusal.
                    assert not found
                    refused += 1
            rows += excesses(kind, np.array(found))
            costs += [100 * (own / plain.result_.objective - 1) for own in found]
    show_excesses(rows)
    row = {"no card": refused, "most cost, %": max(costs), "median seconds": np.median(seconds)}
    show("The fits", [row | {"most seconds": max(seconds)}])


if __name__ == "__main__":
    run(__doc__, planted, idle, binds, brute_force, looser, costly, close, distant)
