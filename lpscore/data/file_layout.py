"""Where the table is among a file's rows: under any titles, and above any totals or notes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

import pyarrow as pa
import pyarrow.compute as pc

from lpscore.data.file_options import FileOptions
from lpscore.data.frames import check_width
from lpscore.data.values import MISSING_WORDS
from lpscore.errors import DataError, listing

Row = Sequence[str]

UNNAMED = "Unnamed: "
_NUMBER = re.compile(r"[-+($€£ ]*[.,]?\d[\d.,' ]*(e[-+]?\d+)?[-)%€ ]*", re.IGNORECASE)
_TOTAL = re.compile(
    r"(grand |sub-?)?total(s|e|en)?\b.*|totaal|sum(me|a)?:?|gesamt\w*:?|average:?|итого:?|[合总]计",
    re.IGNORECASE,
)
# More rows than this under a blank one are taken for a part of the table.
_MOST_TOTALS = 5
# A line that looks more like the header is looked for among this many first rows.
_MOST_TITLES = 10
# A total is far larger than the rows that it sums, if there are this many.
_OUTSIZED, _FEWEST_SUMMED = 3, 10


def filled(row: Row) -> int:
    return len(row) - [*map(str.strip, row)].count("")


def find_header(
    rows: Sequence[Row], lines: Sequence[int], options: FileOptions
) -> tuple[list[str], int]:
    """The header's cells, and the position of the row after it. `lines` numbers the rows."""
    if not (fullest := max(map(filled, rows), default=0)):
        raise DataError("It is empty.")
    if given := options.header_lines:
        chosen = [at for at, line in enumerate(lines) if given[0] <= line <= given[1]]
        if not any(filled(rows[at]) for at in chosen):
            raise DataError(f"Line {given[0]}, which is to be its header, is empty.")
        stacks = zip_longest(*(rows[at] for at in chosen), fillvalue="")
        return [" ".join(stack) for stack in stacks], chosen[-1] + 1
    # Titles are short, so the table starts at the first row that is nearly as full as any.
    start = next(at for at, row in enumerate(rows) if filled(row) > 0.6 * fullest)
    if options.header is False:
        start = next(at for at, row in enumerate(rows) if filled(row) > min(1, fullest - 1))
        return [f"x{at}" for at in range(len(rows[start]))], start
    numbered = [(line, row) for line, row in zip(lines, rows, strict=True) if filled(row)]
    _check_header([own for own in numbered if own[0] >= lines[start]])
    return list(rows[start]), start + 1


def _columns(rows: Sequence[Row]) -> list[list[str]]:
    return [[cell.strip() for cell in column] for column in zip_longest(*rows, fillvalue="")]


def _check_header(numbered: Sequence[tuple[int, Row]]) -> None:
    """Refuse a first row that looks like data, and a later one that looks like the header."""
    lines, rows = zip(*numbered, strict=True)
    if len(rows) < 3:
        return
    columns = [column for column in _columns(rows) if any(column[1:])]
    for at in range(1, min(_MOST_TITLES, len(rows) - 2)):
        words = _above_numbers(columns, at, are_numbers=False) or []
        # In only one column, a word may just be a category or a code.
        is_apart = lines[at] > lines[at - 1] + 1 and lines[at + 1] == lines[at] + 1
        if len(words) + is_apart > 1:
            first, later = lines[0], lines[at]
            raise DataError(
                f"Its header could be line {first} or line {later}, which has {listing(words, 3)}. "
                f"Say which with header={first} or header={later} (--header), or join them with "
                f"header=({first}, {later}) (--header {first}-{later})."
            )
    if (tops := _above_numbers(columns, 0, are_numbers=True)) is None:
        return
    # Years and positions are names too.
    are_whole = all(map(str.isdecimal, tops))
    is_series = are_whole and {int(b) - int(a) for a, b in pairwise(tops)} in ({1}, {-1})
    recurring = sum(own[0] in own[1:] for own in columns if own[0] and rows[0] not in rows[1:])
    if (tops and not is_series) or recurring > len(columns) / 2:
        raise DataError(
            f"It seems to have no header: line {lines[0]} starts {listing(rows[0][:4])}. If so, "
            f"pass header=False (--header none). If that is its header, pass header={lines[0]}. "
            "If its cells are split wrongly, give separator= (--separator)."
        )


