"""Put categories in an order in which neighbours may be joined."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.cells import joined, known_category, runs
from lpscore.card.column_bins import CategoryBins
from lpscore.data.values import MISSING, key_of
from lpscore.errors import DataError, listing

# More categories than this are pooled first, as the partition weighs every run of cells.
MOST_CELLS = 200
# Sorting this few categories by risk is ordinary fitting, which the step penalty covers.
_HARMLESS_CATEGORIES = 4


def by_risk(column: BinnedColumn, rare: float, shrunk: bool = False) -> BinnedColumn:
    """Categories from riskiest to safest, those of under `rare` rows pooled as one."""
    members, noise = risk_groups(column, rare, shrunk)
    return joined(column, members, ordered=True, trend="by risk", noise=noise)


def risk_groups(
    column: BinnedColumn, rare: float, shrunk: bool = False
) -> tuple[list[list[int]], float]:
    """The attributes in each of those cells, and the share of their contrast that is noise.

    If `shrunk`, rates are first drawn to the mean by their credibility, as in empirical Bayes. A
    small category is then not sorted to an end by luck.
    """
    is_common = column.counts[: column.bins.regular] >= rare
    pools = [[code] for code in np.flatnonzero(is_common).tolist()]
    pools += [np.flatnonzero(~is_common).tolist()] * (not is_common.all())
    place = np.where(is_common, is_common.cumsum() - 1, len(pools) - 1)
    bads, counts = (np.bincount(place, own[: len(place)]) for own in (column.bads, column.counts))
    counts = np.maximum(counts, 1e-300)
    noise = _noise_share(bads, counts)
    # Each gets this share of all the rows, and of all the bads.
    prior = shrunk * noise / max(1 - noise, 0.01) / max(len(counts), 1)
    order = np.argsort(
        -(bads + prior * bads.sum()) / (counts + prior * counts.sum()), kind="stable"
    )
    cuts: Sequence[int] = range(1, len(order))
    if len(order) > MOST_CELLS:
        quantile = (np.cumsum(counts[order]) - counts[order] / 2) * MOST_CELLS // counts.sum()
        cuts = (np.flatnonzero(np.diff(quantile)) + 1).tolist()
    members = [[code for at in order[run] for code in pools[at]] for run in runs(cuts, len(order))]
    return members, noise


def sorted_by_risk(column: BinnedColumn) -> BinnedColumn:
    """The same groups, from riskiest to safest."""
    regular = column.bins.regular
    bads, counts = column.bads[:regular], column.counts[:regular]
    rates = bads / np.maximum(counts, 1e-300)
    members = [[code] for code in np.argsort(-rates, kind="stable").tolist()]
    return replace(joined(column, members), locked=column.locked)


def _noise_share(bads: Floats, counts: Floats) -> float:
    """How much of the categories' chi-square chance alone could well have given."""
    freedom = len(counts) - _HARMLESS_CATEGORIES
    if freedom <= 0:
        return 0.0
    rate = bads.sum() / counts.sum()
    spread = float(((bads - rate * counts) ** 2 / counts).sum())
    by_chance = (freedom + _doubt(freedom) * np.sqrt(2 * freedom)) * rate * (1 - rate)
    return 1.0 if spread <= by_chance else float(by_chance / spread)


def _doubt(freedom: int) -> float:
    """Standard deviations to allow: the more categories, the more harm a false signal does."""
    return min(3.0, freedom / 20)


def in_groups(column: BinnedColumn, groups: Sequence[Any], complete: bool) -> BinnedColumn:
    """Categories in the user's groups and order. The rest form a last group, unless `complete`."""
    bins = column.bins
    assert isinstance(bins, CategoryBins)
    labels = {key_of(label): label for (label,) in bins.groups}
    listed = [sorted(g, key=str) if isinstance(g, list | tuple | set) else [g] for g in groups]
    named = [
        tuple(known_category(bins.name, value, labels) for value in group if value is not MISSING)
        for group in listed
        if group != [MISSING]
    ]
    taken = {key_of(label) for group in named for label in group}
    if rest := tuple(label for key, label in labels.items() if key not in taken):
        if complete:
            raise DataError(f"The order of {bins.name!r} leaves out {listing(rest)}.")
        named.append(rest)
    missing = None if bins.missing is None else len(named) + len(bins.special)
    for code, group in enumerate(group for group in listed if group != [MISSING]):
        missing = code if MISSING in group else missing
    regrouped = replace(bins, groups=tuple(named), missing=missing)
    values = [*labels.values(), *bins.special, MISSING][: bins.size]
    codes = [regrouped.locate(value) for value in values]
    goods, bads = (np.bincount(codes, n, regrouped.size) for n in (column.goods, column.bads))
    return BinnedColumn(regrouped, goods, bads)


def ranked(column: BinnedColumn, ranking: Sequence[Any], rare: float) -> BinnedColumn:
    """Categories by risk, except that the ranked ones take their places in the user's order."""
    bins = column.bins
    codes = [bins.locate(value) for value in ranking if value is not MISSING]
    named = list(dict.fromkeys(code for code in codes if code < bins.regular))
    rest = [code for code in range(bins.regular) if code not in named]
    pool = [code for code in rest if column.counts[code] < rare or len(rest) > MOST_CELLS]
    members = [[code] for code in range(bins.regular) if code not in pool] + [pool] * bool(pool)
    members.sort(key=lambda group: -column.bads[group].sum() / column.counts[group].sum())
    in_order = iter(named)
    members = [[next(in_order)] if group[0] in named else group for group in members]
    return joined(column, members, ordered=True, trend="ranked")
