"""Search one scope after another, keep the best card, and bound it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from lpscore.arrays import Floats
from lpscore.model.problem import Problem
from lpscore.model.rules.outcomes import Approve, at_approval_rates
from lpscore.progress import Progress, silent
from lpscore.search.feasibility import is_feasible
from lpscore.search.fitted_scale import FittedScaleProblem
from lpscore.search.plan import Plan
from lpscore.search.rivals import Rivals
from lpscore.search.scope import Scope, around, scopes
from lpscore.search.state import State, best_of


def search(problem: Problem, plan: Plan | None = None, progress: Progress = silent) -> State:
    """The best card that is found, with its bound. If the state has no card, none was found."""
    plan = plan or Plan()
    return prove(find(problem, plan, progress), plan)


def find(
    problem: Problem, plan: Plan, progress: Progress = silent, start: Floats | None = None
) -> State:
    """The best of the scopes that are searched. A proof waits, as it may take all the time."""
    driver = _Driver(problem, plan, progress)
    with interruptible(driver.states, plan):
        for card in (start, _by_approval_rate(problem, plan)):
            if card is not None:
                driver.search(around(problem, card, plan))
        if plan.only_from_start:
            driver.repair(driver.states[-1])
        else:
            driver.search_scopes()
    best = best_of(driver.states)
    best.pressed = best.pressed.union(*(own.pressed | own.scope.pressed for own in driver.states))
    best.finalists = [own.card for own in driver.states if own.best is not None]
    best.is_hurried = bool(best.pressed) and plan.is_late()
    return best


def prove(state: State, plan: Plan) -> State:
    """Bound the card that was found."""
    with interruptible([state], plan):
        plan.run(state, plan.proving)
    return state


@contextmanager
def interruptible(states: list[State], plan: Plan) -> Iterator[None]:
    """Only a long search that the user asked for has a card worth keeping after Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt:
        if not states or best_of(states).best is None or not plan.wants_proof:
            raise
        best_of(states).is_interrupted = True


def usual(problem: Problem, plan: Plan) -> State:
    """The search without the rules on outcomes, which several stages compare with."""
    return problem.remember("usual", lambda: search(problem.without_outcomes(), plan.aside()))


def plain_cards(problem: Problem, plan: Plan) -> Iterator[Floats]:
    """If there are rules on outcomes: the card under no rule, and the one under only the others."""
    constraints = problem.constraints
    if not constraints.on_outcomes or plan.is_late():
        return
    # With no other rules, the two are the same.
    has_others = len(constraints.on_outcomes) < len(constraints.forms)
    unruled = [search(problem.under(()), plan.aside())] if has_others else []
    for state in (*unruled, usual(problem, plan)):
        if state.best is not None:
            yield state.card


def _by_approval_rate(problem: Problem, plan: Plan) -> Floats | None:
    """A fitted scale gives a fixed score no slope to follow, but an approval rate has one."""
    if plan.only_from_start or not isinstance(problem, FittedScaleProblem):
        return None
    constraints = problem.constraints
    restated = at_approval_rates(constraints.rules)
    if all(isinstance(own, Approve) for own in restated.values()):
        return None
    for at, rule in restated.items():
        constraints = constraints.with_rule(at, rule)
    found = search(replace(problem, constraints=constraints), plan.aside(plan.first_card_only))
    return None if found.best is None else found.card


class _Driver:
    """`states` has one for each scope that has been searched."""

    def __init__(self, problem: Problem, plan: Plan, progress: Progress) -> None:
        self.problem, self.plan, self.progress = problem, plan, progress
        self.states = list[State]()

    @property
    def has_points(self) -> bool:
        return any(own.has_points for own in self.states)

    def search(self, scope: Scope) -> State:
        for state in self.states:
            if scope.has_seed_of(state.scope):
                return state
        state = State(scope, self.progress, started=self.plan.started, has_fallback=self.has_points)
        self.states.append(state)
        return self.plan.run(state, self.plan.finding)

    def repair(self, state: State) -> None:
        """By a MIP that holds the rules on outcomes, if nothing quicker gave a card."""
        if state.best is None and not self.has_points:
            self.plan.run(state, self.plan.repairing)

    def search_scopes(self) -> None:
        """Until one has a card, or the time is up."""
        problem, plan, has_explored = self.problem, self.plan, not self.plan.most_routes
        for scope in self._scopes():
            state = self.search(scope)
            if (scope.pressed or state.pressed) and not (has_explored or plan.should_stop(state)):
                has_explored = True
                for other in Rivals(usual(problem, plan), self.states, plan, search):
                    self.search(other)
            self.repair(state)
            if plan.is_late():
                break
            is_stuck = scope.is_last and state.best is None and not self.has_points
            if is_stuck and not plan.first_card_only:
                plan.run(state, plan.last_resorts)
            # Rules that leave nothing of these characteristics may yet allow others.
            is_emptied = bool(scope.problem.space.columns and problem.constraints.rules)
            if state.has_points or (state.best is not None and not is_emptied):
                break
            if self.has_points and scope.seed is None:
                break

    def _scopes(self) -> Iterator[Scope]:
        """Rules are often read off a card that was fitted without them, so that is tried early."""
        each = scopes(self.problem, self.plan)
        yield next(each)
        if self.plan.first_card_only:
            return
        if is_feasible(self.problem):
            for card in plain_cards(self.problem, self.plan):
                yield around(self.problem, card, self.plan)
        yield from each
