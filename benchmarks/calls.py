"""The calls that matrix.py times. As a script, it times one in a new process, with imports."""

import pickle
import sys
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import lpscore as lp


def fitting(make):
    return lambda b: make().fit(b.X, b.y)


def shares(y):
    return (y + np.random.default_rng(0).random(len(y))) / 2


def worst_row(b):
    return b.X.loc[b.card.score(b.X[:100]).idxmin()].to_dict()


CALLS = {
    "read_table": lambda b: lp.read_table(b.folder / "book.csv"),
    "OptimalBinner.fit_transform": lambda b: lp.OptimalBinner().fit_transform(b.X, b.y),
    "ChiMergeBinner.fit": fitting(lambda: lp.ChiMergeBinner()),
    "screen": lambda b: lp.screen(b.X, b.y),
    "LPScorecard.fit": fitting(lambda: lp.LPScorecard()),
    "with step=None": fitting(lambda: lp.LPScorecard(step=None)),
    "with Margin": fitting(lambda: lp.LPScorecard(objective=lp.Margin(bad_cost="balanced"))),
    "with Divergence": fitting(lambda: lp.LPScorecard(objective=lp.Divergence())),
    "with max_characteristics": fitting(
        lambda: lp.LPScorecard(rules=[lp.rules.max_characteristics(8)], step=5)
    ),
    "with pairs": fitting(lambda: lp.LPScorecard(interactions=12, ratios=6)),
    "ShareScorecard.fit": lambda b: lp.ShareScorecard().fit(b.X, shares(b.y)),
    "Workbench": lambda b: lp.Workbench(b.X, b.y, folder=None)._session.worker.stop(),
    "LogisticScorecard.fit": fitting(lambda: lp.LogisticScorecard()),
    "LinearScorecard.fit": fitting(lambda: lp.LinearScorecard()),
    "card.score": lambda b: b.card.score(b.X),
    "card.reasons": lambda b: b.card.reasons(b.X),
    "Policy.decide": lambda b: lp.Policy(b.card, 540).decide(b.X),
    "card.to_sql": lambda b: b.card.to_sql("applicants"),
    "card.to_pmml": lambda b: b.card.to_pmml(b.folder / "card.pmml"),
    "card.to_excel": lambda b: b.card.to_excel(b.folder / "card.xlsx"),
    "evaluate": lambda b: lp.evaluate(b.card, b.X, b.y).summary(),
    "compare": lambda b: lp.compare({"a": b.card, "b": b.card.shifted_to_zero()}, b.X, b.y),
    "validate": lambda b: lp.validate(lp.LPScorecard(), b.X, b.y),
    "sweep": lambda b: lp.sweep(lp.LPScorecard(), b.X, b.y, {"penalty": [1, 2, 4]}, verbose=False),
    "rule_costs": lambda b: lp.rule_costs(
        lp.LPScorecard(rules=[lp.rules.span(20), lp.rules.forbid("c0")]), b.X, b.y, verbose=False
    ),
    "near_best": lambda b: lp.near_best(lp.LPScorecard(), b.X, b.y, verbose=False),
    "near_best, cv=None": lambda b: lp.near_best(
        lp.LPScorecard(), b.X, b.y, cv=None, verbose=False
    ),
    "bootstrap_points": lambda b: lp.bootstrap_points(lp.LPScorecard(), b.X, b.y, repeats=5),
    "rank_interactions": lambda b: lp.rank_interactions(b.X, b.y),
    "check_rules": lambda b: lp.check_rules(b.card, [lp.rules.approve(0.5, 540)], b.X, b.y),
    "review": lambda b: lp.review(b.card, {"a": (b.X, b.y), "b": (b.X, b.y)}),
    "validate_attributes": lambda b: lp.validate_attributes(b.card, {"a": (b.X, b.y)}),
    "outcomes_by_group": lambda b: lp.outcomes_by_group(
        b.card, b.X, b.y, group=np.arange(len(b.y)) % 3, cutoff=540
    ),
    "rating_grades": lambda b: lp.rating_grades(b.card, b.X, b.y),
    "report": lambda b: lp.report(b.card, b.folder / "page.html", {"all": (b.X, b.y)}),
    "recourse": lambda b: lp.recourse(b.card, worst_row(b), 540, b.card.names),
    "choose_cutoff": lambda b: lp.choose_cutoff(b.card, b.X, b.y, gain=1, loss=6),
    "swap_set": lambda b: lp.swap_set(b.card, "c0", b.X, b.y, approval_rate=0.7),
    "stability": lambda b: lp.stability(b.card, b.X, b.X),
    "performance_by_period": lambda b: lp.performance_by_period(
        b.card, b.X, b.y, np.arange(len(b.y)) % 12
    ),
    "infer_rejects": lambda b: lp.infer_rejects(lp.LPScorecard(), b.X, b.y, b.X[::3]),
    "find_segments": lambda b: lp.find_segments(lp.LPScorecard(), b.X, b.y),
    "with n_jobs=2": lambda b: lp.find_segments(lp.LPScorecard(), b.X, b.y, n_jobs=2),
    "fit_survival": lambda b: lp.fit_survival(b.X, 1 + np.arange(len(b.y)) % 6, b.y),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    X, y = pickle.loads(Path("book.pickle").read_bytes())
    start = time.perf_counter()
    book = SimpleNamespace(X=X, y=y, card=lp.Scorecard.load("card.json"), folder=Path())
    CALLS[sys.argv[1]](book)
    print(time.perf_counter() - start)
