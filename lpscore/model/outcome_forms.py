"""The forms of constraint that take a pass over the rows to check."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import Self

import numpy as np
from scipy import sparse

from lpscore.arrays import Flags, Floats, Ints
from lpscore.data.weights import ByClass
from lpscore.model.calibration import counted_by_score
from lpscore.model.forms import Constraint
from lpscore.model.program import CardProgram
from lpscore.model.rows import Rows
from lpscore.model.space import Selection, Space

# Some rows, and what approving a good or a bad of them adds to a sum.
Summand = tuple[Selection, ByClass]
# What is added up, and the least that it may come to.
Sum = tuple[Sequence[Summand], float]
# Shifts of the base that just fail the rows at a cutoff, and that just pass them.
_TIES = np.array([-5e-10, 0])


@dataclass(frozen=True)
class AtApproval:
    """A cutoff that moves with the card: the highest that approves at least `share` of the rows.

    Tied scores may take that well past the share. So a rule must hold both there and at the share
    exactly, with the same fraction of every tied row approved.

    Attributes
    ----------
    share : float
        The approval rate.
    """

    share: float

    def __format__(self, spec: str) -> str:
        return f"the cutoff for {100 * self.share:g}% approval"


def _cutoff_approving(share: float, space: Space, points: Floats) -> float:
    found = counted_by_score(space.design, points)
    approved = (found.counts @ space.sample.factors)[::-1].cumsum()
    last = np.searchsorted(approved, share * approved[-1] * (1 - 1e-12))
    return round(float(found.values[::-1][last]), 9)


def shares(space: Space, rows: Selection = None, times: float = 1) -> ByClass:
    """What share of these rows' population a good and a bad of weight 1 stand for."""
    (good, bad), total = (
        space.sample.factors,
        space.rows_of(rows).class_weights @ space.sample.factors,
    )
    return times * good / total, times * bad / total


@dataclass(frozen=True)
class OutcomeConstraint(Constraint):
    """Sums over the rows that reach `cutoff` are each at least their floor."""

    cutoff: float | AtApproval
    sums: Sequence[Sum]

    reads_rows = True

    @property
    def is_scale_free(self) -> bool:
        return isinstance(self.cutoff, AtApproval)

    def score(self, space: Space, points: Floats) -> float:
        """The cutoff on one card."""
        if isinstance(self.cutoff, AtApproval):
            return _cutoff_approving(self.cutoff.share, space, points)
        return self.cutoff

    def surpluses(self, space: Space, points: Floats, shifts: Floats) -> Floats:
        """A line for each sum: how far it is above its floor, with each shift of the base.

        Under `AtApproval`, lines for the sums at exactly the share follow.
        """
        cutoff = self.score(space, points)
        # A cutoff that moves with the card leaves a shift without effect.
        felt = _TIES if self.is_scale_free else shifts

        @cache
        def passing(rows: Selection) -> Floats:
            return space.rows_of(rows).passing(points, cutoff, felt)

        totals = self.above_floors(passing)
        if not isinstance(self.cutoff, AtApproval):
            return totals
        (above, reached), (fewer, more) = totals.T, shares(space) @ passing(None)
        # Round-off in real-valued scores can leave no row on the cutoff.
        exact = above + (reached - above) * (self.cutoff.share - fewer) / (more - fewer or 1)
        return np.outer(np.append(reached, exact), np.ones(len(shifts)))

    def above_floors(self, passing: Callable[[Selection], Floats]) -> Floats:
        """Each sum less its floor, from a selection's approved goods and bads on the first axis."""
        return np.array(
            [
                sum(np.tensordot(gains, passing(rows), 1) for rows, gains in summands) - floor
                for summands, floor in self.sums
            ]
        )

    def slack_by_shift(self, space: Space, points: Floats, shifts: Floats) -> Floats:
        """The slack of one card with each of these rising numbers added to its base."""
        totals = self.surpluses(space, points, shifts)
        # No shortfall may hide in the tolerance that points have.
        return np.asarray(np.where(totals < -1e-12, np.minimum(totals, -1e-5), totals).min(axis=0))

    def slack(self, space: Space, points: Floats) -> Floats:
        return np.array([self.slack_by_shift(space, card, np.zeros(1))[0] for card in points])

    def approval(self, space: Space, points: Floats) -> tuple[float, float]:
        """The cutoff on one card, and the share of the population that reaches it."""
        cutoff = self.score(space, points)
        return cutoff, (shares(space) @ space.design.passing(points, cutoff, np.zeros(1))).item()

    def add_to(self, program: CardProgram, name: str) -> None:
        space, size = program.space, program.space.sample.total
        ways: list[Callable[[Selection], Ints]]
        if isinstance(self.cutoff, AtApproval):
            moving = program.cutoff_approving(self.cutoff.share, shares(space))
            ways = [moving.approved, moving.approved_exactly]
        else:
            ways = [partial(program.approved, cutoff=self.cutoff / space.step)]
        for approved, (summands, floor) in product(ways, self.sums):
            totals = [
                program.row(space.rows_of(rows).fetched.weighted(gains) * size, approved(rows))
                for rows, gains in summands
            ]
            program.add_constraints(name, *totals, lower=floor * size)


@dataclass(frozen=True)
class SpreadConstraint(Constraint):
    """``row @ points`` is at most `limit` standard deviations of the score from 0."""

    row: Floats
    limit: float

    reads_rows = is_scale_free = True
    fits_in_program = False

    def slack(self, space: Space, points: Floats) -> Floats:
        deviations = np.array([deviation(space, card)[0] for card in points])
        return np.asarray(self.limit - np.abs(points @ self.row) / np.maximum(deviations, 1e-6))

    def add_to(self, program: CardProgram, name: str) -> None:
        raise NotImplementedError

    def restricted(self, kept: Flags, basis: sparse.csr_array) -> Self:
        return replace(self, row=self.row @ basis)


def deviation(space: Space, x: Floats) -> tuple[float, Floats]:
    """The standard deviation of a card's scores in the population, and its slope."""
    design, each = space.design, shares(space)
    means = design.remember(("means", each), partial(design.totals, each))
    centred = x - space.flat(float(means @ x))

    def covariances(rows: Rows) -> Floats:
        def products(kind: int, block: slice, scores: Floats) -> tuple[float, Floats]:
            return 0, each[kind] * rows.weights[block] * scores

        return rows.sweep(centred, products)[1]

    slope = design.parts.total(covariances)
    size = float(np.sqrt(max(slope @ centred, 0)))
    return size, slope / max(size, 1e-12)
