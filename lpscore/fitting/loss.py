"""A convex piecewise-linear loss of the score, for each class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lpscore.arrays import Floats, Ints

GOOD, BAD = 0, 1


@dataclass(frozen=True)
class Curve:
    """A loss with knots `spacing` apart from `first`. `slopes` has one entry more than knots.

    `start` is the loss at the first knot.
    """

    first: float
    spacing: float
    slopes: Floats
    start: float = 0.0

    @cached_property
    def jumps(self) -> Floats:
        return np.diff(self.slopes)

    @cached_property
    def knots(self) -> Floats:
        return self.first + self.spacing * np.arange(len(self.jumps))

    @cached_property
    def heights(self) -> Floats:
        return np.asarray(
            self.start + self.spacing * np.concatenate([[0], np.cumsum(self.slopes[1:-1])])
        )

    def nearest(self, scores: Floats) -> tuple[Ints, Floats]:
        """Each score's nearest knot, and how far above it the score is."""
        above = scores - self.first
        knot = above * (1 / self.spacing)
        np.clip(np.rint(knot, out=knot), 0, len(self.jumps) - 1, out=knot)
        whole = knot.astype(np.intp)
        knot *= self.spacing
        above -= knot
        return whole, above

    def segment(self, scores: Floats) -> Ints:
        """How many knots each score is above."""
        knot, above = self.nearest(scores)
        return knot + (above > 0)

    def value(self, scores: Floats) -> Floats:
        """The loss at each score."""
        knot, above = self.nearest(scores)
        return np.asarray(self.heights.take(knot) + self.slopes.take(knot + (above > 0)) * above)

    def smoothed(
        self, scores: Floats, width: float, weights: Floats
    ) -> tuple[float, Floats, Floats]:
        """The total loss, and each row's slope and curvature, with knots rounded off over `width`.

        With several knots, `width` must not exceed their spacing.
        """
        # This is most of a large fit's time, so it works in place.
        knot, above = self.nearest(scores)
        jump, slope = self.jumps.take(knot, mode="clip"), self.slopes.take(knot, mode="clip")
        jump *= weights
        slope *= weights
        loss = self.heights.take(knot, mode="clip") @ weights + slope @ above
        through = np.add(above, width / 2, out=above)
        inside = np.clip(through, 0, width)
        jump *= 1 / width
        bend = jump * inside
        slope += bend
        jump *= inside == through
        return float(loss + bend @ through - bend @ inside / 2), slope, jump


@dataclass(frozen=True)
class Loss:
    """The goods' and the bads' curves.

    `unit` is a score difference that matters, `centre` the best constant score, and `spread`
    the difference between a bad's and a good's slope there.
    """

    curves: tuple[Curve, Curve]
    unit: float
    centre: float
    spread: float
    smoothest: float

    @property
    def is_ladder(self) -> bool:
        """Whether the knots are many, so that the loss is nearly smooth."""
        return len(self.curves[0].jumps) > 1
