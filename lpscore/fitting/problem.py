"""The optimisation problem behind a card."""

from dataclasses import dataclass

from lpscore.arrays import Floats
from lpscore.fitting.loss import Loss
from lpscore.fitting.rows import Rows
from lpscore.solvers.kinks import Kinks


@dataclass(frozen=True)
class Problem:
    """Minimise the rows' loss plus the kinks, which hold the penalty and the constraints.

    Points are counted in steps. The kinks may use helper variables after those of the rows.
    """

    rows: Rows
    loss: Loss
    kinks: Kinks

    @property
    def width(self) -> int:
        return int(self.kinks.matrix.shape[1])

    def objective(self, x: Floats, scores: Floats | None = None) -> float:
        """Loss plus penalty. The rows' scores are left in `scores`."""
        return self.rows.loss(self.loss, x, scores) + self.kinks.value(x)
