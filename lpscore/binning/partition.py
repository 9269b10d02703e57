"""The exact maximum-IV grouping of ordered cells, as a longest path.

A state is a bin, (start, end), and a path adds one bin at a time. Bins may follow one another
if their bad rates go the trend's way, so the best predecessor of every bin is a running maximum
over the bins that end where it starts, taken in order of bad rate.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from lpscore.arrays import Flags, Floats, Ints
from lpscore.card.woe import information_value, pooled_variance

UP, DOWN = 0, 1
# A trend of the bad rate, by the states that it may end in: the turns taken, and the way it goes.
TRENDS: dict[str, tuple[tuple[int, int], ...]] = {
    "rising": ((0, UP),),
    "falling": ((0, DOWN),),
    "peak": ((1, DOWN), (0, UP)),
    "valley": ((1, UP), (0, DOWN)),
    "two_turns": ((2, UP), (2, DOWN)),
    "free": ((0, UP), (0, DOWN)),
}
# Rates are compared as whole numbers, so that equal rates are equal everywhere.
_RATE_UNITS = 1 << 40
# IVs or rates closer than this differ only by rounding error.
_TIE = 1e-12
# What a turn that nobody asked for must gain, and what one more digit in an edge must: see `price`.
_TURN, _DIGIT = (8, 0.005), (0.5, 0.001)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What every bin, and every pair of neighbours, must satisfy. `keep` lists cell boundaries.

    Rows and bads are evidence. Weights and the gap in rates are the population's, as they print.
    """

    min_bins: int = 1
    max_bins: int | None = None
    min_rows: float = 0
    min_weight: float = 0
    max_weight: float = np.inf
    min_bads: float = 0
    min_rate_gap: float = 0
    significance: float | None = None
    keep: tuple[int, ...] = ()


@dataclass(frozen=True)
class Cells:
    """Counts in the smallest possible bins, in order, and in the whole sample.

    `periods` holds the goods and bads again, shaped (2, periods, cells). Times `factors`, goods
    and bads are the population's. `digits` says how long a number the edge before each cell is, if
    long ones are to cost IV.
    """

    goods: Floats
    bads: Floats
    all_goods: float
    all_bads: float
    periods: Floats | None = None
    factors: tuple[float, float] = (1.0, 1.0)
    digits: Floats | None = None

    def price(self, chi_square: float, share: float) -> float:
        """This many times the IV that noise gives one more bin, and a share of all there is."""
        totals = self.all_goods, self.all_bads
        most = float(information_value(self.goods, self.bads, *totals).sum())
        return chi_square * (1 / totals[0] + 1 / totals[1]) + share * max(most, 0)


@dataclass(frozen=True)
class Partition:
    """Where each bin after the first starts."""

    cuts: tuple[int, ...]
    iv: float
    trend: str


def _spans(counts: Floats) -> Floats:
    """The total from each start up to each end."""
    running = np.concatenate([np.zeros((*counts.shape[:-1], 1)), np.cumsum(counts, axis=-1)], -1)
    totals = running[..., None, :] - running[..., :, None]
    return np.asarray(np.maximum(totals, 0))


