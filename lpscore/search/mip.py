"""The last stage: improve the card and raise its bound, by a MIP over a compact model of the loss.

The model is an outer approximation: a lower bound that is exact at the cards seen so far. When the
MIP returns a card at which it is not, that card is added and the MIP is solved again.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.problem import Problem
from lpscore.model.program import CardProgram
from lpscore.search.state import PROVEN, Node, State, relative_gap
from lpscore.solvers.backends import is_default, solve
from lpscore.solvers.highs_backend import Effort

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# The effort when no proof was asked for is counted in nodes, so that the card is repeatable.
_DEFAULT_NODES = 300
# Each round adds a card, and a handful usually closes the gap.
_MOST_ROUNDS = 40


def without_loss(problem: Problem, state: State, plan: Plan) -> CardProgram:
    """The exact program, with the penalty as its only cost."""
    space = problem.space
    program = problem.program(state.box, state.reference[0], plan.holds_outcomes(problem))
    if space.is_integer:
        # Branching on unbounded integers need never end.
        program.boxed()
    program.add_terms("zero", space.centring(space.is_integer))
    program.add_terms("penalty", problem.penalty)
    return program


def certify(problem: Problem, state: State, plan: Plan) -> None:
    """Go on until the gap is closed or the effort is spent, in each set that is still open."""
    if not is_default(plan.solver) and plan.fits_in_mip(problem):
        # The user's solver must reach the proof for itself.
        state.forget_bound()
    nodes = state.nodes or [Node(state.bound, problem.space.named(None))]
    for node in nodes:
        if _is_open(node, state, plan):
            _close(problem.with_only(node.kept), node, nodes, state, plan)


def _is_open(node: Node, state: State, plan: Plan) -> bool:
    is_settled = relative_gap(state.objective, node.bound) <= plan.wanted_gap
    return not is_settled and not plan.should_stop(state)


def _close(problem: Problem, node: Node, nodes: list[Node], state: State, plan: Plan) -> None:
    """Raise one node's bound. The bound on all cards is the least of the nodes'."""
    wanted, seen = plan.wanted_gap, list[Floats]()

    def watch(x: Floats | None, bound: float) -> None:
        if x is not None:
            state.offer(problem, x)
        node.bound = max(node.bound, bound)
        state.raise_bound(min(state.objective, *(own.bound for own in nodes)))

    for _ in range(_MOST_ROUNDS if plan.fits_in_mip(problem) else 0):
        if not _is_open(node, state, plan):
            return
        best, value = state.reference[problem.variables], state.objective
        program = without_loss(problem, state, plan)
        problem.loss.add_to(program, [best, *seen])
        effort = Effort(
            seconds=plan.seconds_left(),
            nodes=None if plan.wants_proof else _DEFAULT_NODES,
            gap=wanted / 2,
            is_long=plan.wants_proof,
            enough=value - wanted * abs(value) * (1 - 1e-6)
            if wanted > PROVEN and value < np.inf
            else np.inf,
        )
        solution = solve(
            program.build(), plan.solver, effort, best if value < np.inf else None, watch
        )
        if solution.status == "infeasible":
            # If the whole problem has a card, this is a numerical failure there and no proof.
            state.is_infeasible = state.best is None and problem is state.scope.whole
            watch(None, -np.inf if problem is state.problem else np.inf)
            return
        watch(solution.x, solution.bound)
        if solution.status != "optimal" or solution.x is None:
            return
        card = problem.space.card(solution.x)
        if any(np.allclose(card, other, rtol=0, atol=1e-9) for other in (best, *seen)):
            return
        # The incumbent is always in the model, so keep whichever of the two is not that now.
        seen.append(best if state.objective < value else card)
