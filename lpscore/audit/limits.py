"""The limits that decide a finding, and the same in words for the report."""

import pandas as pd

# A warning needs a p-value under the first, and a serious finding one under the second.
LIKELY, SURE = 0.01, 0.001
# Each pair below is the limit for a warning, and then for a serious finding.
GINI_FALL = 0.05, 0.10
GINI_HARM, UNUSED_GINI = 0.005, 0.02
BAD_RATE_FACTOR = 1.1, 1.25
PSI = 0.1, 0.25
ATTRIBUTE_FACTOR, PDO_FACTOR = 1.25, 1.25
THIN_ROWS, THIN_CLASS, EVENTS_PER_ATTRIBUTE = 30, 5, 10
CORRELATION, VIF = 0.8, 5
UNSEEN_SHARE, COPIED_SHARE, NEARLY_PERFECT_GINI = 0.01, 0.1, 0.95

_IN_WORDS = {
    "leak": (
        "Alone, a characteristic has an AUC over 0.95, or marks with near certainty 100 bads or a "
        "fifth of a class",
        f"Its name suggests an event after the decision, the card's Gini is over "
        f"{NEARLY_PERFECT_GINI}, or {COPIED_SHARE:.0%} of a later sample are training rows",
    ),
    "undeclared code": (
        "A value that stands apart as codes do is scored as an amount",
        "The fit gave such a value an attribute that nobody declared",
    ),
    "protected trait": (
        "A column's name suggests sex, race, religion, origin, marriage or health",
        "It suggests age, or a postal area",
    ),
    "thin attribute": (
        "",
        f"Under {THIN_ROWS} training rows. Under {THIN_CLASS} goods or bads, where under "
        f"{10 * THIN_CLASS} would be usual, is a note",
    ),
    "turn": ("", "The points turn more than once. One turn is a note"),
    "near-duplicate": (
        "",
        f"A correlation of points or WoE from {CORRELATION}, or a VIF from {VIF}",
    ),
    "reversal": (
        f"In any sample, more points go with more bads (p < {SURE})",
        f"The same at p < {LIKELY}, or an attribute or two neighbours change sides",
    ),
    "adds nothing": (
        f"A later sample's Gini is {GINI_HARM} higher without it (p < {SURE})",
        "It adds clearly under half of what it did. If it just adds no Gini, that is a note",
    ),
    "overfitting": (
        f"Gini falls by {GINI_FALL[1]} (p < {SURE})",
        f"Gini falls by {GINI_FALL[0]} (p < {LIKELY}), there are under {EVENTS_PER_ATTRIBUTE} bads "
        "or goods for each attribute, or there is no later sample",
    ),
    "miscalibration": (
        f"The bads are off by a factor of {BAD_RATE_FACTOR[1]} (p < {SURE})",
        f"They are off by {BAD_RATE_FACTOR[0]} (p < {LIKELY}), the PDO by {PDO_FACTOR}, or one "
        f"attribute's bads by {ATTRIBUTE_FACTOR}. Most of the training rows are bad",
    ),
    "unused pairs": (
        "",
        f"It is a note if a few lines or ratios would add {UNUSED_GINI} to an additive card's Gini",
    ),
    "drift": (
        f"A PSI over {PSI[1]}, and over what chance gives",
        f"A PSI over {PSI[0]}, or {UNSEEN_SHARE:.0%} of a column's values are unseen or "
        "outside the training range",
    ),
}


def limits_table() -> pd.DataFrame:
    rows = [(kind, *words) for kind, words in _IN_WORDS.items()]
    return pd.DataFrame(rows, columns=["kind", "serious", "warning"])
