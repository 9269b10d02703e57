"""Rows with a checked outcome and checked weights."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from lpscore.arrays import Flags, Floats, Ints
from lpscore.checks import check_number
from lpscore.data.columns import as_categories, as_numbers
from lpscore.data.frames import Table, as_frame, beside, column_or_values
from lpscore.data.values import key_of, retyped_key
from lpscore.errors import DataError, listing
from lpscore.memo import Remembers
from lpscore.parts import Parts


@dataclass(frozen=True)
class Sample(Remembers):
    """The rows that carry weight. `weights` is None when each counts once."""

    frame: pd.DataFrame
    bad: Flags
    weights: Floats | None
    good_label: Any
    bad_label: Any
    kept: Flags | slice

    @property
    def columns(self) -> "pd.Index[str]":
        return self.frame.columns

    @property
    def rows(self) -> int:
        return len(self.bad)

    @property
    def parts(self) -> "Parts[Sample]":
        return Parts([self])

    @cached_property
    def total(self) -> float:
        return float(len(self.bad) if self.weights is None else self.weights.sum())

    @cached_property
    def bads(self) -> float:
        return float(self.bad.sum() if self.weights is None else self.weights[self.bad].sum())

    @cached_property
    def bad_rows(self) -> Ints:
        return np.flatnonzero(self.bad)

    @property
    def goods(self) -> float:
        return self.total - self.bads

    def count(self, codes: NDArray[Any], size: int) -> tuple[Floats, Floats]:
        """The weight of goods and of bads under each code."""
        both = np.bincount(2 * codes.astype(np.intp) + self.bad, self.weights, 2 * size)
        return both[0::2].astype(float), both[1::2].astype(float)


def read_sample(
    X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None, bad_label: object = None
) -> Sample:
    """Check that rows, outcomes and weights belong together, and drop rows of no weight."""
    frame = as_frame(X)
    refuse_no_rows(len(frame))
    if y is None:
        raise DataError("This requires y to be passed, but the target y is None.")
    outcome = beside(X, len(frame), y, "y")
    weights = read_weights(X, len(frame), sample_weight)
    frame, outcome, weights, kept = with_weight(frame, outcome, weights)
    if weights is not None:
        weights = as_copies(weights, float(np.sort(weights).sum()), len(weights))
    bad, good_label, bad_label = read_outcome(outcome, bad_label)
    return Sample(frame, bad, weights, good_label, bad_label, kept)


def with_weight(
    frame: pd.DataFrame, outcome: "pd.Series[Any]", weights: Floats | None
) -> "tuple[pd.DataFrame, pd.Series[Any], Floats | None, Flags | slice]":
    """The rows that carry weight, and which they are."""
    if weights is None or weights.all():
        return frame, outcome, weights, slice(None)
    kept = weights > 0
    return frame[kept], outcome[kept], weights[kept], kept


def refuse_no_rows(rows: int) -> None:
    if not rows:
        raise DataError("The data has no rows.")


def read_outcome(
    outcome: "pd.Series[Any]", bad_label: object, rows: Any = 1
) -> tuple[Flags, Any, Any]:
    """Which rows are bad, then the good and the bad label as the data spells them.

    Each entry may stand for several `rows`.
    """
    column, name = as_categories(outcome), f"The outcome {outcome.name!r}"
    labels = dict(zip(column.keys[::-1], column.values.tolist()[::-1], strict=True))
    if (is_gap := np.array([not key for key in column.keys] + [True])[column.codes]).any():
        gaps = int(np.sum(is_gap * rows))
        raise DataError(f"{name} is missing in {gaps:,} of its rows. Drop those rows or fill it.")
    found = listing(sorted(labels.values(), key=str))
    if len(labels) == 1:
        raise DataError(f"{name} has only one class, {found}. Both goods and bads are needed.")
    if len(labels) > 2:
        continuous = outcome.dtype.kind == "f" and bool((outcome % 1 != 0).any())
        raise DataError(
            f"{name} {'is continuous, with' if continuous else 'has'} {len(labels):,} classes: "
            f"{found}. Only binary classification is supported: map each to good or bad."
        )
    by_plain_key = {retyped_key(key) or key: key for key in labels}
    if bad_label is None and set(by_plain_key) != {"0", "1"}:
        raise DataError(
            f"{name} holds {found}. Say which is bad with bad_label= (--bad on the command line)."
        )
    wanted = "1" if bad_label is None else key_of(bad_label)
    bad_key = wanted if wanted in labels else by_plain_key.get(retyped_key(wanted) or wanted)
    if bad_key is None:
        raise DataError(f"{name} holds {found}, but the bad label given is {bad_label!r}.")
    bad = np.array([key == bad_key for key in column.keys])[column.codes]
    bad_value = labels.pop(bad_key)
    return bad, labels.popitem()[1], bad_value


def read_weights(X: Table, rows: int, sample_weight: ArrayLike | None) -> Floats | None:
    """The weights as given, checked."""
    if sample_weight is None:
        return None
    series = beside(X, rows, sample_weight, "sample_weight")
    if not (weights := checked_weights(series)).any():
        raise DataError(f"The weights {series.name!r} are all zero.")
    return weights


def checked_weights(series: "pd.Series[Any]") -> Floats:
    """Finite numbers, none negative."""
    weights = as_numbers(series).astype(np.float64)
    if wrong := int((~np.isfinite(weights) | (weights < 0)).sum()):
        raise DataError(
            f"The weights {series.name!r} are negative, infinite or missing in {wrong:,} rows. "
            "Each must be a number of at least 0."
        )
    return weights


def as_copies(weights: Floats, total: float, rows: int) -> Floats | None:
    """Some of a sample's positive weights, scaled so that all average at least 1. None for 1s."""
    if total < rows:
        weights, total = weights * (rows / total), rows
    # On this grid every sum of weights is exact, so no result depends on the order of the rows.
    grid = 2.0 ** (math.ceil(math.log2(total)) - 52)
    if np.abs(weights - 1).max(initial=0) < 1e-12:
        return None
    return np.asarray(np.maximum(np.rint(weights / grid), 1) * grid)


def each_weight(X: Table, sample_weight: ArrayLike | None) -> Floats:
    """The checked weights, or 1 for each row."""
    weights = read_weights(X, len(X), sample_weight)
    return np.ones(len(X)) if weights is None else weights


def amounts(X: Table, sample: Sample, given: Any, name: str) -> Floats:
    """A number for the sample's rows, from one number, a column's name, or values beside X."""
    if np.isscalar(given) and not isinstance(given, str):
        check_number(name, given, -np.inf)
        return np.array(given, float)
    values = as_numbers(column_or_values(as_frame(X), given, name))[sample.kept]
    if gaps := int((~np.isfinite(values)).sum()):
        raise DataError(f"{name} is missing or infinite in {gaps:,} rows.")
    return values
