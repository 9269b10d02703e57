"""The training rows, and the few additive passes that the solver makes over them.

Variable 0 is the base, and each characteristic's attributes follow in turn. A row's score is the
sum of its variables. Several characteristics are packed into one code, so that one table lookup
adds up all of theirs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from lpscore.arrays import Flags, Floats, Ints
from lpscore.fitting.loss import BAD, GOOD, Loss
from lpscore.threads import blocks, in_threads

Result = TypeVar("Result")

_LARGEST_PACK = 1 << 13
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Rows:
    """Distinct rows with their weights: the goods, then from `first_bad` the bads.

    `members[p][code]` lists the variables that a code of pack p stands for.
    """

    packs: list[Ints]
    members: list[Ints]
    weights: Floats
    first_bad: int
    width: int

    @classmethod
    def of(
        cls, codes: Sequence[Ints], sizes: Sequence[int], bad: Flags, weights: Floats | None
    ) -> "Rows":
        """Merge identical rows, in an order that does not depend on the order they came in."""
        total = len(bad) if weights is None else weights.sum()
        packs, members = _packed(codes, sizes, len(bad), min(max(total // 16, 64), _LARGEST_PACK))
        key = np.zeros(len(bad), np.uint64)

        def scramble(block: slice) -> None:
            mixed = key[block]
            for pack in packs:
                mixed += pack[block]
                mixed *= _MIXER
                mixed ^= mixed >> np.uint64(29)
            mixed >>= np.uint64(1)
            mixed |= bad[block].astype(np.uint64) << np.uint64(63)

        in_threads(scramble, blocks(len(bad)), len(bad))
        order = np.argsort(key)
        packs = in_threads(lambda pack: pack.take(order), packs, len(bad))
        differs = np.zeros(len(bad), bool)
        goods = len(bad) - int(bad.sum())
        differs[[0, min(goods, len(bad) - 1)]] = True
        for pack in packs:
            differs[1:] |= pack[1:] != pack[:-1]
        starts = np.flatnonzero(differs)
        if weights is None:
            merged = np.diff(starts, append=len(bad)).astype(np.float64)
        else:
            merged = np.add.reduceat(weights.take(order), starts)
        first_bad = int(np.searchsorted(starts, goods))
        return cls(
            [pack.take(starts) for pack in packs], members, merged, first_bad, 1 + sum(sizes)
        )

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def bad(self) -> Flags:
        return np.arange(len(self)) >= self.first_bad

    @cached_property
    def counts(self) -> Floats:
        """The weight of each variable's rows."""
        return self.totals(self.weights)

    @cached_property
    def class_means(self) -> tuple[Floats, Floats]:
        """The share of the goods, and of the bads, that has each variable."""
        bads = self.totals(self.weights * self.bad)
        return (self.counts - bads) / (self.counts[0] - bads[0]), bads / bads[0]

    @cached_property
    def _unpack(self) -> tuple[sparse.csr_array, sparse.csc_array, list[slice]]:
        """The matrix from variables to every pack's codes, its transpose, and each pack's part."""
        ends = np.cumsum([len(members) for members in self.members]).tolist()
        lengths = np.concatenate([np.full(*members.shape) for members in self.members])
        indices = np.concatenate([members.ravel() for members in self.members])
        parts = (np.ones(len(indices)), indices, np.append(0, np.cumsum(lengths)))
        matrix = sparse.csr_array(parts, (ends[-1], self.width))
        return (
            matrix,
            matrix.T,
            [slice(e - len(m), e) for e, m in zip(ends, self.members, strict=True)],
        )

    def each_block(self, work: Callable[[int, slice], Result]) -> list[Result]:
        """Call `work` with the class and the rows of each block."""
        parts = [(GOOD, block) for block in blocks(self.first_bad)]
        parts += [(BAD, block) for block in blocks(len(self), self.first_bad)]
        return in_threads(lambda part: work(*part), parts, len(self) // 2)

    def sweep(
        self, x: Floats, work: Callable[[int, slice, Floats], tuple[float, Floats | None]]
    ) -> tuple[float, Floats]:
        """One pass. `work` turns a block's scores into an amount and, if it likes, a number a row.

        Gives the total amount, and for each variable the total of its rows' numbers.
        """
        unpack, transposed, parts = self._unpack
        table = unpack @ x[: self.width]

        def visit(kind: int, block: slice) -> tuple[float, Any]:
            codes = [pack[block].astype(np.intp) for pack in self.packs]
            scores = table[parts[0]].take(codes[0], mode="clip")
            for part, found in zip(parts[1:], codes[1:], strict=True):
                scores += table[part].take(found, mode="clip")
            amount, numbers = work(kind, block, scores)
            if numbers is None:
                return amount, 0
            sums = (
                np.bincount(c, numbers, len(m)) for c, m in zip(codes, self.members, strict=True)
            )
            return amount, np.concatenate(list(sums))

        amounts, sums = zip(*self.each_block(visit), strict=True)
        by_code = sum(sums)
        return sum(amounts), transposed @ by_code if np.ndim(by_code) else np.zeros(self.width)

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
        return self.sweep(np.zeros(self.width), lambda _, block, __: (0, numbers[block]))[1]

    def loss(self, loss: Loss, x: Floats, scores: Floats | None = None) -> float:
        """The total loss. The rows' scores are left in `scores`."""

        def add_up(kind: int, block: slice, found: Floats) -> tuple[float, None]:
            if scores is not None:
                scores[block] = found
            return float(loss.curves[kind].value(found) @ self.weights[block]), None

        return self.sweep(x, add_up)[0]

    def passing(self, x: Floats, cutoff: float, shifts: Floats, numbers: Floats) -> Floats:
        """The total over the rows that reach a cutoff, with each rising shift added to the base."""
        first_to_pass = np.searchsorted(shifts, cutoff - self.scores(x).round(9))
        return np.bincount(first_to_pass, numbers, len(shifts) + 1)[:-1].cumsum()

    def variables(self, rows: Ints) -> Ints:
        """The variables of some rows, a line each."""
        pairs = zip(self.members, self.packs, strict=True)
        return np.hstack([members.take(pack.take(rows), axis=0) for members, pack in pairs])

    def matrix(self, rows: Ints, width: int, factors: Floats | float = 1.0) -> sparse.csr_array:
        """Some rows of the 0/1 matrix, each times its factor."""
        variables = self.variables(rows)
        each = variables.shape[1]
        data = np.repeat(np.broadcast_to(factors, len(rows)), each).astype(float)
        starts = np.arange(len(rows) + 1) * each
        return sparse.csr_array((data, variables.ravel(), starts), (len(rows), width))

    def gram(self, curvature: Floats, most: int) -> Floats:
        """A' diag(curvature) A, estimated from at most `most` rows but with its exact diagonal."""
        rows = np.flatnonzero(curvature)
        amounts, sampled = curvature.take(rows), len(rows) > most
        if sampled:
            running = np.cumsum(amounts)
            picks = np.searchsorted(running, (np.arange(most) + 0.5) * (running[-1] / most))
            picks, times = np.unique(picks, return_counts=True)
            rows, amounts = rows[picks], times * (running[-1] / most)
        gram = np.zeros((self.width, self.width))
        for start in range(0, len(rows), 2048):
            part = slice(start, start + 2048)
            dense = np.zeros((len(rows[part]), self.width), np.float32)
            cells = self.variables(rows[part]) + self.width * np.arange(len(dense))[:, None]
            dense.ravel()[cells] = np.sqrt(amounts[part])[:, None]
            gram += blas.ssyrk(1.0, dense.T)
        gram += np.triu(gram, 1).T
        if sampled:
            exact = self.totals(curvature)
            stretch = np.sqrt(exact / np.maximum(gram.diagonal(), 1e-300))
            gram = gram * stretch * stretch[:, None]
            np.fill_diagonal(gram, exact)
        # Single precision leaves the matrix a hair short of positive semidefinite.
        gram.ravel()[:: self.width + 1] *= 1 + 1e-4
        return gram

    def exact_gram(self, numbers: Floats) -> Floats:
        """A' diag(numbers) A, to full precision."""

        def part(kind: int, block: slice) -> Floats:
            chosen = np.arange(block.start, block.stop)
            scaled = self.matrix(chosen, self.width, numbers[block])
            return np.asarray((self.matrix(chosen, self.width).T @ scaled).toarray())

        return sum(self.each_block(part), np.zeros((self.width, self.width)))

    def merged_over(self, kept: Flags, sizes: Sequence[int]) -> "Rows":
        """The rows as cards see them if only the `kept` characteristics have points."""
        merged = self.narrowed(kept, sizes)
        renumbered = np.append(0, 1 + np.flatnonzero(np.repeat(kept, sizes))).astype(np.int32)
        return replace(merged, members=[renumbered[m] for m in merged.members], width=self.width)

    def narrowed(self, kept: Flags, sizes: Sequence[int]) -> "Rows":
        """The same, without the others' variables."""
        firsts = np.cumsum([1, *sizes])[:-1]
        lookups = [
            (pack, column)
            for pack, members in zip(self.packs, self.members, strict=True)
            for column in members.T
        ][1:]
        chosen = np.flatnonzero(kept).tolist()
        codes = [
            (lookups[at][1] - firsts[at]).astype(np.uint16).take(lookups[at][0]) for at in chosen
        ]
        return Rows.of(codes, [sizes[at] for at in chosen], self.bad, self.weights)

    def thinned(self, most: int) -> "Rows":
        """About `most` rows that stand for all. The order is scrambled, so any will do."""
        kept, weights = [], []
        for start, stop in ((0, self.first_bad), (self.first_bad, len(self))):
            running = np.cumsum(self.weights[start:stop])
            share = running[-1] / (most // 2)
            picks = np.searchsorted(running, (np.arange(most // 2) + 0.5) * share)
            picks, times = np.unique(picks, return_counts=True)
            kept.append(start + picks)
            weights.append(times * share)
        packs = [pack.take(np.concatenate(kept)) for pack in self.packs]
        return Rows(packs, self.members, np.concatenate(weights), len(kept[0]), self.width)


def _packed(
    codes: Sequence[Ints], sizes: Sequence[int], rows: int, largest: float
) -> tuple[list[Ints], list[Ints]]:
    packs: list[Ints] = [np.zeros(rows, np.uint16)]
    members: list[Ints] = [np.zeros((1, 1), np.int32)]
    first = 1
    for column, size in zip(codes, sizes, strict=True):
        if len(members[-1]) > 1 and len(members[-1]) * size > largest:
            packs.append(np.zeros(rows, np.uint16))
            members.append(np.zeros((1, 0), np.int32))
        packs[-1] *= np.uint16(size)
        packs[-1] += column
        own = np.tile(np.arange(first, first + size, dtype=np.int32), len(members[-1]))
        members[-1] = np.column_stack([np.repeat(members[-1], size, axis=0), own])
        first += size
    return packs, members
