"""Bins of maximum information value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lpscore.arrays import Floats, Ints
from lpscore.binning.base import Binner
from lpscore.binning.binned import BinnedColumn, Binning
from lpscore.binning.candidates import Distribution, candidate_edges, extra_digits, on_grid
from lpscore.binning.categories import by_risk
from lpscore.binning.cells import FineColumn, joined, runs, with_missing_merged
from lpscore.binning.formulas import Formula
from lpscore.binning.partition import TRENDS, Cells, Limits, Partition, best_partition
from lpscore.binning.plan import ColumnPlan, listed_numbers
from lpscore.binning.planning import Steering, by_column, listed_by_column
from lpscore.binning.special import Special
from lpscore.card.bins import Bins
from lpscore.card.column_bins import NumericBins
from lpscore.checks import check_choice, check_number
from lpscore.data.columns import as_categories
from lpscore.data.dask_sample import AnySample
from lpscore.data.frames import find_column
from lpscore.data.sample import Sample
from lpscore.errors import DataError
from lpscore.limits import fewest_rows_in_bin, rare_rows

type PerColumn[Value] = Value | Mapping[str, Value]

# The partition holds every run of cells in every period, so its memory grows with the periods and
# with the square of the candidates. 120 periods are ten years of months.
MOST_CANDIDATES, MOST_PERIODS = 500, 120
_SHARE, _COUNT = partial(check_number, low=0, high=1), partial(check_number, low=1, whole=True)
# What "auto" stands for at each size.
_AUTO = {"compact": {"trend": "one_turn", "max_bins": 8}, "full": {"trend": "auto", "max_bins": 16}}
# Each setting that may differ by column: its default, and its check.
_SETTINGS: dict[str, tuple[Any, Any]] = {
    "trend": ("auto", partial(check_choice, allowed=("auto", "one_turn", "monotone", *TRENDS))),
    "min_bins": (1, _COUNT),
    "max_bins": ("auto", lambda name, value: value == "auto" or _COUNT(name, value)),
    "min_rows": (None, partial(check_number, low=0)),
    "min_share": (None, _SHARE),
    "max_share": (None, _SHARE),
    "max_spread": (None, _SHARE),
    "min_bads": (0, partial(check_number, low=0)),
    "min_rate_gap": (0, _SHARE),
    "significance": (None, partial(check_number, low=1e-12, high=1)),
    "candidates": (50, partial(check_number, low=2, high=MOST_CANDIDATES, whole=True)),
    "grid": (None, partial(check_number, low=1e-12)),
    "merge_missing": (False, lambda name, value: None),
}


class OptimalBinner(Binner):
    """Bin each column for the greatest information value (IV) that your limits allow.

    This is the default binner of every estimator, and also a scikit-learn transformer to weight
    of evidence. Among the candidate edges its answer is exact. Intervals hold their lower edge
    and not their upper one. Categories are sorted by bad rate, and neighbours in that order are
    grouped. Dates, identifiers and constant columns are left out.

    Each setting from `trend` to `merge_missing` takes one value for all columns, or a dict by
    column. The limits apply to the bins of ordinary values: missing values, special codes and
    rare categories get attributes of their own.

    Parameters
    ----------
    size : {"compact", "full"}, optional
        "compact" prefers round edges, and lowers what "auto" means for `trend` and `max_bins`. By
        default it follows the `size` of an `LPScorecard`, and is "full" anywhere else.
    trend : str or dict, default "auto"
        How the bad rate must move as the value rises: "rising", "falling", "monotone" (either
        of those), "peak", "valley", "two_turns" or "free". "auto" allows each turn that gains
        more IV than noise would, and "one_turn" allows at most one such turn, as "auto" does in
        compact bins.
    min_bins : int or dict, default 1
        The fewest bins.
    max_bins : int, "auto", None or dict, default "auto"
        The most bins. "auto" is 16, or 8 in compact bins. None sets no limit.
    min_rows : float or dict, optional
        The fewest rows in a bin. If neither this nor `min_share` is given, it is 0.3% of the
        rows, kept between 30 and 500 and never above a tenth of the rows. A column in which
        nearly all rows agree, such as a rare flag or count, may then still split off the rest.
    min_share : float or dict, optional
        The smallest share of all rows that a bin may hold, from 0 to 1.
    max_share : float or dict, optional
        The largest share of all rows that a bin may hold, from 0 to 1.
    max_spread : float or dict, optional
        The most by which the shares of the largest and the smallest bin may differ. This needs
        a mixed-integer program that can take seconds for a column, so lower `candidates` if you
        set it for many.
    min_bads : float or dict, default 0
        The fewest bads in a bin.
    min_rate_gap : float or dict, default 0
        The least difference in bad rate between neighbouring bins; 0.01 is one percentage
        point.
    significance : float or dict, optional
        The level, such as 0.05, at which the bad rates of neighbouring bins must differ in a
        two-sided test.
    candidates : int or dict, default 50
        How many quantiles the edges are chosen from, at most 500. Each is moved to a short
        number nearby, and the tails get a few more.
    grid : float or dict, optional
        A number of which every edge must be a multiple.
    merge_missing : bool or dict, default False
        Whether missing values join the bin with the nearest bad rate, once the edges are
        chosen.
    keep : dict of {str: list of float}, optional
        For each column, edges that must be among its edges, such as a legal age.
    order : dict of {str: list}, optional
        For each column, all its categories in their natural order. It is then binned like a
        number.
    period : str, optional
        A column of time periods, with at most 120 distinct values. The trend must hold within
        each period. The column is not binned itself.
    total_bins : int, optional
        The most bins that all columns may have together. They go where they add most IV.
    special : list or dict, optional
        Codes that get attributes of their own, such as -7 for "never in arrears", or a word among
        numbers. Give one list for all columns, or by column a list or named groups:
        `{"x": [-7, -8], "z": {"no file": [-9, "No Hit"]}}`. In place of a code or of a group's
        list, `{"codes": [-7], "with": 80}` scores with the interval that holds 80. Undeclared
        codes far from a column's values are found too, unless its list is empty.
    fixed : dict of {str: list}, optional
        For each column, the edges or the groups of categories to use exactly, such as
        `{"age": [25, 35], "job": [["a", "b"], ["c"]]}`.
    given : list of Bins, optional
        Whole bins to use exactly, from `load_bins` or `BinEditor.bins`.
    crosses : list of (str, str), optional
        Pairs of columns. Each pair also makes one characteristic, named like "age x housing".
    derived : dict of {str: (str, str, str)}, optional
        New columns, each computed from two numeric ones by "/", "-" or "+", such as
        `{"ltv": ("amount", "/", "value")}`. Other settings and rules can name them.
    categorical : list of str, optional
        Columns whose numbers are codes and not amounts.
    numeric : list of str, optional
        Columns to read as numbers in spite of leading zeros, units or currency words.
    valid : dict of {str: (float, float)}, optional
        For each column, its lowest and highest possible value; None leaves an end open.
        Training rows outside the range are left out, and later ones count as unseen.
    bad_label : object, optional
        The value of `y` that means bad. It is needed unless that is 1 or True.
    weights : {"sampling", "frequency"}, default "sampling"
        What `sample_weight` means. Sampling weights restore the population, and each row stays
        one observation. A frequency weight of 3 is three copies of the row.

    Attributes
    ----------
    columns_ : dict
        For each characteristic that was kept, its bins with their counts. Read them with
        `table`.
    dropped_ : dict of {str: str}
        Why each of the other columns was left out.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : numpy.ndarray
        Their names, if the table had names.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> binner = lp.OptimalBinner(max_bins=4, special={"months_since_arrears": [-7, -8]})
    >>> table = binner.fit(X, y).table("utilisation")
    >>> table[["attribute", "count", "bad_rate", "woe"]].round(2)
          attribute   count  bad_rate   woe
    0  [-inf, 0.29)  1100.0      0.06  1.00
    1  [0.29, 0.61)  1110.0      0.12  0.24
    2  [0.61, 0.95)   673.0      0.27 -0.74
    3   [0.95, inf)   117.0      0.56 -1.98
    >>> list(binner.dropped_)
    ['applied_on']
    """

    def __init__(
        self,
        *,
        size: str | None = None,
        trend: PerColumn[str] = "auto",
        min_bins: PerColumn[int] = 1,
        max_bins: PerColumn[int | str | None] = "auto",
        min_rows: PerColumn[float | None] = None,
        min_share: PerColumn[float | None] = None,
        max_share: PerColumn[float | None] = None,
        max_spread: PerColumn[float | None] = None,
        min_bads: PerColumn[float] = 0,
        min_rate_gap: PerColumn[float] = 0,
        significance: PerColumn[float | None] = None,
        candidates: PerColumn[int] = 50,
        grid: PerColumn[float | None] = None,
        merge_missing: PerColumn[bool] = False,
        keep: Mapping[str, Sequence[float]] | None = None,
        order: Mapping[str, Sequence[Any]] | None = None,
        period: str | None = None,
        total_bins: int | None = None,
        special: Special | None = None,
        fixed: Mapping[str, Sequence[Any]] | None = None,
        given: Sequence[Bins] | None = None,
        crosses: Sequence[tuple[str, str]] | None = None,
        derived: Mapping[str, Formula] | None = None,
        categorical: Sequence[str] | None = None,
        numeric: Sequence[str] | None = None,
        valid: Mapping[str, tuple[float | None, float | None]] | None = None,
        bad_label: object = None,
        weights: str = "sampling",
    ) -> None:
        self.size = size
        self.trend = trend
        self.min_bins = min_bins
        self.max_bins = max_bins
        self.min_rows = min_rows
        self.min_share = min_share
        self.max_share = max_share
        self.max_spread = max_spread
        self.min_bads = min_bads
        self.min_rate_gap = min_rate_gap
        self.significance = significance
        self.candidates = candidates
        self.grid = grid
        self.merge_missing = merge_missing
        self.keep = keep
        self.order = order
        self.period = period
        self.total_bins = total_bins
        self.special = special
        self.fixed = fixed
        self.given = given
        self.crosses = crosses
        self.derived = derived
        self.categorical = categorical
        self.numeric = numeric
        self.valid = valid
        self.bad_label = bad_label
        self.weights = weights

    def _by_column(self, columns: Sequence[str]) -> dict[str, dict[str, Any]]:
        settings = super()._by_column(columns)
        if self.size is not None:
            check_choice("size", self.size, tuple(_AUTO))
        for name, (default, check) in _SETTINGS.items():
            value = getattr(self, name)
            if isinstance(value, Mapping):
                settings[name] = by_column(name, value, columns)
            for each in value.values() if isinstance(value, Mapping) else [value]:
                if each is not None or (default is not None and name != "max_bins"):
                    check(name, each)
        settings["keep"] = listed_by_column("keep", self.keep, columns)
        settings["order"] = listed_by_column("order", self.order, columns)
        if self.period is not None:
            reason = {str(self.period): "the time period"}
            settings["left_out"] = by_column("period", reason, columns)
        return settings

    def _also_read(self) -> list[str]:
        return [] if self.period is None else [self.period]

    def _size(self, plan: ColumnPlan) -> str:
        return str(plan.extra.get("size", self.size or "full"))

    def _setting(self, name: str, plan: ColumnPlan) -> Any:
        value = getattr(self, name)
        value = plan.extra.get(name, _SETTINGS[name][0] if isinstance(value, Mapping) else value)
        return _AUTO[self._size(plan)][name] if value == "auto" else value

    def _min_rows(self, sample: AnySample, plan: ColumnPlan, uncommon: float = np.inf) -> float:
        """`uncommon` counts the rows outside the column's largest cell."""
        rows = self._setting("min_rows", plan)
        if rows is None and self._setting("min_share", plan) is None:
            # If only those rows can be split off, there is no search to guard against.
            return min(fewest_rows_in_bin(sample.total), uncommon * (1 - 1e-9))
        return float(rows or 0)

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        share = self._setting("min_share", plan) or 0
        smallest = max(self._min_rows(sample, plan), share * sample.total * (1 - 1e-12))
        count, is_compact = self._setting("candidates", plan), self._size(plan) == "compact"
        edges = candidate_edges(column, count, smallest, rounder=is_compact)
        if (grid := self._setting("grid", plan)) is not None:
            edges = on_grid(column, edges, grid)
        return np.union1d(edges, _kept(plan)) if "keep" in plan.extra else edges

    def _arrange(self, cells: BinnedColumn, sample: Sample) -> BinnedColumn:
        return by_risk(cells, rare_rows(sample.total), shrunk=self.size == "compact")

    def problem(
        self, fine: FineColumn, sample: Sample, plan: ColumnPlan
    ) -> tuple[Cells, Limits, str]:
        """What to partition, within which limits and under which trend.

        :meta private:
        """
        column, size = fine.cells, fine.cells.bins.regular
        keep: tuple[int, ...] = ()
        if "keep" in plan.extra:
            if not isinstance(column.bins, NumericBins):
                raise DataError(f"`keep` needs numbers, but {plan.name!r} holds categories.")
            keep = tuple((np.searchsorted(column.bins.edges or (), _kept(plan)) + 1).tolist())
        periods = None
        if self.period is not None:
            codes, count = sample.remember("period", lambda: _periods(sample, str(self.period)))
            width = column.bins.size
            both = sample.count(codes * width + fine.codes(column), count * width)
            periods = np.reshape(both, (2, count, -1))[..., :size]
        max_share = self._setting("max_share", plan) or np.inf
        counts = column.counts[:size]
        limits = Limits(
            min_bins=self._setting("min_bins", plan),
            max_bins=self._setting("max_bins", plan),
            min_rows=self._min_rows(sample, plan, counts.sum() - counts.max()),
            min_weight=(self._setting("min_share", plan) or 0) * sample.population * (1 - 1e-12),
            max_weight=max_share * sample.population * (1 + 1e-12),
            min_bads=self._setting("min_bads", plan),
            min_rate_gap=self._setting("min_rate_gap", plan),
            significance=self._setting("significance", plan),
            keep=keep,
        )
        trend = plan.trend or self._setting("trend", plan)
        goods, bads = column.goods[:size], column.bads[:size]
        digits = None
        if self._size(plan) == "compact" and isinstance(column.bins, NumericBins):
            digits = np.append(0, extra_digits(column.bins.edges or ()))
        cells = Cells(goods, bads, sample.goods, sample.bads, periods, sample.factors, digits)
        return cells, limits, "falling" if column.trend == "by risk" else trend

    def _partition(
        self, cells: Cells, limits: Limits, trend: str, plan: ColumnPlan
    ) -> Partition | None:
        if (spread := self._setting("max_spread", plan)) is not None:
            from lpscore.binning.partition_mip import partition_by_mip

            population = float(np.dot(cells.factors, (cells.all_goods, cells.all_bads)))
            return partition_by_mip(cells, limits, trend, spread * population)
        if len(cells.goods) == 2 and trend in ("auto", "one_turn"):
            # Two values stay two attributes even where their bad rates agree.
            at_least_two = replace(limits, min_bins=max(limits.min_bins, 2))
            split = best_partition(cells, at_least_two, "monotone")
            return split or best_partition(cells, limits, "monotone")
        return best_partition(cells, limits, trend)

    def join(self, fine: FineColumn, sample: Sample, plan: ColumnPlan) -> BinnedColumn:
        cells, limits, trend = self.problem(fine, sample, plan)
        split = self._partition(cells, limits, trend, plan)
        if split is None and self._size(plan) == "compact":
            # The user's limits may ask for more bins or turns than a compact card has.
            return self.join(fine, sample, replace(plan, extra=plan.extra | {"size": "full"}))
        demands = {
            "min_bins": limits.min_bins > 1,
            "max_share": limits.max_weight < np.inf,
            "keep": limits.keep,
        }
        if split is None and (unmet := [name for name, is_set in demands.items() if is_set]):
            raise DataError(
                f"No bins of {plan.name!r} meet {' and '.join(unmet)} with the trend {trend!r} and "
                "the other limits. Loosen them for this column, or give it the trend 'free'."
            )
        trend = split.trend if split and fine.cells.trend != "by risk" else fine.cells.trend
        members = runs(split.cuts if split else (), len(cells.goods))
        return joined(replace(fine.cells, locked=frozenset(limits.keep)), members, trend=trend)

    def _finish(self, sample: Sample, plan: ColumnPlan, fine: FineColumn) -> BinnedColumn:
        binned = super()._finish(sample, plan, fine)
        return with_missing_merged(binned) if self._setting("merge_missing", plan) else binned

    def bin(
        self,
        sample: AnySample,
        steering: Steering | None = None,
        with_codes: bool = True,
        most: float = np.inf,
    ) -> Binning:
        if self.total_bins is not None:
            check_number("total_bins", self.total_bins, 1, whole=True)
            asked, binning = steering or {}, super().bin(sample, steering, with_codes=False)
            if sum(column.bins.regular for column in binning.columns) > self.total_bins:
                allotted = self._shared_out(sample, asked, binning)
                names = {*allotted, *asked}
                steering = {n: {**asked.get(n, {}), **allotted.get(n, {})} for n in names}
        return super().bin(sample, steering, with_codes, most)

    def _shared_out(self, sample: AnySample, steering: Steering, binning: Binning) -> Steering:
        """Each column's part of `total_bins`."""
        from lpscore.binning.partition_mip import share_out

        jobs, options, costs = self.jobs(sample, steering), [], []
        for column in binning.columns:
            (rows, plan), own = jobs[column.name], [(column.bins.regular, column.iv)]
            if column.trend not in ("fixed", "ranked"):
                cells, limits, trend = self.problem(self.fine_column(rows, plan), rows, plan)
                capped = [replace(limits, max_bins=k) for k in range(1, column.bins.regular + 1)]
                splits = [self._partition(cells, each, trend, plan) for each in capped]
                own = [(k, split.iv) for k, split in enumerate(splits, start=1) if split] or own
            options.append(own)
            # A column with one bin and nothing else is left out, and so takes none.
            is_alone = column.bins.size == column.bins.regular and column.trend != "fixed"
            costs.append([(0 if k == 1 and is_alone else k, iv) for k, iv in own])
        if (picks := share_out(costs, self.total_bins or 0)) is None:
            least = sum(min(own)[0] for own in costs)
            raise DataError(f"total_bins is {self.total_bins}, but the other limits need {least}.")
        chosen = zip(binning.columns, options, picks, strict=True)
        return {column.name: {"max_bins": max(own[pick][0], 1)} for column, own, pick in chosen}


def _kept(plan: ColumnPlan) -> tuple[float, ...]:
    return listed_numbers(plan.extra["keep"], f"The kept edges of {plan.name!r}")


def _periods(sample: Sample, name: str) -> tuple[Ints, int]:
    column = as_categories(find_column(sample.frame, name))
    if len(column.values) > MOST_PERIODS:
        raise DataError(
            f"The period {name!r} has {len(column.values):,} values, and the most is "
            f"{MOST_PERIODS}. Group them, into quarters for example."
        )
    return column.codes + 1, len(column.values) + 1
