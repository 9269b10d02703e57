"""A logistic regression that grows, against which each new term is judged."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from lpscore.arrays import Floats
from lpscore.solvers.newton import NewtonModel, minimise

# The information that holds a new term's coefficient to 0. It keeps a handful of rows from passing.
PRIOR = 1.0
# In log-likelihood: a Newton step that promises less is the last.
_ACCURACY, _MOST_STEPS = 0.3, 12


class Trial(NamedTuple):
    """New terms, a line each, with their slopes and their information net of the old terms.

    `response` says how the old terms' coefficients fall as each new one rises.
    """

    terms: Floats
    slopes: Floats
    information: Floats
    response: Floats


class Regression(NewtonModel):
    """Of being good, on `terms` with a ridge of `priors`. The first term is the constant."""

    def __init__(self, terms: Floats, priors: Floats, good: Floats, weights: Floats) -> None:
        self.terms, self.priors, self.good, self.weights = terms, priors, good, weights
        self.coefficients = np.zeros(len(terms))
        self.coefficients[0] = np.log((weights @ good) / (weights @ (1 - good)))
        self._is_stale, self._promise = True, np.inf
        self._refit()

    def _refit(self) -> None:
        self._promise = np.inf
        self.coefficients = minimise(self, self.coefficients, _MOST_STEPS)[0]
        self.value(self.coefficients)

    def _loss(self, log_odds: Floats) -> float:
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        return float(self.weights @ (softplus - self.good * log_odds))

    def value(self, x: Floats) -> float:
        self.log_odds = (x.astype(np.float32) @ self.terms).astype(float)
        p = expit(self.log_odds)
        self.residuals, self.curvature = self.weights * (self.good - p), self.weights * p * (1 - p)
        return self._loss(self.log_odds) + float(self.priors @ x**2) / 2

    def step(self, x: Floats) -> tuple[Floats, bool]:
        if self._is_stale:
            self._roots = np.sqrt(self.curvature, dtype=np.float32)
            scaled = self.terms * self._roots
            self._use((scaled @ scaled.T).astype(float), self.priors)
        slopes = self.terms @ self.residuals.astype(np.float32) - self.priors * x
        step = cho_solve(self._factor, slopes)
        promise, before = float(step @ slopes) / 2, self._promise
        # The information is renewed only if the steps are slow, as it costs as much as dozens.
        self._promise, self._is_stale = promise, promise > max(before / 6, _ACCURACY)
        return step, promise < _ACCURACY

    def _use(self, gram: Floats, priors: Floats) -> None:
        self._gram = gram
        # Single precision leaves the matrix a hair short of positive semidefinite.
        self._factor = cho_factor(gram + np.diag(priors + 1e-5 * gram.diagonal()))

    def _products(self, terms: Floats) -> tuple[Floats, Floats]:
        """With the old terms and with themselves, under the curvature that the information has."""
        weighted = terms * self._roots**2
        return (self.terms @ weighted.T).astype(float), (terms @ weighted.T).astype(float)

    def trial(self, terms: Floats) -> Trial:
        cross, own = self._products(terms)
        response = cho_solve(self._factor, cross)
        information = own - cross.T @ response + np.diag(PRIOR + 1e-5 * own.diagonal())
        return Trial(terms, terms @ self.residuals.astype(np.float32), information, response)

    def gain(self, trial: Trial, direction: Floats) -> float:
        """The log-likelihood that a move of the new terms gains, with the old ones giving way."""
        old = -trial.response @ direction
        change = direction.astype(np.float32) @ trial.terms + old.astype(np.float32) @ self.terms

        def objective(length: float) -> float:
            ridge = self.priors @ (self.coefficients + length * old) ** 2
            ridge += PRIOR * length**2 * direction @ direction
            return self._loss(self.log_odds + length * change) + float(ridge) / 2

        return objective(0) - min(map(objective, (0.5, 1, 1.6)))

    def add(self, terms: Floats) -> None:
        cross, own = self._products(terms)
        self.terms = np.vstack([self.terms, terms])
        self.priors = np.append(self.priors, np.full(len(terms), PRIOR))
        self.coefficients = np.pad(self.coefficients, (0, len(terms)))
        self._use(np.block([[self._gram, cross], [cross.T, own]]), self.priors)
        self._refit()
