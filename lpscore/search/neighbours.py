"""Cards that are one move from the incumbent, to show without a search that a rule binds."""

from collections.abc import Callable, Iterator, Set

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.forms import CardinalityConstraint
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.model.space import TOLERANCE
from lpscore.relaxation.solve import derivatives
from lpscore.search.fitted_scale import FittedScaleProblem, model_in_steps
from lpscore.search.lattice import LatticeSearch
from lpscore.search.shortlist import surpluses
from lpscore.search.state import State
from lpscore.solvers.piecewise import PiecewiseLinear

# How many characteristics off the card may get points, and how many cards are tried for each rule.
_ENTRANTS, _TRIALS = 10, 12
# In units of the loss: how far a move goes. A new attribute pays its price only with a long one.
_LENGTHS = (0, 0.1, 0.3)
# For each length.
_MOST_MOVES = 300


def better_neighbours(places: Set[int], state: State) -> dict[int, float]:
    """For some of these rules, the objective of a better card that breaks only that one."""
    whole, found = state.scope.whole, dict[int, float]()
    size, space = whole.size or Size(), whole.space
    layout = state.scope.layout if state.scope.is_given else space.layout(_in_reach(state))
    problem = whole.restricted(layout)
    cards = _promising(problem, size, state.card[layout.variables])
    breaks = {
        at: form.slack(problem.space, cards * space.step) < -TOLERANCE
        for at, form in enumerate(problem.constraints.forms)
        if not form.reads_rows
    }
    broken = sum(breaks.values())
    for at in (own for own in places if (breaks[own] & (broken == 1)).any()):
        freed = whole.without({at})
        most = size.limit(freed.constraints.of(CardinalityConstraint))
        for card in cards[breaks[at] & (broken == 1)][:_TRIALS]:
            # Without the rule, a characteristic's zero may lie elsewhere.
            own = freed.space.centred(layout.basis @ card, space.is_integer)
            if space.printed(own * space.step).sum() > most:
                continue
            if state.is_beaten_by(total := freed.value(own) + size.charge(space, own)):
                found[at] = total
                break
    return found


def _in_reach(state: State) -> Flags:
    """Marks the card's characteristics, and the most promising of the others."""
    whole = state.scope.whole
    kept = whole.space.printed(state.card * whole.space.step)
    if not kept.all():
        gains = np.where(kept, -np.inf, surpluses(whole, whole.size or Size(), kept))
        kept[np.argsort(-gains, kind="stable")[:_ENTRANTS]] = True
    return kept


def _promising(problem: Problem, size: Size, x: Floats) -> Floats:
    """The cards that a quadratic model takes to be better than x, rules aside, best first."""
    space, charge = problem.space, size.charge(problem.space, x)
    moves = list(_moves(problem, x))
    cards: Floats = np.concatenate([own for own, _ in moves])
    changes: Floats = np.concatenate([own for _, own in moves])
    attributes = space.printed_attributes(cards * space.step)
    changes += np.array([size.price(space, own) for own in attributes]) - charge
    return np.asarray(cards[np.argsort(changes, kind="stable")[: (changes < 0).sum()]])


def _moves(problem: Problem, x: Floats) -> Iterator[tuple[Floats, Floats]]:
    """For each length of move, the cards that it leads to, and their changes to the objective."""
    smooth, unit = derivatives(problem.loss), problem.loss.curves.unit
    hessian = smooth.hessian(problem.on_scale(x))
    models: list[tuple[Floats, float, PiecewiseLinear, Floats, Callable[[Floats], Floats]]]
    if not isinstance(problem, FittedScaleProblem):
        models = [(x, unit, problem.penalty, hessian, smooth.gradient)]
    else:
        # A multiple of the card is as good, and has finer moves. No search goes past the default.
        ratio = problem.carried_over(x)[1]
        models = [
            (times * x, unit * times / ratio, *model_in_steps(problem, times * x, hessian))
            for times in sorted({1, max(ratio // problem.space.step, 1)})
        ]
    for start, steps, penalty, curvature, gradient_at in models:
        gradient = gradient_at(start)
        for stride in sorted({max(round(own * steps), 1) for own in _LENGTHS}):
            lattice = LatticeSearch(problem.constraints, penalty, curvature, stride)
            yield lattice.gaining(start, gradient, _MOST_MOVES)
