"""The way from rows to a card: read, bin, formulate, solve, assemble.

`fit`, `validate`, `sweep` and `rule_costs` all come this way. It is in two halves, so that fits
which differ only after binning can share the first.
"""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike
from sklearn.base import clone

from lpscore.arrays import Floats
from lpscore.card.scorecard import Scorecard
from lpscore.data.frames import Table
from lpscore.errors import InfeasibleError
from lpscore.estimators.assemble import assemble, constant_error
from lpscore.estimators.binned_sample import BinnedSample, bin_sample
from lpscore.estimators.dropped import by_rules
from lpscore.estimators.formulate import formulate
from lpscore.estimators.result import Result, result_of
from lpscore.estimators.solving import solve
from lpscore.estimators.start import variables_near
from lpscore.limits import MOST_ATTRIBUTES, MOST_CANDIDATE_ATTRIBUTES
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.progress import Progress
from lpscore.search.driver import search
from lpscore.search.plan import Plan
from lpscore.search.state import State

if TYPE_CHECKING:
    from lpscore.estimators.classifier import CardClassifier
    from lpscore.estimators.lp_scorecard import LPScorecard


def read_and_bin(
    model: CardClassifier,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    progress: Progress,
) -> BinnedSample:
    binner = model._new_binner()
    sample = model._read(X, y, sample_weight, binner.bad_label, binner.weights)
    most = MOST_CANDIDATE_ATTRIBUTES if model._selects else MOST_ATTRIBUTES
    return bin_sample(sample, sample_weight, binner, model.rules, most, progress)


def optimise(
    model: LPScorecard, binned: BinnedSample, progress: Progress
) -> tuple[Scorecard, Result, dict[str, str]]:
    """The card, what is proven of it, and the columns that rules kept off it."""
    return finish(model, best_state(model, binned, progress))


def plan_of(model: LPScorecard) -> Plan:
    return Plan(model.solver, model.time_limit, model.gap)


def best_state(model: LPScorecard, binned: BinnedSample, progress: Progress) -> State:
    plan = plan_of(model)
    problem = formulate(model, binned)
    start = None if model.start is None else variables_near(model.start, problem.space)
    state = _solved(model, binned, problem, plan, progress, start)
    if constant_error(model._objective, state) and state.scope.start is not None:
        # Attributes are chosen on a smoothed loss, which may have missed what beats a constant.
        state = solve(replace(problem, size=Size()), plan, progress, start)
    if error := constant_error(model._objective, state):
        raise error
    return state


def _solved(
    model: LPScorecard,
    binned: BinnedSample,
    problem: Problem,
    plan: Plan,
    progress: Progress,
    start: Floats | None,
) -> State:
    """Rules on outcomes may need scores to tie, which whole points find more surely."""
    try:
        return solve(problem, plan, progress, start)
    except InfeasibleError as error:
        if error.is_proven or problem.space.is_integer or plan.is_late():
            raise
        whole = formulate(clone(model).set_params(step=1), binned)
        if (found := search(whole, plan.aside(), progress)).best is None:
            raise
    return solve(problem, replace(plan, only_from_start=True), progress, found.card)


def finish(model: LPScorecard, state: State) -> tuple[Scorecard, Result, dict[str, str]]:
    if state.is_hurried:
        warnings.warn(
            "The time_limit ran out before the usual search under the rules on outcomes was done. "
            "This card obeys them, but a longer limit may give a much better one.",
            stacklevel=6,
        )
    result = result_of(state, replace(plan_of(model), started=state.started))
    return (
        assemble(model, state.scope, state.best_in(state.problem)),
        result,
        by_rules(state, result.rules.binds.fillna(True)),
    )
