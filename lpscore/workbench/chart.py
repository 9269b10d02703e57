"""One characteristic's counts for the page: by attribute, and over its fine distribution."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.binning.candidates import as_decimals, shortest_between
from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.derived import DerivedBins
from lpscore.data.columns import as_numbers
from lpscore.data.frames import find_column
from lpscore.data.sample import Sample
from lpscore.threads import in_threads
from lpscore.workbench.source import Source

_CELLS, _SORTED_ROWS, _MOST_CATEGORIES = 40, 20_000, 300


def chart_of(bins: Bins, source: Source) -> dict[str, Any]:
    """Attributes are sums of the cells, so the rows are read once."""
    fine, owners = _cells(bins, source.train)

    def count(sample: Sample) -> Floats:
        return np.array(sample.count(fine.assign(sample.frame), fine.size + 1))[:, :-1]

    counts = np.array(in_threads(count, (source.train, source.test), source.train.rows))
    totals = counts @ np.eye(bins.size)[owners]
    attributes = [
        {"label": label, "regular": code < bins.regular, **_rates(totals[..., code])}
        for code, label in enumerate(bins.labels())
    ]
    cells = [
        {"label": label, "attribute": int(owners[code]), **_rates(counts[..., code])}
        for code, label in enumerate(fine.labels()[: fine.regular])
    ]
    chart = {"name": bins.name, "kind": bins.kind, "attributes": attributes}
    if isinstance(fine, CategoryBins):
        named = [own | {"label": group[0]} for own, group in zip(cells, fine.groups, strict=True)]
        return chart | {"cells": sorted(named, key=lambda c: -c["rows"][0])[:_MOST_CATEGORIES]}
    if isinstance(fine, NumericBins | DerivedBins) and fine.regular:
        return chart | {"cells": cells, "stops": fine.edges, "edges": vars(bins)["edges"]}
    return chart


def _rates(counts: Floats) -> dict[str, Any]:
    """From the goods and the bads of the training and the test rows."""
    rows = counts.sum(axis=1)
    rates = [bads / own if own else None for own, bads in zip(rows, counts[:, 1], strict=True)]
    return {"rows": rows.tolist(), "rates": rates}


def _cells(bins: Bins, sample: Sample) -> tuple[Bins, list[int]]:
    """Finer bins, and the attribute that each of theirs lies in."""
    rest = list(range(bins.regular, bins.size))
    if isinstance(bins, CategoryBins):
        owners = [code for code, group in enumerate(bins.groups) for _ in group]
        changes: Any = {"groups": tuple((own,) for group in bins.groups for own in group)}
    elif isinstance(bins, NumericBins | DerivedBins) and bins.edges is not None:
        stops = sorted({*bins.edges, *_round_stops(_amounts(bins, sample))})
        owners = [0, *np.searchsorted(bins.edges, stops, "right").tolist()]
        changes = {"edges": tuple(stops)}
    else:
        return bins, list(range(bins.size))
    # Missing values and codes that score with an interval are no part of its distribution.
    for group in getattr(bins, "joined", ()):
        changes |= {
            "joined": (),
            "special": (*changes.get("special", bins.special), replace(group, joins=None)),
        }
    joined = [bins.locate(own.codes[0]) for own in getattr(bins, "joined", ())]
    owners += rest[: len(bins.special)] + joined
    if bins.missing is None:
        return replace(bins, **changes), owners
    return replace(bins, missing=len(owners), **changes), [*owners, bins.missing]


def _amounts(bins: NumericBins | DerivedBins, sample: Sample) -> Floats:
    """Those of some rows, sorted."""
    names = [part.name for part in bins.parts]
    frame = sample.frame[names].iloc[:: max(sample.rows // _SORTED_ROWS, 1)]
    if isinstance(bins, DerivedBins):
        values, bins = bins.computed(frame), bins.values
    else:
        values = as_numbers(find_column(frame, bins.name), bins.notation, bins.words)
    plain = replace(bins, special=tuple(bins.code_attributes), joined=(), missing=None)
    is_amount = np.isfinite(values) & (plain.assign_numbers(values) < plain.regular)
    return as_decimals(np.sort(values[is_amount]))


def _round_stops(values: Floats) -> list[float]:
    """Round numbers that are spaced half by rank and half by size, so that tails stay in view."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return []
    ends = np.quantile(values, [0.005, 0.995])
    sizes = ((distinct - ends[0]) / (np.ptp(ends) or 1)).clip(0, 1)
    places = ((counts.cumsum() - counts / 2) / len(values) + sizes) / 2
    marks = (np.arange(1, _CELLS)[:, None] + [-0.45, 0, 0.45]) / _CELLS
    low, middle, high = np.searchsorted(places, marks).clip(1, len(distinct) - 1).T
    stops = shortest_between(distinct[low - 1], distinct[middle], distinct[high])
    return list(stops.tolist())
