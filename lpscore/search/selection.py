"""The first stages: solve the relaxation, and choose the characteristics to work with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lpscore.model.forms import AttributeConstraint, CardinalityConstraint
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.relaxation.program import Estimate
from lpscore.search.beam import BeamSearch
from lpscore.search.choices import Choices
from lpscore.search.feasibility import barred, can_drop, is_feasible, needed
from lpscore.search.pruning import Pruner
from lpscore.search.rounding import round_candidates
from lpscore.search.state import Candidate, State

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# The beam ranks subsets by a WoE regression, which seldom puts the true best lower than this.
_FINALISTS = 4


def relax(problem: Problem, state: State, plan: Plan) -> None:
    """Solve the LP under the convex rules. That gives the bound, and often the card to round."""
    root = state.root = plan.relax(problem, state.scope.start)
    state.raise_bound(root.bound)
    state.box = problem.box(root.x)
    # An estimate may break a convex rule by a hair, which rounding mends.
    if all(form.reads_rows or form.is_convex for form in problem.constraints.broken(root.x)):
        state.candidates = [Candidate(problem, root.estimate, root)]


def select(problem: Problem, state: State, plan: Plan) -> None:
    """Find sets of characteristics that obey the rules, and rank them by their relaxations."""
    state.progress("Choosing characteristics")
    candidates = []
    parts = promising_subproblems(problem, _FINALISTS)
    if state.root is not None and problem.constraints.of(CardinalityConstraint):
        # The beam knows only the rules on selection, whereas elimination heeds them all.
        pruned = Pruner(problem, plan, state.root.x).pruned(Size(), problem.space.named(None))
        part = problem.with_only(pruned.layout.kept) if pruned else problem
        if not any(np.array_equal(part.variables, own.variables) for own in (problem, *parts)):
            parts.append(part)
    for part in parts:
        start = None if state.root is None else within(part, state.root.estimate)
        estimate = start if start and part is problem else plan.estimate(part, start)
        candidates.append(Candidate(part, estimate))
    state.candidates = sorted(candidates, key=lambda own: own.problem.objective(own.estimate.x))


def select_for_caps(problem: Problem, state: State, plan: Plan) -> None:
    """Grow sets that fit the caps on attributes, and round the best.

    Elimination goes by the relaxation's curvature, and has no guide if that separates the classes.
    """
    if not problem.constraints.of(AttributeConstraint):
        return
    choices, count = Choices.of(problem), len(problem.space.columns)
    budgets = zip(choices.costs[:, :count], choices.allowances, strict=True)
    implied = [CardinalityConstraint(costs, allowance) for costs, allowance in budgets]
    for part in promising_subproblems(problem, _FINALISTS, implied):
        before, rounded = state.objective, state.rounded
        state.candidates = [Candidate(part, plan.estimate(part))]
        round_candidates(problem, state, plan)
        if state.objective == before:
            state.rounded = rounded
        if plan.should_stop(state):
            return


def within(part: Problem, estimate: Estimate) -> Estimate:
    """An estimate for the whole problem, as a start for a subproblem."""
    own = part.variables
    return replace(estimate, x=estimate.x[own], hessian=estimate.hessian[np.ix_(own, own)])


def promising_subproblems(
    problem: Problem, count: int, implied: Sequence[CardinalityConstraint] = ()
) -> list[Problem]:
    """Up to `count` feasible subproblems that obey the rules on selection, best first."""
    off = barred(problem)
    if off.any() and not can_drop(problem, off):
        return []
    if (limits := [*problem.constraints.of(CardinalityConstraint), *implied]) and len(off):
        subsets = BeamSearch(problem.space, limits, needed(problem), off).best(count)
    else:
        subsets = [~off]
    return [part for part in map(problem.with_only, subsets) if is_feasible(part)]
