"""The regression scorecards, for comparison."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from lpscore.arrays import Floats, Ints
from lpscore.binning.base import Binner
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_choice, check_number
from lpscore.data.dask_sample import in_memory
from lpscore.data.frames import Table
from lpscore.data.sample import read_sample
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.assemble import as_points
from lpscore.fitting.classifier import CardClassifier, Prepared, in_sample, stated_scale
from lpscore.fitting.lp_scorecard import LPScorecard
from lpscore.fitting.objectives import Objective
from lpscore.fitting.regression import calibrate, fit_logistic
from lpscore.fitting.rulebook import Rulebook
from lpscore.fitting.rules.base import Rule
from lpscore.fitting.smooth_objectives import LeastSquares, Logistic
from lpscore.fitting.terms import SELECTIONS, Terms, stepwise
from lpscore.progress import Progress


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
        self, prepared: Prepared, progress: Progress, objective: Objective, scale: Any = None
    ) -> Scorecard:
        """Free points for each attribute, under the same order, rules and search as the LP's."""
        model = LPScorecard(
            objective=objective,
            scale=scale,
            step=self.step,
            rules=self.rules,
            penalty=self.penalty,
            unseen=self.unseen,
        )
        self.result_ = model.fit_prepared(prepared, progress).result_
        return model.card_

    def _regress(
        self,
        prepared: Prepared,
        features: str,
        fitter: Callable[[Terms, Ints, Floats], _Fit],
        residuals: Callable[[Floats], Floats],
        shift: float = 0,
    ) -> tuple[Rulebook, Floats, _Fit]:
        """Select, fit and summarise. Gives each variable's part of the fitted value.

        `residuals` turns the rows' fitted values into the slopes of their log-likelihoods.
        `shift` carries the intercept over to the population.
        """
        book = Rulebook.of(prepared.sample, prepared.binning, prepared.rows, [], self.step)
        rows, layout = prepared.rows.fetched, book.space.layout
        terms = Terms.of(layout, features)
        gram = terms.gram(rows)

        @cache
        def fit(chosen: frozenset[int]) -> _Fit:
            return fitter(terms, terms.independent(gram, sorted(chosen)), gram)

        chosen = list(range(len(layout.columns)))
        steps: list[tuple[str, int, float]] = []
        if self.selection is not None:
            chosen, steps = stepwise(
                len(chosen), self.selection, self.significance, lambda a, b: _log_p(fit(a), fit(b))
            )
        self.steps_ = pd.DataFrame(
            [(action, layout.columns[at].name, p) for action, at, p in steps],
            columns=["action", "characteristic", "p_value"],
        )
        final = fit(frozenset(chosen))
        basis = terms.basis[:, final.terms]
        fitted, sample = basis @ final.coefficients, in_memory(prepared.sample)
        if prepared.is_sampled and sample.weights is not None:
            # The sandwich estimate, as uneven sampling weights are no counts of rows.
            own = AllRows.of(replace(sample, weights=sample.variances), prepared.binning).fetched
            meat = (
                basis.T @ rows.exact_gram(own.weights * residuals(rows.scores(fitted)) ** 2) @ basis
            )
            bread = final.covariance / final.dispersion
            final = replace(final, covariance=bread @ meat @ bread)
        coefficients = final.coefficients + shift * (final.terms == 0)
        self.summary_ = _summary(replace(final, coefficients=coefficients), terms.names)
        return book, fitted, final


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
    statistic, reach = (
        fit.coefficients / errors,
        special.stdtrit(min(fit.freedom, 1e15), 0.975) * errors,
    )
    columns = {
        "coefficient": fit.coefficients,
        "std_error": errors,
        "statistic": statistic,
        "p_value": 2 * special.stdtr(min(fit.freedom, 1e15), -np.abs(statistic)),
        "low": fit.coefficients - reach,
        "high": fit.coefficients + reach,
    }
    return pd.DataFrame(columns, index=[names[term] for term in fit.terms])


