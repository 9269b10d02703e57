"""Get near the LP's optimum by Newton's method, on the loss with its knots rounded off."""

from dataclasses import replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.curves import Curves
from lpscore.model.design import DesignMatrix
from lpscore.model.rows import Rows
from lpscore.relaxation.program import ConvexProgram, Estimate
from lpscore.solvers.blockwise import BlockwiseSolver
from lpscore.solvers.interior import QuadraticSolver
from lpscore.solvers.newton import NewtonModel, minimise

# A Hessian from this many rows steers about as well as one from all.
_HESSIAN_ROWS = 6000
# An estimate only steers, so it need not converge: the exact LP goes on from wherever it ends.
_MOST_STEPS = 12
# In units of the loss: an accuracy that will do where further Newton steps follow.
_ROUGH = 0.1


def _measured(
    curves: Curves, x: Floats, bandwidth: float, rows: Rows
) -> tuple[tuple[float, Floats, int, float], Floats]:
    """Loss, gradient, rows with curvature and total curvature; and each row's curvature."""
    curvatures = np.empty(len(rows))

    def smooth(kind: int, block: slice, scores: Floats) -> tuple[Any, Floats]:
        value, slopes, own = curves.by_class[kind].smoothed(scores, bandwidth, rows.weights[block])
        curvatures[block] = own
        return np.array([value, np.count_nonzero(own > 0), own.sum()]), slopes

    sums: Any
    sums, gradient = rows.sweep(x, smooth)
    return (float(sums[0]), gradient, int(sums[1]), float(sums[2])), curvatures


