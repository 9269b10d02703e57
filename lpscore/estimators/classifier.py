"""What every scorecard estimator shares: binning, the card, and scikit-learn's predictions."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin, clone

from lpscore.arrays import Floats
from lpscore.binning.base import Binner
from lpscore.binning.leaks import sign_of_leak
from lpscore.binning.optimal import OptimalBinner
from lpscore.binning.passthrough import PassthroughBinner
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_choice, check_number
from lpscore.data.frames import Table
from lpscore.data.weights import meaning_of
from lpscore.estimator import TableEstimator
from lpscore.estimators.assemble import UNSEEN_POLICIES
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.estimators.dropped import in_pairs, without_points
from lpscore.estimators.pipeline import read_and_bin
from lpscore.estimators.record import fit_record
from lpscore.model.rules.base import Rule
from lpscore.progress import Progress, reporting, silent
from lpscore.threads import one_blas_thread

# With no more goods, or bads, than this, any column seems to tell them apart.
TOO_FEW_OF_A_CLASS = 10
FREQUENCY_HINT = ' If each weight counts real rows, pass weights="frequency" (--weights frequency).'


def _why_no_points(binned: BinnedSample, is_thin: bool) -> str:
    sample, cause = binned.sample, "See dropped_."
    if is_thin:
        cause = (
            f"The rows are too few for a card: they count as {sample.goods:,.0f} goods and "
            f"{sample.bads:,.0f} bads, and it needs more than {TOO_FEW_OF_A_CLASS} of each."
        )
    if binned.is_sampled:
        cause += FREQUENCY_HINT
    return f"No column earned points, so everyone gets the same score. {cause}"


def _warn_of_leaks(binned: BinnedSample, card: Scorecard) -> None:
    on_card = (column for column in binned.binning.columns if column.name in card.names)
    if leaks := [f"{c.name!r} ({sign})" for c in on_card if (sign := sign_of_leak(c))]:
        warnings.warn(
            f"A likely leak is on the card: {'; '.join(leaks)}. If a column is recorded after the "
            "outcome, leave it out, as new applicants will not have it.",
            stacklevel=4,
        )


def with_default_binner(binner: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Settings of the default binner need one to be set on."""
    if params.get("binner", binner) is None and any("binner__" in key for key in params):
        return params | {"binner": OptimalBinner()}
    return params


