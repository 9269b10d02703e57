"""A characteristic that is the ratio, the difference or the sum of two columns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from lpscore.arrays import Floats, Ints
from lpscore.card.bins import Bins, SavedFields
from lpscore.card.column_bins import NumericBins
from lpscore.card.conditions import Branch, Condition, Speller
from lpscore.card.saved import SavedNumeric
from lpscore.data.columns import STRAY_TRUTH, as_numbers
from lpscore.data.frames import find_column
from lpscore.errors import DataError, listing
from lpscore.threads import blocks

type Operator = Literal["/", "-", "+"]
OPERATIONS = {"/": np.divide, "-": np.subtract, "+": np.add}
CODED, NO_DIVISOR = "special code", "divisor of 0 or less"
# The numbers that stand for those among computed values, which are kept within `_WIDEST`.
STAND_INS = {CODED: -(2.0**127), NO_DIVISOR: -(2.0**126)}
_WIDEST = 1e37
# An amount beyond this counts as missing, as engines differ on infinities and on overflow.
LARGEST = 1e100
# A value that is short of an edge by this share reaches it, as 0.3 - 0.1 reaches 0.2 by hand.
_LEEWAY = 2.0**-21


class _SavedDerived(SavedNumeric, kw_only=True):
    parts: tuple[Any, Any]
    operator: Literal["/", "-", "+"]


@dataclass(frozen=True, kw_only=True)
class DerivedBins(Bins):
    """Intervals of a value that is computed from two numeric columns.

    A row has no value if either column is missing or holds a special code, or if it would be
    divided by 0 or less. Those of the last two cases that `special` lists have attributes of their
    own, and the others go with the missing values. If neither column has an amount, the first
    decides.

    Parameters
    ----------
    name : str
        The characteristic's name.
    special : tuple of str, optional
        Of "special code" and "divisor of 0 or less", those that are attributes.
    missing : int
        The number of the attribute that takes the other rows without a value.
    first, second : NumericBins
        How each column is read: one interval, and then its special codes and missing.
    operator : {"/", "-", "+"}
        What is done with them.
    edges : tuple of float
        The rising values at which a new interval starts.
    """

    kind = "derived"
    Saved = _SavedDerived

    first: NumericBins
    operator: Operator
    second: NumericBins
    edges: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(part != as_operand(part) for part in self.parts):
            raise DataError(
                f"Each part of {self.name!r} must be numeric, with one interval and with an "
                "attribute for each special code and for missing."
            )
        if self.first.name == self.second.name:
            raise DataError(f"{self.name!r} must be computed from two different columns.")
        if self.missing is None or not set(self.special) <= set(self._cases):
            raise DataError(
                f"{self.name!r} must hold missing values, and its special attributes may be only "
                f"{listing(self._cases)}."
            )
        if any(abs(edge) >= _WIDEST for edge in self.values.edges or ()):
            raise DataError(f"The edges of {self.name!r} must be under {_WIDEST:g} in size.")

    @classmethod
    def blank(cls, name: str, first: NumericBins, operator: Operator, second: NumericBins) -> Self:
        """Make the bins of a value that is still to be cut, with every case apart.

        :meta private:
        """
        parts = as_operand(first), as_operand(second)
        bare = cls(name=name, first=parts[0], operator=operator, second=parts[1], missing=1)
        return replace(bare, special=bare._cases, missing=1 + len(bare._cases))

    def cut_as(self, values: NumericBins) -> Self:
        """Take the attributes that a binner found for the column that `computed` gives.

        :meta private:
        """
        cases = {code: case for case, code in STAND_INS.items()}
        special = tuple(cases[code] for code in values.special)
        return replace(self, edges=values.edges or (), special=special, missing=values.missing)

    @property
    def _cases(self) -> tuple[str, ...]:
        has_codes = bool(self.first.special or self.second.special)
        return (CODED,) * has_codes + (NO_DIVISOR,) * (self.operator == "/")

    @property
    def parts(self) -> tuple[NumericBins, NumericBins]:
        """How the two columns are read."""
        return self.first, self.second

    @property
    def regular(self) -> int:
        return len(self.edges) + 1

    @property
    def has_intervals(self) -> bool:
        return True

    @cached_property
    def values(self) -> NumericBins:
        """The same attributes, as bins of the column that `computed` gives."""
        codes = tuple(STAND_INS[case] for case in self.special)
        return NumericBins(name=self.name, edges=self.edges, special=codes, missing=self.missing)

    @cached_property
    def thresholds(self) -> tuple[float, ...]:
        """The least value that reaches each edge."""
        singles = np.array(self.edges, np.float32)
        halfway = (singles.astype(float) + np.nextafter(singles, np.float32(-np.inf))) / 2
        return tuple(np.where(singles == 0, 0, halfway / (1 + _LEEWAY * np.sign(halfway))).tolist())

    def attribute_of(self, case: str) -> int:
        """Find the attribute of rows that have no value for one reason.

        :meta private:
        """
        return (
            self.regular + self.special.index(case) if case in self.special else self.missing_code
        )

    def _read(self, frame: pd.DataFrame) -> list[Floats]:
        return [
            as_numbers(find_column(frame, part.name), part.notation, part.words, truth=False)
            for part in self.parts
        ]

    def _evaluated(self, read: Sequence[Floats]) -> tuple[Floats, Ints, Ints]:
        """Each row's value; and the rows that have none, with their attributes."""
        first, second = map(_as_written, read)
        with np.errstate(all="ignore"):
            values = OPERATIONS[self.operator](first, second)
        is_odd = _may_be_odd(self.first, read[0]) | _may_be_odd(self.second, read[1])
        if self.operator == "/":
            is_odd |= second <= 0
        # Few rows are anything but two amounts, so only those are looked at closely.
        odd = np.flatnonzero(is_odd)
        has_no_divisor = (second[odd] <= 0) & (self.operator == "/")
        found = np.where(has_no_divisor, self.attribute_of(NO_DIVISOR), -1)
        for part, numbers in zip(self.parts[::-1], read[::-1], strict=True):
            own, codes = numbers[odd].astype(float), part.assign_numbers(numbers[odd])
            codes[(codes == 0) & (np.abs(own) > LARGEST)] = part.missing_code
            codes[own == STRAY_TRUTH] = part.size
            found = np.where(codes > 0, np.take(self.outcomes(part), codes), found)
        return values, odd[found >= 0], found[found >= 0]

    def outcomes(self, part: NumericBins) -> list[int]:
        """Give the attribute that each of a column's leads to, or -1 for an amount.

        :meta private:
        """
        return [-1, *[self.attribute_of(CODED)] * len(part.special), self.missing_code, self.size]

    def computed(self, frame: pd.DataFrame) -> Floats:
        """Compute each row's value in single precision, with a stand-in or NaN where it has none.

        :meta private:
        """
        exact, odd, found = self._evaluated(self._read(frame))
        with np.errstate(all="ignore"):
            values = (exact + _LEEWAY * np.abs(exact)).clip(-_WIDEST, _WIDEST).astype(np.float32)
        values[(values == 0) & (exact < 0)] = -np.finfo(np.float32).tiny
        values[odd] = np.nan
        for case in self.special:
            values[odd[found == self.attribute_of(case)]] = STAND_INS[case]
        return np.asarray(values)

    def assign(self, frame: pd.DataFrame) -> Ints:
        read, codes = self._read(frame), np.zeros(len(frame), np.min_scalar_type(self.size))
        for block in blocks(len(frame)):
            (values, odd, found), own = self._evaluated([one[block] for one in read]), codes[block]
            for threshold in self.thresholds:
                own += (values >= threshold).view(np.uint8)
            own[odd] = found
        return codes

    def assign_one(self, row: Mapping[str, Any]) -> int:
        first, second = row[self.first.name], row[self.second.name]
        is_plain = type(first) in (int, float) and type(second) in (int, float)
        if not is_plain or self.first.assign_one(row) or self.second.assign_one(row):
            columns = {self.first.name: [first], self.second.name: [second]}
            return int(self.assign(pd.DataFrame(columns))[0])
        if max(abs(first), abs(second)) > LARGEST:
            return self.missing_code
        if self.operator == "/" and second <= 0:
            return self.attribute_of(NO_DIVISOR)
        value = first / second if self.operator == "/" else OPERATIONS[self.operator](first, second)
        return sum(value >= threshold for threshold in self.thresholds)

    def branches(self, speller: Speller) -> list[Branch]:
        listed: list[Branch] = []
        for part in self.parts:
            outcomes = self.outcomes(part)
            listed += [(tests, outcomes[code]) for tests, code in part.branches(speller)[:-1]]
            beyond = Condition(part, "<", -LARGEST), Condition(part, ">", LARGEST)
            listed += [((test,), self.missing_code) for test in beyond]
        if self.operator == "/":
            tests = Condition(self.second, "<", 0), Condition(self.second, "=", 0)
            listed += [((test,), self.attribute_of(NO_DIVISOR)) for test in tests]
        for code, threshold in enumerate(self.thresholds):
            listed.append(
                ((Condition(self.first, "<", threshold, then=(self.operator, self.second)),), code)
            )
        return [*listed, ((), len(self.edges))]

    def labels(self) -> list[str]:
        """Word each attribute as a card prints it.

        Returns
        -------
        list of str
            The labels, in the order of the attributes' numbers.
        """
        labels = [*self._regular_labels(), *self.special]
        others = " or ".join(["missing", *(own for own in self._cases if own not in self.special)])
        if self.missing_code < len(labels):
            labels[self.missing_code] += f" or {others}"
            return labels
        return [*labels, others]

    def _regular_labels(self) -> list[str]:
        return self.values.labels()[: self.regular]

    def _locate(self, value: object) -> int:
        if value in self._cases:
            return self.attribute_of(str(value))
        return self.values.locate(value)

    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]:
        return {"edges": tuple(self.edges[run[0] - 1] for run in members[1:])}

    def to_saved(self) -> SavedFields:
        intervals = self.values.to_saved()[1][: self.regular]
        return {"operator": self.operator}, [*intervals, *({"special": c} for c in self.special)]

    @classmethod
    def from_saved(cls, saved: _SavedDerived, *parts: Bins) -> Self:
        first, second = parts
        if not (isinstance(first, NumericBins) and isinstance(second, NumericBins)):
            raise DataError(f"Each part of {saved.name!r} must be numeric.")
        if (edges := saved.edges()) is None or saved.joined or saved.valid or saved.notation:
            raise DataError(f"{saved.name!r} needs intervals, and is read as its parts say.")
        return cls(
            first=first, operator=saved.operator, second=second, edges=edges, **saved.common()
        )

    def rises(self, column: str) -> list[tuple[int, int]]:
        rising = list(pairwise(range(self.regular)))
        if column != self.second.name or self.operator == "+":
            return rising if column in (self.first.name, self.second.name) else []
        if self.operator == "-":
            return [(high, low) for low, high in rising]
        # A larger divisor takes the value towards 0, and never across it.
        pairs = zip(rising, self.edges, strict=True)
        inwards = [(low, high) if edge < 0 else (high, low) for (low, high), edge in pairs if edge]
        return inwards + [(self.attribute_of(NO_DIVISOR), code) for code in range(self.regular)]

    def crossings(self, column: str, other: float) -> list[float]:
        """Find the amounts of one column at which the value reaches each edge, given the other's.

        :meta private:
        """
        is_first = column == self.first.name
        if self.operator != "/":
            sign = 1 if self.operator == "+" or is_first else -1
            shift = other if self.operator == "-" and is_first else -other
            return [sign * (threshold + shift) for threshold in self.thresholds]
        if is_first:
            return [threshold * other for threshold in self.thresholds if other > 0]
        return [math.ulp(0), *(other / own for own in self.thresholds if other * own > 0)]


def as_operand(bins: NumericBins) -> NumericBins:
    """A column's bins with only what says how it is read."""
    codes = tuple(bins.code_attributes)
    return replace(bins, edges=(), special=codes, missing=1 + len(codes), joined=(), flag=False)


def _may_be_odd(part: NumericBins, numbers: Floats) -> Any:
    """Marks at least the rows that hold anything but an ordinary amount."""
    widest = min(LARGEST, float(np.finfo(numbers.dtype).max))
    with np.errstate(over="ignore"):
        low, high = np.array(
            [max(part.valid[0], -widest), min(part.valid[1], widest)], numbers.dtype
        )
        is_odd = ~((numbers >= low) & (numbers <= high))
        for code in np.array(part.codes, numbers.dtype):
            is_odd |= numbers == code
    return is_odd


def _as_written(numbers: Floats) -> Floats:
    """As doubles, in which float32 0.7 is 0.7, as it is to an engine that reads it through text."""
    if numbers.dtype == np.float64:
        return numbers
    return np.asarray(pa.array(numbers).cast(pa.string()).cast(pa.float64()))
