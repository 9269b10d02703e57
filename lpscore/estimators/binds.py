"""What a fit shows by itself of whether each rule costs anything. A search settles the rest."""

import numpy as np

from lpscore.estimators.dropped import are_idle, kept_out, steers
from lpscore.model.forms import Constraint
from lpscore.model.space import TOLERANCE
from lpscore.search.fitted_scale import FittedScaleProblem
from lpscore.search.rounding import roundings
from lpscore.search.state import State


def verdicts(state: State) -> list[bool | None]:
    """For each rule, whether it binds, or None if only a search without it can tell."""
    constraints, prices = state.scope.whole.constraints, state.shadow_prices
    slacks = state.scope.slacks(state.best_in(state.problem))
    crowded, idle, found = kept_out(state), are_idle(state), list[bool | None]()
    hard = [at for at, own in enumerate(constraints.forms) if not (own.is_convex or own.reads_rows)]
    are_met = _are_met_unasked(hard, state)
    # A rule that is not convex changes what a column is worth, so that idleness is hard to judge.
    if_idle = False if all(idle[at] for at in hard) else None
    for at, (rule, form) in enumerate(constraints):
        if steers(rule, constraints.space) or crowded[at].any():
            found.append(True)
        elif idle[at]:
            found.append(if_idle)
        elif form.is_convex:
            price = None if prices is None else prices[at]
            found.append(_of_convex(form, slacks[at], price, state))
        else:
            found.append(False if are_met and at in hard else None)
    return found


def undecided(state: State) -> set[int]:
    """The places of the rules that have no verdict."""
    return {at for at, verdict in enumerate(verdicts(state)) if verdict is None}


def _of_convex(form: Constraint, slack: float, price: float | None, state: State) -> bool | None:
    """The price is None if the method gives none, and NaN if the rule is about absent columns."""
    space = state.scope.whole.space
    if price is None:
        return _limits_size(form, state) or None
    if np.isnan(price):
        return None if slack <= TOLERANCE else False
    if price > 0:
        return True
    # A limit that real-valued points stay within can still bar their best rounding. One that
    # passes through 0 asks only for an order or a sign, which rounding keeps.
    is_sign = not form.slack(space, np.zeros((1, space.n_variables)))[0]
    return None if space.is_integer and slack < space.step and not is_sign else False


def _limits_size(form: Constraint, state: State) -> bool:
    """Whether it keeps the points from growing. Under a fitted scale that makes them coarser."""
    whole, points = state.scope.whole, state.card * state.problem.space.step
    if isinstance(whole, FittedScaleProblem):
        if not whole.space.is_integer:
            return False
        points = whole.on_scale(state.card)
    return form.largest_multiple(whole.space, points) <= 1 + TOLERANCE


def _are_met_unasked(places: list[int], state: State) -> bool:
    """Whether the relaxation of all cards, which does not know these rules, obeys them all."""
    if state.root is None or not state.scope.layout.is_everything:
        return False
    rules, x = state.problem.constraints.only(places), state.root.x
    return not any(map(rules.broken, [x, *roundings(state.problem.space, x)]))
