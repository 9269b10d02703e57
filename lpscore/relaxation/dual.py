"""Quick bounds on the relaxation within a layout, from points that are feasible for its dual.

A convex loss lies above each of its tangents. So pick a slope for every row and every term. If the
slopes cancel in each variable, the tangents add up to a constant, which no card goes under. The
slopes that a Newton step predicts do cancel, whichever curvature the step assumed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from lpscore.arrays import Flags, Floats
from lpscore.model.curves import Curve
from lpscore.model.layout import Layout
from lpscore.model.losses import Loss
from lpscore.solvers.interior import QuadraticSolver
from lpscore.solvers.newton import NewtonModel, minimise
from lpscore.solvers.piecewise import PiecewiseLinear
from lpscore.threads import blocks

# In units of the loss. What round-off leaves of the slopes' sum is charged over this distance.
_REACH = 200
# In the same units: a step's greatest length, and how closely it is solved.
_RADIUS, _ACCURACY = 3, 1e-3
# The same for the active-set method, as what its slopes are off by is charged.
_EXACT = 1e-7
_MOST_STEPS, _GRAM_ROWS = 20, 2000


class MergedRows:
    """The distinct rows of a layout, over its variables that are not `pinned` to 0.

    If scores are whole numbers, a tangent need only stay under the loss at those, and lies higher.
    """

    def __init__(self, loss: Loss, layout: Layout, pinned: Flags, is_whole: bool) -> None:
        self.loss, self.layout, self.pinned, self.is_whole = loss, layout, pinned, is_whole
        self.rows = loss.design.restricted(layout).fetched
        self.free = pinned @ layout.basis == 0
        self.variables = layout.variables[self.free]
        self.matrix = self.rows.matrix()[:, self.free]
        self.transposed = self.matrix.T
        self._classes = list(zip(loss.curves.by_class, self.rows.classes, strict=True))
        ends = [
            curve.slopes[[0, -1], None] * self.rows.weights[own] for curve, own in self._classes
        ]
        self.lowest, self.highest = np.hstack(ends)
        self._corners = [_corners(curve, is_whole) for curve in loss.curves.by_class]

    def smoothed(self, x: Floats) -> tuple[float, Floats, Floats]:
        """The smoothed loss of a card, and each row's slope and curvature."""
        scores, bandwidth = self.matrix @ x[self.variables], self.loss.curves.bandwidth
        values, slopes, curvatures = zip(
            *(
                c.smoothed(scores[own], bandwidth, self.rows.weights[own])
                for c, own in self._classes
            ),
            strict=True,
        )
        return sum(values), np.concatenate(slopes), np.concatenate(curvatures)

    def intercepts(self, slopes: Floats) -> Floats:
        """The total of the tangents with these slopes at a score of 0. Takes several lines too."""
        total = np.zeros(slopes.shape[:-1])
        for (knots, heights, between), own in zip(self._corners, self.rows.classes, strict=True):
            weights = self.rows.weights[own]
            knot = np.searchsorted(between, slopes[..., own] / weights)
            total += heights.take(knot) @ weights
            total -= (knots.take(knot) * slopes[..., own]).sum(axis=-1)
        return total


def _corners(curve: Curve, is_whole: bool) -> tuple[Floats, Floats, Floats]:
    """The scores at which a tangent may touch, the loss there, and the slopes between them."""
    if not is_whole:
        return curve.knots, curve.heights, curve.slopes[1:-1]
    knots = np.union1d(np.floor(curve.knots), np.ceil(curve.knots))
    heights = curve(knots)
    return knots, heights, np.diff(heights) / np.diff(knots)


@dataclass(frozen=True)
class Curvature:
    """The rows' curvature at a card. It serves any layout within theirs, near that card."""

    rows: MergedRows
    x: Floats

    @cached_property
    def by_row(self) -> Floats:
        return self.rows.smoothed(self.x)[2]

    @cached_property
    def hessian(self) -> Floats:
        matrix = self.rows.matrix
        hessian = np.zeros((matrix.shape[1],) * 2)
        for block in blocks(matrix.shape[0], 0, _GRAM_ROWS):
            dense = matrix[block].toarray()
            dense *= np.sqrt(self.by_row[block, None])
            hessian += dense.T @ dense
        return hessian


