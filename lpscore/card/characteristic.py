"""One block of a scorecard: attributes and their points."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.card.bins import Bins
from lpscore.card.column_bins import CategoryBins, NumericBins, special_code, valid_range
from lpscore.data.values import MISSING, OTHER, label_of
from lpscore.errors import DataError
from lpscore.limits import LARGEST_POINTS


@dataclass(frozen=True)
class Characteristic:
    """One block of a scorecard: the attributes of one question, and the points of each.

    A fit makes these. To type one in, use `Characteristic.numeric` or
    `Characteristic.categorical`.

    Parameters
    ----------
    bins : Bins
        The attributes, which say where each value falls.
    points : sequence of float
        The points of each attribute, in the order of `bins.labels()`.
    unseen : float or None, default 0
        The points of a value that no attribute holds. With None, such a value is an error.
    goods, bads : sequence of float, optional
        The numbers of good and of bad training rows in each attribute.
    reason_code, reason : str, optional
        The code and the wording by which `Scorecard.reasons` names this characteristic.
    attribute_codes, attribute_reasons : sequence of str or None, optional
        The same for each attribute. Where one is None, the characteristic's is used.

    Raises
    ------
    DataError
        If the points are not finite, or there is not one for each attribute.
    """

    bins: Bins
    points: tuple[float, ...]
    unseen: float | None = 0.0
    goods: tuple[float, ...] | None = None
    bads: tuple[float, ...] | None = None
    reason_code: str | None = None
    reason: str | None = None
    attribute_codes: tuple[str | None, ...] | None = None
    attribute_reasons: tuple[str | None, ...] | None = None

    def __post_init__(self) -> None:
        numbers = ("points", "goods", "bads")
        for field in (*numbers, "attribute_codes", "attribute_reasons"):
            if (values := getattr(self, field)) is None:
                continue
            if field in numbers:
                object.__setattr__(self, field, tuple(float(value) + 0.0 for value in values))
            else:
                texts = tuple(text or None for text in values)
                object.__setattr__(self, field, texts if any(texts) else None)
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
        """The characteristic's name. Unless it combines columns, this is its column's name."""
        return self.bins.name

    @property
    def lookup(self) -> Floats:
        """The points of each attribute as an array, followed by those of an unseen value."""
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
        """Type in a characteristic that cuts a numeric column into intervals.

        Parameters
        ----------
        name : str
            The column's name.
        edges : sequence of float
            The rising values at which a new interval starts. A value on an edge is in the
            interval above it. A single edge at 0.5 or 1 makes a flag, which also takes true and
            false for 1 and 0.
        points : sequence of float
            The points of each interval, lowest first. There is one more than there are edges.
        special : mapping, optional
            The points of codes that are not amounts, such as -1 or "No Hit".
        missing : float, optional
            The points of a missing value. Without them, a missing value is unseen.
        valid : (float or None, float or None), optional
            The lowest and the highest possible value, with None for an open end. A number
            outside them is unseen.
        unseen : float or None, default 0
            The points of a value that no attribute holds. With None, such a value is an error.

        Returns
        -------
        Characteristic
            A block for a `Scorecard`.

        Raises
        ------
        DataError
            If the edges do not rise, or the number of points does not fit them.

        Examples
        --------
        >>> import lpscore as lp
        >>> age = lp.Characteristic.numeric("age", [25], [-20, 10], special={-1: -30}, missing=-5)
        >>> age.bins.labels()
        ['[-inf, 25)', '[25, inf)', 'special -1', 'missing']
        >>> lp.Scorecard(0, [age]).score({"age": [24, 25, -1, None]}).tolist()
        [-20, 10, -30, -5]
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
        """Type in a characteristic that groups the categories of a column.

        Letter case and spaces at either end do not tell categories apart.

        Parameters
        ----------
        name : str
            The column's name.
        points : mapping
            The points of each attribute. A key is a category, `MISSING`, a tuple of these that
            share their points, or `OTHER` for every category that is not listed.
        unseen : float or None, default 0
            The points of a value that no attribute holds. With None, such a value is an error.

        Returns
        -------
        Characteristic
            A block for a `Scorecard`.

        Raises
        ------
        DataError
            If a category is listed twice, or shares an entry with `OTHER`.

        Examples
        --------
        >>> import lpscore as lp
        >>> points = {("own", "mortgage"): 12, ("rent", lp.MISSING): -10, lp.OTHER: -3}
        >>> housing = lp.Characteristic.categorical("housing", points)
        >>> housing.bins.labels()
        ['own, mortgage', 'rent or missing', 'any other']
        >>> lp.Scorecard(0, [housing]).score({"housing": ["OWN", None, "boat"]}).tolist()
        [12, -10, -3]
        """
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
