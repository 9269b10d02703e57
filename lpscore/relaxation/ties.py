"""Bounds from the goods and bads that a card cannot tell apart.

Where the columns together separate the classes, the relaxation has no loss and bounds nothing. But
rows that agree on a card's own few characteristics get one score, whatever its points.
"""

from typing import NamedTuple

import numpy as np

from lpscore.arrays import Flags, Floats, Ints
from lpscore.model.curves import Curves
from lpscore.model.rows import Rows, row_hashes


def tied_loss(curves: Curves, weights: Floats) -> Floats:
    """The least loss of goods and bads that share a score. The last axis has their two weights."""
    knots = np.union1d(*(curve.knots for curve in curves.by_class))
    heights = np.array([curve(knots) for curve in curves.by_class])
    # A higher score is best past each of these ratios of the goods' weight to the bads'.
    falls, rises = -np.diff(heights[0]), np.diff(heights[1])
    angles = np.arctan2(rises, falls)
    best = np.searchsorted(angles, np.arctan2(weights[..., 0], weights[..., 1]))
    return np.asarray((weights * heights.T[best]).sum(axis=-1))


def misranked_loss(rows: Rows, curves: Curves, scores: Floats) -> Floats:
    """For each card's scores, a loss that it has on any scale.

    The goods up to some score and the bads from there on would do better if they all tied.
    """
    # The goods come first, and stay first among equal scores.
    order = np.argsort(scores, axis=1, kind="stable")
    goods, bads = (rows.weighted(own)[order] for own in ((1, 0), (0, 1)))
    weights = np.stack([goods.cumsum(axis=1), bads[:, ::-1].cumsum(axis=1)[:, ::-1]], axis=-1)
    return np.asarray(tied_loss(curves, weights).max(axis=1))


class Pairs(NamedTuple):
    """Goods matched with bads: each pair's least loss if it ties, and the columns that part it."""

    losses: Floats
    differs: Flags

    def tied_on(self, column: int) -> Pairs:
        stays = ~self.differs[:, column]
        return Pairs(self.losses[stays], self.differs[stays])

    def reliefs(self) -> Floats:
        """For each column, the losses of the pairs that it parts."""
        return np.asarray(self.losses @ self.differs)


class Ties:
    """Bounds on the cards that have only some characteristics. No loss may be negative."""

    def __init__(self, rows: Rows, curves: Curves) -> None:
        self.rows, self.curves = rows, curves
        variables = rows.variables(np.arange(len(rows)))[:, 1:]
        self.attributes = np.ascontiguousarray(np.sort(variables).T, np.uint32)
        self.class_weights = np.array([rows.weights[own].sum() for own in rows.classes])
        self.constant_loss = float(tied_loss(curves, self.class_weights))

    def least_loss(self, kept: Flags) -> float:
        """Of any card on these: each combination of their attributes at its best score."""
        rows = self.rows
        hashes = row_hashes(self.attributes[kept], np.zeros(len(rows), bool))
        cells = np.unique(hashes, return_inverse=True)[1]
        totals = np.bincount(2 * cells + rows.bad, rows.weights, 2 * cells.max() + 2)
        return float(tied_loss(self.curves, totals.reshape(-1, 2)).sum())

    def pairs(self, order: Ints) -> Pairs:
        """Match each class's weight with the other's, in rows that agree far into this order."""
        goods, bads = self._queues(order)
        ends = np.union1d(goods.ends, bads.ends)
        ends = ends[ends <= min(goods.ends[-1], bads.ends[-1])]
        good, bad = (own.rows[np.searchsorted(own.ends, ends)] for own in (goods, bads))
        shares = np.diff(ends, prepend=0)
        differs = self.attributes[:, good] != self.attributes[:, bad]
        return Pairs(self.constant_loss * shares, np.ascontiguousarray(differs.T))

    def _queues(self, order: Ints) -> list[_Queue]:
        """The goods and the bads, so that those at the same place in each queue are alike."""
        ranked = np.lexsort(self.attributes[order[::-1]])
        table = self.attributes[order][:, ranked]
        # For how many characteristics each row agrees with the one before.
        depths = np.logical_and.accumulate(table[:, 1:] == table[:, :-1]).sum(axis=0)
        is_own = np.stack([~self.rows.bad[ranked], self.rows.bad[ranked]])
        left = is_own * self.rows.weights[ranked] / self.class_weights[:, None]
        # Each cell matches what it can, and passes the rest up to the wider cell.
        turns = []
        for depth in np.unique(np.append(depths, 0))[::-1]:
            cells = np.append(0, np.cumsum(depths < depth))
            totals = np.array([np.bincount(cells, own) for own in left])
            before = left.cumsum(axis=1) - left - (totals.cumsum(axis=1) - totals)[:, cells]
            turns.append(np.clip(totals.min(axis=0)[cells] - before, 0, left))
            left = left - turns[-1]
        rows = np.tile(ranked, len(turns))
        return [_Queue(rows[own > 1e-12], own[own > 1e-12].cumsum()) for own in np.hstack(turns)]


class _Queue(NamedTuple):
    """Rows of one class, which may come twice, and the share of its weight up to each."""

    rows: Ints
    ends: Floats
