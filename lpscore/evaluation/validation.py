"""How a model does on rows that it was not fitted to, and how firm its points are."""

from __future__ import annotations

from dataclasses import dataclass, replace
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
from lpscore.estimators.paired import with_terms_of
from lpscore.evaluation.folds import Rowset, bad_label_of, split
from lpscore.evaluation.metrics import evaluate
from lpscore.evaluation.paired import Placed, gini_interval, overlap_of
from lpscore.evaluation.scores import quietly_unseen, scored_sample
from lpscore.progress import reporting


@dataclass(frozen=True, repr=False)
class Validation:
    """How a model did on rows that it was not fitted on.

    `validate` returns this.

    Attributes
    ----------
    gini : float
        The mean Gini over the test sets.
    interval : tuple of (float, float)
        Its 95% interval. This covers the chance in the test rows but not the chance in the fit,
        which matters on small samples.
    folds : pandas.DataFrame
        A row for each split: its numbers of `train_rows` and `test_rows`, the `train_gini`, and
        the test set's `gini`, `ks` and `log_loss`. The last is NaN for a model that gives no
        probabilities.
    """

    gini: float
    interval: tuple[float, float]
    folds: pd.DataFrame

    @property
    def note(self) -> str:
        """The mean Gini and its interval, as a line of text."""
        low, high = self.interval
        return f"Test Gini {self.gini:.4f} ({low:.4f} to {high:.4f})"

    def summary(self) -> pd.DataFrame:
        """Give the table that a section of `report` shows.

        Returns
        -------
        pandas.DataFrame
            The same as `folds`.
        """
        return self.folds

    def __repr__(self) -> str:
        return f"{self.note}\n{self.folds.round(4)}"


def refitted(model: Any, X: Table, y: Any, weights: Any, bad_label: object = None) -> Any:
    """A fresh copy of any estimator, fitted. One that takes a bad label is given this one."""
    if not hasattr(model, "fit"):
        raise ValueError(
            f"This needs an estimator to refit, such as LPScorecard(); got {type(model).__name__}."
        )
    copy = clone(model)
    last = copy[-1] if isinstance(copy, Pipeline) else copy
    prefix = f"{copy.steps[-1][0]}__" if isinstance(copy, Pipeline) else ""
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
    """Estimate how well a model will rank new applicants.

    The model is refitted on each training set, binning included, and measured on the matching
    test set. So the test rows have no part in choosing the bins or the points.

    Parameters
    ----------
    model : estimator
        An estimator such as `LPScorecard()`, or any scikit-learn classifier or pipeline.
        Copies of it are fitted, and it is left as it is.
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    y : array-like
        Each row's outcome, good or bad.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    cv : str, int or splitter, default "kfold"
        How to split the rows. "kfold" makes five stratified folds, and a number makes that
        many. "holdout" makes one random split, and "out_of_time" tests on the latest rows.
        "bootstrap" fits on resamples and tests on the rows not drawn. "jackknife" leaves out
        each of the `groups` in turn, or without them makes ten folds. A scikit-learn splitter
        is used as it is.
    times : str or array-like, optional
        Each row's date or period, which "out_of_time" needs: a column's name, or the values. A
        column named here is not used as a predictor.
    groups : str or array-like, optional
        Each row's group, such as its customer, in the same forms. A group is kept on one side
        of each split, unless your own splitter ignores groups. Under "out_of_time", a group that
        has rows in the test set loses its earlier rows from the training set. A column named
        here is not used as a predictor.
    test_share : float, default 0.3
        The share of the rows to test on, for "holdout" and "out_of_time".
    repeats : int, default 20
        The number of resamples, for "bootstrap".
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default this
        follows the model's own setting.
    seed : int, default 0
        The seed of the random splits.
    verbose : bool, default False
        Whether to show progress.

    Returns
    -------
    Validation
        The mean test Gini with its interval, and the figures of each split.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> result = lp.validate(lp.LPScorecard(), X, y, cv=3)
    >>> round(result.gini, 1)
    0.6
    >>> result.folds.test_rows.tolist()
    [1000, 1000, 1000]
    """
    rows = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    splits = split(
        rows, cv, times=times, groups=groups, test_share=test_share, repeats=repeats, seed=seed
    )
    # The columns that only say when and who are not predictors.
    apart = [rows.column(name, "").name for name in (times, groups) if isinstance(name, str)]
    rows = replace(rows, frame=rows.frame.drop(columns=apart))
    placed, table = [], []
    with reporting(verbose) as progress, quietly_unseen():
        for number, (train, test) in enumerate(splits, start=1):
            progress(f"Fold {number} of {len(splits)}")
            training, held_out = rows.part(train), rows.part(test)
            try:
                fitted = refitted(model, *training)
                sample, scores, _ = scored_sample(fitted, *held_out, rows.bad_label)
            except DataError as error:
                raise DataError(f"In fold {number}: {error}") from None
            placed.append(Placed.of(sample, scores))
            tested = evaluate(fitted, *held_out, bad_label=rows.bad_label)
            trained = evaluate(fitted, *training, bad_label=rows.bad_label)
            log_loss = tested.log_loss if tested.scale else np.nan
            table.append((len(train), len(test), trained.gini, tested.gini, tested.ks, log_loss))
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
    """Show how firm a card's points are, by refitting it on resamples of the rows.

    Every resample is binned afresh, so its attributes may differ from the card's. An
    attribute's points in a resample are therefore the mean points that its rows get there.

    Parameters
    ----------
    model : estimator
        An lpscore estimator, such as `LPScorecard()`. Copies of it are fitted, once on all the
        rows and once on each resample.
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    y : array-like
        Each row's outcome, good or bad.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    repeats : int, default 200
        The number of resamples, at least 2.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default this
        follows the model's own setting.
    seed : int, default 0
        The seed of the resampling.
    verbose : bool, default False
        Whether to show progress.

    Returns
    -------
    pandas.DataFrame
        A row for each attribute of the card fitted on all the rows: its `characteristic`,
        `attribute` and `points`, and the `low` and `high` ends of a 95% percentile interval.
        `used` is the share of the resamples in which the characteristic had points.
    """
    check_number("repeats", repeats, 2, whole=True)
    rows = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    card, each = refitted(model, rows.frame, rows.y, rows.weights).card_, rows.each_weight
    model = with_terms_of(card, model)
    observations = (each.given > 0) * (1.0 if each.copies is None else each.copies)
    codes, rng, draws, used = card.assigned(rows.frame), np.random.default_rng(seed), [], []
    with reporting(verbose) as progress, quietly_unseen():
        for number in range(1, repeats + 1):
            progress(f"Resample {number} of {repeats}")
            drawn = rng.multinomial(round(observations.sum()), observations / observations.sum())
            resampled = each.shared(drawn / np.maximum(observations, 1e-300))
            points = refitted(model, rows.frame, rows.y, resampled).card_.points(rows.frame)
            means = []
            for c, found in zip(card.characteristics, codes, strict=True):
                sums = np.bincount(found, each.given * points.get(c.name, 0), c.bins.size)
                totals = np.bincount(found, each.given, c.bins.size).clip(1e-300)
                means.append((sums / totals)[: c.bins.size])
            draws.append(np.concatenate([[], *means]))
            used.append([c.name in points for c in card.characteristics for _ in c.points])
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    table = pd.DataFrame(card.table()[["characteristic", "attribute", "points"]])
    return table.assign(low=low, high=high, used=np.mean(used, axis=0))
