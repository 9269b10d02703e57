"""Improve a card and raise its bound, by a MIP over a compact model of the loss.

The model is a lower bound that is exact at the cards seen so far. When the MIP returns a card at
which it is not, that card is added and the MIP is solved again.
"""

import time
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.fitting.result import PROVEN
from lpscore.fitting.rules.model import RuleModel
from lpscore.fitting.search import Search
from lpscore.solvers.highs_program import Effort
from lpscore.solvers.routes import is_default, solve

# Unasked, a MIP of a few nodes is run on tiny problems, and on small ones with a wide gap.
# Sizes are distinct rows times variables.
_TINY, _SMALL, _WIDE_GAP, _DEFAULT_NODES = 400, 3000, 1e-3, 300
_MOST_ROUNDS = 40


def card_model(search: Search, cards: list[Floats] | None) -> RuleModel:
    """The compact program that is exact at `cards`, or without them all but the error."""
    book, criterion = search.book, search.criterion
    base = criterion.loss.centre if search.best is None else search.best[0][0]
    model = book.model(book.rules, box=search.box, whole=book.space.whole, base=base, thorough=True)
    model.add_kinks("zero", book.centring(), priced=False)
    model.add_kinks("shape", criterion.shape)
    if cards is not None:
        criterion.add_error(model, cards)
    return model


def prove(search: Search, solver: Any, gap: float | None) -> None:
    """Go on until the gap is closed, or time or the default effort runs out."""
    rows, wanted = search.criterion.rows, max(gap or 0, PROVEN)
    asked = gap is not None or search.deadline < np.inf or not is_default(solver)
    if len(rows) > search.criterion.most_program_rows or not (
        asked or len(rows) * rows.width <= (_SMALL if search.gap > _WIDE_GAP else _TINY)
    ):
        return
    assert search.best is not None
    seen: list[Floats] = []

    def watch(x: Floats | None, bound: float) -> None:
        search.bound = max(search.bound, bound)
        if x is not None:
            search.offer(x)
        search.report()

    if not is_default(solver):
        # The user's solver must reach the answer and the proof for itself.
        search.bound = -np.inf
    for _ in range(_MOST_ROUNDS):
        if search.gap <= wanted or search.is_out_of_time:
            return
        best = search.best[0]
        program = card_model(search, [best, *seen]).build()
        effort = Effort(
            search.deadline - time.monotonic(), None if asked else _DEFAULT_NODES, wanted / 2
        )
        solution = solve(program, solver, effort, best, watch)
        watch(solution.x, solution.bound if solution.status != "infeasible" else -np.inf)
        if solution.status != "optimal" or solution.x is None:
            return
        card = search.as_card(solution.x)
        if any(np.allclose(card, other, rtol=0, atol=1e-9) for other in (best, *seen)):
            return
        seen += [card] if search.best[0] is best else [best]
