"""Values that exercise every branch of a card."""

from collections.abc import Iterable
from itertools import product
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from lpscore.card.bins import Bins
from lpscore.card.column_bins import ColumnBins
from lpscore.card.derived import DerivedBins
from lpscore.card.outputs import Outputs, as_objects
from lpscore.data.values import UNCLEAR_POINT, label_of
from lpscore.data.writing import inert_text

UNSEEN = "(never seen)"


def probe_values(bins: ColumnBins) -> list[Any]:
    """Each edge and a hair under it, each code and category, other spellings, and strangers."""
    if bins.reads == "number":
        low, high = bins.valid
        edges = [*(bins.edges or (0.0,)), *[low] * (low > -np.inf)]
        tops = [high, -_under(-high)] if high < np.inf else []
        numbers = sorted({*edges, *map(_under, edges), *tops}, key=lambda n: (n < low, n))
        return [*numbers, *bins.code_attributes, None]
    labels = bins.spellings.labels
    cased = [*labels[:1], *[label for label in labels if not label.isascii()][:1]]
    decimals = [*bins.spellings.tables["untrailed"]][:2]
    codes = [*bins.spellings.tables["unpadded"]][:1]
    respelt = [f" {label.upper()}\t" for label in cased]
    respelt += [normalize("NFD", label) for label in cased]
    respelt += [f"{number}00" for number in decimals] + [f"00{code}" for code in codes]
    return [*dict.fromkeys([*labels, *respelt]), UNSEEN, None]


def _under(edge: float) -> float:
    """Far enough under to survive float32, and ten decimals in JSON."""
    return float(f"{edge - max(abs(edge) * 4e-7, 1e-9):.8g}")


def probe_frame(parts: Iterable[ColumnBins], rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rows as a frame with floats for numbers and objects for categories and words."""
    # A column that is read both ways must hold the categories too.
    has_text: dict[str, bool] = {}
    for part in parts:
        has_text[part.name] = has_text.get(part.name) or part.reads == "text" or bool(part.words)
    columns: dict[str, Any] = {}
    for name, is_text in has_text.items():
        values = [_as_text(row[name]) if is_text else row[name] for row in rows]
        columns[name] = pd.Series(values, dtype=object if is_text else float)
    return pd.DataFrame(columns, index=range(len(rows)))


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    # A card that knows decimal commas refuses 1.125 as text, but not 1.1250.
    return f"{text}0" if UNCLEAR_POINT.fullmatch(text := label_of(value)) else text


def probe_rows(outputs: Outputs, inert: bool = False) -> pd.DataFrame:
    """One ordinary row, changed one characteristic at a time."""
    usual = {part.name: probe_values(part)[0] for bins in outputs.bins for part in bins.parts}
    return with_expected(outputs, varied(usual, outputs.bins), inert)


def varied(usual: dict[str, Any], listed: Iterable[Bins]) -> list[dict[str, Any]]:
    """The row, and then the row with each probe of each of the bins."""
    return [usual, *(usual | own for bins in listed for own in probes_of(bins))]


def probes_of(*listed: Bins) -> list[dict[str, Any]]:
    """Values of their columns that reach every attribute and edge of bins that read them alike."""
    # Two parts may read the same column.
    values: dict[str, list[Any]] = {}
    for part in (part for bins in listed for part in bins.parts):
        values.setdefault(part.name, []).extend(probe_values(part))
    rows = [dict(zip(values, own, strict=True)) for own in product(*values.values())]
    return rows + [
        row for bins in listed if isinstance(bins, DerivedBins) for row in _computing(bins)
    ]


def _computing(bins: DerivedBins) -> list[dict[str, Any]]:
    """Amounts that give each edge, and a little less."""
    low, high = bins.second.valid
    options = (min(max(own, low), high) for own in (2.0, 4.0, 8.0, 1024.0, 0.5))
    second = next((own for own in options if own not in bins.second.codes), high)
    targets = [
        own for edge in bins.edges or (1.0,) for own in (edge, edge - (abs(edge) or 1) / 1000)
    ]
    undo = {"/": np.multiply, "-": np.add, "+": np.subtract}[bins.operator]
    firsts = (float(f"{undo(own, second):.12g}") for own in targets)
    return [{bins.first.name: first, bins.second.name: second} for first in firsts]


def with_expected(outputs: Outputs, rows: list[dict[str, Any]], inert: bool) -> pd.DataFrame:
    """The different rows that the card does not refuse, each with its outputs."""
    card, frame = outputs.card, probe_frame(outputs.parts, rows)
    for name in frame.columns[frame.dtypes == "O"] if inert else ():
        frame[name] = inert_text(pa.array(frame[name], pa.string())).to_pylist()
    for c in card.characteristics:
        if c.unseen is None:
            frame = frame[c.bins.assign(frame) != c.bins.size]
    frame = frame.drop_duplicates(ignore_index=True).copy()
    codes = card.assigned(frame)
    frame["expected_score"] = scores = card.total(codes, len(frame))
    for name, own in outputs.of_rows(frame, codes, scores).items():
        frame[f"expected_{name}"] = pd.Series(as_objects(own), dtype=object)
    return frame
