"""Logistic regression by Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lpscore.arrays import Floats
from lpscore.card.scale import Scale
from lpscore.data.histogram import Histogram, score_histogram
from lpscore.data.weights import ByClass
from lpscore.fitting.all_rows import AllRows
from lpscore.threads import blocks

_MOST_STEPS = 30
# No real effect is this many log-odds; a fit that gets here is running away.
_RUNAWAY = 25


@dataclass(frozen=True)
class Regression:
    """Coefficients, with the information matrix and the loss there."""

    coefficients: Floats
    information: Floats
    loss: float
    converged: bool


def fit_logistic(
    design: Callable[[slice], Floats],
    outcome: Floats,
    weights: Floats,
    start: Floats,
    ridge: Floats | float = 0.0,
    accuracy: float = 1e-9,
) -> Regression:
    """Maximum likelihood. `design` gives a block of rows, and `outcome` may hold fractions."""

    def measure(coefficients: Floats) -> tuple[float, Floats, Floats]:
        loss, gradient = float((ridge * coefficients) @ coefficients) / 2, ridge * coefficients
        information = np.diag(np.broadcast_to(ridge, len(coefficients))).astype(float)
        for block in blocks(len(outcome)):
            terms, weight = design(block), weights[block]
            log_odds = terms @ coefficients
            p = expit(log_odds)
            loss += float(weight @ (np.logaddexp(0, log_odds) - outcome[block] * log_odds))
            gradient = gradient + (weight * (p - outcome[block])) @ terms
            scaled = terms * np.sqrt(weight * p * (1 - p))[:, None]
            information += scaled.T @ scaled
        return loss, gradient, information

    coefficients = start
    loss, gradient, information = measure(coefficients)
    for _ in range(_MOST_STEPS):
        step = -np.linalg.lstsq(information, gradient, rcond=1e-14)[0]
        if np.abs(step).max() < accuracy * (1 + np.abs(coefficients).max()):
            return Regression(coefficients, information, loss, converged=True)
        while (trial := measure(coefficients + step))[0] > loss * (1 + 1e-12) + 1e-12:
            step /= 2
        coefficients, (loss, gradient, information) = coefficients + step, trial
        if np.abs(coefficients).max() > _RUNAWAY and not np.any(ridge):
            break
    return Regression(coefficients, information, loss, converged=False)


def calibrated_scale(distinct: Floats, rows: Floats, bads: Floats) -> Scale:
    """The scale on which these scores give the best probabilities, from their rows and bads."""
    all_bads, all_goods = float(bads.sum()), float((rows - bads).sum())
    # Platt's softened outcomes keep the slope finite when the scores separate the classes.
    good = ((rows - bads) * (all_goods + 1) / (all_goods + 2) + bads / (all_bads + 2)) / rows
    mean = float(np.average(distinct, weights=rows))
    spread = float(np.sqrt(np.average((distinct - mean) ** 2, weights=rows))) or 1.0
    design = np.column_stack([np.ones(len(distinct)), (distinct - mean) / spread])
    even = np.array([np.log(all_goods / all_bads), 0])
    intercept, slope = fit_logistic(
        lambda block: design[block], good, rows, even, 1e-9
    ).coefficients
    if slope < 1e-6:
        # Higher must stay safer, so scores that do not rank give everyone the sample's rate.
        intercept, slope = even[0], 1e-6
    return Scale.from_line(mean - intercept * spread / slope, spread / slope)


def calibrate(rows: AllRows, points: Floats, factors: ByClass = (1, 1)) -> Scale:
    """The scale that suits a card on its rows or, with their `factors`, in the population."""
    found = counted_by_score(rows, points)
    scale = calibrated_scale(found.values, found.counts.sum(axis=1), found.counts[:, 1])
    return scale.tilted(factors[0] / factors[1])


def counted_by_score(rows: AllRows, points: Floats) -> Histogram:
    """The goods and bads at each of a card's scores."""
    kind = np.int64 if (points == np.rint(points)).all() else np.float64
    return rows.parts.merged(
        lambda own: score_histogram(own.scores(points).astype(kind), own.bad, own.weights),
        Histogram.merged,
    )
