"""Dates and periods, in the order of time."""

from typing import Any

import pandas as pd

from lpscore.arrays import Ints
from lpscore.errors import DataError

_MONTH_FORMATS = ("%m/%Y", "%m-%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%y", "%b-%Y")


def in_time_order(values: "pd.Series[Any]", by_month: bool) -> tuple[Ints, list[str]]:
    """Each row's place in time, and each place's name. Text of unclear order is refused."""
    codes, distinct = values.factorize()
    if (codes < 0).any():
        raise DataError(f"The times {values.name!r} have gaps.")
    times = pd.Series(distinct)
    if (
        not isinstance(times.dtype, pd.CategoricalDtype | pd.PeriodDtype)
        and times.dtype.kind not in "iufM"
    ):
        times = _from_text(times.astype(str).str.strip(), str(values.name))
    if by_month and times.dtype.kind == "M":
        times = times.dt.tz_localize(None).dt.to_period("M")
    places, names = times.factorize(sort=True)
    return places[codes], [str(name) for name in names]


def _from_text(text: "pd.Series[str]", name: str) -> "pd.Series[Any]":
    if text.str.fullmatch(r"\d{4}[- ]?[QqHh]\d|\d{4}-?[Ww]\d\d|\d{4}(\d\d)?").all():
        return text
    for spelling in ("ISO8601", *_MONTH_FORMATS):
        if (
            (dates := pd.to_datetime(text, format=spelling, errors="coerce", utc=True))
            .notna()
            .all()
        ):
            return dates
    raise DataError(
        f"The order in time of {name!r}, with values such as {text.iloc[0]!r}, is unclear. "
        "Write them with the year first, as in 2024-01-31, 2024-01 or 2024Q1."
    )
