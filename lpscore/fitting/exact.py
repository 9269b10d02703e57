"""The exact optimum of the LP, from a small LP over the rows that are near a knot.

A row's loss is the straight piece that it starts on plus a hinge at every other knot. Leaving
hinges out, or replacing a group of them by the hinge of their mean, can only lower the total. So
the small LP is a lower bound, and its optimum is the true one once the two agree there. Until
then, hinges that were crossed are added and groups that were straddled are split.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats, Ints
from lpscore.fitting.newton import Estimate, Newton
from lpscore.fitting.problem import Problem
from lpscore.solvers.highs import KinkSolver
from lpscore.solvers.kinks import Kinks
from lpscore.threads import blocks

_TOLERANCE = 1e-11
_MOST_ROUNDS = 300


@dataclass(frozen=True)
class Optimum:
    """The LP's solution, a bound that proves it, and the price of each of the problem's kinks."""

    x: Floats
    objective: float
    bound: float
    prices: Floats
    smooth: Estimate


@dataclass(frozen=True)
class _Hinges:
    """Terms size * max(0, side * (score of row - knot))."""

    row: Ints
    knot: Floats
    side: Floats
    size: Floats

    def take(self, which: Ints) -> "_Hinges":
        return _Hinges(self.row[which], self.knot[which], self.side[which], self.size[which])

    def excess(self, scores: Floats) -> Floats:
        return np.asarray(self.side * (scores.take(self.row) - self.knot))


class _SmallLP:
    """The lower bound, which grows more exact as it is refined."""

    def __init__(self, problem: Problem, start: Estimate, columns: int) -> None:
        self.problem, self.columns = problem, columns
        rows, curves = problem.rows, problem.loss.curves
        self.scores, self.distance = np.empty(len(rows)), np.empty(len(rows), np.float32)
        self.home = np.empty(len(rows), np.int16)

        def straighten(kind: int, block: slice, scores: Floats) -> tuple[float, Floats]:
            knot, above = curves[kind].nearest(scores)
            segment = knot + (above > 0)
            self.scores[block], self.distance[block], self.home[block] = scores, above, segment
            slopes = curves[kind].slopes.take(segment) * rows.weights[block]
            return float(
                curves[kind].heights.take(knot) @ rows.weights[block] + slopes @ above
            ), slopes

        loss, gradient = rows.sweep(start.x, straighten)
        cost = np.pad(gradient, (0, problem.width - rows.width))
        self.constant = loss - float(cost @ start.x)
        # The segments between which each row's hinges are all in the LP.
        self.lowest, self.highest = self.home.copy(), self.home.copy()
        typical = (
            min(float(curve.jumps.max()) for curve in curves) * float(rows.weights.mean()) ** 0.5
        )
        self.solver = KinkSolver(cost, start.x, start.width, typical)
        self.own = self.solver.add(problem.kinks)
        self.groups: list[tuple[_Hinges, Ints]] = []
        away = np.abs(self.distance)
        kth = min(columns, len(rows)) - 1
        near = np.flatnonzero(away <= max(np.partition(away, kth)[kth], start.width / 2))
        counts = np.where(rows.bad[near], len(curves[1].jumps), len(curves[0].jumps))
        across = self.home[near] + np.where(self.distance[near] > 0, -1, 1)
        self._cover(near, np.clip(across, 0, counts))

    def _cover(self, rows: Ints, segments: Ints) -> None:
        """Add the hinges that these rows need to be exact as far as these segments."""
        up = segments > self.highest[rows]
        first = np.where(up, self.highest[rows], segments).astype(np.intp)
        counts = np.where(up, segments, self.lowest[rows]) - first
        self.highest[rows[up]], self.lowest[rows[~up]] = segments[up], segments[~up]
        knot = np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        row, side = np.repeat(rows, counts), np.repeat(np.where(up, 1.0, -1.0), counts)
        good, bad = self.problem.loss.curves
        is_bad = self.problem.rows.bad[row]
        knot += is_bad * len(good.jumps)
        size = np.append(good.jumps, bad.jumps)[knot] * self.problem.rows.weights[row]
        hinges = _Hinges(row, np.append(good.knots, bad.knots)[knot], side, size)
        if len(row) <= 3 * self.columns:
            self._add(hinges, np.arange(len(row)))
            return
        # Hinges of one class and side, equally far from acting, tend to act together.
        kind = 2 * is_bad + (side > 0)
        excess = hinges.excess(self.scores)
        order = np.argsort(excess + kind * (2 * np.abs(excess).max() + 1))
        bucket = np.arange(len(row)) * self.columns // (2 * len(row)) + kind[order] * self.columns
        self._add(hinges.take(order), np.flatnonzero(np.diff(bucket, prepend=-1)))

    def _add(self, hinges: _Hinges, starts: Ints) -> None:
        """Put runs of hinges into the LP, each as the hinge of its mean."""
        if not len(starts):
            return
        rows, width = self.problem.rows, self.problem.width
        lengths = np.diff(starts, append=len(hinges.row))
        sizes = np.add.reduceat(hinges.size, starts)
        shares = hinges.side * hinges.size / np.repeat(sizes, lengths)
        if len(starts) == len(shares):
            matrix = rows.matrix(hinges.row, width, shares)
        else:
            group, sums = np.repeat(np.arange(len(starts)), lengths), np.zeros(len(starts) * width)
            for block in blocks(len(shares)):
                cells = rows.variables(hinges.row[block]) + width * group[block, None]
                sums += np.bincount(
                    cells.ravel(), np.repeat(shares[block], cells.shape[1]), len(sums)
                )
            matrix = sparse.csr_array(sums.reshape(-1, width))
        at = np.add.reduceat(shares * hinges.knot, starts)
        numbers = self.solver.add(Kinks(matrix, at, np.zeros(len(starts)), sizes))
        if (shared := np.flatnonzero(np.repeat(lengths > 1, lengths))).size:
            self.groups.append((hinges.take(shared), np.repeat(numbers, lengths)[shared]))

    def refine(self) -> bool:
        """Make the bound exact at the scores last noted. False if it already was."""
        slack, before = 1e-9 * self.solver.unit, self.solver.count
        groups, self.groups = self.groups, []
        for hinges, numbers in groups:
            excess = hinges.excess(self.scores)
            acting, idle = (np.bincount(numbers, side * excess > slack) > 0 for side in (1, -1))
            straddled = (acting & idle)[numbers]
            if (whole := np.flatnonzero(~straddled)).size:
                self.groups.append((hinges.take(whole), numbers[whole]))
            if (split := np.flatnonzero(straddled)).size:
                self.solver.drop(np.flatnonzero(acting & idle))
                halves = 2 * numbers[split] + (excess[split] > slack)
                order = np.argsort(halves, kind="stable")
                self._add(
                    hinges.take(split[order]), np.flatnonzero(np.diff(halves[order], prepend=-1))
                )

        def crossers(kind: int, block: slice) -> tuple[Ints, Ints]:
            knot, above = self.problem.loss.curves[kind].nearest(self.scores[block])
            segment = knot + (above > 0)
            rows = np.flatnonzero((segment > self.highest[block]) | (segment < self.lowest[block]))
            return rows + block.start, segment[rows]

        self._cover(*map(np.concatenate, zip(*self.problem.rows.each_block(crossers), strict=True)))
        return self.solver.count > before


def solve_exactly(problem: Problem, start: Estimate | None = None) -> Optimum:
    """The optimum of a feasible problem."""
    columns = 300 + 4 * problem.rows.width
    newton = Newton(problem)
    smooth = newton.smooth_optimum(start)
    estimate = newton.sharpened(smooth, columns)
    del newton
    small = _SmallLP(problem, estimate, columns)
    if len(problem.rows) <= columns and not problem.loss.is_ladder:
        # The LP is whole already. Without the box its answer is a vertex, as a textbook's is.
        small.solver.drop(np.arange(2 * problem.width))
    centre, best = estimate.x, np.inf
    # A rare attribute's points are less certain, and moving them crosses fewer knots.
    counts = problem.rows.counts
    radius = np.full(problem.width, 1e3 * problem.loss.unit)
    radius[: len(counts)] = (
        4 * min(estimate.width, problem.loss.unit) * np.sqrt(counts[0] / (counts + 1))
    )
    for _ in range(_MOST_ROUNDS):
        if (solved := small.solver.solve(centre, radius)) is None:
            radius *= 8
            continue
        x, bound, pressure = solved
        bound += small.constant
        objective = problem.objective(x, small.scores)
        tolerance = _TOLERANCE * max(abs(objective), problem.loss.spread * problem.loss.unit)
        tight = objective - bound <= tolerance or not small.refine()
        # What the box could be hiding, were the optimum as far as ten units away.
        hidden = 10 * problem.loss.unit * float(pressure.sum())
        if tight and hidden <= 100 * tolerance:
            prices = small.solver.multipliers[small.own]
            return Optimum(x, objective, min(bound - hidden, objective), prices, smooth)
        if tight or objective < best:
            centre, best = x, objective
            radius[pressure > 0] *= 8 if tight else 3
    raise RuntimeError("The LP did not converge. Please report this, with the settings used.")
