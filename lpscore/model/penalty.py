"""The order of neighbours' points, and the penalty on their differences."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from lpscore.arrays import Flags, Floats, Ints
from lpscore.limits import RARE_ROWS, rare_rows
from lpscore.model.calibration import calibrate
from lpscore.model.curves import Curves
from lpscore.model.space import Space
from lpscore.solvers.piecewise import PiecewiseLinear

# These constants were chosen for hold-out Gini; docs/mathematics.md gives the formulas.
# Any difference between attributes must earn this many standard errors of the loss's gradient,
# and up to twice as many in a characteristic that chance could explain.
_STANDARD_ERRORS = 0.35
# Past this distance from its expected size, in log-odds, it must earn about this many rows' worth
# more. That is a piecewise-linear ridge, which steadies small samples and is lost in large ones.
_RIDGE_KNOT, _RIDGE_ROWS = 0.06, 3.0
# An attribute's expected WoE is that with this much information added at the sample's bad rate.
_PRIOR_INFORMATION = 3
# WoE is counted in fiftieths, so that the rows' totals fit in a small histogram.
_WOE_UNITS = 50


def expected_card(space: Space, curves: Curves) -> Floats:
    """The variables that each characteristic's WoE suggests, before any fit."""
    expected = np.zeros(space.n_variables)
    if curves.is_ladder and space.columns:
        # Characteristics that say the same thing must share their WoE between them.
        share = _WOE_UNITS / calibrate(space.design.small, np.rint(_WOE_UNITS * space.woe)).factor
        expected[1:] = min(share, 1) * _cautious_woe(space)
    expected[0] = curves.centre / curves.unit
    return space.centred(expected * curves.unit, integer=False)


def order_and_penalty(
    space: Space, expected: Floats, curves: Curves, strength: float, free: Collection[str]
) -> PiecewiseLinear:
    """The terms for every characteristic. Those that are `free` have no order."""
    if not space.columns:
        return PiecewiseLinear(sparse.csr_array((0, 1)), *np.empty((3, 0)))
    is_free = np.array([column.name in free for column in space.columns])
    slopes = _Slopes(space, strength, curves.spread)
    terms = PiecewiseLinear.join([_steps(space, slopes, is_free), _contrasts(space, slopes)])
    terms = terms.select(terms.left < terms.right)
    if not strength or not len(terms):
        return terms
    return PiecewiseLinear.join([terms, *_ridge(terms, space, expected, curves, strength)])


def order_of(space: Space, names: Collection[str]) -> PiecewiseLinear:
    """The default order of some characteristics, without any penalty."""
    is_free = np.array([column.name not in names for column in space.columns], bool)
    return _steps(space, _Slopes(space, 0, 0), is_free).hard


def _ridge(
    own: PiecewiseLinear, space: Space, expected: Floats, curves: Curves, strength: float
) -> list[PiecewiseLinear]:
    # A large difference in WoE is less surely of the expected size.
    doubt = np.sqrt(2 * np.abs(own.matrix @ space.woe) + 0.3)
    steeper, terms = strength * _RIDGE_ROWS * curves.spread / doubt, []
    for way, is_open in ((1, np.isfinite(own.right)), (-1, np.isfinite(own.left))):
        at = way * (own.matrix @ expected) + _RIDGE_KNOT * curves.unit
        hinges = PiecewiseLinear(way * own.matrix, at, 0 * at, steeper)
        terms.append(hinges.select(is_open | (at < 0)))
    return terms


def chance(space: Space) -> Floats:
    """The chi-square that chance gives each column's bins if fixed, as a share of theirs."""
    counts, bads = np.add(*space.counts), space.counts[1]
    rate = bads[0] / counts[0]
    spread = space.by_owner((bads - rate * counts) ** 2 / np.where(counts, counts, np.inf))
    freedom = space.by_owner(counts > 0) - 1
    return np.asarray(freedom * rate * (1 - rate) / np.maximum(spread, 1e-12))


def _noise(space: Space) -> Floats:
    return np.array([column.noise for column in space.columns])


