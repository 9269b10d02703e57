"""The table of grades, and how it prints."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from lpscore.arrays import Floats
from lpscore.card.master_scale import MasterScale
from lpscore.card.woe import pooled_variance
from lpscore.evaluation.scores import ScoreCounts

_WIDTH = 96
_FORMATS: dict[str, Callable[[Any], str]] = {
    "from_score": "{:.10g}".format,
    "share": "{:.1%}".format,
    "expected_bads": "{:,.1f}".format,
    "alert": lambda is_raised: "yes" if is_raised else "",
    **dict.fromkeys(["count", "bads"], "{:,.0f}".format),
    **dict.fromkeys(["bad_rate", "pd", "pd_limit"], "{:.2%}".format),
    **dict.fromkeys(["p_value", "jeffreys", "binomial"], "{:.4f}".format),
}


def grade_index(grades: MasterScale, name: str = "grade") -> pd.Index[str]:
    return pd.Index(list(grades.names), name=name)


def observed(counts: ScoreCounts) -> dict[str, Floats]:
    """The columns that say what each grade holds."""
    rates = counts.bads / np.where(counts.rows > 0, counts.rows, np.nan)
    shares = counts.rows / counts.total
    return {"count": counts.rows, "share": shares, "bads": counts.bads, "bad_rate": rates}


def grade_table(grades: MasterScale, counts: ScoreCounts) -> pd.DataFrame:
    """The scale, beside the counts by grade of the sample that it was made on."""
    columns = {"from_score": [*grades.floors, np.nan], **observed(counts)}
    columns |= {"pd": grades.default_rates or (), "p_value": _neighbour_p_values(counts)}
    return pd.DataFrame(columns, grade_index(grades))


def _neighbour_p_values(counts: ScoreCounts) -> Floats:
    """Of the two-sided z-test of each grade against the nearest better one that has rows."""
    held = np.flatnonzero(counts.rows)
    bads = counts.bads[held] / counts.design_effects[1]
    rows = counts.goods[held] / counts.design_effects[0] + bads
    error = np.sqrt(pooled_variance(bads[1:] + bads[:-1], (rows[1:], rows[:-1])))
    p_values = np.full(len(counts.rows), np.nan)
    p_values[held[1:]] = 2 * ndtr(-abs(np.diff(bads / rows)) / np.where(error > 0, error, 1))
    return p_values


def printed(note: str, table: pd.DataFrame) -> str:
    """A note over its table. A column that has no format of its own holds shares."""
    formats = {name: _FORMATS.get(name, _FORMATS["share"]) for name in table.columns}
    lines = table.to_string(formatters=formats, na_rep="").splitlines()
    return "\n".join([*textwrap.wrap(note, _WIDTH), "", *map(str.rstrip, lines)])
