"""A program as a PuLP problem, on PuLP 3.3 and 4."""

from typing import Any

import numpy as np
import pulp

from lpscore.arrays import Floats
from lpscore.solvers.program import Program, Solution


def to_pulp(program: Program) -> tuple[Any, list[Any]]:
    """The problem and its variables."""
    problem = pulp.LpProblem("scorecard", pulp.LpMinimize)
    columns = zip(
        program.names(of_rows=False), program.lower, program.upper, program.integer, strict=True
    )
    variables = [
        problem.add_variable(
            name, _finite(lower), _finite(upper), "Integer" if whole else "Continuous"
        )
        for name, lower, upper, whole in columns
    ]
    problem += pulp.lpDot(program.cost.tolist(), variables) + program.constant
    matrix = program.matrix
    for row, name in enumerate(program.names(of_rows=True)):
        cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
        # PuLP cannot hold a row without variables.
        used = [variables[column] for column in matrix.indices[cells]] or variables[:1]
        total = pulp.lpDot(matrix.data[cells].tolist() or [0.0], used)
        lower, upper = float(program.row_lower[row]), float(program.row_upper[row])
        if lower == upper:
            problem += (total == lower, name)
            continue
        if lower > -np.inf:
            problem += (total >= lower, f"{name}_low")
        if upper < np.inf:
            problem += (total <= upper, f"{name}_high")
    return problem, variables


def _finite(bound: float) -> float | None:
    return float(bound) if np.isfinite(bound) else None


def pulp_values(variables: list[Any]) -> Floats | None:
    """The solution, or None before there is one. A variable that nothing uses is 0."""
    values = [variable.value() for variable in variables]
    return None if all(v is None for v in values) else np.array([v or 0.0 for v in values])


def solve_with_pulp(program: Program, solver: Any) -> Solution:
    """Solve with a PuLP solver, under that solver's own limits."""
    problem, variables = to_pulp(program)
    outcome = problem.solve(solver)
    if not hasattr(outcome, "has_solution"):
        # PuLP 3 calls a search that ran out of time optimal; its solution status does not.
        status = {1: "optimal", 2: "work_limit"}.get(
            problem.sol_status, "infeasible" if outcome == -1 else "failed"
        )
    else:
        status = {"Optimal": "optimal", "Infeasible": "infeasible"}.get(
            outcome.status.name, "work_limit" if outcome.has_solution else "failed"
        )
    x = pulp_values(variables) if status in ("optimal", "work_limit") else None
    if x is None:
        return Solution("work_limit" if status == "failed" else status)
    value = float(program.cost @ x + program.constant)
    tolerance = (
        getattr(solver, "optionsDict", {}).get("gapRel") or getattr(solver, "gapRel", None) or 0
    )
    return Solution(status, x, value - tolerance * abs(value) if status == "optimal" else -np.inf)
