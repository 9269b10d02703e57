"""Reject inference: a card for everyone who applies, from the outcomes of those accepted."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpscore.arrays import Floats
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_choice, check_number, one_or_many
from lpscore.data.frames import Table, as_frame, find_column
from lpscore.data.weights import Weights, each_weight, meaning_of
from lpscore.errors import DataError, listing
from lpscore.evaluation.folds import Rowset, bad_label_of
from lpscore.evaluation.scores import band_starts, quietly_unseen, scores_of
from lpscore.evaluation.validation import refitted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = ("fuzzy", "hard_cutoff", "parcelling", "reweighting")


@dataclass(frozen=True, repr=False)
class RejectInference:
    """The final card, the augmented sample behind it, and the through-the-door table."""

    card: Scorecard
    X: pd.DataFrame
    y: "pd.Series[Any]"
    weights: Floats
    inferred: np.ndarray
    table: pd.DataFrame
    note: str

    def summary(self) -> pd.DataFrame:
        return self.table

    def plot(self) -> "Figure":
        """Goods and bads among accepts and rejects."""
        from lpscore.reporting.lifecycle_plots import plot_groups

        return plot_groups(self.table, "Through the door")

    def __repr__(self) -> str:
        return f"{self.table.round(3)}\n{self.note}"


def infer_rejects(
    model: Any,
    X: Table,
    y: ArrayLike,
    rejects: Table,
    sample_weight: ArrayLike | None = None,
    reject_weight: ArrayLike | None = None,
    *,
    method: str = "fuzzy",
    factor: float | Sequence[float] = 1,
    bands: int = 10,
    bad_from: float | None = None,
    later: Sequence[str] = (),
    inferring: Any = None,
    weights: str | None = None,
) -> RejectInference:
    """Fit `model` to the accepts (X, y) together with the rejects.

    Args:
        method: "fuzzy" counts each reject as part bad and part good. "hard_cutoff" calls the
            riskiest bad. "parcelling" gives rejects their band's bad rate among accepts.
            "reweighting" lets the accepts stand for the rejects in their band.
        factor: Multiplies the rejects' odds of bad. One number, or one a band, riskiest first.
        bands: Bands of about equal weight among the accepts, by the inferring model's score.
        bad_from: For "hard_cutoff", the probability from which a reject is bad. By default, as
            many are bad as the probabilities add up to.
        later: Columns known only after the application. Only the inferring model sees them.
        inferring: The classifier that judges the rejects; by default, `model`.
        weights: "sampling" or "frequency"; by default, as the model has it.
    """
    check_choice("method", method, METHODS)
    if bad_from is not None and method != "hard_cutoff":
        raise ValueError('bad_from is for method="hard_cutoff".')
    meaning = meaning_of(weights, model)
    accepts, refused = (
        Rowset.of(X, y, sample_weight, bad_label_of(model), meaning),
        as_frame(rejects),
    )
    if not len(refused):
        raise DataError("There are no rejects.")
    hidden = [find_column(accepts.frame, name).name for name in one_or_many(later)]
    try:
        refused = pd.DataFrame({name: find_column(refused, str(name)) for name in accepts.frame})
    except DataError as error:
        raise DataError(
            f"The rejects must have every column that the accepts have. {error}"
        ) from None
    accepted, refused_weights = (
        each_weight(as_frame(X), sample_weight),
        each_weight(as_frame(rejects), reject_weight),
    )
    judge = refitted(
        inferring or model, accepts.frame, accepts.y, accepts.weights, accepts.bad_label
    )
    with quietly_unseen():
        (known, scale), (scores, _) = (
            scores_of(judge, own, accepts.bad_label) for own in (accepts.frame, refused)
        )
    if scale is None:
        raise ValueError("The inferring model must give probabilities.")
    distinct, place = np.unique(known[accepted > 0], return_inverse=True)
    edges = distinct[band_starts(np.bincount(place, accepted[accepted > 0]), bands)][1:]
    band, refused_band = np.digitize(known, edges), np.digitize(scores, edges)
    in_band = np.bincount(band, accepted)
    by_band = np.bincount(band, accepted * accepts.bad) / in_band
    p = scale.probability(scores) if method in ("fuzzy", "hard_cutoff") else by_band[refused_band]
    factors = _factors(factor, len(in_band), method)[refused_band]
    p = factors * p / (1 + (factors - 1) * p)
    if method == "hard_cutoff":
        p = _hardened(p, refused_weights, bad_from)

    frames, outcomes, given, shares = (
        [accepts.frame],
        [accepts.y.to_numpy()],
        [accepted],
        [np.ones(len(accepted))],
    )
    for is_bad, share in () if method == "reweighting" else ((True, p), (False, 1 - p)):
        frames.append(refused[share > 0])
        outcomes.append(np.repeat(outcomes[0][accepts.bad == is_bad][:1], len(frames[-1])))
        given.append(refused_weights[share > 0])
        shares.append(share[share > 0])
    frame = pd.concat(frames, ignore_index=True).drop(columns=hidden)
    frame.attrs = accepts.frame.attrs
    outcome = pd.Series(np.concatenate(outcomes), name=accepts.y.name)
    # A reject's two rows are one applicant, and together one observation.
    augmented = Weights.of(np.concatenate(given), meaning).shared(np.concatenate(shares))
    if method == "reweighting":
        stood_for = np.bincount(refused_band, refused_weights, len(in_band)) / in_band
        augmented = replace(augmented, given=augmented.given * (1 + stood_for[band]))
    card = refitted(model, frame, outcome, augmented).card_
    table = pd.DataFrame(
        {
            "count": [accepted.sum(), refused_weights.sum()],
            "bads": [accepted @ accepts.bad, refused_weights @ p],
        },
        ["accepts", "rejects"],
    )
    table.loc["all"] = table.sum()
    table = table.assign(goods=table["count"] - table.bads, bad_rate=table.bads / table["count"])
    note = f"The rejects' outcomes are inferred, by {method.replace('_', ' ')}" + (
        f", with the help of {listing(hidden)}." if hidden else "."
    )
    card = replace(card, record=json.dumps(card.history | {"inferred": note}))
    return RejectInference(
        card, frame, outcome, augmented.given, np.arange(len(frame)) >= len(accepted), table, note
    )


def _factors(factor: float | Sequence[float], bands: int, method: str) -> Floats:
    listed = np.ravel(factor).tolist()
    for each in listed:
        check_number("factor", each, 1e-9)
    if len(listed) not in (1, bands):
        raise DataError(
            f"The accepts' scores make {bands} bands, but there are {len(listed)} factors."
        )
    if method == "reweighting" and set(listed) != {1}:
        raise ValueError("Reweighting infers no outcomes, so it takes no factor.")
    return np.broadcast_to(np.array(listed, float), bands)


def _hardened(p: Floats, weights: Floats, bad_from: float | None) -> Floats:
    if bad_from is None:
        order = np.argsort(-p)
        bad_from = float(p[order][int(np.searchsorted(weights[order].cumsum()[:-1], weights @ p))])
    check_number("bad_from", bad_from, 0, 1)
    return (p >= bad_from).astype(float)
