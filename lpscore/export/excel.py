"""A card as a workbook whose calculator reads the card's own cells."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_col_to_name, xl_range_abs

from lpscore.card.bins import Bins
from lpscore.card.probes import UNSEEN
from lpscore.card.scorecard import DECIMALS, Scorecard
from lpscore.card.unseen import SEPARATOR, count_unseen, unseen_names
from lpscore.data.atomic import replacing
from lpscore.data.columns import as_numbers
from lpscore.data.frames import find_column
from lpscore.data.values import is_missing_value, label_of
from lpscore.data.workbooks import check_size, text_safe_sheet, workbook
from lpscore.errors import DataError
from lpscore.export.excel_formulas import Lookups, tidied, without_spaces

# On the Card sheet, counted from 0: under the base, the scale, a blank row and the header.
_FIRST_ATTRIBUTE_ROW = 6
# This many tests for unseen values stay within the 8,192 characters of an Excel formula.
_MOST_MARKS = 100
_SHEETS = ("Card", "Calculator", "Lookups")
_INPUT_COLOUR = "#FFF8DC"
_HEADER, _CENTRED = {"bold": True, "bottom": 1}, {"align": "center"}
# Stands for the row's number in a formula.
_ROW = "\0"


class _Calculator:
    """Columns of formulas, each with its results so that they show before any recalculation."""

    def __init__(self, sheet: Any, header: Any) -> None:
        self.sheet, self.header, self.columns = sheet, header, 0

    def reserved(self, title: str) -> int:
        check_size(0, self.columns + 1)
        self.sheet.write(0, self.columns, title, self.header)
        self.columns += 1
        return self.columns - 1

    def fill(self, column: int, formula: str, results: Sequence[Any], style: Any = None) -> str:
        for row, result in enumerate(results, start=1):
            in_row = formula.replace(_ROW, str(row + 1))
            self.sheet.write_formula(row, column, in_row, style, result)
        return _cell(column)

    def add(self, title: str, formula: str, results: Sequence[Any]) -> str:
        return self.fill(self.reserved(title), formula, results)


def _cell(column: int) -> str:
    return f"{xl_col_to_name(column)}{_ROW}"


def to_excel(card: Scorecard, path: str | os.PathLike[str], rows: pd.DataFrame) -> None:
    """The sheets Card, Calculator (a row for each of `rows`) and Lookups."""
    check_size(len(rows), 0)
    codes = card.assigned(rows)
    # Raises for a characteristic that refuses unseen values.
    count_unseen(card.characteristics, rows, codes)
    scores = card.total(codes, len(rows))
    with replacing(path) as scratch, workbook(scratch) as book:
        table, sheet, lookups = (text_safe_sheet(book, name) for name in _SHEETS)
        bold, percent = map(book.add_format, (_HEADER, {"num_format": "0.00%"} | _CENTRED))
        ranges = _write_card(card, table, bold, percent)
        calculator = _Calculator(sheet, book.add_format(_HEADER | _CENTRED))
        score, probability, unseen = map(calculator.reserved, ("score", "probability", "unseen"))
        inputs = {name: _write_input(book, calculator, card, name, rows) for name in card.columns}
        points = [calculator.reserved(f"points: {name}") for name in card.names]
        sheet.freeze_panes(1, 3)
        sheet.set_column(0, (shown := calculator.columns) - 1, 18, book.add_format(_CENTRED))
        attributes = _write_attributes(calculator, Lookups(lookups), card, inputs, rows)
        for c, found, column, own in zip(card.characteristics, codes, points, ranges, strict=True):
            formula = f"INDEX({own},1+{attributes[c.bins]})"
            calculator.fill(column, formula, c.lookup[found].tolist())
        total = f"+SUM({_cell(points[0])}:{_cell(points[-1])})" if points else ""
        calculator.fill(score, f"ROUND(Card!$B$1{total},{DECIMALS})", scores.tolist())
        names = list(unseen_names(card.characteristics, codes, len(rows)))
        calculator.fill(unseen, _marks(calculator, card, attributes, len(rows)), names)
        if card.scale is not None:
            odds = f"Card!$B$3*2^(({_cell(score)}-Card!$B$2)/Card!$B$4)"
            results = card.scale.probability(scores).tolist()
            calculator.fill(probability, f"1/(1+{odds})", results, percent)
        if calculator.columns > shown:
            # The working is folded away.
            sheet.set_column(shown, calculator.columns - 1, 18, None, {"level": 1, "hidden": True})


def _write_input(
    book: Any, calculator: _Calculator, card: Scorecard, name: str, rows: pd.DataFrame
) -> str:
    series, column = find_column(rows, name), calculator.reserved(name)
    cells: list[Any] = [
        None if is_missing_value(v) else v if isinstance(v, str) else label_of(v)
        for v in series.array
    ]
    style = {"bg_color": _INPUT_COLOUR} | _CENTRED
    if name in card.text_columns:
        style["num_format"] = "@"
    else:
        bins = next(p for p in card.parts if p.name == name and p.reads == "number")
        numbers = as_numbers(series, bins.notation, bins.words, truth=False)
        # Words stay as they are, and an infinity becomes the largest number.
        for row in np.flatnonzero((numbers.astype(float) > -1e298) | np.isinf(numbers)):
            cells[row] = min(max(float(str(numbers[row])), -1e307), 1e307)
    try:
        calculator.sheet.write_column(1, column, cells, book.add_format(style))
    except DataError as error:
        raise DataError(f"In column {name!r}: {error}") from None
    return _cell(column)


def _write_attributes(
    calculator: _Calculator,
    lookups: Lookups,
    card: Scorecard,
    inputs: dict[str, str],
    rows: pd.DataFrame,
) -> dict[Bins, str]:
    """Gives the cell that has the attribute's number, for each part and each characteristic."""
    cells: dict[Bins, str] = {}
    blanks = [""] * len(rows)

    def add(bins: Bins, formula: str) -> None:
        cells[bins] = calculator.add(f"attribute: {bins.name}", formula, bins.assign(rows).tolist())

    for part in card.parts:
        typed = inputs[part.name]
        if part.reads == "number":
            add(part, lookups.number(part).format(typed))
        else:
            solid = calculator.add(f"no spaces: {part.name}", without_spaces(typed), blanks)
            text = calculator.add(f"text: {part.name}", tidied(typed, solid), blanks)
            add(part, lookups.category(part).format(text))
    for c in card.characteristics:
        if c.bins not in cells:
            add(c.bins, lookups.combined(c.bins).format(*(cells[part] for part in c.bins.parts)))
    return cells


