"""Formulas that turn a cell into its attribute's number, by lists on a sheet of their own."""

from collections.abc import Sequence
from math import inf, prod
from typing import Any

from xlsxwriter.utility import xl_range_abs

from lpscore.card.bins import Bins
from lpscore.card.column_bins import CategoryBins, NumericBins
from lpscore.card.derived import LARGEST, NO_DIVISOR, DerivedBins
from lpscore.card.matching import WHITESPACE
from lpscore.data.values import MISSING_WORDS, TRUTH_VALUES, number_text

# Spreadsheets differ in the small letter of a dotted capital I, and of a last sigma.
_DOTTED_I, _LAST_SIGMA, _SIGMA = "\u0130", "\u03c2", "\u03c3"


def without_spaces(cell: str) -> str:
    """The cell's text with every kind of space taken out, which shows where its padding ends."""
    for space in WHITESPACE:
        spelt = f"CHAR({ord(space)})" if space < " " else f'"{space}"'
        cell = f'SUBSTITUTE({cell},{spelt},"")'
    return cell


def _from_first(text: str, kept: str) -> str:
    return f"MID({text},FIND(LEFT({kept},1),{text}),32767)"


def _to_last(text: str, kept: str) -> str:
    """The text up to its last character that is in `kept`, which is the text less its padding."""
    last = f"RIGHT({kept},1)"
    times = f'LEN({kept})-LEN(SUBSTITUTE({kept},{last},""))'
    return f"LEFT({text},FIND(CHAR(1),SUBSTITUTE({text},{last},CHAR(1),{times}))-1)&{last}"


def tidied(cell: str, solid: str) -> str:
    """Trimmed and in lower case. TRIM itself would also close up the spaces inside."""
    text = f"MID({_to_last(cell, solid)},FIND(LEFT({solid},1),{cell}),32767)"
    text = f'SUBSTITUTE({text},"{_DOTTED_I}","{_DOTTED_I.lower()}")'
    return f'IF({solid}="","",SUBSTITUTE(LOWER({text}),"{_LAST_SIGMA}","{_SIGMA}"))'


class Lookups:
    """Each method gives a formula with {0}, {1} and so on in place of the cells it reads."""

    def __init__(self, sheet: Any) -> None:
        self.sheet, self.columns = sheet, 0

    def listed(self, title: str, values: Sequence[Any]) -> str:
        self.sheet.write_column(0, self.columns, [title, *values])
        self.columns += 1
        return f"Lookups!{xl_range_abs(1, self.columns - 1, len(values), self.columns - 1)}"

    def _found(self, title: str, table: dict[str, int], text: str, otherwise: str) -> str:
        # EXACT, unlike MATCH, knows no wildcards. No match gives 0, and so an error.
        if not table:
            return otherwise
        texts, codes = self.listed(title, list(table)), self.listed("attribute", [*table.values()])
        matched = f"SUMPRODUCT(EXACT({texts},{text})*({codes}+1))"
        return f"IFERROR(ROUND(1/(1/{matched}),0)-1,{otherwise})"

    def category(self, bins: CategoryBins) -> str:
        """From the tidied text."""
        tables = bins.spellings.as_folded_by(lambda text: text.lower().replace(_LAST_SIGMA, _SIGMA))
        digits = 'SUBSTITUTE({0},"0","")'
        forms = {
            "plain": "{0}",
            "unpadded": f'IF({digits}="","",{_from_first("{0}", digits)})',
            "untrailed": f'IF(RIGHT({{0}},1)="0",{_to_last("{0}", digits)},"")',
        }
        found = str(bins.unlisted_code)
        for form, table in reversed(tables.items()):
            found = self._found(f"{bins.name}: {form}", table, forms[form], found)
        return f'IF({{0}}="",{bins.missing_code},{found})'

    def number(self, bins: NumericBins) -> str:
        """From the cell. Text is a number only if it is as the spreadsheet would write it."""
        found = str(0 if bins.regular else bins.size)
        if bins.edges:
            found = f"SUMPRODUCT(--({self.listed(f'{bins.name}: edges', bins.edges)}<={{0}}*1))"
        for operator, limit in zip("<>", bins.valid, strict=True):
            if abs(limit) < inf:
                found = f"IF({{0}}*1{operator}{number_text(limit).upper()},{bins.size},{found})"
        if len(bins.words) < len(bins.codes):
            special = self.listed(f"{bins.name}: special", [*bins.code_attributes])
            attributes = self.listed("attribute", [*bins.code_attributes.values()])
            found = f"IFERROR(INDEX({attributes},MATCH({{0}}*1,{special},0)),{found})"
        is_plain = 'EXACT({0}*1&"",TRIM({0}))'
        if bins.has_decimal_comma:
            is_unclear = 'AND(ABS({0}*1)>=1,ABS({0}*1)<1000,LEFT(RIGHT(TRIM({0}),4),1)=".")'
            is_plain = f"AND({is_plain},NOT({is_unclear}))"
        found = f"IF(OR(ISNUMBER({{0}}),{is_plain}),{found},NA())"
        words = dict.fromkeys(sorted(MISSING_WORDS), bins.missing_code) | bins.word_attributes
        found = self._found(f"{bins.name}: words", words, "LOWER(TRIM({0}))", found)
        false, true = (words[word] for word in TRUTH_VALUES)
        return f"IF(ISLOGICAL({{0}}),IF({{0}},{true},{false}),{found})"

    def combined(self, bins: Bins) -> str:
        """From the parts' attributes. The grid is listed flat, with its last axis innermost."""
        cells = self.listed(f"{bins.name}: cells", bins.grid.ravel().tolist())
        strides = [prod(bins.grid.shape[axis + 1 :]) for axis in range(bins.grid.ndim)]
        place = "+".join(f"{{{axis}}}*{stride}" for axis, stride in enumerate(strides))
        return f"INDEX({cells},{place}+1)"

    def derived(self, bins: DerivedBins) -> str:
        """From the parts' attributes, and then from their cells."""
        found = "0"
        if bins.edges:
            thresholds = self.listed(f"{bins.name}: thresholds", bins.thresholds)
            found = f"SUMPRODUCT(--({thresholds}<={{2}}*1{bins.operator}({{3}}*1)))"
        if bins.operator == "/":
            found = f"IF({{3}}*1<=0,{bins.attribute_of(NO_DIVISOR)},{found})"
        for at, part in reversed(list(enumerate(bins.parts))):
            outcomes = self.listed(f"{bins.name}: by {part.name}", bins.outcomes(part))
            found = f"IF(ABS({{{at + 2}}}*1)>{LARGEST:.0E},{bins.missing_code},{found})"
            found = f"IF({{{at}}}>0,INDEX({outcomes},{{{at}}}+1),{found})"
        return found
