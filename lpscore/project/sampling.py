"""From a file's rows to the samples: exclusions, outcomes and the split."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Flags
from lpscore.card.knock_outs import KnockOut, rows_meeting
from lpscore.data.columns import as_categories
from lpscore.data.frames import find_column
from lpscore.data.periods import read_times
from lpscore.data.values import is_missing_value, label_of
from lpscore.errors import DataError, unknown_name
from lpscore.lifecycle.samples import exclude, held_rows
from lpscore.project import outcomes, tables
from lpscore.project.outcomes import BAD, GOOD, LEFT_OUT, listed, spelling_key

TRAINING, HOLD_OUT, OUT_OF_TIME = "training", "hold-out", "out-of-time"


@dataclass(frozen=True)
class Drawn:
    """Each sample as X, y and the weights, and an account of the rows that are in none.

    `y` has one of the file's spellings for each class, so that the card knows its `bad_label`.
    """

    samples: dict[str, tuple[pd.DataFrame, pd.Series[Any], Any]]
    bad_label: str
    account: pd.DataFrame


def _matches(frame: pd.DataFrame, exclusion: KnockOut) -> Flags:
    if exclusion.comparison in ("in", "not in"):
        column = as_categories(find_column(frame, exclusion.column))
        known = set(map(spelling_key, column.labels))
        for value in listed(exclusion.value):
            if spelling_key(value) not in known and not is_missing_value(value):
                problem = f"In the exclusion {exclusion.name!r}, {exclusion.column!r} has no value"
                raise unknown_name(problem, label_of(value), column.labels)
    return rows_meeting(exclusion, frame)


def _times(values: pd.Series[Any]) -> pd.Series[Any]:
    """Dates without a time zone, numbers as floats, or text, so that like compares with like."""
    if isinstance(values.dtype, pd.CategoricalDtype | pd.PeriodDtype):
        values = values.astype(str).where(values.notna())
    times = read_times(values)
    if times.dtype.kind == "M":
        return pd.Series(times.dt.tz_localize(None))
    return times.astype(float) if times.dtype.kind in "iuf" else times.astype(object)


def with_dates(frame: pd.DataFrame, split: tables.Split) -> pd.DataFrame:
    """With the date column read by `date_format`, if there is one."""
    if split.date is None or split.date_format is None:
        return frame
    typed = find_column(frame, split.date)
    text = typed.map(label_of, na_action="ignore")
    dates = pd.to_datetime(text, format=split.date_format, errors="coerce")
    if len(unread := text[dates.isna() & text.notna()]):
        raise DataError(
            f"In [split], date_format does not fit {unread.iloc[0]!r} in {split.date!r}."
        )
    return frame.assign(**{str(typed.name): dates})


def _placed_in_time(frame: pd.DataFrame, split: tables.Split, rows: Flags) -> tuple[Flags, Flags]:
    """Marks those of the rows that are outside the dates, and those that are out of time."""
    outside, late = np.zeros((2, len(frame)), bool)
    if split.date is None or not rows.any():
        return outside, late
    dates = find_column(frame, split.date)[rows]
    times = _times(dates)

    def is_from(key: str, otherwise: bool) -> Flags:
        if (given := getattr(split, key)) is None:
            return np.full(len(times), otherwise)
        start = _times(pd.Series([label_of(given)], name=f"{key} in [split]"))
        if start.dtype.kind != times.dtype.kind:
            raise DataError(
                f"In [split], {key} is {label_of(given)}, which is another kind of time than those "
                f"in {split.date!r}, such as {label_of(dates.iloc[0])}. Write a date as 2024-07-01."
            )
        return np.asarray(times >= start.iloc[0])

    outside[rows] = ~is_from("since", True) | is_from("before", False)
    late[rows] = is_from("out_of_time_from", False)
    return outside, late


def draw(
    frame: pd.DataFrame, data: tables.Data, exclusions: Sequence[KnockOut], split: tables.Split
) -> Drawn:
    outcome, stated = find_column(frame, data.target), outcomes.stated_classes(data)
    causes = {rule.name: _matches(frame, rule) for rule in exclusions}
    causes["outcome left out"] = outcomes.row_classes(outcome, stated) == LEFT_OUT
    is_used = ~np.any(list(causes.values()), axis=0)
    causes["outside the dates"], is_late = _placed_in_time(frame, split, is_used)
    is_used &= ~causes["outside the dates"]
    classes = outcomes.settled_classes(outcome, stated, is_used)
    is_bad, is_early = classes == BAD, is_used & ~is_late

    members = {TRAINING: is_early}
    if split.hold_out:
        is_held = held_rows(is_early, is_bad, split.hold_out)
        members = {TRAINING: is_early & ~is_held, HOLD_OUT: is_held}
    if split.out_of_time_from is not None:
        members[OUT_OF_TIME] = is_used & is_late
    for name, rows in members.items():
        goods, bads = np.bincount(is_bad[rows], minlength=2)
        if not goods or not bads:
            raise DataError(
                f"The {name} sample has {goods:,} goods and {bads:,} bads, and needs both. Of the "
                f"file's {len(frame):,} rows, {int(is_used.sum()):,} are in use. Check [data], "
                "[[exclusions]] and [split]."
            )

    good = outcome[is_used & (classes == GOOD)].mode()
    labels = [label_of(good.iloc[0]) if len(good) else "(missing)", outcomes.bad_label(data)]
    y = pd.Series(
        pd.Categorical.from_codes(is_bad * 1, pd.Index(labels)), frame.index, name=outcome.name
    )
    weights = None if data.weight is None else find_column(frame, data.weight)
    X = frame.drop(columns=[own.name for own in (outcome, weights) if own is not None])
    samples = {
        name: (X[rows], y[rows], None if weights is None else weights[rows])
        for name, rows in members.items()
    }
    named = {rule.name for rule in exclusions}
    causes = {name: rows for name, rows in causes.items() if name in named or rows.any()}
    return Drawn(samples, labels[BAD], exclude(frame, causes)[1])
