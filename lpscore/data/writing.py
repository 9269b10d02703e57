"""Write a table, batch by batch, as CSV, Excel or Parquet."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from lpscore.data.atomic import replacing
from lpscore.errors import DataError

EXCEL_ROWS = 1_048_575


def write_batches(batches: Iterator[pa.Table], path: Path) -> None:
    """Write in the format that the suffix names. The file appears only once it is whole."""
    with replacing(path) as scratch:
        if (first := next(batches, None)) is None:
            raise DataError(f"There are no rows to write to {path}.")
        every, suffix = chain([first], batches), path.suffix.lower()
        if suffix == ".xlsx":
            _write_workbook(every, first.column_names, scratch)
        elif suffix in (".parquet", ".pq"):
            import pyarrow.parquet as pq

            with pq.ParquetWriter(scratch, first.schema) as writer:
                for batch in every:
                    writer.write_table(batch)
        else:
            with (
                pa.output_stream(scratch) as out,
                pyarrow.csv.CSVWriter(out, first.schema) as writer,
            ):
                for batch in every:
                    writer.write_table(batch)


def workbook(path: Path, **options: bool) -> Any:
    """A new workbook."""
    from xlsxwriter import Workbook

    return Workbook(
        path,
        {
            "nan_inf_to_errors": True,
            "remove_timezone": True,
            "default_date_format": "yyyy-mm-dd",
            **options,
        },
    )


def text_safe_sheet(book: Any, name: str) -> Any:
    """A sheet on which text that looks like a formula or a link stays text."""
    sheet = book.add_worksheet(name)
    sheet.add_write_handler(str, lambda target, *cell: target.write_string(*cell))
    return sheet


def _write_workbook(batches: Iterable[pa.Table], names: list[str], path: Path) -> None:
    with workbook(path, constant_memory=True) as book:
        sheet = text_safe_sheet(book, "Scores")
        sheet.write_row(0, 0, names)
        rows = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
        for number, row in enumerate(rows, start=1):
            if number > EXCEL_ROWS:
                raise DataError(
                    f"A sheet holds {EXCEL_ROWS:,} rows. Write .csv or .parquet instead."
                )
            sheet.write_row(number, 0, row)
