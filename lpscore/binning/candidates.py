"""Where a numeric column may be cut: short numbers near its quantiles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lpscore.arrays import Flags, Floats, Ints, sorted_with_order

# How many lengths of number are tried for an edge. 17 significant digits tell any two floats apart.
_DIGITS = 18
# How many times over an edge pays for digits that few others of its column need.
_UNUSUAL = 12


@dataclass(frozen=True)
class Distribution:
    """Sorted values, and the weight before each (None if each counts once)."""

    values: Floats
    before: Floats | None
    # Where each value was before sorting, if that was kept.
    rows: Ints | None = None

    @classmethod
    def of(
        cls,
        values: Floats,
        weights: Floats | None,
        special: tuple[float, ...],
        keeps_rows: bool = False,
    ) -> Distribution:
        """The distribution of the values that are neither missing nor special."""
        if weights is None and not keeps_rows:
            values, order = np.sort(values), None
        else:
            values, order = sorted_with_order(values, _sort_keys(values))
        values = values[: np.searchsorted(values, values.dtype.type(np.inf), side="right")]
        kept = ~np.isin(values, comparable(special, values)) if special else slice(None)
        rows = None if order is None else order[: len(values)][kept]
        return cls(values[kept], None, rows).weighted(weights)

    def weighted(self, weights: Floats | None) -> Distribution:
        """The same values under other weights for the rows, without sorting again."""
        if weights is None:
            return replace(self, before=None)
        assert self.rows is not None
        before = np.zeros(len(self.rows) + 1)
        np.cumsum(weights.take(self.rows), out=before[1:])
        return replace(self, before=before)

    @property
    def total(self) -> float:
        return float(len(self.values) if self.before is None else self.before[-1])

    @cached_property
    def distinct(self) -> int:
        return min(len(self.values), 1) + int(np.count_nonzero(self.values[1:] != self.values[:-1]))

    def ends(self, count: int) -> tuple[Ints, Ints]:
        """Where the `count` lowest and highest distinct finite values each start and stop."""
        values, infinity = self.values, self.values.dtype.type(np.inf)
        low, high = [values.searchsorted(-infinity, "right")], [values.searchsorted(infinity)]
        while len(low) <= count and low[-1] < high[-1]:
            low.append(values.searchsorted(values[low[-1]], "right"))
        while len(high) <= count and low[-1] < high[-1]:
            high.append(values.searchsorted(values[high[-1] - 1]))
        return np.array(low[:-1] + high[:0:-1], int), np.array(low[1:] + high[-2::-1], int)

    def without(self, codes: tuple[float, ...]) -> Distribution:
        """The distribution of the other values."""
        if not codes:
            return self
        kept = ~np.isin(self.values, comparable(codes, self.values))
        before = None if self.before is None else np.append(0, np.diff(self.before)[kept].cumsum())
        return Distribution(self.values[kept], before)

    def weight_before(self, positions: np.ndarray) -> Floats:
        """The weight of the values before each position."""
        return positions.astype(float) if self.before is None else self.before[positions]

    def between(self, edges: Floats) -> Floats:
        """The weight in each interval that the edges make."""
        below = self.weight_before(np.searchsorted(self.values, edges.astype(self.values.dtype)))
        return np.diff(np.concatenate([[0], below, [self.total]]))

    def at_weight(self, weight: Floats) -> Floats:
        """The value reached after each amount of weight."""
        if self.before is None:
            return self.values.take(weight.astype(np.intp), mode="clip")
        return self.values.take(np.searchsorted(self.before, weight, side="right") - 1, mode="clip")


def comparable(codes: Iterable[float], values: Floats) -> Floats:
    """Codes in the values' precision. A word's stand-in is too large for float32, and left out."""
    largest = float(np.finfo(values.dtype).max)
    return np.array([code for code in codes if abs(code) <= largest], values.dtype)


def _sort_keys(values: Floats) -> Ints:
    """Whole numbers that rise as the values do, whatever their sign."""
    keys = values.astype(np.float64).view(np.int64)
    keys ^= (keys >> 63) & np.iinfo(np.int64).max
    keys[np.isnan(values)] = np.iinfo(np.int64).max
    return keys


def candidate_edges(
    column: Distribution,
    count: int,
    smallest_bin: float = 0,
    stray: float = 0.4,
    rounder: bool = False,
) -> Floats:
    """Edges that make about `count` groups of equal weight, and finer ones in the tails.

    An edge may `stray` this share of the way to the next quantile to become a shorter number. A
    value that many rows share keeps its own edges, such as 15000 and 15050. With `rounder`, each of
    those also gets a rounder neighbour.
    """
    values = column.values
    if column.distinct <= count:
        cuts = np.flatnonzero(values[1:] != values[:-1]) + 1
        low, target, high = values[cuts - 1], values[cuts], values[cuts]
    else:
        spacing = column.total / count
        tail = spacing / 2.0 ** np.arange(1, 8)
        tail = tail[tail >= smallest_bin] if smallest_bin else tail[:0]
        ranks = np.concatenate([tail, spacing * np.arange(1, count), column.total - tail])
        leeway = stray * np.concatenate([tail / 2, np.full(count - 1, spacing), tail / 2])
        reached = column.at_weight(ranks)
        # Ties cannot be cut, so take the nearer end of the run of equal values.
        first, last = np.searchsorted(values, reached), np.searchsorted(values, reached, "right")
        nearer = ranks - column.weight_before(first) <= column.weight_before(last) - ranks
        cuts = np.where((nearer & (first > 0)) | (last == len(values)), first, last)
        rank, target = column.weight_before(cuts), values[cuts]
        low = np.minimum(column.at_weight(np.maximum(rank - leeway, 0)), values[cuts - 1])
        high = column.at_weight(rank + leeway)
        # A value that many rows share keeps its own edges.
        run_start = np.searchsorted(values, values[cuts - 1])
        heavy_below = rank - column.weight_before(run_start) > leeway
        heavy_above = column.weight_before(np.searchsorted(values, target, "right")) - rank > leeway
        alone = heavy_below | heavy_above
        wider = np.stack([np.minimum(low, values[np.maximum(run_start - 1, 0)]), target, high])
        low, high = np.where(alone, values[cuts - 1], low), np.where(alone, target, high)
        low, target, high = np.hstack([[low, target, high], wider[:, alone & rounder]])
    low, target, high = as_decimals(low), as_decimals(target), as_decimals(high)
    # Next to an infinity, any edge on the far side of the finite neighbour will do.
    low = np.where(low == -np.inf, np.nextafter(np.minimum(target, 1e300), -np.inf), low)
    past = np.minimum(np.abs(low), 1e300) * 3 + 1
    target = np.where(target == np.inf, past, target)
    high = np.where(high == np.inf, target, high)
    return separating(column, shortest_between(low, target, high))


def on_grid(column: Distribution, edges: Floats, grid: float) -> Floats:
    """Multiples of `grid` in place of the edges."""
    multiples = np.unique(np.rint(edges / grid))
    if len(multiples) < len(edges):
        # The grid is coarse, so there is room for the multiples on both sides of each edge.
        multiples = np.union1d(np.floor(edges / grid), np.ceil(edges / grid))
    return separating(column, np.array([float(f"{value:.15g}") for value in multiples * grid]))


def separating(column: Distribution, edges: Floats) -> Floats:
    """The edges, sorted, less those that would leave an interval empty."""
    edges = np.unique(edges)
    weights = column.between(edges)
    divides: Flags = (weights[:-1] > 0) & (np.cumsum(weights)[:-1] < column.total)
    return edges[divides]


def as_decimals(values: Floats) -> Floats:
    """As doubles, in which float32 0.7 is 0.7."""
    return values if values.dtype == np.float64 else values.astype(str).astype(np.float64)


def shortest_between(low: Floats, target: Floats, high: Floats) -> Floats:
    """The roundest number in each (low, high], and of equally round ones the nearest to target."""
    top = np.ceil(np.log10(np.maximum(np.maximum(-low, high), 1e-300)))
    with np.errstate(all="ignore"):
        # Some multiple of a power of ten that is under a range's width lies within it.
        needed = np.nan_to_num(top - np.log10(high - low), nan=np.inf).max(initial=0)
    lengths = int(min(needed + 3, _DIGITS))
    exponent = np.repeat(top[:, None] - np.arange(lengths), 2, axis=1)
    multiple = np.tile([10.0, 5.0], lengths)
    with np.errstate(all="ignore"):
        # Whole numbers times or over an exact power of ten give the correctly rounded decimal.
        up, down = 10.0 ** np.maximum(exponent, 0), 10.0 ** np.maximum(-exponent, 0)
        units = target[:, None] * down / up / multiple
        nearer = np.rint(units)
        options = np.stack([nearer, nearer + np.where(nearer > units, -1, 1)], axis=2)
        options = options * multiple[:, None] * up[..., None] / down[..., None]
    options = np.hstack([options.reshape(len(low), 4 * lengths), target[:, None]])
    fits = (options > low[:, None]) & (options <= high[:, None])
    return np.asarray(options[np.arange(len(low)), fits.argmax(axis=1)] + 0.0)


def extra_digits(edges: Sequence[float]) -> Floats:
    """How many more significant digits each edge has than the median. A last 5 counts half."""
    sizes = np.abs(np.array(edges, float)).clip(1e-300, 1e300)
    shifted = (sizes / 10 ** np.floor(np.log10(sizes)))[:, None] * 10.0 ** np.arange(8)
    both = np.hstack([shifted, 2 * shifted])
    # Each place at which it is not yet whole counts a half, and another if it is no half either.
    digits = (np.abs(both - np.rint(both)) > 1e-6).sum(axis=1) / 2
    beyond = digits - (np.median(digits) if len(digits) else 0)
    # 60005 beside 65000 is far worse than 65000 beside 60000.
    return np.asarray(beyond + _UNUSUAL * np.maximum(beyond - 0.5, 0))
