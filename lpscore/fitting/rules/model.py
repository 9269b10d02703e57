"""The program that rules write themselves into."""

from functools import cached_property

import numpy as np
from scipy import sparse

from lpscore.arrays import Ints
from lpscore.fitting.rules.space import Space
from lpscore.solvers.program import ProgramBuilder

# A switch for each distinct row is more than a MIP can use beyond this, or in passing beyond that.
MOST_SWITCHED_ROWS, _FEW_ROWS = 10_000, 200


class RuleModel(ProgramBuilder):
    """The card's variables, in steps, and helper variables that rules share.

    Rows that switch on and off need a size that no attribute's points pass: that is `box`.
    """

    def __init__(self, space: Space, box: float, whole: bool, base: float, thorough: bool) -> None:
        super().__init__()
        self.space, self.box, self.base = space, box, base
        self.variables("base", 1, integer=whole)
        for column in space.layout.columns:
            self.variables(column.name, column.bins.size, integer=whole)
        self.attributes = np.arange(1, self.width)
        self.most_switched_rows = MOST_SWITCHED_ROWS if thorough else _FEW_ROWS
        # Whether a rule on too many rows was left out.
        self.is_relaxed = False
        self._attained: dict[int, sparse.csr_array] = {}
        self._accepted: dict[tuple[int, float], Ints] = {}

    @cached_property
    def extremes(self) -> tuple[Ints, Ints]:
        """For each characteristic, a variable at or under all its points and one at or over."""
        owner, count = self.space.layout.owner, len(self.space.layout.columns)
        low, high = self.variables("lowest", count), self.variables("highest", count)
        self.limit("lowest", self.terms((1, self.attributes), (-1, low[owner])), lower=0)
        self.limit("highest", self.terms((1, self.attributes), (-1, high[owner])), upper=0)
        return low, high

    @cached_property
    def boxed(self) -> float:
        """Hold the attributes within the box, and give the largest difference between two."""
        self.limit("box", self.terms((1, self.attributes)), lower=-self.box, upper=self.box)
        return 2 * self.box

    @cached_property
    def in_use(self) -> Ints:
        """A switch for each characteristic, without which it has no points."""
        layout = self.space.layout
        switches = self.switches("in use", len(layout.columns))
        for sign in (1, -1):
            self.limit(
                "in use",
                self.terms((sign, self.attributes), (-self.box, switches[layout.owner])),
                upper=0,
            )
        return switches

    def attained_span(self, at: int) -> sparse.csr_array:
        """A row that is at most a characteristic's span, and can equal it."""
        if at not in self._attained:
            span, reach = self.space.layout.spans[at], self.boxed
            own, ends = np.arange(span.start, span.stop), self.variables("attained", 2)
            for sign, end in zip((-1, 1), ends, strict=True):
                picks = self.switches("extreme", len(own))
                self.limit("one extreme", self.total(1, picks), lower=1, upper=1)
                self.limit(
                    "extreme", self.terms((sign, end), (-sign, own), (reach, picks)), upper=reach
                )
            self._attained[at] = self.total([-1, 1], ends)
        return self._attained[at]

    def must_have_points_if_in_use(self, places: Ints) -> None:
        """Make these characteristics' switches mean that they really have points."""
        for at in places.tolist():
            switch, span = self.in_use[at], self.attained_span(at)
            self.limit("has points", span, self.terms((-self.space.least, switch)), lower=0)

    def accepted(self, matrix: sparse.csr_array, cutoff: float, key: int) -> Ints:
        """A switch for each row of scores, on exactly when it reaches the cutoff (in steps)."""
        if (key, cutoff) not in self._accepted:
            whole = self.space.whole
            cut = np.ceil(cutoff - 1e-9) if whole else cutoff + 1e-4
            short = cut - 1 if whole else cutoff - 1e-4
            reach = self.boxed * (len(self.space.layout.columns) + 1) + abs(cutoff - self.base)
            switches = self.switches("accepted", matrix.shape[0])
            self.limit(
                "accepted", matrix, self.terms((-reach, switches)), lower=cut - reach, upper=short
            )
            self._accepted[key, cutoff] = switches
        return self._accepted[key, cutoff]
