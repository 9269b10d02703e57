"""Time to default, by the same LP.

An account is a row for each period that it was at risk, bad only in the period that it defaulted.
The period is one more characteristic, so the card's probability is that period's hazard.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from lpscore.card.bins import NumericBins
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_number
from lpscore.data.columns import as_numbers
from lpscore.data.frames import Table, as_frame, column_or_values
from lpscore.data.weights import meaning_of
from lpscore.errors import DataError
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.evaluation.folds import Rowset, bad_label_of
from lpscore.evaluation.validation import refitted
from lpscore.model.constraints import checked_rules
from lpscore.model.rules.shapes import Shape

PERIOD = "period on book"
MOST_PERIODS, MOST_ACCOUNT_PERIODS = 400, 50_000_000


def fit_survival(
    X: Table,
    durations: Any,
    defaulted: Any,
    sample_weight: ArrayLike | None = None,
    *,
    model: Any = None,
    weights: str | None = None,
) -> Scorecard:
    """A card for the hazard of default, with "period on book" as a characteristic.

    `durations` counts the whole periods that each account was watched, the last included, and
    `defaulted` says whether it ended in default. Either may be a column's name. Use the card with
    `default_probability`.
    """
    frame, fitted = as_frame(X), clone(model or LPScorecard())
    lengths, ends = (
        column_or_values(frame, durations, "durations"),
        column_or_values(frame, defaulted, "defaulted"),
    )
    periods = as_numbers(lengths)
    if (
        not ((periods >= 1) & (periods <= MOST_PERIODS) & (np.rint(periods) == periods)).all()
        or periods.sum() > MOST_ACCOUNT_PERIODS
    ):
        raise DataError(
            f"Durations must be whole numbers from 1 to {MOST_PERIODS}, adding up to at most "
            f"{MOST_ACCOUNT_PERIODS:,}. Use longer periods."
        )
    frame = frame.drop(
        columns=[
            own.name
            for own, given in ((lengths, durations), (ends, defaulted))
            if isinstance(given, str)
        ]
    )
    rows, binner = (
        Rowset.of(frame, ends, sample_weight, bad_label_of(fitted), meaning_of(weights, fitted)),
        fitted._new_binner(),
    )
    binner.bad_label = None
    counts = periods.astype(np.intp)
    account = np.repeat(np.arange(len(frame)), counts)
    period = np.arange(len(account)) - np.repeat(counts.cumsum() - counts, counts) + 1
    binner.given = [
        *(binner.given or ()),
        NumericBins(name=PERIOD, edges=tuple(map(float, range(2, counts.max() + 1))), special=()),
    ]
    rules = (
        None
        if fitted.rules is None and not isinstance(fitted, LPScorecard)
        else [*checked_rules(fitted.rules), Shape(PERIOD, "free")]
    )
    fitted.set_params(binner=binner, bad_label=None, rules=rules)
    bad, each = rows.bad[account] & (period == counts[account]), rows.each_weight[account]
    # An account is one applicant, however many periods it has.
    applicants = (1 if each.applicants is None else each.applicants) / counts[account]
    by_period = frame.iloc[account].assign(**{PERIOD: period})
    card: Scorecard = refitted(fitted, by_period, bad, replace(each, applicants=applicants)).card_
    if PERIOD not in card.names:
        raise DataError(f"The rules left {PERIOD!r} off the card. Add rules.require({PERIOD!r}).")
    return card


def default_probability(card: Scorecard, X: Table, horizon: int) -> "pd.Series[float]":
    """The probability of default within `horizon` periods, from a card that `fit_survival` gave."""
    by_period = card[PERIOD]
    check_number(
        "horizon, in the periods that the card has seen,",
        horizon,
        1,
        by_period.bins.regular,
        whole=True,
    )
    assert card.scale is not None
    scores = replace(
        card, characteristics=[c for c in card.characteristics if c is not by_period]
    ).score(X)
    distinct, place = np.unique(scores.to_numpy(), return_inverse=True)
    hazards = card.scale.probability(distinct[:, None] + np.array(by_period.points[:horizon]))
    return pd.Series(1 - (1 - hazards).prod(axis=1)[place], scores.index, name="probability")
