"""What a card is fitted to minimise."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, Self

import numpy as np

from lpscore.card.scale import Scale
from lpscore.checks import check_number
from lpscore.data.weights import ByClass
from lpscore.fitting.criteria import Criterion, LargestError, Quadratic, WrongSide
from lpscore.fitting.loss import Curve, Loss
from lpscore.fitting.penalty import expected_card, order_and_penalty
from lpscore.fitting.rulebook import Rulebook
from lpscore.fitting.rules.base import Rule
from lpscore.fitting.rules.outcomes import Separation

Cost = float | Literal["balanced"]

# Cutoffs reach this far either side of the sample's log-odds, and of even odds.
_REACH = 5.0


@dataclass(frozen=True, kw_only=True)
class Objective:
    """`bad_cost` is what a bad's error costs against a good's; "balanced" evens the classes."""

    bad_cost: Cost = 1

    # Whether the points stand for odds on the stated scale, and whether they do so accurately.
    is_on_scale: ClassVar[bool] = False
    is_calibrated: ClassVar[bool] = False
    why_constant: ClassVar[str] = (
        "one cutoff only asks which side a row is on, and here no group is risky enough "
        "(or safe enough) to be worth moving across it."
    )

    def __post_init__(self) -> None:
        if self.bad_cost != "balanced":
            check_number('bad_cost, unless "balanced",', self.bad_cost, 1e-6, 1e6)

    def for_evidence(self, factors: ByClass) -> Self:
        """The objective on evidence weights, which times `factors` are the population's.

        Points on a scale keep their meaning when the scale is moved. Others must have the cost of a
        bad moved.
        """
        if self.is_on_scale or self.bad_cost == "balanced" or factors[0] == factors[1]:
            return self
        return replace(
            self, bad_cost=float(np.clip(self.bad_cost * factors[1] / factors[0], 1e-6, 1e6))
        )

    def cost(self, goods: float, bads: float) -> float:
        """The cost of a bad in this sample."""
        return goods / bads if self.bad_cost == "balanced" else float(self.bad_cost)

    def loss(self, goods: float, bads: float, scale: Scale, step: float) -> Loss:
        """The loss of a score that is counted in steps."""
        raise NotImplementedError

    def own_rules(self) -> list[Rule]:
        """Rules without which the objective means nothing."""
        return []

    def criterion(self, book: Rulebook, scale: Scale, step: float, penalty: float) -> Criterion:
        """The objective on one sample."""
        space = book.space
        loss = self.loss(space.sample.goods, space.sample.bads, scale, step)
        expected = expected_card(space.layout, space.rows, loss)
        shape = order_and_penalty(space.layout, expected, loss, penalty, book.freed)
        return Criterion(space.rows, loss, shape, guess=expected)


@dataclass(frozen=True, kw_only=True)
class Ladder(Objective):
    """The margin errors at a ladder of cutoffs, each weighted by the odds that it stands for.

    The cutoffs are `spacing` apart in log-odds. Scores tend to sit midway between two of them,
    so a wide spacing makes a smaller LP but coarser probabilities.
    """

    spacing: float = math.log(2) / 16

    is_on_scale = is_calibrated = True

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
    """The textbook LP: goods' shortfall under `good_above` plus bads' excess over `bad_below`."""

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


@dataclass(frozen=True)
class MaxError(Margin):
    """The largest single error of `Margin`. It takes no penalty, and ignores weights."""

    why_constant = "some goods and bads cannot be told apart, and the worst of them decides it."

    def for_evidence(self, factors: ByClass) -> Self:
        return self

    def criterion(self, book: Rulebook, scale: Scale, step: float, penalty: float) -> Criterion:
        guide = super().criterion(book, scale, step, 0)
        return LargestError(guide.rows, guide.loss, guide.shape)


@dataclass(frozen=True)
class Hybrid(Objective):
    """Glover's model: distance on the wrong side, less `reward` times that on the right.

    The goods' mean score is held `separation` above the bads', which sets the card's size.
    """

    cutoff: float = 100
    separation: float = 20
    reward: float = 0.1
    bad_cost: Cost = field(default="balanced", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("cutoff", self.cutoff, -np.inf)
        check_number("separation", self.separation, 1e-6)
        check_number("reward", self.reward, 0, 0.99)

    def own_rules(self) -> list[Rule]:
        return [Separation(self.separation)]

    def loss(self, goods: float, bads: float, scale: Scale, step: float) -> Loss:
        cost, unit, cutoff = self.cost(goods, bads), self.separation / step, self.cutoff / step
        if self.reward >= (most := min(goods / (cost * bads), cost * bads / goods)):
            raise ValueError(
                f"With this bad_cost, Hybrid's reward must be under {most:.3g}, or moving everyone "
                f"to one side gains without limit; got {self.reward:g}."
            )
        good = Curve(cutoff, unit, -step * np.array([1.0, self.reward]))
        bad = Curve(cutoff, unit, cost * step * np.array([self.reward, 1.0]))
        return Loss((good, bad), unit, cutoff, step * (1 + cost) / 2, 2 * unit)


@dataclass(frozen=True)
class Misclassification(Objective):
    """The goods under the cutoff, plus `bad_cost` times the bads at or above it.

    The search starts from a `Ladder` that breaks even at the cutoff and has this `pdo`. It takes no
    penalty.
    """

    cutoff: float = 100
    pdo: float = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("cutoff", self.cutoff, -np.inf)
        check_number("pdo", self.pdo, 1e-6)

    def loss(self, goods: float, bads: float, scale: Scale, step: float) -> Loss:
        return Ladder().loss(
            goods, bads, Scale(self.cutoff, self.cost(goods, bads), self.pdo), step
        )

    def criterion(self, book: Rulebook, scale: Scale, step: float, penalty: float) -> Criterion:
        guide, sample = super().criterion(book, scale, step, 0), book.space.sample
        cost = self.cost(sample.goods, sample.bads)
        return WrongSide(guide.rows, guide.loss, guide.shape, self.cutoff / step, cost)


@dataclass(frozen=True)
class Divergence(Objective):
    """The most squared gap between the classes' mean scores for their mean variance.

    As a QP in log-odds it minimises variance / 2 - gap, times the effective sample size. Without
    rules or penalty, gap and variance then both equal the divergence.
    """

    bad_cost: Cost = field(default=1, init=False, repr=False)

    is_on_scale = True

    def loss(self, goods: float, bads: float, scale: Scale, step: float) -> Loss:
        return Ladder().loss(goods, bads, scale, step)

    def criterion(self, book: Rulebook, scale: Scale, step: float, penalty: float) -> Criterion:
        guide, rows, sample = (
            super().criterion(book, scale, step, penalty),
            book.space.rows,
            book.space.sample,
        )
        goods, bads = rows.class_means
        # Second moments about the midpoint hold the variance, and pin the base between the classes.
        moments = rows.moments((0.5 / sample.goods, 0.5 / sample.bads))
        gap, size = goods - bads, sample.goods * sample.bads / sample.total
        return Quadratic(
            rows, guide.loss, guide.shape, size * (moments - np.outer(gap, gap) / 4), -size * gap
        )