class DualBound(NewtonModel):
    """A `bound` on the loss plus `terms` within a layout, and a card `x` near their optimum.

    It stops once the bound is `enough`, or within `tolerance` of the optimum. It renews `near` only
    if the steps are slow. `proof` has the curvature and the rows' slopes that gave the bound.
    """

    def __init__(
        self,
        near: Curvature,
        terms: PiecewiseLinear,
        layout: Layout,
        start: Floats,
        enough: float,
        tolerance: float,
    ) -> None:
        self._layout, self._enough, self._tolerance = layout, enough, tolerance
        rows = near.rows
        free = rows.pinned @ layout.basis == 0
        self._basis, self._size = layout.basis[:, free], int(free.sum())
        self._terms, others = terms.over(self._basis)
        self._constant = others.value(np.zeros(others.n_variables))
        self._solver = QuadraticSolver(self._terms)
        z, counts = start[layout.variables[free]], rows.loss.design.counts
        # The base takes over the mean of the points that the layout drops.
        z[0] += counts @ (start - self._basis @ z) / counts[0]
        self.bound, self._gain, self._is_stale = -np.inf, np.inf, False
        self.proof: tuple[Curvature, Floats] | None = None
        self._use(near)
        z = np.pad(z, (0, self._terms.n_variables - self._size))
        self.x: Floats = self._card(minimise(self, z, _MOST_STEPS)[0])

    def _card(self, z: Floats) -> Floats:
        return np.asarray(self._basis @ z[: self._size])

    def _own(self, z: Floats) -> Curvature:
        rows = self.near.rows
        if rows.layout is not self._layout:
            rows = MergedRows(rows.loss, self._layout, rows.pinned, rows.is_whole)
        return Curvature(rows, self._card(z))

    def _use(self, near: Curvature) -> None:
        self.near = near
        within: sparse.csr_array = self._basis[near.rows.variables]
        within.resize(len(near.rows.variables), self._terms.n_variables)
        self._within, self._back = within, within.T
        self._hessian = self._back @ (self._back @ near.hessian).T

    def value(self, x: Floats) -> float:
        loss, self._slopes, _ = self.near.rows.smoothed(self._card(x))
        return loss + self._terms.value(x)

    def accepts(self, length: float) -> bool:
        return self._is_infeasible

    def step(self, x: Floats) -> tuple[Floats, bool]:
        if self._is_stale:
            self._use(self._own(x))
            self.value(x)
        rows, terms = self.near.rows, self._terms
        unit, violation = rows.loss.curves.unit, terms.violation(x)
        self._is_infeasible = violation > _ACCURACY * unit
        gradient = self._back @ (rows.transposed @ self._slopes)
        radius = np.full(len(x), _RADIUS * unit + 3 * violation)
        found = None
        if self._hessian.any():
            # Most terms stay on their sides of their knots.
            solver, model = self._solver, (self._hessian, gradient, x, radius)
            solver.expect(x, 0 * x, radius, 10 * _ACCURACY * unit)
            found = solver.active_set_step(*model, _EXACT * unit)
            found = found or solver.interior_step(*model, _ACCURACY * unit)
        if found is None:
            return 0 * x, True
        step, duals = found
        slopes = self._slopes + self.near.by_row * (rows.matrix @ (self._within @ step))
        slopes, duals = slopes.clip(rows.lowest, rows.highest), duals.clip(terms.left, terms.right)
        left_over = self._back @ (rows.transposed @ slopes) + duals @ terms.matrix
        charge = _REACH * unit * np.abs(left_over).sum()
        bound = rows.intercepts(slopes) - duals @ terms.knots + self._constant + left_over @ x
        if bound - charge > self.bound:
            self.bound, self.proof = float(bound - charge), (self.near, slopes)
        gain, before = float(step @ self._hessian @ step) / 2, self._gain
        is_close = max(gain, charge) < self._tolerance
        self._gain, self._is_stale = gain, gain > before / 8 or gain < self._tolerance
        return step, is_close or self.bound >= self._enough
