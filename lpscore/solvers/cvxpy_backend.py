"""A program as a CVXPY problem, to which smooth terms can be added."""

import warnings
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from lpscore.arrays import Floats
from lpscore.errors import DegenerateCardError, SolverError
from lpscore.solvers.highs_backend import SAFE_PRESOLVE
from lpscore.solvers.piecewise import PiecewiseLinear
from lpscore.solvers.program import Program, ProgramBuilder, Solution

# The solvers that are known to close a MIP's gap, and the settings that make them.
_WITHOUT_GAP: dict[str, dict[str, Any]] = {
    "HIGHS": {"mip_rel_gap": 0, **SAFE_PRESOLVE},
    "SCIPY": {"scipy_options": {"mip_rel_gap": 0}},
    "GUROBI": {"MIPGap": 0},
}
# As a share of the objective. The first is a hundred times the tolerance that Clarabel is given,
# and the second the loosest that it settles for when it stalls.
_TOLERANCE, _STALLED_TOLERANCE = 1e-8, 1e-4


class Minimum(NamedTuple):
    """A minimiser, the terms' duals, and how far the objective may be off, as a share of it."""

    x: Floats
    duals: Floats
    error: float


def to_cvxpy(program: Program) -> tuple[Any, Any, list[Any]]:
    """The variables, the cost, and the constraints, of which the first holds the equal rows."""
    integers = np.flatnonzero(program.integer)
    bounds = [program.lower, program.upper]
    x = cp.Variable(
        len(program.cost), integer=(integers,) if len(integers) else False, bounds=bounds
    )
    lower, upper = program.row_lower, program.row_upper
    equal = lower == upper
    floors, ceilings = (lower > -np.inf) & ~equal, (upper < np.inf) & ~equal
    constraints = [program.matrix[equal] @ x == lower[equal]] if equal.any() else []
    constraints += [program.matrix[floors] @ x >= lower[floors]] if floors.any() else []
    constraints += [program.matrix[ceilings] @ x <= upper[ceilings]] if ceilings.any() else []
    return x, program.cost @ x + program.constant, constraints


def check_solver(name: str) -> None:
    """Refuse a solver that CVXPY lacks."""
    if name.upper() not in (installed := cp.installed_solvers()):
        raise ValueError(
            f'solver must be "highs", a PuLP solver, or one of CVXPY\'s {installed}; got {name!r}.'
        )


def solve_with_cvxpy(program: Program, solver: str) -> Solution:
    """Solve with one of CVXPY's solvers."""
    x, cost, constraints = to_cvxpy(program)
    problem = cp.Problem(cp.Minimize(cost), constraints)
    try:
        problem.solve(solver=solver.upper(), **_WITHOUT_GAP.get(solver.upper(), {}))
    except cp.SolverError as error:
        raise ValueError(f"CVXPY's {solver} cannot solve this program: {error}") from None
    if problem.status == cp.OPTIMAL:
        is_proven = solver.upper() in _WITHOUT_GAP or not program.integer.any()
        return Solution("optimal", x.value, problem.value if is_proven else -np.inf)
    return Solution("infeasible" if problem.status == cp.INFEASIBLE else "work_limit", x.value)


def cvxpy_values(problem: Any, x: Any) -> Floats | None:
    """The solution, or None unless it meets the problem as it now stands."""
    if problem.status not in cp.settings.SOLUTION_PRESENT or x.value is None:
        return None
    worst = max((np.max(own.violation()) for own in problem.constraints), default=0)
    return np.asarray(x.value) if worst < 1e-4 else None


def quadratic(curvature: Floats, linear: Floats, u: Any) -> Any:
    """linear @ u + u' curvature u / 2, for a positive semidefinite curvature."""
    return linear @ u + cp.quad_form(u, cp.psd_wrap(curvature)) / 2


def minimise_quadratic(
    curvature: Floats,
    linear: Floats,
    terms: PiecewiseLinear,
    origin: Floats,
    unit: float,
    size: float,
) -> Minimum:
    """The minimum of a quadratic plus terms, by Clarabel.

    The quadratic is in the first variables of (x - origin) / unit. `size` is about the objective's,
    for scaling.
    """
    builder = ProgramBuilder()
    builder.add_variables("x", len(origin))
    slopes = terms.left * unit / size, terms.right * unit / size
    knots = -terms.residuals(origin) / unit
    builder.add_terms("terms", PiecewiseLinear(terms.matrix, knots, *slopes))
    x, cost, constraints = to_cvxpy(builder.build())
    cost += quadratic(curvature, linear, x[: len(linear)]) / size
    problem = cp.Problem(cp.Minimize(cost), constraints)
    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-10)
    try:
        with warnings.catch_warnings():
            # The caller is told of the error, and weakens its bound to match.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(solver=cp.CLARABEL, reduced_tol_gap_rel=1e-6, **tolerances)
    except cp.SolverError:
        raise SolverError("Clarabel failed.") from None
    if "unbounded" in problem.status:
        raise DegenerateCardError(
            "Some attributes separate goods from bads perfectly, so the objective has no "
            "finite optimum. Look for a leak with lpscore.screen, or add rules.span. If rules hold "
            'the scores far from the scale, as score_range(0, 100) does, pass scale="fit".'
        )
    if x.value is None:
        raise SolverError(f"Clarabel stopped with: {problem.status}.")
    duals = constraints[0].dual_value * size / unit if constraints else np.empty(0)
    errors = {cp.OPTIMAL: _TOLERANCE, cp.OPTIMAL_INACCURATE: _STALLED_TOLERANCE}
    return Minimum(origin + unit * x.value[: len(origin)], duals, errors.get(problem.status, 1.0))
