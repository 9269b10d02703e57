"""Characteristics whose attributes are combinations of the attributes of columns."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lpscore.arrays import Ints
from lpscore.card.bins import Bins, RareTest, SavedFields
from lpscore.card.column_bins import ColumnBins
from lpscore.card.conditions import Branch, Speller
from lpscore.card.saved import SavedAttribute, SavedBins
from lpscore.errors import DataError

Cell = tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class CombinedBins(Bins):
    """The base class of bins whose attribute follows from the attributes of their `parts`.

    A new kind is a frozen dataclass that derives from this one. It sets `kind`, and `Saved` if it
    has fields to save. It defines `parts`, `regular`, `grid`, `_regular_labels`, `to_saved` and
    `from_saved`. Scoring, printing, files, test rows and every export then work from those,
    and a binner takes such bins in `given`.

    Parameters
    ----------
    name : str
        The characteristic's name.

    Notes
    -----
    A file can be loaded only once its kinds are defined. Those in this module always are.
    """

    @property
    @abstractmethod
    def grid(self) -> Ints:
        """The attribute number for each combination of the parts' attribute numbers.

        It has an axis of length `part.size + 1` for each part, whose last place is for that
        part's unseen values. A combination that no attribute holds has the number `size`.
        """

    @property
    def ordinary(self) -> list[int]:
        return self._held_in(*(slice(part.regular) for part in self.parts))

    def _held_in(self, *cells: int | slice) -> list[int]:
        return [code for code in np.unique(self.grid[cells]).tolist() if code != self.size]

    def assign(self, frame: pd.DataFrame) -> Ints:
        codes: Ints = self.grid[tuple(part.assign(frame) for part in self.parts)]
        # A fit packs codes as small unsigned integers, whatever type a subclass gave its grid.
        return codes.astype(np.min_scalar_type(self.size), copy=False)

    def assign_one(self, row: Mapping[str, Any]) -> int:
        # A comprehension here would slow the scoring of one row measurably.
        cell: tuple[int, ...] = ()
        for part in self.parts:
            cell += (part.assign_one(row),)
        return self.grid.item(cell)

    def branches(self, speller: Speller) -> list[Branch]:
        return _nested(self.grid, *(part.branches(speller) for part in self.parts))

    def _locate(self, value: object) -> int:
        if not isinstance(value, tuple | list) or len(value) != len(self.parts):
            raise DataError(
                f"An attribute of {self.name!r} is named by a value for each of "
                f"{[part.name for part in self.parts]}; got {value!r}."
            )
        cell = tuple(part.locate(own) for part, own in zip(self.parts, value, strict=True))
        if self.grid[cell] == self.size:
            raise DataError(f"No attribute of {self.name!r} holds {value!r}.")
        return int(self.grid[cell])

    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]:
        if [list(run) for run in members] != [[code] for code in range(self.regular)]:
            raise DataError(f"The attributes of {self.name!r} cannot be merged.")
        return {}


def _nested(grid: Ints, first: list[Branch], *others: list[Branch]) -> list[Branch]:
    """Each branch of the first part, split by the other parts' branches where these matter."""
    listed: list[Branch] = []
    for conditions, code in first:
        if grid[code].min() == grid[code].max():
            listed.append((conditions, int(grid[code].min())))
        else:
            listed += [(conditions + more, found) for more, found in _nested(grid[code], *others)]
    return listed


class _SavedCells(SavedAttribute, kw_only=True):
    cells: tuple[Cell, ...]


class _SavedCross(SavedBins, kw_only=True):
    parts: tuple[Any, Any]
    attributes: Sequence[_SavedCells]
    only: int | None = None
    or_unseen: bool | None = None


