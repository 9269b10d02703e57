"""An augmented Lagrangian for rules on outcomes, with their cutoff blurred.

Far from the best card without those rules, each tangent undoes the one before. Here every step
must lower one function, which weighs the loss against the rules.
"""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np
from scipy import linalg, sparse

from lpscore.arrays import Flags, Floats
from lpscore.model.layout import Layout
from lpscore.model.problem import Problem
from lpscore.relaxation.smoothing import SmoothedLoss
from lpscore.search.blurring import BlurredRules
from lpscore.solvers.interior import QuadraticSolver
from lpscore.solvers.newton import NewtonModel, minimise
from lpscore.solvers.piecewise import PiecewiseLinear

# A step that is expected to gain under this much log-likelihood is the last.
_ACCURACY, _STEPS = 0.03, 8
# The rules are not convex, so the model keeps at least this share of the loss's curvature.
_LEAST_CURVATURE = 0.5
# A spring's stiffness, as a multiple of the loss's along the base.
_SPRING = 1e4


class Lagrangian(NewtonModel):
    """It holds its point `x`. Each step is a QP in a layout, under the convex rules and any cuts.

    A rule's first `stiffness` is given as a multiple of the loss's along the rule's slope.
    """

    def __init__(
        self,
        problem: Problem,
        x: Floats,
        blur: float,
        band: float,
        stiffness: float,
        kept: Flags | None,
        heed_time: Callable[[], None],
    ) -> None:
        self.problem, self.space, self.curves = problem, problem.space, problem.loss.curves
        self.loss, self.size = SmoothedLoss(self.space.design, self.curves), len(x)
        self.x, self.blur, self.band, self.heed_time = x, blur, band, heed_time
        self.hessian = self.metric = self.loss.hessian(x)
        slopes = BlurredRules(problem, x, blur, band).slopes
        # How far the loss lets each sum move for a unit of its multiplier.
        give = (slopes.T * np.linalg.solve(self.metric, slopes.T)).sum(axis=0)
        self.stiffness = stiffness / np.where(give > 1e-20, give, 1e20)
        self.multipliers, self.offsets = np.zeros((2, len(give)))
        self.shortfalls = np.full(len(give), np.inf)
        # Springs hold some variables to whole numbers.
        self.springs, self.wholes = np.zeros((2, self.size))
        self._measured: tuple[bytes, float, float] | None = None
        self._state(problem, self.space.layout(self.space.named(None) if kept is None else kept))

    def _state(self, problem: Problem, layout: Layout) -> None:
        self.problem, self.layout = problem, layout
        self.terms = PiecewiseLinear.join([problem.convex_constraints, problem.penalty])
        self.solver = QuadraticSolver(self.terms.over(layout.basis)[0])
        self.auxiliary = self.terms.n_variables - self.size
        self.x = np.pad(self.x, (0, self.terms.n_variables))[: self.terms.n_variables]

    def confined(self, problem: Problem, layout: Layout) -> Self:
        """A copy with further cuts or in a narrower layout, at the model's optimum there."""
        other = copy(self)
        other._state(problem, layout)
        other.x = other.x + other._solved(other.x, self.blur)
        return other

    def refocus(self, blur: float, sharper: float) -> None:
        """Go on at this blur, with each sum offset to what it is now at a sharper one.

        A blur misstates a sum, and would ask far more of the card than the rule does.
        """
        x, self.blur = self.x[: self.size], blur
        self.metric = self.loss.hessian(x)
        self._measure(x)
        sharp = self.rules if sharper == blur else BlurredRules(self.problem, x, sharper, self.band)
        self.offsets = sharp.surpluses - self.rules.surpluses

    def hold(self, variables: slice) -> None:
        """Draw these variables to the nearest whole numbers from now on."""
        # A copy of the model may share these.
        self.wholes, self.springs = self.wholes.copy(), self.springs.copy()
        # The nudge rounds equal points alike.
        self.wholes[variables] = np.rint(self.x[variables] + 1e-3)
        self.springs[variables] = _SPRING * self.metric[0, 0]

    def descend(self) -> None:
        """Move towards the local optimum at these multipliers."""
        self.x = minimise(self, self.x, _STEPS)[0]
        self.reached = self.value(self.x)

    def update(self, growth: float) -> None:
        """Move the multipliers, and stiffen the rules that lag."""
        shortfalls = np.maximum(-self.surpluses, 0)
        self.stiffness = self.stiffness * np.where(shortfalls > self.shortfalls / 2, growth, 1)
        self.multipliers, self.shortfalls = self.pulls, shortfalls

    @property
    def debt(self) -> float:
        """About what it would still cost to meet the rules."""
        return float(self.multipliers @ self.shortfalls)

    def _measure(self, x: Floats) -> None:
        if (point := (x.tobytes(), self.blur, self.band)) != self._measured:
            self._measured, self.rules = point, BlurredRules(self.problem, x, self.blur, self.band)

    def value(self, x: Floats) -> float:
        own = x[: self.size]
        self._measure(own)
        loss, gradient = self.loss.measure(own, self.curves.bandwidth)
        self.surpluses, stretch = self.rules.surpluses + self.offsets, own - self.wholes
        self.pulls = np.maximum(self.multipliers - self.stiffness * self.surpluses, 0)
        self.gradient = gradient - self.pulls @ self.rules.slopes + self.springs * stretch
        strain = (self.pulls**2 / self.stiffness).sum() + self.springs @ stretch**2
        return loss + self.terms.value(x) + float(strain) / 2

    def step(self, x: Floats) -> tuple[Floats, bool]:
        self.heed_time()
        basis, curves = self.layout.basis, self.curves
        metric = _within(basis, self.metric)
        curved = metric - _within(basis, self.rules.curvature(self.pulls))
        sizes, ways = linalg.eigh(curved, metric, check_finite=False)
        ways, slopes = metric @ ways, self.rules.slopes @ basis
        hessian = (ways * np.maximum(sizes, _LEAST_CURVATURE)) @ ways.T
        hessian += (slopes.T * self.stiffness * (self.pulls > 0)) @ slopes
        hessian += np.diag(self.springs @ basis)
        # Each run of ties has its curvature on its first variable.
        self.hessian = np.zeros_like(self.metric)
        self.hessian[np.ix_(self.layout.variables, self.layout.variables)] = hessian
        step = self._solved(x, curves.unit)
        own, self._is_infeasible = step[: self.size], self.terms.violation(x) > curves.unit / 1000
        gain = own @ self.hessian @ own / 2
        return step, gain < _ACCURACY * curves.spread * curves.unit and not self._is_infeasible

    def accepts(self, length: float) -> bool:
        return self._is_infeasible

    def _solved(self, x: Floats, reach: float) -> Floats:
        """The step to the model's optimum in the layout, which x need not be in."""
        basis, unit, auxiliary = self.layout.basis, self.curves.unit, (0, self.auxiliary)
        own = x[self.layout.variables]
        shift, start = basis @ own - x[: self.size], np.append(own, x[self.size :])
        gradient = (self.gradient + self.hessian @ shift) @ basis
        model = np.pad(_within(basis, self.hessian), auxiliary), np.pad(gradient, auxiliary)
        radius = np.pad(np.full(len(own), reach), auxiliary, constant_values=1e3 * unit)
        radius += 3 * self.solver.own.violation(start) + 2 * np.abs(shift).max()
        step = self.solver.step(*model, start, radius, unit / 1000)
        return np.append(shift + basis @ step[: len(own)], step[len(own) :])


def _within(basis: sparse.csr_array, hessian: Floats) -> Floats:
    """A symmetric matrix in a layout's variables."""
    transposed = basis.T
    return np.asarray(transposed @ (transposed @ hessian).T)
