"""From raw applications to monitoring. Writes card.json, card.sql and report.html."""

from pathlib import Path

import numpy as np

import lpscore as lp
from lpscore import rules

applications, went_bad = lp.datasets.make_loans(40_000)
rng = np.random.default_rng(0)
worst_days_late = went_bad * 90 + rng.choice([0, 30], len(went_bad), p=[0.95, 0.05])
outcome = lp.define_outcome(worst_days_late, bad_from=90, good_up_to=29)
old_score = 700 - 100 * applications.utilisation - 8 * applications.enquiries
rejected = old_score < old_score.quantile(0.1)

book, removed = lp.exclude(
    applications,
    {
        "under 19": lambda rows: rows.age < 19,
        "rejected": rejected,
        "indeterminate": outcome == "indeterminate",
    },
)
print(removed, "\n")
train, test = book[book.applied_on < "2024-07"], book[book.applied_on >= "2024-07"]
sample, weights = lp.draw_sample(train, {"good": 0.4, "bad": 1}, strata=outcome[train.index])

model = lp.LPScorecard(
    binner=lp.OptimalBinner(special={"months_since_arrears": [-7, -8]}, max_bins=6),
    rules=[rules.max_characteristics(8), rules.span(60), rules.increasing("income")],
    bad_label="bad",
)
y_sample, y_test = outcome[sample.index], outcome[test.index]
segments = lp.find_segments(model, sample, y_sample, weights, from_data=1, cv=3).drop(columns="by")
rejects = applications[rejected & (applications.applied_on < "2024-07")]
inference = lp.infer_rejects(model, sample, y_sample, rejects, weights, factor=1.2)
card = inference.card.with_reasons({"utilisation": ("U1", "Too much of the credit limit in use")})

choice = lp.choose_cutoff(card, test, y_test, gain=0.12 * test.amount, loss=0.6 * test.amount)
swaps = lp.swap_set(card, old_score[test.index], test, y_test, approval_rate=0.8)
print(inference, choice, swaps, sep="\n\n")

card.save("card.json")
Path("card.sql").write_text(card.to_sql("applications", dialect="postgres"))
sections = {
    "Exclusions": removed,
    "Segments": segments,
    "Rejects": inference,
    "Chosen cutoff": choice,
    "Swap set": swaps,
}
lp.report(
    card,
    "report.html",
    {"development": (sample, y_sample, weights), "out of time": (test, y_test)},
    sections=sections,
)

# A year on, a feed breaks and a third of the utilisations arrive as zero.
recent = lp.datasets.make_loans(5000, seed=1)[0]
recent.loc[::3, "utilisation"] = 0
print("", lp.stability(card, applications, recent).round(3), sep="\n")
