"""What every scikit-learn estimator here shares: how it takes its input."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, Tags, check_array
from sklearn.utils.validation import check_is_fitted, column_or_1d

from lpscore.data.dask_sample import AnySample, read_any_sample
from lpscore.data.frames import NEEDS_MEMORY, Table, as_frame, has_names, is_dask
from lpscore.errors import DataError


class TableEstimator(BaseEstimator):
    """Fits on a table of numbers, categories and missing values, with a good or bad outcome."""

    takes_dask, outcome = True, "bad"
    weights: str

    def _read(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        bad_label: object,
        meaning: str,
    ) -> AnySample:
        self._forget_fit()
        if is_dask(X) and not self.takes_dask:
            raise DataError(NEEDS_MEMORY)
        sample = read_any_sample(*as_input(X, y), sample_weight, bad_label, meaning)
        self._note_columns(sample, has_names(X))
        return sample

    def _forget_fit(self) -> None:
        """So that nothing of one fit outlives the next, even if that one fails."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _note_columns(self, sample: AnySample | pd.DataFrame, named: bool) -> None:
        self.n_features_in_ = len(sample.columns)
        if named:
            self.feature_names_in_ = np.asarray(sample.columns, dtype=object)

    def _frame(self, X: Table) -> pd.DataFrame:
        """Named columns are found by name, and an array's by position."""
        check_is_fitted(self)
        if is_dask(X):
            raise DataError("For a Dask frame, use card_.score or card_.probability.")
        if has_names(X):
            return as_frame(X)
        frame = as_frame(_array(X))
        if frame.shape[1] != self.n_features_in_:
            raise DataError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input."
            )
        return frame.set_axis(getattr(self, "feature_names_in_", frame.columns), axis="columns")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def as_input(X: Table, y: Any) -> tuple[Table, Any]:
    """With arrays checked and shaped as scikit-learn does it."""
    if y is not None and not has_names(y) and np.asarray(y).ndim == 2:
        y = column_or_1d(y, warn=True)
    return X if has_names(X) else _array(X), y


def _array(X: Table) -> Any:
    return check_array(X, dtype=None, ensure_all_finite=False)
