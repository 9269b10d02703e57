"""The cards that a fit chooses among: their variables, and the rows that they score."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from lpscore.arrays import Flags, Floats, Ints
from lpscore.binning.binned import BinnedColumn, Binning
from lpscore.binning.cells import joined, runs
from lpscore.binning.unusable import NO_SPLIT
from lpscore.data.columns import Categories, as_categories
from lpscore.data.dask_sample import AnySample
from lpscore.data.frames import find_column, find_name
from lpscore.data.kinds import read_column
from lpscore.data.values import key_of
from lpscore.errors import DataError, unknown_name
from lpscore.memo import Remembers
from lpscore.model.design import DesignMatrix
from lpscore.model.layout import Layout
from lpscore.solvers.piecewise import PiecewiseLinear

# Points that differ by less are equal.
TOLERANCE = 1e-6
# With real-valued points, the least difference that counts as having points.
_LEAST_REAL = 0.01
_UNCHOSEN = 'it was not chosen for the card, which rules.require or size="full" would change'


class Group(NamedTuple):
    """The rows in which a column has a value."""

    column: str
    value: Any


@dataclass(frozen=True)
class Excess:
    """All rows, each weighted by how far a column's number passes `limit`. A gap counts as 0."""

    column: str
    limit: float


# None stands for all rows.
Selection = Group | Excess | None


class Anchor(NamedTuple):
    """Holds one attribute, or else the average applicant, at a level.

    Of two anchors that rules ask for, the one of lower `rank` holds. One that has a range to stay
    `within` floats: it is as near to its level as that range allows.
    """

    attribute: int | None = None
    level: float = 0.0
    rank: int = 0
    within: tuple[float, float] | None = None


