"""The scorecard: a table of points that scores rows."""

import math
import os
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.card import display
from lpscore.card.characteristic import Characteristic
from lpscore.card.scale import Scale
from lpscore.card.woe import count_columns
from lpscore.data.frames import Table, as_frame, find_column, find_name
from lpscore.errors import DataError, UnseenValueWarning, listing
from lpscore.threads import blocks, in_threads

_TABLE_COLUMNS = ["characteristic", "attribute", "points"]
_COUNT_COLUMNS = ["count", "share", "goods", "bads", "bad_rate", "woe", "iv"]


@dataclass(frozen=True, repr=False)
class Scorecard:
    """An applicant's score is `base` plus the points of their attributes. Higher is safer.

    `bad_label` is the outcome that the card was fitted to call bad, where that is not 1.
    """

    base: float
    characteristics: Sequence[Characteristic]
    scale: Scale | None = None
    bad_label: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "characteristics", tuple(self.characteristics))
        object.__setattr__(self, "base", float(self.base) + 0.0)
        if not math.isfinite(self.base):
            raise DataError(f"The base must be a finite number; got {self.base!r}.")
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise DataError(
                f"The card has more than one characteristic called {listing(repeated)}."
            )

    @property
    def names(self) -> list[str]:
        """The characteristics' names."""
        return [characteristic.name for characteristic in self.characteristics]

    @property
    def columns(self) -> list[str]:
        """The columns that scoring needs."""
        return list(dict.fromkeys(p.name for c in self.characteristics for p in c.bins.parts))

    @property
    def n_attributes(self) -> int:
        """How many rows of points the card has."""
        return sum(characteristic.bins.size for characteristic in self.characteristics)

    def __getitem__(self, name: str) -> Characteristic:
        found = find_name(name, self.names, "The card has no characteristic")
        return self.characteristics[self.names.index(found)]

    def table(self) -> pd.DataFrame:
        """One row for each attribute: its points and its training counts."""
        columns: dict[str, list[Any]] = {name: [] for name in _TABLE_COLUMNS + _COUNT_COLUMNS}
        for c in self.characteristics:
            columns["characteristic"] += [c.name] * c.bins.size
            columns["attribute"] += c.bins.labels()
            columns["points"] += c.points
            counts = count_columns(np.array(c.goods), np.array(c.bads)) if c.goods else {}
            for name in _COUNT_COLUMNS:
                columns[name] += list(counts.get(name, [np.nan] * c.bins.size))
        return pd.DataFrame(columns).astype({"points": self._dtype})

    def points(self, X: Table) -> pd.DataFrame:
        """Each row's points, a column for each characteristic."""
        frame = as_frame(X)
        scored = zip(self.names, self._lookups, self.attributes(frame), strict=True)
        columns = {name: lookup.take(codes) for name, lookup, codes in scored}
        return pd.DataFrame(columns, index=frame.index, dtype=self._dtype, copy=False)

    def score(self, X: Table) -> "pd.Series[Any]":
        """Each row's score."""
        frame = as_frame(X)
        scores = self.total(self.attributes(frame), len(frame))
        return pd.Series(scores, index=frame.index, name="score", copy=False)

    def probability(self, X: Table) -> "pd.Series[float]":
        """Each row's probability of bad."""
        if self.scale is None:
            raise DataError("This card has no scale, so it gives no probability. Give it a scale=.")
        scores = self.score(X)
        return pd.Series(
            self.scale.probability(scores.to_numpy()), index=scores.index, name="probability"
        )

    def attributes(self, frame: pd.DataFrame, unseen: Counter[str] | None = None) -> list[Ints]:
        """Each row's attribute number, by characteristic.

        Values that no attribute holds are counted into `unseen` if given, else in a warning.
        """
        codes = in_threads(lambda c: c.bins.assign(frame), self.characteristics, len(frame))
        counts: Counter[str] = Counter() if unseen is None else unseen
        for c, found in zip(self.characteristics, codes, strict=True):
            strangers = found == c.bins.size
            if not strangers.any():
                continue
            if c.unseen is None:
                values = find_column(frame, c.bins.parts[0].name)[strangers].unique().tolist()
                raise DataError(
                    f"{c.name!r} has no attribute for {listing(values, 3)}, "
                    "and this card refuses unseen values."
                )
            counts[c.name] += int(strangers.sum())
        if unseen is None and counts:
            warnings.warn(self.describe_unseen(counts), UnseenValueWarning, stacklevel=3)
        return codes

    def describe_unseen(self, counts: Counter[str]) -> str:
        """Say how many values had no attribute, and what they scored."""
        parts = (f"{name}: {n:,} at {self[name].unseen:g} points" for name, n in counts.items())
        return f"Some values, or gaps, were never seen in training ({'; '.join(parts)})."

    def total(self, codes: list[Ints], rows: int) -> Floats:
        """The scores of rows whose attribute numbers are known."""
        scores = np.zeros(rows, dtype=self._dtype)
        lookups = self._lookups

        def add_up(block: slice) -> None:
            for lookup, found in zip(lookups, codes, strict=True):
                scores[block] += lookup.take(found[block])

        in_threads(add_up, blocks(rows), rows)
        scores += scores.dtype.type(self.base)
        return scores

    @cached_property
    def _dtype(self) -> type[np.int64] | type[np.float64]:
        numbers = [
            self.base,
            *(p for c in self.characteristics for p in (*c.points, c.unseen or 0)),
        ]
        return np.int64 if all(p == int(p) and abs(p) < 1e12 for p in numbers) else np.float64

    @cached_property
    def _lookups(self) -> list[Floats]:
        return [np.array([*c.points, c.unseen or 0], self._dtype) for c in self.characteristics]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the card as JSON. An interrupted write leaves an existing file whole."""
        from lpscore.card.file_format import save

        save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Scorecard":
        """Read a saved card."""
        from lpscore.card.file_format import load

        return load(path)

    def _heading(self) -> str:
        scale = f"; {self.scale}" if self.scale else ""
        return (
            f"Scorecard: base {self.base:g}, {len(self.characteristics)} characteristics, "
            f"{self.n_attributes} attributes{scale}"
        )

    def __repr__(self) -> str:
        return display.as_text(self._heading(), self.table())

    def _repr_html_(self) -> str:
        return display.as_html(self._heading(), self.table())
