"""A bound under selection rules, by branching on whole characteristics.

A MIP's switches barely bind in its LP relaxation, whereas the fast LP without some
characteristics is a true bound on every card that lacks them.
"""

import heapq
import time
from dataclasses import replace
from itertools import count

import numpy as np

from lpscore.arrays import Flags
from lpscore.fitting.rules.selection import Selection
from lpscore.fitting.rules.space import TOLERANCE
from lpscore.fitting.search import Search


def open_subsets(search: Search, gap: float, deadline: float) -> list[tuple[float, Flags]] | None:
    """The largest allowed sets of characteristics that could hold a better card, with their bounds.

    None if time runs out first. Either way the search's bound is raised as far as is proven.
    """
    space, layout = search.space, search.space.layout
    limits = [rule.prices(space) for rule in search.book.having(Selection)]
    # Demands are left out, which can only lower the bound.
    if not (limits := [(prices, most) for prices, most in limits if (prices >= 0).all()]):
        return None
    prices, allowances = map(np.array, zip(*limits, strict=True))
    assert search.best is not None
    assert search.root is not None
    enough = search.best[1] - gap * abs(search.best[1])
    spread = (
        layout.shares @ search.root.x[: layout.width] ** 2
        + 1e3 * space.used(search.best[0][None])[0]
    )
    ticket, everything = count(), np.ones(len(layout.columns), bool)
    nodes = [(search.bound, next(ticket), ~everything, everything, search.root)]
    leaves: list[tuple[float, Flags]] = []
    while nodes and nodes[0][0] < enough and time.monotonic() < deadline:
        bound, _, taken, kept, guide = heapq.heappop(nodes)
        if (prices @ kept <= allowances + TOLERANCE).all():
            leaves.append((bound, kept))
            continue
        # Dropping the strongest characteristic raises the bound most, so decide it first.
        strongest = (
            np.arange(len(kept))
            == np.where(kept & ~taken & prices.any(axis=0), spread, -1).argmax()
        )
        for now_taken, now_kept in ((taken | strongest, kept), (taken, kept & ~strongest)):
            room = allowances + TOLERANCE - prices @ now_taken
            now_kept = now_kept & (now_taken | (prices <= room[:, None]).all(axis=0))
            if (room < 0).any():
                continue
            if (now_kept == kept).all():
                heapq.heappush(nodes, (bound, next(ticket), now_taken, kept, guide))
            elif (restriction := search.convex.only(now_kept)).is_feasible:
                criterion = replace(search.criterion, rows=space.rows.merged_over(now_kept))
                optimum = criterion.relax(
                    restriction.limits, search.widened(guide, restriction.limits.matrix.shape[1])
                )
                heapq.heappush(
                    nodes,
                    (max(optimum.bound, bound), next(ticket), now_taken, now_kept, optimum.smooth),
                )
        search.raise_bound(
            min([search.best[1], *(n[0] for n in nodes[:1]), *(b for b, _ in leaves)])
        )
    if nodes and nodes[0][0] < enough:
        return None
    # The nodes that were cut off still limit what can be claimed.
    return [*leaves, *((node[0], node[3]) for node in nodes[:1])]