@dataclass(frozen=True)
class Space(Remembers):
    """Variable 0 is the base, and each characteristic's attributes follow in turn.

    Variables count points in multiples of `step`. Arguments called `cards` hold one card's
    variables on each line.
    """

    sample: AnySample
    binning: Binning
    design: DesignMatrix
    step: float = 1.0
    is_integer: bool = False
    anchors: Mapping[str, Anchor] = field(default_factory=dict)

    @property
    def columns(self) -> list[BinnedColumn]:
        return self.binning.columns

    @cached_property
    def sizes(self) -> list[int]:
        return [column.bins.size for column in self.columns]

    @cached_property
    def spans(self) -> list[slice]:
        """Each characteristic's variables."""
        return [slice(*ends) for ends in pairwise(accumulate(self.sizes, initial=1))]

    @property
    def n_variables(self) -> int:
        return self.design.n_variables

    @cached_property
    def owner(self) -> Ints:
        """The characteristic of each variable after the base."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        """Each variable's goods and bads; the base has all."""
        goods = np.concatenate([[self.sample.goods], *(own.goods for own in self.columns)])
        return goods, np.concatenate([[self.sample.bads], *(own.bads for own in self.columns)])

    @cached_property
    def woe(self) -> Floats:
        """Each variable's WoE; the base has 0."""
        return np.concatenate([[0], *(column.woe for column in self.columns)])

    @cached_property
    def fixed(self) -> Flags:
        """Marks the characteristics whose bins the user set."""
        return np.array([column.trend == "fixed" for column in self.columns], bool)

    @property
    def least(self) -> float:
        """The smallest difference between variables that shows on a card."""
        return 1.0 if self.is_integer else _LEAST_REAL

    def reaching(self, cutoff: float) -> float:
        """The least score in steps that reaches a cutoff in points."""
        return -self.in_steps(-cutoff)

    def in_steps(self, limit: float) -> float:
        """An upper limit on points as one on variables, rounded down if those are integers."""
        return float(np.floor(limit / self.step + 1e-9)) if self.is_integer else limit

    def flat(self, base: float) -> Floats:
        """The card that gives everyone this score."""
        return np.append(base, np.zeros(self.n_variables - 1))

    def card(self, solution: Floats) -> Floats:
        """A solver's variables without auxiliary ones or round-off."""
        x = solution[: self.n_variables]
        return np.rint(x) if self.is_integer else x

    def layout(self, kept: Flags) -> Layout:
        """The cards in which only the `kept` characteristics have points."""
        return Layout.of(self.sizes, kept)

    def restricted(self, layout: Layout) -> Space:
        """Only the cards of a layout, on bins that are joined as it says."""
        columns, anchors = [], dict(self.anchors)
        for at, numbers in layout.renumbered.items():
            column = self.columns[at]
            if numbers[-1] + 1 < len(numbers):
                regular = numbers[: column.bins.regular]
                cuts = (np.flatnonzero(np.diff(regular)) + 1).tolist()
                column = joined(column, runs(cuts, len(regular)))
            if (anchor := anchors.get(column.name)) and anchor.attribute is not None:
                anchors[column.name] = anchor._replace(attribute=int(numbers[anchor.attribute]))
            columns.append(column)
        left_out = dict.fromkeys((c.name for c in compress(self.columns, ~layout.kept)), _UNCHOSEN)
        binning = Binning(columns, [], self.binning.dropped | left_out)
        design = self.design.restricted(layout)
        return replace(self, binning=binning, design=design, anchors=anchors)

    # Finding variables by name.

    @cached_property
    def _positions(self) -> Mapping[str, int]:
        return {column.name: at for at, column in enumerate(self.columns)}

    def spelt(self, name: str) -> str:
        """A column's name as the data has it."""
        known = [*self._positions, *self.binning.dropped]
        return find_name(name, known, "A rule names a column that the data lacks:")

    def position(self, name: str) -> int | None:
        """A characteristic's place, or None if binning left its column out."""
        return self._positions.get(self.spelt(name))

    def column(self, name: str) -> tuple[BinnedColumn, Ints]:
        """A characteristic's bins and variables."""
        if (at := self.position(name)) is None:
            reason = self.binning.dropped[self.spelt(name)]
            remedy = " Set its bins with the binner's fixed=." * reason.startswith(NO_SPLIT)
            raise DataError(
                f"A rule needs points on {name!r}, but that column was left out: {reason}.{remedy}"
            )
        return self.columns[at], np.arange(self.spans[at].start, self.spans[at].stop)

    def variable(self, name: str, value: object) -> int:
        """The variable of the attribute that holds a value."""
        column, variables = self.column(name)
        return int(variables[column.bins.locate(value)])

    def named(self, name: str | None) -> Flags:
        """Marks one characteristic, or with None all."""
        if name is None:
            return np.ones(len(self.columns), bool)
        return np.asarray(np.arange(len(self.columns)) == self.position(name))

    def reading(self, names: Iterable[str] | None) -> Flags:
        """Marks these characteristics and the crosses that read their columns, or with None all."""
        if names is None:
            return self.named(None)
        spelt = set(map(self.spelt, [names] if isinstance(names, str) else names))
        read = ({c.name, *(part.name for part in c.bins.parts)} for c in self.columns)
        return np.array([bool(spelt & own) for own in read], bool)

    def variables_of(self, marked: Flags) -> Ints:
        """The variables of some characteristics."""
        return 1 + np.flatnonzero(marked[self.owner])

    def pick(self, variables: ArrayLike) -> Floats:
        """A matrix with a row for each of these variables, which picks it out."""
        return np.equal.outer(variables, np.arange(self.n_variables)).astype(float)

    def differences(self, name: str) -> Floats:
        """A matrix with a row for each pair of neighbouring bins: the later less the earlier."""
        if self.position(name) is None:
            return self.pick([])
        column, variables = self.column(name)
        return np.diff(self.pick(variables[: column.bins.regular * column.ordered]), axis=0)

    def rows_of(self, selection: Selection | tuple[str, Any]) -> DesignMatrix:
        """The rows of a selection."""
        if selection is None:
            return self.design
        if isinstance(selection, Excess):
            return self.remember(selection, partial(self._excess_rows, selection))
        name, value = selection
        return self.remember((name, key_of(value)), partial(self._group_rows, name, value))

    def _excess_rows(self, excess: Excess) -> DesignMatrix:
        def amounts(frame: pd.DataFrame) -> Floats:
            numbers, _ = read_column(find_column(frame, excess.column), [], True)
            if isinstance(numbers, Categories) or np.isinf(numbers).any():
                raise DataError(
                    f"A rule takes the mean of {excess.column!r}, so it needs finite numbers."
                )
            return np.asarray(np.nan_to_num(numbers.astype(float) - excess.limit))

        return DesignMatrix.of(self.sample, self.binning, amounts)

    def _group_rows(self, name: str, value: Any) -> DesignMatrix:
        def is_inside(frame: pd.DataFrame) -> Flags:
            return as_categories(find_column(frame, name)).holds(value)

        design = DesignMatrix.of(self.sample, self.binning, is_inside)
        if not design.stored:
            seen = self.sample.parts.each(
                lambda p: as_categories(find_column(p.frame, name)).peek()
            )
            labels = dict.fromkeys(label for own in seen for label in own)
            raise unknown_name(f"{name!r} has no category", str(value), labels)
        return design

    # What a card prints.

    def extremes(self, cards: Floats, marked: Flags | None = None) -> tuple[Floats, Floats]:
        """The lowest and highest points of each characteristic, or of those marked.

        Takes a single card too.
        """
        own, sizes = cards[..., 1 : self.n_variables], np.array(self.sizes, int)
        if marked is not None:
            own, sizes = own[..., marked[self.owner]], sizes[marked]
        if not len(starts := sizes.cumsum() - sizes):
            return own, own
        return np.minimum.reduceat(own, starts, axis=-1), np.maximum.reduceat(own, starts, axis=-1)

    def ranges(self, cards: Floats, marked: Flags | None = None) -> Floats:
        """Their highest points less their lowest."""
        lowest, highest = self.extremes(cards, marked)
        return highest - lowest

    def used(self, cards: Floats) -> Flags:
        """Which characteristics have points that differ."""
        return self.ranges(cards) > TOLERANCE

    def printed(self, points: Floats) -> Flags:
        """Which characteristics have points that differ, or that a rule holds away from 0."""
        lowest, highest = self.extremes(points)
        leeway = self.is_integer * self.step / 2 + TOLERANCE
        return np.asarray((highest - lowest > TOLERANCE) | (np.abs(highest) > leeway))

    @cached_property
    def joinable(self) -> Ints:
        """The variables whose attribute is printed with the one before when their points agree."""
        variables = [
            span.start + code
            for column, span in zip(self.columns, self.spans, strict=True)
            for code in range(1, column.bins.regular * column.ordered)
            if code not in column.locked
        ]
        return np.array(variables, np.intp)

    @cached_property
    def fewest_attributes(self) -> Ints:
        """The attributes that each characteristic prints however many of its points agree."""
        joinable = np.bincount(self.owner[self.joinable - 1], minlength=len(self.columns))
        return np.asarray(np.array(self.sizes, int) - joinable)

    @cached_property
    def chained(self) -> Flags:
        """Marks the variables whose attribute is the neighbour of the one before."""
        chains = np.array([own.bins.regular * own.ordered for own in self.columns], int)
        firsts = np.array([span.start for span in self.spans], int)
        codes = np.arange(1, self.n_variables) - firsts[self.owner]
        return np.append(False, (codes > 0) & (codes < chains[self.owner]))

    @cached_property
    def safer(self) -> Floats:
        """For each variable, 1 if it is safer than the neighbour before it, and -1 if riskier."""
        goods, bads = self.counts
        return np.where(self.chained, np.sign(_safer(goods, bads)), 0)

    def _differs(self, cards: Floats) -> tuple[Floats, Flags]:
        """Each variable's rise over the one before, and whether the two must print apart."""
        rises = np.diff(cards[:, : self.n_variables], prepend=0)
        differs = np.ones(rises.shape, bool)
        differs[:, self.joinable] = np.abs(rises[:, self.joinable]) > TOLERANCE
        return rises * (np.abs(rises) > TOLERANCE), differs

    def _against(self, rises: Floats, differs: Flags) -> Flags:
        starts, pooled = np.flatnonzero(differs), np.zeros(differs.size)
        goods, bads = (np.add.reduceat(np.tile(own, len(rises)), starts) for own in self.counts)
        pooled[starts] = _safer(goods, bads)
        is_against = rises * pooled.reshape(rises.shape) < 0
        return np.asarray(is_against & (rises * self.safer >= 0) & self.chained)

    def contradictions(self, cards: Floats) -> Flags:
        """The variables whose rise follows the bins' risk, but not once equal points are joined."""
        return self._against(*self._differs(cards))

    def starts_line(self, cards: Floats) -> Flags:
        """Which variables are not printed with the one before.

        Neighbours on equal points share a line. If that line holds a turn, its pooled bad rate may
        contradict the next line's points, and then the turning bin is printed alone.
        """
        rises, differs = self._differs(cards)
        is_turn = self.chained & np.roll(self.chained, -1) & (self.safer != np.roll(self.safer, -1))
        is_by_turn = is_turn | np.roll(is_turn, 1)
        while (is_by_turn & ~differs).any():
            lines = differs.cumsum().reshape(differs.shape)
            against = lines[self._against(rises, differs)]
            parted = is_by_turn & ~differs & np.isin(lines, [against - 1, against])
            if not parted.any():
                break
            differs |= parted
        return differs

    def by_owner(self, values: Any) -> Floats:
        """Each characteristic's total of a number for each variable. Takes several lines too."""
        if not (starts := [span.start for span in self.spans]):
            return np.zeros((*values.shape[:-1], 0))
        return np.asarray(np.add.reduceat(values, starts, axis=-1, dtype=float))

    def printed_attributes(self, cards: Floats) -> Floats:
        """How many attributes each characteristic prints."""
        return np.asarray(self.by_owner(self.starts_line(cards)) * self.printed(cards))

    # The base makes up for any shift of a characteristic's points, so each level must be fixed.

    @cached_property
    def _anchors(self) -> list[Anchor]:
        return [
            self.anchors.get(column.name, Anchor(column.bins.neutral)) for column in self.columns
        ]

    @cached_property
    def levels(self) -> Floats:
        return np.array([anchor.level for anchor in self._anchors], float)

    @cached_property
    def floating(self) -> Flags:
        return np.array([anchor.within is not None for anchor in self._anchors], bool)

    @cached_property
    def _ranges(self) -> Floats:
        return np.transpose([anchor.within or (-np.inf, np.inf) for anchor in self._anchors])

    @cached_property
    def means(self) -> sparse.csr_array:
        """Turns variables into each characteristic's points for the average applicant."""
        return self._by_characteristic([column.shares for column in self.columns])

    @cached_property
    def anchored(self) -> sparse.csr_array:
        """Turns variables into what is held at each characteristic's level."""
        parts = [
            column.shares if anchor.attribute is None else np.eye(size)[anchor.attribute]
            for column, size, anchor in zip(self.columns, self.sizes, self._anchors, strict=True)
        ]
        return self._by_characteristic(parts)

    def _by_characteristic(self, parts: list[Floats]) -> sparse.csr_array:
        cells = (self.owner, np.arange(1, self.n_variables))
        shape = (len(self.sizes), self.n_variables)
        return sparse.csr_array((np.concatenate([[], *parts]), cells), shape)

    def centred(self, x: Floats, integer: bool) -> Floats:
        """The same scores with each characteristic at its level. Takes a card on each line too."""
        shifts = (self.anchored @ x.T).T - self.levels
        shifts = np.rint(shifts) if integer else shifts
        if self.floating.any():
            (lowest, highest), (low, high) = self.extremes(x), self._ranges
            # The two ends change places if the points do not fit the range.
            shifts = shifts.clip(*np.sort([highest - high, lowest - low], axis=0))
        return self._shifted(x, shifts)

    def settled(self, x: Floats) -> Floats:
        """The same scores with only the floating characteristics moved to their levels."""
        if not self.floating.any():
            return x
        firsts = [span.start for span in self.spans]
        return self._shifted(x, (x - self.centred(x, self.is_integer))[firsts] * self.floating)

    def _shifted(self, x: Floats, shifts: Floats) -> Floats:
        moved = x.copy()
        moved[..., 1:] -= shifts[..., self.owner]
        moved[..., 0] += shifts.sum(axis=-1)
        return moved

    def centring(self, integer: bool) -> PiecewiseLinear:
        """The anchors as constraints. Integers can bring a mean only within half a step."""
        leeway = np.array([0.5 * (integer and own.attribute is None) for own in self._anchors])
        leeway = np.where(self.floating, np.inf, leeway)
        lower, upper = self.levels - leeway, self.levels + leeway
        return PiecewiseLinear.constraints(self.anchored, lower, upper)


def _safer(goods: Floats, bads: Floats) -> Floats:
    """Positive where a count is safer than the one before."""
    return np.asarray(goods * np.roll(bads, 1) - np.roll(goods, 1) * bads)
