"""What a card must achieve on the training rows. Scores at or above the cutoff are approved."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from lpscore.arrays import Floats
from lpscore.data.columns import as_categories
from lpscore.data.frames import find_column
from lpscore.data.values import key_of
from lpscore.errors import unknown_name
from lpscore.fitting.rows import Rows
from lpscore.fitting.rules.base import LinearRule, Rule
from lpscore.fitting.rules.model import RuleModel
from lpscore.fitting.rules.space import Space

# Some rows, and what approving each adds to a sum.
Part = tuple[Rows, Floats]
# A sum over parts, and the least that it may be.
Condition = tuple[Sequence[Part], float]


@dataclass(frozen=True, repr=False)
class Outcome(Rule):
    """Sums over the approved rows stay at or above their floors."""

    limit: float
    cutoff: float

    convex, reads_rows, limit_unit = False, True, 0.001

    def conditions(self, space: Space) -> list[Condition]:
        raise NotImplementedError

    def _conditions(self, space: Space) -> list[Condition]:
        return space.remember(id(self), lambda: (self, self.conditions(space)))[1]

    def slack_by_shift(self, space: Space, card: Floats, shifts: Floats) -> Floats:
        """The slack of a card with each of these numbers added to its base."""
        slacks = []
        for parts, floor in self._conditions(space):
            total = np.full(len(shifts), -floor, float)
            for rows, gains in parts:
                total += rows.passing(card, self.cutoff, shifts, gains)
            # No shortfall may hide in the tolerance that points have.
            slacks.append(np.where(total < -1e-12, np.minimum(total, -1e-5), total))
        return np.asarray(np.min(slacks, axis=0))

    def slack(self, space: Space, cards: Floats) -> Floats:
        return np.array([self.slack_by_shift(space, card, np.zeros(1))[0] for card in cards])

    def constrain(self, model: RuleModel) -> None:
        space = model.space
        if len(space.rows) > model.most_switched_rows:
            model.is_relaxed = True
            return
        for parts, floor in self._conditions(space):
            totals = []
            for rows, gains in parts:
                matrix = rows.matrix(np.arange(len(rows)), rows.width)
                switches = model.accepted(matrix, self.cutoff / space.step, id(rows))
                totals.append(model.total(gains * space.sample.total, switches))
            model.limit(str(self), *totals, lower=floor * space.sample.total)

    def tighten(self, model: RuleModel, x: Floats, caution: float = 0) -> None:
        """The sums' tangents at x, with the cutoff blurred so that they have a slope."""
        space, card = model.space, x[: model.space.layout.width]
        for parts, floor in self._conditions(space):
            value, slope, scale = 0.0, np.zeros(len(card)), 0.0
            for rows, gains in parts:
                above = rows.scores(card) - self.cutoff / space.step + space.whole / 2
                blur = max(above.std() / 6, float(np.abs(above).min()), 1e-3)
                bell = expit(above / blur) * expit(-above / blur) / blur
                value += float(gains @ (above >= 0))
                slope += rows.totals(gains * bell)
                scale += float(np.abs(gains) @ bell)
            # Far from the cutoff a tangent says little, so ask only for a bounded move.
            needed = min((floor - value) / max(scale, 1e-12) + caution * blur, 6 * blur)
            slope /= max(scale, 1e-12)
            model.limit(str(self), sparse.csr_array(slope[None]), lower=slope @ card + needed)


@dataclass(frozen=True, repr=False)
class CatchBads(Outcome):
    looser = (-1,)

    def describe(self) -> str:
        return f"at least {100 * self.limit:g}% of bads score under {self.cutoff:g}"

    def conditions(self, space: Space) -> list[Condition]:
        rows = space.rows
        return [([(rows, -rows.weights * rows.bad / space.sample.bads)], self.limit - 1)]


@dataclass(frozen=True, repr=False)
class Approve(Outcome):
    looser = (-1,)

    def describe(self) -> str:
        return f"at least {100 * self.limit:g}% are approved at {self.cutoff:g}"

    def conditions(self, space: Space) -> list[Condition]:
        return [([(space.rows, space.rows.weights / space.sample.total)], self.limit)]


@dataclass(frozen=True, repr=False)
class AcceptedBadRate(Outcome):
    looser = (1,)

    def describe(self) -> str:
        return f"at most {100 * self.limit:g}% of those approved at {self.cutoff:g} are bad"

    def conditions(self, space: Space) -> list[Condition]:
        rows = space.rows
        shares = rows.weights / space.sample.total
        return [
            ([(rows, shares * (self.limit - rows.bad))], 0),
            ([(rows, shares)], float(shares.min())),
        ]


@dataclass(frozen=True, repr=False)
class Groups(Rule):
    """A rule that compares two values of a column."""

    column: str
    first: Any
    second: Any

    def group_rows(self, space: Space) -> list[Rows]:
        return [
            space.remember((self.column, key_of(value)), partial(_group, space, self.column, value))
            for value in (self.first, self.second)
        ]


def _group(space: Space, name: str, value: Any) -> Rows:
    sample = space.sample
    column = as_categories(find_column(sample.frame, name))
    inside = np.array([key == key_of(value) for key in column.keys] + [False])[column.codes]
    if not inside.any():
        raise unknown_name(f"{name!r} has no category", str(value), column.labels)
    weights = None if sample.weights is None else sample.weights[inside]
    codes = [found[inside] for found in space.binning.codes]
    return Rows.of(codes, space.layout.sizes, sample.bad[inside], weights)


@dataclass(frozen=True, repr=False)
class ApprovalRatio(Groups, Outcome):
    looser = (-1,)

    def describe(self) -> str:
        return (
            f"at {self.cutoff:g}, {self.first!r} and {self.second!r} of {self.column} are each "
            f"approved at least {self.limit:g} times as often as the other"
        )

    def conditions(self, space: Space) -> list[Condition]:
        a, b = ((rows, rows.weights / rows.weights.sum()) for rows in self.group_rows(space))
        return [([one, (other[0], -self.limit * other[1])], 0) for one, other in ((a, b), (b, a))]


@dataclass(frozen=True, repr=False)
class MeanGap(Groups, LinearRule):
    limit: float

    looser = (1,)

    def describe(self) -> str:
        return (
            f"the mean scores of {self.first!r} and {self.second!r} of {self.column} "
            f"are within {self.limit:g} points"
        )

    def rows(self, space: Space) -> tuple[Any, float, float]:
        first, second = (rows.counts / rows.counts[0] for rows in self.group_rows(space))
        return (first - second)[None], -self.limit, self.limit


@dataclass(frozen=True, repr=False)
class Separation(LinearRule):
    """The goods' mean score is `limit` above the bads', or up to a step more for whole points."""

    limit: float

    def describe(self) -> str:
        return f"the objective's separation of {self.limit:g} points"

    def rows(self, space: Space) -> tuple[Any, float, float]:
        goods, bads = space.rows.class_means
        return (goods - bads)[None], self.limit, self.limit + space.whole * space.step
