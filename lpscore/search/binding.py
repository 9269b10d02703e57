"""Tell whether rules hold a card back by searching without them.

Neither slack nor a shadow price tells, as approvals, whole points and attributes all change in
jumps. A rule binds if a better card breaks it and no other.
"""

from collections.abc import Iterator, Set
from dataclasses import replace
from operator import attrgetter

import numpy as np

from lpscore.arrays import Floats
from lpscore.errors import DegenerateCardError, SolverError
from lpscore.model.problem import Problem
from lpscore.search.driver import find, interruptible, usual
from lpscore.search.feasibility import allows_a_constant
from lpscore.search.neighbours import better_neighbours
from lpscore.search.plan import Plan
from lpscore.search.rounding import roundings
from lpscore.search.scope import around
from lpscore.search.state import COSTLY, State, best_of, relative_gap

# As a share of the rows: a rule with less slack than this may stand in the way unnoticed.
_NEAR = 0.03
# Each takes about as long as a fit with no descent. One with a descent counts as two.
_MOST_SEARCHES = 8


def binding_rules(places: Set[int], state: State, plan: Plan) -> dict[int, bool | None]:
    """Whether each of these rules binds, or None if the searches could not tell."""
    list(_searches(places, state, plan))
    far = state.problem.constraints.on_outcomes - _near_outcomes(state)
    known = dict.fromkeys(far, False) | state.tests.verdicts | dict.fromkeys(_shown(state), True)
    return {at: known.get(at) for at in places}


def after_testing(places: Set[int], state: State, plan: Plan) -> State:
    """Search without these rules, and go on from any better card that obeys them all the same.

    A rule can lead the search astray although the best card does not touch it.
    """
    whole, states = state.scope.whole, [state]
    with interruptible(states, plan):
        for freed in sorted(_searches(places, state, plan), key=attrgetter("total")):
            start = _as_start(freed, state)
            if best_of(states).is_beaten_by(freed.total) and not whole.constraints.broken(start):
                scope = around(whole, start, plan, is_chosen=not state.scope.layout.is_everything)
                found = State(scope, state.progress, started=plan.started, tests=state.tests)
                states.append(found)
                plan.run(found, plan.finding)
                found.is_hurried = bool(found.pressed | state.pressed) and plan.is_late()
    # Also after Ctrl-C, or the rules on outcomes would be taken not to bind.
    best = best_of(states)
    best.pressed |= state.pressed
    return best


def _shown(state: State) -> set[int]:
    """The rules that are known to bind."""
    return {at for at, total in state.tests.freed.items() if state.is_beaten_by(total)}


def _told(places: Set[int], found: State, state: State) -> set[int]:
    """Those of these rules that may bar the card found without them, if that is better."""
    rules = state.scope.whole.constraints
    if not state.is_beaten_by(found.total) or not rules.broken(_as_start(found, state)):
        return set()
    # A card that breaks none may need a zero to move, which one of them holds in place.
    return {at for at in places if rules.only([at]).broken(found.card)} or set(places)


def _as_start(found: State, state: State) -> Floats:
    space = state.scope.whole.space
    return space.centred(found.card, space.is_integer)


def _searches(places: Set[int], state: State, plan: Plan) -> Iterator[State]:
    """Test those of these rules that may bind, and note what each search without some shows."""
    tests, prices = state.tests, state.shadow_prices
    settled = _shown(state) | tests.verdicts.keys()
    if others := places - state.problem.constraints.on_outcomes - settled:
        tests.freed |= better_neighbours(others, state)
    others -= _shown(state)
    priced = {at for at in others if prices is not None and prices[at] > 0}
    # Rules that are unlikely to bind may be many, so they are dropped together.
    groups: list[Set[int]] = [{at} for at in sorted(_near_outcomes(state) - settled)]
    groups += filter(None, [others - priced, *({at} for at in sorted(priced))])
    while groups and tests.searches < _MOST_SEARCHES and not plan.should_stop(state):
        group = groups.pop(0)
        try:
            yield (found := _from_root(group, state) or _without(group, state, plan))
            told = _told(group, found, state)
            if len(told) == 1:
                tests.freed |= dict.fromkeys(told, found.total)
            elif not told:
                tests.verdicts |= _unshown(group, found, state, plan)
        except (DegenerateCardError, SolverError) as error:
            told = set(group)
            if len(told) == 1:
                # Without a limit on its points, a card that separates the classes has no optimum.
                is_endless = isinstance(error, DegenerateCardError)
                tests.verdicts |= dict.fromkeys(told, True if is_endless else None)
        if told and group - told:
            groups.insert(0, group - told)
        if len(told) > 1:
            # A card that breaks several rules does not say which stood in the way.
            groups += [{at} for at in sorted(told)]


