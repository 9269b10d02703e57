"""Keep rules at a fixed score from being met by approving hardly anyone, or nearly everyone."""

from dataclasses import replace

import numpy as np

from lpscore.card.scorecard import Scorecard
from lpscore.estimators.start import variables_near
from lpscore.model.problem import Problem
from lpscore.model.rules.base import SHARE_UNIT
from lpscore.model.rules.outcomes import Approve, CatchBads, open_to_extremes
from lpscore.search.plan import Plan


def with_floors(problem: Problem, start: Scorecard | None) -> Problem:
    """Add rules that keep half the usual approvals, or declines, wherever the user set no floor.

    No one share suits both a fraud card and a mailing. So the usual share is that of the card
    without the rules on rates, or that of the user's `start` if it is less.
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
    cards += [] if start is None else [variables_near(start, space)]
    for floor in floors:
        # A card's slack under a floor of 0 is its share.
        share = floor.constraint(space).slack(space, np.array(cards) * space.step).min()
        if (limit := round(np.floor(share / 2 / SHARE_UNIT) * SHARE_UNIT, 9)) > 0:
            constraints = constraints.with_rule(len(constraints.rules), floor.with_limit(limit))
    return replace(problem, constraints=constraints)
