"""The first pass over a Dask frame: what kind each column is, and where its numbers lie.

Outlines merge, and the result depends on neither the order of the rows nor their partitions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lpscore.arrays import Floats
from lpscore.binning.candidates import Distribution
from lpscore.binning.cells import ColumnPlan, special_numbers
from lpscore.binning.unusable import Repeats
from lpscore.data.columns import Categories, as_categories, as_numbers, holds_numbers, read_column
from lpscore.data.histogram import Histogram
from lpscore.data.sample import Sample
from lpscore.limits import MOST_CATEGORIES

_MOST_COUNTS, _MOST_HASHES = 4096, 1 << 17


@dataclass(frozen=True)
class NumbersOutline:
    """The rows and weight by value, and exactly for the whole numbers whose hashes are least."""

    spread: Histogram
    hashed: Histogram

    @classmethod
    def of(cls, values: Floats, counts: Floats) -> "NumbersOutline":
        """From distinct rising values, each with its rows and weight."""
        whole = np.flatnonzero(np.rint(values) == values)
        hashes = (pd.util.hash_array(values[whole].astype(np.float64) + 0.0) >> 11) / 2.0**53
        least = np.argsort(hashes)[:_MOST_HASHES]
        hashed = Histogram(hashes[least], counts[whole[least]], 1 << 62)
        return cls(Histogram.of(values, counts, _MOST_COUNTS), hashed)

    @classmethod
    def merged(cls, parts: Sequence["NumbersOutline"]) -> "NumbersOutline":
        hashed = Histogram.merged([part.hashed for part in parts])
        least = Histogram(hashed.values[:_MOST_HASHES], hashed.counts[:_MOST_HASHES], hashed.most)
        return cls(Histogram.merged([part.spread for part in parts]), least)

    @property
    def distribution(self) -> Distribution:
        return Distribution(self.spread.values, np.append(0, self.spread.counts[:, 1].cumsum()))

    @property
    def repeats(self) -> Repeats:
        count, (rows, weight) = len(self.hashed.values), self.hashed.counts.sum(axis=0)
        return Repeats(count, rows, weight, self.hashed.values[-1] if count == _MOST_HASHES else 1)


# Text is outlined by a frame of each value's rows and weight, cut short past the limit.
Outline: TypeAlias = NumbersOutline | pd.DataFrame


def outline_of(part: Sample, plan: ColumnPlan) -> Outline:
    """One partition's outline of a column."""
    series = part.frame[plan.name]
    if holds_numbers(series) and not plan.is_coded:
        column = Distribution.of(as_numbers(series), part.weights, special_numbers(plan))
        return _of_distribution(column)
    codes = (labels := as_categories(series)).codes + 1
    rows, weight = (np.bincount(codes, w, len(labels.values) + 1)[1:] for w in (None, part.weights))
    return _bounded(pd.DataFrame({0: rows, 1: weight}, labels.values.astype(object)), plan)


def merged_outline(parts: Sequence[Outline], plan: ColumnPlan) -> Outline:
    """The outline of all the parts' rows."""
    texts = [part for part in parts if isinstance(part, pd.DataFrame)]
    numbers = [part for part in parts if isinstance(part, NumbersOutline)]
    if not texts:
        return NumbersOutline.merged(numbers)
    # A partition's type may be an accident, as when it has only gaps.
    exact = [own.spread for own in numbers if not own.spread.blur]
    texts += [pd.DataFrame(own.counts, pd.Index(own.values).astype(object)) for own in exact]
    text = _bounded(pd.concat(texts).groupby(level=0, sort=False).sum(), plan)
    if not (blurred := [own for own in numbers if own.spread.blur]):
        return text
    found = settled(text, plan)
    return found if isinstance(found, pd.DataFrame) else NumbersOutline.merged([found, *blurred])


def settled(outline: Outline, plan: ColumnPlan) -> Outline:
    """Text that turns out to hold only numbers, as numbers."""
    if isinstance(outline, NumbersOutline) or plan.is_coded:
        return outline
    is_text = isinstance(read_column(labels_of(outline, plan)), Categories)
    return outline if is_text else _of_text(outline, plan)


def labels_of(outline: pd.DataFrame, plan: ColumnPlan) -> "pd.Series[Any]":
    return pd.Series(outline.index, dtype=object, name=plan.name)


def _bounded(outline: pd.DataFrame, plan: ColumnPlan) -> Outline:
    if len(outline) <= MOST_CATEGORIES:
        return outline
    found = settled(outline, plan)
    return found[: MOST_CATEGORIES + 1] if isinstance(found, pd.DataFrame) else found


def _of_distribution(column: Distribution) -> NumbersOutline:
    is_new = np.append(True, column.values[1:] != column.values[:-1])[: len(column.values)]
    ends = np.append(np.flatnonzero(is_new), len(is_new))
    counts = np.column_stack([np.diff(ends), np.diff(column.weight_before(ends))])
    return NumbersOutline.of(column.values[ends[:-1]], counts)


def _of_text(outline: pd.DataFrame, plan: ColumnPlan) -> NumbersOutline:
    by_number = outline.groupby(as_numbers(labels_of(outline, plan))).sum()
    ordinary = by_number[~by_number.index.isin(special_numbers(plan))]
    return NumbersOutline.of(ordinary.index.to_numpy(float), ordinary.to_numpy(float))
