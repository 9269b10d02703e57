"""Which pairs of columns would gain most from being crossed."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc
from sklearn.base import clone

from lpscore.arrays import Floats
from lpscore.binning.crossing import coarse_part
from lpscore.binning.unusable import LeftOutError
from lpscore.data.dask_sample import in_memory
from lpscore.data.frames import Table, as_frame
from lpscore.data.weights import meaning_of, read_weights
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.estimators.classifier import CardClassifier, stop_if_interrupted
from lpscore.estimators.formulate import in_sample
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.evaluation.scores import refuse_shares

MOST_COLUMNS = 60  # The work grows with the pairs, and these make 1,770.


def fitted_probabilities(model: CardClassifier, binned: BinnedSample) -> Floats:
    """Fit the model, and give each row's probability of bad among the sample's evidence."""
    stop_if_interrupted(model._fit_binned(binned))
    card, sample = model.card_, in_memory(binned.sample)
    assert card.scale is not None
    return in_sample(card.scale, sample).probability(card.score(sample.frame).to_numpy())


def rank_interactions(
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    model: CardClassifier | None = None,
    weights: str | None = None,
) -> pd.DataFrame:
    """Find the pairs of columns that would gain most from being crossed.

    A card adds up its characteristics, so it misses an effect of one column that depends on
    another. This fits the card, and then applies a score test to the cells of each pair, beyond
    what either column explains alone. Pass the best pairs to a binner's `crosses`. In a wide
    table, only the 60 columns with the highest information value are tried.

    Parameters
    ----------
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    y : array-like
        Each row's outcome, good or bad.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    model : estimator, optional
        The lpscore estimator whose card is to be improved; a copy of it is fitted. The default
        is `LPScorecard()`.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default this
        follows the model's own setting.

    Returns
    -------
    pandas.DataFrame
        A row for each pair, `first` and `second`, best first. `gain` estimates the
        log-likelihood that crossing them would add, less what chance would add. `p_value`
        allows for the number of pairs by Bonferroni's method.
    """
    refuse_shares(model)
    fitted = clone(model or LPScorecard())
    given = read_weights(X, len(as_frame(X)), sample_weight, meaning_of(weights, fitted))
    binned = fitted._bin(X, y, given)
    sample, binner = in_memory(binned.sample), binned.binner
    p = fitted_probabilities(fitted, binned)
    each = 1 if sample.weights is None else sample.weights
    residuals, variances = each * (sample.bad - p), each * p * (1 - p)
    plans = {
        plan.name: plan
        for plan in binner.plans(sample, {})
        if not (plan.crossed or plan.is_computed)
    }
    parts = {}
    for name in [name for name in binner.summary().index if name in plans][:MOST_COLUMNS]:
        try:
            part, codes = coarse_part(sample, replace(plans[name], given=None))
        except LeftOutError:
            continue
        if part.bins.size > 1:
            parts[name] = codes.astype(np.intp), part.bins.size
    rows = []
    for (first, (down, height)), (second, (across, width)) in combinations(parts.items(), 2):
        cell = down * width + across
        surplus = np.bincount(cell, residuals, height * width)
        variance = np.bincount(cell, variances, height * width)
        # The test's chi-square law fails in cells that expect almost no bads.
        filled = np.flatnonzero(variance > 1)
        z, root = surplus[filled] / np.sqrt(variance[filled]), np.sqrt(variance[filled])
        indicators = np.hstack([np.eye(height)[filled // width], np.eye(width)[filled % width]])
        alone = indicators * root[:, None]
        coefficients, _, rank, _ = np.linalg.lstsq(alone, z)
        if freedom := len(filled) - rank:
            chi_square = float(((z - alone @ coefficients) ** 2).sum())
            rows.append((first, second, (chi_square - freedom) / 2, chdtrc(freedom, chi_square)))
    table = pd.DataFrame(rows, columns=["first", "second", "gain", "p_value"])
    table["p_value"] = np.minimum(table.p_value * len(table), 1)
    return table.sort_values("gain", ascending=False, ignore_index=True)
