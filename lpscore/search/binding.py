"""Which rules on outcomes hold a card back. Slack does not tell, as approvals change in jumps."""

from dataclasses import replace

import numpy as np

from lpscore.arrays import Floats
from lpscore.search.driver import find, usual
from lpscore.search.plan import Plan
from lpscore.search.rounding import roundings
from lpscore.search.state import ROUND_OFF, State

# As a share of the rows: a rule with less slack than this may stand in the way unnoticed.
_NEAR = 0.03


def binding_outcomes(state: State, plan: Plan) -> set[int]:
    """The places of those that a better card breaks. The search only met the others on its way.

    A rule that there was no time to test is taken to bind.
    """
    search_without_each(state, plan)
    freed = state.freed
    binding = {at for at in state.pressed if at not in freed}
    binding |= {at for at, (card, total) in freed.items() if _tells(at, card, total, state)}
    if binding or not state.pressed:
        return binding
    # One rule may stand in for another.
    forms = state.problem.constraints.forms
    places = {at for at, form in enumerate(forms) if form.reads_rows}
    plain = _under([at for at in range(len(forms)) if at not in places], state, plan)
    return {at for at in places if _tells(at, plain.card, plain.total, state)}


def _tells(place: int, card: Floats, total: float, state: State) -> bool:
    """Whether a card is better than the incumbent, and breaks this rule."""
    is_better = total < state.total - ROUND_OFF * abs(state.total)
    return is_better and bool(state.scope.whole.constraints.only([place]).broken(card))


def search_without_each(state: State, plan: Plan) -> None:
    """Note the best card that is soon found without each rule that may bind."""
    if not state.pressed or plan.should_stop(state):
        return
    constraints = state.problem.constraints
    reads_rows = np.array([form.reads_rows for form in constraints.forms])
    near = np.flatnonzero(reads_rows & (constraints.slacks(state.reference) < _NEAR)).tolist()
    for at in sorted({*state.pressed, *near} - state.freed.keys()):
        if not plan.should_stop(state):
            found = _without(at, state, plan)
            state.freed[at] = found.card, found.total


def _without(place: int, state: State, plan: Plan) -> State:
    whole, root = state.scope.whole, state.root
    others = [at for at in range(len(whole.constraints.forms)) if at != place]
    nearby = State(replace(state.scope, problem=state.problem.under(others)))
    # The relaxation's optimum often settles it at once.
    for card in () if root is None else roundings(state.problem.space, root.x):
        nearby.offer(nearby.problem, card)
    if nearby.best is not None and _tells(place, nearby.card, nearby.total, state):
        return nearby
    return _under(others, state, plan)


def _under(places: list[int], state: State, plan: Plan) -> State:
    """A brief search under only some of the rules."""
    scope, whole, brief = state.scope, state.scope.whole, plan.aside(most_routes=0)
    if scope.is_given:
        freed = replace(scope, problem=state.problem.under(places), seed=state.best)
        found = brief.run(State(freed), brief.finding)
    elif any(whole.constraints.forms[at].reads_rows for at in places):
        found = find(whole.under(places), brief, start=state.card)
    else:
        found = usual(whole, plan)
    return state if found.best is None else found
