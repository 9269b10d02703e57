"""Find a good card that obeys the rules, quickly.

The LP under the convex rules gives a bound and a guide. Each other rule is then replaced by
linear limits that lead to obeying it, and the LP's answer is rounded and improved.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Self

import numpy as np

from lpscore.arrays import Flags, Floats, Ints
from lpscore.binning.binned import Binning
from lpscore.fitting.criteria import Criterion, WrongSide
from lpscore.fitting.exact import Optimum
from lpscore.fitting.fusing import attributes_to_join
from lpscore.fitting.incumbent import Incumbent, improve_count
from lpscore.fitting.lattice import LatticeSearch, roundings
from lpscore.fitting.newton import WIDE, Estimate
from lpscore.fitting.restrictions import Restriction, nearest_card
from lpscore.fitting.rulebook import Rulebook
from lpscore.fitting.rules.outcomes import Outcome
from lpscore.fitting.rules.ranges import RangeShare
from lpscore.fitting.rules.selection import AttributeCap, Forbid, Selection, fewest_attributes
from lpscore.fitting.rules.space import Space
from lpscore.fitting.subsets import SubsetSearch
from lpscore.fitting.warm import Warm
from lpscore.progress import Progress

_FINALISTS, _TANGENT_ROUNDS, _NODES_TO_ROUND, _NODES_TO_FIND = 4, 14, 20, 2000


class Search(Incumbent):
    """`prices` are the rules' shadow prices, and `box` a size that no points need pass."""

    def __init__(
        self,
        book: Rulebook,
        criterion: Criterion,
        progress: Progress,
        deadline: float = np.inf,
        warm: Warm | None = None,
    ) -> None:
        super().__init__(book, criterion, progress, deadline)
        self.warm = warm or Warm()
        self.convex = Restriction(book, self.order)
        self.box = np.inf
        self.prices: Floats = np.full(len(book.rules), np.nan)
        self.guide: Estimate | None = None
        self.root: Estimate | None = None

    def run(self, start: Estimate | None = None) -> None:
        """Search. If `best` is still None afterwards, no card was found."""
        if not self.convex.is_feasible:
            return
        if self.warm.rough and self.space.layout.width > WIDE and self._run_on_finalists():
            return
        root = self._relax(self.criterion, self.convex, start)
        self.bound, self.guide, self.root = root.bound, root.smooth, root.smooth
        self.box = self.book.box(root.x, self.criterion.loss.unit)
        self.prices = self.convex.shadow_prices(root.prices)
        for restriction, optimum in self._restricted(root):
            self._make_whole(restriction, optimum.x)
            if any(rule.reads_rows for rule in self.book.broken(optimum.x)) or self.best is None:
                self._follow_tangents(restriction, replace(optimum.smooth, x=optimum.x))
            self.prices, self.guide = restriction.shadow_prices(optimum.prices), optimum.smooth
            if self.best is not None:
                break
        if self.best is None:
            self._project(root.x, None)
        if self.best is not None and isinstance(self.criterion, WrongSide):
            improve_count(self)
        elif self.best is not None and self.space.whole:
            self._improve()

    def _run_on_finalists(self) -> bool:
        """Search among only the promising characteristics, if rules allow few. Proves no bound."""
        kept = np.any(
            [np.zeros(len(self.space.positions), bool), *self.subsets(_FINALISTS)], axis=0
        )
        if not 0 < kept.sum() < len(kept) / 2:
            return False
        part, variables, _ = self.narrowed(kept)
        part.run()
        if part.best is not None:
            self.bound, self.prices = 0, part.prices
            self.offer(np.bincount(variables, part.best[0], self.space.layout.width))
        return self.best is not None

    def _relax(
        self, criterion: Criterion, restriction: Restriction, start: Estimate | None
    ) -> Optimum:
        limits, start = restriction.limits, self._fitted_to(restriction, start)
        if not (
            self.warm.rough
            and self.space.whole
            and criterion.loss.is_ladder
            and type(criterion) is Criterion
        ):
            return criterion.relax(limits, start)
        guide = criterion.estimate(limits, start)
        # What the estimate leaves of a difference that the LP would close is far under a step.
        x = guide.x.round(2)
        return Optimum(
            np.where(np.abs(x) < 0.05, 0, x), np.nan, 0, np.full(len(limits), np.nan), guide
        )

    def _fitted_to(self, restriction: Restriction, start: Estimate | None) -> Estimate | None:
        """A start with the helper variables that these limits use."""
        return None if start is None else self.widened(start, restriction.limits.matrix.shape[1])

    def widened(self, start: Estimate, width: int) -> Estimate:
        own = self.space.layout.width
        hessian = np.pad(start.hessian[:own, :own], (0, width - own))
        return Estimate(np.pad(start.x[:own], (0, width - own)), start.width, hessian)

    @cached_property
    def needed(self) -> Flags:
        """The characteristics that the convex rules leave no way to drop."""
        needed = np.zeros(len(self.space.positions), bool)
        if self.convex.only(needed).is_feasible:
            return needed
        return np.array(
            [not self.convex.only(~row).is_feasible for row in np.eye(len(needed), dtype=bool)]
        )

    def subsets(self, count: int) -> list[Flags]:
        """Promising sets of characteristics, best first."""
        space = self.space
        barred = np.zeros(len(space.positions), bool)
        for rule in self.book.having(Forbid):
            barred[space.reading(rule.columns)] = True
        for cap in self.book.having(AttributeCap):
            barred |= cap.groups(space).any(axis=0) & (fewest_attributes(space) > cap.limit)
        if not (rules := self.book.having(Selection)) or not len(barred):
            return [~barred]
        self.progress("Choosing characteristics")
        key = repr(
            (
                list(space.positions),
                [np.append(*rule.prices(space)).tobytes() for rule in rules],
                self.needed.tobytes(),
                barred.tobytes(),
                count,
            )
        )
        if key not in self.warm.subsets:
            self.warm.subsets[key] = SubsetSearch(space, rules, self.needed, barred).best(count)
        return self.warm.subsets[key]

    def narrowed(self, kept: Flags) -> "tuple[Self, Ints, Flags]":
        """A search over only the `kept` characteristics and those that rules name.

        Also gives its variables' places here, and which of its characteristics are `kept`.
        """
        space, binning = self.space, self.space.binning
        held = kept.copy()
        held[space.chosen(tuple(name for rule in self.book.rules for name in rule.steer()))] = True
        columns, codes = list(compress(binning.columns, held)), list(compress(binning.codes, held))
        dropped = binning.dropped | {
            column.name: "not chosen" for column in compress(binning.columns, ~held)
        }
        rows, layout = (
            space.rows.narrowed(held),
            replace(space.layout, columns=columns),
        )
        narrow = Space(
            space.sample, Binning(columns, codes, dropped), rows, layout, space.step, space.whole
        )
        variables = np.append(0, 1 + np.flatnonzero(held[space.layout.owner]))
        search = type(self)(
            Rulebook(narrow, self.book.rules),
            self.criterion.narrowed(rows, variables),
            lambda message: None,
        )
        search.box = self.box
        return search, variables, kept[held]

    def _restricted(self, root: Optimum) -> Iterator[tuple[Restriction, Optimum]]:
        """LP optima that obey every rule but the outcomes, most promising first."""
        is_exact = not np.isnan(root.objective)
        if all(
            rule.reads_rows or (rule.convex and not is_exact) for rule in self.book.broken(root.x)
        ):
            yield self.convex, root
            return
        ranked = []
        for kept in self.subsets(_FINALISTS)[: 2 if self.warm.rough else None]:
            rows = self.space.rows.merged_over(kept)
            criterion, restriction = replace(self.criterion, rows=rows), self.convex.only(kept)
            if restriction.is_feasible:
                guide = criterion.estimate(
                    restriction.limits, self._fitted_to(restriction, root.smooth)
                )
                ranked.append((criterion.value(guide.x), kept, criterion, restriction, guide))
        for _, kept, criterion, restriction, guide in sorted(ranked, key=lambda entry: entry[0]):
            for _ in range(len(kept) + 3):
                optimum = self._relax(criterion, restriction, guide)
                if (
                    tighter := self.tightened(restriction, kept, optimum.x, root.smooth.hessian)
                ) is None:
                    yield (
                        restriction,
                        replace(
                            optimum, smooth=replace(optimum.smooth, hessian=root.smooth.hessian)
                        ),
                    )
                    break
                if not tighter.is_feasible:
                    break
                restriction, guide = tighter, optimum.smooth

    def tightened(
        self, restriction: Restriction, kept: Flags, x: Floats, hessian: Floats
    ) -> Restriction | None:
        """Further limits against a rule that x breaks, or None if there is none to add."""
        space, broken = self.space, self.book.broken(x)
        lowest, highest = space.extremes(x[None, : space.layout.width])
        spans = (highest - lowest)[0]
        for rule in self.book.having(Selection):
            # Points too slight to survive rounding do not meet a demand.
            if rule.room(space, spans >= space.least - 1e-6) < -1e-6:
                for at in np.flatnonzero(
                    kept & (spans < space.least - 1e-6) & (rule.prices(space)[0] < 0)
                ):
                    return restriction.with_points_for(int(at))
        if any(isinstance(rule, AttributeCap) for rule in broken):
            demanded = np.any(
                [self.needed, *(r.prices(space)[0] < 0 for r in self.book.having(Selection))],
                axis=0,
            )
            return restriction.joining(
                attributes_to_join(space, self.book.having(AttributeCap), x, hessian, demanded)
            )
        for share in broken:
            if isinstance(share, RangeShare):
                return restriction.plus(partial(share.tighten, x=x))
        return None

    def _make_whole(self, restriction: Restriction, x: Floats) -> None:
        layout = self.space.layout
        cards = np.array(list(roundings(layout, x)) if self.space.whole else [x[: layout.width]])
        usable = self.book.obeyed_cheaply(cards) & [
            self.order.violation(card) <= 1e-6 for card in cards
        ]
        for card in cards[usable]:
            self.offer_shifted(card)
        if not usable.any():
            self._project(cards[-1], restriction)

    def nearest(self, x: Floats, restriction: Restriction | None) -> Floats | None:
        """The nearest obedient card: within a restriction, or else anywhere."""
        rules, nodes, extras = (
            self.book.rules,
            _NODES_TO_FIND,
            restriction.extras if restriction else (),
        )
        if restriction is not None:
            rules, nodes = [rule for rule in rules if rule.convex], _NODES_TO_ROUND
        found = nearest_card(self.book, rules, self.order, self.as_card(x), self.box, nodes, extras)
        return None if found.x is None else self.as_card(found.x)

    def _project(self, x: Floats, restriction: Restriction | None) -> None:
        if (card := self.nearest(x, restriction)) is not None:
            self.offer_shifted(card)

    def _follow_tangents(self, restriction: Restriction, guide: Estimate) -> None:
        """Refit under the outcome rules' tangents, more cautiously while no card meets them."""
        outcomes, anchor, caution = (
            self.book.having(Outcome),
            guide.x[: self.space.layout.width],
            0.0,
        )
        shortfall = np.inf
        for attempt in range(_TANGENT_ROUNDS if outcomes else 0):
            tangents = restriction
            for rule in outcomes:
                tangents = tangents.plus(partial(rule.tighten, x=anchor, caution=caution))
            if self.is_out_of_time or not tangents.is_feasible:
                return
            guide = self.criterion.estimate(tangents.limits, self._fitted_to(tangents, guide))
            x = guide.x[: len(anchor)]
            # The estimate is only near its limits, so real-valued points need the exact optimum.
            self._make_whole(
                tangents, x if self.space.whole else self.criterion.relax(tangents.limits, guide).x
            )
            if self.best is not None and np.abs(x - anchor).max() < self.criterion.loss.unit / 30:
                return
            shortfall, before = -self.book.slacks(x).min(), shortfall
            if self.best is None and attempt > 1 and shortfall > max(0.7 * before, 0.03):
                return
            anchor = x if attempt < 2 else (anchor + x) / 2
            caution += 0.05 * attempt * (self.best is None and attempt > 3)

    def _improve(self) -> None:
        assert self.best is not None
        assert self.guide is not None
        criterion = self.criterion
        hessian = self.guide.hessian if self.warm.rough else criterion.hessian(self.best[0])
        lattice = LatticeSearch(
            self.space.layout, criterion.shape, hessian, self.book.obeyed_cheaply
        )
        for x, value in lattice.improve(
            *self.best, criterion.gradient, self.value, len(criterion.rows)
        ):
            self.offer(x, value)
            if self.is_out_of_time or (self.warm.rough and self.space.step == 1):
                return
