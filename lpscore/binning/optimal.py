"""Bins of maximum information value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from lpscore.arrays import Floats, Ints
from lpscore.binning.base import Binner, Steering, by_column, listed_by_column
from lpscore.binning.binned import BinnedColumn, Binning
from lpscore.binning.candidates import Distribution, candidate_edges, on_grid
from lpscore.binning.cells import FineColumn, joined, runs, with_missing_merged
from lpscore.binning.partition import TRENDS, Cells, Limits, Partition, best_partition
from lpscore.binning.plan import ColumnPlan, listed_numbers
from lpscore.card.bins import Bins, NumericBins
from lpscore.checks import check_choice, check_number
from lpscore.data.columns import as_categories
from lpscore.data.dask_sample import AnySample
from lpscore.data.frames import find_column
from lpscore.data.sample import Sample
from lpscore.errors import DataError

Value = TypeVar("Value")
PerColumn: TypeAlias = Value | Mapping[str, Value]

MOST_CANDIDATES, MOST_PERIODS = 500, 120
_SHARE, _COUNT = partial(check_number, low=0, high=1), partial(check_number, low=1, whole=True)
# Each setting that may differ by column: its default, and its check.
_SETTINGS: dict[str, tuple[Any, Any]] = {
    "trend": ("auto", partial(check_choice, allowed=("auto", "one_turn", "monotone", *TRENDS))),
    "min_bins": (1, _COUNT),
    "max_bins": (16, _COUNT),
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
    """Finds each column's bins of greatest IV, exactly, and transforms it to their WoE.

    The settings up to `merge_missing` take one value for all columns, or a dict by column. Limits
    bear on ordinary values: missing values and special codes are attributes of their own.

    Args:
        trend: Of the bad rate as the value rises: "rising", "falling", "monotone", "peak",
            "valley", "two_turns" or "free". "auto" takes each turn that gains more than noise,
            and "one_turn" at most one.
        min_bins: The fewest bins.
        max_bins: The most bins, or None.
        min_rows: The fewest rows in a bin. With neither this nor `min_share`: 0.3% of the rows,
            but from 30 to 500, and never more than a tenth.
        min_share: The smallest share of all rows in a bin.
        max_share: The largest share of all rows in a bin.
        max_spread: The most that the largest and the smallest bin's shares may differ.
        min_bads: The fewest bads in a bin.
        min_rate_gap: The least difference in bad rate between neighbours.
        significance: Neighbours' bad rates must differ at this level, by a two-sided test.
        candidates: How many quantiles the edges are chosen from.
        grid: Edges are multiples of this.
        merge_missing: Put missing values in the bin with the nearest bad rate.
        keep: For each column, edges that must be among its edges.
        order: For each column, all its categories in their natural order.
        period: A column of time periods. The trend must hold in each, and it is not binned itself.
        total_bins: The most bins that all columns may have together.
        special: For each column, the codes or words that are attributes of their own.
        fixed: For each column, its edges or its groups of categories, which are kept exactly.
        given: Whole bins that are kept exactly, from `BinEditor` or `load_bins`.
        crosses: Pairs of columns, each of which also makes one characteristic.
        categorical: Columns whose numbers are codes.
        numeric: Columns to read as numbers, through leading zeros, units and currency words.
        valid: For each column, its lowest and highest possible value. One outside is never seen.
        bad_label: The outcome that is bad, unless it is 1 or True.
        weights: What `sample_weight` means: "sampling" or "frequency".
    """

    def __init__(
        self,
        *,
        trend: PerColumn[str] = "auto",
        min_bins: PerColumn[int] = 1,
        max_bins: PerColumn[int | None] = 16,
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
        special: Mapping[str, Sequence[Any]] | None = None,
        fixed: Mapping[str, Sequence[Any]] | None = None,
        given: Sequence[Bins] | None = None,
        crosses: Sequence[tuple[str, str]] | None = None,
        categorical: Sequence[str] | None = None,
        numeric: Sequence[str] | None = None,
        valid: Mapping[str, tuple[float | None, float | None]] | None = None,
        bad_label: object = None,
        weights: str = "sampling",
    ) -> None:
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
        self.categorical = categorical
        self.numeric = numeric
        self.valid = valid
        self.bad_label = bad_label
        self.weights = weights

    def _by_column(self, sample: AnySample) -> dict[str, dict[str, Any]]:
        settings = super()._by_column(sample)
        for name, (default, check) in _SETTINGS.items():
            value = getattr(self, name)
            if isinstance(value, Mapping):
                settings[name] = by_column(name, value, sample)
            for each in value.values() if isinstance(value, Mapping) else [value]:
                if each is not None or (default is not None and name != "max_bins"):
                    check(name, each)
        settings |= {
            name: listed_by_column(name, getattr(self, name), sample) for name in ("keep", "order")
        }
        if self.period is not None:
            settings["left_out"] = by_column(
                "period", {str(self.period): "the time period"}, sample
            )
        return settings

    def _also_read(self) -> list[str]:
        return [] if self.period is None else [self.period]

    def _setting(self, name: str, plan: ColumnPlan) -> Any:
        value = getattr(self, name)
        return plan.extra.get(name, _SETTINGS[name][0] if isinstance(value, Mapping) else value)

    def _min_rows(self, sample: AnySample, plan: ColumnPlan, cells: int = 3) -> float:
        rows = self._setting("min_rows", plan)
        if rows is None and self._setting("min_share", plan) is None:
            # A flag has only one split, so there is no search to guard against.
            return 0 if cells == 2 else min(max(0.003 * sample.total, 30), 500, sample.total / 10)
        return float(rows or 0)

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        share = self._setting("min_share", plan) or 0
        smallest = max(self._min_rows(sample, plan), share * sample.total * (1 - 1e-12))
        edges = candidate_edges(column, self._setting("candidates", plan), smallest)
        if (grid := self._setting("grid", plan)) is not None:
            edges = on_grid(column, edges, grid)
        return np.union1d(edges, _kept(plan)) if "keep" in plan.extra else edges

    def problem(
        self, fine: FineColumn, sample: Sample, plan: ColumnPlan
    ) -> tuple[Cells, Limits, str]:
        """What to partition, within which limits and under which trend."""
        column, size = fine.cells, fine.cells.bins.regular
        keep: tuple[int, ...] = ()
        if "keep" in plan.extra:
            if not isinstance(column.bins, NumericBins):
                raise DataError(f"`keep` needs numbers, but {plan.name!r} holds categories.")
            keep = tuple((np.searchsorted(column.bins.edges or (), _kept(plan)) + 1).tolist())
        periods = None
        if self.period is not None:
            codes, count = sample.remember("period", lambda: _periods(sample, str(self.period)))
            both = sample.count(
                codes * column.bins.size + fine.codes(column), count * column.bins.size
            )
            periods = np.reshape(both, (2, count, -1))[..., :size]
        max_bins = self._setting("max_bins", plan)
        if "max_attributes" in plan.extra:
            max_bins = max(
                min(max_bins or size, plan.extra["max_attributes"] - (column.bins.size - size)), 1
            )
        limits = Limits(
            min_bins=self._setting("min_bins", plan),
            max_bins=max_bins,
            min_rows=self._min_rows(sample, plan, size),
            min_weight=(self._setting("min_share", plan) or 0) * sample.population * (1 - 1e-12),
            max_weight=(self._setting("max_share", plan) or np.inf)
            * sample.population
            * (1 + 1e-12),
            min_bads=self._setting("min_bads", plan),
            min_rate_gap=self._setting("min_rate_gap", plan),
            significance=self._setting("significance", plan),
            keep=keep,
        )
        trend = (
            "falling" if column.trend == "by risk" else plan.trend or self._setting("trend", plan)
        )
        return (
            Cells(
                column.goods[:size],
                column.bads[:size],
                sample.goods,
                sample.bads,
                periods,
                sample.factors,
            ),
            limits,
            trend,
        )

    def _partition(
        self, cells: Cells, limits: Limits, trend: str, plan: ColumnPlan
    ) -> Partition | None:
        if (spread := self._setting("max_spread", plan)) is not None:
            from lpscore.binning.partition_mip import partition_by_mip

            return partition_by_mip(
                cells,
                limits,
                trend,
                spread * float(np.dot(cells.factors, (cells.all_goods, cells.all_bads))),
            )
        if len(cells.goods) == 2 and trend == "auto":
            # Two values stay two attributes even where their bad rates agree.
            split = best_partition(
                cells, replace(limits, min_bins=max(limits.min_bins, 2)), "monotone"
            )
            return split or best_partition(cells, limits, "monotone")
        return best_partition(cells, limits, trend)

    def join(self, fine: FineColumn, sample: Sample, plan: ColumnPlan) -> BinnedColumn:
        cells, limits, trend = self.problem(fine, sample, plan)
        split = self._partition(cells, limits, trend, plan)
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
        return joined(
            replace(fine.cells, locked=frozenset(limits.keep)),
            runs(split.cuts if split else (), len(cells.goods)),
            trend=trend,
        )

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
                steering = {
                    name: {**asked.get(name, {}), **allotted.get(name, {})}
                    for name in {*allotted, *asked}
                }
        return super().bin(sample, steering, with_codes, most)

    def _shared_out(self, sample: AnySample, steering: Steering, binning: Binning) -> Steering:
        """Each column's part of `total_bins`."""
        from lpscore.binning.partition_mip import share_out

        jobs, options = self._jobs(sample, steering), []
        for column in binning.columns:
            (rows, plan), own = jobs[column.name], [(column.bins.regular, column.iv)]
            if column.trend not in ("fixed", "ranked"):
                cells, limits, trend = self.problem(self.fine_column(rows, plan), rows, plan)
                splits = [
                    (k, self._partition(cells, replace(limits, max_bins=k), trend, plan))
                    for k in range(1, column.bins.regular + 1)
                ]
                own = [(k, split.iv) for k, split in splits if split] or own
            options.append(own)
        # A column with one bin and nothing else is left out, and so takes none.
        lone = [
            column.bins.size == column.bins.regular and column.trend != "fixed"
            for column in binning.columns
        ]
        priced = [
            [(0 if k == 1 and alone else k, iv) for k, iv in own]
            for own, alone in zip(options, lone, strict=True)
        ]
        if (picks := share_out(priced, self.total_bins or 0)) is None:
            least = sum(min(own)[0] for own in priced)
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
