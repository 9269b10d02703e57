"""Two samples counted by score band and by attribute, a part at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.card.column_bins import NumericBins
from lpscore.card.scorecard import Scorecard
from lpscore.data.dask_frames import only_columns, parts_of
from lpscore.data.frames import Table, beside, column_or_values, is_dask
from lpscore.data.histogram import Histogram, score_histogram
from lpscore.data.periods import in_time_order, read_times
from lpscore.data.weights import checked_weights, design_effect, meaning_of
from lpscore.errors import DataError
from lpscore.evaluation.scores import band_starts, needed_card
from lpscore.threads import in_threads

MOST_PERIODS = 1000  # Over 80 years of months: a column with more is not one of periods.


@dataclass(frozen=True)
class Shift:
    """One period's effective counts of the score or a characteristic, and the moves in points."""

    period: Any
    name: str
    labels: list[str]
    expected: Floats
    actual: Floats
    moved: Floats


@dataclass(frozen=True)
class _Counts:
    """A value from each period, then by period: the scores and each characteristic's counts."""

    times: pd.Series[Any] | None
    scores: list[Histogram]
    attributes: list[Floats]


def periods_of(values: pd.Series[Any]) -> tuple[Ints, list[Any]]:
    """Each row's period, and the periods in order. Dates are grouped by month."""
    codes, names = in_time_order(values, by_month=True)
    if len(names) > MOST_PERIODS:
        raise DataError(f"There are {len(names):,} periods, and the most is {MOST_PERIODS:,}.")
    return codes, names


def rows_by_period(when: Ints) -> list[Any]:
    """From each row's period."""
    order = np.argsort(when.astype(np.uint16), kind="stable")
    return np.split(order, np.bincount(when).cumsum())[:-1]


def _count(card: Scorecard, meaning: str, part: tuple[Any, ...]) -> _Counts:
    frame, weights, period = part
    if weights is not None:
        weights = checked_weights(beside(frame, len(frame), weights, "sample_weight"))
    codes = card.assigned(frame)
    scores, none = card.total(codes, len(frame)), np.zeros(len(frame), bool)
    members: list[Any] = [slice(None)]
    when, times = None, None
    if period is not None:
        when, _ = periods_of(values := read_times(column_or_values(frame, period, "period")))
        members = rows_by_period(when)
        times = values.iloc[[own[0] for own in members]]

    def tally(at: int) -> Floats:
        size = card.characteristics[at].bins.size + 1
        cells = codes[at] if when is None else when * size + codes[at]
        return np.bincount(cells, weights, len(members) * size).reshape(-1, size) * 1.0

    both = weights, weights**2 if weights is not None and meaning == "sampling" else weights
    histograms = [
        score_histogram(scores[own], none[own], *(w if w is None else w[own] for w in both))
        for own in members
    ]
    return _Counts(times, histograms, in_threads(tally, range(len(codes)), len(frame)))


def _merged(parts: Sequence[_Counts]) -> _Counts:
    scores = [own for part in parts for own in part.scores]
    when: Ints = np.zeros(len(scores), np.intp)
    times = None
    if parts[0].times is not None:
        when = periods_of(every := pd.concat([p.times for p in parts if p.times is not None]))[0]
        times = every.iloc[np.unique(when, return_index=True)[1]]
    members = [np.flatnonzero(when == at) for at in np.unique(when)]
    stacks = map(np.concatenate, zip(*(part.attributes for part in parts), strict=True))
    return _Counts(
        times,
        [Histogram.merged([scores[at] for at in own]) for own in members],
        [np.array([s[own].sum(axis=0) for own in members]).reshape(-1, s.shape[1]) for s in stacks],
    )


def _counted(card: Scorecard, table: Table, weights: Any, meaning: str, period: Any) -> _Counts:
    if is_dask(table):
        table = only_columns(table, card.columns + [period] * isinstance(period, str))
    parts = parts_of(table, sample_weight=weights, period=period)
    counts = parts.merged(partial(_count, card, meaning), _merged)
    if not any(own.counts.any() for own in counts.scores):
        raise DataError("Stability needs rows, with weight, in both of the samples.")
    return counts


def shifts(
    model: Any,
    reference: Table,
    recent: Table,
    weights: tuple[Any, Any],
    meaning: str | None,
    period: Any,
    bands: int,
) -> Iterator[Shift]:
    """The score's and then each characteristic's, for each period that has rows."""
    card, meaning = needed_card(model), meaning_of(meaning, model)
    old = _counted(card, reference, weights[0], meaning, None)
    new = _counted(card, recent, weights[1], meaning, period)
    values, counts = old.scores[0].values, old.scores[0].counts[:, 0]
    # A reference with one score needs a band on either side of it.
    edges = (
        values[band_starts(counts, bands)][1:] if len(values) > 1 else values + np.array([0, 1e-6])
    )
    bins = NumericBins(name="score", edges=tuple(map(float, edges)))

    def banded(scores: Histogram) -> tuple[Floats, Floats]:
        band, counts = bins.assign_numbers(scores.values.astype(float)), scores.counts[:, 0]
        rows, points = (np.bincount(band, n, bins.size) for n in (counts, counts * scores.values))
        return rows, points

    for at, label in enumerate([None] if new.times is None else periods_of(new.times)[1]):
        if not new.scores[at].counts.any():
            continue
        histograms = old.scores[0], new.scores[at]
        effects = [design_effect(*own.counts[:, [2, 0]].sum(axis=0)) for own in histograms]
        yield _shift(label, "score", bins.labels(), effects, *map(banded, histograms))
        for c, before, after in zip(
            card.characteristics, old.attributes, new.attributes, strict=True
        ):
            points = c.lookup
            both = [(own, own * points) for own in (before[0], after[at])]
            yield _shift(label, c.name, [*c.bins.labels(), "(unseen)"], effects, *both)


def _shift(
    period: Any,
    name: str,
    labels: list[str],
    effects: list[float],
    old: tuple[Floats, Floats],
    new: tuple[Floats, Floats],
) -> Shift:
    """From each sample's design effect, and its rows and total points by attribute."""
    centre = old[1].sum() / old[0].sum()
    before, after = ((points - centre * rows) / rows.sum() for rows, points in (old, new))
    return Shift(period, name, labels, old[0] / effects[0], new[0] / effects[1], after - before)
