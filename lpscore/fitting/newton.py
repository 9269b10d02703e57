"""Get near the LP's optimum by Newton steps on the loss with its knots rounded off."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lpscore.arrays import Floats
from lpscore.fitting.problem import Problem
from lpscore.solvers.interior import QuadraticSolver

_HESSIAN_ROWS = 6000
_FIRST_ROWS = 40_000
_MOST_STEPS = 12
_MOST_HALVINGS = 12
_NARROWEST = 1e-4


@dataclass(frozen=True)
class Estimate:
    """A point near the optimum of the loss smoothed over `width`, and its curvature."""

    x: Floats
    width: float
    hessian: Floats


class Newton:
    """Minimises one problem's smoothed loss."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.curvature = np.empty(len(problem.rows))

    @cached_property
    def solver(self) -> QuadraticSolver:
        return QuadraticSolver(self.problem.kinks)

    @cached_property
    def damping(self) -> Floats:
        """Keeps steps short for attributes that have no row near a knot."""
        rows, loss = self.problem.rows, self.problem.loss
        damping = (rows.counts + 1) * (1e-6 * loss.spread / loss.unit)
        return np.pad(damping, (0, self.problem.width - rows.width))

    def measure(self, x: Floats, width: float) -> tuple[float, Floats]:
        """The smoothed objective and the loss's gradient. Notes each row's curvature."""
        rows, curves = self.problem.rows, self.problem.loss.curves

        def smooth(kind: int, block: slice, scores: Floats) -> tuple[float, Floats]:
            loss, slope, curvature = curves[kind].smoothed(scores, width)
            np.multiply(curvature, rows.weights[block], out=self.curvature[block])
            return float(loss @ rows.weights[block]), slope * rows.weights[block]

        loss, gradient = rows.sweep(x, smooth)
        return loss + self.problem.kinks.value(x), np.pad(gradient, (0, len(x) - rows.width))

    def hessian(self) -> Floats:
        """The curvature at the point last measured."""
        rows = self.problem.rows
        gram = rows.gram(self.curvature, max(_HESSIAN_ROWS, 8 * rows.width))
        return np.asarray(
            np.pad(gram, (0, self.problem.width - rows.width)) + np.diag(self.damping)
        )

    def _typical_move(self, step: Floats, hessian: Floats) -> float:
        """How far a step moves the scores, of rows near a knot or of any attribute's rows."""
        counts = self.problem.rows.counts
        anywhere = counts @ step[: len(counts)] ** 2 / counts.sum()
        return float(np.sqrt(max(step @ hessian @ step / hessian[0, 0], anywhere)))

    def minimise(
        self, x: Floats, width: float, reach: float, hessian: Floats | None = None
    ) -> Estimate:
        """Step until the scores move by much less than `width`, reusing a good `hessian`.

        `reach` is about how far the optimum may be.
        """
        problem = self.problem
        value, gradient = self.measure(x, width)
        unit, single_knot = problem.loss.unit, not problem.loss.is_ladder
        accuracy, last = min(width, unit) / 8, np.zeros(len(x))
        # An attribute whose rows are all far from a knot has no curvature to stop it.
        radius = np.full(len(x), 1.5 * min(unit, reach))
        radius[problem.rows.width :] = 1e3 * unit
        for _ in range(_MOST_STEPS):
            hessian = used = self.hessian() if hessian is None else hessian
            violation, length = problem.kinks.violation(x), 1.0
            must_move, box = violation > accuracy, radius + 3 * violation
            step = self.solver.step(hessian, gradient, x, box, max(accuracy, reach / 30))
            reach = self._typical_move(step, hessian)
            if reach < accuracy and not must_move:
                return Estimate(x + step, width, hessian)
            for _ in range(_MOST_HALVINGS):
                trial, trial_gradient = self.measure(x + length * step, width)
                if trial < value or must_move or length * reach < accuracy:
                    break
                length /= 3
            pressed = np.abs(step) > 0.9 * radius
            radius[pressed] *= np.where(step * last < 0, 0.3, 2 if length == 1 else 0.5)[pressed]
            x, value, gradient, last = x + length * step, trial, trial_gradient, step
            reach *= length
            if length < 1 or reach > unit / 8 or single_knot:
                hessian = None
        return Estimate(x, width, used)

    def smooth_optimum(self, start: Estimate | None = None) -> Estimate:
        """The optimum of the smoothest loss."""
        problem, width, unit = self.problem, self.problem.loss.smoothest, self.problem.loss.unit
        if start is not None:
            return self.minimise(start.x, width, unit, start.hessian)
        if len(problem.rows) > 3 * _FIRST_ROWS:
            rough = replace(problem, rows=problem.rows.thinned(_FIRST_ROWS))
            return self.minimise(Newton(rough).smooth_optimum().x, width, unit)
        x = np.zeros(problem.width)
        x[0] = problem.loss.centre
        return self.minimise(x, width, unit)

    def sharpened(self, estimate: Estimate, rows_wanted: int) -> Estimate:
        """Narrow the smoothing until few rows are in it, or those left sit on their knots."""
        loss, inside, wider = self.problem.loss, np.count_nonzero(self.curvature), None
        while inside > 2 * rows_wanted and estimate.width > _NARROWEST * loss.unit:
            x, hessian, before = estimate.x, None, inside
            if loss.is_ladder:
                # Where knots are dense, narrowing them leaves the average curvature as it was.
                hessian = estimate.hessian if inside > 16 * rows_wanted else None
            elif wider is not None:
                # Rows that will end on the knot close in on it in proportion to the width.
                x = x + (x - wider.x) / 4
            wider, estimate = (
                estimate,
                self.minimise(x, estimate.width / 4, estimate.width, hessian),
            )
            inside = np.count_nonzero(self.curvature)
            if inside > 0.9 * before and estimate.width < loss.unit / 100:
                break
        return estimate
