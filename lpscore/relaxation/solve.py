"""The optimum of a convex program, by the method that its form of loss needs."""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.losses import CountLoss, Loss, MaxLoss, QuadraticLoss, SmoothLoss
from lpscore.model.rows import Rows
from lpscore.relaxation.exact import solve_exactly
from lpscore.relaxation.program import ConvexProgram, Estimate, Optimum
from lpscore.relaxation.smoothing import SmoothedLoss, SmoothedProgram
from lpscore.solvers.highs_backend import solve_with_highs
from lpscore.solvers.newton import NewtonModel, minimise
from lpscore.solvers.program import ProgramBuilder

# As a share of the objective: a step that changes it by less is the last.
_CONVERGED = 1e-9
# From the ladder's optimum, a smooth loss converges in three or four. An attribute that holds
# only goods or only bads has no finite optimum, and its loss falls by a factor of e with each.
_MOST_STEPS = 30


def derivatives(loss: Loss) -> SmoothLoss | SmoothedLoss:
    """The `gradient` and `hessian` of the loss, or of a smooth stand-in for it."""
    return loss if isinstance(loss, SmoothLoss) else SmoothedLoss(loss.design, loss.curves)


def estimate(program: ConvexProgram, start: Estimate | None = None) -> Estimate:
    """Roughly the optimum of a feasible program."""
    if isinstance(program.loss, QuadraticLoss):
        return solve(program).estimate
    return SmoothedProgram(program).estimate(start)


def solve(program: ConvexProgram, start: Estimate | None = None) -> Optimum:
    """The optimum of a feasible program. `start` is the estimate for a similar one."""
    return _solve(program.loss, program, start)


@singledispatch
def _solve(loss: Loss, program: ConvexProgram, start: Estimate | None) -> Optimum:
    return solve_exactly(program, start)


@_solve.register
def _solve_count(loss: CountLoss, program: ConvexProgram, start: Estimate | None) -> Optimum:
    """A count is not convex. Its guide's optimum is a good card, and proves nothing."""
    guide = solve_exactly(program, start)
    return Optimum(guide.x, guide.estimate)


@_solve.register
def _solve_max(loss: MaxLoss, program: ConvexProgram, start: Estimate | None) -> Optimum:
    """Constraint generation: add the worst rows until no other is worse."""
    guide = estimate(program, start)
    x, chosen = guide.x, []
    while True:
        chosen.append(loss.worst_rows(x, 4 * loss.design.n_variables))
        builder = ProgramBuilder()
        builder.add_variables("x", len(x))
        builder.add_terms("terms", program.terms)
        loss.add_rows(builder, Rows.joined(chosen))
        solution = solve_with_highs(builder.build())
        assert solution.x is not None
        x = solution.x[: len(x)]
        if program.value(x) <= solution.bound + 1e-6:
            return Optimum(x, guide, solution.bound)


@_solve.register
def _solve_quadratic(
    loss: QuadraticLoss, program: ConvexProgram, start: Estimate | None
) -> Optimum:
    from lpscore.solvers.cvxpy_backend import minimise_quadratic

    origin, size = loss.origin(program.n_variables), float(loss.design.counts[0])
    x, duals, error = minimise_quadratic(
        loss.curvature, loss.linear, program.terms, origin, loss.curves.unit, size
    )
    value, guide = program.value(x), Estimate(x, loss.curves.bandwidth, loss.hessian(x))
    return Optimum(x, guide, value - error * abs(value), duals)


class _SequentialQP(NewtonModel):
    """A smooth loss, each step for which is the exact QP under the program's terms."""

    def __init__(self, loss: SmoothLoss, program: ConvexProgram) -> None:
        self.loss, self.program = loss, program

    def value(self, x: Floats) -> float:
        return self.program.value(x)

    def accepts(self, length: float) -> bool:
        return self.is_infeasible

    def step(self, x: Floats) -> tuple[Floats, bool]:
        loss, unit = self.loss, self.loss.curves.unit
        self.is_infeasible = self.program.terms.violation(x) > 1e-7
        curvature = loss.hessian(x) * unit**2
        moves = loss.moves(x)
        linear = loss.gradient(x) * unit - curvature @ moves
        # With the loss's own value at x, the QP's bound allows for the solver's error on that.
        constant = loss.value(x) - float(moves @ (linear + curvature @ moves / 2))
        model = QuadraticLoss(loss.design, loss.curves, lambda _: (constant, linear, curvature))
        self.last = solve(replace(self.program, loss=model))
        before, after = self.program.value(x), self.program.value(self.last.x)
        return self.last.x - x, abs(before - after) < _CONVERGED * abs(after)


@_solve.register
def _solve_smooth(loss: SmoothLoss, program: ConvexProgram, start: Estimate | None) -> Optimum:
    steps = _SequentialQP(loss, program)
    x, converged = minimise(steps, estimate(program, start).x, _MOST_STEPS)
    value = program.value(x)
    bound = min(value, steps.last.bound) - 10 * _CONVERGED * abs(value) if converged else -np.inf
    return Optimum(x, steps.last.estimate, bound, steps.last.duals)
