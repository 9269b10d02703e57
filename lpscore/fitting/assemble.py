"""From solved variables to a printed card."""

from collections.abc import Collection

import numpy as np

from lpscore.arrays import Floats
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.cells import joined, runs
from lpscore.card.characteristic import Characteristic
from lpscore.fitting.layout import Layout
from lpscore.fitting.rules.space import TOLERANCE

UNSEEN_POLICIES = ("average", "worst", "error")
# Real-valued points that differ by less are the solver's round-off.
_DECIMALS = 9


def as_points(x: Floats, step: float | None) -> Floats:
    """Variables as points, without round-off such as 0.30000000000000004."""
    return np.round(x if step is None else np.rint(x) * step, _DECIMALS) + 0.0


def characteristics(
    layout: Layout, points: Floats, step: float | None, unseen: str, shown: Collection[str]
) -> list[Characteristic]:
    """The characteristics that have points, and those to be `shown` anyway."""
    return [
        _characteristic(column, points[span], step, unseen)
        for column, span in zip(layout.columns, layout.spans, strict=True)
        if np.abs(points[span]).max() > TOLERANCE or column.name in shown
    ]


def _characteristic(
    column: BinnedColumn, points: Floats, step: float | None, policy: str
) -> Characteristic:
    unseen = _unseen_points(column, points, step, policy)
    regular = column.bins.regular
    if column.ordered:
        differs = np.abs(np.diff(points[:regular])) > TOLERANCE
        members = runs(sorted({*(np.flatnonzero(differs) + 1).tolist(), *column.locked}), regular)
        column = joined(column, members)
        points = np.append(points[[run[0] for run in members]], points[regular:])
    goods, bads = column.population
    return Characteristic(column.bins, tuple(points), unseen, tuple(goods), tuple(bads))


def _unseen_points(
    column: BinnedColumn, points: Floats, step: float | None, policy: str
) -> float | None:
    if policy == "error":
        return None
    if policy == "worst":
        return float(points.min())
    average = float(as_points(np.array(column.shares @ points / (step or 1)), step))
    # A value that nobody has seen must not be a way to the best points.
    if step is not None and average >= points.max() > points.min():
        return float(as_points(np.array(points.max() / step - 1), step))
    return average
