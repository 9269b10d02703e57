"""A fit's whole program in PuLP or CVXPY, for users to extend, and the way back to a card."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lpscore.arrays import Floats
from lpscore.card.scorecard import Scorecard
from lpscore.model.losses import QuadraticLoss
from lpscore.model.space import Space
from lpscore.search.mip import without_loss
from lpscore.search.plan import Plan
from lpscore.search.state import State
from lpscore.solvers.program import Program

Assemble = Callable[[Floats], Scorecard]


def full_program(state: State, with_loss: bool = True) -> Program:
    """The program with every row's loss written out."""
    if not Plan().holds_outcomes(state.problem):
        raise ValueError(
            "These rules on outcomes do not fit in one program. It takes up to 10,000 distinct "
            "rows, and no gap in standard deviations."
        )
    program = without_loss(state.problem, state, Plan())
    program.constant += state.size_price
    if with_loss:
        state.problem.loss.add_to(program, None)
    return program.build()


@dataclass
class Handover:
    """A fit's program in PuLP or CVXPY. Add to `problem`, solve it, and call `card()`.

    Attributes
    ----------
    problem : pulp.LpProblem or cvxpy.Problem
        The program. A CVXPY problem cannot be changed, so assign a new one here.
    """

    problem: Any
    _variables: Any
    _solution: Callable[[Any, Any], Floats | None]
    _space: Space
    _assemble: Assemble

    def points(self, column: str, value: Any) -> Any:
        """Give an attribute's points, for use in a constraint or a cost.

        Parameters
        ----------
        column : str
            The characteristic.
        value : object
            Any value that the attribute holds, or `lpscore.MISSING`.

        Returns
        -------
        expression
            In PuLP or CVXPY.
        """
        return self._space.step * self._variables[self._space.variable(column, value)]

    @property
    def base(self) -> Any:
        """The base points, as an expression."""
        return self._space.step * self._variables[0]

    def card(self) -> Scorecard:
        """Make the card from the solver's solution.

        Returns
        -------
        Scorecard
            The card, checked against the model's rules.

        Raises
        ------
        ValueError
            If the problem as it now stands was not solved.
        """
        if (solution := self._solution(self.problem, self._variables)) is None:
            raise ValueError(
                "The problem as it now stands has no solution. Solve it, and check its status."
            )
        return self._assemble(self._space.card(solution))


def pulp_handover(state: State, assemble: Assemble) -> Handover:
    from lpscore.solvers.pulp_backend import pulp_values, to_pulp

    return Handover(*to_pulp(full_program(state)), pulp_values, state.problem.space, assemble)


def cvxpy_handover(state: State, assemble: Assemble) -> Handover:
    import cvxpy as cp

    from lpscore.solvers.cvxpy_backend import cvxpy_values, quadratic, to_cvxpy

    loss = state.problem.loss
    x, cost, constraints = to_cvxpy(full_program(state, not isinstance(loss, QuadraticLoss)))
    if isinstance(loss, QuadraticLoss):
        cost += loss.constant + quadratic(loss.curvature, loss.linear, loss.moves(x))
    problem = cp.Problem(cp.Minimize(cost), constraints)
    return Handover(problem, x, cvxpy_values, state.problem.space, assemble)
