"""HiGHS, through highspy."""

from typing import Any

import highspy
import numpy as np
from scipy import sparse

from lpscore.arrays import Floats, Ints
from lpscore.errors import SolverError
from lpscore.solvers.piecewise import PiecewiseLinear


def new_highs(**options: object) -> Any:
    """A silent solver. HiGHS reports a bad option by a code, which is raised here."""
    highs: Any = highspy.Highs()
    for name, value in {"output_flag": False, **options}.items():
        if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise ValueError(f"HiGHS does not take {name}={value!r}.")
    return highs


def add_columns(
    highs: Any, cost: Floats, lower: Floats, upper: Floats, columns: sparse.csr_array
) -> None:
    """Add a variable for each row of `columns`."""
    # HiGHS would load NaN without complaint.
    if not (np.isfinite(cost).all() and np.isfinite(columns.data).all()):
        raise ValueError("The program has a coefficient that is not a finite number.")
    starts, rows = columns.indptr[:-1].astype(np.int32), columns.indices.astype(np.int32)
    highs.addCols(len(cost), cost, lower, upper, columns.nnz, starts, rows, columns.data)


class PiecewiseLinearSolver:
    """Minimises cost @ x + terms(x) over a box that moves, while terms come and go.

    HiGHS solves the dual: minimise knots @ u where matrix' u = -cost and left <= u <= right.
    It has a row for each variable, however many terms there are, and its duals are x.
    HiGHS's tolerances are absolute, so x is measured from `origin` in `unit`s and slopes in
    multiples of `slope`.
    """

    def __init__(self, cost: Floats, origin: Floats, unit: float, slope: float) -> None:
        self.origin, self.unit, self.slope = origin, unit, slope
        self.constant = float(cost @ origin)
        self.size = size = len(cost)
        self.highs = new_highs(presolve="off", simplex_scale_strategy=0)
        none = np.empty(0, np.int32)
        self.highs.addRows(size, -cost / slope, -cost / slope, 0, none, none, np.empty(0))
        identity = sparse.eye_array(size, format="csr")
        self.count = 0
        self.add(PiecewiseLinear.constraints(identity, origin - unit, origin + unit))
        self.duals: Floats = np.empty(0)

    def add(self, terms: PiecewiseLinear) -> Ints:
        """Add terms, and give the numbers by which they are known."""
        at = -terms.residuals(self.origin) / self.unit
        add_columns(self.highs, at, terms.left / self.slope, terms.right / self.slope, terms.matrix)
        self.count += len(terms)
        return np.arange(self.count - len(terms), self.count)

    def drop(self, numbers: Ints) -> None:
        """Remove terms, keeping the basis for a warm start."""
        zeros = np.zeros(len(numbers))
        self.highs.changeColsBounds(len(numbers), numbers.astype(np.int32), zeros, zeros)

    def solve(self, centre: Floats, radius: Floats) -> tuple[Floats, float, Floats] | None:
        """The best x, its value, and how hard each variable presses on the box.

        None if no point of the box obeys the constraints.
        """
        sides = np.concatenate([centre - radius - self.origin, centre + radius - self.origin])
        self.highs.changeColsCost(
            len(sides), np.arange(len(sides), dtype=np.int32), sides / self.unit
        )
        self.highs.run()
        status, statuses = self.highs.getModelStatus(), highspy.HighsModelStatus
        if status not in (statuses.kOptimal, statuses.kUnbounded):
            # A warm basis can be too ill-conditioned to finish from.
            self.highs.clearSolver()
            self.highs.run()
            status = self.highs.getModelStatus()
        if status in (statuses.kUnbounded, statuses.kUnboundedOrInfeasible):
            return None
        if status != statuses.kOptimal:
            raise SolverError(f"HiGHS stopped with: {self.highs.modelStatusToString(status)}.")
        solution = self.highs.getSolution()
        self.duals = np.array(solution.col_value) * self.slope
        value = self.constant - self.highs.getObjectiveValue() * self.unit * self.slope
        pressure = np.abs(self.duals[: 2 * self.size].reshape(2, -1).sum(axis=0))
        return self.origin + np.array(solution.row_dual) * self.unit, value, pressure
