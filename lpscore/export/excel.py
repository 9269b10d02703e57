"""A card as a workbook whose calculator reads the card's own cells."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from xlsxwriter.utility import xl_range, xl_range_abs, xl_rowcol_to_cell

from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.crossed import CrossedBins
from lpscore.card.scorecard import DECIMALS, Scorecard
from lpscore.data.atomic import replacing
from lpscore.data.frames import find_column
from lpscore.data.values import label_of
from lpscore.data.writing import EXCEL_ROWS, text_safe_sheet, workbook
from lpscore.errors import DataError
from lpscore.export.branches import spellings

_FIRST_ATTRIBUTE_ROW = 6


class _Lookups:
    """Lists on a sheet of their own, and formulas that turn a cell into an attribute number."""

    def __init__(self, sheet: Any) -> None:
        self.sheet, self.columns = sheet, 0

    def listed(self, title: str, values: Sequence[Any]) -> str:
        self.sheet.write_column(0, self.columns, [title, *values])
        self.columns += 1
        return f"Lookups!{xl_range_abs(1, self.columns - 1, len(values), self.columns - 1)}"

    def formula(self, bins: Bins) -> str:
        """The attribute number, with {0} and {1} for the cells of the parts."""
        if isinstance(bins, CrossedBins):
            first, second = self.formula(bins.first), self.formula(bins.second).format("{1}")
            cells = self.listed(f"{bins.name}: cells", bins.grid.ravel().tolist())
            return f"INDEX({cells},({first})*{bins.second.size + 1}+{second}+1)"
        found = self._category(bins) if isinstance(bins, CategoryBins) else self._number(bins)
        return f'IF(TRIM({{0}})="",{bins.gap_code},{found})'

    def _number(self, bins: Bins) -> str:
        assert isinstance(bins, NumericBins)
        found = f"{0 if bins.regular else bins.size}+0*{{0}}"
        if bins.edges:
            found = f"SUMPRODUCT(--({self.listed(f'{bins.name}: edges', bins.edges)}<={{0}}*1))"
        if not bins.special:
            return found
        special = self.listed(f"{bins.name}: special", bins.special)
        return f"IFERROR({bins.regular - 1}+MATCH({{0}}*1,{special},0),{found})"

    def _category(self, bins: CategoryBins) -> str:
        # TRIM also closes up inner spaces. EXACT, unlike MATCH, knows no wildcards.
        spelt = spellings(bins) or {"": bins.size}
        keys = {" ".join(filter(None, text.split(" "))): code for text, code in spelt.items()}
        texts = self.listed(f"{bins.name}: categories", list(keys))
        codes = self.listed("attribute", list(keys.values()))
        return f"{bins.size}+SUMPRODUCT(EXACT({texts},LOWER(TRIM({{0}})))*({codes}-{bins.size}))"


def to_excel(card: Scorecard, path: str | os.PathLike[str], rows: pd.DataFrame) -> None:
    """The sheets Card, Calculator (a row for each of `rows`) and Lookups."""
    if len(rows) > EXCEL_ROWS:
        raise DataError(f"A sheet holds {EXCEL_ROWS:,} rows; got {len(rows):,}.")
    codes = card.attributes(rows, Counter())
    scores = card.total(codes, len(rows)).tolist()
    with replacing(path) as scratch, workbook(scratch) as book:
        table, calculator, lookups = (
            text_safe_sheet(book, name) for name in ("Card", "Calculator", "Lookups")
        )
        bold, entry = (
            book.add_format({"bold": True, "bottom": 1}),
            book.add_format({"bg_color": "#FFF8DC"}),
        )
        text_entry, percent = (
            book.add_format({"bg_color": "#FFF8DC", "num_format": "@"}),
            book.add_format({"num_format": "0.00%"}),
        )
        points_ranges, finder = _write_card(card, table, bold, percent), _Lookups(lookups)
        inputs = {name: 2 + at for at, name in enumerate(card.columns)}
        calculator.write_row(
            0,
            0,
            ["score", "probability", *inputs, *(f"points: {name}" for name in card.names)],
            bold,
        )
        calculator.freeze_panes(1, 2)
        calculator.set_column(0, 1 + len(inputs) + len(codes), 18)
        for name, column in inputs.items():
            values = find_column(rows, name)
            for row, (value, is_gap) in enumerate(
                zip(values.to_numpy(), values.isna(), strict=True), start=1
            ):
                cell = None if is_gap else value if isinstance(value, str) else label_of(value)
                is_number = values.dtype.kind in "iuf" and not is_gap
                calculator.write(
                    row,
                    column,
                    min(max(float(str(cell)), -1e307), 1e307) if is_number else cell,
                    entry if values.dtype.kind in "iuf" else text_entry,
                )
        first = 2 + len(inputs)
        for column, (c, found, points) in enumerate(
            zip(card.characteristics, codes, points_ranges, strict=True), first
        ):
            formula, cached = f"=INDEX({points},1+{finder.formula(c.bins)})", [*c.points, c.unseen]
            for row, code in enumerate(found.tolist(), start=1):
                cells = [xl_rowcol_to_cell(row, inputs[part.name]) for part in c.bins.parts]
                calculator.write_formula(row, column, formula.format(*cells), None, cached[code])
        for row, score in enumerate(scores, start=1):
            own = f"+SUM({xl_range(row, first, row, first + len(codes) - 1)})" if codes else ""
            calculator.write_formula(row, 0, f"=ROUND(Card!$B$1{own},{DECIMALS})", None, score)
            if card.scale is not None:
                odds = f"Card!$B$3*2^(({xl_rowcol_to_cell(row, 0)}-Card!$B$2)/Card!$B$4)"
                calculator.write_formula(
                    row, 1, f"=1/(1+{odds})", percent, float(card.scale.probability(score))
                )


def _write_card(card: Scorecard, sheet: Any, bold: Any, percent: Any) -> list[str]:
    """Gives the range of each characteristic's points, its unseen points last."""
    sheet.write_column(
        0, 0, ["base", *(["scale: points", "scale: good odds", "scale: PDO"] if card.scale else [])]
    )
    sheet.write_column(
        0,
        1,
        [
            card.base,
            *([card.scale.points, card.scale.good_odds, card.scale.pdo] if card.scale else []),
        ],
    )
    sheet.write_row(
        _FIRST_ATTRIBUTE_ROW - 1,
        0,
        ["characteristic", "attribute", "points", "count", "bad rate"],
        bold,
    )
    sheet.set_column(0, 1, 32)
    sheet.set_column(4, 4, 10, percent)
    row, ranges, table = _FIRST_ATTRIBUTE_ROW, [], card.table()
    for c in card.characteristics:
        block = table[table.characteristic == c.name][
            ["characteristic", "attribute", "points", "count", "bad_rate"]
        ]
        for offset, cells in enumerate(
            [*block.to_numpy(object).tolist(), [c.name, "(never seen)", c.unseen]]
        ):
            sheet.write_row(row + offset, 0, [None if pd.isna(cell) else cell for cell in cells])
        if c.unseen is None:
            sheet.write_formula(row + c.bins.size, 2, "=NA()", None, "#N/A")
        ranges.append(f"Card!{xl_range_abs(row, 2, row + c.bins.size, 2)}")
        row += c.bins.size + 1
    return ranges
