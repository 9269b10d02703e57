"""Shorten a card a move at a time: join two neighbours, or drop a characteristic.

Moves are judged by a quadratic model, in which the other points adjust. Its variables are the
differences between each attribute and the one before, so a move sets some of them to zero.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from lpscore.arrays import Flags, Floats, Ints
from lpscore.model.curves import Curves
from lpscore.model.forms import AttributeConstraint, CardinalityConstraint
from lpscore.model.layout import Layout
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.model.space import TOLERANCE, Space

# As a share of the base's curvature. It makes that of twin columns invertible.
_RIDGE = 1e-7
# The penalty's ridge is piecewise linear. The model has this much information in its place.
_PRIOR = 5
# In units of the loss: the model is good until the scores change by this, in root mean square.
_REACH = 0.25


class Move(NamedTuple):
    """Tie a variable to the one before or, with none, drop the characteristic."""

    characteristic: int
    variable: int | None = None


def after(layout: Layout, moves: Sequence[Move]) -> Layout:
    kept, tied = layout.kept.copy(), layout.tied.copy()
    kept[[move.characteristic for move in moves if move.variable is None]] = False
    tied[[move.variable for move in moves if move.variable is not None]] = True
    return replace(layout, kept=kept, tied=tied)


def prior(curves: Curves) -> float:
    """The curvature that the penalty gives each difference."""
    return _PRIOR * curves.spread / curves.unit


def first_order_costs(problem: Problem, x: Floats, gradient: Floats) -> Floats:
    """Of dropping each characteristic. They are large where a rule holds its points back."""
    penalty, space = problem.penalty, problem.space
    saved = penalty.finite_terms(x) - penalty.finite_terms(0 * x)
    first = penalty.matrix.indices.take(penalty.matrix.indptr[:-1], mode="clip")
    slopes = gradient * x + np.bincount(first, saved, space.n_variables)
    return np.maximum(-space.by_owner(slopes), 0)


@dataclass(frozen=True)
class Goal:
    """What to shorten a card for. `needed` characteristics stay, and so do `locked` variables."""

    size: Size
    limits: Sequence[CardinalityConstraint]
    caps: Sequence[AttributeConstraint]
    needed: Flags
    locked: Flags
    # Whether any of the limits and caps is the user's.
    is_limited: bool = False

    @classmethod
    def of(cls, problem: Problem, size: Size, needed: Flags, loosely: bool = False) -> Goal:
        """`loosely` leaves the user's limits on characteristics to a later stage."""
        space, of = problem.space, problem.constraints.of
        limits, caps = of(CardinalityConstraint), of(AttributeConstraint)
        most = size.limit(limits)
        if loosely:
            limits = [own for own in limits if (own.costs < 0).any()]
            most = max(most, size.most_characteristics)
        every = [*limits, CardinalityConstraint(space.named(None), most)]
        locked = np.zeros(space.n_variables, bool)
        return cls(size, every, caps, needed, locked, bool(limits or caps))

    def forbidding(self, move: Move) -> Goal:
        needed, locked = self.needed.copy(), self.locked.copy()
        if move.variable is None:
            needed[move.characteristic] = True
        else:
            locked[move.variable] = True
        return replace(self, needed=needed, locked=locked)


