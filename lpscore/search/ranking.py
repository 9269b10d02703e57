"""Which of the cards found so far have a place among those near the best."""

from bisect import insort
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lpscore.arrays import Flags
from lpscore.search.state import State
from lpscore.search.subsets import printed


class _Entry(NamedTuple):
    total: float
    on: Flags
    state: State

    def beats(self, other: _Entry) -> bool:
        """A card is no alternative to a better one that has only some of its characteristics."""
        return self.total <= other.total and bool((self.on <= other.on).all())


class Ranking:
    """The cards that are known, best first."""

    def __init__(self, count: int, within: float, is_card: Callable[[State], bool]) -> None:
        self.count, self.within, self.is_card = count, within, is_card
        self.entries = list[_Entry]()

    def offer(self, state: State) -> bool:
        """False if it is no card to show."""
        new = _Entry(state.total, printed(state), state)
        if not new.on.any() or not self.is_card(state):
            return False
        if not any(own.beats(new) for own in self.entries):
            self.entries = [own for own in self.entries if not new.beats(own)]
            insort(self.entries, new, key=lambda own: own.total)
        return True

    def limit(self, hoped: Sequence[float] = ()) -> float:
        """The most that a card's objective may be, to have a place among the known and these."""
        ranked = sorted([*(own.total for own in self.entries), *hoped])
        return min([ranked[0] + self.within * abs(ranked[0]), *ranked[self.count - 1 :]])

    def best(self) -> list[State]:
        limit = self.limit()
        return [own.state for own in self.entries[: self.count] if own.total <= limit]
