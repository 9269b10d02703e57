"""Rules on outcomes with the cutoff blurred, so that their sums have a slope."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from lpscore.arrays import Floats
from lpscore.model.forms import Constraint
from lpscore.model.outcome_forms import (
    AtApproval,
    OutcomeConstraint,
    SpreadConstraint,
    Summand,
    deviation,
    shares,
)
from lpscore.model.rows import Rows
from lpscore.model.space import Selection, Space
from lpscore.parts import added


class Blurred(NamedTuple):
    """At each of some cutoffs: a sum over the approved, its slope, and the size of its terms."""

    values: Floats
    slopes: Floats
    sizes: Floats


class BlurredCard:
    """A row is approved in part, by the logistic function of its distance in units of `blur`."""

    def __init__(self, space: Space, x: Floats, blur: float) -> None:
        self.space, self.x, self.blur = space, x, blur
        # One pass serves every sum over the same rows.
        self._by_class = cache(partial(_by_class, space, x, blur))

    def total(self, summands: Sequence[Summand], *cutoffs: float) -> Blurred:
        """The sum at each cutoff."""
        each = []
        for rows, gains in summands:
            values, slopes, sizes = self._by_class(rows, cutoffs)
            each.append((gains @ values, np.tensordot(gains, slopes, 1), np.abs(gains) @ sizes))
        return Blurred(*added(each))

    def approvals(self, *cutoffs: float) -> Blurred:
        """The share that is approved."""
        return self.total([(None, shares(self.space))], *cutoffs)

    def cutoff_approving(self, share: float) -> float:
        """About the cutoff for a share, from the first rows."""
        rows, blur = self.space.design.first_weighted, self.blur
        scores, weights = rows.scores(self.x), rows.weighted(shares(self.space))

        def excess(cutoff: float) -> float:
            return float(weights @ (expit((scores - cutoff) / blur) - share))

        return float(brentq(excess, scores.min() - 50 * blur, scores.max() + 50 * blur))


def _by_class(
    space: Space, x: Floats, blur: float, selection: Selection, cutoffs: tuple[float, ...]
) -> Blurred:
    def sums(rows: Rows) -> tuple[Any, ...]:
        def block_sums(kind: int, block: slice, scores: Floats) -> tuple[Any, Floats]:
            passes, weights = expit((scores[:, None] - cutoffs) / blur), rows.weights[block]
            bells, is_class = passes * (1 - passes) / blur, np.arange(2)[:, None] == kind
            totals = np.stack([is_class * (weights @ passes), is_class * (np.abs(weights) @ bells)])
            slopes = (weights[:, None] * bells)[:, None] * is_class
            return totals, slopes.reshape(len(scores), 2 * len(cutoffs))

        totals: Any
        totals, slopes = rows.sweep(x, block_sums)
        return totals[0], slopes.T.reshape(2, len(cutoffs), -1), totals[1]

    return Blurred(*space.rows_of(selection).parts.total(sums))


def surpluses(
    forms: Sequence[Constraint], space: Space, x: Floats, share: float, band: float
) -> tuple[Floats, Floats]:
    """How far each sum is above its floor, and the slopes of that.

    The blur is a `share` of the scores' deviation, so that stretching them about the cutoff changes
    nothing. Each sum is taken `band` blurs to either side. Otherwise a block of tied rows would
    settle on the cutoff and count as half approved, which no card can bring about.
    """
    spread, widening = deviation(space, x)
    spread = max(spread, 1e-6)
    card, values, slopes = BlurredCard(space, x, share * spread), [], []
    for form in forms:
        if isinstance(form, SpreadConstraint):
            gap, ways = form.row @ x / spread, np.array([1, -1])
            values.append(form.limit + ways * gap)
            slopes.append(np.outer(ways, form.row - gap * widening) / spread)
            continue
        assert isinstance(form, OutcomeConstraint)
        cutoff, sums = _above_floors(form, card, band * card.blur)
        for value, slope in sums:
            values.append(value)
            slopes.append(slope - np.outer(slope @ (x - space.flat(cutoff)), widening / spread))
    return np.concatenate(values), np.vstack(slopes)


def _above_floors(
    form: OutcomeConstraint, card: BlurredCard, reach: float
) -> tuple[float, list[tuple[Floats, Floats]]]:
    """The cutoff, and each sum's surplus and slope at a fixed blur."""
    space = card.space
    if not isinstance(form.cutoff, AtApproval):
        cutoff = form.cutoff / space.step
        cutoff = np.ceil(cutoff - 1e-9) - 0.5 if space.is_integer else cutoff
        totals = (
            (card.total(own, cutoff - reach, cutoff + reach), floor) for own, floor in form.sums
        )
        return cutoff, [(total.values - floor, total.slopes) for total, floor in totals]
    # Such a rule holds at the share exactly, and with all the rows that tie there.
    cutoff, sums = card.cutoff_approving(form.cutoff.share), []
    approvals = card.approvals(cutoff - reach, cutoff)
    for summands, floor in form.sums:
        # The cutoff moves so as to keep the approvals at the share.
        values, slopes, _ = card.total(summands, cutoff - reach, cutoff)
        rates = slopes[:, 0] / max(approvals.slopes[1, 0], 1e-9 / card.blur)
        values = values - rates * (approvals.values[1] - form.cutoff.share)
        sums.append((values - floor, slopes - np.outer(rates, approvals.slopes[1])))
    return cutoff, sums
