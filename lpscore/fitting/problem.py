"""The optimisation problem behind a card."""

from dataclasses import dataclass

from lpscore.arrays import Floats
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.loss import Loss
from lpscore.solvers.kinks import Kinks


@dataclass(frozen=True)
class Problem:
    """Minimise the rows' loss plus the kinks, which hold the penalty and the constraints.

    Points are counted in steps. The kinks may use helper variables after those of the rows.
    `tilt` is the gradient of any rows that were left out because their loss is straight.
    """

    rows: AllRows
    loss: Loss
    kinks: Kinks
    guess: Floats | None = None
    tilt: Floats | None = None

    @property
    def width(self) -> int:
        return int(self.kinks.matrix.shape[1])
