"""The best card for each of many sets of characteristics, from one quadratic model."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.forms import CardinalityConstraint
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.model.space import TOLERANCE
from lpscore.search.driver import find, prove
from lpscore.search.feasibility import is_feasible
from lpscore.search.plan import Plan
from lpscore.search.pruning import Pruned, Pruner
from lpscore.search.scope import Scope
from lpscore.search.state import State

# Of the descents that a fit makes under costly rules on outcomes, the first few gain most.
_ROUTES = 4


def printed(state: State) -> Flags:
    """Marks the whole problem's characteristics that the best card prints."""
    space = state.scope.whole.space
    return space.printed(state.card * space.step)


class Subsets:
    """The cards of the `whole` problem on a `pool` of its characteristics.

    Other flags have an entry for each characteristic in the pool.
    """

    def __init__(self, whole: Problem, pool: Flags, plan: Plan) -> None:
        self.whole, self.pool, self.size = whole, whole.space.layout(pool), whole.size or Size()
        self.part = whole.restricted(self.pool)
        self.limits = self.part.constraints.of(CardinalityConstraint)
        self.pruner = Pruner(self.part, plan)
        self.plan = replace(plan, is_quick=True, most_routes=_ROUTES)

    def meets_demands(self, allowed: Flags) -> bool:
        """Whether these hold the characteristics that the rules ask for."""
        return not (self.pruner.needed & ~allowed).any() and all(
            np.minimum(own.costs, 0) @ allowed <= own.allowance + TOLERANCE for own in self.limits
        )

    def pruned(self, allowed: Flags, keeps_all: bool = False) -> Pruned | None:
        """The attributes of a card on some or all of these. None if the rules leave no card."""
        if not self.meets_demands(allowed):
            return None
        found = self.pruner.pruned(self.size, allowed, allowed & keeps_all)
        if found is None or not found.layout.kept.any():
            return None
        kept = found.layout.kept
        is_within = all(own.spent(kept) <= own.allowance + TOLERANCE for own in self.limits)
        return found if is_within else None

    def solved(self, pruned: Pruned) -> State | None:
        """The search that a fit makes once it has chosen. None if that finds no card."""
        layout = pruned.layout
        if not self.size.is_compact:
            layout = self.part.space.layout(layout.kept)
        scope = Scope.of(self.whole, self.pool.narrowed(layout), self.part.restricted(layout))
        state = State(replace(scope, start=self.pruner.estimate(layout, pruned.x)))
        plan = replace(self.plan, started=state.started)
        return _proven(plan.run(state, plan.finding), plan)

    def searched(self, allowed: Flags, start: Floats | None = None) -> State | None:
        """A fit of its own among these, for where rules on outcomes press. Pruning misjudges those.

        `start` is a good card of the whole problem, perhaps on other characteristics.
        """
        inner = self.part.space.layout(allowed)
        if not (allowed.any() and self.meets_demands(allowed) and is_feasible(self.part, inner)):
            return None
        outer, plan = self.pool.narrowed(inner), replace(self.plan, started=time.monotonic())
        part = Scope.of(self.whole, outer, self.whole.restricted(outer)).problem
        state = find(part, plan, start=None if start is None else start[outer.variables])
        layout = outer.narrowed(state.scope.layout)
        state.scope = replace(state.scope, whole=self.whole, layout=layout, wanted=None)
        return _proven(state, plan)

    def refitted(self, kept: Flags) -> State | None:
        """The card on these characteristics."""
        if self.pruner.pressed:
            return self.searched(kept)
        pruned = self.pruned(kept, keeps_all=True)
        return None if pruned is None else self.solved(pruned)


def _proven(state: State, plan: Plan) -> State | None:
    state.scope = replace(state.scope, is_given=True)
    prove(state, plan)
    if state.is_interrupted:
        raise KeyboardInterrupt
    return None if state.best is None else state
