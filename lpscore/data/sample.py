"""Rows with a checked outcome and checked weights."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from lpscore.arrays import Flags, Floats, Ints
from lpscore.checks import check_number
from lpscore.data.columns import as_categories, as_numbers
from lpscore.data.frames import Table, as_frame, beside, column_or_values
from lpscore.data.values import key_of, retyped_key
from lpscore.data.weights import ByClass, Weights, design_effect, on_grid, read_weights
from lpscore.errors import DataError, listing
from lpscore.memo import Remembers
from lpscore.parts import Parts

_RELABELLED = (
    " Some of scikit-learn's tools, such as cross_val_predict and VotingClassifier, relabel the "
    "outcome as 0 and 1. With those, pass an outcome that is 1 for bad, and no bad_label."
)
_SHARES = (
    " For a share, use ShareScorecard (--share), and measure it with evaluate_shares, report or "
    "scikit-learn's cross_val_score."
)


@dataclass(frozen=True)
class Sample(Remembers):
    """The rows that carry weight. `weights` is None when each counts once.

    `variances`, `applicants` and `worth` are as in `Weights`. A sample that is to be fitted is
    first turned into its `evidence`, whose weights times `factors` are those that were given.
    """

    frame: pd.DataFrame
    bad: Flags
    weights: Floats | None
    good_label: Any
    bad_label: Any
    kept: Flags | slice
    variances: Floats | None = None
    applicants: Floats | None = None
    factors: ByClass = (1.0, 1.0)
    worth: float = 1.0

    @classmethod
    def weighted(
        cls, frame: pd.DataFrame, bad: Flags, weights: Weights | None, total: float, *rest: Any
    ) -> Sample:
        """With positive weights, which are some of those that add up to `total`."""
        if weights is None:
            return cls(frame, bad, None, *rest)
        given, variances = on_grid(weights.given, total), weights.variances
        sample = cls(frame, bad, given, *rest)
        sample = replace(sample, applicants=weights.applicants, worth=weights.worth)
        plain = given is None and np.allclose(variances, 1, 0, 1e-10)
        return sample if plain else replace(sample, variances=variances)

    @property
    def columns(self) -> pd.Index[str]:
        return self.frame.columns

    @property
    def rows(self) -> int:
        return len(self.bad)

    @property
    def parts(self) -> Parts[Sample]:
        return Parts([self])

    @cached_property
    def total(self) -> float:
        return float(len(self.bad) if self.weights is None else self.weights.sum())

    @cached_property
    def bads(self) -> float:
        return float(self.bad.sum() if self.weights is None else self.weights[self.bad].sum())

    @cached_property
    def all_applicants(self) -> float:
        return float(len(self.bad) if self.applicants is None else self.applicants.sum().round(6))

    @cached_property
    def bad_rows(self) -> Ints:
        return np.flatnonzero(self.bad)

    @property
    def goods(self) -> float:
        return self.total - self.bads

    @property
    def class_rows(self) -> ByClass:
        return self.rows - len(self.bad_rows), len(self.bad_rows)

    @property
    def class_variances(self) -> ByClass:
        if self.variances is None:
            return self.goods, self.bads
        return float(self.variances[~self.bad].sum()), float(self.variances[self.bad].sum())

    @property
    def population(self) -> float:
        """The total of the weights as they were given."""
        return self.factors[0] * self.goods + self.factors[1] * self.bads

    @property
    def population_weights(self) -> Floats | None:
        """The weights as they were given."""
        if self.factors == (1, 1):
            return self.weights
        each = np.where(self.bad, self.factors[1], self.factors[0])
        return each if self.weights is None else each * self.weights

    @cached_property
    def evidence(self) -> Sample:
        """The sample with each class's weights scaled to add up to its effective size."""
        goods, bads = map(design_effect, self.class_variances, (self.goods, self.bads), strict=True)
        return self.divided_by((goods, bads), self.goods / goods + self.bads / bads)

    def divided_by(self, factors: ByClass, total: float) -> Sample:
        """With the goods' and the bads' weights over these factors. All then add up to `total`."""
        if factors == (1, 1):
            return self
        each = np.where(self.bad, factors[1], factors[0])
        weights = on_grid((1 if self.weights is None else self.weights) / each, total)
        variances = (1 if self.variances is None else self.variances) / each**2
        return replace(self, weights=weights, variances=variances, factors=factors)

    def only(self, chosen: Callable[[pd.DataFrame], Flags]) -> Sample:
        """The rows that a function of the frame chooses."""
        rows = chosen(self.frame)
        kept = rows if isinstance(self.kept, slice) else self.kept.copy()
        if not isinstance(self.kept, slice):
            kept[self.kept] = rows
        names = ("frame", "bad", "weights", "variances", "applicants")
        cut = {name: own[rows] for name in names if (own := getattr(self, name)) is not None}
        return replace(self, kept=kept, **cut)

    def with_frame(self, make: Callable[[pd.DataFrame], pd.DataFrame]) -> Sample:
        """The same rows, with the columns that a function of the frame makes."""
        return replace(self, frame=make(self.frame))

    def count(self, codes: NDArray[Any], size: int) -> tuple[Floats, Floats]:
        """The weight of goods and of bads under each code."""
        both = np.bincount(2 * codes.astype(np.intp) + self.bad, self.weights, 2 * size)
        return both[0::2].astype(float), both[1::2].astype(float)

    def count_applicants(self, codes: NDArray[Any], size: int) -> tuple[Floats, Floats]:
        """All the applicants under each code, and the bad ones."""
        both = np.bincount(2 * codes.astype(np.intp) + self.bad, self.applicants, 2 * size)
        return (both[0::2] + both[1::2]).round(6).astype(float), both[1::2].astype(float)


