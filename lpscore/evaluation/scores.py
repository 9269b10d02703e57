"""Goods and bads at each distinct score, from which every metric follows."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from lpscore.arrays import Floats, Ints
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.card.unseen import IS_QUIET, Tally, allow_unseen, check_unseen, count_unseen
from lpscore.checks import check_number
from lpscore.data.columns import as_numbers
from lpscore.data.dask_frames import only_columns
from lpscore.data.dask_sample import read_any_sample
from lpscore.data.frames import Table, as_frame, column_or_values, is_dask
from lpscore.data.histogram import Histogram, by_score, score_histogram
from lpscore.data.sample import Sample, read_outcome, read_sample
from lpscore.data.weights import ByClass, design_effect, rate_effect
from lpscore.errors import DataError
from lpscore.estimator import TableEstimator
from lpscore.parts import added

LEAST_PROBABILITY = 1e-15  # A float can still tell 1 less this from 1, so logs stay finite.


@dataclass(frozen=True)
class ScoreCounts:
    """The weight of goods and of bads at each score, lowest score first.

    `variances` has what the goods and the bads at each score add to the variance of a total. It is
    None where they are counts of rows.
    """

    scores: Floats
    goods: Floats
    bads: Floats
    variances: tuple[Floats, Floats] | None = None

    @classmethod
    def of(cls, scores: Floats, sample: Sample) -> tuple[ScoreCounts, Ints]:
        """Count a sample's rows by score. Also gives each row's place among the scores."""
        is_plain = sample.weights is None and sample.variances is None
        weights = [None] if is_plain else [sample.weights, sample.variances]
        distinct, counts, place = by_score(scores, sample.bad, *weights)
        return cls.from_table(distinct, counts), place

    @classmethod
    def from_table(cls, scores: Floats, counts: Floats) -> ScoreCounts:
        goods, bads, *variances = counts.T.copy()
        return cls(scores, goods, bads, (variances[0], variances[1]) if variances else None)

    @property
    def class_variances(self) -> tuple[Floats, Floats]:
        return self.variances or (self.goods, self.bads)

    @cached_property
    def design_effects(self) -> ByClass:
        """The weight that one observation's worth of goods has, and of bads."""
        goods, bads = (float(own.sum()) for own in self.class_variances)
        return design_effect(goods, self.all_goods), design_effect(bads, self.all_bads)

    @cached_property
    def all_goods(self) -> float:
        return float(self.goods.sum())

    @cached_property
    def all_bads(self) -> float:
        return float(self.bads.sum())

    @cached_property
    def goods_up_to(self) -> Floats:
        """The share of goods at or below each score."""
        return np.asarray(self.goods.cumsum() / self.all_goods)

    @cached_property
    def bads_up_to(self) -> Floats:
        """The share of bads at or below each score."""
        return np.asarray(self.bads.cumsum() / self.all_bads)

    @cached_property
    def ks_at(self) -> int:
        """The place among the scores at which KS is measured."""
        return int(np.abs(self.bads_up_to - self.goods_up_to).argmax())

    @cached_property
    def bads_outranked(self) -> Floats:
        """The share of bads that a good with each score beats, a tie counting half."""
        return np.asarray(self.bads_up_to - self.bads * (0.5 / self.all_bads))

    @cached_property
    def goods_outranking(self) -> Floats:
        """The share of goods that beat a bad with each score, a tie counting half."""
        return np.asarray(1 - self.goods_up_to + self.goods * (0.5 / self.all_goods))

    @cached_property
    def auc(self) -> float:
        return float(self.goods @ self.bads_outranked) / self.all_goods

    @cached_property
    def auc_variance(self) -> float:
        """DeLong's."""
        return self.variance_of_means(
            self.bads_outranked - self.auc, self.goods_outranking - self.auc
        )

    def variance_of_means(self, for_goods: Floats, for_bads: Floats) -> float:
        """Of a mean over the goods plus one over the bads, from each score's distance to them."""
        classes = zip(
            (for_goods, for_bads), (self.goods, self.bads), self.class_variances, strict=True
        )
        return sum(variance_of_mean(*own) for own in classes)

    @cached_property
    def rows(self) -> Floats:
        return self.goods + self.bads

    @property
    def total(self) -> float:
        return self.all_goods + self.all_bads

    def top(self, approved: float) -> Floats:
        """The share of each score's rows that is approved, for this many in all."""
        above = self.rows[::-1].cumsum()[::-1] - self.rows
        return np.asarray(np.clip((approved - above) / self.rows, 0, 1).round(9))

    def band_starts(self, count: int) -> Ints:
        """Where each of at most `count` bands of about equal weight starts."""
        return band_starts(self.rows, count)

    def pooled(self, starts: Ints) -> ScoreCounts:
        """A score for each run of them, which is its lowest."""
        goods, bads, *rest = (
            np.add.reduceat(own, starts) for own in (self.goods, self.bads, *(self.variances or ()))
        )
        return ScoreCounts(self.scores[starts], goods, bads, (rest[0], rest[1]) if rest else None)

    def rate_effects(self, rates: Floats) -> Floats:
        """The weight of one observation's worth of evidence on the bad rate at each score."""
        (goods, bads), effects = self.class_variances, self.design_effects
        # Weights may be larger at some scores, as amounts are.
        sizes = (goods / effects[0] + bads / effects[1]) / np.where(self.rows, self.rows, np.nan)
        return np.asarray(rate_effect(effects, rates) * sizes)

    def band_effects(self, count: int, rates: Floats) -> Floats:
        return self.pooled(self.band_starts(count)).rate_effects(rates)

    def p_values(self, rates: Floats) -> Floats:
        """Of a two-sided binomial test that each score has this bad rate. NaN if it has no rows."""
        effects = self.rate_effects(rates)
        goods, bads = self.goods / effects, self.bads / effects
        tail = np.minimum(binomial_tail(bads, goods, rates), binomial_tail(goods, bads, 1 - rates))
        return np.asarray(np.minimum(2 * tail, 1) + 0 * effects)

    def coarsened(self, most: int) -> ScoreCounts:
        """At most this many scores, each the mean of a band."""
        if len(self.scores) <= most:
            return self
        starts = self.band_starts(most)
        goods, bads, sums = (
            np.add.reduceat(n, starts) for n in (self.goods, self.bads, self.rows * self.scores)
        )
        return ScoreCounts(sums / (goods + bads), goods, bads)


