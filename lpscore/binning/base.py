"""What all binners share: carrying out each column's plan, and giving tables and WoE."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from lpscore.arrays import Floats, Ints
from lpscore.binning.binned import BinnedColumn, Binning
from lpscore.binning.candidates import Distribution
from lpscore.binning.categories import by_risk, in_groups, ranked, sorted_by_risk
from lpscore.binning.cells import (
    FineColumn,
    category_cells,
    given_bins,
    numeric_cells,
    read_source,
    with_missing,
)
from lpscore.binning.condensed import condensed
from lpscore.binning.crossing import crossed_cells
from lpscore.binning.formulas import (
    as_derived,
    as_plain,
    blank_of,
    computed,
)
from lpscore.binning.plan import ColumnPlan
from lpscore.binning.planning import Planner, Steering
from lpscore.binning.special import check_given, warn_of_unused_words
from lpscore.binning.unusable import NO_SPLIT, LeftOutError
from lpscore.binning.validity import within_limits
from lpscore.data.columns import Categories
from lpscore.data.dask_frames import by_partition, only_columns
from lpscore.data.dask_sample import AnySample
from lpscore.data.frames import Table, as_frame, find_name, is_dask
from lpscore.data.sample import Sample, read_sample
from lpscore.data.weights import meaning_of
from lpscore.errors import DataError
from lpscore.estimator import TableEstimator
from lpscore.limits import MOST_ATTRIBUTES, RARE_ROWS, rare_rows
from lpscore.memo import Remembers
from lpscore.threads import in_threads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Jobs = dict[str, tuple[Sample, ColumnPlan]]
# Fits of one table, whose binners differ only in `size` and in what reaches the plans, may set
# this. It keeps each column's last bins, so that only those that were changed are binned again.
LAST_BINS: ContextVar[Remembers | None] = ContextVar("last_bins", default=None)


class Binner(Planner, TransformerMixin, TableEstimator):
    """Bins each column and transforms it to its weight of evidence."""

    bad_label: object
    weights: str

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the bins of every column.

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
            The fitted binner.
        """
        sample = self._read(X, y, sample_weight, self.bad_label, self.weights)
        self.bin(self.evidence(sample), with_codes=False)
        return self

    def evidence[SomeSample: AnySample](
        self, sample: SomeSample, steering: Steering | None = None
    ) -> SomeSample:
        """The sample as it is binned and fitted: its valid rows, weighted by what they prove.

        :meta private:
        """
        if self.valid or self.given or any("given" in own for own in (steering or {}).values()):
            sample = within_limits(sample, self.plans(sample, steering or {}))
        return cast("SomeSample", sample.evidence)

    def bin(
        self,
        sample: AnySample,
        steering: Steering | None = None,
        with_codes: bool = True,
        most: float = np.inf,
    ) -> Binning:
        """Fit on a checked sample, and give each row's attributes too if they are in memory.

        It stops with an error as soon as there are more than `most` attributes.

        :meta private:
        """
        jobs = self.jobs(sample, steering or {})
        binning = self.binning_of(jobs, with_codes and isinstance(sample, Sample), most)
        self.columns_ = {binned.name: binned for binned in binning.columns}
        self.dropped_ = binning.dropped
        if self.special is not None and not isinstance(self.special, Mapping):
            warn_of_unused_words(self.special, [binned.bins for binned in binning.columns])
        if not hasattr(self, "n_features_in_"):
            self._note_columns(sample, named=True)
        return binning

    def binning_of(self, jobs: Jobs, with_codes: bool, most: float = np.inf) -> Binning:
        """Bin some columns, and leave the binner as it is.

        :meta private:
        """
        # Work grows with the square of one column's attributes, so those have a limit too.
        totals, memo = np.zeros(2), LAST_BINS.get()

        def bin_one(job: tuple[Sample, ColumnPlan]) -> tuple[BinnedColumn, Ints] | str:
            work: Callable[[], tuple[BinnedColumn, Ints] | str]
            work = partial(self._bin_one, *job, with_codes)
            if memo is not None:
                asked = repr(job[1]), getattr(self, "size", None), job[0].rows, with_codes
                work = partial(memo.remember_last, job[1].name, asked, work)
            result = work()
            if (blank := job[1].derived) is not None and not isinstance(result, str):
                result = as_derived(result, blank)
            size = 0 if isinstance(result, str) else result[0].bins.size
            totals[:] += size, size**2
            if most < np.inf and (totals > (most, MOST_ATTRIBUTES**2)).any():
                raise DataError(
                    f"The columns make more than {most if totals[0] > most else MOST_ATTRIBUTES:,} "
                    "attributes, which is the limit for this fit. Use fewer bins, or drop weak "
                    "columns first, as IVSelector does."
                )
            return result

        rows = max((sample.rows for sample, _ in jobs.values()), default=0)
        results = dict(zip(jobs, in_threads(bin_one, jobs.values(), rows), strict=True))
        kept = [result for result in results.values() if not isinstance(result, str)]
        dropped = {name: result for name, result in results.items() if isinstance(result, str)}
        return Binning([own for own, _ in kept], [own for _, own in kept if with_codes], dropped)

    def _bin_one(
        self, sample: Sample, plan: ColumnPlan, with_codes: bool
    ) -> tuple[BinnedColumn, Ints] | str:
        """The bins and each row's attribute, or why the column is left out."""
        if plan.given is not None:
            if plan.special and not plan.for_all:
                check_given(plan.given.parts[0], plan.special)
            return given_bins(sample, plan.given)
        try:
            fine = self.fine_column(sample, plan)
            binned = self._finish(sample, plan, fine)
            binned = replace(binned, is_steered=self._is_steered(sample, plan, fine, binned))
            binned = with_missing(binned) if plan.keep_missing else binned
        except LeftOutError as reason:
            return str(reason)
        binned = replace(binned, factors=sample.factors)
        return binned, fine.codes(binned) if with_codes else np.empty(0, np.uint8)

    def _is_steered(
        self, sample: Sample, plan: ColumnPlan, fine: FineColumn, binned: BinnedColumn
    ) -> bool:
        if plan.trend in (None, "free") and plan.ranking is None:
            return False
        plain = replace(plan, trend=None, ranking=None)
        try:
            if plan.ranking is None:
                return self._finish(sample, plain, fine).bins != binned.bins
            # An order that groups the rows as their risk would is only a constraint on points.
            unranked = self._finish(sample, plain, self.fine_column(sample, plain))
            return _contents(unranked) != _contents(binned)
        except LeftOutError, DataError:
            return True

    def jobs(
        self, sample: AnySample, steering: Steering, only: Collection[str] | None = None
    ) -> Jobs:
        """Each plan, or `only` some, with a sample in memory that has all it needs.

        :meta private:
        """
        plans = self.plans(sample, steering)
        jobs = self._in_memory(sample, [p for p in plans if not p.is_computed])
        if computing := [p for p in plans if p.is_computed and (only is None or p.name in only)]:
            names = {name for p in computing if p.formula for name in p.formula[::2]}
            operands = {name: own for name in names if (own := self.cells(*jobs[name]))}
            blanks = [blank_of(p, {n: own.bins for n, own in operands.items()}) for p in computing]
            rows = computed(sample, blanks, self._also_read())
            jobs |= self._in_memory(rows, list(map(as_plain, computing, blanks, strict=True)))
        return {p.name: jobs[p.name] for p in plans if only is None or p.name in only}

    def _in_memory(self, sample: AnySample, plans: list[ColumnPlan]) -> Jobs:
        if isinstance(sample, Sample):
            return {plan.name: (sample, plan) for plan in plans}

        def cut(column: Distribution, plan: ColumnPlan) -> Floats:
            return self._edges(column, sample, plan)

        # A sample serves one fit, whose calls differ only in limits that leave the cells alone.
        found = sample.remember(self, lambda: condensed(sample, plans, cut, self._also_read()))
        pairs = zip(plans, found, strict=True)
        return {plan.name: (own, replace(plan, **pins)) for plan, (own, pins) in pairs}

    def cells(self, sample: Sample, plan: ColumnPlan) -> BinnedColumn | None:
        """The finest bins that a column could get, or None if it is no characteristic.

        :meta private:
        """
        try:
            if plan.given is not None:
                return given_bins(sample, plan.given)[0]
            return self.fine_column(sample, plan).cells
        except LeftOutError:
            return None

    def _also_read(self) -> list[str]:
        """The columns that bear on every other's bins."""
        return []

    def fine_column(self, sample: Sample, plan: ColumnPlan) -> FineColumn:
        """The column cut as finely as this binner considers.

        :meta private:
        """
        if plan.crossed is not None:
            return FineColumn(crossed_cells(sample, plan.name, plan.crossed), sample.frame)
        source, plan = read_source(sample, plan)
        if not isinstance(source, Categories):
            cells = numeric_cells(sample, plan, source, lambda d: self._edges(d, sample, plan))
            return FineColumn(cells, source)
        cells = category_cells(sample, plan, source)
        if plan.fixed is not None:
            return FineColumn(sorted_by_risk(in_groups(cells, plan.fixed, False)), source)
        if plan.ranking is not None:
            return FineColumn(ranked(cells, plan.ranking, RARE_ROWS), source)
        if plan.order is not None:
            return FineColumn(in_groups(cells, plan.order, True), source)
        return FineColumn(self._arrange(cells, sample), source)

    def _finish(self, sample: Sample, plan: ColumnPlan, fine: FineColumn) -> BinnedColumn:
        cells = fine.cells
        if plan.fixed is not None:
            return replace(cells, locked=frozenset(range(1, cells.bins.regular)), trend="fixed")
        if cells.bins.size == 1 and cells.bins.missing == 0:
            raise LeftOutError("all missing")
        if cells.bins.size == 1 and cells.bins.other == 0:
            raise LeftOutError("every category is too rare to judge")
        can_be_cut = cells.bins.regular > 1 or (cells.bins.regular == 1 and not _is_constant(fine))
        binned = self.join(fine, sample, plan) if can_be_cut and cells.trend != "ranked" else cells
        binned = replace(binned, cells=cells.bins.regular)
        if np.count_nonzero(binned.counts) == 1:
            single = np.count_nonzero(cells.counts) == 1 and _is_constant(fine)
            raise LeftOutError("constant" if single else NO_SPLIT)
        return binned

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        """The edges of a numeric column's cells."""
        raise NotImplementedError

    def _arrange(self, cells: BinnedColumn, sample: Sample) -> BinnedColumn:
        """The cells of a column whose categories have no given order."""
        return by_risk(cells, rare_rows(sample.total))

    def join(self, fine: FineColumn, sample: Sample, plan: ColumnPlan) -> BinnedColumn:
        """The final bins.

        :meta private:
        """
        return fine.cells

    def transform(self, X: Table) -> Table:
        """Replace each value by the weight of evidence (WoE) of its attribute.

        WoE is ln(share of goods / share of bads), so it is positive where an attribute is safer
        than average. A value that was never seen in training gets 0.

        Parameters
        ----------
        X : table
            Rows with the columns that were binned. It may be a Dask frame.

        Returns
        -------
        numpy.ndarray or Dask frame
            A row for each row of `X`, and a column for each name in `get_feature_names_out`.
            Call scikit-learn's `set_output(transform="pandas")` first to get a DataFrame.
        """
        check_is_fitted(self)
        columns = list(self.columns_.values())
        if not is_dask(X):
            return _woe(columns, self._frame(X))
        read, names = [part.name for c in columns for part in c.bins.parts], list(self.columns_)
        return by_partition(
            lambda own: pd.DataFrame(_woe(columns, as_frame(own)), own.index, names),
            only_columns(X, read),
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like of str, optional
            Names for the input columns. They are used only if `fit` was given a table without
            names.

        Returns
        -------
        numpy.ndarray of str
            The characteristics that were kept, crossed ones included.
        """
        check_is_fitted(self)
        names = list(self.columns_)
        if input_features is not None and not hasattr(self, "feature_names_in_"):
            given = {f"x{position}": name for position, name in enumerate(input_features)}
            names = [given.get(name, name) for name in names]
        return np.array(names, dtype=object)

    def __getitem__(self, name: str) -> BinnedColumn:
        check_is_fitted(self)
        if name in self.dropped_:
            raise KeyError(f"{name!r} was left out: {self.dropped_[name]}.")
        return self.columns_[find_name(name, list(self.columns_), "There are no bins for")]

    def table(self, name: str | None = None) -> pd.DataFrame:
        """Tabulate the attributes of one characteristic, or of all.

        Parameters
        ----------
        name : str, optional
            The characteristic. By default all are listed.

        Returns
        -------
        pandas.DataFrame
            A row for each attribute: its `characteristic` and `attribute` label, its `count`
            and `share` of the training rows, its `goods`, `bads` and `bad_rate`, its `woe`, and
            its part of the information value, `iv`.
        """
        check_is_fitted(self)
        tables = [self[each].table() for each in (self.columns_ if name is None else [name])]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def plot(self, name: str | None = None) -> Figure:
        """Plot each attribute's goods and bads, bad rate and WoE.

        Parameters
        ----------
        name : str, optional
            The characteristic. By default all are drawn, which works for up to 60.

        Returns
        -------
        matplotlib.figure.Figure
            Three panels for each characteristic.
        """
        from lpscore.reporting.bin_plots import plot_bins

        return plot_bins(self.table(name))

    def summary(self) -> pd.DataFrame:
        """List the columns by their information value, highest first.

        Returns
        -------
        pandas.DataFrame
            A row for each column or crossed pair, indexed by name: its `iv`, its number of
            `attributes`, the `trend` of its bad rate ("by risk" for categories sorted by it),
            and in `left_out` the reason if it was dropped.
        """
        check_is_fitted(self)
        rows = {name: (c.iv, c.bins.size, c.trend, "") for name, c in self.columns_.items()}
        rows |= {name: (0.0, 0, "", reason) for name, reason in self.dropped_.items()}
        headers = ["iv", "attributes", "trend", "left_out"]
        summary = pd.DataFrame(list(rows.values()), index=list(rows), columns=headers)
        return summary.sort_values("iv", ascending=False, kind="stable")


def _woe(columns: Sequence[BinnedColumn], frame: pd.DataFrame) -> Floats:
    woe = np.empty((len(columns), len(frame)))

    def fill(at: int) -> None:
        columns[at].woe_of(columns[at].bins.assign(frame), out=woe[at])

    in_threads(fill, range(len(columns)), len(frame))
    return woe.T


def _is_constant(fine: FineColumn) -> bool:
    if isinstance(fine.source, Categories):
        return len(set(fine.source.keys)) == 1
    return isinstance(fine.source, np.ndarray) and bool((fine.source == fine.source[0]).all())


def fitted_on(
    binner: Binner,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    weights: str | None = None,
) -> tuple[Binner, Sample, Binning]:
    """A fitted copy of a binner, with the sample and each row's attributes."""
    copy: Binner = clone(binner)
    copy.weights = meaning_of(weights, binner)
    sample = copy.evidence(read_sample(X, y, sample_weight, binner.bad_label, copy.weights))
    return copy, sample, copy.bin(sample)


def _contents(column: BinnedColumn) -> list[tuple[float, float]]:
    """Each attribute's goods and bads, whatever their order."""
    return sorted(zip(column.goods.round(6), column.bads.round(6), strict=True))
