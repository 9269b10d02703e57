"""Weight of evidence and information value."""

from collections.abc import Sequence

import numpy as np

from lpscore.arrays import Floats, Ints
from lpscore.threads import blocks


def weight_of_evidence(goods: Floats, bads: Floats, all_goods: float, all_bads: float) -> Floats:
    """ln(share of goods / share of bads): positive is safer than average, and empty is 0.

    A bin that lacks a class gets half a row of it, and the other class in the sample's
    proportion. That keeps the WoE finite and its sign right however rare the class is.
    """
    pad = (bads <= 0) * (0.5 / all_bads) + (goods <= 0) * (0.5 / all_goods)
    return np.asarray(np.log((goods / all_goods + pad) / (bads / all_bads + pad)))


def information_value(goods: Floats, bads: Floats, all_goods: float, all_bads: float) -> Floats:
    """Each bin's part of the information value."""
    woe = weight_of_evidence(goods, bads, all_goods, all_bads)
    return np.asarray((goods / all_goods - bads / all_bads) * woe)


def count_columns(goods: Floats, bads: Floats) -> dict[str, Floats]:
    """The statistics that every table of attributes shows."""
    count, totals = goods + bads, (float(goods.sum()), float(bads.sum()))
    return {
        "count": count,
        "share": count / count.sum(),
        "goods": goods,
        "bads": bads,
        "bad_rate": np.divide(bads, count, out=np.full(len(count), np.nan), where=count > 0),
        "woe": weight_of_evidence(goods, bads, *totals),
        "iv": information_value(goods, bads, *totals),
    }


def pooled_variance(bads: Floats, rows: tuple[Floats, Floats]) -> Floats:
    """Of the difference between two groups' bad rates, if they share the rate of all their bads."""
    rate = bads / (rows[0] + rows[1])
    return np.asarray(rate * (1 - rate) * (1 / rows[0] + 1 / rows[1]))


def correlations(values: Sequence[Floats], codes: Sequence[Ints], weights: Floats | None) -> Floats:
    """Between characteristics, from a value for each attribute and each row's attribute."""
    centred = [
        own - np.average(own, weights=np.bincount(found, weights, len(own)))
        for own, found in zip(values, codes, strict=True)
    ]
    moments = np.zeros((len(centred), len(centred)))
    for block in blocks(len(codes[0])) if centred else ():
        pairs = zip(centred, codes, strict=True)
        lines = np.array([own.take(found[block]) for own, found in pairs], np.float32)
        lines *= 1 if weights is None else np.sqrt(weights[block])
        moments += lines @ lines.T
    # A constant has only round-off left, and correlates with nothing.
    spread = np.sqrt(moments.diagonal().clip(1e-12))
    found = moments / spread / spread[:, None]
    np.fill_diagonal(found, 1)
    return np.asarray(found)
