"""Solve or write a whole program with HiGHS."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import highspy
import numpy as np

from lpscore.arrays import Floats
from lpscore.data.atomic import replacing
from lpscore.errors import SolverError
from lpscore.progress import heed_stop
from lpscore.solvers.highs import add_columns, new_highs
from lpscore.solvers.program import Program, Solution

_POLL_SECONDS = 0.2
# With its presolve rule for "zero cost singletons", HiGHS 1.16 calls some feasible programs
# infeasible, and we would report that as a proof.
SAFE_PRESOLVE = {"presolve_rule_off": 1 << 18}
_STATUSES = {
    "kOptimal": "optimal",
    "kModelEmpty": "optimal",
    "kInfeasible": "infeasible",
    "kUnboundedOrInfeasible": "infeasible",
    "kTimeLimit": "time_limit",
    "kSolutionLimit": "work_limit",
    "kInterrupt": "work_limit",
}


@dataclass(frozen=True)
class Effort:
    """When a search may stop: after `seconds` or `nodes`, within `gap`, or at bound `enough`."""

    seconds: float = np.inf
    nodes: int | None = None
    gap: float = 0.0
    enough: float = np.inf
    # With a constraint for each of thousands of rows, interior points solve the root twice as fast.
    is_long: bool = False


def _load(program: Program, **options: object) -> Any:
    highs = new_highs(**options)
    none = np.empty(0, np.int32)
    highs.addRows(
        len(program.row_lower), program.row_lower, program.row_upper, 0, none, none, np.empty(0)
    )
    add_columns(highs, program.cost, program.lower, program.upper, program.matrix.T.tocsr())
    integers = np.flatnonzero(program.integer).astype(np.int32)
    highs.changeColsIntegrality(len(integers), integers, np.ones(len(integers), np.uint8))
    highs.changeObjectiveOffset(program.constant)
    return highs


def solve_with_highs(
    program: Program,
    effort: Effort | None = None,
    start: Floats | None = None,
    watch: Callable[[Floats | None, float], None] | None = None,
) -> Solution:
    """Solve a program. `start` gives its first variables.

    `watch` is told of each better point and of the bound, so they survive a Ctrl-C.
    """
    effort = effort or Effort()
    options = {
        **SAFE_PRESOLVE,
        "time_limit": float(max(effort.seconds, 1e-3)),
        "mip_rel_gap": float(effort.gap),
        "mip_abs_gap": 1e-9,
        "mip_lp_solver": "ipm" if effort.is_long else "choose",
    }
    if effort.nodes is not None:
        options["mip_max_nodes"] = effort.nodes
    highs, is_mip = _load(program, **options), bool(program.integer.any())
    if start is not None and is_mip:
        highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
    if not _run(highs, effort, watch or (lambda x, bound: None)):
        return Solution("time_limit")
    reason = highs.getModelStatus()
    if reason.name not in _STATUSES:
        raise SolverError(f"HiGHS stopped with: {highs.modelStatusToString(reason)}.")
    status, info = _STATUSES[reason.name], highs.getInfo()
    found = info.primal_solution_status == int(highspy.SolutionStatus.kSolutionStatusFeasible)
    x = np.array(highs.getSolution().col_value) if found else None
    if is_mip:
        return Solution(status, x, info.mip_dual_bound)
    return Solution(status, x, info.objective_function_value if status == "optimal" else -np.inf)


def _run(highs: Any, effort: Effort, watch: Callable[[Floats | None, float], None]) -> bool:
    """Run in a thread, as HiGHS ignores Ctrl-C and can overrun its time. False if it did."""
    deadline = time.monotonic() + effort.seconds + 0.3
    stop, done = threading.Event(), threading.Event()
    points: list[Floats] = []
    bound = -np.inf

    def check(event: Any) -> None:
        nonlocal bound
        bound = event.data_out.mip_dual_bound
        event.interrupt(stop.is_set() or bound >= effort.enough)

    def work() -> None:
        try:
            highs.run()
        finally:
            done.set()

    highs.cbMipInterrupt.subscribe(check)
    highs.cbMipImprovingSolution.subscribe(
        lambda e: points.append(np.array(e.data_out.mip_solution))
    )
    highs.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(stop.is_set()))
    # HiGHS checks for a stop only between LPs, so the fit does not wait long for this thread.
    # It is no daemon, as one that calls back into a closing Python aborts the process.
    threading.Thread(target=work, name="HiGHS").start()
    try:
        while not done.wait(_POLL_SECONDS) and time.monotonic() < deadline:
            heed_stop()
            watch(points.pop(0) if points else None, bound)
    finally:
        stop.set()
        done.wait(0.3)
        for point in points[-3:]:
            watch(point, -np.inf)
    return done.is_set()


def write_program(program: Program, path: str | os.PathLike[str]) -> None:
    """Write an .lp or .mps file."""
    if Path(path).suffix not in (".lp", ".mps"):
        raise ValueError(f"The file name must end in .lp or .mps; got {path}.")
    highs = _load(program)
    for number, name in enumerate(program.names(of_rows=False)):
        highs.passColName(number, name)
    for number, name in enumerate(program.names(of_rows=True)):
        highs.passRowName(number, name)
    with replacing(path) as scratch:
        if highs.writeModel(str(scratch)) == highspy.HighsStatus.kError:
            raise OSError(f"HiGHS could not write {path}.")
