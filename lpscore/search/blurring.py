"""Rules on outcomes with the cutoff blurred, so that their sums have a slope."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from lpscore.arrays import Floats
from lpscore.model.design import DesignMatrix
from lpscore.model.outcome_forms import (
    AtApproval,
    OutcomeConstraint,
    SpreadConstraint,
    Summand,
    deviation,
    shares,
)
from lpscore.model.problem import Problem
from lpscore.model.rows import Rows
from lpscore.model.space import Selection, Space
from lpscore.parts import added

# In blurs. A row that is farther from the cutoff adds next to no curvature.
_FELT = 6
# Passes over all the rows to find the cutoff for a share.
_REFINEMENTS = 6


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


class _Sum(NamedTuple):
    """One sum of a rule at two cutoffs. `rates` is what it gains with each further approval."""

    summands: Sequence[Summand]
    cutoffs: tuple[float, float]
    rates: Floats | None = None


class BlurredRules:
    """How far each rule on outcomes is above its floor at x, and the slopes of that.

    Each sum is taken at two cutoffs, `band` blurs to either side. Otherwise a block of tied rows
    would settle on the cutoff and count as half approved, which no card can bring about.
    """

    def __init__(self, problem: Problem, x: Floats, blur: float, band: float) -> None:
        self.space, self.x, self.reach = problem.space, x, band * blur
        self.card, self.sums = BlurredCard(self.space, x, blur), list[_Sum]()
        self._cutoff_approving = cache(self._approving)
        of = problem.constraints.of
        each = [pair for form in of(OutcomeConstraint) for pair in self._of_sums(form)]
        values, slopes = zip(*each, *map(self._of_gap, of(SpreadConstraint)), strict=True)
        self.surpluses, self.slopes = np.concatenate(values), np.vstack(slopes)

    def _approving(self, share: float) -> float:
        """The cutoff for a share, by Newton's method from that of the first rows."""
        cutoff, blur = self.card.cutoff_approving(share), self.card.blur
        for _ in range(_REFINEMENTS):
            approved, rises, _ = self.card.approvals(cutoff - self.reach, cutoff)
            move = (approved[1] - share) / max(rises[1, 0], 1e-9 / blur)
            if abs(move) < blur / 20:
                break
            cutoff += float(np.clip(move, -3 * blur, 3 * blur))
        return cutoff

    def _of_gap(self, form: SpreadConstraint) -> tuple[Floats, Floats]:
        spread, widening = deviation(self.space, self.x)
        spread = max(spread, 1e-6)
        gap, ways = form.row @ self.x / spread, np.array([1, -1])
        return form.limit + ways * gap, np.outer(ways, form.row - gap * widening) / spread

    def _of_sums(self, form: OutcomeConstraint) -> Iterator[tuple[Floats, Floats]]:
        space, card = self.space, self.card
        for summands, floor in form.sums:
            if isinstance(form.cutoff, AtApproval):
                # Such a rule holds at the share exactly, and with all the rows that tie there.
                cutoff = self._cutoff_approving(form.cutoff.share)
                cutoffs = cutoff - self.reach, cutoff
                values, slopes, _ = card.total(summands, *cutoffs)
                # The cutoff moves so as to keep the approvals at the share.
                approved, rise = (own[1] for own in card.approvals(*cutoffs)[:2])
                rates = slopes[:, 0] / max(rise[0], 1e-9 / card.blur)
                values = values - rates * (approved - form.cutoff.share)
                slopes = slopes - np.outer(rates, rise)
            else:
                cutoff, rates = space.reaching(form.cutoff) - space.is_integer / 2, None
                cutoffs = cutoff - self.reach, cutoff + self.reach
                values, slopes, _ = card.total(summands, *cutoffs)
            self.sums.append(_Sum(summands, cutoffs, rates))
            yield values - floor, slopes

    def curvature(self, pulls: Floats) -> Floats:
        """The Hessian of ``pulls @ surpluses``, from the first rows. Gaps are taken as linear."""
        space, size = self.space, len(self.x)
        # For each pair of cutoffs and selection: the amount for each class at each cutoff.
        amounts = defaultdict[Any, Any](lambda: defaultdict(float))
        for (summands, cutoffs, rates), own in zip(self.sums, pulls.reshape(-1, 2), strict=False):
            by_rows = amounts[cutoffs, rates is not None]
            for rows, gains in summands:
                by_rows[rows] += np.outer(gains, own)
            if rates is not None:
                by_rows[None] -= np.outer(shares(space), [0, own @ rates])
        hessian = np.zeros((size, size))
        for (cutoffs, moves), by_rows in amounts.items():
            part = np.zeros((size, size))
            for rows, each in by_rows.items():
                if each.any():
                    part += self._bends(space.rows_of(rows), cutoffs, each)
            if moves:
                rise = self.card.approvals(*cutoffs).slopes[1]
                following = np.eye(size)
                following[0] -= rise / max(rise[0], 1e-9 / self.card.blur)
                part = following.T @ part @ following
            hessian += part
        return hessian

    def _bends(self, design: DesignMatrix, cutoffs: tuple[float, float], amounts: Floats) -> Floats:
        rows, blur = design.first_weighted, self.card.blur
        matrix = design.remember("dense", lambda: rows.matrix().astype(np.float32).toarray())
        distances = ((matrix @ self.x.astype(np.float32))[:, None] - cutoffs) / blur
        near = np.flatnonzero(np.abs(distances[:, 0]) < _FELT + 2 * self.reach / blur)
        passes, matrix = expit(distances[near]), matrix[near]
        bends = passes * (1 - passes) * (1 - 2 * passes) * amounts[1 * (near >= rows.first_bad)]
        each = (bends.sum(axis=1) * rows.weights[near] / blur**2).astype(np.float32)
        return np.asarray((matrix.T * each) @ matrix, float)
