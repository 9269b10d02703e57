"""Under a fitted scale, settle a few characteristics by going through all their whole points.

A card's scale and base can move its scores only within a plane. The relaxation's dual point may
move in any direction at right angles to that plane, which gives each card a bound of its own.
Only the few cards that survive are calibrated.
"""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.forms import (
    AttributeConstraint,
    BoundConstraint,
    CardinalityConstraint,
    ScoreConstraint,
    SpanConstraint,
)
from lpscore.model.layout import Layout
from lpscore.model.problem import Problem
from lpscore.model.space import TOLERANCE
from lpscore.relaxation.dual import Curvature, DualBound
from lpscore.relaxation.ties import misranked_loss
from lpscore.search.outcomes import offer_shifted
from lpscore.search.screening import may_meet_outcomes
from lpscore.search.state import State
from lpscore.threads import blocks

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# Cards times rows: some seconds' work in all, and what is held at once.
_MOST_CELLS, _BLOCK_CELLS = 300_000_000, 200_000
# One characteristic's points are all held at once.
_MOST_OPTIONS = 2_000_000
# The rules that neither the base nor a characteristic's level can help a card to meet.
_OF_DIFFERENCES = (SpanConstraint, CardinalityConstraint, AttributeConstraint)


def enumerate_cards(problem: Problem, state: State, plan: Plan, dual: DualBound) -> float | None:
    """Offer the best card on the dual's rows and bound them all, or give None if too many."""
    assert dual.proof is not None
    if not problem.space.is_integer:
        return None
    near, slopes = dual.proof
    rows, space = near.rows, problem.space
    options = _options(problem, rows.layout, rows.pinned)
    if options is None or (count := prod(map(len, options))) * len(slopes) > _MOST_CELLS:
        return None
    # On these characteristics alone the distinct rows are few.
    least, part = np.inf, problem.with_only(rows.layout.kept)
    for block in blocks(count, 0, max(_BLOCK_CELLS // len(slopes), 1)):
        picks = np.unravel_index(np.arange(block.start, block.stop), list(map(len, options)))
        cards = np.hstack([own[pick] for own, pick in zip(options, picks, strict=True)])
        scores = cards[:, rows.free] @ rows.transposed
        bounds = dual.bound + _rises(near, slopes, dual.x, scores)
        # Rows that the dual point separates have no slope to move.
        is_open = bounds < plan.enough(state)
        misranked = misranked_loss(rows.rows, rows.loss.curves, scores[is_open])
        weaker: Floats = bounds[is_open]
        bounds[is_open] = np.maximum(weaker, misranked)
        # To calibrate a card takes far longer than to find that it breaks a rule on outcomes.
        if problem.constraints.on_outcomes:
            hopeful = np.flatnonzero(bounds < plan.enough(state))
            in_part = (cards[hopeful] @ rows.layout.basis.T)[:, part.variables]
            bounds[hopeful[~may_meet_outcomes(part, in_part)]] = np.inf
        for at in np.argsort(bounds, kind="stable"):
            if plan.should_stop(state):
                return dual.bound
            if bounds[at] >= plan.enough(state):
                least = min(least, bounds[at])
                break
            card = space.centred(rows.layout.basis @ cards[at], integer=True)
            least = min(least, _settled(part, state, card[part.variables]))
    return least


def _options(problem: Problem, layout: Layout, pinned: Flags) -> list[Floats] | None:
    """The base of 0, and each characteristic's points that are in order and in range."""
    space, options = problem.space, [np.zeros((1, 1))]
    for at in layout.renumbered:
        if (widest := _widest(problem, at)) == np.inf:
            return None
        basis = layout.basis[:, np.append(-1, space.owner)[layout.variables] == at]
        points = np.zeros((1, 0))
        for is_pinned in pinned @ basis:
            values = np.zeros(1) if is_pinned else np.arange(-widest, widest + 1)
            if len(points) * len(values) > _MOST_OPTIONS:
                return None
            earlier = np.repeat(points, len(values), axis=0)
            points = np.column_stack([earlier, np.tile(values, len(points))])
            points = points[np.ptp(points, axis=1) <= widest]
        order = problem.order.over(basis)[0]
        options.append(points[np.isfinite(order.terms(points @ order.matrix.T)).all(axis=1)])
    return options


def _widest(problem: Problem, at: int) -> float:
    """The most steps that the rules let a characteristic span."""
    space, of = problem.space, problem.constraints.of
    limits = [own.limit for own in of(SpanConstraint) if own.marked[at] and not own.share]
    limits += [
        own.high - own.low for own in of(BoundConstraint) if own.marked[space.spans[at]].all()
    ]
    limits += [own.high - own.low for own in of(ScoreConstraint)]
    return space.in_steps(min(limits, default=np.inf) + TOLERANCE)


def _rises(near: Curvature, slopes: Floats, x: Floats, scores: Floats) -> Floats:
    """How far each card's bound is above that of the dual point, whose card is x."""
    rows = near.rows
    below, above = slopes - rows.lowest, rows.highest - slopes
    weights = np.minimum(near.by_row, np.minimum(below, above) / rows.loss.curves.unit)
    if not weights.any():
        return np.zeros(len(scores))
    best, shares = rows.matrix @ x[rows.variables], weights / weights.sum()
    best, scores = best - best @ shares, scores - (scores @ shares)[:, None]
    scales = scores @ (shares * best) / np.maximum(scores**2 @ shares, 1e-18)
    # The slopes move as they would if the scores went to the nearest that the card can give.
    moves = weights * (scales[:, None] * scores - best)
    overshoots = np.abs(moves) / np.maximum(np.where(moves < 0, below, above), 1e-300)
    moves /= overshoots.max(axis=1, initial=1, keepdims=True)
    return rows.intercepts(slopes + moves) - rows.intercepts(slopes)


def _settled(problem: Problem, state: State, card: Floats) -> float:
    """Offer a card, and bound all those whose points differ as its do."""
    space, forms = problem.space, problem.constraints.forms
    slacks = (
        f.slack(space, card[None] * space.step) for f in forms if isinstance(f, _OF_DIFFERENCES)
    )
    if any(slack[0] < -TOLERANCE for slack in slacks):
        return np.inf
    value = problem.objective(problem.on_scale(card))
    if value < state.objective:
        offer_shifted(problem, state, card)
    return value
