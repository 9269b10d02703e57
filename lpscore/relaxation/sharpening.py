"""Narrow the smoothing until few rows are still undecided between two pieces of their curve."""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.curves import Curves
from lpscore.model.design import DesignMatrix
from lpscore.model.rows import Rows
from lpscore.relaxation.program import ConvexProgram, Estimate
from lpscore.relaxation.smoothing import SmoothedProgram

# In units of the loss. Any narrower, and the Hessian is too ill-conditioned to steer.
_NARROWEST, _NARROWEST_OF_LADDER = 1e-4, 2e-6
# Times bandwidth * spacing / rows, it safely covers an attribute's squared move from here on.
_SPREAD = 30
# Folding repays its pass once no more than this share of the rows is near a knot.
_FOLDED_SHARE = 0.2


def sharpened(smoothed: SmoothedProgram, estimate: Estimate) -> Estimate:
    """An estimate at which few rows are near a knot, or those left sit on it."""
    program, loss = smoothed.program, smoothed.loss
    design, wanted = loss.design, program.method.undecided_rows
    if not program.method.folds:
        return _narrowed(smoothed, estimate, loss.undecided)
    if loss.undecided > 16 * wanted:
        bandwidth = estimate.bandwidth / 16
        estimate = smoothed.minimise(estimate.x, bandwidth, 4 * bandwidth, estimate.hessian)
    if wanted < loss.undecided <= _FOLDED_SHARE * design.stored:
        # How far a score may yet move: a rare attribute's points are less certain.
        variances = _SPREAD * estimate.bandwidth * loss.curves.bandwidth / (design.counts + 1)
        variances[0] = estimate.bandwidth**2 / 2
        near = SmoothedProgram(_folded(program, estimate.x, variances))
        found = _narrowed(near, estimate, loss.undecided)
        # Past the rows that were kept, the folded loss is no guide.
        moves = (found.x - estimate.x)[1 : design.n_variables]
        if design.counts[1:] @ moves**2 <= design.counts @ variances / 2:
            return found
    return _narrowed(smoothed, estimate, loss.undecided)


def _narrowed(smoothed: SmoothedProgram, estimate: Estimate, undecided: int) -> Estimate:
    curves, wanted, wider = smoothed.curves, smoothed.program.method.undecided_rows, None
    narrowest = (_NARROWEST_OF_LADDER if curves.is_ladder else _NARROWEST) * curves.unit
    while undecided > wanted and estimate.bandwidth > narrowest:
        x, hessian, bandwidth = estimate.x, None, estimate.bandwidth / 4
        if curves.is_ladder:
            # Where knots are dense, narrowing them leaves the average curvature as it was.
            hessian = estimate.hessian if undecided > 8 * wanted else None
        elif wider is not None:
            # Rows that will end on the knot close in on it in proportion to the bandwidth.
            x = x + (x - wider.x) / 4
        wider, estimate = estimate, smoothed.minimise(x, bandwidth, 4 * bandwidth, hessian)
        before, undecided = undecided, smoothed.loss.undecided
        if undecided > 0.9 * before and bandwidth < curves.unit / 100:
            break
    return estimate


def _folded(program: ConvexProgram, x: Floats, variances: Floats) -> ConvexProgram:
    """The program with only the rows that may reach a knot. The exact LP checks on the others."""
    design, curves = program.loss.design, program.loss.curves
    parts = design.parts.derived(lambda own: _split(own, curves, x, variances))
    near = replace(program.loss, design=DesignMatrix(parts.derived(itemgetter(0)), design.packing))
    return replace(program, loss=near, tilt=parts.total(itemgetter(1)))


def _split(rows: Rows, curves: Curves, x: Floats, variances: Floats) -> tuple[Rows, Floats]:
    """The rows near a knot, for their variables' total variance, and the rest's gradient."""
    is_near, reaches = np.empty(len(rows), bool), rows.scores(variances)

    def straighten(kind: int, block: slice, scores: Floats) -> tuple[float, Floats]:
        knot, above = curves.by_class[kind].nearest(scores)
        is_near[block] = above**2 < reaches[block]
        slopes = curves.by_class[kind].slopes.take(knot + (above > 0))
        return 0, slopes * rows.weights[block] * ~is_near[block]

    gradient = rows.sweep(x, straighten)[1]
    return rows.take(np.flatnonzero(is_near)), gradient
