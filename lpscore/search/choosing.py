"""Choose a card's characteristics and attributes out of any number of columns.

This is column generation: shortlist the columns that promise most, prune them, and go on with those
that are left and new ones for as long as that pays.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lpscore.arrays import Flags
from lpscore.model.forms import CardinalityConstraint
from lpscore.model.layout import Layout
from lpscore.model.problem import Problem
from lpscore.model.size import Size
from lpscore.model.space import TOLERANCE
from lpscore.search.pruning import Pruned, Pruner
from lpscore.search.shortlist import named_by_rules, shortlist
from lpscore.search.swaps import swaps

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

_MOST_SHORTLISTS, _MOST_EXCHANGES, _MOST_FAILURES = 8, 8, 2


class Choice(NamedTuple):
    """What was `pruned` from a shortlist, which is the layout `outer` of the whole problem.

    `wanted` marks the whole problem's characteristics that had points worth printing on some list.
    `is_forced` says whether a limit cost any list something.
    """

    outer: Layout
    part: Problem
    pruner: Pruner
    pruned: Pruned
    wanted: Flags
    is_forced: bool

    @property
    def layout(self) -> Layout:
        return self.outer.narrowed(self.pruned.layout)


def choose(whole: Problem, size: Size, plan: Plan) -> Choice | None:
    """None if the rules leave no choice that is found."""
    best, worths, tried = None, None, ~whole.space.named(None)
    for attempt in range(_MOST_SHORTLISTS):
        listed, is_cut_short = shortlist(whole, size, plan.most_variables, worths, tried)
        if not (listed & ~tried).any():
            break
        best, tried = _better(best, _chosen_from(listed, whole, size, plan)), tried | listed
        if best is None or not _may_devalue(best):
            break
        if not attempt and (burdened := listed & _burdened(whole)).any() and not listed.all():
            listed = shortlist(whole, size, plan.most_variables, is_thrifty=True).listed
            if (burdened & ~listed).any():
                best = _better(best, _chosen_from(listed, whole, size, plan)) or best
                tried |= listed
        if not is_cut_short:
            break
        worths = np.full(len(tried), np.inf)
        worths[best.layout.kept] = swaps(best.pruner, size, best.pruned).costs.clip(0)
    return best


def _chosen_from(listed: Flags, whole: Problem, size: Size, plan: Plan) -> Choice | None:
    outer = whole.space.layout(listed)
    part = whole.restricted(outer)
    pruner = Pruner(part, plan)
    # Coarse points reorder the best sets, so under a fitted scale several must be rounded.
    fits_scale = pruner.stated is not pruner.problem
    if (found := pruner.pruned(size, part.space.named(None), loosely=fits_scale)) is None:
        return None
    pruned, wanted = _exchanged(pruner, size, found), listed.copy()
    wanted[listed] = ~pruner.tiny(size, pruner.start)
    return Choice(outer, part, pruner, pruned, wanted, found.is_forced)


def _better(one: Choice | None, other: Choice | None) -> Choice | None:
    """With what both lists have shown."""
    if one is None or other is None:
        return one or other
    best = min(one, other, key=lambda own: own.pruned.value)
    wanted, is_forced = one.wanted | other.wanted, one.is_forced or other.is_forced
    return best._replace(wanted=wanted, is_forced=is_forced)


def _burdened(problem: Problem) -> Flags:
    """The characteristics that the rules name, or charge more for than for some other."""
    none, limits = ~problem.space.named(None), problem.constraints.of(CardinalityConstraint)
    dearer = (costs > costs.min() for costs in (own.with_each(none) for own in limits))
    return np.asarray(np.any([named_by_rules(problem), *dearer], axis=0))


def _may_devalue(choice: Choice) -> bool:
    """Whether a rule pressed, and so could make the best columns worth less than the next."""
    pruner = choice.pruner
    # Under a fitted scale most rules wait for a later stage.
    is_unseen = len(pruner.stated.constraints.forms) > len(pruner.problem.constraints.forms)
    return choice.is_forced or pruner.is_pressed or is_unseen


def _exchanged(pruner: Pruner, size: Size, best: Pruned) -> Pruned:
    """Where the rules' limits forced columns out, use any room that is left, and try swaps."""
    failed = ~pruner.space.named(None)
    for _ in range(_MOST_EXCHANGES if best.is_forced else 0):
        on = best.layout.kept
        options, fits = swaps(pruner, size, best), ~on
        for limit in pruner.stated.constraints.of(CardinalityConstraint):
            fits &= limit.with_each(on) <= limit.allowance + TOLERANCE
        by_swap = (options.gains - options.costs[:, None]).max(axis=0, initial=-np.inf)
        promise = np.where(on | failed, 0, np.where(fits, options.additions, by_swap))
        if promise.max() <= 0 or failed.sum() == _MOST_FAILURES:
            break
        newcomer = np.arange(len(on)) == promise.argmax()
        trial = pruner.pruned(size, on | newcomer | (fits & (promise > 0)), newcomer)
        if trial and trial.obeys_limits and trial.value < best.value - TOLERANCE:
            best = trial
        else:
            failed |= newcomer
    return best
