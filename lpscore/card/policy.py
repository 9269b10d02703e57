"""From scores to decisions."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.scorecard import Scorecard, by_name
from lpscore.checks import check_choice, check_number
from lpscore.data.dask_frames import over_partitions
from lpscore.data.frames import Table, as_frame
from lpscore.data.values import is_gap, label_of

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_PASSES, _FAILS, _UNKNOWN = 0, 1, 2


@dataclass(frozen=True)
class KnockOut:
    """Decline, whatever the score, when `column` compares so with `value`.

    `comparison` is <, <=, > or >= with a number, or "in" or "not in" with a list of categories.
    """

    name: str
    column: str
    comparison: str
    value: Any

    def __post_init__(self) -> None:
        check_choice("comparison", self.comparison, [*_COMPARISONS, "in", "not in"])
        if self.comparison in _COMPARISONS:
            check_number(f"The value of {self.name!r}", self.value, -np.inf)

    @cached_property
    def test(self) -> tuple[Bins, np.ndarray]:
        """Bins that read the column as a card would, and the verdict for each attribute."""
        if compare := _COMPARISONS.get(self.comparison):
            bins = NumericBins(
                name=self.column, edges=(float(self.value),), special=(float(self.value),)
            )
            return bins, np.array([compare(0, 1), compare(1, 0), compare(0, 0), _UNKNOWN])
        listed = list(self.value) if isinstance(self.value, list | tuple | set) else [self.value]
        categories = tuple(label_of(value) for value in listed if not is_gap(value))
        among = CategoryBins(
            name=self.column, groups=(categories,) * bool(categories), missing=int(bool(categories))
        )
        inside, outside = self.comparison == "in", self.comparison != "in"
        gap = _UNKNOWN if len(categories) == len(listed) else inside
        return among, np.array([*[inside] * among.regular, gap, outside])


@dataclass(frozen=True)
class Policy:
    """Decline under `decline_below`, accept from `accept_from`, and refer in between.

    The first knock-out that applies declines. One whose column is missing cannot be checked, so
    an application that would have been accepted is referred.
    """

    card: Scorecard
    decline_below: float
    accept_from: float | None = None
    knock_outs: Sequence[KnockOut] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "card", getattr(self.card, "card_", self.card))
        check_number("decline_below", self.decline_below, -np.inf)
        if self.accept_from is not None:
            check_number("accept_from", self.accept_from, self.decline_below)

    @cached_property
    def _outcomes(self) -> tuple[list[str], list[str]]:
        """Decisions and their causes: the three bands, then each knock-out failed and unchecked."""
        low, high = self.decline_below, self._accept_from
        causes = [
            f"score under {low:g}",
            f"score from {low:g} and under {high:g}",
            f"score from {high:g}",
        ]
        causes += [
            text
            for rule in self.knock_outs
            for text in (rule.name, f"{rule.name}: {rule.column} is missing")
        ]
        return ["decline", "refer", "accept", *["decline", "refer"] * len(self.knock_outs)], causes

    @property
    def _accept_from(self) -> float:
        return self.decline_below if self.accept_from is None else self.accept_from

    def _outcome(self, scores: Any, attributes: list[Any]) -> Any:
        band = np.digitize(scores, [self.decline_below, self._accept_from])
        verdicts = [
            rule.test[1][found] for rule, found in zip(self.knock_outs, attributes, strict=True)
        ]
        failed = [verdict == _FAILS for verdict in verdicts]
        unchecked = [(verdict == _UNKNOWN) & (band == 2) for verdict in verdicts]
        numbers = 3 + 2 * np.arange(len(verdicts))
        return np.select([*failed, *unchecked, band >= 0], [*numbers, *(numbers + 1), band])

    @property
    def columns(self) -> list[str]:
        """The columns that a decision needs."""
        return list(dict.fromkeys([*self.card.columns, *(rule.column for rule in self.knock_outs)]))

    @over_partitions
    def decide(self, X: Table) -> pd.DataFrame:
        """Each row's score, its decision, and what decided it."""
        frame = as_frame(X)
        scores, (decisions, causes) = self.card.score(frame), self._outcomes
        outcome = self._outcome(
            scores.to_numpy(), [rule.test[0].assign(frame) for rule in self.knock_outs]
        )
        return scores.to_frame().assign(
            decision=pd.Series(decisions).array.take(outcome),
            decided_by=pd.Series(causes).array.take(outcome),
        )

    def decide_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """The same for one application."""
        score, named = (
            self.card.score_one(row),
            by_name(row, [rule.column for rule in self.knock_outs]),
        )
        outcome = int(
            self._outcome(score, [rule.test[0].assign_one(named) for rule in self.knock_outs])
        )
        return {
            "score": score,
            "decision": self._outcomes[0][outcome],
            "decided_by": self._outcomes[1][outcome],
        }
