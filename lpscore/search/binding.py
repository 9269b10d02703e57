"""Which rules on outcomes hold a card back. Slack does not tell, as approvals change in jumps."""

from dataclasses import replace

from lpscore.search.plan import Plan
from lpscore.search.state import State

# As a share of the objective: a smaller gain is round-off.
_GAIN = 1e-6


def binding_outcomes(state: State) -> frozenset[int]:
    """Their places. Of several that the search came up against, some it only met on the way."""
    pressed = state.pressed | state.scope.pressed
    if len(pressed) < 2 or state.is_interrupted:
        return frozenset(pressed)
    binding = frozenset(at for at in pressed if _holds_back(at, state))
    # Otherwise each stands in for another, or their cost lay in the choice of attributes.
    return binding or state.scope.pressed or frozenset(pressed)


def _holds_back(place: int, state: State) -> bool:
    """Whether a search without the rule finds a better card on these attributes, that breaks it."""
    problem = state.problem
    others = [at for at in range(len(problem.constraints.forms)) if at != place]
    freed = State(replace(state.scope, problem=problem.under(others), seed=state.best))
    to_beat = state.objective - _GAIN * abs(state.objective)
    Plan(to_beat=to_beat).search(freed)
    if freed.best is None or freed.objective >= to_beat:
        return False
    return bool(problem.constraints.only([place]).broken(freed.best))
