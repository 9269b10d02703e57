"""How well a card ranks, and how true its probabilities are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from lpscore.arrays import Floats
from lpscore.card.scale import Scale
from lpscore.checks import check_number
from lpscore.data.frames import Table
from lpscore.data.weights import meaning_of, rate_effect
from lpscore.errors import DataError
from lpscore.evaluation.scores import LEAST_PROBABILITY, ScoreCounts, counted_scores
from lpscore.model.calibration import calibrated_scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Z_95 = NormalDist().inv_cdf(0.975)  # The standard errors on each side of a 95% interval.


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How well a score ranks one sample, and how true its probabilities are.

    `evaluate` returns this. All intervals are 95%. The measures of probability (`log_loss`,
    `brier` and `hosmer_lemeshow`) raise `DataError` for scores that have no scale.

    Attributes
    ----------
    counts : ScoreCounts
        The distinct `scores`, lowest first, with the `goods` and `bads` at each.
    scale : Scale or None
        The scale that turns the scores into probabilities, if they have one.
    """

    counts: ScoreCounts
    scale: Scale | None

    @property
    def auc(self) -> float:
        """The area under the ROC curve: how often a good outscores a bad, a tie counting half."""
        return self.counts.auc

    @property
    def gini(self) -> float:
        """The Gini coefficient, `2 * auc - 1`: 0 for a random ranking and 1 for a perfect one."""
        return 2 * self.auc - 1

    @property
    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the greatest distance between the classes' CDFs."""
        return float(np.abs(self.counts.bads_up_to - self.counts.goods_up_to).max())

    @cached_property
    def auc_interval(self) -> tuple[float, float]:
        """The low and high ends for `auc`, from DeLong's variance on the logit scale."""
        if not 1e-12 < self.auc < 1 - 1e-12:
            return self.auc, self.auc
        reach = Z_95 * np.sqrt(self.counts.auc_variance) / (self.auc * (1 - self.auc))
        low, high = special.expit(special.logit(self.auc) + np.array([-reach, reach]))
        return float(low), float(high)

    @property
    def gini_interval(self) -> tuple[float, float]:
        """The low and high ends for `gini`, which follow from `auc_interval`."""
        return 2 * self.auc_interval[0] - 1, 2 * self.auc_interval[1] - 1

    @cached_property
    def ks_interval(self) -> tuple[float, float]:
        """The low and high ends for `ks`, corrected for the bias of taking a maximum."""
        every, at = self.counts, self.counts.ks_at
        is_under = np.arange(len(every.scores)) <= at
        goods, bads = every.goods_up_to[at], every.bads_up_to[at]
        variance = every.variance_of_means(is_under - goods, is_under - bads)
        reach = Z_95 * float(np.sqrt(max(variance, 0)))
        # The bias is what resampling adds to the KS distance of a smooth fit to the counts.
        # It is a small correction, so 300 bands and 100 resamples are precise enough.
        counts, rng = every.coarsened(300), np.random.default_rng(0)
        fitted = counts.rows * self.fitted_scale.probability(counts.scores)
        good, bad = every.design_effects
        smooth = ScoreCounts(counts.scores, (counts.rows - fitted) / good, fitted / bad)
        drawn = [
            rng.gamma(own, size=(100, len(own))).cumsum(axis=1)
            for own in (smooth.bads, smooth.goods)
        ]
        redrawn = np.abs(drawn[0] / drawn[0][:, -1:] - drawn[1] / drawn[1][:, -1:]).max(axis=1)
        bias = float(redrawn.mean() - (smooth.bads_up_to - smooth.goods_up_to).max())
        centre = self.ks - max(bias, 0)
        return max(centre - reach, 0), min(max(centre + reach, self.ks), 1)

    @cached_property
    def divergence(self) -> float:
        """The squared distance between the classes' mean scores, over their mean variance."""
        scores, means, variances = self.counts.scores, [], []
        for weights in (self.counts.goods, self.counts.bads):
            means.append(float(weights @ scores / weights.sum()))
            variances.append(float(weights @ (scores - means[-1]) ** 2 / weights.sum()))
        squared = (means[0] - means[1]) ** 2
        return 2 * squared / sum(variances) if sum(variances) else np.inf if squared else 0.0

    @cached_property
    def _predicted(self) -> Floats:
        if self.scale is None:
            raise DataError("These scores have no scale, so they give no probabilities.")
        p = self.scale.probability(self.counts.scores)
        return np.clip(p, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)

    @cached_property
    def log_loss(self) -> float:
        """The mean negative log-likelihood of the outcomes. Lower is better."""
        counts, p = self.counts, self._predicted
        return -float(counts.bads @ np.log(p) + counts.goods @ np.log1p(-p)) / counts.total

    @cached_property
    def brier(self) -> float:
        """The Brier score: the mean squared error of the probabilities. Lower is better."""
        counts, p = self.counts, self._predicted
        return float(counts.bads @ (1 - p) ** 2 + counts.goods @ p**2) / counts.total

    @cached_property
    def fitted_scale(self) -> Scale:
        """The scale that these outcomes bear out, whatever scale the card states."""
        counts = self.counts.coarsened(2000)  # Ample for a line's two parameters, and quick.
        effect = rate_effect(self.counts.design_effects, counts.all_bads / counts.total)
        return calibrated_scale(counts.scores, counts.rows / effect, counts.bads / effect)

    @property
    def pdo(self) -> float:
        """The points that double the odds in this sample; infinite if higher is not safer."""
        return self.fitted_scale.pdo if self.auc > 0.5 else np.inf

    def at(self, cutoff: float) -> pd.Series[float]:
        """Count the right and wrong decisions that a cutoff would make.

        Parameters
        ----------
        cutoff : float
            The lowest score that is approved.

        Returns
        -------
        pandas.Series
            The confusion matrix as `bads_declined`, `goods_declined`, `bads_approved` and
            `goods_approved`. Then come `recall` (the share of the bads that are declined),
            `precision` (the share of the declined that are bad), `approval_rate` and
            `accepted_bad_rate`.
        """
        check_number("cutoff", cutoff, -np.inf)
        counts, under = self.counts, self.counts.scores < cutoff
        caught, alarms = float(counts.bads[under].sum()), float(counts.goods[under].sum())
        missed, passed = counts.all_bads - caught, counts.all_goods - alarms
        return pd.Series(
            {
                "bads_declined": caught,
                "goods_declined": alarms,
                "bads_approved": missed,
                "goods_approved": passed,
                "recall": caught / counts.all_bads,
                "precision": caught / (caught + alarms) if under.any() else np.nan,
                "approval_rate": (missed + passed) / counts.total,
                "accepted_bad_rate": np.nan if under.all() else missed / (missed + passed),
            }
        )

    def bands(self, count: int = 10, edges: ArrayLike | None = None) -> pd.DataFrame:
        """Tabulate gains, lift and calibration in score bands of about equal size.

        Parameters
        ----------
        count : int, default 10
            The most bands. Equal scores stay in one band, so there may be fewer.
        edges : array-like, optional
            The scores at which bands start, in place of `count`. Pass another sample's `lowest`
            to compare the two. Bands without rows are left out.

        Returns
        -------
        pandas.DataFrame
            A row for each band, lowest scores first: its `lowest` and `highest` score, `count`,
            `bads`, `bad_rate`, `good_odds`, and `lift` (its bad rate over the sample's).
            `share_up_to` and `bads_up_to` are the shares of all rows and of all bads in this
            band and those under it. Scores with a scale also get the `predicted` bad rate, and
            the `p_value` of a two-sided binomial test of it.
        """
        counts = self.counts
        starts = counts.band_starts(count)
        if edges is not None:
            starts = np.union1d(0, np.searchsorted(counts.scores, np.asarray(edges, float)))
            starts = starts[starts < len(counts.scores)]
        goods, bads = np.add.reduceat(counts.goods, starts), np.add.reduceat(counts.bads, starts)
        rows = goods + bads
        table = pd.DataFrame(
            {
                "lowest": counts.scores[starts],
                "highest": counts.scores[np.append(starts[1:], 0) - 1],
                "count": rows,
                "bads": bads,
                "bad_rate": bads / rows,
                "good_odds": np.divide(goods, bads, out=np.full(len(rows), np.inf), where=bads > 0),
                "lift": bads / rows * counts.total / counts.all_bads,
                "share_up_to": rows.cumsum() / counts.total,
                "bads_up_to": bads.cumsum() / counts.all_bads,
            }
        )
        if self.scale is not None:
            p = table["predicted"] = np.add.reduceat(counts.rows * self._predicted, starts) / rows
            table["p_value"] = counts.pooled(starts).p_values(p)
        return table

    def odds_rise(self, bands: int = 10) -> bool:
        """Check that the odds of good never fall from one score band to the next.

        Parameters
        ----------
        bands : int, default 10
            The most bands of about equal size.

        Returns
        -------
        bool
            True if no band has a higher bad rate than the one under it.
        """
        return self.bands(bands).bad_rate.is_monotonic_decreasing

    def hosmer_lemeshow(self, bands: int = 10, in_sample: bool = False) -> tuple[float, float]:
        """Test whether the predicted bad rates agree with the observed ones, band by band.

        Parameters
        ----------
        bands : int, default 10
            The most bands of about equal size.
        in_sample : bool, default False
            Whether the card was fitted on these rows, which takes away two degrees of freedom.

        Returns
        -------
        statistic : float
            The Hosmer-Lemeshow chi-square statistic.
        p_value : float
            A small value says that the probabilities are off.
        """
        _ = self._predicted
        table = self.bands(bands)
        expected = table["count"] * table.predicted
        effects = self.counts.band_effects(bands, table.predicted.to_numpy())
        variances = expected * (1 - table.predicted) * effects
        statistic = float(((table.bads - expected) ** 2 / variances).sum())
        return statistic, float(special.chdtrc(max(len(table) - 2 * in_sample, 1), statistic))

    def summary(self) -> pd.DataFrame:
        """Tabulate the main measures.

        Returns
        -------
        pandas.DataFrame
            The rows are `auc`, `gini`, `ks`, `divergence` and `pdo`, and for scores with a
            scale `log_loss` and `brier`. Each has its `value`, and the first three have the
            `low` and `high` ends of their interval.
        """
        rows: dict[str, Any] = {
            name: (getattr(self, name), *getattr(self, f"{name}_interval"))
            for name in ("auc", "gini", "ks")
        }
        others = ("divergence", "pdo") + ("log_loss", "brier") * (self.scale is not None)
        rows |= {name: (getattr(self, name), np.nan, np.nan) for name in others}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])

    def plot(self, *kinds: str) -> Figure:
        """Plot the ranking and the calibration.

        Parameters
        ----------
        *kinds : {"roc", "cap", "ks", "scores", "calibration"}
            The panels to draw. By default all are drawn, "calibration" only if the scores have
            a scale.

        Returns
        -------
        matplotlib.figure.Figure
            A panel of each kind.
        """
        from lpscore.reporting.performance_plots import plot_performance

        return plot_performance({"": self}, kinds)

    def __repr__(self) -> str:
        low, high = self.gini_interval
        return (
            f"AUC {self.auc:.4f}, Gini {self.gini:.4f} ({low:.4f} to {high:.4f}), KS {self.ks:.4f}"
        )


