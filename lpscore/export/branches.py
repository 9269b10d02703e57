"""A characteristic as an ordered list of tests, of which the first to pass gives the attribute."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from math import inf
from typing import Any, Literal

import numpy as np

from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.crossed import CrossedBins
from lpscore.card.matching import Form, Spellings
from lpscore.card.scorecard import Scorecard
from lpscore.data.values import GAP_WORDS, TRUTH_VALUES
from lpscore.errors import DataError

Tables = dict[Form, dict[str, int]]
# The tables in which an engine looks up text that it has trimmed and put in lower case.
Speller = Callable[[Spellings], Tables]


@dataclass(frozen=True)
class Test:
    """A test of one column. "among" tests a `form` of its text, and the others its number.

    A numeric column has text only where it has no number, and is "missing" if that text is a gap.
    """

    part: Bins
    kind: Literal["missing", "among", "equals", "below", "above"]
    value: Any = None
    form: Form = "plain"


Branch = tuple[tuple[Test, ...], int]


def words_of(bins: NumericBins) -> dict[str, int]:
    """The attribute of each text that a numeric column may hold, gaps aside."""
    words = [*TRUTH_VALUES, *(word.lower() for word in bins.words)]
    return {word: bins.assign_one({bins.name: word}) for word in words}


def not_numbers(bins: NumericBins) -> list[str]:
    """Any other text that is no number is an error."""
    return [*sorted(GAP_WORDS), *words_of(bins)]


def limits_of(bins: NumericBins) -> list[float]:
    """Every number that a value is compared with."""
    codes = [code for code in bins.special if not isinstance(code, str)]
    return [*(bins.edges or ()), *bins.valid, *codes]


def widened_singles(bins: NumericBins) -> list[float]:
    """The doubles whose attribute depends on whether they were float32 before.

    Widened, float32 0.7 is 0.699999988, under an edge of 0.7. An engine that holds only doubles
    cannot tell which the value was, so it must refuse it.
    """
    with np.errstate(over="ignore"):
        singles = np.unique(np.array(limits_of(bins), np.float32))
    doubles = singles.astype(np.float64)
    differs = bins.assign_numbers(singles) != bins.assign_numbers(doubles)
    return [*doubles[differs & np.isfinite(doubles)].tolist()]


def as_in_java(spellings: Spellings, lower: Callable[[str], str]) -> Tables:
    """With the exponents in which Java writes a large or small code that is held as a float."""
    tables = spellings.as_folded_by(lower)
    for key, code in tables["untrailed"].items():
        if (number := Decimal(key).normalize()) and not -3 <= number.adjusted() < 7:
            digits = "".join(map(str, number.as_tuple().digits))
            text = f"{'-' * (number < 0)}{digits[0]}.{digits[1:] or 0}e{number.adjusted()}"
            tables["plain"].setdefault(text, code)
    return tables


def _among(bins: Bins, form: Form, table: dict[str, int]) -> list[tuple[Test, int]]:
    by_code: dict[int, list[str]] = {}
    for text, code in table.items():
        by_code.setdefault(code, []).append(text)
    return [(Test(bins, "among", texts, form), code) for code, texts in sorted(by_code.items())]


def _tests(bins: Bins, speller: Speller) -> list[Branch]:
    tests: list[tuple[Test, int]] = [(Test(bins, "missing"), bins.gap_code)]
    if isinstance(bins, NumericBins):
        tests += _among(bins, "plain", words_of(bins))
        codes = enumerate(bins.special, bins.regular)
        tests += [(Test(bins, "equals", v), code) for code, v in codes if not isinstance(v, str)]
        low, high = bins.valid
        tests += [(Test(bins, "below", low), bins.size)] * (low > -inf)
        tests += [(Test(bins, "above", high), bins.size)] * (high < inf)
        tests += [(Test(bins, "below", edge), code) for code, edge in enumerate(bins.edges or ())]
        last = bins.size if bins.edges is None else len(bins.edges)
    else:
        assert isinstance(bins, CategoryBins)
        for form, table in speller(bins.spellings).items():
            tests += _among(bins, form, table)
        last = bins.unlisted_code
    return [*(((test,), code) for test, code in tests), ((), last)]


def branches(bins: Bins, speller: Speller) -> list[Branch]:
    """Tests that must all pass, and their attribute. The last has no tests."""
    if not isinstance(bins, CrossedBins):
        return _tests(bins, speller)
    listed: list[Branch] = []
    seconds = _tests(bins.second, speller)
    for first, i in _tests(bins.first, speller):
        if len(set(bins.grid[i].tolist())) == 1:
            listed.append((first, int(bins.grid[i, 0])))
        else:
            listed += [(first + second, int(bins.grid[i, j])) for second, j in seconds]
    return listed


def parts_of(card: Scorecard) -> list[Bins]:
    """The distinct ways in which the card cuts its columns."""
    return list(dict.fromkeys(part for c in card.characteristics for part in c.bins.parts))


def check_names(card: Scorecard, outputs: list[str], where: str) -> None:
    if taken := sorted({*outputs} & {name.lower() for name in card.columns}):
        raise DataError(f"{where} needs the name {taken[0]!r} for its output. Rename that column.")
