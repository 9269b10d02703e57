"""Where to cut: scores at or above the cutoff are approved."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpscore.arrays import Floats
from lpscore.checks import check_number
from lpscore.data.frames import Table
from lpscore.data.sample import Sample, amounts
from lpscore.errors import DataError
from lpscore.evaluation.scores import ScoreCounts, scored_sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class CutoffChoice:
    """The chosen row of the strategy table, and the whole table."""

    chosen: "pd.Series[float]"
    table: pd.DataFrame

    @property
    def cutoff(self) -> float:
        return float(self.chosen["cutoff"])

    def summary(self) -> pd.DataFrame:
        return pd.DataFrame([self.chosen.to_dict()])

    def plot(self) -> "Figure":
        """The strategy curve."""
        from lpscore.reporting.lifecycle_plots import plot_strategy

        return plot_strategy(self.table, self.chosen)

    def __repr__(self) -> str:
        return self.summary().round(4).to_string(index=False)


def from_each_score(values: Floats) -> Floats:
    """The total at and above each score."""
    return values[::-1].cumsum()[::-1]


def strategy_table(counts: ScoreCounts) -> pd.DataFrame:
    """What each possible cutoff gives. `recall` is the share of bads declined."""
    approved, bads = from_each_score(counts.rows), from_each_score(counts.bads)
    rates = {
        "approval_rate": approved / counts.total,
        "bad_rate": bads / approved,
        "recall": 1 - bads / counts.all_bads,
    }
    return pd.DataFrame(
        {"cutoff": counts.scores, "approved": approved, "bads_approved": bads, **rates}
    )


def choose_cutoff(
    card: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    gain: Any = None,
    loss: Any = None,
    approval_rate: float | None = None,
    bad_rate: float | None = None,
    recall: float | None = None,
    bad_label: object = None,
) -> CutoffChoice:
    """The most profitable cutoff that meets the targets, or without profit the one that just does.

    Args:
        card: A card, a score column's name, or scores.
        gain: What an approved good earns: a number, a column's name, or a value for each row.
        loss: What an approved bad costs, in the same forms.
        approval_rate: Approve at least this share.
        bad_rate: At most this share of the approved are bad.
        recall: Decline at least this share of the bads.
    """
    targets = {
        name: v
        for name, v in (
            ("approval_rate", approval_rate),
            ("bad_rate", bad_rate),
            ("recall", recall),
        )
        if v is not None
    }
    if (gain is None) != (loss is None) or (gain is None and not targets):
        raise ValueError(
            "choose_cutoff needs both gain and loss, or approval_rate, bad_rate or recall."
        )
    sample, scores, _ = scored_sample(card, X, y, sample_weight, bad_label)
    counts, place = ScoreCounts.of(scores, sample)
    table = strategy_table(counts)
    if gain is not None:
        table["profit"] = from_each_score(np.bincount(place, _profits(X, sample, gain, loss)))
    open_rows = table
    for name, target in targets.items():
        check_number(name, target, 0, 1)
        values = open_rows[name]
        met = values <= target + 1e-12 if name == "bad_rate" else values >= target - 1e-12
        if not met.any():
            within = "" if open_rows is table else " with the other targets"
            best = values.min() if name == "bad_rate" else values.max()
            raise DataError(
                f"No cutoff that approves anyone gives a {name} of {target:g}{within}. The "
                f"nearest is {best:.4g}."
            )
        open_rows = open_rows[met]
    if gain is None:
        return CutoffChoice(open_rows.iloc[-1 if list(targets) == ["approval_rate"] else 0], table)
    if open_rows.profit.max() < 0 and not targets:
        raise DataError(
            "Every cutoff that approves anyone makes a loss. Give the loss as a positive cost."
        )
    return CutoffChoice(open_rows.iloc[int(open_rows.profit.argmax())], table)


def _profits(X: Table, sample: Sample, gain: Any, loss: Any) -> Floats:
    gains, losses = amounts(X, sample, gain, "gain"), amounts(X, sample, loss, "loss")
    if np.mean(losses) < 0:
        raise DataError("loss is what a bad costs, so give it as a positive number.")
    return np.where(sample.bad, -losses, gains) * (1 if sample.weights is None else sample.weights)
