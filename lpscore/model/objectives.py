"""What a card is fitted to minimise."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, Self

import numpy as np

from lpscore.arrays import Floats
from lpscore.card.scale import Scale
from lpscore.checks import check_number
from lpscore.data.weights import ByClass
from lpscore.model.curves import Curve, Curves, LadderCurve
from lpscore.model.design import DesignMatrix
from lpscore.model.losses import CountLoss, LogisticLoss, Loss, MaxLoss, QuadraticLoss
from lpscore.model.rules.base import Rule
from lpscore.model.rules.outcomes import Separation
from lpscore.model.space import Space

Cost = float | Literal["balanced"]

# Cutoffs reach this far either side of the sample's log-odds, and of even odds.
_REACH = 5.0
# The points that matter when the curves leave no margin: the textbook's.
_DEFAULT_UNIT = 20.0


@dataclass(frozen=True, kw_only=True)
class Objective:
    """What a card is fitted to minimise.

    For a piecewise-linear loss of your own, subclass this as a frozen dataclass and write `curves`;
    see docs/extending.md. `set_params` and `sweep` can vary its fields.

    Parameters
    ----------
    bad_cost : float or "balanced", default 1
        What a bad's loss is multiplied by. "balanced" gives the two classes equal weight in all.
    """

    bad_cost: Cost = 1

    # Whether the points stand for odds on the stated scale, and whether they do so accurately.
    is_on_scale: ClassVar[bool] = False
    is_calibrated: ClassVar[bool] = False
    takes_penalty: ClassVar[bool] = True
    why_constant: ClassVar[str] = (
        "a cutoff only asks which side a row is on, and here no group is risky enough "
        "(or safe enough) to be worth moving across it."
    )

    def __post_init__(self) -> None:
        if self.bad_cost != "balanced":
            check_number('bad_cost, unless "balanced",', self.bad_cost, 1e-6, 1e6)

    def curves(self) -> tuple[Curve, Curve]:
        """Say what a score costs. Of the built-in objectives, only those like `Margin` have this.

        Returns
        -------
        tuple of Curve
            A good's loss and a bad's, before `bad_cost`, against the score in points.
        """
        raise NotImplementedError(
            f"{type(self).__name__} has no curves(). An objective of your own must define them."
        )

    def for_evidence(self, factors: ByClass) -> Self:
        """The objective on evidence weights, which times `factors` are the population's.

        Points on a scale keep their meaning when the scale is moved. Others must have the cost of a
        bad moved.

        :meta private:
        """
        if self.is_on_scale or self.bad_cost == "balanced" or factors[0] == factors[1]:
            return self
        cost = float(np.clip(self.bad_cost * factors[1] / factors[0], 1e-6, 1e6))
        return replace(self, bad_cost=cost)

    def own_rules(self) -> list[Rule]:
        """Rules without which the objective means nothing.

        :meta private:
        """
        return []

    def loss(self, space: Space, scale: Scale, step: float) -> Loss:
        """The objective on one sample, for a score that is counted in steps.

        :meta private:
        """
        curves = self.curves()
        if (
            not isinstance(curves, tuple | list)
            or [isinstance(c, Curve) for c in curves] != [True] * 2
        ):
            raise ValueError(f"The curves() of {self} must give two Curves: a good's and a bad's.")
        if not all(curve.is_bounded for curve in curves):
            raise ValueError(
                f"Each curve of {self} must stop falling at both ends, so its first slope must be "
                "at most 0 and its last at least 0. Otherwise points could grow without limit."
            )
        return Loss(space.design, self._in_steps(space, step))

    def _cost(self, space: Space) -> float:
        """The cost of a bad in this sample."""
        sample = space.sample
        return sample.goods / sample.bads if self.bad_cost == "balanced" else float(self.bad_cost)

    def _in_steps(self, space: Space, step: float) -> Curves:
        goods, bads = space.sample.goods, space.sample.bads
        good, bad = (
            Curve(curve.knots / step, curve.slopes * step * cost, curve.heights[0] * cost)
            for curve, cost in zip(self.curves(), (1, self._cost(space)), strict=True)
        )
        knots = np.union1d(good.knots, bad.knots)
        # How hard goods pull a constant score up, and bads down, either side of each knot.
        up, down = (
            [pull * curve.slopes[np.searchsorted(curve.knots, knots, side)] for side in _SIDES]
            for curve, pull in ((good, -goods), (bad, bads))
        )
        best = np.flatnonzero(up[0] >= down[0]).max(initial=0)
        balance = (max(up[1][best], down[0][best]) + min(up[0][best], down[1][best])) / 2
        if balance <= 0:
            raise ValueError(
                f"Under {self}, giving everyone {knots[best] * step:g} points is as good as any "
                "card. Goods must gain from a higher score where bads lose from it."
            )
        # The margin runs between the scores at which each class's pull has fallen to half of that.
        lower, upper = knots[down[0] <= balance / 2].max(), knots[up[1] <= balance / 2].min()
        unit = float(upper - lower) or _DEFAULT_UNIT / step
        return Curves((good, bad), unit, knots[best], balance * (1 / goods + 1 / bads), 2 * unit)


_SIDES: tuple[Literal["left"], Literal["right"]] = ("left", "right")


@dataclass(frozen=True, kw_only=True)
class Ladder(Objective):
    """The default objective: the margin errors at a ladder of cutoffs.

    Each cutoff's errors are weighted by the odds that it stands for. The sum is a linear program
    that ranks as logistic regression does, and puts the points on the stated scale.

    Parameters
    ----------
    bad_cost : float or "balanced", default 1
        What a bad's error costs against a good's. The scores stay on the scale whatever it is.
    spacing : float, default ln(2) / 16
        The distance between cutoffs, in log-odds. Scores tend to sit midway between two cutoffs, so
        a wide spacing makes a smaller program but coarser probabilities.
    """

    spacing: float = math.log(2) / 16

    is_on_scale = is_calibrated = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("spacing", self.spacing, 1e-3, 5)

    def loss(self, space: Space, scale: Scale, step: float) -> Loss:
        goods, bads = space.sample.goods, space.sample.bads
        cost, log_odds, unit = self._cost(space), math.log(goods / bads), scale.factor / step
        lowest = math.floor((min(log_odds, 0) - _REACH) / self.spacing)
        highest = math.ceil((max(log_odds, 0) + _REACH) / self.spacing)
        cutoffs = self.spacing * np.arange(lowest, highest + 1)
        # Shifted by the cost, so that the scores stay on the scale whatever the cost is.
        p_good = 1 / (1 + cost * np.exp(-cutoffs))
        good_slopes, bad_slopes = np.append(p_good - 1, 0), cost * np.append(0, p_good)
        half, rung = self.spacing / 2, self.spacing * unit
        origin = scale.offset / step + unit * cutoffs[0]
        shortfall = -self.spacing * float(good_slopes[1:].sum())
        good = LadderCurve(origin + half * unit, rung, good_slopes / unit, shortfall)
        bad = LadderCurve(origin - half * unit, rung, bad_slopes / unit)
        spread = cost * (goods + bads) / (goods + cost * bads) / unit
        centre = scale.offset / step + unit * log_odds
        return Loss(space.design, Curves((good, bad), unit, centre, spread, rung))


@dataclass(frozen=True)
class Margin(Objective):
    """The textbook LP: the goods' shortfall under one score, plus the bads' excess over another.

    On a real book its optimum often has few distinct scores, so it suits teaching and research more
    than ranking. The card's scale comes from a logistic calibration of its scores.

    Parameters
    ----------
    bad_below : float, default 80
        The score that bads should stay under.
    good_above : float, default 100
        The score that goods should reach.
    bad_cost : float or "balanced", default 1
        What a bad's error costs against a good's.
    """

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

    def curves(self) -> tuple[Curve, Curve]:
        return Curve([self.good_above], [-1, 0]), Curve([self.bad_below], [0, 1])


@dataclass(frozen=True)
class MaxError(Margin):
    """The largest single error of `Margin`.

    It takes no penalty and ignores weights. If goods and bads overlap, no card beats a constant.

    Parameters
    ----------
    bad_below : float, default 80
        The score that bads should stay under.
    good_above : float, default 100
        The score that goods should reach.
    bad_cost : float or "balanced", default 1
        What a bad's error costs against a good's.
    """

    takes_penalty = False
    why_constant = "some goods and bads cannot be told apart, and the worst of them decides it."

    def for_evidence(self, factors: ByClass) -> Self:
        return self

    def loss(self, space: Space, scale: Scale, step: float) -> Loss:
        return MaxLoss(space.design, self._in_steps(space, step))


@dataclass(frozen=True)
class Hybrid(Objective):
    """Glover's model: distance on the wrong side of a cutoff, less a reward for the right side.

    Parameters
    ----------
    cutoff : float, default 100
        The score that separates goods from bads.
    separation : float, default 20
        How far the goods' mean score is held above the bads'. It sets the size of the points.
    reward : float, default 0.1
        What a point on the right side gains, as a share of what one on the wrong side costs.
    bad_cost : float or "balanced", default "balanced"
        What a bad's distance counts against a good's.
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

    def loss(self, space: Space, scale: Scale, step: float) -> Loss:
        cost, unit, cutoff = self._cost(space), self.separation / step, self.cutoff / step
        odds = space.sample.goods / (cost * space.sample.bads)
        if self.reward >= (most := min(odds, 1 / odds)):
            raise ValueError(
                f"With this bad_cost, Hybrid's reward must be under {most:.3g}, or moving everyone "
                f"to one side gains without limit; got {self.reward:g}."
            )
        good = Curve([cutoff], [-step, -step * self.reward])
        bad = Curve([cutoff], [cost * step * self.reward, cost * step])
        spread = step * (1 + cost) / 2
        return Loss(space.design, Curves((good, bad), unit, cutoff, spread, 2 * unit))


