"""The order of neighbours' points, and the penalty on their differences."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats
from lpscore.binning.binned import BinnedColumn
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

# A term of one characteristic: its coefficients, and its slopes left and right of zero.
_Term = tuple[Floats, float, float]


def expected_card(space: Space, curves: Curves) -> Floats:
    """The variables that each characteristic's WoE suggests, before any fit."""
    expected = np.zeros(space.n_variables)
    if curves.is_ladder and space.columns:
        # Characteristics that say the same thing must share their WoE between them.
        share = _WOE_UNITS / calibrate(space.design, np.rint(_WOE_UNITS * space.woe)).factor
        expected[1:] = min(share, 1) * np.concatenate([*map(_cautious_woe, space.columns)])
    expected[0] = curves.centre / curves.unit
    return space.centred(expected * curves.unit, integer=False)


def order_and_penalty(
    space: Space, expected: Floats, curves: Curves, strength: float, free: Collection[str]
) -> PiecewiseLinear:
    """The terms for every characteristic. Those that are `free` have no order."""
    data, indices, slopes = [np.empty(0)], [np.empty(0, np.intp)], []
    for column, span in zip(space.columns, space.spans, strict=True):
        for coefficients, left, right in _terms(
            column, strength, curves.spread, column.name in free
        ):
            if left < right:
                used = np.flatnonzero(coefficients)
                data.append(coefficients[used])
                indices.append(used + span.start)
                slopes.append((left, right))
    starts = np.cumsum([len(part) for part in data])
    parts = (np.concatenate(data), np.concatenate(indices), starts)
    matrix = sparse.csr_array(parts, (len(slopes), space.n_variables))
    terms = PiecewiseLinear(matrix, np.zeros(len(slopes)), *np.array(slopes).reshape(-1, 2).T)
    if not strength or not slopes:
        return terms
    return PiecewiseLinear.join([terms, *_ridge(terms, space, expected, curves, strength)])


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


def _chance(column: BinnedColumn) -> float:
    """The chi-square that chance gives such bins if they are fixed, as a share of theirs."""
    counts, rate = column.counts[column.counts > 0], column.bads.sum() / column.counts.sum()
    spread = ((column.bads[column.counts > 0] - rate * counts) ** 2 / counts).sum()
    return float((len(counts) - 1) * rate * (1 - rate) / max(spread, 1e-12))


def _cautious_woe(column: BinnedColumn) -> Floats:
    odds = column.goods.sum() / column.bads.sum()
    bads = _PRIOR_INFORMATION * (1 + 1 / odds)
    woe = np.log((column.goods + bads * odds) / (column.bads + bads) / odds)
    return np.asarray(woe * max(1 - _chance(column), 0) * (1 - column.noise))


def _terms(column: BinnedColumn, strength: float, spread: float, free: bool) -> Iterator[_Term]:
    counts, size = column.counts, column.bins.size
    shares = counts / counts.sum()
    rate = column.bads.sum() / counts.sum()
    surplus = column.bads - rate * counts
    error = strength * _STANDARD_ERRORS * spread * float(np.sqrt(counts.sum() * rate * (1 - rate)))
    # Choosing the edges about doubles what chance gives.
    error *= 1 + min(2 * _chance(column), 1) ** 2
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
            slope = error * np.sqrt(max(past[code] * (1 - past[code]), 0))
            slope += min(strength, 1) * spread * column.noise**2 * abs(surplus_past[code])
            safer = column.bads[previous] * counts[code] - column.bads[code] * counts[previous]
            left = -np.inf if safer > 0 and not free else -slope
            right = np.inf if safer < 0 and not free else slope
            yield own[code] - own[code - 1], left, right
        previous = code if counts[code] else previous

    # Of two unordered attributes, each is the other's contrast.
    for code in range(max(chain, int(size == 2 and counts.all())), size):
        if shares[code] < 1:
            contrast = (own[code] - shares) / (1 - shares[code])
            slope = error * np.sqrt(shares[code] * (1 - shares[code])) if counts[code] else spread
            yield contrast, -slope, slope
