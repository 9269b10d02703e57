"""A column as the search sees it, and the conditions that it can be put under."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.candidates import extra_digits
from lpscore.binning.cells import joined, runs
from lpscore.card.column_bins import CategoryBins, ColumnBins, NumericBins
from lpscore.data.values import number_text

# A threshold is the roundest edge between two of these shares of the rows.
_SHARES = np.array([0.003, 0.015, 0.035, 0.07, 0.13, 0.2, 0.28, 0.37, 0.46])
_WINDOWS = np.concatenate([_SHARES, 1 - _SHARES[::-1]])
# With more categories, those that look alike by chance would make false lines.
_MOST_ATTRIBUTES = 26
# A condition lists no more categories than a person can take in.
_MOST_LISTED = 4
_KNOTS = 6


class Condition(NamedTuple):
    """It holds in the attributes `chosen` of `part`, which are the cells marked in `members`.

    `way` is 1 if a rise in the column's amount can make it true, and -1 if false.
    """

    words: str
    part: ColumnBins
    chosen: tuple[int, ...]
    members: Flags
    way: int = 0


@dataclass(frozen=True)
class Column:
    """`binned` is its own characteristic, if it has one. It may be paired if it has `cells`.

    `way` is 1 if the rules let its rise only add points, and -1 if only take them.
    """

    name: str
    binned: BinnedColumn | None = None
    cells: ColumnBins | None = None
    way: int = 0

    @classmethod
    def of(
        cls, name: str, binned: BinnedColumn | None, fine: BinnedColumn | None, way: int
    ) -> Self:
        """`fine` has the finest bins that it could get, if it may be paired."""
        if fine is not None and isinstance(fine.bins, NumericBins):
            fine = _coarser(fine, fine.bins)
        if fine is None or fine.bins.parts != (fine.bins,) or np.count_nonzero(fine.counts) < 2:
            return cls(name, binned)
        cells = fine.bins.parts[0]
        labels = sum(map(len, cells.groups)) if isinstance(cells, CategoryBins) else 0
        return cls(
            name, binned, cells if max(cells.size, labels) <= _MOST_ATTRIBUTES else None, way
        )

    @cached_property
    def conditions(self) -> list[tuple[Condition, Condition]]:
        """Each with its opposite."""
        cells = self.cells
        assert cells is not None
        found = _thresholds(cells) if isinstance(cells, NumericBins) else _groups(cells)
        merged = cells.regrouped([range(cells.regular)])[0] if cells.regular else cells
        for code in range(cells.regular, cells.size):
            own = code - cells.regular + merged.regular
            members = np.arange(cells.size) == code
            found.append(_is_or_not(merged, own, merged.labels()[own], members))
        return found


def _coarser(fine: BinnedColumn, bins: NumericBins) -> BinnedColumn:
    if bins.regular < len(_WINDOWS):
        return fine
    counts = fine.counts[: bins.regular]
    windows = np.searchsorted(_WINDOWS, counts.cumsum()[:-1] / counts.sum())
    order = np.lexsort((extra_digits(bins.edges or ()), windows))
    cuts = order[np.flatnonzero(np.diff(windows[order], prepend=-1))] + 1
    return joined(fine, runs(cuts.tolist(), bins.regular))


def _thresholds(cells: NumericBins) -> list[tuple[Condition, Condition]]:
    found = []
    for cut, edge in enumerate(cells.edges or (), start=1):
        part, renumbered = cells.regrouped([range(cut), range(cut, cells.regular)])
        sides = []
        for code, word in ((1, "from"), (0, "under")):
            words = f"{cells.name} {word} {number_text(edge)}"
            # A code or a gap may score with the interval.
            _, joins, rest = part.labels()[code].partition(" or ")
            words = f"({words} or {rest})" if joins else words
            sides.append(Condition(words, part, (code,), renumbered == code, 2 * code - 1))
        found.append((sides[0], sides[1]))
    return found


def _groups(cells: CategoryBins) -> list[tuple[Condition, Condition]]:
    """Each category alone, and those at either end of the cells' order, which is that of risk."""
    every = list(range(cells.regular))
    sides: list[tuple[int, ...]] = [(code,) for code in every[: None if cells.size > 2 else 1]]
    for count in range(2, min(cells.regular // 2, _MOST_LISTED) + 1):
        sides += [tuple(every[:count]), tuple(every[-count:])]
    found = []
    for side in dict.fromkeys(sides):
        rest = [code for code in every if code not in side]
        part, renumbered = cells.regrouped([side, rest] if rest else [side])
        if len(part.groups[0]) <= _MOST_LISTED:
            label = part.labels()[0]
            label = f"one of ({label})" if len(part.groups[0]) > 1 else label
            found.append(_is_or_not(part, 0, label, renumbered == 0))
    return found


def _is_or_not(
    part: ColumnBins, code: int, label: str, members: Flags
) -> tuple[Condition, Condition]:
    others = tuple(own for own in range(part.size) if own != code)
    return (
        Condition(f"{part.name} is {label}", part, (code,), members),
        Condition(f"{part.name} is not {label}", part, others, ~members),
    )


def main_effects(column: Column, codes: Floats, weights: Floats) -> list[Floats]:
    """A basis for any smooth effect of a column alone, by cell: tents over its ranks, and flags."""
    cells = column.cells
    assert cells is not None
    flags, chain = np.eye(cells.size), cells.regular * cells.has_intervals
    if chain <= _KNOTS:
        return list(flags)
    counts = np.bincount(codes, weights, cells.size)[:chain] + 1e-9
    ranks = (counts.cumsum() - counts / 2) / counts.sum()
    # Half by rank and half by place, so that the tails have knots of their own.
    places = (ranks + np.linspace(0, 1, chain)) / 2
    places = (places - places[0]) / np.ptp(places) * (_KNOTS - 1)
    tents = np.maximum(1 - np.abs(places - np.arange(_KNOTS)[:, None]), 0)
    return [*np.pad(tents, ((0, 0), (0, cells.size - chain))), *flags[chain:]]
