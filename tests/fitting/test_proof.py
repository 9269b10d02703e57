"""Whole-numbered cards under random rules, against every card there is."""

import _thread
import itertools
import threading

import numpy as np
import pulp
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import lpscore as lp
from lpscore import rules
from lpscore.search import improvement
from tests.plain import (
    approved_exactly,
    hinge_loss,
    indicators,
    ladder_hinges,
    margin_hinges,
    points_of,
    random_book,
)

STEP, LEVELS = 10, (3, 2, 2)


class Cards:
    """Every centred card with points from -30 to 30 and a base in a wide range."""

    def __init__(self, X, y, bases):
        blocks = []
        for name, size in zip(X, LEVELS, strict=True):
            options = np.array(list(itertools.product(range(-30, 31, STEP), repeat=size)))
            blocks.append(options[np.abs(options[:, X[name]].mean(axis=1)) <= STEP / 2 + 1e-9])
        picks = np.array(list(itertools.product(*(range(len(b)) for b in [bases, *blocks]))))
        self.set(
            X, y, bases[picks[:, 0]], [block[picks[:, i + 1]] for i, block in enumerate(blocks)]
        )

    def set(self, X, y, base, points):
        self.X, self.y, self.base, self.points = X, y, base, points
        self.scores = np.column_stack([base, *points]) @ indicators(X).T
        self.spans = np.column_stack([np.ptp(np.asfortranarray(p), axis=1) for p in points])
        self.used = self.spans > 0

    def approval(self, cutoff, rows=slice(None)):
        return (self.scores[:, rows] >= cutoff).mean(axis=1)


def rule_pool(centre):
    """Each rule, with the same thing said plainly."""
    cut = centre + 5
    return [
        (rules.increasing("c0"), lambda c: (np.diff(c.points[0]) >= 0).all(1)),
        (rules.decreasing("c0"), lambda c: (np.diff(c.points[0]) <= 0).all(1)),
        (rules.convex("c0"), lambda c: np.diff(c.points[0], 2)[:, 0] >= 0),
        (rules.order("c1", [1, 0], 10), lambda c: c.points[1][:, 0] >= c.points[1][:, 1] + 10),
        (rules.span(25), lambda c: (c.spans <= 25).all(1)),
        (rules.span(10, "c0"), lambda c: c.spans[:, 0] <= 10),
        (rules.points("c0", 1) == -10, lambda c: c.points[0][:, 1] == -10),
        (rules.points("c1", 1) == 5, lambda c: c.points[1][:, 1] == 5),
        (
            2 * rules.points("c1", 0) - rules.points("c2", 1) >= 25,
            lambda c: 2 * c.points[1][:, 0] - c.points[2][:, 1] >= 25,
        ),
        (rules.base() <= centre - 10, lambda c: c.base <= centre - 10),
        (
            rules.score_range(centre - 30, centre + 30),
            lambda c: (
                (c.base + sum(p.min(1) for p in c.points) >= centre - 30)
                & (c.base + sum(p.max(1) for p in c.points) <= centre + 30)
            ),
        ),
        (rules.max_share(0.5), lambda c: c.spans.max(1) <= 0.5 * c.spans.sum(1)),
        (rules.max_characteristics(1), lambda c: c.used.sum(1) <= 1),
        (rules.max_characteristics(2), lambda c: c.used.sum(1) <= 2),
        (rules.max_total_attributes(4), lambda c: c.used @ LEVELS <= 4),
        (rules.require("c2"), lambda c: c.used[:, 2]),
        (rules.forbid("c1"), lambda c: ~c.used[:, 1]),
        (rules.at_least(1, ["c1", "c2"]), lambda c: c.used[:, 1:].any(1)),
        (rules.needs("c0", "c1"), lambda c: c.used[:, 0] <= c.used[:, 1]),
        (rules.budget({"c0": 3, "c1": 2, "c2": 1}, 4), lambda c: c.used @ [3, 2, 1] <= 4),
        (rules.catch_bads(0.8, cut), lambda c: c.approval(cut, c.y == 1) <= 0.2 + 1e-12),
        (rules.approve(0.6, cut), lambda c: c.approval(cut) >= 0.6),
        (
            rules.accepted_bad_rate(0.25, cut),
            lambda c: ((c.scores >= cut) @ (c.y - 0.25) <= 0) & (c.approval(cut) > 0),
        ),
        (
            rules.mean_score_gap("c2", 0, 1, 3),
            lambda c: (
                np.abs(c.scores[:, c.X.c2 == 0].mean(1) - c.scores[:, c.X.c2 == 1].mean(1))
                <= 3 + 1e-9
            ),
        ),
    ]


