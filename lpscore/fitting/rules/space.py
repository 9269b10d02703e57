"""The cards that rules speak of."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lpscore.arrays import Flags, Floats, Ints
from lpscore.binning.binned import BinnedColumn, Binning
from lpscore.data.dask_sample import AnySample
from lpscore.data.frames import find_name
from lpscore.errors import DataError
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.layout import Layout
from lpscore.memo import Remembers

# Points that differ by less are equal.
TOLERANCE = 1e-6
# With real-valued points, the least difference that counts as having points.
_LEAST_REAL = 0.01


@dataclass(frozen=True)
class Space(Remembers):
    """One fit's variables and rows. `step` is the points in one unit of a variable."""

    sample: AnySample
    binning: Binning
    rows: AllRows
    layout: Layout
    step: float
    whole: bool

    @cached_property
    def positions(self) -> Mapping[str, int]:
        return {column.name: at for at, column in enumerate(self.layout.columns)}

    @property
    def least(self) -> float:
        """The smallest difference between variables that shows on a card."""
        return 1.0 if self.whole else _LEAST_REAL

    def in_steps(self, limit: float) -> float:
        """An upper limit on points as one on variables, rounded down if those are whole."""
        return float(np.floor(limit / self.step + 1e-9)) if self.whole else limit

    def spelt(self, name: str) -> str:
        """A column's name as the data has it."""
        known = [*self.positions, *self.binning.dropped]
        return find_name(name, known, "A rule names a column that the data lacks:")

    def position(self, name: str) -> int | None:
        """A characteristic's place, or None if binning left its column out."""
        return self.positions.get(self.spelt(name))

    def column(self, name: str) -> tuple[BinnedColumn, Ints]:
        """A characteristic's bins and variables."""
        if (at := self.position(name)) is None:
            reason = self.binning.dropped[self.spelt(name)]
            raise DataError(
                f"A rule needs points on {name!r}, but that column was left out: {reason}."
            )
        span = self.layout.spans[at]
        return self.layout.columns[at], np.arange(span.start, span.stop)

    def variable(self, name: str, value: object) -> int:
        """The variable of the attribute that holds a value."""
        column, variables = self.column(name)
        return int(variables[column.bins.locate(value)])

    def chosen(self, names: tuple[str, ...] | None) -> Ints:
        """The places of these characteristics, or of all."""
        places = range(len(self.positions)) if names is None else map(self.position, names)
        return np.array(sorted({at for at in places if at is not None}), dtype=np.intp)

    def reading(self, names: tuple[str, ...]) -> Ints:
        """The places of these characteristics, and of the crossed ones that read their columns."""
        spelt = {self.spelt(name) for name in names}
        columns = enumerate(self.layout.columns)
        return np.array(
            [at for at, c in columns if spelt & {c.name, *(p.name for p in c.bins.parts)}], np.intp
        )

    def extremes(self, cards: Floats) -> tuple[Floats, Floats]:
        """Each characteristic's lowest and highest points, for a card on each line."""
        starts = [span.start for span in self.layout.spans]
        if not starts:
            return cards[:, :0], cards[:, :0]
        return np.minimum.reduceat(cards, starts, axis=1), np.maximum.reduceat(
            cards, starts, axis=1
        )

    def used(self, cards: Floats) -> Flags:
        """Which characteristics have points that differ."""
        lowest, highest = self.extremes(cards)
        return highest - lowest > TOLERANCE

    @cached_property
    def joinable(self) -> Ints:
        """The variables whose attribute is printed with the one before when their points agree."""
        pairs = zip(self.layout.columns, self.layout.spans, strict=True)
        return np.array(
            [
                span.start + code
                for c, span in pairs
                for code in range(1, c.bins.regular * c.ordered)
                if code not in c.locked
            ],
            dtype=np.intp,
        )
