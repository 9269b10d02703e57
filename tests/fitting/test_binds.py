"""A fit's `binds` against `rule_costs`, which refits without each rule."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import lpscore as lp
from lpscore import rules
from lpscore.estimators.dropped import by_rules
from lpscore.estimators.formulate import formulate
from lpscore.search import binding
from lpscore.search.driver import find, search
from lpscore.search.plan import Plan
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


@pytest.mark.slow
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


def test_the_default_order_returns_when_a_shape_is_dropped(book):
    model = lp.LPScorecard(rules=[rules.convex("utilisation")])
    problem = formulate(model, model._bin(*book))
    space = problem.space
    backwards = np.where(np.append(False, space.named("utilisation")[space.owner]), -space.woe, 0)
    assert problem.keeps_order(backwards)
    assert not problem.without({0}).keeps_order(backwards)
    assert problem.without({0}).keeps_order(-backwards)


def test_a_gap_does_not_keep_its_column_on_the_card():
    model, X, y, _ = planted_problem(92, with_outcomes=False)
    limits = [own for own in model.rules if "costs" in str(own) or "no points" in str(own)]
    problems = (
        formulate(model.set_params(rules=own), model._bin(X, y))
        for own in (limits, [*limits, rules.min_gap("a", 1)])
    )
    plain, gapped = (search(own).total for own in problems)
    assert gapped <= plain * 1.001


def test_a_rule_that_is_left_untested_gets_no_verdict(book, monkeypatch, tmp_path):
    model = lp.LPScorecard(rules=[rules.max_share(0.9), rules.span(20)])
    assert model.fit(*book).result_.rules.binds.tolist() == [False, True]
    assert "could not tell" not in repr(model.result_)
    monkeypatch.setattr(binding, "_MOST_SEARCHES", 0)
    assert model.fit(*book).result_.rules.binds.isna().tolist() == [True, False]
    assert "could not tell" in repr(model.result_)
    assert [own["binds"] for own in json.loads(model.card_.record)["rules"]] == [None, True]
    lp.report(model.card_, tmp_path / "report.html", {"training": book})
    assert ">unknown<" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("error", "binds"), [(lp.SolverError, "<NA>"), (lp.DegenerateCardError, "True")]
)
def test_a_search_that_fails_is_made_once(book, monkeypatch, error, binds):
    calls = []

    def fail(places, *_):
        calls.append(places)
        raise error("No optimum.")

    monkeypatch.setattr(binding, "_without", fail)
    result = lp.LPScorecard(rules=[rules.max_share(0.9)]).fit(*book).result_
    assert (calls, str(result.rules.binds.iloc[0]), result._freed) == ([{0}], binds, {})


@pytest.mark.parametrize(("cost", "binds"), [(0.005, False), (0.05, None)])
def test_beside_a_costly_rule_on_outcomes_a_rival_that_breaks_a_rule_leaves_it_open(
    book, monkeypatch, cost, binds
):
    model = lp.LPScorecard(rules=[rules.span(20), rules.span(500)])
    problem = formulate(model, model._bin(*book))
    state, found = search(problem), find(problem.without({0}), Plan())
    state.pressed = {2}
    cheaper = SimpleNamespace(total=state.total * (1 - cost))
    monkeypatch.setattr(binding, "usual", lambda *_: cheaper)
    assert binding._unshown({0, 1}, found, state, Plan()) == {0: binds, 1: False}


def test_an_order_that_the_risk_already_has_does_not_bind(book):
    X, y = book
    ranked = y.groupby(X.housing).mean().sort_values(ascending=False).index.tolist()
    X = X[X.housing.isin(ranked := [ranked[0], ranked[-1]])]
    for values, binds in ((ranked, False), (ranked[::-1], True)):
        model = lp.LPScorecard(rules=[rules.order("housing", values)], size="full")
        assert agree(model, X, y[X.index]) == [binds]


def test_only_a_limit_that_binds_is_why_a_column_is_absent(book):
    model = lp.LPScorecard(rules=[rules.max_characteristics(1)])
    state = search(formulate(model, model._bin(*book)))
    for binds in (True, False):
        assert any("no room under" in own for own in by_rules(state, [binds]).values()) == binds


@pytest.mark.parametrize("size", ["compact", "full"])
def test_a_column_can_leave_together_with_one_that_needs_it(size):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 4)).round(1), columns=list("abcd"))
    y = rng.logistic(size=3000) < X @ [0.3, 0.3, 1, 0.5] - 1
    listed = [rules.budget({"b": 3, "c": 2}, 4), rules.needs("a", "b")]
    problem = formulate(model := lp.LPScorecard(rules=listed, size=size), model._bin(X, y))
    assert problem.space.used(search(problem).card).tolist() == [False, False, True, True]


@pytest.mark.slow
def test_a_rule_that_the_relaxation_obeys_can_bind_once_a_rule_on_outcomes_presses(public_set):
    X, y, _ = public_set("german")
    listed = [rules.span(20), rules.max_share(0.55), rules.approve(0.85, 510)]
    model = lp.LogisticScorecard(binner="passthrough", step=5, rules=listed)
    assert agree(model, X[["housing", "other_installment_plans"]], y)[1]


def test_ctrl_c_on_the_way_from_a_better_card_keeps_the_rules_that_pressed(book, monkeypatch):
    model = lp.LPScorecard(rules=[rules.span(500)])
    problem = formulate(model, model._bin(*book))
    state, better = search(problem), search(problem)
    state.objective, state.pressed = state.objective + 1, {0}

    def interrupted(plan, found, stages):
        found.offer(found.problem, found.scope.seed)
        raise KeyboardInterrupt

    monkeypatch.setattr(binding, "_searches", lambda *_: [better])
    monkeypatch.setattr(Plan, "run", interrupted)
    best = binding.after_testing({0}, state, Plan(gap=0))
    assert best is not state
    assert (best.is_interrupted, best.pressed) == (True, {0})
