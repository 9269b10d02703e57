"""The characteristics that cost each applicant most."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.card.characteristic import Characteristic
from lpscore.checks import check_choice, check_number
from lpscore.threads import blocks, in_threads


def baseline(c: Characteristic, against: str) -> float:
    """The points from which a loss is measured. Without counts, attributes weigh the same."""
    check_choice("against", against, ("average", "best"))
    active = slice(c.bins.idle)
    if against == "best":
        return max(c.points[active])
    if c.goods is None or c.bads is None or not sum(counts := np.add(c.goods, c.bads)[active]):
        return round(float(np.mean(c.points[active])), 9)
    return round(float(np.average(c.points[active], weights=counts)), 9)


def losses(c: Characteristic, against: str) -> Floats:
    """What each attribute, and then an unseen value, costs."""
    lost = baseline(c, against) - c.lookup
    if c.bins.idle is not None:
        lost[c.bins.idle] = 0
    return np.asarray(lost.round(9))


def top_reasons(
    characteristics: Sequence[Characteristic],
    codes: list[Ints],
    index: "pd.Index[int]",
    top: int,
    against: str,
    as_codes: bool,
) -> pd.DataFrame:
    """A column for each rank, empty where fewer characteristics cost points."""
    check_number("top", top, 1, 1000, whole=True)
    # Every attribute on the card gets a rank, so each row needs only its few smallest ranks.
    lost = np.concatenate([[], *(losses(c, against) for c in characteristics)])
    order, sizes = np.argsort(-lost, kind="stable"), [c.bins.size + 1 for c in characteristics]
    ranks = np.split(order.argsort().astype(np.min_scalar_type(len(lost))), np.cumsum(sizes))
    best = np.full((top, len(index)), len(lost), ranks[0].dtype)

    def rank(block: slice) -> None:
        for own, found in zip(ranks, codes, strict=False):
            new = own.take(found[block])
            for held in best[:, block]:
                held[:], new = np.minimum(held, new), np.maximum(held, new)

    in_threads(rank, blocks(len(index)), len(index))
    wordings = [(c.reason_code if as_codes else c.reason) or c.name for c in characteristics]
    numbers, distinct = pd.factorize(np.array(wordings, object))
    by_rank = np.append(np.where(lost > 0, np.repeat(numbers, sizes), -1)[order], -1).astype(
        np.int16
    )
    columns = {
        f"reason_{k}": pd.Categorical.from_codes(by_rank.take(held), pd.Index(distinct))
        for k, held in enumerate(best, start=1)
    }
    return pd.DataFrame(columns, index=index)
