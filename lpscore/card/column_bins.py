"""The bins of one column: intervals of numbers, or groups of categories."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from msgspec import structs

from lpscore.arrays import Floats, Ints
from lpscore.card.bins import Bins, RareTest, SavedFields, quoted_if_unclear, special_label
from lpscore.card.codes import CodeGroup, as_group
from lpscore.card.conditions import Branch, Condition, Speller, among
from lpscore.card.json_files import short
from lpscore.card.matching import Spellings
from lpscore.card.saved import SavedCategories, SavedNumeric
from lpscore.checks import check_number
from lpscore.data.columns import STRAY_TRUTH, Categories, as_categories, as_numbers, holds_numbers
from lpscore.data.frames import find_column
from lpscore.data.notation import Notation
from lpscore.data.values import (
    OTHER,
    TRUTH_VALUES,
    is_missing_value,
    key_of,
    label_of,
    number_of,
    number_text,
    stand_in,
)
from lpscore.errors import DataError, listing, unknown_name
from lpscore.threads import blocks

# Up to here, comparing with every edge beats a binary search.
_FEW_EDGES = 64
_NAMING_RARE_VALUES = "Rare values are not listed; lpscore.OTHER names their attribute."


@dataclass(frozen=True, kw_only=True)
class NumericBins(Bins):
    """The intervals of a numeric column. Each holds its lower end and not its upper end.

    Parameters
    ----------
    name : str
        The column's name.
    special : tuple, optional
        Codes that are not amounts, such as -1 or "No Hit", or groups of them. Each code or group
        is an attribute of its own.
    missing : int, optional
        The number of the attribute that takes missing values. Without it they are unseen.
    edges : tuple of float or None
        The rising values at which a new interval starts. With None there are no intervals.
    joined : tuple, optional
        Groups of codes that have no attribute of their own. Each scores with the interval that
        holds its value `joins`.
    valid : (float, float), optional
        The lowest and the highest possible value. A number outside them is unseen.
    flag : bool, default False
        Whether true and false are read as 1 and 0. Otherwise they are unseen.
    notation : Notation, optional
        How the column's numbers were written in the training file. Text is read in that way.
    """

    kind = "numeric"
    Saved = SavedNumeric
    reads: ClassVar[Literal["number"]] = "number"

    edges: tuple[float, ...] | None
    joined: tuple[CodeGroup, ...] = ()
    valid: tuple[float, float] = (-math.inf, math.inf)
    flag: bool = False
    notation: Notation | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(a < b for a, b in pairwise((-math.inf, *(self.edges or ()), math.inf))):
            raise DataError(
                f"The edges of {self.name!r} must be finite, rising and not repeated; "
                f"got {listing(self.edges or (), 20)}."
            )
        listed = sum(len(as_group(own).codes) for own in (*self.special, *self.joined))
        if len(set(self.codes)) < listed or not all(map(math.isfinite, self.codes)):
            raise DataError(f"The special codes of {self.name!r} must be finite and not repeated.")
        if numbers := [word for word in self.words if number_of(word.strip()) is not None]:
            raise DataError(
                f"The special word {numbers[0]!r} of {self.name!r} is a number or means missing."
            )
        low, high = self.valid
        if not (low <= high and all(low < edge <= high for edge in self.edges or ())):
            raise DataError(
                f"The valid range of {self.name!r} must rise, and hold its edges; got {self.valid}."
            )
        for group in self.joined:
            if self.edges is None or group.joins is None or not low <= group.joins <= high:
                raise DataError(
                    f"No interval of {self.name!r} holds {label_of(group.joins)}, with which "
                    f"{special_label(group)} is to score."
                )

    @property
    def regular(self) -> int:
        return 0 if self.edges is None else len(self.edges) + 1

    @property
    def parts(self) -> tuple[Self]:
        return (self,)

    @property
    def has_intervals(self) -> bool:
        return True

    @cached_property
    def code_attributes(self) -> dict[float | str, int]:
        """The attribute number of each special code, whether it is alone, grouped or joined."""
        groups = [*enumerate(map(as_group, self.special), self.regular)]
        groups += [(bisect_right(self.edges or (), own.joins or 0), own) for own in self.joined]
        return {code: at for at, group in groups for code in group.codes}

    @cached_property
    def codes(self) -> tuple[float, ...]:
        """The special codes as numbers. A word is given a number that no real value has."""
        return tuple(map(stand_in, self.code_attributes))

    @property
    def words(self) -> list[str]:
        """The special codes that are words."""
        return [code for code in self.code_attributes if isinstance(code, str)]

    @property
    def word_attributes(self) -> dict[str, int]:
        """The attribute number of true, of false and of each special word, in lower case."""
        words = [*TRUTH_VALUES, *(word.lower() for word in self.words)]
        return {word: self.assign_one({self.name: word}) for word in words}

    @property
    def has_decimal_comma(self) -> bool:
        """Whether text such as 25.000 is refused, as its point may separate thousands."""
        return self.notation is not None and self.notation.decimal == ","

    @cached_property
    def has_limits(self) -> bool:
        """Whether the valid range has a lower or an upper end."""
        return self.valid != (-math.inf, math.inf)

    def assign(self, frame: pd.DataFrame) -> Ints:
        series = find_column(frame, self.name)
        values = as_numbers(series, self.notation, self.words, self.flag)
        codes = self.assign_numbers(values)
        if not holds_numbers(series):
            codes[values == STRAY_TRUTH] = self.size
        return codes

    def holding(self, strangers: pd.DataFrame, is_rare: RareTest) -> Self:
        series = find_column(strangers, self.name)
        is_missing = np.isnan(as_numbers(series, self.notation, self.words))
        if is_missing.all():
            return self._grown(bool(is_missing.any()))
        if self.edges is not None:
            raise DataError(f"The bins of {self.name!r} cannot hold {series[~is_missing].iloc[0]}.")
        return self._grown(bool(is_missing.any()), edges=())

    def assign_one(self, row: Mapping[str, Any]) -> int:
        value = row[self.name]
        if type(value) not in (float, int):
            if is_missing_value(value):
                return self.missing_code
            # Only a whole column knows its precision, its notation and how to word an error.
            is_written = self.notation is not None and isinstance(value, str)
            needs_column = is_written or isinstance(value, np.float32)
            if needs_column or (value := number_of(label_of(value))) is None:
                return int(self.assign(pd.DataFrame({self.name: [row[self.name]]}))[0])
        if value != value:
            return self.missing_code
        if value in self.code_attributes:
            return self.code_attributes[value]
        if self.edges is None or not self.valid[0] <= value <= self.valid[1]:
            return self.size
        return bisect_right(self.edges, value)

    def assign_numbers(self, values: Floats) -> Ints:
        """Find the attribute of each number, comparing in the precision that the numbers have.

        Parameters
        ----------
        values : numpy.ndarray
            Floats of 32 or 64 bits, with NaN for a missing value.

        Returns
        -------
        numpy.ndarray
            The attribute numbers.
        """
        with np.errstate(over="ignore"):
            edges, special, (low, high) = (
                np.array(own, values.dtype) for own in (self.edges or (), self.codes, self.valid)
            )
        first = self.size if self.edges is None else 0
        codes = np.full(len(values), first, dtype=np.min_scalar_type(self.size))
        for block in blocks(len(values)):
            part, found = np.ascontiguousarray(values[block]), codes[block]
            if len(edges) > _FEW_EDGES:
                found[:] = np.searchsorted(edges, part, side="right")
            else:
                for edge in edges:
                    found += (part >= edge).view(np.uint8)
            if self.has_limits:
                found[np.flatnonzero((part < low) | (part > high))] = self.size
            for code, at in zip(special, self.code_attributes.values(), strict=True):
                if np.isfinite(code):
                    found[np.flatnonzero(part == code)] = at
            found[np.flatnonzero(np.isnan(part))] = self.missing_code
        return codes

    def branches(self, speller: Speller) -> list[Branch]:
        listed: list[Branch] = [((Condition(self, "missing"),), self.missing_code)]
        listed += among(self, self.word_attributes)
        for value, code in self.code_attributes.items():
            if not isinstance(value, str):
                listed.append(((Condition(self, "=", value),), code))
        for outside in (Condition(self, "<", self.valid[0]), Condition(self, ">", self.valid[1])):
            if math.isfinite(outside.value):
                listed.append(((outside,), self.size))
        for code, edge in enumerate(self.edges or ()):
            listed.append(((Condition(self, "<", edge),), code))
        return [*listed, ((), self.size if self.edges is None else len(self.edges))]

    def to_saved(self) -> SavedFields:
        details: dict[str, Any] = {}
        if self.has_limits:
            details["valid"] = [None if math.isinf(end) else short(end) for end in self.valid]
        if self.flag:
            details["flag"] = True
        if self.notation is not None:
            details["notation"] = {k: v for k, v in asdict(self.notation).items() if v is not None}
        if self.joined:
            details["joined"] = [_saved(own) | {"with": short(own.joins)} for own in self.joined]
        ends = [] if self.edges is None else [None, *map(short, self.edges), None]
        intervals = [{"from": low, "below": high} for low, high in pairwise(ends)]
        return details, [*intervals, *map(_saved, self.special)]

    @classmethod
    def from_saved(cls, saved: SavedNumeric, *parts: Bins) -> Self:
        notation = None if saved.notation is None else Notation(**structs.asdict(saved.notation))
        valid, flag = valid_range(saved.name, saved.valid), bool(saved.flag)
        joined = tuple(CodeGroup(own.special, own.name or "", own.joins) for own in saved.joined)
        fields = {**saved.common(), "edges": saved.edges(), "joined": joined}
        return cls(valid=valid, flag=flag, notation=notation, **fields)

    def _regular_labels(self) -> list[str]:
        if self.edges is None:
            return []
        ends = [*map(number_text, (self.valid[0], *self.edges, self.valid[1]))]
        labels = [f"[{low}, {high})" for low, high in pairwise(ends)]
        if self.valid[1] < math.inf:
            labels[-1] = f"{labels[-1][:-1]}]"
        for group in self.joined:
            labels[self.code_attributes[group.codes[0]]] += f" or {special_label(group)}"
        return labels

    def _locate(self, value: object) -> int:
        try:
            code = self.assign_one({self.name: float(value) if isinstance(value, bool) else value})
        except DataError:
            code = self.size
        if code == self.size:
            raise DataError(f"No attribute of the numeric column {self.name!r} holds {value!r}.")
        return code

    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]:
        if self.edges is None:
            return {}
        return {"edges": tuple(self.edges[run[0] - 1] for run in members[1:])}


@dataclass(frozen=True, kw_only=True)
class CategoryBins(Bins):
    """Groups of a column's categories. Letter case and padding do not tell categories apart.

    Parameters
    ----------
    name : str
        The column's name.
    special : tuple, optional
        Categories, or groups of them, that are each an attribute of their own and are never
        merged. `OTHER` among them holds every category that is not listed.
    missing : int, optional
        The number of the attribute that takes missing values. Without it they are unseen.
    groups : tuple of tuple of str
        The categories of each regular attribute.
    thin : bool, default False
        Whether too few training rows were in `OTHER` to say what such a value means. A `Policy`
        then refers those rows, and they are given no reason.
    """

    kind = "categorical"
    Saved = SavedCategories
    reads: ClassVar[Literal["text"]] = "text"

    groups: tuple[tuple[str, ...], ...]
    thin: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        keys = Counter(key_of(label) for label, _ in self._members())
        if repeated := [key for key, count in keys.items() if count > 1]:
            raise DataError(f"{self.name!r} lists {listing(repeated)} more than once.")
        if self.special.count(OTHER) > 1:
            raise DataError(f"{self.name!r} has more than one attribute for any other value.")
        if "" in keys or not all(self.groups):
            raise DataError(f"{self.name!r} has an empty group or category. Use lpscore.MISSING.")

    def _members(self) -> list[tuple[str, int]]:
        groups = (*self.groups, *(() if c is OTHER else as_group(c).codes for c in self.special))
        return [(label, code) for code, group in enumerate(groups) for label in group]

    @property
    def regular(self) -> int:
        return len(self.groups)

    @property
    def parts(self) -> tuple[Self]:
        return (self,)

    @cached_property
    def other(self) -> int | None:
        """The attribute of every category that is not listed, if there is one."""
        return self.regular + self.special.index(OTHER) if OTHER in self.special else None

    @property
    def unlisted_code(self) -> int:
        """The attribute number of a category that is not listed: that of `OTHER`, or `size`."""
        return self.size if self.other is None else self.other

    @cached_property
    def spellings(self) -> Spellings:
        """The tables in which the text of a category is looked up."""
        return Spellings.of(self._members())

    def _code_of(self, label: str) -> int:
        code = self.spellings.find(label.lower()) if label else self.missing_code
        return self.unlisted_code if code is None else code

    def assign(self, frame: pd.DataFrame) -> Ints:
        return self.assign_categories(as_categories(find_column(frame, self.name)))

    def holding(self, strangers: pd.DataFrame, is_rare: RareTest) -> Self:
        column = as_categories(find_column(strangers, self.name))
        found = sorted(zip(column.keys, column.labels, is_rare(column), strict=True))
        has_missing = "" in column.keys or bool((column.codes < 0).any())
        changes: dict[str, Any] = {}
        if common := {key: label for key, label, rare in found if key and not rare}:
            changes["groups"] = (*self.groups, tuple(common.values()))
        if any(key and rare for key, _, rare in found):
            changes["special"] = (*self.special, OTHER)
        return self._grown(has_missing, **changes)

    def assign_one(self, row: Mapping[str, Any]) -> int:
        value = row[self.name]
        return self.missing_code if is_missing_value(value) else self._code_of(label_of(value))

    def assign_categories(self, column: Categories) -> Ints:
        """Find the attribute of each row of a column that is already read as categories.

        Parameters
        ----------
        column : Categories
            The column's distinct values, and each row's place among them.

        Returns
        -------
        numpy.ndarray
            The attribute numbers.
        """
        codes = [*map(self._code_of, column.labels), self.missing_code]
        return np.array(codes, dtype=np.min_scalar_type(self.size)).take(column.codes)

    def branches(self, speller: Speller) -> list[Branch]:
        listed = among(self, {"": self.missing_code})
        for form, table in speller(self.spellings).items():
            listed += among(self, table, form)
        return [*listed, ((), self.unlisted_code)]

    def to_saved(self) -> SavedFields:
        attributes: list[dict[str, Any]] = [{"categories": list(group)} for group in self.groups]
        attributes += [{"other": True} if c is OTHER else _saved(c) for c in self.special]
        return {"thin": True} if self.thin else {}, attributes

    @classmethod
    def from_saved(cls, saved: SavedCategories, *parts: Bins) -> Self:
        groups = tuple(own.categories for own in saved.attributes if own.categories is not None)
        return cls(groups=groups, thin=bool(saved.thin), **saved.common())

    def _regular_labels(self) -> list[str]:
        return [", ".join(map(quoted_if_unclear, group)) for group in self.groups]

    def _locate(self, value: object) -> int:
        if value is OTHER and self.other is not None:
            return self.other
        # A misspelt name must not pass for one more rare value.
        if (code := self._code_of(label_of(value))) in (self.size, self.other):
            known = self.spellings.labels
            error = unknown_name(f"{self.name!r} has no category", label_of(value), known)
            raise error if self.other is None else DataError(f"{error} {_NAMING_RARE_VALUES}")
        return code

    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]:
        joined = (sorted(label for old in run for label in self.groups[old]) for run in members)
        return {"groups": tuple(map(tuple, joined))}


# The two ways to read a column, which `reads` tells apart. The exports know only these.
type ColumnBins = NumericBins | CategoryBins


def numbers_for(parts: Sequence[NumericBins], series: pd.Series[Any], truth: bool = True) -> Floats:
    """A column that several bins read, with the special words of them all."""
    words = [word for part in parts for word in part.words]
    return as_numbers(series, parts[0].notation, words, truth)


def _saved(entry: Any) -> dict[str, Any]:
    if not isinstance(entry, CodeGroup):
        return {"special": short(entry)}
    return ({"name": entry.name} if entry.name else {}) | {"special": [*map(short, entry.codes)]}


def special_code(value: object) -> float | str:
    """A numeric column's special code: a number if it is one, and else a word."""
    number = number_of(label_of(value))
    return label_of(value) if number is None else number


def valid_range(name: str, given: Any) -> tuple[float, float]:
    """(lowest, highest) as the user gave them, with None or an infinity for an open end."""
    ends = (None, None) if given is None else given
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise DataError(f"The valid range of {name!r} must be (lowest, highest); got {given!r}.")
    for end in (own for own in ends if own not in (None, math.inf, -math.inf)):
        check_number(f"Each end of the valid range of {name!r}", end, -math.inf)
    low, high = ends
    return -math.inf if low is None else float(low), math.inf if high is None else float(high)
