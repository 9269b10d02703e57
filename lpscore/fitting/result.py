"""What the solver found, and what it proved."""

from dataclasses import dataclass

import pandas as pd

PROVEN = 1e-7


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """No card that obeys the rules has an objective under `bound`.

    `objective` is `loss` plus the penalty. `status` is "optimal" when the bound proves it, and
    otherwise says what stopped the search: "gap_limit", "work_limit", "time_limit" or
    "interrupted". `rules` gives each rule's slack and shadow price, and whether it binds.
    """

    status: str
    objective: float
    bound: float
    loss: float
    rules: pd.DataFrame

    @property
    def gap(self) -> float:
        """How far the objective may be above the best, as a share of itself."""
        return relative_gap(self.objective, self.bound)

    def __repr__(self) -> str:
        line = (
            f"{self.status}: objective {self.objective:.8g}, bound {self.bound:.8g}, gap "
            f"{self.gap:.3%}"
        )
        if self.rules.empty:
            return line
        return f"{line}\n{self.rules.to_string(float_format='{:.4g}'.format, na_rep='')}"


def relative_gap(objective: float, bound: float) -> float:
    """The share of the objective that the bound leaves unproven."""
    return max(objective - bound, 0) / max(abs(objective), 1.0)
