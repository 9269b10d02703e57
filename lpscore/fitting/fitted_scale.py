"""Search for a card together with its scale, as small whole points need.

The criterion keeps one reference scale. A card is judged by calibrating it and carrying it over
to that scale, so only the ratios between its points matter to the loss.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from lpscore.arrays import Flags, Floats
from lpscore.card.scale import Scale
from lpscore.fitting.lattice import LatticeSearch, roundings
from lpscore.fitting.newton import Estimate
from lpscore.fitting.regression import calibrate
from lpscore.fitting.restrictions import Restriction
from lpscore.fitting.rules.ranges import PointsRange, ScoreRange, Span
from lpscore.fitting.rules.relations import Reference
from lpscore.fitting.rules.selection import Forbid
from lpscore.fitting.search import Search
from lpscore.solvers.kinks import Kinks

_FINALISTS, _POLISHED = 6, 5
# Multiples of the largest scale at which the real-valued card fits the ranges. Above 1 the
# largest points are held back, so that the rest can be finer.
_SHRUNK, _STRETCHED = np.geomspace(1, 0.45, 9), (1.12, 1.3, 1.6, 2.2)


class FittedScaleSearch(Search):
    """The criterion's variables are points on the default scale; the cards' are steps."""

    def reference(self, card: Floats) -> tuple[Floats, float]:
        """A card on the reference scale, and the reference points in one of its steps."""
        own, scale = calibrate(self.space.rows, card), Scale()
        ratio = scale.factor / own.factor
        x = np.append(scale.offset + ratio * (card[0] - own.offset), ratio * card[1:])
        criterion, shrunk = self.criterion, 1.0
        if criterion.shape.value(x) > 1e-3 * (best := criterion.value(x)):
            # The penalty wants smaller points than the likelihood does.
            flat = criterion.loss.centre * np.eye(1, len(x))[0]
            while (
                shrunk > 0.1
                and (value := criterion.value(flat + 0.85 * shrunk * (x - flat))) < best
            ):
                best, shrunk = value, 0.85 * shrunk
            x = flat + shrunk * (x - flat)
        return x, ratio * shrunk

    def error(self, x: Floats) -> float:
        return self.criterion.error(self.reference(x)[0])

    def value(self, x: Floats) -> float:
        if self.order.violation(x) > 1e-6 or self.book.broken(x):
            return np.inf
        return self.criterion.value(self.reference(x)[0])

    @cached_property
    def _unscaled(self) -> Restriction:
        """The rules that hold at any scale, which alone can be stated on the reference one."""
        return Restriction(
            replace(self.book, rules=self.book.having(Forbid | Reference)), self.order
        )

    def run(self, start: Estimate | None = None) -> None:
        if not self.convex.is_feasible:
            return
        width, starts = self.space.layout.width, []
        self.box = self.book.box(np.zeros(width), self.criterion.loss.unit)
        for rank, subset in enumerate(self.subsets(_FINALISTS)):
            part, variables, kept = self.narrowed(subset)
            guide = part.criterion.estimate(part._unscaled.only(kept).limits)
            cards = part._cards(kept, guide, stretch=rank < 2)
            starts += [(part.value(card), card, part, variables, kept, guide) for card in cards]
        starts.sort(key=lambda entry: entry[0])
        for value, card, part, variables, kept, guide in starts[:_POLISHED]:
            part.offer_shifted(card)
            if self.space.whole and value < np.inf and not self.is_out_of_time:
                part._polish(card, value, kept, guide)
            if part.best is not None:
                self.offer(np.bincount(variables, part.best[0], width))
        if self.best is None:
            self._project(
                np.bincount(starts[0][3], starts[0][1], width) if starts else np.zeros(width), None
            )
        if self.best is not None:
            # No card beats a loss of nothing, and proving that of separable data is slow.
            self.bound = (
                0 if self.best[1] == 0 else self.criterion.relax(self._unscaled.limits).bound
            )

    def _largest_size(self, x: Floats) -> float:
        """The most steps for each reference point at which x fits the rules on ranges."""
        space = self.space
        lowest, highest = (ends[0] for ends in space.extremes(x[None]))
        pairs = [(1.0, 1.0)]
        for rule in self.book.having(Span):
            pairs.append((rule.limit, (highest - lowest)[space.chosen(rule.names)].max(initial=0)))
        for rule in self.book.having(PointsRange):
            own = space.chosen(rule.names)
            pairs += [
                (rule.high, highest[own].max(initial=0)),
                (-rule.low, -lowest[own].min(initial=0)),
            ]
        pairs += [
            (rule.high - rule.low, (highest - lowest).sum())
            for rule in self.book.having(ScoreRange)
        ]
        return (
            float(min(room / taken for room, taken in pairs if room > 0 and taken > 1e-6))
            / space.step
        )

    def _cards(self, kept: Flags, guide: Estimate, stretch: bool) -> list[Floats]:
        """Cards at many scales that obey the rules, outcomes aside."""
        layout, whole = self.space.layout, self.space.whole
        x = np.append(0, guide.x[1 : layout.width] * kept[layout.owner])
        size = self._largest_size(x)
        is_limited = size < 1 / self.space.step

        def obedient(scaled: list[Floats]) -> list[Floats]:
            cards = [
                card for y in scaled for card in (roundings(layout, y) if whole else [y[: len(x)]])
            ]
            cards += [np.append(0, card[1:]) for card in cards]
            unique = {
                card[1:].tobytes(): card
                for card in cards
                if self.book.obeyed_cheaply(card[None])[0]
            }
            return list(unique.values())

        cards = obedient([x * size * share for share in (_SHRUNK if is_limited else [1])])
        shares = [*_STRETCHED] * (stretch and is_limited) + [1, 0.5, 0.2, 0.08] * (not cards)
        for share in shares:
            restriction: Restriction | None = self.convex.only(kept)
            while restriction is not None and restriction.is_feasible:
                last, scaled = (
                    restriction,
                    self._under_rules(restriction, size * share, guide),
                )
                restriction = self.tightened(last, kept, scaled, guide.hessian)
                if restriction is None or len(restriction.extras) > len(kept) + 3:
                    cards += obedient([scaled]) or self._projected(scaled, last)
                    break
        return cards

    def _projected(self, x: Floats, restriction: Restriction) -> list[Floats]:
        card = self.nearest(x, restriction)
        return [] if card is None else [card]

    def _under_rules(self, restriction: Restriction, size: float, guide: Estimate) -> Floats:
        """The best real-valued card under the rules, at `size` steps for each reference point."""
        limits = restriction.limits
        # The scale absorbs the card's base, so rules speak of a base that the loss does not see.
        columns = [sparse.csr_array((len(limits), 1)), limits.matrix[:, 1:], limits.matrix[:, :1]]
        carried = replace(limits, matrix=sparse.hstack(columns, format="csr"), at=limits.at / size)
        width, pull = carried.matrix.shape[1], np.full(1, 1e-6 * self.criterion.loss.spread)
        towards_zero = Kinks(
            sparse.csr_array(np.eye(1, width, width - 1)), np.zeros(1), -pull, pull
        )
        kinks = Kinks.join([carried, towards_zero])
        start = self.widened(guide, width)
        is_rough = self.space.whole and all(r.convex or r.limit_unit == 1 for r in self.book.rules)
        x = (self.criterion.estimate if is_rough else self.criterion.relax)(kinks, start).x * size
        card = np.append(x[-1], x[1 : self.space.layout.width])
        return card.round(3) if is_rough else card

    def _polish(self, card: Floats, value: float, kept: Flags, guide: Estimate) -> None:
        layout = self.space.layout
        ratio, shape = self.reference(card)[1], self.criterion.shape
        hessian = guide.hessian[: layout.width, : layout.width] * ratio**2
        # Calibration undoes any change to the level or the size of the scores.
        undone = np.stack([np.eye(1, len(card))[0], np.append(0, card[1:])], axis=1)
        pushed = hessian @ undone
        hessian = hessian - pushed @ np.linalg.pinv(undone.T @ pushed) @ pushed.T
        outside = 1 + np.flatnonzero(~kept[layout.owner])
        lattice = LatticeSearch(
            layout,
            replace(shape, matrix=shape.matrix * ratio),
            hessian,
            lambda cards: self.book.obeyed_cheaply(cards) & ~cards[:, outside].any(axis=1),
            kept,
        )

        def gradient(x: Floats) -> Floats:
            return np.append(0, ratio * self.criterion.gradient(self.reference(x)[0])[1:])

        for x, better in lattice.improve(card, value, gradient, self.value, 2500):
            level = np.append(card[0], x[1:])
            self.offer(x if self.book.broken(level) else level, better)
