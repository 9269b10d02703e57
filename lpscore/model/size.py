"""What a card's size costs, and its limits. docs/mathematics.md states the program."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.curves import Curves
from lpscore.model.forms import CardinalityConstraint
from lpscore.model.penalty import chance
from lpscore.model.space import Space

SIZES = ("compact", "full")

# These two were chosen for hold-out Gini, and are in log-likelihood. A characteristic must gain
# about what a search of its cells finds in noise. An attribute must gain this share of the sample's
# information, so that the card of a very large sample stays short too.
_CHARACTERISTIC, _ATTRIBUTE_SHARE = 0.5, 1.5e-4
# The more columns look like noise, the more the luckiest of them gains. Past this many, each
# characteristic's price grows with their log. One looks so if chance explains this much of it.
_FEW_IDLE, _PER_LOG_IDLE, _IDLE = 10, 3.5, 0.25
MOST_CHARACTERISTICS = 25
# In log-odds: five points on the default scale.
_LEAST_SPAN = np.log(2) / 4
_NEAR_DUPLICATE = 0.9


@dataclass(frozen=True)
class Size:
    """The defaults are the full card's. The limits give way to the user's rules."""

    # What the objective is charged for the log of a characteristic's cells, and an attribute.
    per_log_cells: float = 0.0
    per_attribute: float = 0.0
    most_characteristics: float = np.inf
    # In variables.
    least_span: float = 0.0
    # No two characteristics are correlated this much.
    near_duplicate: float = np.inf
    # What each characteristic pays for the number of columns that it was chosen among.
    per_characteristic: float = 0.0

    @classmethod
    def compact(cls, space: Space, curves: Curves, strength: float) -> Size:
        sample, likelihood = space.sample, strength * curves.spread * curves.unit
        idle = np.count_nonzero(chance(space) > _IDLE)
        return cls(
            likelihood * _CHARACTERISTIC,
            likelihood * _ATTRIBUTE_SHARE * sample.goods * sample.bads / sample.total,
            MOST_CHARACTERISTICS,
            _LEAST_SPAN * curves.unit,
            _NEAR_DUPLICATE,
            likelihood * _PER_LOG_IDLE * np.log(max(idle / _FEW_IDLE, 1)),
        )

    @property
    def is_compact(self) -> bool:
        return self.most_characteristics < np.inf

    def without_prices(self) -> Size:
        return replace(self, per_log_cells=0, per_characteristic=0, per_attribute=0, least_span=0)

    def limit(self, limits: Sequence[CardinalityConstraint]) -> float:
        """The most characteristics. The user's limit on all of them replaces this size's."""
        stated = (own.allowance for own in limits if (own.costs == 1).all() and not own.shared)
        return min(stated, default=self.most_characteristics)

    def entry(self, space: Space) -> Floats:
        """What each characteristic pays to be on the card, besides its attributes."""
        cells = np.array([max(column.cells, 2) for column in space.columns], float)
        return np.asarray(self.per_characteristic + self.per_log_cells * np.log(cells))

    def price(self, space: Space, attributes: Floats) -> float:
        """Of a card whose characteristics print this many attributes each."""
        return float(self.entry(space) @ (attributes > 0) + self.per_attribute * attributes.sum())

    def charge(self, space: Space, x: Floats) -> float:
        """What a card pays for its size."""
        return self.price(space, space.printed_attributes(x[None] * space.step)[0])
