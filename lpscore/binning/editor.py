"""Look at bins, compare alternatives and correct them by hand."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from lpscore.binning.alternatives import alternatives
from lpscore.binning.base import Binner, fitted_on
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.categories import sorted_by_risk
from lpscore.binning.cells import given_bins, joined
from lpscore.binning.optimal import OptimalBinner
from lpscore.binning.planning import given_list
from lpscore.card.bins import Bins
from lpscore.card.bins_format import save_bins
from lpscore.card.codes import as_group
from lpscore.card.column_bins import CategoryBins, NumericBins
from lpscore.card.derived import DerivedBins
from lpscore.checks import check_number, one_or_many
from lpscore.data.frames import Table
from lpscore.data.sample import Sample
from lpscore.data.values import MISSING, key_of
from lpscore.errors import DataError, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BinEditor:
    """Bin a sample, and then correct the bins by hand.

    Use it where you know better than the data, or where the edges must be ones that the
    business already uses. Each edit returns the column's new table. When you are done, pass
    `editor.binner` to an estimator, which keeps the edited bins exactly and finds the others
    afresh.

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
        The binner that finds the bins to start from; a copy of it is fitted. The default is
        `OptimalBinner()`.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default this
        follows the binner's own setting.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> editor = lp.BinEditor(X, y)
    >>> editor.set_edges("age", [25, 35, 50])[["attribute", "count", "bads"]]
        attribute   count   bads
    0  [-inf, 25)   156.0   40.0
    1    [25, 35)   868.0  175.0
    2    [35, 50)  1338.0  177.0
    3   [50, inf)   638.0   63.0
    >>> editor.merge("age", 20, 30).attribute.tolist()
    ['[-inf, 35)', '[35, 50)', '[50, inf)']
    >>> card = lp.LPScorecard(binner=editor.binner).fit(X, y).card_
    >>> card["age"].bins.edges
    (35.0, 50.0)
    """

    def __init__(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        binner: Binner | None = None,
        weights: str | None = None,
    ) -> None:
        binner = binner or OptimalBinner()
        self._fitted, self._sample, _ = fitted_on(binner, X, y, sample_weight, weights)
        self._edited = {bins.name: bins for bins in given_list(self._fitted.given)}

    @classmethod
    def on(cls, binner: Binner, sample: Sample, bins: Bins) -> Self:
        """Edit these bins alone, on a sample that is read already.

        :meta private:
        """
        editor = cls.__new__(cls)
        editor._fitted, editor._sample, editor._edited = clone(binner), sample, {}
        # Each edit counts the rows anew, so the first need not wait for a count of the old bins.
        uncounted = BinnedColumn(bins, np.zeros(bins.size), np.zeros(bins.size))
        editor._fitted.columns_, editor._fitted.dropped_ = {bins.name: uncounted}, {}
        return editor

    @property
    def binner(self) -> Binner:
        """An unfitted binner with the original settings, which keeps the edited bins exactly."""
        copy: Binner = clone(self._fitted)
        copy.given = list(self._edited.values())
        return copy

    def table(self, column: str | None = None) -> pd.DataFrame:
        """Tabulate the current attributes of one column, or of all.

        Parameters
        ----------
        column : str, optional
            The column's name. By default all are listed.

        Returns
        -------
        pandas.DataFrame
            A row for each attribute: its `characteristic` and `attribute` label, its `count`
            and `share` of the rows, its `goods`, `bads` and `bad_rate`, its `woe`, and its part
            of the information value, `iv`.
        """
        return self._fitted.table(column)

    def bins(self, column: str) -> Bins:
        """Give a column's bins as they are now.

        Parameters
        ----------
        column : str
            The column's name.

        Returns
        -------
        Bins
            The bins, which can go in a binner's `given`. Those of a numeric column have
            `edges`, and those of categories have `groups`.
        """
        return self._fitted[column].bins

    def plot(self, column: str | None = None) -> Figure:
        """Plot each attribute's goods and bads, bad rate and WoE.

        Parameters
        ----------
        column : str, optional
            The column's name. By default all are drawn, which works for up to 60.

        Returns
        -------
        matplotlib.figure.Figure
            Three panels for each column.
        """
        return self._fitted.plot(column)

    def alternatives(self, column: str, folds: int = 5) -> pd.DataFrame:
        """List a column's best bins for each shape and each number of bins.

        More bins and more turns raise the information value (IV) on the rows that they were
        chosen on. Compare `iv_out` to see whether the gain is real. Nothing is changed until
        you pass a row's edges to `set_edges`.

        Parameters
        ----------
        column : str
            The column's name.
        folds : int, default 5
            The number of cross-validation folds behind `iv_out`.

        Returns
        -------
        pandas.DataFrame
            A row for each `shape` ("monotone", "one turn", "two turns" or "free") and number of
            `bins`. `iv` is measured on all rows, and `iv_out` on rows that had no part in
            choosing the bins or their WoE. `edges` has the edges, or the groups of categories.
        """
        binner = self._fitted
        if not isinstance(binner, OptimalBinner):
            kinds = {name: getattr(binner, name) for name in ("special", "categorical", "numeric")}
            binner = OptimalBinner(**kinds)
        return alternatives(binner, self._sample, column, folds)

    def set_edges(self, column: str, edges: Sequence[float]) -> pd.DataFrame:
        """Replace all the edges of a numeric column.

        Parameters
        ----------
        column : str
            The column's name.
        edges : list of float
            The new edges, in rising order. A value equal to an edge is in the bin above it.

        Returns
        -------
        pandas.DataFrame
            The column's new table, as `table` gives it.
        """
        bins = self._numeric(column)
        new = replace(bins, edges=tuple(map(float, edges)), missing=None)
        missing = bins.missing
        if missing is not None and missing < bins.regular:
            # Missing values stay with the values that they were merged with.
            missing = new.locate([bins.valid[0], *(bins.edges or ())][missing])
        elif missing is not None:
            missing += new.regular - bins.regular
        new, old = replace(new, missing=missing), self._column(column).bins
        return self._use(old.cut_as(new) if isinstance(old, DerivedBins) else new)

    def split(self, column: str, at: float) -> pd.DataFrame:
        """Split a bin of a numeric column in two.

        Parameters
        ----------
        column : str
            The column's name.
        at : float
            The edge to add.

        Returns
        -------
        pandas.DataFrame
            The column's new table, as `table` gives it.
        """
        return self.set_edges(column, sorted([*(self._numeric(column).edges or ()), float(at)]))

    def move_edge(self, column: str, old: float, new: float) -> pd.DataFrame:
        """Move one edge of a numeric column.

        Parameters
        ----------
        column : str
            The column's name.
        old : float
            One of the current edges.
        new : float
            The edge that replaces it.

        Returns
        -------
        pandas.DataFrame
            The column's new table, as `table` gives it.
        """
        edges = self._numeric(column).edges or ()
        if old not in edges:
            listed = listing(edges, 30)
            raise DataError(f"{column!r} has no edge at {old!r}; its edges are {listed}.")
        return self.set_edges(column, sorted(new if edge == old else edge for edge in edges))

    def merge(self, column: str, first: Any, second: Any) -> pd.DataFrame:
        """Join the attributes that hold two values, and any intervals between them.

        Parameters
        ----------
        column : str
            The column's name.
        first, second : object
            A value inside each of the attributes. If one is `MISSING`, the missing values join
            the other's attribute. If one is a special code and the other a number, the code and
            its group score from then on with whichever interval holds that number.

        Returns
        -------
        pandas.DataFrame
            The column's new table, as `table` gives it.
        """
        binned = self._column(column)
        bins = binned.bins
        if MISSING in (first, second):
            value = second if first is MISSING else first
            return self._use(replace(bins, missing=bins.locate(value)))
        low, high = sorted([bins.locate(first), bins.locate(second)])
        if isinstance(bins, NumericBins) and low < bins.regular <= high < bins.regular + len(
            bins.special
        ):
            value = first if bins.locate(first) == low else second
            return self._use(_with_code_joined(bins, high, value))
        if high >= bins.regular:
            raise DataError(
                f"A special code of {column!r} cannot be merged, but with an interval or MISSING. "
                "Group it in `special`, or take it out."
            )
        both = list(range(low, high + 1)) if bins.has_intervals else sorted({low, high})
        members = sorted([both, *([code] for code in range(bins.regular) if code not in both)])
        return self._use(joined(binned, members).bins)

    def regroup(self, column: str, categories: Iterable[Any]) -> pd.DataFrame:
        """Take some categories out of their groups, and make them one new group.

        Parameters
        ----------
        column : str
            The name of a column of categories.
        categories : list
            The members of the new group. `MISSING` may be one of them.

        Returns
        -------
        pandas.DataFrame
            The column's new table, as `table` gives it.
        """
        bins = self._column(column).bins
        if not isinstance(bins, CategoryBins):
            raise DataError(f"{column!r} does not hold categories. Use split, merge or move_edge.")
        listed = one_or_many(categories)
        values = [value for value in listed if value is not MISSING]
        keys = {key_of(value) for value in values if bins.locate(value) < bins.regular}
        labels = [label for group in bins.groups for label in group]
        moved = tuple(sorted(label for label in labels if key_of(label) in keys))
        rest = [tuple(label for label in group if label not in moved) for group in bins.groups]
        groups = tuple(group for group in (*rest, moved) if group)
        missing = None if bins.missing is None else len(groups) + len(bins.special)
        if MISSING in listed and moved:
            missing = len(groups) - 1
        elif MISSING not in listed and bins.missing_code < bins.regular and rest[bins.missing_code]:
            missing = groups.index(rest[bins.missing_code])
        return self._use(replace(bins, groups=groups, missing=missing))

    def save(self, path: str | os.PathLike[str], all_columns: bool = False) -> None:
        """Save the bins as JSON, to be used later as `OptimalBinner(given=load_bins(path))`.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        all_columns : bool, default False
            Whether to save every binned column. By default only the edited ones are saved, with
            any that the binner had as `given`.
        """
        names = self._fitted.columns_ if all_columns else self._edited
        save_bins([self.bins(name) for name in names], path)

    def _column(self, name: str) -> BinnedColumn:
        """A column's bins; for one that binning left out, a single bin to start from."""
        if name not in self._fitted.dropped_:
            return self._fitted[name]
        plan = replace(self._fitted.plan(self._sample, name), named=True)
        cells = self._fitted.fine_column(self._sample, plan).cells
        return joined(cells, [range(cells.bins.regular)])

    def _numeric(self, column: str) -> NumericBins:
        if isinstance(bins := self._column(column).bins, DerivedBins):
            return bins.values
        if not isinstance(bins, NumericBins):
            raise DataError(
                f"{column!r} has no edges, as it does not hold numbers. Use regroup or merge."
            )
        return bins

    def _use(self, bins: Bins) -> pd.DataFrame:
        binned = given_bins(self._sample, bins)[0]
        binned = binned if bins.has_intervals else sorted_by_risk(binned)
        self._fitted.columns_[bins.name], self._edited[bins.name] = binned, binned.bins
        self._fitted.dropped_.pop(bins.name, None)
        return binned.table()


def _with_code_joined(bins: NumericBins, attribute: int, value: Any) -> NumericBins:
    """With a special attribute taken into the interval that holds a value."""
    # The value may be a code that was joined before.
    value = next((own.joins for own in bins.joined if value in own.codes), value)
    check_number(f"The value that a code of {bins.name!r} joins", value, -math.inf)
    special = list(bins.special)
    group = replace(as_group(special.pop(attribute - bins.regular)), joins=float(value))
    missing = bins.missing
    if missing is not None and missing >= attribute:
        missing = bins.locate(value) if missing == attribute else missing - 1
    return replace(bins, special=tuple(special), joined=(*bins.joined, group), missing=missing)
