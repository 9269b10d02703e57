"""A column's best bins under each shape and number of bins, side by side."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from lpscore.binning.binned import BinnedColumn
from lpscore.binning.categories import risk_groups
from lpscore.binning.cells import FineColumn, category_cells, joined, runs
from lpscore.binning.optimal import OptimalBinner
from lpscore.binning.partition import BinGraph, Cells, Limits, Partition, Partitions
from lpscore.binning.plan import ColumnPlan
from lpscore.binning.unusable import LeftOutError
from lpscore.card.woe import weight_of_evidence
from lpscore.checks import check_number
from lpscore.data.columns import Categories
from lpscore.data.sample import Sample
from lpscore.errors import DataError
from lpscore.limits import rare_rows

_SHAPES = {
    "monotone": ("rising", "falling"),
    "one turn": ("peak", "valley"),
    "two turns": ("two_turns",),
    "free": ("free",),
}


def _best_of_each(
    column: BinnedColumn, cells: Cells, limits: Limits
) -> Iterator[tuple[tuple[str, int], Partition]]:
    graph = BinGraph(cells, limits)
    # Categories that are sorted by risk have no other shape.
    for shape in ["monotone"] if column.trend == "by risk" else _SHAPES:
        partitions = Partitions(graph, trends := _SHAPES[shape])
        for bins in range(2, len(partitions.layers) + 1):
            if found := [split for trend in trends if (split := partitions.best(trend, bins))]:
                yield (shape, bins), max(found, key=lambda split: split.iv)


def _folds(
    fine: FineColumn, sample: Sample, plan: ColumnPlan, folds: int
) -> Iterator[tuple[BinnedColumn, BinnedColumn]]:
    """Training and test counts in the same cells. Categories are sorted by the training rows."""
    column, rare = fine.cells, 0.0
    if (is_sorted := column.trend == "by risk") and isinstance(fine.source, Categories):
        column, rare = category_cells(sample, plan, fine.source), rare_rows(sample.total)
    counts = np.stack([column.goods, column.bads])
    # Dealing out each cell's rows at random is a k-fold split that ignores the order of the rows.
    whole = np.ceil(counts).astype(np.int64)
    # The cells take their turns by size, so that renaming a category changes nothing.
    turns = np.lexsort(whole)
    dealt = np.random.default_rng(0).multinomial(whole[:, turns], [1 / folds] * folds)
    dealt = dealt[:, np.argsort(turns)]
    for held_out in np.moveaxis(dealt * (counts / np.maximum(whole, 1))[..., None], -1, 0):
        train, test = (BinnedColumn(column.bins, *own) for own in (counts - held_out, held_out))
        if is_sorted:
            members, _ = risk_groups(train, rare)
            train, test = joined(train, members), joined(test, members)
        yield train, test


def held_out_ivs(
    fine: FineColumn, sample: Sample, plan: ColumnPlan, limits: Limits, folds: int = 5
) -> dict[tuple[str, int], float]:
    """By shape and number of bins: each fold's counts against the bins and WoE found without it."""
    kept = 1 - 1 / folds
    least = {name: getattr(limits, name) * kept for name in ("min_rows", "min_bads", "min_weight")}
    ivs: dict[tuple[str, int], list[float]] = {}
    for train, test in _folds(fine, sample, plan, folds):
        size, totals = train.bins.regular, (train.goods.sum(), train.bads.sum())
        cells = Cells(train.goods[:size], train.bads[:size], *totals, factors=sample.factors)
        contrast = test.goods / max(test.goods.sum(), 1e-9) - test.bads / max(test.bads.sum(), 1e-9)
        for key, split in _best_of_each(fine.cells, cells, replace(limits, **least)):
            # Special and missing attributes follow the regular ones, each alone.
            starts = [0, *split.cuts, *range(size, len(contrast))]
            goods, bads, own = (
                np.add.reduceat(n, starts) for n in (train.goods, train.bads, contrast)
            )
            ivs.setdefault(key, []).append(float(own @ weight_of_evidence(goods, bads, *totals)))
    return {key: float(np.mean(own)) for key, own in ivs.items()}


def alternatives(binner: OptimalBinner, sample: Sample, name: str, folds: int) -> pd.DataFrame:
    check_number("folds", folds, 2, 100, whole=True)
    sample, plan = binner.jobs(sample, {})[binner.plan(sample, name).name]
    plan = replace(plan, fixed=None, given=None, named=True)
    try:
        fine = binner.fine_column(sample, plan)
    except LeftOutError as reason:
        raise DataError(f"{name!r} cannot be binned: it is {reason}.") from None
    cells, limits, _ = binner.problem(fine, sample, plan)
    held_out, rows = held_out_ivs(fine, sample, plan, limits, folds), []
    for key, split in _best_of_each(fine.cells, cells, limits):
        binned = joined(fine.cells, runs(split.cuts, len(cells.goods)))
        cuts = getattr(binned.bins, "edges", None) or vars(binned.bins)["groups"]
        rows.append((*key, binned.iv, held_out.get(key, np.nan), list(cuts)))
    table = pd.DataFrame(rows, columns=["shape", "bins", "iv", "iv_out", "edges"])
    return table.set_index(["shape", "bins"])
