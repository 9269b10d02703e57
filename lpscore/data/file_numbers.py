"""Numbers as people and spreadsheets write them: 1,234.5 or 1.234,5 or (12) or 7%."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lpscore.data.file_options import FileOptions
from lpscore.data.values import GAP_WORDS
from lpscore.errors import DataError
from lpscore.threads import in_threads

_PEEK = 256
_SPACING = "[ \u00a0\u202f'\u2019]"
_SYMBOL = "[$\u20ac\u00a3\u00a5\u20b9]"
_GAPS = pa.array(sorted(GAP_WORDS))
_TOO_LONG_FOR_FLOAT = r"^\d{16,}$"


def _pattern(decimal: str) -> str:
    grouped = "|".join(
        rf"[1-9]\d{{0,2}}({mark}\d{{3}})+|[1-9]\d?({mark}\d\d)+{mark}\d{{3}}"
        for mark in ("," if decimal == "." else r"\.", _SPACING)
    )
    digits = rf"(({grouped}|\d+)([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf(inity)?"
    space = "[ \u00a0\u202f]?"
    amount = rf"({_SYMBOL}{space})?[+\-\x{{2212}}]?({digits})({space}(%|{_SYMBOL}))?"
    return rf"(?i)^([+\-\x{{2212}}]?{amount}|\({amount}\)|{amount}-)$"


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}


def _any(cells: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _cast(cells: Any, kind: Any) -> Any:
    try:
        # Failing is slow, so fail on a few cells where that will do.
        pc.cast(cells[:_PEEK], kind)
        return pc.cast(cells, kind)
    except pa.ArrowInvalid:
        return None


@dataclass
class _TextColumn:
    name: str
    cells: Any

    @cached_property
    def filled(self) -> Any:
        """The cells trimmed, with the words for a gap emptied."""
        trimmed = pc.utf8_trim_whitespace(self.cells)
        return pc.if_else(pc.is_in(pc.utf8_lower(trimmed), _GAPS), None, trimmed)

    @cached_property
    def plain(self) -> Any:
        """The numbers, if a program wrote them."""
        floats = _cast(self.cells, pa.float64())
        if floats is None or not pc.all(pc.equal(pc.floor(floats), floats)).as_py():
            return floats
        integers = _cast(self.cells, pa.int64())
        return floats if integers is None else integers

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks under which every number in the column can be read."""
        first = _TextColumn(self.name, pc.drop_null(self.cells)[:_PEEK]).filled
        readable = {mark: pc.match_substring_regex(first, p) for mark, p in _PATTERNS.items()}
        if (pc.mean(pc.or_(*readable.values())).as_py() or 0) < 0.5 and first.null_count < len(
            first
        ):
            return set()
        if self.plain is not None and pa.types.is_integer(self.plain.type):
            codes = pc.any(pc.starts_with(self.cells, "0")).as_py() and _any(self.cells, r"^0\d")
            return (
                set()
                if codes or (self.cells.null_count and _any(self.cells, _TOO_LONG_FOR_FLOAT))
                else set(".,")
            )
        if self.plain is not None and not pc.all(readable[","], min_count=0).as_py():
            return {"."}
        if _any(self.filled, rf"^0\d+$|{_TOO_LONG_FOR_FLOAT}"):
            return set()
        readable = {mark: pc.match_substring_regex(self.filled, p) for mark, p in _PATTERNS.items()}
        numbers = pc.sum(pc.or_(*readable.values())).as_py()
        return {mark for mark in ".," if pc.sum(readable[mark]).as_py() == numbers} or {"both"}

    def example(self, pattern: str) -> str | None:
        found = pc.filter(self.filled, pc.match_substring_regex(self.filled, pattern))
        return str(found[0]) if len(found) else None

    def numbers(self, mark: str, percent: str | None) -> Any:
        """The column as numbers, or as text in plain spelling if it has words too."""
        if self.plain is not None and (mark == "." or pa.types.is_integer(self.plain.type)):
            return self.plain
        readable = pc.match_substring_regex(self.filled, _PATTERNS[mark])
        cells = pc.replace_substring_regex(self.filled, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
        noise = rf"{_SPACING}|{_SYMBOL}|^\+|[{',' if mark == '.' else '.'}]"
        cells = pc.replace_substring(pc.replace_substring_regex(cells, noise, ""), "\u2212", "-")
        cells = pc.replace_substring(cells, mark, ".")
        if (sample := self.example(r"\d.?%$")) is not None:
            if not pc.all(readable).as_py() and pc.count_distinct(self.filled).as_py() <= 20:
                return self.cells
            if percent is None:
                raise DataError(
                    f"Column {self.name!r} has percent signs, as in {sample!r}. Say whether 12% "
                    "is 0.12 or 12 with percent='fraction' or 'number' (--percent)."
                )
            cells = pc.replace_substring(cells, "%", "e-2" if percent == "fraction" else "")
        if pc.any(pc.invert(readable)).as_py():
            return pc.if_else(pc.fill_null(readable, False), cells, self.cells)
        plain = _TextColumn(self.name, cells).plain
        return cells if plain is None else plain


class NumberReader:
    """Turns text columns into numbers, batch after batch, learning the file's decimal mark."""

    def __init__(self, options: FileOptions, usual_decimal: str | None) -> None:
        self.options, self.usual_decimal = options, usual_decimal
        self.seen: set[str] = set()

    def learn(self, table: pa.Table) -> None:
        """Look for the decimal mark in columns that will not be typed."""
        if not self.seen:
            self._survey(table.slice(0, 10 * _PEEK), ())

    def _survey(self, table: pa.Table, text: Collection[str]) -> dict[str, _TextColumn]:
        columns = {
            name: _TextColumn(name, table[name])
            for name in table.column_names
            if pa.types.is_string(table[name].type) and name not in text
        }
        marks = in_threads(lambda column: column.marks, columns.values(), len(table))
        self.seen.update(*(found for found in marks if found in ({"."}, {","})))
        return columns

    def typed(self, table: pa.Table, text: Collection[str] = ()) -> pa.Table:
        """The table with its number columns as numbers, apart from those that stay `text`."""
        columns = self._survey(table, text)
        numbers = {
            name: column.numbers(self._mark(column), self.options.percent)
            for name, column in columns.items()
            if column.marks
        }
        return pa.table({name: numbers.get(name, table[name]) for name in table.column_names})

    def _mark(self, column: _TextColumn) -> str:
        if self.options.decimal is not None:
            return self.options.decimal
        if column.marks == {"both"}:
            raise DataError(
                f"Column {column.name!r} mixes decimal points and commas, as in "
                f"{column.example('[.]')!r} and {column.example(',')!r}. Make them the same."
            )
        for marks in (column.marks, self.seen):
            if len(marks) == 1:
                return next(iter(marks))
        whole = column.plain is not None and pa.types.is_integer(column.plain.type)
        unclear = None if whole else column.example(r"\d,\d" if self.usual_decimal else r"\d[.,]\d")
        if unclear is None:
            return "."
        raise DataError(
            f"In column {column.name!r}, {unclear!r} could have a decimal mark or a thousands "
            "separator. Give the decimal mark with decimal='.' or ',' (--decimal)."
        )
