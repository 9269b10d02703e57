"""A column of any type as plain numbers or as coded categories."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from lpscore.arrays import Floats, Ints
from lpscore.data.values import PADDED_CODE, TRUTH_VALUES, key_of, label_of, number_of
from lpscore.errors import DataError, listing

# With more distinct numbers than this, a stray word is a fault and not one more category.
MOST_NUMBERED_CATEGORIES = 20
_PEEK = 1000
_SINGLE_PRECISION = (np.float32, "Float32", "float[pyarrow]")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){{1,2}}|(19|20)\d\d-(0\d|1[0-2])"
    rf"|(\d\d?[-. ]*)?{_MONTH}[- ](\d\d?,? )?(\d\d){{1,2}})([ t]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Categories:
    """Each row's position in `values`, or -1 for a gap. Two values may be one category."""

    codes: Ints
    values: "pd.Index[Any]"

    @cached_property
    def labels(self) -> list[str]:
        return [label_of(value) for value in self.values.tolist()]

    @cached_property
    def keys(self) -> list[str]:
        return [key_of(label) for label in self.labels]

    def peek(self) -> list[str]:
        """Some labels, enough to rule out numbers or dates without reading a million."""
        return [label_of(value) for value in self.values[:_PEEK].tolist()]


Column: TypeAlias = Floats | Categories


def as_categories(series: "pd.Series[Any]") -> Categories:
    """Read a column as categories."""
    try:
        codes, distinct = series.factorize()
    except TypeError as error:
        raise DataError(f"Column {series.name!r} must hold text or numbers ({error}).") from None
    values: Any = distinct
    if values.dtype in _SINGLE_PRECISION:
        values = pd.Index([float(str(value)) for value in values.to_numpy(np.float32)])
    return Categories(codes, values)


def _typed_numbers(series: "pd.Series[Any]") -> Floats | None:
    if not types.is_numeric_dtype(series.dtype):
        return None
    if types.is_complex_dtype(series.dtype):
        raise DataError(f"Column {series.name!r} holds complex numbers.")
    # float32 stays float32: widened, its 0.7 would fall short of an edge at 0.7.
    single = series.dtype in _SINGLE_PRECISION
    if isinstance(series.dtype, np.dtype):
        return np.asarray(series, dtype=np.float32 if single else np.float64)
    return series.to_numpy(dtype=np.float32 if single else np.float64, na_value=np.nan)


def _spread(numbers: list[float | None], codes: Ints) -> Floats:
    return np.array([*numbers, np.nan], dtype=np.float64)[codes]


def as_numbers(series: "pd.Series[Any]") -> Floats:
    """Read a column that must hold numbers, with NaN for gaps."""
    if (typed := _typed_numbers(series)) is not None:
        return typed
    column = as_categories(series)
    numbers = [TRUTH_VALUES.get(label.lower(), number_of(label)) for label in column.labels]
    if words := [label for label, n in zip(column.labels, numbers, strict=True) if n is None]:
        raise DataError(
            f"Column {series.name!r} must hold numbers but has {listing(words, 3)}. "
            "Correct these cells, or empty them if they are missing."
        )
    return _spread(numbers, column.codes)


def holds_numbers(series: "pd.Series[Any]") -> bool:
    """Whether the column's type alone makes it numeric."""
    return types.is_numeric_dtype(series.dtype) and not types.is_bool_dtype(series.dtype)


def read_column(series: "pd.Series[Any]") -> Column:
    """Read a column as numbers if it holds only numbers and gaps, else as categories."""
    if holds_numbers(series):
        return as_numbers(series)
    column = as_categories(series)
    if sum(number_of(label) is None for label in column.peek()) > _PEEK // 2:
        return column
    if any(PADDED_CODE.fullmatch(label) for label in column.labels):
        return column
    numbers = [number_of(label) for label in column.labels]
    words = sorted(label for label, n in zip(column.labels, numbers, strict=True) if n is None)
    if not words:
        return _spread(numbers, column.codes)
    if len(numbers) - len(words) > max(MOST_NUMBERED_CATEGORIES, 4 * len(words)):
        raise DataError(
            f"Column {series.name!r} holds numbers but also {listing(words, 3)}. Correct or empty "
            "these cells, or name the column in `categorical` if its numbers are codes."
        )
    return column


def holds_dates(series: "pd.Series[Any]", column: Column | None = None) -> bool:
    """Whether the column's type, or the text of `column`, is that of dates or times."""
    if series.dtype.kind in "mM" or isinstance(series.dtype, pd.PeriodDtype):
        return True
    if not isinstance(column, Categories):
        return False
    labels = [label for label in column.peek() if number_of(label) is None]
    return bool(labels) and all(_DATE.fullmatch(label) for label in labels)
