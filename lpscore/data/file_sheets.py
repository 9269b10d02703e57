"""A workbook's sheet as cells. A cell that holds a number is never read as text."""

import re
import zipfile
from collections.abc import Sequence
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError

from lpscore.data.file_layout import column_names, filled, find_header, footer_size
from lpscore.data.file_options import END_ROWS, FileOptions
from lpscore.data.file_source import Batch, Cells, Source
from lpscore.data.values import label_of
from lpscore.errors import DataError, listing, unknown_name

# What a formula that was saved without its result reads as.
NO_VALUE = "#NOVALUE!"
_BARE_FORMULA = re.compile(rb"(</f>|<f [^>]*/>)(<v ?/>|<v></v>)?</c>")


def open_sheet(source: Source, options: FileOptions) -> Cells:
    rows = _rows(source, options.sheet)
    head = [list(map(_text, row)) for row in rows[:END_ROWS]]
    header, start = find_header(head, range(1, len(head) + 1), options)
    # Empty columns to the left of the table are a margin.
    left = next(at for at in range(len(header)) if any(row[at] is not None for row in rows))
    names, rows = column_names(header[left:], len(header) - left), [r[left:] for r in rows[start:]]
    footer = footer_size([list(map(_text, row)) for row in rows[-END_ROWS:]], len(names), options)
    rows = [row for row in rows if any(filled([_text(cell)]) for cell in row)]
    if len(rows) <= footer:
        raise DataError("It has a header but no rows.")
    columns = [_column(cells) for cells in zip(*rows[: len(rows) - footer], strict=True)]
    typed, spelt = (pa.table(list(own), names) for own in zip(*columns, strict=True))
    return Cells(iter([Batch(typed, spelt)]), is_by_program=False)


def _rows(source: Source, sheet: str | None) -> list[list[Any]]:
    try:
        book = CalamineWorkbook.from_object(source.whole())
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown_name("It has no sheet", sheet, book.sheet_names)
        chosen = [sheet] if sheet else book.sheet_names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen)
        used = [own for own in sheets if own.start is not None]
    except CalamineError as error:
        raise DataError(f"It is not a readable workbook ({error}).") from None
    if len(used) > 1:
        names = listing(own.name for own in used)
        raise DataError(f"It has the sheets {names}. Choose one with sheet= (--sheet).")
    if not used:
        return []
    rows: list[list[Any]] = used[0].to_python(False, preserve_errors=True, empty_as_none=True)
    if source.suffix in (".xlsx", ".xlsm"):
        _mark_bare_formulas(source, used[0].name, rows)
    return rows


def _mark_bare_formulas(source: Source, sheet: str, rows: list[list[Any]]) -> None:
    """Calamine reads them as empty. openpyxl finds them, but is too slow to run on every file."""
    with zipfile.ZipFile(source.whole()) as archive:
        parts = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if not any(_BARE_FORMULA.search(archive.read(name)) for name in parts):
            return
    from openpyxl import load_workbook

    with closing(load_workbook(source.whole(), read_only=True)) as book:
        for row, cells in zip(rows, book[sheet].iter_rows(min_row=1, min_col=1), strict=False):
            for at, cell in enumerate(cells):
                if cell.data_type == "f" and (at >= len(row) or row[at] is None):
                    row += [None] * (at + 1 - len(row))
                    row[at] = NO_VALUE
    width = max(map(len, rows))
    for row in rows:
        row += [None] * (width - len(row))


def _text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value
    return "" if cell is None else cell if isinstance(cell, str) else label_of(cell)


def _column(cells: Sequence[Any]) -> tuple[Any, Any]:
    """As typed, and with each number among text spelt so that no decimal mark bears on it."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int, float}:
        whole = all(value % 1 == 0 and abs(value) < 1e15 for value in values if value is not None)
        numbers = pa.array(values, pa.float64()).cast(pa.int64() if whole else pa.float64())
        return numbers, numbers
    if kinds in ({bool}, {date}, {datetime}):
        return (same := pa.array(values)), same
    typed = [_text(value) or None for value in values]
    pairs = zip(values, typed, strict=True)
    spelt = [_without_mark(text) if type(value) is float else text for value, text in pairs]
    return pa.array(typed, pa.string()), pa.array(spelt, pa.string())


def _without_mark(number: Any) -> str:
    """2.125 as 2125e-3."""
    sign, digits, exponent = Decimal(number).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}{f'e{exponent}' if exponent else ''}"
