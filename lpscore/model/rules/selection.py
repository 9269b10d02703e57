"""Which characteristics, and how many attributes, a card has. `columns` None stands for all."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lpscore.model.forms import (
    AttributeConstraint,
    BoundConstraint,
    CardinalityConstraint,
    Constraint,
)
from lpscore.model.rules.base import Rule
from lpscore.model.space import Space


@dataclass(frozen=True, repr=False)
class Forbid(Rule):
    columns: tuple[str, ...]

    def describe(self) -> str:
        return f"no points for {', '.join(self.columns)}"

    def isolates(self) -> tuple[str, ...]:
        return self.columns

    def constraint(self, space: Space) -> Constraint:
        return BoundConstraint.on(space, space.variables_of(space.reading(self.columns)), 0, 0)


@dataclass(frozen=True, repr=False)
class AtMost(Rule):
    limit: int
    columns: tuple[str, ...] | None

    looser, limit_unit = (1,), 1

    def describe(self) -> str:
        what = "characteristics" if self.columns is None else f"of {', '.join(self.columns)}"
        return f"at most {self.limit:g} {what}"

    def constraint(self, space: Space) -> Constraint:
        if self.columns is None:
            return CardinalityConstraint(space.named(None), self.limit)
        return _priced(space, [(column, 1) for column in self.columns], self.limit)


@dataclass(frozen=True, repr=False)
class AtLeast(Rule):
    limit: int
    columns: tuple[str, ...]

    limit_unit = 1

    @property
    def looser(self) -> tuple[int, ...]:
        return () if self.limit == len(self.columns) else (-1,)

    def describe(self) -> str:
        some = "" if self.limit == len(self.columns) else f"at least {self.limit:g} of "
        return f"the card uses {some}{', '.join(self.columns)}"

    def steer(self) -> dict[str, dict[str, Any]]:
        return {column: {} for column in self.columns}

    def isolates(self) -> tuple[str, ...]:
        return ()

    def requires(self) -> tuple[str, ...]:
        return self.columns

    def constraint(self, space: Space) -> Constraint:
        if self.limit == len(self.columns):
            # Of a column that binning left out, this raises the reason.
            for column in self.columns:
                space.column(column)
        # Only a column's own characteristic counts, or one column could stand for two.
        is_named = np.any([space.named(column) for column in self.columns], axis=0)
        return CardinalityConstraint(-1.0 * is_named, -self.limit)


@dataclass(frozen=True, repr=False)
class ImpliedBar(Forbid):
    is_implied = True

    def describe(self) -> str:
        return f"{super().describe()}, which a rule reads"


@dataclass(frozen=True, repr=False)
class HasPoints(Rule):
    def describe(self) -> str:
        return "some characteristic has points"

    def constraint(self, space: Space) -> Constraint:
        return CardinalityConstraint(-1.0 * space.named(None), -1)


@dataclass(frozen=True, repr=False)
class Needs(Rule):
    column: str
    other: str

    def describe(self) -> str:
        return f"{self.column} needs {self.other}"

    def constraint(self, space: Space) -> Constraint:
        form = _priced(space, [(self.column, 1)], 0)
        return replace(form, costs=form.costs - space.reading([self.other]))


@dataclass(frozen=True, repr=False)
class Budget(Rule):
    costs: tuple[tuple[str, float], ...]
    limit: float

    looser, limit_unit = (1,), 0.01

    def describe(self) -> str:
        return f"the data costs at most {self.limit:g}"

    def constraint(self, space: Space) -> Constraint:
        return _priced(space, self.costs, self.limit)


@dataclass(frozen=True, repr=False)
class AttributeCap(Rule):
    """At most `limit` printed attributes: in all, or in each of some characteristics."""

    limit: int
    columns: tuple[str, ...] | None
    in_all: bool

    looser, limit_unit = (1,), 1

    def describe(self) -> str:
        where = "all" if self.in_all else ", ".join(self.columns or ["each characteristic"])
        return f"at most {self.limit:g} attributes in {where}"

    def constraint(self, space: Space) -> Constraint:
        marked = space.reading(self.columns)
        groups = marked[None] if self.in_all else np.diag(marked)[marked]
        return AttributeConstraint(groups, self.limit)

    def steer(self) -> dict[str, dict[str, Any]]:
        return {column: {} for column in self.columns or ()}

    def isolates(self) -> tuple[str, ...]:
        return ()


def _priced(
    space: Space, prices: Iterable[tuple[str, float]], limit: float
) -> CardinalityConstraint:
    """A column is paid for once, however many characteristics read it."""
    each = [(price, space.reading([column])) for column, price in prices]
    alone = (price * readers for price, readers in each if readers.sum() == 1)
    shared = [(price, readers) for price, readers in each if readers.sum() > 1 and price]
    return CardinalityConstraint(sum(alone, np.zeros(len(space.columns))), limit, shared)
