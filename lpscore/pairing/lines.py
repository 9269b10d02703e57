"""Candidate lines: a condition on each of two columns."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from lpscore.arrays import Flags, Floats, Ints
from lpscore.card.lines import LineBins
from lpscore.pairing.columns import Column, Condition
from lpscore.pairing.proposal import Candidates, Proposal, surprise
from lpscore.pairing.regression import Regression, Trial
from lpscore.threads import blocks

# Information that each of a contrast's four cells is given, so that a few rows cannot top the list.
_STEADYING = 2.0
_PAIRS_AT_ONCE = 256
# A corner with this share of the best one's gain is as good.
_AS_GOOD = 0.8


class Lines(Candidates):
    """A candidate is a pair of columns. `codes` has each column's cell for each row."""

    def __init__(
        self, columns: Sequence[Column], codes: Sequence[Ints], pairs: Ints, room: int
    ) -> None:
        super().__init__(len(pairs), room)
        self.columns, self.pairs = columns, pairs
        self.size = max(len(own.conditions[0][0].members) for own in columns)
        self.codes = [own.astype(np.intp) for own in codes]
        counts = np.array([len(own.conditions) for own in columns])
        self.members = np.zeros((len(columns), counts.max(), self.size), np.float32)
        for own, column in zip(self.members, columns, strict=True):
            listed = np.array([condition.members for condition, _ in column.conditions])
            own[: len(listed), : listed.shape[1]] = listed
        # Neighbouring thresholds test much the same thing.
        self.count = float(((counts[pairs] + 1) / 2).prod(axis=1).sum())
        self.best = np.zeros((len(pairs), 2), np.intp)

    def scores(self, regression: Regression, which: Ints) -> Floats:
        scores = np.empty(len(which))
        for block in blocks(len(which), 0, _PAIRS_AT_ONCE):
            each = self._contrasts(regression, self.pairs[which[block]])
            flat = each.reshape(len(each), -1)
            scores[block] = flat.max(axis=1)
            self.best[which[block]] = np.transpose(np.divmod(flat.argmax(axis=1), each.shape[2]))
        return scores

    def _contrasts(self, regression: Regression, pairs: Ints) -> Floats:
        """For each pair of their conditions: the four cells' contrast, which has no main effect."""
        size = self.size
        sums = np.empty((2, len(pairs), size * size), np.float32)
        for at, (first, second) in enumerate(pairs.tolist()):
            cells = self.codes[first] * size + self.codes[second]
            sums[0, at] = np.bincount(cells, regression.residuals, size * size)
            sums[1, at] = np.bincount(cells, regression.curvature, size * size)
        tables = sums.reshape(2, -1, size, size)
        down, across = self.members[pairs[:, 0]], self.members[pairs[:, 1]].swapaxes(1, 2)
        both, rows = down @ tables @ across, down @ tables.sum(axis=3, keepdims=True)
        columns = tables.sum(axis=2, keepdims=True) @ across
        neither = tables.sum(axis=(2, 3), keepdims=True) - rows - columns + both
        contrast, variance = np.float32(0), np.float32(0)
        for sign, own in ((1, both), (-1, rows - both), (-1, columns - both), (1, neither)):
            inverse = 1 / (np.abs(own[1]) + _STEADYING)
            contrast, variance = contrast + sign * own[0] * inverse, variance + inverse
        return np.asarray(contrast**2 / variance)

    def tested(self, regression: Regression, candidate: int) -> Proposal | None:
        """Of a contrast's four corners, the one that gains most as a line by itself."""
        sides, flags = [], []
        for at, best in zip(self.pairs[candidate], self.best[candidate], strict=True):
            column = self.columns[at]
            sides.append(
                [(column, own) for own in column.conditions[min(best, len(column.conditions) - 1)]]
            )
            flags.append([own.members.take(self.codes[at]) for _, own in sides[-1]])
        corners = [one & other for one, other in product(*flags)]
        trial = regression.trial(np.array([*corners, *flags[0], *flags[1]], np.float32))
        gains = (trial.slopes**2 / trial.information.diagonal())[:4] / 2
        for at, pair in enumerate(product(*sides)):
            # The rules may let a rise in a column move the score only one way.
            if any(column.way * own.way * trial.slopes[at] < 0 for column, own in pair):
                gains[at] = 0
        if gains.max() <= 0:
            return None
        at = _plainest(regression, corners, gains >= _AS_GOOD * gains.max())
        first, second = sides[0][at // 2][1], sides[1][at % 2][1]
        own = np.array([at, 4 + at // 2, 6 + at % 2])
        tested = partial(self._surprise, regression, trial, own, gains[at])
        return Proposal(candidate, _line(first, second), trial.terms[own], gains[at], tested)

    def _surprise(self, regression: Regression, trial: Trial, own: Ints, alone: float) -> float:
        """Of the corner beside its two conditions, so that no main effect passes for a line."""
        inverse, direction = np.linalg.inv(trial.information[np.ix_(own, own)])[0], 0 * trial.slopes
        direction[own] = inverse * (inverse @ trial.slopes[own]) / inverse[0]
        return surprise(min(regression.gain(trial, direction), alone), 1, self.count)


def _plainest(regression: Regression, corners: Sequence[Flags], is_allowed: Flags) -> int:
    """The corner that leaves the other three most alike, so the columns need fewest points."""
    weights = np.array(corners) * regression.weights
    log_odds = np.log((weights @ regression.good + 1) / (weights @ (1 - regression.good) + 1))
    # A corner's two bits say which side it takes in each column.
    at = np.arange(4)
    left = sum(np.abs(log_odds[at ^ side] - log_odds[at ^ 3]) for side in (1, 2))
    return int(np.where(is_allowed, left, np.inf).argmin())


def _line(first: Condition, second: Condition) -> LineBins:
    name, chosen = f"{first.words} and {second.words}", (first.chosen, second.chosen)
    return LineBins(name=name, first=first.part, second=second.part, chosen=chosen)
