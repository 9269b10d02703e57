"""Several characteristics in one code, so that one table lookup adds up all of their points."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, reduce
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats, Ints
from lpscore.threads import BLOCK_ROWS, blocks, in_threads

_LARGEST_PACK, _MOST_BLOCK_CELLS = 1 << 13, 1 << 21


@dataclass(frozen=True)
class Tables:
    """`members[p][code]` lists the variables that a code of pack p stands for.

    `unpack` turns variables into every pack's codes, and `firsts` says where each pack's start.
    """

    members: list[Ints]
    unpack: sparse.csr_array
    transposed: sparse.csc_array
    firsts: Ints


@dataclass(frozen=True)
class Packing:
    """The variables of each characteristic in each pack. The first pack starts with the base."""

    packs: tuple[tuple[range, ...], ...]
    n_variables: int

    @classmethod
    def of(cls, sizes: Sequence[int], weight: float) -> Packing:
        """For characteristics that follow the base in turn, on rows of this total weight."""
        spans = [range(*ends) for ends in pairwise(accumulate(sizes, initial=1))]
        largest, packs = min(max(weight // 16, 64), _LARGEST_PACK), [[range(1)]]
        for span in spans:
            if (codes := prod(map(len, packs[-1]))) > 1 and codes * len(span) > largest:
                packs.append([])
            packs[-1].append(span)
        return cls(tuple(map(tuple, packs)), 1 + sum(sizes))

    @property
    def spans(self) -> list[range]:
        """Each characteristic's variables."""
        return [span for pack in self.packs for span in pack][1:]

    @property
    def tables(self) -> Tables:
        return _tables(self)

    def packed(self, codes: Sequence[Ints], rows: int) -> Ints:
        """Each row's code in each pack, a line each, from its attribute in each characteristic."""
        tables = self.tables
        packed = np.empty((rows, len(self.packs)), np.min_scalar_type(tables.unpack.shape[0]))

        def fill(block: slice) -> None:
            columns: Iterator[Any] = iter([0, *(own[block] for own in codes)])
            for at, pack in enumerate(self.packs):
                code = np.zeros(block.stop - block.start, np.uint16)
                for span in pack:
                    code *= np.uint16(len(span))
                    code += next(columns)
                packed[block, at] = code + tables.firsts[at]

        in_threads(fill, blocks(rows), rows)
        return packed

    def own_codes(self, packed: Ints) -> Ints:
        """A line for each pack, with its codes counted from 0."""
        return np.subtract(packed.T, self.tables.firsts[:, None], order="C")

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """Each characteristic's pack, and its place in that."""
        return [(p, at) for p, pack in enumerate(self.packs) for at in range(len(pack))][1:]

    def _attributes(self, pack: int, at: int) -> Ints:
        """For each of a pack's codes, the attribute of one of its characteristics."""
        variables = self.tables.members[pack][:, at]
        return np.asarray(variables - variables[0])

    def unpacked(self, packed: Ints, characteristic: int) -> Ints:
        """Each row's attribute in one characteristic."""
        pack, at = self._places[characteristic]
        codes = packed[:, pack] - self.tables.firsts[pack]
        attributes = self._attributes(pack, at).astype(np.uint16)
        return np.asarray(attributes.take(codes))

    def repacked(self, packed: Ints, renumbered: Mapping[int, Ints], new: Packing) -> Ints:
        """The rows in a new packing of some characteristics, whose attributes are renumbered."""
        firsts, places = new.tables.firsts, self._places
        kind = np.min_scalar_type(new.tables.unpack.shape[0])
        # What each code of an old pack adds to the code of a new one.
        parts: dict[tuple[int, int], Any] = defaultdict(int)
        for (old, numbers), (pack, at) in zip(renumbered.items(), new._places, strict=True):
            stride, attributes = (
                prod(map(len, new.packs[pack][at + 1 :])),
                self._attributes(*places[old]),
            )
            parts[places[old][0], pack] += (stride * numbers).astype(kind).take(attributes)
        repacked = np.empty((len(packed), len(new.packs)), kind)

        def fill(block: slice) -> None:
            codes = np.repeat(firsts.astype(kind)[:, None], block.stop - block.start, axis=1)
            for (source, pack), table in parts.items():
                own = np.subtract(packed[block, source], self.tables.firsts[source], dtype=np.intp)
                codes[pack] += table.take(own)
            repacked[block] = codes.T

        in_threads(fill, blocks(len(packed), 0, self.block_rows), len(packed))
        return repacked

    @property
    def block_rows(self) -> int:
        """How many rows to work on at a time."""
        return min(BLOCK_ROWS, _MOST_BLOCK_CELLS // len(self.packs))

    def matrix(self, packed: Ints) -> sparse.csr_array:
        """A block of rows as a 0/1 matrix over every pack's codes."""
        (rows, each), tables = packed.shape, self.tables
        codes = packed.astype(np.int32)
        starts = np.arange(0, codes.size + 1, each, dtype=np.int32)
        ones = _ones(codes.size.bit_length())[: codes.size]
        return sparse.csr_array((ones, codes.ravel(), starts), (rows, tables.unpack.shape[0]))


@cache
def _ones(bits: int) -> Floats:
    return np.ones((1 << bits) - 1)


# The parts of a large sample share one copy in each process.
@lru_cache(maxsize=32)
def _tables(packing: Packing) -> Tables:
    none: Ints = np.zeros((1, 0), np.int32)
    members = [reduce(_extended, pack, none) for pack in packing.packs]
    lengths = np.concatenate([np.full(*own.shape) for own in members])
    indices = np.concatenate([own.ravel() for own in members])
    parts = (np.ones(len(indices)), indices, np.append(0, np.cumsum(lengths)))
    unpack = sparse.csr_array(parts, (len(lengths), packing.n_variables))
    firsts = np.cumsum([0, *map(len, members[:-1])], dtype=np.int32)
    return Tables(members, unpack, unpack.T, firsts)


def _extended(members: Ints, span: range) -> Ints:
    own = np.tile(np.array(span, np.int32), len(members))
    return np.column_stack([np.repeat(members, len(span), axis=0), own])
