"""From solved variables to a printed card."""

from __future__ import annotations

import warnings
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.cells import joined, runs
from lpscore.card.characteristic import Characteristic
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.data.file_options import Reading
from lpscore.data.sample import Sample
from lpscore.data.values import label_of
from lpscore.errors import DegenerateCardError, InfeasibleError
from lpscore.estimators.formulate import in_sample, stated_scale
from lpscore.model.calibration import calibrate, counted_by_score
from lpscore.model.forms import AttributeConstraint, CardinalityConstraint
from lpscore.model.objectives import Objective
from lpscore.model.space import TOLERANCE, Space
from lpscore.search.scope import Scope
from lpscore.search.state import PROVEN, State

if TYPE_CHECKING:
    from lpscore.estimators.lp_scorecard import LPScorecard

UNSEEN_POLICIES = ("average", "worst", "error")
# Real-valued points that differ by less are the solver's round-off.
_DECIMALS = 9
# In the log of predicted over actual bads. Rounding alone stays well inside this.
_OFF_SCALE = 0.2


def as_points(x: Floats, step: float | None) -> Floats:
    """Variables as points, without round-off such as 0.30000000000000004."""
    return np.round(x if step is None else np.rint(x) * step, _DECIMALS) + 0.0


def assemble(model: LPScorecard, scope: Scope, x: Floats) -> Scorecard:
    """The card for a scope's solution, once its points are checked against every rule."""
    space, objective, constraints = scope.problem.space, model._objective, scope.whole.constraints
    pairs = zip(constraints.rules, scope.slacks(x), strict=True)
    if broken := [str(rule) for rule, slack in pairs if slack < -TOLERANCE]:
        raise InfeasibleError(f"The solution breaks: {'; '.join(broken)}.", broken, False)
    points = as_points(x, model.step)
    if model.scale == "fit" or not objective.is_on_scale:
        scale = calibrate(space.design, points, space.sample.factors)
    else:
        scale = stated_scale(model.scale)
        if model.rules and objective.is_calibrated:
            _warn_if_off_scale(space, points, scale)
    # Bins that the user fixed are shown even without points, unless rules say what may be shown.
    is_counted = any(
        isinstance(form, CardinalityConstraint | AttributeConstraint)
        or form.bars(constraints.space).any()
        for form in constraints.forms
    )
    return card_of(space, x, scale, model.unseen, shows_fixed=not is_counted)


def constant_error(objective: Objective, state: State) -> DegenerateCardError | None:
    """An objective with its own cutoffs can be best served by no card at all."""
    problem, value = state.problem, state.objective
    space, scores, x = problem.space, problem.loss.flat_scores, state.best_in(problem)
    if objective.is_on_scale or not len(scores):
        return None
    flats = [space.card(space.flat(score)) for score in scores]
    tied = [flat for flat in flats if problem.value(flat) <= value + 1e-9 * abs(value)]
    if tied or not space.used(x).any():
        is_proven = state.scope.layout.is_everything and state.gap <= PROVEN
        verdict = "no card does" if is_proven else "the search found no card that does"
        cause = (
            f"{objective.why_constant} Use Ladder(), which asks the same at many cutoffs, "
            "or try bad_cost='balanced'."
        )
        is_barring = np.all([problem.constraints.slacks(own) < -TOLERANCE for own in flats], axis=0)
        for rule in compress(problem.constraints.rules, is_barring):
            cause = f"the rule '{rule}' keeps the scores away from its cutoffs, so move those."
        return DegenerateCardError(
            f"Under {objective} {verdict} better than giving everyone "
            f"{[*tied, x][0][0] * space.step:g} points: {cause}"
        )
    return None


def _warn_if_off_scale(space: Space, points: Floats, scale: Scale) -> None:
    found, sample = counted_by_score(space.design, points), space.sample
    predicted = float(in_sample(scale, sample).probability(found.values) @ found.counts.sum(axis=1))
    if abs(np.log(max(predicted, 1e-300) / sample.bads)) > _OFF_SCALE:
        warnings.warn(
            f"The rules pull the scores off the scale: it predicts {predicted / sample.bads:.2g} "
            'times as many bads as there are. For true probabilities use scale="fit".',
            stacklevel=8,
        )


def card_of(
    space: Space, x: Floats, scale: Scale, unseen: str, shows_fixed: bool = True
) -> Scorecard:
    """The card that these variables print as."""
    sample, step = space.sample, space.step if space.is_integer else None
    points = as_points(x, step)
    starts_line = space.starts_line(points[None])[0]
    characteristics = [
        _characteristic(column, points[span], starts_line[span], step, unseen)
        for column, span, printed in zip(
            space.columns, space.spans, space.printed(points), strict=True
        )
        if printed or (shows_fixed and column.trend == "fixed")
    ]
    read = Reading.of(sample.frame) if isinstance(sample, Sample) else Reading()
    file = Reading(encoding=read.encoding, separator=read.separator)
    return Scorecard(points[0], characteristics, scale, label_of(sample.bad_label), file=file)


def _characteristic(
    column: BinnedColumn, points: Floats, starts_line: Flags, step: float | None, policy: str
) -> Characteristic:
    unseen = _unseen_points(column, points, step, policy)
    regular = column.bins.regular
    if column.ordered:
        members = runs((np.flatnonzero(starts_line[1:regular]) + 1).tolist(), regular)
        column = joined(column, members)
        points = np.append(points[[run[0] for run in members]], points[regular:])
    goods, bads = column.population
    return Characteristic(column.bins, tuple(points), unseen, tuple(goods), tuple(bads))


def _unseen_points(
    column: BinnedColumn, points: Floats, step: float | None, policy: str
) -> float | None:
    if policy == "error":
        return None
    if policy == "worst":
        return float(points.min())
    average = float(as_points(np.array(column.shares @ points / (step or 1)), step))
    # A value that nobody has seen must not be a way to the best points.
    if step is not None and average >= points.max() > points.min():
        return float(as_points(np.array(points.max() / step - 1), step))
    return average
