"""The finding that pairs of columns would rank much better than the additive card."""

from collections.abc import Iterator

import numpy as np

from lpscore.arrays import Floats
from lpscore.audit import limits
from lpscore.audit.evidence import Evidence, Finding
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.optimal import OptimalBinner
from lpscore.binning.plan import ColumnPlan
from lpscore.card.column_bins import NumericBins
from lpscore.data.histogram import by_score
from lpscore.data.sample import Sample
from lpscore.evaluation.scores import ScoreCounts
from lpscore.pairing.columns import Column
from lpscore.pairing.draw import Draw
from lpscore.pairing.greedy import MOST_COLUMNS, Wanted, search
from lpscore.threads import one_blas_thread

# A short search shows a large gain, and keeps the review quick.
_TERMS, _ROWS = 3, 5000


def unused_pairs(evidence: Evidence) -> Iterator[Finding]:
    """Among the card's own columns, on the first sample."""
    card = evidence.card
    if not evidence.samples or len(card.parts) < 2:
        return
    if any(len(c.bins.parts) > 1 for c in card.characteristics):
        return
    scored, listed = evidence.samples[0], card.parts[:MOST_COLUMNS]
    draw = Draw.of(scored.sample.evidence, listed, _ROWS)
    drawn = Sample(draw.frame, draw.bad, draw.weights, 0, 1, slice(None))
    columns = []
    for bins, tally in zip(listed, scored.tallies, strict=False):
        binned = BinnedColumn(bins, tally.counts.goods[:-1], tally.counts.bads[:-1])
        if not (binned.goods.any() and binned.bads.any()):
            continue
        # Categories keep the card's groups, and a number may be cut anywhere.
        fine: BinnedColumn | None = binned
        if isinstance(bins, NumericBins):
            codes = tuple(bins.code_attributes)
            plan = ColumnPlan(name=bins.name, special=codes, finds_codes=False, named=True)
            fine = OptimalBinner().cells(drawn, plan)
        columns.append(Column.of(bins.name, binned, fine, 0))
    with one_blas_thread():
        found = search(draw, columns, Wanted(_TERMS, _TERMS, None, set(card.names)))
    if (gain := _gini(found.after, draw) - _gini(found.before, draw)) >= limits.UNUSED_GINI:
        message = (
            f"Pairs of its columns, such as {found.terms[0].name!r}, would add about {gain:.3f} to "
            f"the Gini in {scored.name}. Try interactions=12 and ratios=6, and check with validate."
        )
        yield Finding("note", "unused pairs", "", message)


def _gini(log_odds: Floats, draw: Draw) -> float:
    distinct, counts, _ = by_score(np.round(log_odds, 2), draw.bad, draw.weights)
    return 2 * ScoreCounts.from_table(distinct, counts).auc - 1
