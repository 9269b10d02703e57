"""Reject inference: a card for everyone who applies, from the outcomes of those accepted."""

from __future__ import annotations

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
    """A card fitted to accepts and rejects together, and the sample behind it.

    `infer_rejects` returns this.

    Attributes
    ----------
    card : Scorecard
        The final card. Its history says that outcomes were inferred.
    X : pandas.DataFrame
        The rows that it was fitted on: the accepts, and then the rejects. A reject that is part
        bad and part good has two rows. Under "reweighting" there are only the accepts.
    y : pandas.Series
        The observed or inferred outcome of each of those rows.
    weights : numpy.ndarray
        The weight of each of those rows.
    inferred : numpy.ndarray of bool
        Whether each row's outcome was inferred.
    table : pandas.DataFrame
        The through-the-door table. Its rows are "accepts", "rejects" and "all", and its columns
        are `count`, `bads`, `goods` and `bad_rate`.
    note : str
        A sentence that says how the outcomes were inferred.
    """

    card: Scorecard
    X: pd.DataFrame
    y: pd.Series[Any]
    weights: Floats
    inferred: np.ndarray
    table: pd.DataFrame
    note: str

    def summary(self) -> pd.DataFrame:
        """Give the table that a section of `report` shows.

        Returns
        -------
        pandas.DataFrame
            The same as `table`.
        """
        return self.table

    def plot(self) -> Figure:
        """Plot the goods and bads among the accepts and the rejects.

        Returns
        -------
        matplotlib.figure.Figure
            A bar for each row of `table`, labelled with its bad rate.
        """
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
    """Fit a card for everyone who applies, though only the accepted have outcomes.

    A first model is fitted to the accepts and judges the rejects. The final card is then fitted
    to both. Inference adds no information of its own: that must come from your judgement in
    `factor`, or from further data in `later`.

    Parameters
    ----------
    model : estimator
        The lpscore estimator for the final card, such as `LPScorecard()`. Copies of it are
        fitted.
    X : table
        The accepted applicants, one row each.
    y : array-like
        Their outcomes, good or bad.
    rejects : table
        The rejected applicants, with every column that `X` has.
    sample_weight : array-like, optional
        Each accept's weight. By default it is 1.
    reject_weight : array-like, optional
        Each reject's weight. By default it is 1.
    method : {"fuzzy", "hard_cutoff", "parcelling", "reweighting"}, default "fuzzy"
        "fuzzy" counts each reject as part bad and part good, by its probability. "hard_cutoff"
        calls the riskiest rejects bad and the others good. "parcelling" counts each reject as
        part bad by the accepts' bad rate in its score band. "reweighting" infers no outcomes,
        and weights up the accepts to stand for the rejects in their band.
    factor : float or list of float, default 1
        What the rejects' odds of bad are multiplied by: one number, or one for each band,
        riskiest first. "reweighting" takes none.
    bands : int, default 10
        The most score bands. They are of about equal weight among the accepts.
    bad_from : float, optional
        For "hard_cutoff", the probability from which a reject is bad. By default, about as many
        are bad as their probabilities add up to.
    later : list of str, default ()
        Columns that became known only after the application, such as conduct with other
        lenders. The first model sees them, and the final card does not.
    inferring : estimator, optional
        The first model, which may be any scikit-learn classifier that gives probabilities. By
        default it is `model`.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default this
        follows the model's own setting.

    Returns
    -------
    RejectInference
        The final card, the sample that it was fitted on, and the through-the-door table.
    """
    check_choice("method", method, METHODS)
    if bad_from is not None and method != "hard_cutoff":
        raise ValueError('bad_from is for method="hard_cutoff".')
    meaning = meaning_of(weights, model)
    accepts = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning)
    refused = as_frame(rejects)
    if not len(refused):
        raise DataError("There are no rejects.")
    hidden = [find_column(accepts.frame, name).name for name in one_or_many(later)]
    try:
        refused = pd.DataFrame({name: find_column(refused, str(name)) for name in accepts.frame})
    except DataError as error:
        raise DataError(
            f"The rejects must have every column that the accepts have. {error}"
        ) from None
    accepted = each_weight(as_frame(X), sample_weight)
    refused_weights = each_weight(as_frame(rejects), reject_weight)
    judge = refitted(
        inferring or model, accepts.frame, accepts.y, accepts.weights, accepts.bad_label
    )
    with quietly_unseen():
        known, scale = scores_of(judge, accepts.frame, accepts.bad_label)
        scores, _ = scores_of(judge, refused, accepts.bad_label)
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

    frames, outcomes = [accepts.frame], [accepts.y.to_numpy()]
    given, shares = [accepted], [np.ones(len(accepted))]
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
    counts = [accepted.sum(), refused_weights.sum()]
    bads = [accepted @ accepts.bad, refused_weights @ p]
    table = pd.DataFrame({"count": counts, "bads": bads}, ["accepts", "rejects"])
    table.loc["all"] = table.sum()
    table = table.assign(goods=table["count"] - table.bads, bad_rate=table.bads / table["count"])
    helped = f", with the help of {listing(hidden)}" if hidden else ""
    note = f"The rejects' outcomes are inferred, by {method.replace('_', ' ')}{helped}."
    card = replace(card, record=json.dumps(card.history | {"inferred": note}))
    inferred = np.arange(len(frame)) >= len(accepted)
    return RejectInference(card, frame, outcome, augmented.given, inferred, table, note)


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
