"""Columns that are computed from two others. A binner sees each as a numeric column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from lpscore.arrays import Ints
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.plan import ColumnPlan
from lpscore.card.bins import Bins
from lpscore.card.column_bins import NumericBins
from lpscore.card.derived import OPERATIONS, DerivedBins, Operator
from lpscore.data.dask_sample import AnySample
from lpscore.data.frames import find_column, find_name, name_key
from lpscore.errors import DataError

type Formula = tuple[str, Operator, str]
_OPPOSITE = {"rising": "falling", "falling": "rising"}


def checked_formulas(derived: Any, columns: Sequence[str]) -> dict[str, Formula]:
    """The setting `derived`, with the columns as the data spells them."""
    if not isinstance(derived, Mapping | None):
        raise ValueError(f"derived must be a dict by the new column's name; got {derived!r}.")
    formulas, taken = {}, {name_key(name) for name in columns}
    for name, formula in (derived or {}).items():
        is_triple = isinstance(formula, tuple | list) and len(formula) == 3
        if not (isinstance(name, str) and is_triple and formula[1] in tuple(OPERATIONS)):
            raise ValueError(
                'Each of derived must be such as "ltv": ("amount", "/", "value"), with /, - or +; '
                f"got {name!r}: {formula!r}."
            )
        if name_key(name) in taken:
            raise DataError(f"derived names a new column {name!r}, but there is one already.")
        problem = f"The derived column {name!r} needs a column that the data lacks:"
        first, second = (find_name(own, columns, problem) for own in formula[::2])
        formulas[name] = first, formula[1], second
        taken.add(name_key(name))
    return formulas


def blank_of(plan: ColumnPlan, operands: Mapping[str, Bins]) -> DerivedBins:
    """The plan's given bins, or else uncut ones that read the columns as `operands` do."""
    if isinstance(plan.given, DerivedBins):
        return plan.given
    assert plan.formula is not None
    first, operator, second = plan.formula
    parts = []
    for name in (first, second):
        part = operands.get(name)
        if not isinstance(part, NumericBins):
            raise DataError(f"{plan.name!r} is computed from {name!r}, which must hold amounts.")
        parts.append(part)
    return DerivedBins.blank(plan.name, parts[0], operator, parts[1])


def as_plain(plan: ColumnPlan, blank: DerivedBins) -> ColumnPlan:
    """The plan for the computed numbers, among which stand-ins are the only special codes."""
    is_declared = bool(plan.special) and not plan.for_all
    if is_declared or plan.is_coded or plan.valid != ColumnPlan(name="").valid:
        raise DataError(
            f"{plan.name!r} is computed, so it takes no special codes, categories or valid range. "
            "State them for the columns that it is computed from."
        )
    return replace(
        plan,
        derived=blank,
        given=None if plan.given is None else blank.values,
        special=blank.values.special,
        for_all=True,
        finds_codes=False,
        named=True,
        keep_missing=True,
    )


def as_derived(
    found: tuple[BinnedColumn, Ints], blank: DerivedBins
) -> tuple[BinnedColumn, Ints] | str:
    """The bins of the computed numbers, as bins of the two columns."""
    binned, codes = found
    assert isinstance(binned.bins, NumericBins)
    if not binned.bins.regular:
        return "no row has a value"
    return replace(binned, bins=blank.cut_as(binned.bins)), codes


def trend_under(formula: Formula, steering: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """The trend of its bad rate that the trends asked of its columns imply, if there is one."""
    first, second = (steering.get(name, {}).get("trend") for name in formula[::2])
    second = second if formula[1] == "+" else _OPPOSITE.get(second or "")
    implied = {first, second} & _OPPOSITE.keys()
    return {"trend": str(implied.pop())} if len(implied) == 1 else {}


def computed(sample: AnySample, listed: Sequence[DerivedBins], also: Sequence[str]) -> AnySample:
    """The same rows with the computed columns, and of the others only those `also` named."""
    return sample.with_frame(partial(_computed, listed, also))


def _computed(
    listed: Sequence[DerivedBins], also: Sequence[str], frame: pd.DataFrame
) -> pd.DataFrame:
    columns = {bins.name: bins.computed(frame) for bins in listed}
    kept = {name: find_column(frame, name).array for name in also}
    return pd.DataFrame(columns | kept, copy=False)
