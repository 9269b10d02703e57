"""What a fit shows by itself of whether each rule costs anything. A search settles the rest."""

import numpy as np

from lpscore.estimators.dropped import are_idle, kept_out, steers
from lpscore.model.forms import Constraint
from lpscore.model.space import TOLERANCE
from lpscore.search.rounding import roundings
from lpscore.search.state import State


def verdicts(state: State) -> list[bool | None]:
    """For each rule, whether it binds, or None if only a search without it can tell."""
    constraints, prices = state.scope.whole.constraints, state.shadow_prices
    slacks = state.scope.slacks(state.best_in(state.problem))
    crowded, idle, found = kept_out(state), are_idle(state), list[bool | None]()
    for at, (rule, form) in enumerate(constraints):
        if steers(rule, constraints.space) or crowded[at].any():
            found.append(True)
        elif idle[at]:
            found.append(False)
        elif form.is_convex:
            found.append(
                _of_convex(form, slacks[at], None if prices is None else prices[at], state)
            )
        else:
            found.append(False if not form.reads_rows and _is_met_unasked(at, state) else None)
    return found


def undecided(state: State) -> set[int]:
    """The places of the rules that have no verdict."""
    return {at for at, verdict in enumerate(verdicts(state)) if verdict is None}


def _of_convex(form: Constraint, slack: float, price: float | None, state: State) -> bool | None:
    """The price is None if the method gives none, and NaN if the rule is about absent columns."""
    if price is None:
        return True if slack <= TOLERANCE else None
    if np.isnan(price):
        return bool(slack <= TOLERANCE)
    if price > 0:
        return True
    # A limit that real-valued points stay within can still bar their best rounding.
    space = state.problem.space
    return None if space.is_integer and slack < space.step and not form.is_scale_free else False


def _is_met_unasked(place: int, state: State) -> bool:
    """Whether the relaxation of all cards, which does not know the rule, obeys it all the same."""
    if state.root is None or not state.scope.layout.is_everything:
        return False
    rule = state.problem.constraints.only([place])
    x = state.root.x
    return not any(map(rule.broken, [x, *roundings(state.problem.space, x)]))
