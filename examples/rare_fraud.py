"""Rare fraud: screen by IV, merge categories, and raise the fewest false alarms at 90% recall."""

import numpy as np
import pandas as pd

import lpscore as lp
from lpscore import rules

rng, n = np.random.default_rng(0), 60_000
merchant = rng.zipf(1.4, n) % 40
claims = pd.DataFrame(
    {
        "merchant": np.char.add("m", merchant.astype(str)),
        "amount": rng.lognormal(4, 1, n).round(2),
        "hour": rng.integers(0, 24, n),
        "new_device": rng.random(n) < 0.1,
        "browser": rng.choice(["a", "b", "c"], n),
    }
)
risk = (
    -6.3
    + 1.5 * (merchant % 5 == 2)
    + 0.8 * np.log(claims.amount / 55)
    + 1.4 * (claims.hour < 5)
    + 2.2 * claims.new_device
)
fraud = rng.logistic(size=n) < risk
train, test = slice(40_000), slice(40_000, None)

print(lp.screen(claims[train], fraud[train])[["iv", "label", "noise_iv"]].round(3), "\n")
X = claims[lp.IVSelector(low=0.05).fit(claims[train], fraud[train]).get_feature_names_out()]
binner = lp.OptimalBinner(max_bins={"merchant": 3})

plain = lp.LPScorecard(binner=binner).fit(X[train], fraud[train]).card_
cutoff = lp.choose_cutoff(plain, X[train], fraud[train], recall=0.9).cutoff
# With a missed fraud all but free, the count that is minimised is that of false alarms.
fewest = (
    lp.LPScorecard(
        binner=binner,
        objective=lp.Misclassification(cutoff, bad_cost=0.01),
        rules=[rules.catch_bads(0.9, cutoff)],
    )
    .fit(X[train], fraud[train])
    .card_
)

print(plain, "\n")
for name, card in {"ladder, then a cutoff": plain, "fewest false alarms": fewest}.items():
    for sample, rows in {"training": train, "hold-out": test}.items():
        result = lp.evaluate(card, X[rows], fraud[rows]).at(cutoff)
        print(
            f"{name}, {sample}: recall {result.recall:.1%}, {result.goods_declined:,.0f} "
            "false alarms"
        )
