"""Why a column is not on the card."""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.binning.unusable import NO_SPLIT
from lpscore.card.scorecard import Scorecard
from lpscore.model.constraints import Constraints
from lpscore.model.forms import (
    AttributeConstraint,
    BoundConstraint,
    CardinalityConstraint,
    Constraint,
    SpanConstraint,
)
from lpscore.model.rules.base import Rule
from lpscore.model.size import MOST_CHARACTERISTICS
from lpscore.model.space import TOLERANCE, Space
from lpscore.search.feasibility import barred
from lpscore.search.shortlist import surpluses
from lpscore.search.state import State

NO_POINTS = "earned no points"
_TOO_LITTLE = "adds too little for a compact card"
_NO_ROOM = f"no room among a compact card's {MOST_CHARACTERISTICS} characteristics"
# From this correlation of their WoE, one column accounts for half of another's variance.
_SAME = 0.7


def steering(constraints: Constraints) -> frozenset[int]:
    """The places of the rules that changed some column's bins, or left it none."""
    space = constraints.space
    return frozenset(at for at, rule in enumerate(constraints.rules) if _steers(rule, space))


def _steers(rule: Rule, space: Space) -> bool:
    for name, asked in rule.steer().items():
        if (at := space.position(name)) is None:
            if "trend" in asked and space.binning.dropped[space.spelt(name)].startswith(NO_SPLIT):
                return True
        elif "given" in asked or (
            asked.keys() & {"trend", "ranking"} and space.columns[at].is_steered
        ):
            return True
    return False


def _would_pay(state: State, without: Flags | bool = False) -> Flags:
    """The characteristics that seem worth their price beside the card's, or some of those."""
    whole = state.scope.whole
    size, space = whole.size, whole.space
    assert size is not None
    others = space.printed(state.card * space.step) & ~np.asarray(without)
    return surpluses(whole, size, others) >= 0


def _is_compact(state: State) -> bool:
    size = state.scope.whole.size
    return size is not None and size.is_compact and bool(state.scope.whole.space.columns)


def _waiting(state: State) -> Flags:
    """The characteristics off the card that would have had points if the rules allowed."""
    scope, space = state.scope, state.scope.whole.space
    if _is_compact(state):
        wanted = _would_pay(state)
    elif scope.wanted is not None:
        wanted = scope.wanted
    elif state.root is None:
        wanted = scope.layout.kept
    else:
        # Points under half a step would have been rounded away, whatever the rules.
        wanted = space.ranges(scope.in_whole(state.root.x)) >= space.least / 2
    return np.asarray(wanted & ~space.printed(state.card * space.step))


def kept_out(state: State) -> list[Flags]:
    """For each rule, the characteristics that it left no room for, or held too small to keep."""
    whole, x = state.scope.whole, state.card
    space, is_allowed, each = whole.space, ~barred(whole), []
    for rule, form in whole.constraints:
        marked = _has_no_room(form, space, x) & is_allowed
        if isinstance(form, SpanConstraint | BoundConstraint) and _is_compact(state):
            marked = np.any([marked, *map(space.named, rule.steer())], axis=0)
        each.append(marked & _waiting(state) if marked.any() else marked)
    return each


def are_idle(state: State) -> list[bool]:
    """For each rule, whether it only asks what a compact card would do anyway."""
    space, idle = state.scope.whole.space, []
    for form in state.scope.whole.constraints.forms:
        if not _is_compact(state):
            idle.append(False)
        elif isinstance(form, CardinalityConstraint) and (form.costs >= 0).all():
            idle.append(not state.scope.is_forced)
        elif isinstance(form, CardinalityConstraint) and form.allowance < 0:
            demanded = (form.costs < 0) & space.used(state.card)
            pays = bool(_would_pay(state, demanded)[demanded].all())
            # Under a limit, a column that is worth its price may take the place of a better one.
            idle.append(pays and not state.scope.is_forced)
        else:
            idle.append(False)
    return idle


