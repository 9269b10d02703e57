"""Which stages run, and every size at which the search changes its method."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.problem import Problem
from lpscore.model.rules.outcomes import Approve, at_approval_rates
from lpscore.progress import Progress, silent
from lpscore.relaxation import solve as relaxation
from lpscore.relaxation.program import ConvexProgram, Estimate, Method, Optimum
from lpscore.relaxation.smoothing import SmoothedProgram
from lpscore.search import branching, fitted_scale, improvement, mip, rounding, selection, tabu
from lpscore.search.feasibility import barred, is_feasible
from lpscore.search.scope import Scope, around, scopes, shortened
from lpscore.search.state import COSTLY, PROVEN, VERY_COSTLY, State, relative_gap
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


_total = attrgetter("total")


def _is_listable(problem: Problem) -> bool:
    space = problem.space
    if len(space.design) > LISTABLE_ROWS or not any(
        f.reads_rows for f in problem.constraints.forms
    ):
        return False
    return bool((~barred(problem))[space.owner].sum() <= LISTABLE_ATTRIBUTES)


def without_outcomes(problem: Problem) -> Problem:
    """Under only the other rules."""
    forms = enumerate(problem.constraints.forms)
    return problem.under([at for at, form in forms if not form.reads_rows])


def plain_cards(problem: Problem) -> Iterator[Floats]:
    """If there are rules on outcomes: the card under no rule, and the one under only the others."""
    others = without_outcomes(problem)
    if len(others.constraints.forms) < len(problem.constraints.forms):
        for own in [problem.under(()), others] if others.constraints.forms else [others]:
            if (found := Plan().solve(own)).best is not None:
                yield found.scope.in_whole(found.best)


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
    # Stop once a card's objective is under this.
    to_beat: float = -np.inf

    def stages(self, problem: Problem, state: State) -> Iterator[Stage]:
        """The stages in order. Each is chosen after the one before has run."""
        fits_scale = isinstance(problem, fitted_scale.FittedScaleProblem)
        if state.scope.seed is not None:
            yield rounding.resume
        if fits_scale:
            yield fitted_scale.try_scales
        else:
            keeps_few = selection.most_characteristics(problem) < FEW * len(problem.space.columns)
            if not (keeps_few and self.is_approximate(problem)):
                yield selection.relax
            if not state.candidates:
                yield selection.select
            yield rounding.round_candidates
        yield tabu.walk
        if self._is_costly(state):
            yield rounding.narrow
            if not self.first_card_only:
                yield tabu.walk
        if state.best is None:
            yield from (rounding.repair, tabu.walk)
        if self._is_costly(state) and not self.first_card_only:
            yield tabu.stride
        if state.best is None and state.scope.is_last and not self.first_card_only:
            if state.shortfall < np.inf:
                yield tabu.restart
            if state.best is None and self.wants_proof and not fits_scale:
                yield mip.certify
        if state.best is None or self.first_card_only or state.objective < self.to_beat:
            return
        if fits_scale:
            if not self.is_quick or self.wants_proof:
                yield fitted_scale.bound
            if self.gap is not None or self.time_limit is not None or _is_listable(problem):
                yield branching.branch
            return
        yield improvement.improve
        size = problem.space.n_variables * len(problem.space.design)
        # Under costly rules on outcomes, the time is better spent on other attributes.
        has_rivals = self._is_costly(state) and not state.scope.layout.is_everything
        is_small = size <= (SMALL if state.gap > WIDE_GAP and not has_rivals else TINY)
        if not is_default(self.solver):
            yield mip.certify
        elif (self.wants_proof or is_small) and state.gap > self.wanted_gap:
            if not is_small and state.bound > -np.inf:
                yield branching.branch
            yield mip.certify

    def _is_costly(self, state: State) -> bool:
        """Whether rules on outcomes press, and may cost much."""
        return bool(state.pressed) and state.gap > COSTLY and not self.should_stop(state)

    def solve(
        self, problem: Problem, progress: Progress = silent, start: Floats | None = None
    ) -> State:
        """The best of the scopes that are searched. If that has no card, none was found."""
        started, states = time.monotonic(), list[State]()

        def search(scope: Scope) -> State:
            states.append(State(scope, progress, started=started))
            self.search(states[-1])
            return states[-1]

        for card in (start, self._by_approval_rate(problem)):
            if card is not None:
                search(around(problem, card, self))
        for scope in () if self.only_from_start else self._scopes(problem):
            state = search(scope)
            if state.has_points and (scope.pressed or state.pressed):
                for other in self._rivals(problem, states):
                    search(other)
            # Rules that leave nothing of these characteristics may yet allow others.
            is_emptied = bool(scope.problem.space.columns and problem.constraints.rules)
            if state.has_points or (state.best is not None and not is_emptied):
                break
            if any(own.has_points for own in states) and scope.seed is None:
                break
        return min(reversed(states), key=_total)

    def _by_approval_rate(self, problem: Problem) -> Floats | None:
        """A fitted scale gives a fixed score no slope to follow, but an approval rate has one."""
        if self.only_from_start or not isinstance(problem, fitted_scale.FittedScaleProblem):
            return None
        constraints = problem.constraints
        restated = at_approval_rates(constraints.rules)
        if all(isinstance(own, Approve) for own in restated.values()):
            return None
        for at, rule in restated.items():
            constraints = constraints.with_rule(at, rule)
        found = Plan(first_card_only=self.first_card_only).solve(
            replace(problem, constraints=constraints)
        )
        return None if found.best is None else found.scope.in_whole(found.best)

    def _scopes(self, problem: Problem) -> Iterator[Scope]:
        """Rules are often read off a card that was fitted without them, so that is tried early."""
        each = scopes(problem, self)
        yield next(each)
        if self.first_card_only:
            return
        if is_feasible(problem):
            for card in plain_cards(problem):
                yield around(problem, card, self)
        yield from each

    def _rivals(self, whole: Problem, states: list[State]) -> Iterator[Scope]:
        """Other attributes to try, for as long as rules on outcomes cost much.

        Their tangents are then a poor guide, and may have pruned away what the best card needs.
        """
        if (size := whole.size) is None or self._is_over(states[-1]):
            return
        plain = without_outcomes(whole)
        if (usual := Plan().solve(plain)).best is None:
            return

        def still_cost(share: float) -> bool:
            cost = relative_gap(min(map(_total, states)), usual.total)
            return cost >= share and not self._is_over(states[-1])

        def if_new(card: Floats) -> list[Scope]:
            scope, searched = around(whole, card, self), (own.scope.layout for own in states)
            is_old = any(np.array_equal(own.variables, scope.layout.variables) for own in searched)
            return [] if is_old else [scope]

        if still_cost(COSTLY):
            yield from if_new(usual.scope.in_whole(usual.best))
        if size.is_compact and still_cost(VERY_COSTLY):
            longer = Plan().solve(replace(plain, size=size.without_prices()))
            if longer.best is not None:
                yield from if_new(longer.scope.in_whole(longer.best))
        # The attributes of such a scope were not chosen for this card, so some may be spare.
        best = min(states, key=_total)
        if size.is_compact and best.scope.start is None and still_cost(VERY_COSTLY):
            yield from if_new(shortened(best.scope, best.best_in(best.problem)))

    def _is_over(self, state: State) -> bool:
        return self.should_stop(state) or state.is_interrupted

    def search(self, state: State) -> None:
        """Run the stages in one scope."""
        problem = state.problem
        state.box = problem.box(problem.space.flat(0))
        try:
            for stage in self.stages(problem, state) if is_feasible(problem) else ():
                state.stage = stage.__name__
                stage(problem, state, self)
        except KeyboardInterrupt:
            # Only a long search that the user asked for has a card worth keeping.
            if state.best is None or not self.wants_proof:
                raise
            state.is_interrupted = True

    @property
    def wants_proof(self) -> bool:
        return self.gap is not None or self.time_limit is not None or not is_default(self.solver)

    def chooses(self, problem: Problem) -> bool:
        """Whether to choose the characteristics first, and bound only the cards that have those."""
        if problem.size is None or problem.size.is_compact:
            return problem.size is not None
        is_limited = selection.most_characteristics(problem) < len(problem.space.columns)
        # Coarse points reorder the best sets, so under a fitted scale several are rounded.
        fits_scale = isinstance(problem, fitted_scale.FittedScaleProblem)
        return is_limited and not self.wants_proof and not fits_scale

    @property
    def wanted_gap(self) -> float:
        return max(self.gap or 0, PROVEN)

    def enough(self, state: State) -> float:
        """A bound from which the gap is as small as was asked, round-off allowed for."""
        return state.objective - self.wanted_gap * abs(state.objective) * (1 - 1e-6)

    def seconds_left(self, state: State) -> float:
        return np.inf if self.time_limit is None else self.time_limit - state.seconds

    def should_stop(self, state: State) -> bool:
        """The search goes on past its time until it has a card."""
        is_enough = self.first_card_only or state.objective < self.to_beat
        return state.best is not None and (is_enough or self.seconds_left(state) < 0)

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
        reads_rows = any(form.reads_rows for form in problem.constraints.forms)
        is_stated = all(form.fits_in_program for form in problem.constraints.forms)
        return not reads_rows or (is_stated and len(problem.space.design) <= most)
