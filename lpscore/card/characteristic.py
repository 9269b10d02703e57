"""One block of a scorecard: attributes and their points."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.card.bins import Bins, CategoryBins, NumericBins, special_code, valid_range
from lpscore.data.values import MISSING, OTHER, label_of
from lpscore.errors import DataError
from lpscore.limits import LARGEST_POINTS


@dataclass(frozen=True)
class Characteristic:
    """The points of each attribute in `bins`, with its training counts if it was fitted.

    A value that no attribute holds scores `unseen` points, or is an error if that is None.
    """

    bins: Bins
    points: tuple[float, ...]
    unseen: float | None = 0.0
    goods: tuple[float, ...] | None = None
    bads: tuple[float, ...] | None = None
    reason_code: str | None = None
    reason: str | None = None

    def __post_init__(self) -> None:
        for field in ("points", "goods", "bads"):
            if (values := getattr(self, field)) is None:
                continue
            object.__setattr__(self, field, tuple(float(value) + 0.0 for value in values))
            if len(values) != self.bins.size:
                raise DataError(
                    f"{self.name!r} has {self.bins.size} attributes but {len(values)} {field}."
                )
        if not all(abs(points) < LARGEST_POINTS for points in (*self.points, self.unseen or 0)):
            raise DataError(
                f"The points of {self.name!r} must be finite, and under {LARGEST_POINTS:g}."
            )

    @property
    def name(self) -> str:
        return self.bins.name

    @property
    def lookup(self) -> Floats:
        """The points by attribute number, and then those of an unseen value."""
        return np.array([*self.points, self.unseen or 0], float)

    @classmethod
    def numeric(
        cls,
        name: str,
        edges: Sequence[float],
        points: Sequence[float],
        *,
        special: Mapping[Any, float] | None = None,
        missing: float | None = None,
        valid: tuple[float | None, float | None] | None = None,
        unseen: float | None = 0,
    ) -> Characteristic:
        """Type in intervals: `points` has one more entry than `edges`, lowest interval first.

        A `special` code may be a word. A number outside `valid`, (lowest, highest), is unseen. One
        edge at 0.5 or 1 makes a flag, which takes true and false for 1 and 0.
        """
        if len(points) != len(edges) + 1:
            raise DataError(
                f"{name!r} has {len(edges)} edges, so it needs {len(edges) + 1} points; "
                f"got {len(points)}."
            )
        codes = special or {}
        named = (*points, *codes.values())
        bins = NumericBins(
            name=name,
            edges=tuple(map(float, edges)),
            special=tuple(map(special_code, codes)),
            valid=valid_range(name, valid),
            flag=list(edges) in ([0.5], [1]),
            missing=None if missing is None else len(named),
        )
        return cls(bins, named if missing is None else (*named, missing), unseen)

    @classmethod
    def categorical(
        cls, name: str, points: Mapping[Any, float], *, unseen: float | None = 0
    ) -> Characteristic:
        """Type in categories: each key is a category, `MISSING`, a tuple of them, or `OTHER`."""
        entries = [(key if isinstance(key, tuple) else (key,), p) for key, p in points.items()]
        entries.sort(key=lambda entry: (entry[0] == (MISSING,), OTHER in entry[0]))
        if any(OTHER in values and set(values) - {OTHER, MISSING} for values, _ in entries):
            raise DataError(f"In {name!r}, OTHER needs an entry of its own.")
        holders = [code for code, (values, _) in enumerate(entries) if MISSING in values]
        if len(holders) > 1:
            raise DataError(f"{name!r} lists MISSING more than once.")
        groups = tuple(
            tuple(label_of(value) for value in values if value is not MISSING)
            for values, _ in entries
            if values != (MISSING,) and OTHER not in values
        )
        special = tuple(OTHER for values, _ in entries if OTHER in values)
        missing = holders[0] if holders else None
        bins = CategoryBins(name=name, groups=groups, special=special, missing=missing)
        return cls(bins, tuple(p for _, p in entries), unseen)
