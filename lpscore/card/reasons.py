"""What each attribute costs an applicant, and the reasons that cost most.

Scoring and every export rank reasons by one `Ranking`, so they agree even on ties.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.card.characteristic import Characteristic
from lpscore.card.lines import LineBins
from lpscore.checks import check_choice, check_number
from lpscore.threads import blocks, in_threads

MOST_REASONS = 1000
# Losses are ranked as whole numbers of these parts of a point, which every engine adds exactly.
PARTS_OF_A_POINT = 1e9
BASELINES = ("average", "best")


def baseline(c: Characteristic, against: str) -> float:
    """The points from which a loss is measured. Without counts, attributes weigh the same."""
    check_choice("against", against, BASELINES)
    active = slice(c.bins.idle)
    if against == "best":
        return max(c.points[active])
    if c.goods is None or c.bads is None or not sum(counts := np.add(c.goods, c.bads)[active]):
        return round(float(np.mean(c.points[active])), 9)
    return round(float(np.average(c.points[active], weights=counts)), 9)


def losses(c: Characteristic, against: str) -> Floats:
    """What each attribute, and then an unseen value, costs. A gain is negative."""
    lost = baseline(c, against) - c.lookup
    lost[never_reasons(c, against)] = 0
    return np.asarray(lost.round(9))


def never_reasons(c: Characteristic, against: str) -> list[int]:
    """The attributes whose distance from the baseline is not counted.

    Some points are a guess, and another segment's are not the applicant's. Nor can an applicant be
    faulted for the best regular points, or for a code or a gap that does as well as the average.
    """
    points, ordinary = np.array(c.points), c.bins.ordinary
    is_blameless = (points - baseline(c, "average")).round(9) >= 0
    is_blameless[ordinary] = False
    # A lone interval beside "no record" is not the best of several: it is having a record.
    if len(ordinary) > 1:
        is_blameless |= points >= points[ordinary].max()
    spared = np.flatnonzero(is_blameless & (points < baseline(c, against))).tolist()
    return [code for code in (c.bins.idle, *c.bins.unproven, *spared) if code is not None]


def reason_codes(c: Characteristic) -> list[str]:
    """The code of each attribute, and then of an unseen value."""
    return _filled(c, c.attribute_codes, c.reason_code)


def wordings(c: Characteristic) -> list[str]:
    """The wording of each attribute, and then of an unseen value."""
    # A line that earns points is a reason for those of whom it is not true.
    is_bare = isinstance(c.bins, LineBins) and not (c.attribute_reasons or c.reason)
    return _filled(c, [f"not: {c.name}", None] if is_bare else c.attribute_reasons, c.reason)


def _filled(c: Characteristic, own: Sequence[str | None] | None, shared: str | None) -> list[str]:
    return [text or shared or c.name for text in (*(own or [None] * c.bins.size), None)]


@dataclass(frozen=True)
class Source:
    """A characteristic or a knock-out: the loss, the code and the text of each attribute."""

    losses: Floats
    codes: list[str]
    texts: list[str]

    @classmethod
    def of(cls, c: Characteristic, against: str, as_codes: bool) -> Source:
        codes, lost = reason_codes(c), np.rint(losses(c, against) * PARTS_OF_A_POINT)
        return cls(lost, codes, codes if as_codes else wordings(c))


@dataclass(frozen=True)
class Reason:
    """One code. A row's loss is the sum of those of its attributes that have the code."""

    code: str
    # By the source's place. An attribute that has another code loses nothing here.
    losses: dict[int, Floats]

    @cached_property
    def leads(self) -> list[tuple[int, int]]:
        """Each source and attribute that loses, most first. A row's first gives it its text."""
        losing = [(at, int(k)) for at, own in self.losses.items() for k in np.flatnonzero(own > 0)]
        return sorted(losing, key=lambda lead: -self.losses[lead[0]][lead[1]])