class Merger:
    """The model around x, which is the optimum within `layout`. `spent` is what its moves cost.

    `is_forced` says whether a limit made it take a move that did not pay. Each difference has
    the curvature `prior` beside the loss's. `extra` is what dropping each characteristic costs
    beyond the curvature.
    """

    def __init__(
        self,
        space: Space,
        layout: Layout,
        goal: Goal,
        x: Floats,
        hessian: Floats,
        prior: float = 0.0,
        extra: Floats | float = 0.0,
    ) -> None:
        self.space, self.goal, self.kept = space, goal, layout.kept.copy()
        self.extra = extra - goal.size.entry(space)
        shape = len(goal.limits), len(self.kept)
        self.costs = np.array([own.costs for own in goal.limits]).reshape(shape)
        self.allowances = np.array([own.allowance for own in goal.limits]) + TOLERANCE
        owner, self.spent, self.is_forced = np.append(-1, space.owner), 0.0, False
        self.variables = later = layout.variables[np.diff(owner[layout.variables], prepend=-2) == 0]
        self.owner, self.differences = owner[later], x[later] - x[later - 1]
        self.is_open = np.ones(len(later), bool)
        self.can_tie = np.isin(later, space.joinable) & ~goal.locked[later]
        self.left = np.bincount(self.owner, minlength=len(self.kept))

        # A difference moves the variables from its own to its characteristic's last.
        starts, live = np.append(0, later), np.flatnonzero(layout.is_live)
        stops = np.array([1, *(span.stop for span in space.spans)])[owner[starts] + 1]
        starts, stops = np.searchsorted(live, [starts, stops])
        sums = np.zeros((len(live) + 1,) * 2)
        sums[1:, 1:] = hessian.take(live, axis=0).take(live, axis=1).cumsum(axis=0).cumsum(axis=1)
        sums = sums[stops] - sums[starts]
        curvature = sums[:, stops] - sums[:, starts]
        curvature += (prior + _RIDGE * hessian[0, 0]) * np.eye(len(starts))
        self.covariance = np.asfortranarray(np.linalg.inv(curvature)[1:, 1:])

    @property
    def x(self) -> Floats:
        """The model's optimum, with a base of 0."""
        rises = np.bincount(self.variables, self.differences * self.is_open, self.space.n_variables)
        return np.append(0, self.space.centred(rises.cumsum(), integer=False)[1:])

    @property
    def printed(self) -> Floats:
        """Each characteristic's attributes."""
        return np.asarray((self.left + 1.0) * self.kept)

    @property
    def excess(self) -> Floats:
        """How far each limit on characteristics is passed."""
        return np.asarray([own.spent(self.kept) for own in self.goal.limits] - self.allowances)

    @property
    def is_within_limits(self) -> bool:
        are_met = ((cap.groups @ self.printed <= cap.limit).all() for cap in self.goal.caps)
        return bool((self.excess <= 0).all() and all(are_met))

    @property
    def can_drop(self) -> Flags:
        """A characteristic must stay while it helps to meet a demand that has no room to spare."""
        is_demanded = ((self.costs < 0) & (self.excess[:, None] > self.costs)).any(axis=0)
        return np.asarray(self.kept & ~self.goal.needed & ~is_demanded)

    def _zero(self, own: Ints) -> None:
        """Set some differences of one characteristic to zero."""
        columns, rises = self.covariance[:, own], self.differences[own]
        precision = np.linalg.inv(columns[own])
        self.spent += rises @ precision @ rises / 2
        self.differences -= columns @ (precision @ rises)
        self.covariance = blas.dgemm(
            -1, columns @ precision, columns, 1, self.covariance, trans_b=True, overwrite_c=True
        )
        self.is_open[own] = self.can_tie[own] = False
        self.left[self.owner[own[0]]] -= len(own)

    def _tie(self, at: int) -> Move:
        self._zero(np.array([at]))
        return Move(int(self.owner[at]), int(self.variables[at]))

    def drop(self, characteristic: int) -> Move:
        if len(own := np.flatnonzero(self.is_open & (self.owner == characteristic))):
            self._zero(own)
        self.kept[characteristic] = False
        return Move(characteristic)

    def _tie_costs(self) -> Floats:
        """Infinite where no tie is allowed. The last difference goes only with its column."""
        costs = self.differences**2 / (2 * np.maximum(self.covariance.diagonal(), 1e-300))
        return np.asarray(np.where(self.can_tie & (self.left[self.owner] > 1), costs, np.inf))

    def _drop_costs(self, can_drop: Flags) -> Floats:
        """Net of the characteristic's own price, and infinite where it must stay."""
        costs = np.zeros(len(self.kept))
        places, starts = np.flatnonzero(self.is_open), self.left.cumsum() - self.left
        for count in set(self.left[can_drop].tolist()) - {0}:
            alike = np.flatnonzero(can_drop & (self.left == count))
            own = places[starts[alike, None] + np.arange(count)]
            among, rises = self.covariance[own[..., None], own[:, None]], self.differences[own]
            costs[alike] = (rises * np.linalg.solve(among, rises[..., None])[..., 0]).sum(1) / 2
        return np.asarray(np.where(can_drop, costs + self.extra, np.inf))

    def moves(self, information: float) -> list[Move]:
        """The next ones, as far as the model is good for a loss that has this information."""
        moves = []
        for move in chain(self.within_limits(), self.shorter()):
            moves.append(move)
            if self.spent > information * _REACH**2 / 2:
                break
        return moves

    def within_limits(self) -> Iterator[Move]:
        """Drop the characteristics that are worth least, until the limits on them are met."""
        while (self.excess > 0).any():
            # The limit that is passed by the largest share comes first.
            costs = self.costs.clip(0)
            spent = costs @ self.kept + [sum(c for c, _ in own.shared) for own in self.goal.limits]
            at = int((self.excess / np.maximum(spent, TOLERANCE)).argmax())
            relief = costs[at]
            worth = self._drop_costs(self.kept & ~self.goal.needed)
            worth -= self.goal.size.per_attribute * self.printed
            alone = np.where(self.can_drop, worth, np.inf)
            each = np.where(relief > 0, alone / np.where(relief > 0, relief, 1), np.inf)
            for own, saved in self._bundles(self.goal.limits[at]):
                # The weakest that is free to go is the first.
                if alone[weakest := own[alone[own].argmin()]] < np.inf:
                    each[weakest] = min(each[weakest], worth[own].sum() / saved)
            if each.min(initial=np.inf) == np.inf:
                return
            self.is_forced |= each.min() > 0
            yield self.drop(int(each.argmin()))

    def _bundles(self, limit: CardinalityConstraint) -> Iterator[tuple[Ints, float]]:
        """Characteristics that relieve a limit only once they have all gone, and by how much."""
        for cost, readers in limit.shared:
            if len(own := np.flatnonzero(readers & self.kept)):
                yield own, cost
        # One that others need can go only after them.
        is_held = self.kept & ~self.can_drop & (limit.costs > 0)
        for demand, held in np.argwhere((self.costs < 0) & is_held):
            own = np.append(np.flatnonzero((self.costs[demand] > 0) & self.kept), held)
            yield own, limit.costs[own].clip(0).sum()

    def shorter(self) -> Iterator[Move]:
        """Make each move that saves more than it costs, and those that the caps need."""
        least_drop, price = -np.inf, self.goal.size.per_attribute + TOLERANCE
        while self.kept.any():
            # The most that a move may cost for each attribute that it saves.
            allowed = np.full(len(self.kept), price)
            for cap in self.goal.caps:
                allowed[cap.groups[cap.groups @ self.printed > cap.limit].any(axis=0)] = np.inf
            ties = self._tie_costs()
            ties[ties > allowed[self.owner]] = np.inf
            # Ties seldom make a drop cheaper, so drops are priced again only when one may be next.
            if (least_tie := ties.min(initial=np.inf)) >= least_drop:
                drops = self._drop_costs(self.can_drop) / (self.left + 1)
                # Bins that the user set are asked for, so only a limit removes them.
                drops[(drops > allowed) | (self.space.fixed & (allowed < np.inf))] = np.inf
                if (least_drop := drops.min()) < least_tie:
                    self.is_forced |= least_drop > price
                    yield self.drop(int(drops.argmin()))
                    continue
            if least_tie < np.inf:
                self.is_forced |= least_tie > price
                yield self._tie(int(ties.argmin()))
            elif len(against := np.flatnonzero(self._contradicts())):
                yield self._tie(int(against[0]))
            else:
                return

    def _contradicts(self) -> Flags:
        is_against = self.space.contradictions(self.x[None])[0, self.variables]
        return np.asarray(is_against & (self._tie_costs() < np.inf))
