"""What row weights mean: how much of the population a row stands for, and how much it proves.

Sampling weights restore the population, and each row stays one observation. Frequency weights
are copies of rows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpscore.arrays import Floats
from lpscore.checks import check_choice
from lpscore.data.columns import as_numbers
from lpscore.data.frames import Table, beside
from lpscore.errors import DataError

MEANINGS = ("sampling", "frequency")
# A number for a good, and one for a bad.
ByClass = tuple[float, float]


@dataclass(frozen=True)
class Weights:
    """Each row's weight, the observations that the row is, and the applicants.

    The last two are 1 where they are None. A reject that is split into a good and a bad is a part
    of each in either row; an account's many periods are many observations of one applicant.
    A row that holds a share is `worth` that many observations of goods and bads.
    """

    given: Floats
    copies: Floats | None = None
    applicants: Floats | None = None
    worth: float = 1.0

    @classmethod
    def of(cls, given: Floats, meaning: str) -> Weights:
        return cls(given, given, given) if meaning == "frequency" else cls(given)

    @property
    def variances(self) -> Floats:
        """What each row adds to the variance of a weighted total."""
        if self.copies is None:
            return self.given**2
        return np.asarray(self.given * (self.given / np.where(self.copies > 0, self.copies, 1)))

    def __getitem__(self, rows: Any) -> Weights:
        parts = (self.copies, self.applicants)
        copies, applicants = (None if own is None else own[rows] for own in parts)
        return Weights(self.given[rows], copies, applicants, self.worth)

    def shared(self, share: Floats) -> Weights:
        """The rows, each counted so many times."""
        parts = (self.copies, self.applicants)
        copies, applicants = (share if own is None else own * share for own in parts)
        return Weights(self.given * share, copies, applicants, self.worth)

    def __len__(self) -> int:
        return len(self.given)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return np.asarray(self.given, dtype)


def meaning_of(given: str | None, model: Any = None) -> str:
    """What weights mean: as given, or else "frequency" if the model, or a part of it, says so."""
    if given is not None:
        check_meaning(given)
        return given
    if not hasattr(model, "get_params"):
        return "sampling"
    holders = [model, *model.get_params().values()]
    said = [own.weights for own in holders if hasattr(own, "fit") and hasattr(own, "takes_dask")]
    return next((own for own in said if not isinstance(own, str) or own != "sampling"), "sampling")


def check_meaning(meaning: Any) -> None:
    if not isinstance(meaning, str):
        raise ValueError(
            f"weights says what the weights mean: one of {list(MEANINGS)}. Pass the numbers "
            "themselves as sample_weight."
        )
    check_choice("weights", meaning, MEANINGS)


def read_weights(
    X: Table, rows: int, sample_weight: ArrayLike | None, meaning: str = "sampling"
) -> Weights | None:
    """The weights, checked."""
    check_meaning(meaning)
    if sample_weight is None or isinstance(sample_weight, Weights):
        return sample_weight
    given = _given(X, rows, sample_weight)
    positive = given[given > 0]
    factor = enlargement(float(np.sort(positive).sum()), len(positive), given.max(), meaning)
    return Weights.of(given * factor, meaning)


def enlargement(total: float, rows: int, largest: float, meaning: str) -> float:
    """Weights that can only be shares are scaled to average 1, so that counts stay counts."""
    are_shares = total < rows if meaning == "frequency" else largest < 1
    return rows / total if are_shares else 1.0


def _given(X: Table, rows: int, sample_weight: ArrayLike) -> Floats:
    series = beside(X, rows, sample_weight, "sample_weight")
    if not (weights := checked_weights(series)).any():
        raise DataError(f"The weights {series.name!r} are all zero.")
    return weights


def each_weight(X: Table, sample_weight: ArrayLike | None) -> Floats:
    """The checked weights as given, or 1 for each row."""
    return np.ones(len(X)) if sample_weight is None else _given(X, len(X), sample_weight)


def checked_weights(series: pd.Series[Any]) -> Floats:
    """Finite numbers, none negative."""
    weights = as_numbers(series).astype(np.float64)
    if wrong := int((~np.isfinite(weights) | (weights < 0)).sum()):
        raise DataError(
            f"The weights {series.name!r} are negative, infinite or missing in {wrong:,} rows. "
            "Each must be a number of at least 0."
        )
    return weights


def on_grid(weights: Floats, total: float) -> Floats | None:
    """Positive weights, rounded so that every sum of them is exact. None if all are 1.

    No result then depends on the order of the rows. `total` is that of the whole sample.
    """
    if np.abs(weights - 1).max(initial=0) < 1e-11:
        return None
    grid = 2.0 ** (math.ceil(math.log2(total)) - 52)
    return np.asarray(np.maximum(np.rint(weights / grid), 1) * grid)


def design_effect(variance: float, total: float) -> float:
    """The weight of one observation's worth of evidence: the total over Kish's effective size.

    It is rounded, so that it does not depend on the order in which the sums were taken.
    """
    is_one = not total or math.isclose(variance, total, rel_tol=1e-9)
    return 1.0 if is_one else float(f"{variance / total:.12g}")


def rate_effect(effects: tuple[Any, Any], bad_rate: Any) -> Any:
    """The same for an estimate of a bad rate, from the goods' and the bads' own."""
    return bad_rate * effects[0] + (1 - bad_rate) * effects[1]