@dataclass(frozen=True)
class Ranking:
    """Gives the `top` reasons by their loss. Of equal ones, the earlier in `reasons` is first."""

    sources: Sequence[Source]
    top: int

    @classmethod
    def of(
        cls, characteristics: Sequence[Characteristic], top: int, against: str, as_codes: bool
    ) -> Ranking:
        check_number("reasons", top, 0, MOST_REASONS, whole=True)
        check_choice("against", against, BASELINES)
        return cls([Source.of(c, against, as_codes) for c in characteristics], top)

    @property
    def names(self) -> list[str]:
        return [f"reason_{rank}" for rank in range(1, self.top + 1)]

    @cached_property
    def reasons(self) -> list[Reason]:
        """Those that can be given, in the order in which their codes first appear."""
        by_code: dict[str, dict[int, Floats]] = {}
        for at, source in enumerate(self.sources if self.top else ()):
            for code in dict.fromkeys(source.codes):
                has_code = [own == code for own in source.codes]
                by_code.setdefault(code, {})[at] = np.where(has_code, source.losses, 0)
        found = (Reason(code, own) for code, own in by_code.items())
        return [reason for reason in found if reason.leads]

    @cached_property
    def _by_attribute(self) -> list[list[tuple[int | None, float, str]]]:
        """For each source's attributes: the reason's place, the loss and the text."""
        places = {reason.code: place for place, reason in enumerate(self.reasons)}
        return [
            list(zip(map(places.get, own.codes), own.losses.tolist(), own.texts, strict=True))
            for own in self.sources
        ]

    def of_one(self, attributes: Sequence[int]) -> list[str]:
        """One row's reasons, from its attribute in each source."""
        totals: dict[int, float] = {}
        leads: dict[int, tuple[float, str]] = {}
        for listed, attribute in zip(self._by_attribute, attributes, strict=True):
            place, loss, text = listed[attribute]
            if place is not None:
                totals[place] = totals.get(place, 0) + loss
                if place not in leads or loss > leads[place][0]:
                    leads[place] = loss, text
        ranked = sorted((-total, place) for place, total in totals.items() if total > 0)
        return [leads[place][1] for _, place in ranked[: self.top]]

    def of_rows(self, attributes: list[Ints], rows: int) -> dict[str, Any]:
        """A categorical column for each rank, empty where fewer reasons cost points."""
        texts = np.array([text for source in self.sources for text in source.texts], object)
        starts = np.cumsum([0, *(len(source.texts) for source in self.sources)])
        cases = [_cases(reason, attributes, starts) for reason in self.reasons]
        # Every case of every reason gets a rank, so each row needs only its few smallest ranks.
        lost = np.concatenate([[], *(own for _, own, _ in cases)])
        leads = np.concatenate([np.empty(0, np.intp), *(own for _, _, own in cases)])
        order, sizes = np.argsort(-lost, kind="stable"), [len(own) for _, own, _ in cases]
        ranks = np.split(order.argsort().astype(np.min_scalar_type(len(lost))), np.cumsum(sizes))
        best = np.full((self.top, rows), len(lost), ranks[0].dtype)

        def rank(block: slice) -> None:
            for own, (found, _, _) in zip(ranks, cases, strict=False):
                new = own.take(found[block])
                for held in best[:, block]:
                    held[:], new = np.minimum(held, new), np.maximum(held, new)

        in_threads(rank, blocks(rows), rows)
        numbers, distinct = pd.factorize(texts)
        by_rank = np.append(np.where(lost > 0, numbers[leads], -1)[order], -1)
        by_rank = by_rank.astype(np.min_scalar_type(-1 - len(distinct)))
        return {
            name: pd.Categorical.from_codes(by_rank.take(held), pd.Index(distinct))
            for name, held in zip(self.names, best, strict=True)
        }


def _cases(reason: Reason, attributes: list[Ints], starts: Ints) -> tuple[Ints, Floats, Ints]:
    """Each row's case, then for each case the summed loss and the attribute that lost most.

    That attribute is counted through all the sources, each of which begins at its `starts`.
    """
    if len(reason.losses) == 1:
        ((at, own),) = reason.losses.items()
        return attributes[at], own, starts[at] + np.arange(len(own))
    case = np.zeros(len(attributes[0]), np.intp)
    for at, own in reason.losses.items():
        case = pd.factorize(case * len(own) + attributes[at])[0]
    example = np.zeros(case.max(initial=-1) + 1, np.intp)
    example[case] = np.arange(len(case))
    lost = np.array([own[attributes[at][example]] for at, own in reason.losses.items()])
    counted = np.array([starts[at] + attributes[at][example] for at in reason.losses])
    return case, lost.sum(axis=0), counted[lost.argmax(axis=0), np.arange(len(example))]
