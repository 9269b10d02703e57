"""Dates and periods, in the order of time."""

from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.data.values import label_of
from lpscore.errors import DataError

_MONTHS = ("%b", "%B")
_FORMATS = (
    *(f"%m{gap}%Y" for gap in "/-."),
    *(f"{month}{gap}{year}" for month in _MONTHS for gap in " -" for year in ("%Y", "%y")),
    *(f"%d{gap}{m}{gap}{year}" for m in _MONTHS for gap in (" ", "-", "") for year in ("%Y", "%y")),
    *(f"{month} %d{comma} %Y" for month in _MONTHS for comma in (",", "")),
    *(f"%d{gap}%m{gap}{year}" for gap in "/-." for year in ("%Y", "%y")),
    *(f"%m{gap}%d{gap}{year}" for gap in "/-" for year in ("%Y", "%y")),
)
# A spreadsheet's day numbers for the years 1954 to 2064, counted from its day 0.
FIRST_DAY, LAST_DAY, _DAY_ZERO = 20_000, 60_000, "1899-12-30"


def calendar_format(numbers: Floats) -> str | None:
    """The format, if all the numbers are days such as 20240131 or all are months such as 202401."""
    for spelling, days in (("%Y%m%d", numbers), ("%Y%m", numbers * 100 + 1)):
        if len(days) and days.min() > 19_000_000 and days.max() < 21_000_000:
            month, day = np.divmod(days % 10_000, 100)
            is_day = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (numbers % 1 == 0)
            return spelling if is_day.all() else None
    return None


def read_times(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Values that sort in the order of time. Text of unclear order is refused."""
    codes, distinct = values.factorize()
    if (codes < 0).any():
        raise DataError(f"The times {values.name!r} have gaps.")
    is_ordered = isinstance(values.dtype, pd.CategoricalDtype | pd.PeriodDtype)
    if is_ordered or values.dtype.kind == "M" or not len(values):
        return values
    return _as_dates(pd.Series(distinct, name=values.name), str(values.name)).take(codes)


def in_time_order(values: "pd.Series[Any]", by_month: bool) -> tuple[Ints, list[str]]:
    """Each row's place in time, and each place's name."""
    codes, distinct = read_times(values).factorize()
    times = pd.Series(distinct)
    if by_month and times.dtype.kind == "M":
        times = times.dt.tz_localize(None).dt.to_period("M")
    places, names = times.factorize(sort=True)
    return places[codes], [label_of(name) for name in names]


def _as_dates(times: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
    """Dates where they are dates, and else values that sort in the order of time."""
    text = times.map(label_of)
    numbers = pd.to_numeric(text, errors="coerce")
    if numbers.notna().all():
        if spelling := calendar_format(numbers.to_numpy(float)):
            return pd.to_datetime(text, format=spelling)
        if numbers.between(FIRST_DAY, LAST_DAY).all():
            return pd.to_datetime(numbers, unit="D", origin=_DAY_ZERO)
        return numbers
    if text.str.fullmatch(r"\d{4}[- ]?[QqHh]\d|\d{4}-?[Ww]\d\d").all():
        return text.str.upper()
    if text.str.fullmatch(r"[QqHh]\d[- /]?\d{4}").all():
        return text.str[-4:] + text.str[:2].str.upper()
    days = text.str.replace(r"[ T]\d\d?:\d\d.*", "", regex=True)
    tries = [(text, "ISO8601"), *((days, spelling) for spelling in _FORMATS)]
    readings = [
        pd.to_datetime(own, format=spelling, errors="coerce", utc=True)
        for own, spelling in tries
        if pd.notna(pd.to_datetime(own.iloc[0], format=spelling, errors="coerce"))
    ]
    readings = [dates for dates in readings if dates.notna().all()]
    if readings and all((dates == readings[0]).all() for dates in readings):
        return readings[0]
    raise DataError(
        f"The order in time of {name!r}, with values such as {text.iloc[0]!r}, is unclear. "
        "Write them with the year first, as in 2024-01-31, 2024-01 or 2024Q1."
    )
