"""A Dask frame's columns as small weighted samples, from which a binner finds exact bins.

One pass sketches each column, which settles its candidate edges. A second counts the goods and
bads between those edges and in each category. A cell then stands in by one row for each class.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.binning.candidates import Distribution
from lpscore.binning.cells import check_labels, is_flag
from lpscore.binning.crossing import coarse_edges
from lpscore.binning.plan import ColumnPlan, fixed_edges
from lpscore.binning.sketches import (
    APPLICANTS,
    BADS,
    Sketch,
    labels_of,
    merged_sketch,
    settled,
    sketch_of,
)
from lpscore.binning.special import undeclared_codes
from lpscore.binning.unusable import LeftOutError, leave_out_dates, leave_out_numbers
from lpscore.card.column_bins import NumericBins
from lpscore.data.columns import as_categories
from lpscore.data.dask_sample import DaskSample
from lpscore.data.frames import find_column
from lpscore.data.kinds import holds_dates
from lpscore.data.sample import Sample
from lpscore.errors import DataError, listing

# Gives the candidate edges of a numeric column.
Cutter = Callable[[Distribution, ColumnPlan], Floats]
# How each column is cut for counting; None keeps its values.
Cuts = Mapping[str, NumericBins | None]
# A guard on memory: one characteristic's table of counts is gathered on a single machine.
_MOST_CELLS = 2_000_000
_COUNTS = ["goods", "bads", "applicants", "bad_applicants"]


def condensed(
    sample: DaskSample, plans: Sequence[ColumnPlan], cut: Cutter, also: Sequence[str]
) -> list[tuple[Sample, dict[str, Any]]]:
    """For each plan, a sample that has the columns `also` too, and changes to the plan."""
    parts = [part for plan in plans if plan.given is None for part in plan.crossed or [plan]]
    unknown = list({part.name: part for part in parts if _is_open(part, sample)}.values())
    found = sample.parts.merged(
        lambda part: [sketch_of(part, plan) for plan in unknown],
        lambda own: list(map(merged_sketch, zip(*own, strict=True), unknown, strict=True)),
    )
    sketches = {plan.name: settled(own, plan) for plan, own in zip(unknown, found, strict=True)}

    def pins(plan: ColumnPlan, cut: Cutter) -> dict[str, Any]:
        if plan.given is not None:
            return {}
        if plan.crossed is None:
            return _pins(sample, plan, sketches.get(plan.name), cut)
        coarsely = (replace(p, **pins(p, lambda own, _: coarse_edges(own))) for p in plan.crossed)
        return {"crossed": tuple(coarsely)}

    changes = [pins(plan, cut) for plan in plans]
    pinned = [replace(plan, **own) for plan, own in zip(plans, changes, strict=True)]
    cuts = [dict.fromkeys(also) | _cuts(plan) for plan in pinned]
    tables = sample.parts.merged(
        lambda part: [_cells(part, own) for own in cuts],
        lambda own: list(map(_merged_cells, zip(*own, strict=True), cuts, strict=True)),
    )
    small = [_as_sample(table, list(own), sample) for table, own in zip(tables, cuts, strict=True)]
    return list(zip(small, changes, strict=True))


def _is_open(plan: ColumnPlan, sample: DaskSample) -> bool:
    """Whether the column's values decide how it is to be counted."""
    return plan.left_out is None and not holds_dates(sample.header[plan.name])


def _pins(
    sample: DaskSample, plan: ColumnPlan, sketch: Sketch | None, cut: Cutter
) -> dict[str, Any]:
    if plan.left_out is not None:
        return {}
    try:
        leave_out_dates(sample.header[plan.name])
        assert sketch is not None
        if isinstance(sketch, pd.DataFrame):
            labels = as_categories(series := labels_of(sketch, plan))
            counts = sketch[[APPLICANTS, BADS]].groupby(labels.codes).sum().to_numpy().T
            check_labels(series, plan, labels, lambda: counts, sample.all_applicants)
            return {}
        column = sketch.distribution
        if not plan.named:
            leave_out_numbers(plan.name, column, sketch.repeats)
    except LeftOutError as reason:
        return {"left_out": str(reason)}
    ends = sketch.ends
    found = undeclared_codes(ends.values, ends.counts[:, APPLICANTS]) if plan.seeks_codes else ()
    column = column.without(found)
    is_open = column.total and not plan.has_fixed_edges
    edges = tuple(cut(column, plan).tolist()) if is_open else fixed_edges(plan)
    return {
        "cell_edges": edges,
        "found": found,
        "named": True,
        "notation": sketch.notation,
        "flag": is_flag(column),
    }


