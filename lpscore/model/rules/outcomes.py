"""What a card must achieve on the training rows. Scores at or above the cutoff are approved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any, ClassVar

import numpy as np

from lpscore.arrays import Floats
from lpscore.checks import check_number
from lpscore.errors import DataError
from lpscore.model.forms import Constraint, LinearConstraint
from lpscore.model.outcome_forms import AtApproval, OutcomeConstraint, SpreadConstraint, Sum, shares
from lpscore.model.rules.base import SHARE_UNIT, Rule
from lpscore.model.space import Excess, Group, Space

_ROUND_OFF = 1e-12


def _one_row(space: Space) -> float:
    """The least share of the population that a row stands for."""
    lightest = min(space.design.parts.each(lambda own: float(own.weights.min(initial=np.inf))))
    return lightest * min(shares(space))


@dataclass(frozen=True, repr=False)
class _AtCutoff(Rule):
    limit: float
    cutoff: float | AtApproval

    looser = (-1,)
    limit_unit: ClassVar[float | None] = SHARE_UNIT

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.limit_unit == SHARE_UNIT:
            check_number("The limit of a rule on outcomes", self.limit, 0, 1)

    def sums(self, space: Space) -> list[Sum]:
        raise NotImplementedError

    def somebody(self, space: Space) -> list[Sum]:
        """That somebody is approved, unless the cutoff sees to it."""
        if isinstance(self.cutoff, AtApproval):
            return []
        return [([(None, shares(space))], _one_row(space))]

    def room(self, space: Space, points: Floats, slack: float) -> float:
        # Each sum is linear in the limit, so its values at two limits say where it meets its floor.
        other = (self.limit + 0.5) % 1 if self.limit_unit else self.limit + 1 + abs(self.limit)
        here, there = (
            rule.constraint(space).surpluses(space, points, np.zeros(1))[:, 0]
            for rule in (self, self.with_limit(other))
        )
        slopes = np.abs((there - here) / (other - self.limit))
        if (here[slopes <= 1e-12] < -1e-12).any() or not (slopes > 1e-12).any():
            return slack
        return float((here[slopes > 1e-12] / slopes[slopes > 1e-12]).min())

    def constraint(self, space: Space) -> OutcomeConstraint:
        sums = self.sums(space)
        if isinstance(self.cutoff, AtApproval):
            # Otherwise a card on which nearly everyone ties would approve them all.
            sums.append(([(None, shares(space, None, -1))], -(1 + self.cutoff.share) / 2))
        return OutcomeConstraint(self.cutoff, sums)


@dataclass(frozen=True, repr=False)
class CatchBads(_AtCutoff):
    def describe(self) -> str:
        return f"at least {100 * self.limit:g}% of bads score under {self.cutoff:g}"

    def sums(self, space: Space) -> list[Sum]:
        return [([(None, (0, -1 / space.sample.bads))], self.limit - 1)]


@dataclass(frozen=True, repr=False)
class Approve(_AtCutoff):
    def describe(self) -> str:
        return f"at least {100 * self.limit:g}% are approved at {self.cutoff:g}"

    def sums(self, space: Space) -> list[Sum]:
        return [([(None, shares(space))], self.limit)]


@dataclass(frozen=True, repr=False)
class DefaultApprovals(Approve):
    is_implied = True
    remedy = "To set your own floor on approvals, add rules.approve at that score."

    def describe(self) -> str:
        return f"by default, {super().describe()}"


@dataclass(frozen=True, repr=False)
class DefaultDeclines(_AtCutoff):
    is_implied = True
    remedy = "To set your own floor on declines, add rules.catch_bads at that score."

    def describe(self) -> str:
        return f"by default, at least {100 * self.limit:g}% are declined at {self.cutoff:g}"

    def sums(self, space: Space) -> list[Sum]:
        return [([(None, shares(space, None, -1))], self.limit - 1)]


@dataclass(frozen=True, repr=False)
class AcceptedBadRate(_AtCutoff):
    looser = (1,)

    def describe(self) -> str:
        return f"at most {100 * self.limit:g}% of those approved at {self.cutoff:g} are bad"

    def sums(self, space: Space) -> list[Sum]:
        good, bad = shares(space)
        return [([(None, (self.limit * good, (self.limit - 1) * bad))], 0), *self.somebody(space)]


@dataclass(frozen=True, repr=False)
class ApprovedMean(_AtCutoff):
    """`way` is 1 if the mean must be at least `limit`, and -1 if at most."""

    column: str
    way: int

    limit_unit = None

    @property
    def looser(self) -> tuple[int, ...]:  # type: ignore[override]
        return (-self.way,)

    def describe(self) -> str:
        bound = "least" if self.way > 0 else "most"
        return (
            f"the mean {self.column} of those approved at {self.cutoff:g} is at {bound} "
            f"{self.limit:g}"
        )

    def protects(self) -> tuple[str, ...]:
        return (self.column,)

    def sums(self, space: Space) -> list[Sum]:
        excess = Excess(self.column, self.limit), shares(space, None, self.way)
        # Round-off grows with the column's numbers, which may be sums of money.
        return [([excess], -_ROUND_OFF * abs(self.limit)), *self.somebody(space)]


@dataclass(frozen=True, repr=False)
class _OnGroups(Rule):
    """A rule that compares two values of a column."""

    column: str
    first: Any
    second: Any

    @property
    def groups(self) -> list[Group]:
        return [Group(self.column, self.first), Group(self.column, self.second)]

    def protects(self) -> tuple[str, ...]:
        return (self.column,)


@dataclass(frozen=True, repr=False)
class ApprovalRatio(_OnGroups, _AtCutoff):
    def describe(self) -> str:
        return (
            f"at {self.cutoff:g}, {self.first!r} and {self.second!r} of {self.column} are each "
            f"approved at least {self.limit:g} times as often as the other"
        )

    def sums(self, space: Space) -> list[Sum]:
        ratios: list[Sum] = [
            ([(one, shares(space, one)), (other, shares(space, other, -self.limit))], 0)
            for one, other in permutations(self.groups)
        ]
        declines_somebody = [(None, shares(space, None, -1))], _one_row(space) - 1
        return [*ratios, *self.somebody(space), declines_somebody]


@dataclass(frozen=True, repr=False)
class MeanGap(_OnGroups):
    limit: float

    looser, unit = (1,), "points"

    def describe(self) -> str:
        return (
            f"the mean scores of {self.first!r} and {self.second!r} of {self.column} "
            f"are within {self.limit:g} {self.unit}"
        )

    def difference(self, space: Space) -> Any:
        first, second = (space.rows_of(own).totals(shares(space, own)) for own in self.groups)
        return first - second

    def constraint(self, space: Space) -> Constraint:
        return LinearConstraint(self.difference(space), -self.limit, self.limit)


@dataclass(frozen=True, repr=False)
class StandardGap(MeanGap):
    limit_unit, unit = 0.002, "standard deviations"

    def constraint(self, space: Space) -> Constraint:
        return SpreadConstraint(self.difference(space), self.limit)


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


type DefaultFloor = DefaultApprovals | DefaultDeclines


def _at_scores(rules: Sequence[Rule]) -> Iterator[tuple[_AtCutoff, set[type[_AtCutoff]]]]:
    """Each rule at a fixed score, with the kinds of all the rules at that score."""
    listed = [own for own in rules if isinstance(own, _AtCutoff)]
    for rule in (own for own in listed if not isinstance(own.cutoff, AtApproval)):
        yield rule, {type(own) for own in listed if own.cutoff == rule.cutoff}


def open_to_extremes(rules: Sequence[Rule]) -> list[DefaultFloor]:
    """A floor, still of 0, for each way in which rules at a fixed score could be met vacuously.

    A rate among the approved is easily met by approving hardly anyone, and a ratio of approval
    rates also by approving nearly all. The user's own `approve` or `catch_bads` settles that.
    """
    floors: list[DefaultFloor] = []
    for cutoff, kinds in {rule.cutoff: beside for rule, beside in _at_scores(rules)}.items():
        if kinds & {AcceptedBadRate, ApprovedMean, ApprovalRatio} and Approve not in kinds:
            floors.append(DefaultApprovals(0, cutoff))
        if ApprovalRatio in kinds and CatchBads not in kinds:
            floors.append(DefaultDeclines(0, cutoff))
    return floors


def at_approval_rates(rules: Sequence[Rule]) -> dict[int, Rule]:
    """By place: each rule at a fixed score, restated at the rate that `approve` asks for there.

    A card that obeys these obeys the originals too, once its base is moved.
    """
    asked = sorted((own for own in rules if isinstance(own, Approve)), key=lambda own: own.limit)
    rates: dict[float | AtApproval, float] = {
        own.cutoff: own.limit for own in asked if not isinstance(own.cutoff, AtApproval)
    }
    return {
        at: replace(own, cutoff=AtApproval(rates[own.cutoff]))
        for at, own in enumerate(rules)
        if isinstance(own, _AtCutoff) and 0 < rates.get(own.cutoff, 0) < 1
    }


def refuse_what_a_scale_dodges(rules: Sequence[Rule]) -> None:
    """When the fit chooses the scale, points have no size and the base is free."""
    for rule, beside in _at_scores(rules):
        declines = beside & {CatchBads, AcceptedBadRate}
        if Approve not in beside or (isinstance(rule, ApprovalRatio) and not declines):
            raise DataError(
                f"Under scale=\"fit\" the base is free, so the rule '{rule}' could be met by "
                "approving hardly anyone, or nearly all. Give it the cutoff "
                "rules.at_approval(share)."
            )
    for gap in (own for own in rules if type(own) is MeanGap):
        raise DataError(
            f"Under scale=\"fit\" the rule '{gap}' could be met by smaller points that rank just "
            'as before. State its limit in standard deviations, with unit="sd".'
        )
