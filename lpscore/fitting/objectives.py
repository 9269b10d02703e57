"""What a card is fitted to minimise."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lpscore.card.scale import Scale
from lpscore.estimator import check_number
from lpscore.fitting.loss import Curve, Loss

Cost = float | Literal["balanced"]

# Cutoffs reach this far either side of the sample's log-odds, and of even odds.
_REACH = 5.0


@dataclass(frozen=True, kw_only=True)
class Objective:
    """`bad_cost` is what a bad's error costs against a good's; "balanced" evens the classes."""

    bad_cost: Cost = 1

    def __post_init__(self) -> None:
        if self.bad_cost != "balanced":
            check_number('bad_cost, unless "balanced",', self.bad_cost, 1e-6, 1e6)

    def cost(self, goods: float, bads: float) -> float:
        """The cost of a bad in this sample."""
        return goods / bads if self.bad_cost == "balanced" else float(self.bad_cost)

    def loss(self, goods: float, bads: float, scale: Scale, step: float) -> Loss:
        """The loss of a score that is counted in steps."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Ladder(Objective):
    """The margin errors at a ladder of cutoffs, each weighted by the odds that it stands for.

    The cutoffs are `spacing` apart in log-odds. Scores tend to sit midway between two of them,
    so a wide spacing makes a smaller LP but coarser probabilities.
    """

    spacing: float = math.log(2) / 16

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("spacing", self.spacing, 1e-3, 5)

    def loss(self, goods: float, bads: float, scale: Scale, step: float) -> Loss:
        cost, log_odds, unit = self.cost(goods, bads), math.log(goods / bads), scale.factor / step
        lowest = math.floor((min(log_odds, 0) - _REACH) / self.spacing)
        highest = math.ceil((max(log_odds, 0) + _REACH) / self.spacing)
        cutoffs = self.spacing * np.arange(lowest, highest + 1)
        # Shifted by the cost, so that the scores stay on the scale whatever the cost is.
        p_good = 1 / (1 + cost * np.exp(-cutoffs))
        good_slopes, bad_slopes = np.append(p_good - 1, 0), cost * np.append(0, p_good)
        half, rung = self.spacing / 2, self.spacing * unit
        origin = scale.offset / step + unit * cutoffs[0]
        shortfall = -self.spacing * float(good_slopes[1:].sum())
        good = Curve(origin + half * unit, rung, good_slopes / unit, shortfall)
        bad = Curve(origin - half * unit, rung, bad_slopes / unit)
        spread = cost * (goods + bads) / (goods + cost * bads) / unit
        return Loss((good, bad), unit, scale.offset / step + unit * log_odds, spread, rung)


@dataclass(frozen=True)
class Margin(Objective):
    """The textbook LP: goods' total shortfall under `good_above`, plus bads' excess over `bad_below`."""

    bad_below: float = 80
    good_above: float = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("bad_below", self.bad_below, -np.inf)
        check_number("good_above", self.good_above, -np.inf)
        if self.bad_below >= self.good_above:
            raise ValueError(
                f"bad_below must be under good_above, or one score for everyone has no error; "
                f"got {self.bad_below:g} and {self.good_above:g}."
            )

    def loss(self, goods: float, bads: float, scale: Scale, step: float) -> Loss:
        cost, gap = self.cost(goods, bads), (self.good_above - self.bad_below) / step
        good = Curve(self.good_above / step, gap, np.array([-step, 0.0]))
        bad = Curve(self.bad_below / step, gap, np.array([0.0, cost * step]))
        centre = good.first if goods >= cost * bads else bad.first
        spread = step * (goods + bads) * min(cost / goods, 1 / bads)
        return Loss((good, bad), gap, centre, spread, 2 * gap)
