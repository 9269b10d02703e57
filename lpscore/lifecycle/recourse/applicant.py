"""One applicant on a card, and what other values would score. Characteristics go by their place."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from lpscore.card.column_bins import ColumnBins
from lpscore.card.derived import DerivedBins
from lpscore.card.scorecard import DECIMALS, Scorecard, by_name
from lpscore.data.frames import find_column
from lpscore.errors import DataError
from lpscore.lifecycle.recourse.search import Cross, Options, Search
from lpscore.lifecycle.recourse.values import Freedom, Move, amount_of, moves_of, situation

# An effort is a whole number: the cost, and in its last bits the edges crossed, which break ties.
_COST_UNITS, _EDGE_BITS = 10**9, 24
_MOST_REMEMBERED = 10_000


class Layout:
    """Which bins and characteristics read each column, and the options worked out so far.

    Applicants in the same attribute mostly have the same options, so the latest card's are kept.
    """

    _latest: ClassVar[Any] = None

    def __init__(self, card: Scorecard) -> None:
        self.card = card
        self.parts: dict[str, list[ColumnBins]] = {}
        self.readers: dict[str, list[int]] = {}
        self.derived: dict[str, list[DerivedBins]] = {}
        self.crosses: dict[int, tuple[ColumnBins, ...]] = {}
        for at, c in enumerate(card.characteristics):
            if c.bins.parts != (c.bins,):
                self.crosses[at] = c.bins.parts
            for part in c.bins.parts:
                self.parts.setdefault(part.name, []).append(part)
                if isinstance(c.bins, DerivedBins):
                    self.derived.setdefault(part.name, []).append(c.bins)
                if at not in self.readers.setdefault(part.name, []):
                    self.readers[part.name].append(at)
        self.points = [c.lookup.tolist() for c in card.characteristics]
        self.labels = cache(lambda at, n: card.characteristics[at].bins.parts[n].labels())
        self.options: dict[Hashable, tuple[list[Move], Options]] = {}

    @classmethod
    def of(cls, card: Scorecard) -> Self:
        layout: Self | None = cls._latest
        if layout is None or layout.card is not card or len(layout.options) > _MOST_REMEMBERED:
            layout = cls._latest = cls(card)
        return layout


class Applicant:
    """A row's attributes and points."""

    def __init__(self, card: Scorecard, given: Mapping[str, Any]) -> None:
        self.card, self.layout = card, Layout.of(card)
        if not self.layout.parts.keys() <= given.keys():
            given = by_name(given, list(self.layout.parts))
        self.row = {name: _plain(name, given[name]) for name in self.layout.parts}
        self.codes = [c.bins.assign_one(self.row) for c in card.characteristics]
        scored = list(zip(self.layout.points, self.codes, strict=True))
        if any(code == len(points) - 1 for points, code in scored):
            card.score_one(self.row)  # Which warns of unseen values, or refuses them.
        self.earned: list[float] = [points[code] for points, code in scored]
        self.total = card.base + sum(self.earned)

    def gain(self, at: int, row: Mapping[str, Any]) -> float:
        """What a characteristic gains in another row, or -inf if its points would be a guess."""
        c = self.card.characteristics[at]
        if (code := c.bins.assign_one(row)) == self.codes[at]:
            return 0
        return -math.inf if code in c.bins.unproven else c.points[code] - self.earned[at]

    def search(
        self, allowed: dict[str, Freedom], reference: pd.DataFrame | None, max_changes: int | None
    ) -> tuple[dict[str, list[Move]], Search]:
        """Each column's moves, and the knapsack in which its option n is its move n - 1."""
        shared = {}
        for at, parts in self.layout.crosses.items():
            if len(names := list(dict.fromkeys(p.name for p in parts if p.name in allowed))) > 1:
                shared[at] = names
        moves, options = {}, []
        for name, freedom in allowed.items():
            alone = self.layout.readers[name]
            alone = [at for at in alone if at not in shared] if shared else alone
            is_plain = freedom.values is None and not freedom.unit_cost
            if reference is None and is_plain and name not in self.layout.derived:
                moves[name], own = self._remembered(name, freedom, alone)
            else:
                seen = None if reference is None else find_column(reference, name)
                moves[name], own = self._options(name, freedom, alone, seen)
            options.append(own)
        crosses = [self._cross(at, names, moves) for at, names in shared.items()]
        return moves, Search(options, crosses, max_changes)

    def _remembered(
        self, name: str, freedom: Freedom, alone: list[int]
    ) -> tuple[list[Move], Options]:
        layout = self.layout
        facts = [name, freedom, situation(layout.parts[name], self.row[name])]
        for at in alone:
            facts += at, self.codes[at]
            if at in layout.crosses:
                facts.append(tuple(part.assign_one(self.row) for part in layout.crosses[at]))
        if (found := layout.options.get(key := tuple(facts))) is None:
            found = layout.options[key] = self._options(name, freedom, alone, None)
        return found

    def _options(
        self, name: str, freedom: Freedom, alone: list[int], seen: pd.Series[Any] | None
    ) -> tuple[list[Move], Options]:
        """With the gains of the characteristics in which this column alone can change."""
        moves = moves_of(
            self.layout.parts[name], self.row[name], freedom, seen, self._crossings(name)
        )
        listed, trial = [], dict(self.row)
        for new, cost, edges in moves:
            trial[name] = new
            gain = sum([self.gain(at, trial) for at in alone])
            listed.append(((round(cost * _COST_UNITS) << _EDGE_BITS) + edges, gain))
        return moves, Options(listed)

    def _crossings(self, name: str) -> list[float]:
        """Where values that are computed from a column pass an edge, if no other changes."""
        found = []
        for bins in self.layout.derived.get(name, ()):
            other = bins.second if bins.first.name == name else bins.first
            if (amount := amount_of(self.row[other.name], [other])) is not None:
                found += bins.crossings(name, amount)
        return [own for own in found if math.isfinite(own)]

    def _cross(self, at: int, names: list[str], moves: dict[str, list[Move]]) -> Cross:
        @cache
        def gain(options: tuple[int, ...]) -> float:
            taken = zip(names, options, strict=True)
            return self.gain(at, self.row | {name: moves[name][n - 1][0] for name, n in taken if n})

        most = max(max(self.card.characteristics[at].points) - self.earned[at], 0)
        return Cross(tuple(map(list(moves).index, names)), gain, most)

    def described(self, changes: dict[str, Move]) -> tuple[list[tuple[Any, ...]], float]:
        """A line for each change, and the final score, both found afresh from the changed row."""
        final = self.row | {name: move[0] for name, move in changes.items()}
        row, lines = dict(self.row), []
        gains: dict[int, float] = {}
        for name, (new, cost, _) in changes.items():
            row[name], before = new, sum(gains.values())
            for at in self.layout.readers[name]:
                # Halfway through its changes, a cross may be in a cell that has no points.
                if (gain := self.gain(at, row)) > -math.inf:
                    gains[at] = gain
            points = round(sum(gains.values()) - before, DECIMALS)
            lines.append((name, self.row[name], new, self._attribute(name, final), points, cost))
        return lines, round(self.total + sum(gains.values()), DECIMALS)

    def _attribute(self, name: str, row: Mapping[str, Any]) -> str:
        """What the card calls a column's value, in each characteristic that applies to the row."""
        labels = []
        for at in self.layout.readers[name]:
            bins = self.card.characteristics[at].bins
            if isinstance(bins, DerivedBins):
                labels += [
                    f"{bins.name} {own}" for own in bins.labels()[bins.assign_one(row) :][:1]
                ]
            elif bins.idle is None or bins.assign_one(row) != bins.idle:
                for n, part in enumerate(bins.parts):
                    if part.name == name and (code := part.assign_one(row)) < part.size:
                        labels.append(self.layout.labels(at, n)[code])
        return " and ".join(dict.fromkeys(labels))


def _plain(name: str, value: Any) -> Any:
    """Python's own number, which is faster to score. A float32 keeps its precision."""
    if type(value) in (float, int, str):
        return value
    if isinstance(value, list | tuple | np.ndarray | pd.Series):
        raise DataError(f"row must have one value in {name!r}; got {repr(value)[:60]}.")
    return value.item() if isinstance(value, np.float64 | np.integer | np.bool_) else value
