"""Attributes made of pairs of attributes from two columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lpscore.arrays import Ints
from lpscore.card.bins import Bins, RareTest
from lpscore.errors import DataError

Cell = tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class CrossedBins(Bins):
    """Groups of cells. A cell is an attribute number of `first` and one of `second`.

    In a segmented card the groups lie in the one attribute `only` of `first`, and a last attribute
    holds all other rows. With `or_unseen`, values that `first` lacks count as in `only`.
    """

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
    def idle(self) -> int | None:
        return None if self.only is None else self.regular

    @cached_property
    def other(self) -> int | None:
        alone = ((self.only, self.second.other),)
        return next((code for code, group in enumerate(self.groups) if group == alone), None)

    @property
    def parts(self) -> tuple[Bins, ...]:
        return self.first, self.second

    @cached_property
    def grid(self) -> Ints:
        """The attribute of each cell, with a last row and column for unseen values."""
        grid = np.full(
            (self.first.size + 1, self.second.size + 1), self.size, np.min_scalar_type(self.size)
        )
        if self.only is not None:
            grid[np.arange(len(grid)) != self.only] = self.regular
        for code, group in enumerate(self.groups):
            grid[tuple(zip(*group, strict=True))] = code
        if self.or_unseen:
            grid[-1] = grid[self.only or 0]
        return grid

    def assign(self, frame: pd.DataFrame) -> Ints:
        return self.grid[self.first.assign(frame), self.second.assign(frame)]

    def assign_one(self, row: Any) -> int:
        return int(self.grid[self.first.assign_one(row), self.second.assign_one(row)])

    def holding(self, strangers: pd.DataFrame, is_rare: RareTest) -> Self:
        for part in self.parts:
            if (part.assign(strangers) == part.size).any():
                raise DataError(
                    f"{part.name!r} has values that the bins of {self.name!r} lack. Bin it afresh."
                )
        cells = zip(
            self.first.assign(strangers).tolist(),
            self.second.assign(strangers).tolist(),
            strict=True,
        )
        return replace(self, groups=(*self.groups, tuple(sorted(set(cells)))))

    def _regular_labels(self) -> list[str]:
        first, second = self.first.labels(), self.second.labels()
        if self.only is not None:
            return [
                *("; ".join(second[j] for _, j in group) for group in self.groups),
                "other segments",
            ]
        return ["; ".join(f"{first[i]} & {second[j]}" for i, j in group) for group in self.groups]

    def _locate(self, value: object) -> int:
        if not isinstance(value, tuple | list) or len(value) != 2:
            raise DataError(
                f"An attribute of {self.name!r} is named by a pair of values; got {value!r}."
            )
        if (
            code := int(self.grid[self.first.locate(value[0]), self.second.locate(value[1])])
        ) == self.size:
            raise DataError(f"No attribute of {self.name!r} holds {value!r}.")
        return code

    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]:
        joined = (sorted(cell for old in run for cell in self.groups[old]) for run in members)
        return {"groups": tuple(map(tuple, joined))}
