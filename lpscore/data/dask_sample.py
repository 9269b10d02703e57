"""A checked sample whose rows stay in a Dask frame's partitions."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lpscore.arrays import Floats
from lpscore.data.columns import as_categories
from lpscore.data.dask_frames import DaskParts, empty_like, parts_of
from lpscore.data.frames import NEEDS_MEMORY, Table, is_dask
from lpscore.data.sample import (
    Sample,
    as_copies,
    checked_weights,
    read_outcome,
    read_sample,
    refuse_no_rows,
    with_weight,
)
from lpscore.data.values import key_of
from lpscore.errors import DataError
from lpscore.memo import Remembers
from lpscore.parts import Parts

# Enough distinct outcomes from one partition to say what is wrong with them.
_MOST_OUTCOMES = 1000


@dataclass(frozen=True)
class DaskSample(Remembers):
    """The totals of a `Sample`, and its parts. `header` has the columns and no rows."""

    parts: Parts[Sample]
    header: pd.DataFrame
    rows: int
    total: float
    bads: float
    good_label: Any
    bad_label: Any

    @property
    def columns(self) -> "pd.Index[str]":
        return self.header.columns

    @property
    def goods(self) -> float:
        return self.total - self.bads


AnySample: TypeAlias = Sample | DaskSample


def in_memory(sample: AnySample) -> Sample:
    """The sample, for work that needs all its rows at hand."""
    if isinstance(sample, DaskSample):
        raise DataError(NEEDS_MEMORY)
    return sample


def read_any_sample(X: Table, y: Any, sample_weight: Any, bad_label: object) -> AnySample:
    """As `read_sample`. Of a Dask frame it reads only the outcomes and weights."""
    if not is_dask(X):
        return read_sample(X, y, sample_weight, bad_label)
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

    def as_sample(part: tuple[Any, ...]) -> Sample:
        frame, outcome, weights, kept = _weighed(part)
        column = as_categories(outcome)
        bad = np.array([key == bad_key for key in column.keys], bool)[column.codes]
        copies = None if weights is None else as_copies(weights, weight, rows)
        return Sample(frame, bad, copies, good_label, bad_label, kept)

    assert isinstance(whole, DaskParts)
    total, bads = narrow.total(lambda part: ((own := as_sample(part)).total, own.bads))
    return DaskSample(whole.planned(as_sample), header, rows, total, bads, good_label, bad_label)


def _weighed(part: tuple[Any, ...]) -> "tuple[pd.DataFrame, pd.Series[Any], Floats | None, Any]":
    frame, outcome, given = part
    return with_weight(frame, outcome, None if given is None else checked_weights(given))


def _outcomes(part: tuple[Any, ...]) -> pd.DataFrame:
    """The rows and the weight of each outcome, gaps first, and the rows read."""
    _, outcome, weights, _ = _weighed(part)
    column = as_categories(outcome)
    size = len(column.values) + 1
    counts = {
        "outcome": pd.Series([None, *column.values.tolist()], dtype=object),
        "rows": np.bincount(column.codes + 1, minlength=size),
        "weight": np.bincount(column.codes + 1, weights, size),
        "read": len(part[0]) * (np.arange(size) == 0),
    }
    return pd.DataFrame(counts)[:_MOST_OUTCOMES]
