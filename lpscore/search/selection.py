"""The first stages: solve the relaxation, and choose the characteristics to work with."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Flags
from lpscore.model.forms import BoundConstraint, CardinalityConstraint
from lpscore.model.problem import Problem
from lpscore.model.space import TOLERANCE
from lpscore.relaxation.program import Estimate
from lpscore.search.beam import BeamSearch
from lpscore.search.state import Candidate, State
from lpscore.solvers.highs_backend import solve_with_highs
from lpscore.solvers.piecewise import PiecewiseLinear
from lpscore.solvers.program import ProgramBuilder

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# The beam ranks subsets by a WoE regression, which seldom puts the true best lower than this.
_FINALISTS = 4


def relax(problem: Problem, state: State, plan: Plan) -> None:
    """Solve the LP under the convex rules. That gives the bound, and often the card to round."""
    root = state.root = plan.relax(problem)
    state.raise_bound(root.bound)
    state.box = problem.box(root.x)
    # An estimate may break a convex rule by a hair, which rounding mends.
    if all(form.reads_rows or form.is_convex for form in problem.constraints.broken(root.x)):
        state.candidates = [Candidate(problem, root.estimate, root)]


def select(problem: Problem, state: State, plan: Plan) -> None:
    """Find sets of characteristics that obey the rules, and rank them by their relaxations."""
    state.progress("Choosing characteristics")
    candidates = []
    for part in promising_subproblems(problem, _FINALISTS):
        start = None if state.root is None else within(part, state.root.estimate)
        estimate = start if start and part is problem else plan.estimate(part, start)
        candidates.append(Candidate(part, estimate))
    state.candidates = sorted(candidates, key=lambda own: own.problem.objective(own.estimate.x))


def within(part: Problem, estimate: Estimate) -> Estimate:
    """An estimate for the whole problem, as a start for a subproblem."""
    own = part.variables
    return replace(estimate, x=estimate.x[own], hessian=estimate.hessian[np.ix_(own, own)])


def promising_subproblems(problem: Problem, count: int) -> list[Problem]:
    """Up to `count` feasible subproblems that obey the rules on selection, best first."""
    each = (form.bars(problem.space) for form in problem.constraints.forms)
    barred = np.any([~problem.space.named(None), *each], axis=0)
    if barred.any() and not _can_drop(problem, barred):
        return []
    if (limits := problem.constraints.of(CardinalityConstraint)) and len(barred):
        subsets = BeamSearch(problem.space, limits, needed(problem), barred).best(count)
    else:
        subsets = [~barred]
    return [part for part in map(problem.restricted, subsets) if is_feasible(part)]


def _can_drop(problem: Problem, marked: Flags) -> bool:
    zeros = BoundConstraint.on(problem.space, problem.space.variables_of(marked), 0, 0)
    return is_feasible(problem.with_cuts(zeros))


def needed(problem: Problem) -> Flags:
    """The characteristics that the convex rules leave no way to drop."""
    every = problem.space.named(None)
    if _can_drop(problem, every):
        return ~every
    return np.array([not _can_drop(problem, marked) for marked in np.diag(every)], bool)


def most_characteristics(problem: Problem) -> int:
    """How many characteristics the rules allow points to, at most."""
    counts = [
        np.count_nonzero(np.sort(limit.costs).cumsum() <= limit.allowance + TOLERANCE)
        for limit in problem.constraints.of(CardinalityConstraint)
        if (limit.costs >= 0).all()
    ]
    return int(min(counts, default=len(problem.space.columns)))


def is_feasible(problem: Problem) -> bool:
    """Whether real-valued points can meet the convex constraints."""
    if not problem.cuts and not any(form.is_convex for form in problem.constraints.forms):
        return True
    builder, terms = ProgramBuilder(), [problem.convex_constraints, problem.order]
    builder.add_variables("x", problem.convex_constraints.n_variables)
    builder.add_terms("constraints", PiecewiseLinear.join(terms))
    return solve_with_highs(builder.build()).status == "optimal"
