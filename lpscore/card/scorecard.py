"""The scorecard: a table of points that scores rows."""

from __future__ import annotations

import json
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.card import display, edits, probes
from lpscore.card.bins import ColumnBins
from lpscore.card.characteristic import Characteristic
from lpscore.card.partitions import over_partitions
from lpscore.card.reasons import top_reasons
from lpscore.card.scale import Scale
from lpscore.card.unseen import check_unseen, count_unseen, unseen_names
from lpscore.card.woe import count_columns
from lpscore.data.file_options import Reading
from lpscore.data.frames import Table, as_frame, find_name
from lpscore.errors import DataError, listing
from lpscore.limits import LARGEST_POINTS, MOST_CROSSED_CELLS
from lpscore.threads import blocks, in_threads

DECIMALS = 9
_TABLE_COLUMNS = ["characteristic", "attribute", "points"]
_COUNT_COLUMNS = ["count", "share", "goods", "bads", "bad_rate", "woe", "iv"]


@dataclass(frozen=True, repr=False)
class Scorecard:
    """An applicant's score is `base` plus the points of their attributes. Higher is safer.

    `bad_label` is the outcome that the card was fitted to call bad, and `record` is its
    `history` as JSON. `file` has the encoding and the separator of its training file.
    """

    base: float
    characteristics: Sequence[Characteristic]
    scale: Scale | None = None
    bad_label: str | None = None
    record: str = field(default="{}", compare=False)
    file: Reading = field(default_factory=Reading, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "characteristics", tuple(self.characteristics))
        object.__setattr__(self, "base", float(self.base) + 0.0)
        if not abs(self.base) < LARGEST_POINTS:
            raise DataError(
                f"The base must be finite, and under {LARGEST_POINTS:g}; got {self.base!r}."
            )
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise DataError(
                f"The card has more than one characteristic called {listing(repeated)}."
            )
        grids = (c.bins.parts for c in self.characteristics if len(c.bins.parts) > 1)
        if sum(math.prod(part.size for part in parts) for parts in grids) > MOST_CROSSED_CELLS:
            raise DataError(f"The card's crosses have more than {MOST_CROSSED_CELLS:,} cells.")

    @property
    def names(self) -> list[str]:
        """The characteristics' names."""
        return [characteristic.name for characteristic in self.characteristics]

    @property
    def history(self) -> dict[str, Any]:
        """How the card was made: version, settings, data fingerprint, rules, result and edits."""
        return dict(json.loads(self.record))

    @cached_property
    def parts(self) -> tuple[ColumnBins, ...]:
        """The distinct ways in which the card cuts its columns."""
        return tuple(dict.fromkeys(part for c in self.characteristics for part in c.bins.parts))

    @property
    def columns(self) -> list[str]:
        """The columns that scoring needs."""
        return list(dict.fromkeys(part.name for part in self.parts))

    @property
    def text_columns(self) -> list[str]:
        """The columns that hold categories."""
        return list(dict.fromkeys(part.name for part in self.parts if part.reads == "text"))

    @property
    def reading(self) -> Reading:
        """How a file's columns are to be read for this card."""
        text, numeric = self.text_columns, (part for part in self.parts if part.reads == "number")
        numbers = {part.name: part.notation for part in numeric if part.name not in text}
        return replace(self.file, text=text, numbers=numbers)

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

    @over_partitions
    def points(self, X: Table) -> pd.DataFrame:
        """Each row's points, a column for each characteristic."""
        frame = as_frame(X)
        scored = zip(self.names, self._lookups, self.attributes(frame), strict=True)
        columns = {name: lookup.take(codes) for name, lookup, codes in scored}
        return pd.DataFrame(columns, index=frame.index, dtype=self._dtype, copy=False)

    @over_partitions
    def score(self, X: Table) -> pd.Series[Any]:
        """Each row's score."""
        frame = as_frame(X)
        scores = self.total(self.attributes(frame), len(frame))
        return pd.Series(scores, index=frame.index, name="score", copy=False)

    @over_partitions
    def probability(self, X: Table) -> pd.Series[float]:
        """Each row's probability of bad."""
        if self.scale is None:
            raise DataError("This card has no scale, so it gives no probability. Give it a scale=.")
        scores = self.score(X)
        probabilities = self.scale.probability(scores.to_numpy())
        return pd.Series(probabilities, index=scores.index, name="probability")

    @over_partitions
    def unseen(self, X: Table) -> pd.Series[str]:
        """For each row, the characteristics in which its value was never seen, or "" if none.

        That is a new category, a first-ever gap, a number outside `valid`, or true or false among
        numbers. Such a row's score is a guess.
        """
        frame = as_frame(X)
        names = unseen_names(self.characteristics, self.assigned(frame), len(frame))
        return pd.Series(names, index=frame.index, name="unseen").astype(str)

    def score_one(self, row: Mapping[str, Any]) -> float:
        """One application's score, quickly."""
        total = 0.0
        try:
            for c in self.characteristics:
                total += c.points[c.bins.assign_one(row)]
        except KeyError:
            return self.score_one(by_name(row, self.columns))
        except IndexError:
            # An unseen value takes the way that counts it, or refuses it.
            named = by_name(row, self.columns)
            score: float = self.score({name: [value] for name, value in named.items()}).item()
            return score
        return int(total + self.base) if self.is_whole else round(total + self.base, DECIMALS)

    @over_partitions
    def reasons(
        self, X: Table, top: int = 4, *, against: str = "average", codes: bool = False
    ) -> pd.DataFrame:
        """The characteristics that cost each row most, against the "average" or "best" points.

        Each is given by its wording, or with `codes` by its code, or else by its name. Those that
        share a code are one reason, with their losses summed. An unseen value is never a reason.
        """
        frame = as_frame(X)
        found = self.attributes(frame)
        return top_reasons(self.characteristics, found, frame.index, top, against, codes)

    def assigned(self, frame: pd.DataFrame) -> list[Ints]:
        """Each row's attribute number, by characteristic."""
        return in_threads(lambda c: c.bins.assign(frame), self.characteristics, len(frame))

    def attributes(self, frame: pd.DataFrame) -> list[Ints]:
        """The same, with unseen values counted in a warning, or refused."""
        codes = self.assigned(frame)
        check_unseen(self.characteristics, count_unseen(self.characteristics, frame, codes), 4)
        return codes

    def total(self, codes: list[Ints], rows: int) -> Floats:
        """The scores of rows whose attribute numbers are known."""
        scores: Floats = np.zeros(rows, dtype=self._dtype)
        lookups = self._lookups

        def add_up(block: slice) -> None:
            for lookup, found in zip(lookups, codes, strict=True):
                scores[block] += lookup.take(found[block])

        in_threads(add_up, blocks(rows), rows)
        scores += scores.dtype.type(self.base)
        # So that 0.1 + 0.7 reaches a cutoff of 0.8.
        return scores if self.is_whole else scores.round(DECIMALS)

    @property
    def is_whole(self) -> bool:
        """Whether every score is a whole number."""
        return self._dtype is np.int64

    @cached_property
    def _dtype(self) -> type[np.int64] | type[np.float64]:
        numbers = np.concatenate([[self.base], *(c.lookup for c in self.characteristics)])
        return np.int64 if np.all((numbers % 1 == 0) & (abs(numbers) < 1e12)) else np.float64

    @cached_property
    def _lookups(self) -> list[Floats]:
        return [c.lookup.astype(self._dtype) for c in self.characteristics]

    def with_points(self, name: str, value: Any, points: float, note: str = "") -> Scorecard:
        """A new card in which the attribute that holds `value` has these points."""
        return edits.with_points(self, name, value, points, note)

    def with_reasons(self, reasons: Mapping[str, Any]) -> Scorecard:
        """A new card with a wording, or a (code, wording) pair, for these characteristics."""
        return edits.with_reasons(self, reasons)

    def shifted_to_zero(self) -> Scorecard:
        """A new card with the same scores, in which each characteristic's lowest points are 0."""
        return edits.shifted_to_zero(self)

    def rescaled(self, scale: Scale, step: float | None = 1) -> Scorecard:
        """A new card on another scale, rounded to `step`."""
        return edits.rescaled(self, scale, step)

    def test_rows(self) -> pd.DataFrame:
        """Rows that hit every edge, code, category, gap and unseen value, with `expected_score`."""
        return probes.probe_rows(self)

    def to_sql(self, table: str, dialect: str = "postgres") -> str:
        """A SELECT that adds `unseen` and `score`, for postgres, sqlite, duckdb, spark or tsql."""
        from lpscore.export.sql import to_sql

        return to_sql(self, table, dialect)

    def to_python(self) -> str:
        """The source of two stand-alone functions, `score(row)` and `unseen(row)`."""
        from lpscore.export.python_source import to_python

        return to_python(self)

    def to_pmml(
        self, path: str | os.PathLike[str], reasons: int = 4, against: str = "average"
    ) -> None:
        """Write a PMML 4.4 Scorecard, with the outputs `score`, `unseen` and `reason_1` onwards."""
        from lpscore.export.pmml import to_pmml

        to_pmml(self, path, reasons, against)

    def to_excel(self, path: str | os.PathLike[str], X: Table = None) -> None:
        """Write the card and a live calculator, filled with X or else with the test rows."""
        from lpscore.export.excel import to_excel

        to_excel(self, path, self.test_rows() if X is None else as_frame(X))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the card as JSON. An interrupted write leaves an existing file whole."""
        from lpscore.card.file_format import save

        save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Scorecard:
        """Read a saved card."""
        from lpscore.card.file_format import load

        return load(path)

    def heading(self) -> str:
        """The card in one line."""
        scale = f"; {self.scale}" if self.scale else ""
        return (
            f"Scorecard: base {self.base:g}, {len(self.characteristics)} characteristics, "
            f"{self.n_attributes} attributes{scale}"
        )

    def __repr__(self) -> str:
        return display.as_text(self.heading(), self.table())

    def _repr_html_(self) -> str:
        return display.as_html(self.heading(), self.table())


def by_name(row: Mapping[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    """These columns of one row, whatever the letter case and padding of its keys."""
    values = {str(name): value for name, value in row.items()}
    return {
        name: values[find_name(name, list(values), "The row has no column")] for name in columns
    }
