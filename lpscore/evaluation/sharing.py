"""Fits that differ only in their rules share their cards, so that luck is not taken for a cost."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from lpscore.arrays import Floats
from lpscore.card.scorecard import Scorecard
from lpscore.errors import DegenerateCardError, InfeasibleError
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.estimators.start import variables_near
from lpscore.model.constraints import Constraints, checked_rules
from lpscore.search.state import to_beat


class Outcome(NamedTuple):
    """A regression without rules has no `result`."""

    result: Any
    placed: Any
    card: Scorecard

    @property
    def objective(self) -> float:
        return float(self.result.objective)


def started_from(card: Scorecard, model: Any) -> Any:
    """A copy of the model whose search begins at this card."""
    copy = clone(model)
    copy.start = card
    return copy


def shared(
    models: Sequence[Any],
    outcomes: Sequence[Outcome | ValueError],
    fit: Callable[[Any], Outcome],
    binned: Callable[[Any], BinnedSample],
) -> list[Outcome | ValueError]:
    """Fit each model again from any better card that obeys its rules, until there is none."""
    found, is_changed = list(outcomes), True
    tried, variables = set[tuple[int, int]](), dict[Hashable, Floats]()
    # Every card so far, which also keeps their identities apart.
    pool = [own for own in found if isinstance(own, Outcome) and own.result is not None]

    @cache
    def rules_of(at: int) -> Constraints:
        model = models[at]
        return Constraints.compiled(binned(model).space(model.step), checked_rules(model.rules))

    def obeys(card: Scorecard, at: int) -> bool:
        tried.add((at, id(card)))
        space = rules_of(at).space
        if (key := (id(card), id(space.binning))) not in variables:
            variables[key] = variables_near(card, space)
        return not rules_of(at).broken(space.centred(variables[key], space.is_integer))

    while is_changed:
        is_changed = False
        for at, model in enumerate(models):
            target = _target(found[at])
            best_first = sorted(pool, key=attrgetter("objective"))
            better = (own.card for own in best_first if own.objective < target)
            new = (card for card in better if (at, id(card)) not in tried)
            if (start := next((card for card in new if obeys(card, at)), None)) is None:
                continue
            with suppress(InfeasibleError, DegenerateCardError):
                if (again := fit(started_from(start, model))).objective < target:
                    found[at], is_changed = again, True
                    pool.append(again)
    return found


def _target(outcome: Outcome | ValueError) -> float:
    """The objective that a new fit must go under. Settings that are invalid cannot be helped."""
    if isinstance(outcome, Outcome) and outcome.result is not None:
        return to_beat(outcome.objective)
    return np.inf if isinstance(outcome, InfeasibleError | DegenerateCardError) else -np.inf
