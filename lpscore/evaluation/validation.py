"""How a model does on rows that it was not fitted to, and how firm its points are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from lpscore.checks import check_number
from lpscore.data.frames import Table
from lpscore.data.weights import meaning_of
from lpscore.errors import DataError
from lpscore.estimators.classifier import CardClassifier, stop_if_interrupted
from lpscore.evaluation.folds import Rowset, bad_label_of, split
from lpscore.evaluation.metrics import evaluate
from lpscore.evaluation.paired import Placed, gini_interval, overlap_of
from lpscore.evaluation.scores import quietly_unseen, scored_sample
from lpscore.progress import reporting


@dataclass(frozen=True, repr=False)
class Validation:
    """The mean test Gini with its 95% interval, and a row for each fold."""

    gini: float
    interval: tuple[float, float]
    folds: pd.DataFrame

    def __repr__(self) -> str:
        low, high = self.interval
        return f"Test Gini {self.gini:.4f} ({low:.4f} to {high:.4f})\n{self.folds.round(4)}"


def refitted(model: Any, X: Table, y: Any, weights: Any, bad_label: object = None) -> Any:
    """A fresh copy of any estimator, fitted. One that takes a bad label is given this one."""
    if not hasattr(model, "fit"):
        raise ValueError(
            f"This needs an estimator to refit, such as LPScorecard(); got {type(model).__name__}."
        )
    copy = clone(model)
    last, prefix = (
        (copy[-1], f"{copy.steps[-1][0]}__") if isinstance(copy, Pipeline) else (copy, "")
    )
    if bad_label is not None and isinstance(last, CardClassifier):
        last.bad_label = bad_label
    if weights is not None and not has_fit_parameter(last, "sample_weight"):
        raise ValueError(
            f"{type(last).__name__} cannot be fitted with weights. Fit it yourself, and pass "
            "it without cv."
        )
    if weights is not None and not isinstance(last, CardClassifier):
        weights = np.asarray(weights)
    copy.fit(X, y, **({} if weights is None else {f"{prefix}sample_weight": weights}))
    stop_if_interrupted(last)
    return copy


def validate(
    model: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    cv: Any = "kfold",
    times: Any = None,
    groups: Any = None,
    test_share: float = 0.3,
    repeats: int = 20,
    weights: str | None = None,
    seed: int = 0,
    verbose: bool = False,
) -> Validation:
    """Refit a model, binning and all, on each training set, and measure it on the test set.

    Args:
        cv: "kfold", "holdout", "out_of_time", "bootstrap" (tested on the rows not drawn) or
            "jackknife" (each group left out in turn); a number of folds; or a splitter.
        times: For "out_of_time": a column name or values. The latest rows are the test set.
        groups: A column name or values. A group is never on both sides of a split.
        test_share: For "holdout" and "out_of_time".
        repeats: For "bootstrap".
        weights: "sampling" or "frequency"; by default, as the model has it.
    """
    rows = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    splits = split(
        rows, cv, times=times, groups=groups, test_share=test_share, repeats=repeats, seed=seed
    )
    # The columns that only say when and who are not predictors.
    apart = [rows.column(name, "").name for name in (times, groups) if isinstance(name, str)]
    placed, table = [], []
    with reporting(verbose) as progress, quietly_unseen():
        for number, (train, test) in enumerate(splits, start=1):
            progress(f"Fold {number} of {len(splits)}")
            frame, outcome, own = rows.part(train)
            try:
                fitted = refitted(model, frame.drop(columns=apart), outcome, own)
                held_out = rows.part(test)[0].drop(columns=apart), *rows.part(test)[1:]
                sample, scores, _ = scored_sample(fitted, *held_out, rows.bad_label)
            except DataError as error:
                raise DataError(f"In fold {number}: {error}") from None
            placed.append(Placed.of(sample, scores))
            tested = evaluate(fitted, *held_out, bad_label=rows.bad_label)
            trained = evaluate(
                fitted, frame.drop(columns=apart), outcome, own, bad_label=rows.bad_label
            )
            table.append(
                (len(train), len(test), trained.gini, tested.gini, tested.ks, tested.log_loss)
            )
    gini, low, high = gini_interval(placed, overlap=overlap_of(splits))
    headers = ["train_rows", "test_rows", "train_gini", "gini", "ks", "log_loss"]
    return Validation(gini, (low, high), pd.DataFrame(table, columns=headers))


def bootstrap_points(
    model: CardClassifier,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    repeats: int = 200,
    weights: str | None = None,
    seed: int = 0,
    verbose: bool = False,
) -> pd.DataFrame:
    """The model's card, with a 95% percentile interval for each attribute's points.

    Every resample is binned and fitted afresh, so an attribute's points there are the mean points
    of its rows. `used` is the share of resamples in which the characteristic had points.
    """
    check_number("repeats", repeats, 2, whole=True)
    rows = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    card, each = refitted(model, rows.frame, rows.y, rows.weights).card_, rows.each_weight
    observations = (each.given > 0) * (1.0 if each.copies is None else each.copies)
    codes, rng, draws, used = card.assigned(rows.frame), np.random.default_rng(seed), [], []
    with reporting(verbose) as progress, quietly_unseen():
        for number in range(1, repeats + 1):
            progress(f"Resample {number} of {repeats}")
            drawn = rng.multinomial(round(observations.sum()), observations / observations.sum())
            resampled = each.shared(drawn / np.maximum(observations, 1e-300))
            points = refitted(model, rows.frame, rows.y, resampled).card_.points(rows.frame)
            sums = (
                np.bincount(found, each.given * points.get(c.name, 0), c.bins.size)[: c.bins.size]
                / np.maximum(np.bincount(found, each.given, c.bins.size)[: c.bins.size], 1e-300)
                for c, found in zip(card.characteristics, codes, strict=True)
            )
            draws.append(np.concatenate([[], *sums]))
            used.append([c.name in points for c in card.characteristics for _ in c.points])
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return pd.DataFrame(
        card.table()[["characteristic", "attribute", "points"]].assign(
            low=low, high=high, used=np.mean(used, axis=0)
        )
    )
