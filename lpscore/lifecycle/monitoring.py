"""Whether the applicants, and then the outcomes, are still like those the card was built on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtri

from lpscore.arrays import Flags, Floats
from lpscore.card.edits import edited
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_number
from lpscore.data.columns import as_categories
from lpscore.data.frames import Table, as_frame, column_or_values
from lpscore.data.weights import each_weight, meaning_of
from lpscore.errors import DataError
from lpscore.evaluation.folds import Rowset
from lpscore.evaluation.metrics import Evaluation, evaluate, scale_that_fits
from lpscore.evaluation.scores import needed_card
from lpscore.lifecycle.shifts import periods_of, shifts

PERIOD_MEASURES = [
    "count",
    "gini",
    "low",
    "high",
    "bad_rate",
    "predicted",
    "calibration_p",
    "pdo",
    "p_value",
]


def _aligned(expected: Any, actual: Any) -> list[Floats]:
    """Counts by position, or by label if both have labels, as `value_counts` gives them."""
    if isinstance(expected, pd.Series) and isinstance(actual, pd.Series):
        expected, actual = expected.align(actual, fill_value=0)
    return [np.asarray(counts, float) for counts in (expected, actual)]


def _psi_terms(expected_counts: ArrayLike, actual_counts: ArrayLike) -> Floats:
    both = _aligned(expected_counts, actual_counts)
    if both[0].shape != both[1].shape or not all(
        np.isfinite(c).all() and (c >= 0).all() and c.any() for c in both
    ):
        raise DataError(
            "PSI needs two lists of counts of the same length, none negative and not all zero."
        )
    expected, actual = (counts / counts.sum() for counts in both)
    ratio = _filled(both[1], expected) / _filled(both[0], actual)
    return np.asarray((actual - expected) * np.log(ratio))


def _filled(counts: Floats, other_shares: Floats) -> Floats:
    """Shares, an empty band having half a row, or less if that would pass the other side's."""
    # A total near 1 means that shares were given, which stand for a sample of 10,000.
    rows = counts.sum() if counts.sum() > 2 else 10_000
    floor = np.minimum(0.5 / rows, other_shares / 2)
    return np.where(counts > 0, counts / counts.sum(), np.maximum(floor, 1e-300))


def psi(expected_counts: ArrayLike, actual_counts: ArrayLike) -> float:
    """Compute the population stability index (PSI) of two sets of counts.

    The index is the sum over the bands of (a - e) ln(a / e), where e and a are a band's
    expected and actual shares. It is 0 if the shares agree, and by custom a value over 0.1
    calls for a look. An empty band counts as at most half a row, so the index stays finite. To
    monitor a card, use `stability`, which does the counting too.

    Parameters
    ----------
    expected_counts : array-like
        The count or share in each band of the reference sample.
    actual_counts : array-like
        The same for the recent sample. Two Series are matched by their labels, and anything
        else by position.

    Returns
    -------
    float
        The index.

    Examples
    --------
    >>> import lpscore as lp
    >>> round(lp.psi([500, 300, 200], [400, 300, 300]), 3)
    0.063
    """
    return float(_psi_terms(expected_counts, actual_counts).sum())


def psi_threshold(
    expected_counts: ArrayLike, actual_counts: ArrayLike, significance: float = 0.05
) -> float:
    """Compute how high the PSI can be from chance alone.

    Small samples differ by chance, so a fixed limit such as 0.1 raises false alarms on them.
    This is the index that two samples of the given sizes from one population seldom exceed, by a
    chi-square approximation.

    Parameters
    ----------
    expected_counts : array-like
        The number of rows in each band of the reference sample. Shares will not do.
    actual_counts : array-like
        The same for the recent sample.
    significance : float, default 0.05
        How often chance may exceed the threshold, from 0 to 1.

    Returns
    -------
    float
        The threshold, to set beside `psi` of the same counts.
    """
    check_number("significance", significance, 0, 1)
    expected, actual = _aligned(expected_counts, actual_counts)
    freedom = max(np.count_nonzero(expected + actual) - 1, 1)
    inverse_size = 1 / expected.sum() + 1 / actual.sum()
    return float(chdtri(freedom, significance) * inverse_size)


