"""A column of any type as plain numbers or as coded categories."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from lpscore.arrays import Floats, Ints
from lpscore.data.file_options import Reading
from lpscore.data.notation import DecimalMark, Dress, Notation, NumberText, matching
from lpscore.data.values import (
    GAP_WORDS,
    PADDED_CODE,
    TRUTH_VALUES,
    key_of,
    label_of,
    number_of,
    stand_in,
)
from lpscore.errors import DataError, listing

# With more distinct numbers than this, a stray word is a fault and not one more category.
MOST_NUMBERED_CATEGORIES = 20
# What true and false become in a column that does not take them for 1 and 0.
STRAY_TRUTH = -1e299
_PEEK = 1000
# No currency has four letters before its number.
_NUMBER_LIKE = re.compile(r"^(?![^\W\d_]{4}).*\d|^#|^[+-]?inf(inity)?$", re.IGNORECASE | re.DOTALL)
_LETTERED_CODE = re.compile(r"[^\W\d_]+\d*")
_SHEET_ERROR = re.compile(r"#[A-Z/0_]+[!?]")
_SINGLE_PRECISION = (np.float32, "Float32", "float[pyarrow]")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){{1,2}}|(19|20)\d\d[-/_m](0?\d|1[0-2])"
    r"|(0?\d|1[0-2])[-/](19|20)\d\d|(19|20)\d\d[- /]?([qh]\d|w\d\d)|[qh]\d[- /]?(19|20)\d\d"
    rf"|(\d\d?[-. ]*)?{_MONTH}[- ]?(\d\d?,? )?(\d\d){{1,2}})([ t:]\d\d?:\d\d.*)?",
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


def as_numbers(
    series: "pd.Series[Any]",
    notation: Notation | None = None,
    words: Collection[str] = (),
    truth: bool = True,
) -> Floats:
    """Read a column that must hold numbers, with NaN for gaps.

    Text is read as a program writes numbers, or else by the `notation`. Each of the special `words`
    becomes its stand-in. True and false are 1 and 0, or without `truth` are `STRAY_TRUTH`.
    """
    if (typed := _typed_numbers(series)) is not None:
        is_stray = not truth and types.is_bool_dtype(series.dtype)
        return np.where(np.isnan(typed), np.nan, STRAY_TRUTH) if is_stray else typed
    column = as_categories(series)
    truths = TRUTH_VALUES if truth else dict.fromkeys(TRUTH_VALUES, STRAY_TRUTH)
    numbers = _plain_numbers(column, {**truths, **_stand_ins(words)})
    if notation is not None and None in numbers:
        text = _unread(column, numbers)
        chosen = text.in_unit(notation.unit)
        text.one_currency(chosen, str(series.name), notation.currency)
        numbers = _filled(numbers, text, chosen, notation)
    if strays := _words(column, numbers):
        raise DataError(
            f"Column {series.name!r} must hold numbers but has {listing(strays, 3)}. "
            "Correct these cells, or empty them if they are missing."
        )
    values = _spread(numbers, column.codes)
    if not truth and series.dtype == object:
        # True equals 1, so both have the code of whichever came first.
        for row in np.flatnonzero(np.isin(values, (0, 1, STRAY_TRUTH))):
            label = label_of(series.iloc[row]).lower()
            if (number := truths.get(label, number_of(label))) is not None:
                values[row] = number
    return values


def _spread(numbers: list[float | None], codes: Ints) -> Floats:
    return np.array([*numbers, np.nan], dtype=np.float64)[codes]


def _stand_ins(words: Collection[str]) -> dict[str, float]:
    return {key_of(word): stand_in(word) for word in words}


def _plain_numbers(column: Categories, known: dict[str, float]) -> list[float | None]:
    return [known.get(label.lower(), number_of(label)) for label in column.labels]


def _words(column: Categories, numbers: list[float | None]) -> list[str]:
    return sorted(label for label, n in zip(column.labels, numbers, strict=True) if n is None)


def _unread(column: Categories, numbers: list[float | None]) -> NumberText:
    pairs = zip(column.labels, numbers, strict=True)
    return NumberText(pa.array([label if n is None else None for label, n in pairs], pa.string()))


def _filled(
    numbers: list[float | None], text: NumberText, chosen: Any, notation: Notation
) -> list[float | None]:
    """The numbers, with those of the chosen cells added."""
    chosen = chosen & (~text.is_percent | bool(notation.percent))
    found = text.plain(chosen, notation.decimal or ".", notation.percent).cast(pa.float64())
    return [
        new if old is None else old for old, new in zip(numbers, found.to_pylist(), strict=True)
    ]


def holds_numbers(series: "pd.Series[Any]") -> bool:
    """Whether the column's type alone makes it numeric."""
    return types.is_numeric_dtype(series.dtype) and not types.is_bool_dtype(series.dtype)


def are_few_words(words: int, numbers: int) -> bool:
    """Whether distinct words are strays among distinct numbers, and not more categories."""
    return numbers > max(MOST_NUMBERED_CATEGORIES, 4 * words)