class SmoothedLoss:
    """The derivatives of the rows' curves. `undecided` rows were near a knot when last measured."""

    def __init__(self, design: DesignMatrix, curves: Curves) -> None:
        self.design, self.curves = design, curves
        self.undecided, self._curvature = 0, 0.0
        self._point: tuple[bytes, float] | None = None
        # Keeps steps short for attributes that have no row near a knot.
        self._damping = (design.counts + 1) * (1e-6 * curves.spread / curves.unit)

    def measure(self, x: Floats, bandwidth: float) -> tuple[float, Floats]:
        """The loss and its gradient. Notes each row's curvature."""
        if (point := (x.tobytes(), bandwidth)) != self._point:
            self._rows = self.design.parts.derived(partial(_measured, self.curves, x, bandwidth))
            self._point, self._sums = point, self._rows.total(itemgetter(0))
        loss, gradient, self.undecided, self._curvature = self._sums
        return loss, gradient

    def sampled_hessian(self, rows_per_variable: int) -> Floats:
        """The Hessian at the point last measured, from some rows but with its exact diagonal."""
        design = self.design
        most = max(_HESSIAN_ROWS, rows_per_variable * design.n_variables, design.stored // 50)
        spacing = self._curvature / most if self.undecided > most else None

        def part(pair: tuple[Rows, tuple[Any, Floats]]) -> Floats:
            own, (_, curvature) = pair
            if spacing is not None:
                return own.thinned(curvature, (spacing, spacing)).rough_gram()
            curved = np.flatnonzero(curvature)
            return own.take(curved, curvature.take(curved)).rough_gram()

        return self._completed(design.parts.zipped(self._rows).total(part), spacing is not None)

    def gradient(self, x: Floats) -> Floats:
        """The slope over the next step or so of each score."""
        return self.measure(x, min(self.curves.bandwidth, 2))[1]

    def hessian(self, x: Floats) -> Floats:
        """The Hessian under the widest smoothing, the same however the rows are divided."""
        few = self.design.first_weighted
        if is_sample := min(self.design.first_shares) < 1:
            self.measure(x, self.curves.bandwidth)
        curvature = _measured(self.curves, x, self.curves.bandwidth, few)[1]
        return self._completed(replace(few, weights=curvature).rough_gram(), is_sample)

    def _completed(self, gram: Floats, is_sample: bool) -> Floats:
        # Single precision leaves the matrix a hair short of positive semidefinite.
        gram.ravel()[:: len(gram) + 1] *= 1 + 1e-4
        return self.rescaled(gram) if is_sample else gram + np.diag(self._damping)

    def rescaled(self, hessian: Floats) -> Floats:
        """The same correlations, with the exact diagonal at the point last measured."""
        exact = self.design.parts.zipped(self._rows).total(lambda own: own[0].totals(own[1][1]))
        stretch = np.sqrt(exact / np.maximum(hessian.diagonal(), 1e-300))
        stretched: Floats = hessian * stretch * stretch[:, None]
        np.fill_diagonal(stretched, exact + self._damping)
        return stretched


class SmoothedProgram(NewtonModel):
    """A program under a smoothed loss. Each step is a QP in a trust region."""

    def __init__(self, program: ConvexProgram) -> None:
        self.program, self.curves = program, program.loss.curves
        self.loss = SmoothedLoss(program.loss.design, self.curves)
        self._size, self._is_coarse = self.loss.design.n_variables, program.method.is_coarse

    @cached_property
    def _solver(self) -> QuadraticSolver | BlockwiseSolver:
        return (BlockwiseSolver if self._is_coarse else QuadraticSolver)(self.program.terms)

    def rough_estimate(self, start: Estimate | None = None) -> Estimate:
        """A start for further Newton steps. Where the rows are many it reads only the first."""
        program, accuracy = self.program, _ROUGH * self.curves.unit
        if program.method.starts_small:
            program = replace(program, loss=replace(program.loss, design=self.loss.design.small))
        x, hessian = (program.guess, None) if start is None else (start.x, start.hessian)
        bandwidth, unit = self.curves.bandwidth, self.curves.unit
        return SmoothedProgram(program).minimise(
            program.padded(x), bandwidth, unit, hessian, accuracy
        )

    def estimate(self, start: Estimate | None = None) -> Estimate:
        """The optimum under the widest smoothing."""
        program, curves = self.program, self.curves
        if start is None and program.method.starts_small:
            start = self.rough_estimate()
        x, hessian = (program.guess, None) if start is None else (start.x, start.hessian)
        x = program.padded(x[: self._size])
        return self.minimise(x, curves.bandwidth, curves.unit, hessian)

    def minimise(
        self,
        x: Floats,
        bandwidth: float,
        reach: float,
        hessian: Floats | None = None,
        accuracy: float | None = None,
    ) -> Estimate:
        """Step until the scores move by under `accuracy`, by default much less than `bandwidth`.

        `reach` is about how far the optimum may be, and a good `hessian` is reused.
        """
        unit = self.curves.unit
        self._bandwidth, self._accuracy = bandwidth, accuracy or min(bandwidth, unit) / 8
        self._reach, self._last_step = reach, np.zeros(len(x))
        self._hessian, self._is_stale = hessian, False
        # An attribute whose rows are all far from a knot has no curvature to stop it.
        self._radius = np.where(np.arange(len(x)) < self._size, 1.5 * min(unit, reach), 1e3 * unit)
        x, _ = minimise(self, x, _MOST_STEPS)
        assert self._hessian is not None
        return Estimate(x, bandwidth, self._hessian)

    def value(self, x: Floats) -> float:
        value, self._gradient = self.loss.measure(x, self._bandwidth)
        if (tilt := self.program.tilt) is not None:
            value, self._gradient = value + float(tilt @ x[: self._size]), self._gradient + tilt
        return value + self.program.terms.value(x)

    def step(self, x: Floats) -> tuple[Floats, bool]:
        if self._hessian is None or self._is_stale:
            self._hessian = self.loss.sampled_hessian(3 if self._is_coarse else 8)
        program, hessian, accuracy = self.program, self._hessian, self._accuracy
        violation = program.terms.violation(x)
        self._is_infeasible = violation > accuracy
        model = program.padded(hessian), program.padded(self._gradient)
        radius = self._radius + 3 * violation
        step = self._solver.step(
            *model, x, radius, max(min(accuracy, self._bandwidth), self._reach / 30)
        )
        # How far the step moves the scores, of rows near a knot or of any attribute's rows.
        own, counts = step[: self._size], self.loss.design.counts
        squares = own @ hessian @ own / hessian[0, 0], counts @ own**2 / counts.sum()
        self._reach = float(np.sqrt(max(squares)))
        is_small = self._reach < accuracy * (4 if self._is_coarse else 1)
        return step, is_small and not self._is_infeasible

    def accepts(self, length: float) -> bool:
        return self._is_infeasible or length * self._reach < self._accuracy

    def moved(self, step: Floats, length: float) -> None:
        unit, at_edge = self.curves.unit, np.abs(step) > 0.9 * self._radius
        growth = np.where(step * self._last_step < 0, 0.3, 2 if length == 1 else 0.5)
        self._radius[at_edge] *= growth[at_edge]
        self._last_step, self._reach = step, self._reach * length
        is_far = self._reach > unit / (2 if self._is_coarse else 8)
        self._is_stale = length < 1 or is_far or not self.curves.is_ladder
        if not self._is_stale and np.abs(step[: self._size]).max() > unit / 2:
            # A rare attribute has moved far, which changes little but its own curvature.
            assert self._hessian is not None
            self._hessian = self.loss.rescaled(self._hessian)
