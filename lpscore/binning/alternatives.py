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
    dealt = (
        np.random.default_rng(0).multinomial(whole, [1 / folds] * folds)
        * (counts / np.maximum(whole, 1))[..., None]
    )
    held_out: dict[tuple[str, int], list[float]] = {}
    for test in np.moveaxis(dealt, -1, 0):
        train = replace(column, goods=column.goods - test[0], bads=column.bads - test[1])
        order = np.arange(size)
        if column.trend == "by risk":
            order = np.argsort(train.woe[:size], kind="stable")
        part = Cells(
            train.goods[order],
            train.bads[order],
            train.goods.sum(),
            train.bads.sum(),
            None,
            sample.factors,
        )
        kept = 1 - 1 / folds
        for key, split in _best_of_each(
            part,
            replace(
                limits,
                min_rows=limits.min_rows * kept,
                min_bads=limits.min_bads * kept,
                min_weight=limits.min_weight * kept,
            ),
        ):
            members = [order[run].tolist() for run in runs(split.cuts, size)]
            tested = joined(BinnedColumn(column.bins, *test), members)
            contrast = tested.goods / max(test[0].sum(), 1e-9) - tested.bads / max(
                test[1].sum(), 1e-9
            )
            held_out.setdefault(key, []).append(float(contrast @ joined(train, members).woe))
    rows = []
    for key, split in _best_of_each(cells, limits):
        if column.trend != "by risk" or key[0] == "monotone":
            binned = joined(column, runs(split.cuts, size))
            cuts = getattr(binned.bins, "edges", None) or vars(binned.bins)["groups"]
            rows.append((*key, binned.iv, np.mean(held_out.get(key, np.nan)), list(cuts)))
    return pd.DataFrame(rows, columns=["shape", "bins", "iv", "iv_out", "edges"]).set_index(
        ["shape", "bins"]
    )
