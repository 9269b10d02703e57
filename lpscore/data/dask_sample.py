"""A checked sample whose rows stay in a Dask frame's partitions."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Flags
from lpscore.data.columns import as_categories
from lpscore.data.dask_frames import DaskParts, empty_like, parts_of
from lpscore.data.frames import NEEDS_MEMORY, Table, is_dask
from lpscore.data.sample import Sample, read_outcome, read_sample, refuse_no_rows, with_weight
from lpscore.data.values import key_of
from lpscore.data.weights import (
    ByClass,
    Weights,
    check_meaning,
    checked_weights,
    design_effect,
    enlargement,
)
from lpscore.errors import DataError
from lpscore.memo import Remembers

# Enough distinct outcomes from one partition to say what is wrong with them.
_MOST_OUTCOMES = 1000


@dataclass(frozen=True)
class DaskSample(Remembers):
    """The totals of a `Sample`, and its parts. `header` has the columns and no rows.

    `outcomes` are the same parts without the columns, so that a pass over them reads little.
    """

    parts: DaskParts[Sample]
    outcomes: DaskParts[Sample]
    header: pd.DataFrame
    rows: int
    good_label: Any
    bad_label: Any
    factors: ByClass = (1.0, 1.0)

    @cached_property
    def _totals(self) -> tuple[float, float, float, ByClass, ByClass]:
        return self.outcomes.total(
            lambda s: (s.total, s.bads, s.all_applicants, s.class_variances, s.class_rows)
        )

    @property
    def total(self) -> float:
        return self._totals[0]

    @property
    def bads(self) -> float:
        return self._totals[1]

    @property
    def worth(self) -> float:
        return 1.0

    @property
    def all_applicants(self) -> float:
        return self._totals[2]

    @property
    def class_rows(self) -> ByClass:
        return self._totals[4]

    @property
    def columns(self) -> pd.Index[str]:
        return self.header.columns

    @property
    def goods(self) -> float:
        return self.total - self.bads

    def only(self, chosen: Callable[[pd.DataFrame], Flags]) -> DaskSample:
        """The rows that a function of the frame chooses."""
        parts = self.parts.planned(lambda part: part.only(chosen))
        return replace(self, parts=parts, outcomes=parts, rows=parts.total(lambda part: part.rows))

    def with_frame(self, make: Callable[[pd.DataFrame], pd.DataFrame]) -> DaskSample:
        """As for a `Sample`."""
        parts = self.parts.planned(lambda part: part.with_frame(make))
        return replace(self, parts=parts, header=make(self.header))

    @property
    def evidence(self) -> DaskSample:
        """As for a `Sample`."""
        goods, bads = map(design_effect, self._totals[3], (self.goods, self.bads), strict=True)
        if (factors := (goods, bads)) == (1, 1):
            return self
        total = self.goods / goods + self.bads / bads
        parts, outcomes = (
            own.planned(lambda part: part.divided_by(factors, total))
            for own in (self.parts, self.outcomes)
        )
        return replace(self, parts=parts, outcomes=outcomes, factors=factors)


type AnySample = Sample | DaskSample


def in_memory(sample: AnySample) -> Sample:
    """The sample, for work that needs all its rows at hand."""
    if isinstance(sample, DaskSample):
        raise DataError(NEEDS_MEMORY)
    return sample


def read_any_sample(
    X: Table, y: Any, sample_weight: Any, bad_label: object, meaning: str = "sampling"
) -> AnySample:
    """As `read_sample`. Of a Dask frame it reads only the outcomes and weights."""
    if not is_dask(X):
        return read_sample(X, y, sample_weight, bad_label, meaning)
    check_meaning(meaning)
    if not is_dask(y):
        raise DataError("X is a Dask frame, so y must be a Dask series. Take both from one frame.")
    header, whole = empty_like(X), parts_of(X, y=y, sample_weight=sample_weight)
    narrow = parts_of(y, y=y, sample_weight=sample_weight)
    found = pd.concat(narrow.each(_outcomes))
    refuse_no_rows(int(found.read.sum()))
    found = found[found.rows > 0]
    if found.empty:
        raise DataError(f"The weights {sample_weight.name!r} are all zero.")
    name = getattr(y, "name", None) or "y"
    _, good_label, bad_label = read_outcome(found.outcome.rename(name), bad_label, found.rows)
    rows, weight, bad_key = int(found.rows.sum()), math.fsum(found.weight), key_of(bad_label)
    factor = enlargement(weight, rows, found.largest.max(), meaning)

    def as_sample(part: tuple[Any, ...]) -> Sample:
        frame, outcome, given, kept = _weighed(part)
        column = as_categories(outcome)
        bad = np.array([key == bad_key for key in column.keys], bool)[column.codes]
        weights = None if given is None else Weights.of(given.given * factor, meaning)
        return Sample.weighted(frame, bad, weights, weight * factor, good_label, bad_label, kept)

    assert isinstance(whole, DaskParts)
    assert isinstance(narrow, DaskParts)
    parts, outcomes = whole.planned(as_sample), narrow.planned(as_sample)
    return DaskSample(parts, outcomes, header, rows, good_label, bad_label)


def _weighed(part: tuple[Any, ...]) -> tuple[pd.DataFrame, pd.Series[Any], Weights | None, Any]:
    frame, outcome, given = part
    return with_weight(frame, outcome, None if given is None else Weights(checked_weights(given)))


def _outcomes(part: tuple[Any, ...]) -> pd.DataFrame:
    """Each outcome's rows and weight, missing first, with the largest weight and the rows read."""
    _, outcome, weights, _ = _weighed(part)
    column, given = as_categories(outcome), None if weights is None else weights.given
    size = len(column.values) + 1
    counts = {
        "outcome": pd.Series([None, *column.values.tolist()], dtype=object),
        "rows": np.bincount(column.codes + 1, minlength=size),
        "weight": np.bincount(column.codes + 1, given, size),
        "largest": 1 if given is None else given.max(initial=0),
        "read": len(part[0]) * (np.arange(size) == 0),
    }
    return pd.DataFrame(counts)[:_MOST_OUTCOMES]