class LogisticScorecard(_Regression):
    """Logistic regression on the bins, scaled and rounded.

    `summary_` has the coefficients for the log-odds of bad, with 95% intervals. If the classes are
    separated, `separated_` is set, a weak ridge keeps the points finite, and there are no errors.

    Args:
        features: "woe" for one coefficient a characteristic, or "indicators" for one an attribute.
        selection: "forward", "backward" or "both", by likelihood-ratio tests at `significance`.
        rules: With a list, even an empty one, the points are fitted as `LPScorecard` fits them
            but to the logistic loss. That gives `result_` in place of `summary_`.

    The other arguments are as for `LPScorecard`.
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

    def _fit_card(self, prepared: Prepared, progress: Progress) -> Scorecard:
        if self.rules is not None:
            return self._under_rules(prepared, progress, Logistic(), self.scale)
        check_choice("features", self.features, ("woe", "indicators"))
        sample, rows, scale = prepared.sample, prepared.rows.fetched, stated_scale(self.scale)

        def fitter(terms: Terms, chosen: Ints, gram: Floats) -> _Fit:
            progress(f"Fitting {len(chosen):,} coefficients")
            start = np.append(np.log(sample.bads / sample.goods), np.zeros(len(chosen) - 1))
            problem = terms.design(rows, chosen), rows.bad.astype(float), rows.weights, start
            if (fit := fit_logistic(*problem)).converged:
                return _Fit(chosen, fit.coefficients, np.linalg.pinv(fit.information), 2 * fit.loss)
            fit = fit_logistic(*problem, ridge=np.append(1e-6, np.full(len(chosen) - 1, 0.25)))
            return _Fit(chosen, fit.coefficients, fit.information * np.nan, 2 * fit.loss)

        book, risk, fit = self._regress(
            prepared,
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
        return self._card(
            sample, book, book.space.layout.centred(x / book.space.step, False), scale
        )


class LinearScorecard(_Regression):
    """Least squares on attribute indicators, aiming at `good_score` or `bad_score`.

    `summary_` has the coefficients in points, with 95% intervals, and `r_squared_` the fit. The
    probability comes from a calibration of the score. Arguments are as for `LogisticScorecard`.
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

    def _fit_card(self, prepared: Prepared, progress: Progress) -> Scorecard:
        check_number("bad_score", self.bad_score, -np.inf)
        check_number("good_score", self.good_score, self.bad_score + 1e-6)
        if self.rules is not None:
            return self._under_rules(
                prepared, progress, LeastSquares(self.bad_score, self.good_score)
            )
        sample, rows = prepared.sample, prepared.rows.fetched
        targets = np.where(rows.bad, self.bad_score, self.good_score)
        pulls, squares = rows.totals(rows.weights * targets), float(rows.weights @ targets**2)

        def fitter(terms: Terms, chosen: Ints, gram: Floats) -> _Fit:
            inverse, pull = (
                np.linalg.inv(gram[np.ix_(chosen, chosen)]),
                pulls @ terms.basis[:, chosen],
            )
            residual, freedom = (
                max(squares - float(pull @ inverse @ pull), 0),
                max(sample.total - len(chosen), 1),
            )
            return _Fit(
                chosen,
                inverse @ pull,
                inverse * residual / freedom,
                residual,
                freedom,
                residual / freedom or 1,
            )

        book, points, fit = self._regress(
            prepared, "indicators", fitter, lambda fitted: targets - fitted
        )
        self.r_squared_ = 1 - fit.deviance / (squares - pulls[0] ** 2 / sample.total)
        x = book.space.layout.centred(points / book.space.step, whole=False)
        scale = calibrate(prepared.rows, as_points(x, self.step), sample.factors)
        return self._card(sample, book, x, scale)

    def residuals(self, X: Table, y: ArrayLike) -> "pd.Series[float]":
        """Each row's target less its score. With `step=None` these are the regression's own."""
        sample = read_sample(self._frame(X), y, None, self.card_.bad_label)
        scores = self.card_.score(sample.frame)
        return pd.Series(
            (np.where(sample.bad, self.bad_score, self.good_score) - scores).rename("residual")
        )
