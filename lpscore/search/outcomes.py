"""Ways to meet a rule on the approved rows, whose count has no slope to follow."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.forms import Constraint, LinearConstraint
from lpscore.model.losses import CountLoss
from lpscore.model.outcome_forms import OutcomeConstraint, SpreadConstraint, deviation
from lpscore.model.problem import Problem
from lpscore.model.rows import Rows
from lpscore.model.space import Space
from lpscore.search.blurring import BlurredCard

if TYPE_CHECKING:
    from lpscore.search.state import State

# Real-valued points have no lattice, so their base is tried at this many places.
_MOST_SHIFTS = 20_000
# A tangent holds while the scores change by this share of their standard deviation. If they would
# change by more, it asks for the next of these shares of the shortfall.
_TRUSTED, _SHARES = 0.5, (1.0, 0.4, 0.15)


def offer_shifted(problem: Problem, state: State, card: Floats) -> None:
    """Offer a card, and the changes to its base alone that suit the cutoffs best."""
    state.offer(problem, card)
    space, every = problem.space, problem.constraints.of(OutcomeConstraint)
    outcomes = [own for own in every if not own.is_scale_free]
    counts = [problem.loss] if isinstance(problem.loss, CountLoss) else []
    cutoffs = [own.score(space, card) / space.step for own in outcomes]
    if not (cutoffs := cutoffs + [own.cutoff for own in counts]):
        return
    lowest, highest = (card[0] + ends.sum() for ends in space.extremes(card))
    first = np.floor(min(min(cutoffs) - highest, 0)) - 1
    last = np.ceil(max(max(cutoffs) - lowest, 0)) + 1
    if space.is_integer:
        shifts = np.rint(np.linspace(first, last, int(min(last - first + 1, _MOST_SHIFTS))))
    else:
        shifts = np.linspace(first, last, _MOST_SHIFTS)
    met = np.ones(len(shifts), bool)
    for form in outcomes:
        met &= form.slack_by_shift(space, card * space.step, shifts * space.step) >= -1e-12
    if met.any():
        for cost in (np.abs(shifts), *(loss.value_by_shift(card, shifts) for loss in counts)):
            state.offer(problem, card + space.flat(shifts[met][cost[met].argmin()]))


def shares_after(last: float) -> tuple[float, ...]:
    """The shares of a shortfall to ask for in turn, from one above the last that was trusted."""
    return _SHARES[max(_SHARES.index(last) - 1, 0) :]


def is_trusted(space: Space, anchor: Floats, x: Floats) -> bool:
    """Whether x is near enough for the tangents at `anchor` to hold."""
    change, spread = (deviation(space, own)[0] for own in (x - anchor, anchor))
    return change <= _TRUSTED * spread or not spread


def tangents(
    form: Constraint, space: Space, x: Floats, caution: float, share: float = 1
) -> LinearConstraint:
    """A linear stand-in, near x, for a constraint that reads the rows.

    `caution` tightens it. It asks that only a `share` of any shortfall be made up.
    """
    if isinstance(form, SpreadConstraint):
        # A standard deviation is convex, so this implies the constraint.
        room = form.limit * max(1 - caution / 3, 0) * deviation(space, x)[1]
        return LinearConstraint(np.array([room - form.row, room + form.row]), lower=0)
    assert isinstance(form, OutcomeConstraint)
    # Rounding makes the ties that the card will have.
    points = (np.rint(x) if space.is_integer else x) * space.step
    surpluses = form.surpluses(space, points, np.zeros(1)).reshape(-1, len(form.sums)).min(axis=0)
    cutoff = form.score(space, points) / space.step
    cutoff -= space.is_integer / 2 * (not form.is_scale_free)
    spread, widening = deviation(space, x)
    blur, rows, floors = _blur(space, x, cutoff), [], []
    card = BlurredCard(space, x, blur)
    for (summands, _), surplus in zip(form.sums, surpluses, strict=True):
        _, (slope,), (size,) = card.total(summands, cutoff)
        if form.is_scale_free:
            # The cutoff moves so as to keep the approvals as they are.
            approvals = card.approvals(cutoff).slopes[0]
            slope = slope - slope[0] / approvals[0] * approvals
        size = max(size, 1e-12)
        # Far from the cutoff a tangent says little, so ask only for a bounded move.
        move = min(-surplus / size + caution * blur, 6 * blur)
        move = min(move, share * move)
        # No slope is left of a sum that only counts the approved at a cutoff that holds them.
        if np.abs(slope).max() > 1e-9 * size:
            # Stretching the scores about the cutoff turns no decision. So the demand grows and
            # shrinks with their spread, and cannot be chased with ever larger points.
            demand = slope @ (x - space.flat(cutoff)) / size + move
            row = slope / size - demand * widening / max(spread, 1e-12)
            floor = slope[0] / size * cutoff + demand * (spread <= 1e-12)
            # A sum with room to spare and few rows near its cutoff has coefficients in the
            # millions, on which HiGHS breaks down.
            largest = max(np.abs(row).max(), 1)
            rows.append(row / largest)
            floors.append(floor / largest)
    matrix = np.array(rows).reshape(len(rows), len(x))
    return LinearConstraint(matrix, lower=np.array(floors) * space.step)


def _blur(space: Space, x: Floats, cutoff: float) -> float:
    """How far to blur the cutoff, so that the sums have a slope."""
    design = space.design

    def distances(own: Rows) -> tuple[float, float]:
        above = own.scores(x) - cutoff
        return float(own.weights @ above**2), float(np.abs(above).min(initial=np.inf))

    squares, nearest = np.transpose(design.parts.each(distances))
    mean = design.counts @ x / design.counts[0] - cutoff
    spread = np.sqrt(abs(squares.sum() / design.counts[0] - mean**2))
    return float(max(spread / 6, nearest.min(), 1e-3))
