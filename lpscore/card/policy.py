"""From scores to decisions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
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
            limit, is_flag = (float(self.value),), 0 <= self.value <= 1
            bins = NumericBins(name=self.column, edges=limit, special=limit, flag=is_flag)
            return bins, np.array([compare(0, 1), compare(1, 0), compare(0, 0), _UNKNOWN])
        listed = list(self.value) if isinstance(self.value, list | tuple | set) else [self.value]
        categories = tuple(label_of(value) for value in listed if not is_gap(value))
        groups = (categories,) if categories else ()
        among = CategoryBins(name=self.column, groups=groups, missing=len(groups))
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
    def _outcomes(self) -> list[tuple[str, str]]:
        """Decisions and causes: the bands, an unseen value, each knock-out failed and unchecked."""
        low, high = self.decline_below, self._accept_from
        outcomes = [
            ("decline", f"score under {low:g}"),
            ("refer", f"score from {low:g} and under {high:g}"),
            ("accept", f"score from {high:g}"),
            ("refer", "a value never or hardly seen in training"),
        ]
        for rule in self.knock_outs:
            outcomes.append(("decline", rule.name))
            outcomes.append(("refer", f"{rule.name}: {rule.column} is missing"))
        return outcomes

    @property
    def _accept_from(self) -> float:
        return self.decline_below if self.accept_from is None else self.accept_from

    def _outcome(self, scores: Any, is_guess: Any, assign: Callable[[Bins], Any]) -> Any:
        """Each row's place in `_outcomes`. `assign` gives the rows' attributes in some bins."""
        band = np.digitize(scores, [self.decline_below, self._accept_from])
        tests = (rule.test for rule in self.knock_outs)
        verdicts = [by_attribute[assign(bins)] for bins, by_attribute in tests]
        failed = [verdict == _FAILS for verdict in verdicts]
        unchecked = [(verdict == _UNKNOWN) & (band == 2) for verdict in verdicts]
        numbers = 4 + 2 * np.arange(len(verdicts))
        in_order = [*failed, is_guess, *unchecked, band >= 0]
        return np.select(in_order, [*numbers, 3, *(numbers + 1), band])

    @cached_property
    def columns(self) -> list[str]:
        """The columns that a decision needs."""
        return list(dict.fromkeys([*self.card.columns, *(rule.column for rule in self.knock_outs)]))

    @over_partitions
    def decide(self, X: Table) -> pd.DataFrame:
        """Each row's `score`, `decision`, what it was `decided_by`, and what is `unseen` in it."""
        frame, card = as_frame(X), self.card
        codes = card.attributes(frame)
        scores = card.total(codes, len(frame))
        unseen = unseen_names(card.characteristics, codes, len(frame))
        is_guess = np.zeros(len(frame), bool)
        for c, found in zip(card.characteristics, codes, strict=True):
            for code in c.bins.unproven:
                is_guess |= found == code
        outcome = self._outcome(scores, is_guess, lambda bins: bins.assign(frame))
        decisions, causes = zip(*self._outcomes, strict=True)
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
        score = self.card.score_one(named)
        found = [(c.bins, c.bins.assign_one(named)) for c in self.card.characteristics]
        unseen = [bins.name for bins, code in found if code == bins.size]
        is_guess = any(code in bins.unproven for bins, code in found)
        outcome = self._outcome(score, is_guess, lambda bins: bins.assign_one(named))
        decision, cause = self._outcomes[int(outcome)]
        names = SEPARATOR.join(unseen)
        return {"score": score, "decision": decision, "decided_by": cause, "unseen": names}