def binomial_tail(events: Floats, others: Floats, p: Floats) -> Floats:
    """The binomial chance of this many events or more, for counts that need not be whole."""
    tail = special.betainc(np.maximum(events, 1e-9), others + 1, p)
    return np.asarray(np.where(events > 0, tail, 1))


def variance_of_mean(distances: Floats, weights: Floats, variances: Floats) -> float:
    """Of a weighted mean, from the values' distances to it."""
    total = float(weights.sum())
    size = total / design_effect(float(variances.sum()), total)
    return float(variances @ distances**2) / total**2 * size / max(size - 1, 1)


def band_starts(weights: Floats, count: int) -> Ints:
    """Cut a run of weights into at most `count` bands that are about equal."""
    check_number("The number of bands", count, 1, whole=True)
    running = weights.cumsum()
    starts = np.searchsorted(running - weights / 2, running[-1] * np.arange(count) / count)
    return np.unique(starts[starts < len(weights)])


def card_of(model: Any) -> Any:
    """The card, if this is one or a fitted estimator that has one."""
    card = getattr(model, "card_", model)
    return card if isinstance(card, Scorecard) else None


def needed_card(model: Any) -> Scorecard:
    """The card, which this must be or have."""
    card: Scorecard | None = card_of(model)
    if card is None:
        raise ValueError(
            f"This needs a Scorecard or a fitted estimator; got {type(model).__name__}."
        )
    return card


def refuse_shares(model: Any) -> None:
    """For work that counts goods and bads."""
    if isinstance(model, Scorecard | TableEstimator) and model.outcome == "share":
        raise DataError(
            "This is for good and bad outcomes, and the model is for a share. Measure that with "
            "evaluate_shares, report or stability, and tune it with scikit-learn's tools."
        )


