"""What the solver found, and what it proved."""

from dataclasses import dataclass

PROVEN = 1e-7


@dataclass(frozen=True)
class Result:
    """No card that obeys the rules has an objective under `bound`.

    `objective` is `loss` plus the penalty. `status` is "optimal" when the bound proves it, and
    otherwise says what stopped the search.
    """

    status: str
    objective: float
    bound: float
    loss: float

    @property
    def gap(self) -> float:
        """How far the objective may be above the best, as a share of itself."""
        return relative_gap(self.objective, self.bound)

    def __str__(self) -> str:
        return f"{self.status}: objective {self.objective:.8g}, bound {self.bound:.8g}, gap {self.gap:.3%}"


def relative_gap(objective: float, bound: float) -> float:
    """The share of the objective that the bound leaves unproven."""
    return max(objective - bound, 0) / max(abs(objective), 1.0)
