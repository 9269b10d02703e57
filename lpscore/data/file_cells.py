"""A file's table as it was typed: its header found, and its empty rows dropped."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lpscore.data.file_options import FileOptions
from lpscore.data.frames import check_width
from lpscore.data.values import label_of
from lpscore.errors import DataError, listing, unknown_name

_HEAD_BYTES, _HEAD_ROWS, _BLOCK_BYTES = 1 << 20, 200, 1 << 22
_SEPARATORS = ",;\t|"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


@dataclass(frozen=True)
class Cells:
    """Batches of rows, and the decimal mark that the file's format suggests, if any."""

    batches: Iterator[pa.Table]
    usual_decimal: str | None


def open_cells(path: Path, options: FileOptions) -> Cells:
    """Start reading a CSV, Excel or Parquet file."""
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return Cells(_parquet(path), ".")
    if suffix in (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"):
        return Cells(iter([_sheet(path, options.sheet)]), ".")
    return _csv(path, options)


def _parquet(path: Path) -> Iterator[pa.Table]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        for batch in file.iter_batches(1 << 17, columns=names):
            yield pa.Table.from_batches([batch]).replace_schema_metadata()


def _header_row(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is nearly as full as the fullest. Titles above it are short."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise DataError("It is empty.")
    return next(row for row, count in enumerate(filled) if count > 0.6 * max(filled))


def _names(header: Sequence[str], width: int) -> list[str]:
    check_width(width)
    cells = [*header, *[""] * width][:width]
    names = [" ".join(cell.split()) or f"Unnamed: {at}" for at, cell in enumerate(cells)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"More than one column is called {listing(repeated)}. Rename or drop one.")
    return names


def _tidied(table: pa.Table) -> pa.Table:
    """Without empty rows. In a single column, a quoted blank is a missing value."""
    if table.num_columns == 1:
        return table
    rows = None
    for column in table.columns:
        blank = pc.is_null(column)
        if pa.types.is_string(column.type):
            blank = pc.or_kleene(blank, pc.utf8_is_space(column))
        rows = blank if rows is None else pc.and_(rows, blank)
        if not pc.any(rows).as_py():
            return table
    return table.filter(pc.invert(rows))


def _sheet(path: Path, sheet: str | None) -> pa.Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown_name("It has no sheet", sheet, book.sheet_names)
        used = {
            n: s
            for n in ([sheet] if sheet else book.sheet_names)
            if (s := book.get_sheet_by_name(n)).height
        }
    except CalamineError as error:
        raise DataError(f"It is not a readable workbook ({error}).") from None
    if len(used) > 1:
        raise DataError(f"It has the sheets {listing(used)}. Choose one with sheet= (--sheet).")
    rows: list[list[Any]] = next((found.to_python() for found in used.values()), [])
    start = _header_row([list(map(label_of, row)) for row in rows[:_HEAD_ROWS]])
    columns = [_sheet_column(column[1:]) for column in zip(*rows[start:], strict=True)]
    return _tidied(pa.table(columns, names=_names(list(map(label_of, rows[start])), len(columns))))


def _sheet_column(cells: Sequence[Any]) -> pa.Array:
    values = [None if cell == "" else cell for cell in cells]
    if all(type(value) in (int, float) for value in values if value is not None):
        whole = all(value % 1 == 0 and abs(value) < 1e15 for value in values if value is not None)
        return pa.array(values, pa.float64()).cast(pa.int64() if whole else pa.float64())
    return pa.array(
        [v if v is None or isinstance(v, str) else label_of(v) for v in values], pa.string()
    )


def _head_rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    numbered = [(row, reader.line_num) for row in islice(reader, _HEAD_ROWS)]
    return [row for row, _ in numbered], [line for _, line in numbered]


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest number of cells above one, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _evidence_for(separator: str, text: str) -> tuple[int, int]:
    try:
        return _usual_width(_head_rows(text, separator)[0])
    except csv.Error:
        # Under the wrong separator, a long line is one cell that is too large to read.
        return 0, 1


def _csv(path: Path, options: FileOptions) -> Cells:
    with pa.input_stream(path) as stream:
        head = stream.read(_HEAD_BYTES)
    encoding = (
        options.encoding
        or chardet.detect(
            head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
        )["encoding"]
    )
    if encoding is None:
        raise DataError("It is not text. Name an Excel file .xlsx, and a Parquet file .parquet.")
    text = head.decode(encoding, errors="replace").removeprefix("\ufeff")
    separator = options.separator or max(_SEPARATORS, key=lambda s: _evidence_for(s, text))
    rows, lines = _head_rows(text, separator)
    start = _header_row(rows)
    names = _names(rows[start], max(_usual_width(rows[start + 1 :])[1], _last_filled(rows[start])))

    def skip_if_blank(row: Any) -> str:
        return "error" if row.text.strip(f' \t"\x1a{separator}') else "skip"

    def batches() -> Iterator[pa.Table]:
        with pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=lines[start],
                encoding=encoding,
                block_size=_BLOCK_BYTES,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_if_blank
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ) as reader:
            for batch in reader:
                yield _tidied(pa.Table.from_batches([batch]))

    if not any(cell.strip() for row in rows[start + 1 :] for cell in row):
        raise DataError("It has a header but no rows.")
    return Cells(batches(), "." if separator == "," else None)


def _last_filled(row: Sequence[str]) -> int:
    return max(position for position, cell in enumerate(row, start=1) if cell.strip())
