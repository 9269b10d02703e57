"""The subproblems in which a card is looked for: the short ones first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.forms import AttributeConstraint
from lpscore.model.layout import Layout
from lpscore.model.problem import Problem
from lpscore.relaxation.program import Estimate
from lpscore.search.choosing import choose
from lpscore.search.feasibility import is_feasible, needed
from lpscore.search.shortlist import shortlist

if TYPE_CHECKING:
    from lpscore.search.plan import Plan


@dataclass(frozen=True)
class Scope:
    """A `layout` of the `whole` problem, as a `problem` of its own. A bound covers only this.

    If attributes were chosen, `start` is near the optimum on them, and `wanted` marks the whole
    problem's characteristics that had points worth printing before any were dropped.
    """

    whole: Problem
    layout: Layout
    problem: Problem
    start: Estimate | None = None
    wanted: Flags | None = None
    # A card to try first, in this scope's variables.
    seed: Floats | None = None
    # If it was rounded from a local optimum under the rules on outcomes, the objective there.
    hoped: float | None = None
    # Whether there is no wider scope to fall back on.
    is_last: bool = False
    # Whether its characteristics were given, so that cards on others do not compete.
    is_given: bool = False
    # The places of the rules on outcomes that pressed while its attributes were chosen, and
    # whether a limit on their number may have.
    pressed: frozenset[int] = frozenset()
    is_forced: bool = True
    # The places of the convex rules that pressed then.
    swayed: frozenset[int] = frozenset()

    @classmethod
    def of(cls, whole: Problem, layout: Layout, part: Problem) -> Scope:
        """`part` is the whole problem restricted to the layout."""
        if part is not whole:
            part = replace(part, variables=np.arange(len(part.variables)))
        return cls(whole, layout, part)

    def has_seed_of(self, other: Scope) -> bool:
        """Whether both set out from the same card, so that one search would repeat the other."""
        if self.seed is None or other.seed is None:
            return False
        return np.array_equal(self.in_whole(self.seed), other.in_whole(other.seed))

    def slacks(self, x: Floats) -> Floats:
        """Each rule's slack on a card, by the rules as they were stated for the whole problem."""
        slacks = self.whole.constraints.slacks(self.in_whole(x))
        # Attributes are counted as they print, which is on the joined bins.
        is_count = [isinstance(form, AttributeConstraint) for form in self.whole.constraints.forms]
        return (
            np.where(is_count, self.problem.constraints.slacks(x), slacks)
            if any(is_count)
            else slacks
        )

    def in_whole(self, x: Floats) -> Floats:
        """A card in the whole problem's variables."""
        return np.asarray(self.layout.basis @ x[: len(self.layout.variables)])


def everything(whole: Problem) -> Scope:
    """The scope of all cards."""
    layout = whole.space.layout(whole.space.named(None))
    return replace(Scope.of(whole, layout, whole), is_last=True)


def around(whole: Problem, card: Floats, plan: Plan, is_chosen: bool = False) -> Scope:
    """The scope of a card's own attributes, or for a full card of every one if they are few.

    With `is_chosen`, a full card too keeps to its own characteristics.
    """
    space = whole.space
    card = space.centred(card, space.is_integer)
    layout = space.layout(space.named(None))
    if whole.size is not None and (
        is_chosen or whole.size.is_compact or space.n_variables > plan.most_variables
    ):
        own = space.layout(space.printed(card * space.step) | needed(whole))
        if whole.size.is_compact:
            own = replace(own, tied=~space.starts_line(card[None])[0])
        layout = own if is_feasible(whole, own) else layout
    return replace(Scope.of(whole, layout, whole.restricted(layout)), seed=card[layout.variables])


def scopes(whole: Problem, plan: Plan) -> Iterator[Scope]:
    """Each is tried only if no card that obeys the rules was found in the one before."""
    space, size = whole.space, whole.size
    is_wide = space.n_variables > plan.most_variables
    if (
        size is None
        or not (is_wide or plan.chooses(whole))
        or not space.columns
        or not is_feasible(whole)
    ):
        yield everything(whole)
        return
    for own in dict.fromkeys([size, size.without_prices()]) if plan.chooses(whole) else ():
        if (choice := choose(whole, own, plan)) is None:
            break
        outer, part, pruner, pruned, wanted, is_forced = choice
        layout = pruned.layout
        if not size.is_compact:
            # Its points are left free to differ wherever whole numbers gain by it.
            layout = part.space.layout(layout.kept)
        scope = Scope.of(whole, outer.narrowed(layout), part.restricted(layout))
        start = pruner.estimate(layout, pruned.x)
        yield replace(
            scope,
            start=start,
            wanted=wanted,
            pressed=frozenset(part.constraints.places_of(pruner.pressed)),
            is_forced=is_forced,
            swayed=frozenset(part.constraints.places_of(pruner.working.constraints.forms)),
        )
    if is_wide:
        outer = space.layout(shortlist(whole, size, plan.most_variables).listed)
        yield replace(Scope.of(whole, outer, whole.restricted(outer)), is_last=True)
    else:
        yield everything(whole)
