"""How far points and scores may range."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.fitting.rules.base import LinearRule, Rule, picked
from lpscore.fitting.rules.model import RuleModel
from lpscore.fitting.rules.space import Space


@dataclass(frozen=True, repr=False)
class _OnColumns(Rule):
    column: str | None

    @property
    def names(self) -> tuple[str, ...] | None:
        return None if self.column is None else (self.column,)

    @property
    def subject(self) -> str:
        return self.column or "each characteristic"

    def steer(self) -> dict[str, dict[str, Any]]:
        return {name: {} for name in self.names or ()}


@dataclass(frozen=True, repr=False)
class Span(_OnColumns):
    """A characteristic's best and worst points are at most `limit` apart."""

    limit: float

    looser = (1,)

    def describe(self) -> str:
        return f"{self.subject} spans at most {self.limit:g} points"

    def slack(self, space: Space, cards: Floats) -> Floats:
        lowest, highest = space.extremes(cards)
        return np.asarray(
            self.limit - (highest - lowest)[:, space.chosen(self.names)].max(axis=1, initial=0)
        )

    def constrain(self, model: RuleModel) -> None:
        (low, high), chosen = model.extremes, model.space.chosen(self.names)
        spans = model.terms((1, high[chosen]), (-1, low[chosen]))
        model.limit(str(self), spans, upper=model.space.in_steps(self.limit))


@dataclass(frozen=True, repr=False)
class PointsRange(_OnColumns, LinearRule):
    """Every attribute's points are from `low` to `high`."""

    low: float
    high: float

    def describe(self) -> str:
        return f"{self.subject} has points from {self.low:g} to {self.high:g}"

    def rows(self, space: Space) -> tuple[Any, float, float]:
        variables = 1 + np.flatnonzero(np.isin(space.layout.owner, space.chosen(self.names)))
        step = space.step
        return (
            picked(space, variables),
            -step * space.in_steps(-self.low),
            step * space.in_steps(self.high),
        )


@dataclass(frozen=True, repr=False)
class ScoreRange(Rule):
    """Every score that the card can give is from `low` to `high`."""

    low: float
    high: float

    def describe(self) -> str:
        return f"scores run from {self.low:g} to {self.high:g} at most"

    def slack(self, space: Space, cards: Floats) -> Floats:
        lowest, highest = (cards[:, 0] + ends.sum(axis=1) for ends in space.extremes(cards))
        return np.asarray(np.minimum(lowest - self.low, self.high - highest))

    def constrain(self, model: RuleModel) -> None:
        (low, high), space = model.extremes, model.space
        model.limit(str(self), model.total(1, np.append(0, low)), lower=-space.in_steps(-self.low))
        model.limit(str(self), model.total(1, np.append(0, high)), upper=space.in_steps(self.high))


@dataclass(frozen=True, repr=False)
class RangeShare(_OnColumns):
    """A characteristic's span is at most this share of all the spans together."""

    limit: float

    convex, looser, limit_unit = False, (1,), 0.001

    def describe(self) -> str:
        return f"{self.subject} has at most {100 * self.limit:g}% of the score range"

    def slack(self, space: Space, cards: Floats) -> Floats:
        lowest, highest = space.extremes(cards)
        spans = highest - lowest
        return np.asarray(
            self.limit * spans.sum(axis=1)
            - spans[:, space.chosen(self.names)].max(axis=1, initial=0)
        )

    def constrain(self, model: RuleModel) -> None:
        self._against(model, [model.attained_span(at) for at in model.space.chosen(None).tolist()])

    def tighten(self, model: RuleModel, x: Floats) -> None:
        layout, spans = model.space.layout, []
        for column, span in zip(layout.columns, layout.spans, strict=True):
            ranked = span.start + np.lexsort((column.woe, x[span].round(6)))
            spans.append(model.total([-1, 1], ranked[[0, -1]]))
        self._against(model, spans)

    def _against(self, model: RuleModel, spans: list[Any]) -> None:
        low, high = model.extremes
        for at in model.space.chosen(self.names):
            own = model.terms((1, high[at]), (-1, low[at]))
            model.limit(str(self), own, *(-self.limit * span for span in spans), upper=0)
