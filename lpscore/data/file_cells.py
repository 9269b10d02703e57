"""Any file's table as it was typed, by the reader for its format."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from lpscore.data.file_options import FileOptions
from lpscore.data.file_source import Batch, Cells, Source
from lpscore.data.values import label_of
from lpscore.errors import DataError

# What pandas calls an index without a name when it writes Parquet.
UNNAMED_INDEX = "__index_level_"
PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
# Rows in a batch, which bounds the memory that a large file takes.
_PARQUET_ROWS = 1 << 17


def open_cells(path: Path, options: FileOptions, known_encoding: str | None = None) -> Cells:
    """Start reading a file in the format that its suffix names, or else as delimited text."""
    source = Source.of(path)
    if source.suffix in PARQUET_SUFFIXES:
        return Cells(_parquet(source), is_by_program=True)
    if source.suffix in (".dta", ".sas7bdat", ".xpt", ".sav", ".zsav", ".por"):
        table = _statistical(source, options.encoding)
        return Cells(iter([Batch(table, table)]), is_by_program=True)
    if source.suffix in (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"):
        from lpscore.data.file_sheets import open_sheet

        return open_sheet(source, options)
    from lpscore.data.file_csv import open_csv

    return open_csv(source, options, known_encoding)


def _parquet(source: Source) -> Iterator[Batch]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(source.whole()) as file:
        for batch in file.iter_batches(_PARQUET_ROWS):
            table = pa.Table.from_batches([batch]).replace_schema_metadata()
            yield Batch(table, table)


def _statistical(source: Source, encoding: str | None) -> pa.Table:
    """A Stata, SAS or SPSS file, with its value labels in place of their codes."""
    import pyreadstat

    readers: dict[str, Callable[[Any], Any]] = {
        # pyreadstat would widen Stata's float32, whose 0.7 then falls short of an edge at 0.7.
        ".dta": pd.read_stata,
        ".sas7bdat": lambda file: pyreadstat.read_sas7bdat(file, encoding=encoding)[0],
        ".xpt": lambda file: pyreadstat.read_xport(file, encoding=encoding)[0],
        ".por": lambda file: pyreadstat.read_por(file, apply_value_formats=True)[0],
    }
    read_spss = partial(pyreadstat.read_sav, encoding=encoding, apply_value_formats=True)
    try:
        frame = readers.get(source.suffix, lambda file: read_spss(file)[0])(source.whole())
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise DataError(f"It is not a readable {source.suffix} file ({error}).") from None
    for name in frame:
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = frame[name].astype(object).map(label_of, na_action="ignore")
    table = pa.Table.from_pandas(frame.replace("", None), preserve_index=False)
    return table.replace_schema_metadata()
