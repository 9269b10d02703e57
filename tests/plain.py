"""Problems and programs written plainly, to hold the solvers to."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import expit


def random_book(seed, rows=150, levels=(3, 4, 2), separable=False, weighted=False):
    """Small whole-numbered columns, so that many rows tie."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({f"c{i}": rng.permutation(np.arange(rows) % k) for i, k in enumerate(levels)})
    risk = sum(rng.normal(size=k)[X[c]] for c, k in zip(X, levels, strict=True))
    risk = risk - risk.mean()
    y = (risk > 0 if separable else rng.random(rows) < expit(1.5 * risk - 0.3)).astype(int)
    y[[risk.argmin(), risk.argmax()]] = 0, 1
    return X, y, rng.choice([1, 1.5, 2, 7.25], rows) if weighted else np.ones(rows)


def indicators(X):
    """A column of ones, then one for each value of each column."""
    return np.column_stack([np.ones(len(X)), pd.get_dummies(X.astype("category")).to_numpy(float)])


def hinge_lp(design, hinges, order=(), bounds=(None, None)):
    """Minimise the sum of cost * max(0, side * (score - knot)) over (row, knot, side, cost).

    Each (a, b) in `order` holds variable a at or under b.
    """
    row, knot, side, cost = map(np.array, zip(*hinges, strict=True))
    width = design.shape[1]
    errors = sparse.hstack(
        [sparse.csr_array(design[row] * side[:, None]), -sparse.eye_array(len(row))]
    )
    eye = sparse.eye_array(width + len(row), format="csr")
    matrix = sparse.vstack([errors, *(eye[[a]] - eye[[b]] for a, b in order)])
    limits = np.append(side * knot, np.zeros(len(order)))
    variables = (bounds if isinstance(bounds, list) else [bounds] * width) + [(0, None)] * len(row)
    result = linprog(np.append(np.zeros(width), cost), matrix, limits, bounds=variables)
    assert result.success
    return result.fun


def margin_hinges(y, weights, bad_below=80, good_above=100, cost=1):
    return [
        (i, bad_below, 1, cost * w) if bad else (i, good_above, -1, w)
        for i, (bad, w) in enumerate(zip(y, weights, strict=True))
    ]


def ladder_hinges(y, weights, spacing):
    """In log-odds: at each cutoff t, goods should pass t + h/2 and bads stay under t - h/2."""
    log_odds = np.log(weights[y == 0].sum() / weights[y == 1].sum())
    ends = np.floor((min(log_odds, 0) - 5) / spacing), np.ceil((max(log_odds, 0) + 5) / spacing)
    cutoffs = spacing * np.arange(ends[0], ends[1] + 1)
    good_costs = -np.diff(expit(-cutoffs), append=0)
    bad_costs = np.diff(expit(cutoffs), prepend=0)
    return [
        (i, t - spacing / 2, 1, w * b) if bad else (i, t + spacing / 2, -1, w * g)
        for i, (bad, w) in enumerate(zip(y, weights, strict=True))
        for t, g, b in zip(cutoffs, good_costs, bad_costs, strict=True)
    ]


def hinge_loss(hinges, scores):
    """The loss of the rows' scores, or of one set of scores on each line."""
    row, knot, side, cost = map(np.array, zip(*hinges, strict=True))
    total = 0
    for at in np.unique(row):
        # A row has few distinct scores, however many cards there are.
        places, values = pd.factorize(np.atleast_1d(scores[..., at]))
        own = row == at
        total += (np.maximum(side[own] * (values[:, None] - knot[own]), 0) @ cost[own])[places]
    return total.reshape(np.shape(scores)[:-1])


def points_of(card, column, values):
    """The points that these values get, which are 0 if the column is not on the card."""
    if column not in card.names:
        return np.zeros(len(values))
    return np.array([card[column].points[card[column].bins.locate(value)] for value in values])


def approved_exactly(scores, share):
    """The part of each row that is approved if the tied ones are split to give this share.

    It takes a card's scores on each line too.
    """
    scores = np.asarray(scores)
    wanted = share * scores.shape[-1]
    cutoff = np.sort(scores)[..., [-int(np.ceil(wanted - 1e-9))]]
    above, tied = scores > cutoff, scores == cutoff
    return above + tied * (wanted - above.sum(-1, keepdims=True)) / tied.sum(-1, keepdims=True)
