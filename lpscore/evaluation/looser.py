"""A card that obeys stricter rules obeys looser ones too, so their search must do as well."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from operator import attrgetter
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone

from lpscore.card.scorecard import Scorecard
from lpscore.errors import DegenerateCardError, InfeasibleError
from lpscore.model.rules.base import Rule

# For each of some models, the places of those whose rules are stricter.
type Stricter = Sequence[Sequence[int]]


class Fitted(Protocol):
    @property
    def card(self) -> Scorecard: ...

    @property
    def objective(self) -> float: ...


def fit_looser[Fit: Fitted](fit: Callable[[Any], Fit], model: Any, stricter: Sequence[Fit]) -> Fit:
    """Fit the model and, if that does worse than the best stricter card, start again from that."""
    if not stricter:
        return fit(model)
    best, found = min(stricter, key=attrgetter("objective")), []
    # Without `approve`, its default comes back, which gives way only to a start.
    with suppress(InfeasibleError, DegenerateCardError):
        found.append(fit(model))
    if not found or found[0].objective > best.objective:
        again = clone(model)
        again.start = best.card
        found.append(fit(again))
    return min(found, key=attrgetter("objective"))


def stricter_points(rules: Sequence[Rule], grid: Mapping[str, Sequence[Any]]) -> Stricter:
    """Among a grid's combinations: those with the same settings, and no limit that is looser."""
    ways, is_within = {str(rule): rule.looser for rule in rules}, np.ones((1, 1), bool)
    for key, values in grid.items():
        if len(way := ways.get(key, ())) == 1 and all(isinstance(own, Real) for own in values):
            limits = way[0] * np.array(values, float)
            is_within = np.kron(is_within, limits[:, None] >= limits)
        else:
            is_within = np.kron(is_within, np.eye(len(values), dtype=bool))
    return [np.flatnonzero(own).tolist() for own in is_within & ~is_within.T]