def _cautious_woe(space: Space) -> Floats:
    goods, bads = space.counts
    odds = goods[0] / bads[0]
    prior = _PRIOR_INFORMATION * (1 + 1 / odds)
    woe = np.log((goods[1:] + prior * odds) / (bads[1:] + prior) / odds)
    return np.asarray(woe * (np.maximum(1 - chance(space), 0) * (1 - _noise(space)))[space.owner])


class _Slopes:
    """What a difference must earn. `spread` is the most that one row can."""

    def __init__(self, space: Space, strength: float, spread: float) -> None:
        goods, bads = (own[0] for own in space.counts)
        self.total, self.spread, self.row = goods + bads, spread, min(strength, 1) * spread
        error = strength * _STANDARD_ERRORS * spread * np.sqrt(goods * bads / self.total)
        self.worth = space.sample.worth
        # Choosing the edges about doubles what chance gives.
        self.errors = error * (1 + np.minimum(2 * chance(space), 1) ** 2)

    def of(self, owner: Ints, rows: Floats) -> Floats:
        """For differences in these characteristics, with these rows on one side."""
        fewer = np.maximum(np.minimum(rows, self.total - rows), 0)
        lasso = self.errors[owner] * np.sqrt(fewer / self.total * (1 - fewer / self.total))
        # More than a handful of rows and the ridge could earn together. Only a rule outweighs it.
        is_handful = (fewer / self.worth).round(6) < rare_rows(self.total / self.worth)
        return np.asarray(lasso + is_handful * 2 * RARE_ROWS * self.worth * self.row)


def _steps(space: Space, slopes: _Slopes, is_free: Flags) -> PiecewiseLinear:
    """A term for each attribute less the neighbour before it."""
    (goods, bads), later = space.counts, np.flatnonzero(space.chained)
    counts, owner, every = goods + bads, space.owner[later - 1], np.arange(space.n_variables)
    starts = np.flatnonzero(~space.chained)
    stop = np.append(starts, space.n_variables)[np.searchsorted(starts, later)]
    # The rows from each attribute to the end of its chain, and their bads beyond the expected.
    running = np.pad(np.cumsum([counts, bads - bads[0] / counts[0] * counts], 1), ((0, 0), (1, 0)))
    past, surplus = running[:, stop] - running[:, later]
    slope = slopes.of(owner, past) + slopes.row * _noise(space)[owner] ** 2 * np.abs(surplus)
    previous = np.maximum.accumulate(np.where((counts > 0) | ~space.chained, every, 0))[later - 1]
    safer = bads[previous] * counts[later] - bads[later] * counts[previous]
    # An empty bin has no evidence of its own, so it follows its neighbour.
    is_tied = (counts[later] == 0) | (counts[previous] == 0)
    slope, is_ordered = np.where(is_tied, slopes.errors[owner], slope), ~is_free[owner]
    left = np.where(is_ordered & (is_tied | (safer > 0)), -np.inf, -slope)
    right = np.where(is_ordered & (is_tied | (safer < 0)), np.inf, slope)
    each = sparse.eye_array(space.n_variables, format="csr")
    return PiecewiseLinear(each[later] - each[later - 1], np.zeros(len(later)), left, right)


def _contrasts(space: Space, slopes: _Slopes) -> PiecewiseLinear:
    """A term for each attribute without neighbours, less the rest of its characteristic."""
    counts = np.add(*space.counts)
    shares, firsts = counts / counts[0], [span.start for span in space.spans]
    is_alone = ~space.chained & (shares < 1 - 1e-12)
    # Of two unordered attributes, each is the other's contrast.
    is_pair = (np.array(space.sizes) == 2) & (space.by_owner(counts > 0) == 2)
    is_alone[firsts] &= ~is_pair & [not (c.ordered and c.bins.regular) for c in space.columns]
    own = np.flatnonzero(is_alone)
    owner, each = space.owner[own - 1], sparse.eye_array(space.n_variables, format="csr")
    means = sparse.csr_array((shares[1:], (space.owner, np.arange(1, space.n_variables))))
    matrix = sparse.diags_array(1 / (1 - shares[own])) @ (each[own] - means[owner])
    slope = np.where(counts[own], slopes.of(owner, counts[own]), slopes.spread)
    return PiecewiseLinear(sparse.csr_array(matrix), np.zeros(len(own)), -slope, slope)
