"""An objective on one sample: its value, its real-valued optimum, and its program."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats, Ints
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.exact import Optimum, solve_exactly
from lpscore.fitting.loss import Curve, Loss
from lpscore.fitting.newton import WIDE, Estimate, Newton
from lpscore.fitting.problem import Problem
from lpscore.fitting.rows import Rows
from lpscore.fitting.rules.model import MOST_SWITCHED_ROWS, RuleModel
from lpscore.solvers.highs_program import solve_with_highs
from lpscore.solvers.kinks import Kinks
from lpscore.solvers.program import ProgramBuilder

MOST_PROGRAM_CELLS = 3_000_000
# Near a known card the compact program follows the loss closely, and farther off loosely.
_OFFSETS = np.array([0, 1, 2, 4, 7, 12, 24])


@dataclass(frozen=True)
class Criterion:
    """The rows' piecewise-linear loss, plus the order and penalty in `shape`.

    Other criteria keep such a loss as their guide for starting and searching.
    """

    rows: AllRows
    loss: Loss
    shape: Kinks
    guess: Floats | None = field(default=None, kw_only=True)

    @property
    def most_program_rows(self) -> int:
        """The most distinct rows for which a whole program is worth building."""
        return 100_000

    @cached_property
    def _newton(self) -> Newton:
        return Newton(Problem(self.rows, self.loss, self.shape))

    def error(self, x: Floats) -> float:
        """The objective without the penalty."""
        return self.rows.loss(self.loss, x)

    def value(self, x: Floats) -> float:
        """The objective."""
        return self.error(x) + self.shape.value(x[: self.rows.width])

    def gradient(self, x: Floats) -> Floats:
        """The slope of a smooth stand-in for the error."""
        return self._newton.measure(x, min(self.loss.smoothest, 2))[1]

    def hessian(self, x: Floats) -> Floats:
        """Its curvature."""
        return self._newton.steady_hessian(x)

    def narrowed(self, rows: AllRows, variables: Ints) -> "Criterion":
        """The criterion on some characteristics' variables, for rows that have only those."""
        # The others' penalty at no points stays, so that values compare between subsets.
        (shape, rest), one = self.shape.over(variables), np.ones(1)
        constant = Kinks(sparse.csr_array((1, len(variables))), -rest * one, 0 * one, one)
        return replace(self, rows=rows, shape=Kinks.join([shape, constant]), guess=None)

    def _under(self, limits: Kinks) -> Problem:
        return Problem(self.rows, self.loss, Kinks.join([limits, self.shape]), self.guess)

    def estimate(self, limits: Kinks, start: Estimate | None = None) -> Estimate:
        """Roughly the best real-valued card within feasible limits."""
        return Newton(self._under(limits), self.rows.width > WIDE).smooth_optimum(start)

    def relax(self, limits: Kinks, start: Estimate | None = None) -> Optimum:
        """The best real-valued card within feasible limits. Their prices come first."""
        return solve_exactly(self._under(limits), start)

    def add_error(self, model: RuleModel, cards: list[Floats] | None) -> None:
        """Add the error to a program: whole, or a lower bound that is exact at these cards."""
        rows, whole = self.rows.fetched, model.space.whole
        scores = None if cards is None else np.column_stack([rows.scores(card) for card in cards])
        for curve, members in zip(
            self.loss.curves, np.split(np.arange(len(rows)), [rows.first_bad]), strict=True
        ):
            if scores is None or len(curve.jumps) == 1:
                if len(members) * len(curve.slopes) > MOST_PROGRAM_CELLS:
                    raise ValueError(
                        f"The whole program would pass {MOST_PROGRAM_CELLS:,} variables. Use fewer "
                        "rows, or a coarser ladder such as Ladder(spacing=0.7)."
                    )
                touches = (
                    np.append(curve.knots, curve.knots[-1] + curve.spacing) - curve.spacing / 2
                )
                lines = _tangents(curve, np.tile(touches, (len(members), 1)), whole=False)
            else:
                stride = 1 if whole else curve.spacing
                reach = _OFFSETS * max(stride, round(self.loss.unit / 10))
                around = np.unique(np.concatenate([reach, -reach - stride]))
                earlier = scores[members, 1:]
                ends = np.tile(
                    [np.floor(curve.knots[0]) - 2, np.ceil(curve.knots[-1]) + 1], (len(members), 1)
                )
                touches = np.hstack([scores[members, :1] + around, earlier, earlier - stride, ends])
                lines = _tangents(curve, np.sort(touches, axis=1), whole)
            _add_lines(model, rows.matrix(members), rows.weights[members], *lines)


