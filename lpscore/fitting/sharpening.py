"""From the optimum of the smoothest loss to one at which few rows are still undecided."""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from lpscore.arrays import Floats
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.loss import Loss
from lpscore.fitting.newton import Estimate, Newton
from lpscore.fitting.problem import Problem
from lpscore.fitting.rows import Rows

# In units of the loss.
_NARROWEST, _NARROWEST_OF_LADDER = 1e-4, 2e-6
# Times width * spacing / rows, it safely covers an attribute's squared move as the width closes.
_SPREAD = 30
# Folding the rows that are far from a knot repays its pass once no more than this share is near.
_FOLDED_SHARE, _FEWEST_TO_FOLD = 0.2, 50_000


def sharpened(newton: Newton, estimate: Estimate, rows_wanted: int) -> Estimate:
    """Narrow the smoothing until few rows are in it, or those left sit on their knots."""
    rows, loss = newton.problem.rows, newton.problem.loss
    if not loss.is_ladder or rows.stored < _FEWEST_TO_FOLD:
        return _narrowed(newton, estimate, rows_wanted)
    if newton.inside > 32 * rows_wanted:
        width = estimate.width / 16
        estimate = newton.minimise(estimate.x, width, 4 * width, estimate.hessian)
    if newton.inside <= 2 * rows_wanted or newton.inside > _FOLDED_SHARE * rows.stored:
        return _narrowed(newton, estimate, rows_wanted)
    # How far a score may yet move: a rare attribute's points are less certain.
    variances = _SPREAD * estimate.width * loss.smoothest / (rows.counts + 1)
    variances[0] = estimate.width**2 / 2
    near = Newton(_folded(newton.problem, estimate.x, variances))
    near.inside = newton.inside
    found = _narrowed(near, estimate, rows_wanted)
    # Past the rows that were kept, the folded loss is no guide.
    moves = (found.x - estimate.x)[: rows.width]
    if rows.counts[1:] @ moves[1:] ** 2 > rows.counts @ variances / 2:
        return _narrowed(newton, estimate, rows_wanted)
    return found


def _narrowed(newton: Newton, estimate: Estimate, rows_wanted: int) -> Estimate:
    loss, wider = newton.problem.loss, None
    narrowest = (_NARROWEST_OF_LADDER if loss.is_ladder else _NARROWEST) * loss.unit
    while newton.inside > 2 * rows_wanted and estimate.width > narrowest:
        x, hessian, before, width = estimate.x, None, newton.inside, estimate.width / 4
        if loss.is_ladder:
            # Where knots are dense, narrowing them leaves the average curvature as it was.
            hessian = estimate.hessian if before > 16 * rows_wanted else None
        elif wider is not None:
            # Rows that will end on the knot close in on it in proportion to the width.
            x = x + (x - wider.x) / 4
        wider, estimate = estimate, newton.minimise(x, width, 4 * width, hessian)
        if newton.inside > 0.9 * before and estimate.width < loss.unit / 100:
            break
    return estimate


def _folded(problem: Problem, x: Floats, variances: Floats) -> Problem:
    """The problem with only the rows that may reach a knot. The exact LP checks on the others."""
    rows, loss = problem.rows, problem.loss
    parts = rows.parts.derived(lambda own: _split(own, loss, x, variances))
    near = AllRows(parts.derived(itemgetter(0)), rows.packing)
    return replace(problem, rows=near, tilt=parts.total(itemgetter(1)))


def _split(rows: Rows, loss: Loss, x: Floats, variances: Floats) -> tuple[Rows, Floats]:
    """The rows near a knot, for their variables' total variance, and the rest's gradient."""
    is_near, reaches = np.empty(len(rows), bool), rows.scores(variances)

    def straighten(kind: int, block: slice, scores: Floats) -> tuple[float, Floats]:
        knot, above = loss.curves[kind].nearest(scores)
        is_near[block] = above**2 < reaches[block]
        slopes = loss.curves[kind].slopes.take(knot + (above > 0))
        return 0, slopes * rows.weights[block] * ~is_near[block]

    gradient = rows.sweep(x, straighten)[1]
    return rows.take(np.flatnonzero(is_near)), gradient
