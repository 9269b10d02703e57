"""The stage that improves the first card by local search."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scipy.optimize import minimize_scalar

from lpscore.model.losses import CountLoss
from lpscore.model.problem import Problem
from lpscore.relaxation.solve import derivatives
from lpscore.search.lattice import LatticeSearch
from lpscore.search.outcomes import offer_shifted
from lpscore.search.state import State

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# Each trial is a pass, so trials are limited in number and in the rows that they visit in all.
_COUNT_TRIALS, _COUNT_ROW_VISITS = 1500, 20_000_000
# In units of the loss: how far the base is moved at once.
_FARTHEST = 5


def improve(problem: Problem, state: State, plan: Plan) -> None:
    """Move attributes' points a step at a time."""
    # A problem too wide to be relaxed as a whole is searched only where its card was found.
    part = state.rounded.problem if state.rounded and state.root is None else problem
    if state.pressed:
        _best_base(part, state)
    if isinstance(part.loss, CountLoss):
        _improve_count(part, state, plan)
    elif part.space.is_integer:
        x, smooth = state.best_in(part), derivatives(part.loss)
        if state.root is not None and plan.is_approximate(part):
            # There a new Hessian would take as long as a Newton step.
            hessian = state.root.estimate.hessian
        else:
            hessian = smooth.hessian(x)
        lattice = LatticeSearch(part.constraints, part.penalty, hessian)
        passes, rows = plan.passes(part), len(part.space.design)
        for card, value in lattice.improve(
            x, state.objective, smooth.gradient, part.value, passes, rows
        ):
            state.offer(part, card, value)
            if plan.should_stop(state):
                return


def _best_base(problem: Problem, state: State) -> None:
    """A card that was made to meet rules on outcomes may be far off, and single steps are slow."""
    if not all(form.is_scale_free for form in problem.constraints.forms if form.reads_rows):
        return
    x, flat, unit = state.best_in(problem), problem.space.flat, problem.loss.curves.unit
    found = minimize_scalar(
        lambda shift: problem.loss.value(x + flat(shift)),
        bounds=(-_FARTHEST * unit, _FARTHEST * unit),
        options={"xatol": unit / 100},
    )
    state.offer(problem, x + flat(found.x))


def _improve_count(problem: Problem, state: State, plan: Plan) -> None:
    """A count has no slope to follow, so try moving each attribute and each tail in turn."""
    space, unit = problem.space, problem.loss.curves.unit
    runs = [
        (start, stop)
        for span in space.spans
        for start in range(span.start, span.stop)
        for stop in {start + 1, span.stop}
    ]
    sizes = dict.fromkeys(max(round(unit * share), 1) for share in (0.2, 0.05, 0.5))
    trials = [(run, sign * size) for size in sizes for run in runs for sign in (1, -1)]
    for (start, stop), move in trials[: min(_COUNT_TRIALS, _COUNT_ROW_VISITS // len(space.design))]:
        card = state.best_in(problem)
        card[start:stop] += move
        card = space.centred(card, space.is_integer)
        if not plan.should_stop(state) and problem.keeps_order(card):
            offer_shifted(problem, state, card)
