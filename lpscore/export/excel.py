"""A card as a workbook whose calculator reads the card's own cells."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_range_abs

from lpscore.card.bins import Bins
from lpscore.card.column_bins import numbers_for
from lpscore.card.derived import DerivedBins
from lpscore.card.knock_outs import KnockOut
from lpscore.card.outputs import Outputs, as_objects
from lpscore.card.probes import UNSEEN
from lpscore.card.reasons import PARTS_OF_A_POINT, wordings
from lpscore.card.scorecard import DECIMALS, Scorecard
from lpscore.card.unseen import SEPARATOR, count_unseen, unseen_names
from lpscore.data.atomic import replacing
from lpscore.data.frames import find_column
from lpscore.data.values import is_missing_value, label_of
from lpscore.data.workbooks import check_size, text_safe_sheet, workbook
from lpscore.errors import DataError
from lpscore.export.excel_calculator import Calculator, cell
from lpscore.export.excel_formulas import Lookups, tidied, without_spaces
from lpscore.export.excel_outputs import ExcelOutputs

# On the Card sheet, counted from 0: under the base, the scale, a blank row and the header.
_FIRST_ATTRIBUTE_ROW = 6
_SHEETS = ("Card", "Calculator", "Lookups")
_STALE = "Points were edited: export again"
_INPUT_COLOUR = "#FFF8DC"
_HEADER, _CENTRED = {"bold": True, "bottom": 1}, {"align": "center"}


def to_excel(
    outputs: Outputs,
    path: str | os.PathLike[str],
    rows: pd.DataFrame,
    rules: Sequence[KnockOut] = (),
) -> None:
    """The sheets Card, Calculator (a row for each of `rows`), Lookups and any Policy."""
    check_size(len(rows), 0)
    card = outputs.card
    codes = card.assigned(rows)
    # Raises for a characteristic that refuses unseen values.
    count_unseen(card.characteristics, rows, codes)
    scores = card.total(codes, len(rows))
    given = outputs.of_rows(rows, codes, scores)
    with replacing(path) as scratch, workbook(scratch) as book:
        table, sheet, lists = (text_safe_sheet(book, name) for name in _SHEETS)
        bold, percent = map(book.add_format, (_HEADER, {"num_format": "0.00%"} | _CENTRED))
        ranges, lookups = _write_card(outputs, table, bold, percent), Lookups(lists)
        calculator = Calculator(sheet, book.add_format(_HEADER | _CENTRED), len(rows))
        score, probability, unseen = map(calculator.reserved, ("score", "probability", "unseen"))
        places = {name: calculator.reserved(name) for name in outputs.verdicts}
        inputs = {n: _write_input(book, calculator, outputs, n, rows) for n in outputs.columns}
        points = [calculator.reserved(f"points: {name}") for name in card.names]
        places |= {name: calculator.reserved(name) for name in outputs.ranking.names}
        sheet.freeze_panes(1, 3 + bool(outputs.clauses))
        centred = book.add_format(_CENTRED)
        sheet.set_column(0, (shown := calculator.columns) - 1, 18, centred)
        attributes = _write_attributes(calculator, lookups, outputs, inputs, rows)
        for c, found, column, own in zip(card.characteristics, codes, points, ranges, strict=True):
            formula = f"INDEX({own},1+{attributes[c.bins]})"
            calculator.fill(column, formula, c.lookup[found].tolist())
        total = f"+SUM({cell(points[0])}:{cell(points[-1])})" if points else ""
        calculator.fill(score, f"ROUND(Card!$B$1{total},{DECIMALS})", scores.tolist())
        names = list(unseen_names(card.characteristics, codes, len(rows)))
        calculator.fill(unseen, _marks(calculator, card, attributes), names)
        if card.scale is not None:
            odds = f"Card!$B$3*2^(({cell(score)}-Card!$B$2)/Card!$B$4)"
            results = card.scale.probability(scores).tolist()
            calculator.fill(probability, f"1/(1+{odds})", results, percent)
        numbers = [attributes[bins] for bins in outputs.bins]
        further = ExcelOutputs(outputs, calculator, lookups, numbers, cell(score))
        formulas = further.reasons(cell(places["decision"]) if outputs.clauses else None)
        if outputs.ranking.reasons:
            edits = _edits(calculator, lookups, card)
            formulas = {name: f'IF({edits}>0,"{_STALE}",{own})' for name, own in formulas.items()}
        if outputs.clauses:
            formulas |= further.verdicts(text_safe_sheet(book, "Policy"), bold, rules)
        for name, column in places.items():
            calculator.fill(column, formulas[name], [own or "" for own in as_objects(given[name])])
            longest = max(map(len, given[name].categories), default=0)
            sheet.set_column(column, column, min(max(longest, 12), 60), centred)
        if calculator.columns > shown:
            # The working is folded away.
            sheet.set_column(shown, calculator.columns - 1, 18, None, {"level": 1, "hidden": True})


def _write_input(
    book: Any, calculator: Calculator, outputs: Outputs, name: str, rows: pd.DataFrame
) -> str:
    series, column = find_column(rows, name), calculator.reserved(name)
    cells: list[Any] = [
        None if is_missing_value(v) else v if isinstance(v, str) else label_of(v)
        for v in series.array
    ]
    style = {"bg_color": _INPUT_COLOUR} | _CENTRED
    parts = [part for part in outputs.parts if part.name == name]
    numeric = [part for part in parts if part.reads == "number"]
    if len(numeric) < len(parts):
        style["num_format"] = "@"
    else:
        numbers = numbers_for(numeric, series, truth=False)
        # Words stay as they are, and an infinity becomes the largest number.
        for row in np.flatnonzero((numbers.astype(float) > -1e298) | np.isinf(numbers)):
            cells[row] = min(max(float(str(numbers[row])), -1e307), 1e307)
    try:
        calculator.sheet.write_column(1, column, cells, book.add_format(style))
    except DataError as error:
        raise DataError(f"In column {name!r}: {error}") from None
    return cell(column)


def _write_attributes(
    calculator: Calculator,
    lookups: Lookups,
    outputs: Outputs,
    inputs: dict[str, str],
    rows: pd.DataFrame,
) -> dict[Bins, str]:
    """Gives the cell that has the attribute's number, for each part and each characteristic."""
    cells: dict[Bins, str] = {}

    def add(bins: Bins, formula: str) -> None:
        cells[bins] = calculator.add(f"attribute: {bins.name}", formula, bins.assign(rows).tolist())

    for part in outputs.parts:
        typed = inputs[part.name]
        if part.reads == "number":
            add(part, lookups.number(part).format(typed))
        else:
            solid = calculator.add(f"no spaces: {part.name}", without_spaces(typed))
            text = calculator.add(f"text: {part.name}", tidied(typed, solid))
            add(part, lookups.category(part).format(text))
    for bins in outputs.bins:
        if isinstance(bins, DerivedBins):
            read = [cells[part] for part in bins.parts] + [inputs[part.name] for part in bins.parts]
            add(bins, lookups.derived(bins).format(*read))
        elif bins not in cells:
            add(bins, lookups.combined(bins).format(*(cells[part] for part in bins.parts)))
    return cells


