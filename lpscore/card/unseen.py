"""Values that a card has no attribute for: which rows have them, and when there are too many."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Ints
from lpscore.card.characteristic import Characteristic
from lpscore.data.dask_frames import warn_user
from lpscore.data.frames import find_column
from lpscore.data.kinds import MOST_NUMBERED_CATEGORIES
from lpscore.errors import DataError, UnseenValueWarning, listing

# By characteristic: its "rows", and how many of them are "unseen" and in its "other" attribute.
type Tally = Counter[tuple[str, str]]

SEPARATOR = "; "
# Fewer unknown values than this prove nothing about a column's coding.
_FEWEST_ROWS = 20
# A rise must be this far beyond chance, as every column of every batch is tested.
_STANDARD_ERRORS = 5
_is_allowed = ContextVar("allow_unseen", default=False)
# Set by context and not as a filter of warnings, which other threads would share.
IS_QUIET = ContextVar("quiet", default=False)


@contextmanager
def allow_unseen(allowed: bool = True) -> Iterator[None]:
    """Inside a `with` block, score a batch even if much of a column is unknown to the card.

    Scoring normally refuses such a batch, because the usual cause is that the column's coding
    has changed. Inside the block the rows are still marked as unseen, and a `Policy` still
    refers them.

    Parameters
    ----------
    allowed : bool, default True
        With False the block changes nothing, which lets you pass on a setting of your own.

    Returns
    -------
    context manager
        The block's effect ends when it is left.

    Examples
    --------
    >>> import lpscore as lp
    >>> card = lp.Scorecard(500, [lp.Characteristic.categorical("housing", {"own": 12})])
    >>> with lp.allow_unseen():
    ...     marks = card.unseen({"housing": ["boat"] * 100})
    >>> marks[0]
    'housing'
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
        tally[c.name, "rows"] = len(found) - _count(found, c.bins.idle)
        tally[c.name, "unseen"] = int(np.count_nonzero(strangers))
        tally[c.name, "other"] = _count(found, c.bins.other)
    return tally


def _count(codes: Ints, attribute: int | None) -> int:
    return 0 if attribute is None else int(np.count_nonzero(codes == attribute))


def check_unseen(characteristics: Sequence[Characteristic], tally: Tally, stacklevel: int) -> None:
    """Refuse a batch whose coding has plainly changed. Else count the unseen in one warning."""
    unseen, risen = [], []
    for c in characteristics:
        rows, strangers, others = (tally[c.name, kind] for kind in ("rows", "unseen", "other"))
        usual = _usual_share(c)
        excess = strangers + others - usual * rows
        is_real = excess >= max(_FEWEST_ROWS, _STANDARD_ERRORS * math.sqrt(usual * rows))
        if is_real and _is_recoded(c, rows, strangers, others, usual) and not is_allowed():
            known = listing((shorten(label, 40, placeholder="...") for label in c.bins.labels()), 4)
            raise DataError(
                f"{c.name!r} has values, missing ones included, that the card does not know in "
                f"{strangers + others:,} of {rows:,} rows, against {usual:.0%} in training, so its "
                f"coding seems to have changed. The card knows {known}. Correct the column, or "
                "score it all the same under `with lpscore.allow_unseen():` (--allow-unseen)."
            )
        if strangers:
            unseen.append(f"{c.name}: {strangers:,} at {c.unseen:g} points")
        if is_real and others > (3 * usual + 0.02) * rows:
            risen.append(f"{c.name}: {others / rows:.1%} against {usual:.1%}")
    notes = []
    if unseen:
        counts = "; ".join(unseen)
        notes.append(f"Some values, missing ones included, were never seen in training ({counts}).")
    if risen:
        notes.append(f"Far more values score as 'any other' than in training ({'; '.join(risen)}).")
    if notes and not IS_QUIET.get():
        warn_user(" ".join(notes), UnseenValueWarning, stacklevel=stacklevel + 1)


def _is_recoded(c: Characteristic, rows: int, strangers: int, others: int, usual: float) -> bool:
    """Whether more of a column is unknown than a new product or region would explain."""
    column = c.bins.parts[-1]
    if strangers > rows / 3:
        return True
    if column.reads == "text" and len(column.spellings.labels) > MOST_NUMBERED_CATEGORIES:
        # Of many categories, such as postal areas, one region's batch may have only rare ones.
        return rows >= 500 and others > 0.99 * rows and usual < 0.9
    # Rows that score as "any other" are not marked, so fewer of them are too many.
    return others > min(3 * usual + 0.1, usual + 1 / 3) * rows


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
