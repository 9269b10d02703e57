"""Rules that decline whatever the score."""

from __future__ import annotations

import math
import operator
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Flags
from lpscore.card.codes import as_marker
from lpscore.card.column_bins import CategoryBins, ColumnBins, NumericBins, special_code
from lpscore.checks import check_choice, check_number
from lpscore.data.frames import name_key
from lpscore.data.values import (
    MISSING,
    OTHER,
    TRUTH_VALUES,
    is_missing_value,
    key_of,
    label_of,
    number_text,
)
from lpscore.errors import DataError

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NEAR = 0.85  # How alike two spellings must be for one to look like a slip.


@dataclass(frozen=True)
class KnockOut:
    """A rule of a `Policy` that declines an application whatever its score.

    Parameters
    ----------
    name : str
        The wording that a decision gives as its cause, and as a reason.
    column : str
        The column to test. It need not be on the card.
    comparison : {"<", "<=", ">", ">=", "in", "not in"}
        The application is declined if its value compares in this way with `value`.
    value : float or list
        A number, or for "in" and "not in" a list of categories. The list may hold `MISSING`,
        which TOML and JSON write as the table `{missing = true}`.
    code : str, optional
        The rule's reason code. The default is its name.

    Examples
    --------
    >>> import lpscore as lp
    >>> minor = lp.KnockOut("under age", "age", "<", 18)
    >>> print(lp.KnockOut("not resident", "country", "not in", ["UK", "IE"]))
    not resident: country not in UK, IE
    """

    name: str
    column: str
    comparison: str
    value: Any
    code: str | None = None

    def __post_init__(self) -> None:
        for field, text in (("name", self.name), ("column", self.column)):
            if not isinstance(text, str) or not text.strip():
                raise DataError(f"A knock-out's {field} must be text; got {text!r}.")
        allowed = [*_COMPARISONS, "in", "not in"]
        check_choice(f"The comparison of {self.name!r}", self.comparison, allowed)
        if self.comparison in _COMPARISONS:
            check_number(f"The value of {self.name!r}", self.value, -math.inf)
        else:
            object.__setattr__(self, "value", self._categories())
        if self.code is not None:
            object.__setattr__(self, "code", str(self.code) or None)

    def _categories(self) -> tuple[Any, ...]:
        """Each listed value once, as a label or as `MISSING`."""
        given = sorted(self.value, key=str) if isinstance(self.value, Set) else self.value
        by_key: dict[str, Any] = {}
        for value in map(as_marker, given if _is_list(given) else [given]):
            if value is OTHER or isinstance(value, Mapping) or _is_list(value):
                raise DataError(f"{self.name!r} must list categories or MISSING; got {value!r}.")
            key = "" if is_missing_value(value) else key_of(value)
            by_key.setdefault(key, label_of(value) if key else MISSING)
        return tuple(by_key.values())

    def __str__(self) -> str:
        if self.comparison in _COMPARISONS:
            value = number_text(self.value)
        else:
            value = ", ".join("(missing)" if own is MISSING else own for own in self.value)
        code = f" ({self.code})" if self.code else ""
        return f"{self.name}{code}: {self.column} {self.comparison} {value}"


def check_spelling(rule: KnockOut, labels: Iterable[str]) -> None:
    """A rule may list a category that is not among `labels`, as its rows may never be booked."""
    if rule.comparison in _COMPARISONS:
        return
    known = {key_of(label): label for label in labels}
    by_letters = {_letters(key): label for key, label in known.items()}
    for value in (own for own in rule.value if own is not MISSING and key_of(own) not in known):
        problem = f"The knock-out {rule.name!r} lists {value!r}, which {rule.column!r} lacks."
        if alike := by_letters.get(_letters(key_of(value))):
            raise DataError(f"{problem} Did you mean {alike!r}?")
        if near := get_close_matches(key_of(value), known, 1, _NEAR):
            warnings.warn(f"{problem} Did you mean {known[near[0]]!r}?", stacklevel=4)


def _letters(text: str) -> str:
    """Without what may stand between words. A sign, as in "A-", tells categories apart."""
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])", "", text)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


@dataclass(frozen=True)
class Check:
    """A knock-out as bins, with the attributes that fail it and those that leave it unchecked."""

    bins: ColumnBins
    failing: list[int]
    unchecked: list[int]


def check_of(rule: KnockOut, on_card: Sequence[ColumnBins]) -> Check:
    """A column that the card reads as numbers is read as it does, with its units and words."""
    same = [part for part in on_card if name_key(part.name) == name_key(rule.column)]
    name = same[0].name if same else rule.column
    numeric = [part for part in same if part.reads == "number"]
    if not numeric and rule.comparison not in _COMPARISONS:
        labels = tuple(own for own in rule.value if own is not MISSING)
        groups = (labels,) if labels else ()
        bins = CategoryBins(name=name, groups=groups, missing=len(groups))
        return _of_list(rule, bins, range(bins.regular), MISSING in rule.value)
    plain = NumericBins(
        name=name,
        edges=(),
        special=tuple(dict.fromkeys(word for part in numeric for word in part.words)),
        flag=any(part.flag for part in numeric),
        notation=numeric[0].notation if numeric else None,
    )
    if rule.comparison not in _COMPARISONS:
        return _of_numbers(rule, plain)
    codes = {code for part in numeric for code in part.code_attributes if not isinstance(code, str)}
    return _of_limit(rule, plain, sorted(codes - {rule.value}))


def _of_limit(rule: KnockOut, plain: NumericBins, codes: list[float]) -> Check:
    """A code is no amount, so -7 for "never in arrears" is not under any number of months."""
    limit, compare = float(rule.value), _COMPARISONS[rule.comparison]
    is_flag = plain.flag or 0 <= limit <= 1
    bins = replace(plain, edges=(limit,), special=(limit, *codes, *plain.special), flag=is_flag)
    # The attributes are: under the limit, over it, on it, each code, each word, and no value.
    failing = [at for at, side in enumerate((-1, 1, 0)) if compare(side, 0)]
    return Check(bins, failing, list(range(3 + len(codes), bins.size + 1)))


def _of_numbers(rule: KnockOut, plain: NumericBins) -> Check:
    labels = ["" if own is MISSING else own for own in rule.value]
    given = [TRUTH_VALUES.get(label.lower(), special_code(label)) for label in labels]
    listed = {key_of(code): code for code in given if not is_missing_value(code)}
    special = (*listed.values(), *(own for own in plain.words if key_of(own) not in listed))
    bins = replace(plain, special=special, missing=1 + len(special))
    return _of_list(rule, bins, range(1, 1 + len(listed)), any(map(is_missing_value, given)))


def _of_list(rule: KnockOut, bins: ColumnBins, listed: range, lists_missing: bool) -> Check:
    inside = [*listed, bins.missing_code] if lists_missing else [*listed]
    outside = [at for at in range(bins.size + 1) if at not in listed and at != bins.missing_code]
    unchecked = [] if lists_missing else [bins.missing_code]
    return Check(bins, inside if rule.comparison == "in" else outside, unchecked)


def rows_meeting(rule: KnockOut, frame: pd.DataFrame) -> Flags:
    """Marks the rows that the rule applies to, with no card to say how its column is read."""
    check = check_of(rule, ())
    return np.isin(check.bins.assign(frame), check.failing)
