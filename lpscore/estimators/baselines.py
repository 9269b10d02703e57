"""The regression scorecards, for comparison."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, special

from lpscore.arrays import Floats, Ints
from lpscore.binning.base import Binner
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_choice, check_number
from lpscore.data.dask_sample import in_memory
from lpscore.data.frames import Table
from lpscore.data.sample import read_sample
from lpscore.estimators.assemble import as_points, card_of
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.estimators.classifier import CardClassifier
from lpscore.estimators.formulate import in_sample, stated_scale
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.estimators.pipeline import optimise
from lpscore.estimators.regression_terms import SELECTIONS, RegressionTerms, stepwise
from lpscore.model.calibration import calibrate
from lpscore.model.design import DesignMatrix
from lpscore.model.objectives import LeastSquares, Logistic, Objective
from lpscore.model.rules.base import Rule
from lpscore.model.space import Space
from lpscore.progress import Progress
from lpscore.solvers.logistic import LogisticFit


@dataclass(frozen=True)
class _Fit:
    """`deviance` is minus twice the log-likelihood, or the residual sum of squares."""

    terms: Ints
    coefficients: Floats
    covariance: Floats
    deviance: float
    freedom: float = np.inf
    dispersion: float = 1.0


class _Regression(CardClassifier):
    selection: str | None
    significance: float
    takes_dask = False
    # No setting: an experiment may give it, if another of its fits found a better card.
    start: Scorecard | None = None

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("significance", self.significance, 1e-12, 1)
        if self.selection is not None:
            check_choice("selection", self.selection, SELECTIONS)
        if self.selection is not None and self.rules is not None:
            raise ValueError("selection cannot be used with rules; use rules.max_characteristics.")
        if self.penalty and self.rules is None:
            raise ValueError(
                "penalty applies only with rules; pass rules=[] for the default order alone."
            )

    def _under_rules(
        self, binned: BinnedSample, progress: Progress, objective: Objective, scale: Any = None
    ) -> Scorecard:
        """Free points for each attribute, under the same order, rules and search as the LP's."""
        model = LPScorecard(
            size="full",
            objective=objective,
            scale=scale,
            step=self.step,
            rules=self.rules,
            penalty=self.penalty,
            unseen=self.unseen,
            start=self.start,
        )
        model._check_settings()
        card, self.result_, self.dropped_ = optimise(model, binned, progress)
        return card

    def _regress(
        self,
        binned: BinnedSample,
        features: str,
        fitter: Callable[[RegressionTerms, Ints, Floats], _Fit],
        residuals: Callable[[Floats], Floats],
        shift: float = 0,
    ) -> tuple[Space, Floats, _Fit]:
        """Select, fit and summarise. Gives each variable's part of the fitted value.

        `residuals` turns the rows' fitted values into the slopes of their log-likelihoods.
        `shift` carries the intercept over to the population.
        """
        rows, space = binned.design.fetched, binned.space(self.step)
        terms = RegressionTerms.of(space, features)
        gram = terms.gram(rows)

        @cache
        def fit(chosen: frozenset[int]) -> _Fit:
            return fitter(terms, terms.independent(gram, sorted(chosen)), gram)

        chosen = list(range(len(space.columns)))
        steps: list[tuple[str, int, float]] = []
        if self.selection is not None:
            chosen, steps = stepwise(
                len(chosen), self.selection, self.significance, lambda a, b: _log_p(fit(a), fit(b))
            )
        self.steps_ = pd.DataFrame(
            [(action, space.columns[at].name, p) for action, at, p in steps],
            columns=["action", "characteristic", "p_value"],
        )
        passed_over = (c.name for at, c in enumerate(space.columns) if at not in chosen)
        self.dropped_ = dict.fromkeys(passed_over, "not significant in the stepwise selection")
        final = fit(frozenset(chosen))
        basis = terms.basis[:, final.terms]
        fitted, sample = basis @ final.coefficients, in_memory(binned.sample)
        if binned.is_sampled and sample.weights is not None:
            # The sandwich estimate, as uneven sampling weights are no counts of rows.
            own = DesignMatrix.of(replace(sample, weights=sample.variances), binned.binning).fetched
            squares = own.weights * residuals(rows.scores(fitted)) ** 2
            meat = basis.T @ rows.exact_gram(squares) @ basis
            bread = final.covariance / final.dispersion
            final = replace(final, covariance=bread @ meat @ bread)
        coefficients = final.coefficients + shift * (final.terms == 0)
        self.summary_ = _summary(replace(final, coefficients=coefficients), terms.names)
        return space, fitted, final


