"""What every scikit-learn estimator here shares: how it takes its input."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, Tags, check_array
from sklearn.utils.validation import check_is_fitted, column_or_1d

from lpscore.data.frames import Table, as_frame, has_names
from lpscore.data.sample import Sample, read_sample
from lpscore.errors import DataError


class TableEstimator(BaseEstimator):
    """Fits on a table of numbers, categories and gaps, with a good or bad outcome."""

    def _read(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None, bad_label: object
    ) -> Sample:
        if y is not None and np.asarray(y).ndim == 2 and not has_names(y):
            y = column_or_1d(y, warn=True)
        sample = read_sample(X if has_names(X) else _array(X), y, sample_weight, bad_label)
        self._note_columns(sample, has_names(X))
        return sample

    def _note_columns(self, sample: Sample, named: bool) -> None:
        self.n_features_in_ = sample.frame.shape[1]
        if named:
            self.feature_names_in_ = np.asarray(sample.frame.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _frame(self, X: Table) -> pd.DataFrame:
        """Named columns are found by name, and an array's by position."""
        check_is_fitted(self)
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


def _array(X: Table) -> Any:
    return check_array(X, dtype=None, ensure_all_finite=False)
