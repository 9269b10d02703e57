"""The few forms of constraint that rules compile to. The search knows these, and no rule."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from lpscore.arrays import Flags, Floats, Ints
from lpscore.model.program import CardProgram
from lpscore.model.space import Space


class Constraint(ABC):
    """A condition on a card's points. `slack` judges cards, and shares no code with the solver."""

    # Whether checking it takes a pass over the rows.
    reads_rows: ClassVar[bool] = False

    @property
    def is_scale_free(self) -> bool:
        """Whether it holds or fails alike when the points are all multiplied or the base is moved.

        :meta private:
        """
        return False

    @property
    def fits_in_program(self) -> bool:
        """Whether `add_to` can state it.

        :meta private:
        """
        return True

    @property
    def is_convex(self) -> bool:
        """Whether `add_to` needs no binary variable. It then adds one block of rows of its own.

        :meta private:
        """
        return False

    @abstractmethod
    def slack(self, space: Space, points: Floats) -> Floats:
        """How far inside the constraint each card is, for a card's points on each line.

        :meta private:
        """

    @abstractmethod
    def add_to(self, program: CardProgram, name: str) -> None:
        """State it exactly in a program.

        :meta private:
        """

    def restricted(self, kept: Flags, basis: sparse.csr_array) -> Constraint:
        """The same for cards of only the `kept` characteristics, which `basis` turns into these.

        :meta private:
        """
        return self

    def convex_near(self, space: Space, x: Floats) -> Constraint | None:
        """If it is not convex: a convex constraint that implies it, and is close to it near x.

        :meta private:
        """
        return None

    def bars(self, space: Space) -> Flags:
        """The characteristics that it allows no points, whatever the others have.

        :meta private:
        """
        return ~space.named(None)

    def largest_points(self, space: Space) -> float:
        """A size that it lets no attribute's points pass.

        :meta private:
        """
        return np.inf

    def largest_multiple(self, space: Space, x: Floats) -> float:
        """How many times x's points fit in it, if it is a limit on their size.

        :meta private:
        """
        return np.inf


def _times(room: float, taken: float) -> float:
    return room / taken if room > 0 and taken > 1e-6 else np.inf


class LinearConstraint(Constraint):
    """``lower <= matrix @ points <= upper``, which a rule of your own can return.

    Parameters
    ----------
    matrix : array or sparse array
        A row for each inequality, and a column for the base and for each attribute.
    lower : float or array, default -inf
        The least that each row may come to, in points.
    upper : float or array, default inf
        The most that each row may come to, in points.
    """

    is_convex = True

    def __init__(
        self, matrix: Any, lower: Floats | float = -np.inf, upper: Floats | float = np.inf
    ) -> None:
        self.matrix = sparse.csr_array(matrix if sparse.issparse(matrix) else np.atleast_2d(matrix))
        self.lower, self.upper = (np.broadcast_to(v, self.matrix.shape[0]) for v in (lower, upper))

    def slack(self, space: Space, points: Floats) -> Floats:
        values = (self.matrix @ points.T).T
        room = np.minimum(values - self.lower, self.upper - values)
        return np.asarray(room.min(axis=1, initial=np.inf))

    def add_to(self, program: CardProgram, name: str) -> None:
        step = program.space.step
        program.add_constraints(name, self.matrix, lower=self.lower / step, upper=self.upper / step)

    def restricted(self, kept: Flags, basis: sparse.csr_array) -> Constraint:
        return LinearConstraint(self.matrix @ basis, self.lower, self.upper)


@dataclass(frozen=True)
class BoundConstraint(Constraint):
    """The `marked` variables have points from `low` to `high`."""

    marked: Flags
    low: float
    high: float

    is_convex = True

    @classmethod
    def on(cls, space: Space, variables: Any, low: float, high: float) -> Self:
        return cls(np.isin(np.arange(space.n_variables), variables), low, high)

    @property
    def is_zero(self) -> bool:
        return self.low == self.high == 0

    @property
    def is_scale_free(self) -> bool:
        return self.is_zero

    def slack(self, space: Space, points: Floats) -> Floats:
        own = points[:, self.marked]
        return np.asarray(np.minimum(own - self.low, self.high - own).min(axis=1, initial=np.inf))

    def add_to(self, program: CardProgram, name: str) -> None:
        rows, step = program.rows((1, np.flatnonzero(self.marked))), program.space.step
        program.add_constraints(name, rows, lower=self.low / step, upper=self.high / step)

    def restricted(self, kept: Flags, basis: sparse.csr_array) -> Self:
        return replace(self, marked=self.marked @ basis > 0)

    def bars(self, space: Space) -> Flags:
        free = np.bincount(space.owner, ~self.marked[1:], len(space.columns))
        return np.asarray((free == 0) & self.is_zero)

    def largest_points(self, space: Space) -> float:
        return max(-self.low, self.high, 0) if self.marked[1:].all() else np.inf

    def largest_multiple(self, space: Space, x: Floats) -> float:
        if (is_floating := space.floating & (space.by_owner(self.marked) > 0)).any():
            return _times(self.high - self.low, space.ranges(x)[is_floating].max())
        own = x[self.marked]
        return min(_times(self.high, own.max(initial=0)), _times(-self.low, -own.min(initial=0)))


