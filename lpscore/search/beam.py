"""Promising sets of characteristics under selection rules, by beam search.

Each characteristic stands in by its WoE, in a logistic regression. One Newton step from a set's
fit estimates the gain of every characteristic that might join it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lpscore.arrays import Flags, Floats, Ints
from lpscore.model.forms import CardinalityConstraint
from lpscore.model.space import TOLERANCE, Space
from lpscore.solvers.logistic import LogisticFit

# Sets of flags have few profiles, so they are cheap to fit and get a wider beam.
_BEAM, _BEAM_OF_FLAGS = 6, 16
# A sample of this size ranks subsets well enough, as the finalists are refitted on every row.
_MOST_ROWS, _MOST_CELLS = 40_000, 6_000_000
_MOST_SWAP_ROUNDS = 4
# Just enough to keep a separating characteristic's coefficient finite.
_RIDGE = 1e-2

Subset = frozenset[int]


@dataclass(frozen=True)
class _Fit:
    loss: float
    coefficients: Floats


class BeamSearch:
    """`needed` characteristics are in every set, and `barred` ones in none."""

    def __init__(
        self, space: Space, limits: Sequence[CardinalityConstraint], needed: Flags, barred: Flags
    ) -> None:
        self.needed, self.barred = frozenset(np.flatnonzero(needed).tolist()), barred
        self.limits, self.costs = limits, np.array([own.costs for own in limits])
        self.allowances = np.array([own.allowance for own in limits]) + TOLERANCE
        most = min(_MOST_ROWS, _MOST_CELLS // (len(barred) + 1))
        rows = space.design.fetched if len(space.design) <= most else space.design.thinned(most)
        self.sizes = space.sizes
        self.codes = [rows.packing.unpacked(rows.packs, at) for at in range(len(self.sizes))]
        # A row for each term, the constant first.
        self.terms = rows.values(np.append(1, space.woe[1:]))
        self.squares, self.good, self.weights = self.terms**2, 1.0 - rows.bad, rows.weights
        self.classes, self.places = rows.classes, np.arange(len(rows))
        self.good_weights = (self.weights * self.good).astype(np.float32)
        self.beam = _BEAM_OF_FLAGS if max(self.sizes) <= 3 else _BEAM
        self.ordered = np.array([column.ordered for column in space.columns])
        log_odds = np.log(space.sample.goods / space.sample.bads)
        self.start = np.append(log_odds, np.zeros(len(barred)))
        self.fits: dict[Subset, _Fit] = {}
        self.tried: dict[Subset, list[tuple[float, Subset, Floats]]] = {}

    def _marks(self, subset: Subset) -> Flags:
        kept = np.zeros(len(self.barred), bool)
        kept[list(subset)] = True
        return kept

    def _over(self, subset: Subset) -> Floats:
        kept = self._marks(subset)
        return np.asarray([own.spent(kept) for own in self.limits] - self.allowances)

    def _merged(self, subset: list[int]) -> tuple[Ints, Floats, Floats]:
        """One row for each of a set's profiles, with its share of goods and its weight."""
        key, size = np.zeros(len(self.good), np.int32), 1
        for at in subset:
            if (size := size * self.sizes[at]) > len(key):
                return self.places, self.good, self.weights
            key *= self.sizes[at]
            key += self.codes[at]
        key, examples = key.astype(np.intp), np.zeros(size, np.intp)
        examples[key] = self.places
        goods, bads = (np.bincount(key[own], self.weights[own], size) for own in self.classes)
        weights = goods + bads
        filled = np.flatnonzero(weights)
        return examples[filled], goods[filled] / weights[filled], weights[filled]

    def _fit(self, subset: Subset, start: Floats) -> _Fit:
        if subset not in self.fits:
            own = [0, *(at + 1 for at in sorted(subset))]
            examples, good, weights = self._merged(sorted(subset))
            design = self.terms[np.ix_(np.array(own), examples)].T.astype(float)
            fit = LogisticFit(
                lambda block: design[block], good, weights, start[own], _RIDGE, accuracy=3e-2
            )
            coefficients = np.zeros(len(start))
            coefficients[own] = fit.coefficients
            self.fits[subset] = _Fit(fit.loss, coefficients)
        return self.fits[subset]

    def _children(self, subset: Subset) -> list[tuple[float, Subset, Floats]]:
        """Sets with one more characteristic: the estimated loss, the set, and where to start."""
        if subset in self.tried:
            return self.tried[subset]
        over = self._over(subset)
        unmet, allowed, kept = over > 0, ~self.barred, self._marks(subset)
        for limit in self.limits:
            if (limit.costs >= 0).all():
                allowed &= limit.with_each(kept) <= limit.allowance + TOLERANCE
        allowed[sorted(subset)] = False
        if unmet.any():
            # Meet the demands before spending the allowances on anything else.
            allowed &= (self.costs[unmet] < 0).any(axis=0)
        self.tried[subset] = []
        if not allowed.any():
            return []
        fit, own = self.fits[subset], [0, *(at + 1 for at in sorted(subset))]
        chosen = self.terms[own]
        p = expit(fit.coefficients[own].astype(np.float32) @ chosen)
        weighted = self.weights.astype(np.float32) * p
        curvature, residuals = weighted * (1 - p), self.good_weights - weighted
        products = self.terms @ np.vstack([chosen * curvature, residuals]).T
        cross, pull = products[:, :-1].T, products[:, -1]
        response = np.linalg.solve(cross[:, own] + _RIDGE * np.eye(len(own)), cross)
        pull = pull - pull[own] @ response
        explained = (cross * response).sum(axis=0)
        information = np.maximum(self.squares @ curvature - explained, 0) + _RIDGE
        # Points may not go against the order of the bins' risk.
        gains = np.where(self.ordered & (pull[1:] < 0), 0, pull[1:] ** 2 / (2 * information[1:]))
        for at in sorted(np.flatnonzero(allowed).tolist(), key=lambda at: -gains[at])[: self.beam]:
            if gains[at] > 1e-6 or unmet.any():
                size = float(np.clip(pull[at + 1] / information[at + 1], -2, 2))
                start = fit.coefficients.copy()
                start[own] -= size * response[:, at + 1]
                start[at + 1] = size
                self.tried[subset].append((fit.loss - gains[at], subset | {at}, start))
        return self.tried[subset]

    def _grow(self, parents: Iterable[Subset]) -> list[Subset]:
        """Fit the most promising children, and give the best of them."""
        children = [child for parent in parents for child in self._children(parent)]
        children.sort(key=lambda child: child[0])
        starts = {subset: start for _, subset, start in children}
        chosen = list(starts)[: (4 if self.beam == _BEAM_OF_FLAGS else 2) * self.beam]
        chosen.sort(key=lambda subset: self._fit(subset, starts[subset]).loss)
        return chosen[: self.beam]

    def _ranked(self) -> list[Subset]:
        obeying = [subset for subset in self.fits if (self._over(subset) <= 0).all()]
        return sorted(obeying, key=lambda subset: self.fits[subset].loss)

    def best(self, count: int) -> list[Flags]:
        """Up to `count` sets that obey the rules, best first."""
        self._fit(self.needed, self.start)
        beam = [self.needed]
        while beam:
            beam = self._grow(beam)
        leader = None
        for _ in range(_MOST_SWAP_ROUNDS):
            if not (ranked := self._ranked()) or ranked[0] == leader:
                break
            leader = ranked[0]
            smaller = [leader - {at} for at in sorted(leader - self.needed)]
            for subset in smaller:
                self._fit(subset, self.fits[leader].coefficients)
            self._grow(smaller)
        places = np.arange(len(self.barred))
        return [np.isin(places, sorted(subset)) for subset in self._ranked()[:count]]
