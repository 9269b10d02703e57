"""Read a table from a CSV, Excel or Parquet file."""

import csv
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from lpscore.data.file_cells import open_cells
from lpscore.data.file_numbers import NumberReader
from lpscore.data.file_options import FileOptions
from lpscore.data.frames import find_name
from lpscore.errors import DataError


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """Turn any failure to read into an error that names the file."""
    try:
        if path.is_dir():
            raise DataError("It is a folder. Read that with dask.dataframe.read_parquet.")
        if not path.exists():
            raise DataError("There is no such file.")
        yield
    except (ValueError, OSError, LookupError, csv.Error, pa.ArrowException) as error:
        undecodable = isinstance(error, UnicodeError) or "invalid UTF8" in str(error)
        hint = (
            " Give its encoding with encoding= (--encoding), such as cp1252." if undecodable else ""
        )
        raise DataError(
            f"Cannot read {path}: {str(error)[:500].rstrip('.')}.{hint}".replace("?.", "?")
        ) from None


def read_table(
    path: str | os.PathLike[str],
    *,
    text: Collection[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    percent: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV (gzipped too), Excel or Parquet file as people save them.

    The separator, header row and number style are found from the file. Where it could be read
    in two ways, the error names the argument that settles it.

    Args:
        path: The file.
        text: Columns to keep as typed, even if they hold numbers.
        encoding: Needed unless the file is UTF-8, UTF-16 or Western Windows text.
        separator: The character between cells.
        decimal: The decimal mark, "." or ",".
        percent: "fraction" reads 12% as 0.12, and "number" as 12.
        sheet: The sheet of a workbook that has several.
    """
    options = FileOptions(
        encoding=encoding, separator=separator, decimal=decimal, percent=percent, sheet=sheet
    )
    with naming_the_file(Path(path)):
        cells = open_cells(Path(path), options)
        if not (batches := list(cells.batches)):
            raise DataError("It has no rows.")
        table = pa.concat_tables(batches)
        spare = [
            n
            for n in table.column_names
            if n.startswith("Unnamed: ") and table[n].null_count == len(table)
        ]
        kept = [find_name(name, table.column_names, "It has no column") for name in text]
        typed = NumberReader(options, cells.usual_decimal).typed(table.drop_columns(spare), kept)
        frame: pd.DataFrame = typed.to_pandas(date_as_object=False)
    return frame


def read_batches(
    path: Path, options: FileOptions, numbers: Collection[str], text: Collection[str]
) -> Iterator[tuple[pa.Table, pd.DataFrame]]:
    """A large file in parts: every column as typed, and a frame of the named ones."""
    with naming_the_file(path):
        cells = open_cells(path, options)
        reader = NumberReader(options, cells.usual_decimal)
        for batch in cells.batches:
            names = [
                find_name(name, batch.column_names, "It has no column")
                for name in (*numbers, *text)
            ]
            reader.learn(batch)
            typed = reader.typed(batch.select(list(dict.fromkeys(names))), names[len(numbers) :])
            yield batch, typed.to_pandas() if names else pd.DataFrame(index=range(len(batch)))
