"""Any table that a user holds, as a pandas frame with text column names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lpscore.errors import DataError, listing, unknown_name
from lpscore.limits import MOST_COLUMNS

# A pandas, Polars or Arrow table, a mapping of columns, or a two-dimensional array.
type Table = Any
NEEDS_MEMORY = (
    "This needs its rows in memory, and was given a Dask frame or a folder. Pass a part of it that "
    "fits, such as frame.sample(frac=0.01).compute(), or one file."
)


def has_names(table: Table) -> bool:
    """Whether the table names its columns, unlike an array."""
    is_labelled = isinstance(table, Mapping | pd.Series) or hasattr(table, "columns")
    return (is_labelled or is_dask(table)) and not hasattr(table, "tocsr")


def is_dask(table: Table) -> bool:
    """Whether this is a Dask frame or series."""
    return hasattr(type(table), "map_partitions")


def as_frame(table: Table) -> pd.DataFrame:
    """View a table as a frame. An array's columns are called x0, x1, ..."""
    if is_dask(table):
        raise DataError(NEEDS_MEMORY)
    if isinstance(table, pd.DataFrame):
        frame = table
    elif isinstance(table, pd.Series):
        frame = table.to_frame("x0" if table.name is None else table.name)
    elif isinstance(table, Mapping):
        frame = pd.DataFrame(dict(table))
    elif hasattr(table, "to_pandas"):
        frame = table.to_pandas()
    else:
        array = np.asarray(table)
        if array.ndim != 2:
            raise DataError(f"X must be a table of rows and columns; got shape {array.shape}.")
        frame = pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)
    if not all(isinstance(name, str) for name in frame.columns):
        frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise DataError(f"More than one column is called {listing(repeated)}. Rename or drop one.")
    return frame


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise DataError(f"There are {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")


def name_key(name: str) -> str:
    """What two spellings of one column's name share."""
    return name.strip().lower()


def find_name(name: object, names: Sequence[str] | pd.Index[str], problem: str) -> str:
    """The one of `names` that is `name`, or else differs from it only in case and padding."""
    text = str(name)
    if text in names:
        return text
    alike = [other for other in names if name_key(other) == name_key(text)]
    if len(alike) > 1:
        raise DataError(
            f"{text!r} could be any of the columns {listing(alike)}. Rename or drop one."
        )
    if not alike:
        raise unknown_name(problem, text, names)
    return alike[0]


def find_column(frame: pd.DataFrame, name: str) -> pd.Series[Any]:
    """A column by name, whatever its letter case and padding."""
    return frame[find_name(name, frame.columns, "The data has no column")]


def beside(X: Table, rows: int, values: Any, name: str) -> pd.Series[Any]:
    """One value for each row of X, by position. Indexes that disagree are an error."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    indexed = isinstance(values, pd.Series) and isinstance(X, pd.DataFrame | pd.Series)
    if not isinstance(values, pd.Series):
        array = np.asarray(values)
        if array.ndim == 0 or array.size != len(array):
            raise DataError(f"{name} must be one value for each row; got shape {array.shape}.")
        values = pd.Series(array.ravel(), copy=False)
    series: pd.Series[Any] = values if values.name is not None else values.rename(name)
    if len(series) != rows:
        raise DataError(f"X has {rows:,} rows but {name} has {len(series):,}.")
    if indexed and not X.index.equals(series.index):
        raise DataError(
            f"X and {name} have different indexes, so their rows may not match. "
            f"Align them with {name}.loc[X.index], or pass {name}.to_numpy() to pair by position."
        )
    return series


def column_or_values(frame: pd.DataFrame, given: Any, name: str) -> pd.Series[Any]:
    """A column by its name, or values beside the rows."""
    if isinstance(given, str):
        return find_column(frame, given)
    return beside(frame, len(frame), given, name)
