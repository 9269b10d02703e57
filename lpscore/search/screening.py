"""Test many whole-numbered cards at once against the rules on outcomes, whatever their base."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.outcome_forms import AtApproval, OutcomeConstraint, shares
from lpscore.model.problem import Problem
from lpscore.model.space import Selection, Space
from lpscore.search.shortfalls import at_share
from lpscore.threads import blocks

# Cards times cutoffs that are held at once.
_BLOCK_CELLS = 200_000
# Wider than the rules' own tolerance, so that round-off rules out no card.
_TOLERANCE = 1e-9


def may_meet_outcomes(problem: Problem, cards: Floats) -> Flags:
    """Whether some base would let each card meet all the rules on sums over the approved."""
    space, forms = problem.space, problem.constraints.of(OutcomeConstraint)
    if not forms or not len(cards):
        return np.ones(len(cards), bool)
    # Every base is tried, so each card's scores may as well start from 0.
    lowest, highest = (ends.sum(axis=1) for ends in space.extremes(cards))
    cards = np.column_stack([-lowest, cards[:, 1:]])
    count = int((highest - lowest).max()) + 2
    each = blocks(len(cards), 0, max(_BLOCK_CELLS // count, 1))
    return np.concatenate([_meet(space, forms, cards[block], count) for block in each])


def _meet(space: Space, forms: Sequence[OutcomeConstraint], cards: Floats, count: int) -> Flags:
    passing, met = cache(partial(_passing, space, cards, count)), np.ones(len(cards), bool)
    # For each rule at a fixed score: its cutoff, and whether it would hold at each other one.
    fixed = list[tuple[int, Flags]]()
    for form in forms:
        totals = form.above_floors(passing)
        if isinstance(form.cutoff, AtApproval):
            approvals = np.tensordot(shares(space), passing(None), 1)
            met &= at_share(totals, approvals, form.cutoff.share).min(axis=0) >= -_TOLERANCE
        else:
            cutoff = int(space.reaching(form.cutoff))
            fixed.append((cutoff, totals.min(axis=0) >= -_TOLERANCE))
    if not fixed:
        return met
    # These are all the shifts of the base at which some rule's decisions change.
    shifts = np.unique([cutoff - np.arange(count) for cutoff, _ in fixed])
    by_rule = [holds[np.clip(cutoff - shifts, 0, count - 1)] for cutoff, holds in fixed]
    return np.asarray(met & np.all(by_rule, axis=0).any(axis=0))


def _passing(space: Space, cards: Floats, count: int, rows: Selection) -> Floats:
    """By class, cutoff from 0 up and card: the weight of the rows that reach the cutoff."""
    own = space.rows_of(rows).fetched
    scores = np.rint(own.matrix() @ cards.T).astype(np.intp)
    cells = (count * own.bad[:, None] + scores) * len(cards) + np.arange(len(cards))
    totals = np.bincount(cells.ravel(), own.weights.repeat(len(cards)), 2 * count * len(cards))
    return totals.reshape(2, count, -1)[:, ::-1].cumsum(axis=1)[:, ::-1]
