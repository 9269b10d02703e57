"""Which attribute a value falls in.

Attributes are numbered: the regular ones, then special codes, then missing if it stands alone.
The number after the last is for values that no attribute holds.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.data.columns import Categories, as_categories, as_numbers
from lpscore.data.frames import find_column
from lpscore.data.values import is_gap, key_of, label_of, number_of, number_text, retyped_key
from lpscore.errors import DataError, listing, unknown_name
from lpscore.threads import blocks

# Up to here, comparing with every edge beats a binary search.
_FEW_EDGES = 64


@dataclass(frozen=True, kw_only=True)
class Bins(ABC):
    """A characteristic's attributes. `missing` is the one that takes gaps, if any does."""

    name: str
    special: tuple[Any, ...] = ()
    missing: int | None = None

    def __post_init__(self) -> None:
        if self.missing is not None and not 0 <= self.missing <= self.regular + len(self.special):
            raise DataError(f"{self.name!r} sends missing values to an attribute that it lacks.")

    @property
    @abstractmethod
    def regular(self) -> int:
        """How many attributes hold ordinary values."""

    @abstractmethod
    def assign(self, frame: pd.DataFrame) -> Ints:
        """Each row's attribute."""

    @abstractmethod
    def assign_one(self, row: Mapping[str, Any]) -> int:
        """One row's attribute, without the cost of a frame."""

    @abstractmethod
    def holding(self, strangers: pd.DataFrame) -> Self:
        """These bins with further attributes for rows that none holds."""

    def _grown(self, gaps: bool, **changes: Any) -> Self:
        """With one more regular attribute if there are `changes`, and one for `gaps`."""
        missing = self.size if self.missing is None and gaps else self.missing
        if changes and missing is not None and missing >= self.regular:
            missing += 1
        return replace(self, missing=missing, **changes)

    @abstractmethod
    def _regular_labels(self) -> list[str]: ...

    @abstractmethod
    def _locate(self, value: object) -> int: ...

    @abstractmethod
    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]: ...

    @property
    def parts(self) -> "tuple[Bins, ...]":
        """The bins of each column that is read."""
        return (self,)

    @property
    def size(self) -> int:
        """How many attributes there are."""
        named = self.regular + len(self.special)
        return named + (self.missing == named)

    @property
    def idle(self) -> int | None:
        """The attribute of rows to which the characteristic does not apply, if there is one."""
        return None

    @property
    def gap_code(self) -> int:
        """Where a missing value goes."""
        return self.size if self.missing is None else self.missing

    def labels(self) -> list[str]:
        """Each attribute as it is printed."""
        labels = self._regular_labels() + [f"special {label_of(code)}" for code in self.special]
        if self.missing == len(labels):
            labels.append("missing")
        elif self.missing is not None:
            labels[self.missing] += " or missing"
        return labels

    def locate(self, value: object) -> int:
        """The attribute that holds a value; an error if none does."""
        if not is_gap(value):
            return self._locate(value)
        if self.missing is None:
            raise DataError(f"{self.name!r} has no attribute for missing values: none was seen.")
        return self.missing

    def regrouped(self, members: Sequence[Sequence[int]]) -> tuple[Self, Ints]:
        """Join regular attributes as listed. Also gives the new number of each old attribute."""
        renumbered = np.arange(self.size) - (self.regular - len(members))
        for new, old in enumerate(members):
            renumbered[list(old)] = new
        missing = None if self.missing is None else int(renumbered[self.missing])
        return replace(self, missing=missing, **self._joined(members)), renumbered