def _log_p(smaller: _Fit, larger: _Fit) -> float:
    """The likelihood-ratio test, or for least squares the F test."""
    added, gain = len(larger.terms) - len(smaller.terms), max(smaller.deviance - larger.deviance, 0)
    if added <= 0:
        return 0.0
    if larger.freedom == np.inf:
        p = special.chdtrc(added, gain)
    else:
        gain /= max(larger.deviance, 1e-300) / larger.freedom
        p = special.fdtrc(added, larger.freedom, gain / added)
    # Where p underflows, the statistic itself still ranks the candidates.
    return float(np.log(p) if p > 0 else -745 - gain)


def _summary(fit: _Fit, names: list[str]) -> pd.DataFrame:
    errors = np.sqrt(np.maximum(fit.covariance.diagonal(), 1e-300))
    freedom, statistic = min(fit.freedom, 1e15), fit.coefficients / errors
    reach = special.stdtrit(freedom, 0.975) * errors
    columns = {
        "coefficient": fit.coefficients,
        "std_error": errors,
        "statistic": statistic,
        "p_value": 2 * special.stdtr(freedom, -np.abs(statistic)),
        "low": fit.coefficients - reach,
        "high": fit.coefficients + reach,
    }
    return pd.DataFrame(columns, index=[names[term] for term in fit.terms])


