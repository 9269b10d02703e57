"""A bounded sample of the rows, which is the same whatever their order and however divided."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lpscore.arrays import Flags, Floats, Ints, sorted_with_order
from lpscore.card.bins import Bins
from lpscore.data.columns import as_numbers
from lpscore.data.frames import find_column
from lpscore.data.sample import Sample
from lpscore.model.rows import row_hashes

# Of goods and of bads. An effect that so many rows cannot show is worth little Gini.
_MOST_ROWS = 12_000


@dataclass(frozen=True)
class Draw:
    """The distinct rows of least hash in each class, goods first.

    Only whole classes are thinned, so their weights are still evidence, and odds ratios hold.
    """

    frame: pd.DataFrame
    hashes: Ints
    bad: Flags
    weights: Floats

    @classmethod
    def of(cls, part: Sample, listed: Sequence[Bins], most: int = _MOST_ROWS) -> Self:
        """With the columns that these bins read."""
        keys = {own.name: own for bins in listed for own in bins.parts}
        columns = []
        for name, bins in keys.items():
            if bins.reads == "text":
                columns.append(bins.assign(part.frame))
            else:
                values = as_numbers(find_column(part.frame, name), bins.notation, bins.words)
                # Partitions may differ in precision, and in the bits of a NaN or a zero.
                with np.errstate(over="ignore"):
                    columns.append(np.fmin(values + 0.0, np.inf, dtype=np.float32).view(np.uint32))
        weights = np.ones(part.rows) if part.weights is None else part.weights
        frame = pd.DataFrame({name: find_column(part.frame, name) for name in keys}, copy=False)
        return cls._least(frame, row_hashes(columns, part.bad), weights, most)

    @classmethod
    def merged(cls, draws: Sequence[Draw]) -> Self:
        frame = pd.concat([own.frame for own in draws], ignore_index=True)
        hashes, weights = (
            np.concatenate([getattr(d, n) for d in draws]) for n in ("hashes", "weights")
        )
        return cls._least(frame, hashes, weights, _MOST_ROWS)

    @classmethod
    def _least(cls, frame: pd.DataFrame, hashes: Ints, weights: Floats, most: int) -> Self:
        hashes, order = sorted_with_order(hashes, hashes.copy())
        starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)])
        totals = np.add.reduceat(weights.take(order), starts)
        bad = hashes[starts] >> 63 == 1
        kept = np.concatenate([np.flatnonzero(own)[:most] for own in (~bad, bad)])
        rows = frame.iloc[order[starts[kept]]].reset_index(drop=True)
        return cls(rows, hashes[starts[kept]], bad[kept], totals[kept])