@dataclass(frozen=True)
class Misclassification(Objective):
    """The goods under a cutoff, plus `bad_cost` times the bads at or above it.

    It takes no penalty. Only the MIP can bound a count, so set `time_limit` to get a bound.

    Parameters
    ----------
    cutoff : float, default 100
        Scores at or above it are approved.
    pdo : float, default 20
        The search starts from a `Ladder` card that breaks even at the cutoff, and in which this
        many points double the odds.
    bad_cost : float or "balanced", default 1
        What an approved bad costs against a declined good.
    """

    cutoff: float = 100
    pdo: float = 20

    takes_penalty = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("cutoff", self.cutoff, -np.inf)
        check_number("pdo", self.pdo, 1e-6)

    def loss(self, space: Space, scale: Scale, step: float) -> Loss:
        cost = self._cost(space)
        guide = Ladder().loss(space, Scale(self.cutoff, cost, self.pdo), step)
        return CountLoss(space.design, guide.curves, self.cutoff / step, cost)


@dataclass(frozen=True)
class Divergence(Objective):
    """The greatest divergence: the squared distance of the classes' means over their variance.

    As a quadratic program in log-odds it minimises variance / 2 - distance, times the effective
    sample size. Without rules or penalty, distance and variance then both equal the divergence.
    To the variance it adds the squared distance of the classes' midpoint from the score at the
    sample's odds. That sets the base, and is 0 unless rules or whole points move the base.
    """

    bad_cost: Cost = field(default=1, init=False, repr=False)

    is_on_scale = True

    def loss(self, space: Space, scale: Scale, step: float) -> Loss:
        sample = space.sample
        size = sample.goods * sample.bads / sample.total

        def form(design: DesignMatrix) -> tuple[float, Floats, Floats]:
            # Second moments about the midpoint hold the variance, and pin the base between classes.
            moments = design.moments((0.5 / sample.goods, 0.5 / sample.bads))
            apart = np.subtract(*design.class_means)
            return 0, -size * apart, size * (moments - np.outer(apart, apart) / 4)

        return QuadraticLoss(space.design, Ladder().loss(space, scale, step).curves, form)


@dataclass(frozen=True)
class Logistic(Objective):
    """Maximum likelihood, for `LogisticScorecard` under rules."""

    is_on_scale = is_calibrated = True

    def loss(self, space: Space, scale: Scale, step: float) -> Loss:
        guide = Ladder().loss(space, scale, step)
        return LogisticLoss(space.design, guide.curves, scale.offset / step)


@dataclass(frozen=True)
class LeastSquares(Margin):
    """For `LinearScorecard` under rules: half the squared error, over the margin."""

    def for_evidence(self, factors: ByClass) -> Self:
        """A regression has no costs to keep, and ranks best on the evidence as it is."""
        return self

    def loss(self, space: Space, scale: Scale, step: float) -> Loss:
        curves = self._in_steps(space, step)
        margin = self.good_above - self.bad_below
        good, bad = ((curve.knots[0] - curves.centre) / curves.unit for curve in curves.by_class)

        def form(design: DesignMatrix) -> tuple[float, Floats, Floats]:
            constant = margin * float(design.totals((good**2, bad**2))[0]) / 2
            return constant, -margin * design.totals((good, bad)), margin * design.moments((1, 1))

        return QuadraticLoss(space.design, curves, form)
