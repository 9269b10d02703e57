"""What the search for lines and the search for ratios have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from lpscore.arrays import Floats, Ints
from lpscore.card.bins import Bins
from lpscore.pairing.regression import Regression

# After a screening of all candidates, this many stay under watch, and this many are tested closely.
_WATCHED, _FINALISTS = 40, 5


@dataclass(frozen=True)
class Proposal:
    """A term, its lines in the regression, and roughly the log-likelihood that it gains.

    `surprise` gives minus the log of its p-value, allowing for all the candidates.
    """

    candidate: int
    bins: Bins
    terms: Floats
    gain: float
    surprise: Callable[[], float]


def surprise(gain: float, freedom: float, candidates: float) -> float:
    """Of a likelihood-ratio test, with Bonferroni's correction."""
    return float(-np.log(max(chdtrc(freedom, 2 * max(gain, 0)), 1e-300) * candidates))


class Candidates(ABC):
    """Numbered candidates of one kind, of which there is `room` for some more."""

    def __init__(self, count: int, room: int) -> None:
        self.room, self.watched = room, np.empty(0, np.intp)
        self.is_open, self.gains = np.ones(count, bool), dict[int, float]()

    @abstractmethod
    def scores(self, regression: Regression, which: Ints) -> Floats:
        """A quick chi-square for each of these."""

    @abstractmethod
    def tested(self, regression: Regression, candidate: int) -> Proposal | None:
        """One that was just scored, if it is of use."""

    def proposals(self, regression: Regression, from_all: bool) -> list[Proposal]:
        which = (
            np.flatnonzero(self.is_open) if from_all else self.watched[self.is_open[self.watched]]
        )
        if not self.room or not len(which):
            return []
        order = np.argsort(-self.scores(regression, which), kind="stable")
        self.watched = which[order[:_WATCHED]]
        self.gains = {} if from_all else self.gains
        # A gain seldom grows as terms are added, so one that was behind need not be tested again.
        last = {own: self.gains.get(own, np.inf) for own in self.watched[:_FINALISTS].tolist()}
        found = list[Proposal]()
        for candidate in sorted(last, key=lambda own: -last[own]):
            if any(own.gain >= last[candidate] for own in found):
                break
            proposal = self.tested(regression, candidate)
            self.gains[candidate] = proposal.gain if proposal else 0
            found += [proposal] if proposal else []
        return found

    def take(self, proposal: Proposal) -> None:
        self.room -= 1
