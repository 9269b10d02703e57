"""Find one local optimum under rules on outcomes, and shorten the card on the way.

The cutoff's blur narrows in stages, so the card takes its broad shape before single rows count.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.layout import Layout
from lpscore.model.outcome_forms import deviation
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.search.feasibility import is_feasible, needed
from lpscore.search.lagrangian import Lagrangian
from lpscore.search.merging import Goal, Merger, Move, after, first_order_costs, prior
from lpscore.search.rounding import next_cut

# The last blur: in standard deviations of the score and, for whole points, at least in steps.
_SHARPEST, _SHARPEST_STEPS = 0.003, 0.35
# In blurs: the bands within which a card is rounded in turn. A narrow one loses least, but lets a
# block of tied rows count as partly approved, and then the rounded card misses a rule.
_LAST_BANDS = (0.8, 1.5)
# Each blur is about this much narrower than the one before, and offset to one this much narrower.
_NARROWING, _OFFSET = 1.7, 3
# Shortening pauses after this many moves did not pay. One may lose this share of the objective.
_REFUSALS, _TOLERATED = 3, 1e-4
# If a drop that a limit forces loses this share, so many other moves are tried in its place.
_SURPRISING, _STAND_INS = 0.01, 3
# A lagging rule's stiffness grows by the first factor at each blur, and by the second at the last.
_GROWTH, _LAST_GROWTH = 1.5, 2
# The last blur is repeated at most so often, until the debt is under this share of the objective.
_REPEATS, _PAID = 5, 1e-4
# A descent that still owes this share of it is stuck.
_STUCK = 0.005
# A bolder route is this many times as wide and as stiff, unless its blur is already this wide.
_BOLDER, _WIDEST = 4, 1


class Route(NamedTuple):
    """Each leads to another optimum. Blurs are in standard deviations of the score."""

    first_blur: float
    # From these blurs on, characteristics are dropped, and neighbours joined.
    dropping_blur: float
    joining_blur: float
    # The last two are the Lagrangian's.
    band: float
    stiffness: float

    def bolder(self) -> Route:
        """One that reaches rows farther from the cutoff, and shortens the card no sooner."""
        if self.first_blur >= _WIDEST:
            return self
        return self._replace(
            first_blur=_BOLDER * self.first_blur,
            dropping_blur=min(self.dropping_blur, self.first_blur),
            stiffness=_BOLDER * self.stiffness,
        )


class Descent:
    """Its `value` is about the objective of a card there, with the price of its size.

    It `is_stuck` if the rules need rows that were too far from the cutoff to feel the blur.

    It sets out from x, with the `multipliers` of an earlier descent if there was one, and with only
    the `kept` characteristics. A limit does not force it into a set of characteristics that has
    `failed` twice, if another will do. `heed_time` raises an error to end it.
    """

    def __init__(
        self,
        problem: Problem,
        x: Floats,
        route: Route,
        multipliers: Floats | None = None,
        kept: Flags | None = None,
        *,
        failed: Sequence[Flags] = (),
        heed_time: Callable[[], None],
    ) -> None:
        self.problem, self.space, curves = problem, problem.space, problem.loss.curves
        self.goal, self.failed = Goal.of(problem, problem.size or Size(), needed(problem)), failed
        spread = max(deviation(self.space, x)[0], curves.unit / 10)
        first = route.first_blur * spread
        last = min(max(_SHARPEST * spread, _SHARPEST_STEPS * self.space.is_integer), first)
        self.model = Lagrangian(problem, x, first, route.band, route.stiffness, kept, heed_time)
        if multipliers is not None:
            self.model.multipliers = multipliers
        # Joining early takes away freedom, and is of use only if attributes cost something.
        has_cause = bool(self.goal.size.per_attribute or self.goal.caps)
        joining = max(route.joining_blur * spread * has_cause, last)
        stages = 1 + round(np.log(first / last) / np.log(_NARROWING))
        for blur in map(float, np.geomspace(first, last, stages)):
            self.model.refocus(blur, max(blur / _OFFSET, last))
            self.model.descend()
            if blur <= max(route.dropping_blur * spread, last):
                self._shorten(joins=blur <= joining)
            self.model.update(_GROWTH)
        self._pay()
        self.multipliers = self.model.multipliers

    def _pay(self) -> None:
        model = self.model
        for _ in range(_REPEATS):
            if model.debt < _PAID * abs(self.problem.objective(self.x)):
                break
            model.descend()
            model.update(_LAST_GROWTH)
        objective = self.problem.objective(self.x)
        self.is_stuck = model.debt > _STUCK * abs(objective)
        value = objective + self._price(model.layout) + 2 * model.debt
        self.value = np.inf if model.debt > abs(objective) else value

    @property
    def x(self) -> Floats:
        return self.model.x[: self.space.n_variables]

    def _price(self, layout: Layout) -> float:
        attributes = self.space.by_owner(layout.is_live & ~layout.tied)
        return self.goal.size.price(self.space, attributes)

    def _shorten(self, joins: bool) -> None:
        """The model misjudges a move that turns many decisions, so each batch is tried out."""
        # `most` limits a batch. It halves when one fails, until the move at fault is found.
        most, refusals = None, 0
        while refusals < _REFUSALS:
            merger = self._merger(self.goal)
            is_forced = not merger.is_within_limits
            if not (moves := self._moves(merger, joins)[:most]):
                break
            if (trial := self._tried(moves)) is not None:
                if self._is_good(trial, moves, is_forced):
                    self.model, most = trial, most and 2 * most
                    continue
                if is_forced and len(moves) == 1:
                    self.model, most = self._least_harm(moves[0], trial, joins), 1
                    continue
            if not (most := len(moves) // 2):
                self.goal, most = self.goal.forbidding(moves[0]), 1
                refusals += not is_forced
        if joins:
            self._cut()

    def _merger(self, goal: Goal) -> Merger:
        model, curvature = self.model, prior(self.problem.loss.curves)
        extra = first_order_costs(self.problem, self.x, model.gradient)
        return Merger(self.space, model.layout, goal, self.x, model.hessian, curvature, extra)

    def _moves(self, merger: Merger, joins: bool) -> list[Move]:
        planned = merger.moves(self.model.metric[0, 0] * self.problem.loss.curves.unit**2)
        return [own for own in planned if joins or own.variable is None]

    def _tried(self, moves: list[Move]) -> Lagrangian | None:
        """The local optimum after these moves. None if the convex rules bar them."""
        model, layout = self.model, after(self.model.layout, moves)
        if not is_feasible(model.problem, layout):
            return None
        trial = model.confined(model.problem, layout)
        trial.descend()
        return trial

    def _total(self, model: Lagrangian) -> float:
        return model.reached + self._price(model.layout)

    def _is_good(self, trial: Lagrangian, moves: list[Move], is_forced: bool) -> bool:
        loss, size = self._total(trial) - self._total(self.model), abs(self.model.reached)
        if not is_forced:
            return loss < _TOLERATED * size
        if all(own.variable is not None for own in moves):
            return True
        # A limit must be met at any cost, but perhaps not by dropping these.
        return loss < _SURPRISING * size and not self._has_failed(trial)

    def _least_harm(self, move: Move, trial: Lagrangian, joins: bool) -> Lagrangian:
        """The best of a forced drop's trial, and those of the moves that the model ranks next."""
        goal, trials = self.goal, [trial]
        for _ in range(_STAND_INS):
            goal = goal.forbidding(move)
            if not (moves := self._moves(self._merger(goal), joins)):
                break
            move = moves[0]
            if (other := self._tried([move])) is not None:
                trials.append(other)
        return min(trials, key=lambda own: (self._has_failed(own), self._total(own)))

    def _has_failed(self, model: Lagrangian) -> bool:
        """One failure may be the route's."""
        return sum(np.array_equal(model.layout.kept, own) for own in self.failed) > 1

    def _cut(self) -> None:
        """Meet the other rules that are not convex."""
        for _ in self.space.columns:
            model = self.model
            if (cut := next_cut(model.problem, self.x, model.metric)) is None:
                return
            if not is_feasible(narrower := model.problem.with_cuts(cut), model.layout):
                return
            self.model = model.confined(narrower, model.layout)
            self.model.descend()

    def _sharpen(self, blur: float) -> None:
        self.model.refocus(blur, blur)
        self.model.descend()
        self.model.update(_GROWTH)
        self._pay()

    def cards(self) -> Iterator[Floats]:
        """Each obeys the rules on outcomes, or nearly, and with more room than the one before."""
        for band in sorted({max(own, self.model.band) for own in _LAST_BANDS}):
            rounding = copy(self)
            rounding.model = copy(self.model)
            yield rounding._card(band)

    def _card(self, band: float) -> Floats:
        model, space = self.model, self.space
        model.band = band
        self._sharpen(model.blur)
        if space.is_integer:
            # While each characteristic is rounded, the others make up for the decisions that turn.
            widest = np.argsort(-space.ranges(self.x), kind="stable")[: model.layout.kept.sum()]
            for variables in (slice(1), *(space.spans[at] for at in widest.tolist())):
                model.hold(variables)
                model.descend()
                model.update(_GROWTH)
            return space.card(self.x)
        for _ in range(_REPEATS):
            broken = self.problem.constraints.broken(self.x.round(4))
            if not any(form.reads_rows for form in broken):
                break
            self._sharpen(model.blur / 2)
        # Points that are to be equal, or 0, must not differ by the steps' error.
        return self.x.round(4)