class LogisticScorecard(_Regression):
    """Logistic regression on the bins, scaled and rounded.

    This is the usual way to build a scorecard, and the baseline to compare `LPScorecard` with.

    Parameters
    ----------
    binner : Binner or "passthrough", optional
        How columns are cut into attributes; `OptimalBinner()` by default. "passthrough" makes each
        distinct value an attribute.
    features : {"woe", "indicators"}, default "woe"
        One coefficient for each characteristic's WoE, or one for each attribute.
    selection : {"forward", "backward", "both"}, optional
        Choose characteristics stepwise, by likelihood-ratio tests.
    significance : float, default 0.05
        The level of those tests.
    scale : Scale, optional
        The odds that the points stand for; by default 600 at 50 to 1, and 20 to double the odds.
    step : float or None, default 1
        The base and all points are multiples of this. None gives real-valued points.
    rules : list of Rule, optional
        With a list, even an empty one, each attribute's points are fitted as `LPScorecard` fits
        them, under the same order and rules, but to the logistic loss.
    penalty : float, default 0
        As for `LPScorecard`. It applies only with `rules`.
    unseen : {"average", "worst", "error"}, default "average"
        What a value that was never seen in training scores.
    bad_label : object, optional
        The outcome that is bad, unless it is 1 or True.
    weights : {"sampling", "frequency"}, default "sampling"
        What `sample_weight` means. Sampling weights restore the population, and their size adds no
        evidence. Frequency weights are copies of rows.
    verbose : bool, default False
        Show progress on standard error.

    Attributes
    ----------
    card_ : Scorecard
        The fitted card.
    binner_ : Binner
        The fitted binner.
    dropped_ : dict
        Why each other column is off the card.
    classes_ : numpy.ndarray
        The two outcomes, sorted.
    summary_ : pandas.DataFrame
        Without rules: each coefficient for the log-odds of bad, with its standard error, p-value
        and 95% interval.
    steps_ : pandas.DataFrame
        Without rules: each step of the selection.
    result_ : Result
        With rules: what the search found and proved.
    separated_ : bool
        Without rules: whether some attributes separate the classes. A weak ridge then keeps the
        points finite, and there are no standard errors.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> model = lp.LogisticScorecard().fit(X[["age", "utilisation"]], y)
    >>> model.summary_.index.tolist()
    ['intercept', 'age', 'utilisation']
    """

    def __init__(
        self,
        *,
        binner: Binner | str | None = None,
        features: str = "woe",
        selection: str | None = None,
        significance: float = 0.05,
        scale: Scale | None = None,
        step: float | None = 1,
        rules: Sequence[Rule] | None = None,
        penalty: float = 0,
        unseen: str = "average",
        bad_label: object = None,
        weights: str = "sampling",
        verbose: bool = False,
    ) -> None:
        self.binner = binner
        self.features = features
        self.selection = selection
        self.significance = significance
        self.scale = scale
        self.step = step
        self.rules = rules
        self.penalty = penalty
        self.unseen = unseen
        self.bad_label = bad_label
        self.weights = weights
        self.verbose = verbose

    def _fit_card(self, binned: BinnedSample, progress: Progress) -> Scorecard:
        if self.rules is not None:
            return self._under_rules(binned, progress, Logistic(), self.scale)
        check_choice("features", self.features, ("woe", "indicators"))
        sample, rows, scale = binned.sample, binned.design.fetched, stated_scale(self.scale)

        def fitter(terms: RegressionTerms, chosen: Ints, gram: Floats) -> _Fit:
            progress(f"Fitting {len(chosen):,} coefficients")
            start = np.append(np.log(sample.bads / sample.goods), np.zeros(len(chosen) - 1))
            problem = terms.design(rows, chosen), rows.bad.astype(float), rows.weights, start
            if (fit := LogisticFit(*problem)).converged:
                return _Fit(chosen, fit.coefficients, np.linalg.pinv(fit.information), 2 * fit.loss)
            fit = LogisticFit(*problem, ridge=np.append(1e-6, np.full(len(chosen) - 1, 0.25)))
            return _Fit(chosen, fit.coefficients, fit.information * np.nan, 2 * fit.loss)

        space, risk, fit = self._regress(
            binned,
            self.features,
            fitter,
            lambda fitted: rows.bad - special.expit(fitted),
            np.log(sample.factors[1] / sample.factors[0]),
        )
        self.separated_ = bool(np.isnan(fit.covariance).any())
        if self.separated_:
            warnings.warn(
                "Some attributes separate goods from bads perfectly, so maximum likelihood has no "
                "finite answer. A weak ridge was used, and there are no standard errors.",
                stacklevel=4,
            )
        x = -scale.factor * risk
        x[0] += in_sample(scale, sample).offset
        return card_of(space, space.centred(x / space.step, integer=False), scale, self.unseen)


