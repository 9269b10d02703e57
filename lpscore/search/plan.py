"""Which stages run, and every size at which the search changes its method."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lpscore.model.problem import Problem
from lpscore.progress import heed_stop
from lpscore.relaxation import solve as relaxation
from lpscore.relaxation.program import ConvexProgram, Estimate, Method, Optimum
from lpscore.relaxation.smoothing import SmoothedProgram
from lpscore.search import branching, fitted_scale, improvement, mip, rounding, selection, tabu
from lpscore.search.feasibility import barred, is_feasible, most_characteristics
from lpscore.search.state import COSTLY, HOPELESS, PROVEN, SLIGHT, State, relative_gap
from lpscore.solvers.backends import is_default
from lpscore.solvers.piecewise import PiecewiseLinear

Stage = Callable[[Problem, State, "Plan"], None]

# Variables. A Newton step's time grows with their cube, and past this it is most of a fit. Whole
# points are then rounded from an estimate, unless a proof is asked for.
WIDE = 1000
# If the rules keep under this share of such a problem's characteristics, an estimate on all of them
# would be thrown away, so the search starts by selecting.
FEW = 0.5

# Past this many variables a full card is fitted on a shortlist of the columns, as a compact one
# always is. No shortlist is longer.
SHORTLIST = 1500

# The sizes below count distinct rows.
# From here a first estimate on a sample saves more passes than it costs.
SAMPLING_ROWS = 50_000
# From here it pays to fold away the rows that are far from a knot.
FOLDING_ROWS = 50_000
# From here a pass is cheap beside a round of the small LP, so the smoothing is narrowed further.
SHARPER_ROWS = 200_000
# Passes of local search, by the rows under which they are allowed. On many rows its quadratic model
# is so good that a second pass gains next to nothing.
PASSES = {20_000: 8, 100_000: 2, np.inf: 1}
# The most rows for which HiGHS can make headway on a MIP, by the variables that each row needs.
MIP_ROWS = {"continuous": 100_000, "binary": 10_000, None: 0}
# The same for a MIP that is solved in passing, to repair a card or to test a conflict.
QUICK_MIP_BINARY_ROWS = 200
# Rows times variables up to which a MIP of a few nodes takes no longer than the rest of the fit.
# Unasked, it runs on tiny problems, and on small ones whose gap is wide.
TINY, SMALL, WIDE_GAP = 400, 3000, 1e-3
# Under a fitted scale the search meets rules on outcomes with no slope of the loss to follow. So up
# to this many attributes and rows, it goes through all the cards unasked.
LISTABLE_ATTRIBUTES, LISTABLE_ROWS = 10, 2000


def _is_listable(problem: Problem) -> bool:
    space = problem.space
    if len(space.design) > LISTABLE_ROWS or not problem.constraints.on_outcomes:
        return False
    return bool((~barred(problem))[space.owner].sum() <= LISTABLE_ATTRIBUTES)


@dataclass(frozen=True)
class Plan:
    """How hard to search. The settings are `LPScorecard`'s."""

    solver: Any = "highs"
    time_limit: float | None = None
    gap: float | None = None
    # Look in one scope, and stop once there is a card, as a test of feasibility does.
    first_card_only: bool = False
    # Look only around the card that is given as a start.
    only_from_start: bool = False
    most_variables: int = SHORTLIST
    # Unless a proof is asked for, round an estimate and find no bound, whatever the width.
    is_quick: bool = False
    # Where rules on outcomes cost much, how many other local optima to look for at most.
    most_routes: float = np.inf
    # A time limit that asks for no proof.
    seconds: float = np.inf
    # When the clock began. All the searches of one fit share it.
    started: float = field(default_factory=time.monotonic)

    def aside(self, first_card_only: bool = False, most_routes: float = np.inf) -> Plan:
        """The plan for a further search, which proves nothing and ends when this one must."""
        return Plan(
            first_card_only=first_card_only,
            most_routes=most_routes,
            seconds=self._allowed,
            started=self.started,
        )

    def finding(self, problem: Problem, state: State) -> Iterator[Stage]:
        """The stages that look for a card. Each is chosen after the one before has run."""
        fits_scale = isinstance(problem, fitted_scale.FittedScaleProblem)
        if state.scope.seed is not None:
            yield from (rounding.resume, tabu.walk)
        if fits_scale:
            yield fitted_scale.try_scales
        else:
            keeps_few = most_characteristics(problem) < FEW * len(problem.space.columns)
            if not (keeps_few and self.is_approximate(problem)):
                yield selection.relax
            if not state.candidates:
                yield selection.select
            yield rounding.round_candidates
            if HOPELESS < state.gap < np.inf and not self.should_stop(state):
                yield selection.select_for_caps
        yield tabu.walk
        if state.needs_card:
            yield from (rounding.repair, tabu.walk)
        yield from self._finishing(problem, state)

    def repairing(self, problem: Problem, state: State) -> Iterator[Stage]:
        """The stages for a scope in which rules on outcomes left no card, nor did its rivals."""
        if problem.constraints.on_outcomes and self.holds_outcomes(problem, quick=True):
            yield from (rounding.repair_outcomes, tabu.walk)
            if state.best is not None:
                yield from self._finishing(problem, state)

    def _finishing(self, problem: Problem, state: State) -> Iterator[Stage]:
        fits_scale = isinstance(problem, fitted_scale.FittedScaleProblem)
        if self._may_stride(state, fits_scale):
            yield tabu.stride
        if state.best is not None and not (fits_scale or self.first_card_only):
            yield improvement.improve

    def _may_stride(self, state: State, fits_scale: bool) -> bool:
        """Long moves are slow, so they are for where a descent has failed or cannot be made."""
        if not state.pressed or self.first_card_only or self.is_late():
            return False
        if state.scope.hoped is not None:
            return relative_gap(state.total, state.scope.hoped) > 2 * SLIGHT
        return state.gap > COSTLY and (fits_scale or (state.scope.is_last and state.needs_card))

    def last_resorts(self, problem: Problem, state: State) -> Iterator[Stage]:
        """The stages for the widest scope, when none has given a card."""
        fits_scale = isinstance(problem, fitted_scale.FittedScaleProblem)
        if state.shortfall < np.inf:
            yield tabu.restart
        if state.best is None and self.wants_proof and not fits_scale:
            yield mip.certify
        if state.best is not None and not fits_scale:
            yield improvement.improve

    def proving(self, problem: Problem, state: State) -> Iterator[Stage]:
        """The stages that bound a card, and may better it."""
        if state.best is None or self.first_card_only or state.is_interrupted:
            return
        if isinstance(problem, fitted_scale.FittedScaleProblem):
            if not self.is_quick or self.wants_proof:
                yield fitted_scale.bound
            if self.gap is not None or self.time_limit is not None or _is_listable(problem):
                yield branching.branch
            return
        size = problem.space.n_variables * len(problem.space.design)
        # Under rules on outcomes, the rivals have done more than a few nodes could.
        had_rivals = bool(state.pressed) and not state.scope.layout.is_everything
        is_small = size <= (SMALL if state.gap > WIDE_GAP and not had_rivals else TINY)
        if not is_default(self.solver):
            yield mip.certify
        elif (self.wants_proof or is_small) and state.gap > self.wanted_gap:
            if not is_small and state.bound > -np.inf:
                yield branching.branch
            yield mip.certify

    def run(self, state: State, stages: Callable[[Problem, State], Iterator[Stage]]) -> State:
        """Run some stages in one scope."""
        problem = state.problem
        if state.box == np.inf:
            state.box = problem.box(problem.space.flat(0))
        if state.best is not None or is_feasible(problem):
            for stage in stages(problem, state):
                state.stage = stage.__name__
                stage(problem, state, self)
        return state

    @property
    def wants_proof(self) -> bool:
        return self.gap is not None or self.time_limit is not None or not is_default(self.solver)

    def chooses(self, problem: Problem) -> bool:
        """Whether to choose the characteristics first, and bound only the cards that have those."""
        if problem.size is None or problem.size.is_compact:
            return problem.size is not None
        is_limited = most_characteristics(problem) < len(problem.space.columns)
        # Coarse points reorder the best sets, so under a fitted scale several are rounded.
        fits_scale = isinstance(problem, fitted_scale.FittedScaleProblem)
        return is_limited and not self.wants_proof and not fits_scale

    @property
    def wanted_gap(self) -> float:
        return max(self.gap or 0, PROVEN)

    def enough(self, state: State) -> float:
        """A bound from which the gap is as small as was asked, round-off allowed for."""
        return state.objective - self.wanted_gap * abs(state.objective) * (1 - 1e-6)

    @property
    def _allowed(self) -> float:
        return self.seconds if self.time_limit is None else self.time_limit

    def seconds_left(self) -> float:
        # Every long search watches the clock.
        heed_stop()
        return self.started + self._allowed - time.monotonic()

    def is_late(self) -> bool:
        return self.seconds_left() < 0

    def should_stop(self, state: State) -> bool:
        is_enough = self.first_card_only or state.is_interrupted
        return self.is_late() or (is_enough and not state.needs_card)

    def seconds_to_decide(self) -> float:
        """For a MIP that reads no loss. Most take a moment, which they get even when it is late."""
        return max(self.seconds_left(), 0.2)

    def program(
        self, problem: Problem, constraints: PiecewiseLinear | None = None
    ) -> ConvexProgram:
        """The convex relaxation, under the problem's convex constraints unless others are given."""
        design = problem.space.design
        # A vertex has a row on a knot for each variable, so the working set holds a few times that.
        size = 300 + 4 * design.n_variables
        method = Method(
            is_coarse=False,
            starts_small=len(design) >= SAMPLING_ROWS,
            folds=problem.loss.curves.is_ladder and design.stored >= FOLDING_ROWS,
            working_set_size=size,
            undecided_rows=size if design.stored >= SHARPER_ROWS else 2 * size,
        )
        constraints = problem.convex_constraints if constraints is None else constraints
        terms = PiecewiseLinear.join([constraints, problem.penalty])
        return ConvexProgram(problem.loss, terms, problem.guess, method)

    def estimate(
        self,
        problem: Problem,
        start: Estimate | None = None,
        constraints: PiecewiseLinear | None = None,
    ) -> Estimate:
        """Roughly the relaxation's optimum."""
        return relaxation.estimate(self._rough(problem, constraints), start)

    def steer(self, problem: Problem, start: Estimate | None = None) -> Estimate:
        """A rougher one, for the loss's curves whatever its form."""
        return SmoothedProgram(self._rough(problem)).rough_estimate(start)

    def _rough(self, problem: Problem, constraints: PiecewiseLinear | None = None) -> ConvexProgram:
        program, is_wide = self.program(problem, constraints), problem.space.n_variables > WIDE
        return replace(program, method=replace(program.method, is_coarse=is_wide))

    def relax(self, problem: Problem, start: Estimate | None = None) -> Optimum:
        """The relaxation's optimum: exact, unless the problem is wide."""
        if not self.is_approximate(problem) or not problem.loss.is_nearly_smooth:
            return relaxation.solve(self.program(problem), start)
        estimate = self.estimate(problem, start)
        # What the estimate leaves of a difference that the LP would close is far under a step.
        x = estimate.x.round(2)
        return Optimum(np.where(np.abs(x) < 0.05, 0, x), estimate)

    def is_approximate(self, problem: Problem) -> bool:
        """Whether the problem is too wide for its exact LP to be worth solving."""
        space = problem.space
        is_spared = self.is_quick or space.n_variables > WIDE
        return is_spared and space.is_integer and not self.wants_proof

    def passes(self, problem: Problem) -> int:
        """Of local search."""
        if self.is_approximate(problem) and problem.space.step == 1:
            return 1
        return next(count for rows, count in PASSES.items() if len(problem.space.design) < rows)

    def fits_in_mip(self, problem: Problem) -> bool:
        """Whether a MIP can hold the loss."""
        return len(problem.space.design) <= MIP_ROWS[problem.loss.row_variables]

    def holds_outcomes(self, problem: Problem, quick: bool = False) -> bool:
        """Whether a MIP can hold the rules on outcomes, if there are any."""
        most = QUICK_MIP_BINARY_ROWS if quick else MIP_ROWS["binary"]
        is_stated = all(form.fits_in_program for form in problem.constraints.forms)
        return not problem.constraints.on_outcomes or (
            is_stated and len(problem.space.design) <= most
        )
