"""The few forms of loss that objectives compile to. Each knows its value and its program."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit

from lpscore.arrays import Floats
from lpscore.limits import MOST_PROGRAM_VARIABLES
from lpscore.model.curves import Curve, Curves
from lpscore.model.design import DesignMatrix
from lpscore.model.program import CardProgram
from lpscore.model.rows import Rows
from lpscore.solvers.program import ProgramBuilder

# Where a ladder's tangents touch, in tenths of a unit from a known card's score: closely near it,
# and loosely farther off.
_OFFSETS = np.array([0, 1, 2, 4, 7, 12, 24])


@dataclass(frozen=True)
class Loss:
    """The sum of the rows' curves. Other forms keep such a sum as a guide for the search."""

    design: DesignMatrix
    curves: Curves

    # The variables that each row needs in a program: "continuous", "binary", or None if no linear
    # program can hold the loss.
    row_variables: ClassVar[str | None] = "continuous"

    @property
    def is_nearly_smooth(self) -> bool:
        """Whether smoothing the curves hardly moves this loss's optimum."""
        return type(self) is Loss and self.curves.is_ladder

    @property
    def is_nonnegative(self) -> bool:
        return all(
            curve.is_bounded and curve.heights.min() > -1e-12 for curve in self.curves.by_class
        )

    @property
    def flat_scores(self) -> Floats:
        """The constant scores that could be as good as any card."""
        knots = np.concatenate([curve.knots for curve in self.curves.by_class])
        return np.append(knots, knots.mean())

    def value(self, x: Floats) -> float:
        return self.design.loss(self.curves, x)

    def add_to(self, program: CardProgram, cards: list[Floats] | None) -> None:
        """Add the loss: all of it, or a lower bound that is exact at these cards."""
        rows, is_integer = self.design.fetched, program.space.is_integer
        for curve, own in zip(self.curves.by_class, rows.classes, strict=True):
            members = np.arange(own.start, own.stop)
            if cards is None or not self.curves.is_ladder:
                lines = _every_piece(curve, len(members), self.curves.unit)
            else:
                scores = np.column_stack([rows.scores(card)[own] for card in cards])
                lines = _pieces_near(curve, scores, is_integer, self.curves)
            _add_lines(program, rows.matrix(members), rows.weights[own], *lines)


# For each row and line: where it touches the curve, its height there, and its slope.
_Lines = tuple[Floats, Floats, Floats]


def _every_piece(curve: Curve, rows: int, unit: float) -> _Lines:
    if rows * len(curve.slopes) > MOST_PROGRAM_VARIABLES:
        raise ValueError(
            f"The whole program would pass {MOST_PROGRAM_VARIABLES:,} variables. Use fewer "
            "rows, or a coarser ladder such as Ladder(spacing=0.7)."
        )
    ends = np.concatenate([curve.knots[:1] - unit, curve.knots, curve.knots[-1:] + unit])
    at = np.tile((ends[1:] + ends[:-1]) / 2, (rows, 1))
    return at, curve(at), curve.slopes[curve.segment(at)]


def _pieces_near(curve: Curve, scores: Floats, is_integer: bool, curves: Curves) -> _Lines:
    """Tangents around each row's first score and at its others. Integers allow tighter chords."""
    stride = 1 if is_integer else curves.bandwidth
    reach = _OFFSETS * max(stride, round(curves.unit / 10))
    around = np.unique(np.concatenate([reach, -reach - stride]))
    ends = np.tile([np.floor(curve.knots[0]) - 2, np.ceil(curve.knots[-1]) + 1], (len(scores), 1))
    at = np.sort(np.hstack([scores[:, :1] + around, scores[:, 1:], scores[:, 1:] - stride, ends]))
    heights = curve(at)
    return at, heights, curve(at + 1) - heights if is_integer else curve.slopes[curve.segment(at)]


def _add_lines(
    program: ProgramBuilder,
    scores: sparse.csr_array,
    weights: Floats,
    at: Floats,
    heights: Floats,
    slopes: Floats,
) -> None:
    """Each row's highest line, as stretches of score that fill up in order of slope."""
    rise, run = np.diff(slopes, axis=1), np.diff(at, axis=1)
    past = (slopes[:, 1:] * run - np.diff(heights, axis=1)) / np.maximum(rise, 1e-300)
    corners = at[:, :-1] + np.clip(past, 0, run)
    # Measuring from the middle corner keeps the numbers small.
    middle = corners.shape[1] // 2
    origin = corners[:, middle]
    at_origin = heights[:, middle] + slopes[:, middle] * (origin - at[:, middle])
    program.constant += float(weights @ at_origin)
    lengths = np.diff(corners, axis=1, prepend=-np.inf, append=np.inf)
    row, stretch = np.nonzero(lengths > 1e-9)
    sign = np.where(stretch > middle, 1.0, -1.0)
    cost = sign * weights[row] * slopes[row, stretch]
    amounts = program.add_variables("error", len(row), 0, lengths[row, stretch], cost=cost)
    filled = sparse.csr_array((-sign, (row, amounts)), (len(origin), program.n_variables))
    program.add_constraints("score", scores, filled, lower=origin, upper=origin)


def _errors(rows: Rows, curves: Curves, x: Floats) -> Floats:
    scores = rows.scores(x)
    pairs = zip(curves.by_class, rows.classes, strict=True)
    return np.concatenate([curve(scores[own]) for curve, own in pairs])


