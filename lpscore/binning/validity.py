"""Training rows with a value outside `valid`. A card never decides them, so they are left out."""

import warnings
from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from lpscore.arrays import Flags, Floats
from lpscore.binning.plan import ColumnPlan, special_numbers
from lpscore.card.column_bins import NumericBins
from lpscore.data.columns import Categories
from lpscore.data.dask_sample import AnySample
from lpscore.data.frames import find_column
from lpscore.data.sample import Sample
from lpscore.errors import DataError


def within_limits[SomeSample: AnySample](
    sample: SomeSample, plans: Sequence[ColumnPlan]
) -> SomeSample:
    """The rows whose numbers are all in their valid ranges."""
    given = [part for plan in plans if plan.given for part in plan.given.parts]
    limited = {
        bins.name: ColumnPlan(name=bins.name, special=[*bins.code_attributes], valid=bins.valid)
        for bins in given
        if isinstance(bins, NumericBins) and bins.has_limits
    }
    limited |= {p.name: p for p in plans if p.valid != (-np.inf, np.inf) and p.given is None}
    if not (own := list(limited.values())):
        return sample
    counts = sample.parts.total(lambda part: _outside(own, part.frame) @ _applicants(part))
    if not counts.any():
        return sample
    inside = sample.only(lambda frame: np.asarray(~_outside(own, frame).any(axis=0)))
    found = "; ".join(f"{name}: {n:,.0f}" for name, n in zip(limited, counts, strict=True) if n)
    if not (inside.goods > 0 and inside.bads > 0):
        raise DataError(f"No goods, or no bads, have all their values within `valid` ({found}).")
    warnings.warn(
        f"{sample.all_applicants - inside.all_applicants:,.0f} rows have a value outside `valid` "
        f"({found}), and are left out of the fit. If it is a code, list it in `special`.",
        stacklevel=4,
    )
    return cast("SomeSample", inside)


def _applicants(part: Sample) -> Floats:
    return np.ones(part.rows) if part.applicants is None else part.applicants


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
