"""A sample under its bins, ready for any number of fits."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from lpscore.binning.base import Binner
from lpscore.binning.binned import Binning
from lpscore.binning.planning import Steering
from lpscore.binning.unusable import NO_SPLIT
from lpscore.data.dask_sample import AnySample
from lpscore.data.frames import name_key
from lpscore.data.values import number_text
from lpscore.data.weights import Weights
from lpscore.errors import PACKAGE, DataError
from lpscore.model.constraints import checked_rules, steering_of
from lpscore.model.design import DesignMatrix
from lpscore.model.rules.base import Rule
from lpscore.model.space import Space
from lpscore.progress import Progress


@dataclass(frozen=True)
class BinnedSample:
    """`is_sampled` says whether its rows have sampling weights.

    The characteristics that are `found` are the lines and ratios that the fit added.
    """

    sample: AnySample
    binner: Binner
    binning: Binning
    design: DesignMatrix
    is_sampled: bool
    found: tuple[str, ...] = ()

    def space(self, step: float | None) -> Space:
        """The cards on these bins whose points are multiples of `step`."""
        return Space(self.sample, self.binning, self.design, step or 1, step is not None)

    def without_columns(self, reason: str) -> Self:
        names = (column.name for column in self.binning.columns)
        binning = Binning([], [], self.binning.dropped | dict.fromkeys(names, reason))
        return replace(self, binning=binning, design=DesignMatrix.of(self.sample, binning))


def bin_sample(
    sample: AnySample, sample_weight: Any, binner: Binner, rules: Any, most: int, progress: Progress
) -> BinnedSample:
    """Fit the binner, as the rules steer it, for at `most` so many attributes."""
    steering = steering_of(checked_rules(rules))
    sample = binner.evidence(sample, steering)
    progress(f"Binning {len(sample.columns):,} columns of {sample.rows:,} rows")
    is_sampled = sample_weight is not None and binner.weights == "sampling"
    if isinstance(sample_weight, Weights):
        is_sampled = sample_weight.copies is None
    if is_sampled:
        _warn_of_uneven_weights(sample)
    binning = binner.bin(sample, steering, most=most)
    _check_codes_outside_rules(binning, steering)
    binning = replace(binning, dropped=_with_causes(binning.dropped, checked_rules(rules)))
    return BinnedSample(sample, binner, binning, DesignMatrix.of(sample, binning), is_sampled)


def _with_causes(reasons: dict[str, str], rules: Sequence[Rule]) -> dict[str, str]:
    """The binner's reasons, with the rule whose trend left a column no split."""
    causes = {
        name_key(name): f" under the rule '{rule}'"
        for rule in rules
        for name, asked in rule.steer().items()
        if "trend" in asked
    }
    return {
        name: reason + causes.get(name_key(name), "") * (reason == NO_SPLIT)
        for name, reason in reasons.items()
    }


def _check_codes_outside_rules(binning: Binning, steering: Steering) -> None:
    """A rule on a column's shape leaves out its codes, so the user must know of them."""
    shaped = {
        name_key(name) for name, asked in steering.items() if asked.get("trend", "free") != "free"
    }
    for column in binning.columns:
        if not column.found_codes or name_key(column.name) not in shaped:
            continue
        message = (
            f"In {column.name!r}, {', '.join(map(number_text, column.found_codes))} stood apart as "
            "codes do, and the rule on its shape does not cover a code. If they are codes, list "
            f"them in special=. If they are amounts, pass special={{{column.name!r}: []}}."
        )
        # Only a sign that the column lacks is sure. 96 among loan terms may well be a term.
        edges = getattr(column.bins, "edges", None) or ()
        if any(code == 0 or code * edge > 0 for code in column.found_codes for edge in edges):
            raise DataError(message)
        warnings.warn(message, skip_file_prefixes=(PACKAGE,))


def _warn_of_uneven_weights(sample: AnySample) -> None:
    """Even amounts seldom cost half the evidence, so this much points to a few outsized weights."""
    sizes = zip(("goods", "bads"), (sample.goods, sample.bads), sample.class_rows, strict=True)
    for name, effective, rows in sizes:
        if effective < rows / 5:
            warnings.warn(
                f"A few rows carry most of the weight, so the {rows:,} {name} prove only as much "
                f"as {effective:,.0f} would. Check the largest weights, and cap them if you can.",
                skip_file_prefixes=(PACKAGE,),
            )
