"""Delimited text as cells. Arrow reads the rows; Python's csv reads the ends, and finds faults."""

import codecs
import csv
import io
import json
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lpscore.data.file_layout import (
    Row,
    column_names,
    filled,
    find_header,
    footer_size,
    without_blank_rows,
)
from lpscore.data.file_options import END_ROWS, FileOptions
from lpscore.data.file_source import Batch, Cells, Source
from lpscore.errors import DataError

# How much is read at a time: bytes to find the layout from, bytes in a batch, and rows in a batch
# of a file whose columns are separated by spaces.
_HEAD_BYTES, _BLOCK_BYTES, _SPACED_ROWS = 1 << 20, 1 << 22, 1 << 15
_SEPARATORS = ",;\t|"

# The line on which a row starts, and its cells.
Record = tuple[int, list[str]]


def open_csv(source: Source, options: FileOptions, known_encoding: str | None) -> Cells:
    """`known_encoding` is that of the file on which the card was fitted."""
    with source.stream() as stream:
        head = stream.read(_HEAD_BYTES)
    encoding = options.encoding or _encoding_of(head, known_encoding)
    text = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
    if "\0" in text[:1000]:
        raise DataError(
            "It is not text. Give it the suffix of its format, such as .xlsx or .parquet, or give "
            "its encoding with encoding= (--encoding)."
        )
    separator = options.separator or _separator_of(text)
    records = list(islice(_records(io.StringIO(text, newline=""), separator), END_ROWS))
    rows = [row for _, row in records]
    width = _usual_width(rows)[1]
    for line, row in records:
        _check_quotes(line, row, separator, width, options)
    header, start = find_header(rows, [line for line, _ in records], options)
    if not any(map(filled, rows[start:])):
        raise DataError("It has a header but no rows.")
    named = max(at for at, cell in enumerate(header, start=1) if cell.strip())
    names = column_names(header, max(_usual_width(rows[start:])[1], named))
    file = _File(source, options, encoding, separator, names, len(header), records[start][0])
    return Cells((Batch(own, own) for own in file.tables()), separator == ",", encoding, separator)


def _encoding_of(head: bytes, known: str | None) -> str:
    """UTF-8, -16 or -32. Code pages cannot be told apart by their bytes, so none is guessed."""
    encoding = json.detect_encoding(head)
    # Text in a code page is all but never valid UTF-8, so a file that is has changed its encoding.
    return known if known and "\ufffd" in head.decode(encoding, "replace")[:-1] else encoding


def _records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=separator == " "), 1
    try:
        for row in reader:
            yield start, row
            start = reader.line_num + 1
    except csv.Error:
        raise DataError(
            f"Line {start:,} has a quote that is never closed, or a cell of over "
            f"{csv.field_size_limit():,} characters. Correct that line."
        ) from None


