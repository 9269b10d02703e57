"""Look at bins, compare alternatives and correct them by hand."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from lpscore.binning.alternatives import alternatives
from lpscore.binning.base import Binner, fitted_on
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.categories import sorted_by_risk
from lpscore.binning.cells import given_bins, joined
from lpscore.binning.optimal import OptimalBinner
from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.bins_format import save_bins
from lpscore.checks import one_or_many
from lpscore.data.frames import Table
from lpscore.data.values import MISSING, key_of
from lpscore.errors import DataError, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BinEditor:
    """Bins a sample, then lets you change the bins. Each edit gives the column's new table.

    Pass `editor.binner` to an estimator: it keeps the edited columns exactly.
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
        self._fitted, self._sample, _ = fitted_on(
            binner or OptimalBinner(), X, y, sample_weight, weights
        )
        self._edited = {bins.name: bins for bins in self._fitted.given or ()}

    @property
    def binner(self) -> Binner:
        """An unfitted binner with the first one's settings and the edited bins."""
        copy: Binner = clone(self._fitted)
        copy.given = list(self._edited.values())
        return copy

    def table(self, column: str | None = None) -> pd.DataFrame:
        """Counts, bad rate, WoE and IV for one column or all."""
        return self._fitted.table(column)

    def bins(self, column: str) -> Bins:
        """A column's bins as they are now."""
        return self._fitted[column].bins

    def plot(self, column: str | None = None) -> "Figure":
        """Counts, bad rate and WoE for one column or all."""
        return self._fitted.plot(column)

    def alternatives(self, column: str, folds: int = 5) -> pd.DataFrame:
        """The best bins by shape and number, with their IV in and out of sample."""
        binner = (
            self._fitted
            if isinstance(self._fitted, OptimalBinner)
            else OptimalBinner(
                **{n: getattr(self._fitted, n) for n in ("special", "categorical", "numeric")}
            )
        )
        return alternatives(binner, self._sample, column, folds)

    def set_edges(self, column: str, edges: Sequence[float]) -> pd.DataFrame:
        """Use these edges, such as those of an alternative."""
        bins = self._numeric(column)
        new = replace(bins, edges=tuple(map(float, edges)), missing=None)
        missing = bins.missing
        if missing is not None and missing < bins.regular:
            # Gaps stay with the values that they were merged with.
            missing = new.locate([bins.valid[0], *(bins.edges or ())][missing])
        elif missing is not None:
            missing += new.regular - bins.regular
        return self._use(replace(new, missing=missing))

    def split(self, column: str, at: float) -> pd.DataFrame:
        """Add an edge."""
        return self.set_edges(column, sorted([*(self._numeric(column).edges or ()), float(at)]))

    def move_edge(self, column: str, old: float, new: float) -> pd.DataFrame:
        """Move an edge."""
        edges = self._numeric(column).edges or ()
        if old not in edges:
            raise DataError(
                f"{column!r} has no edge at {old!r}; its edges are {listing(edges, 30)}."
            )
        return self.set_edges(column, sorted(new if edge == old else edge for edge in edges))

    def merge(self, column: str, first: Any, second: Any) -> pd.DataFrame:
        """Join the attributes of two values, and any intervals between. One may be MISSING."""
        binned = self._column(column)
        bins = binned.bins
        if MISSING in (first, second):
            return self._use(
                replace(bins, missing=bins.locate(second if first is MISSING else first))
            )
        low, high = sorted([bins.locate(first), bins.locate(second)])
        if high >= bins.regular:
            raise DataError(
                f"A special code of {column!r} cannot be merged. Take it out of `special`."
            )
        both = list(range(low, high + 1)) if isinstance(bins, NumericBins) else sorted({low, high})
        members = sorted([both, *([code] for code in range(bins.regular) if code not in both)])
        return self._use(joined(binned, members).bins)

    def regroup(self, column: str, categories: Iterable[Any]) -> pd.DataFrame:
        """Take these categories out of their groups, and make them one."""
        bins = self._column(column).bins
        if not isinstance(bins, CategoryBins):
            raise DataError(f"{column!r} does not hold categories. Use split, merge or move_edge.")
        listed = one_or_many(categories)
        keys = {
            key_of(value)
            for value in listed
            if value is not MISSING and bins.locate(value) < bins.regular
        }
        moved = tuple(
            sorted(label for group in bins.groups for label in group if key_of(label) in keys)
        )
        rest = [tuple(label for label in group if label not in moved) for group in bins.groups]
        groups = tuple(group for group in (*rest, moved) if group)
        missing = None if bins.missing is None else len(groups) + len(bins.special)
        if MISSING in listed and moved:
            missing = len(groups) - 1
        elif (
            MISSING not in listed
            and bins.missing is not None
            and bins.missing < bins.regular
            and rest[bins.missing]
        ):
            missing = groups.index(rest[bins.missing])
        return self._use(replace(bins, groups=groups, missing=missing))

    def save(self, path: str | os.PathLike[str], all_columns: bool = False) -> None:
        """Save the edited bins, or all. Use them with `OptimalBinner(given=load_bins(path))`."""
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
        if not isinstance(bins := self._column(column).bins, NumericBins):
            raise DataError(
                f"{column!r} has no edges, as it does not hold numbers. Use regroup or merge."
            )
        return bins

    def _use(self, bins: Bins) -> pd.DataFrame:
        binned = given_bins(self._sample, bins)[0]
        binned = binned if isinstance(bins, NumericBins) else sorted_by_risk(binned)
        self._fitted.columns_[bins.name], self._edited[bins.name] = binned, binned.bins
        self._fitted.dropped_.pop(bins.name, None)
        return binned.table()
