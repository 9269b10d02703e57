"""A fit's `binds` against `rule_costs`, which refits without each rule."""

import numpy as np
import pandas as pd
import pytest

import lpscore as lp
from lpscore import rules
from lpscore.estimators.formulate import formulate
from lpscore.search.driver import search
from tests.planted import planted_problem

pytestmark = pytest.mark.filterwarnings("ignore:The rules pull the scores")
DROP = rules.points("utilisation", 0.05) - rules.points("utilisation", 0.95)


@pytest.fixture(scope="module")
def book():
    X, y = lp.datasets.make_loans(1500, seed=4)
    return X[["age", "income", "housing", "utilisation"]], y


@pytest.mark.parametrize(
    ("rule", "settings", "binds"),
    [
        (rules.min_gap("utilisation", 27), {}, True),
        (rules.max_share(0.33), {}, True),
        (rules.max_share(0.33), {"size": "full"}, True),
        (rules.max_share(0.9), {}, False),
        (rules.span(38), {"scale": "fit"}, True),
        (rules.span(500), {"scale": "fit"}, False),
        (DROP <= 38, {"scale": "fit"}, True),
        (1e9 * DROP <= 38e9, {}, True),
        (rules.require("utilisation"), {"size": "full"}, False),
        (rules.needs("income", "utilisation"), {}, False),
        (DROP <= 75, {"scale": "fit"}, False),
        (rules.max_characteristics(4), {"size": "full"}, False),
    ],
    ids=str,
)
def test_slack_does_not_decide(book, rule, settings, binds):
    model = lp.LPScorecard(rules=[rule], step=5, **settings)
    assert lp.rule_costs(model, *book, cv=None, verbose=False).binds.item() == binds
    assert model.fit(*book).result_.rules.binds.item() == binds


@pytest.mark.parametrize("settings", [{}, {"size": "full", "step": 5, "gap": 0.01}])
def test_a_column_worth_its_price_binds_if_it_takes_the_place_of_a_better_one(book, settings):
    plain = lp.LPScorecard().fit(*book).card_.names
    limit = rules.max_characteristics(len(plain) - 1)
    (weakest,) = set(plain) - set(lp.LPScorecard(rules=[limit]).fit(*book).card_.names)
    model = lp.LPScorecard(rules=[limit, rules.require(weakest)], **settings).fit(*book)
    assert model.result_.rules.binds.all()


def test_a_barred_column_can_be_worth_more_under_another_rule(public_set):
    X, y, binner = public_set("australian")
    model = lp.LPScorecard(binner=binner, rules=[rules.max_attributes(4), rules.forbid("A6")])
    assert lp.rule_costs(model, X, y, cv=None, verbose=False).binds.iloc[1]
    assert model.fit(X, y).result_.rules.binds.iloc[1]


def test_a_barred_column_does_not_make_a_limit_bind(book):
    listed = [rules.forbid("utilisation", "age"), rules.max_characteristics(2)]
    assert lp.LPScorecard(rules=listed).fit(*book).result_.rules.binds.tolist() == [True, False]


def test_a_rule_that_whole_points_meet_anyway_costs_nothing():
    model, X, y, _ = planted_problem(119)
    X, model = X[list("abcdef")], model.set_params(rules=None)
    plain = model.fit(X, y).result_.objective
    result = model.set_params(rules=[rules.min_gap("b", model.step)]).fit(X, y).result_
    assert result.objective <= plain * (1 + 1e-6)
    assert not result.rules.binds.any()


def agree(model, X, y):
    """The fit's verdicts on the rules that it was given, which must be those of the refits."""
    refitted = lp.rule_costs(model, X, y, cv=None, verbose=False).binds.tolist()
    assert model.fit(X, y).result_.rules.binds.tolist()[: len(refitted)] == refitted
    return refitted


@pytest.mark.parametrize("seed", [90, 119, 143, 165, 176, 398])
def test_planted_rules_on_points_and_size(seed):
    """These have prices that whole points erase, limits that overlap, and zeros held in place."""
    model, X, y, _ = planted_problem(seed, with_outcomes=False)
    agree(model, X, y)


def test_neither_of_two_rules_that_say_the_same_binds(book):
    limits = [rules.max_characteristics(2), rules.at_most(2, list(book[0]))]
    assert agree(lp.LPScorecard(rules=limits), *book) == [False, False]


def test_a_shape_binds_unless_it_is_the_default(book):
    shapes = [rules.decreasing("utilisation"), rules.decreasing("income"), rules.concave("age")]
    model = lp.LPScorecard(rules=shapes, size="full", penalty=0)
    assert agree(model, *book)[:2] == [False, True]


def test_a_card_that_breaks_a_rule_keeps_the_default_order():
    """The loss would gain by a dip at the middle value, which no fit without the rule may make."""
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=3000)
    other = rng.random(3000) < np.array([0.1, 0.9, 0.9])[level]
    y = rng.logistic(size=3000) > 2 * other + np.array([0, -0.7, 0.8])[level]
    X = pd.DataFrame({"level": level, "other": other})
    model = lp.LPScorecard(rules=[rules.concave("level")], size="full")
    bare = lp.LPScorecard(size="full").fit(X, y).result_.objective
    cost = lp.rule_costs(model, X, y, cv=None, verbose=False).loss_cost.item()
    assert cost == pytest.approx(model.fit(X, y).result_.objective - bare, abs=0.05)


def test_a_gap_does_not_keep_its_column_on_the_card():
    model, X, y, _ = planted_problem(92, with_outcomes=False)
    limits = [own for own in model.rules if "costs" in str(own) or "no points" in str(own)]
    problems = (
        formulate(model.set_params(rules=own), model._bin(X, y))
        for own in (limits, [*limits, rules.min_gap("a", 1)])
    )
    plain, gapped = (search(own).total for own in problems)
    assert gapped <= plain * 1.001


def test_rules_that_are_left_untested_are_said_to_bind(book, monkeypatch):
    model = lp.LPScorecard(rules=[rules.max_share(0.9)])
    assert not model.fit(*book).result_.rules.binds.item()
    monkeypatch.setattr("lpscore.search.binding._MOST_SEARCHES", 0)
    assert model.fit(*book).result_.rules.binds.item()