def _usual_width(rows: Iterable[Row]) -> tuple[int, int]:
    """How many rows have the commonest number of cells above one, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _separator_of(text: str) -> str:
    # Line by line, so that a stray quote spoils only its own line.
    lines = [line for line in islice(io.StringIO(text, newline=""), END_ROWS) if line.strip()]

    @cache
    def evidence(separator: str) -> tuple[int, int]:
        rows: list[Row] = []
        for line in lines:
            # Under the wrong separator, a long line is one cell that is too large to read.
            with suppress(DataError):
                rows += [row for _, row in _records([line], separator)]
        return _usual_width(rows)

    # Where both fit every line, the commas are inside names and numbers.
    best = max(_SEPARATORS, key=lambda own: (evidence(own)[0], own != ","))
    best = best if evidence(best)[0] else ","
    if evidence(best)[0] < len(lines) / 2 and evidence(" ")[0] >= max(2, 0.9 * len(lines)):
        raise DataError(
            "Its cells seem to be separated by spaces. If so, pass separator=' ' (--separator "
            "' '). If not, give its separator, or ',' if it has one column."
        )
    return best


def _check_quotes(line: int, row: Row, separator: str, width: int, options: FileOptions) -> None:
    """Refuse a quoted cell that runs over a line break and has room for a whole row in it."""
    for cell in () if options.multiline else row:
        if ("\n" in cell or "\r" in cell) and cell.count(separator) >= width - 1:
            raise DataError(
                f"Line {line:,} opens a quote that takes in the rows after it, at {cell[:40]!r}. "
                "Close or remove that quote. If the cell really has several lines, pass "
                "multiline=True (--multiline)."
            )


@dataclass(frozen=True)
class _File:
    source: Source
    options: FileOptions
    encoding: str
    separator: str
    names: list[str]
    # The header's cells. Rows may have more, if those are empty.
    width: int
    first_line: int

    def tables(self) -> Iterator[pa.Table]:
        """The table's rows. The last ones are held back until it is known which are a footer."""
        ragged: list[str] = []
        held = pa.schema(dict.fromkeys(self.names, pa.string())).empty_table()
        for table in self._spaced(ragged) if self.separator == " " else self._delimited(ragged):
            spare = table.columns[self.width :]
            if self._may_hide_rows(table) or any(own.null_count < len(own) for own in spare):
                self._checked_end()
            held = pa.concat_tables([held, table])
            if len(held) > 2 * END_ROWS:
                yield without_blank_rows(held[:-END_ROWS])
                held = held[-END_ROWS:]
        columns = held.to_pydict().values()
        rows = [[cell or "" for cell in row] for row in zip(*columns, strict=True)]
        footer = footer_size(self._checked_end() if ragged else rows, len(self.names), self.options)
        held = without_blank_rows(held)
        if (kept := len(held) - footer + len(ragged)) > 0:
            yield held[:kept]

    def _delimited(self, ragged: list[str]) -> Iterator[pa.Table]:
        def set_aside(row: Any) -> str:
            if row.text.strip(f' \t"\x1a{self.separator}'):
                ragged.append(row.text)
            return "skip" if len(ragged) < END_ROWS else "error"

        reading = pyarrow.csv.ReadOptions(
            column_names=self.names,
            skip_rows=self.first_line - 1,
            encoding=self.encoding,
            block_size=_BLOCK_BYTES,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=True,
            ignore_empty_lines=len(self.names) == 1,
            invalid_row_handler=set_aside,
        )
        as_text = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(self.names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )
        try:
            with (
                self.source.stream() as stream,
                pyarrow.csv.open_csv(stream, reading, parsing, as_text) as reader,
            ):
                for batch in reader:
                    yield pa.Table.from_batches([batch])
        except pa.ArrowInvalid:
            # Arrow does not say on which line.
            self._checked_end()
            raise

    def _spaced(self, ragged: list[str]) -> Iterator[pa.Table]:
        """Arrow would take each of a run of spaces for a separator."""
        rows, width = (row or [""] * len(self.names) for _, row in self._body()), len(self.names)
        while block := list(islice(rows, _SPACED_ROWS)):
            ragged += [" ".join(row) for row in block if len(row) != width and _has_text(row)]
            whole = [row for row in block if len(row) == width]
            columns = [[row[at] or None for row in whole] for at in range(width)]
            yield pa.table([pa.array(own, pa.string()) for own in columns], self.names)

    def _may_hide_rows(self, table: pa.Table) -> bool:
        for column in () if self.options.multiline else table.columns:
            text = b"".join(chunk.buffers()[2] or b"" for chunk in column.chunks)
            if b"\n" in text or b"\r" in text:
                broken = column.filter(pc.match_substring_regex(column, r"[\r\n]"))
                most = pc.max(pc.count_substring(broken, self.separator)).as_py()
                if most is not None and most >= len(self.names) - 1:
                    return True
        return False

    def _body(self) -> Iterator[Record]:
        with io.TextIOWrapper(self.source.stream(), self.encoding, newline="") as text:
            yield from (own for own in _records(text, self.separator) if own[0] >= self.first_line)

    def _checked_end(self) -> list[Row]:
        """The last rows, after checking that each one above the footer has the header's cells."""
        width, last = len(self.names), deque[Record]()
        for line, row in self._body():
            _check_quotes(line, row, self.separator, width, self.options)
            last.append((line, row if _has_text(row) else []))
            if len(last) > END_ROWS:
                self._check_width(*last.popleft(), "")
        rows: list[Row] = [row for _, row in last]
        records = [record for record in last if record[1]]
        for line, row in records[: len(records) - footer_size(rows, width, self.options)]:
            self._check_width(line, row, ", or leave out the last lines with footer= (--footer)")
        return rows

    def _check_width(self, line: int, row: Row, remedy: str) -> None:
        if row and (len(row) != len(self.names) or _has_text(row[self.width :])):
            width = self.width if len(row) >= len(self.names) else len(self.names)
            raise DataError(
                f"Line {line:,} has {len(row):,} cell{'s' * (len(row) != 1)} where the header has "
                f"{width:,}: {self.separator.join(row)[:80]!r}. "
                f"Correct the separators, quotes or header{remedy}."
            )


def _has_text(row: Row) -> bool:
    return any(cell.strip(' \t"\x1a') for cell in row)