def read_column(
    series: "pd.Series[Any]", words: Collection[str] = (), numeric: bool = False
) -> tuple[Column, Notation | None]:
    """A column as numbers and how they are written, or else as categories.

    It is numbers if it is named `numeric`, or has only gaps, the special `words` and amounts in one
    unit.
    """
    file = Reading.of(series)
    notation = file.numbers.get(str(series.name))
    if holds_numbers(series) or (numeric and types.is_bool_dtype(series.dtype)):
        return as_numbers(series), notation
    column = as_categories(series)
    if not numeric and _is_plainly_text(column):
        return column, None
    numbers = _plain_numbers(column, (TRUTH_VALUES if numeric else {}) | _stand_ins(words))
    if None in numbers:
        text = _unread(column, numbers)
        chosen = text.in_unit(text.commonest_unit()) & (numeric | (text.dress <= Dress.UNIT))
        strays = int((~chosen & ~text.is_gap).sum())
        has_few = are_few_words(strays, len(numbers) - strays)
        # A few values such as 0,5 or (2) or 1- may as well be grades.
        are_amounts = not strays and matching(text.cells, r"[^\d,()+-]|\d{3}").any()
        if chosen.any() and (numeric or has_few or are_amounts):
            notation = _notation_of(series, column, text, chosen, file)
            numbers = _filled(numbers, text, chosen, notation)
    strays_found = _words(column, numbers)
    if not strays_found:
        return _spread(numbers, column.codes), notation
    are_errors = bool(strays_found) and all(map(_SHEET_ERROR.fullmatch, strays_found))
    if numeric or are_errors or are_few_words(len(strays_found), len(numbers) - len(strays_found)):
        raise DataError(
            f"Column {series.name!r} holds numbers but also {listing(strays_found, 3)}. Correct or "
            "empty these cells, or list them in special= (--special) to give them points of their "
            "own." + ("" if numeric else _OTHER_READINGS)
        )
    return column, None


def are_plainly_words(labels: list[str]) -> bool:
    """Whether some are more than gaps, and none has anything of a number."""
    words = {label.strip().lower() for label in labels} - GAP_WORDS
    return bool(words) and not any(map(_NUMBER_LIKE.search, words))


def _is_plainly_text(column: Categories) -> bool:
    """Without reading a million labels."""
    if are_plainly_words(labels := column.peek()):
        return True
    if len(column.values) > _PEEK and _are_mostly_above(Dress.UNIT, labels):
        return True
    return any(PADDED_CODE.fullmatch(label) for label in column.labels)


def _are_mostly_above(dress: Dress, labels: list[str]) -> bool:
    return bool((NumberText(pa.array(labels, pa.string())).dress > dress).mean() > 0.5)


_OTHER_READINGS = (
    " To read numbers through the letters around them, name the column in numeric= (--numeric); if "
    "they are codes, name it in categorical= (--categorical)."
)


def _notation_of(
    series: "pd.Series[Any]", column: Categories, text: NumberText, chosen: Any, file: Reading
) -> Notation:
    marks = DecimalMark(str(series.name))
    marks.add(text, chosen)
    # Text that did not come from a file follows Python's own decimal point.
    mark = marks.settled(file.decimal, lambda _: "." if file.separator in (None, ",") else None)
    written = (v for v in column.values.tolist() if isinstance(v, str) and "." in v)
    if mark == "," and (bare := next((v for v in written if number_of(v.strip())), None)):
        raise DataError(
            f"Column {series.name!r} has decimal commas, and also {bare!r}. Convert it to numbers, "
            "or read its file with read_table and name it in numeric= (--numeric)."
        )
    known = file.numbers.get(str(series.name)) or Notation()
    percent = known.percent or ("number" if (text.is_percent & chosen).any() else None)
    has_unit = (text.dress[chosen] > Dress.SIGNS).any()
    return Notation(
        mark or known.decimal,
        percent,
        text.commonest_unit() if has_unit else None,
        text.one_currency(chosen, str(series.name)),
    )


def numbers_within(column: Categories) -> Floats | None:
    """The number in each category, however it is dressed, or NaN. None if most are words."""
    labels = column.peek()
    if are_plainly_words(labels) or all(map(_LETTERED_CODE.fullmatch, labels)):
        return None
    if _are_mostly_above(Dress.LETTERS, labels):
        return None
    text = NumberText(pa.array(column.labels, pa.string()))
    mark = max(text.readable, key=lambda own: text.readable[own].sum())
    found = text.plain(text.in_unit(text.commonest_unit()), mark, "number").cast(pa.float64())
    return np.asarray(found.to_numpy(zero_copy_only=False))


def holds_dates(series: "pd.Series[Any]", column: Column | None = None) -> bool:
    """Whether the column's type, or the text of `column`, is that of dates or times."""
    if series.dtype.kind in "mM" or isinstance(series.dtype, pd.PeriodDtype):
        return True
    if not isinstance(column, Categories):
        return False
    labels = [label for label in column.peek() if number_of(label) is None]
    return bool(labels) and all(_DATE.fullmatch(label) for label in labels)
