"""Which columns are worth a place on a card."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from lpscore.arrays import Flags
from lpscore.binning.alternatives import held_out_ivs
from lpscore.binning.base import Binner, fitted_on
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.categories import by_risk
from lpscore.binning.cells import FineColumn
from lpscore.binning.leaks import sign_of_leak
from lpscore.binning.optimal import OptimalBinner
from lpscore.binning.partition import Limits
from lpscore.binning.plan import ColumnPlan
from lpscore.card.woe import correlations
from lpscore.checks import check_number
from lpscore.data.dask_frames import only_columns
from lpscore.data.frames import Table, find_column, has_names, is_dask
from lpscore.data.sample import Sample
from lpscore.data.values import number_text
from lpscore.data.weights import meaning_of
from lpscore.errors import DataError
from lpscore.estimator import TableEstimator

# The customary rule of thumb for grading an information value.
_IV_LIMITS = [0.02, 0.1, 0.3, 0.5]
_IV_LABELS = ["useless", "weak", "medium", "strong", "suspicious"]
# `noise_iv` is the mean over this many random outcomes. Each costs one more binning.
_NOISE_DRAWS = 5


def screen(
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    binner: Binner | None = None,
    weights: str | None = None,
) -> pd.DataFrame:
    """Measure how much each column says about the outcome, before fitting a card.

    Use it to find columns that are too weak to matter, that repeat one another, or that are so
    strong that they probably leak the outcome.

    Parameters
    ----------
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    y : array-like
        Each row's outcome, good or bad.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    binner : binner, optional
        How to bin the columns; a copy of it is fitted. The default is `OptimalBinner()`.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default this
        follows the binner's own setting.

    Returns
    -------
    pandas.DataFrame
        A row for each column, indexed by name, highest information value first. `iv` is that
        value, and `label` grades it: "useless" under 0.02, "weak" under 0.1, "medium" under
        0.3, "strong" under 0.5 and "suspicious" from there. `noise_iv` is what the same binning
        finds in a random outcome. For a column of categories, `iv_out` is the IV on rows that had
        no part in grouping them, and `label` grades that instead. `missing` is the share of
        missing values. `correlation`
        is the strongest correlation of the column's WoE with another's, `correlated_with` names
        that other, and `vif` is the variance inflation factor. `note` says why a column was
        left out, that it is a likely leak, or which undeclared special codes were found in it.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> table = lp.screen(X, y)
    >>> table.loc[["utilisation", "income", "region"], ["iv", "label", "missing"]].round(2)
                   iv       label  missing
    utilisation  0.78  suspicious     0.00
    income       0.25      medium     0.06
    region       0.00     useless     0.00
    """
    fitted, sample, binning = fitted_on(binner or OptimalBinner(), X, y, sample_weight, weights)
    names, jobs = list(fitted.columns_), fitted.jobs(sample, {})
    correlation = correlations([c.woe for c in binning.columns], binning.codes, sample.weights)
    others = np.abs(correlation) - 2 * np.eye(len(names))
    table = pd.DataFrame({"iv": [column.iv for column in binning.columns]}, index=names)
    table["noise_iv"] = [_noise_iv(fitted, *jobs[c.name], c) for c in binning.columns]
    table["iv_out"] = [_held_out_iv(fitted, *jobs[c.name], c) for c in binning.columns]
    table["correlation"], table["correlated_with"] = np.nan, ""
    if len(names) > 1:
        nearest = others.argmax(axis=1)
        table["correlation"] = correlation[np.arange(len(names)), nearest]
        table["correlated_with"] = np.array(names)[nearest]
    table["vif"] = np.linalg.inv(correlation + 1e-9 * np.eye(len(names))).diagonal()
    table["note"] = [_note(column) for column in binning.columns]
    if_dropped = {"iv": 0, "correlated_with": "", "note": pd.Series(binning.dropped, dtype=str)}
    table = table.reindex([*names, *binning.dropped]).fillna(if_dropped)
    table.insert(
        1, "label", np.array(_IV_LABELS)[np.digitize(table.iv_out.fillna(table.iv), _IV_LIMITS)]
    )
    table.insert(4, "missing", [_missing_share(sample, name, fitted) for name in table.index])
    return table.sort_values("iv", ascending=False, kind="stable")


def _missing_share(sample: Sample, name: str, binner: Binner) -> float:
    column = binner.columns_.get(name)
    if column is not None and column.bins.missing == column.bins.regular + len(column.bins.special):
        return float(column.shares[-1])
    if name not in sample.frame:
        return 0.0
    return float(np.average(sample.frame[name].isna(), weights=sample.population_weights))


def _noise_iv(binner: Binner, sample: Sample, plan: ColumnPlan, column: BinnedColumn) -> float:
    is_fixed = column.trend == "fixed"
    fine = None if is_fixed else binner.fine_column(sample, plan)
    cells, rng, found = column if fine is None else fine.cells, np.random.default_rng(0), []
    whole = np.ceil(cells.counts).astype(np.int64)
    for _ in range(_NOISE_DRAWS):
        bads = rng.binomial(whole, sample.bads / sample.total) * cells.counts / np.maximum(whole, 1)
        noise = replace(cells, goods=cells.counts - bads, bads=bads)
        if not noise.goods.any() or not bads.any():
            continue
        if fine is not None and cells.bins.regular > 1:
            noise = by_risk(noise, 0) if cells.trend == "by risk" else noise
            try:
                noise = binner.join(FineColumn(noise, fine.source), sample, plan)
            except DataError:
                continue
        found.append(noise.iv)
    return float(np.mean(found)) if found else np.nan


def _note(column: BinnedColumn) -> str:
    notes = [f"likely leak: {sign}"] if (sign := sign_of_leak(column)) else []
    if column.found_codes:
        notes.append(f"taken for special codes: {', '.join(map(number_text, column.found_codes))}")
    return "; ".join(notes)


def _held_out_iv(binner: Binner, sample: Sample, plan: ColumnPlan, column: BinnedColumn) -> float:
    """Sorting categories by their own bad rates makes IV out of nothing, which this takes back."""
    if column.trend != "by risk" or (groups := column.bins.regular) < 2:
        return np.nan
    ivs = held_out_ivs(binner.fine_column(sample, plan), sample, plan, Limits(max_bins=groups))
    return max(ivs[max(ivs)], 0) if ivs else np.nan


class IVSelector(TransformerMixin, TableEstimator):
    """Keep the columns whose information value (IV) lies in a range.

    This is a scikit-learn transformer. Put it before an estimator in a `Pipeline` to thin out a
    wide table. The columns that it keeps are passed on as they are, and not binned.

    Parameters
    ----------
    low : float, default 0.02
        The lowest IV to keep.
    high : float, optional
        The highest IV to keep, as a guard against leaks. By default there is no limit.
    binner : binner, optional
        How to bin the columns to measure their IV. Its `bad_label` says which outcome is bad.
        The default is `OptimalBinner()`.
    weights : {"sampling", "frequency"}, default "sampling"
        What `sample_weight` means. Sampling weights restore the population, and each row stays
        one observation. A frequency weight of 3 is three copies of the row.

    Attributes
    ----------
    iv_ : pandas.Series
        Each column's IV, indexed by name. For categories it is `screen`'s `iv_out`, from rows that
        had no part in grouping them. It is 0 for a column that the binner left out.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : numpy.ndarray
        Their names, if the table had names.
    """

    def __init__(
        self,
        *,
        low: float = 0.02,
        high: float | None = None,
        binner: Binner | None = None,
        weights: str = "sampling",
    ) -> None:
        self.low = low
        self.high = high
        self.binner = binner
        self.weights = weights

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Bin the columns and measure their IV.

        Parameters
        ----------
        X : table
            The applicants, one row each: a pandas, Polars, Arrow or Dask table, a dict of
            columns, or an array.
        y : array-like
            Each row's outcome, good or bad.
        sample_weight : array-like, optional
            Each row's weight. By default every row weighs 1.

        Returns
        -------
        self
            The fitted selector.
        """
        check_number("low", self.low, 0)
        if self.high is not None:
            check_number("high", self.high, self.low)
        binner = self.binner or OptimalBinner()
        sample = self._read(X, y, sample_weight, binner.bad_label, meaning_of(None, self))
        fitted: Binner = clone(binner)
        evidence = fitted.evidence(sample)
        columns, jobs = fitted.bin(evidence, with_codes=False).columns, fitted.jobs(evidence, {})
        held_out = {c.name: _held_out_iv(fitted, *jobs[c.name], c) for c in columns}
        self.iv_ = fitted.summary().iv.reindex(sample.columns)
        self.iv_.update(pd.Series(held_out, dtype=float))
        return self

    def get_support(self) -> Flags:
        """Say which columns are kept.

        Returns
        -------
        numpy.ndarray of bool
            One flag for each column seen in `fit`, in the same order.
        """
        check_is_fitted(self)
        return np.asarray(self.iv_.between(self.low, np.inf if self.high is None else self.high))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns that are kept.

        Parameters
        ----------
        input_features : array-like of str, optional
            Names for all the input columns, to use in place of those seen in `fit`.

        Returns
        -------
        numpy.ndarray of str
            The names of the kept columns.
        """
        kept = self.get_support()
        return np.array(self.iv_.index if input_features is None else input_features, object)[kept]

    def transform(self, X: Table) -> Table:
        """Drop the columns whose IV is out of range.

        Parameters
        ----------
        X : table
            Rows with the columns seen in `fit`. It may be a Dask frame.

        Returns
        -------
        pandas.DataFrame, numpy.ndarray or Dask frame
            The kept columns: a DataFrame from a table with names, an array from an array, and a
            Dask frame from a Dask frame.
        """
        if is_dask(X):
            return only_columns(X, list(self.get_feature_names_out()))
        frame = self._frame(X)
        kept = frame[[find_column(frame, name).name for name in self.get_feature_names_out()]]
        return kept if has_names(X) else kept.to_numpy()
