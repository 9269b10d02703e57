"""What a card must achieve on the training rows. Scores at or above the cutoff are approved."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from lpscore.arrays import Flags, Floats
from lpscore.data.columns import as_categories
from lpscore.data.frames import find_column
from lpscore.data.values import key_of
from lpscore.data.weights import ByClass
from lpscore.errors import unknown_name
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.rows import Rows
from lpscore.fitting.rules.base import LinearRule, Rule
from lpscore.fitting.rules.model import RuleModel
from lpscore.fitting.rules.space import Space

# Some rows, and what approving each adds to a sum.
Part = tuple[AllRows, ByClass]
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
                own = rows.fetched
                switches = model.accepted(own.matrix(), self.cutoff / space.step, id(own))
                totals.append(model.total(own.weighted(gains) * space.sample.total, switches))
            model.limit(str(self), *totals, lower=floor * space.sample.total)

    def tighten(self, model: RuleModel, x: Floats, caution: float = 0) -> None:
        """The sums' tangents at x, with the cutoff blurred so that they have a slope."""
        space, card = model.space, x[: model.space.layout.width]
        for parts, floor in self._conditions(space):
            cutoff = self.cutoff / space.step - space.whole / 2
            values, slopes, scales, blurs = zip(
                *(_tangent(part, card, cutoff) for part in parts), strict=True
            )
            value, slope, scale, blur = sum(values), np.sum(slopes, axis=0), sum(scales), blurs[-1]
            # Far from the cutoff a tangent says little, so ask only for a bounded move.
            needed = min((floor - value) / max(scale, 1e-12) + caution * blur, 6 * blur)
            slope /= max(scale, 1e-12)
            model.limit(str(self), sparse.csr_array(slope[None]), lower=slope @ card + needed)


def _tangent(part: Part, card: Floats, cutoff: float) -> tuple[float, Floats, float, float]:
    """The sum, its slope, the size of that slope's terms, and how far the cutoff was blurred."""
    rows, gains = part

    def distances(own: Rows) -> tuple[float, float]:
        above = own.scores(card) - cutoff
        return float(own.weights @ above**2), float(np.abs(above).min(initial=np.inf))

    squares, nearest = np.transpose(rows.parts.each(distances))
    mean = rows.counts @ card / rows.counts[0] - cutoff
    blur = max(np.sqrt(abs(squares.sum() / rows.counts[0] - mean**2)) / 6, nearest.min(), 1e-3)

    def sums(own: Rows) -> tuple[float, Floats, float]:
        above, each = own.scores(card) - cutoff, own.weighted(gains)
        bell = expit(above / blur) * expit(-above / blur) / blur
        return float(each @ (above >= 0)), own.totals(each * bell), float(np.abs(each) @ bell)

    return *rows.parts.total(sums), blur


def _share_approved(space: Space, rows: AllRows, times: float = 1) -> Part:
    """Of the population that the rows stand for."""
    (good, bad), total = space.sample.factors, rows.totals(space.sample.factors)[0]
    return rows, (times * good / total, times * bad / total)


@dataclass(frozen=True, repr=False)
class CatchBads(Outcome):
    looser = (-1,)

    def describe(self) -> str:
        return f"at least {100 * self.limit:g}% of bads score under {self.cutoff:g}"

    def conditions(self, space: Space) -> list[Condition]:
        return [([(space.rows, (0, -1 / space.sample.bads))], self.limit - 1)]


@dataclass(frozen=True, repr=False)
class Approve(Outcome):
    looser = (-1,)

    def describe(self) -> str:
        return f"at least {100 * self.limit:g}% are approved at {self.cutoff:g}"

    def conditions(self, space: Space) -> list[Condition]:
        return [([_share_approved(space, space.rows)], self.limit)]


@dataclass(frozen=True, repr=False)
class AcceptedBadRate(Outcome):
    looser = (1,)

    def describe(self) -> str:
        return f"at most {100 * self.limit:g}% of those approved at {self.cutoff:g} are bad"

    def conditions(self, space: Space) -> list[Condition]:
        rows, (good, bad) = _share_approved(space, space.rows)
        lightest = min(rows.parts.each(lambda own: float(own.weights.min(initial=np.inf))))
        return [
            ([(rows, (self.limit * good, (self.limit - 1) * bad))], 0),
            ([(rows, (good, bad))], lightest * min(good, bad)),
        ]


@dataclass(frozen=True, repr=False)
class Groups(Rule):
    """A rule that compares two values of a column."""

    column: str
    first: Any
    second: Any

    def group_rows(self, space: Space) -> list[AllRows]:
        return [
            space.remember((self.column, key_of(value)), partial(_group, space, self.column, value))
            for value in (self.first, self.second)
        ]


def _group(space: Space, name: str, value: Any) -> AllRows:
    def is_inside(frame: pd.DataFrame) -> Flags:
        column = as_categories(find_column(frame, name))
        return np.array([key == key_of(value) for key in column.keys] + [False])[column.codes]

    rows = AllRows.of(space.sample, space.binning, is_inside)
    if not rows.stored:
        seen = space.sample.parts.each(lambda p: as_categories(find_column(p.frame, name)).peek())
        labels = dict.fromkeys(label for own in seen for label in own)
        raise unknown_name(f"{name!r} has no category", str(value), labels)
    return rows


@dataclass(frozen=True, repr=False)
class ApprovalRatio(Groups, Outcome):
    looser = (-1,)

    def describe(self) -> str:
        return (
            f"at {self.cutoff:g}, {self.first!r} and {self.second!r} of {self.column} are each "
            f"approved at least {self.limit:g} times as often as the other"
        )

    def conditions(self, space: Space) -> list[Condition]:
        return [
            ([_share_approved(space, one), _share_approved(space, other, -self.limit)], 0)
            for one, other in permutations(self.group_rows(space))
        ]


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
        first, second = (
            rows.totals(_share_approved(space, rows)[1]) for rows in self.group_rows(space)
        )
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