def _cuts(plan: ColumnPlan) -> dict[str, NumericBins | None]:
    if plan.given is not None:
        cuts: dict[str, NumericBins | None] = {}
        for bins in plan.given.parts:
            # A column that two parts cut in their own ways keeps its values, as categories do.
            if bins.reads == "text" or bins.name in cuts:
                cuts[bins.name] = None
            else:
                cuts[bins.name] = replace(bins, edges=bins.edges or (), missing=None)
        return cuts
    if plan.crossed is not None:
        return _cuts(plan.crossed[0]) | _cuts(plan.crossed[1])
    if plan.left_out is not None:
        return {}
    if plan.cell_edges is None:
        return {plan.name: None}
    bins = NumericBins(name=plan.name, edges=plan.cell_edges, special=plan.special_codes, flag=True)
    return {plan.name: replace(bins, valid=plan.valid, notation=plan.notation)}


def _coded(frame: pd.DataFrame, name: str, bins: NumericBins | None) -> tuple[Ints, Any]:
    """Each row's code, and a value for each code."""
    if bins is None:
        column = as_categories(find_column(frame, name))
        return column.codes + 1, np.array([None, *column.values.tolist()], object)
    # Each code is counted apart, whatever it is grouped with.
    bins = replace(bins, special=tuple(bins.code_attributes), joined=())
    starts = np.array([bins.valid[0], *(bins.edges or ())])
    starts = np.where(np.isin(starts, bins.codes), np.nextafter(starts, np.inf), starts)
    values = np.array([*starts, *bins.special, np.nan], object if bins.words else float)
    return bins.assign(frame), values


def _cells(part: Sample, cuts: Cuts) -> pd.DataFrame:
    """A numbered column for each that is cut, then the goods, the bads and their applicants."""
    if not cuts:
        return pd.DataFrame(dict.fromkeys(_COUNTS, np.empty(0)))
    codes, values = zip(*(_coded(part.frame, *own) for own in cuts.items()), strict=True)
    sizes = [len(own) for own in values]
    place, cells = codes[0], np.arange(sizes[0])
    if len(cuts) > 1:
        place, cells = pd.factorize(np.asarray(np.ravel_multi_index(codes, sizes)))
    counts = [*part.count(place, len(cells)), *part.count_applicants(place, len(cells))]
    filled = np.flatnonzero(counts[0] + counts[1])
    columns: dict[Any, Any] = {}
    for at, found in enumerate(np.unravel_index(cells[filled], sizes)):
        columns[at] = pd.Series(values[at][found], dtype=values[at].dtype)
    columns |= {name: own[filled] for name, own in zip(_COUNTS, counts, strict=True)}
    return pd.DataFrame(columns)


def _merged_cells(tables: Sequence[pd.DataFrame], cuts: Cuts) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    if cuts:
        keys = list(range(len(cuts)))
        table = table.groupby(keys, dropna=False, sort=False, as_index=False).sum()
    if len(table) > _MOST_CELLS:
        raise DataError(f"The values of {listing(cuts)} make more than {_MOST_CELLS:,} cells.")
    return table


def _as_sample(table: pd.DataFrame, names: list[str], sample: DaskSample) -> Sample:
    weights = np.concatenate([table.goods, table.bads])
    filled = np.flatnonzero(weights)
    frame = table.iloc[filled % max(len(table), 1), : -len(_COUNTS)].set_axis(names, axis="columns")
    applicants = np.concatenate([table.applicants - table.bad_applicants, table.bad_applicants])
    labels = sample.good_label, sample.bad_label
    rows = Sample(frame, filled >= len(table), weights[filled], *labels, slice(None))
    return replace(rows, applicants=applicants[filled], factors=sample.factors)