def _tangents(curve: Curve, at: Floats, whole: bool) -> tuple[Floats, Floats, Floats]:
    """Lines that touch the curve here. Whole scores allow the tighter chords to the next one."""
    heights = curve.value(at)
    return at, heights, curve.value(at + 1) - heights if whole else curve.slopes[curve.segment(at)]


def _add_lines(
    model: ProgramBuilder,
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
    model.constant += float(
        weights @ (heights[:, middle] + slopes[:, middle] * (origin - at[:, middle]))
    )
    lengths = np.diff(corners, axis=1, prepend=-np.inf, append=np.inf)
    row, stretch = np.nonzero(lengths > 1e-9)
    sign = np.where(stretch > middle, 1.0, -1.0)
    amounts = model.variables(
        "error", len(row), 0, lengths[row, stretch], cost=sign * weights[row] * slopes[row, stretch]
    )
    filled = sparse.csr_array((-sign, (row, amounts)), (len(origin), model.width))
    model.limit("score", scores, filled, lower=origin, upper=origin)


def _errors(rows: Rows, loss: Loss, x: Floats) -> Floats:
    scores = rows.scores(x)
    pairs = zip(loss.curves, rows.classes, strict=True)
    return np.concatenate([curve.value(scores[own]) for curve, own in pairs])


@dataclass(frozen=True)
class LargestError(Criterion):
    """The largest loss of any one row."""

    def _worst(self, x: Floats, count: int) -> Rows:
        """The rows with the largest errors."""
        loss = self.loss

        def worst(rows: Rows) -> Rows:
            return rows.take(np.sort(np.argsort(-_errors(rows, loss, x), kind="stable")[:count]))

        return self.rows.parts.merged(worst, lambda own: worst(Rows.joined(own)))

    def error(self, x: Floats) -> float:
        loss = self.loss
        return max(self.rows.parts.each(lambda own: float(_errors(own, loss, x).max(initial=0))))

    def _add_rows(self, model: ProgramBuilder, chosen: Rows) -> None:
        (good, bad), is_bad = self.loss.curves, chosen.bad
        slopes = np.where(is_bad, bad.slopes[1], good.slopes[0])
        largest = np.repeat(model.variables("largest error", 1, 0, cost=1), len(chosen))
        errors = chosen.matrix(factors=slopes)
        model.limit(
            "error",
            errors,
            model.terms((-1, largest)),
            upper=slopes * np.where(is_bad, bad.first, good.first),
        )

    def relax(self, limits: Kinks, start: Estimate | None = None) -> Optimum:
        guide = self.estimate(limits, start)
        x, chosen = guide.x, []
        while True:
            chosen.append(self._worst(x, 4 * self.rows.width))
            model = ProgramBuilder()
            model.variables("x", len(x))
            model.add_kinks("limits", Kinks.join([limits, self.shape]))
            self._add_rows(model, Rows.joined(chosen))
            solution = solve_with_highs(model.build())
            assert solution.x is not None
            x = solution.x[: len(x)]
            if (value := self.value(x)) <= solution.bound + 1e-6:
                return Optimum(x, value, solution.bound, np.full(len(limits), np.nan), guide)

    def add_error(self, model: RuleModel, cards: list[Floats] | None) -> None:
        self._add_rows(model, self.rows.fetched)


@dataclass(frozen=True)
class WrongSide(Criterion):
    """The cost of goods under the cutoff and of bads at or above it."""

    cutoff: float
    bad_cost: float

    @property
    def most_program_rows(self) -> int:
        return MOST_SWITCHED_ROWS

    @cached_property
    def _all_declined(self) -> float:
        return float(self.rows.totals((1, 0))[0])

    def error(self, x: Floats) -> float:
        return float(self.error_by_shift(x, np.zeros(1))[0])

    def error_by_shift(self, x: Floats, shifts: Floats) -> Floats:
        """The error with each of these rising numbers added to the base."""
        return self._all_declined + self.rows.passing(x, self.cutoff, shifts, (-1, self.bad_cost))

    def relax(self, limits: Kinks, start: Estimate | None = None) -> Optimum:
        guide = super().relax(limits, start)
        return replace(guide, objective=self.value(guide.x), bound=0, prices=guide.prices * np.nan)

    def add_error(self, model: RuleModel, cards: list[Floats] | None) -> None:
        rows = self.rows.fetched
        switches = model.accepted(rows.matrix(), self.cutoff, id(rows))
        total = model.variables("misclassified", 1, cost=1)
        model.limit(
            "misclassified",
            model.total(rows.weighted((-1, self.bad_cost)), switches),
            model.terms((-1, total)),
            lower=-self._all_declined,
            upper=-self._all_declined,
        )


@dataclass(frozen=True)
class Smooth(Criterion):
    """A smooth convex error, minimised through CVXPY. No program holds it."""

    @property
    def most_program_rows(self) -> int:
        return 0

    def term(self, cp: Any, moves: Any) -> Any:
        """The error in CVXPY, for variables that are `origin` + `loss.unit` * moves."""
        raise NotImplementedError

    def origin(self, width: int) -> Floats:
        return np.append(self.loss.centre, np.zeros(width - 1))

    def estimate(self, limits: Kinks, start: Estimate | None = None) -> Estimate:
        return self.relax(limits).smooth

    def relax(self, limits: Kinks, start: Estimate | None = None) -> Optimum:
        from lpscore.solvers.cvxpy_route import minimise_smooth

        kinks, width = Kinks.join([limits, self.shape]), self.rows.width
        origin, size = self.origin(kinks.matrix.shape[1]), float(self.rows.counts[0])
        x, prices = minimise_smooth(
            lambda cp, moves: self.term(cp, moves[:width]), kinks, origin, self.loss.unit, size
        )
        value, hessian = self.value(x), self.hessian(x[:width])
        return Optimum(
            x, value, value - 1e-8 * abs(value), prices, Estimate(x, self.loss.smoothest, hessian)
        )

    def add_error(self, model: RuleModel, cards: list[Floats] | None) -> None:
        raise ValueError("This objective is not linear, so only to_cvxpy can hand it over.")


@dataclass(frozen=True)
class Quadratic(Smooth):
    """constant + linear @ u + u' curvature u / 2, where u is x less the origin, in `loss.unit`s."""

    curvature: Floats
    linear: Floats
    constant: float = 0.0

    def narrowed(self, rows: AllRows, variables: Ints) -> Criterion:
        own = replace(
            self,
            curvature=self.curvature[np.ix_(variables, variables)],
            linear=self.linear[variables],
        )
        return Criterion.narrowed(own, rows, variables)

    def _moves(self, x: Floats) -> Floats:
        return np.asarray((x[: self.rows.width] - self.origin(self.rows.width)) / self.loss.unit)

    def error(self, x: Floats) -> float:
        moves = self._moves(x)
        return self.constant + float(moves @ (self.linear + self.curvature @ moves / 2))

    def gradient(self, x: Floats) -> Floats:
        return np.asarray((self.linear + self.curvature @ self._moves(x)) / self.loss.unit)

    def hessian(self, x: Floats) -> Floats:
        return self.curvature / self.loss.unit**2

    def term(self, cp: Any, moves: Any) -> Any:
        return (
            self.constant
            + self.linear @ moves
            + cp.quad_form(moves, cp.psd_wrap(self.curvature)) / 2
        )
