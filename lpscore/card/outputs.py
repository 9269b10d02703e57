"""What is given for a row besides its score: reasons and, under a policy, a decision and a grade.

Python, scored files and every export work from this one description.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lpscore.arrays import Flags, Floats, Ints
from lpscore.card.bins import Bins
from lpscore.card.column_bins import ColumnBins
from lpscore.card.master_scale import MasterScale
from lpscore.card.reasons import Ranking
from lpscore.data.file_options import Reading

if TYPE_CHECKING:
    from lpscore.card.scorecard import Scorecard

ACCEPT, REFER, DECLINE = "accept", "refer", "decline"


@dataclass(frozen=True)
class Clause:
    """One line of a policy. The first that holds for a row decides, and the last always holds."""

    decision: str
    cause: str
    # If there are any, the row must be in one of these attributes, by place in `Outputs.bins`.
    attributes: dict[int, list[int]] = field(default_factory=dict)
    # If there is one, the row's score must reach it.
    floor: float | None = None

    def holds(self, found: list[Ints], scores: Floats) -> Flags:
        is_met = np.full(len(scores), not self.attributes)
        for at, listed in self.attributes.items():
            for attribute in listed:
                is_met |= found[at] == attribute
        return is_met if self.floor is None else is_met & (scores >= self.floor)

    def holds_for_one(self, found: Sequence[int], score: float) -> bool:
        if self.floor is not None and score < self.floor:
            return False
        return not self.attributes or any(found[at] in own for at, own in self.attributes.items())


@dataclass(frozen=True)
class Outputs:
    """A card and its reasons, with a policy's parts if it has one."""

    card: Scorecard
    ranking: Ranking
    # The bins by which the knock-outs read their columns.
    tests: Sequence[Bins] = ()
    clauses: Sequence[Clause] = ()
    grades: MasterScale | None = None

    @classmethod
    def of(
        cls, card: Scorecard, reasons: int = 0, against: str = "average", codes: bool = False
    ) -> Outputs:
        return cls(card, Ranking.of(card.characteristics, reasons, against, codes))

    @cached_property
    def bins(self) -> list[Bins]:
        """Those of the characteristics and then of the knock-outs, as the ranking's sources are."""
        return [*(c.bins for c in self.card.characteristics), *self.tests]

    @cached_property
    def parts(self) -> tuple[ColumnBins, ...]:
        return tuple(dict.fromkeys(part for bins in self.bins for part in bins.parts))

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(part.name for part in self.parts))

    @property
    def reading(self) -> Reading:
        return reading_for(self.parts, self.card.file)

    @property
    def verdicts(self) -> list[str]:
        """The names of the outputs that only a policy has."""
        return ["decision", "decided_by"] * bool(self.clauses) + ["grade"] * bool(self.grades)

    @property
    def names(self) -> list[str]:
        return [*self.verdicts, *self.ranking.names]

    def of_rows(self, frame: pd.DataFrame, codes: list[Ints], scores: Floats) -> dict[str, Any]:
        """A categorical column for each of `names`, from the card's attributes and scores."""
        found = [*codes, *(bins.assign(frame) for bins in self.tests)]
        columns, reasons = {}, self.ranking.of_rows(found, len(frame))
        if self.clauses:
            first = np.zeros(len(frame), np.min_scalar_type(len(self.clauses)))
            for place, clause in reversed(list(enumerate(self.clauses))):
                first[clause.holds(found, scores)] = place
            columns["decision"] = _taken([own.decision for own in self.clauses], first)
            columns["decided_by"] = _taken([own.cause for own in self.clauses], first)
            is_accepted = columns["decision"] == ACCEPT
            for name, own in reasons.items():
                kept = np.where(is_accepted, -1, own.codes)
                reasons[name] = pd.Categorical.from_codes(kept, dtype=own.dtype)
        if self.grades is not None:
            columns["grade"] = _taken(self.grades.names, self.grades.places(scores))
        return columns | reasons

    def of_one(self, found: Sequence[int], score: float) -> dict[str, Any]:
        """The same under a policy for one row, from its attribute in each of `bins`."""
        clause = next(own for own in self.clauses if own.holds_for_one(found, score))
        given: dict[str, Any] = {"decision": clause.decision, "decided_by": clause.cause}
        if self.grades is not None:
            given["grade"] = self.grades.names[int(self.grades.places(score))]
        names = self.ranking.names
        reasons = [] if clause.decision == ACCEPT else self.ranking.of_one(found)
        return given | dict.fromkeys(names) | dict(zip(names, reasons, strict=False))


def _taken(texts: Sequence[str], places: Ints) -> Any:
    numbers, distinct = pd.factorize(np.array(texts, object))
    return pd.Categorical.from_codes(numbers.take(places), pd.Index(distinct))


def as_objects(column: Any) -> Any:
    """A categorical column as text, with None where it is missing."""
    return np.array([*column.categories, None], object).take(column.codes)


def reading_for(parts: Iterable[ColumnBins], file: Reading) -> Reading:
    """How a file is to be read for these bins. A column that is read both ways stays text."""
    listed = list(parts)
    text = list(dict.fromkeys(part.name for part in listed if part.reads == "text"))
    numeric = (part for part in listed if part.reads == "number")
    numbers = {part.name: part.notation for part in numeric if part.name not in text}
    return replace(file, text=text, numbers=numbers)
