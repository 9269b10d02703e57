"""Columns that cannot be characteristics: dates, identifiers, and those of too many categories."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lpscore.binning.candidates import Distribution
from lpscore.data.columns import Categories, Column, holds_dates
from lpscore.errors import DataError
from lpscore.limits import MOST_CATEGORIES

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|ref))$|[a-z](Id|ID|Number|No)$")
_DATE_NAME = re.compile(r"(?i:(^|[\W_])date([\W_]|$)|[\W_](on|at|dt)$)|[a-z]Date")
_DATE_REASON = "a date; turn it into a number, such as an age in months"
_FEWEST_IDENTIFIERS = 50


class LeftOutError(Exception):
    """A column cannot be a characteristic, for the reason given."""


def leave_out_dates(series: "pd.Series[Any]", column: Column | None = None) -> None:
    """By the column's type, or by its text once that is read."""
    if holds_dates(series, column):
        raise LeftOutError(_DATE_REASON)


def leave_out_labels(name: str, column: Categories, weight: float, is_named: bool) -> None:
    """Text that identifies rows. A column that the user named is kept, or else refused."""
    distinct = len(column.values)
    if not is_named and distinct >= _FEWEST_IDENTIFIERS and distinct > weight / 2:
        raise LeftOutError("an identifier: most rows have their own value")
    if distinct > MOST_CATEGORIES:
        reason = f"more than {MOST_CATEGORIES:,} categories"
        if is_named:
            raise DataError(f"{name!r} has {reason}, which is the limit. Group them first.")
        raise LeftOutError(f"{reason}; group them, unless it is an identifier")


class Repeats(NamedTuple):
    """How many distinct values a random `share` of them is, and their rows and weight."""

    distinct: int
    rows: float
    weight: float
    share: float = 1


def leave_out_numbers(name: str, column: Distribution, repeats: Repeats | None = None) -> None:
    """Serial numbers and day numbers. `repeats` is needed if `column` is only a summary."""
    if not column.total:
        return
    repeats = repeats or Repeats(column.distinct, len(column.values), column.total)
    distinct, rows, weight, share = repeats
    low, high = map(float, column.values[[0, -1]])
    # Measurements this close together would collide; serial numbers do not.
    serial = distinct == rows and high - low < rows**2 / share / 40
    called_so = bool(_IDENTIFIER_NAME.search(name)) and distinct > weight / 10
    is_candidate = distinct >= _FEWEST_IDENTIFIERS and (serial or called_so)
    if is_candidate and (np.rint(column.values) == column.values).all():
        raise LeftOutError("an identifier: whole numbers that do not repeat")
    # A spreadsheet's day numbers, or such as 20240131.
    is_day = 10_000 < low <= high < 60_000 or 19_000_000 < low <= high < 21_000_000
    if is_day and _DATE_NAME.search(name):
        raise LeftOutError(_DATE_REASON)
