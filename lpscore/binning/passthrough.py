"""No binning: each distinct value is an attribute."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from lpscore.arrays import Floats
from lpscore.binning.base import Binner
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.candidates import Distribution, candidate_edges
from lpscore.binning.cells import FineColumn
from lpscore.binning.plan import ColumnPlan
from lpscore.data.dask_sample import AnySample
from lpscore.data.sample import Sample
from lpscore.errors import DataError

# A column with more distinct values than this has plainly not been binned.
MOST_VALUES = 500


class PassthroughBinner(Binner):
    """Makes each distinct value an attribute, in no order."""

    _for_all: ClassVar[Mapping[str, Any]] = {"lists_all": True, "finds_codes": False}

    def __init__(self) -> None:
        self.special = self.fixed = self.given = self.crosses = self.bad_label = None
        self.categorical = self.numeric = self.valid = None
        self.weights = "sampling"

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        _check_size(plan.name, column.distinct)
        return candidate_edges(column, column.distinct)

    def _arrange(self, cells: BinnedColumn, sample: Sample) -> BinnedColumn:
        _check_size(cells.name, cells.bins.regular)
        return cells

    def join(self, fine: FineColumn, sample: Sample, plan: ColumnPlan) -> BinnedColumn:
        locked = frozenset(range(1, fine.cells.bins.regular))
        return replace(fine.cells, ordered=False, locked=locked)


def _check_size(name: str, values: int) -> None:
    if values > MOST_VALUES:
        raise DataError(
            f'{name!r} has {values:,} distinct values, and binner="passthrough" takes at most '
            f"{MOST_VALUES}. Use a binner, or drop the column."
        )
