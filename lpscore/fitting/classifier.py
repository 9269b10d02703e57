"""What every scorecard estimator shares: binning, the card, and scikit-learn's predictions."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import Tags
from threadpoolctl import ThreadpoolController

from lpscore.arrays import Floats
from lpscore.binning.base import Binner, Steering
from lpscore.binning.binned import Binning
from lpscore.binning.optimal import OptimalBinner
from lpscore.binning.passthrough import PassthroughBinner
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_choice, check_number
from lpscore.data.dask_sample import AnySample
from lpscore.data.file_options import Reading
from lpscore.data.frames import Table
from lpscore.data.sample import Sample
from lpscore.data.values import label_of
from lpscore.data.weights import Weights, meaning_of
from lpscore.estimator import TableEstimator
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.assemble import UNSEEN_POLICIES, as_points, characteristics
from lpscore.fitting.record import fit_record
from lpscore.fitting.rulebook import Rulebook, checked_rules
from lpscore.fitting.rules.base import Rule
from lpscore.fitting.rules.selection import AttributeCap, Forbid, Selection
from lpscore.fitting.rules.shapes import LeastGap
from lpscore.fitting.warm import Warm
from lpscore.limits import MOST_ATTRIBUTES
from lpscore.progress import Progress, reporting


@dataclass(frozen=True)
class Prepared:
    """A binned sample, ready for any number of fits. They share `warm`, if it is given."""

    sample: AnySample
    binner: Binner
    binning: Binning
    rows: AllRows
    warm: Warm | None = None
    is_sampled: bool = False


# With no more goods, or bads, than this, any column seems to tell them apart.
TOO_FEW_OF_A_CLASS = 10
FREQUENCY_HINT = ' If each weight counts real rows, pass weights="frequency" (--weights frequency).'


def _warn_of_uneven_weights(sample: AnySample) -> None:
    """Even amounts seldom cost half the evidence, so this much points to a few outsized weights."""
    sizes = zip(("goods", "bads"), (sample.goods, sample.bads), sample.class_rows, strict=True)
    for name, effective, rows in sizes:
        if effective < rows / 5:
            warnings.warn(
                f"A few rows carry most of the weight, so the {rows:,} {name} prove only as much "
                f"as {effective:,.0f} would. Check the largest weights, and cap them if you can.",
                stacklevel=4,
            )


def _without_columns(prepared: Prepared) -> Prepared:
    names, reason = (c.name for c in prepared.binning.columns), "too few goods or bads to judge it"
    binning = Binning([], [], prepared.binning.dropped | dict.fromkeys(names, reason))
    return replace(prepared, binning=binning, rows=AllRows.of(prepared.sample, binning))


def _why_no_points(prepared: Prepared, is_thin: bool) -> str:
    sample, cause = prepared.sample, "See dropped_."
    if is_thin:
        cause = (
            f"The rows are too few for a card: they count as {sample.goods:,.0f} goods and "
            f"{sample.bads:,.0f} bads, and it needs more than {TOO_FEW_OF_A_CLASS} of each."
        )
    if prepared.is_sampled:
        cause += FREQUENCY_HINT
    return f"No column earned points, so everyone gets the same score. {cause}"


@cache
def _native_threads() -> ThreadpoolController:
    return ThreadpoolController()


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
        """Bin the columns and fit the card."""
        with reporting(self.verbose) as progress:
            return self.fit_prepared(self.prepare(X, y, sample_weight, progress), progress)

    def prepare(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Prepared:
        """Check the settings and the data, and bin it."""
        self._check_settings()
        binner = self.new_binner()
        bad_label = binner.bad_label if self.bad_label is None else self.bad_label
        read = self._read(X, y, sample_weight, bad_label, meaning := meaning_of(None, self))
        sample, binner.weights = binner.evidence(read, self.steering()), meaning
        if progress:
            progress(f"Binning {len(sample.columns):,} columns of {sample.rows:,} rows")
        is_sampled = sample_weight is not None and meaning == "sampling"
        if isinstance(sample_weight, Weights):
            is_sampled = sample_weight.copies is None
        if is_sampled:
            _warn_of_uneven_weights(sample)
        binning = binner.bin(sample, self.steering(), most=MOST_ATTRIBUTES)
        return Prepared(sample, binner, binning, AllRows.of(sample, binning), is_sampled=is_sampled)

    def fit_prepared(self, prepared: Prepared, progress: Progress | None = None) -> Self:
        """Fit the card on bins that are already made."""
        self._check_settings()
        sample = prepared.sample
        if is_thin := self.penalty > 0 and min(sample.goods, sample.bads) <= TOO_FEW_OF_A_CLASS:
            prepared = _without_columns(prepared)
        labels = sorted(
            [sample.good_label, sample.bad_label], key=lambda v: (isinstance(v, str), v)
        )
        self.classes_ = np.array(
            labels, dtype=None if type(labels[0]) is type(labels[1]) else object
        )
        self._bad_class = labels.index(sample.bad_label)
        self.binner_, self.dropped_ = prepared.binner, dict(prepared.binning.dropped)
        # How BLAS splits its sums between threads would otherwise decide ties.
        with _native_threads().limit(limits=1, user_api="blas"):
            self.card_ = self._fit_card(prepared, progress or (lambda message: None))
        for column in prepared.binning.columns:
            if column.name not in self.card_.names:
                self.dropped_[column.name] = "earned no points"
        if not self.card_.characteristics:
            warnings.warn(_why_no_points(prepared, is_thin), stacklevel=3)
        if prepared.warm is None:
            record = fit_record(self, sample, prepared.binning, prepared.rows)
            self.card_ = replace(self.card_, record=record)
        return self

    def _fit_card(self, prepared: Prepared, progress: Progress) -> Scorecard:
        raise NotImplementedError

    def steering(self) -> Steering:
        """What the rules ask of each column's bins."""
        steering: dict[str, dict[str, Any]] = {}
        for rule in (rules := checked_rules(self.rules)):
            for name, asked in rule.steer().items():
                known = steering.get(name, {})
                steering[name] = asked | known
                if "mentioned" in asked.keys() & known.keys():
                    steering[name]["mentioned"] += asked["mentioned"]
        # A least gap keeps every bin apart, so only the binner can meet a cap on that column.
        caps = [rule for rule in rules if isinstance(rule, AttributeCap) and not rule.in_all]
        for name in (rule.column for rule in rules if isinstance(rule, LeastGap)):
            if limits := [cap.limit for cap in caps if name in (cap.columns or [name])]:
                steering[name]["max_attributes"] = min(limits)
        return steering

    def _check_settings(self) -> None:
        if self.step is not None:
            check_number("step, unless None,", self.step, 1e-6, 1e6)
        check_choice("unseen", self.unseen, UNSEEN_POLICIES)

    def new_binner(self) -> Binner:
        if self.binner is None:
            return OptimalBinner()
        if isinstance(self.binner, Binner):
            copy: Binner = clone(self.binner)
            return copy
        if self.binner == "passthrough":
            return PassthroughBinner()
        raise ValueError(
            f'binner must be an lpscore binner, "passthrough" or None; got {self.binner!r}.'
        )

    def _card(self, sample: AnySample, book: Rulebook, x: Floats, scale: Scale) -> Scorecard:
        """The card for solved variables."""
        layout = book.space.layout
        # Bins that the user fixed are shown even without points, unless rules count what is shown.
        counted = book.having(Selection | Forbid | AttributeCap)
        shown = [c.name for c in layout.columns if c.trend == "fixed" and not counted]
        points = as_points(x, self.step)
        blocks = characteristics(layout, points, self.step, self.unseen, shown)
        read = Reading.of(sample.frame) if isinstance(sample, Sample) else Reading()
        file = Reading(encoding=read.encoding, separator=read.separator)
        return Scorecard(points[0], blocks, scale, label_of(sample.bad_label), file=file)

    def decision_function(self, X: Table) -> Floats:
        """The log-odds of `classes_[1]`. For points, use `card_.score`."""
        frame = self._frame(X)
        scale = self.card_.scale
        assert scale is not None
        log_odds_of_good = (self.card_.score(frame).to_numpy() - scale.offset) / scale.factor
        return np.asarray(-log_odds_of_good if self._bad_class else log_odds_of_good)

    def predict_proba(self, X: Table) -> Floats:
        """The probability of each of `classes_`."""
        log_odds = self.decision_function(X)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, X: Table) -> NDArray[Any]:
        """The likelier class."""
        likelier = (self.decision_function(X) > 0).astype(int)
        return np.asarray(self.classes_[likelier])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def stated_scale(scale: object) -> Scale:
    """The scale setting, checked."""
    if scale is not None and not isinstance(scale, Scale):
        raise ValueError(f"scale must be an lpscore.Scale or None; got {scale!r}.")
    return scale or Scale()


def in_sample(scale: Scale, sample: AnySample) -> Scale:
    """The population's scale, as it holds among the sample's evidence."""
    return scale.tilted(sample.factors[1] / sample.factors[0])


def stop_if_interrupted(fitted: Any) -> None:
    """A fit keeps its best card after Ctrl-C, but a larger job that it is a part of must stop."""
    if getattr(getattr(fitted, "result_", None), "status", None) == "interrupted":
        raise KeyboardInterrupt
