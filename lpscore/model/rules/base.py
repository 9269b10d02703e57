"""What every rule can do."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from lpscore.arrays import Floats
from lpscore.model.forms import Constraint
from lpscore.model.space import Anchor, Space

# The unit in which a limit from 0 to 1 is worth stating.
SHARE_UNIT = 0.001


@dataclass(frozen=True, repr=False)
class Rule:
    """A condition on the printed card.

    The functions of `lpscore.rules` make the usual ones. For one of your own, subclass this as a
    frozen dataclass and write `describe` and `constraint`; see docs/extending.md. `sweep` varies a
    field called `limit`.

    Parameters
    ----------
    name : str, optional
        What results and errors call the rule. By default they describe it.
    """

    name: str | None = field(default=None, kw_only=True)

    # The unit in which `limit` is worth stating, if it is not points.
    limit_unit: ClassVar[float | None] = None
    # Whether the fit adds it on account of other rules, and if so how the user can replace it.
    is_implied: ClassVar[bool] = False
    remedy: ClassVar[str] = ""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str | None):
            raise ValueError(f"A rule's name must be text; got {self.name!r}.")

    def named(self, name: str) -> Self:
        """Give the rule a name of your own.

        Parameters
        ----------
        name : str
            What results and errors will call it.

        Returns
        -------
        Rule
            A copy under that name.
        """
        return replace(self, name=name)

    def with_limit(self, limit: float) -> Self:
        """Change the rule's limit.

        Parameters
        ----------
        limit : float
            The new limit, in the rule's own units.

        Returns
        -------
        Rule
            A copy with that limit.
        """
        if "limit" not in vars(self):
            raise ValueError(f"The rule '{self}' has no limit to change.")
        changes: dict[str, Any] = {"limit": limit}
        return replace(self, **changes)

    def describe(self) -> str:
        """Put the rule in words.

        Returns
        -------
        str
            Such as "age is increasing".
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method describe().")

    def constraint(self, space: Space) -> Constraint:
        """State the rule for one fit's bins.

        Parameters
        ----------
        space : Space
            The fit's characteristics and variables, as docs/extending.md lists them.

        Returns
        -------
        Constraint
            Such as a `LinearConstraint` or a `CardinalityConstraint`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method constraint(space).")

    @property
    def looser(self) -> tuple[int, ...]:
        """The directions in which `limit` loosens the rule: 1 for up and -1 for down.

        :meta private:
        """
        return (1, -1) if "limit" in vars(self) else ()

    @property
    def in_full(self) -> str:
        """The rule's name, if it has one, and its description.

        :meta private:
        """
        return f"{self.name}: {self.describe()}" if self.name else self.describe()

    def room(self, space: Space, points: Floats, slack: float) -> float:
        """Its constraint's slack on one card, in the rule's own units.

        :meta private:
        """
        return slack

    def steer(self) -> dict[str, dict[str, Any]]:
        """For each column that the rule names, what it asks of the bins.

        :meta private:
        """
        return {}

    def isolates(self) -> tuple[str, ...]:
        """The columns that a fit may not pair, as the rule would not cover the pair's points.

        :meta private:
        """
        return tuple(self.steer())

    def frees(self) -> tuple[str, ...]:
        """The columns whose default order this rule replaces.

        :meta private:
        """
        return ()

    def anchors(self, space: Space) -> dict[str, Anchor]:
        """The characteristics whose zero is not the average applicant under this rule.

        :meta private:
        """
        return {}

    def confines(self, space: Space) -> dict[str, tuple[float, float]]:
        """The characteristics whose variables it holds within a range.

        :meta private:
        """
        return {}

    def protects(self) -> tuple[str, ...]:
        """The columns that get no points, unless another rule requires them.

        :meta private:
        """
        return ()

    def requires(self) -> tuple[str, ...]:
        """The columns that this rule may need points on.

        :meta private:
        """
        return ()

    def __str__(self) -> str:
        return self.name or self.describe()

    def __repr__(self) -> str:
        return f"<{self.in_full}>"
