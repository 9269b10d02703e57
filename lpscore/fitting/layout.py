"""Which variable holds which points, and the centring that ties them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats, Ints
from lpscore.binning.binned import BinnedColumn
from lpscore.solvers.kinks import Kinks


@dataclass(frozen=True)
class Layout:
    """Variable 0 is the base, and each column's attributes follow in turn.

    `references` gives the attribute that scores zero, where that is not the average applicant.
    `levels` gives the points of that attribute or applicant, where they are not zero.
    """

    columns: Sequence[BinnedColumn]
    references: Mapping[str, int] = field(default_factory=dict)
    levels: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def sizes(self) -> list[int]:
        return [column.bins.size for column in self.columns]

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([1, *self.sizes]).tolist()
        return [slice(end - size, end) for end, size in zip(ends[1:], self.sizes, strict=True)]

    @property
    def width(self) -> int:
        return 1 + sum(self.sizes)

    @cached_property
    def owner(self) -> Ints:
        """The characteristic of each variable after the base."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def woe(self) -> Floats:
        """Each variable's WoE; the base has 0."""
        return np.concatenate([[0], *(column.woe for column in self.columns)])

    @cached_property
    def shares(self) -> sparse.csr_array:
        """Turns variables into each characteristic's points for the average applicant."""
        return self._by_characteristic([column.shares for column in self.columns])

    @cached_property
    def zeros(self) -> sparse.csr_array:
        """Turns variables into what is held at zero: the average, or the reference attribute."""
        return self._by_characteristic(
            [
                np.eye(c.bins.size)[self.references[c.name]]
                if c.name in self.references
                else c.shares
                for c in self.columns
            ]
        )

    @cached_property
    def levels_array(self) -> Floats:
        return np.array(
            [self.levels.get(c.name, 0) for c in self.columns],
            float,
        )

    def _by_characteristic(self, parts: list[Floats]) -> sparse.csr_array:
        cells = (self.owner, np.arange(1, self.width))
        return sparse.csr_array(
            (np.concatenate([[], *parts]), cells), (len(self.sizes), self.width)
        )

    def centred(self, x: Floats, whole: bool) -> Floats:
        """The same scores with each characteristic at its zero. Takes a card on each line too."""
        shifts = (self.zeros @ x[..., : self.width].T).T - self.levels_array
        shifts = np.rint(shifts) if whole else shifts
        moved = x.copy()
        moved[..., 1 : self.width] -= shifts[..., self.owner]
        moved[..., 0] += shifts.sum(axis=-1)
        return moved

    def centring(self, leeway: float) -> Kinks:
        """Each characteristic's mean is within `leeway` of zero, or its reference is zero."""
        limit = np.array([0.0 if c.name in self.references else leeway for c in self.columns])
        return Kinks.limits(self.zeros, self.levels_array - limit, self.levels_array + limit)