def evaluate(
    card: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    bad_label: object = None,
    weights: str | None = None,
) -> Evaluation:
    """Measure a card, or any other score, on rows with known outcomes.

    Use rows that the card was not fitted on, because its own training rows flatter it. If you
    have none to spare, use `validate`.

    Parameters
    ----------
    card : Scorecard, estimator, str or array-like
        A card, a fitted estimator, the name of a score column in `X`, or the scores themselves.
        Higher scores must be safer.
    X : table
        The applicants, one row each: a pandas, Polars, Arrow or Dask table, a dict of columns,
        or an array.
    y : array-like
        Each row's outcome, good or bad.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    bad_label : object, optional
        The value of `y` that means bad. By default it is the card's own, or else 1 or True.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default an
        estimator's own setting is followed, and anything else means "sampling".

    Returns
    -------
    Evaluation
        The AUC, Gini, KS and other measures, with intervals, tables and plots.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> card = lp.LPScorecard().fit(X[:2000], y[:2000]).card_
    >>> result = lp.evaluate(card, X[2000:], y[2000:])
    >>> round(result.gini, 1)
    0.6

    Any score can be measured. High utilisation is risky, so its sign is turned.

    >>> lp.evaluate(-X.utilisation, X, y)
    AUC 0.7183, Gini 0.4366 (0.3819 to 0.4884), KS 0.3510
    """
    counts, scale = counted_scores(card, X, y, sample_weight, bad_label, meaning_of(weights, card))
    return Evaluation(counts, scale)


def scale_that_fits(result: Evaluation) -> Scale:
    """The fitted scale, which only scores that rank have."""
    if result.pdo == np.inf:
        raise DataError(
            f"Higher scores are not safer here (Gini {result.gini:.3f}), so no scale fits. "
            "Check which outcome is bad."
        )
    return result.fitted_scale
