"""A program as a CVXPY problem, to which smooth terms can be added."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from lpscore.arrays import Floats
from lpscore.errors import DegenerateCardError, SolverError
from lpscore.solvers.kinks import Kinks
from lpscore.solvers.program import Program, ProgramBuilder, Solution


def to_cvxpy(program: Program) -> tuple[Any, Any, list[Any]]:
    """The variables, the cost, and the constraints, of which the first holds the equal rows."""
    whole = np.flatnonzero(program.integer)
    x = cp.Variable(
        len(program.cost),
        integer=(whole,) if len(whole) else False,
        bounds=[program.lower, program.upper],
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
    exact: Any = {"HIGHS": {"mip_rel_gap": 0}, "SCIPY": {"scipy_options": {"mip_rel_gap": 0}}}.get(
        solver.upper(), {}
    )
    try:
        problem.solve(solver=solver.upper(), **exact)
    except cp.SolverError as error:
        raise ValueError(f"CVXPY's {solver} cannot solve this program: {error}") from None
    if problem.status == cp.OPTIMAL:
        # Other solvers stop, by default, within a ten-thousandth of their bound.
        tolerance = 1e-4 if program.integer.any() and not exact else 0
        return Solution("optimal", x.value, problem.value - tolerance * abs(problem.value))
    return Solution("infeasible" if problem.status == cp.INFEASIBLE else "work_limit", x.value)


def minimise_smooth(
    term: Callable[[Any, Any], Any], kinks: Kinks, origin: Floats, unit: float, size: float
) -> tuple[Floats, Floats]:
    """The minimiser of a convex term plus kinks, and the kinks' prices.

    `term` gets CVXPY and (x - origin) / unit. `size` is about the objective's, for scaling.
    """
    builder = ProgramBuilder()
    builder.variables("x", len(origin))
    slopes = kinks.below * unit / size, kinks.above * unit / size
    builder.add_kinks("kinks", Kinks(kinks.matrix, -kinks.residuals(origin) / unit, *slopes))
    x, cost, constraints = to_cvxpy(builder.build())
    problem = cp.Problem(cp.Minimize(term(cp, x[: len(origin)]) / size + cost), constraints)
    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-10)
    try:
        problem.solve(solver=cp.CLARABEL, reduced_tol_gap_rel=1e-6, **tolerances)
    except cp.SolverError:
        raise SolverError("Clarabel failed.") from None
    if "unbounded" in problem.status:
        raise DegenerateCardError(
            "Some attributes separate goods from bads perfectly, so the objective has no "
            "finite optimum. Look for a leak with lpscore.screen, or add rules.span."
        )
    if x.value is None:
        raise SolverError(f"Clarabel stopped with: {problem.status}.")
    prices = constraints[0].dual_value * size / unit if constraints else np.empty(0)
    return origin + unit * x.value[: len(origin)], prices