def scores_of(
    model: Any, frame: pd.DataFrame, bad_label: object = None
) -> tuple[Floats, Scale | None]:
    """Scores, higher being safer, from a card, a classifier, a column's name or values."""
    if (card := card_of(model)) is not None:
        return card.score(frame).to_numpy(), card.scale
    if hasattr(model, "fit"):
        return _classifier_scores(model, frame, bad_label)
    column = column_or_values(frame, model, "scores")
    scores = column.to_numpy() if column.dtype == np.int64 else as_numbers(column)
    if missing := int((~np.isfinite(scores)).sum()):
        raise DataError(f"The scores {column.name!r} are missing or infinite in {missing:,} rows.")
    return scores, None


def _classifier_scores(
    model: Any, frame: pd.DataFrame, bad_label: object
) -> tuple[Floats, Scale | None]:
    if not hasattr(model, "classes_"):
        raise ValueError(
            f"This {type(model).__name__} is not fitted. Fit it, or compare with cv=5."
        )
    names = getattr(model, "feature_names_in_", None)
    inputs = frame if names is None else frame[list(names)]
    first_is_bad = bool(read_outcome(pd.Series(model.classes_, name="y"), bad_label)[0][0])
    if not hasattr(model, "predict_proba"):
        return model.decision_function(inputs) * (1 if first_is_bad else -1), None
    p = model.predict_proba(inputs)[:, int(not first_is_bad)].astype(float)
    p = np.clip(p, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return np.log((1 - p) / p), Scale.from_line(0, 1)


def scored_sample(
    model: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    bad_label: object,
    meaning: str = "sampling",
) -> tuple[Sample, Floats, Scale | None]:
    """The checked sample, its rows' scores, and their scale if they have one."""
    refuse_shares(model)
    card = card_of(model)
    bad_label = card.bad_label if bad_label is None and card else bad_label
    sample = read_sample(X, y, sample_weight, bad_label, meaning)
    if card or isinstance(model, str) or hasattr(model, "fit"):
        return sample, *scores_of(model, sample.frame, sample.bad_label)
    return sample, scores_of(model, as_frame(X))[0][sample.kept], None


def counted_scores(
    model: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    bad_label: object,
    meaning: str,
) -> tuple[ScoreCounts, Scale | None]:
    """The goods and bads at each score, and the scale. Takes a Dask frame too."""
    if not is_dask(X):
        sample, scores, scale = scored_sample(model, X, y, sample_weight, bad_label, meaning)
        return ScoreCounts.of(scores, sample)[0], scale
    refuse_shares(model)
    if is_dask(model):
        X, model = model.to_frame("scores"), "scores"
    card = None if isinstance(model, str) else needed_card(model)
    bad_label = card.bad_label if bad_label is None and card else bad_label
    X = only_columns(X, card.columns if card else [model])
    # Workers get the card or the name, and never a whole estimator.
    name = model if card is None else None

    def count(part: Sample) -> tuple[Histogram, Tally]:
        unseen: Tally = Counter()
        if card is None:
            scores = scores_of(name, part.frame)[0]
        else:
            codes = card.assigned(part.frame)
            scores = card.total(codes, part.rows)
            unseen = count_unseen(card.characteristics, part.frame, codes)
        return score_histogram(scores, part.bad, part.weights, part.variances), unseen

    found, unseen = read_any_sample(X, y, sample_weight, bad_label, meaning).parts.merged(
        count, lambda own: (Histogram.merged([h for h, _ in own]), added([n for _, n in own]))
    )
    if card:
        check_unseen(card.characteristics, unseen, 3)
    return ScoreCounts.from_table(found.values, found.counts), card.scale if card else None


@contextmanager
def quietly_unseen(wanted: bool = True) -> Iterator[None]:
    """A fold's test rows may hold what its training rows lack, which is no news."""
    with IS_QUIET.set(wanted or IS_QUIET.get()), allow_unseen(wanted):
        yield