def stability(
    card: Any,
    reference: Table,
    recent: Table,
    reference_weight: ArrayLike | None = None,
    recent_weight: ArrayLike | None = None,
    *,
    period: Any = None,
    bands: int = 10,
    limit: float = 0.1,
    weights: str | None = None,
) -> pd.DataFrame:
    """Check whether recent applicants are still like those that a card was built on.

    It gives the population stability index (PSI) of the score and of each characteristic. It
    needs no outcomes, so it can warn of a change long before the bads are known.

    Parameters
    ----------
    card : Scorecard or estimator
        A card, or a fitted estimator that has one.
    reference : table
        The applicants to compare with, usually the development sample. It may be a Dask frame.
    recent : table
        The recent applicants. It may be a Dask frame.
    reference_weight : array-like, optional
        The weight of each row of `reference`. By default every row weighs 1.
    recent_weight : array-like, optional
        The weight of each row of `recent`. By default every row weighs 1.
    period : str or array-like, optional
        Each recent row's date or period: a column's name, or the values. Each period is then
        compared with the reference separately. Dates are grouped by month.
    bands : int, default 10
        The most bands to cut the score into. They are of about equal size in `reference`, and
        the same edges are used for `recent`.
    limit : float, default 0.1
        The index above which a change is large enough to matter.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default an
        estimator's own setting is followed, and anything else means "sampling".

    Returns
    -------
    pandas.DataFrame
        A row for "score" and for each characteristic, indexed by `name`, or by `period` and
        `name`. `psi` is the index, and `threshold` is what chance alone exceeds one time in
        twenty. `alert` is True where the index is above both that and `limit`. `points` is the
        change in mean points, and `moved_most` is the attribute or band that adds most to the
        index.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> card = lp.LPScorecard().fit(X[:2000], y[:2000]).card_
    >>> recent = X[2000:].assign(utilisation=X.utilisation + 0.3)
    >>> table = lp.stability(card, X[:2000], recent)
    >>> table.index[table.alert].tolist()
    ['score', 'utilisation']
    """
    check_number("limit", limit, 0)
    rows = []
    both_weights = reference_weight, recent_weight
    for own in shifts(card, reference, recent, both_weights, weights, period, bands):
        terms = _psi_terms(own.expected, own.actual)
        threshold = psi_threshold(own.expected, own.actual)
        index, most = terms.sum(), own.labels[terms.argmax()]
        alert = index > max(limit, threshold)
        rows.append((own.period, own.name, index, threshold, alert, own.moved.sum(), most))
    table = pd.DataFrame(
        rows, columns=["period", "name", "psi", "threshold", "alert", "points", "moved_most"]
    )
    if period is None:
        return table.drop(columns="period").set_index("name")
    return table.set_index(["period", "name"])


def attribute_shifts(
    card: Any,
    reference: Table,
    recent: Table,
    reference_weight: ArrayLike | None = None,
    recent_weight: ArrayLike | None = None,
    *,
    bands: int = 10,
    weights: str | None = None,
) -> pd.DataFrame:
    """Show which attributes lie behind a change that `stability` has found.

    Parameters
    ----------
    card : Scorecard or estimator
        A card, or a fitted estimator that has one.
    reference : table
        The applicants to compare with, usually the development sample. It may be a Dask frame.
    recent : table
        The recent applicants. It may be a Dask frame.
    reference_weight : array-like, optional
        The weight of each row of `reference`. By default every row weighs 1.
    recent_weight : array-like, optional
        The weight of each row of `recent`. By default every row weighs 1.
    bands : int, default 10
        The most bands to cut the score into. They are of about equal size in `reference`, and
        the same edges are used for `recent`.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default an
        estimator's own setting is followed, and anything else means "sampling".

    Returns
    -------
    pandas.DataFrame
        A row for each score band and attribute that has rows in either sample, named by
        `characteristic` and `attribute`. Unseen values count as an attribute of their own.
        `reference` and `recent` are its two shares, `psi` is its part of the index, and
        `points` is its part of the change in mean points.
    """
    both_weights = reference_weight, recent_weight
    tables = [
        pd.DataFrame(
            {
                "characteristic": own.name,
                "attribute": own.labels,
                "reference": own.expected / own.expected.sum(),
                "recent": own.actual / own.actual.sum(),
                "psi": _psi_terms(own.expected, own.actual),
                "points": own.moved,
            }
        )[own.expected + own.actual > 0]
        for own in shifts(card, reference, recent, both_weights, weights, None, bands)
    ]
    return pd.concat(tables, ignore_index=True)


