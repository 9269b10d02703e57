"""Approximately minimise a dense quadratic plus terms, by a primal-dual interior-point method.

It is Mehrotra's predictor-corrector, written for this one shape of problem. A fit makes many such
steps, and general solvers take several times as long for each (benchmarks/quadratic_step.py). It
only steers: exact answers come from HiGHS. A step that it cannot finish goes to Clarabel.

Later steps mostly end with the same terms on their knots, so an active-set method tries that first.
"""

from functools import lru_cache, partial

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from lpscore.arrays import Floats
from lpscore.errors import DegenerateCardError
from lpscore.solvers.piecewise import PiecewiseLinear

# It takes about ten.
_MOST_ITERATIONS = 40
# The usual share of the way to the boundary.
_TO_BOUNDARY = 0.99
# Keeps the normal equations' condition within double precision at an equality.
_STIFFEST = 1e9
# As a share of the accuracy: a term that is this near its knot is on it.
_NEAR = 1 / 30


class QuadraticSolver:
    """Minimises d'Hd / 2 + g'd + terms(x + d) over a box, for one set of terms."""

    def __init__(self, own: PiecewiseLinear) -> None:
        self.own, self.terms = own, (terms := PiecewiseLinear.join([own, _box(own.n_variables)]))
        self.transposed = terms.matrix.T.tocsr()
        self.cells, self.outer = _outer_products(terms.matrix)
        # Row 0 is each multiplier's floor and row 1 its ceiling; an infinite one has no barrier.
        self.sign = np.array([[1.0], [-1.0]])
        self.bounds = np.stack([terms.left, terms.right])
        self.finite = np.isfinite(self.bounds)
        # The side of its knot on which each term ended the last step: -1, 1, or 0 if on it.
        self._sides: Floats | None = None

    def step(
        self, hessian: Floats, gradient: Floats, x: Floats, radius: Floats, accuracy: float
    ) -> Floats:
        """The best d within `radius`, to about `accuracy` in each coordinate."""
        if found := self.active_set_step(hessian, gradient, x, radius, accuracy):
            return found[0]
        found = self.interior_step(hessian, gradient, x, radius, accuracy)
        if found is None:
            return self.general_step(hessian, gradient, x, radius)
        self.expect(x, found[0], radius, accuracy)
        return found[0]

    def expect(self, x: Floats, step: Floats, radius: Floats, accuracy: float) -> None:
        """Have the active-set method set out from the terms' sides of their knots after a step."""
        residuals = self._residuals(x, radius) + self.terms.matrix @ step
        sides = np.sign(residuals) * (np.abs(residuals) > _NEAR * accuracy)
        self._sides = sides * np.where(sides > 0, self.finite[1], self.finite[0])

    def _residuals(self, x: Floats, radius: Floats) -> Floats:
        return np.concatenate([self.own.residuals(x), radius, -radius])

    def _factor(self, hessian: Floats, stiffness: Floats) -> Floats | None:
        """The Cholesky factor of the Hessian, with a spring of some stiffness on each term."""
        normal = hessian.copy()
        normal.ravel()[self.cells] += self.outer @ stiffness
        normal.ravel()[:: len(normal) + 1] += 1e-9 + 1e-13 * normal.diagonal()
        factor, failed = lapack.dpotrf(normal.T, lower=True, overwrite_a=True, clean=False)
        return None if failed else np.asarray(factor)

    def active_set_step(
        self, hessian: Floats, gradient: Floats, x: Floats, radius: Floats, accuracy: float
    ) -> tuple[Floats, Floats] | None:
        """The step and each term's slope. It can cycle, so it gives up unless it closes in."""
        if (sides := self._sides) is None:
            return None
        curvature = _typical_curvature(hessian)
        hessian, gradient = hessian / curvature, gradient / curvature
        (left, right), start = self.bounds / curvature, self._residuals(x, radius)
        leeway, most_changes = _NEAR * accuracy, np.inf
        while True:
            stiffness = _STIFFEST / 10 * (sides == 0)
            if (factor := self._factor(hessian, stiffness)) is None:
                return None
            slopes = np.where(sides == 0, stiffness * start, np.where(sides > 0, right, left))
            step = -lapack.dpotrs(factor, gradient + self.transposed @ slopes, lower=True)[0]
            residuals = start + self.terms.matrix @ step
            # A term leaves its knot when pulled harder than its slope, and joins it on crossing.
            pull = stiffness * residuals
            leaving = 1.0 * (pull > right + leeway) - (pull < left - leeway)
            found = np.where(sides == 0, leaving, sides * (sides * residuals > -1e-7))
            if not (changes := np.count_nonzero(found != sides)):
                self._sides = sides
                return step, curvature * np.where(sides == 0, pull, slopes)[: len(self.own)]
            if changes > most_changes:
                return None
            sides, most_changes = found, 0.7 * changes

    def general_step(self, hessian: Floats, gradient: Floats, x: Floats, radius: Floats) -> Floats:
        """By Clarabel, without the box, which may have been what left no feasible step."""
        from lpscore.solvers.cvxpy_backend import minimise_quadratic

        unit, size = float(radius.min()), float(hessian.diagonal().max())
        model = partial(minimise_quadratic, hessian * unit**2, gradient * unit)
        try:
            return model(self.own, x, unit, size).x - x
        except DegenerateCardError:
            # The model may have no least value where the objective has one.
            each = sparse.eye_array(len(x), format="csr")
            box = PiecewiseLinear.constraints(each, x - radius, x + radius)
            return model(PiecewiseLinear.join([self.own, box]), x, unit, size).x - x

    def interior_step(
        self, hessian: Floats, gradient: Floats, x: Floats, radius: Floats, accuracy: float
    ) -> tuple[Floats, Floats] | None:
        """The step and each term's slope there, or None if the method does not converge."""
        size, matrix, finite, sign = len(x), self.terms.matrix, self.finite, self.sign
        curvature = _typical_curvature(hessian)
        hessian, gradient = hessian / curvature, gradient / curvature
        bounds = np.where(finite, self.bounds / curvature, 0)
        start = self._residuals(x, radius)
        reach = max(accuracy * 30, float(np.abs(gradient).mean()) / 10)
        u = np.where(finite.all(0), bounds.mean(0), bounds.sum(0) + reach * (sign * finite).sum(0))
        room = np.where(finite, np.maximum(sign * (u - bounds), 1e-12), 1)
        push = finite * (np.maximum(-sign * start, 0) + reach)
        barriers, d, unmet = max(int(finite.sum()), 1), np.zeros(size), 1.0
        for _ in range(_MOST_ITERATIONS):
            mean_gap = float((room * push).sum()) / barriers
            if unmet < 1e-4 and mean_gap < accuracy**2 / 1000:
                return d, curvature * u[: len(self.own)]
            stiffness = 1 / ((push / room).sum(0) + 1 / _STIFFEST)
            if (factor := self._factor(hessian, stiffness)) is None:
                return None
            residual = start + matrix @ d
            slope = hessian @ d + gradient + self.transposed @ u
            target = np.zeros_like(push)
            for is_corrector in (False, True):
                pull = stiffness * (residual + (sign * target / room).sum(0))
                move = -lapack.dpotrs(factor, slope + self.transposed @ pull, lower=True)[0]
                du = pull + stiffness * (matrix @ move)
                d_room = finite * sign * du
                d_push = (target - push * d_room) / room - push
                worst = max(
                    (-d_room / room).max(initial=0), (-d_push / (push + 1e-300)).max(initial=0)
                )
                length = min(1.0, _TO_BOUNDARY / max(worst, 1e-9))
                if not is_corrector:
                    reached = ((room + length * d_room) * (push + length * d_push)).sum() / barriers
                    centring = (reached / max(mean_gap, 1e-300)) ** 3 * mean_gap
                    target = finite * (centring - length * d_room * d_push)
            d, u = d + length * move, u + length * du
            room, push = room + length * d_room, push + length * d_push
            unmet *= 1 - length
        return None


@lru_cache(256)
def _box(size: int) -> PiecewiseLinear:
    ones = np.ones(size)
    return PiecewiseLinear.constraints(sparse.eye_array(size, format="csr"), -ones, ones)


def _typical_curvature(hessian: Floats) -> float:
    diagonal = hessian.diagonal()
    return float(np.median(diagonal[diagonal > 0]))


def _outer_products(matrix: sparse.csr_array) -> tuple[Floats, sparse.csr_array]:
    """The cells that A' diag(s) A can fill, and the matrix that turns s into their values."""
    lengths = np.diff(matrix.indptr)
    owner = np.repeat(np.arange(len(lengths)), lengths**2)
    within = np.arange(len(owner)) - np.repeat(np.cumsum(lengths**2) - lengths**2, lengths**2)
    left, right = matrix.indptr[owner] + np.stack(np.divmod(within, lengths[owner]))
    flat = matrix.indices[left].astype(np.int64) * matrix.shape[1] + matrix.indices[right]
    cells, position = np.unique(flat, return_inverse=True)
    products = matrix.data[left] * matrix.data[right]
    return cells, sparse.csr_array((products, (position, owner)), (len(cells), len(lengths)))
