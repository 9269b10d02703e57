"""Score a file of any size, a batch at a time."""

import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from lpscore.card.reasons import top_reasons
from lpscore.card.scorecard import Scorecard
from lpscore.data.file_options import FileOptions
from lpscore.data.files import read_batches
from lpscore.data.writing import write_batches
from lpscore.errors import UnseenValueWarning
from lpscore.progress import Progress


def score_file(
    card: Scorecard,
    path: Path,
    out: Path,
    options: FileOptions,
    with_points: bool,
    reasons: int,
    progress: Progress,
) -> int:
    """Write every row as it was typed, with its score. Gives the number of rows."""
    text = card.text_columns
    numbers = [name for name in card.columns if name not in text]
    unseen: Counter[str] = Counter()
    rows = 0

    def scored() -> Iterator[pa.Table]:
        nonlocal rows
        for batch, frame in read_batches(path, options, numbers, text):
            codes = card.attributes(frame, unseen)
            added: dict[str, Any] = {"score": card.total(codes, len(frame))}
            if card.scale is not None:
                added["probability"] = card.scale.probability(added["score"])
            for c, found in zip(card.characteristics, codes, strict=True) if with_points else ():
                added[f"points_{c.name}"] = np.array([*c.points, c.unseen or 0]).take(found)
            if reasons:
                ranked = top_reasons(
                    card.characteristics, codes, frame.index, reasons, "average", False
                )
                added |= {str(name): pa.array(ranked[name]).cast(pa.string()) for name in ranked}
            taken = {*added, *batch.column_names}
            names = [
                _free_name(name, taken) if name in added else name for name in batch.column_names
            ]
            rows += len(batch)
            progress(f"Scored {rows:,} rows")
            yield pa.table([*batch.columns, *added.values()], names=[*names, *added])

    write_batches(scored(), out)
    if unseen:
        warnings.warn(card.describe_unseen(unseen), UnseenValueWarning, stacklevel=2)
    return rows


def _free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"input_{name}"
    return name
