"""The development sample: who is good or bad, who is left out, and who is drawn."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpscore.card.bins import NumericBins
from lpscore.checks import check_number
from lpscore.data.columns import as_numbers
from lpscore.data.frames import Table, as_frame, column_or_values
from lpscore.data.weights import each_weight
from lpscore.errors import DataError, listing


def _worst(arrears: Any) -> "pd.Series[Any]":
    frame = as_frame(arrears) if np.ndim(arrears) == 2 else pd.Series(arrears).to_frame("arrears")
    return pd.Series(np.fmax.reduce([as_numbers(frame[name]) for name in frame]), frame.index)


def define_outcome(arrears: Any, *, bad_from: float, good_up_to: float) -> "pd.Series[str]":
    """Label rows "good", "bad" or "indeterminate" by their worst arrears, or "unknown" without any.

    `arrears` holds missed payments or days past due: one column, or one for each month.
    """
    check_number("good_up_to", good_up_to, -np.inf)
    check_number("bad_from", bad_from, good_up_to + 1e-9)
    worst = _worst(arrears)
    labels = np.select(
        [worst.isna(), worst >= bad_from, worst <= good_up_to],
        ["unknown", "bad", "good"],
        "indeterminate",
    )
    return pd.Series(labels, worst.index, name="outcome")


def roll_rates(
    before: Any, after: Any, edges: Sequence[float], sample_weight: ArrayLike | None = None
) -> pd.DataFrame:
    """By band of earlier worst arrears: its rows, where they went, and the share that cured.

    Rows without earlier arrears are left out. Bad is usually defined
    from the first band that seldom cures.
    """
    earlier = _worst(before)
    later, weights = (
        column_or_values(
            earlier.to_frame(), _worst(after) if np.ndim(after) == 2 else after, "after"
        ),
        each_weight(earlier, sample_weight),
    )
    bins = NumericBins(name="arrears", edges=tuple(map(float, edges)), missing=len(edges) + 1)
    down, across = (
        bins.assign_numbers(as_numbers(own)).astype(np.intp) for own in (earlier, later)
    )
    counts = np.bincount(down * bins.size + across, weights, bins.size**2).reshape(bins.size, -1)
    table = pd.DataFrame(counts, bins.labels(), bins.labels())
    table = table.div(counts.sum(axis=1), axis=0).drop(
        columns=[] if counts[:, -1].any() else ["missing"]
    )
    table.insert(0, "count", counts.sum(axis=1))
    return table.assign(cured=np.tril(counts, -1).sum(axis=1) / table["count"])[
        (table["count"] > 0) & (table.index != "missing")
    ]


def exclude(
    X: Table, exclusions: Mapping[str, Any], sample_weight: ArrayLike | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that remain, and what each exclusion matched and, taken in turn, removed.

    An exclusion is a true/false column or its name, or a function from the frame to one.
    """
    frame = as_frame(X)
    weights, left, rows = each_weight(frame, sample_weight), np.ones(len(frame), bool), []
    for name, rule in exclusions.items():
        flags = as_numbers(column_or_values(frame, rule(frame) if callable(rule) else rule, name))
        if not np.isin(flags, (0, 1)).all():
            raise DataError(f"The exclusion {name!r} must be true or false in every row.")
        rows.append(
            (
                weights @ (flags == 1),
                weights @ (left & (flags == 1)),
                weights @ (left := left & (flags == 0)),
            )
        )
    return frame[left], pd.DataFrame(rows, list(exclusions), ["matched", "removed", "remaining"])


def draw_sample(
    X: Table,
    share: float | Mapping[Any, float],
    sample_weight: ArrayLike | None = None,
    *,
    strata: Any = None,
    clusters: Any = None,
    replace: bool = False,
    seed: int = 0,
) -> "tuple[pd.DataFrame, pd.Series[float]]":
    """A random sample, and weights that restore the population.

    Args:
        share: The share to draw, or with `strata` a share for each stratum.
        strata: A column's name or values. Each stratum is sampled by itself.
        clusters: A column's name or values. Whole clusters are drawn; each must lie in one stratum.
        replace: Draw with replacement. A row drawn twice appears twice.
    """
    frame, rng = as_frame(X), np.random.default_rng(seed)
    weights = each_weight(frame, sample_weight)
    stratum, names = (
        (np.zeros(len(frame), int), ["all"])
        if strata is None
        else column_or_values(frame, strata, "strata").factorize(use_na_sentinel=False)
    )
    unit = (
        np.arange(len(frame))
        if clusters is None
        else column_or_values(frame, clusters, "clusters").factorize(use_na_sentinel=False)[0]
    )
    if isinstance(share, Mapping) and set(share) != set(names):
        raise DataError(f"share must list each stratum, {listing(names)}; got {listing(share)}.")
    if clusters is not None and pd.Series(stratum).groupby(unit).nunique().max() > 1:
        raise DataError("A cluster lies in more than one stratum, so it cannot be drawn whole.")
    copies, restored = np.zeros(len(frame), int), weights.copy()
    for code, name in enumerate(names):
        own = share[name] if isinstance(share, Mapping) else share
        check_number("share", own, 1e-12, np.inf if replace else 1)
        rows = np.flatnonzero(stratum == code)
        units, position = np.unique(unit[rows], return_inverse=True)
        drawn = rng.choice(len(units), max(round(own * len(units)), 1), replace=replace)
        copies[rows] = np.bincount(drawn, minlength=len(units))[position]
        restored[rows] *= weights[rows].sum() / max(weights[rows] @ copies[rows], 1e-300)
    picked = np.repeat(np.arange(len(frame)), copies)
    return frame.iloc[picked], pd.Series(restored[picked], frame.index[picked], name="weight")