@dataclass(frozen=True)
class SpanConstraint(Constraint):
    """Each `marked` characteristic spans at most `limit` points plus a `share` of all the spans.

    Given `ends`, the spans in that share are each read between a pair of variables.
    """

    marked: Flags
    limit: float = 0.0
    share: float = 0.0
    ends: Ints | None = None

    @property
    def is_convex(self) -> bool:
        return not self.share or self.ends is not None

    def slack(self, space: Space, points: Floats) -> Floats:
        allowed = self.limit + (self.share and self.share * space.ranges(points).sum(axis=1))
        return np.asarray(allowed - space.ranges(points, self.marked).max(axis=1, initial=0))

    def add_to(self, program: CardProgram, name: str) -> None:
        spans = []
        if self.ends is not None:
            spans = [program.row([-1, 1], pair) for pair in self.ends]
        elif self.share:
            spans = [program.attained_range(at) for at in range(len(self.marked))]
        low, high = (ends[self.marked] for ends in program.extremes)
        shares = [-self.share * span[np.zeros(len(low), int)] for span in spans]
        upper = program.space.in_steps(self.limit)
        program.add_constraints(name, program.rows((1, high), (-1, low)), *shares, upper=upper)

    def restricted(self, kept: Flags, basis: sparse.csr_array) -> Self:
        return replace(self, marked=self.marked[kept])

    def convex_near(self, space: Space, x: Floats) -> Self:
        ends = [
            span.start + np.lexsort((space.woe[span], x[span].round(6)))[[0, -1]]
            for span in space.spans
        ]
        return replace(self, ends=np.array(ends))

    def largest_points(self, space: Space) -> float:
        if self.share or not self.marked.all():
            return np.inf
        return float(self.limit + (np.abs(space.levels).max(initial=0) + 1) * space.step)

    def largest_multiple(self, space: Space, x: Floats) -> float:
        return _times(self.limit, space.ranges(x)[self.marked].max(initial=0))


@dataclass(frozen=True)
class GapConstraint(Constraint):
    """Each variable goes its way from the one before by at least `gap`, unless they print as one.

    `ways` has 1 or -1 for those that it covers, and 0 for the others.
    """

    ways: Floats
    gap: float

    def slack(self, space: Space, points: Floats) -> Floats:
        later = np.flatnonzero(self.ways)
        room = (points[:, later] - points[:, later - 1]) * self.ways[later] - self.gap
        is_printed = space.printed(points)[:, space.owner[later - 1]]
        is_apart = space.starts_line(points)[:, later] & is_printed
        return np.asarray(np.where(is_apart, room, np.inf).min(axis=1, initial=np.inf))

    def add_to(self, program: CardProgram, name: str) -> None:
        later, space = np.flatnonzero(self.ways), program.space
        differs, big_m = program.add_binaries("differs", len(later)), program.boxed()
        rises = (self.ways[later], later), (-self.ways[later], later - 1)
        program.add_constraints(name, program.rows(*rises, (-big_m, differs)), upper=0)
        program.add_constraints(
            name, program.rows(*rises, (-self.gap / space.step, differs)), lower=0
        )
        if (is_locked := ~np.isin(later, space.joinable)).any():
            in_use = program.in_use[space.owner[later[is_locked] - 1]]
            program.add_constraints(
                name, program.rows((1, differs[is_locked]), (-1, in_use)), lower=0
            )

    def restricted(self, kept: Flags, basis: sparse.csr_array) -> Self:
        return replace(self, ways=self.ways[np.asarray(basis.argmax(axis=0)).ravel()])

    def convex_near(self, space: Space, x: Floats) -> Constraint:
        """Join the neighbours that are nearest, for as long as some are well under the gap."""
        later, counts = np.flatnonzero(self.ways), np.add(*space.counts) + 1e-9
        starts, gap = np.ones(space.n_variables, bool), self.gap / space.step
        while True:
            firsts = np.flatnonzero(starts)
            weights = np.add.reduceat(counts, firsts)
            rises = np.diff(np.add.reduceat(counts * x[: len(counts)], firsts) / weights)
            rises, edges = rises * self.ways[firsts[1:]], firsts[1:]
            is_open = np.isin(edges, later) & np.isin(edges, space.joinable)
            # The last difference is rather stretched than lost.
            if not (
                is_close := is_open & (rises < (0.8 if is_open.sum() > 1 else 0.5) * gap)
            ).any():
                break
            costs = rises.clip(0) ** 2 / (1 / weights[1:] + 1 / weights[:-1])
            starts[edges[np.where(is_close, costs, np.inf).argmin()]] = False
        steps = (space.pick(later) - space.pick(later - 1)) * self.ways[later, None]
        least = space.reaching(self.gap) * space.step
        return LinearConstraint(steps, starts[later] * least, np.where(starts[later], np.inf, 0))


