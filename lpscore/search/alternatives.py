"""The best cards with different characteristics, by a best-first search.

A node bars some characteristics, and stands for the best card without them. Each of its children
bars one more of that card's. While a node may have a place it is judged ever more closely: by the
model of swaps, then by pruning, and at last by the search that a fit makes. The first two
misjudge rules on outcomes, so where those press, each node is fitted.
"""

from __future__ import annotations

import heapq
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.progress import Progress
from lpscore.search.feasibility import barred
from lpscore.search.plan import Plan
from lpscore.search.pruning import Pruned
from lpscore.search.ranking import Ranking
from lpscore.search.shortlist import profile, shortlist
from lpscore.search.state import State
from lpscore.search.subsets import Subsets, printed
from lpscore.search.swaps import swaps

# Each of the first card's characteristics brings the columns most like it into the pool.
_STAND_INS, _ALIKE = 3, 0.5
# How many characteristics are tried in the place of one that is barred.
_ENTRANTS = 3
# The model of swaps holds the points' shapes fixed, so a drop may cost only this share of its own.
_OPTIMISM = 0.7
# For each card that is asked for, the most sets that are pruned, and solved. Only a wide table,
# with its thousands of near ties, needs all of them.
_MOST_PRUNED, _MOST_SOLVED = 4, 2


@dataclass(order=True)
class _Guess:
    """A node that is still to prune, among the characteristics `tried` of those `allowed`."""

    value: float
    allowed: Flags = field(compare=False)
    tried: Flags = field(compare=False)


def alternatives(
    first: State,
    plan: Plan,
    count: int,
    within: float,
    is_card: Callable[[State], bool],
    progress: Progress,
) -> list[State]:
    """Up to `count` cards, best first, that are `within` a share of the best one's objective."""
    if count == 1 or not printed(first).any():
        return [first]
    whole = first.scope.whole
    subsets = Subsets(whole, _pool(whole, printed(first), plan), plan)
    ranking = Ranking(count, within, is_card)
    ranking.offer(first)
    search = (_ByFits if subsets.pruner.pressed else _ByPruning)(first, subsets, ranking)
    while search.step():
        progress(f"Near the best: {len(ranking.best())} of {count} cards")
    return ranking.best()


def _likeness(ones: Floats, others: Floats) -> Floats:
    """Of each pair of profiles: the larger of the correlations of their WoE and of their ranks."""
    return np.asarray(np.abs(ones.transpose(1, 0, 2) @ others.transpose(1, 2, 0)).max(axis=0))


def _pool(whole: Problem, on: Flags, plan: Plan) -> Flags:
    """The shortlist, and the stand-ins that it leaves out for saying the same as another."""
    space, size = whole.space, replace(whole.size or Size(), near_duplicate=np.inf)
    pool = on | shortlist(whole, size, plan.most_variables).listed
    if len(rest := np.flatnonzero(~pool & ~barred(whole))):
        ours = np.array([profile(space, at) for at in np.flatnonzero(on).tolist()])
        each = [_likeness(ours, profile(space, at)[None]) for at in rest.tolist()]
        for alike in np.hstack(each):
            nearest = np.argsort(-alike, kind="stable")[:_STAND_INS]
            pool[rest[nearest[alike[nearest] >= _ALIKE]]] = True
    return pool


class _ByFits:
    """A node is judged by its parent's objective, and what barring the same column has cost."""

    def __init__(self, first: State, subsets: Subsets, ranking: Ranking) -> None:
        self.subsets, self.ranking, self.pool = subsets, ranking, subsets.pool.kept
        # A column that has not been barred yet may cost nothing, so each is tried once.
        self.costs = np.zeros(self.pool.sum())
        self.fits_left = printed(first).sum() + _MOST_SOLVED * ranking.count
        # For each set that is allowed: its parent, and the column that it bars.
        self.open, self.seen = dict[bytes, tuple[State, int]](), set[bytes]()
        self._branch(np.ones(len(self.costs), bool), first)

    def _branch(self, allowed: Flags, state: State) -> None:
        for at in np.flatnonzero(printed(state)[self.pool]).tolist():
            if (left := (allowed & (np.arange(len(allowed)) != at)).tobytes()) not in self.seen:
                self.seen.add(left)
                self.open[left] = state, at

    def _guess(self, key: bytes) -> float:
        parent, at = self.open[key]
        return parent.total + _OPTIMISM * float(self.costs[at])

    def step(self) -> bool:
        """Fit one node. False if none is left that could have a place."""
        key = min(self.open, key=self._guess, default=None)
        if key is None or not self.fits_left or self._guess(key) > self.ranking.limit():
            return False
        (parent, at), allowed = self.open.pop(key), np.frombuffer(key, bool)
        state, self.fits_left = self.subsets.searched(allowed, parent.card), self.fits_left - 1
        if state is not None and self.ranking.offer(state):
            self.costs[at] = max(state.total - parent.total, 0)
            self._branch(allowed, state)
        else:
            self.costs[at] = np.inf
        return True


