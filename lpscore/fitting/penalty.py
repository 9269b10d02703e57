"""The order of neighbours' points, and the penalty on their differences."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy import sparse

from lpscore.arrays import Floats
from lpscore.binning.binned import BinnedColumn
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.layout import Layout
from lpscore.fitting.loss import Loss
from lpscore.fitting.regression import calibrate
from lpscore.solvers.kinks import Kinks

# Any difference between attributes must earn this many standard errors of the loss's gradient,
# and up to twice as many in a characteristic that chance could explain.
_STANDARD_ERRORS = 0.35
# Past this distance from its expected size, in log-odds, it must earn about this many rows' worth
# more. That is a piecewise-linear ridge, which steadies small samples and is lost in large ones.
_RIDGE_KNOT, _RIDGE_ROWS = 0.06, 3.0
# An attribute's expected WoE is that with this much information added at the sample's bad rate.
_PRIOR_INFORMATION = 3
_WOE_UNITS = 50

# A term of one characteristic: its coefficients, and its slopes below and above zero.
_Term = tuple[Floats, float, float]


def expected_card(layout: Layout, rows: AllRows, loss: Loss) -> Floats:
    """The variables that each characteristic's WoE suggests, before any fit."""
    expected = np.zeros(layout.width)
    if loss.is_ladder and layout.columns:
        # Characteristics that say the same thing must share their WoE between them.
        share = _WOE_UNITS / calibrate(rows, np.rint(_WOE_UNITS * layout.woe)).factor
        expected[1:] = min(share, 1) * np.concatenate([*map(_cautious_woe, layout.columns)])
    expected[0] = loss.centre / loss.unit
    return layout.centred(expected * loss.unit, whole=False)


def order_and_penalty(
    layout: Layout, expected: Floats, loss: Loss, strength: float, free: Collection[str]
) -> Kinks:
    """The terms for every characteristic. Those that are `free` have no order."""
    data, indices, slopes = [np.empty(0)], [np.empty(0, np.intp)], []
    for column, span in zip(layout.columns, layout.spans, strict=True):
        for coefficients, below, above in _terms(
            column, strength, loss.spread, column.name in free
        ):
            if below < above:
                used = np.flatnonzero(coefficients)
                data.append(coefficients[used])
                indices.append(used + span.start)
                slopes.append((below, above))
    starts = np.cumsum([len(part) for part in data])
    parts = (np.concatenate(data), np.concatenate(indices), starts)
    matrix = sparse.csr_array(parts, (len(slopes), layout.width))
    kinks = Kinks(matrix, np.zeros(len(slopes)), *np.array(slopes).reshape(-1, 2).T)
    if not strength or not slopes:
        return kinks
    return Kinks.join([kinks, *_ridge(kinks, layout, expected, loss, strength)])


def _ridge(
    own: Kinks, layout: Layout, expected: Floats, loss: Loss, strength: float
) -> list[Kinks]:
    # A large difference in WoE is less surely of the expected size.
    doubt = np.sqrt(2 * np.abs(own.matrix @ layout.woe) + 0.3)
    steeper, terms = strength * _RIDGE_ROWS * loss.spread / doubt, []
    for way, is_open in ((1, np.isfinite(own.above)), (-1, np.isfinite(own.below))):
        at = way * (own.matrix @ expected) + _RIDGE_KNOT * loss.unit
        terms.append(Kinks(way * own.matrix, at, 0 * at, steeper).select(is_open | (at < 0)))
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
            price = error * np.sqrt(max(past[code] * (1 - past[code]), 0))
            price += min(strength, 1) * spread * column.noise**2 * abs(surplus_past[code])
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
