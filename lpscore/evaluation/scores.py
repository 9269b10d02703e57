"""Goods and bads at each distinct score, from which every metric follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lpscore.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class ScoreCounts:
    """The weight of goods and of bads at each score, lowest score first."""

    scores: Floats
    goods: Floats
    bads: Floats

    @classmethod
    def of(cls, scores: Floats, bad: Flags, weights: Floats | None) -> "tuple[ScoreCounts, Ints]":
        """Count rows by score. Also gives each row's place among the scores."""
        if scores.dtype.kind == "i" and int(scores.max()) - int(scores.min()) < 4 * len(scores):
            offsets = scores - scores.min()
            present = np.bincount(offsets) > 0
            distinct, place = (
                np.flatnonzero(present) + scores.min(),
                (present.cumsum() - 1)[offsets],
            )
        else:
            distinct, place = np.unique(scores, return_inverse=True)
        both = np.bincount(2 * place + bad, weights, 2 * len(distinct)).astype(float, copy=False)
        return cls(distinct, both[0::2].copy(), both[1::2].copy()), place

    @cached_property
    def all_goods(self) -> float:
        return float(self.goods.sum())

    @cached_property
    def all_bads(self) -> float:
        return float(self.bads.sum())

    @cached_property
    def goods_up_to(self) -> Floats:
        """The share of goods at or below each score."""
        return self.goods.cumsum() / self.all_goods

    @cached_property
    def bads_up_to(self) -> Floats:
        """The share of bads at or below each score."""
        return self.bads.cumsum() / self.all_bads

    @cached_property
    def bads_outranked(self) -> Floats:
        """The share of bads that a good with each score beats, a tie counting half."""
        return self.bads_up_to - self.bads * (0.5 / self.all_bads)

    @cached_property
    def goods_outranking(self) -> Floats:
        """The share of goods that beat a bad with each score, a tie counting half."""
        return 1 - self.goods_up_to + self.goods * (0.5 / self.all_goods)

    @cached_property
    def auc(self) -> float:
        return float(self.goods @ self.bads_outranked) / self.all_goods
