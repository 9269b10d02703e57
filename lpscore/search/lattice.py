"""Improve whole-numbered cards by local search.

A move adds or takes one step on a run of neighbouring attributes, with or without the opposite
step on the base. Moves and pairs of moves are ranked by a quadratic model of the loss, and the
result is kept only if the true objective falls.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress, islice

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats, Ints
from lpscore.model.constraints import Constraints
from lpscore.model.space import Space
from lpscore.solvers.piecewise import PiecewiseLinear

# A characteristic of more attributes moves only single ones and tails, as its runs are many.
_ALL_RUNS_UP_TO = 16
# The work in one pass: moves that are paired, cards that are checked, and moves made in a row.
_PAIRED, _CHECKED, _MOST_MOVES = 96, 24, 40
# Cards that the model does not favour are tried as well, for this many row visits in all.
_SPARE_ROW_VISITS = 20_000
# Gains under this share of the objective are not worth a pass over the rows.
_WORTHWHILE = 2e-6


class LatticeSearch:
    """`penalty` holds the order too, and `hessian` is the loss's. A move is `stride` steps long."""

    def __init__(
        self, constraints: Constraints, penalty: PiecewiseLinear, hessian: Floats, stride: int = 1
    ) -> None:
        self.space = space = constraints.space
        self.stride = stride
        self.penalty, self.hessian, self.obeys = penalty, hessian, constraints.obeyed_cheaply
        self.sums = np.pad(self.hessian.cumsum(0).cumsum(1), (1, 0))
        start, stop = _runs(space)
        lengths = stop - start
        offsets = np.repeat(start - (np.cumsum(lengths) - lengths), lengths)
        variables = offsets + np.arange(lengths.sum())
        parts = (np.ones(len(variables)), variables, np.append(0, np.cumsum(lengths)))
        runs = sparse.csr_array(parts, (len(start), space.n_variables))
        self.effects = (runs @ penalty.matrix.T).tocoo()
        self.runs = len(start)
        self.start, self.stop = np.tile(start, 4), np.tile(stop, 4)
        ways = np.array([[1, -1, 1, -1], [0, 0, -1, 1]])
        self.sign, self.base = np.repeat(stride * ways, len(start), axis=1)
        every = np.arange(len(self.sign))
        self.curvature = self._coupling(every, every) / 2

    def _coupling(self, i: Ints, j: Ints) -> Floats:
        """d_i' H d_j for moves i and j."""
        sums, a, b, c, d = self.sums, self.start[i], self.stop[i], self.start[j], self.stop[j]
        runs = sums[b, d] - sums[a, d] - sums[b, c] + sums[a, c]
        with_base = self.sign[i] * self.base[j] * (sums[1, b] - sums[1, a])
        with_base += self.sign[j] * self.base[i] * (sums[1, d] - sums[1, c])
        bases = self.base[i] * self.base[j] * sums[1, 1]
        return np.asarray(self.sign[i] * self.sign[j] * runs + with_base + bases)

    def _vectors(self, moves: Ints) -> Floats:
        variable = np.arange(self.space.n_variables)
        inside = (variable >= self.start[moves, None]) & (variable < self.stop[moves, None])
        vectors = inside * self.sign[moves, None].astype(float)
        vectors[:, 0] += self.base[moves]
        return np.asarray(vectors)

    def _compatible(self, moves: Ints, change: Floats) -> Ints:
        """Which of some moves, best first, still gain together. Each has its own characteristic."""
        owners = np.append(-1, self.space.owner)[self.start[moves]]
        gains, coupling, taken = -change[moves], self._coupling(moves[:, None], moves), []
        for at in range(len(moves)):
            if gains[at] > 0:
                taken.append(at)
                gains = np.where(owners == owners[at], 0, gains - coupling[at].clip(0))
        return np.array(taken, np.intp)

    def run_totals(self, numbers: Floats) -> Floats:
        """For each run, the total of its variables' numbers, which are on the last axis."""
        running = np.cumulative_sum(numbers, axis=-1, include_initial=True)
        start, stop = self.start[: self.runs], self.stop[: self.runs]
        return np.asarray(running.take(stop, -1) - running.take(start, -1))

    def changes(self, x: Floats, gradient: Floats) -> Floats:
        """The model's change for each move, which is infinite if it breaks the order."""
        penalty, effects = self.penalty, self.effects
        residuals = penalty.residuals(x)
        now, before = penalty.terms(residuals), residuals[effects.col]
        penalties = [
            np.bincount(
                effects.row,
                penalty.terms(before + sign * effects.data, effects.col) - now[effects.col],
                self.runs,
            )
            for sign in (self.stride, -self.stride)
        ]
        change = self.sign * np.tile(self.run_totals(gradient), 4) + self.base * gradient[0]
        return np.asarray(change + self.curvature + np.tile(np.concatenate(penalties), 2))

    def allowed(self, x: Floats, moves: Ints) -> Iterator[tuple[int, Floats]]:
        """Those of some moves that keep the rules, each with its card."""
        cards = self.space.centred(x + self._vectors(moves), integer=True) + 0.0
        return compress(zip(moves.tolist(), cards, strict=True), self.obeys(cards))

    def gaining(self, x: Floats, gradient: Floats, count: int) -> tuple[Floats, Floats]:
        """The cards of the moves that gain most, whatever the rules, and the change for each."""
        change = self.changes(x, gradient)
        moves = _least(change, count)[: (change < 0).sum()]
        return self.space.centred(x + self._vectors(moves), self.space.is_integer), change[moves]

    def _options(self, x: Floats, gradient: Floats, telling: slice) -> tuple[Floats, Floats]:
        """Other cards near x that obey the rules, best first, and the model's change for each."""
        penalty, change = self.penalty, self.changes(x, gradient)
        now = penalty.terms(penalty.residuals(x))
        # Moves that nearly pay for themselves are the ones that a partner can tip over.
        relative = change / np.maximum(self.curvature, 1e-9)
        promise = _least(relative, 3 * _PAIRED)
        promise = promise[np.isfinite(change[promise])]
        vectors = self._vectors(promise)
        allowed = self.obeys(self.space.centred(x + vectors, integer=True))
        singles = np.flatnonzero(allowed)
        singles = singles[np.argsort(change[promise[singles]], kind="stable")[:_CHECKED]]
        # Two moves that each break a rule may keep it together.
        obeying, breaking = np.flatnonzero(allowed), np.flatnonzero(~allowed)
        pool = np.append(obeying[:_PAIRED], breaking[: _PAIRED // 3])
        moves = promise[pool]
        first, second = np.triu_indices(len(pool), 1)
        own, pooled = change[moves], vectors[pool]
        together = (own[:, None] + own + pooled @ self.hessian @ pooled.T)[first, second]
        best = _least(together, _CHECKED if allowed.all() else 8 * _CHECKED)
        many = vectors[singles[self._compatible(promise[singles], change)]].sum(axis=0)
        firsts, seconds = pool[first[best]], pool[second[best]]
        pairs = vectors[firsts] + vectors[seconds]
        steps = np.vstack([vectors[singles], pairs, many])
        cards = self.space.centred(x + steps, integer=True)
        changes = steps @ gradient + ((steps @ self.hessian) * steps).sum(axis=1) / 2
        residuals = (penalty.matrix @ cards.T).T - penalty.knots
        changes += penalty.terms(residuals).sum(axis=1) - now.sum()
        # Two moves may undo each other, or only shift a characteristic's level.
        changes[~self.obeys(cards) | (cards == x)[:, telling].all(axis=1)] = np.inf
        order = np.argsort(changes, kind="stable")[: np.isfinite(changes).sum()]
        return cards[order], changes[order]

    def improve(
        self,
        x: Floats,
        objective: float,
        gradient_at: Callable[[Floats], Floats],
        value_at: Callable[[Floats], float],
        passes: int,
        rows: int,
        telling: slice = slice(None),
    ) -> Iterator[tuple[Floats, float]]:
        """Ever better cards, from one that obeys the rules. `rows` says what a pass costs.

        Cards that agree in the `telling` variables have the same value.
        """
        # On few rows passes are cheap, and the model is rough enough to miss a gain.
        spare = min(_CHECKED, _SPARE_ROW_VISITS // rows)
        for _ in range(passes):
            gradient, enough = gradient_at(x), _WORTHWHILE * abs(objective)
            near, changes = self._options(x, gradient, telling)
            far, cards = x, near
            for _ in range(_MOST_MOVES):
                if not len(changes) or changes[0] > -enough:
                    break
                far = cards[0]
                cards, changes = self._options(far, gradient + self.hessian @ (far - x), telling)
            trials, most = (near, spare) if far is x else ([far, *near], spare + 3)
            for trial in islice(_distinct(trials, telling), most):
                if (value := value_at(trial)) < objective - 1e-12 * abs(objective):
                    x, objective = trial, value
                    yield x, objective
                    break
            else:
                return


def _distinct(cards: Iterable[Floats], telling: slice) -> Iterator[Floats]:
    seen = set[bytes]()
    for card in cards:
        if (key := (card[telling] + 0.0).tobytes()) not in seen:
            seen.add(key)
            yield card


def _least(values: Floats, count: int) -> Ints:
    """The first `count` places of a stable argsort, without sorting the rest."""
    limit = np.partition(values, count)[count] if len(values) > count else np.inf
    few = np.flatnonzero(values <= limit)
    order = np.argsort(values[few], kind="stable")
    return few[order[:count]]


def _runs(space: Space) -> tuple[Ints, Ints]:
    """The variables that move together: the base, or neighbours in one characteristic."""
    runs = [(0, 1)]
    for span in space.spans:
        low, high = span.start, span.stop
        if high - low <= _ALL_RUNS_UP_TO:
            runs += [(a, b) for a in range(low, high) for b in range(a + 1, high + (a > low))]
        else:
            runs += [(a, a + 1) for a in range(low, high)]
            runs += [run for a in range(low + 2, high - 1) for run in ((low, a), (a, high))]
    start, stop = np.array(runs).T
    return start, stop
