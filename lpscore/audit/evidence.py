"""A card with its samples, and the tables that the findings and the report share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import pandas as pd

from lpscore.audit.attributes import attribute_table
from lpscore.audit.characteristics import characteristic_table, weights_without_each
from lpscore.audit.scored import Samples, Scored, scored_samples, with_weights
from lpscore.card.scorecard import Scorecard
from lpscore.data.weights import meaning_of
from lpscore.errors import DataError
from lpscore.evaluation.scores import needed_card
from lpscore.lifecycle.monitoring import stability

type Severity = Literal["serious", "warning", "note"]


class Finding(NamedTuple):
    """`message` gives the numbers, and then what to do. The whole card's has no characteristic."""

    severity: Severity
    kind: str
    characteristic: str
    message: str


@dataclass(frozen=True)
class Evidence:
    card: Scorecard
    given: Samples
    meaning: str
    samples: list[Scored]

    @classmethod
    def of(cls, model: Any, samples: Samples | None, weights: str | None) -> Self:
        card, meaning = needed_card(model), meaning_of(weights, model)
        if card.outcome == "share":
            raise DataError("The review is for good and bad outcomes. For a share, use report.")
        given = {} if samples is None else samples
        return cls(card, given, meaning, scored_samples(card, given, meaning))

    @property
    def later(self) -> list[Scored]:
        return self.samples[1:]

    @cached_property
    def attributes(self) -> dict[Scored, pd.DataFrame]:
        return {own: attribute_table(own) for own in self.samples}

    @cached_property
    def characteristics(self) -> dict[Scored, pd.DataFrame]:
        if not self.samples:
            return {}
        without = weights_without_each(self.samples[0])
        return {own: characteristic_table(own, without) for own in self.samples}

    @cached_property
    def stability(self) -> dict[Scored, pd.DataFrame]:
        """Of each later sample against the first."""
        rows = [(X, weights) for X, _, weights in with_weights(self.given).values()]
        return {
            own: stability(self.card, rows[0][0], X, rows[0][1], weights, weights=self.meaning)
            for own, (X, weights) in zip(self.later, rows[1:], strict=True)
        }