@dataclass(frozen=True, kw_only=True)
class NumericBins(Bins):
    """Intervals `[low, high)` between `edges`. With `edges` None there are no intervals."""

    edges: tuple[float, ...] | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(a < b for a, b in pairwise((-math.inf, *(self.edges or ()), math.inf))):
            raise DataError(
                f"The edges of {self.name!r} must be finite, rising and not repeated; "
                f"got {listing(self.edges or (), 20)}."
            )
        if len(set(self.special)) < len(self.special) or not all(map(math.isfinite, self.special)):
            raise DataError(f"The special codes of {self.name!r} must be finite and not repeated.")

    @property
    def regular(self) -> int:
        return 0 if self.edges is None else len(self.edges) + 1

    def assign(self, frame: pd.DataFrame) -> Ints:
        return self.assign_numbers(as_numbers(find_column(frame, self.name)))

    def holding(self, strangers: pd.DataFrame) -> Self:
        gaps = np.isnan(as_numbers(find_column(strangers, self.name)))
        return self._grown(bool(gaps.any()), **({} if gaps.all() else {"edges": ()}))

    def assign_one(self, row: Mapping[str, Any]) -> int:
        value = row[self.name]
        if type(value) not in (float, int):
            if is_gap(value):
                return self.gap_code
            # Only a whole column knows its precision and how to word an error.
            if isinstance(value, np.float32) or (value := number_of(label_of(value))) is None:
                return int(self.assign(pd.DataFrame({self.name: [row[self.name]]}))[0])
        if value != value:
            return self.gap_code
        if value in self.special:
            return self.regular + self.special.index(value)
        return self.size if self.edges is None else bisect_right(self.edges, value)

    def assign_numbers(self, values: Floats) -> Ints:
        """Each number's attribute, comparing in the precision that the numbers came in."""
        edges = np.array(self.edges or (), dtype=values.dtype)
        first = self.size if self.edges is None else 0
        codes = np.full(len(values), first, dtype=np.min_scalar_type(self.size))
        for block in blocks(len(values)):
            part, found = np.ascontiguousarray(values[block]), codes[block]
            if len(edges) > _FEW_EDGES:
                found[:] = np.searchsorted(edges, part, side="right")
            else:
                for edge in edges:
                    found += (part >= edge).view(np.uint8)
            for position, code in enumerate(self.special, start=self.regular):
                found[np.flatnonzero(part == values.dtype.type(code))] = position
            found[np.flatnonzero(np.isnan(part))] = self.gap_code
        return codes

    def _regular_labels(self) -> list[str]:
        if self.edges is None:
            return []
        ends = ["-inf", *map(number_text, self.edges), "inf"]
        return [f"[{low}, {high})" for low, high in pairwise(ends)]

    def _locate(self, value: object) -> int:
        number = float(value) if isinstance(value, bool) else number_of(label_of(value))
        code = self.size if number is None else int(self.assign_numbers(np.array([number]))[0])
        if code == self.size:
            raise DataError(f"No attribute of the numeric column {self.name!r} holds {value!r}.")
        return code

    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]:
        if self.edges is None:
            return {}
        return {"edges": tuple(self.edges[run[0] - 1] for run in members[1:])}


@dataclass(frozen=True, kw_only=True)
class CategoryBins(Bins):
    """Groups of categories. Letter case and padding do not tell categories apart."""

    groups: tuple[tuple[str, ...], ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        keys = Counter(key_of(label) for label, _ in self._members())
        if repeated := [key for key, count in keys.items() if count > 1]:
            raise DataError(f"{self.name!r} lists {listing(repeated)} more than once.")
        if "" in keys or not all(self.groups):
            raise DataError(f"{self.name!r} has an empty group or category. Use lpscore.MISSING.")

    def _members(self) -> list[tuple[str, int]]:
        groups = (*self.groups, *((code,) for code in self.special))
        return [(label, code) for code, group in enumerate(groups) for label in group]

    @property
    def regular(self) -> int:
        return len(self.groups)

    @cached_property
    def lookup(self) -> dict[str, int]:
        """The attribute of each key, of the numbers that padded codes turn into, and of a blank."""
        exact = {key_of(label): code for label, code in self._members()}
        retyped = [(plain, code) for key, code in exact.items() if (plain := retyped_key(key))]
        claims = Counter(plain for plain, _ in retyped)
        unambiguous = {plain: code for plain, code in retyped if claims[plain] == 1}
        return unambiguous | exact | {"": self.gap_code}

    def _code_of(self, key: str) -> int:
        code = self.lookup.get(key)
        return self.lookup.get(retyped_key(key) or key, self.size) if code is None else code

    def assign(self, frame: pd.DataFrame) -> Ints:
        return self.assign_categories(as_categories(find_column(frame, self.name)))

    def holding(self, strangers: pd.DataFrame) -> Self:
        column = as_categories(find_column(strangers, self.name))
        new = dict(sorted(zip(column.keys, column.labels, strict=True)))
        gaps = new.pop("", None) is not None or bool((column.codes < 0).any())
        return self._grown(gaps, **({"groups": (*self.groups, tuple(new.values()))} if new else {}))

    def assign_one(self, row: Mapping[str, Any]) -> int:
        value = row[self.name]
        return self.gap_code if is_gap(value) else self._code_of(key_of(value))

    def assign_categories(self, column: Categories) -> Ints:
        """Each category's attribute."""
        codes = [*map(self._code_of, column.keys), self.gap_code]
        return np.array(codes, dtype=np.min_scalar_type(self.size)).take(column.codes)

    def _regular_labels(self) -> list[str]:
        return [", ".join(map(_quoted_if_unclear, group)) for group in self.groups]

    def _locate(self, value: object) -> int:
        if (code := self._code_of(key_of(value))) == self.size:
            known = [label for label, _ in self._members()]
            raise unknown_name(f"{self.name!r} has no category", label_of(value), known)
        return code

    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]:
        joined = (sorted(label for old in run for label in self.groups[old]) for run in members)
        return {"groups": tuple(map(tuple, joined))}


def _quoted_if_unclear(category: str) -> str:
    return f'"{category}"' if "," in category or category == "missing" else category
