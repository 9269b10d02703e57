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
        knot = np.rint((scores - self.first) * (1 / self.spacing))
        np.clip(knot, 0, len(self.jumps) - 1, out=knot)
        return knot.astype(np.intp), scores - (self.first + self.spacing * knot)

    def segment(self, scores: Floats) -> Ints:
        """How many knots each score is above."""
        knot, above = self.nearest(scores)
        return knot + (above > 0)

    def value(self, scores: Floats) -> Floats:
        """The loss at each score."""
        knot, above = self.nearest(scores)
        return np.asarray(self.heights.take(knot) + self.slopes.take(knot + (above > 0)) * above)

    def smoothed(self, scores: Floats, width: float) -> tuple[Floats, Floats, Floats]:
        """Loss, slope and curvature with each knot rounded off over `width`.

        With several knots, `width` must not exceed their spacing.
        """
        knot, above = self.nearest(scores)
        jump, slope = self.jumps.take(knot), self.slopes.take(knot)
        through = above * (1 / width) + 0.5
        inside = np.clip(through, 0, 1)
        bend = jump * inside
        loss = self.heights.take(knot) + slope * above + bend * (through - inside / 2) * width
        return loss, slope + bend, jump * (inside == through) * (1 / width)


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
