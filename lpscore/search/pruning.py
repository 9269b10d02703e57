"""Choose characteristics and attributes together with the points, by backward elimination.

Each round solves a quadratic model of the loss under the rules and the penalty, and then makes the
moves that pay. It ends when none is left. A rule enters the model only once an optimum has broken
it, so one that has room to spare costs no time and changes no choice.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import joblib
import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.errors import SolverError
from lpscore.model.forms import Constraint
from lpscore.model.layout import Layout
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.model.space import TOLERANCE
from lpscore.relaxation.program import Estimate
from lpscore.relaxation.smoothing import SmoothedLoss
from lpscore.search.feasibility import is_feasible, needed
from lpscore.search.merging import Goal, Merger, Move, after, first_order_costs, prior
from lpscore.search.outcomes import is_trusted, shares_after, tangents
from lpscore.solvers.interior import QuadraticSolver
from lpscore.solvers.piecewise import PiecewiseLinear

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# In units of the loss: how closely a round finds its optimum, and how far that may be.
_ACCURACY, _RADIUS = 2e-3, 2.0
# Rules on outcomes are linearised this often at most, or until the points move by under this.
_TANGENT_ROUNDS, _SETTLED = 6, 0.1
# Where the rules leave every characteristic small, a span is tiny beside the widest.
_SHARE_OF_WIDEST = 0.25


class Pruned(NamedTuple):
    """A layout, about the optimum within it, the loss's gradient there, and the objective.

    That has the charge for size. `is_forced` says whether a limit of the user's cost it anything.
    """

    layout: Layout
    x: Floats
    gradient: Floats
    value: float
    is_forced: bool
    obeys_limits: bool


class Pruner:
    """Starts from the optimum on all of a problem's attributes, which `start` may give."""

    def __init__(self, problem: Problem, plan: Plan, start: Floats | None = None) -> None:
        self.stated, self.needed = problem, needed(problem)
        self.problem = problem = problem.at_any_scale()
        self.space, self.curves = problem.space, problem.loss.curves
        self.loss = SmoothedLoss(self.space.design, self.curves)
        # The places of the convex rules that are in the model, and the problem under only those.
        self.active, self.working = list[int](), _under(problem, [])
        if start is None:
            estimate = self._first_estimate(plan)
        else:
            x = start[: self.space.n_variables]
            self._activate(x, TOLERANCE)
            estimate = Estimate(x, self.curves.bandwidth, self.loss.hessian(x))
        self.start, self.hessian, self.curved_at = estimate.x, estimate.hessian, estimate.x
        self.has_cut = False
        self.pressed = [form for form in problem.constraints.broken(self.start) if form.reads_rows]
        if self.pressed:
            self.start = self._along_tangents(self.start)

    @property
    def is_pressed(self) -> bool:
        """Whether any rule on points or outcomes has had to be acted on."""
        return bool(self.active) or self.has_cut

    def _first_estimate(self, plan: Plan) -> Estimate:
        """Roughly the optimum under the convex rules, by way of the one without any."""

        def steered(start: Estimate | None = None) -> Estimate:
            x = plan.steer(self.working, start).x[: self.space.n_variables]
            return Estimate(x, self.curves.bandwidth, self.loss.hessian(x))

        free = self.working
        key = joblib.hash((free.convex_constraints, free.penalty, free.guess, self.curves))
        estimate = self.space.design.remember_last("estimate", key, steered)
        while self._activate(estimate.x):
            estimate = steered(estimate)
        return estimate

    def _along_tangents(self, anchor: Floats) -> Floats:
        """One tangent overshoots, and what is pruned on its word does not come back."""
        everything, last_share = self.space.layout(self.space.named(None)), 1.0
        for attempt in range(_TANGENT_ROUNDS):
            for share in shares_after(last_share):
                linearised = self._linearised(anchor, everything, share)
                x = self._optimum(linearised, everything, anchor)[0]
                if is_trusted(self.space, anchor, x):
                    break
            move = (x - anchor) / (1 + (attempt > 0 and share == 1))
            anchor, last_share = anchor + move, share
            if np.abs(move[1:]).max() < _SETTLED * self.curves.unit:
                break
        return anchor

    def _activate(self, x: Floats, room: float = -TOLERANCE) -> bool:
        """Take in the convex rules that leave x less than this room. False if there are none."""
        points = x[None] * self.space.step
        pressing = [
            at
            for at, form in enumerate(self.problem.constraints.forms)
            if form.is_convex and at not in self.active and form.slack(self.space, points)[0] < room
        ]
        if pressing:
            self.active += pressing
            self.working = _under(self.problem, self.active)
        return bool(pressing)

    def pruned(
        self, size: Size, kept: Flags, held: Flags | bool = False, loosely: bool = False
    ) -> Pruned | None:
        """The best found among some characteristics, with those `held`. None if none will do.

        `loosely` leaves the user's limits on characteristics to a later stage.
        """
        space, layout = self.space, self.space.layout(kept)
        if not is_feasible(self.stated, layout):
            return None
        goal = Goal.of(self.problem, size, self.needed | held, loosely)
        x, is_forced = self.start, False
        while True:
            problem = self._linearised(x, layout)
            x, gradient, value = self._optimum(problem, layout, x)
            # What a rule holds too small to print is worth nothing, however hard it presses.
            extra = first_order_costs(self.problem, x, gradient) * ~self.tiny(size, x)
            # The other cuts hold attributes apart, but their rules let them join or leave.
            on_outcomes = problem.cuts[: len(self.pressed)]
            stated = replace(problem, cuts=on_outcomes) if on_outcomes else self.stated
            while True:
                merger = Merger(space, layout, goal, x, self.hessian, prior(self.curves), extra)
                moves = self._moves(merger, x)
                if not moves or (fatal := _first_fatal(stated, layout, moves)) is None:
                    break
                goal = goal.forbidding(fatal)
            if not moves:
                value += size.price(space, merger.printed)
                return Pruned(layout, x, gradient, value, is_forced, merger.is_within_limits)
            is_forced |= goal.is_limited and merger.is_forced
            base = space.centred(x, integer=False)[0]
            layout, x = after(layout, moves), merger.x + space.flat(base)

    def estimate(self, layout: Layout, x: Floats) -> Estimate:
        """A start for the subproblem of a layout."""
        hessian = layout.basis.T @ self.hessian @ layout.basis
        return Estimate(x[layout.variables], self.curves.bandwidth, hessian)

    def _moves(self, merger: Merger, x: Floats) -> list[Move]:
        """As far as the model is good. If there are none, tiny characteristics go."""
        moves = merger.moves(self.hessian[0, 0] * self.curves.unit**2)
        tiny = np.flatnonzero(self.tiny(merger.goal.size, x) & ~self.space.fixed).tolist()
        return moves or [merger.drop(at) for at in tiny if merger.can_drop[at]]

    def tiny(self, size: Size, x: Floats) -> Flags:
        """Marks the characteristics that span too few points."""
        spans = self.space.ranges(x)
        least = min(size.least_span, _SHARE_OF_WIDEST * spans.max(initial=0))
        return np.asarray(spans < max(least, _ACCURACY * self.curves.unit))

    def _linearised(self, x: Floats, layout: Layout, share: float = 1) -> Problem:
        """With convex stand-ins for the rules on outcomes that press, and others that x breaks."""
        space, forms = self.space, self.problem.constraints.forms
        cuts: list[Constraint] = [tangents(form, space, x, 0, share) for form in self.pressed]
        for form in (own for own in forms if not (own.is_convex or own.reads_rows)):
            if form.slack(space, x[None] * space.step)[0] < -TOLERANCE:
                cuts += filter(None, [form.convex_near(space, x)])
        self.has_cut |= bool(cuts)
        if cuts and is_feasible(problem := self.problem.with_cuts(*cuts), layout):
            return problem
        return self.problem

    def _optimum(self, problem: Problem, layout: Layout, x: Floats) -> tuple[Floats, Floats, float]:
        """A Newton step from x into the layout, with the loss's gradient and the objective."""
        unit, basis = self.curves.unit, layout.basis
        working = self.working.with_cuts(*problem.cuts) if problem.cuts else self.working
        terms = PiecewiseLinear.join([working.convex_constraints, problem.penalty]).over(basis)[0]
        own, auxiliary = x[layout.variables], (0, terms.n_variables - basis.shape[1])
        x = basis @ own
        value, gradient = self.loss.measure(x, self.curves.bandwidth)
        if np.abs(x - self.curved_at)[layout.is_live].max() > unit / 2:
            # A rare attribute that moves far changes its own curvature much.
            self.hessian, self.curved_at = self.loss.rescaled(self.hessian), x
        hessian, pull = np.pad(basis.T @ self.hessian @ basis, auxiliary), gradient @ basis
        start = np.pad(own, auxiliary)
        radius = np.pad(np.full(len(own), _RADIUS * unit), auxiliary, constant_values=1e3 * unit)
        radius += 3 * terms.violation(start)
        try:
            model = hessian, np.pad(pull, auxiliary)
            step = QuadraticSolver(terms).step(*model, start, radius, _ACCURACY * unit)
        except SolverError:
            # Cuts that leave next to no room are of no help.
            if not problem.cuts:
                raise
            return self._optimum(self.problem, layout, x)
        move = basis @ step[: len(own)]
        if self._activate(x + move):
            return self._optimum(problem, layout, x)
        x, reached = x + move, gradient + self.hessian @ move
        return x, reached, value + (gradient + reached) @ move / 2 + problem.penalty.value(x)


def _under(problem: Problem, places: list[int]) -> Problem:
    """With only some of the rules, but the anchors of all, so that no points have to be shifted."""
    return replace(
        problem, constraints=replace(problem.constraints.only(places), space=problem.space)
    )


def _first_fatal(problem: Problem, layout: Layout, moves: list[Move]) -> Move | None:
    """The first move after which the convex rules cannot be met."""

    def is_fatal(last: int) -> bool:
        return not is_feasible(problem, after(layout, moves[: last + 1]))

    if not is_fatal(len(moves) - 1):
        return None
    return moves[bisect_left(range(len(moves) - 1), True, key=is_fatal)]
