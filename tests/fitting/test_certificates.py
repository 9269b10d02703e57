"""Bounds from dual points, branching and enumeration, against every card there is."""

import itertools

import numpy as np
import pytest

import lpscore as lp
from lpscore import rules
from lpscore.estimators.formulate import formulate
from lpscore.relaxation.dual import MergedRows
from lpscore.search import branching, fitted_scale
from lpscore.search.plan import Plan
from tests.plain import random_book

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def states(monkeypatch):
    """The state of each search, but for the brief ones that tell which rules bind."""
    seen, run = [], Plan.run

    def noted(plan, state, stages):
        if stages == plan.finding and plan.most_routes:
            seen.append(state)
        return run(plan, state, stages)

    monkeypatch.setattr(Plan, "run", noted)
    return seen


def best_of_all(problem, most, span):
    """The least objective of the cards of at most `most` characteristics, each within a span."""
    space, values = problem.space, []
    for subset in itertools.combinations(space.spans, most):
        later = [at for own in subset for at in range(own.start + 1, own.stop)]
        for points in itertools.product(range(-span, span + 1), repeat=len(later)):
            card = np.bincount(later, points, space.n_variables)
            values.append(problem.value(space.centred(card, integer=True)))
    return min(values)


def small_card(*listed, **settings):
    return lp.LPScorecard(binner="passthrough", scale="fit", rules=list(listed), **settings)


@pytest.mark.parametrize("penalty", [0, 1])
@pytest.mark.parametrize("seed", range(4))
def test_a_fitted_scale_is_proven_from_a_poor_first_card(seed, penalty, states, monkeypatch):
    def poorly(problem, state, plan):
        state.offer(problem, problem.space.flat(0))

    monkeypatch.setattr(fitted_scale, "try_scales", poorly)
    X, y, weights = random_book(seed, 200, (2, 3, 2, 2), seed == 3, weighted=seed == 2)
    listed = rules.max_characteristics(2), rules.span(2)
    model = small_card(*listed, penalty=penalty, size="full", gap=0)
    result = model.fit(X, y, sample_weight=weights).result_
    best = best_of_all(states[-1].problem, 2, 2)
    assert result.trace.bound.max() <= best * (1 + 1e-9)
    assert states[-1].objective == pytest.approx(best, rel=1e-7)
    assert result.status == "optimal"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_fitted_scale_is_proven_under_a_rule_on_outcomes(seed, states):
    X, y, _ = random_book(seed, 300, (2, 2, 2))
    X = X.assign(gain=np.random.default_rng(seed).integers(3, size=len(y)) + y)
    listed = rules.span(2), rules.forbid("gain")
    scores = small_card(*listed, size="full").fit(X, y).card_.score(X)
    asked = X.gain[scores >= scores.median()].mean() + 0.03
    rule = rules.approved_mean("gain", rules.at_approval(0.5), at_least=asked)
    result = small_card(rule, *listed, size="full", gap=0).fit(X, y).result_
    assert result.rules.binds.iloc[0]
    assert result.status == "optimal"
    problem = next(own.problem for own in states if own.problem.constraints.on_outcomes)
    part = problem.with_only(~problem.space.named("gain"))
    assert result.objective == pytest.approx(best_of_all(part, 3, 2), rel=1e-7)


@pytest.mark.parametrize("gap", [0.002, 0.05])
@pytest.mark.parametrize("seed", range(2))
def test_a_loose_gap_does_not_lift_the_bound(seed, gap, states):
    X, y, _ = random_book(seed, 300, (2,) * 4)
    model = small_card(rules.max_characteristics(3), rules.span(2), penalty=0, gap=gap)
    result = model.fit(X, y).result_
    assert result.bound <= best_of_all(states[-1].problem, 3, 2) * (1 + 1e-9)
    assert result.gap <= gap


@pytest.mark.parametrize("objective", [lp.Ladder(), lp.Divergence()])
def test_points_without_a_limit_keep_the_convex_bound(objective, states):
    X, y, _ = random_book(1, 300, (2, 3, 2, 2))
    model = small_card(rules.max_characteristics(2), objective=objective, penalty=0)
    unasked = model.fit(X, y).result_
    result = model.set_params(gap=0).fit(X, y).result_
    assert unasked.bound < result.bound <= best_of_all(states[-1].problem, 2, 2)


@pytest.mark.parametrize(
    "listed", [[], [rules.span(30)], [rules.points_range(0, 40), rules.score_range(400, 560)]]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_dual_bound_is_just_under_the_exact_relaxation(seed, listed, monkeypatch):
    pairs, child = [], branching._Tree._child

    def compared(tree, parent, near, kept, taken):
        nodes = child(tree, parent, near, kept, taken)
        for node in nodes:
            part = tree.problem.restricted(tree.choices.layout(node.kept))
            pairs.append((node.bound, Plan().relax(part).bound, tree.plan.enough(tree.state)))
        return nodes

    monkeypatch.setattr(branching._Tree, "_child", compared)
    monkeypatch.setattr("lpscore.search.mip.certify", lambda *_: None)
    X, y, _ = random_book(seed, 600, (3, 4, 3, 2, 4))
    listed = [rules.max_characteristics(2), *listed]
    lp.LPScorecard(binner="passthrough", size="full", step=None, rules=listed, gap=0).fit(X, y)
    bounds, exact, enough = np.array(pairs).T
    assert (bounds <= exact * (1 + 1e-7)).all()
    assert (bounds >= np.minimum(exact, enough) * (1 - 2e-3)).all()


@pytest.mark.parametrize("step", [1, 5, 20])
def test_with_whole_scores_a_tangent_is_as_high_as_those_allow(step):
    X, y, _ = random_book(0, 200, (3, 4))
    model = lp.LPScorecard(binner="passthrough", step=step)
    problem = formulate(model, model._bin(X, y))
    space, curves = problem.space, problem.loss.curves
    layout, pinned = space.layout(space.named(None)), np.zeros(space.n_variables, bool)
    whole, real = (MergedRows(problem.loss, layout, pinned, own) for own in (True, False))
    slopes = np.random.default_rng(0).uniform(whole.lowest, whole.highest)
    scores, expected = np.arange(-2000, 3000), 0
    for curve, own in zip(curves.by_class, whole.rows.classes, strict=True):
        losses = np.outer(whole.rows.weights[own], curve(scores))
        expected += (losses - np.outer(slopes[own], scores)).min(axis=1).sum()
    assert whole.intercepts(slopes) == pytest.approx(expected, rel=1e-10)
    assert real.intercepts(slopes) <= whole.intercepts(slopes)


@pytest.mark.parametrize("cap", [rules.max_total_attributes(5), rules.max_attributes(2)])
@pytest.mark.parametrize("seed", range(2))
def test_a_cap_on_attributes_gets_a_true_bound(seed, cap, monkeypatch):
    X, y, _ = random_book(seed, 400, (4, 5, 4))
    model = lp.LPScorecard(size="full", step=10, penalty=0, rules=[cap], gap=0)
    model.set_params(binner=lp.OptimalBinner(trend="free"))
    best = model.set_params(solver="SCIPY").fit(X, y).result_.objective
    monkeypatch.setattr("lpscore.search.plan.SMALL", 0)
    monkeypatch.setattr("lpscore.search.plan.TINY", 0)
    monkeypatch.setattr("lpscore.search.mip.certify", lambda *_: None)
    assert (
        best * 0.97 < model.set_params(solver="highs").fit(X, y).result_.bound <= best * (1 + 1e-7)
    )
