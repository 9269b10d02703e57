"""From scores to decisions."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.partitions import over_partitions
from lpscore.card.scorecard import Scorecard, by_name
from lpscore.card.unseen import SEPARATOR, unseen_names
from lpscore.checks import check_choice, check_number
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
            limit = (float(self.value),)
            bins = NumericBins(
                name=self.column, edges=limit, special=limit, flag=0 <= self.value <= 1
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

    The first knock-out that applies declines. Otherwise an application with a value that the card
    has never seen, or has seen too seldom to judge, is referred whatever its score. So is one that
    would have been accepted, if a knock-out's column is missing.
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
        """Decisions and causes: the bands, an unseen value, each knock-out failed and unchecked."""
        low, high = self.decline_below, self._accept_from
        causes = [
            f"score under {low:g}",
            f"score from {low:g} and under {high:g}",
            f"score from {high:g}",
            "a value never or hardly seen in training",
        ]
        causes += [
            text
            for rule in self.knock_outs
            for text in (rule.name, f"{rule.name}: {rule.column} is missing")
        ]
        return [
            "decline",
            "refer",
            "accept",
            "refer",
            *["decline", "refer"] * len(self.knock_outs),
        ], causes

    @property
    def _accept_from(self) -> float:
        return self.decline_below if self.accept_from is None else self.accept_from

    def _outcome(self, scores: Any, is_guess: Any, attributes: list[Any]) -> Any:
        band = np.digitize(scores, [self.decline_below, self._accept_from])
        verdicts = [
            rule.test[1][found] for rule, found in zip(self.knock_outs, attributes, strict=True)
        ]
        failed = [verdict == _FAILS for verdict in verdicts]
        unchecked = [(verdict == _UNKNOWN) & (band == 2) for verdict in verdicts]
        numbers = 4 + 2 * np.arange(len(verdicts))
        return np.select(
            [*failed, is_guess, *unchecked, band >= 0], [*numbers, 3, *(numbers + 1), band]
        )

    @cached_property
    def columns(self) -> list[str]:
        """The columns that a decision needs."""
        return list(dict.fromkeys([*self.card.columns, *(rule.column for rule in self.knock_outs)]))

    @over_partitions
    def decide(self, X: Table) -> pd.DataFrame:
        """Each row's `score`, `decision`, what it was `decided_by`, and what is `unseen` in it."""
        frame, card, (decisions, causes) = as_frame(X), self.card, self._outcomes
        codes = card.attributes(frame)
        scores, unseen = (
            card.total(codes, len(frame)),
            unseen_names(card.characteristics, codes, len(frame)),
        )
        tested = [rule.test[0].assign(frame) for rule in self.knock_outs]
        is_guess = np.zeros(len(frame), bool)
        for c, found in zip(card.characteristics, codes, strict=True):
            for code in c.bins.unproven:
                is_guess |= found == code
        outcome = self._outcome(scores, is_guess, tested)
        columns = {
            "score": scores,
            "decision": pd.Series(decisions).array.take(outcome),
            "decided_by": pd.Series(causes).array.take(outcome),
            "unseen": pd.Series(list(unseen.categories)).array.take(unseen.codes),
        }
        return pd.DataFrame(columns, index=frame.index)

    def decide_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """The same for one application."""
        named = row if all(name in row for name in self.columns) else by_name(row, self.columns)
        decisions, causes = self._outcomes
        score = self.card.score_one(named)
        found = [(c.bins, c.bins.assign_one(named)) for c in self.card.characteristics]
        unseen = [bins.name for bins, code in found if code == bins.size]
        is_guess = any(code in bins.unproven for bins, code in found)
        tested = [rule.test[0].assign_one(named) for rule in self.knock_outs]
        outcome = int(self._outcome(score, is_guess, tested))
        return {
            "score": score,
            "decision": decisions[outcome],
            "decided_by": causes[outcome],
            "unseen": SEPARATOR.join(unseen),
        }
