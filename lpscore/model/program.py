"""The linear or mixed-integer program that constraints and losses write themselves into."""

from functools import cache, cached_property

import numpy as np
from scipy import sparse

from lpscore.arrays import Ints
from lpscore.data.weights import ByClass
from lpscore.model.space import Selection, Space
from lpscore.solvers.program import ProgramBuilder

# A real-valued score is kept this far from a cutoff, beyond the solver's tolerance.
_CLEARANCE = 1e-4


class CardProgram(ProgramBuilder):
    """The card's variables, in steps, and the auxiliary variables that constraints share.

    A constraint that a binary variable turns off needs a size that no attribute's points pass: that
    is `box`. `base` is about where the base will be.
    """

    def __init__(
        self, space: Space, integer: bool = False, box: float = np.inf, base: float = 0
    ) -> None:
        super().__init__()
        self.space, self.box, self.base = space, box, base
        self.add_variables("base", 1, integer=integer)
        for column in space.columns:
            self.add_variables(column.name, column.bins.size, integer=integer)
        self.attributes = np.arange(1, self.n_variables)
        self._attained: dict[int, sparse.csr_array] = {}
        self._approved: dict[tuple[Selection, float], Ints] = {}
        self._cutoffs: dict[float, MovingCutoff] = {}

    @cached_property
    def extremes(self) -> tuple[Ints, Ints]:
        """For each characteristic, a variable at or under all its points and one at or over."""
        owner, count = self.space.owner, len(self.space.columns)
        low, high = self.add_variables("lowest", count), self.add_variables("highest", count)
        self.add_constraints("lowest", self.rows((1, self.attributes), (-1, low[owner])), lower=0)
        self.add_constraints("highest", self.rows((1, self.attributes), (-1, high[owner])), upper=0)
        return low, high

    def boxed(self) -> float:
        """Hold the attributes within the box, and give the largest difference between two."""
        return self._big_m

    @cached_property
    def _big_m(self) -> float:
        each = self.rows((1, self.attributes))
        self.add_constraints("box", each, lower=-self.box, upper=self.box)
        return 2 * self.box

    @cached_property
    def in_use(self) -> Ints:
        """A binary variable for each characteristic, without which it has no points."""
        binaries = self.add_binaries("in use", len(self.space.columns))
        for sign in (1, -1):
            rows = self.rows((sign, self.attributes), (-self.box, binaries[self.space.owner]))
            self.add_constraints("in use", rows, upper=0)
        return binaries

    def attained_range(self, at: int) -> sparse.csr_array:
        """A row that is at most the range of a characteristic's points, and can equal it."""
        if at not in self._attained:
            span, big_m = self.space.spans[at], self.boxed()
            own, ends = np.arange(span.start, span.stop), self.add_variables("attained", 2)
            for sign, end in zip((-1, 1), ends, strict=True):
                picks = self.add_binaries("extreme", len(own))
                self.add_constraints("one extreme", self.row(1, picks), lower=1, upper=1)
                rows = self.rows((sign, end), (-sign, own), (big_m, picks))
                self.add_constraints("extreme", rows, upper=big_m)
            self._attained[at] = self.row([-1, 1], ends)
        return self._attained[at]

    def approved(self, group: Selection, cutoff: float) -> Ints:
        """A binary variable for each distinct row, 1 exactly if its score reaches the cutoff."""
        if (group, cutoff) not in self._approved:
            is_integer = self.space.is_integer
            passing = np.ceil(cutoff - 1e-9) if is_integer else cutoff + _CLEARANCE
            failing = passing - 1 if is_integer else cutoff - _CLEARANCE
            scores = self.space.rows_of(group).fetched.matrix()
            found = self.reaching([scores], failing, passing, abs(cutoff - self.base))
            self._approved[group, cutoff] = found
        return self._approved[group, cutoff]

    def reaching(
        self, scores: list[sparse.csr_array], failing: float, passing: float, distance: float = 0
    ) -> Ints:
        """Binary variables: 1 where the sum of `scores` reaches `passing`, and 0 up to `failing`.

        The sums may be centred `distance` from there.
        """
        big_m = self.boxed() * (len(self.space.columns) + 1) + distance
        binaries = self.add_binaries("approved", scores[0].shape[0])
        lift = self.rows((-big_m, binaries))
        self.add_constraints("approved", *scores, lift, lower=passing - big_m, upper=failing)
        return binaries

    def cutoff_approving(self, share: float, shares: ByClass) -> MovingCutoff:
        """The cutoff for a share of the rows, of which a good and a bad are these `shares`."""
        if share not in self._cutoffs:
            self._cutoffs[share] = MovingCutoff(self, share, shares)
        return self._cutoffs[share]


class MovingCutoff:
    """A variable for the highest cutoff that approves a share, and who is approved there."""

    def __init__(self, program: CardProgram, share: float, shares: ByClass) -> None:
        self.program, space = program, program.space
        self.score = program.add_variables("cutoff", 1, integer=space.is_integer)
        self.fraction = program.add_variables("tied fraction", 1, 0, 1)
        self._variables = cache(self._new_variables)
        _, above, exactly = self._variables(None)
        size = space.sample.total
        each, wanted = space.design.fetched.weighted(shares) * size, share * size
        program.add_constraints("share", program.row(each, exactly), lower=wanted, upper=wanted)
        program.add_constraints("highest", program.row(each, above), upper=wanted - _CLEARANCE)

    def _new_variables(self, group: Selection) -> tuple[Ints, Ints, Ints]:
        program, space = self.program, self.program.space
        scores, apart = space.rows_of(group).fetched.matrix(), 1 if space.is_integer else _CLEARANCE
        margins = [scores, program.rows((-1, self.score.repeat(scores.shape[0])))]
        reached, above = program.reaching(margins, -apart, 0), program.reaching(margins, 0, apart)
        exactly = program.add_variables("part approved", len(above), 0, 1)
        # That is 1 above the cutoff, 0 under it, and the fraction at it.
        for more, less in ((exactly, above), (reached, exactly)):
            program.add_constraints("part approved", program.rows((1, more), (-1, less)), lower=0)
        excess = (1, exactly), (-1, self.fraction)
        program.add_constraints("tied", program.rows(*excess, (-1, above)), upper=0)
        program.add_constraints("tied", program.rows(*excess, (-1, reached)), lower=-1)
        return reached, above, exactly

    def approved(self, group: Selection) -> Ints:
        """A binary variable for each distinct row, 1 if its score reaches the cutoff."""
        return self._variables(group)[0]

    def approved_exactly(self, group: Selection) -> Ints:
        """The part of each row that is approved if the tied ones are split to give the share."""
        return self._variables(group)[2]