class CardClassifier(ClassifierMixin, TableEstimator):
    """Bins the columns, finds points, and predicts from the card alone."""

    binner: Binner | str | None
    step: float | None
    rules: Sequence[Rule] | None
    penalty: float
    unseen: str
    bad_label: object
    verbose: bool
    card_: Scorecard

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Bin the columns and fit the card.

        Parameters
        ----------
        X : Table
            A row for each applicant, with columns of numbers or categories and any missing values.
        y : ArrayLike
            Each row's outcome. 1 or True is bad, unless `bad_label` says otherwise.
        sample_weight : ArrayLike, optional
            Each row's weight. The setting `weights` says what it means.

        Returns
        -------
        self
            The estimator, with its card in `card_`.
        """
        with reporting(self.verbose) as progress:
            return self._fit_binned(self._bin(X, y, sample_weight, progress), progress)

    def _bin(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        progress: Progress = silent,
    ) -> BinnedSample:
        self._forget_fit()
        self._check_settings()
        return read_and_bin(self, X, y, sample_weight, progress)

    def _usable(self, binned: BinnedSample) -> BinnedSample:
        """Without its columns, if the rows are too few."""
        if self.penalty > 0 and min(binned.sample.goods, binned.sample.bads) <= TOO_FEW_OF_A_CLASS:
            return binned.without_columns("too few goods or bads to judge it")
        return binned

    def _fit_binned(
        self,
        binned: BinnedSample,
        progress: Progress = silent,
        fit_card: Callable[[BinnedSample, Progress], Scorecard] | None = None,
    ) -> Self:
        """Fit the card on bins that are already made. `fit_card` stands in for `_fit_card`."""
        self._check_settings()
        sample, usable = binned.sample, self._usable(binned)
        is_thin, binned = usable is not binned, usable
        with one_blas_thread():
            card = (fit_card or self._fit_card)(binned, progress)
        if not card.characteristics:
            warnings.warn(_why_no_points(binned, is_thin), stacklevel=3)
        labels = [sample.good_label, sample.bad_label]
        labels.sort(key=lambda label: (isinstance(label, str), label))
        self.classes_ = np.array(labels, dtype=None if len(set(map(type, labels))) == 1 else object)
        self._bad_class, self.binner_ = labels.index(sample.bad_label), binned.binner
        space = binned.space(self.step)
        reasons = binned.binning.dropped
        self.dropped_: dict[str, str] = reasons | without_points(space, card.names, self.dropped_)
        self.dropped_ = in_pairs(self.dropped_, binned.found, card)
        _warn_of_leaks(binned, card)
        self.card_ = replace(card, record=fit_record(self, binned))
        return self

    def _fit_card(self, binned: BinnedSample, progress: Progress) -> Scorecard:
        """The card. It also sets `dropped_` to the columns that this method itself left out."""
        raise NotImplementedError

    def _check_settings(self) -> None:
        if self.step is not None:
            check_number("step, unless None,", self.step, 1e-6, 1e6)
        check_choice("unseen", self.unseen, UNSEEN_POLICIES)

    @property
    def _selects(self) -> bool:
        """Whether the fit may shortlist the columns, and so take any number of them."""
        return False

    def _new_binner(self) -> Binner:
        """A copy of the binner, which reads outcomes and weights as this estimator does."""
        if self.binner is None or isinstance(self.binner, Binner):
            binner: Binner = OptimalBinner() if self.binner is None else clone(self.binner)
        elif self.binner == "passthrough":
            binner = PassthroughBinner()
        else:
            raise ValueError(
                f'binner must be an lpscore binner, "passthrough" or None; got {self.binner!r}.'
            )
        binner.bad_label = binner.bad_label if self.bad_label is None else self.bad_label
        binner.weights = meaning_of(None, self)
        return binner

    def set_params(self, **params: Any) -> Self:
        """Change settings, the binner's and the objective's among them.

        Parameters
        ----------
        **params : dict
            Such as ``step=5``, ``binner__max_bins=8`` or ``objective__bad_cost=2``. The last two
            work on the default binner and objective as well.

        Returns
        -------
        self
            The estimator.
        """
        super().set_params(**with_default_binner(self.binner, params))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "card_")

    def decision_function(self, X: Table) -> Floats:
        """Give the log-odds of `classes_[1]`. For points, use `card_.score`.

        Parameters
        ----------
        X : Table
            Rows with the card's columns.

        Returns
        -------
        numpy.ndarray
            A number for each row.
        """
        frame = self._frame(X)
        scale = self.card_.scale
        assert scale is not None
        log_odds_of_good = (self.card_.score(frame).to_numpy() - scale.offset) / scale.factor
        return np.asarray(-log_odds_of_good if self._bad_class else log_odds_of_good)

    def predict_proba(self, X: Table) -> Floats:
        """Give the probability of each class.

        Parameters
        ----------
        X : Table
            Rows with the card's columns.

        Returns
        -------
        numpy.ndarray
            A row for each of X's, and a column for each of `classes_`.
        """
        log_odds = self.decision_function(X)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, X: Table) -> NDArray[Any]:
        """Give the likelier class. To decide at a cutoff, use a `Policy`.

        Parameters
        ----------
        X : Table
            Rows with the card's columns.

        Returns
        -------
        numpy.ndarray
            One of `classes_` for each row.
        """
        likelier = (self.decision_function(X) > 0).astype(int)
        return np.asarray(self.classes_[likelier])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def stop_if_interrupted(fitted: Any) -> None:
    """A fit keeps its best card after Ctrl-C, but a larger job that it is a part of must stop."""
    if getattr(getattr(fitted, "result_", None), "status", None) == "interrupted":
        raise KeyboardInterrupt