def objective_and_loss(kind, y):
    ones, scale = np.ones(len(y)), lp.Scale()
    if kind == "ladder":
        hinges = ladder_hinges(y, ones, 1.5)
        return (
            lp.Ladder(spacing=1.5),
            490,
            lambda s: hinge_loss(hinges, (s - scale.offset) / scale.factor),
        )
    if kind == "margin":
        return lp.Margin(), 90, lambda s: hinge_loss(margin_hinges(y, ones), s)
    return (
        lp.Misclassification(90, bad_cost=2),
        90,
        lambda s: (s >= 90) @ (2 * y) + (s < 90) @ (1 - y),
    )


@pytest.mark.usefixtures("rules_untested")
@pytest.mark.slow
@pytest.mark.usefixtures("few_descents")
@pytest.mark.filterwarnings("ignore::UserWarning")
@example(0, "ladder", {11, 12})  # Only an empty card obeys these, which the MIP is slow to prove.
@given(
    st.integers(0, 10**6),
    st.sampled_from(["ladder", "ladder", "margin", "count"]),
    st.sets(st.integers(0, 23), max_size=4),
)
def test_the_proven_optimum_is_the_best_of_all_cards(seed, kind, chosen):
    X, y, _ = random_book(seed, 24, LEVELS)
    objective, centre, loss = objective_and_loss(kind, y)
    pool = [rule_pool(centre)[i] for i in sorted(chosen)]
    if 23 in chosen and not chosen & {15, 17}:
        pool.append((rules.forbid("c2"), lambda c: ~c.used[:, 2]))
    cards = Cards(X, y, np.arange(centre - 60, centre + 61, STEP))
    allowed = np.all([np.ones(len(cards.base), bool), *(holds(cards) for _, holds in pool)], axis=0)
    limits = [rules.points_range(-30, 30), rules.base() >= centre - 60, rules.base() <= centre + 60]
    # The pool's plain rules have no default floor on approvals.
    limits += [rules.approve(0, centre + 5)] * (22 in chosen)
    model = lp.LPScorecard(
        binner="passthrough",
        objective=objective,
        step=STEP,
        penalty=0,
        gap=0,
        rules=limits + [rule for rule, _ in pool],
    )
    if not (allowed & cards.used.any(axis=1)).any():
        with pytest.raises(lp.InfeasibleError):
            model.fit(X, y)
        return
    losses = loss(cards.scores[allowed])
    try:
        card = model.fit(X, y).card_
    except lp.DegenerateCardError:
        assert losses[~cards.used[allowed].any(1)].min() == pytest.approx(losses.min())
        return
    assert model.result_.status == "optimal"
    assert model.result_.bound <= losses.min() * (1 + 1e-9) + 1e-9
    cards.set(
        X,
        y,
        np.array([card.base]),
        [points_of(card, c, range(k))[None] for c, k in zip(X, LEVELS, strict=True)],
    )
    assert loss(cards.scores)[0] == pytest.approx(losses.min(), rel=1e-7)
    assert all(holds(cards)[0] for _, holds in pool)


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested", "few_descents")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("seed", "limit"), [(0, 0.9), (1, 0.8), (2, 0.9), (3, 0.95)])
def test_a_cutoff_by_approval_is_proven_too(seed, limit):
    X, y, _ = random_book(seed, 24, LEVELS)
    objective, centre, loss = objective_and_loss("ladder", y)
    cards = Cards(X, y, np.arange(centre - 60, centre + 61, STEP))
    is_first = X.c0.to_numpy() + np.arange(24) % 2 > 1
    exactly = approved_exactly(cards.scores, 0.55)
    allowed = (exactly > 0).mean(axis=1) <= 0.775
    for parts in (exactly, exactly > 0):
        rates = np.sort([parts[:, own].mean(axis=1) for own in (is_first, ~is_first)], axis=0)
        allowed &= rates[0] >= limit * rates[1] - 1e-12
    fair = rules.approval_ratio("first", 1, 0, limit, rules.at_approval(0.55))
    listed = [rules.points_range(-30, 30), rules.base() >= centre - 60, fair]
    model = lp.LPScorecard(
        binner="passthrough", objective=objective, step=STEP, penalty=0, gap=0, rules=listed
    )
    X = X.assign(first=1 * is_first)
    result, best = model.fit(X, y).result_, loss(cards.scores[allowed]).min()
    assert best > loss(cards.scores).min()
    assert (result.status, result.objective) == ("optimal", pytest.approx(best))
    handed = model.to_pulp(X, y)
    handed.problem.solve(pulp.HiGHS(msg=False, gapRel=0))
    assert loss(handed.card().score(X).to_numpy()[None])[0] == pytest.approx(best)


