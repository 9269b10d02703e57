"""A file split into columns, outcome and weights."""

from pathlib import Path
from typing import Any

import pandas as pd

from lpscore.data.files import read_table
from lpscore.data.frames import find_column


def read_training_file(
    file: Path, target: str, weight: str | None, drop: list[str] | None, options: dict[str, Any]
) -> "tuple[pd.DataFrame, pd.Series[Any], pd.Series[Any] | None]":
    """X, y and the weights."""
    frame = read_table(file, text=drop or (), **options)
    y, weights = find_column(frame, target), None if weight is None else find_column(frame, weight)
    apart = [find_column(frame, name).name for name in (target, weight, *(drop or ())) if name]
    return frame.drop(columns=apart), y, weights