def performance_by_period(
    card: Any,
    X: Table,
    y: ArrayLike,
    period: Any = None,
    sample_weight: ArrayLike | None = None,
    *,
    bad_label: object = None,
    weights: str | None = None,
) -> pd.DataFrame:
    """Track a card's ranking and calibration over time.

    Rows whose outcome is still missing are left out, so the latest accounts may stay in the
    data.

    Parameters
    ----------
    card : Scorecard or estimator
        A card, or a fitted estimator that has one.
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    y : str or array-like
        Each row's outcome, or a missing value if it is not yet known: a column's name, or the
        values.
    period : str or array-like, optional
        Each row's date or period, in the same forms. Dates are grouped by month. By default all
        rows make one period, "all".
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    bad_label : object, optional
        The value of `y` that means bad. By default it is the card's own, or else 1 or True.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default an
        estimator's own setting is followed, and anything else means "sampling".

    Returns
    -------
    pandas.DataFrame
        A row for each period, in order of time. It has the `count` of known outcomes, the
        `gini` with a 95% interval from `low` to `high`, the observed `bad_rate` and the
        `predicted` one, the Hosmer-Lemeshow p-value `calibration_p`, and `pdo`, the points that
        doubled the odds. `p_value` is a two-sided binomial test of the predicted rate. A period
        that lacks goods or bads has a `note` in place of most figures.
    """
    weights = meaning_of(weights, card)
    card, frame = needed_card(card), as_frame(X)
    outcome, given = column_or_values(frame, y, "y"), each_weight(frame, sample_weight)
    if period is not None:
        when, names = periods_of(column_or_values(frame, period, "period"))
    else:
        when, names = np.zeros(len(frame), int), ["all"]
    is_in = has_outcome(outcome) & (given > 0)
    bad = np.zeros(len(frame), bool)
    bad_label = card.bad_label if bad_label is None else bad_label
    if len({*as_categories(outcome).keys} - {""}) > 1:
        bad[is_in] = Rowset.of(frame[is_in], outcome[is_in], None, bad_label).bad
    scores, rows = card.total(card.assigned(frame), len(frame)), []
    for at in range(len(names)):
        own = is_in & (when == at)
        row: dict[str, Any] = {"count": given[own].sum(), "note": "needs both goods and bads"}
        if own.any() and bad.any():
            row["bad_rate"] = np.average(bad[own], weights=given[own])
        if bad[own].any() and not bad[own].all():
            result = evaluate(
                "score", {"score": scores[own]}, bad[own], given[own], weights=weights
            )
            row = period_measures(replace(result, scale=card.scale)) | {"note": ""}
        rows.append(row)
    table = pd.DataFrame(rows, pd.Index(names, name="period"))
    return table.reindex(columns=[*PERIOD_MEASURES, "note"])


def has_outcome(outcome: pd.Series[Any]) -> Flags:
    labels = as_categories(outcome)
    return np.array([bool(key) for key in labels.keys] + [False])[labels.codes]


def period_measures(result: Evaluation) -> dict[str, Any]:
    """Those of `PERIOD_MEASURES` that one period's rows allow."""
    counts = result.counts
    row = {"count": counts.total, "bad_rate": counts.all_bads / counts.total}
    if counts.all_goods and counts.all_bads:
        row["low"], row["high"] = result.gini_interval
        row |= {"gini": result.gini, "pdo": result.pdo}
        if result.scale is not None:
            whole = result.bands(1).iloc[0]
            row |= {"predicted": whole.predicted, "p_value": whole.p_value}
            row["calibration_p"] = result.hosmer_lemeshow()[1]
    return row


def recalibrate(
    card: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    bad_label: object = None,
    weights: str | None = None,
) -> Scorecard:
    """Refit a card's scale to new outcomes, and keep its points.

    Use it when a card still ranks well but its probabilities have drifted. Every score stays
    the same, and only the odds that it stands for change.

    Parameters
    ----------
    card : Scorecard or estimator
        A card, or a fitted estimator that has one.
    X : table
        The applicants, one row each: a pandas, Polars, Arrow or Dask table, a dict of columns,
        or an array.
    y : array-like
        Each row's outcome, good or bad.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    bad_label : object, optional
        The value of `y` that means bad. By default it is the card's own, or else 1 or True.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default an
        estimator's own setting is followed, and anything else means "sampling".

    Returns
    -------
    Scorecard
        A copy of the card with the new scale, and a line in its history that says so.

    Raises
    ------
    DataError
        If higher scores are not safer on these rows.
    """
    card, weights = needed_card(card), meaning_of(weights, card)
    result = evaluate(card, X, y, sample_weight, bad_label=bad_label, weights=weights)
    scale = scale_that_fits(result)
    return edited(card, f"scale recalibrated to {scale}", scale=scale)
