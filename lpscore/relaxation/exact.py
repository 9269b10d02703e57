"""The exact optimum of the LP, by a working-set method over the rows that are near a knot.

A row's loss is the straight piece that it starts on plus a hinge at every other knot. Leaving
hinges out, or replacing a group of them by the hinge of their mean, can only lower the total. So
the small LP is a lower bound, and its optimum is the true one once the two agree there. Until
then, hinges that were crossed are added and groups that were straddled are split.
"""

from math import ceil
from operator import itemgetter

import numpy as np

from lpscore.arrays import Floats, Ints
from lpscore.errors import SolverError
from lpscore.model.rows import Rows
from lpscore.relaxation.program import ConvexProgram, Estimate, Optimum
from lpscore.relaxation.sharpening import sharpened
from lpscore.relaxation.smoothing import SmoothedProgram
from lpscore.relaxation.working_set import WorkingSet
from lpscore.solvers.highs import PiecewiseLinearSolver
from lpscore.solvers.piecewise import PiecewiseLinear

# As a share of the objective: a little over the round-off in a sum of millions of rows.
_TOLERANCE = 1e-11
# Real books take under twenty rounds, so this only ends a breakdown.
_MOST_ROUNDS = 300
# However small a part is, it may add this many terms in a round.
_FEWEST_TERMS = 8


class _SmallLP:
    """The lower bound, which grows more exact as it is refined."""

    def __init__(self, program: ConvexProgram, start: Estimate) -> None:
        self.program, design, curves = program, program.loss.design, program.loss.curves
        x, bandwidth = start.x, start.bandwidth
        share = program.method.working_set_size / design.stored

        def working_set(rows: Rows) -> WorkingSet:
            return WorkingSet(
                rows, curves, x, bandwidth, max(ceil(share * len(rows)), _FEWEST_TERMS)
            )

        self.sets = design.parts.derived(working_set)
        value, gradient = self.sets.total(lambda own: own.straight)
        cost = program.padded(gradient)
        self.constant = value - float(cost @ x)
        typical = min(float(curve.jumps.max()) for curve in curves.by_class)
        typical *= (design.counts[0] / design.stored) ** 0.5
        self.solver = PiecewiseLinearSolver(cost, x, bandwidth, typical)
        self.own = self.solver.add(program.terms)
        # For each part, the solver's number for each of its terms.
        self.numbers: list[Ints] = [np.empty(0, np.intp) for _ in design.parts.items]
        self._update()

    def _update(self) -> bool:
        """Carry the working sets' changes into the LP. False if there were none."""
        changes = self.sets.each(lambda own: (own.added, own.dropped))
        count = self.solver.count
        for at, (added, dropped) in enumerate(changes):
            for own in dropped:
                self.solver.drop(self.numbers[at][own])
            first, count = count, count + sum(map(len, added))
            self.numbers[at] = np.append(self.numbers[at], np.arange(first, count))
        if new := [terms for added, _ in changes for terms in added]:
            self.solver.add(PiecewiseLinear.join(new).padded(self.program.n_variables))
        return bool(new)

    def objective(self, x: Floats) -> float:
        """The whole program's objective. Notes the rows' scores."""
        curves = self.program.loss.curves

        def score(rows: Rows) -> tuple[float, Floats]:
            scores = np.empty(len(rows))
            return rows.loss(curves, x, scores), scores

        self.scored = self.program.loss.design.parts.derived(score)
        return float(self.scored.total(itemgetter(0))) + self.program.terms.value(x)

    def refine(self) -> bool:
        """Make the bound exact at the scores last noted. False if it already was."""
        slack = 1e-9 * self.solver.unit

        def refined(own: tuple[tuple[Rows, WorkingSet], tuple[float, Floats]]) -> WorkingSet:
            (rows, working_set), (_, scores) = own
            return working_set.refined(rows, scores, slack)

        parts = self.program.loss.design.parts.zipped(self.sets).zipped(self.scored)
        self.sets = parts.derived(refined)
        return self._update()


def solve_exactly(program: ConvexProgram, start: Estimate | None = None) -> Optimum:
    """The optimum of a feasible program whose loss is the sum of its curves."""
    design, curves = program.loss.design, program.loss.curves
    smoothed = SmoothedProgram(program)
    estimate = smoothed.estimate(start)
    sharp = sharpened(smoothed, estimate)
    # It holds a number for each row.
    del smoothed
    small = _SmallLP(program, sharp)
    if design.stored <= program.method.working_set_size and all(
        len(c.knots) == 1 for c in curves.by_class
    ):
        # The LP is complete already. Without the trust region its answer is a vertex, as a
        # textbook's is.
        small.solver.drop(np.arange(2 * program.n_variables))
    centre, best, counts = sharp.x, np.inf, design.counts
    # A rare attribute's points are less certain, and moving them crosses fewer knots.
    radius = np.full(program.n_variables, 1e3 * curves.unit)
    rarity = np.sqrt(counts[0] / (counts + 1))
    radius[: len(counts)] = 4 * min(sharp.bandwidth, curves.unit) * rarity
    for _ in range(_MOST_ROUNDS):
        if (solved := small.solver.solve(centre, radius)) is None:
            radius *= 8
            continue
        x, bound, pressure = solved
        bound += small.constant
        objective = small.objective(x)
        tolerance = _TOLERANCE * max(abs(objective), curves.spread * curves.unit)
        tight = objective - bound <= tolerance or not small.refine()
        # What the trust region could be hiding, were the optimum as far as ten units away.
        hidden = 10 * curves.unit * float(pressure.sum())
        if tight and hidden <= 100 * tolerance:
            duals = small.solver.duals[small.own]
            return Optimum(x, estimate, min(bound - hidden, objective), duals)
        if tight or objective < best:
            centre, best = x, objective
            radius[pressure > 0] *= 8 if tight else 3
    raise SolverError("The LP did not converge.")
