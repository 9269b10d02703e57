"""Binned rows that are in one process, and the work that is done on them.

Variable 0 is the base, and each characteristic's attributes follow in turn. A row's score is the
sum of its variables.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from lpscore.arrays import Flags, Floats, Ints, sorted_with_order
from lpscore.data.weights import ByClass
from lpscore.model.curves import BAD, GOOD, Curves
from lpscore.model.packing import Packing
from lpscore.threads import blocks, in_threads

_GRAM_ROWS = 1500
# A pass over this many codes takes about as long as binning one value.
_PACKS_PER_ROW = 12
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Rows:
    """Distinct rows with their weights: the goods, then from `first_bad` the bads.

    Each class is in the order of its rows' hashes, which scrambles it the same way everywhere.
    """

    packing: Packing
    packs: Ints
    weights: Floats
    first_bad: int
    # Each class's matrix, if the rows are no more than one block.
    _matrices: dict[int, tuple[Any, Any]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @classmethod
    def of(cls, packing: Packing, packs: Ints, bad: Flags, weights: Floats | None) -> Rows:
        """Merge identical rows."""
        hashes = row_hashes(packs.T, bad)
        hashes, order = sorted_with_order(hashes, hashes.copy())
        packs = packs.take(order, axis=0)
        differs = np.ones(len(bad), bool)
        alike = np.flatnonzero(hashes[1:] == hashes[:-1])
        whole = packs.view(f"V{packs.itemsize * packs.shape[1]}").ravel()
        differs[alike + 1] = whole.take(alike) != whole.take(alike + 1)
        goods = len(bad) - int(bad.sum())
        starts = np.flatnonzero(differs)
        if weights is None:
            merged = np.diff(starts, append=len(bad)).astype(np.float64)
        else:
            merged = np.add.reduceat(weights.take(order), starts)
        first_bad = int(np.searchsorted(starts, goods))
        return cls(packing, packs.take(starts, axis=0), merged, first_bad)

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        """All the parts' rows, merged."""
        packs = np.concatenate([part.packs for part in parts])
        bad, weights = (np.concatenate([getattr(p, n) for p in parts]) for n in ("bad", "weights"))
        return cls.of(parts[0].packing, packs, bad, weights)

    def __len__(self) -> int:
        return len(self.weights)

    def __sizeof__(self) -> int:
        # Dask decides from this what to move, and what to spill to disk.
        return self.packs.nbytes + self.weights.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.packing, self.packs, self.weights, self.first_bad)

    @property
    def n_variables(self) -> int:
        return self.packing.n_variables

    @property
    def bad(self) -> Flags:
        return np.arange(len(self)) >= self.first_bad

    @property
    def classes(self) -> tuple[slice, slice]:
        """The goods' rows, and the bads'."""
        return slice(0, self.first_bad), slice(self.first_bad, len(self))

    def weighted(self, amounts: ByClass) -> Floats:
        """Each row's weight times the amount for its class."""
        each: Floats = np.repeat(amounts, [self.first_bad, len(self) - self.first_bad])
        return self.weights * each

    def take(self, chosen: Ints, weights: Floats | None = None) -> Rows:
        """Some rows, given in order."""
        weights = self.weights.take(chosen) if weights is None else weights
        first_bad = int(np.searchsorted(chosen, self.first_bad))
        return Rows(self.packing, self.packs.take(chosen, axis=0), weights, first_bad)

    def first(self, count: int) -> Rows:
        """Up to `count` rows of each class."""
        ends = [np.arange(own.start, min(own.stop, own.start + count)) for own in self.classes]
        return self.take(np.concatenate(ends))

    def hash_shares(self) -> Floats:
        """Each row's hash, from 0 to 1."""
        return np.asarray(row_hashes(self.packs.T, np.zeros(len(self), bool)) / 2.0**63)

    def thinned(self, amounts: Floats, spacings: ByClass) -> Rows:
        """A row for each `spacing` of the amounts, with that as its weight."""
        kept, weights = [], []
        for own, spacing in zip(self.classes, spacings, strict=True):
            running = np.cumsum(amounts[own])
            marks = np.arange(spacing / 2, running[-1] if len(running) else 0, spacing)
            picks, times = np.unique(np.searchsorted(running, marks), return_counts=True)
            kept.append(own.start + picks)
            weights.append(times * spacing)
        return self.take(np.concatenate(kept), np.concatenate(weights))

    def repacked(self, renumbered: Mapping[int, Ints], packing: Packing) -> Rows:
        """The rows with only some characteristics, merged again."""
        packs = self.packing.repacked(self.packs, renumbered, packing)
        return Rows.of(packing, packs, self.bad, self.weights)

    def each_block[Result](self, work: Callable[[int, slice], Result]) -> list[Result]:
        """Call `work` with the class and the rows of each block."""
        size = self.packing.block_rows
        parts = [(GOOD, block) for block in blocks(self.first_bad, 0, size)]
        parts += [(BAD, block) for block in blocks(len(self), self.first_bad, size)]
        effort = len(self) * len(self.packing.packs) // _PACKS_PER_ROW
        return in_threads(lambda part: work(*part), parts or [(GOOD, slice(0, 0))], effort)

    def sweep(
        self, x: Floats | None, work: Callable[[int, slice, Any], tuple[float, Floats | None]]
    ) -> tuple[float, Floats]:
        """One pass. `work` turns a block's scores into an amount and, if it likes, a number a row.

        Gives the total amount, and for each variable the total of its rows' numbers.
        """
        tables = self.packing.tables
        table = None if x is None else tables.unpack @ x[: self.n_variables]

        def visit(kind: int, block: slice) -> tuple[float, Any]:
            matrix, transposed = self._block_matrix(kind, block)
            amount, numbers = work(kind, block, None if table is None else matrix @ table)
            return amount, 0 if numbers is None else transposed @ numbers

        amounts, sums = zip(*self.each_block(visit), strict=True)
        by_code = sum(sums)
        totals = tables.transposed @ by_code if np.ndim(by_code) else np.zeros(self.n_variables)
        return sum(amounts), totals

    def _block_matrix(self, kind: int, block: slice) -> tuple[sparse.csr_array, sparse.csc_array]:
        """With its transpose. On few rows, building these takes longer than using them."""
        if (own := self._matrices.get(kind)) is None:
            matrix = self.packing.matrix(self.packs[block])
            own = matrix, matrix.T
            if len(self) <= self.packing.block_rows:
                self._matrices[kind] = own
        return own

    def scores(self, x: Floats) -> Floats:
        """Each row's score."""
        scores = np.empty(len(self))

        def keep(kind: int, block: slice, found: Floats) -> tuple[float, None]:
            scores[block] = found
            return 0, None

        self.sweep(x, keep)
        return scores

    def totals(self, numbers: Floats) -> Floats:
        """For each variable, the total of its rows' numbers."""
        return self.sweep(None, lambda _, block, __: (0, numbers[block]))[1]

    def loss(self, curves: Curves, x: Floats, scores: Floats | None = None) -> float:
        """The total loss. The rows' scores are left in `scores`."""

        def add_up(kind: int, block: slice, found: Floats) -> tuple[float, None]:
            if scores is not None:
                scores[block] = found
            return float(curves.by_class[kind](found) @ self.weights[block]), None

        return self.sweep(x, add_up)[0]

    def variables(self, rows: Ints) -> Ints:
        """The variables of some rows, a line each."""
        codes = self.packing.own_codes(self.packs.take(rows, axis=0))
        pairs = zip(self.packing.tables.members, codes, strict=True)
        return np.hstack([members.take(pack, axis=0) for members, pack in pairs])

    def values(self, x: Floats) -> Floats:
        """Each row's part of x in single precision: a line for the base and each characteristic."""
        values, start = np.empty((1 + len(self.packing.spans), len(self)), np.float32), 0
        pairs = zip(self.packing.tables.members, self.packing.own_codes(self.packs), strict=True)
        for members, codes in pairs:
            table = x.take(members.T).astype(np.float32)
            table.take(
                codes, axis=1, out=values[start : (start := start + len(table))], mode="clip"
            )
        return values

    def matrix(self, rows: Ints | None = None, factors: Floats | float = 1.0) -> sparse.csr_array:
        """Some rows of the 0/1 matrix, or all, each times its factor."""
        variables = self.variables(np.arange(len(self)) if rows is None else rows)
        count, each = variables.shape
        data = np.repeat(np.broadcast_to(factors, count), each).astype(float)
        parts = (data, variables.ravel(), np.arange(count + 1) * each)
        return sparse.csr_array(parts, (count, self.n_variables))

    def rough_gram(self) -> Floats:
        """A' diag(weights) A, in single precision."""

        def part(block: slice) -> Any:
            rows = np.arange(block.start, block.stop)
            dense = np.zeros((len(rows), self.n_variables), np.float32)
            cells = self.variables(rows) + self.n_variables * np.arange(len(rows))[:, None]
            dense.ravel()[cells] = np.sqrt(self.weights[block])[:, None]
            return dense.T @ dense

        gram = np.zeros((self.n_variables, self.n_variables))
        every = blocks(len(self), 0, _GRAM_ROWS)
        for at in range(0, len(every), 4):
            for own in in_threads(part, every[at : at + 4], len(self) * self.n_variables // 16):
                gram += own
        return gram

    def exact_gram(self, numbers: Floats) -> Floats:
        """A' diag(numbers) A, to full precision."""
        size, spans = self.n_variables, [range(1), *self.packing.spans]
        upper = np.zeros((size, size))

        def add_rows(variables: Ints, each: Floats, at: int) -> None:
            span = spans[at]
            cells = (variables[at:] + (variables[at] - span.start) * size).ravel()
            sums = np.bincount(cells, each[: len(cells)], len(span) * size)
            upper[span.start : span.stop] += sums.reshape(-1, size)

        for block in blocks(len(self), 0, self.packing.block_rows // 4):
            variables = self.variables(np.arange(block.start, block.stop)).T.astype(np.intp, "C")
            work = partial(add_rows, variables, np.tile(numbers[block], len(spans)))
            in_threads(work, range(len(spans)), variables.size)
        return upper + np.triu(upper, 1).T


def row_hashes(columns: Iterable[Ints], bad: Flags) -> Any:
    """63 bits for the row, under one for its class. The columns hold unsigned numbers."""
    key = np.zeros(len(bad), np.uint64)

    def scramble(block: slice) -> None:
        mixed = key[block]
        for column in columns:
            mixed += column[block]
            mixed *= _MIXER
            mixed ^= mixed >> np.uint64(29)
        mixed >>= np.uint64(1)
        mixed |= bad[block].astype(np.uint64) << np.uint64(63)

    in_threads(scramble, blocks(len(bad)), len(bad))
    return key
