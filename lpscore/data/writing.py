"""Write a table, batch by batch, as CSV, Excel or Parquet. Text stays text in each."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lpscore.data.atomic import replacing
from lpscore.data.notation import Dress, NumberText, matching
from lpscore.errors import DataError

TABLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".txt", ".xlsx", ".parquet", ".pq")
_FORMULA = r"^\s*[=+\-@].*[^\s+\-]|^\s*[=+\-@].*\n"
_FORMULA_STARTS = np.frombuffer(b"=+-@ \t\r\n", np.uint8)


def write_batches(batches: Iterator[pa.Table], path: Path, verbatim: bool = False) -> None:
    """Write in the format that the suffix names. The file appears only once it is whole.

    Unless `verbatim`, text in a CSV that a spreadsheet would run gets an apostrophe before it.
    """
    with replacing(path) as scratch:
        if (first := next(batches, None)) is None:
            raise DataError(f"There are no rows to write to {path}.")
        every, suffix = chain([first], batches), path.suffix.lower()
        if suffix == ".xlsx":
            from lpscore.data.workbooks import write_table

            write_table(every, first.column_names, scratch)
        elif suffix in (".parquet", ".pq"):
            import pyarrow.parquet as pq

            with pq.ParquetWriter(scratch, first.schema) as writer:
                for batch in every:
                    writer.write_table(batch)
        else:
            _write_csv(every if verbatim else map(_inert, every), scratch, suffix == ".tsv")


def _write_csv(batches: Iterable[pa.Table], path: Path, with_tabs: bool) -> None:
    with pa.output_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as out:
        for number, batch in enumerate(batches):
            for field in batch.schema:
                if pa.types.is_nested(field.type):
                    raise DataError(f"A CSV cannot hold the column {field.name!r}. Write .parquet.")
            options = pyarrow.csv.WriteOptions(
                include_header=not number, delimiter="\t" if with_tabs else ","
            )
            pyarrow.csv.write_csv(batch, out, options)


def _inert(table: pa.Table) -> pa.Table:
    names = inert_text(pa.array(table.column_names, pa.string())).to_pylist()
    columns = []
    for column in table.columns:
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary()):
            chunks = [inert_text(chunk) for chunk in column.cast(pa.string()).chunks]
            column = pa.chunked_array(chunks, pa.string())
        columns.append(column)
    return pa.table(columns, names)


def inert_text(cells: Any) -> Any:
    """Arrow text, with an apostrophe before what a spreadsheet would run. Numbers stay."""
    _, starts, text = cells.buffers()
    if not text or not len(cells):
        return cells
    # Most columns have no cell that starts like a formula, and their first bytes show it quickly.
    firsts = np.frombuffer(starts, np.int32)[cells.offset :][: len(cells)]
    initials = np.frombuffer(text, np.uint8).take(firsts, mode="clip")
    suspects = cells.filter(np.isin(initials, _FORMULA_STARTS, kind="table"))
    if not len(suspects):
        return cells
    suspects = pc.unique(
        suspects.filter(~matching(suspects, r"^-?[\d.,]+$") & matching(suspects, _FORMULA))
    )
    if not len(suspects):
        return cells
    formulas = suspects.filter(NumberText(suspects).dress > Dress.SIGNS)
    return pc.if_else(pc.is_in(cells, formulas), pc.binary_join_element_wise("'", cells, ""), cells)
