"""A result says only what is proven, and every way to a card is the same way."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import lpscore as lp
from lpscore import rules
from lpscore.search import plan
from lpscore.solvers import interior
from tests.plain import random_book


@pytest.fixture(scope="module")
def book():
    return lp.datasets.make_loans(2000, seed=4)


@pytest.mark.parametrize(
    "objective", [lp.Ladder(), lp.Divergence(), lp.Margin(bad_cost="balanced")], ids=str
)
def test_a_fit_that_skips_the_relaxation_has_no_bound(book, objective, monkeypatch, tmp_path):
    monkeypatch.setattr(plan, "WIDE", 10)
    model = lp.LPScorecard(
        penalty=0, objective=objective, step=5, rules=[rules.max_characteristics(3)]
    )
    result = model.fit(*book).result_
    assert (result.status, result.bound, result.gap) == ("work_limit", None, None)
    assert "Nothing is proven" in str(result)
    assert result.trace.bound.isna().all()
    model.card_.save(tmp_path / "card.json")
    assert lp.Scorecard.load(tmp_path / "card.json").history["result"]["bound"] is None


def test_a_count_has_no_bound_unless_it_is_zero(book):
    model = lp.LPScorecard(objective=lp.Misclassification(bad_cost=5))
    assert model.fit(*book).result_.bound is None
    X = pd.DataFrame({"x": np.arange(400) % 4})
    result = model.fit(X, X.x > 1).result_
    assert (result.status, result.objective, result.gap) == ("optimal", 0, 0)


def test_the_trace_leads_to_the_result(book):
    result = (
        lp.LPScorecard(size="full", step=5, rules=[rules.max_characteristics(3)], gap=0.02)
        .fit(*book)
        .result_
    )
    trace = result.trace
    assert trace.seconds.is_monotonic_increasing
    assert trace.objective.dropna().is_monotonic_decreasing
    assert trace.bound.dropna().is_monotonic_increasing
    assert (trace.objective.iloc[-1], trace.bound.iloc[-1]) == (result.objective, result.bound)
    assert trace.seconds.iloc[-1] <= result.seconds
    assert {"relax", "round_candidates", "branch"} <= set(trace.stage)


def test_a_refit_leaves_nothing_of_the_last(book):
    model = lp.LogisticScorecard().fit(*book)
    model.set_params(rules=[]).fit(*book)
    assert not any(hasattr(model, name) for name in ("summary_", "steps_", "separated_"))
    model.set_params(rules=None).fit(*book)
    assert not hasattr(model, "result_")
    assert "result" not in model.card_.history
    with pytest.raises(lp.InfeasibleError):
        model.set_params(rules=[rules.base() >= 1, rules.base() <= 0]).fit(*book)
    with pytest.raises(NotFittedError):
        model.predict(book[0])


def test_handing_over_leaves_the_fit_alone(book):
    model = lp.LPScorecard(objective=lp.Margin(bad_cost="balanced")).fit(*book)
    card = model.card_
    model.to_pulp(book[0][["age"]], book[1])
    assert (model.card_, model.n_features_in_) == (card, book[0].shape[1])


def test_an_objective_s_fields_are_parameters(book):
    margin = lp.Margin()
    model = lp.LPScorecard(objective=margin).set_params(objective__good_above=120)
    assert (model.objective, margin) == (lp.Margin(80, 120), lp.Margin(80, 100))
    assert clone(model).get_params()["objective__good_above"] == 120
    with pytest.raises(ValueError, match="Did you mean 'good_above'"):
        model.set_params(objective__good_abov=1)
    grid = {"objective__spacing": [4, 0.1], "binner__max_bins": [4]}
    search = GridSearchCV(lp.LPScorecard(), grid, scoring="neg_log_loss", cv=2, error_score="raise")
    assert search.fit(*book).best_estimator_.objective == lp.Ladder(spacing=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, 5])
def test_sweeps_and_costs_give_the_cards_of_fit_and_validate(book, step):
    size, span = rules.max_characteristics(5, name="size"), rules.span(30)
    model = lp.LPScorecard(step=step, rules=[size, span])
    table = lp.sweep(model, *book, {"size": [5, 3]}, cv=2, verbose=False)
    for limit, row in zip((5, 3), table.itertuples(), strict=True):
        own = clone(model).set_params(rules=[size.with_limit(limit), span])
        assert row.train_objective == own.fit(*book).result_.objective
        assert row.gini == pytest.approx(lp.validate(own, *book, cv=2).gini, abs=1e-12)
    costs = lp.rule_costs(model, *book, cv=2, verbose=False)
    free = clone(model).set_params(rules=[span])
    assert costs.loss_cost["size"] == table.train_objective[0] - free.fit(*book).result_.objective
    assert costs.gini_cost["size"] == pytest.approx(
        lp.validate(free, *book, cv=2).gini - table.gini[0]
    )


def test_a_quadratic_step_that_does_not_converge_goes_to_clarabel(book, monkeypatch):
    model = lp.LPScorecard(step=None, rules=[rules.span(30)])
    expected, general, calls = model.fit(*book).result_, interior.QuadraticSolver.general_step, []
    monkeypatch.setattr(interior, "_MOST_ITERATIONS", 2)
    monkeypatch.setattr(
        interior.QuadraticSolver, "general_step", lambda *given: calls.append(1) or general(*given)
    )
    assert model.fit(*book).result_.objective == pytest.approx(expected.objective, rel=1e-9)
    assert calls


def test_a_rule_costs_by_keeping_its_column_off_the_card(book):
    model = lp.LPScorecard(rules=[rules.span(5, "utilisation"), rules.max_characteristics(1)])
    costs = lp.rule_costs(model, *book, cv=None, verbose=False)
    assert "utilisation" not in model.fit(*book).card_.names
    assert costs.binds.iloc[0]
    assert np.isnan(model.result_.rules.shadow_price.iloc[0])


@pytest.mark.parametrize("scale", [None, "fit"])
@pytest.mark.parametrize(
    "cap",
    [rules.max_attributes(2), rules.max_attributes(1, "c0"), rules.at_most(0, ["c0"])],
    ids=str,
)
def test_points_that_cannot_be_zero_count_towards_the_limits(cap, scale):
    X, y, _ = random_book(0, 600)
    listed = [rules.points_range(5, 60, "c0"), cap]
    with pytest.raises(lp.InfeasibleError, match="these rules together"):
        lp.LPScorecard(binner="passthrough", step=5, scale=scale, rules=listed).fit(X, y)


@pytest.mark.filterwarnings("error")
def test_a_quadratic_solve_that_stalls_gives_a_weaker_bound(monkeypatch):
    model = lp.LPScorecard(objective=lp.Divergence(), step=None)
    X, y = lp.datasets.make_loans(1000)
    exact = model.fit(X, y).result_
    solve = cp.Problem.solve
    # No solve can reach this, so Clarabel settles for its looser tolerances.
    beyond = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-30)
    monkeypatch.setattr(cp.Problem, "solve", lambda own, **given: solve(own, **given | beyond))
    stalled = model.fit(X, y).result_
    assert (exact.status, stalled.status) == ("optimal", "work_limit")
    assert stalled.bound < exact.bound


def test_an_attribute_of_only_goods_leaves_a_likelihood_its_bound():
    X, y = lp.datasets.make_loans(1500)
    X = X[["housing"]].assign(vip=np.where((y == 0) & (np.arange(len(y)) < 300), "yes", "no"))
    model = lp.LogisticScorecard(binner="passthrough", step=5, rules=[lp.rules.span(30, "housing")])
    assert model.fit(X, y).result_.gap < 0.01