@dataclass(frozen=True)
class ScoreConstraint(Constraint):
    """Every score that the card can give is from `low` to `high`."""

    low: float
    high: float

    is_convex = True

    def slack(self, space: Space, points: Floats) -> Floats:
        lowest, highest = (points[:, 0] + ends.sum(axis=1) for ends in space.extremes(points))
        return np.asarray(np.minimum(lowest - self.low, self.high - highest))

    def add_to(self, program: CardProgram, name: str) -> None:
        low, high = program.extremes
        ends = [program.row(-1, np.append(0, low)), program.row(1, np.append(0, high))]
        rows = sparse.vstack(ends)
        upper = [program.space.in_steps(limit) for limit in (-self.low, self.high)]
        program.add_constraints(name, rows, upper=upper)

    def largest_multiple(self, space: Space, x: Floats) -> float:
        return _times(self.high - self.low, space.ranges(x).sum())


@dataclass(frozen=True)
class CardinalityConstraint(Constraint):
    """The costs of the characteristics that have points add up to at most an allowance.

    A negative cost is a demand: using that characteristic helps to meet the constraint.

    Parameters
    ----------
    costs : array
        A number for each characteristic.
    allowance : float
        The most that they may add up to.
    shared : sequence of (float, array), optional
        Further costs, each of which is paid once if any of the characteristics that it marks has
        points. So is a column's price, however many characteristics read it.
    """

    costs: Floats
    allowance: float
    shared: Sequence[tuple[float, Flags]] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "costs", np.asarray(self.costs, float))

    is_scale_free = True

    def slack(self, space: Space, points: Floats) -> Floats:
        counted = np.where(self.costs < 0, space.used(points), space.printed(points))
        return np.asarray(self.allowance - self.spent(counted))

    def spent(self, kept: Flags) -> Any:
        """Add up the costs of some characteristics, or of each row of such.

        :meta private:
        """
        return kept @ self.costs + sum(cost * (kept & own).any(-1) for cost, own in self.shared)

    def with_each(self, kept: Flags) -> Floats:
        """Do the same with each other characteristic added in turn.

        :meta private:
        """
        unpaid = sum(cost * own for cost, own in self.shared if not (kept & own).any())
        return np.asarray(self.spent(kept) + self.costs + unpaid)

    def add_to(self, program: CardProgram, name: str) -> None:
        # A demand is met by points, and not by a binary variable alone.
        for at in np.flatnonzero(self.costs < 0).tolist():
            span, in_use = program.attained_range(at), program.in_use[at]
            least = program.rows((-program.space.least, in_use))
            program.add_constraints("has points", span, least, lower=0)
        costs, paying = self.costs, program.in_use
        for cost, readers in self.shared:
            paid, reading = program.add_binaries("paid", 1), program.in_use[readers]
            rows = program.rows((1, reading), (-1, paid.repeat(len(reading))))
            program.add_constraints("paid", rows, upper=0)
            costs, paying = np.append(costs, cost), np.append(paying, paid)
        program.add_constraints(name, program.row(costs, paying), upper=self.allowance)

    def restricted(self, kept: Flags, basis: sparse.csr_array) -> Self:
        shared = [(cost, own[kept]) for cost, own in self.shared if own[kept].any()]
        return replace(self, costs=self.costs[kept], shared=shared)


@dataclass(frozen=True)
class AttributeConstraint(Constraint):
    """The characteristics marked in each row of `groups` print at most `limit` attributes."""

    groups: Flags
    limit: int

    is_scale_free = True

    def slack(self, space: Space, points: Floats) -> Floats:
        counts = space.printed_attributes(points) @ self.groups.T
        return np.asarray(self.limit - counts.max(axis=1, initial=0))

    def add_to(self, program: CardProgram, name: str) -> None:
        space, in_use, big_m = program.space, program.in_use, program.boxed()
        later = space.joinable
        differs = program.add_binaries("differs", len(later))
        for sign in (1, -1):
            rows = program.rows((sign, later), (-sign, later - 1), (-big_m, differs))
            program.add_constraints("differs", rows, upper=0)
        counts = np.zeros((len(self.groups), program.n_variables))
        counts[:, in_use] = self.groups * space.fewest_attributes
        counts[:, differs] = self.groups[:, space.owner[later - 1]]
        program.add_constraints(name, counts, upper=self.limit)

    def restricted(self, kept: Flags, basis: sparse.csr_array) -> Self:
        return replace(self, groups=self.groups[:, kept])

    def bars(self, space: Space) -> Flags:
        return np.asarray(self.groups.any(axis=0) & (space.fewest_attributes > self.limit))