@dataclass(frozen=True, kw_only=True)
class CrossedBins(CombinedBins):
    """Groups of cells, where a cell is one attribute of each of two columns.

    Parameters
    ----------
    name : str
        The characteristic's name.
    first, second : Bins
        The bins of the two columns.
    groups : tuple of tuple of (int, int)
        The cells of each attribute. A cell is an attribute number of `first` and one of `second`.
    only : int, optional
        In a segmented card, the one attribute of `first` in which all the groups lie. A last
        attribute then holds the rows of all other segments.
    or_unseen : bool, default False
        Whether values that `first` has never seen count as being in the segment `only`.
    """

    kind = "crossed"
    Saved = _SavedCross

    first: Bins
    second: Bins
    groups: tuple[tuple[Cell, ...], ...]
    only: int | None = None
    or_unseen: bool = False

    def __post_init__(self) -> None:
        cells = [cell for group in self.groups for cell in group]
        inside = all(0 <= i < self.first.size and 0 <= j < self.second.size for i, j in cells)
        inside &= self.only is None or {i for i, _ in cells} == {self.only}
        if not inside or len(set(cells)) < len(cells) or not all(self.groups):
            raise DataError(f"{self.name!r} lists a cell twice, or one that its columns lack.")

    @property
    def regular(self) -> int:
        return len(self.groups)

    @property
    def size(self) -> int:
        return self.regular + (self.only is not None)

    @property
    def ordinary(self) -> list[int]:
        # A segment may itself be a special code.
        first = slice(self.first.regular) if self.only is None else self.only
        return self._held_in(first, slice(self.second.regular))

    @property
    def idle(self) -> int | None:
        return None if self.only is None else self.regular

    @cached_property
    def other(self) -> int | None:
        """In a segmented card, the attribute of the segment's unlisted categories, if any."""
        alone = ((self.only, self.second.other),)
        return next((code for code, group in enumerate(self.groups) if group == alone), None)

    @cached_property
    def parts(self) -> tuple[ColumnBins, ...]:
        """The bins of the two columns."""
        return self.first.parts + self.second.parts

    @cached_property
    def grid(self) -> Ints:
        """The attribute number of each cell, with a last row and column for unseen values."""
        shape = self.first.size + 1, self.second.size + 1
        grid = np.full(shape, self.size, np.min_scalar_type(self.size))
        if self.only is not None:
            grid[np.arange(len(grid)) != self.only] = self.regular
        for code, group in enumerate(self.groups):
            grid[tuple(zip(*group, strict=True))] = code
        if self.or_unseen:
            grid[-1] = grid[self.only or 0]
        return grid

    def holding(self, strangers: pd.DataFrame, is_rare: RareTest) -> Self:
        codes = [part.assign(strangers).tolist() for part in self.parts]
        for part, found in zip(self.parts, codes, strict=True):
            if part.size in found:
                raise DataError(
                    f"{part.name!r} has values that the bins of {self.name!r} lack. Bin it afresh."
                )
        return replace(self, groups=(*self.groups, tuple(sorted(set(zip(*codes, strict=True))))))

    def to_saved(self) -> SavedFields:
        details = {"only": self.only} | ({"or_unseen": True} if self.or_unseen else {})
        groups = self.groups if self.only is None else (*self.groups, ())
        return details, [{"cells": group} for group in groups]

    @classmethod
    def from_saved(cls, saved: _SavedCross, *parts: Bins) -> Self:
        groups = [attribute.cells for attribute in saved.attributes]
        if saved.only is not None and (not groups or groups.pop()):
            raise DataError(f"{saved.name!r} has 'only', so its last attribute must have no cells.")
        return cls(
            name=saved.name,
            first=parts[0],
            second=parts[1],
            groups=tuple(groups),
            only=saved.only,
            or_unseen=bool(saved.or_unseen),
        )

    def _regular_labels(self) -> list[str]:
        first, second = self.first.labels(), self.second.labels()
        if self.only is not None:
            own = ["; ".join(second[j] for _, j in group) for group in self.groups]
            return [*own, "other segments"]
        return ["; ".join(f"{first[i]} & {second[j]}" for i, j in group) for group in self.groups]

    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]:
        joined = (sorted(cell for old in run for cell in self.groups[old]) for run in members)
        return {"groups": tuple(map(tuple, joined))}
