"""A program as a PuLP problem."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pulp

from lpscore.arrays import Floats
from lpscore.solvers.highs_backend import SAFE_PRESOLVE
from lpscore.solvers.program import Program, Solution

# Solvers that write their answer as text keep about eight digits.
_FEASIBLE = 1e-4


class _Problem(pulp.LpProblem):
    """Remembers how it was last solved, which PuLP tells only the caller."""

    outcome: Any = None

    def solve(self, *arguments: Any, **options: Any) -> Any:
        self.outcome = super().solve(*arguments, **options)
        return self.outcome


def to_pulp(program: Program) -> tuple[Any, list[Any]]:
    """The problem and its variables."""
    problem = _Problem("scorecard", pulp.LpMinimize)
    names = program.names(of_rows=False)
    columns = zip(names, program.lower, program.upper, program.integer, strict=True)
    variables = [
        problem.add_variable(
            name, _finite(lower), _finite(upper), "Integer" if is_integer else "Continuous"
        )
        for name, lower, upper, is_integer in columns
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


def _status(problem: Any) -> str:
    """ "optimal", "infeasible", "work_limit" with a solution, or else "failed"."""
    if problem.outcome is None:
        return "failed"
    otherwise = "work_limit" if problem.outcome.has_solution else "failed"
    known = {"Optimal": "optimal", "Infeasible": "infeasible"}
    return known.get(problem.outcome.status.name, otherwise)


def pulp_values(problem: Any, variables: list[Any]) -> Floats | None:
    """The solution, or None unless it meets the problem as it now stands."""
    if _status(problem) not in ("optimal", "work_limit") or not problem.valid(_FEASIBLE):
        return None
    # A variable that nothing uses has no value.
    return np.array([variable.value() or 0.0 for variable in variables])


def solve_with_pulp(program: Program, solver: Any) -> Solution:
    """Solve with a PuLP solver, under that solver's own limits."""
    # Solvers differ in whether their bound includes a constant, so they are given none.
    problem, variables = to_pulp(replace(program, constant=0.0))
    if isinstance(solver, pulp.HiGHS):
        solver = copy(solver)
        solver.optionsDict = SAFE_PRESOLVE | solver.optionsDict
    problem.solve(solver)
    status = _status(problem)
    if (x := pulp_values(problem, variables)) is None:
        return Solution("infeasible" if status == "infeasible" else "work_limit")
    value = float(program.cost @ x)
    if program.integer.any():
        bound = _proven_bound(problem, solver, value)
    else:
        bound = value if status == "optimal" else -np.inf
    return Solution(status, x, min(bound, value) + program.constant)


def _proven_bound(problem: Any, solver: Any, value: float) -> float:
    """A MIP's bound, from the solver itself.

    PuLP's `best_bound` may come from a log, whose reader gives the objective as the bound of a
    search that stopped within its gap settings.
    """
    if isinstance(solver, pulp.COIN_CMD):
        # CBC closes the gap unless it is told otherwise.
        if solver.options or problem.outcome.status.name not in ("Optimal", "GapLimit"):
            return -np.inf
        relative, absolute = (solver.optionsDict.get(name) or 0 for name in ("gapRel", "gapAbs"))
        return float(value - max(relative * abs(value), absolute))
    bound = solver.findBestBound(problem) if hasattr(solver, "findBestBound") else None
    return -np.inf if bound is None else float(bound)
