"""The customary binners: ChiMerge, equal size and equal width."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.special import chdtri

from lpscore.arrays import Floats
from lpscore.binning.base import Binner
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.candidates import Distribution, candidate_edges, shortest_between
from lpscore.binning.cells import FineColumn, joined, runs
from lpscore.binning.plan import ColumnPlan
from lpscore.card.bins import Bins
from lpscore.checks import check_number
from lpscore.data.dask_sample import AnySample
from lpscore.data.sample import Sample

_MOST_BINS = 500


class ChiMergeBinner(Binner):
    """Joins the most alike neighbours until all differ at `significance` and the limits hold.

    It starts from `candidates` quantiles. The other arguments are as for `OptimalBinner`.
    """

    def __init__(
        self,
        *,
        significance: float = 0.05,
        max_bins: int = 8,
        min_share: float = 0.02,
        candidates: int = 50,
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
        self.significance = significance
        self.max_bins = max_bins
        self.min_share = min_share
        self.candidates = candidates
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
        check_number("significance", self.significance, 1e-12, 1)
        check_number("max_bins", self.max_bins, 1, whole=True)
        check_number("min_share", self.min_share, 0, 1)
        check_number("candidates", self.candidates, 2, _MOST_BINS, whole=True)
        return super()._by_column(sample)

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        return candidate_edges(column, self.candidates)

    def join(self, fine: FineColumn, sample: Sample, plan: ColumnPlan) -> BinnedColumn:
        size = fine.cells.bins.regular
        cuts, critical = list(range(1, size)), chdtri(1, self.significance)
        while cuts:
            goods, bads = (
                np.add.reduceat(n[:size], [0, *cuts]) for n in (fine.cells.goods, fine.cells.bads)
            )
            rows = goods + bads
            margins = rows[:-1] * rows[1:] * (goods[:-1] + goods[1:]) * (bads[:-1] + bads[1:])
            chi_square = (
                (rows[:-1] + rows[1:])
                * (goods[:-1] * bads[1:] - goods[1:] * bads[:-1]) ** 2
                / np.maximum(margins, 1e-300)
            )
            if chi_square.min() >= critical and len(rows) <= self.max_bins:
                weight = sample.factors[0] * goods + sample.factors[1] * bads
                small = np.minimum(weight[:-1], weight[1:]) < self.min_share * sample.population
                if not small.any():
                    break
                chi_square[~small] = np.inf
            del cuts[int(chi_square.argmin())]
        return joined(fine.cells, runs(cuts, size))


class _CountedBinner(Binner):
    def __init__(
        self,
        *,
        bins: int = 10,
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
        self.bins = bins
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
        check_number("bins", self.bins, 2, _MOST_BINS, whole=True)
        return super()._by_column(sample)


class EqualSizeBinner(_CountedBinner):
    """Cuts numbers into `bins` of about equal weight. Each category that is not rare is a bin."""

    _for_all: ClassVar[Mapping[str, Any]] = {"by_population": True}

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        return candidate_edges(column, self.bins, stray=0.02)


class EqualWidthBinner(_CountedBinner):
    """Cuts numbers into `bins` of equal width. Each category that is not rare is a bin."""

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        finite = column.values[np.isfinite(column.values)].astype(np.float64)
        if not len(finite) or finite[0] == finite[-1]:
            return np.empty(0)
        edges, leeway = (
            np.linspace(finite[0], finite[-1], self.bins + 1)[1:-1],
            np.ptp(finite) / self.bins / 50,
        )
        return np.unique(shortest_between(edges - leeway, edges, edges + leeway))
