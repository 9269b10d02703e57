"""Samples that are assigned and scored once, for all the tables and findings that read them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.data.frames import find_column
from lpscore.data.sample import Sample, read_sample
from lpscore.errors import DataError
from lpscore.evaluation.metrics import Evaluation
from lpscore.evaluation.scores import ScoreCounts, band_starts
from lpscore.lifecycle.shifts import periods_of, rows_by_period
from lpscore.threads import in_threads

# By name, each as (X, y) or (X, y, sample_weight).
type Samples = Mapping[str, tuple[Any, ...]]


class Tally(NamedTuple):
    """One characteristic's attributes, and then its unseen values, in place of scores.

    `expected` are the bads on the card's scale, and `refitted` those on the sample's own.
    """

    counts: ScoreCounts
    expected: Floats
    refitted: Floats


@dataclass(frozen=True, eq=False)
class Scored:
    """A sample's rows on a card. `scale` is the card's, or else the first sample's."""

    name: str
    card: Scorecard
    sample: Sample
    codes: list[Ints]
    scores: Floats
    scale: Scale | None

    @cached_property
    def _placed(self) -> tuple[ScoreCounts, Ints]:
        return ScoreCounts.of(self.scores, self.sample)

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation(self._placed[0], self.card.scale)

    @property
    def has_both_classes(self) -> bool:
        return min(self.sample.class_rows) > 0

    @cached_property
    def tallies(self) -> list[Tally]:
        (counts, place), sample = self._placed, self.sample
        stated = self.scale or self.evaluation.fitted_scale
        refitted = self.evaluation.fitted_scale if self.has_both_classes else stated
        weights = 1 if sample.weights is None else sample.weights
        risks = [own.probability(counts.scores)[place] * weights for own in (stated, refitted)]
        of_variances = replace(sample, weights=sample.variances)

        def tally(at: int) -> Tally:
            codes, size = (
                self.codes[at].astype(np.intp),
                self.card.characteristics[at].bins.size + 1,
            )
            is_plain = sample.weights is None and sample.variances is None
            variances = None if is_plain else of_variances.count(codes, size)
            own = ScoreCounts(np.arange(size) * 1.0, *sample.count(codes, size), variances)
            return Tally(own, *(np.bincount(codes, risk, size) for risk in risks))

        return in_threads(tally, range(len(self.codes)), sample.rows)

    @cached_property
    def points(self) -> Floats:
        """A line for each characteristic, less its mean. Single precision halves the memory."""
        points = np.empty((len(self.codes), self.sample.rows), np.float32)
        for at, (c, tally) in enumerate(zip(self.card.characteristics, self.tallies, strict=True)):
            centred = c.lookup - np.average(c.lookup, weights=tally.counts.rows)
            centred.astype(np.float32).take(self.codes[at], out=points[at], mode="clip")
        return points

    def only(self, rows: Ints, name: str) -> Self:
        """Some of the rows, without their frame."""
        fields = ("bad", "weights", "variances", "applicants")
        cut = {key: own[rows] for key in fields if (own := getattr(self.sample, key)) is not None}
        sample = replace(self.sample, frame=pd.DataFrame(), **cut)
        codes = [own[rows] for own in self.codes]
        return replace(self, name=name, sample=sample, codes=codes, scores=self.scores[rows])

    def by_period(self, column: str, most: int | None = None) -> list[Self]:
        """In order of time. To keep within `most`, neighbours are pooled into like sizes."""
        when, names = periods_of(find_column(self.sample.frame, column))
        members = rows_by_period(when)
        is_few = most is None or len(names) <= most
        firsts = (
            np.arange(len(names)) if is_few else band_starts(np.bincount(when) * 1.0, most or 1)
        )
        lasts = np.append(firsts[1:], len(names)) - 1
        return [
            self.only(
                np.concatenate(members[a : b + 1]),
                str(names[a]) if a == b else f"{names[a]} to {names[b]}",
            )
            for a, b in zip(firsts.tolist(), lasts.tolist(), strict=True)
        ]


def with_weights(samples: Samples) -> dict[str, tuple[Any, Any, Any]]:
    """Each sample as X, y and its weights or None."""
    if not isinstance(samples, Mapping) or not all(
        isinstance(data, tuple | list) and len(data) in (2, 3) for data in samples.values()
    ):
        raise ValueError(
            'Each sample must be (X, y) or (X, y, weights), under a name: {"training": (X, y)}.'
        )
    return {name: (X, y, rest[0] if rest else None) for name, (X, y, *rest) in samples.items()}


def scored_samples(card: Scorecard, samples: Samples, meaning: str) -> list[Scored]:
    found: list[Scored] = []
    for name, (X, y, weights) in with_weights(samples).items():
        try:
            sample = read_sample(X, y, weights, card.bad_label, meaning)
            codes = card.attributes(sample.frame)
        except DataError as error:
            raise DataError(f"In the sample {name!r}: {error}") from None
        own = Scored(str(name), card, sample, codes, card.total(codes, sample.rows), card.scale)
        if card.scale is None:
            own = replace(own, scale=(found[0] if found else own).evaluation.fitted_scale)
        found.append(own)
    return found


def stacked(tables: Mapping[Scored, Mapping[str, pd.DataFrame]], by_period: bool) -> pd.DataFrame:
    """Each sample's tables by period as one, which starts with those two columns."""
    if not tables:
        raise ValueError("This needs at least one sample.")
    named = {(own.name, when): table for own in tables for when, table in tables[own].items()}
    whole = pd.concat(named, names=["sample", "period"]).reset_index(["sample", "period"])
    return whole.drop(columns=[] if by_period else "period").reset_index(drop=True)
