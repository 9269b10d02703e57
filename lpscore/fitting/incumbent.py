"""The best card so far, as variables, and a bound on all cards."""

import time

import numpy as np

from lpscore.arrays import Floats
from lpscore.fitting.criteria import Criterion, WrongSide
from lpscore.fitting.result import relative_gap
from lpscore.fitting.rulebook import Rulebook
from lpscore.fitting.rules.outcomes import Outcome
from lpscore.progress import Progress

_COUNT_TRIALS, _COUNT_WORK, _MOST_SHIFTS = 1500, 20_000_000, 20_000


class Incumbent:
    """Every card that it keeps has been checked against the rules and the order."""

    def __init__(
        self, book: Rulebook, criterion: Criterion, progress: Progress, deadline: float
    ) -> None:
        self.book, self.space, self.criterion = book, book.space, criterion
        self.progress, self.deadline = progress, deadline
        shape = criterion.shape
        self.order = shape.select(np.isinf(shape.below) | np.isinf(shape.above))
        self.best: tuple[Floats, float] | None = None
        self.bound = -np.inf

    @property
    def gap(self) -> float:
        return np.inf if self.best is None else relative_gap(self.best[1], self.bound)

    @property
    def is_out_of_time(self) -> bool:
        return self.best is not None and time.monotonic() > self.deadline

    def as_card(self, x: Floats) -> Floats:
        """A solver's variables without helpers or round-off."""
        x = x[: self.space.layout.width]
        return np.rint(x) if self.space.whole else x

    def error(self, x: Floats) -> float:
        """A card's objective without the penalty."""
        return self.criterion.error(x)

    def value(self, x: Floats) -> float:
        """A card's objective, or infinity if it breaks a rule."""
        shape_broken = self.order.violation(x) > 1e-6
        return np.inf if shape_broken or self.book.broken(x) else self.criterion.value(x)

    def offer(self, x: Floats, value: float | None = None) -> float:
        """Keep a card if it obeys the rules and is the best so far. Gives its value."""
        x = self.as_card(x)
        value = self.value(x) if value is None else value
        if value < (np.inf if self.best is None else self.best[1]):
            self.best = x, value
            self.report()
        return value

    def raise_bound(self, bound: float) -> None:
        self.bound = max(self.bound, bound)
        self.report()

    def report(self) -> None:
        if self.best is not None:
            self.progress(
                f"Best card {self.best[1]:.8g}, bound {self.bound:.8g}, gap {self.gap:.3%}"
            )

    def offer_shifted(self, card: Floats) -> None:
        """Offer a card, and the changes to its base alone that suit the rules on outcomes best."""
        self.offer(card)
        space, criterion, outcomes = self.space, self.criterion, self.book.having(Outcome)
        cutoffs = [rule.cutoff / space.step for rule in outcomes]
        cutoffs += [criterion.cutoff] if isinstance(criterion, WrongSide) else []
        if not cutoffs:
            return
        lowest, highest = (card[0] + ends.sum() for ends in space.extremes(card[None]))
        first, last = (
            np.floor(min(min(cutoffs) - highest, 0)) - 1,
            np.ceil(max(max(cutoffs) - lowest, 0)) + 1,
        )
        shifts = np.linspace(
            first, last, int(min(last - first + 1, _MOST_SHIFTS)) if space.whole else _MOST_SHIFTS
        )
        shifts = np.rint(shifts) if space.whole else shifts
        met = np.ones(len(shifts), bool)
        for rule in outcomes:
            met &= rule.slack_by_shift(space, card * space.step, shifts * space.step) >= -1e-12
        costs = [np.abs(shifts)] + (
            [criterion.error_by_shift(card, shifts)] if isinstance(criterion, WrongSide) else []
        )
        for cost in costs if met.any() else ():
            self.offer(card + shifts[met][cost[met].argmin()] * np.eye(1, len(card))[0])


def improve_count(held: Incumbent) -> None:
    """A count has no slope to follow, so try moving each attribute and each tail in turn."""
    layout, unit = held.space.layout, held.criterion.loss.unit
    runs = [
        (a, b)
        for span in layout.spans
        for a in range(span.start, span.stop)
        for b in {a + 1, span.stop}
    ]
    sizes = dict.fromkeys(max(round(unit * share), 1) for share in (0.2, 0.05, 0.5))
    trials = [(run, sign * size) for size in sizes for run in runs for sign in (1, -1)]
    for (start, stop), move in trials[: min(_COUNT_TRIALS, _COUNT_WORK // len(held.space.rows))]:
        assert held.best is not None
        card = held.best[0].copy()
        card[start:stop] += move
        card = layout.centred(card, held.space.whole)
        if not held.is_out_of_time and held.order.violation(card) <= 1e-6:
            held.offer_shifted(card)
