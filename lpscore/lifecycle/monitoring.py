"""Whether the applicants, and then the outcomes, are still like those the card was built on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtri

from lpscore.arrays import Floats
from lpscore.card.edits import edited
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_number
from lpscore.data.columns import as_categories
from lpscore.data.frames import Table, as_frame, column_or_values
from lpscore.data.weights import each_weight, meaning_of
from lpscore.errors import DataError
from lpscore.evaluation.folds import Rowset
from lpscore.evaluation.metrics import evaluate
from lpscore.evaluation.scores import needed_card
from lpscore.lifecycle.shifts import periods_of, shifts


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
    # An empty band counts as half a row, or as little as it takes to stay under the other side.
    floors = [
        np.minimum(0.5 / (c.sum() if c.sum() > 2 else 10_000), other / 2)
        for c, other in zip(both, (actual, expected), strict=True)
    ]
    filled = [
        np.where(share > 0, share, np.maximum(floor, 1e-300))
        for share, floor in zip((expected, actual), floors, strict=True)
    ]
    return np.asarray((actual - expected) * np.log(filled[1] / filled[0]))


def psi(expected_counts: ArrayLike, actual_counts: ArrayLike) -> float:
    """The population stability index of two sets of counts."""
    return float(_psi_terms(expected_counts, actual_counts).sum())


def psi_threshold(
    expected_counts: ArrayLike, actual_counts: ArrayLike, significance: float = 0.05
) -> float:
    """The index that samples of these sizes from one population pass this seldom."""
    freedom = max(np.count_nonzero(np.add(*_aligned(expected_counts, actual_counts))) - 1, 1)
    return float(
        chdtri(freedom, significance) * (1 / np.sum(expected_counts) + 1 / np.sum(actual_counts))
    )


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
    """The PSI of the score and of each characteristic. It needs no outcomes.

    `points` is the move in mean points, and `moved_most` the attribute that adds most to the index.
    `alert` is set where the index passes both `limit` and the `threshold` that chance alone passes
    one time in twenty. With `period`, a column of `recent`, the index has a level for it. The
    score's `bands` are frozen on the reference.
    """
    check_number("limit", limit, 0)
    rows = []
    for own in shifts(
        needed_card(card),
        reference,
        recent,
        (reference_weight, recent_weight),
        meaning_of(weights, card),
        period,
        bands,
    ):
        terms, threshold = (
            _psi_terms(own.expected, own.actual),
            psi_threshold(own.expected, own.actual),
        )
        index, most = terms.sum(), own.labels[terms.argmax()]
        alert = index > max(limit, threshold)
        rows.append((own.period, own.name, index, threshold, alert, own.moved.sum(), most))
    table = pd.DataFrame(
        rows, columns=["period", "name", "psi", "threshold", "alert", "points", "moved_most"]
    )
    return (
        table.drop(columns="period").set_index("name")
        if period is None
        else table.set_index(["period", "name"])
    )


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
    """Each attribute's two shares, its part of the PSI, and the mean points that it moved."""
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
        for own in shifts(
            needed_card(card),
            reference,
            recent,
            (reference_weight, recent_weight),
            meaning_of(weights, card),
            None,
            bands,
        )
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
    """Gini and calibration in each period, over the rows whose outcome is in.

    A period without both goods and bads gets a note in place of its figures.
    """
    weights = meaning_of(weights, card)
    card, frame = needed_card(card), as_frame(X)
    outcome, given = column_or_values(frame, y, "y"), each_weight(frame, sample_weight)
    when, names = (
        (np.zeros(len(frame), int), ["all"])
        if period is None
        else periods_of(column_or_values(frame, period, "period"))
    )
    labels = as_categories(outcome)
    is_in = np.array([bool(key) for key in labels.keys] + [False])[labels.codes] & (given > 0)
    bad = np.zeros(len(frame), bool)
    bad_label = card.bad_label if bad_label is None else bad_label
    if len({*labels.keys} - {""}) > 1:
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
            result = replace(result, scale=card.scale)
            row |= dict(
                zip(("gini", "low", "high"), (result.gini, *result.gini_interval), strict=True)
            )
            row |= {
                "pdo": result.pdo,
                "note": "",
            }
            if card.scale is not None:
                row |= {
                    "predicted": result.bands(1).predicted[0],
                    "calibration_p": result.hosmer_lemeshow()[1],
                }
        rows.append(row)
    columns = [
        "count",
        "gini",
        "low",
        "high",
        "bad_rate",
        "predicted",
        "calibration_p",
        "pdo",
        "note",
    ]
    return pd.DataFrame(rows, pd.Index(names, name="period")).reindex(columns=columns)


def recalibrate(
    card: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    bad_label: object = None,
    weights: str | None = None,
) -> Scorecard:
    """The same points, with the scale that these outcomes bear out."""
    result = evaluate(
        needed_card(card),
        X,
        y,
        sample_weight,
        bad_label=bad_label,
        weights=meaning_of(weights, card),
    )
    if result.pdo == np.inf:
        raise DataError(
            f"Higher scores are not safer here (Gini {result.gini:.3f}), so no scale fits. "
            "Check which outcome is bad."
        )
    scale = result.fitted_scale
    return edited(needed_card(card), f"scale recalibrated to {scale}", scale=scale)
