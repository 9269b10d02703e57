"""Time to default, by the same LP.

An account is a row for each period that it was at risk, bad only in the period that it defaulted.
The period is one more characteristic, so the card's probability is that period's hazard.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from lpscore.card.column_bins import NumericBins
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
# Room for a 30-year loan in months, and a cap on the rows that are made in memory.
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
    """Fit a card for the time until default.

    Use it when accounts have been watched for different lengths of time, so that no single
    outcome window suits them all. Each account becomes a row for every period in which it was
    at risk, and "period on book" becomes one more characteristic. The card's probability is
    then the hazard: the chance of default in a period, for an account that has lasted until it.

    Parameters
    ----------
    X : table
        The accounts, one row each.
    durations : str or array-like
        How many whole periods each account was watched, the last included: a column's name, or
        the values. Each is from 1 to 400, and together they are at most 50 million.
    defaulted : str or array-like
        Whether each account defaulted in its last period, in the same forms.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    model : estimator, optional
        The lpscore estimator to use; a copy of it is fitted. The default is `LPScorecard()`.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default this
        follows the model's own setting.

    Returns
    -------
    Scorecard
        The card of the hazard. Pass it to `default_probability`.
    """
    frame, fitted = as_frame(X), clone(model or LPScorecard())
    lengths = column_or_values(frame, durations, "durations")
    ends = column_or_values(frame, defaulted, "defaulted")
    periods = as_numbers(lengths)
    is_valid = (periods >= 1) & (periods <= MOST_PERIODS) & (np.rint(periods) == periods)
    if not is_valid.all() or periods.sum() > MOST_ACCOUNT_PERIODS:
        raise DataError(
            f"Durations must be whole numbers from 1 to {MOST_PERIODS}, adding up to at most "
            f"{MOST_ACCOUNT_PERIODS:,}. Use longer periods."
        )
    outcomes = (lengths, durations), (ends, defaulted)
    frame = frame.drop(columns=[own.name for own, given in outcomes if isinstance(given, str)])
    rows = Rowset.of(frame, ends, sample_weight, bad_label_of(fitted), meaning_of(weights, fitted))
    binner = fitted._new_binner()
    binner.bad_label = None
    counts = periods.astype(np.intp)
    account = np.repeat(np.arange(len(frame)), counts)
    period = np.arange(len(account)) - np.repeat(counts.cumsum() - counts, counts) + 1
    edges = tuple(map(float, range(2, counts.max() + 1)))
    binner.given = [*(binner.given or ()), NumericBins(name=PERIOD, edges=edges, special=())]
    rules = None
    if fitted.rules is not None or isinstance(fitted, LPScorecard):
        rules = [*checked_rules(fitted.rules), Shape(PERIOD, "free")]
    fitted.set_params(binner=binner, bad_label=None, rules=rules)
    bad, each = rows.bad[account] & (period == counts[account]), rows.each_weight[account]
    # An account is one applicant, however many periods it has.
    applicants = (1 if each.applicants is None else each.applicants) / counts[account]
    by_period = frame.iloc[account].assign(**{PERIOD: period})
    card: Scorecard = refitted(fitted, by_period, bad, replace(each, applicants=applicants)).card_
    if PERIOD not in card.names:
        raise DataError(f"The rules left {PERIOD!r} off the card. Add rules.require({PERIOD!r}).")
    return card


def default_probability(card: Scorecard, X: Table, horizon: int) -> pd.Series[float]:
    """Give each account's probability of default within a number of periods.

    Parameters
    ----------
    card : Scorecard
        A card from `fit_survival`.
    X : table
        The accounts, one row each. They need no "period on book" column.
    horizon : int
        The number of periods from the start of the account, up to the longest duration that the
        card was fitted on.

    Returns
    -------
    pandas.Series
        The probability for each row of `X`.
    """
    by_period = card[PERIOD]
    longest = by_period.bins.regular
    check_number("horizon, in the periods that the card has seen,", horizon, 1, longest, whole=True)
    assert card.scale is not None
    others = [c for c in card.characteristics if c is not by_period]
    if any(part.name == PERIOD for c in others for part in c.bins.parts):
        # A line or a ratio reads the period, so accounts with one score no longer age alike.
        frame, periods = as_frame(X), range(1, horizon + 1)
        survival = math.prod(1 - card.probability(frame.assign(**{PERIOD: at})) for at in periods)
        return pd.Series(1 - survival, name="probability")
    scores = replace(card, characteristics=others).score(X)
    distinct, place = np.unique(scores.to_numpy(), return_inverse=True)
    hazards = card.scale.probability(distinct[:, None] + np.array(by_period.points[:horizon]))
    return pd.Series(1 - (1 - hazards).prod(axis=1)[place], scores.index, name="probability")