class BinGraph:
    """Every bin that the limits allow, with its IV, and which bins may be neighbours."""

    def __init__(self, cells: Cells, limits: Limits) -> None:
        self.limits, self.end = limits, len(cells.goods)
        goods, self.bads = _spans(cells.goods), _spans(cells.bads)
        self.rows = goods + self.bads
        self.allowed = (self.rows > 0) & (self.rows >= limits.min_rows)
        self.weight = cells.factors[0] * goods + cells.factors[1] * self.bads
        self.allowed &= (self.weight >= limits.min_weight) & (self.weight <= limits.max_weight)
        self.allowed &= self.bads >= limits.min_bads
        for boundary in limits.keep:
            self.allowed[:boundary, boundary + 1 :] = False
        self.period_rates = None
        if cells.periods is not None:
            period_goods, period_bads = _spans(cells.periods)
            with np.errstate(invalid="ignore"):
                self.period_rates = period_bads / (period_goods + period_bads)
        iv = information_value(goods, self.bads, cells.all_goods, cells.all_bads)
        if cells.digits is not None:
            iv[:-1] -= cells.price(*_DIGIT) * cells.digits[:, None]
        self.iv = np.where(self.allowed, iv, -np.inf)
        self.rate = self.bads / np.where(self.allowed, self.rows, np.inf)
        printed = cells.factors[1] * self.bads / np.where(self.allowed, self.weight, np.inf)
        level = np.rint(printed * _RATE_UNITS).astype(np.int64)
        self.level = np.stack([level, _RATE_UNITS - level])
        # One unit less, so that a gap of exactly the limit survives the rounding.
        self.gap = max(round(limits.min_rate_gap * _RATE_UNITS) - 1, 0)

    def follows(self, way: int, start: Any, middle: Any, end: Any) -> Flags:
        """Whether bin (middle, end) may come after (start, middle) with the rate going this way."""
        first, second = (start, middle), (middle, end)
        fits = self.level[way][first] + self.gap <= self.level[way][second]
        if self.limits.significance is not None:
            rows = np.maximum(self.rows[first], 1e-9), np.maximum(self.rows[second], 1e-9)
            variance = pooled_variance(self.bads[first] + self.bads[second], rows)
            critical = NormalDist().inv_cdf(1 - self.limits.significance / 2)
            fits &= (self.rate[second] - self.rate[first]) ** 2 > critical**2 * variance
        for rates in () if self.period_rates is None else self.period_rates:
            # A period with no rows in a bin gives NaN, and so no objection.
            fits &= ~((rates[second] - rates[first]) * (1 if way == UP else -1) < -_TIE)
        return np.asarray(fits)

    def extend(self, paths: Floats) -> Floats:
        """From the best path ending in each bin, by turns and way, the best with one more bin."""
        if self.limits.significance is not None or self.period_rates is not None:
            extended = np.full_like(paths, -np.inf)
            for middle, fits in enumerate(self._all_neighbours, start=1):
                options = np.where(fits, paths[:, :, :middle, middle, None], -np.inf)
                extended[:, :, middle, middle + 1 :] = options.max(axis=2)
            return np.asarray(extended + self.iv)
        in_rate_order, last_that_fits = self._rate_order
        best = np.fmax.accumulate(paths.reshape(len(paths), -1).take(in_rate_order, 1), axis=-1)
        return np.asarray(best.reshape(len(paths), -1).take(last_that_fits, 1) + self.iv)

    @cached_property
    def _all_neighbours(self) -> list[Flags]:
        every = np.arange(self.end + 1)
        return [
            np.stack([self.follows(w, every[:m, None], m, every[m + 1 :]) for w in (UP, DOWN)])
            for m in range(1, self.end)
        ]

    @cached_property
    def _rate_order(self) -> tuple[Ints, Ints]:
        size = self.end + 1
        # Forbidden bins sort first, so that every bin has at least one to look back at.
        incoming = np.where(self.allowed, self.level, -2 * _RATE_UNITS).transpose(0, 2, 1)
        lane = np.arange(2 * size).reshape(2, size, 1)
        order = np.argsort(incoming, axis=2)
        offset = lane * 4 * _RATE_UNITS
        keys = np.take_along_axis(incoming, order, 2) + offset
        fitting = np.searchsorted(keys.ravel(), self.level - self.gap + offset, "right")
        return (lane // size * size + order) * size + lane % size, fitting - 1


class Partitions:
    """The best partition for each of some trends and each number of bins.

    If the trend is "free", each turn costs `price` of IV.
    """

    def __init__(self, graph: BinGraph, trends: tuple[str, ...], price: float = 0) -> None:
        self.graph, self.free, self.price = graph, trends == ("free",), price
        turns = max(TRENDS[trend][0][0] for trend in trends)
        first = np.full((turns + 1, 2, *graph.iv.shape), -np.inf)
        first[:, :, 0] = graph.iv[0]
        self.layers = [first]
        while len(self.layers) < min(graph.limits.max_bins or graph.end, graph.end):
            layer = graph.extend(self._with_turn(self.layers[-1]))
            if layer.max() == -np.inf:
                break
            self.layers.append(layer)
        self.finished = np.array([layer[..., -1].max(axis=-1) for layer in self.layers])

    def _with_turn(self, paths: Floats) -> Floats:
        if self.free:
            return np.maximum(paths, paths[:, ::-1] - self.price)
        turned = paths.copy()
        np.maximum(paths[1:], paths[:-1, ::-1], out=turned[1:])
        return turned

    def _by_bins(self, trend: str) -> Floats:
        values = np.max([self.finished[:, turns, way] for turns, way in TRENDS[trend]], axis=0)
        values[: self.graph.limits.min_bins - 1] = -np.inf
        return np.asarray(values)

    def iv(self, trend: str) -> float:
        """The most IV under a trend, or -inf if the limits cannot be met."""
        return float(self._by_bins(trend).max())

    def best(self, trend: str, bins: int | None = None) -> Partition | None:
        """The best partition with this many bins, or else with the fewest that give the most IV."""
        values = self._by_bins(trend)
        last = int(np.argmax(values >= values.max() - _TIE)) if bins is None else bins - 1
        if last >= len(values) or values[last] == -np.inf:
            return None
        turns, way = max(TRENDS[trend], key=lambda state: self.finished[last][state])
        end, ways = self.graph.end, []
        middle, cuts = int(self.layers[last][turns, way, :, end].argmax()), []
        for layer in self.layers[:last][::-1]:
            cuts.append(middle)
            ways.append(way)
            fits = self.graph.follows(way, np.arange(middle), middle, end)
            states = [(turns, way)]
            if self.free or turns:
                states.append((turns - (not self.free), 1 - way))
            options = np.where(fits, [layer[t, w, :middle, middle] for t, w in states], -np.inf)
            options[1:] -= self.price
            state, start = divmod(int(options.argmax()), middle)
            (turns, way), middle, end = states[state], start, middle
        taken = int(np.count_nonzero(np.diff(ways)))
        if self.price:
            ending = (taken, ways[0] if ways else way)
            trend = next((name for name, ends in TRENDS.items() if ending in ends), "free")
        return Partition(tuple(cuts[::-1]), float(values[last]) + taken * self.price, trend)


def trend_options(trend: str, cells: Cells) -> dict[str, float]:
    """The trends that a setting allows, each with the IV that it must gain to be chosen."""
    if trend == "one_turn":
        price = cells.price(*_TURN)
        return {"rising": 0, "falling": 0, "peak": price, "valley": price}
    return {"rising": 0, "falling": 0} if trend == "monotone" else {trend: 0}


def best_partition(cells: Cells, limits: Limits, trend: str) -> Partition | None:
    """The partition of most IV, or None if the limits cannot be met."""
    graph = BinGraph(cells, limits)
    if trend == "auto":
        return Partitions(graph, ("free",), cells.price(*_TURN)).best("free")
    prices = trend_options(trend, cells)
    partitions = Partitions(graph, tuple(prices))
    return partitions.best(max(prices, key=lambda name: partitions.iv(name) - prices[name]))