class LinearScorecard(_Regression):
    """Least squares on attribute indicators, aiming at `good_score` or `bad_score`.

    The card's probabilities come from a logistic calibration of its scores.

    Parameters
    ----------
    binner : Binner or "passthrough", optional
        How columns are cut into attributes; `OptimalBinner()` by default. "passthrough" makes each
        distinct value an attribute.
    bad_score : float, default 0
        The score that the regression aims at for bads.
    good_score : float, default 100
        The score that it aims at for goods.
    selection : {"forward", "backward", "both"}, optional
        Choose characteristics stepwise, by F tests.
    significance : float, default 0.05
        The level of those tests.
    step : float or None, default 1
        The base and all points are multiples of this. None gives real-valued points.
    rules : list of Rule, optional
        With a list, even an empty one, each attribute's points are fitted as `LPScorecard` fits
        them, under the same order and rules, but to the squared error.
    penalty : float, default 0
        As for `LPScorecard`. It applies only with `rules`.
    unseen : {"average", "worst", "error"}, default "average"
        What a value that was never seen in training scores.
    bad_label : object, optional
        The outcome that is bad, unless it is 1 or True.
    weights : {"sampling", "frequency"}, default "sampling"
        What `sample_weight` means. Sampling weights restore the population, and their size adds no
        evidence. Frequency weights are copies of rows.
    verbose : bool, default False
        Show progress on standard error.

    Attributes
    ----------
    card_ : Scorecard
        The fitted card.
    binner_ : Binner
        The fitted binner.
    dropped_ : dict
        Why each other column is off the card.
    classes_ : numpy.ndarray
        The two outcomes, sorted.
    summary_ : pandas.DataFrame
        Without rules: each coefficient in points, with its standard error, p-value
        and 95% interval.
    steps_ : pandas.DataFrame
        Without rules: each step of the selection.
    result_ : Result
        With rules: what the search found and proved.
    r_squared_ : float
        Without rules: the share of the targets' variance that the regression explains.
    """

    def __init__(
        self,
        *,
        binner: Binner | str | None = None,
        bad_score: float = 0,
        good_score: float = 100,
        selection: str | None = None,
        significance: float = 0.05,
        step: float | None = 1,
        rules: Sequence[Rule] | None = None,
        penalty: float = 0,
        unseen: str = "average",
        bad_label: object = None,
        weights: str = "sampling",
        verbose: bool = False,
    ) -> None:
        self.binner = binner
        self.bad_score = bad_score
        self.good_score = good_score
        self.selection = selection
        self.significance = significance
        self.step = step
        self.rules = rules
        self.penalty = penalty
        self.unseen = unseen
        self.bad_label = bad_label
        self.weights = weights
        self.verbose = verbose

    def _fit_card(self, binned: BinnedSample, progress: Progress) -> Scorecard:
        check_number("bad_score", self.bad_score, -np.inf)
        check_number("good_score", self.good_score, self.bad_score + 1e-6)
        if self.rules is not None:
            objective = LeastSquares(self.bad_score, self.good_score)
            return self._under_rules(binned, progress, objective)
        sample, rows = binned.sample, binned.design.fetched
        targets = np.where(rows.bad, self.bad_score, self.good_score)
        pulls, squares = rows.totals(rows.weights * targets), float(rows.weights @ targets**2)

        def fitter(terms: RegressionTerms, chosen: Ints, gram: Floats) -> _Fit:
            inverse = linalg.inv(gram[np.ix_(chosen, chosen)], assume_a="pos")
            pull = pulls @ terms.basis[:, chosen]
            residual = max(squares - float(pull @ inverse @ pull), 0)
            freedom = max(sample.total - len(chosen), 1)
            variance = residual / freedom
            return _Fit(
                chosen, inverse @ pull, inverse * variance, residual, freedom, variance or 1
            )

        space, points, fit = self._regress(
            binned, "indicators", fitter, lambda fitted: targets - fitted
        )
        self.r_squared_ = 1 - fit.deviance / (squares - pulls[0] ** 2 / sample.total)
        x = space.centred(points / space.step, integer=False)
        scale = calibrate(binned.design, as_points(x, self.step), sample.factors)
        return card_of(space, x, scale, self.unseen)

    def residuals(self, X: Table, y: ArrayLike) -> pd.Series[float]:
        """Give each row's target less its score. With `step=None` these are the regression's own.

        Parameters
        ----------
        X : Table
            Rows with the card's columns.
        y : ArrayLike
            Their outcomes.

        Returns
        -------
        pandas.Series
            A residual for each row, in points.
        """
        sample = read_sample(self._frame(X), y, None, self.card_.bad_label)
        scores = self.card_.score(sample.frame)
        targets = np.where(sample.bad, self.bad_score, self.good_score)
        return pd.Series((targets - scores).rename("residual"))
