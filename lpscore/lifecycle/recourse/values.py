"""The values that an applicant could move a column to: the nearest plain one in each attribute."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lpscore.card.codes import as_group
from lpscore.card.column_bins import CategoryBins, ColumnBins, NumericBins, numbers_for
from lpscore.data.columns import as_categories
from lpscore.data.values import OTHER, is_missing_value, key_of, label_of, number_of
from lpscore.errors import DataError

# A reference column with at most this many values, each seen this often on average, has no others.
_FEW_VALUES, _REPEATS = 12, 10
# A new value has no more digits than float32 keeps, unless an attribute is too narrow for that.
_DIGITS = 6
_ANY = (-math.inf, math.inf)


class Freedom(NamedTuple):
    """How one column may change, and at what cost. `values` are pairs of a value and its cost."""

    cost: float = 1
    unit_cost: float = 0
    direction: str | None = None
    limits: tuple[float, float] = _ANY
    step: float | None = None
    values: Sequence[tuple[Any, float]] | None = None


# A new value, its cost, and the number of edges that it crosses, which is 1 if it is no amount.
Move = tuple[Any, float, int]


def moves_of(
    parts: Sequence[ColumnBins],
    old: Any,
    freedom: Freedom,
    seen: pd.Series[Any] | None,
    crossings: Sequence[float] = (),
) -> list[Move]:
    """The moves of a column, given the bins that read it and any reference values.

    At the `crossings`, a value that is computed from it passes an edge.
    """
    numeric = [part for part in parts if isinstance(part, NumericBins)]
    if len(numeric) < len(parts):
        values = freedom.values
        if values is None:
            values = [(label, 0) for label in _categories(parts, seen)]
        return [(new, freedom.cost + cost, 1) for new, cost in values]
    edges = numeric[0].edges or ()
    if len(numeric) > 1:
        edges = tuple(sorted({edge for part in numeric for edge in part.edges or ()}))
    start = amount_of(old, numeric)
    if freedom.values is None and start is None and (freedom.direction or freedom.unit_cost):
        # No direction leads from a code or a gap, and no distance can be measured from it.
        return []
    if freedom.values is None and seen is not None:
        freedom = _as_seen(freedom, numeric, seen)
    if crossings:
        step = freedom.step or _step(edges, _own_decimals(start))
        freedom = freedom._replace(step=step)
        edges = tuple(sorted({*edges, *(_up(own, step) for own in crossings)}))
    ends: list[tuple[Any, float | None, float]]
    if freedom.values is None:
        ends = [(new, new, 0.0) for new in _nearest(numeric, edges, start, freedom)]
    else:
        ends = [(new, amount_of(new, numeric), cost) for new, cost in freedom.values]
        ends.sort(key=lambda own: abs((own[1] or 0) - (start or 0)))
    moves, place = [], bisect_right(edges, start or 0)
    for new, end, cost in ends:
        if end is not None and not freedom.limits[0] <= end <= freedom.limits[1]:
            continue
        if start is None or end is None:
            moves.append((new, freedom.cost + cost, 1))
        elif freedom.direction != ("down" if end > start else "up"):
            cost += freedom.cost + (freedom.unit_cost and freedom.unit_cost * abs(end - start))
            moves.append((new, cost, abs(bisect_right(edges, end) - place) or 1))
    if type(old) is bool and all(part.flag for part in numeric):
        return [(bool(new) if new in (0, 1) else new, cost, n) for new, cost, n in moves]
    return moves


def situation(parts: Sequence[ColumnBins], old: Any) -> Hashable:
    """All that moves take from the old value, unless they have unit costs or listed values."""
    numeric = [part for part in parts if part.reads == "number"]
    if len(numeric) < len(parts) or (start := amount_of(old, numeric)) is None:
        return None
    found = [type(old) is bool, start < 0, _own_decimals(start)]
    for part in numeric:
        found += bisect_right(part.edges or (), start), start < part.valid[0], start > part.valid[1]
    return tuple(found)


def _own_decimals(start: float | None) -> int:
    """Two at most, as an old value may be a computed ratio."""
    return 0 if start is None or start % 1 == 0 else 1 if round(start, 1) == start else 2


def amount_of(value: Any, parts: Sequence[NumericBins]) -> float | None:
    """The number that the card reads, unless the value is missing or a code."""
    number = value
    if type(value) not in (int, float):
        if is_missing_value(value):
            return None
        number = None if isinstance(value, str) else number_of(label_of(value))
    if number is None:
        number = float(numbers_for(parts, pd.Series([value], name=parts[0].name))[0])
    for part in parts:
        if number in part.codes:
            return None
    return None if math.isnan(number) else number


def _categories(parts: Sequence[ColumnBins], seen: pd.Series[Any] | None) -> list[str]:
    """One regular category for each way in which the column can score, the commonest if known."""
    text = [part for part in parts if isinstance(part, CategoryBins)]
    if len(parts) == 1 and seen is None:
        return [group[0] for group in text[0].groups]
    labels = [label for part in text for group in part.groups for label in group]
    if seen is not None:
        column, counts = as_categories(seen), Counter[str]()
        for key, count in zip(column.keys, np.bincount(column.codes + 1)[1:], strict=False):
            counts[key] += int(count)
        labels.sort(key=lambda label: -counts[key_of(label)])
    entries = (own for part in parts for own in part.special if own is not OTHER)
    special = {key_of(code) for own in entries for code in as_group(own).codes}
    found: dict[tuple[int, ...], str] = {}
    for label in (own for own in labels if key_of(own) not in special):
        try:
            found.setdefault(tuple(p.assign_one({p.name: label}) for p in parts), label)
        except DataError:
            continue  # The column is also read as a number, and this category is none.
    return list(found.values())


def _as_seen(freedom: Freedom, parts: Sequence[NumericBins], seen: pd.Series[Any]) -> Freedom:
    """Keep to the range and the precision of the reference's amounts, or to its few values."""
    read = numbers_for(parts, seen)
    with np.errstate(over="ignore"):
        codes = np.array([code for part in parts for code in part.codes], read.dtype)
    read = read[np.isfinite(read) & ~np.isin(read, codes)]
    distinct = np.unique(read)
    if not len(distinct):
        raise DataError(f"The reference has no amounts in {parts[0].name!r}.")
    if freedom.step is None and len(distinct) <= min(_FEW_VALUES, len(read) / _REPEATS):
        return freedom._replace(values=[(_plain(float(label_of(own))), 0) for own in distinct])
    low, high = (float(label_of(own)) for own in distinct[[0, -1]])
    most = max(_DIGITS - _whole_digits(max(-low, high)), 0)
    fitting = (n for n in range(most) if np.allclose(distinct.round(n), distinct, 1e-7, 0))
    limits = max(low, freedom.limits[0]), min(high, freedom.limits[1])
    return freedom._replace(limits=limits, step=freedom.step or 10.0 ** -next(fitting, most))


