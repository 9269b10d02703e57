"""The development sample: who is good or bad, who is left out, and who is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpscore.arrays import Flags
from lpscore.card.column_bins import NumericBins
from lpscore.checks import check_number
from lpscore.data.columns import as_numbers
from lpscore.data.frames import Table, as_frame, column_or_values
from lpscore.data.sample import read_outcome
from lpscore.data.weights import each_weight
from lpscore.errors import DataError, listing


def _worst(arrears: Any) -> pd.Series[Any]:
    frame = as_frame(arrears) if np.ndim(arrears) == 2 else pd.Series(arrears).to_frame("arrears")
    return pd.Series(np.fmax.reduce([as_numbers(frame[name]) for name in frame]), frame.index)


def define_outcome(arrears: Any, *, bad_from: float, good_up_to: float) -> pd.Series[str]:
    """Label each account good or bad by its worst arrears.

    Accounts between the two limits are neither clearly good nor clearly bad, and are usually
    left out of the fit. `roll_rates` helps to choose the limits.

    Parameters
    ----------
    arrears : array-like or pandas.DataFrame
        Missed payments or days past due, with a row for each account: one column, or a column
        for each month of the outcome window.
    bad_from : float
        The least arrears that make an account bad.
    good_up_to : float
        The most arrears that a good account may have had. It must be under `bad_from`.

    Returns
    -------
    pandas.Series
        "good", "bad" or "indeterminate" for each account, or "unknown" if all its arrears are
        missing.
    """
    check_number("good_up_to", good_up_to, -np.inf)
    check_number("bad_from", bad_from, good_up_to + 1e-9)
    worst = _worst(arrears)
    cases = [worst.isna(), worst >= bad_from, worst <= good_up_to]
    labels = np.select(cases, ["unknown", "bad", "good"], "indeterminate")
    return pd.Series(labels, worst.index, name="outcome")


def roll_rates(
    before: Any, after: Any, edges: Sequence[float], sample_weight: ArrayLike | None = None
) -> pd.DataFrame:
    """Show where accounts go from each band of arrears.

    Use it to define bad, which is usually taken to start at the first band from which accounts
    seldom recover.

    Parameters
    ----------
    before : array-like or pandas.DataFrame
        Each account's arrears in an earlier window. Of several columns, the worst is taken.
        Accounts for which it is missing are left out.
    after : array-like or pandas.DataFrame
        The same accounts' arrears in a later window, in the same forms.
    edges : list of float
        The edges between the bands, in rising order, such as `[30, 60, 90]` days. A value equal
        to an edge is in the band above it.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.

    Returns
    -------
    pandas.DataFrame
        A row for each earlier band that has accounts. It has their `count`, a column for each
        later band with the share that went there, and the share that `cured`, which here means
        that they moved to any lower band.
    """
    earlier = _worst(before)
    after = _worst(after) if np.ndim(after) == 2 else after
    later = column_or_values(earlier.to_frame(), after, "after")
    weights = each_weight(earlier, sample_weight)
    bins = NumericBins(name="arrears", edges=tuple(map(float, edges)), missing=len(edges) + 1)
    down = bins.assign_numbers(as_numbers(earlier)).astype(np.intp)
    across = bins.assign_numbers(as_numbers(later)).astype(np.intp)
    counts = np.bincount(down * bins.size + across, weights, bins.size**2).reshape(bins.size, -1)
    table = pd.DataFrame(counts, bins.labels(), bins.labels()).div(counts.sum(axis=1), axis=0)
    if not counts[:, -1].any():
        table = table.drop(columns="missing")
    table.insert(0, "count", counts.sum(axis=1))
    table["cured"] = np.tril(counts, -1).sum(axis=1) / table["count"]
    return table[(table["count"] > 0) & (table.index != "missing")]


def exclude(
    X: Table, exclusions: Mapping[str, Any], sample_weight: ArrayLike | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Remove the rows that should not be in a development sample, and account for them.

    Parameters
    ----------
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    exclusions : dict
        The exclusions by name, in the order in which to apply them. Each is a flag for every
        row, the name of a column of flags, or a function from the DataFrame to flags. True
        removes the row.
    sample_weight : array-like, optional
        Each row's weight in the counts. By default every row weighs 1.

    Returns
    -------
    remaining : pandas.DataFrame
        The rows of `X` that no exclusion matched.
    counts : pandas.DataFrame
        A row for each exclusion: how many rows it `matched`, how many it `removed` that earlier
        ones had not, and how many were `remaining` after it.
    """
    frame = as_frame(X)
    weights, left, rows = each_weight(frame, sample_weight), np.ones(len(frame), bool), []
    for name, rule in exclusions.items():
        flags = as_numbers(column_or_values(frame, rule(frame) if callable(rule) else rule, name))
        if not np.isin(flags, (0, 1)).all():
            raise DataError(f"The exclusion {name!r} must be true or false in every row.")
        matched = flags == 1
        rows.append((weights @ matched, weights @ (left & matched), weights @ (left & ~matched)))
        left &= ~matched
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
) -> tuple[pd.DataFrame, pd.Series[float]]:
    """Draw a random sample, with weights that restore the population.

    For example, `draw_sample(X, {0: 0.1, 1: 1}, strata=y)` keeps every bad and one good in ten.
    A card that is fitted with the weights still predicts the population's bad rate.

    Parameters
    ----------
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    share : float or dict
        The share to draw, or a dict with a share for every stratum. It may pass 1 only with
        `replace`.
    sample_weight : array-like, optional
        Weights that the rows already have, which the new weights include. They do not change a
        row's chance of being drawn.
    strata : str or array-like, optional
        Each row's stratum: a column's name, or the values. Each stratum is sampled separately.
    clusters : str or array-like, optional
        Each row's cluster, such as its customer, in the same forms. Whole clusters are drawn,
        and each must lie in one stratum.
    replace : bool, default False
        Whether to draw with replacement. A row that is drawn twice then appears twice.
    seed : int, default 0
        The seed of the draw.

    Returns
    -------
    sample : pandas.DataFrame
        The rows drawn, in their original order and with their original index.
    weights : pandas.Series
        Their sampling weights. In each stratum these add up to its total in `X`.
    """
    frame, rng = as_frame(X), np.random.default_rng(seed)
    weights = each_weight(frame, sample_weight)
    stratum, names = (
        (np.zeros(len(frame), int), ["all"])
        if strata is None
        else column_or_values(frame, strata, "strata").factorize(use_na_sentinel=False)
    )
    unit = np.arange(len(frame))
    if clusters is not None:
        unit = column_or_values(frame, clusters, "clusters").factorize(use_na_sentinel=False)[0]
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


def held_rows(rows: Flags, bad: Flags, share: float) -> Flags:
    """That share of each class of some rows. A row keeps its lot when others are excluded."""
    lots = pd.Series(np.random.default_rng(0).random(len(rows))).where(rows)
    return np.asarray(lots.groupby(bad).rank(pct=True) <= share)


def held_out(y: ArrayLike, share: float, *, bad_label: object = None) -> Flags:
    """Mark the rows that a project file's `hold_out`, or a workbench, keeps out of the fit.

    They are drawn within each class by their place in the table, and are the same in every run.

    Parameters
    ----------
    y : array-like
        Each row's outcome.
    share : float
        The share to hold out.
    bad_label : object, optional
        The outcome that is bad, unless it is 1 or True.

    Returns
    -------
    numpy.ndarray
        True for each row that is held out.

    Examples
    --------
    >>> import lpscore as lp
    >>> int(lp.held_out([0] * 80 + [1] * 20, 0.25).sum())
    25
    """
    check_number("The share to hold out", share, 0, 1)
    bad = read_outcome(pd.Series(np.asarray(y), name="y"), bad_label)[0]
    return held_rows(np.ones(len(bad), bool), bad, share)
