"""Get near the LP's optimum by Newton steps on the loss with its knots rounded off."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.loss import Loss
from lpscore.fitting.problem import Problem
from lpscore.fitting.rows import Rows
from lpscore.parts import Parts
from lpscore.solvers.blockwise import BlockwiseSolver
from lpscore.solvers.interior import QuadraticSolver

# Past this many variables, dense algebra on all of them at once takes most of a fit.
WIDE = 1000
_HESSIAN_ROWS = 6000
_FIRST_ROWS = 40_000
_MOST_STEPS = 12
_MOST_HALVINGS = 12


@dataclass(frozen=True)
class Estimate:
    """A point near the optimum of the loss smoothed over `width`, and its curvature."""

    x: Floats
    width: float
    hessian: Floats


def _measured(
    loss: Loss, x: Floats, width: float, rows: Rows
) -> tuple[tuple[float, Floats, int, float], Floats]:
    """Loss, gradient, rows with curvature and total curvature; and each row's curvature."""
    curvatures = np.empty(len(rows))

    def smooth(kind: int, block: slice, scores: Floats) -> tuple[Any, Floats]:
        value, slopes, own = loss.curves[kind].smoothed(scores, width, rows.weights[block])
        curvatures[block] = own
        return np.array([value, np.count_nonzero(own > 0), own.sum()]), slopes

    sums: Any
    sums, gradient = rows.sweep(x, smooth)
    return (float(sums[0]), gradient, int(sums[1]), float(sums[2])), curvatures


class Newton:
    """Minimises one problem's smoothed loss; if `coarse`, only as closely as rounding needs."""

    def __init__(self, problem: Problem, coarse: bool = False) -> None:
        self.problem, self.coarse = problem, coarse
        # At the point last measured: how many rows have curvature, and its total.
        self.inside, self.bend = 0, 0.0
        self.point: tuple[bytes, float] | None = None

    @cached_property
    def solver(self) -> QuadraticSolver | BlockwiseSolver:
        return (BlockwiseSolver if self.coarse else QuadraticSolver)(self.problem.kinks)

    @cached_property
    def damping(self) -> Floats:
        """Keeps steps short for attributes that have no row near a knot."""
        rows, loss = self.problem.rows, self.problem.loss
        damping = (rows.counts + 1) * (1e-6 * loss.spread / loss.unit)
        return np.pad(damping, (0, self.problem.width - rows.width))

    def measure(self, x: Floats, width: float) -> tuple[float, Floats]:
        """The smoothed objective and the loss's gradient. Notes each row's curvature."""
        rows, tilt, point = self.problem.rows, self.problem.tilt, (x.tobytes(), width)
        if point != self.point:
            self.measured = rows.parts.derived(partial(_measured, self.problem.loss, x, width))
            self.point, self.sums = point, self.measured.total(itemgetter(0))
        loss, gradient, self.inside, self.bend = self.sums
        if tilt is not None:
            loss, gradient = loss + float(tilt @ x[: rows.width]), gradient + tilt
        return loss + self.problem.kinks.value(x), np.pad(gradient, (0, len(x) - rows.width))

    def hessian(self) -> Floats:
        """The curvature at the point last measured, from some rows but with its exact diagonal."""
        rows = self.problem.rows
        most = max(_HESSIAN_ROWS, (3 if self.coarse else 8) * rows.width, rows.stored // 50)
        spacing = self.bend / most if self.inside > most else None

        def part(pair: tuple[Rows, tuple[Any, Floats]]) -> Floats:
            own, (_, curvature) = pair
            if spacing is not None:
                return own.thinned(curvature, (spacing, spacing)).rough_gram()
            curved = np.flatnonzero(curvature)
            return own.take(curved, curvature.take(curved)).rough_gram()

        return self._completed(rows.parts.zipped(self.measured).total(part), spacing is not None)

    def steady_hessian(self, x: Floats) -> Floats:
        """The smoothest loss's curvature at x, the same however the rows are divided."""
        rows, loss = self.problem.rows, self.problem.loss
        few, (goods, bads) = rows.first, rows.first_shares
        few = replace(few, weights=few.weighted((1 / goods, 1 / bads)))
        if is_sample := min(goods, bads) < 1:
            self.measure(x, loss.smoothest)
        curvature = _measured(loss, x, loss.smoothest, few)[1]
        return self._completed(replace(few, weights=curvature).rough_gram(), is_sample)

    def _completed(self, gram: Floats, is_sample: bool) -> Floats:
        own = self.problem.rows.width
        # Single precision leaves the matrix a hair short of positive semidefinite.
        gram.ravel()[:: own + 1] *= 1 + 1e-4
        gram = np.pad(gram, (0, self.problem.width - own))
        return self._stretched(gram) if is_sample else gram + np.diag(self.damping)

    def _stretched(self, hessian: Floats) -> Floats:
        """The same correlations, with the exact diagonal at the point last measured."""
        parts = self.problem.rows.parts.zipped(self.measured)
        exact = parts.total(lambda own: own[0].totals(own[1][1]))
        exact = np.pad(exact, (0, len(hessian) - len(exact)))
        stretch = np.sqrt(exact / np.maximum(hessian.diagonal(), 1e-300))
        stretched: Floats = hessian * stretch * stretch[:, None]
        np.fill_diagonal(stretched, exact + self.damping)
        return stretched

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
            if reach < accuracy * (4 if self.coarse else 1) and not must_move:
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
            if length < 1 or reach > unit / (2 if self.coarse else 8) or single_knot:
                hessian = None
            elif np.abs(step[: problem.rows.width]).max() > unit / 2:
                # A rare attribute has moved far, which changes little but its own curvature.
                hessian = self._stretched(hessian)
        return Estimate(x, width, used)

    def smooth_optimum(self, start: Estimate | None = None) -> Estimate:
        """The optimum of the smoothest loss."""
        problem, width, unit = self.problem, self.problem.loss.smoothest, self.problem.loss.unit
        if start is not None:
            return self.minimise(start.x, width, unit, start.hessian)
        if len(problem.rows) > 3 * _FIRST_ROWS:
            few = problem.rows.thinned(_FIRST_ROWS)
            rough = replace(problem, rows=AllRows(Parts([few]), few.packing))
            return self.smooth_optimum(Newton(rough, self.coarse).smooth_optimum())
        x = np.zeros(problem.width)
        guess = [problem.loss.centre] if problem.guess is None else problem.guess
        x[: len(guess)] = guess
        return self.minimise(x, width, unit)
