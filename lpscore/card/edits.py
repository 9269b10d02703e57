"""New cards from old: corrected, shifted, rescaled or given reasons."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lpscore.card.characteristic import Characteristic
from lpscore.card.scale import Scale
from lpscore.checks import check_number
from lpscore.errors import DataError

if TYPE_CHECKING:
    from lpscore.card.scorecard import Scorecard


def edited(card: "Scorecard", what: str, **changes: Any) -> "Scorecard":
    """The card with these fields changed, and a line added to its history."""
    history = card.history
    history["edits"] = [*history.get("edits", []), what]
    return replace(card, record=json.dumps(history), **changes)


def _swapped(card: "Scorecard", new: Mapping[str, Characteristic]) -> list[Characteristic]:
    return [new.get(c.name, c) for c in card.characteristics]


def _mapped(c: Characteristic, change: Callable[[float], float]) -> Characteristic:
    unseen = None if c.unseen is None else round(change(c.unseen), 9)
    return replace(c, points=tuple(round(change(p), 9) for p in c.points), unseen=unseen)


def with_points(card: "Scorecard", name: str, value: Any, points: float, note: str) -> "Scorecard":
    check_number("points", points, -float("inf"))
    old = card[name]
    code = old.bins.locate(value)
    new = replace(old, points=(*old.points[:code], points, *old.points[code + 1 :]))
    what = f"{old.name} {old.bins.labels()[code]}: {old.points[code]:g} to {points:g} points"
    return edited(
        card, f"{what} ({note})" if note else what, characteristics=_swapped(card, {old.name: new})
    )


def with_reasons(card: "Scorecard", reasons: Mapping[str, Any]) -> "Scorecard":
    new = {}
    for name, reason in reasons.items():
        if not isinstance(reason, str | tuple | list):
            raise ValueError(f"A reason is text or a (code, text) pair; got {reason!r}.")
        code, wording = (None, reason) if isinstance(reason, str) else reason
        new[card[name].name] = replace(
            card[name], reason_code=None if code is None else str(code), reason=str(wording)
        )
    return edited(card, f"reasons set for {', '.join(new)}", characteristics=_swapped(card, new))


def shifted_to_zero(card: "Scorecard") -> "Scorecard":
    lowest = [
        min(*c.points, c.points[0] if c.unseen is None else c.unseen) for c in card.characteristics
    ]
    shifted = [
        _mapped(c, float(-low).__add__) for c, low in zip(card.characteristics, lowest, strict=True)
    ]
    return edited(
        card,
        "lowest points shifted to zero",
        base=round(card.base + sum(lowest), 9),
        characteristics=shifted,
    )


def rescaled(card: "Scorecard", scale: Scale, step: float | None) -> "Scorecard":
    if not isinstance(scale, Scale):
        raise ValueError(f"scale must be an lpscore.Scale; got {scale!r}.")
    if card.scale is None:
        raise DataError(
            "This card has no scale to move from. Give it one with lpscore.recalibrate."
        )
    if step is not None:
        check_number("step, unless None,", step, 1e-6)
    ratio = scale.factor / card.scale.factor

    def rounded(points: float) -> float:
        return points if step is None else round(points / step) * step

    base = rounded(scale.offset + ratio * (card.base - card.scale.offset))
    moved = [_mapped(c, lambda points: rounded(ratio * points)) for c in card.characteristics]
    return edited(
        card,
        f"rescaled from {card.scale} to {scale}",
        base=round(base, 9),
        characteristics=moved,
        scale=scale,
    )
