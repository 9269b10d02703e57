"""On nearly separable data, list the few sets of characteristics that could hold a better card.

Such a set must part nearly every pair of a good and a bad, and no few columns part more pairs
together than they do each alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.relaxation.ties import Pairs, Ties
from lpscore.search.choices import Choices

# Each matching gives a bound of its own.
_MATCHINGS = 12
# Past either number, the ties are too weak a test.
_MOST_NODES, _MOST_SETS = 100_000, 1000


def sifted(
    ties: Ties,
    choices: Choices,
    kept: Flags,
    taken: Flags,
    to_beat: float,
    is_late: Callable[[], bool],
) -> list[tuple[float, Flags]] | None:
    """Each set with its bound. None if ties cannot settle which they are.

    `kept` and `taken` are the root's choices.
    """
    count, rng = len(choices.space.columns), np.random.default_rng(0)
    matchings = [ties.pairs(rng.permutation(count)) for _ in range(_MATCHINGS) if not is_late()]
    if is_late():
        return None
    for column in np.flatnonzero(taken[:count]).tolist():
        matchings = [own.tied_on(column) for own in matchings]
    sieve, found = _Sieve(choices.costs[:, :count], choices.allowances, to_beat), []
    for nodes, leaf in enumerate(sieve.walk(kept[:count], taken[:count], matchings)):
        if leaf is not None and (bound := ties.least_loss(leaf)) < to_beat:
            found.append((bound, leaf))
        if nodes > _MOST_NODES or len(found) > _MOST_SETS or is_late():
            return None
    return found


@dataclass(frozen=True)
class _Sieve:
    """A depth-first search. The budgets are those of `Choices`, without the edges."""

    costs: Floats
    allowances: Floats
    to_beat: float

    def walk(self, kept: Flags, taken: Flags, matchings: list[Pairs]) -> Iterator[Flags | None]:
        """Each set that passes, and None for each node. The pairs tie on all those `taken`."""
        room = self.allowances - self.costs @ taken
        if (room < 0).any():
            return
        others = kept & ~taken & (self.costs <= room[:, None]).all(axis=0)
        reliefs = np.array([own.reliefs() for own in matchings])
        needs = np.array([own.losses.sum() for own in matchings]) - self.to_beat
        yield None
        while True:
            # No card can afford more than the cheapest of them.
            costs = self.costs[:, others]
            fitting = (np.sort(costs).cumsum(axis=1) <= room[:, None]).sum(axis=1)
            most = int(fitting.min(initial=others.sum()))
            largest = -np.sort(-reliefs[:, others])[:, :most]
            spares = largest.sum(axis=1) - needs
            if spares.min() < 0:
                return
            if most == others.sum():
                yield taken | others
                return
            # A column cannot join if the best others beside it would leave too much.
            can_join = (reliefs >= (largest[:, -1] - spares)[:, None]).all(axis=0)
            if (others & ~can_join).any():
                others = others & can_join
                continue
            column = int(np.where(others, reliefs[spares.argmin()], -1).argmax())
            chosen = np.arange(len(kept)) == column
            others = others & ~chosen
            yield from self.walk(others, taken | chosen, [m.tied_on(column) for m in matchings])