def _marks(calculator: _Calculator, card: Scorecard, attributes: dict[Bins, str], rows: int) -> str:
    """The names come from the Card sheet, in groups, as a formula's length is limited."""
    pieces, row = [], _FIRST_ATTRIBUTE_ROW + 1
    for c in card.characteristics:
        pieces.append(f'IF({attributes[c.bins]}={c.bins.size},"{SEPARATOR}"&Card!$A${row},"")')
        row += c.bins.size + 1
    groups = ("&".join(pieces[at : at + _MOST_MARKS]) for at in range(0, len(pieces), _MOST_MARKS))
    joined = "&".join(calculator.add("unseen so far", group, [""] * rows) for group in groups)
    return f"MID({joined},{len(SEPARATOR) + 1},32767)" if pieces else '""'


def _write_card(card: Scorecard, sheet: Any, bold: Any, percent: Any) -> list[str]:
    """Gives the range of each characteristic's points, its unseen points last."""
    sheet.write_row(0, 0, ["base", card.base])
    if card.scale is not None:
        sheet.write_column(1, 0, ["scale: points", "scale: good odds", "scale: PDO"])
        sheet.write_column(1, 1, [card.scale.points, card.scale.good_odds, card.scale.pdo])
    shown = ["characteristic", "attribute", "points", "count", "bad_rate"]
    sheet.write_row(_FIRST_ATTRIBUTE_ROW - 1, 0, [name.replace("_", " ") for name in shown], bold)
    sheet.set_column(0, 1, 32)
    sheet.set_column(4, 4, 10, percent)
    row, ranges, table = _FIRST_ATTRIBUTE_ROW, [], card.table()[shown]
    for c in card.characteristics:
        block = table[table.characteristic == c.name].to_numpy(object).tolist()
        for offset, cells in enumerate([*block, [c.name, UNSEEN, c.unseen]]):
            sheet.write_row(row + offset, 0, [None if pd.isna(cell) else cell for cell in cells])
        if c.unseen is None:
            sheet.write_formula(row + c.bins.size, 2, "=NA()", None, "#N/A")
        ranges.append(f"Card!{xl_range_abs(row, 2, row + c.bins.size, 2)}")
        row += c.bins.size + 1
    return ranges
