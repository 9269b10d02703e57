"""Say which rules cannot hold together, and how far one would have to give."""

from dataclasses import replace

import numpy as np

from lpscore.arrays import Floats
from lpscore.errors import InfeasibleError
from lpscore.model.constraints import Constraints
from lpscore.model.forms import CardinalityConstraint
from lpscore.model.problem import WIDEST_POINTS, Problem
from lpscore.model.rules.base import SHARE_UNIT
from lpscore.model.size import Size
from lpscore.search.choices import caps_leave_room
from lpscore.search.driver import plain_cards, search
from lpscore.search.feasibility import is_feasible, outcomes_are_possible, shares_leave_room
from lpscore.search.plan import Plan
from lpscore.search.state import State
from lpscore.solvers.highs_backend import Effort, solve_with_highs
from lpscore.solvers.piecewise import PiecewiseLinear

# An error must come soon, so each test has few nodes, and few rules get a reachable limit.
_NODES, _MOST_DOUBLINGS, _MOST_LIMITS, _MOST_UNDECIDED = 300, 24, 4, 8
# Each test of an outcome is a search. So the limits that are tried lie this share of their distance
# from the rule's apart, and at most so many units.
_SEARCHED_SHARE, _SEARCHED_EVERY = 1 / 4, 16


class Oracle:
    """Whether a card exists under some rules: True, False if none can, or None if undecided.

    It keeps the cards that it finds, so that no answer contradicts one of them.
    """

    def __init__(self, state: State, plan: Plan) -> None:
        self.state, self.plan, self.whole = state, plan, state.scope.whole
        self.cards = [self.whole.space.flat(np.rint(self.whole.loss.curves.centre))]
        # The MIPs that have run out of nodes. After one, a search would take too long as well.
        self.undecided = 0
        # Once the rules on outcomes have been too much for a MIP, they are left to the search.
        self.states_outcomes = plan.holds_outcomes(self.whole, quick=True)

    def known(self, constraints: Constraints) -> Floats | None:
        """A card found so far that obeys these rules."""
        space = constraints.space
        centred = (space.centred(card, space.is_integer) for card in self.cards)
        return next((card for card in centred if not constraints.broken(card)), None)

    def nearest(self, constraints: Constraints) -> Floats:
        """The card found so far that breaks these rules least."""
        return max(self.cards, key=lambda card: constraints.slacks(card).clip(max=0).sum())

    def __call__(self, constraints: Constraints, without: str = "") -> bool | None:
        """`without` names a default to waive."""
        problem = replace(self.whole, constraints=constraints)
        if self.known(constraints) is not None:
            return True
        has_room = shares_leave_room(problem) and (without or caps_leave_room(problem))
        if not (has_room and outcomes_are_possible(problem)):
            return False
        verdict = self._by_mip(problem, without)
        if verdict is not None or without or self.plan.is_late():
            return verdict
        if self.undecided:
            # The card under no rule is quick to find, and obeys many.
            plain = self.whole.under(())
            found = self.whole.remember("unruled", lambda: search(plain, self.plan.aside()))
        else:
            brief = self.plan.aside(first_card_only=True)
            found = search(replace(problem, size=problem.size and Size()), brief)
        if found.best is None or (self.undecided and constraints.broken(found.card)):
            return None
        self.cards.append(found.card)
        return True

    def _by_mip(self, problem: Problem, without: str) -> bool | None:
        space, curves = problem.space, problem.loss.curves
        if space.n_variables > self.plan.most_variables:
            return None if without or is_feasible(problem) else False
        defaults = {"order": problem.order, "zero": space.centring(space.is_integer)}
        # The box that one rule gave must not stand in for that rule.
        box = max(self.state.box, WIDEST_POINTS * curves.unit)
        reads_rows = bool(problem.constraints.on_outcomes)
        is_complete = self.states_outcomes or not reads_rows
        program = problem.program(box, curves.centre, is_complete, real=without == "step")
        kept = [terms for name, terms in defaults.items() if name != without]
        program.add_terms("default", PiecewiseLinear.join(kept))
        effort = Effort(self.plan.seconds_to_decide(), _NODES)
        solution = solve_with_highs(program.build(), effort)
        if solution.status == "infeasible":
            return False
        if solution.x is None:
            if is_complete and reads_rows:
                self.states_outcomes = False
            else:
                self.undecided += 1
            return None
        if without:
            return is_complete or None
        self.cards.append(space.card(solution.x))
        return self.known(problem.constraints) is not None or None


def out_of_time_error(constraints: Constraints) -> InfeasibleError:
    """To narrow the rules down would take many more searches."""
    lines = [
        "The search found no card within the time_limit that obeys these rules together:",
        *(f"  - {rule.in_full}" for rule in constraints.rules),
        "That is no proof that none exists. Give it longer, or pass a card that obeys them as "
        "start=. A fit without a time_limit names the rules that conflict, and limits that can be "
        "reached.",
    ]
    return InfeasibleError("\n".join(lines), map(str, constraints.rules), False)


