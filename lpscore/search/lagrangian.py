"""Meet costly rules on outcomes by an augmented Lagrangian, while the cutoff's blur narrows.

Far from the best card without those rules, each tangent undoes the one before. Here every step
must lower one function, which weighs the loss against the rules.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.outcome_forms import deviation
from lpscore.model.problem import Problem
from lpscore.relaxation.smoothing import SmoothedLoss
from lpscore.search.blurring import surpluses
from lpscore.solvers.interior import QuadraticSolver
from lpscore.solvers.newton import NewtonModel, minimise
from lpscore.solvers.piecewise import PiecewiseLinear

# In standard deviations of the score. For whole points, the last is under this many steps.
_BLURS, _SHARPEST = np.geomspace(0.15, 0.003, 16), 0.35
# The most steps at each blur. One that moves the scores by under this share of it is the last.
_STEPS, _ACCURACY = 10, 0.03
# A rule's first stiffness, as a multiple of the loss's along its slope, and its growth if it lags.
_STIFFNESS, _GROWTH = 40, 1.5
# The rules are out of reach once their shortfall has changed by under this share so many times.
_STALLED, _PATIENCE = 0.08, 3
# A spring's stiffness, as a multiple of the loss's along the base.
_SPRING = 1e4


class Lagrangian(NewtonModel):
    """Each step is a QP under the convex `terms`. The rules' curvature is learnt by BFGS."""

    def __init__(self, problem: Problem, terms: PiecewiseLinear, x: Floats, band: float) -> None:
        self.space, self.curves, self.terms = problem.space, problem.loss.curves, terms
        self.forms = [form for form in problem.constraints.forms if form.reads_rows]
        self.loss = SmoothedLoss(self.space.design, self.curves)
        self.solver = QuadraticSolver(terms)
        self.size, self.blur, self.band = self.space.n_variables, float(_BLURS[0]), band
        self.spread = 0.0
        # Springs hold some variables to whole numbers.
        self.springs, self.wholes = np.zeros(self.size), np.zeros(self.size)
        self.metric = self.hessian = self.loss.hessian(x[: self.size])
        self._measure(x)
        # How far the loss lets each sum move for a unit of its multiplier.
        give = (self.slopes.T * np.linalg.solve(self.metric, self.slopes.T)).sum(axis=0)
        self.stiffness = _STIFFNESS / np.where(give > 1e-20, give, 1e20)
        self.multipliers, self.shortfalls = np.zeros(len(give)), np.full(len(give), np.inf)

    def _measure(self, x: Floats) -> float:
        x = x[: self.size]
        self.surpluses, self.slopes = surpluses(self.forms, self.space, x, self.blur, self.band)
        loss, self.gradient = self.loss.measure(x, self.curves.bandwidth)
        return loss

    def value(self, x: Floats) -> float:
        loss = self._measure(x)
        self.pulls = np.maximum(self.multipliers - self.stiffness * self.surpluses, 0)
        strain = (self.pulls**2 / self.stiffness).sum() + self.springs @ self._stretch(x) ** 2
        return loss + self.terms.value(x) + float(strain) / 2

    def _stretch(self, x: Floats) -> Floats:
        return x[: self.size] - self.wholes

    def hold(self, x: Floats, variables: slice) -> None:
        """Draw these variables to the nearest whole numbers from now on."""
        # The nudge rounds equal points alike.
        self.wholes[variables] = np.rint(x[variables] + 1e-3)
        self.springs[variables] = _SPRING * self.metric[0, 0]

    def step(self, x: Floats) -> tuple[Floats, bool]:
        unit, auxiliary, slopes = self.curves.unit, (0, len(x) - self.size), self.slopes
        hessian = self.hessian + (slopes.T * self.stiffness * (self.pulls > 0)) @ slopes
        hessian += np.diag(self.springs)
        gradient = self.gradient - self.pulls @ slopes + self.springs * self._stretch(x)
        model = np.pad(hessian, auxiliary), np.pad(gradient, auxiliary)
        radius = np.pad(np.full(self.size, unit), auxiliary, constant_values=1e3 * unit)
        step = self.solver.step(*model, x, radius + 3 * self.terms.violation(x), unit / 1000)
        self._before, own = (self.gradient, slopes), step[: self.size]
        move = np.sqrt(own @ self.metric @ own / self.metric[0, 0])
        return step, move < _ACCURACY * self.blur * self.spread

    def moved(self, step: Floats, length: float) -> None:
        step, (gradient, slopes) = length * step[: self.size], self._before
        change = self.gradient - gradient - self.pulls @ (self.slopes - slopes)
        expected = self.hessian @ step
        if (curvature := step @ expected) < 1e-12:
            return
        # Powell's damping keeps the matrix positive definite, as the rules are not convex.
        if step @ change < 0.2 * curvature:
            change = expected + (change - expected) * 0.8 * curvature / (curvature - step @ change)
        learnt = (
            np.outer(change, change) / (step @ change) - np.outer(expected, expected) / curvature
        )
        self.hessian = self.hessian + learnt

    def update(self, x: Floats) -> bool:
        """Move the multipliers, and stiffen the rules that lag. False if they have stalled."""
        self.value(x)
        shortfalls, before = np.maximum(-self.surpluses, 0), self.shortfalls
        self.multipliers, self.shortfalls = self.pulls, shortfalls
        self.stiffness = self.stiffness * np.where(shortfalls > before / 2, _GROWTH, 1)
        return bool(abs(shortfalls.sum() - before.sum()) >= _STALLED * shortfalls.sum())


def narrowing(problem: Problem, terms: PiecewiseLinear, x: Floats, band: float) -> Iterator[Floats]:
    """From the optimum without the rules on outcomes, a local optimum at each blur.

    For whole points, one that is all but whole comes last.
    """
    model, idle = Lagrangian(problem, terms, x, band), 0
    for blur in _BLURS:
        model.blur, model.spread = blur, deviation(problem.space, x[: model.size])[0]
        x = minimise(model, x, _STEPS)[0]
        idle = 0 if model.update(x) else idle + 1
        yield x[: model.size]
        if idle >= _PATIENCE:
            return
        if problem.space.is_integer and blur * model.spread < _SHARPEST:
            break
    if problem.space.is_integer:
        yield _rounded_in_turn(model, x)


def _rounded_in_turn(model: Lagrangian, x: Floats) -> Floats:
    """Round one characteristic at a time, while the others make up for the decisions that turn."""
    space = model.space
    for at in np.argsort(-space.ranges(x[: model.size]), kind="stable").tolist():
        model.hold(x, space.spans[at])
        x = minimise(model, x, _STEPS)[0]
        model.update(x)
    return x[: model.size]
