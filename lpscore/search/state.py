"""What the search knows so far."""

import time
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.problem import Problem
from lpscore.progress import Progress, heed_stop, silent
from lpscore.relaxation.program import Estimate, Optimum
from lpscore.search.scope import Scope

# A gap this small is the solvers' own tolerance.
PROVEN = 1e-7
# As a share of the objective: a smaller difference between two cards is round-off.
ROUND_OFF = 1e-6
# Rules on outcomes that may cost the first share of the objective are worth a wider search, and at
# the second share the slowest moves.
SLIGHT, COSTLY = 0.001, 0.01
# A gap this wide may mean that the columns together separate the classes.
HOPELESS = 0.5


def relative_gap(objective: float, bound: float) -> float:
    """The share of the objective that the bound leaves unproven."""
    return max(objective - bound, 0) / max(abs(objective), 1.0) if objective < np.inf else np.inf


def to_beat(objective: float) -> float:
    """What another card's objective must be under, to be better by more than round-off."""
    return objective - ROUND_OFF * abs(objective)


@dataclass(frozen=True)
class Candidate:
    """A subproblem in which to look for a card, and its relaxation's optimum if that is known."""

    problem: Problem
    estimate: Estimate
    optimum: Optimum | None = None


@dataclass(order=True)
class Node:
    """The cards that use only the `kept` characteristics. Those `taken` are decided on."""

    bound: float
    kept: Flags = field(compare=False)
    taken: Flags = field(compare=False, default_factory=lambda: np.empty(0, bool))


@dataclass
class RuleTests:
    """What is known of whether rules bind, by their places."""

    # The objective of a card that breaks that rule and no other.
    freed: dict[int, float] = field(default_factory=dict)
    # Whether other rules bind, or None for one whose search could not tell.
    verdicts: dict[int, bool | None] = field(default_factory=dict)
    searches: int = 0


@dataclass
class State:
    """The stages' only shared memory. Cards get in by `offer`, and bounds by `raise_bound`."""

    scope: Scope
    progress: Progress = silent
    stage: str = ""
    started: float = field(default_factory=time.monotonic)
    # Whether an earlier scope gave a card, so that this one need not give one at any price.
    has_fallback: bool = False

    # The incumbent: the best card so far that obeys every rule, and its objective.
    best: Floats | None = None
    objective: float = np.inf
    # No card has an objective under this.
    bound: float = -np.inf
    # The seconds, stage, objective and bound at each change to either.
    trace: list[tuple[float, str, float, float]] = field(default_factory=list)

    # The whole problem's relaxation, and a size that no attribute's variable need pass.
    root: Optimum | None = None
    box: float = np.inf
    # Subproblems still to round, best first, and the one that the first card came from.
    candidates: list[Candidate] = field(default_factory=list)
    rounded: Candidate | None = None
    # After branching, these between them hold every card that could be the best.
    nodes: list[Node] = field(default_factory=list)
    # Cards that obey all rules but perhaps those on outcomes, each with its subproblem.
    near_misses: list[tuple[Problem, Floats]] = field(default_factory=list)
    # Those from which the tabu search last set out.
    walked_from: list[tuple[Problem, Floats]] = field(default_factory=list)
    # The least by which any card has missed those, in shares of the rows that they count.
    shortfall: float = np.inf
    # The places of the rules on outcomes that the search had to act on.
    pressed: set[int] = field(default_factory=set)
    # The best card of each scope that was searched, in the whole problem's variables.
    finalists: list[Floats] = field(default_factory=list)
    tests: RuleTests = field(default_factory=RuleTests)
    is_interrupted: bool = False
    # Whether the time ran out during the search under rules on outcomes, and so before any proof.
    is_hurried: bool = False
    # Whether the MIP proved that there is no card.
    is_infeasible: bool = False

    @property
    def problem(self) -> Problem:
        return self.scope.problem

    @property
    def gap(self) -> float:
        return np.inf if self.best is None else relative_gap(self.objective, self.bound)

    @property
    def size_price(self) -> float:
        """The incumbent's. In a scope it counts as a constant, so `objective` leaves it out."""
        size = self.problem.size
        return (
            0.0 if size is None or self.best is None else size.charge(self.problem.space, self.best)
        )

    @property
    def total(self) -> float:
        """The objective as it compares between scopes."""
        return self.objective + self.size_price

    def is_beaten_by(self, total: float) -> bool:
        """Whether a card with this objective is the better one."""
        return total < to_beat(self.total)

    @property
    def shadow_prices(self) -> Floats | None:
        """Each rule's in the relaxation that was rounded, if its method gave any."""
        if not (self.rounded and self.rounded.optimum) or self.rounded.optimum.duals is None:
            return None
        part = self.rounded.problem
        is_restricted = len(part.variables) < len(self.scope.whole.variables)
        return part.shadow_prices(self.rounded.optimum.duals, is_restricted)

    @property
    def needs_card(self) -> bool:
        return self.best is None and not self.has_fallback

    @property
    def has_points(self) -> bool:
        return self.best is not None and bool(self.problem.space.used(self.best).any())

    @property
    def card(self) -> Floats:
        """The incumbent, in the whole problem's variables."""
        assert self.best is not None
        return self.scope.in_whole(self.best)

    @property
    def reference(self) -> Floats:
        """The incumbent or, for a program that needs no card to start from, the next best thing."""
        if self.best is not None:
            return self.best
        return self.problem.space.card(self.problem.guess if self.root is None else self.root.x)

    @property
    def seconds(self) -> float:
        heed_stop()
        return time.monotonic() - self.started

    def best_in(self, problem: Problem) -> Floats:
        """The incumbent, in a subproblem's variables."""
        assert self.best is not None
        return self.best[problem.variables]

    def offer(self, problem: Problem, solution: Floats, value: float | None = None) -> None:
        """Keep a subproblem's card if it obeys the rules and is the best so far.

        `value` is `problem.value` of it, if that is known.
        """
        x, whole = problem.space.settled(problem.space.card(solution)), self.problem
        value = problem.value(x) if value is None else value
        card = np.bincount(problem.variables, x, whole.space.n_variables)
        # A subproblem does not see a rule's demands on the characteristics that it leaves out.
        if value < self.objective and whole.constraints.obeyed_cheaply(card[None])[0]:
            self.best, self.objective = card, value
            if value <= 0 and problem.loss.is_nonnegative:
                self.bound = 0
            self._note()

    def raise_bound(self, bound: float) -> None:
        if bound > self.bound:
            self.bound = float(bound)
            self._note()

    def forget_bound(self) -> None:
        self.bound = -np.inf
        self._note()

    def _note(self) -> None:
        self.trace.append((self.seconds, self.stage, self.objective, self.bound))
        if self.best is not None:
            proof = f", bound {self.bound:.8g}, gap {self.gap:.3%}" if self.gap < np.inf else ""
            self.progress(f"Best card {self.objective:.8g}{proof}")


def best_of(states: list[State]) -> State:
    """The latest, of several that are as good."""
    return min(reversed(states), key=attrgetter("total"))
