"""Values that exercise every branch of a card."""

from collections.abc import Iterable
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lpscore.card.bins import Bins, CategoryBins, NumericBins

if TYPE_CHECKING:
    from lpscore.card.scorecard import Scorecard

UNSEEN = "(never seen)"


def probe_values(bins: Bins) -> list[Any]:
    """Each edge and a hair under it, each code and category, a stranger, and a gap."""
    if isinstance(bins, NumericBins):
        edges = bins.edges or (0.0,)
        # Far enough under to survive fifteen digits in a spreadsheet, or ten decimals in JSON.
        under = [float(f"{edge - max(abs(edge), 1) * 1e-9:.13g}") for edge in edges]
        return [*sorted({*edges, *under}), *bins.special, None]
    assert isinstance(bins, CategoryBins)
    labels = [label for group in (*bins.groups, bins.special) for label in group]
    return [*labels, *(f" {label.upper()} " for label in labels[:1]), UNSEEN, None]


def probe_frame(parts: Iterable[Bins], rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rows as a frame with floats for numbers and objects for categories."""
    # A column that is read both ways must hold the categories too.
    by_kind = [(part.name, float if isinstance(part, NumericBins) else object) for part in parts]
    kinds = dict(by_kind) | {name: kind for name, kind in by_kind if kind is object}
    return pd.DataFrame(
        {name: pd.Series([row[name] for row in rows], dtype=kind) for name, kind in kinds.items()},
        index=range(len(rows)),
    )


def test_rows(card: "Scorecard") -> pd.DataFrame:
    """One ordinary row, changed one characteristic at a time."""
    parts = [part for c in card.characteristics for part in c.bins.parts]
    usual = {part.name: probe_values(part)[0] for part in parts}
    rows = [usual]
    for c in card.characteristics:
        names = [part.name for part in c.bins.parts]
        rows += [
            usual | dict(zip(names, values, strict=True))
            for values in product(*map(probe_values, c.bins.parts))
        ]
    frame = probe_frame(parts, rows)
    frame = frame.drop_duplicates() if parts else frame
    refused = [
        c.bins.assign(frame) == c.bins.size for c in card.characteristics if c.unseen is None
    ]
    frame = frame[~np.any([np.zeros(len(frame), bool), *refused], axis=0)].reset_index(drop=True)
    return pd.DataFrame(frame.assign(expected_score=card.total(card.assigned(frame), len(frame))))
