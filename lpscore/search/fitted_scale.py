"""Search for a card together with its scale, as small whole points need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats
from lpscore.card.scale import Scale
from lpscore.model.calibration import calibrate
from lpscore.model.forms import AttributeConstraint, CardinalityConstraint
from lpscore.model.problem import Problem
from lpscore.relaxation.program import Estimate
from lpscore.relaxation.solve import derivatives, solve
from lpscore.search.feasibility import barred, is_feasible
from lpscore.search.lattice import LatticeSearch
from lpscore.search.rounding import (
    along_tangents,
    next_cut,
    note_pressed,
    projected,
    roundings,
    try_card,
)
from lpscore.search.selection import promising_subproblems
from lpscore.search.state import Candidate, State
from lpscore.solvers.piecewise import PiecewiseLinear

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# Coarse points reorder subsets more than fine ones do, so more of them are tried.
_FINALISTS, _POLISHED = 6, 5
# Rounding to small points undoes any finer approach to a rule on outcomes.
_TANGENT_ROUNDS = 4
# Multiples of the largest scale at which the real-valued card fits the ranges. Above 1 the
# largest points are held back, so that the rest can be finer.
_SHRUNK, _STRETCHED = np.geomspace(1, 0.45, 9), (1.12, 1.3, 1.6, 2.2)
# Each trial is calibrated anew, so the local search is as thorough as on a book of this many rows.
_PASSES, _AS_ON_ROWS = 8, 2500
# As a share of the objective: more than an estimate is above the optimum, as a rule.
_ESTIMATE_ERROR = 1e-4
_COUNTS = (CardinalityConstraint, AttributeConstraint)


@dataclass(frozen=True)
class FittedScaleProblem(Problem):
    """The loss and the penalty speak of points on the default scale, and the rules of steps.

    A card is judged by calibrating it and carrying it over to that scale, so only the ratios
    between its points matter to the loss.
    """

    def on_scale(self, x: Floats) -> Floats:
        return self.carried_over(x)[0]

    def at_any_scale(self) -> Problem:
        places = [at for at, form in enumerate(self.constraints.forms) if form.is_scale_free]
        constraints = self.constraints.only(places)
        guess = constraints.space.centred(self.guess, integer=False)
        return replace(self, constraints=constraints, guess=guess)

    def carried_over(self, card: Floats) -> tuple[Floats, float]:
        """A card on the default scale, and the points there of one of its steps."""
        own, scale = calibrate(self.space.design, card), Scale()
        ratio, shrunk = scale.factor / own.factor, 1.0
        x = np.append(scale.offset + ratio * (card[0] - own.offset), ratio * card[1:])
        if (penalty := self.penalty.value(x)) and penalty > 1e-3 * (best := self.objective(x)):
            # The penalty wants smaller points than the likelihood does.
            flat = self.space.flat(self.loss.curves.centre)
            while (
                shrunk > 0.1 and (value := self.objective(flat + 0.85 * shrunk * (x - flat))) < best
            ):
                best, shrunk = value, 0.85 * shrunk
            x = flat + shrunk * (x - flat)
        return x, ratio * shrunk


def try_scales(problem: Problem, state: State, plan: Plan) -> None:
    """Round each promising subset at many scales, and polish the best cards."""
    assert isinstance(problem, FittedScaleProblem)
    state.progress("Choosing characteristics")
    offer_at_scales(promising_subproblems(problem, _FINALISTS), state, plan)


def offer_at_scales(parts: list[Problem], state: State, plan: Plan) -> None:
    """The same for these subproblems, best first."""
    starts, least = [], np.inf
    for rank, part in enumerate(parts):
        estimate = plan.estimate(free := part.at_any_scale())
        if any(form.reads_rows for form in free.constraints.broken(estimate.x)):
            note_pressed(part, state, estimate.x)
            for _, nearer in islice(along_tangents(free, state, plan, estimate), _TANGENT_ROUNDS):
                estimate = nearer
        # No card of a subset is much better than its real-valued one.
        floor = part.objective(estimate.x)
        floor -= _ESTIMATE_ERROR * abs(floor)
        if floor < least:
            cards = _cards(part, estimate, state.box, plan, stretch=rank < 2)
            starts += [(part.value(card), floor, card, part, estimate) for card in cards]
            least = min((entry[0] for entry in starts), default=np.inf)
    starts.sort(key=lambda entry: entry[0])
    reached = set[bytes]()
    for value, floor, card, part, estimate in starts[:_POLISHED]:
        state.candidates.append(Candidate(part, replace(estimate, x=card)))
        try_card(part, state, card)
        can_gain = value < np.inf and floor < state.objective
        if part.space.is_integer and can_gain and not plan.should_stop(state):
            _polish(part, state, card, value, estimate.hessian, reached)


def bound(problem: Problem, state: State, plan: Plan) -> None:
    """No card at any scale beats the relaxation without the rules that depend on the scale."""
    if state.gap > 0:
        allowed = problem.with_only(~barred(problem))
        state.raise_bound(solve(plan.program(allowed.at_any_scale())).bound)


def _cards(
    problem: Problem, estimate: Estimate, box: float, plan: Plan, stretch: bool
) -> list[Floats]:
    """Cards at many scales that obey the rules, outcomes aside."""
    space, constraints = problem.space, problem.constraints
    x = np.append(0, estimate.x[1 : space.n_variables])
    # The most points for each point of the default scale at which x fits the rules on ranges.
    largest = min([1.0, *(form.largest_multiple(space, x) for form in constraints.forms)])
    size, is_limited = largest / space.step, bool(largest < 1)

    def obedient(scaled: list[Floats]) -> list[Floats]:
        cards = [card for own in scaled for card in roundings(space, own)]
        cards += [np.append(0, card[1:]) for card in cards]
        obeying = (card for card in cards if constraints.obeyed_cheaply(card[None])[0])
        return list({card[1:].tobytes(): card for card in obeying}.values())

    cards = obedient([x * size * share for share in (_SHRUNK if is_limited else [1])])
    shares = [*_STRETCHED] if stretch and is_limited else []
    if not cards:
        # Scaling alone met no rule, so refit under the rules, at ever smaller scales.
        shares += [1, 0.5, 0.2, 0.08]
    for share in shares:
        part = problem
        while is_feasible(part):
            scaled = _under_rules(part, size * share, estimate, plan)
            cut = next_cut(part, scaled, estimate.hessian)
            if cut is None or len(part.cuts) > len(space.columns) + 1:
                cards += obedient([scaled]) or projected(part, scaled, box)
                break
            part = part.with_cuts(cut)
    return cards


def _under_rules(problem: Problem, size: float, start: Estimate, plan: Plan) -> Floats:
    """The best real-valued card under the rules, at `size` steps for each point of the default."""
    space, stated = problem.space, problem.convex_constraints
    # The scale absorbs the card's base, so the loss's base is free of the rules. Theirs becomes
    # a last variable, which the loss does not see and which is drawn gently to zero.
    columns = [sparse.csr_array((len(stated), 1)), stated.matrix[:, 1:], stated.matrix[:, :1]]
    matrix = sparse.hstack(columns, format="csr")
    carried = replace(stated, matrix=matrix, knots=stated.knots / size)
    last = sparse.csr_array(np.eye(1, carried.n_variables, carried.n_variables - 1))
    pull = np.full(1, 1e-6 * problem.loss.curves.spread)
    terms = PiecewiseLinear.join([carried, PiecewiseLinear(last, np.zeros(1), -pull, pull)])
    # Rounding mends an estimate's small errors against convex rules and counts, but not the others.
    if space.is_integer and all(
        f.is_convex or isinstance(f, _COUNTS) for f in problem.constraints.forms
    ):
        x = (plan.estimate(problem, start, terms).x * size).round(3)
    else:
        x = solve(plan.program(problem, terms), start).x * size
    return np.append(x[-1], x[1 : space.n_variables])


def _polish(
    problem: Problem, state: State, card: Floats, value: float, hessian: Floats, reached: set[bytes]
) -> None:
    """Until it comes to a card that has been `reached`, from where it would go the same way."""
    assert isinstance(problem, FittedScaleProblem)

    def is_new(x: Floats) -> bool:
        count = len(reached)
        reached.add(np.append(problem.variables, x[telling] + 0.0).tobytes())
        return len(reached) > count

    # The base can matter only to a rule on outcomes, as all the cards tried obey the others.
    telling = slice(0 if problem.constraints.on_outcomes else 1, None)
    if not is_new(card):
        return
    penalty, hessian, gradient = model_in_steps(problem, card, hessian)
    lattice = LatticeSearch(problem.constraints, penalty, hessian)
    each = lattice.improve(card, value, gradient, problem.value, _PASSES, _AS_ON_ROWS, telling)
    for x, better in each:
        level = np.append(card[0], x[1:])
        state.offer(problem, x if problem.constraints.broken(level) else level, better)
        if not is_new(x):
            return


def model_in_steps(
    problem: FittedScaleProblem, card: Floats, hessian: Floats
) -> tuple[PiecewiseLinear, Floats, Callable[[Floats], Floats]]:
    """The penalty and the loss's Hessian and gradient near a card, by the card's own steps."""
    ratio, smooth = problem.carried_over(card)[1], derivatives(problem.loss)
    hessian = hessian * ratio**2
    # Calibration undoes any change to the level or the size of the scores.
    undone = np.stack([problem.space.flat(1), np.append(0, card[1:])], axis=1)
    pushed = hessian @ undone

    def gradient(x: Floats) -> Floats:
        # A slope along the level would have the search move for ever without changing the card.
        slopes = ratio * smooth.gradient(problem.on_scale(x))
        return np.asarray(slopes - slopes[0] * pushed[:, 0] / pushed[0, 0])

    penalty = replace(problem.penalty, matrix=problem.penalty.matrix * ratio)
    return penalty, hessian - pushed @ np.linalg.pinv(undone.T @ pushed) @ pushed.T, gradient
