"""Rows that exercise every clause of a policy and every grade."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lpscore.arrays import Floats, Ints
from lpscore.card.bins import Bins
from lpscore.card.outputs import Outputs
from lpscore.card.probes import probe_rows, probe_values, varied, with_expected
from lpscore.data.writing import write_batches
from lpscore.errors import DataError

# Whole points seldom give more different scores than this. Beyond it, the scores are thinned.
_MOST_SCORES = 10_000


def write_test_rows(outputs: Outputs, path: Path) -> None:
    """In a CSV, text that a spreadsheet would run is changed, and is scored as it is written."""
    rows = (policy_rows if outputs.clauses else probe_rows)(outputs, path.suffix.lower() == ".csv")
    write_batches(iter([pa.Table.from_pandas(rows, preserve_index=False)]), path)


def policy_rows(outputs: Outputs, inert: bool = False) -> pd.DataFrame:
    """Rows on both sides of each cutoff and floor, and probes around one that is just accepted."""
    readable = {name: _readable(outputs, name) for name in outputs.columns}
    reach = _Reach(outputs, {name: _choices(outputs, name, own) for name, own in readable.items()})
    cutoffs = [clause.floor for clause in outputs.clauses if clause.floor is not None]
    floors = sorted({*cutoffs, *(outputs.grades.floors if outputs.grades else ())})
    rows = [row for floor in floors for row in reach.around(floor)]
    rows += varied(reach.around(max(cutoffs))[-1], outputs.bins)
    # A knock-out that cannot be checked does not save a low score.
    rows += varied(reach.around(min(cutoffs))[0], outputs.tests)
    is_read = cache(partial(_is_read, outputs))
    rows = [row for row in rows if all(is_read(*pair) for pair in row.items())]
    return with_expected(outputs, rows, inert)


def _readable(outputs: Outputs, name: str) -> list[Any]:
    """A column's probes, less the words that would stop a knock-out from comparing it."""
    parts = [part for part in outputs.parts if part.name == name]
    values = dict.fromkeys(value for part in parts for value in probe_values(part))
    return [value for value in values if _is_read(outputs, name, value)]


def _is_read(outputs: Outputs, name: str, value: Any) -> bool:
    try:
        for part in (own for own in outputs.parts if own.name == name):
            part.assign_one({name: value})
    except DataError:
        return False
    return True


def _choices(outputs: Outputs, name: str, values: list[Any]) -> list[Any]:
    """A value for each attribute, which leaves the decision to the score if any value does."""
    parts = [part for part in outputs.parts if part.name == name]
    deciding = [
        (outputs.bins[at], attributes)
        for clause in outputs.clauses
        for at, attributes in clause.attributes.items()
        if outputs.bins[at] in parts
    ]
    clear = [v for v in values if all(b.assign_one({name: v}) not in own for b, own in deciding)]
    each = {tuple(p.assign_one({name: v}) for p in parts): v for v in reversed(clear or values)}
    return list(each.values())


class _Reach:
    """The scores that rows of these values can have, by dynamic programming over the columns.

    A state is a score so far, with the values of the columns that a later characteristic reads.
    """

    def __init__(self, outputs: Outputs, choices: dict[str, list[Any]]) -> None:
        self.choices = choices
        # For each column, each state's place among the earlier states times the column's choices.
        self.trail: list[Ints] = []
        scores, waiting = np.array([outputs.card.base]), list(outputs.card.characteristics)
        picks: dict[str, Ints] = {}
        for name, values in choices.items():
            earlier, own = np.divmod(np.arange(len(scores) * len(values)), len(values))
            picks = {other: held[earlier] for other, held in picks.items()} | {name: own}
            scores, is_guess = scores[earlier], np.zeros(len(earlier), bool)
            for c in [c for c in waiting if all(part.name in picks for part in c.bins.parts)]:
                read = list(dict.fromkeys(part.name for part in c.bins.parts))
                codes = self._attributes(c.bins, read)[tuple(picks[own] for own in read)]
                scores = (scores + c.lookup[codes]).round(9)
                is_guess |= np.isin(codes, c.bins.unproven)
                waiting.remove(c)
            needed = {part.name for c in waiting for part in c.bins.parts}
            picks = {other: held for other, held in picks.items() if other in needed}
            kept = _distinct([scores, *picks.values()], is_guess)
            scores, picks = scores[kept], {other: held[kept] for other, held in picks.items()}
            self.trail.append(kept)
        self.scores: Floats = scores

    def _attributes(self, bins: Bins, names: list[str]) -> Ints:
        """For each combination of these columns' choices."""
        each = [self.choices[name] for name in names]
        codes = [bins.assign_one(dict(zip(names, own, strict=True))) for own in product(*each)]
        return np.reshape(codes, list(map(len, each)))

    def around(self, floor: float) -> list[dict[str, Any]]:
        """The highest-scoring row under the floor and the lowest from it, where there are such."""
        first = int(np.searchsorted(self.scores, floor))
        return [self._row(state) for state in (first - 1, first) if 0 <= state < len(self.scores)]

    def _row(self, state: int) -> dict[str, Any]:
        row = {}
        for (name, values), kept in zip(
            reversed(self.choices.items()), self.trail[::-1], strict=True
        ):
            state, pick = divmod(int(kept[state]), len(values))
            row[name] = values[pick]
        return row


def _distinct(keys: Sequence[Any], is_guess: Any) -> Ints:
    """One place for each different state, with the scores rising. Guesses are a last resort."""
    order = np.lexsort(keys)
    order = order if is_guess.all() else order[~is_guess[order]]
    order = order[np.append(True, np.any([np.diff(own[order]) != 0 for own in keys], axis=0))]
    spaced = np.linspace(0, len(order) - 1, min(len(order), _MOST_SCORES))
    return np.asarray(order[spaced.round().astype(int)])
