"""Keep rules at a fixed score from being met by approving hardly anyone, or nearly everyone."""

import math
from dataclasses import replace

import numpy as np

from lpscore.arrays import Floats
from lpscore.card.scorecard import Scorecard
from lpscore.errors import InfeasibleError
from lpscore.estimators.start import variables_near
from lpscore.limits import rare_rows
from lpscore.model.calibration import counted_by_score
from lpscore.model.constraints import Constraints
from lpscore.model.outcome_forms import shares
from lpscore.model.problem import Problem
from lpscore.model.rules.outcomes import Approve, CatchBads, DefaultFloor, open_to_extremes
from lpscore.model.space import Space
from lpscore.search.driver import search


def with_floors(problem: Problem, start: Scorecard | None) -> Problem:
    """Add rules that keep half the usual approvals, or declines, wherever the user set no floor.

    No one share suits both a fraud card and a mailing. So the usual share is that of the card
    without the rules on rates. A floor gives way to a `start` that obeys them with less, which also
    stands in for that card if the cutoff is beyond its scores.
    """
    constraints, space = problem.constraints, problem.space
    if not (floors := open_to_extremes(constraints.rules)):
        return problem
    others = [
        at
        for at, (rule, form) in enumerate(constraints)
        if not form.reads_rows or (isinstance(rule, Approve | CatchBads) and not form.is_scale_free)
    ]
    if (usual := search(problem.under(others))).best is None:
        return problem
    points = usual.card * space.step
    given = None if start is None else variables_near(start, space)
    known = None if given is None or constraints.broken(given) else given * space.step
    for floor in floors:
        share = _share(floor, space, points)
        started = 0 if known is None else _share(floor, space, known)
        if not (share or started):
            raise _beyond_the_scores(floor, problem.constraints, points)
        limit = float(f"{(share or started) / 2:.3g}")
        half = floor.with_limit(min(limit, math.floor(1e6 * started) / 1e6) if started else limit)
        constraints = constraints.with_rule(len(constraints.rules), half)
    return replace(problem, constraints=constraints)


def _share(floor: DefaultFloor, space: Space, points: Floats) -> float:
    """The share that a card approves, or declines. It is 0 if that is only a handful of rows."""
    cutoff, design = floor.constraint(space).score(space, points), space.design
    approved = design.passing(points, cutoff, np.zeros(1)).ravel()
    by_class = approved if isinstance(floor, Approve) else design.class_weights - approved
    is_handful = by_class.sum() < rare_rows(space.sample.total)
    return 0 if is_handful else float(shares(space) @ by_class)


def _beyond_the_scores(
    floor: DefaultFloor, constraints: Constraints, usual: Floats
) -> InfeasibleError:
    verb = "approves" if isinstance(floor, Approve) else "declines"
    scores = counted_by_score(constraints.space.design, usual).values
    there = (str(own) for own in constraints.rules if vars(own).get("cutoff") == floor.cutoff)
    return InfeasibleError(
        f"A cutoff of {floor.cutoff:g} {verb} hardly anyone, so a rate there would mean nothing. "
        f"Without the rules on rates, the scores run from {scores.min():g} to {scores.max():g}. "
        f"Move the cutoff, or give it as rules.at_approval(share). {floor.remedy}",
        there,
        False,
    )
