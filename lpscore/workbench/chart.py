"""One characteristic's counts for the page: by attribute, and over its fine distribution."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.binning.candidates import as_decimals, shortest_between
from lpscore.card.bins import Bins
from lpscore.card.column_bins import CategoryBins, NumericBins
from lpscore.card.derived import DerivedBins
from lpscore.data.columns import as_numbers
from lpscore.data.frames import find_column
from lpscore.data.sample import Sample
from lpscore.threads import in_threads
from lpscore.workbench.source import Source

_CELLS, _SORTED_ROWS, _MOST_CATEGORIES = 40, 20_000, 300
# The stops take this much of the axis. The rest is for the largest values, which get no stop.
_AXIS = 0.96


def chart_of(bins: Bins, source: Source) -> dict[str, Any]:
    """Attributes are sums of the cells, so the rows are read once."""
    values = _amounts(bins, source.train)
    fine, owners = _cells(bins, values)

    def count(sample: Sample) -> Floats:
        return np.array(sample.count(fine.assign(sample.frame), fine.size + 1))[:, :-1]

    # An edge that moves between stops leaves the cells as they were.
    counted = partial(in_threads, count, (source.train, source.test), source.train.rows)
    counts = np.array(source.remember_last(f"cells of {bins.name}", fine, counted))
    totals = counts @ np.eye(bins.size)[owners]
    attributes = [
        {"label": label, "regular": code < bins.regular, **_rates(totals[..., code])}
        for code, label in enumerate(bins.labels())
    ]
    cells: list[dict[str, Any]] = [
        {"label": label, "attribute": int(owners[code]), **_rates(counts[..., code])}
        for code, label in enumerate(fine.labels()[: fine.regular])
    ]
    chart: dict[str, Any] = {"name": bins.name, "kind": bins.kind, "attributes": attributes}
    if isinstance(fine, CategoryBins):
        for own, group in zip(cells, fine.groups, strict=True):
            own["label"] = group[0]
        return chart | {"cells": sorted(cells, key=lambda c: -c["rows"][0])[:_MOST_CATEGORIES]}
    if isinstance(fine, NumericBins | DerivedBins) and fine.regular:
        stops = np.array(fine.edges)
        # Every cell gets some width, so that no stop is out of reach.
        evenly = np.arange(1, fine.regular) / fine.regular
        places = 0.8 * _places(stops, values) + 0.2 * evenly if len(values) else evenly
        chart |= {"cells": cells, "stops": fine.edges, "edges": vars(bins)["edges"]}
        chart["places"] = [0, *places.round(5).tolist(), 1]
    return chart


def _rates(counts: Floats) -> dict[str, Any]:
    """From the goods and the bads of the training and the test rows."""
    rows = counts.sum(axis=1)
    rates = [bads / own if own else None for own, bads in zip(rows, counts[:, 1], strict=True)]
    return {"rows": rows.tolist(), "rates": rates}


def _cells(bins: Bins, values: Floats) -> tuple[Bins, list[int]]:
    """Finer bins, and the attribute that each of theirs lies in."""
    special = list(range(bins.regular, bins.regular + len(bins.special)))
    changes: dict[str, Any]
    if isinstance(bins, CategoryBins):
        owners = [code for code, group in enumerate(bins.groups) for _ in group]
        changes = {"groups": tuple((own,) for group in bins.groups for own in group)}
    elif isinstance(bins, NumericBins | DerivedBins) and bins.edges is not None:
        stops = sorted({*bins.edges, *_round_stops(values)})
        owners = [0, *np.searchsorted(bins.edges, stops, "right").tolist()]
        changes = {"edges": tuple(stops)}
    else:
        return bins, list(range(bins.size))
    # Codes and missing values that score with an interval are no part of its distribution.
    if joined := getattr(bins, "joined", ()):
        apart = (replace(own, joins=None) for own in joined)
        changes |= {"joined": (), "special": (*bins.special, *apart)}
        special += [bins.locate(own) for own in joined]
    if bins.missing is None:
        return replace(bins, **changes), owners + special
    fine = replace(bins, missing=len(owners + special), **changes)
    return fine, [*owners, *special, bins.missing]


def _amounts(bins: Bins, sample: Sample) -> Floats:
    """Those of some rows, sorted."""
    if not isinstance(bins, NumericBins | DerivedBins):
        return np.empty(0)
    names = [find_column(sample.frame, part.name).name for part in bins.parts]
    frame = sample.frame[names].iloc[:: max(sample.rows // _SORTED_ROWS, 1)]
    if isinstance(bins, DerivedBins):
        values, bins = bins.computed(frame), bins.values
    else:
        values = as_numbers(find_column(frame, bins.name), bins.notation, bins.words)
    plain = replace(bins, special=tuple(bins.code_attributes), joined=(), missing=None)
    is_amount = np.isfinite(values) & (plain.assign_numbers(values) < plain.regular)
    return as_decimals(np.sort(values[is_amount]))


def _places(numbers: Floats, values: Floats) -> Floats:
    """On an axis from 0 to 1 that goes half by rank and half by size, to keep tails in view."""
    low, high = np.quantile(values, [0.005, 0.995])
    sizes = (numbers.clip(low, high) - low) / (high - low or 1)
    return np.asarray(_AXIS * (np.searchsorted(values, numbers) / len(values) + sizes) / 2)


def _round_stops(values: Floats) -> list[float]:
    """Round numbers at about equal steps along that axis."""
    if len(distinct := np.unique(values)) < 2:
        return []
    marks = _AXIS * (np.arange(1, _CELLS)[:, None] + [-0.45, 0, 0.45]) / _CELLS
    reached = np.searchsorted(_places(distinct, values), marks).clip(1, len(distinct) - 1)
    low, middle, high = np.transpose(reached)
    return list(shortest_between(distinct[low - 1], distinct[middle], distinct[high]).tolist())
