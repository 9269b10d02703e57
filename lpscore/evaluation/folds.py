"""Ways to split rows into training and test sets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection as splitters

from lpscore.arrays import Flags, Ints
from lpscore.checks import check_choice, check_number
from lpscore.data.frames import Table, as_frame, beside, column_or_values
from lpscore.data.periods import in_time_order
from lpscore.data.sample import read_sample
from lpscore.data.weights import Weights, read_weights
from lpscore.errors import DataError
from lpscore.evaluation.scores import refuse_shares

METHODS = ("kfold", "holdout", "out_of_time", "bootstrap", "jackknife")


@dataclass(frozen=True)
class Rowset:
    """Rows as the user gave them, checked, from which parts can be taken."""

    frame: pd.DataFrame
    y: pd.Series[Any]
    bad: Flags
    weights: Weights | None
    bad_label: Any

    @classmethod
    def of(
        cls, X: Table, y: Any, sample_weight: Any, bad_label: object, meaning: str = "sampling"
    ) -> Rowset:
        frame = as_frame(X)
        sample = read_sample(X, y, None, bad_label)
        outcome = beside(X, len(frame), y, "y").set_axis(frame.index)
        weights = read_weights(X, len(frame), sample_weight, meaning)
        return cls(frame, outcome, sample.bad, weights, sample.bad_label)

    def part(self, rows: Ints | Flags) -> tuple[pd.DataFrame, pd.Series[Any], Weights | None]:
        """X, y and the weights of some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return self.frame.iloc[rows], self.y.iloc[rows], weights

    @property
    def each_weight(self) -> Weights:
        """The weights, or 1 for each row."""
        return Weights(np.ones(len(self.bad))) if self.weights is None else self.weights

    def column(self, values: Any, name: str) -> pd.Series[Any]:
        """A column by name, or values beside the rows."""
        return column_or_values(self.frame, values, name)


def bad_label_of(model: Any) -> Any:
    """The bad label that an estimator, its binner or a card was told. One for a share has none."""
    refuse_shares(model)
    holders = model, getattr(model, "binner", None), getattr(model, "card_", None)
    labels = (getattr(holder, "bad_label", None) for holder in holders)
    return next((label for label in labels if label is not None), None)


def split(
    rows: Rowset,
    cv: Any,
    *,
    times: Any = None,
    groups: Any = None,
    test_share: float = 0.3,
    repeats: int = 20,
    seed: int = 0,
) -> list[tuple[Ints, Ints]]:
    """Training and test rows. `cv` is a method, a number of folds, or a scikit-learn splitter."""
    every, rng = np.arange(len(rows.bad)), np.random.default_rng(seed)
    labels = None if groups is None else rows.column(groups, "groups").factorize()[0]
    if isinstance(cv, str):
        check_choice("cv, unless a number or a splitter,", cv, METHODS)
    if times is not None and cv != "out_of_time":
        raise ValueError('times= is for cv="out_of_time".')
    if cv == "bootstrap":
        check_number("repeats", repeats, 1, whole=True)
        units = every if labels is None else labels + 1
        distinct = np.unique(units)
        drawn = (rng.choice(distinct, len(distinct)) for _ in range(repeats))
        draws = (np.bincount(own, minlength=units.max() + 1)[units] for own in drawn)
        return [(np.repeat(every, copies), every[copies == 0]) for copies in draws]
    if cv == "out_of_time":
        return [_latest(rows, times, labels, test_share)]
    if cv == "jackknife":
        cv = 10 if labels is None else splitters.LeaveOneGroupOut()
    if cv == "holdout":
        kind = splitters.StratifiedShuffleSplit if labels is None else splitters.GroupShuffleSplit
        cv = kind(1, test_size=test_share, random_state=seed)
    if cv == "kfold" or isinstance(cv, int):
        kind = splitters.StratifiedKFold if labels is None else splitters.StratifiedGroupKFold
        cv = kind(5 if cv == "kfold" else cv, shuffle=True, random_state=seed)
    return list(splitters.check_cv(cv).split(rows.frame, rows.bad, labels))


def _latest(rows: Rowset, times: Any, groups: Ints | None, test_share: float) -> tuple[Ints, Ints]:
    """Test on the latest rows, and train on the earlier rows of groups that are not tested."""
    if times is None:
        raise ValueError('cv="out_of_time" needs times=: a column of dates or periods.')
    when = rows.column(times, "times")
    ranks, names = in_time_order(when, by_month=False)
    if len(names) < 2:
        raise DataError(f"The times {when.name!r} must have more than one value.")
    late = ranks >= max(np.quantile(ranks, 1 - test_share, method="higher"), 1)
    train = ~late if groups is None else ~np.isin(groups, groups[late])
    if groups is not None and len(np.unique(rows.bad[train & (rows.each_weight.given > 0)])) < 2:
        raise DataError(
            "The groups that have no rows in the test period must hold both goods and bads to "
            "train on. Lower test_share, or leave out groups=."
        )
    return np.flatnonzero(train), np.flatnonzero(late)
