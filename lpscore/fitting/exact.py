"""The exact optimum of the LP, from a small LP over the rows that are near a knot.

A row's loss is the straight piece that it starts on plus a hinge at every other knot. Leaving
hinges out, or replacing a group of them by the hinge of their mean, can only lower the total. So
the small LP is a lower bound, and its optimum is the true one once the two agree there. Until
then, hinges that were crossed are added and groups that were straddled are split.
"""

from dataclasses import dataclass
from math import ceil
from operator import itemgetter

import numpy as np

from lpscore.arrays import Floats, Ints
from lpscore.errors import SolverError
from lpscore.fitting.hinges import Ledger
from lpscore.fitting.newton import Estimate, Newton
from lpscore.fitting.problem import Problem
from lpscore.fitting.rows import Rows
from lpscore.fitting.sharpening import sharpened
from lpscore.solvers.highs import KinkSolver
from lpscore.solvers.kinks import Kinks

_TOLERANCE = 1e-11
_MOST_ROUNDS, _FEWEST_COLUMNS = 300, 8


@dataclass(frozen=True)
class Optimum:
    """The LP's solution, a bound that proves it, and the price of each of the problem's kinks."""

    x: Floats
    objective: float
    bound: float
    prices: Floats
    smooth: Estimate


class _SmallLP:
    """The lower bound, which grows more exact as it is refined."""

    def __init__(self, problem: Problem, start: Estimate, columns: int) -> None:
        self.problem, rows, loss = problem, problem.rows, problem.loss
        x, width, share = start.x, start.width, columns / rows.stored
        self.ledgers = rows.parts.derived(
            lambda own: Ledger(own, loss, x, width, max(ceil(share * len(own)), _FEWEST_COLUMNS))
        )
        value, gradient = self.ledgers.total(lambda ledger: ledger.straight)
        cost = np.pad(gradient, (0, problem.width - rows.width))
        self.constant = value - float(cost @ x)
        typical = min(float(curve.jumps.max()) for curve in loss.curves)
        self.solver = KinkSolver(cost, x, width, typical * (rows.counts[0] / rows.stored) ** 0.5)
        self.own = self.solver.add(problem.kinks)
        # For each part, the solver's number for each of its terms.
        self.numbers: list[Ints] = [np.empty(0, np.intp) for _ in rows.parts.items]
        self._update()

    def _update(self) -> bool:
        """Carry the ledgers' changes into the LP. False if there were none."""
        changes = self.ledgers.each(lambda ledger: (ledger.added, ledger.dropped))
        count = self.solver.count
        for at, (added, dropped) in enumerate(changes):
            for own in dropped:
                self.solver.drop(self.numbers[at][own])
            first, count = count, count + sum(map(len, added))
            self.numbers[at] = np.append(self.numbers[at], np.arange(first, count))
        if new := [kinks for added, _ in changes for kinks in added]:
            self.solver.add(Kinks.join(new).widened(self.problem.width))
        return bool(new)

    def objective(self, x: Floats) -> float:
        """The whole problem's objective. Notes the rows' scores."""
        loss = self.problem.loss

        def score(rows: Rows) -> tuple[float, Floats]:
            scores = np.empty(len(rows))
            return rows.loss(loss, x, scores), scores

        self.scored = self.problem.rows.parts.derived(score)
        return float(self.scored.total(itemgetter(0))) + self.problem.kinks.value(x)

    def refine(self) -> bool:
        """Make the bound exact at the scores last noted. False if it already was."""
        slack = 1e-9 * self.solver.unit

        def refined(own: tuple[tuple[Rows, Ledger], tuple[float, Floats]]) -> Ledger:
            (rows, ledger), (_, scores) = own
            return ledger.refined(rows, scores, slack)

        parts = self.problem.rows.parts.zipped(self.ledgers).zipped(self.scored)
        self.ledgers = parts.derived(refined)
        return self._update()


def solve_exactly(problem: Problem, start: Estimate | None = None) -> Optimum:
    """The optimum of a feasible problem."""
    columns = 300 + 4 * problem.rows.width
    newton = Newton(problem)
    smooth = newton.smooth_optimum(start)
    estimate = sharpened(newton, smooth, columns // (1 if problem.rows.stored < 200_000 else 2))
    del newton
    small = _SmallLP(problem, estimate, columns)
    if problem.rows.stored <= columns and not problem.loss.is_ladder:
        # The LP is whole already. Without the box its answer is a vertex, as a textbook's is.
        small.solver.drop(np.arange(2 * problem.width))
    centre, best = estimate.x, np.inf
    # A rare attribute's points are less certain, and moving them crosses fewer knots.
    counts = problem.rows.counts
    radius = np.full(problem.width, 1e3 * problem.loss.unit)
    radius[: len(counts)] = (
        4 * min(estimate.width, problem.loss.unit) * np.sqrt(counts[0] / (counts + 1))
    )
    for _ in range(_MOST_ROUNDS):
        if (solved := small.solver.solve(centre, radius)) is None:
            radius *= 8
            continue
        x, bound, pressure = solved
        bound += small.constant
        objective = small.objective(x)
        tolerance = _TOLERANCE * max(abs(objective), problem.loss.spread * problem.loss.unit)
        tight = objective - bound <= tolerance or not small.refine()
        # What the box could be hiding, were the optimum as far as ten units away.
        hidden = 10 * problem.loss.unit * float(pressure.sum())
        if tight and hidden <= 100 * tolerance:
            prices = small.solver.multipliers[small.own]
            return Optimum(x, objective, min(bound - hidden, objective), prices, smooth)
        if tight or objective < best:
            centre, best = x, objective
            radius[pressure > 0] *= 8 if tight else 3
    raise SolverError("The LP did not converge.")
