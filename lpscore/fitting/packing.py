"""Several characteristics in one code, so that one table lookup adds up all of their points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from lpscore.arrays import Ints

_LARGEST_PACK = 1 << 13


@dataclass(frozen=True)
class Tables:
    """`members[p][code]` lists the variables that a code of pack p stands for.

    `unpack` turns variables into every pack's codes, and `spans` gives each pack's part of those.
    """

    members: list[Ints]
    unpack: sparse.csr_array
    transposed: sparse.csc_array
    spans: list[slice]


@dataclass(frozen=True)
class Packing:
    """The variables of each characteristic in each pack. The first pack starts with the base."""

    packs: tuple[tuple[range, ...], ...]
    width: int

    @classmethod
    def of(cls, sizes: Sequence[int], weight: float) -> "Packing":
        """For characteristics that follow the base in turn, on rows of this total weight."""
        spans = [range(*ends) for ends in pairwise(accumulate(sizes, initial=1))]
        return cls.over(spans, 1 + sum(sizes), weight)

    @classmethod
    def over(cls, spans: Sequence[range], width: int, weight: float) -> "Packing":
        """For characteristics with these variables."""
        largest, packs = min(max(weight // 16, 64), _LARGEST_PACK), [[range(1)]]
        for span in spans:
            if (codes := prod(map(len, packs[-1]))) > 1 and codes * len(span) > largest:
                packs.append([])
            packs[-1].append(span)
        return cls(tuple(map(tuple, packs)), width)

    @property
    def spans(self) -> list[range]:
        """Each characteristic's variables."""
        return [span for pack in self.packs for span in pack][1:]

    @property
    def tables(self) -> Tables:
        return _tables(self)

    def packed(self, codes: Sequence[Ints], rows: int) -> list[Ints]:
        """Each row's code in each pack, from its attribute in each characteristic."""
        columns: Iterator[Any] = iter([0, *codes])
        packed: list[Ints] = [np.zeros(rows, np.uint16) for _ in self.packs]
        for own, pack in zip(packed, self.packs, strict=True):
            for span in pack:
                own *= np.uint16(len(span))
                own += next(columns)
        return packed

    def unpacked(self, packed: Sequence[Ints], chosen: Sequence[int]) -> list[Ints]:
        """Each row's attribute in some of the characteristics."""
        pairs = zip(packed, self.tables.members, strict=True)
        lookups = [(codes, column) for codes, members in pairs for column in members.T][1:]
        return [
            (column - column[0]).astype(np.uint16).take(codes)
            for codes, column in (lookups[at] for at in chosen)
        ]


# The parts of a large sample share one copy in each process.
@lru_cache(maxsize=32)
def _tables(packing: Packing) -> Tables:
    none: Ints = np.zeros((1, 0), np.int32)
    members = [reduce(_extended, pack, none) for pack in packing.packs]
    lengths = np.concatenate([np.full(*own.shape) for own in members])
    indices = np.concatenate([own.ravel() for own in members])
    parts = (np.ones(len(indices)), indices, np.append(0, np.cumsum(lengths)))
    unpack = sparse.csr_array(parts, (len(lengths), packing.width))
    spans = [slice(*ends) for ends in pairwise(accumulate(map(len, members), initial=0))]
    return Tables(members, unpack, unpack.T, spans)


def _extended(members: Ints, span: range) -> Ints:
    own = np.tile(np.array(span, np.int32), len(members))
    return np.column_stack([np.repeat(members, len(span), axis=0), own])
