"""Generated books of many kinds, which no setting was chosen for unless the docs say so."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtr

# How risk may depend on a standard normal value, and how often each shape is drawn.
SHAPES = [
    (0.30, lambda z, rng: z),
    (0.20, lambda z, rng: np.tanh(rng.uniform(1, 3) * (z - rng.normal(0, 0.7)))),
    (0.20, lambda z, rng: np.maximum(z - rng.uniform(-0.5, 1.3), 0)),
    (0.10, lambda z, rng: 1.0 * (z > rng.normal(0, 0.9))),
    (0.14, lambda z, rng: np.abs(z - rng.normal(0, 0.5)) ** rng.uniform(1, 2)),
    (0.06, lambda z, rng: np.sin(rng.uniform(1.5, 3) * z + rng.uniform(0, 6))),
]


def random_book(seed, rows, columns=None):
    """Correlated columns of mixed kinds with gaps, of which a random share bears on risk."""
    rng = np.random.default_rng(seed)
    columns = columns or int(rng.integers(10, 45))
    traits = rng.normal(size=(int(rng.integers(2, 7)), rows))
    useful, categorical, likeness = rng.uniform(0.3, 1), rng.uniform(0, 0.6), rng.uniform(0.3, 0.95)
    X, risk = {}, rng.uniform(0, 0.8) * traits[0]
    for k in range(columns):
        loading = rng.uniform(0, likeness) * rng.choice([-1, 1])
        z = loading * traits[rng.integers(len(traits))]
        z += np.sqrt(1 - loading**2) * rng.normal(size=rows)
        X[f"c{k}"], effect = (_categories if rng.random() < categorical else _numbers)(z, rng)
        size = rng.exponential() * (rng.random() < useful) * (np.sign(loading) or 1)
        risk = risk + size * (effect - effect.mean()) / (effect.std() or 1)
    risk *= rng.uniform(1, 2.4) / risk.std()
    rate = max(np.exp(rng.uniform(np.log(0.03), np.log(0.4))), min(120 / rows, 0.3))
    shift = brentq(lambda shift: expit(risk[:50_000] + shift).mean() - rate, -30, 30)
    return pd.DataFrame(X), pd.Series(1 * (rng.logistic(size=rows) < risk + shift), name="bad")


def _categories(z, rng):
    count = int(rng.choice([2, 3, 4, 6, 10, 20, 60]))
    codes = np.searchsorted(rng.dirichlet(np.ones(count)).cumsum()[:-1], ndtr(z))
    effects = rng.normal(size=count) + np.linspace(-1, 1, count)
    return pd.Series([f"level {n}" for n in rng.permutation(count)]).array.take(codes), effects[
        codes
    ]


def _numbers(z, rng):
    kind = rng.integers(3)
    if kind == 0:
        z = np.maximum(np.rint(1.5 * z), rng.choice([-9, 0])) / 1.5
    effect = SHAPES[rng.choice(len(SHAPES), p=[share for share, _ in SHAPES])][1](z, rng)
    values = [np.rint(1.5 * z), np.exp(z).round(3), (50 + 10 * z).round(1)][kind]
    gaps = rng.random(len(z)) < rng.choice([0, 0, 0.02, 0.2])
    return np.where(gaps, np.nan, values), np.where(gaps, rng.normal(effect.mean(), 0.5), effect)
