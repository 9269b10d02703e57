"""How often intervals cover the truth, and how often a split is recommended."""

import numpy as np
import pandas as pd
from common import run, show
from scipy.special import expit
from scipy.stats import norm

import lpscore as lp


def coverage(arguments):
    rng, rows = np.random.default_rng(1), []
    for size, bads, gap in ((500, 150, 1.0), (2000, 200, 1.5), (20_000, 1000, 0.8)):
        y, covered = np.arange(size) < bads, []
        for _ in range(1000):
            X = {"a": rng.normal(size=size) - gap * y}
            X["b"] = X["a"] + rng.normal(size=size)
            result, change = lp.evaluate("a", X, y), lp.compare({"a": "a", "b": "b"}, X, y).loc["b"]
            auc = norm.cdf(gap / 2**0.5)
            pairs = (
                (auc, result.auc_interval),
                (2 * norm.cdf(gap / 2) - 1, result.ks_interval),
                (2 * (norm.cdf(gap / 2) - auc), (change.difference_low, change.difference_high)),
            )
            covered.append([low <= truth <= high for truth, (low, high) in pairs])
        rows.append(
            {
                "rows": size,
                "bads": bads,
                **dict(
                    zip(
                        ("AUC and Gini", "KS", "paired difference"),
                        np.mean(covered, axis=0),
                        strict=True,
                    )
                ),
            }
        )
    show("Coverage of the 95% intervals in 1,000 samples", rows)


def segments(arguments):
    found = {}
    for planted, books in ((True, 10), (False, 40)):
        hits = 0
        for seed in range(books):
            rng = np.random.default_rng(100 + seed)
            X = pd.DataFrame(rng.normal(size=(5000, 4)), columns=list("abcd")).assign(
                channel=rng.choice(["web", "branch"], 5000)
            )
            risk = -1.8 + np.where(planted & (X.channel == "web"), 0.8 * X.b, 0.8 * X.a) + 0.4 * X.c
            chosen = (
                lp.find_segments(lp.LPScorecard(), X, rng.random(5000) < expit(risk))
                .query("recommended")
                .column.tolist()
            )
            hits += chosen[:1] == ["channel"] if planted else bool(chosen)
        found["planted split found" if planted else "false splits"] = f"{hits} of {books}"
    show("Segments", [found])


if __name__ == "__main__":
    run(__doc__, coverage, segments)
