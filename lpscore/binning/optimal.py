"""Bins of maximum information value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from lpscore.arrays import Floats
from lpscore.binning.base import Binner, by_column
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.candidates import Distribution, candidate_edges
from lpscore.binning.cells import ColumnPlan, FineColumn, joined, runs
from lpscore.binning.partition import TRENDS, Cells, Limits, best_partition
from lpscore.data.columns import Categories
from lpscore.data.sample import Sample
from lpscore.errors import DataError
from lpscore.estimator import check_choice, check_number

Value = TypeVar("Value")
PerColumn = Value | Mapping[str, Value]

MOST_CANDIDATES = 500
_DEFAULTS = {
    "trend": "auto",
    "min_bins": 1,
    "max_bins": 12,
    "min_rows": None,
    "min_share": None,
    "min_bads": 0,
    "candidates": 50,
}


class OptimalBinner(Binner):
    """Finds each column's bins of greatest IV, exactly, and transforms it to their WoE.

    The limits take one value for all columns, or a dict by column. They bear on ordinary values:
    missing values and special codes are attributes of their own, however few.

    Args:
        trend: Of the bad rate as the value rises: "rising", "falling", "monotone", "peak",
            "valley", "two_turns" or "free". "auto" takes a turn only if it gains more than noise.
        min_bins: The fewest bins.
        max_bins: The most bins, or None.
        min_rows: The fewest rows in a bin. With neither this nor `min_share`: 1% of the rows,
            but from 30 to 500, and never more than a tenth.
        min_share: The smallest share of all rows in a bin.
        min_bads: The fewest bads in a bin.
        candidates: How many quantiles the edges are chosen from.
        special: For each column, the codes that are attributes of their own.
        fixed: For each column, its edges or its groups of categories, which are kept exactly.
        categorical: Columns whose numbers are codes.
        bad_label: The outcome that is bad, unless it is 1 or True.
    """

    def __init__(
        self,
        *,
        trend: PerColumn[str] = "auto",
        min_bins: PerColumn[int] = 1,
        max_bins: PerColumn[int | None] = 12,
        min_rows: PerColumn[float | None] = None,
        min_share: PerColumn[float | None] = None,
        min_bads: PerColumn[float] = 0,
        candidates: PerColumn[int] = 50,
        special: Mapping[str, Sequence[Any]] | None = None,
        fixed: Mapping[str, Sequence[Any]] | None = None,
        categorical: Sequence[str] | None = None,
        bad_label: object = None,
    ) -> None:
        self.trend = trend
        self.min_bins = min_bins
        self.max_bins = max_bins
        self.min_rows = min_rows
        self.min_share = min_share
        self.min_bads = min_bads
        self.candidates = candidates
        self.special = special
        self.fixed = fixed
        self.categorical = categorical
        self.bad_label = bad_label

    def _by_column(self, sample: Sample) -> dict[str, dict[str, Any]]:
        settings = super()._by_column(sample)
        for name in _DEFAULTS:
            value = getattr(self, name)
            if isinstance(value, Mapping):
                settings[name] = by_column(name, value, sample)
            for each in value.values() if isinstance(value, Mapping) else [value]:
                _check(name, each)
        return settings

    def _setting(self, name: str, plan: ColumnPlan) -> Any:
        value = getattr(self, name)
        return plan.extra.get(name, _DEFAULTS[name] if isinstance(value, Mapping) else value)

    def _min_rows(self, sample: Sample, plan: ColumnPlan, cells: int = 3) -> float:
        rows, share = self._setting("min_rows", plan), self._setting("min_share", plan)
        if rows is None and share is None:
            # A flag has only one split, so there is no search to guard against.
            return 0 if cells == 2 else min(max(sample.total / 100, 30), 500, sample.total / 10)
        return float(max(rows or 0, (share or 0) * sample.total * (1 - 1e-12)))

    def _edges(self, column: Distribution, sample: Sample, plan: ColumnPlan) -> Floats:
        return candidate_edges(
            column, self._setting("candidates", plan), self._min_rows(sample, plan)
        )

    def _join(self, fine: FineColumn, sample: Sample, plan: ColumnPlan) -> BinnedColumn:
        size = fine.cells.bins.regular
        cells = Cells(fine.cells.goods[:size], fine.cells.bads[:size], sample.goods, sample.bads)
        limits = Limits(
            min_bins=self._setting("min_bins", plan),
            max_bins=self._setting("max_bins", plan),
            min_rows=self._min_rows(sample, plan, size),
            min_bads=self._setting("min_bads", plan),
        )
        by_risk = isinstance(fine.source, Categories) and plan.order is None
        trend = "falling" if by_risk else plan.trend or self._setting("trend", plan)
        if size == 2 and trend == "auto" and limits.min_bins == 1:
            split = best_partition(cells, replace(limits, min_bins=2), "monotone")
        else:
            split = best_partition(cells, limits, trend)
        if split is None and limits.min_bins > 1:
            raise DataError(
                f"{plan.name!r} cannot make {limits.min_bins} bins within the other limits. "
                "Lower min_bins or loosen them."
            )
        members = runs(split.cuts if split else (), size)
        return joined(
            fine.cells, members, trend=split.trend if split and not by_risk else "by risk"
        )


def _check(name: str, value: Any) -> None:
    if name == "trend":
        check_choice(name, value, ("auto", "monotone", *TRENDS))
    elif name == "candidates":
        check_number(name, value, 2, MOST_CANDIDATES, whole=True)
    elif value is None and name in ("max_bins", "min_rows", "min_share"):
        return
    elif name.endswith("_bins"):
        check_number(name, value, 1, whole=True)
    elif name == "min_share":
        check_number(name, value, 0, 1)
    else:
        check_number(name, value, 0)
