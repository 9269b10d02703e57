"""What one cell means: a number, a category or a missing value."""

import enum
import math
import re
import unicodedata
import zlib
from decimal import Decimal
from typing import Final

import numpy as np
import pandas as pd


class Marker(enum.Enum):
    """Names an attribute that no single value stands for.

    `MISSING` names the attribute of missing values, and `OTHER` that of rare categories. Use them
    in a rule or a group, where you would otherwise give a value.
    """

    MISSING = "missing"
    OTHER = "any other"

    def __repr__(self) -> str:
        return self.name


MISSING: Final = Marker.MISSING
OTHER: Final = Marker.OTHER

# A point that could also separate thousands.
UNCLEAR_POINT = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE | re.ASCII)
PADDED_CODE = re.compile(r"0\d+", re.ASCII)
# Among numbers these mean a missing value. Among categories they are categories.
MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n", "?", ".", "-"})
TRUTH_VALUES = {"false": 0.0, "true": 1.0}
_PLAIN_DECIMAL = re.compile(r"-?(0|[1-9]\d*)\.\d*0", re.ASCII)


def is_missing_value(value: object) -> bool:
    """Whether one value is missing."""
    return value is None or value is MISSING or value is pd.NA or bool(value != value)


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    if math.isfinite(number) and number == int(number) and abs(number) < 1e16:
        return str(int(number))
    return repr(float(number))


def label_of(value: object) -> str:
    """A category as it is printed. 12, 12.0 and " 12.0 " are all "12"."""
    text = unicodedata.normalize("NFC", str(value).strip())
    if isinstance(value, float | np.floating | Decimal):
        # By way of text, so that float32 0.7 is 0.7.
        return number_text(float(text))
    return text


def key_of(value: object) -> str:
    """What two spellings of one category share. The key of a blank is empty."""
    text = label_of(value).lower()
    return text.rstrip("0").rstrip(".") if _PLAIN_DECIMAL.fullmatch(text) else text


def retyped_key(key: str) -> str | None:
    """The key after a trip through a numeric column: "007" is "7" and "true" is "1"."""
    if key in TRUTH_VALUES:
        return number_text(TRUTH_VALUES[key])
    return (key.lstrip("0") or "0") if PADDED_CODE.fullmatch(key) else None


def number_of(text: str) -> float | None:
    """The number in stripped text: NaN if it means missing, None if it holds none."""
    if NUMBER.fullmatch(text):
        return float(text)
    return math.nan if text.lower() in MISSING_WORDS else None


def stand_in(code: float | str) -> float:
    """A special code as a number. A word gets one that no real value has."""
    if not isinstance(code, str):
        return code
    return -1e300 * (1 + zlib.crc32(key_of(code).encode()) / 2**32)
