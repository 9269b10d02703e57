"""The convex rules, with linear stand-ins for the others, as limits for an LP."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lpscore.arrays import Flags, Floats, Ints
from lpscore.fitting.rulebook import Rulebook
from lpscore.fitting.rules.base import Rule
from lpscore.fitting.rules.model import RuleModel
from lpscore.solvers.highs_program import Effort, solve_with_highs
from lpscore.solvers.kinks import Kinks
from lpscore.solvers.program import ProgramBuilder, Solution


@dataclass(frozen=True)
class Restriction:
    """The convex rules, and whatever `extras` add. `order` holds the default order."""

    book: Rulebook
    order: Kinks
    extras: tuple[Callable[[RuleModel], None], ...] = ()

    def plus(self, extra: Callable[[RuleModel], None]) -> "Restriction":
        return replace(self, extras=(*self.extras, extra))

    def only(self, kept: Flags) -> "Restriction":
        """No points outside these characteristics."""
        outside = 1 + np.flatnonzero(~kept[self.book.space.layout.owner])
        return self.plus(lambda m: m.limit("left out", m.terms((1, outside)), lower=0, upper=0))

    def joining(self, later: Ints) -> "Restriction":
        """Each of these variables equals the one before."""
        return self.plus(
            lambda m: m.limit("joined", m.terms((1, later), (-1, later - 1)), lower=0, upper=0)
        )

    def with_points_for(self, at: int) -> "Restriction":
        """A characteristic's safest attribute scores more than its riskiest."""
        space = self.book.space
        column = space.layout.columns[at]
        ends = space.layout.spans[at].start + np.argsort(column.woe, kind="stable")[[0, -1]]
        return self.plus(lambda m: m.limit("has points", m.total([-1, 1], ends), lower=space.least))

    @cached_property
    def _parts(self) -> list[tuple[Rule | None, Kinks]]:
        model, parts = self.book.model([]), list[tuple[Rule | None, Kinks]]()
        for rule in self.book.rules:
            if rule.convex:
                start = model.blocks
                rule.constrain(model)
                parts.append((rule, model.as_kinks(start)))
        start = model.blocks
        for extra in self.extras:
            extra(model)
        if self.extras:
            parts.append((None, model.as_kinks(start)))
        return [*parts, (None, self.book.centring(relaxed=True))]

    @cached_property
    def limits(self) -> Kinks:
        return Kinks.join([kinks for _, kinks in self._parts])

    @cached_property
    def is_feasible(self) -> bool:
        """Whether real-valued points can meet the limits."""
        if len(self._parts) == 1:
            return True
        model = ProgramBuilder()
        model.variables("x", self.limits.matrix.shape[1])
        model.add_kinks("limits", Kinks.join([self.limits, self.order]), priced=False)
        return solve_with_highs(model.build()).status == "optimal"

    def shadow_prices(self, prices: Floats) -> Floats:
        """For each rule, what loosening it by a point would save, from its kinks' prices."""
        width, step, found, start = self.book.space.layout.width, self.book.space.step, {}, 0
        for rule, kinks in self._parts:
            # Rows that only define a helper variable belong to no rule.
            helpers, own = kinks.matrix[:, width:], kinks.matrix[:, 1:width]
            stated = (np.diff(helpers.indptr) == 0) | (np.diff(own.indptr) == 0)
            found[id(rule)] = np.abs(prices[start : start + len(kinks)][stated]).sum() / step
            start += len(kinks)
        return np.array([found.get(id(rule), np.nan) for rule in self.book.rules])


def nearest_card(
    book: Rulebook,
    rules: Sequence[Rule],
    order: Kinks,
    target: Floats,
    box: float,
    nodes: int,
    extras: Sequence[Callable[[RuleModel], None]] = (),
) -> Solution:
    """A card near the target that obeys these rules, by a small MIP that reads no loss."""
    space = book.space
    model = book.model(rules, box=box, whole=space.whole, base=target[0])
    for extra in extras:
        extra(model)
    model.add_kinks("default", Kinks.join([book.centring(), order]), priced=False)
    weights = np.sqrt((space.rows.counts + 1) / space.rows.counts[0])
    model.add_kinks(
        "distance", Kinks(model.terms((1, np.arange(len(target)))), target, -weights, weights)
    )
    return solve_with_highs(model.build(), Effort(nodes=nodes, gap=0.3))