def conflict_error(oracle: Oracle, conflict: Constraints, is_proven: bool) -> InfeasibleError:
    """The error for rules under which no card was found."""
    if not is_feasible(replace(oracle.whole, constraints=conflict)):
        convex = [at for at, form in enumerate(conflict.forms) if form.is_convex]
        conflict, is_proven = conflict.only(convex), True
    elif conflict.on_outcomes:
        # The MIP settles the other rules at once, and each test with those on outcomes is a search.
        others = replace(oracle.whole, constraints=conflict).without_outcomes().constraints
        if oracle(others) is False:
            conflict, is_proven = others, True
    # A good card reaches further than the first that a test of feasibility comes upon.
    oracle.cards += plain_cards(replace(oracle.whole, constraints=conflict), oracle.plan)
    # A deletion filter: drop each rule without which the rest still conflict, as surely as before.
    doubtful, implied = [], [rule for rule in conflict.rules if rule.is_implied]
    for spare in reversed(range(len(conflict.rules))):
        others = conflict.only([at for at in range(len(conflict.rules)) if at != spare])
        verdict = oracle(others)
        # A default that the user can replace is named unless it is proven to be spare. So is any
        # rule once the oracle makes no more searches.
        takes_a_guess = not (is_proven or conflict.rules[spare].remedy or oracle.undecided)
        if verdict is False or (verdict is None and takes_a_guess):
            conflict, is_proven = others, verdict is False
        elif verdict is None and is_proven:
            doubtful.append(f"'{conflict.rules[spare]}'")
    opening = (
        "On these bins, no card can obey" if is_proven else "The search found no card that obeys"
    )
    lines = [f"{opening} {'this rule' if len(conflict.rules) == 1 else 'these rules together'}:"]
    # A new fit would add the implied rules again, so a limit must be reached under them too.
    refitted = conflict
    for rule in (own for own in implied if own not in conflict.rules):
        refitted = refitted.with_rule(len(refitted.rules), rule)
    for at, rule in enumerate(conflict.rules):
        lines.append(f"  - {rule.in_full}")
        limit = _reachable(oracle, refitted, at) if at < _MOST_LIMITS else None
        # Tests that time cut short would make the limit seem much farther off than it is.
        is_hurried = oracle.plan.is_late() and (oracle.undecided or conflict.forms[at].reads_rows)
        if limit is not None and not is_hurried:
            lines[-1] += f" (a limit of {limit:.10g} can be reached)"
    lines += dict.fromkeys(rule.remedy for rule in conflict.rules if rule.remedy)
    if not is_proven:
        lines.append(
            "That is no proof that none exists. Loosen a rule, or pass a card that obeys them as "
            "start=."
        )
        if oracle.plan.holds_outcomes(replace(oracle.whole, constraints=conflict), quick=True):
            more = "a" if oracle.plan.time_limit is None else "a longer"
            lines[-1] += f" With {more} time_limit, the MIP may decide it."
    if doubtful:
        lines.append(f"The others may conflict even without {' or '.join(doubtful)}.")
    space = conflict.space
    causes = {
        "step": f"Real-valued points could, but not multiples of {space.step:g}.",
        "order": "A card against the order of the bins' risk could; see rules.free.",
        "zero": "A card whose zero is not the average applicant could; see rules.reference.",
    }
    for cause, text in causes.items():
        applies = is_proven and (cause != "step" or space.is_integer) and not oracle.undecided
        if applies and oracle(conflict, cause):
            lines.append(text)
    return InfeasibleError("\n".join(lines), map(str, conflict.rules), is_proven)


def _reachable(oracle: Oracle, conflict: Constraints, place: int) -> float | None:
    """The nearest limit for one rule at which a card is found that obeys them all."""
    rule, form, space = conflict.rules[place], conflict.forms[place], conflict.space
    if not rule.looser:
        return None
    limit, found = float(vars(rule)["limit"]), []
    unit = (
        1 if isinstance(form, CardinalityConstraint) else space.step if space.is_integer else 0.01
    )
    if form.reads_rows:
        unit = 10 ** (np.floor(np.log10(abs(limit) or 1)) - 2)
    unit = rule.limit_unit or unit

    def resolution(searches: bool, distance: int) -> float:
        is_slow = searches and form.reads_rows and not oracle.states_outcomes
        return max(min(_SEARCHED_SHARE * distance, _SEARCHED_EVERY), 1) if is_slow else 1

    for way in rule.looser:
        start = way * np.floor(way * limit / unit + 1e-9)

        def at(distance: int, way: int = way, start: float = start) -> float:
            moved = round((start + way * distance) * unit, 9)
            return float(np.clip(moved, 0, 1) if rule.limit_unit == SHARE_UNIT else moved)

        def works(distance: int, searches: bool) -> bool:
            loosened = conflict.with_rule(place, rule.with_limit(at(distance)))
            if searches and oracle.undecided < (1 if form.reads_rows else _MOST_UNDECIDED):
                return bool(oracle(loosened))
            return oracle.known(loosened) is not None

        low, high = 0, 8 * _SEARCHED_EVERY if form.reads_rows else 1
        for _ in range(_MOST_DOUBLINGS):
            if works(high, True):
                # A card found on the way may reach further than was asked, so look at those last.
                for searches in (True, False):
                    while high - low > resolution(searches, high):
                        middle = (low + high) // 2
                        low, high = (low, middle) if works(middle, searches) else (middle, high)
                    low = 0
                found.append(at(high))
                break
            if at(high) == at(2 * high):
                break
            low, high = high, 2 * high
    if form.reads_rows and rule.limit_unit == SHARE_UNIT:
        # At either end such a rule asks nothing, as when nobody need be approved.
        found = [own for own in found if 0 < own < 1]
    return min(found, key=lambda value: abs(value - limit), default=None)
