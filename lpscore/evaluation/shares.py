"""How well a card predicts a share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpscore.arrays import Floats
from lpscore.card.scorecard import Scorecard
from lpscore.data.frames import Table
from lpscore.data.shares import read_shares
from lpscore.data.weights import Weights, meaning_of
from lpscore.evaluation.metrics import Z_95
from lpscore.evaluation.scores import band_starts, card_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class ShareEvaluation:
    """The measures of a card for a share on one sample. All are weighted.

    Attributes
    ----------
    r_squared : float
        The part of the shares' variance that the expected shares explain.
    mean_error : float
        The mean distance between a share and its expected share.
    bias : float
        The mean expected share less the mean share.
    rank_correlation : float
        Spearman's, between the two.
    """

    _scores: Floats
    _expected: Floats
    _shares: Floats
    _weights: Weights

    @classmethod
    def of(
        cls, card: Scorecard, X: Table, y: Any, sample_weight: Any, meaning: str
    ) -> ShareEvaluation:
        """Score a sample.

        :meta private:
        """
        frame, shares, weights = read_shares(X, y, sample_weight, meaning)
        scores = card.score(frame).to_numpy()
        return cls(scores, card.needed_scale.probability(scores), shares, weights)

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self._weights.given))

    @property
    def r_squared(self) -> float:
        variance = self._mean((self._shares - self._mean(self._shares)) ** 2)
        return (
            1 - self._mean((self._shares - self._expected) ** 2) / variance if variance else np.nan
        )

    @property
    def mean_error(self) -> float:
        return self._mean(np.abs(self._expected - self._shares))

    @property
    def bias(self) -> float:
        return self._mean(self._expected - self._shares)

    @property
    def rank_correlation(self) -> float:
        one, other = (self._centred_ranks(own) for own in (-self._scores, self._shares))
        size = np.sqrt(self._mean(one**2) * self._mean(other**2))
        return float(self._mean(one * other) / size) if size > 1e-12 else np.nan

    def _centred_ranks(self, values: Floats) -> Floats:
        places = np.unique(values, return_inverse=True)[1]
        counts = np.bincount(places, self._weights.given)
        return np.asarray((counts.cumsum() - counts / 2)[places] / counts.sum() - 0.5)

    def summary(self) -> pd.DataFrame:
        """List the measures.

        Returns
        -------
        pandas.DataFrame
            The `value` of each, after the rows' `count` and their `mean_share`.
        """
        values = {"count": self._weights.given.sum(), "mean_share": self._mean(self._shares)}
        names = ("r_squared", "mean_error", "bias", "rank_correlation")
        return pd.Series(values | {name: getattr(self, name) for name in names}).to_frame("value")

    def bands(self, count: int = 10) -> pd.DataFrame:
        """Compare the mean share with the expected one, in bands of scores.

        Parameters
        ----------
        count : int, default 10
            The most bands. They hold about equal weight, and do not part tied scores.

        Returns
        -------
        pandas.DataFrame
            A row for each band, lowest scores first: its `lowest` and `highest` score, its `count`,
            its `expected_share`, and its `mean_share` with a 95% interval from `low` to `high`.
        """
        given = self._weights.given
        distinct, places = np.unique(self._scores, return_inverse=True)
        starts = band_starts(np.bincount(places, given), count)
        band = np.searchsorted(starts, places, "right") - 1
        counts = np.bincount(band, given)
        expected, means = (
            np.bincount(band, given * v) / counts for v in (self._expected, self._shares)
        )
        squares = np.bincount(band, self._weights.variances * (self._shares - means[band]) ** 2)
        margin = Z_95 * np.sqrt(squares) / counts
        columns = {
            "lowest": distinct[starts],
            "highest": distinct[np.append(starts[1:], len(distinct)) - 1],
            "count": counts,
            "expected_share": expected,
            "mean_share": means,
            "low": (means - margin).clip(0),
            "high": (means + margin).clip(max=1),
        }
        return pd.DataFrame(columns)

    def plot(self) -> Figure:
        """Plot the calibration by band, and the shares of the lowest and the highest scores.

        Returns
        -------
        matplotlib.figure.Figure
            Two panels.
        """
        from lpscore.reporting.performance_plots import plot_shares

        return plot_shares(self.bands(), self._scores, self._shares, self._weights.given)

    def __repr__(self) -> str:
        return (
            f"R-squared {self.r_squared:.4f}, mean error {self.mean_error:.4f}, "
            f"rank correlation {self.rank_correlation:.4f}"
        )


def evaluate_shares(
    card: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    weights: str | None = None,
) -> ShareEvaluation:
    """Measure how well a card predicts a share.

    Parameters
    ----------
    card : Scorecard or estimator
        A card for a share, or a fitted `ShareScorecard`.
    X : table
        The accounts, one row each.
    y : array-like
        Each row's share, from 0 to 1.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    weights : {"sampling", "frequency"}, optional
        What the weights mean; by default, what they mean to the estimator.

    Returns
    -------
    ShareEvaluation
        R-squared, the mean error and the rank correlation, with calibration by band and a plot.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, _ = lp.datasets.make_loans(3000)
    >>> used = X.pop("utilisation").clip(0, 1)
    >>> model = lp.ShareScorecard().fit(X[:2000], used[:2000])
    >>> abs(lp.evaluate_shares(model, X[2000:], used[2000:]).bias) < 0.03
    True
    """
    own = card_of(card)
    if own is None or own.outcome != "share":
        raise ValueError(
            "This needs a fitted ShareScorecard, or its card. For others use evaluate."
        )
    return ShareEvaluation.of(own, X, y, sample_weight, meaning_of(weights, card))
