"""A file split into columns, outcome and weights."""

from pathlib import Path
from typing import Any

import pandas as pd

from lpscore.card.scorecard import Scorecard
from lpscore.data.files import read_table
from lpscore.data.frames import find_column


def read_training_file(
    file: Path,
    target: str,
    weight: str | None,
    drop: list[str] | None,
    binner: Any,
    options: dict[str, Any],
) -> "tuple[pd.DataFrame, pd.Series[Any], pd.Series[Any] | None]":
    """X, y and the weights."""
    # Codes are read as typed, as scoring will read them.
    codes = [*(getattr(binner, "categorical", None) or ()), *(getattr(binner, "order", None) or ())]
    frame = read_table(file, text=[*(drop or ()), *codes], **options)
    y, weights = find_column(frame, target), None if weight is None else find_column(frame, weight)
    apart = [find_column(frame, name).name for name in (target, weight, *(drop or ())) if name]
    return frame.drop(columns=apart), y, weights


def read_for_card(
    card: Scorecard, file: Path, target: str | None, weight: str | None, options: dict[str, Any]
) -> tuple[pd.DataFrame, Any, Any]:
    """X, with the card's categories as typed, and y and the weights if they are named."""
    frame = read_table(file, text=card.text_columns, **options)
    y, weights = (None if name is None else find_column(frame, name) for name in (target, weight))
    return frame, y, weights
