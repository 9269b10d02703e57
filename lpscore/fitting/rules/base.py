"""What every rule can do."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats
from lpscore.fitting.rules.model import RuleModel
from lpscore.fitting.rules.space import Space


@dataclass(frozen=True, repr=False)
class Rule:
    """A condition on the printed card.

    `slack` judges cards directly, and shares nothing with the solver. `constrain` states the
    rule exactly, with switches unless it is `convex`.
    """

    name: str | None = field(default=None, kw_only=True)

    convex: ClassVar[bool] = True
    # Checking it takes a pass over the rows.
    reads_rows: ClassVar[bool] = False
    # The directions in which `limit` loosens the rule, and the units in which it is worth stating.
    looser: ClassVar[tuple[int, ...]] = ()
    limit_unit: ClassVar[float | None] = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str | None):
            raise ValueError(f"A rule's name must be text; got {self.name!r}.")

    def named(self, name: str) -> Self:
        """The same rule under a name of your own."""
        return replace(self, name=name)

    def with_limit(self, limit: float) -> Self:
        """The same rule with another limit."""
        if "limit" not in vars(self):
            raise ValueError(f"The rule '{self}' has no limit to change.")
        changes: dict[str, Any] = {"limit": limit}
        return replace(self, **changes)

    def loosening(self) -> tuple[int, ...]:
        return self.looser

    def describe(self) -> str:
        """The rule in words."""
        raise NotImplementedError

    def steer(self) -> dict[str, dict[str, Any]]:
        """For each column that the rule names, what it asks of the bins."""
        return {}

    def frees(self) -> tuple[str, ...]:
        """The columns whose default order this rule replaces."""
        return ()

    def slack(self, space: Space, cards: Floats) -> Floats:
        """How far inside the rule each card is, for a card's points on each line."""
        raise NotImplementedError

    def constrain(self, model: RuleModel) -> None:
        """Add the rule to a program."""
        raise NotImplementedError

    def tighten(self, model: RuleModel, x: Floats) -> None:
        """For a rule that is not convex: add linear rows that lead to obeying it, near x."""

    def __str__(self) -> str:
        return self.name or self.describe()

    def __repr__(self) -> str:
        return f"<{f'{self.name}: ' if self.name else ''}{self.describe()}>"


@dataclass(frozen=True, repr=False)
class LinearRule(Rule):
    """lower <= matrix @ points <= upper."""

    def rows(self, space: Space) -> tuple[Any, Floats | float, Floats | float]:
        raise NotImplementedError

    def _rows(self, space: Space) -> tuple[sparse.csr_array, Floats | float, Floats | float]:
        # The rule is kept beside its rows so that its id cannot be reused.
        _, (matrix, lower, upper) = space.remember(
            id(self), lambda: (self, self._sparse_rows(space))
        )
        return matrix, lower, upper

    def _sparse_rows(self, space: Space) -> tuple[sparse.csr_array, Floats | float, Floats | float]:
        matrix, lower, upper = self.rows(space)
        return sparse.csr_array(matrix), lower, upper

    def slack(self, space: Space, cards: Floats) -> Floats:
        matrix, lower, upper = self._rows(space)
        values = (matrix @ cards.T).T
        return np.asarray(np.minimum(values - lower, upper - values).min(axis=1, initial=np.inf))

    def constrain(self, model: RuleModel) -> None:
        matrix, lower, upper = self._rows(model.space)
        model.limit(
            str(self), matrix, lower=lower / model.space.step, upper=upper / model.space.step
        )


def picked(space: Space, variables: Any) -> Floats:
    """A row for each of these variables, with a 1 in its place."""
    rows = np.zeros((len(variables), space.layout.width))
    rows[np.arange(len(variables)), variables] = 1
    return rows
