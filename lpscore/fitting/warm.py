"""What a run of similar fits on the same rows can share."""

from dataclasses import dataclass, field
from typing import Any

from lpscore.arrays import Flags
from lpscore.fitting.newton import Estimate


@dataclass
class Warm:
    """The last solution for each choice of bins and units, and the subsets found so far.

    With `rough`, whole points are rounded from the Newton estimate and not from the exact LP. The
    card is as good, but its bound is only 0 and it has no shadow prices.
    """

    rough: bool = False
    starts: dict[Any, Estimate] = field(default_factory=dict)
    subsets: dict[Any, list[Flags]] = field(default_factory=dict)
