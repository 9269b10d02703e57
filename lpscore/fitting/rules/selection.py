"""Which characteristics, and how many attributes, a card has."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lpscore.arrays import Flags, Floats
from lpscore.fitting.rules.base import LinearRule, Rule, picked
from lpscore.fitting.rules.model import RuleModel
from lpscore.fitting.rules.space import TOLERANCE, Space


@dataclass(frozen=True, repr=False)
class Forbid(LinearRule):
    """These columns have no points."""

    columns: tuple[str, ...]

    def describe(self) -> str:
        return f"no points for {', '.join(self.columns)}"

    def rows(self, space: Space) -> tuple[Any, float, float]:
        return (
            picked(
                space, 1 + np.flatnonzero(np.isin(space.layout.owner, space.reading(self.columns)))
            ),
            0,
            0,
        )


@dataclass(frozen=True, repr=False)
class Selection(Rule):
    """The prices of the characteristics that have points add up to at most an allowance.

    A negative price is a demand: using that characteristic helps to meet the rule.
    """

    convex = False

    def prices(self, space: Space) -> tuple[Floats, float]:
        raise NotImplementedError

    def room(self, space: Space, used: Flags) -> Floats:
        """The allowance left by a choice of characteristics, or by one on each line."""
        _, (prices, allowance) = space.remember(id(self), lambda: (self, self.prices(space)))
        return np.asarray(allowance - used @ prices)

    def slack(self, space: Space, cards: Floats) -> Floats:
        return self.room(space, space.used(cards))

    def constrain(self, model: RuleModel) -> None:
        prices, allowance = self.prices(model.space)
        model.must_have_points_if_in_use(np.flatnonzero(prices < 0))
        model.limit(str(self), model.total(prices, model.in_use), upper=allowance)


def _marked(space: Space, columns: tuple[str, ...] | None) -> Floats:
    places = space.chosen(None) if columns is None else space.reading(columns)
    return np.bincount(places, minlength=len(space.positions)).astype(float)


@dataclass(frozen=True, repr=False)
class AtMost(Selection):
    """At most `limit` of these columns, or of all, have points."""

    limit: int
    columns: tuple[str, ...] | None

    looser, limit_unit = (1,), 1

    def describe(self) -> str:
        return f"at most {self.limit:g} " + (
            "characteristics" if self.columns is None else f"of {', '.join(self.columns)}"
        )

    def prices(self, space: Space) -> tuple[Floats, float]:
        return _marked(space, self.columns), self.limit


@dataclass(frozen=True, repr=False)
class AtLeast(Selection):
    """At least `limit` of these columns have points."""

    limit: int
    columns: tuple[str, ...]

    limit_unit = 1

    def loosening(self) -> tuple[int, ...]:
        return () if self.limit == len(self.columns) else (-1,)

    def describe(self) -> str:
        some = "" if self.limit == len(self.columns) else f"at least {self.limit:g} of "
        return f"points for {some}{', '.join(self.columns)}"

    def steer(self) -> dict[str, dict[str, Any]]:
        return {column: {} for column in self.columns}

    def prices(self, space: Space) -> tuple[Floats, float]:
        for column in self.columns if self.limit == len(self.columns) else ():
            space.column(column)
        return -_marked(space, self.columns), -self.limit


@dataclass(frozen=True, repr=False)
class Needs(Selection):
    """`column` may have points only if `other` has."""

    column: str
    other: str

    def describe(self) -> str:
        return f"{self.column} needs {self.other}"

    def prices(self, space: Space) -> tuple[Floats, float]:
        return _marked(space, (self.column,)) - _marked(space, (self.other,)), 0


@dataclass(frozen=True, repr=False)
class Budget(Selection):
    """The columns with points cost at most `limit`. Those without a cost are free."""

    costs: tuple[tuple[str, float], ...]
    limit: float

    looser, limit_unit = (1,), 0.01

    def describe(self) -> str:
        return f"the data costs at most {self.limit:g}"

    def prices(self, space: Space) -> tuple[Floats, float]:
        each = (cost * _marked(space, (column,)) for column, cost in self.costs)
        return sum(each, np.zeros(len(space.positions))), self.limit


@dataclass(frozen=True, repr=False)
class AttributeCap(Rule):
    """At most `limit` printed attributes: in all, or in each of some characteristics."""

    limit: int
    columns: tuple[str, ...] | None
    in_all: bool

    convex, looser, limit_unit = False, (1,), 1

    def describe(self) -> str:
        where = "all" if self.in_all else ", ".join(self.columns or ["each characteristic"])
        return f"at most {self.limit:g} attributes in {where}"

    def groups(self, space: Space) -> Floats:
        """A row for each capped count, marking the characteristics in it."""
        marked = _marked(space, self.columns)
        return marked[None] if self.in_all else np.diag(marked)[marked > 0]

    def slack(self, space: Space, cards: Floats) -> Floats:
        counts = printed_attributes(space, cards) @ self.groups(space).T
        return np.asarray(self.limit - counts.max(axis=1, initial=0))

    def constrain(self, model: RuleModel) -> None:
        space, in_use, reach = model.space, model.in_use, model.boxed
        later, groups = space.joinable, self.groups(space)
        differs = model.switches("differs", len(later))
        for sign in (1, -1):
            model.limit(
                "differs",
                model.terms((sign, later), (-sign, later - 1), (-reach, differs)),
                upper=0,
            )
        counts = np.zeros((len(groups), model.width))
        counts[:, in_use] = groups * fewest_attributes(space)
        counts[:, differs] = groups[:, space.layout.owner[later - 1]]
        model.limit(str(self), sparse.csr_array(counts), upper=self.limit)


def fewest_attributes(space: Space) -> Floats:
    """The attributes that each characteristic prints however many of its points agree."""
    joinable = np.bincount(space.layout.owner[space.joinable - 1], minlength=len(space.positions))
    return np.asarray(np.array(space.layout.sizes, float) - joinable)


def printed_attributes(space: Space, cards: Floats) -> Floats:
    """How many attributes each characteristic prints, for a card on each line."""
    later = space.joinable
    differs = np.abs(cards[:, later] - cards[:, later - 1]) > TOLERANCE
    owners = np.eye(len(space.positions))[space.layout.owner[later - 1]]
    return np.asarray((fewest_attributes(space) + differs @ owners) * space.used(cards))