def _nearest(
    parts: Sequence[NumericBins],
    edges: tuple[float, ...],
    start: float | None,
    freedom: Freedom,
) -> list[float]:
    """In each interval, the multiple of the step that is nearest to the old value."""
    low, high = freedom.limits
    codes: tuple[float, ...] = ()
    for part in parts:
        low, high, codes = max(low, part.valid[0]), min(high, part.valid[1]), codes + part.codes
    if low == -math.inf and (start or 0) >= 0 and (not edges or edges[0] > 0):
        low = 0  # Nothing suggests that this column can be negative.
    step = freedom.step or _step(edges, _own_decimals(start))
    nearest = []
    for first, last in _multiples(edges, step, low, high, codes):
        is_above = first > (-math.inf if start is None else start)
        if math.isfinite(new := first if is_above else last):
            nearest.append(new)
    return nearest


@lru_cache(maxsize=4096)
def _step(edges: tuple[float, ...], own_decimals: int) -> float:
    """The last digit of the edges or of the old value, and fine enough to reach every interval."""
    # A column of whole numbers may be cut halfway between them.
    is_whole = not own_decimals and all(edge % 0.5 == 0 for edge in edges)
    decimals = 0 if is_whole else max([own_decimals, *map(_decimals, edges)])
    decimals = min(decimals, max(_DIGITS - _whole_digits(max(map(abs, edges), default=0)), 0))
    while any(_up(a, 10.0**-decimals) >= b for a, b in pairwise(edges)):
        decimals += 1
    return 10.0**-decimals


@lru_cache(maxsize=4096)
def _multiples(
    edges: tuple[float, ...], step: float, low: float, high: float, codes: tuple[float, ...]
) -> list[tuple[float, float]]:
    """The first and last multiple within the limits that is no code, in each interval with one."""
    found = []
    for start, end in pairwise((-math.inf, *edges, math.inf)):
        first = _up(max(start, low), step, codes)
        taken = (*codes, end)
        last = -_up(-min(end, high), step, [-own for own in taken])
        if first <= last:
            found.append((_plain(first), _plain(last)))
    return found


def _up(least: float, step: float, taken: Iterable[float] = ()) -> float:
    """The first multiple of the step from `least` that is not taken, as it would be typed."""
    if math.isinf(least):
        return least
    size = Decimal(f"{step:.12g}")
    count = math.ceil(Decimal(repr(float(least))) / size)
    while (value := float(count * size)) in taken:
        # Among huge numbers, the next multiple is the same float.
        count += max(1, math.ceil(math.ulp(value) / step))
    return value


def _plain(number: float) -> float:
    return int(number) if abs(number) < 1e15 and number % 1 == 0 else number


def _decimals(number: float) -> int:
    return max(-int(Decimal(repr(float(number))).normalize().as_tuple().exponent), 0)


def _whole_digits(number: float) -> int:
    return math.floor(math.log10(number)) + 1 if number else 0
