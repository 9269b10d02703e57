"""Findings about how the card was built."""

from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np

from lpscore.arrays import Floats
from lpscore.audit import limits
from lpscore.audit.evidence import Evidence, Finding, Severity
from lpscore.audit.scored import Scored
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.leaks import sign_of_leak
from lpscore.card.characteristic import Characteristic
from lpscore.card.woe import correlations, weight_of_evidence

_ENOUGH_ROWS = 50_000  # For a correlation to two decimals.


def _training_counts(evidence: Evidence) -> Iterator[tuple[Characteristic, Floats, Floats]]:
    """The goods and bads by attribute, as observations: the first sample's, or else the card's."""
    for at, c in enumerate(evidence.card.characteristics):
        if evidence.samples:
            counts = evidence.samples[0].tallies[at].counts
            good, bad = counts.design_effects
            yield c, counts.goods[:-1] / good, counts.bads[:-1] / bad
        elif c.goods and c.bads:
            data = evidence.card.history.get("data", {})
            goods, bads = (
                np.array(own) / sum(own) * data.get(f"effective_{name}", sum(own))
                for name, own in (("goods", c.goods), ("bads", c.bads))
            )
            yield c, goods, bads


def leaks(evidence: Evidence) -> Iterator[Finding]:
    remedy = "If it is recorded after the decision, leave it out and fit again."
    for c, goods, bads in _training_counts(evidence):
        if goods.any() and bads.any() and (sign := sign_of_leak(BinnedColumn(c.bins, goods, bads))):
            message = f"It all but gives the outcome away ({sign}). {remedy}"
            yield Finding("serious", "leak", c.name, message)
    for own in evidence.samples[:1]:
        if (gini := own.evaluation.gini) > limits.NEARLY_PERFECT_GINI:
            message = (
                f"A Gini of {gini:.3f} is more than honest columns usually give. Check when each "
                "column is recorded, as two together can give the outcome away."
            )
            yield Finding("warning", "leak", "", message)


def thin_attributes(evidence: Evidence) -> Iterator[Finding]:
    scale = evidence.card.scale
    for c, goods, bads in _training_counts(evidence):
        rows, labels = goods + bads, c.bins.labels()
        # In many rows, having next to no bads or no goods is strong evidence in itself.
        usual = rows * min(goods.sum(), bads.sum()) / (rows.sum() or 1)
        is_thin = (rows < limits.THIN_ROWS) | (
            (np.minimum(goods, bads) < limits.THIN_CLASS) & (usual < 10 * limits.THIN_CLASS)
        )
        # Points near the average's rest on no evidence of their own.
        average = np.average(c.points, weights=rows + 1e-9)
        away = np.abs(np.array(c.points) - average)
        thin = np.flatnonzero(is_thin & (away > (scale.pdo if scale else np.ptp(c.points)) / 4))
        cases = [
            f"{short(labels[at])} scores {c.points[at]:g} on {goods[at]:,.0f} goods and "
            f"{bads[at]:,.0f} bads"
            for at in thin[:3]
        ] + [f"{len(thin) - 3} more are as thin"] * (len(thin) > 3)
        if cases:
            message = (
                f"In training, {'; '.join(cases)}. Watch how these perform, or raise the binner's "
                "min_rows or min_bads."
            )
            severity: Severity = "warning" if rows[thin].min() < limits.THIN_ROWS else "note"
            yield Finding(severity, "thin attribute", c.name, message)


def short(label: str) -> str:
    """An attribute's label for a message. One may list hundreds of categories."""
    return repr(label if len(label) <= 40 else f"{label[:37]}...")


def turns(evidence: Evidence) -> Iterator[Finding]:
    for c in evidence.card.characteristics:
        if not c.bins.has_intervals:
            continue
        points, labels = c.points[: c.bins.regular], c.bins.labels()
        moves = [(at, b > a) for at, (a, b) in enumerate(pairwise(points)) if a != b]
        where = [labels[at] for (_, before), (at, after) in pairwise(moves) if before != after]
        if where:
            severity: Severity = "warning" if len(where) > 1 else "note"
            message = (
                f"Its points ({', '.join(f'{own:g}' for own in points)}) turn at "
                f"{' and '.join(where)}. Record why that makes sense, or use rules.increasing or "
                "rules.decreasing."
            )
            yield Finding(severity, "turn", c.name, message)


def _woe_correlations(scored: Scored) -> Floats:
    """Two columns that say the same may split their points in ways that hardly correlate."""
    rows = slice(None, None, scored.sample.rows // _ENOUGH_ROWS + 1)
    weights = None if scored.sample.weights is None else scored.sample.weights[rows]
    values = []
    for c, (own, _, _) in zip(scored.card.characteristics, scored.tallies, strict=True):
        woe = weight_of_evidence(own.goods, own.bads, own.all_goods, own.all_bads)
        # All of a segment's characteristics share its WoE, which is no duplication.
        values.append(woe * (c.bins.idle is None))
    found = correlations(values, [codes[rows] for codes in scored.codes], weights)
    return np.asarray(found - np.eye(len(values)))


def near_duplicates(evidence: Evidence) -> Iterator[Finding]:
    names, named = evidence.card.names, set()
    for own in evidence.samples[:1] if len(names) > 1 else ():
        rows = evidence.characteristics[own].to_dict("records")
        for name, row, alike in zip(names, rows, _woe_correlations(own), strict=True):
            what, other, size = "points", row["closest"], row["correlation"]
            if alike.max() > abs(size):
                what, other, size = "WoE", names[alike.argmax()], alike.max()
            is_alike = abs(size) >= limits.CORRELATION or row["vif"] >= limits.VIF
            if is_alike and (pair := frozenset((name, other))) not in named:
                named.add(pair)
                message = (
                    f"It has a correlation of {size:.2f} with {other!r} in {what}, and a VIF of "
                    f"{row['vif']:.3g}. Keep one of the two with rules.at_most, so that reasons "
                    "are not given twice."
                )
                yield Finding("warning", "near-duplicate", name, message)


def too_few_events(evidence: Evidence) -> Iterator[Finding]:
    for _, goods, bads in islice(_training_counts(evidence), 1):
        fewer, count = min(goods.sum(), bads.sum()), evidence.card.n_attributes
        if fewer < limits.EVENTS_PER_ATTRIBUTE * count:
            message = (
                f"{count:,} attributes rest on {fewer:,.0f} "
                f"{'bads' if bads.sum() <= goods.sum() else 'goods'}. Cross-validate with "
                "validate, and shorten the card if it ranks as well."
            )
            yield Finding("warning", "overfitting", "", message)


def swapped_outcome(evidence: Evidence) -> Iterator[Finding]:
    for c in evidence.card.characteristics[:1]:
        if c.goods and c.bads and (rate := sum(c.bads) / (sum(c.goods) + sum(c.bads))) > 0.6:
            message = (
                f"{rate:.0%} of the training rows are bad. Check which outcome is taken as bad."
            )
            yield Finding("warning", "miscalibration", "", message)
