"""A bound under selection rules, by branch and bound over whole characteristics.

A MIP's binary variables barely bind in its LP relaxation, whereas the fast LP without some
characteristics is a true bound on every card that lacks them.
"""

from __future__ import annotations

import heapq
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from lpscore.model.forms import CardinalityConstraint
from lpscore.model.problem import Problem
from lpscore.model.space import TOLERANCE
from lpscore.search.selection import is_feasible, needed, within
from lpscore.search.state import State

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# The rest of the time is left for the MIP.
_SHARE_OF_TIME = 0.7


def branch(problem: Problem, state: State, plan: Plan) -> None:
    """Raise the bound and, if time allows, list the largest sets that could hold a better card."""
    # Demands are left out, which can only lower the bound.
    limits = [
        own for own in problem.constraints.of(CardinalityConstraint) if (own.costs >= 0).all()
    ]
    if not limits or state.root is None:
        return
    space, root = problem.space, state.root
    costs = np.array([own.costs for own in limits])
    allowances = np.array([own.allowance for own in limits]) + TOLERANCE
    deadline = state.seconds + _SHARE_OF_TIME * plan.seconds_left(state)
    enough = state.objective - plan.wanted_gap * abs(state.objective)
    strength = space.means @ root.x[: space.n_variables] ** 2 + 1e3 * space.used(
        state.best_in(problem)
    )
    # A node has its bound, a tie-breaker, the characteristics that it takes, and all that it keeps.
    ticket, leaves = count(), []
    nodes = [(state.bound, next(ticket), needed(problem), space.named(None))]
    while nodes and nodes[0][0] < enough:
        if state.seconds > deadline:
            return
        bound, _, taken, kept = heapq.heappop(nodes)
        if (costs @ kept <= allowances).all():
            leaves.append((bound, kept))
            continue
        # Dropping the strongest characteristic raises the bound most, so decide it first.
        undecided = kept & ~taken & costs.any(axis=0)
        strongest = np.arange(len(kept)) == np.where(undecided, strength, -1).argmax()
        for now_taken, now_kept in ((taken | strongest, kept), (taken, kept & ~strongest)):
            room = allowances - costs @ now_taken
            now_kept = now_kept & (now_taken | (costs <= room[:, None]).all(axis=0))
            if (room < 0).any():
                continue
            if (now_kept == kept).all():
                heapq.heappush(nodes, (bound, next(ticket), now_taken, kept))
            elif is_feasible(part := problem.restricted(now_kept)):
                own = max(plan.relax(part, within(part, root.estimate)).bound, bound)
                heapq.heappush(nodes, (own, next(ticket), now_taken, now_kept))
        state.raise_bound(
            min([state.objective, *(n[0] for n in nodes[:1]), *(b for b, _ in leaves)])
        )
    # The nodes that were cut off still limit what can be claimed.
    state.open_subsets = [*leaves, *((node[0], node[3]) for node in nodes[:1])]
