"""A file, or a folder of Parquet files, split into columns, outcome and weights."""

from pathlib import Path
from typing import Any

from lpscore.card.scorecard import Scorecard
from lpscore.data.files import read_table
from lpscore.data.folders import read_folder
from lpscore.data.frames import Table, find_name


def _read(path: Path, text: list[str], options: dict[str, Any]) -> Table:
    return read_folder(path) if path.is_dir() else read_table(path, text=text, **options)


def _column(table: Table, name: str | None) -> Any:
    spelt = None if name is None else find_name(name, table.columns, "The data has no column")
    return None if spelt is None else table[spelt]


def read_training_file(
    file: Path,
    target: str,
    weight: str | None,
    drop: list[str] | None,
    binner: Any,
    options: dict[str, Any],
) -> tuple[Table, Any, Any]:
    """X, y and the weights."""
    # Codes are read as typed, as scoring will read them.
    codes = [*(getattr(binner, "categorical", None) or ()), *(getattr(binner, "order", None) or ())]
    table = _read(file, [*(drop or ()), *codes], options)
    y, weights = _column(table, target), _column(table, weight)
    apart = {_column(table, name).name for name in (target, weight, *(drop or ())) if name}
    return table.drop(columns=list(apart)), y, weights


def read_for_card(
    card: Scorecard, file: Path, target: str | None, weight: str | None, options: dict[str, Any]
) -> tuple[Table, Any, Any]:
    """X, with the card's categories as typed, and y and the weights if they are named."""
    table = _read(file, card.text_columns, options)
    return table, _column(table, target), _column(table, weight)
