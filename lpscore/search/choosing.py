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
    is_forced: bool = False

    @property
    def layout(self) -> Layout:
        return self.outer.narrowed(self.pruned.layout)


def choose(whole: Problem, size: Size, plan: Plan) -> Choice | None:
    """None if the rules leave no choice that is found."""
    space, worths = whole.space, None
    tried, wanted = ~space.named(None), ~space.named(None)
    # Only the best is kept, as each holds its rows.
    choices: list[Choice] = []

    def consider(listed: Flags) -> None:
        outer, tried[listed] = space.layout(listed), True
        part = whole.restricted(outer)
        pruner = Pruner(part, plan)
        wanted[listed] |= ~pruner.tiny(size, pruner.start)
        # Coarse points reorder the best sets, so under a fitted scale several must be rounded.
        fits_scale = pruner.stated is not pruner.problem
        if found := pruner.pruned(size, part.space.named(None), loosely=fits_scale):
            pruned = _exchanged(pruner, size, found)
            is_forced = pruned.is_forced or any(own.is_forced for own in choices)
            choices.append(Choice(outer, part, pruner, pruned, wanted))
            best = min(choices, key=lambda own: own.pruned.value)
            choices[:] = [best._replace(is_forced=is_forced)]

    for attempt in range(_MOST_SHORTLISTS):
        listed, is_cut_short = shortlist(whole, size, plan.most_variables, worths, tried)
        if not (listed & ~tried).any():
            break
        consider(listed)
        if not choices or not _may_devalue(choices[0]):
            break
        if not attempt and (burdened := listed & _burdened(whole)).any() and not listed.all():
            thrifty = shortlist(whole, size, plan.most_variables, is_thrifty=True).listed
            if (burdened & ~thrifty).any():
                consider(thrifty)
        if not is_cut_short:
            break
        worths, best = np.full(len(tried), np.inf), choices[0]
        worths[best.layout.kept] = swaps(best.pruner, size, best.pruned).costs.clip(0)
    return choices[0] if choices else None


def _burdened(problem: Problem) -> Flags:
    """The characteristics that the rules name, or charge more for than for some other."""
    dearer = (own.costs > own.costs.min() for own in problem.constraints.of(CardinalityConstraint))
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
            fits &= limit.costs @ on + limit.costs <= limit.allowance + TOLERANCE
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