def _above_numbers(columns: list[list[str]], at: int, are_numbers: bool) -> list[str] | None:
    """A row's cells that have only numbers under them, if they all are numbers, or all are not."""
    cells = []
    for column in columns:
        if column[at].lower() not in MISSING_WORDS and _are_numbers(column[at + 1 :]):
            if bool(_NUMBER.fullmatch(column[at])) != are_numbers:
                return None
            cells.append(column[at])
    return cells


def _are_numbers(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if cell.lower() not in MISSING_WORDS]
    return bool(values) and all(map(_NUMBER.fullmatch, values))


def column_names(header: Row, width: int) -> list[str]:
    check_width(width)
    cells = [*header, *[""] * width][:width]
    names = [" ".join(cell.split()) or f"{UNNAMED}{at}" for at, cell in enumerate(cells)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"More than one column is called {listing(repeated)}. Rename or drop one, or say "
            "which lines make the header with header= (--header)."
        )
    return names


def footer_size(rows: Sequence[Row], width: int, options: FileOptions) -> int:
    """How many of a file's last rows, blank ones aside, are not a part of its table."""
    if options.footer is not None or width == 1:
        return options.footer or 0
    blocks: list[list[Row]] = [[]]
    for row in rows:
        if filled(row):
            blocks[-1].append(row)
        elif blocks[-1]:
            blocks.append([])
    blocks, notes = [block for block in blocks if block], 0
    while len(blocks) > 1 and all(_is_note(row, blocks[0]) for row in blocks[-1]):
        notes += len(blocks.pop())
    table = [row for block in blocks for row in block]
    is_apart = len(blocks) > 1 and len(blocks[-1]) <= min(_MOST_TOTALS, len(table) // 2)
    columns, counts = _columns(table), [*map(filled, table)]
    for at in range(max(len(table) - _MOST_TOTALS, 1), len(table)):
        under_blank = is_apart and at >= len(table) - len(blocks[-1])
        is_sparse = counts[at] < min(counts[:at])
        is_note = is_sparse and (under_blank or (width > 2 and _is_note(table[at], table[:at])))
        cells = [(own[at], own[:at]) for own in columns if own[at].lower() not in MISSING_WORDS]
        if is_note or _is_total(cells, under_blank, is_sparse):
            size = notes + (len(blocks[-1]) if under_blank else len(table) - at)
            raise DataError(
                f"Near its end, {listing([cell for cell in table[at] if cell][:4])} looks like a "
                f"total or a note. To leave out the last lines, pass footer={size} (--footer "
                f"{size}). If they are rows of the table, pass footer=0."
            )
    return notes


def _is_note(row: Row, table: Sequence[Row]) -> bool:
    """Whether it is one phrase, which the table's first column could not hold."""
    if filled(row) > 1 or " " not in row[0].strip():
        return False
    return len(row) == 1 or ": " in row[0] or not any(" " in own[0].strip() for own in table)


def _is_total(cells: list[tuple[str, list[str]]], under_blank: bool, is_sparse: bool) -> bool:
    """From a row's cells, each with those above it."""
    numbers = [(cell, above) for cell, above in cells if _NUMBER.fullmatch(cell)]
    labels = [(c, above) for c, above in cells if not _NUMBER.fullmatch(c) and c not in above]
    says_total = any(_TOTAL.fullmatch(label) for label, _ in labels)
    if says_total and (under_blank or is_sparse or any(c.lower() == "total" for c, _ in labels)):
        return True
    is_set_off = says_total or under_blank
    if is_set_off and any(_are_numbers(above) for _, above in labels):
        return True
    outsized = sum(
        len(above) >= _FEWEST_SUMMED
        and all(_size(cell) > _OUTSIZED * _size(own) for own in above)
        and _are_numbers(above)
        for cell, above in numbers
    )
    return outsized > len(numbers) / 2 if is_set_off else outsized == len(numbers) > 2


def _size(number: str) -> float:
    """Roughly, under either decimal mark."""
    whole = re.sub(r"\D", "", re.sub(r"[.,](\d\d?|\d{4,})\D*$|^\D*0[.,].*|e.*", "", number))
    return max(float(whole or 0), 1)


def without_blank_rows(table: pa.Table) -> pa.Table:
    """In a single column, though, a blank that was kept is a missing value."""
    if table.num_columns == 1:
        return table
    rows = None
    for column in table.columns:
        blank = pc.or_kleene(pc.is_null(column), pc.utf8_is_space(column))
        rows = blank if rows is None else pc.and_(rows, blank)
        if not pc.any(rows).as_py():
            return table
    return table.filter(pc.invert(rows))
