"""The shape of one characteristic's points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.errors import DataError
from lpscore.model.forms import Constraint, GapConstraint, LinearConstraint
from lpscore.model.rules.base import Rule
from lpscore.model.space import Space

# Points go against the bad rate, so each shape asks the bins for the opposite trend.
_BAD_RATE_TRENDS = {
    "increasing": "falling",
    "decreasing": "rising",
    "peak": "valley",
    "valley": "peak",
    "concave": "valley",
    "convex": "peak",
    "free": "free",
}


@dataclass(frozen=True, repr=False)
class Shape(Rule):
    """How points go as a number rises. A peak or valley turns at the safest or riskiest bin."""

    column: str
    shape: str

    def describe(self) -> str:
        return f"{self.column} is {'a ' * (self.shape in ('peak', 'valley'))}{self.shape}"

    def steer(self) -> dict[str, dict[str, Any]]:
        return {self.column: {"trend": _BAD_RATE_TRENDS[self.shape]}}

    def frees(self) -> tuple[str, ...]:
        return (self.column,)

    def isolates(self) -> tuple[str, ...]:
        return () if self.shape in ("increasing", "decreasing", "free") else (self.column,)

    def constraint(self, space: Space) -> Constraint:
        return LinearConstraint(np.vstack([self._own(space), self._others(space)]), lower=0)

    def _others(self, space: Space) -> Floats:
        """If each characteristic that reads the column moves one way, so does the total score."""
        way, name = {"increasing": 1, "decreasing": -1}.get(self.shape), space.spelt(self.column)
        moves = [
            np.add(span.start, move)
            for column, span in zip(space.columns, space.spans, strict=True)
            if way and column.name != name and len(column.bins.parts) > 1
            for move in column.bins.rises(name)
        ]
        before, after = np.reshape(moves, (-1, 2)).T
        return np.asarray((way or 0) * (space.pick(after) - space.pick(before)))

    def _own(self, space: Space) -> Floats:
        if self.shape == "free" or space.position(self.column) is None:
            return space.pick([])
        column, variables = space.column(self.column)
        if not column.bins.has_intervals and (
            column.trend in ("by risk", "fixed") or not column.ordered
        ):
            raise DataError(
                f"The rule '{self}' needs numbers, but {self.column!r} holds categories. "
                "Use rules.order."
            )
        regular = column.bins.regular
        steps = np.diff(space.pick(variables[:regular]), axis=0)
        if self.shape in ("convex", "concave"):
            steps = np.diff(steps, axis=0)
        elif self.shape in ("peak", "valley") and regular:
            rate = (column.bads / np.where(column.counts, column.counts, np.nan))[:regular]
            steps[np.nanargmin(rate) if self.shape == "peak" else np.nanargmax(rate) :] *= -1
        rises = self.shape in ("increasing", "peak", "convex")
        return steps if rises else -steps


@dataclass(frozen=True, repr=False)
class Order(Rule):
    """Each listed value scores at least `limit` more than the one before."""

    column: str
    values: tuple[Any, ...]
    limit: float

    looser = (-1,)

    def describe(self) -> str:
        gap = f", {self.limit:g} or more apart" if self.limit else ""
        return f"{self.column} rises in the order {', '.join(map(str, self.values))}{gap}"

    def steer(self) -> dict[str, dict[str, Any]]:
        return {self.column: {"ranking": self.values}}

    def frees(self) -> tuple[str, ...]:
        return (self.column,)

    def constraint(self, space: Space) -> Constraint:
        variables = [space.variable(self.column, value) for value in self.values]
        return LinearConstraint(np.diff(space.pick(variables), axis=0), lower=self.limit)


@dataclass(frozen=True, repr=False)
class LeastGap(Rule):
    """Of two neighbouring bins, the safer scores at least `limit` more, or they are joined."""

    column: str
    limit: float

    looser = (-1,)

    def describe(self) -> str:
        return f"neighbours in {self.column} differ by at least {self.limit:g} points"

    def steer(self) -> dict[str, dict[str, Any]]:
        return {self.column: {}}

    def constraint(self, space: Space) -> Constraint:
        if space.position(self.column) is None:
            return LinearConstraint(space.pick([]))
        column, variables = space.column(self.column)
        if np.isin(variables, space.joinable).any():
            ways = np.where(space.safer < 0, -1.0, 1.0) * space.chained
            return GapConstraint(ways * np.isin(np.arange(len(ways)), variables), self.limit)
        filled = np.flatnonzero(column.counts[: column.bins.regular])
        rates = column.bads[filled] / column.counts[filled]
        if not column.ordered and not column.bins.has_intervals:
            filled, rates = filled[np.argsort(rates, kind="stable")], np.sort(rates)
        safer = np.where(np.diff(rates) > 0, -1, 1)
        steps = np.diff(space.pick(variables[filled]), axis=0)
        return LinearConstraint(steps * safer[:, None], lower=self.limit)
