"""A column's best bins under each shape and number of bins, side by side."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from lpscore.binning.binned import BinnedColumn
from lpscore.binning.cells import joined, runs
from lpscore.binning.optimal import OptimalBinner
from lpscore.binning.partition import BinGraph, Cells, Limits, Partition, Partitions
from lpscore.binning.unusable import LeftOutError
from lpscore.checks import check_number
from lpscore.data.sample import Sample
from lpscore.errors import DataError

_SHAPES = {
    "monotone": ("rising", "falling"),
    "one turn": ("peak", "valley"),
    "two turns": ("two_turns",),
    "free": ("free",),
}


def _best_of_each(cells: Cells, limits: Limits) -> Iterator[tuple[tuple[str, int], Partition]]:
    graph = BinGraph(cells, limits)
    for shape, trends in _SHAPES.items():
        partitions = Partitions(graph, trends)
        for bins in range(2, len(partitions.layers) + 1):
            if found := [split for trend in trends if (split := partitions.best(trend, bins))]:
                yield (shape, bins), max(found, key=lambda split: split.iv)


def alternatives(binner: OptimalBinner, sample: Sample, name: str, folds: int) -> pd.DataFrame:
    """`iv_out` sets each fold's counts against the bins and WoE found without that fold."""
    check_number("folds", folds, 2, 100, whole=True)
    plan = replace(binner.plan(sample, name), fixed=None, given=None, named=True)
    try:
        fine = binner.fine_column(sample, plan)
    except LeftOutError as reason:
        raise DataError(f"{name!r} cannot be binned: it is {reason}.") from None
    column, size = fine.cells, fine.cells.bins.regular
    cells, limits, _ = binner.problem(fine, sample, plan)
    counts = np.stack([column.goods, column.bads])
    # Dealing out each cell's rows at random is a k-fold split that ignores the order of the rows.
    whole = np.ceil(counts).astype(np.int64)
    dealt_rows = np.random.default_rng(0).multinomial(whole, [1 / folds] * folds)
    dealt = dealt_rows * (counts / np.maximum(whole, 1))[..., None]
    kept = 1 - 1 / folds
    least = {name: getattr(limits, name) * kept for name in ("min_rows", "min_bads", "min_weight")}
    fold_limits = replace(limits, **least)
    held_out: dict[tuple[str, int], list[float]] = {}
    for test in np.moveaxis(dealt, -1, 0):
        train = replace(column, goods=column.goods - test[0], bads=column.bads - test[1])
        order = np.arange(size)
        if column.trend == "by risk":
            order = np.argsort(train.woe[:size], kind="stable")
        totals = train.goods.sum(), train.bads.sum()
        part = Cells(train.goods[order], train.bads[order], *totals, factors=sample.factors)
        all_goods, all_bads = (max(own.sum(), 1e-9) for own in test)
        for key, split in _best_of_each(part, fold_limits):
            members = [order[run].tolist() for run in runs(split.cuts, size)]
            tested = joined(BinnedColumn(column.bins, *test), members)
            contrast = tested.goods / all_goods - tested.bads / all_bads
            held_out.setdefault(key, []).append(float(contrast @ joined(train, members).woe))
    rows = []
    for key, split in _best_of_each(cells, limits):
        if column.trend != "by risk" or key[0] == "monotone":
            binned = joined(column, runs(split.cuts, size))
            cuts = getattr(binned.bins, "edges", None) or vars(binned.bins)["groups"]
            rows.append((*key, binned.iv, np.mean(held_out.get(key, np.nan)), list(cuts)))
    table = pd.DataFrame(rows, columns=["shape", "bins", "iv", "iv_out", "edges"])
    return table.set_index(["shape", "bins"])
