"""Which variable holds which points, and the order, penalty and centring that tie them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats, Ints
from lpscore.binning.binned import BinnedColumn
from lpscore.fitting.loss import Loss
from lpscore.solvers.kinks import Kinks

# Any difference between attributes must earn this many standard errors of the loss's gradient.
_STANDARD_ERRORS = 0.4
# Past each of these sizes, in log-odds, it must earn this many rows' worth more. That is a
# piecewise-linear ridge, which steadies small samples and is lost in large ones.
_RIDGE_KNOTS, _RIDGE_ROWS = (0.1, 0.35), 2.25

# A term of one characteristic: its coefficients, and its slopes below and above zero.
_Term = tuple[Floats, float, float]


@dataclass(frozen=True)
class Layout:
    """Variable 0 is the base, and each column's attributes follow in turn.

    `references` gives the attribute that scores zero, where that is not the average applicant.
    `levels` gives the points of that attribute or applicant, where they are not zero.
    """

    columns: Sequence[BinnedColumn]
    references: Mapping[str, int] = field(default_factory=dict)
    levels: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def sizes(self) -> list[int]:
        return [column.bins.size for column in self.columns]

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([1, *self.sizes]).tolist()
        return [slice(end - size, end) for end, size in zip(ends[1:], self.sizes, strict=True)]

    @property
    def width(self) -> int:
        return 1 + sum(self.sizes)

    @cached_property
    def owner(self) -> Ints:
        """The characteristic of each variable after the base."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def shares(self) -> sparse.csr_array:
        """Turns variables into each characteristic's points for the average applicant."""
        return self._by_characteristic([column.shares for column in self.columns])

    @cached_property
    def zeros(self) -> sparse.csr_array:
        """Turns variables into what is held at zero: the average, or the reference attribute."""
        return self._by_characteristic(
            [
                np.eye(c.bins.size)[self.references[c.name]]
                if c.name in self.references
                else c.shares
                for c in self.columns
            ]
        )

    @cached_property
    def levels_array(self) -> Floats:
        return np.array(
            [self.levels.get(c.name, 0) for c in self.columns],
            float,
        )

    def _by_characteristic(self, parts: list[Floats]) -> sparse.csr_array:
        cells = (self.owner, np.arange(1, self.width))
        return sparse.csr_array(
            (np.concatenate([[], *parts]), cells), (len(self.sizes), self.width)
        )

    def centred(self, x: Floats, whole: bool) -> Floats:
        """The same scores with each characteristic at its zero. Takes a card on each line too."""
        shifts = (self.zeros @ x[..., : self.width].T).T - self.levels_array
        shifts = np.rint(shifts) if whole else shifts
        moved = x.copy()
        moved[..., 1 : self.width] -= shifts[..., self.owner]
        moved[..., 0] += shifts.sum(axis=-1)
        return moved

    def centring(self, leeway: float) -> Kinks:
        """Each characteristic's mean is within `leeway` of zero, or its reference is zero."""
        limit = np.array([0.0 if c.name in self.references else leeway for c in self.columns])
        return Kinks.limits(self.zeros, self.levels_array - limit, self.levels_array + limit)

    def shape(self, penalty: float, loss: Loss, free: Collection[str] = ()) -> Kinks:
        """The order of neighbours' points, and the penalty on each difference."""
        data, indices, slopes = [np.empty(0)], [np.empty(0, np.intp)], []
        for column, span in zip(self.columns, self.spans, strict=True):
            for coefficients, below, above in _terms(
                column, penalty, loss.spread, column.name in free
            ):
                if below < above:
                    used = np.flatnonzero(coefficients)
                    data.append(coefficients[used])
                    indices.append(used + span.start)
                    slopes.append((below, above))
        starts = np.cumsum([len(part) for part in data])
        parts = (np.concatenate(data), np.concatenate(indices), starts)
        matrix = sparse.csr_array(parts, (len(slopes), self.width))
        kinks = Kinks(matrix, np.zeros(len(slopes)), *np.array(slopes).reshape(-1, 2).T)
        if not penalty:
            return kinks
        rises, falls = matrix[np.isfinite(kinks.above)], -matrix[np.isfinite(kinks.below)]
        sizes = sparse.vstack([rises, falls], format="csr")
        each = np.ones(sizes.shape[0])
        steeper = penalty * _RIDGE_ROWS * loss.spread * each
        ridge = [Kinks(sizes, knot * loss.unit * each, 0 * each, steeper) for knot in _RIDGE_KNOTS]
        return Kinks.join([kinks, *ridge])


def _terms(column: BinnedColumn, strength: float, spread: float, free: bool) -> Iterator[_Term]:
    counts, shares, size = column.counts, column.shares, column.bins.size
    rate = column.bads.sum() / counts.sum()
    surplus = column.bads - rate * counts
    error = strength * _STANDARD_ERRORS * spread * float(np.sqrt(counts.sum() * rate * (1 - rate)))
    own = np.eye(size)

    chain = column.bins.regular if column.ordered else 0
    past = np.cumsum(shares[:chain][::-1])[::-1]
    surplus_past = np.cumsum(surplus[:chain][::-1])[::-1]
    previous = None
    for code in range(chain):
        if code and (previous is None or not counts[code]):
            # An empty bin has no evidence of its own, so it follows its neighbour.
            tie = error if free else np.inf
            yield own[code] - own[code - 1], -tie, tie
        elif previous is not None:
            price = error * np.sqrt(max(past[code] * (1 - past[code]), 0))
            price += min(strength, 1) * spread * column.noise * abs(surplus_past[code])
            safer = column.bads[previous] * counts[code] - column.bads[code] * counts[previous]
            below = -np.inf if safer > 0 and not free else -price
            above = np.inf if safer < 0 and not free else price
            yield own[code] - own[code - 1], below, above
        previous = code if counts[code] else previous

    # Of two unordered attributes, each is the other's contrast.
    for code in range(max(chain, int(size == 2 and counts.all())), size):
        if shares[code] < 1:
            contrast = (own[code] - shares) / (1 - shares[code])
            price = error * np.sqrt(shares[code] * (1 - shares[code])) if counts[code] else spread
            yield contrast, -price, price
