"""Other scopes to search, for as long as rules on outcomes cost something.

Their tangents are then a poor guide. They may have pruned away what the best card needs, and they
lead to one local optimum of many.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.errors import DegenerateCardError, SolverError
from lpscore.model.problem import Problem
from lpscore.search.descent import Descent, Route
from lpscore.search.fitted_scale import FittedScaleProblem
from lpscore.search.scope import Scope, around, everything
from lpscore.search.shortlist import shortlist
from lpscore.search.state import COSTLY, SLIGHT, State, best_of, relative_gap

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# Where each sets out from, and how. No one route finds the best card of most problems.
# Many rows get only the first, and there it pays to join neighbours early.
_ROUTES = [
    ("free", Route(0.15, 1, 0.1, 0.3, 40)),
    ("free", Route(0.08, 1, 0, 0.3, 100)),
    ("usual", Route(0.15, 0, 0, 1.5, 40)),
    ("best", Route(0.05, 1, 0, 0.3, 200)),
    ("free", Route(0.25, 0.1, 0, 0.3, 100)),
    ("free", Route(0.12, 0.06, 0, 0.3, 30)),
    ("best", Route(0.03, 1, 0, 0.3, 200)),
    ("free", Route(0.11, 0.03, 0, 0.3, 100)),
    ("usual", Route(0.1, 0, 0, 0.6, 100)),
    ("free", Route(0.19, 1, 0, 0.3, 50)),
    ("best", Route(0.065, 1, 0, 0.1, 200)),
    ("best", Route(0.02, 1, 0, 0.6, 200)),
]
# A descent can stop short, as its rules were soft while the blur narrowed. So one that ends within
# this share of the best card sets out again with stiff ones.
_HOPEFUL, _ONWARD = 0.03, Route(0.05, 1, 0, 0.3, 2000)
# The routes may visit this many rows, counting each route once. Many rows have few local optima.
# Rules that cost this share of the objective get one route on any number.
_ROWS, _WORTH_WAITING = 60_000, 0.003
# A route that ends badly shows that there are several optima, and earns this many more.
_FURTHER = 4
# The variables that the routes choose among.
_WIDEST = 300
# The search ends once this many routes agree.
_AGREEING = 5


@dataclass
class _Past:
    """What the routes so far have shown."""

    values: list[float] = field(default_factory=list)
    # Those of the route that led to the best card.
    multipliers: Floats | None = None
    # A wide blur can flatter a set of characteristics, and would lead every route to it.
    failed: list[Flags] = field(default_factory=list)
    stuck: int = 0

    @property
    def has_agreed(self) -> bool:
        return any(_alike(self.values, own, SLIGHT) >= _AGREEING for own in self.values)

    def is_rugged(self, done: int) -> bool:
        """Whether any of so many routes ended badly."""
        return bool(self.stuck or self.failed) or len(self.values) < done


class Rivals:
    """`usual` is the search without those rules. The caller adds each scope's state to `states`."""

    def __init__(
        self,
        usual: State,
        states: list[State],
        plan: Plan,
        search: Callable[[Problem, Plan], State],
    ) -> None:
        self.usual, self.states, self.plan, self.search = usual, states, plan, search
        self.whole = states[-1].scope.whole

    @property
    def best(self) -> State:
        return best_of(self.states)

    def cost_over(self, share: float) -> bool:
        """Whether the rules may still cost this share of the objective, and there is time."""
        is_over = self.plan.should_stop(self.best)
        return not is_over and relative_gap(self.best.total, self.usual.total) > share

    def _heed_time(self, best: State) -> None:
        if self.plan.should_stop(best):
            raise TimeoutError

    def __iter__(self) -> Iterator[Scope]:
        whole, usual = self.whole, self.usual
        if usual.best is None:
            return
        if not whole.constraints.broken(usual.card):
            if self.cost_over(0):
                yield around(whole, usual.card, self.plan)
        elif isinstance(whole, FittedScaleProblem):
            yield from self._other_attributes()
        elif self._has_time(0):
            yield from self._descents()

    def _other_attributes(self) -> Iterator[Scope]:
        """A fitted scale leaves the loss no slope to descend."""
        size = self.whole.size
        if size is not None and self.cost_over(COSTLY):
            yield around(self.whole, self.usual.card, self.plan)
        if size is not None and size.is_compact and self.cost_over(COSTLY):
            unpriced = replace(self.usual.scope.whole, size=size.without_prices())
            if (longer := self.search(unpriced, self.plan.aside())).best is not None:
                yield around(self.whole, longer.card, self.plan)

    def _has_time(self, done: int, is_rugged: bool = False) -> bool:
        """Whether another route is worth its time. Each slight part of the cost is worth one."""
        plan, last = self.plan, self.states[-1]
        if plan.first_card_only:
            most = 1
        elif plan.time_limit is not None and last.seconds < plan.time_limit / 2:
            most = done + 1
        else:
            affordable = _ROWS // len(self.whole.space.design)
            most = max(affordable, self.cost_over(_WORTH_WAITING)) + _FURTHER * is_rugged
            most = min(most, len(_ROUTES))
        return done < min(most, plan.most_routes) and self.cost_over((done + 1) * SLIGHT)

    def _descents(self) -> Iterator[Scope]:
        wide, past = self._wide(), _Past()
        for done, (origin, route) in enumerate(_routes()):
            if past.has_agreed or not self._has_time(done, past.is_rugged(done)):
                return
            # The rules may lead to where the loss has no curvature, or time may run out.
            with suppress(SolverError, DegenerateCardError, np.linalg.LinAlgError, TimeoutError):
                yield from self._follow(origin, route, wide, past)

    def _follow(self, origin: str, route: Route, wide: Scope, past: _Past) -> Iterator[Scope]:
        """The scopes that one route leads to."""
        problem, variables, before = wide.problem, wide.layout.variables, self.best
        # Those from the best card are meant to stay near it.
        for _ in range(0 if origin == "best" else past.stuck):
            route = route.bolder()
        descend = partial(Descent, problem, heed_time=partial(self._heed_time, before))
        if origin == "usual":
            usual = self.usual.card[variables]
            optimum = descend(usual, route, kept=problem.space.used(usual))
        elif origin == "best" and before.best is not None:
            optimum = descend(before.card[variables], route, past.multipliers)
        else:
            free = problem.remember("free", lambda: self.plan.estimate(problem))
            optimum = descend(free.x[: len(variables)], route, failed=past.failed)
        past.values.append(optimum.value)
        if _alike(past.values, optimum.value, SLIGHT / 10) == 1:
            yield from self._rounded(optimum, wide)
        if self.best is not before:
            past.multipliers = optimum.multipliers
        past.stuck += optimum.is_stuck and origin != "best"
        if relative_gap(optimum.value, self.best.total) > COSTLY:
            past.failed.append(optimum.model.layout.kept)
        # A route from the best card is itself a second start.
        if origin != "best" and self._may_go_further(past.values):
            yield from self._rounded(descend(optimum.x, _ONWARD, optimum.multipliers), wide)

    def _may_go_further(self, values: list[float]) -> bool:
        """Whether the last descent's optimum is new and near the best, under costly rules."""
        is_new = _alike(values, values[-1], SLIGHT) == 1
        is_near = relative_gap(values[-1], self.best.total) < _HOPEFUL
        return is_new and is_near and self.cost_over(COSTLY) and not self.plan.first_card_only

    def _rounded(self, optimum: Descent, wide: Scope) -> Iterator[Scope]:
        """The scopes of its cards, until the best card is about as good as it promised."""
        if optimum.value >= self.best.total:
            return
        for card in map(wide.in_whole, optimum.cards()):
            scope = replace(around(self.whole, card, self.plan), hoped=optimum.value)
            # Centring real-valued points afresh would turn a 0 into round-off.
            is_real = not self.whole.space.is_integer
            yield replace(scope, seed=card[scope.layout.variables]) if is_real else scope
            if self.plan.first_card_only or relative_gap(self.best.total, optimum.value) <= SLIGHT:
                return

    def _wide(self) -> Scope:
        """The usual card's characteristics and the next best, with nothing joined."""
        whole = self.whole
        if whole.size is None:
            return everything(whole)
        worths = np.where(whole.space.used(self.usual.card), 0, np.inf)
        layout = whole.space.layout(shortlist(whole, whole.size, _WIDEST, worths).listed)
        return Scope.of(whole, layout, whole.restricted(layout))


def _alike(values: list[float], value: float, share: float) -> int:
    """How many of the values are within a share of this one."""
    return int(np.isclose(values, value, rtol=share).sum())


def _routes() -> Iterator[tuple[str, Route]]:
    """The listed ones, and then without end others like them."""
    yield from _ROUTES
    rng = np.random.default_rng(0)
    for turn in count():
        origin, route = _ROUTES[turn % len(_ROUTES)]
        yield origin, Route(*(np.array(route) * rng.lognormal(0, 0.3, len(route))))
