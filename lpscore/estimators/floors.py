"""Keep rules at a fixed score from being met by approving hardly anyone, or nearly everyone."""

from dataclasses import replace

import numpy as np

from lpscore.arrays import Floats
from lpscore.card.scorecard import Scorecard
from lpscore.errors import DataError
from lpscore.estimators.start import variables_near
from lpscore.limits import rare_rows
from lpscore.model.calibration import counted_by_score
from lpscore.model.problem import Problem
from lpscore.model.rules.outcomes import (
    Approve,
    CatchBads,
    DefaultApprovals,
    DefaultDeclines,
    open_to_extremes,
)
from lpscore.search.plan import Plan


def with_floors(problem: Problem, start: Scorecard | None) -> Problem:
    """Add rules that keep half the usual approvals, or declines, wherever the user set no floor.

    No one share suits both a fraud card and a mailing. So the usual share is that of the card
    without the rules on rates, or that of the user's `start` if that obeys them with less.
    """
    constraints, space = problem.constraints, problem.space
    if not (floors := open_to_extremes(constraints.rules)):
        return problem
    others = [
        at
        for at, (rule, form) in enumerate(constraints)
        if not form.reads_rows or (isinstance(rule, Approve | CatchBads) and not form.is_scale_free)
    ]
    if (usual := Plan().solve(problem.under(others))).best is None:
        return problem
    cards = [usual.scope.in_whole(usual.best)]
    if start is not None and not constraints.broken(given := variables_near(start, space)):
        cards.append(given)
    points, total = np.array(cards) * space.step, space.sample.total
    for floor in floors:
        form = floor.constraint(space)
        passing = space.design.passing(points[0], form.score(space, points[0]), np.zeros(1)).sum()
        if (passing if isinstance(floor, Approve) else total - passing) < rare_rows(total):
            raise _beyond_the_scores(floor, counted_by_score(space.design, points[0]).values)
        # A card's slack under a floor of 0 is its share.
        half = float(f"{max(form.slack(space, points).min(), 0) / 2:.3g}")
        constraints = constraints.with_rule(len(constraints.rules), floor.with_limit(half))
    return replace(problem, constraints=constraints)


def _beyond_the_scores(floor: DefaultApprovals | DefaultDeclines, scores: Floats) -> DataError:
    verb = "approves" if isinstance(floor, Approve) else "declines"
    return DataError(
        f"A cutoff of {floor.cutoff:g} {verb} hardly anyone, so a rate there would mean nothing. "
        f"Without the rules on rates, the scores run from {scores.min():g} to {scores.max():g}. "
        f"Move the cutoff, or give it as rules.at_approval(share). {floor.remedy}"
    )