def read_sample(
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    bad_label: object = None,
    meaning: str = "sampling",
) -> Sample:
    """Check that rows, outcomes and weights belong together, and drop rows of no weight."""
    frame, outcome, weights, kept = read_rows(X, y, sample_weight, meaning)
    bad, good_label, bad_label = read_outcome(outcome, bad_label)
    total = 0.0 if weights is None else float(np.sort(weights.given).sum())
    return Sample.weighted(frame, bad, weights, total, good_label, bad_label, kept)


def read_rows(
    X: Table, y: Any, sample_weight: Any, meaning: str
) -> tuple[pd.DataFrame, pd.Series[Any], Weights | None, Flags | slice]:
    """The rows that carry weight, whatever the kind of outcome, and which they are."""
    frame = as_frame(X)
    refuse_no_rows(len(frame))
    if y is None:
        raise DataError("This requires y to be passed, but the target y is None.")
    outcome = beside(X, len(frame), y, "y")
    found = with_weight(frame, outcome, read_weights(X, len(frame), sample_weight, meaning))
    refuse_no_rows(len(found[0]))
    return found


def with_weight(
    frame: pd.DataFrame, outcome: pd.Series[Any], weights: Weights | None
) -> tuple[pd.DataFrame, pd.Series[Any], Weights | None, Flags | slice]:
    """The rows that carry weight, and which they are."""
    if weights is None or weights.given.all():
        return frame, outcome, weights, slice(None)
    kept = weights.given > 0
    return frame[kept], outcome[kept], weights[kept], kept


def refuse_no_rows(rows: int) -> None:
    if not rows:
        raise DataError("The data has no rows.")


def read_outcome(
    outcome: pd.Series[Any], bad_label: object, rows: Any = 1
) -> tuple[Flags, Any, Any]:
    """Which rows are bad, then the good and the bad label as the data spells them.

    Each entry may stand for several `rows`.
    """
    column, name = as_categories(outcome), f"The outcome {outcome.name!r}"
    labels = dict(zip(column.keys[::-1], column.values.tolist()[::-1], strict=True))
    is_missing = np.array([not key for key in column.keys] + [True])[column.codes]
    if is_missing.any():
        count = int(np.sum(is_missing * rows))
        raise DataError(f"{name} is missing in {count:,} of its rows. Drop those rows or fill it.")
    found = listing(sorted(labels.values(), key=str))
    if len(labels) == 1:
        raise DataError(f"{name} has only one class, {found}. Both goods and bads are needed.")
    if len(labels) > 2:
        continuous = outcome.dtype.kind == "f" and bool((outcome % 1 != 0).any())
        raise DataError(
            f"{name} {'is continuous, with' if continuous else 'has'} {len(labels):,} classes: "
            f"{found}. Only binary classification is supported: map each to good or bad."
            + _SHARES
            * (continuous and bool(outcome.between(0, 1).all()))
        )
    by_plain_key = {retyped_key(key) or key: key for key in labels}
    if bad_label is None and set(by_plain_key) != {"0", "1"}:
        raise DataError(
            f"{name} holds {found}. Say which is bad with bad_label= (--bad on the command line)."
        )
    wanted = "1" if bad_label is None else key_of(bad_label)
    bad_key = wanted if wanted in labels else by_plain_key.get(retyped_key(wanted) or wanted)
    if bad_key is None:
        hint = _RELABELLED if set(labels) == {"0", "1"} else ""
        raise DataError(f"{name} holds {found}, but the bad label given is {bad_label!r}.{hint}")
    bad = np.array([key == bad_key for key in column.keys])[column.codes]
    bad_value = labels.pop(bad_key)
    return bad, labels.popitem()[1], bad_value


def amounts(X: Table, sample: Sample, given: Any, name: str) -> Floats:
    """A number for the sample's rows, from one number, a column's name, or values beside X."""
    if np.isscalar(given) and not isinstance(given, str):
        check_number(name, given, -np.inf)
        return np.array(given, float)
    values = as_numbers(column_or_values(as_frame(X), given, name))[sample.kept]
    if count := int((~np.isfinite(values)).sum()):
        raise DataError(f"{name} is missing or infinite in {count:,} rows.")
    return values
