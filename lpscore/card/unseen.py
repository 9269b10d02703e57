"""Values that a card has no attribute for: which rows have them, and when there are too many."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lpscore.arrays import Ints
from lpscore.card.characteristic import Characteristic
from lpscore.data.dask_frames import warn_user
from lpscore.data.frames import find_column
from lpscore.errors import DataError, UnseenValueWarning, listing

# By characteristic: its "rows", and how many of them are "unseen" and in its "other" attribute.
Tally: TypeAlias = Counter[tuple[str, str]]

SEPARATOR = "; "
# A column's coding has changed if this share of the rows is unknown, beyond training's share. New
# products and regions seldom get there, nor do categories that were almost common enough to list.
_CHANGED_SHARE, _FEWEST_ROWS = 1 / 3, 20
_STANDARD_ERRORS = 5
_is_allowed = ContextVar("allow_unseen", default=False)


@contextmanager
def allow_unseen(allowed: bool = True) -> Iterator[None]:
    """Inside this block, score a batch even if much of a column is unknown to the card.

    Such rows are still marked, and a `Policy` still refers them.

    Examples
    --------
    >>> with lp.allow_unseen():  # doctest: +SKIP
    ...     scores = card.score(applications)
    """
    token = _is_allowed.set(allowed or _is_allowed.get())
    try:
        yield
    finally:
        _is_allowed.reset(token)


def is_allowed() -> bool:
    return _is_allowed.get()


def count_unseen(
    characteristics: Sequence[Characteristic], frame: pd.DataFrame, codes: list[Ints]
) -> Tally:
    """Counts that add up over batches. A characteristic that refuses unseen values does so here."""
    tally: Tally = Counter()
    for c, found in zip(characteristics, codes, strict=True):
        strangers = found == c.bins.size
        if c.unseen is None and strangers.any():
            read = [find_column(frame, part.name)[strangers] for part in c.bins.parts]
            values = list(dict.fromkeys(zip(*read, strict=True) if read[1:] else read[0]))
            raise DataError(
                f"{c.name!r} has no attribute for {listing(values, 3)}, "
                "and this card refuses unseen values."
            )
        idle, other = (
            0 if code is None else int(np.count_nonzero(found == code))
            for code in (c.bins.idle, c.bins.other)
        )
        unseen = int(np.count_nonzero(strangers))
        counts = {"rows": len(found) - idle, "unseen": unseen, "other": other}
        tally.update({(c.name, kind): count for kind, count in counts.items()})
    return tally


def check_unseen(characteristics: Sequence[Characteristic], tally: Tally, stacklevel: int) -> None:
    """Refuse a batch whose coding has plainly changed. Else count the unseen in one warning."""
    unseen, risen = [], []
    for c in characteristics:
        rows, strangers = tally[c.name, "rows"], tally[c.name, "unseen"]
        unknown, usual = strangers + tally[c.name, "other"], _usual_share(c) if rows else 1
        excess = unknown - usual * rows
        is_real = excess >= max(_FEWEST_ROWS, _STANDARD_ERRORS * math.sqrt(usual * rows))
        if is_real and excess > _CHANGED_SHARE * rows and not is_allowed():
            raise DataError(
                f"{c.name!r} has values or gaps that the card does not know in {unknown:,} of "
                f"{rows:,} rows, against {usual:.0%} in training, so its coding seems to have "
                f"changed. The card knows {listing(c.bins.labels(), 4)}. Correct the column, or "
                "score it all the same under `with lpscore.allow_unseen():` (--allow-unseen)."
            )
        if strangers:
            unseen.append(f"{c.name}: {strangers:,} at {c.unseen:g} points")
        if is_real and tally[c.name, "other"] > (3 * usual + 0.02) * rows:
            risen.append(f"{c.name}: {tally[c.name, 'other'] / rows:.1%} against {usual:.1%}")
    notes = [
        f"{opening} ({SEPARATOR.join(parts)})."
        for opening, parts in (
            ("Some values, or gaps, were never seen in training", unseen),
            ("Far more values score as 'any other' than in training", risen),
        )
        if parts
    ]
    if notes:
        warn_user(" ".join(notes), UnseenValueWarning, stacklevel=stacklevel + 1)


def _usual_share(c: Characteristic) -> float:
    """Of training rows in the "any other" attribute. A typed card sets no limit on them."""
    if c.bins.other is None:
        return 0.0
    if c.goods is None or c.bads is None:
        return 1.0
    counts = np.add(c.goods, c.bads)
    return float(counts[c.bins.other] / (counts[: c.bins.idle].sum() or 1))


def unseen_names(characteristics: Sequence[Characteristic], codes: list[Ints], rows: int) -> Any:
    """For each row, the characteristics in which it has an unseen value, as categorical text."""
    place, names = np.zeros(rows, np.int32), [""]
    for c, found in zip(characteristics, codes, strict=True):
        if len(marked := np.flatnonzero(found == c.bins.size)):
            before, position = np.unique(place[marked], return_inverse=True)
            place[marked] = len(names) + position
            names += [f"{names[at]}{SEPARATOR * bool(at)}{c.name}" for at in before]
    numbers, distinct = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(numbers[place], pd.Index(distinct))
