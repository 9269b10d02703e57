"""Special codes: those that the user lists, and those that stand apart from a column's values."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Floats
from lpscore.binning.candidates import as_decimals
from lpscore.card.bins import Bins
from lpscore.card.codes import CodeGroup, as_group
from lpscore.card.column_bins import ColumnBins, special_code
from lpscore.checks import check_number
from lpscore.data.values import key_of, number_text
from lpscore.errors import DataError, listing, unknown_name
from lpscore.limits import IDENTIFYING

# The setting: one list for all columns, or codes and groups by column.
type Special = Sequence[Any] | Mapping[str, Any]
# Codes are looked for among this many distinct values at each end, which a sketch keeps exactly.
END_VALUES = 32
# The most distinct values that may lie beyond one gap. More are a second mode of the column.
_MOST_CODES = 10
# One code beyond a gap needs this many applicants, and the others more than could be identified.
_MANY = 20
# Beyond a gap, the codes hold at least this share of the applicants. The rest are outliers.
_CODED_SHARE = 0.9
# Fewer values than this have no spacing to judge by.
_FEWEST_VALUES = 3
# A gap must be this many times the widest of this many steps between the values next to it.
_STEPS_APART, _STEPS = 4, 8
# It must also be this many times the values' range: for a customary code, and for any other number.
_CUSTOMARY_APART, _OTHERS_APART = 0.2, 5
# The customary codes: zero, nines, and their neighbours such as 98 and 9997.
_CUSTOMARY = re.compile(r"0|-?9+[6-8]?")
# What a group that is written as a dict may say.
_GROUP_KEYS = ("codes", "name", "with")


def entries_of(given: Any) -> list[Any]:
    """The codes and groups of `special` as one list, with each group still a dict."""
    if not isinstance(given, Mapping):
        return list(given) if pd.api.types.is_list_like(given) else [given]
    groups = {k: own if isinstance(own, Mapping) else {"codes": own} for k, own in given.items()}
    return [{"name": name, **own} for name, own in groups.items()]


def declared_codes(given: Any, where: str) -> list[Any]:
    """The bare codes and the groups, checked."""
    entries = entries_of(given)
    bare = {key_of(own): own for own in entries if not isinstance(own, Mapping)}
    found = [*bare.values(), *(_group(own, where) for own in entries if isinstance(own, Mapping))]
    codes = [code for own in found for code in as_group(own).codes]
    if nested := [code for code in codes if pd.api.types.is_list_like(code)]:
        raise DataError(f"A special code of {where} must be one value; got {nested[0]!r}.")
    if repeated := [key for key, count in Counter(map(key_of, codes)).items() if count > 1]:
        raise DataError(f"The special codes of {where} list {listing(repeated)} more than once.")
    return found


def _group(given: Mapping[str, Any], where: str) -> CodeGroup:
    if unknown := [key for key in given if key not in _GROUP_KEYS]:
        raise unknown_name(f"A group of codes of {where} has no key", str(unknown[0]), _GROUP_KEYS)
    codes, name, joins = (
        entries_of(given.get("codes", ())),
        given.get("name", ""),
        given.get("with"),
    )
    if not isinstance(name, str):
        raise DataError(
            f"The name of a group of codes of {where} must be text; got {name!r}. To score a code "
            'with an interval, write [{"codes": [-7], "with": 80}].'
        )
    if not codes:
        raise DataError(f"The group {name or given!r} of {where} has no special codes.")
    if joins is not None:
        check_number(f'"with" in the special codes of {where}', joins, -np.inf)
    return CodeGroup(tuple(codes), name, None if joins is None else float(joins))


def keys_of(bins: Bins) -> set[str]:
    used = [own for part in bins.parts for own in (*part.special, *getattr(part, "joined", ()))]
    return {key_of(code) for own in used for code in as_group(own).codes}


def check_given(bins: ColumnBins, special: Sequence[Any]) -> None:
    """Given bins are kept exactly, so they would take a code that they lack for an amount."""
    codes = [code for own in special for code in as_group(own).codes]
    if bins.reads == "number" and (new := [c for c in codes if key_of(c) not in keys_of(bins)]):
        raise DataError(
            f"The bins of {bins.name!r} are given, or are an incumbent card's, and have no special "
            f"code {listing(new)}. Bin that column afresh, or take the code out of special=."
        )


def warn_of_unused_words(special: Any, binned: Sequence[Bins]) -> None:
    """A word in the list for all columns that none of them holds may be misspelt."""
    keys = {key for bins in binned for key in keys_of(bins)}
    for code in (c for own in declared_codes(special, "all columns") for c in as_group(own).codes):
        if isinstance(special_code(code), str) and key_of(code) not in keys:
            warnings.warn(f"No binned column has the special code {code!r}.", stacklevel=2)


def undeclared_codes(values: Floats, applicants: Floats) -> tuple[float, ...]:
    """The codes among a column's lowest and highest distinct values, which must rise."""
    ends = list(zip(as_decimals(values).tolist(), applicants.tolist(), strict=True))
    found: list[float] = []
    if applicants.max(initial=0) < _MANY:
        return ()
    # Codes at one end widen the range by which the other is judged, so go on until none is left.
    while True:
        before = len(ends)
        for _ in ("lowest", "highest"):
            size = next((n for n in range(_MOST_CODES, 0, -1) if _are_codes(ends, n)), 0)
            found += [value + 0.0 for value, count in ends[:size] if count > IDENTIFYING]
            ends = ends[size:][::-1]
        if len(ends) == before:
            return tuple(sorted(found))


def _are_codes(ends: Sequence[tuple[float, float]], size: int) -> bool:
    """Whether the first `size` values are shared by many, and stand apart from the others."""
    if len(ends) - size < max(size, _FEWEST_VALUES):
        return False
    counts = [count for _, count in ends[:size]]
    if max(counts) < _MANY:
        return False
    codes = {value: count for value, count in ends[:size] if count > IDENTIFYING}
    rest = [value for value, _ in ends[size:]]
    if ends[-1][1] >= _MANY and len(rest) > _FEWEST_VALUES:
        # The value at the far end may be a code too, and each would hide the other.
        rest.pop()
    # A stray row between the codes and the others does not close the gap.
    gap, spread = min(abs(rest[0] - code) for code in codes), abs(rest[-1] - rest[0])
    # Zero lies near a skewed amount by the measure of that amount's far tail.
    runs = [rest[: _STEPS + 1], rest[-_STEPS - 1 :] if 0 in codes else []]
    step = max(abs(a - b) for run in runs for a, b in pairwise(run))
    if gap <= _STEPS_APART * step or sum(codes.values()) < _CODED_SHARE * sum(counts):
        return False
    # A sign that the column lacks needs no more distance. The nearest value may be a code, as -1.
    inward = rest[-1] - rest[0]
    if all(code * inward < 0 <= rest[1] * inward for code in codes):
        return True
    is_customary = all(_CUSTOMARY.fullmatch(number_text(code)) for code in codes)
    if is_customary:
        return gap > spread * _CUSTOMARY_APART
    # A round number is more likely a real term or limit, such as 360 months.
    return gap > spread * _OTHERS_APART and any(code % 10 for code in codes)
