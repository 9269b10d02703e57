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
    lost[never_reasons(c)] = 0
    return np.asarray(lost.round(9))


def never_reasons(c: Characteristic) -> list[int]:
    """Some points are a guess, and another segment's are not the applicant's."""
    return [code for code in (c.bins.idle, *c.bins.unproven) if code is not None]


def by_reason_code(characteristics: Sequence[Characteristic]) -> dict[str, list[int]]:
    """The places of the characteristics that have each code."""
    places: dict[str, list[int]] = {}
    for at, c in enumerate(characteristics):
        places.setdefault(c.reason_code or c.name, []).append(at)
    return places


def _one_reason(
    own: list[Floats], codes: list[Ints], places: list[int]
) -> tuple[Ints, Floats, Ints]:
    """Each row's case, then for each case the summed loss and the characteristic that lost most."""
    if len(places) == 1:
        return codes[places[0]], own[places[0]], np.full(len(own[places[0]]), places[0])
    case = np.zeros(len(codes[0]), np.intp)
    for at in places:
        case = pd.factorize(case * len(own[at]) + codes[at])[0]
    example = np.zeros(case.max(initial=-1) + 1, np.intp)
    example[case] = np.arange(len(case))
    lost = np.array([own[at][codes[at][example]] for at in places])
    return case, lost.sum(axis=0).round(9), np.take(places, lost.argmax(axis=0))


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
    each = [losses(c, against) for c in characteristics]
    reasons = [_one_reason(each, codes, own) for own in by_reason_code(characteristics).values()]
    # Every case of every reason gets a rank, so each row needs only its few smallest ranks.
    lost = np.concatenate([[], *(own for _, own, _ in reasons)])
    owners = np.concatenate([np.empty(0, np.intp), *(own for _, _, own in reasons)])
    order, sizes = np.argsort(-lost, kind="stable"), [len(own) for _, own, _ in reasons]
    ranks = np.split(order.argsort().astype(np.min_scalar_type(len(lost))), np.cumsum(sizes))
    best = np.full((top, len(index)), len(lost), ranks[0].dtype)

    def rank(block: slice) -> None:
        for own, (found, _, _) in zip(ranks, reasons, strict=False):
            new = own.take(found[block])
            for held in best[:, block]:
                held[:], new = np.minimum(held, new), np.maximum(held, new)

    in_threads(rank, blocks(len(index)), len(index))
    wordings = [(c.reason_code if as_codes else c.reason) or c.name for c in characteristics]
    numbers, distinct = pd.factorize(np.array(wordings, object))
    by_rank = np.append(np.where(lost > 0, numbers[owners], -1)[order], -1).astype(np.int16)
    columns = {
        f"reason_{k}": pd.Categorical.from_codes(by_rank.take(held), pd.Index(distinct))
        for k, held in enumerate(best, start=1)
    }
    return pd.DataFrame(columns, index=index)
