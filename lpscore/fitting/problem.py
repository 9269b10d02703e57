"""The optimisation problem behind a card."""

from dataclasses import dataclass

from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.loss import Loss
from lpscore.solvers.kinks import Kinks


@dataclass(frozen=True)
class Problem:
    """Minimise the rows' loss plus the kinks, which hold the penalty and the constraints.

    Points are counted in steps. The kinks may use helper variables after those of the rows.
    """

    rows: AllRows
    loss: Loss
    kinks: Kinks

    @property
    def width(self) -> int:
        return int(self.kinks.matrix.shape[1])
