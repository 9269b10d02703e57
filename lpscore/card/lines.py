"""A line of two conditions, such as "utilisation from 0.8 and years under 2"."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lpscore.arrays import Ints
from lpscore.card.bins import Bins, SavedFields
from lpscore.card.column_bins import ColumnBins
from lpscore.card.crossed import CombinedBins
from lpscore.card.saved import SavedBins
from lpscore.errors import DataError

NO, YES = 0, 1


class _SavedLine(SavedBins, kw_only=True):
    parts: tuple[Any, Any]
    chosen: tuple[tuple[int, ...], tuple[int, ...]]


@dataclass(frozen=True, kw_only=True)
class LineBins(CombinedBins):
    """The rows for which two conditions both hold, and all others.

    A row is unseen if one column's value is, unless the other's already fails its condition.

    Parameters
    ----------
    name : str
        The characteristic's name.
    first, second : Bins
        The bins of the two columns.
    chosen : tuple of tuple of int
        For each column, the attributes in which its condition holds.
    """

    kind = "line"
    Saved = _SavedLine
    is_correction = True

    first: ColumnBins
    second: ColumnBins
    chosen: tuple[tuple[int, ...], tuple[int, ...]]

    def __post_init__(self) -> None:
        for part, own in zip(self.parts, self.chosen, strict=True):
            if not own or not set(own) < set(range(part.size)):
                raise DataError(f"{self.name!r} must choose some attributes of {part.name!r}.")

    @property
    def parts(self) -> tuple[ColumnBins, ColumnBins]:
        """The bins of the two columns."""
        return self.first, self.second

    @property
    def regular(self) -> int:
        return 2

    @property
    def neutral(self) -> int:
        return NO

    def _combined(self, *codes: Ints) -> Ints:
        """From the parts' attribute numbers. Comparisons are much quicker than a lookup."""
        verdicts = []
        for part, chosen, own in zip(self.parts, self.chosen, codes, strict=True):
            # It is 0 if the condition fails, 1 if it holds, and 2 if the value is unseen.
            verdict = (own == part.size) * np.uint8(2)
            for code in chosen:
                verdict += (own == code).view(np.uint8)
            verdicts.append(verdict)
        both = verdicts[0] * verdicts[1]
        return np.asarray(both - (both == 4) * np.uint8(2))

    @cached_property
    def grid(self) -> Ints:
        """The attribute number of each pair of the columns' attributes."""
        return self._combined(*np.indices([part.size + 1 for part in self.parts], sparse=True))

    def assign(self, frame: pd.DataFrame) -> Ints:
        return self._combined(*(part.assign(frame) for part in self.parts))

    def _regular_labels(self) -> list[str]:
        return ["no", "yes"]

    def _locate(self, value: object) -> int:
        labels = self._regular_labels()
        return labels.index(value) if value in labels else super()._locate(value)

    def to_saved(self) -> SavedFields:
        return {"chosen": self.chosen}, []

    @classmethod
    def from_saved(cls, saved: _SavedLine, *parts: Bins) -> Self:
        first, second = (part.parts[0] for part in parts)
        return cls(name=saved.name, first=first, second=second, chosen=saved.chosen)
