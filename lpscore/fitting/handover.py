"""A fit's whole program in PuLP or CVXPY, for users to extend, and the way back to a card."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lpscore.arrays import Floats
from lpscore.card.scorecard import Scorecard
from lpscore.errors import InfeasibleError
from lpscore.fitting.criteria import Smooth
from lpscore.fitting.proof import card_model
from lpscore.fitting.search import Search
from lpscore.solvers.program import Program


def whole_program(search: Search, with_error: bool = True) -> Program:
    """The program with every row's loss written out."""
    model = card_model(search)
    if model.is_relaxed:
        raise ValueError(
            "Outcome rules on this many rows do not fit in one program. Use fewer rows."
        )
    if with_error:
        search.criterion.add_error(model, None)
    return model.build()


@dataclass
class Handover:
    """Add to `problem`, solve it, then call `card()`. In CVXPY, assign a new `problem`."""

    problem: Any
    _variables: Any
    _values: Callable[[], Floats | None]
    _search: Search
    _to_card: Callable[[Floats], Scorecard]

    def points(self, column: str, value: Any) -> Any:
        """The points of the attribute that holds `value`, as an expression."""
        space = self._search.space
        return space.step * self._variables[space.variable(column, value)]

    @property
    def base(self) -> Any:
        """The base points, as an expression."""
        return self._search.space.step * self._variables[0]

    def card(self) -> Scorecard:
        """The card for the solver's solution, checked against the model's rules."""
        if (values := self._values()) is None:
            raise ValueError("The problem has no solution yet. Solve it, and check its status.")
        search = self._search
        x = search.as_card(values)
        if broken := [str(rule) for rule in search.book.broken(x)]:
            raise InfeasibleError(f"The solution breaks: {'; '.join(broken)}.", broken)
        return self._to_card(x)


def pulp_handover(search: Search, to_card: Callable[[Floats], Scorecard]) -> Handover:
    from lpscore.solvers.pulp_route import pulp_values, to_pulp

    problem, variables = to_pulp(whole_program(search))

    def values() -> Floats | None:
        return None if getattr(problem, "sol_status", 1) < 1 else pulp_values(variables)

    return Handover(problem, variables, values, search, to_card)


def cvxpy_handover(search: Search, to_card: Callable[[Floats], Scorecard]) -> Handover:
    import cvxpy as cp

    from lpscore.solvers.cvxpy_route import to_cvxpy

    criterion, width = search.criterion, search.space.layout.width
    x, cost, constraints = to_cvxpy(whole_program(search, not isinstance(criterion, Smooth)))
    if isinstance(criterion, Smooth):
        cost += criterion.term(cp, (x[:width] - criterion.origin(width)) / criterion.loss.unit)
    return Handover(cp.Problem(cp.Minimize(cost), constraints), x, lambda: x.value, search, to_card)
