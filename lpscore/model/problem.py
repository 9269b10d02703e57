"""The optimisation problem behind a card."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from lpscore.arrays import Flags, Floats, Ints
from lpscore.memo import Remembers
from lpscore.model.constraints import Block, Constraints, convex_blocks
from lpscore.model.forms import Constraint
from lpscore.model.layout import Layout
from lpscore.model.losses import Loss
from lpscore.model.penalty import order_of
from lpscore.model.program import CardProgram
from lpscore.model.size import Size
from lpscore.model.space import TOLERANCE, Space
from lpscore.solvers.piecewise import PiecewiseLinear

# In units of the loss. Odds of three million to one are beyond any attribute.
WIDEST_POINTS = 15


@dataclass(frozen=True)
class Problem(Remembers):
    """Minimise `loss` plus `penalty`, subject to the default order, the anchors and `constraints`.

    Variables count points in steps. The order is in `penalty`, as infinite slopes. `guess` is the
    card that WoE suggests.

    The search derives subproblems from it. One may have only some `variables` of the whole problem,
    and `cuts`: convex constraints that stand in for the others, and so narrow its relaxation.
    """

    constraints: Constraints
    loss: Loss
    penalty: PiecewiseLinear
    guess: Floats
    variables: Ints
    size: Size | None = None
    cuts: tuple[Constraint, ...] = ()

    @property
    def space(self) -> Space:
        return self.constraints.space

    @cached_property
    def order(self) -> PiecewiseLinear:
        return self.penalty.hard

    def on_scale(self, x: Floats) -> Floats:
        """A card in the variables that the loss and the penalty speak of."""
        return x

    def at_any_scale(self) -> Problem:
        """With only the rules that can be stated in those variables."""
        return self

    def objective(self, x: Floats) -> float:
        """The loss plus the penalty, at variables that are on their scale."""
        return self.loss.value(x) + self.penalty.value(x[: self.space.n_variables])

    def keeps_order(self, x: Floats) -> bool:
        return self.order.violation(x) <= TOLERANCE

    def value(self, x: Floats) -> float:
        """A card's objective, or infinity if it breaks a rule or the order."""
        if not self.keeps_order(x) or self.constraints.broken(x):
            return np.inf
        return self.objective(self.on_scale(x))

    def box(self, x: Floats) -> float:
        """A size that no attribute's variable need pass, given the relaxation's optimum."""
        space = self.space
        sizes = [form.largest_points(space) / space.step for form in self.constraints.forms]
        reached = np.abs(x[1 : space.n_variables]).max(initial=0)
        generous = max(WIDEST_POINTS * self.loss.curves.unit, 4 * reached)
        return float(np.ceil(min([generous, *sizes])))

    def with_cuts(self, *cuts: Constraint) -> Self:
        return replace(self, cuts=(*self.cuts, *cuts))

    def under(self, places: Sequence[int]) -> Self:
        """With only some of the rules."""
        return replace(self, constraints=self.constraints.only(places))

    def without(self, places: Set[int]) -> Self:
        """With all the rules but some. The default order returns where only those had lifted it."""
        left = self.under([at for at in range(len(self.constraints.forms)) if at not in places])
        if not (names := self.constraints.unordered - left.constraints.unordered):
            return left
        return replace(
            left, penalty=PiecewiseLinear.join([self.penalty, order_of(self.space, names)])
        )

    def without_outcomes(self) -> Self:
        """With only the rules that need no pass over the rows."""
        return self.without(self.constraints.on_outcomes)

    def restricted(self, layout: Layout) -> Self:
        """The subproblem of the cards in a layout, before any cuts.

        The caller must see to it that the rules allow the characteristics left out no points.
        """
        if layout.is_everything:
            return self
        constraints, variables = self.constraints.restricted(layout), layout.variables
        # The other terms' penalty stays, so that values compare between subproblems. It is written
        # as a term that reads no variable.
        (own, others), one = self.penalty.over(layout.basis), np.ones(1)
        rest = others.value(np.zeros(len(variables)))
        constant = PiecewiseLinear(sparse.csr_array((1, len(variables))), -rest * one, 0 * one, one)
        weights = np.add(*self.space.counts) + 1e-9
        return replace(
            self,
            constraints=constraints,
            loss=replace(self.loss, design=constraints.space.design),
            penalty=PiecewiseLinear.join([own, constant]),
            guess=(weights * self.guess) @ layout.basis / (weights @ layout.basis),
            variables=self.variables[variables],
            cuts=(),
        )

    def with_only(self, kept: Flags) -> Self:
        """The subproblem in which only the `kept` characteristics have points."""
        return self.restricted(self.space.layout(kept))

    @cached_property
    def _convex_blocks(self) -> list[Block]:
        program, blocks = self.constraints.convex
        cuts = convex_blocks(program.copy(), ((None, cut) for cut in self.cuts))
        # Without rules the base makes up for any shift, so the anchors need no leeway.
        has_leeway = self.space.is_integer and bool(self.constraints.forms or self.cuts)
        return [*blocks, *cuts, (None, self.space.centring(has_leeway))]

    @cached_property
    def convex_constraints(self) -> PiecewiseLinear:
        """The convex rules, the cuts and the anchors. They may use auxiliary variables."""
        return PiecewiseLinear.join([block for _, block in self._convex_blocks])

    def shadow_prices(self, duals: Floats, is_restricted: bool) -> Floats:
        """What loosening each convex rule by a point would save, from the relaxation's duals."""
        prices, start = np.full(len(self.constraints.rules), np.nan), 0
        for at, block in self._convex_blocks:
            # A rule that is all about characteristics which were left out has no rows here.
            if at is not None and (len(block) or not is_restricted):
                price = np.abs(duals[start : start + len(block)]).sum() / self.space.step
                # Round-off is judged by the point, whatever the rule's own unit.
                is_felt = price * np.abs(block.matrix.data).max(initial=0) > TOLERANCE
                prices[at] = price * is_felt
            start += len(block)
        return prices

    def program(
        self, box: float, base: float, with_outcomes: bool, real: bool = False
    ) -> CardProgram:
        """The exact program, still without an objective, the order or the anchors."""
        program = CardProgram(self.space, self.space.is_integer and not real, box, base)
        for rule, form in self.constraints:
            if with_outcomes or not form.reads_rows:
                form.add_to(program, str(rule))
        for cut in self.cuts:
            cut.add_to(program, "cut")
        return program
