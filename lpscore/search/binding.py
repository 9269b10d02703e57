"""Which rules on outcomes hold a card back. Slack does not tell, as approvals change in jumps."""

from dataclasses import replace

import numpy as np

from lpscore.search.plan import Plan, without_outcomes
from lpscore.search.rounding import roundings
from lpscore.search.state import ROUND_OFF, State

# As a share of the rows: a rule with less slack than this may stand in the way unnoticed.
_NEAR = 0.03


def binding_outcomes(state: State) -> set[int]:
    """The places of those that a better card breaks. The search only met the others on its way."""
    pressed, constraints = state.pressed | state.scope.pressed, state.problem.constraints
    if not pressed or state.is_interrupted:
        return pressed
    reads_rows = np.array([form.reads_rows for form in constraints.forms])
    near = np.flatnonzero(reads_rows & (constraints.slacks(state.reference) < _NEAR)).tolist()
    binding = {at for at in {*pressed, *near} if _holds_back(at, state)}
    return binding or _hold_back_together(state)


def _holds_back(place: int, state: State) -> bool:
    """Whether a search without the rule finds a better card on these attributes, that breaks it."""
    problem, root = state.problem, state.root
    others = problem.under([at for at in range(len(problem.constraints.forms)) if at != place])
    freed = State(replace(state.scope, problem=others, seed=state.best))
    to_beat = state.objective - ROUND_OFF * abs(state.objective)
    # The relaxation's optimum often settles it at once.
    for card in () if root is None else roundings(problem.space, root.x):
        freed.offer(others, card)
    if freed.objective >= to_beat:
        Plan(to_beat=to_beat).search(freed)
    if freed.best is None or freed.objective >= to_beat:
        return False
    return bool(problem.constraints.only([place]).broken(freed.best))


def _hold_back_together(state: State) -> set[int]:
    """One rule may stand in for another, or their cost may lie in the choice of attributes."""
    whole = state.scope.whole
    usual = Plan().solve(without_outcomes(whole))
    if usual.best is None or usual.total >= state.total - ROUND_OFF * abs(state.total):
        return set()
    broken = whole.constraints.broken(usual.scope.in_whole(usual.best))
    forms = enumerate(whole.constraints.forms)
    return {at for at, form in forms if form.reads_rows and any(form is own for own in broken)}