class _ByPruning:
    """Guesses become finalists by pruning, and those become cards by solving.

    `least_error` is the least by which a card's objective has passed its pruned value.
    """

    def __init__(self, first: State, subsets: Subsets, ranking: Ranking) -> None:
        self.subsets, self.ranking, self.pool = subsets, ranking, subsets.pool.kept
        on = printed(first)
        space = subsets.part.space
        profiles = np.array([profile(space, at) for at in range(len(space.columns))])
        self.twins = _likeness(profiles, profiles) >= subsets.size.near_duplicate
        self.twins[space.fixed] = False
        self.guesses, self.finalists = list[_Guess](), list[Pruned]()
        self.least_error = 0.0
        # What has been guessed at, pruned, and made a finalist.
        self.guessed, self.pruned = set[bytes](), dict[bytes, Pruned | None]()
        self.chosen, self.solved = {on[self.pool].tobytes()}, 0
        if root := subsets.pruned(on[self.pool], keeps_all=True):
            self.least_error = first.total - root.value
            self._branch(np.ones(len(space.columns), bool), root)

    def step(self) -> bool:
        """Judge one node more closely. False if none is left that could have a place."""
        limit, count = self.ranking.limit, self.ranking.count
        hoped = [own.value + self.least_error for own in self.finalists]
        # A guess that leads to a set that was pruned before is cheap, but not free.
        spent = max(len(self.pruned), (len(self.guessed) - len(self.guesses)) / 10)
        can_prune = self.guesses and spent < _MOST_PRUNED * count
        if can_prune and self.guesses[0].value + self.least_error < limit(hoped):
            self._prune(heapq.heappop(self.guesses))
        elif hoped and hoped[0] < limit() and self.solved < _MOST_SOLVED * count:
            self._solve(self.finalists.pop(0))
        else:
            return False
        return True

    def _pruned(self, among: Flags) -> Pruned | None:
        if (key := among.tobytes()) not in self.pruned:
            self.pruned[key] = self.subsets.pruned(among)
        return self.pruned[key]

    def _prune(self, guess: _Guess) -> None:
        # The rules may need a characteristic that gains too little to have been tried.
        if pruned := self._pruned(guess.tried) or self._pruned(guess.allowed):
            if (key := pruned.layout.kept.tobytes()) not in self.chosen:
                self.chosen.add(key)
                insort(self.finalists, pruned, key=lambda own: own.value)
            self._branch(guess.allowed, pruned)

    def _solve(self, pruned: Pruned) -> None:
        state, self.solved = self.subsets.solved(pruned), self.solved + 1
        if state is None or not self.ranking.offer(state):
            return
        self.least_error = min(self.least_error, state.total - pruned.value)
        # If rounding left fewer characteristics, any set between the two would give this card too.
        fewest, most = printed(state)[self.pool], pruned.layout.kept
        self.finalists = [
            own
            for own in self.finalists
            if (fewest & ~own.layout.kept).any() or (own.layout.kept & ~most).any()
        ]

    def _branch(self, allowed: Flags, pruned: Pruned) -> None:
        on = pruned.layout.kept
        costs, gains, _ = swaps(self.subsets.pruner, self.subsets.size, pruned)
        for at, cost, own in zip(np.flatnonzero(on), costs, gains, strict=True):
            left = allowed & (np.arange(len(on)) != at)
            if left.tobytes() in self.guessed or not self.subsets.meets_demands(left):
                continue
            self.guessed.add(left.tobytes())
            tried = self._with_entrants(on & left, left, own)
            value = pruned.value + _OPTIMISM * cost - own[tried & ~on].max(initial=0)
            heapq.heappush(self.guesses, _Guess(value, left, tried))

    def _with_entrants(self, kept: Flags, allowed: Flags, gains: Floats) -> Flags:
        """With the others that gain most, and without near-duplicates."""
        tried = kept.copy()
        for _ in range(_ENTRANTS):
            is_open = allowed & ~tried & ~self.twins[:, tried].any(axis=1) & (gains > 0)
            if is_open.any():
                tried[np.where(is_open, gains, -np.inf).argmax()] = True
        return tried
