"""Meet rules on outcomes with whole points, by tabu search.

A move of one step turns the decision of only those rows that score at the cutoff or just under it.
So one pass gives every move's exact effect on every rule. The search weighs that against a model of
the loss, more while the rules are broken and less while they are met.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.outcome_forms import (
    AtApproval,
    OutcomeConstraint,
    SpreadConstraint,
    deviation,
    shares,
)
from lpscore.model.problem import Problem
from lpscore.model.rows import Rows
from lpscore.model.space import Selection, Space
from lpscore.parts import added
from lpscore.relaxation.smoothing import SmoothedLoss
from lpscore.search.lattice import LatticeSearch
from lpscore.search.outcomes import offer_shifted
from lpscore.search.rounding import nearest
from lpscore.search.state import COSTLY, State

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# Moves from each start. Once there is a card, they are also limited in the rows that they visit.
_MOST_MOVES, _ROW_VISITS = 400, 300_000
# So many moves in a row may then fail to gain this share of the objective.
_IDLE_MOVES, _WORTHWHILE = 12, 1e-4
# While the gap is wide, it also makes moves as long as these shares of the loss's unit.
_STRIDES = (0.7, 0.35, 0.14)
# It gives up after this many moves without progress, unless the shortfall is already this small.
_PATIENCE, _NEAR = 25, 0.01
# Further starts, of which the first few are always made, and the nodes of the MIP that finds each.
_MOST_RESTARTS, _FIRST_RESTARTS, _NODES = 40, 4, 100
# Moves that are checked against the other rules at a time, and in all.
_BATCH, _MOST_CHECKED = 24, 2000
# A move may not be undone for this many more, and the rules' weight changes by this factor.
_TENURE, _GROWTH = 7, 1.5


def walk(problem: Problem, state: State, plan: Plan) -> None:
    """From the most promising cards that obeyed all but the rules on outcomes."""
    starts, state.near_misses = _starts(state), []
    for part, card in starts:
        _walk(part, card, 1, state, plan)
    # Long moves cross the plateaus that tied scores make, and short ones then refine the card.
    if starts and state.gap > COSTLY and not plan.first_card_only:
        for stride in _strides(problem):
            for part, card in starts if state.best is None else [(problem, state.best)]:
                _walk(part, card, stride, state, plan)


def _strides(problem: Problem) -> list[int]:
    unit = problem.loss.curves.unit if problem.on_scale(problem.guess) is problem.guess else 1
    return sorted({1, *(max(round(unit * share), 1) for share in _STRIDES)}, reverse=True)


def _walk(problem: Problem, card: Floats, stride: int, state: State, plan: Plan) -> None:
    spare = _ROW_VISITS // len(problem.space.design)
    if plan.should_stop(state) or (state.best is not None and not spare):
        return
    least, since, idle = np.inf, 0, 0
    for x, shortfall in _cards(problem, card, stride):
        before = state.objective
        if not shortfall:
            state.offer(problem, x)
        least, since = min(least, shortfall), (since + 1) * (shortfall > 0.9 * least)
        state.shortfall = min(state.shortfall, least)
        if since > _PATIENCE and least > _NEAR:
            return
        if state.best is not None:
            is_gain = state.objective < before - _WORTHWHILE * abs(state.objective)
            spare, idle = spare - 1, 0 if is_gain else idle + 1
            if spare <= 0 or idle > _IDLE_MOVES or plan.should_stop(state):
                return


def _starts(state: State) -> list[tuple[Problem, Floats]]:
    """Of those that could beat the incumbent, the nearest to the rules and the last; and itself."""
    if not state.near_misses:
        return []
    hopeful = [
        (part, card)
        for part, card in state.near_misses
        if part.objective(part.on_scale(card)) < state.objective
    ]
    rooms = [part.constraints.slacks(card).clip(max=0).sum() for part, card in hopeful]
    chosen = [int(np.argmax(rooms)), len(hopeful) - 1] if hopeful else []
    if state.best is None:
        return [hopeful[at] for at in dict.fromkeys([*chosen, 0])]
    return [*(hopeful[at] for at in dict.fromkeys(chosen)), (state.problem, state.best)]


def restart(problem: Problem, state: State, plan: Plan) -> None:
    """Walk from cards that weigh the characteristics in other ways, while the walks come near."""
    space, rng = problem.space, np.random.default_rng(0)
    for attempt in range(_MOST_RESTARTS):
        if state.best is not None or (attempt > _FIRST_RESTARTS and state.shortfall > 3 * _NEAR):
            return
        factors = rng.uniform(-0.5, 2, len(space.columns)).clip(0)
        target = space.centred(problem.guess * np.append(1, factors[space.owner]), integer=False)
        if (card := nearest(problem, target, state.box, False, _NODES)) is not None:
            offer_shifted(problem, state, card)
            if space.is_integer:
                _walk(problem, card, 1, state, plan)


def _cards(problem: Problem, x: Floats, stride: int) -> Iterator[tuple[Floats, float]]:
    """Each card on the way, and how far it falls short of the rules on outcomes."""
    space, forms = problem.space, problem.constraints.of(OutcomeConstraint)
    spreads = problem.constraints.of(SpreadConstraint)
    lattice, gradient = _model(problem, x, stride)
    # Moves in another quarter undo those in the one before.
    undoing = np.arange(4 * lattice.runs).reshape(4, -1)[[1, 0, 3, 2]].ravel()
    free_from, seen, weight = np.zeros(len(undoing)), {x.tobytes()}, None
    for turn in range(_MOST_MOVES):
        each = [_shortfall(space, own, lattice, x) for own in forms]
        now, after = added(each + [_excess(space, own, lattice, x) for own in spreads])
        yield x, now
        costs = lattice.changes(x, gradient)
        if weight is None:
            weight = float(np.median(lattice.curvature)) / max(np.abs(after - now).mean(), 1e-12)
        weight = min(weight * _GROWTH, 1e100) if now else weight / _GROWTH
        merit = np.where(free_from > turn, np.inf, costs + weight * (after - now))
        best = np.argsort(merit, kind="stable")[: min(np.isfinite(merit).sum(), _MOST_CHECKED)]
        options = (
            pair
            for moves in np.split(best, range(_BATCH, len(best), _BATCH))
            for pair in lattice.allowed(x, moves)
        )
        if (found := next((own for own in options if own[1].tobytes() not in seen), None)) is None:
            return
        move, card = found
        gradient, x = gradient + lattice.hessian @ (card - x), card
        free_from[undoing[move]] = turn + _TENURE
        seen.add(x.tobytes())


def _model(problem: Problem, x: Floats, stride: int) -> tuple[LatticeSearch, Floats]:
    """Under a fitted scale the loss has no fixed slope, so the search only stays near x."""
    loss, on_scale = SmoothedLoss(problem.space.design, problem.loss.curves), problem.on_scale(x)
    if on_scale is not x:
        return LatticeSearch(
            problem.constraints, problem.order, loss.hessian(on_scale), stride
        ), 0 * x
    return LatticeSearch(
        problem.constraints, problem.penalty, loss.hessian(x), stride
    ), loss.gradient(x)


def _shortfall(
    space: Space, rule: OutcomeConstraint, lattice: LatticeSearch, x: Floats
) -> tuple[float, Floats]:
    """A rule's shortfall at x and after each move, each in shares of its sum's size."""
    cutoff = np.ceil(rule.score(space, x * space.step) / space.step - 1e-9)
    stride = lattice.stride
    near = cache(partial(_near_cutoff, space, x, cutoff - 2 * stride, 4 * stride + 2))

    @cache
    def passing(rows: Selection) -> Floats:
        """By class, for a run that rises or falls, at each cutoff from a stride under this one."""
        tails = near(rows)[0]
        inside = lattice.run_totals(tails)
        outside = (tails[..., :1] - inside)[:, stride:-stride]
        risen, fallen = inside[:, : -2 * stride], inside[:, 2 * stride :]
        return np.stack([outside + risen, outside + fallen], axis=1)

    totals = rule.above_floors(passing)
    if isinstance(rule.cutoff, AtApproval):
        approvals = np.tensordot(shares(space), passing(None), 1)
        rises, falls = _at_share(totals, approvals, rule.cutoff.share).swapaxes(0, 1)
        # The cutoff follows the base, so a step on that makes no difference.
        moved = [rises, falls, rises, falls]
    else:
        moved = [*totals[:, :, stride].swapaxes(0, 1), totals[:, 0, 2 * stride], totals[:, 1, 0]]
    sizes = [sum(np.abs(gains) @ near(rows)[1] for rows, gains in own) for own, _ in rule.sums]
    per_size = 1 / np.maximum(sizes, 1e-300)
    # The first run is the base, and the move that raises it and takes that back changes nothing.
    shortfalls = per_size @ np.maximum(-np.hstack(moved) - 1e-12, 0)
    return float(shortfalls[2 * lattice.runs]), shortfalls


def _at_share(totals: Floats, approvals: Floats, share: float) -> Floats:
    """The worse of each total at the cutoff for a share and at the share exactly.

    Cutoffs rise along the last axis but one.
    """
    last = (approvals[..., 1:-1, :] >= share * (1 - 1e-12)).sum(axis=-2, keepdims=True)
    more, fewer = (np.take_along_axis(approvals, last + up, -2) for up in (0, 1))
    reached, above = (np.take_along_axis(totals, last[None] + up, -2) for up in (0, 1))
    exact = above + (reached - above) * (share - fewer) / np.maximum(more - fewer, 1e-300)
    return np.asarray(np.minimum(reached, exact)[..., 0, :])


def _excess(
    space: Space, form: SpreadConstraint, lattice: LatticeSearch, x: Floats
) -> tuple[float, Floats]:
    """The same for a gap in standard deviations, on which a move's effect is only estimated."""
    size, slope = deviation(space, x)
    excess = (np.sign(form.row @ x) * form.row - form.limit * slope) / max(size, 1e-6)
    changes = lattice.sign * np.tile(lattice.run_totals(excess), 4)
    return max(float(excess @ x), 0), np.maximum(excess @ x + changes, 0)


def _near_cutoff(
    space: Space, x: Floats, lowest: float, count: int, rows: Selection
) -> tuple[Floats, Floats]:
    """By class, the weight of each variable's rows that reach each of `count` rising cutoffs.

    Only the base counts the rows beyond them all. The size of each class's weights follows.
    """

    def weights(own: Rows) -> tuple[Floats, Floats]:
        places = np.rint(own.scores(x) - lowest).astype(np.intp)
        near = np.flatnonzero((places >= 0) & (places < count))
        variables, line = own.variables(near), places[near] + count * (near >= own.first_bad)
        cells, each = variables + len(x) * line[:, None], own.weights[near]
        totals = np.bincount(cells.ravel(), each.repeat(cells.shape[1]), 2 * count * len(x))
        found = totals.reshape(2, count, -1).astype(float)
        found[:, -1, 0] += [own.weights[c] @ (places[c] >= count) for c in own.classes]
        return found, np.array([np.abs(own.weights[c]).sum() for c in own.classes])

    at_each, sizes = space.rows_of(rows).parts.total(weights)
    return at_each[:, ::-1].cumsum(axis=1)[:, ::-1], sizes
