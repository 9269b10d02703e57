"""Numbers as people and spreadsheets write them: 1,234.5 or 1.234,5 or (12) or 7% or 36 months."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lpscore.arrays import Flags
from lpscore.data.values import MISSING_WORDS
from lpscore.errors import DataError

MARKS, PERCENTS = (".", ","), ("fraction", "number")

_SPACES = " \u00a0\u202f'\u2019"
_MISSING_WORDS = pa.array(sorted(MISSING_WORDS))
# Not as Unicode's classes, which take milliseconds to compile at every call.
_LETTER, _SIGN = r"[A-Za-z\x{c0}-\x{1fff}]", r"[$\x{a2}-\x{a5}\x{20a0}-\x{20c0}]"
_PARTS = (
    rf"^(?P<before>(?:\D*{_LETTER}\.)?[^\d.,]*)"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_SPACES}]*\d)?[.,]?(?:[eE][+-]?\d+)?)(?P<after>\D*)$"
)
# An accountant's dash for nothing, a dash for no cents, and infinity.
_IDIOMS = (
    (rf"^{_LETTER}{{0,2}}{_SIGN}\s*-+$|^-+\s*{_SIGN}$", "0"),
    (rf"(\d)[.,]-+(\s*{_SIGN})?$", r"\1"),
    (r"(?i)^([+-]?)inf(?:inity)?$", r"\19e999"),
)
_AROUND = re.compile(
    r"(?P<signs>[-+( ¤]*)(?P<prefix>[^\W\d_]{1,3}(?!-)\.?)?(?P<inner>[-+( ¤]*)#"
    r"(?P<outer>[)+_ %¤]*)(?P<suffix>[^\W\d_][\w ./]*)?(?P<last>[-)_ ¤]*)"
)
_CURRENCY = re.compile("usd|eur|gbp|chf|jpy|cny|inr|brl|rub|pln|czk|[sn]ok|sek|dkk|[ac][au]d|kr|rs")
_LABEL_SUFFIX = re.compile(r"\w|st|nd|rd|th")
# Suffixes that change the number before them: multiples, and the mask of a postal code.
_NOT_A_UNIT = re.compile("k|m|mm|mn|bn|(thousand|million|billion|lakh|crore)s?|x+")


@dataclass(frozen=True)
class Notation:
    """How a column's numbers were written. `percent` says what 12% meant."""

    decimal: str | None = None
    percent: str | None = None
    unit: str | None = None
    currency: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("decimal", MARKS), ("percent", PERCENTS)):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise DataError(f"{name} must be one of {list(allowed)}; got {value!r}.")


class Dress(IntEnum):
    """How much is written around a cell's digits. The more, the likelier that it is a label."""

    NONE = 0
    SIGNS = 1  # $12, 12%, (12)
    UNIT = 2  # 12 months, R$ 12, 12_
    LETTERS = 3  # P12, 12B, 12th, 12+
    WORD = 4


class _Around(NamedTuple):
    dress: Dress = Dress.WORD
    is_negative: bool = False
    is_percent: bool = False
    unit: str = ""
    currency: str = ""


def _around(text: str) -> _Around:
    """What the text around the digits, for which # stands, says."""
    if text in ("#", "-#", "+#"):
        return _Around(Dress.NONE, text == "-#")
    currency = "".join(c for c in text if unicodedata.category(c) == "Sc")
    text = "".join("¤" if c in currency else c for c in text.lower())
    text = " ".join(text.replace("\u2212", "-").split())
    found, minuses = _AROUND.fullmatch(text), text.count("-") + text.count("(")
    if not found or minuses > 1 or text.count("(") != text.count(")"):
        return _Around()
    prefix, suffix = (found[name] or "" for name in ("prefix", "suffix"))
    prefix, suffix = prefix.rstrip("."), suffix.rstrip("._ ")
    if _NOT_A_UNIT.fullmatch(suffix):
        return _Around()
    is_money = "¤" in found["inner"] or _CURRENCY.fullmatch(prefix)
    is_label = _LABEL_SUFFIX.fullmatch(suffix) and not found["outer"]
    if (prefix and not is_money) or is_label or "+" in found["outer"]:
        dress = Dress.LETTERS
    else:
        dress = Dress.UNIT if prefix or suffix or "_" in text else Dress.SIGNS
    unit = f"{prefix} {suffix.removesuffix('s') or suffix}".strip()
    return _Around(dress, bool(minuses), "%" in text, unit, currency)


def _digits_under(mark: str) -> str:
    grouped = "|".join(
        rf"[1-9]\d{{0,2}}({between}\d{{3}})+|[1-9]\d?({between}\d\d)+{between}\d{{3}}"
        for between in ("," if mark == "." else r"\.", f"[{_SPACES}]")
    )
    return rf"^-?(({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"


