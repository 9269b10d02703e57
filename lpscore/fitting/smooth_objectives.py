"""The baselines' objectives, for fitting them under rules."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from lpscore.arrays import Floats
from lpscore.card.scale import Scale
from lpscore.data.weights import ByClass
from lpscore.fitting.criteria import Criterion, Quadratic, Smooth
from lpscore.fitting.exact import Optimum
from lpscore.fitting.loss import Loss
from lpscore.fitting.newton import Estimate
from lpscore.fitting.objectives import Ladder, Margin, Objective
from lpscore.fitting.rulebook import Rulebook
from lpscore.solvers.kinks import Kinks

_MOST_STEPS = 10


@dataclass(frozen=True)
class LogLoss(Smooth):
    """The logistic loss. `even` is the score at even odds."""

    even: float

    def _log_odds(self, x: Floats) -> Floats:
        return (self.rows.fetched.scores(x) - self.even) / self.loss.unit

    def error(self, x: Floats) -> float:
        rows = self.rows.fetched
        return float(rows.weights @ np.logaddexp(0, np.where(rows.bad, 1, -1) * self._log_odds(x)))

    def gradient(self, x: Floats) -> Floats:
        rows = self.rows.fetched
        return rows.totals(rows.weights * (expit(self._log_odds(x)) - ~rows.bad)) / self.loss.unit

    def hessian(self, x: Floats) -> Floats:
        rows, p = self.rows.fetched, expit(self._log_odds(x))
        return rows.exact_gram(rows.weights * p * (1 - p)) / self.loss.unit**2

    def relax(self, limits: Kinks, start: Estimate | None = None) -> Optimum:
        """Newton's method from the ladder's optimum, each step a QP under the limits."""
        x, unit = Criterion.estimate(self, limits, start).x, self.loss.unit
        for _ in range(_MOST_STEPS):
            own = x[: self.rows.width]
            moves, curvature = (own - self.origin(len(own))) / unit, self.hessian(own) * unit**2
            linear = self.gradient(own) * unit - curvature @ moves
            step = Quadratic(self.rows, self.loss, self.shape, curvature, linear).relax(limits)
            before, value, x = self.value(x), self.value(step.x), step.x
            if abs(before - value) < 1e-9 * abs(value):
                break
        return Optimum(
            x, value, value - abs(before - value) - 1e-8 * abs(value), step.prices, step.smooth
        )

    def estimate(self, limits: Kinks, start: Estimate | None = None) -> Estimate:
        return Criterion.estimate(self, limits, start)


@dataclass(frozen=True)
class Logistic(Objective):
    """Maximum likelihood."""

    is_on_scale = is_calibrated = True

    def loss(self, goods: float, bads: float, scale: Scale, step: float) -> Loss:
        return Ladder().loss(goods, bads, scale, step)

    def criterion(self, book: Rulebook, scale: Scale, step: float, penalty: float) -> Criterion:
        guide = super().criterion(book, scale, step, penalty)
        return LogLoss(guide.rows, guide.loss, guide.shape, scale.offset / step)


@dataclass(frozen=True)
class LeastSquares(Margin):
    """Half the squared distance from `bad_below` or `good_above`, over their gap."""

    def for_evidence(self, factors: ByClass) -> Self:
        """A regression has no costs to keep, and ranks best on the evidence as it is."""
        return self

    def criterion(self, book: Rulebook, scale: Scale, step: float, penalty: float) -> Criterion:
        guide = super().criterion(book, scale, step, penalty)
        rows, loss, gap = guide.rows, guide.loss, self.good_above - self.bad_below
        good, bad = (
            (target / step - loss.centre) / loss.unit
            for target in (self.good_above, self.bad_below)
        )
        curvature, linear = gap * rows.moments((1, 1)), -gap * rows.totals((good, bad))
        constant = gap * float(rows.totals((good**2, bad**2))[0]) / 2
        return Quadratic(rows, loss, guide.shape, curvature, linear, constant)
