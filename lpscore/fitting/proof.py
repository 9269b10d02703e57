"""Improve a card and raise its bound, by a MIP over a compact model of the loss.

The model is a lower bound that is exact at the cards seen so far. When the MIP returns a card at
which it is not, that card is added and the MIP is solved again.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.fitting.criteria import WrongSide
from lpscore.fitting.result import PROVEN, relative_gap
from lpscore.fitting.rules.model import RuleModel
from lpscore.fitting.search import Search
from lpscore.fitting.subset_bounds import open_subsets
from lpscore.solvers.highs_program import Effort
from lpscore.solvers.routes import is_default, solve

# Unasked, a MIP of a few nodes is run on tiny problems, and on small ones with a wide gap.
# Sizes are distinct rows times variables.
_TINY, _SMALL, _WIDE_GAP, _DEFAULT_NODES = 400, 3000, 1e-3, 300
_MOST_ROUNDS = 40


def card_model(search: Search) -> RuleModel:
    """The program with everything but the error."""
    book, criterion = search.book, search.criterion
    base = criterion.loss.centre if search.best is None else search.best[0][0]
    model = book.model(book.rules, box=search.box, whole=book.space.whole, base=base, thorough=True)
    if book.space.whole:
        # Branching on unbounded whole numbers need never end.
        _ = model.boxed
    model.add_kinks("zero", book.centring(), priced=False)
    model.add_kinks("shape", criterion.shape)
    return model


def prove(search: Search, solver: Any, gap: float | None, asked: bool) -> None:
    """Go on until the gap is closed or time runs out. Unless `asked`, the effort is small."""
    rows, wanted = search.criterion.rows, max(gap or 0, PROVEN)
    is_small = len(rows) * rows.width <= (_SMALL if search.gap > _WIDE_GAP else _TINY)
    if not (asked or is_small) or (is_default(solver) and search.gap <= wanted):
        return
    parts: list[tuple[float, Flags | None]] = [(search.bound, None)]
    if not is_default(solver):
        # The user's solver must reach the proof for itself.
        parts = [(-np.inf, None)]
        search.bound = -np.inf if len(rows) <= search.criterion.most_program_rows else search.bound
    elif asked and not is_small and not isinstance(search.criterion, WrongSide):
        now = time.monotonic()
        parts = [*(open_subsets(search, wanted, now + 0.7 * (search.deadline - now)) or parts)]
    bounds = [bound for bound, _ in parts]
    for at, (_, kept) in enumerate(parts):

        def note(bound: float, at: int = at) -> None:
            bounds[at] = max(bounds[at], bound)
            search.raise_bound(min(bounds))

        _close(search, kept, bounds[at], note, solver, wanted, None if asked else _DEFAULT_NODES)


def _close(
    search: Search,
    kept: Flags | None,
    bound: float,
    note: Callable[[float], None],
    solver: Any,
    wanted: float,
    nodes: int | None,
) -> None:
    """Raise the bound on the cards that use only the `kept` characteristics, or on all."""
    criterion = search.criterion
    seen: list[Floats] = []

    def watch(x: Floats | None, new_bound: float) -> None:
        nonlocal bound
        bound = max(bound, new_bound)
        if x is not None:
            search.offer(x)
        note(bound)

    if kept is not None:
        criterion = replace(criterion, rows=criterion.rows.merged_over(kept))
    for _ in range(_MOST_ROUNDS if len(criterion.rows) <= criterion.most_program_rows else 0):
        assert search.best is not None
        best, value = search.best
        if relative_gap(value, bound) <= wanted or search.is_out_of_time:
            return
        model = card_model(search)
        criterion.add_error(model, [best, *seen])
        for extra in () if kept is None else search.convex.only(kept).extras:
            extra(model)
        effort = Effort(
            search.deadline - time.monotonic(),
            nodes,
            wanted / 2,
            value - wanted * abs(value) * (1 - 1e-6) if wanted > PROVEN else np.inf,
        )
        solution = solve(model.build(), solver, effort, best, watch)
        is_empty = solution.status == "infeasible"
        watch(solution.x, (np.inf if kept is not None else -np.inf) if is_empty else solution.bound)
        if solution.status != "optimal" or solution.x is None:
            return
        card = search.as_card(solution.x)
        if any(np.allclose(card, other, rtol=0, atol=1e-9) for other in (best, *seen)):
            return
        seen += [card] if search.best[0] is best else [best]
