"""The way from rows to a card: read, bin, formulate, solve, assemble.

`fit`, `validate`, `sweep` and `rule_costs` all come this way. It is in two halves, so that fits
which differ only after binning can share the first.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from lpscore.card.scorecard import Scorecard
from lpscore.data.frames import Table
from lpscore.estimators.assemble import assemble, refuse_constant
from lpscore.estimators.binned_sample import BinnedSample, bin_sample
from lpscore.estimators.dropped import by_rules
from lpscore.estimators.formulate import formulate
from lpscore.estimators.result import Result, result_of
from lpscore.progress import Progress
from lpscore.search.conflicts import conflict_error
from lpscore.search.plan import Plan
from lpscore.search.state import State

if TYPE_CHECKING:
    from lpscore.estimators.classifier import CardClassifier
    from lpscore.estimators.lp_scorecard import LPScorecard
    from lpscore.model.problem import Problem


def read_and_bin(
    model: CardClassifier,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    progress: Progress,
) -> BinnedSample:
    binner = model._new_binner()
    sample = model._read(X, y, sample_weight, binner.bad_label, binner.weights)
    return bin_sample(sample, sample_weight, binner, model.rules, progress)


def optimise(
    model: LPScorecard, binned: BinnedSample, progress: Progress
) -> tuple[Scorecard, Result, dict[str, str]]:
    """The card, what is proven of it, and the columns that rules kept off it."""
    plan = Plan(model.solver, model.time_limit, model.gap)
    problem = formulate(model, binned)
    state = solve(problem, plan, progress)
    x = state.best_in(problem)
    refuse_constant(model._objective, problem, x, state.objective)
    result = result_of(state, plan)
    return assemble(model, problem, x), result, by_rules(state, result.rules.binds)


def solve(problem: Problem, plan: Plan, progress: Progress) -> State:
    """A state that has a card, or else the error that says why there is none."""
    design = problem.space.design
    progress(f"Solving the LP: {design.n_variables:,} variables, {len(design):,} distinct rows")
    state = plan.solve(problem, progress)
    if state.best is None:
        raise conflict_error(state, plan)
    return state
