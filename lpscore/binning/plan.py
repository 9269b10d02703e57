"""What the user, the rules and the binner ask of one column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lpscore.card.bins import Bins
from lpscore.card.codes import as_group, respelt
from lpscore.card.column_bins import special_code
from lpscore.card.derived import DerivedBins, Operator
from lpscore.data.columns import Column, as_categories, as_numbers
from lpscore.data.kinds import read_column
from lpscore.data.notation import Notation
from lpscore.data.values import label_of, number_of, stand_in
from lpscore.errors import DataError


@dataclass(frozen=True, kw_only=True)
class ColumnPlan:
    """What the user said of one column. `named` columns are never taken for identifiers.

    Rules may add a `trend`, a `ranking` of categories, values that they have `mentioned`, `given`
    bins, or an attribute for missing values. A binner may ask that it `lists_all` categories, or
    that edges be cut `by_population`. `cell_edges`, `notation` and `flag` may have been settled
    beforehand, and with them the undeclared codes that were `found`.

    A column with a `formula` is computed from two others, as the bins `derived` do it.

    `special` has bare codes and groups. If it is `for_all` columns, those that do not occur in this
    one get no attribute.
    """

    name: str
    special: Sequence[Any] = ()
    for_all: bool = False
    finds_codes: bool = True
    found: tuple[float, ...] = ()
    fixed: Sequence[Any] | None = None
    order: Sequence[Any] | None = None
    categorical: bool = False
    numeric: bool = False
    valid: tuple[float, float] = (-np.inf, np.inf)
    named: bool = False
    mentioned: Sequence[Any] = ()
    lists_all: bool = False
    by_population: bool = False
    trend: str | None = None
    ranking: Sequence[Any] | None = None
    given: Bins | None = None
    keep_missing: bool = False
    left_out: str | None = None
    crossed: tuple[ColumnPlan, ColumnPlan] | None = None
    formula: tuple[str, Operator, str] | None = None
    derived: DerivedBins | None = None
    cell_edges: tuple[float, ...] | None = None
    notation: Notation | None = None
    flag: bool | None = None
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def is_computed(self) -> bool:
        return self.formula is not None or isinstance(self.given, DerivedBins)

    @property
    def is_coded(self) -> bool:
        """Whether the user said or implied that it holds categories, even if they are numbers."""
        grouped = any(isinstance(group, list | tuple | set) for group in self.fixed or ())
        return self.categorical or self.order is not None or grouped

    @property
    def has_fixed_edges(self) -> bool:
        return bool(self.fixed) and not self.is_coded

    @property
    def is_numeric(self) -> bool:
        """Whether the user said or implied that it holds numbers."""
        return self.numeric or self.has_fixed_edges or self.valid != (-np.inf, np.inf)

    @property
    def seeks_codes(self) -> bool:
        """Whether to look for undeclared codes. Edges placed by hand may allow for them already."""
        is_cut = self.fixed is not None or self.cell_edges is not None or "keep" in self.extra
        return self.finds_codes and not is_cut

    @property
    def special_entries(self) -> list[Any]:
        """The codes and groups of a numeric column: the numbers, then the words."""
        entries = dict.fromkeys(respelt(own, special_code) for own in (*self.special, *self.found))
        first = {own: as_group(own).codes[0] for own in entries}
        return sorted(entries, key=lambda own: (isinstance(first[own], str), first[own]))

    @property
    def special_codes(self) -> tuple[float | str, ...]:
        """The same, code by code."""
        codes = tuple(code for own in self.special_entries for code in as_group(own).codes)
        if any(code != code for code in codes):
            raise DataError(
                f"Missing values of {self.name!r} have their own attribute; do not list them."
            )
        return codes

    @property
    def special_words(self) -> list[str]:
        codes = (special_code(code) for own in self.special for code in as_group(own).codes)
        return [code for code in codes if isinstance(code, str)]

    def read(self, series: pd.Series[Any]) -> tuple[Column, Notation | None]:
        """The column as numbers or categories, as this plan and its contents say."""
        if self.cell_edges is not None:
            return as_numbers(series, words=self.special_words), self.notation
        if self.is_coded:
            return as_categories(series), None
        return read_column(series, self.special_words, self.is_numeric)


def listed_numbers(listed: Sequence[Any], what: str) -> tuple[float, ...]:
    numbers = [number_of(label_of(value)) for value in listed]
    for value, number in zip(listed, numbers, strict=True):
        if number is None or np.isnan(number):
            raise DataError(f"{what} must be numbers, as the column is; got {value!r}.")
    return tuple(number for number in numbers if number is not None)


def special_numbers(plan: ColumnPlan) -> tuple[float, ...]:
    return tuple(map(stand_in, plan.special_codes))


def fixed_edges(plan: ColumnPlan) -> tuple[float, ...]:
    listed = () if plan.fixed is None else plan.fixed
    return listed_numbers(listed, f"The fixed edges of {plan.name!r}")
