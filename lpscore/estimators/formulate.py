"""From an estimator's settings and a binned sample to the optimisation problem."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lpscore.card.scale import Scale
from lpscore.data.dask_sample import AnySample
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.estimators.floors import with_floors
from lpscore.model.constraints import Constraints, checked_rules
from lpscore.model.penalty import expected_card, order_and_penalty
from lpscore.model.problem import Problem
from lpscore.model.rules.outcomes import refuse_what_a_scale_dodges
from lpscore.model.size import Size
from lpscore.search.fitted_scale import FittedScaleProblem

if TYPE_CHECKING:
    from lpscore.estimators.lp_scorecard import LPScorecard


def stated_scale(scale: object) -> Scale:
    """The scale setting, checked."""
    if scale is not None and not isinstance(scale, Scale):
        raise ValueError(f"scale must be an lpscore.Scale or None; got {scale!r}.")
    return scale or Scale()


def in_sample(scale: Scale, sample: AnySample) -> Scale:
    """The population's scale, as it holds among the sample's evidence."""
    return scale.tilted(sample.factors[1] / sample.factors[0])


def formulate(model: LPScorecard, binned: BinnedSample) -> Problem:
    objective = model._objective.for_evidence(binned.sample.factors)
    rules = [*checked_rules(model.rules), *objective.own_rules()]
    if model.scale == "fit" and objective.is_on_scale:
        refuse_what_a_scale_dodges(rules)
    constraints = Constraints.compiled(binned.space(model.step), rules)
    space, fits_scale = constraints.space, model.scale == "fit"
    if fits_scale:
        loss = objective.loss(space, Scale(), 1.0 if objective.is_on_scale else space.step)
    else:
        loss = objective.loss(space, in_sample(stated_scale(model.scale), space.sample), space.step)
    guess = expected_card(space, loss.curves)
    strength = model.penalty if model._selects else 0
    penalty = order_and_penalty(space, guess, loss.curves, strength, constraints.unordered)
    size = Size.compact(space, loss.curves, strength) if model._is_compact else Size()
    variables = np.arange(space.n_variables)
    parts = constraints, loss, penalty, guess, variables, size if strength else None
    if fits_scale and objective.is_on_scale:
        return FittedScaleProblem(*parts)
    return with_floors(Problem(*parts), model.start)
