"""Hide the outcomes of low scorers, and see what each method of inference recovers."""

import pandas as pd

import lpscore as lp

X, y = lp.datasets.make_loans(30_000)
future = lp.datasets.make_loans(30_000, seed=1)
old_card = (
    lp.LPScorecard().fit(X[["utilisation", "enquiries", "court_judgment"]][:2000], y[:2000]).card_
)
scores = old_card.score(X)
taken = scores >= scores.quantile(0.3)
model = lp.LPScorecard(binner=lp.OptimalBinner(special={"months_since_arrears": [-7, -8]}))

cards = {"accepts only": model.fit(X[taken], y[taken]).card_}
for method in ("fuzzy", "hard_cutoff", "parcelling", "reweighting"):
    cards[method] = lp.infer_rejects(model, X[taken], y[taken], X[~taken], method=method).card
cards["parcelling, odds x 3"] = lp.infer_rejects(
    model, X[taken], y[taken], X[~taken], method="parcelling", factor=3
).card
cards["all outcomes known"] = model.fit(X, y).card_

rows = {
    name: (lp.evaluate(card, *future).gini, card.probability(X[~taken]).mean())
    for name, card in cards.items()
}
print(
    pd.DataFrame(rows, ["Gini on all future applicants", "rejects' predicted bad rate"]).T.round(3)
)
print(f"\nThe rejects' true bad rate is {y[~taken].mean():.3f}.")
print("Inference adds no information of its own: what it recovers comes from the factor.")
