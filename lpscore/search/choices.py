"""The rules that count characteristics and attributes, as budgets over yes-or-no choices."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.forms import AttributeConstraint, CardinalityConstraint
from lpscore.model.layout import Layout
from lpscore.model.problem import Problem
from lpscore.model.space import TOLERANCE, Space
from lpscore.search.feasibility import is_feasible, needed


@dataclass(frozen=True)
class Choices:
    """Whether each characteristic has points, and then whether each joinable edge is printed.

    Every card that obeys the rules keeps `costs` @ its choices within `allowances`.
    """

    space: Space
    costs: Floats
    allowances: Floats

    @classmethod
    def of(cls, problem: Problem) -> Self:
        space, constraints = problem.space, problem.constraints
        owners = space.owner[space.joinable - 1]
        # Demands are left out, which can only lower a bound.
        budgets = [
            (own.costs, 0 * owners, own.allowance)
            for own in constraints.of(CardinalityConstraint)
            if (own.costs >= 0).all()
        ]
        for cap in constraints.of(AttributeConstraint):
            for group in cap.groups:
                fewest = space.fewest_attributes
                budgets.append((group * fewest, group[owners], cap.limit))
                # Points that differ take two attributes, unless an anchor is why they are printed.
                fewest = np.maximum(fewest, 1 + (space.levels == 0))
                budgets.append((group * fewest, 0 * owners, cap.limit))
        costs = np.array([np.append(own, edges) for own, edges, _ in budgets], float)
        costs = costs.reshape(len(budgets), len(space.columns) + len(owners))
        return cls(space, costs, np.array([limit for *_, limit in budgets]) + TOLERANCE)

    def with_edges(self, characteristics: Flags) -> Flags:
        """These characteristics, and all their edges."""
        owners = self.space.owner[self.space.joinable - 1]
        return np.append(characteristics, characteristics[owners])

    def layout(self, kept: Flags) -> Layout:
        space, count = self.space, len(self.space.columns)
        tied = np.zeros(space.n_variables, bool)
        tied[space.joinable] = (self.with_edges(kept[:count]) & ~kept)[count:]
        return Layout(space.sizes, kept[:count], tied)

    def affordable(self, kept: Flags, taken: Flags) -> Flags | None:
        """Those `kept` that there is room for beside those `taken`, or None if these overspend."""
        room = self.allowances - self.costs @ taken
        if (room < 0).any():
            return None
        kept = kept & (taken | (self.costs <= room[:, None]).all(axis=0))
        return np.asarray(kept & self.with_edges(kept[: len(self.space.columns)]))

    def contested(self, kept: Flags) -> Flags:
        """Those `kept` that count in a budget which they overspend together."""
        return np.asarray(kept & self.costs[self.costs @ kept > self.allowances].any(axis=0))

    def strongest(self, undecided: Flags, x: Floats, incumbent: Floats) -> int:
        """The one whose loss should raise the bound most: characteristics before edges."""
        space, later = self.space, self.space.joinable

        def strengths(card: Floats) -> Floats:
            variances = space.means @ card**2 - (space.means @ card) ** 2
            counts = space.design.counts
            pooled = 1 / (1 / (counts[later] + 1) + 1 / (counts[later - 1] + 1))
            return np.append(variances, pooled * (card[later] - card[later - 1]) ** 2)

        is_edge = np.arange(len(undecided)) >= len(space.columns)
        order = np.lexsort((-strengths(x), strengths(incumbent) < TOLERANCE, is_edge))
        return int(order[undecided[order].argmax()])


def caps_leave_room(problem: Problem) -> bool:
    """Whether the caps on attributes allow the characteristics that other rules need."""
    if not problem.constraints.of(AttributeConstraint) or not is_feasible(problem):
        return True
    choices, must_stay = Choices.of(problem), needed(problem)
    for limit in problem.constraints.of(CardinalityConstraint):
        # A demand needs each characteristic without which all the others fall short.
        relief = np.minimum(limit.costs, 0)
        must_stay |= relief.sum() - relief > limit.allowance + TOLERANCE
    return bool((choices.costs[:, : len(must_stay)] @ must_stay <= choices.allowances).all())
