"""The scale on which a card's scores give the best probabilities."""

import numpy as np

from lpscore.arrays import Floats
from lpscore.card.scale import Scale
from lpscore.data.histogram import Histogram, score_histogram
from lpscore.data.weights import ByClass
from lpscore.model.design import DesignMatrix
from lpscore.solvers.logistic import LogisticFit


def calibrated_scale(distinct: Floats, rows: Floats, bads: Floats) -> Scale:
    """The scale on which these scores give the best probabilities, from their rows and bads."""
    all_bads, all_goods = float(bads.sum()), float((rows - bads).sum())
    # Platt's softened outcomes keep the slope finite when the scores separate the classes.
    good = ((rows - bads) * (all_goods + 1) / (all_goods + 2) + bads / (all_bads + 2)) / rows
    mean = float(np.average(distinct, weights=rows))
    spread = float(np.sqrt(np.average((distinct - mean) ** 2, weights=rows))) or 1.0
    design = np.column_stack([np.ones(len(distinct)), (distinct - mean) / spread])
    even = np.array([np.log(all_goods / all_bads), 0])
    intercept, slope = LogisticFit(lambda block: design[block], good, rows, even, 1e-9).coefficients
    if slope < 1e-6:
        # Higher must stay safer, so scores that do not rank give everyone the sample's rate.
        intercept, slope = even[0], 1e-6
    return Scale.from_line(mean - intercept * spread / slope, spread / slope)


def calibrate(design: DesignMatrix, points: Floats, factors: ByClass = (1, 1)) -> Scale:
    """The scale that suits a card on its rows or, with their `factors`, in the population."""
    found = counted_by_score(design, points)
    scale = calibrated_scale(found.values, found.counts.sum(axis=1), found.counts[:, 1])
    return scale.tilted(factors[0] / factors[1])


def counted_by_score(design: DesignMatrix, points: Floats) -> Histogram:
    """The goods and bads at each of a card's scores."""
    kind = np.int64 if (points == np.rint(points)).all() else np.float64
    return design.parts.merged(
        lambda own: score_histogram(own.scores(points).astype(kind), own.bad, own.weights),
        Histogram.merged,
    )
