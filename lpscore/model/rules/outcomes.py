"""What a card must achieve on the training rows. Scores at or above the cutoff are approved."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from lpscore.data.weights import ByClass
from lpscore.model.forms import Constraint, LinearConstraint, OutcomeConstraint
from lpscore.model.rules.base import SHARE_UNIT, Rule
from lpscore.model.space import Group, Space


def _shares(space: Space, group: Group | None = None, times: float = 1) -> ByClass:
    """What share of the group's population a good and a bad of weight 1 stand for."""
    (good, bad), total = space.sample.factors, space.rows_of(group).totals(space.sample.factors)[0]
    return times * good / total, times * bad / total


@dataclass(frozen=True, repr=False)
class _AtCutoff(Rule):
    limit: float
    cutoff: float

    looser, limit_unit = (-1,), SHARE_UNIT


@dataclass(frozen=True, repr=False)
class CatchBads(_AtCutoff):
    def describe(self) -> str:
        return f"at least {100 * self.limit:g}% of bads score under {self.cutoff:g}"

    def constraint(self, space: Space) -> Constraint:
        missed = (None, (0, -1 / space.sample.bads))
        return OutcomeConstraint(self.cutoff, [([missed], self.limit - 1)])


@dataclass(frozen=True, repr=False)
class Approve(_AtCutoff):
    def describe(self) -> str:
        return f"at least {100 * self.limit:g}% are approved at {self.cutoff:g}"

    def constraint(self, space: Space) -> Constraint:
        return OutcomeConstraint(self.cutoff, [([(None, _shares(space))], self.limit)])


@dataclass(frozen=True, repr=False)
class AcceptedBadRate(_AtCutoff):
    looser = (1,)

    def describe(self) -> str:
        return f"at most {100 * self.limit:g}% of those approved at {self.cutoff:g} are bad"

    def constraint(self, space: Space) -> Constraint:
        good, bad = _shares(space)
        lightest = min(space.design.parts.each(lambda own: float(own.weights.min(initial=np.inf))))
        within_rate = [(None, (self.limit * good, (self.limit - 1) * bad))], 0
        somebody = [(None, (good, bad))], lightest * min(good, bad)
        return OutcomeConstraint(self.cutoff, [within_rate, somebody])


@dataclass(frozen=True, repr=False)
class _OnGroups(Rule):
    """A rule that compares two values of a column."""

    column: str
    first: Any
    second: Any

    @property
    def groups(self) -> list[Group]:
        return [(self.column, self.first), (self.column, self.second)]

    def protects(self) -> tuple[str, ...]:
        return (self.column,)


@dataclass(frozen=True, repr=False)
class ApprovalRatio(_OnGroups, _AtCutoff):
    def describe(self) -> str:
        return (
            f"at {self.cutoff:g}, {self.first!r} and {self.second!r} of {self.column} are each "
            f"approved at least {self.limit:g} times as often as the other"
        )

    def constraint(self, space: Space) -> Constraint:
        sums = [
            ([(one, _shares(space, one)), (other, _shares(space, other, -self.limit))], 0)
            for one, other in permutations(self.groups)
        ]
        return OutcomeConstraint(self.cutoff, sums)


@dataclass(frozen=True, repr=False)
class MeanGap(_OnGroups):
    limit: float

    looser = (1,)

    def describe(self) -> str:
        return (
            f"the mean scores of {self.first!r} and {self.second!r} of {self.column} "
            f"are within {self.limit:g} points"
        )

    def constraint(self, space: Space) -> Constraint:
        first, second = (space.rows_of(own).totals(_shares(space, own)) for own in self.groups)
        return LinearConstraint(first - second, -self.limit, self.limit)


@dataclass(frozen=True, repr=False)
class Separation(Rule):
    """The goods' mean score is `limit` above the bads', or up to a step more for whole points."""

    limit: float

    looser = ()

    def describe(self) -> str:
        return f"the objective's separation of {self.limit:g} points"

    def constraint(self, space: Space) -> Constraint:
        goods, bads = space.design.class_means
        leeway = space.step if space.is_integer else 0
        return LinearConstraint(goods - bads, self.limit, self.limit + leeway)
