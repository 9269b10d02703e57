"""Tell whether rules hold a card back by searching without them.

Slack does not tell, as approvals, whole points and attributes all change in jumps. A rule binds if
a better card breaks it.
"""

from collections.abc import Set
from dataclasses import replace
from operator import itemgetter

from lpscore.arrays import Floats
from lpscore.search.driver import find, interruptible, usual
from lpscore.search.plan import Plan
from lpscore.search.rounding import roundings
from lpscore.search.state import ROUND_OFF, State, best_of

# As a share of the rows: a rule with less slack than this may stand in the way unnoticed.
_NEAR = 0.03


def binding_rules(places: Set[int], state: State, plan: Plan) -> set[int]:
    """Those of these rules that bind. One that there was no time to test is taken to."""
    _search_without(places, state, plan)
    freed, outcomes = state.freed, state.problem.constraints.on_outcomes
    binding = (state.pressed | (places - outcomes)) - freed.keys()
    binding |= {at for at, (card, total) in freed.items() if _tells(at, card, total, state)}
    if binding & outcomes or not state.pressed:
        return binding
    # One rule on outcomes may stand in for another.
    plain = _without(outcomes, state, plan)
    return binding | {at for at in outcomes if _tells(at, plain.card, plain.total, state)}


def after_testing(places: Set[int], state: State, plan: Plan) -> State:
    """Search without these rules, and go on from any better card that obeys them all the same.

    A rule can lead the search astray although the best card does not touch it.
    """
    whole, states = state.scope.whole, [state]
    with interruptible(states, plan):
        _search_without(places, state, plan)
        for card, total in sorted(state.freed.values(), key=itemgetter(1)):
            start = whole.space.centred(card, whole.space.is_integer)
            if _is_better(total, best_of(states)) and not whole.constraints.broken(start):
                found = find(whole, replace(plan, only_from_start=True), state.progress, start)
                found.pressed, found.freed = found.pressed | state.pressed, state.freed
                states.append(found)
    return best_of(states)


def _is_better(total: float, state: State) -> bool:
    return total < state.total - ROUND_OFF * abs(state.total)


def _tells(place: int, card: Floats, total: float, state: State) -> bool:
    """Whether a card is better than the incumbent, and breaks this rule."""
    rule = state.scope.whole.constraints.only([place])
    return _is_better(total, state) and bool(rule.broken(card))


def _search_without(places: Set[int], state: State, plan: Plan) -> None:
    """For each of these rules that may bind, note the best card that is soon found without it."""
    outcomes = state.problem.constraints.on_outcomes
    for at in sorted(_near_outcomes(state) - state.freed.keys()):
        if not plan.should_stop(state):
            found = _from_root({at}, state) or _without({at}, state, plan)
            state.freed[at] = found.card, found.total
    # The others may be many. So they are dropped together, and again without those that told.
    while (places := places - outcomes - state.freed.keys()) and not plan.should_stop(state):
        found = _from_root(places, state) or _without(places, state, plan)
        told = {at for at in places if _tells(at, found.card, found.total, state)}
        state.freed |= dict.fromkeys(told or places, (found.card, found.total))


def _near_outcomes(state: State) -> set[int]:
    """The rules on outcomes that the search acted on and, if there are any, those nearly broken."""
    if not state.pressed:
        return set()
    constraints = state.problem.constraints
    slacks = constraints.slacks(state.reference)
    return state.pressed | {at for at in constraints.on_outcomes if slacks[at] < _NEAR}


def _others(places: Set[int], state: State) -> list[int]:
    return [at for at in range(len(state.problem.constraints.forms)) if at not in places]


def _from_root(places: Set[int], state: State) -> State | None:
    """A rounding of the relaxation's optimum, if it shows one of these rules to bind."""
    if state.root is None:
        return None
    nearby = State(replace(state.scope, problem=state.problem.under(_others(places, state))))
    for card in roundings(state.problem.space, state.root.x):
        nearby.offer(nearby.problem, card)
    if nearby.best is None:
        return None
    return nearby if any(_tells(at, nearby.card, nearby.total, state) for at in places) else None


def _without(places: Set[int], state: State, plan: Plan) -> State:
    """A brief search without some of the rules."""
    scope, whole, brief = state.scope, state.scope.whole, plan.aside(most_routes=0)
    others, outcomes = _others(places, state), whole.constraints.on_outcomes
    # Rules whose shadow price is 0 can have changed only the rounding, and not the attributes.
    prices = state.shadow_prices
    if scope.is_given or (prices is not None and all(prices[at] == 0 for at in places)):
        freed = replace(scope, problem=state.problem.under(others), seed=state.best)
        found = brief.run(State(freed), brief.finding)
    elif places == outcomes:
        found = usual(whole, plan)
    else:
        found = find(whole.under(others), brief, start=state.card if outcomes else None)
    return state if found.best is None else found
