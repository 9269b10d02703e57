"""Column generation: price candidates against the residuals, add the best, and refit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lpscore.arrays import Floats, Ints
from lpscore.binning.binned import BinnedColumn
from lpscore.card.bins import Bins
from lpscore.card.lines import YES
from lpscore.pairing.columns import Column, main_effects
from lpscore.pairing.draw import Draw
from lpscore.pairing.lines import Lines
from lpscore.pairing.proposal import Candidates, Proposal
from lpscore.pairing.ratios import Ratios
from lpscore.pairing.regression import Regression
from lpscore.progress import heed_stop

# The chance of a first term where there is none, for each kind. Each term that is found shows that
# the book is not additive, so the level then grows by a factor, up to so many false terms expected.
_LEVEL, _GROWTH, _LOOSEST = 0.02, 3.0, 1.0
# The information that holds to 0 the coefficient of a column's WoE, and of each main effect.
_WOE_PRIOR, _EFFECT_PRIOR = 1.0, 20.0
# The search's time grows with the square of the columns, so it is given no more than this.
MOST_COLUMNS = 64
# All candidates are screened again after this many terms.
_TERMS_PER_SCREENING = 6


@dataclass(frozen=True)
class Wanted:
    """At most so many `lines` and `ratios`, on these `pairs` of names or with None on any.

    `taken` has the names that a new characteristic may not have.
    """

    lines: int
    ratios: int
    pairs: set[frozenset[str]] | None
    taken: set[str]


@dataclass(frozen=True)
class Found:
    """The terms in the order found, with the drawn rows' log-odds `before` and `after` them."""

    terms: list[Bins]
    before: Floats
    after: Floats


def search(draw: Draw, columns: Sequence[Column], wanted: Wanted) -> Found:
    """Ratios come uncut, for the binner to cut on all the rows."""
    paired = [own for own in columns if own.cells is not None and own.conditions]
    codes = [own.cells.assign(draw.frame) for own in paired if own.cells is not None]
    regression = _additive(draw, columns, paired, codes)
    before, terms = regression.log_odds, list[Bins]()
    if not len(pairs := _pairs(paired, wanted)):
        return Found(terms, before, before)
    kinds = [
        Lines(paired, codes, pairs, wanted.lines),
        Ratios(paired, draw.frame, pairs, wanted.ratios, wanted.taken),
    ]
    since_screening = 0
    while any(kind.room for kind in kinds):
        heed_stop()
        level = min(_LEVEL * _GROWTH ** min(len(terms), 50), _LOOSEST)
        taken = wanted.taken | {own.name for own in terms}
        if best := _best(regression, kinds, not since_screening, level, taken):
            kind, proposal = best
            kind.take(proposal)
            terms.append(proposal.bins)
            regression.add(proposal.terms)
            since_screening = (since_screening + 1) % _TERMS_PER_SCREENING
        elif since_screening:
            since_screening = 0
        else:
            break
    return Found(terms, before, regression.log_odds)


def _best(
    regression: Regression,
    kinds: Sequence[Candidates],
    from_all: bool,
    level: float,
    taken: set[str],
) -> tuple[Candidates, Proposal] | None:
    """The proposal that gains most, of those that chance would not give."""
    listed = [(kind, own) for kind in kinds for own in kind.proposals(regression, from_all)]
    listed.sort(key=lambda pair: -pair[1].gain)
    is_new = (pair for pair in listed if pair[1].bins.name not in taken)
    return next((pair for pair in is_new if pair[1].surprise() > -np.log(level)), None)


def _pairs(columns: Sequence[Column], wanted: Wanted) -> Ints:
    pairs = np.transpose(np.triu_indices(len(columns), 1))
    if wanted.pairs is None:
        return pairs
    names = (frozenset(columns[at].name for at in pair) for pair in pairs.tolist())
    return np.asarray(pairs[np.array([own in wanted.pairs for own in names], bool)])


def _additive(
    draw: Draw, columns: Sequence[Column], paired: Sequence[Column], codes: Sequence[Ints]
) -> Regression:
    """More flexible than a card, so that what bins leave of one column is not laid on a pair."""
    binned = [own.binned for own in columns if own.binned is not None]
    tables = [(_profile(own), own.bins.assign(draw.frame)) for own in binned]
    for column, own in zip(paired, codes, strict=True):
        tables += [(table, own) for table in main_effects(column, own, draw.weights)]
    terms = np.ones((1 + len(tables), len(draw.bad)), np.float32)
    for line, (table, own) in zip(terms[1:], tables, strict=True):
        table.astype(np.float32).take(own, out=line, mode="clip")
    priors = np.repeat(
        [1e-6, _WOE_PRIOR, _EFFECT_PRIOR], [1, len(binned), len(tables) - len(binned)]
    )
    return Regression(terms, priors, 1.0 - draw.bad, draw.weights)


def _profile(column: BinnedColumn) -> Floats:
    """The WoE of each attribute. A line's says nothing of its points, so it has a flag instead."""
    codes = np.arange(column.bins.size + 1)
    return 1.0 * (codes == YES) if column.bins.is_correction else column.woe_of(codes)
