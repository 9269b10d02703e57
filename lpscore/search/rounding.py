"""From a relaxation's optimum to a card that obeys every rule."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Floats
from lpscore.errors import DegenerateCardError, SolverError
from lpscore.model.forms import (
    AttributeConstraint,
    CardinalityConstraint,
    Constraint,
    LinearConstraint,
)
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.model.space import TOLERANCE, Space
from lpscore.relaxation.program import Estimate, Optimum
from lpscore.search.feasibility import is_feasible, needed
from lpscore.search.merging import Goal, Merger, after
from lpscore.search.outcomes import is_trusted, offer_shifted, shares_after, tangents
from lpscore.search.state import Candidate, State
from lpscore.solvers.highs_backend import Effort, solve_with_highs
from lpscore.solvers.piecewise import PiecewiseLinear

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# Work is counted in rounds and nodes, and not in seconds, so that a fit is repeatable.
_TANGENT_ROUNDS, _NODES_TO_ROUND, _NODES_TO_REPAIR = 14, 20, 2000


def resume(problem: Problem, state: State, plan: Plan) -> None:
    """Try the scope's seed, or else the nearest card to it that obeys the convex rules."""
    seed = state.scope.seed
    assert seed is not None
    is_usable = problem.keeps_order(seed) and problem.constraints.obeyed_cheaply(seed[None])[0]
    for card in [seed] if is_usable else projected(problem, seed, problem.box(seed)):
        try_card(problem, state, card)


def round_candidates(problem: Problem, state: State, plan: Plan) -> None:
    """Round the candidates in turn, until one gives a card."""
    for rank, candidate in enumerate(state.candidates):
        if rank and plan.is_late():
            return
        if (tight := _tightened(candidate, plan)) is None:
            continue
        state.rounded = tight
        part, optimum = tight.problem, tight.optimum
        assert optimum is not None
        _round(part, state, optimum.x)
        note_pressed(part, state, optimum.x)
        if state.best is None or state.pressed:
            _follow_tangents(part, state, plan, replace(optimum.estimate, x=optimum.x))
        if state.best is not None:
            return


def repair(problem: Problem, state: State, plan: Plan) -> None:
    """Any card near the relaxation's optimum that obeys the rules, but for those on outcomes."""
    _repair(problem, state, plan, with_outcomes=False)


def repair_outcomes(problem: Problem, state: State, plan: Plan) -> None:
    """Any that obeys those too. This MIP can take many seconds, and its card is seldom good."""
    _repair(problem, state, plan, with_outcomes=True)


def _repair(problem: Problem, state: State, plan: Plan, with_outcomes: bool) -> None:
    target = problem.space.flat(0)
    if state.root is not None:
        target = state.root.x
    elif state.candidates:
        part, estimate = state.candidates[0].problem, state.candidates[0].estimate
        target[part.variables] = estimate.x[: len(part.variables)]
    effort = Effort(plan.seconds_to_decide(), _NODES_TO_REPAIR)
    if (card := nearest(problem, target, state.box, with_outcomes, effort)) is not None:
        root = state.root
        state.rounded = None if root is None else Candidate(problem, root.estimate, root)
        try_card(problem, state, card)


def note_pressed(problem: Problem, state: State, x: Floats) -> bool:
    """Note the rules on outcomes that x breaks, and say whether there are any."""
    points, forms = (
        x[None, : problem.space.n_variables] * problem.space.step,
        problem.constraints.forms,
    )
    broken = {
        at
        for at, form in enumerate(forms)
        if form.reads_rows and form.slack(problem.space, points)[0] < -TOLERANCE
    }
    state.pressed |= broken
    return bool(broken)


def try_card(problem: Problem, state: State, card: Floats) -> None:
    """Offer a card, and keep it for the tabu search if rules on outcomes press."""
    offer_shifted(problem, state, card)
    # A card that meets the rules may still gain by moving closer to them.
    if problem.space.is_integer and (state.pressed or note_pressed(problem, state, card)):
        state.near_misses.append((problem, card))


