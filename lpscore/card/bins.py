"""Which attribute a value falls in.

Attributes are numbered: the regular ones, then special codes (of which "any other" is the last),
then missing if it stands alone.
The number after the last is for values that no attribute holds.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from lpscore.arrays import Flags, Ints
from lpscore.card.codes import CodeGroup, as_group
from lpscore.card.conditions import Branch, Speller
from lpscore.card.saved import SavedBins
from lpscore.data.columns import Categories
from lpscore.data.values import (
    OTHER,
    is_missing_value,
    label_of,
)
from lpscore.errors import DataError

if TYPE_CHECKING:
    from lpscore.card.column_bins import ColumnBins

# Which of a column's values too few applicants have for a card to list them.
type RareTest = Callable[[Categories], Flags]
# What one kind of bins writes to a file: its own fields, and those of each attribute in order.
type SavedFields = tuple[dict[str, Any], list[dict[str, Any]]]
# Each class of bins by its `kind`. A class enters itself when it is defined.
KINDS: dict[str, type[Bins]] = {}


@dataclass(frozen=True, kw_only=True)
class Bins(ABC):
    """The attributes of one characteristic, and the rule that puts each row in one of them.

    Attributes are numbered from 0: first the regular ones, then the special codes, and then
    missing if it stands alone. The number after the last, `size`, is for unseen values, which no
    attribute holds. Bins have no points; a `Characteristic` adds those.

    Parameters
    ----------
    name : str
        The characteristic's name.
    special : tuple, optional
        Values, or groups of them, that are each an attribute of their own.
    missing : int, optional
        The number of the attribute that takes missing values. Without it they are unseen.

    Attributes
    ----------
    kind : str
        The class's name in a saved file, where it is the field `type`.
    Saved : type
        The schema against which the class's entry in a saved file is checked.
    """

    kind: ClassVar[str]
    Saved: ClassVar[type[SavedBins]] = SavedBins
    # Whether its points only correct those of other characteristics. Its own bad rates then say
    # nothing of their sign or order.
    is_correction: ClassVar[bool] = False

    name: str
    special: tuple[Any, ...] = ()
    missing: int | None = None

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __post_init__(self) -> None:
        if self.missing is not None and not 0 <= self.missing <= self.regular + len(self.special):
            raise DataError(f"{self.name!r} sends missing values to an attribute that it lacks.")

    @property
    @abstractmethod
    def regular(self) -> int:
        """The number of attributes that hold ordinary values."""

    @abstractmethod
    def assign(self, frame: pd.DataFrame) -> Ints:
        """Find the attribute of each row.

        Parameters
        ----------
        frame : pandas.DataFrame
            The rows, with the columns that these bins read.

        Returns
        -------
        numpy.ndarray
            Each row's attribute number, which is `size` for an unseen value.
        """

    @abstractmethod
    def assign_one(self, row: Mapping[str, Any]) -> int:
        """Find the attribute of one row, without the cost of making a frame.

        Parameters
        ----------
        row : mapping
            The row's values, by column name.

        Returns
        -------
        int
            The attribute's number, which is `size` for an unseen value.
        """

    @abstractmethod
    def branches(self, speller: Speller) -> list[Branch]:
        """State the conditions that decide a row's attribute. The exports are written from these.

        Parameters
        ----------
        speller : callable
            Gives the spellings under which the target engine looks up a column's categories.

        Returns
        -------
        list of (tuple of Condition, int)
            Conditions and an attribute number. A row is in the attribute of the first entry
            whose conditions all hold, and the last entry has none.
        """

    @abstractmethod
    def to_saved(self) -> SavedFields:
        """Give the fields that this kind of bins writes to a file.

        The name, the type, the parts, the mark of missing and the points are added by the caller.

        Returns
        -------
        details : dict
            The fields of the bins as a whole.
        attributes : list of dict
            The fields of each attribute, in order. Last attributes that have none may be left out.
        """

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Any, *parts: Bins) -> Self:
        """Make the bins that a file describes.

        Parameters
        ----------
        saved : SavedBins
            The fields from the file, already checked against the class's `Saved`.
        *parts : Bins
            The bins of each column, for a kind that combines columns.

        Returns
        -------
        Bins
            Bins equal to those that were saved.
        """

    def holding(self, strangers: pd.DataFrame, is_rare: RareTest) -> Self:
        """Add attributes for rows that these bins do not hold yet.

        Parameters
        ----------
        strangers : pandas.DataFrame
            The rows whose values are unseen.
        is_rare : callable
            Says which of a column's categories too few applicants have for a card to list them.

        Returns
        -------
        Bins
            New bins that hold those rows too.

        Raises
        ------
        DataError
            If this kind of bins cannot hold them.
        """
        raise DataError(f"The data has values that the bins of {self.name!r} lack. Bin it afresh.")

    def _grown(self, has_missing: bool, **changes: Any) -> Self:
        """With `changes` that add attributes, and with one for missing values if there are any."""
        grown = replace(self, missing=None, **changes)
        if self.missing is None or self.missing == self.regular + len(self.special):
            is_needed = has_missing or self.missing is not None
            return replace(grown, missing=grown.size if is_needed else None)
        shift = (grown.regular - self.regular) * (self.missing >= self.regular)
        return replace(grown, missing=self.missing + shift)

    @abstractmethod
    def _regular_labels(self) -> list[str]: ...

    @abstractmethod
    def _locate(self, value: object) -> int: ...

    @abstractmethod
    def _joined(self, members: Sequence[Sequence[int]]) -> dict[str, Any]: ...

    @property
    @abstractmethod
    def parts(self) -> tuple[ColumnBins, ...]:
        """The bins of each column that is read. The bins of one column are their own only part."""

    @property
    def grid(self) -> Ints:
        """The attribute number for each combination of the parts' attribute numbers."""
        return np.arange(self.size + 1)

    @property
    def size(self) -> int:
        """The number of attributes, which is also the number that stands for an unseen value."""
        named = self.regular + len(self.special)
        return named + (self.missing == named)

    @property
    def ordinary(self) -> list[int]:
        """The attributes that a row can reach without a special code or a missing value."""
        return list(range(self.regular))

    @property
    def has_intervals(self) -> bool:
        """Whether the regular attributes are the intervals of a number, in rising order."""
        return False

    @property
    def neutral(self) -> int | None:
        """The attribute that a fit holds at 0 points, if it is not to centre them."""
        return None

    def rises(self, column: str) -> list[tuple[int, int]]:
        """List the moves between attributes that a rise in one column's amount can cause.

        Parameters
        ----------
        column : str
            The column's name, as these bins spell it.

        Returns
        -------
        list of (int, int)
            The attribute numbers before and after. Longer rises are chains of these.
        """
        moves = set[tuple[int, int]]()
        for axis, part in enumerate(self.parts):
            if part.name == column and part.has_intervals:
                by_interval = np.moveaxis(self.grid, axis, 0)[: part.regular]
                before, after = by_interval[:-1].ravel(), by_interval[1:].ravel()
                moves |= set(zip(before.tolist(), after.tolist(), strict=True))
        return sorted(move for move in moves if move[0] != move[1] and self.size not in move)

    @property
    def idle(self) -> int | None:
        """The attribute of rows to which the characteristic does not apply, if there is one."""
        return None

    @property
    def other(self) -> int | None:
        """The attribute of every category that is not listed, if there is one."""
        return None

    @cached_property
    def unproven(self) -> list[int]:
        """The attributes whose points are a guess: unseen values, and a thin "any other"."""
        is_thin = getattr(self.parts[-1], "thin", False)
        return [self.size, self.other] if is_thin and self.other is not None else [self.size]

    @property
    def missing_code(self) -> int:
        """The number of the attribute that takes missing values, or `size` if none does."""
        return self.size if self.missing is None else self.missing

    def labels(self) -> list[str]:
        """Word each attribute as a card prints it.

        Returns
        -------
        list of str
            The labels, in the order of the attributes' numbers.
        """
        labels = [*self._regular_labels(), *map(special_label, self.special)]
        if self.missing == len(labels):
            labels.append("missing")
        elif self.missing is not None:
            labels[self.missing] += " or missing"
        return labels

    def locate(self, value: object) -> int:
        """Find the attribute that holds a value.

        Parameters
        ----------
        value : object
            A value of the column, `MISSING` or `OTHER`. For bins that combine columns, give a
            tuple with a value for each.

        Returns
        -------
        int
            The attribute's number.

        Raises
        ------
        DataError
            If no attribute holds the value.
        """
        if not is_missing_value(value):
            return self._locate(as_group(value).codes[0])
        if self.missing is None:
            raise DataError(f"{self.name!r} has no attribute for missing values: none was seen.")
        return self.missing

    def regrouped(self, members: Sequence[Sequence[int]]) -> tuple[Self, Ints]:
        """Merge regular attributes.

        Parameters
        ----------
        members : sequence of sequence of int
            For each new regular attribute, the numbers of the old ones that it takes in.

        Returns
        -------
        bins : Bins
            The merged bins.
        renumbered : numpy.ndarray
            The new number of each old attribute.
        """
        renumbered = np.arange(self.size) - (self.regular - len(members))
        for new, old in enumerate(members):
            renumbered[list(old)] = new
        missing = None if self.missing is None else int(renumbered[self.missing])
        return replace(self, missing=missing, **self._joined(members)), renumbered


def quoted_if_unclear(category: str) -> str:
    is_unclear = "," in category or category in ("missing", OTHER.value)
    return f'"{category}"' if is_unclear else category


def special_label(entry: Any) -> str:
    if not isinstance(entry, CodeGroup):
        return OTHER.value if entry is OTHER else f"special {label_of(entry)}"
    codes = ", ".join(quoted_if_unclear(label_of(code)) for code in entry.codes)
    return f"{entry.name} (special {codes})" if entry.name else f"special {codes}"