def _marks(calculator: Calculator, card: Scorecard, attributes: dict[Bins, str]) -> str:
    """The names come from the Card sheet."""
    pieces, row = [], _FIRST_ATTRIBUTE_ROW + 1
    for c in card.characteristics:
        pieces.append(f'IF({attributes[c.bins]}={c.bins.size},"{SEPARATOR}"&Card!$A${row},"")')
        row += c.bins.size + 1
    joined = calculator.folded("unseen so far", pieces, "&".join)
    return f"MID({joined},{len(SEPARATOR) + 1},32767)" if pieces else '""'


def _edits(calculator: Calculator, lookups: Lookups, card: Scorecard) -> str:
    """Gives the cell that counts edited points. Reasons rest on the exported ones."""
    terms, row = [], _FIRST_ATTRIBUTE_ROW
    for c in card.characteristics:
        points = c.lookup[: c.bins.size + (c.unseen is not None)].tolist()
        shown = f"Card!{xl_range_abs(row, 2, row + len(points) - 1, 2)}"
        terms.append(f"SUMPRODUCT(--({shown}<>{lookups.listed(f'{c.name}: points', points)}))")
        row += c.bins.size + 1
    return calculator.add("edits", calculator.folded("edits so far", terms, "+".join) or "0")


def _write_card(outputs: Outputs, sheet: Any, bold: Any, percent: Any) -> list[str]:
    """Gives the range of each characteristic's points, its unseen points last."""
    card = outputs.card
    sheet.write_row(0, 0, ["base", card.base])
    if card.scale is not None:
        sheet.write_column(1, 0, ["scale: points", "scale: good odds", "scale: PDO"])
        sheet.write_column(1, 1, [card.scale.points, card.scale.good_odds, card.scale.pdo])
    shown = ["characteristic", "attribute", "points", "count"]
    shown.append("mean_share" if card.outcome == "share" else "bad_rate")
    sheet.write_row(_FIRST_ATTRIBUTE_ROW - 1, 0, [name.replace("_", " ") for name in shown], bold)
    sheet.set_column(0, 1, 32)
    sheet.set_column(4, 4, 10, percent)
    row, ranges, table = _FIRST_ATTRIBUTE_ROW, [], card.table()[shown]
    for c in card.characteristics:
        block = table[table.characteristic == c.name].to_numpy(object).tolist()
        for offset, cells in enumerate([*block, [c.name, UNSEEN, c.unseen]]):
            sheet.write_row(row + offset, 0, [None if pd.isna(own) else own for own in cells])
        if c.unseen is None:
            sheet.write_formula(row + c.bins.size, 2, "=NA()", None, "#N/A")
        ranges.append(f"Card!{xl_range_abs(row, 2, row + c.bins.size, 2)}")
        row += c.bins.size + 1
    if outputs.ranking.top:
        _write_reasons(outputs, sheet, bold)
    return ranges


def _write_reasons(outputs: Outputs, sheet: Any, bold: Any) -> None:
    """For the reader, beside each attribute that can be a reason."""
    row = _FIRST_ATTRIBUTE_ROW
    sheet.write_row(row - 1, 5, ["points lost", "reason code", "reason"], bold)
    sheet.set_column(5, 6, 16)
    sheet.set_column(7, 7, 48)
    for c, source in zip(outputs.card.characteristics, outputs.ranking.sources, strict=False):
        for loss, *texts in zip(source.losses.tolist(), source.codes, wordings(c), strict=True):
            sheet.write_row(row, 5, [loss / PARTS_OF_A_POINT, *texts] if loss > 0 else [])
            row += 1
