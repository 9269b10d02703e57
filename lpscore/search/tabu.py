"""Meet rules on outcomes with whole points, by tabu search.

The search weighs each move's effect on the rules against a model of the loss, more while the rules
are broken and less while they are met.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.problem import Problem
from lpscore.relaxation.smoothing import SmoothedLoss
from lpscore.search.lattice import LatticeSearch
from lpscore.search.outcomes import offer_shifted
from lpscore.search.rounding import nearest
from lpscore.search.shortfalls import shortfalls
from lpscore.search.state import State
from lpscore.solvers.highs_backend import Effort

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# Moves from each start. Once there is a card, they are also limited in the rows that they visit.
_MOST_MOVES, _ROW_VISITS = 400, 300_000
# So many moves in a row may then fail to gain this share of the objective.
_IDLE_MOVES, _WORTHWHILE = 30, 1e-4
# While the gap is wide, it also makes moves as long as these shares of the loss's unit.
_STRIDES = (0.7, 0.35, 0.14)
# In steps. The memory that a move takes to judge grows with its length.
_LONGEST_STRIDE = 500
# It gives up after this many moves without progress, unless the shortfall is already this small.
_PATIENCE, _NEAR = 25, 0.01
# Further starts, of which the first few are always made, and the nodes of the MIP that finds each.
_MOST_RESTARTS, _FIRST_RESTARTS, _NODES = 40, 4, 100
# Moves that are checked against the other rules at a time, and in all.
_BATCH, _MOST_CHECKED = 24, 2000
# A move may not be undone for this many more. While rules are broken their weight grows by the
# first factor, and otherwise it shrinks by the second.
_TENURE, _GROWTH, _DECAY = 7, 2, 1.2
# In log-likelihood. While rules are broken, a move that changes no shortfall must gain this.
_IDLE_GAIN = 0.01


def walk(problem: Problem, state: State, plan: Plan) -> None:
    """From the most promising cards that obeyed all but the rules on outcomes."""
    starts, state.near_misses = _starts(state), []
    for part, card in starts:
        _walk(part, card, 1, state, plan)
    state.walked_from = [*state.walked_from[:2], *starts]


def stride(problem: Problem, state: State, plan: Plan) -> None:
    """Long moves cross the plateaus that tied scores make, and short ones then refine the card."""
    for length in _strides(problem) if state.walked_from else ():
        for part, card in state.walked_from if state.best is None else [(problem, state.best)]:
            _walk(part, card, length, state, plan)


def _strides(problem: Problem) -> list[int]:
    """Longest first. Under a fitted scale a step is already long."""
    unit = problem.loss.curves.unit if problem.on_scale(problem.guess) is problem.guess else 1
    strides = (min(max(round(unit * share), 1), _LONGEST_STRIDE) for share in _STRIDES)
    return sorted({1, *strides}, reverse=True)


def _walk(problem: Problem, card: Floats, stride: int, state: State, plan: Plan) -> None:
    spare = _ROW_VISITS // len(problem.space.design)
    if plan.should_stop(state) or (state.best is not None and not spare):
        return
    least, since, idle = np.inf, 0, 0
    for x, shortfall in _cards(problem, card, stride):
        before = state.objective
        if not shortfall and problem.objective(problem.on_scale(x)) < before:
            state.offer(problem, x)
        least, since = min(least, shortfall), (since + 1) * (shortfall > 0.9 * least)
        state.shortfall = min(state.shortfall, least)
        if since > _PATIENCE and least > _NEAR:
            return
        if plan.should_stop(state):
            return
        if not state.needs_card:
            is_gain = state.objective + _WORTHWHILE * abs(state.objective) < before
            spare, idle = spare - (state.best is not None), 0 if is_gain else idle + 1
            is_spent = state.best is not None and spare <= 0
            if is_spent or idle > _IDLE_MOVES:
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
        is_far = attempt > _FIRST_RESTARTS and state.shortfall > 3 * _NEAR
        if state.best is not None or is_far or plan.is_late():
            return
        factors = rng.uniform(-0.5, 2, len(space.columns)).clip(0)
        target = space.centred(problem.guess * np.append(1, factors[space.owner]), integer=False)
        if (card := nearest(problem, target, state.box, False, Effort(nodes=_NODES))) is not None:
            offer_shifted(problem, state, card)
            if space.is_integer:
                _walk(problem, card, 1, state, plan)


def _cards(problem: Problem, x: Floats, stride: int) -> Iterator[tuple[Floats, float]]:
    """Each card on the way, and how far it falls short of the rules on outcomes."""
    lattice, gradient = _model(problem, x, stride)
    # Moves in another quarter undo those in the one before.
    undoing = np.arange(4 * lattice.runs).reshape(4, -1)[[1, 0, 3, 2]].ravel()
    free_from, seen, weight = np.zeros(len(undoing)), {x.tobytes()}, None
    idle_gain = _IDLE_GAIN * problem.loss.curves.spread * problem.loss.curves.unit
    for turn in range(_MOST_MOVES):
        now, after = shortfalls(problem, lattice, x)
        yield x, now
        costs = lattice.changes(x, gradient)
        rises = np.where(np.abs(after - now) > 1e-12, after - now, 0)
        if weight is None:
            weight = _first_weight(lattice, costs, rises)
        weight = min(weight * _GROWTH, 1e100) if now else weight / _DECAY
        # Moves of all but empty attributes cost nothing, and the search could idle among them.
        is_idle = (rises == 0) & (costs > -idle_gain) & bool(now)
        merit = np.where((free_from > turn) | is_idle, np.inf, costs + weight * rises)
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


def _first_weight(lattice: LatticeSearch, costs: Floats, rises: Floats) -> float:
    """Enough that no move away from the rules pays, as the way back may be hard to find."""
    typical = np.median(lattice.curvature) / max(np.abs(rises).mean(), 1e-12)
    return float((-costs[rises > 0] / rises[rises > 0]).max(initial=typical))


def _model(problem: Problem, x: Floats, stride: int) -> tuple[LatticeSearch, Floats]:
    """Under a fitted scale the loss has no fixed slope, so the search only stays near x."""
    loss, on_scale = SmoothedLoss(problem.space.design, problem.loss.curves), problem.on_scale(x)
    hessian = loss.hessian(on_scale)
    if on_scale is not x:
        return LatticeSearch(problem.constraints, problem.order, hessian, stride), 0 * x
    return LatticeSearch(problem.constraints, problem.penalty, hessian, stride), loss.gradient(x)
