"""A card of the user's as a start for the search."""

import numpy as np

from lpscore.arrays import Floats
from lpscore.card.scorecard import Scorecard
from lpscore.data.sample import Sample
from lpscore.model.space import Space


def variables_near(card: Scorecard, space: Space) -> Floats:
    """Each attribute gets the mean of the card's points on its rows.

    That is the card itself if its edges are among the bins'. The base takes the mean points of any
    characteristic that has no bins here.
    """
    known = {column.name for column in space.columns}
    # This fit need not have the lines, ratios and crosses that the card has.
    pairs = [
        (own, space.position(own.name) if own.name in known or len(own.bins.parts) == 1 else None)
        for own in card.characteristics
    ]
    spans, every_bins, size = space.spans, [c.bins for c in space.columns], space.n_variables

    def totals(part: Sample) -> Floats:
        weights, sums = np.ones(part.rows) if part.weights is None else part.weights, np.zeros(size)
        for own, at in pairs:
            points = weights * np.append(own.points, own.unseen or 0)[own.bins.assign(part.frame)]
            if at is None:
                sums[0] += points.sum()
            else:
                bins = every_bins[at]
                sums[spans[at]] = np.bincount(bins.assign(part.frame), points, bins.size)
        return sums

    counts = space.design.counts
    means = space.sample.parts.total(totals) / np.where(counts, counts, 1)
    return space.card((means + space.flat(card.base)).round(9) / space.step)
