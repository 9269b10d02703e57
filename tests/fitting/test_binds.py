"""A fit's `binds` against `rule_costs`, which refits without each rule."""

import pytest

import lpscore as lp
from lpscore import rules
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
