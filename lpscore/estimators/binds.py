"""What a fit shows by itself of whether each rule costs anything. A search settles the rest."""

import numpy as np

from lpscore.estimators.dropped import are_idle, steering
from lpscore.model.forms import Constraint
from lpscore.model.space import TOLERANCE, Space
from lpscore.search.binding import after_testing, binding_rules, swaying
from lpscore.search.plan import Plan
from lpscore.search.rounding import roundings
from lpscore.search.state import State


def binding(state: State, plan: Plan) -> list[bool | None]:
    """For each rule, whether it binds, or None if the fit cannot tell."""
    verdicts = _verdicts(state)
    shown = binding_rules(_open(verdicts), state, plan)
    return [shown.get(at, own) for at, own in enumerate(verdicts)]


def tested(state: State, plan: Plan) -> State:
    """The state once its rules have been tested, which may have led to a better card."""
    verdicts = _verdicts(state)
    # A card that is reached from another has no record of how its attributes were chosen.
    state.tests.verdicts |= {at: False for at, own in enumerate(verdicts) if own is False}
    return after_testing(_open(verdicts), state, plan)


def _verdicts(state: State) -> list[bool | None]:
    """For each rule, whether it binds, or None if only a search without it can tell."""
    constraints, prices = state.scope.whole.constraints, state.shadow_prices
    idle, steered, found = are_idle(state), steering(constraints), list[bool | None]()
    hard = [at for at, own in enumerate(constraints.forms) if not (own.is_convex or own.reads_rows)]
    are_met, swayed = _are_met_unasked(hard, state), swaying(state)
    # A rule that is not convex changes what a column is worth, so that idleness is hard to judge.
    if_idle = False if all(idle[at] for at in hard) else None
    for at, (rule, form) in enumerate(constraints):
        if at in steered:
            found.append(True)
        elif rule.frees() and _is_default_order(form, constraints.space):
            found.append(False)
        elif idle[at]:
            found.append(if_idle)
        elif form.is_convex and prices is not None:
            found.append(_of_convex(form, prices[at], at in swayed, state))
        else:
            found.append(False if are_met and at in hard else None)
    return found


def _open(verdicts: list[bool | None]) -> set[int]:
    return {at for at, own in enumerate(verdicts) if own is None}


def _is_default_order(form: Constraint, space: Space) -> bool:
    """Whether a rule on a shape asks only that points follow the bins' risk, as is the default."""
    return bool(form.slack(space, space.safer.cumsum()[None])[0] > 0)


def _of_convex(form: Constraint, price: float, may_sway: bool, state: State) -> bool | None:
    """The price is NaN if the rule is about absent columns."""
    space = state.scope.whole.space
    if price > 0:
        # Whole points can erase a price.
        return None if space.is_integer else True
    if may_sway:
        return None
    slack = form.slack(space, state.card[None] * space.step)[0]
    if np.isnan(price):
        return False if slack > TOLERANCE else None
    # A limit that real-valued points stay within can still bar their best rounding. But rounding
    # keeps an order, which is just met whenever each characteristic's points are all equal.
    level = np.append(0, np.pi * (space.owner + 1))
    is_order = abs(form.slack(space, level[None])[0]) < TOLERANCE
    return None if space.is_integer and slack <= space.step and not is_order else False


def _are_met_unasked(places: list[int], state: State) -> bool:
    """Whether the relaxation of all cards, which does not know these rules, obeys them all."""
    # Rules on outcomes take the card far from that relaxation.
    if state.root is None or state.pressed or not state.scope.layout.is_everything:
        return False
    rules, x = state.problem.constraints.only(places), state.root.x
    return not any(map(rules.broken, [x, *roundings(state.problem.space, x)]))