def _tightened(candidate: Candidate, plan: Plan) -> Candidate | None:
    """Add cuts until the relaxation's optimum obeys every rule but those on outcomes."""
    if candidate.optimum is not None:
        return candidate
    problem, estimate = candidate.problem, candidate.estimate
    for _ in range(len(problem.space.columns) + 3):
        optimum = plan.relax(problem, estimate)
        if (cut := next_cut(problem, optimum.x, candidate.estimate.hessian)) is None:
            return Candidate(problem, optimum.estimate, optimum)
        problem, estimate = problem.with_cuts(cut), optimum.estimate
        if not is_feasible(problem):
            break
    return None


def next_cut(problem: Problem, x: Floats, hessian: Floats) -> Constraint | None:
    """A convex constraint that leads to obeying a rule that x breaks, if there is one."""
    space, constraints = problem.space, problem.constraints
    limits, broken = constraints.of(CardinalityConstraint), constraints.broken(x)
    # Points too slight to survive rounding do not meet a demand.
    is_shown = space.ranges(x) >= space.least - TOLERANCE
    for limit in limits:
        wanting = np.flatnonzero(~is_shown & (limit.costs < 0))
        if len(wanting) and limit.spent(is_shown) > limit.allowance + TOLERANCE:
            span = space.spans[wanting[0]]
            by_risk = span.start + np.argsort(space.woe[span], kind="stable")
            riskiest, safest = space.pick(by_risk[[0, -1]])
            return LinearConstraint(safest - riskiest, lower=space.least * space.step)
    if any(isinstance(form, AttributeConstraint) for form in broken):
        goal = Goal.of(problem, Size(), needed(replace(problem, cuts=())))
        layout = space.layout(space.named(None))
        layout = after(layout, list(Merger(space, layout, goal, x, hessian).shorter()))
        is_later = np.diff(space.owner, prepend=[-2, -1]) == 0
        later = np.flatnonzero(layout.tied | (is_later & ~layout.is_live))
        return LinearConstraint(space.pick(later) - space.pick(later - 1), 0, 0)
    cuts = (form.convex_near(space, x) for form in broken if not form.is_convex)
    return next((cut for cut in cuts if cut is not None), None)


def roundings(space: Space, x: Floats) -> Iterator[Floats]:
    """Plain rounding, then rounding after the shift that suits each characteristic best."""
    if not space.is_integer:
        yield x[: space.n_variables]
        return
    # The nudge rounds equal points alike, even at exactly a half.
    x = x[: space.n_variables] + 1e-7
    yield space.centred(np.rint(x), integer=True)
    rounded = np.rint(x + (np.arange(10) / 10)[:, None])
    errors = rounded - x
    means = space.means @ errors.T
    best = (space.means @ (errors**2).T - means**2).argmin(axis=1)
    points = rounded[best[space.owner], np.arange(1, space.n_variables)]
    base = np.rint(x[0] - means[np.arange(len(best)), best].sum())
    yield space.centred(np.append(base, points), integer=True)


def _round(problem: Problem, state: State, x: Floats) -> None:
    # Within the anchors' leeway many optima tie. Taking the centred one, where the rules allow it,
    # keeps a rule that has room to spare from changing the card.
    centred = problem.space.centred(x[: problem.space.n_variables], integer=False)
    is_allowed = problem.space.is_integer and problem.constraints.obeyed_cheaply(centred[None])[0]
    cards = list(roundings(problem.space, centred if is_allowed else x))
    obeyed = problem.constraints.obeyed_cheaply(np.array(cards))
    usable = [
        card for card, ok in zip(cards, obeyed, strict=True) if ok and problem.keeps_order(card)
    ]
    for card in usable or projected(problem, cards[-1], state.box):
        try_card(problem, state, card)


def projected(problem: Problem, x: Floats, box: float) -> list[Floats]:
    """A card near x that obeys the convex rules and the cuts, if one is soon found."""
    convex = [at for at, form in enumerate(problem.constraints.forms) if form.is_convex]
    card = nearest(problem.under(convex), x, box, False, Effort(nodes=_NODES_TO_ROUND))
    return [] if card is None else [card]


