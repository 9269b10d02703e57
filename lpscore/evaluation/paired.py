"""Gini over folds, and paired intervals for the difference between two models."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.data.sample import Sample
from lpscore.evaluation.metrics import Z_95
from lpscore.evaluation.scores import ScoreCounts, scored_sample, variance_of_mean


@dataclass(frozen=True)
class Placed:
    """One test set's AUC, and each row's part in it: the share of the other class that it beats."""

    auc: float
    placements: Floats
    bad: Flags
    weights: Floats | None
    variances: Floats | None

    @classmethod
    def of(cls, sample: Sample, scores: Floats) -> Placed:
        counts, place = ScoreCounts.of(scores, sample)
        placements = np.where(
            sample.bad, counts.goods_outranking[place], counts.bads_outranked[place]
        )
        return cls(counts.auc, placements, sample.bad, sample.weights, sample.variances)

    @classmethod
    def under(
        cls, model: Any, rows: Sequence[Any], bad_label: Any, meaning: str = "sampling"
    ) -> Placed:
        """By a model's scores on X, y and the weights."""
        X, y, weights = rows
        return cls.of(*scored_sample(model, X, y, weights, bad_label, meaning)[:2])

    def variance(self, other: Placed | None = None) -> float:
        """DeLong's variance of the AUC, or of its difference from another on the same rows."""
        away = self.placements - self.auc - (0 if other is None else other.placements - other.auc)
        weights = np.ones(len(away)) if self.weights is None else self.weights
        variances = np.ones(len(away)) if self.variances is None else self.variances
        classes = ~self.bad, self.bad
        return sum(variance_of_mean(away[own], weights[own], variances[own]) for own in classes)


def gini_interval(
    folds: Sequence[Placed], others: Sequence[Placed] | None = None, overlap: float = 1
) -> tuple[float, float, float]:
    """The mean Gini over folds, or its lead over `others`, and its 95% interval.

    The interval covers the chance in the test rows. `overlap` is how often each is tested.
    """
    pairs = list(zip_longest(folds, others or ()))
    leads = [own.auc - (0.5 if other is None else other.auc) for own, other in pairs]
    variance = overlap * sum(own.variance(other) for own, other in pairs)
    value = 2 * float(np.mean(leads))
    reach = 2 * Z_95 * float(np.sqrt(variance)) / len(pairs)
    return value, value - reach, value + reach


def overlap_of(splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """How many test sets a tested row is in, on average."""
    times = np.bincount(np.concatenate([test for _, test in splits]))
    return float((times**2).sum() / times.sum())