@dataclass(frozen=True)
class MaxLoss(Loss):
    """The largest loss of any one row, for curves of one knot."""

    def value(self, x: Floats) -> float:
        curves = self.curves
        largest = self.design.parts.each(lambda own: _errors(own, curves, x).max(initial=0))
        return float(max(largest))

    def worst_rows(self, x: Floats, count: int) -> Rows:
        curves = self.curves

        def worst(rows: Rows) -> Rows:
            return rows.take(np.sort(np.argsort(-_errors(rows, curves, x), kind="stable")[:count]))

        return self.design.parts.merged(worst, lambda own: worst(Rows.joined(own)))

    def add_rows(self, program: ProgramBuilder, rows: Rows) -> None:
        """Add the largest loss of these rows."""
        good, bad = self.curves.by_class
        slopes = np.where(rows.bad, bad.slopes[1], good.slopes[0])
        largest = np.repeat(program.add_variables("largest error", 1, 0, cost=1), len(rows))
        errors = rows.matrix(factors=slopes), program.rows((-1, largest))
        knots = np.where(rows.bad, bad.knots, good.knots)
        program.add_constraints("error", *errors, upper=slopes * knots)

    def add_to(self, program: CardProgram, cards: list[Floats] | None) -> None:
        self.add_rows(program, self.design.fetched)


@dataclass(frozen=True)
class CountLoss(Loss):
    """The goods under the cutoff, plus `bad_cost` times the bads at or above it."""

    cutoff: float
    bad_cost: float

    row_variables = "binary"

    @property
    def flat_scores(self) -> Floats:
        return np.array([np.floor(self.cutoff) - 1, np.ceil(self.cutoff)])

    @cached_property
    def _all_declined(self) -> float:
        return float(self.design.totals((1, 0))[0])

    def value(self, x: Floats) -> float:
        return float(self.value_by_shift(x, np.zeros(1))[0])

    def value_by_shift(self, x: Floats, shifts: Floats) -> Floats:
        """The loss with each of these rising numbers added to the base."""
        goods, bads = self.design.passing(x, self.cutoff, shifts)
        return np.asarray(self._all_declined - goods + self.bad_cost * bads)

    def add_to(self, program: CardProgram, cards: list[Floats] | None) -> None:
        approved = program.approved(None, self.cutoff)
        total = program.add_variables("misclassified", 1, cost=1)
        change = program.row(self.design.fetched.weighted((-1, self.bad_cost)), approved)
        rest = -self._all_declined
        program.add_constraints("count", change, program.rows((-1, total)), lower=rest, upper=rest)


@dataclass(frozen=True)
class SmoothLoss(Loss):
    """A convex loss with a gradient and a Hessian."""

    row_variables = None

    @property
    def flat_scores(self) -> Floats:
        return np.empty(0)

    @abstractmethod
    def gradient(self, x: Floats) -> Floats: ...

    @abstractmethod
    def hessian(self, x: Floats) -> Floats: ...

    def origin(self, n_variables: int) -> Floats:
        """The best constant card."""
        return np.append(self.curves.centre, np.zeros(n_variables - 1))

    def moves(self, x: Any) -> Any:
        """The card's variables less the origin, in units. Takes CVXPY's variables too."""
        size = self.design.n_variables
        return (x[:size] - self.origin(size)) / self.curves.unit

    def add_to(self, program: CardProgram, cards: list[Floats] | None) -> None:
        raise ValueError("This objective is not linear, so only to_cvxpy can hand it over.")


@dataclass(frozen=True)
class QuadraticLoss(SmoothLoss):
    """constant + linear @ u + u' curvature u / 2, where u is `moves`."""

    # Gives the three for a design. They wait until they are needed, as a wide one's would not fit.
    form: Callable[[DesignMatrix], tuple[float, Floats, Floats]]

    is_nonnegative = False

    @cached_property
    def _coefficients(self) -> tuple[float, Floats, Floats]:
        return self.form(self.design)

    @property
    def constant(self) -> float:
        return self._coefficients[0]

    @property
    def linear(self) -> Floats:
        return self._coefficients[1]

    @property
    def curvature(self) -> Floats:
        return self._coefficients[2]

    def value(self, x: Floats) -> float:
        moves = self.moves(x)
        return self.constant + float(moves @ (self.linear + self.curvature @ moves / 2))

    def gradient(self, x: Floats) -> Floats:
        return np.asarray((self.linear + self.curvature @ self.moves(x)) / self.curves.unit)

    def hessian(self, x: Floats) -> Floats:
        return self.curvature / self.curves.unit**2


@dataclass(frozen=True)
class LogisticLoss(SmoothLoss):
    """Minus the log-likelihood. `even` is the score at even odds."""

    even: float

    def _log_odds(self, x: Floats) -> Floats:
        return np.asarray((self.design.fetched.scores(x) - self.even) / self.curves.unit)

    def value(self, x: Floats) -> float:
        rows = self.design.fetched
        return float(rows.weights @ np.logaddexp(0, np.where(rows.bad, 1, -1) * self._log_odds(x)))

    def gradient(self, x: Floats) -> Floats:
        rows = self.design.fetched
        return rows.totals(rows.weights * (expit(self._log_odds(x)) - ~rows.bad)) / self.curves.unit

    def hessian(self, x: Floats) -> Floats:
        rows, p = self.design.fetched, expit(self._log_odds(x))
        return rows.exact_gram(rows.weights * p * (1 - p)) / self.curves.unit**2