def matching(cells: Any, pattern: str) -> Flags:
    """Which of some Arrow text has the pattern in it."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


class NumberText:
    """Distinct cells of text, each split into its digits and what is written around them."""

    def __init__(self, cells: Any) -> None:
        trimmed = pc.utf8_trim_whitespace(cells)
        self.cells = pc.if_else(pc.is_in(pc.utf8_lower(trimmed), _MISSING_WORDS), None, trimmed)
        self.is_missing_value = np.asarray(self.cells.is_null())
        self.digits, arounds, codes = self._split()
        self.readable = {mark: matching(self.digits, _digits_under(mark)) for mark in MARKS}
        codes[~(self.readable["."] | self.readable[","])] = len(arounds)
        self.dress, self.is_negative, self.is_percent, self.unit, self.currency = (
            np.array(own)[codes] for own in zip(*arounds, _Around(), strict=True)
        )

    def _split(self) -> tuple[Any, list[_Around], Any]:
        text = self.cells
        if (matching(text, r"^-?[\d.,]+$") | self.is_missing_value).all():
            return text, [_Around(Dress.NONE)], np.zeros(len(text), np.intp)
        for idiom, plain in _IDIOMS:
            if matching(text, idiom).any():
                text = pc.replace_substring_regex(text, idiom, plain)
        before, digits, after = pc.extract_regex(text, _PARTS).flatten()
        around = pc.binary_join_element_wise(before, after, "#").fill_null("").dictionary_encode()
        arounds = [_around(own) for own in around.dictionary.to_pylist()]
        return digits, arounds, np.array(around.indices, np.intp)

    def commonest_unit(self) -> str:
        units = Counter(self.unit[self.unit != ""].tolist())
        return str(max(sorted(units), key=units.__getitem__, default=""))

    def in_unit(self, unit: str | None) -> Flags:
        """The cells that are numbers in this unit or in none. With None, those with only signs."""
        if unit is None:
            return np.asarray(self.dress <= Dress.SIGNS)
        return np.asarray((self.dress < Dress.WORD) & np.isin(self.unit, ["", unit]))

    def one_currency(self, chosen: Flags, name: str, known: str | None = None) -> str | None:
        """The sign of the chosen cells' currency, which must be the `known` one if there is one."""
        signs = sorted({*np.unique(self.currency[chosen]).tolist(), known or ""} - {""})
        if len(signs) > 1:
            raise DataError(
                f"Column {name!r} has amounts in {signs[0]} and in {signs[1]}, in this data or "
                "in the card's. Convert them to one currency."
            )
        return signs[0] if signs else None

    def example(self, chosen: Flags) -> str:
        return str(self.cells[int(chosen.argmax())])

    def plain(self, chosen: Flags, mark: str, percent: str | None) -> Any:
        """The chosen cells as a program writes numbers, and null for the rest."""
        digits = pc.if_else(chosen & self.readable[mark], self.digits, None)
        between = f"[{_SPACES}{',' if mark == '.' else '.'}]"
        if matching(digits, between).any():
            digits = pc.replace_substring_regex(digits, between, "")
        digits = pc.replace_substring(digits, mark, ".")
        # Moving the point in the text gives the float nearest to the number; dividing does not.
        shifted = self.is_percent & (percent == "fraction")
        if shifted.any():
            digits = pc.if_else(shifted & matching(digits, "[eE]"), None, digits)
        if not (shifted | self.is_negative).any():
            return digits
        sign, exponent = pc.if_else(self.is_negative, "-", ""), pc.if_else(shifted, "e-2", "")
        return pc.binary_join_element_wise(sign, digits, exponent, "")


class DecimalMark:
    """What one column's cells, in one batch or in many, show of its decimal mark.

    `25.000` is unclear, while `0.25` and `1,234,567` can only have the point as their mark.
    """

    # A few cells among many unclear ones may be slips, so a mark needs this many, and this share.
    _FEWEST, _SHARE = 2, 0.05

    def __init__(self, name: str) -> None:
        self.name = name
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.mark: str | None = None

    def is_enough(self, shown: int, unclear: int) -> bool:
        return shown >= max(self._FEWEST, self._SHARE * unclear)

    def note(self, kind: str, count: int, example: str) -> None:
        """Count cells that show a mark, or that are "unclear"."""
        self.counts[kind] += count
        self.examples.setdefault(kind, example)

    def add(self, text: NumberText, chosen: Flags) -> None:
        point, comma = (text.readable[mark] & chosen for mark in MARKS)
        marked, twice = (matching(text.digits, own) for own in ("[.,]", "[.,].*[.,]"))
        kinds = {".": point & ~comma, ",": comma & ~point, "unclear": point & comma & marked}
        for kind, cells in kinds.items():
            if cells.any():
                self.note(kind, int(cells.sum() + (cells & twice).sum()), text.example(cells))

    def settled(self, given: str | None, otherwise: Callable[[str], str | None]) -> str | None:
        """The mark, or None if no cell has one. It stays the same from one call to the next.

        Unclear cells follow the mark `given`, or else the column's other cells, or else what
        `otherwise` says of one of them.
        """
        shown = [mark for mark in MARKS if self.counts[mark]]
        if len(shown) > 1:
            raise DataError(
                f"Column {self.name!r} mixes decimal points and commas, as in "
                f"{self.examples['.']!r} and {self.examples[',']!r}. Make them the same."
            )
        own = shown[0] if shown else None
        if not (unclear := self.counts["unclear"]):
            self.mark = own
            return own
        is_enough = own and self.is_enough(self.counts[own], unclear)
        example = self.examples["unclear"]
        mark = given or self.mark or (own if is_enough else otherwise(example))
        if mark is None:
            raise DataError(
                f"In column {self.name!r}, {example!r} could have a decimal mark or a thousands "
                "separator. Give the file's decimal mark with decimal='.' or ',' (--decimal)."
            )
        if own not in (None, mark):
            raise DataError(
                f"In column {self.name!r}, {self.examples[own or '']!r} is no number if the "
                f"decimal mark of {example!r} is {mark!r}. Correct that cell, or give the file's "
                "decimal mark with decimal= (--decimal)."
            )
        self.mark = mark
        return mark