def _unshown(places: Set[int], found: State, state: State, plan: Plan) -> dict[int, bool | None]:
    """The verdicts on rules without which a search found nothing better."""
    if plan.is_late():
        return dict.fromkeys(places)
    # A rule that a local optimum breaks may also bar a better one, which the search missed.
    rivals = found.finalists if _is_rugged(state, plan) else []
    rules = state.scope.whole.constraints
    return {at: None if any(map(rules.only([at]).broken, rivals)) else False for at in places}


def _is_rugged(state: State, plan: Plan) -> bool:
    """Whether rules on outcomes cost so much that a brief search misses most local optima."""
    if not state.pressed or state.scope.is_given:
        return False
    return relative_gap(state.total, usual(state.scope.whole, plan).total) > COSTLY


def _near_outcomes(state: State) -> set[int]:
    """The rules on outcomes that the search acted on and, if there are any, those nearly broken."""
    if not state.pressed:
        return set()
    constraints = state.problem.constraints
    slacks = constraints.slacks(state.reference)
    return state.pressed | {at for at in constraints.on_outcomes if slacks[at] < _NEAR}


def _from_root(places: Set[int], state: State) -> State | None:
    """A rounding of the relaxation's optimum, if it shows one of these rules to bind."""
    if state.root is None:
        return None
    nearby = State(replace(state.scope, problem=state.problem.without(places)))
    for card in roundings(state.problem.space, state.root.x):
        nearby.offer(nearby.problem, card)
    return nearby if len(_told(places, nearby, state)) == 1 else None


def _without(places: Set[int], state: State, plan: Plan) -> State:
    """A brief search without some of the rules."""
    scope, whole = state.scope, state.scope.whole
    outcomes = whole.constraints.on_outcomes
    # Under rules on outcomes that press, a search with no descent seldom beats one with many.
    brief = plan.aside(most_routes=min(len(state.pressed - places), 1))
    state.tests.searches += 1
    if scope.is_given or _change_only_rounding(places, state):
        same = replace(scope, problem=state.problem.without(places), seed=state.best)
        found = brief.run(State(same), brief.finding)
    elif places == outcomes:
        found = usual(whole, plan)
    else:
        state.tests.searches += bool(brief.most_routes)
        freed = whole.without(places)
        found = find(freed, brief, start=state.card if state.pressed else None)
        if found.is_beaten_by(state.total):
            found = find(freed, replace(brief, only_from_start=True), start=state.card)
    return state if found.best is None else found


def swaying(state: State) -> set[int]:
    """The convex rules that may matter even if they have no shadow price in the end.

    They may have swayed the choice of attributes, or they may hold a zero in place.
    """
    scope, whole = state.scope, state.scope.whole
    places = set(whole.constraints.holding_zeros)
    if state.root is not None and state.root.duals is not None:
        # The choice within a scope sets out from its relaxation.
        at_first = state.problem.shadow_prices(state.root.duals, is_restricted=False)
        places.update(np.flatnonzero(at_first > 0).tolist())
    if not scope.layout.is_everything:
        places |= scope.swayed | whole.remember("demanding", lambda: _demanding(whole))
    return places


def _demanding(problem: Problem) -> set[int]:
    """The rules that a card with no points would break."""
    every = range(len(problem.constraints.forms))
    return {at for at in every if not allows_a_constant(problem.under([at]))}


def _change_only_rounding(places: Set[int], state: State) -> bool:
    prices = state.shadow_prices
    is_free = prices is not None and all(prices[at] == 0 for at in places)
    return is_free and not places & swaying(state)
