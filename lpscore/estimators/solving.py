"""From a problem to a state that has a card, or to the error that says why there is none."""

from dataclasses import replace

import numpy as np

from lpscore.arrays import Floats
from lpscore.errors import InfeasibleError, SolverError
from lpscore.estimators.binds import tested
from lpscore.model.constraints import Constraints
from lpscore.model.problem import Problem
from lpscore.model.rules.selection import HasPoints
from lpscore.progress import Progress
from lpscore.search.choices import caps_leave_room
from lpscore.search.conflicts import Oracle, conflict_error, out_of_time_error
from lpscore.search.driver import find, prove, search
from lpscore.search.feasibility import outcomes_are_possible
from lpscore.search.plan import Plan
from lpscore.search.scope import everything
from lpscore.search.state import State


def solve(
    problem: Problem,
    plan: Plan,
    progress: Progress,
    start: Floats | None = None,
    needs_card: bool = True,
) -> State:
    """Without `needs_card`, only a conflict that is proven is an error."""
    design, constraints = problem.space.design, problem.constraints
    progress(f"Solving: {design.n_variables:,} variables, {len(design):,} distinct rows")
    if _is_refuted(problem, plan):
        state = _unsearched(problem)
        state.is_infeasible = True
    else:
        state = _searched(problem, plan, progress, start)
    if state.has_points or (
        state.best is not None and not (constraints.rules and design.n_variables > 1)
    ):
        return state
    oracle = Oracle(state, plan)
    if state.best is not None:
        # An empty card will do only if the data left it empty, and not the rules.
        constraints = constraints.with_rule(len(constraints.rules), HasPoints())
    verdict = False if state.is_infeasible else oracle(constraints)
    if verdict is None and not needs_card:
        return state
    if verdict is None and state.best is not None and not _has_points(problem, plan):
        return state
    # The tests of looser rules may come upon a card that obeys them all, or nearly.
    error = None if verdict else _error(oracle, constraints, verdict is False)
    start, is_over = oracle.known(constraints), state.best is not None or plan.is_late()
    if error and start is None and (error.is_proven or is_over):
        raise error
    start = oracle.nearest(constraints) if start is None else start
    found = _searched(problem, replace(plan, only_from_start=True), progress, start)
    if error and not found.has_points and oracle.known(constraints) is None:
        raise error
    if needs_card and state.best is None and found.best is None:
        raise SolverError("A card obeys the rules, but the solver failed to go on from it.")
    return min(state, found, key=lambda own: np.inf if own.best is None else own.total)


def _unsearched(problem: Problem) -> State:
    return State(everything(problem), box=problem.box(problem.guess))


def _is_refuted(problem: Problem, plan: Plan) -> bool:
    """A search is slow to give up, above all under rules on outcomes, so quick proofs go first."""
    # The MIP cannot count attributes within its few nodes.
    if not (outcomes_are_possible(problem) and caps_leave_room(problem)):
        return True
    if not problem.constraints.on_outcomes:
        return False
    return Oracle(_unsearched(problem), plan)(problem.without_outcomes().constraints) is False


def _error(oracle: Oracle, constraints: Constraints, is_proven: bool) -> InfeasibleError:
    """A search that had no time to finish says nothing of which rules conflict."""
    if is_proven or not oracle.plan.is_late():
        error = conflict_error(oracle, constraints, is_proven)
        if error.is_proven or not oracle.plan.is_late():
            return error
    return out_of_time_error(constraints)


def _searched(problem: Problem, plan: Plan, progress: Progress, start: Floats | None) -> State:
    state = find(problem, plan, progress, start)
    if state.best is not None:
        # The proof may leave no time to tell which rules bind.
        state = tested(state, plan)
    return prove(state, plan)


def _has_points(problem: Problem, plan: Plan) -> bool:
    """Whether the data would give a card under no rule."""
    return search(problem.under(()), plan.aside()).has_points
