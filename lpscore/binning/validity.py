"""Training rows with a value outside `valid`. A card never decides them, so they are left out."""

import warnings
from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from lpscore.arrays import Flags
from lpscore.binning.cells import ColumnPlan, special_numbers
from lpscore.card.bins import NumericBins
from lpscore.data.columns import Categories
from lpscore.data.dask_sample import SomeSample
from lpscore.data.frames import find_column
from lpscore.errors import DataError


def within_limits(sample: SomeSample, plans: Sequence[ColumnPlan]) -> SomeSample:
    """The rows whose numbers are all in their valid ranges."""
    given = [part for plan in plans if plan.given for part in plan.given.parts]
    limited = {
        bins.name: ColumnPlan(name=bins.name, special=bins.special, valid=bins.valid)
        for bins in given
        if isinstance(bins, NumericBins) and bins.has_limits
    }
    limited |= {p.name: p for p in plans if p.valid != (-np.inf, np.inf) and p.given is None}
    if not (own := list(limited.values())):
        return sample
    counts = sample.parts.total(lambda part: _outside(own, part.frame).sum(axis=1))
    if not counts.any():
        return sample
    inside = sample.only(lambda frame: np.asarray(~_outside(own, frame).any(axis=0)))
    found = "; ".join(f"{name}: {n:,}" for name, n in zip(limited, counts, strict=True) if n)
    if not (inside.goods > 0 and inside.bads > 0):
        raise DataError(f"No goods, or no bads, have all their values within `valid` ({found}).")
    warnings.warn(
        f"{sample.rows - inside.rows:,} rows have a value outside `valid` ({found}), and are left "
        "out of the fit. If such a value is a code, list it in `special`.",
        stacklevel=4,
    )
    return cast("SomeSample", inside)


def _outside(plans: Sequence[ColumnPlan], frame: pd.DataFrame) -> Flags:
    """A line for each column."""
    lines = []
    for plan in plans:
        values = plan.read(find_column(frame, plan.name))[0]
        assert not isinstance(values, Categories)
        special = special_numbers(plan)
        bins = NumericBins(name=plan.name, edges=(), special=special, valid=plan.valid, missing=0)
        lines.append(bins.assign_numbers(values) == bins.size)
    return np.array(lines)
