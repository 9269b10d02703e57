"""What the exports share in reading a column as a number or as text."""

from collections.abc import Callable
from decimal import Decimal

import numpy as np

from lpscore.card.column_bins import NumericBins
from lpscore.card.matching import Spellings, Tables
from lpscore.data.values import MISSING_WORDS
from lpscore.errors import DataError


def not_numbers(bins: NumericBins) -> list[str]:
    """Any other text that is no number is an error."""
    return [*sorted(MISSING_WORDS), *bins.word_attributes]


def limits_of(bins: NumericBins) -> list[float]:
    """Every number that a value is compared with."""
    codes = [code for code in bins.code_attributes if not isinstance(code, str)]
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


def check_names(columns: list[str], outputs: list[str], where: str, remedy: str = "") -> None:
    if taken := sorted({*outputs} & {name.lower() for name in columns}):
        raise DataError(
            f"{where} needs the name {taken[0]!r} for its output. Rename that column{remedy}."
        )
