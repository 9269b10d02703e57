"""What the rules allow, as far as a small LP can decide."""

from bisect import bisect_left
from functools import cache

import numpy as np

from lpscore.arrays import Flags, Floats, Ints
from lpscore.errors import SolverError
from lpscore.model.forms import CardinalityConstraint, SpanConstraint
from lpscore.model.layout import Layout
from lpscore.model.outcome_forms import AtApproval, OutcomeConstraint, shares
from lpscore.model.problem import Problem
from lpscore.model.rows import Rows
from lpscore.model.space import TOLERANCE, Selection
from lpscore.solvers.highs_backend import solve_with_highs
from lpscore.solvers.piecewise import PiecewiseLinear
from lpscore.solvers.program import ProgramBuilder


def is_feasible(problem: Problem, layout: Layout | None = None) -> bool:
    """Whether real-valued points can meet the convex constraints, within a layout if given."""
    if not problem.cuts and not any(form.is_convex for form in problem.constraints.forms):
        return True
    if allows_a_constant(problem):
        return True
    terms = PiecewiseLinear.join([problem.convex_constraints, problem.order])
    if layout is not None:
        terms, constants = terms.over(layout.basis)
        if constants.violation(np.zeros(terms.n_variables)) > TOLERANCE:
            return False
    if not terms.violation(np.zeros(terms.n_variables)):
        return True
    builder = ProgramBuilder()
    builder.add_variables("x", terms.n_variables)
    builder.add_terms("constraints", terms)
    try:
        return solve_with_highs(builder.build()).status == "optimal"
    except SolverError:
        # Cuts are the search's own, and it can do without any that are too ill-conditioned.
        if problem.cuts:
            return False
        raise


def allows_a_constant(problem: Problem) -> bool:
    """Whether the convex rules allow everyone the typical score, which any layout holds."""
    space = problem.space
    points = space.card(space.flat(problem.loss.curves.centre))[None] * space.step
    convex = (form for form in (*problem.constraints.forms, *problem.cuts) if form.is_convex)
    return not space.levels.any() and all(form.slack(space, points)[0] >= 0 for form in convex)


def outcomes_are_possible(problem: Problem) -> bool:
    """Whether any decisions at all could meet the rules on outcomes, even those of no card.

    The variables are the weights of goods and of bads that each cutoff approves in each selection.
    """
    space, builder = problem.space, ProgramBuilder()

    @cache
    def approved(cutoff: float | AtApproval, rows: Selection) -> Ints:
        lowest, highest = space.rows_of(rows).parts.total(_extreme_weights)
        variables = builder.add_variables("approved", 2, lowest, highest)
        if isinstance(cutoff, AtApproval) and rows is None:
            total = builder.row(np.multiply(shares(space), size), variables)
            builder.add_constraints("share", total, lower=cutoff.share * size)
        return variables

    size = space.sample.total
    for form in problem.constraints.of(OutcomeConstraint):
        for summands, floor in form.sums:
            variables = np.concatenate([approved(form.cutoff, rows) for rows, _ in summands])
            gains = np.concatenate([own for _, own in summands]) * size
            builder.add_constraints("sum", builder.row(gains, variables), lower=floor * size)
    return not builder.n_variables or solve_with_highs(builder.build()).status != "infeasible"


def _extreme_weights(rows: Rows) -> tuple[Floats, Floats]:
    """The least and the most that some of each class's weights add up to. They may be negative."""
    each = [rows.weights[own] for own in rows.classes]
    lowest = np.array([np.minimum(own, 0).sum() for own in each])
    return lowest, np.array([np.maximum(own, 0).sum() for own in each])


def can_drop(problem: Problem, marked: Flags) -> bool:
    return is_feasible(problem, problem.space.layout(~marked))


def needed(problem: Problem) -> Flags:
    """The characteristics that the convex rules leave no way to drop."""
    places = np.arange(len(problem.space.columns))

    def among(some: Ints) -> list[int]:
        if not len(some) or can_drop(problem, np.isin(places, some)):
            return []
        if len(some) == 1:
            return [int(some[0])]
        return [at for half in np.array_split(some, 2) for at in among(half)]

    return np.isin(places, among(places))


def completed(problem: Problem, kept: Flags, spare: Ints) -> Flags:
    """With as few of the `spare` characteristics, first ones first, as the convex rules need."""
    kept, places = kept.copy(), np.arange(len(kept))

    def is_enough(count: int) -> bool:
        return can_drop(problem, ~kept & ~np.isin(places, spare[:count]))

    while len(spare) and not is_enough(0):
        last = bisect_left(range(1, len(spare)), True, key=is_enough)
        kept[spare[last]], spare = True, spare[:last]
    return kept


def barred(problem: Problem) -> Flags:
    """The characteristics that some rule allows no points."""
    each = (form.bars(problem.space) for form in problem.constraints.forms)
    return np.asarray(np.any([~problem.space.named(None), *each], axis=0))


def most_characteristics(problem: Problem) -> int:
    """How many characteristics the rules allow points to, at most."""
    counts = [
        np.count_nonzero(np.sort(limit.costs).cumsum() <= limit.allowance + TOLERANCE)
        for limit in problem.constraints.of(CardinalityConstraint)
        if (limit.costs >= 0).all()
    ]
    return int(min(counts, default=len(problem.space.columns)))


def shares_leave_room(problem: Problem) -> bool:
    """Whether a card that must have points may have enough characteristics to share its range."""
    constraints = problem.constraints
    if all(own.allowance >= 0 for own in constraints.of(CardinalityConstraint)):
        return True
    # Of n characteristics, the widest has at least 1 / n of the range.
    spans = (own for own in constraints.of(SpanConstraint) if own.share and own.marked.all())
    return all(own.share * most_characteristics(problem) >= 1 - TOLERANCE for own in spans)