def by_rules(state: State, binds: Iterable[bool]) -> dict[str, str]:
    """The columns that a rule bars, and those that would have had points if there were room."""
    whole = state.scope.whole
    constraints, space, size = whole.constraints, whole.space, whole.size
    is_off = ~space.printed(state.card * space.step)
    reasons: dict[str, str] = {}
    for rule, form in constraints:
        for column in compress(space.columns, is_off & form.bars(space)):
            reasons.setdefault(column.name, f"barred by the rule '{rule}'")
    binding = list(compress(constraints.rules, binds))
    counting = [
        (rule, own)
        for (rule, form), own in zip(constraints, kept_out(state), strict=True)
        if isinstance(form, CardinalityConstraint | AttributeConstraint)
    ]
    for at in np.flatnonzero(np.any([own for _, own in counting], axis=0)).tolist():
        full = [rule for rule, own in counting if own[at]]
        # Of two limits that stand in for each other, neither binds.
        if len(full) > 1 or any(full[0] is own for own in binding):
            named = " and ".join(f"'{rule}'" for rule in full)
            text = f"no room under the rule{'s' * (len(full) > 1)} {named}"
            reasons.setdefault(space.columns[at].name, text)
    # A rule that asks for columns is no cause of one's absence.
    for rule in (own for own in binding if not own.requires()):
        for name in rule.steer():
            if (place := space.position(name)) is not None and is_off[place]:
                reasons.setdefault(space.spelt(name), f"{NO_POINTS} under the rule '{rule}'")
    if size is not None and size.is_compact:
        is_full = (~is_off).sum() >= size.most_characteristics
        has_no_room = _waiting(state) if is_full else ~space.named(None)
        for column, is_crowded in compress(zip(space.columns, has_no_room, strict=True), is_off):
            reasons.setdefault(column.name, _NO_ROOM if is_crowded else _TOO_LITTLE)
    return reasons


def _has_no_room(form: Constraint, space: Space, x: Floats) -> Flags:
    """Which characteristics would break this constraint if they were added to the card."""
    points = x[None] * space.step
    if isinstance(form, CardinalityConstraint):
        return np.asarray(form.with_each(space.printed(points)[0]) > form.allowance + TOLERANCE)
    if isinstance(form, AttributeConstraint):
        room = form.limit - form.groups @ space.printed_attributes(points)[0]
        too_many = np.minimum(space.fewest_attributes + 1, space.sizes) > room[:, None]
        return np.asarray((form.groups & too_many).any(axis=0))
    return ~space.named(None)


def without_points(space: Space, on_card: Sequence[str], known: dict[str, str]) -> dict[str, str]:
    """Each binned column that is off the card: the `known` reason, and any that says the same."""
    is_on = np.array([column.name in on_card for column in space.columns], bool)
    reasons = {c.name: known.get(c.name, NO_POINTS) for c in compress(space.columns, ~is_on)}
    if not reasons or not is_on.any():
        return reasons
    names = [column.name for column in compress(space.columns, is_on)]
    for name, own in zip(reasons, _woe_correlations(space, is_on), strict=True):
        if own.max() >= _SAME:
            twin = names[own.argmax()]
            reasons[name] += f"; {twin!r} says much the same (WoE correlation {own.max():.2f})"
    return reasons


def in_pairs(reasons: dict[str, str], found: Collection[str], card: Scorecard) -> dict[str, str]:
    """Without the terms that the fit found, and saying which columns count as part of another."""
    readers = {part.name: c.name for c in card.characteristics[::-1] for part in c.bins.parts}
    return {
        name: f"{reason}; but {readers[name]!r} reads it" if name in readers else reason
        for name, reason in reasons.items()
        if name not in found
    }


def _woe_correlations(space: Space, is_on: Flags) -> Floats:
    """Of each column that is off the card with each that is on it, from a sample of the rows."""
    rows = space.design.first_weighted
    weights = rows.weights.astype(np.float32)
    woe = rows.values(space.woe)[1:]
    woe -= (woe @ weights / weights.sum())[:, None]
    woe *= np.sqrt(weights)
    norms = np.sqrt(np.einsum("ij,ij->i", woe, woe)) + 1e-15
    return np.asarray(np.abs(woe @ woe[is_on].T) / np.outer(norms, norms[is_on]), float)[~is_on]
