"""Which of a file's outcome values are good, bad or left out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Flags, Ints
from lpscore.data.columns import as_categories
from lpscore.data.values import is_missing_value, key_of, label_of, retyped_key
from lpscore.errors import DataError
from lpscore.project import tables

GOOD, BAD, LEFT_OUT, UNSTATED = range(4)
_MOST_NAMED = 12


def listed(values: Any) -> list[Any]:
    return [] if values is None else [*values] if isinstance(values, list | tuple) else [values]


def spelling_key(value: object) -> str:
    """What the spellings of a value share: true, "TRUE" and 1 are one, and so are blanks."""
    key = "" if is_missing_value(value) else key_of(value)
    return retyped_key(key) or key


def bad_label(data: tables.Data) -> str:
    """The spelling that all bad outcomes are given, and that the card remembers."""
    first = next(iter(listed(data.bad)), 1)
    return "(missing)" if is_missing_value(first) else label_of(first)


def stated_classes(data: tables.Data) -> dict[str, int]:
    classes: dict[str, int] = {}
    for kind, values in enumerate((data.good, data.bad, data.left_out)):
        for value in listed(values):
            if isinstance(value, list | dict):
                raise DataError(f"In [data], an outcome must be one value; got {value!r}.")
            if classes.setdefault(spelling_key(value), kind) != kind:
                raise DataError(f"In [data], {value!r} is in two of bad, good and left_out.")
    return classes


def row_classes(outcome: pd.Series[Any], classes: dict[str, int]) -> Ints:
    column = as_categories(outcome)
    keys = [*map(spelling_key, column.labels), ""]
    return np.array([classes.get(key, UNSTATED) for key in keys])[column.codes]


def counted_outcomes(
    outcome: pd.Series[Any], quoted: Callable[[str], str]
) -> tuple[pd.Series[int], dict[str, str]]:
    """By each outcome's key: its rows, commonest first, and how a project file names it."""
    column = as_categories(outcome)
    keys = [*map(spelling_key, column.labels), ""]
    names = dict(zip(keys, map(quoted, column.labels), strict=False)) | {"": "{ missing = true }"}
    return pd.Series(keys).take(column.codes).value_counts(), names


def settled_classes(outcome: pd.Series[Any], stated: dict[str, int], is_used: Flags) -> Ints:
    """Each row's class. In the rows that are used, only an evident one may be left unstated."""
    counts, names = counted_outcomes(outcome[is_used], repr)
    counts, classes = counts.sort_index(), dict(stated)
    if BAD not in classes.values() and {*counts.index} - {*classes} <= {"0", "1"}:
        classes.setdefault("1", BAD)
    others = [key for key in counts.index if key not in classes]
    has_bads = any(classes.get(key) == BAD for key in counts.index)
    if has_bads and GOOD not in classes.values() and len(others) == 1 and others[0]:
        classes[others.pop()] = GOOD
    if others:
        cases = ", ".join(f"{names[key]} ({counts[key]:,} rows)" for key in others[:_MOST_NAMED])
        raise DataError(
            f"The outcome {outcome.name!r} has {cases}{' and more' * (len(others) > _MOST_NAMED)}. "
            "In [data], list each under bad, good or left_out."
        )
    return row_classes(outcome, classes)