def test_a_time_limit_keeps_the_best_card_and_its_gap(loans):
    listed = [rules.max_characteristics(5)]
    model = lp.LPScorecard(size="full", step=5, rules=listed, time_limit=0.5).fit(*loans)
    assert model.result_.status == "time_limit"
    assert 0 < model.result_.gap < 0.1
    assert len(model.card_.names) == 5


def test_a_loose_gap_stops_the_search(loans):
    assert lp.LPScorecard(step=5, gap=0.01).fit(*loans).result_.status == "gap_limit"


def test_ctrl_c_keeps_the_best_card(loans, monkeypatch):
    timer, run = threading.Timer(0.5, _thread.interrupt_main), improvement.improve
    monkeypatch.setattr(improvement, "improve", lambda *arguments: (run(*arguments), timer.start()))
    listed = [rules.max_characteristics(5)]
    model = lp.LPScorecard(size="full", step=5, rules=listed, time_limit=120).fit(*loans)
    assert model.result_.status == "interrupted"
    assert len(model.card_.names) == 5


@pytest.mark.parametrize("seed", range(3))
def test_branching_on_characteristics_agrees_with_one_mip(seed):
    X, y, _ = random_book(seed, 600, (3, 2, 3, 2, 4))
    listed = [
        rules.max_characteristics(3),
        rules.budget({"c0": 2, "c2": 1, "c4": 2}, 3),
        rules.span(60),
    ]
    model = lp.LPScorecard(binner="passthrough", step=20, rules=listed, gap=0)
    branched, whole = (
        model.set_params(solver=solver).fit(X, y).result_ for solver in ("highs", "SCIPY")
    )
    assert branched.status == "optimal"
    assert branched.objective == pytest.approx(whole.objective, rel=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_without_any_rule_the_proof_still_holds(seed):
    X, y, _ = random_book(seed, 23, LEVELS)
    objective, centre, loss = objective_and_loss("ladder", y)
    some_cards = Cards(X, y, np.arange(centre - 60, centre + 61, STEP))
    model = lp.LPScorecard(binner="passthrough", objective=objective, step=STEP, penalty=0, gap=0)
    handed = model.to_cvxpy(X, y)
    best = handed.problem.solve(solver="HIGHS", mip_rel_gap=0)
    assert best <= loss(some_cards.scores).min() * (1 + 1e-7)
    assert model.fit(X, y).result_.objective == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("listed", [[], [rules.max_characteristics(3)]])
@pytest.mark.parametrize("seed", range(2))
def test_no_bound_on_the_way_passes_the_optimum(seed, listed, monkeypatch):
    """From a poor first card, with the solver's callbacks read as often as can be."""
    X, y, _ = random_book(seed, 300, (4, 3, 3, 4))
    model = lp.LPScorecard(binner="passthrough", step=20, rules=listed, gap=0)
    best = model.set_params(solver="SCIPY").fit(X, y).result_.objective

    def spoil(problem, state, plan):
        state.best[0] += 1
        state.objective = problem.value(state.best)

    monkeypatch.setattr(improvement, "improve", spoil)
    monkeypatch.setattr("lpscore.solvers.highs_backend._POLL_SECONDS", 1e-4)
    result = model.set_params(solver="highs").fit(X, y).result_
    assert result.trace.bound.max() <= best * (1 + 1e-7)
    assert result.objective == pytest.approx(best, rel=1e-7)