def nearest(
    problem: Problem, x: Floats, box: float, with_outcomes: bool, effort: Effort
) -> Floats | None:
    """By a small MIP that reads no loss."""
    space, counts = problem.space, problem.space.design.counts
    target, weights = space.card(x), np.sqrt((counts + 1) / counts[0])
    program = problem.program(box, target[0], with_outcomes)
    defaults = [space.centring(space.is_integer), problem.order]
    program.add_terms("default", PiecewiseLinear.join(defaults))
    each = program.rows((1, np.arange(len(target))))
    program.add_terms("distance", PiecewiseLinear(each, target, -weights, weights))
    found = solve_with_highs(program.build(), replace(effort, gap=0.3)).x
    return None if found is None else space.card(found)


def along_tangents(
    problem: Problem, state: State, plan: Plan, estimate: Estimate
) -> Iterator[tuple[Problem, Estimate]]:
    """Sequential linearisation of the outcome rules, more cautious while no card meets them.

    The caller rounds each estimate, under the problem that has its tangents as cuts.
    """
    space, outcomes = problem.space, [form for form in problem.constraints.forms if form.reads_rows]
    anchor, caution, shortfall = estimate.x[: space.n_variables], 0.0, np.inf
    last_share, whole_steps = 1.0, 0
    for attempt in range(_TANGENT_ROUNDS if outcomes else 0):
        start = estimate
        for share in shares_after(last_share):
            cuts = (tangents(form, space, anchor, caution, share) for form in outcomes)
            part = problem.with_cuts(*cuts)
            # These few rounds are the usual way to a first card, so they go on past the time.
            if (plan.should_stop(state) and not state.needs_card) or not is_feasible(part):
                return
            try:
                estimate = plan.estimate(part, start)
            except SolverError, DegenerateCardError:
                # The tangents leave next to no room, or lead to where the loss has no curvature.
                return
            if is_trusted(space, anchor, x := estimate.x[: space.n_variables]):
                break
        yield part, estimate
        if state.best is not None and np.abs(x - anchor).max() < problem.loss.curves.unit / 30:
            return
        shortfall, before = -problem.constraints.slacks(x).min(), shortfall
        is_stuck = attempt > 1 and shortfall > max((1 - 0.3 * share) * before, 0.03)
        # Short steps often find their way in the end, but a test of feasibility cannot wait.
        if state.best is None and is_stuck and (share == 1 or plan.first_card_only):
            return
        last_share, whole_steps = share, whole_steps + (share == 1)
        anchor = x if whole_steps < 3 or share < 1 else (anchor + x) / 2
        caution += 0.05 * (whole_steps - 1) * (state.best is None and whole_steps > 4)


def _follow_tangents(problem: Problem, state: State, plan: Plan, start: Estimate) -> None:
    last, rounds = None, None
    if state.scope.hoped is not None and not state.needs_card:
        # Tangents cannot better a descent. One is still wanted, for the shadow prices.
        rounds = int(state.best is not None)
        start = replace(start, x=state.reference[problem.variables])
    is_real = not problem.space.is_integer
    for part, estimate in islice(along_tangents(problem, state, plan, start), rounds):
        # The estimate is only near its constraints, so real-valued points need the exact optimum.
        last = Candidate(part, estimate, _optimum(part, estimate, plan) if is_real else None)
        if (found := last.optimum if is_real else estimate) is None:
            break
        # Meeting one rule may have brought the card up against another.
        note_pressed(part, state, found.x)
        _round(part, state, found.x[: part.space.n_variables])
    has_prices = any(form.is_convex for form in problem.constraints.forms)
    if last and state.best is not None and has_prices:
        # Shadow prices must allow for the rules on outcomes.
        optimum = last.optimum if is_real else _optimum(last.problem, last.estimate, plan)
        state.rounded = replace(last, optimum=optimum)


def _optimum(problem: Problem, start: Estimate, plan: Plan) -> Optimum | None:
    """Under tangents. They are the search's own, so a failure to solve them must not end a fit."""
    try:
        return plan.relax(problem, start)
    except SolverError:
        return None
