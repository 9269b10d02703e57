"""A commented project file to start from, for a given data file."""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np
import pandas as pd

from lpscore.audit.names import suggested_trait, suggests_a_later_event
from lpscore.data.columns import as_categories
from lpscore.data.frames import find_column
from lpscore.data.kinds import holds_dates
from lpscore.data.periods import in_time_order
from lpscore.errors import DataError, unknown_name
from lpscore.project.outcomes import counted_outcomes, spelling_key

_MOST_OUTCOMES = 50
_LATER_SHARE = 0.25
_REST = """
# Rows to leave out. A comparison is <, <=, >, >=, in or not in.
# [[exclusions]]
# name = "staff loans"
# column = "channel"
# comparison = "in"
# value = ["staff"]

# Codes that are not amounts.
# [binner]
# special = { months_since_arrears = [-7, -8] }

# Rules that the points must obey, each a function of lpscore.rules.
# [[rules]]
# rule = "max_characteristics"
# limit = 10

# What a declined applicant is told, by column.
# [reasons]
# income = "Income is too low for the amount"

# Rating grades, cut on the training sample.
# [grades]
# grades = 7

# The cutoff, as a score or as a target on the latest sample.
# [policy]
# decline_below = { approval_rate = 0.8 }

# Columns that are kept off the card, and by which the policy's approvals are compared.
# [fairness]
# groups = ["sex"]

[output]
folder = "output"
exports = ["sql"]  # Also "python", "excel" and "pmml".
"""


def toml_text(value: Any) -> str:
    """A string, number, flag or list. JSON spells these as TOML does, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _outcome_lines(outcome: pd.Series[Any], bad: list[str]) -> list[str]:
    counts, texts = counted_outcomes(outcome, toml_text)
    if len(counts) > _MOST_OUTCOMES:
        raise DataError(f"{outcome.name!r} has {len(counts):,} values, so it is not an outcome.")
    for value in bad:
        if spelling_key(value) not in counts:
            raise unknown_name(
                f"{outcome.name!r} has no value", value, as_categories(outcome).labels
            )
    known = [key for key in counts.index if key]
    bads = [*map(spelling_key, bad)] or ["1"] * ({*known} == {"0", "1"})
    others = [key for key in known if key not in bads]
    classes = {
        "bad": bads,
        "good": others if bads and len(others) == 1 else [],
        "left_out": [""] * ("" in counts),
    }
    return [
        "# Each of these outcomes must be listed under bad, good or left_out.",
        *(f"#   {texts[str(key)]}: {count:,} rows" for key, count in counts.items()),
        *(f"{name} = [{', '.join(texts[key] for key in own)}]" for name, own in classes.items()),
    ]


def _late_start(column: pd.Series[Any]) -> str | None:
    """The month from which about a quarter of the rows date, if the column is all dates."""
    if column.dtype.kind in "iufb" or not holds_dates(column, as_categories(column)):
        return None
    try:
        places, names = in_time_order(column, by_month=True)
    except DataError:
        return None
    at = int(np.quantile(places, 1 - _LATER_SHARE, method="higher"))
    return names[at] if at else None


def _split_lines(frame: pd.DataFrame) -> list[str]:
    starts = {str(name): start for name, own in frame.items() if (start := _late_start(own))}
    name, start = next(iter(starts.items()), ("applied_on", "2024-07"))
    day = f"{start}-01" if re.fullmatch(r"\d{4}-\d\d", start) else toml_text(start)
    return [
        "[split]",
        "hold_out = 0.2  # A random share, on which the card is tested.",
        "# A test on later applications is better. Name the column with the date of application.",
        f"# date = {toml_text(name)}",
        f"# out_of_time_from = {day}",
    ]


def starting_file(
    frame: pd.DataFrame, file: str, target: str, bad: list[str], options: dict[str, Any]
) -> str:
    """`file` is the data's path from the project's folder, and `options` are how it was read."""
    outcome = find_column(frame, target)
    X = frame.drop(columns=[outcome.name])
    doubts = {
        name: f"Its name suggests {trait}."
        for name in X.columns
        if (trait := suggested_trait(name))
    }
    doubts |= {
        name: "Its name suggests an event after the decision."
        for name in X.columns
        if suggests_a_later_event(name)
    }
    given = {key: own for key, own in options.items() if own is not None}
    given |= {"multiline": True} if given.pop("multiline", False) else {}
    lines = [
        "# Run this with lpscore run. The arguments of LPScorecard go here, above the first table.",
        "# step = 5",
        "",
        "[data]",
        f"file = {toml_text(file)}",
        *(f"{key} = {toml_text(own)}" for key, own in given.items()),
        f"target = {toml_text(outcome.name)}",
        *_outcome_lines(outcome, bad),
        "# Columns to keep off the card: above all, any that is not known at application.",
        "drop = [",
        *(f"    {toml_text(name)},  # {doubt}" for name, doubt in doubts.items()),
        "]",
        '# weight = "sampling_weight"',
        "",
        *_split_lines(X.drop(columns=list(doubts))),
    ]
    return "\n".join(lines) + "\n" + _REST
