"""The card file, described in docs/file-format.md."""

import json
import os
from dataclasses import asdict
from typing import Any, Literal

from msgspec import UNSET, UnsetType, structs

from lpscore.card.bins_format import bins_from_json, bins_to_json
from lpscore.card.characteristic import Characteristic
from lpscore.card.json_files import read_document, short, write_document
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.data.file_options import FileOptions, Reading
from lpscore.data.schemas import Number, Schema, Text, validated
from lpscore.errors import DataError

FORMAT, VERSION = "lpscore-card", 5


class _Scale(Schema):
    points: Number
    good_odds: Number
    pdo: Number


class _TrainingFile(Schema):
    encoding: Text | None = None
    separator: Text | None = None


class _History(Schema):
    version: Text | UnsetType = UNSET
    estimator: Text | UnsetType = UNSET
    settings: dict[str, Any] | UnsetType = UNSET
    data: dict[str, Any] | UnsetType = UNSET
    left_out: dict[str, Any] | UnsetType = UNSET
    result: dict[str, Any] | UnsetType = UNSET
    rules: list[Any] | UnsetType = UNSET
    segments: dict[str, Any] | UnsetType = UNSET
    inferred: Text | UnsetType = UNSET
    edits: list[Any] | UnsetType = UNSET
    workbench: list[dict[str, Text]] | UnsetType = UNSET


class _Card(Schema):
    base: Number
    characteristics: list[Any]
    scale: _Scale | None = None
    bad_label: Text | None = None
    outcome: Literal["bad", "share"] = "bad"
    file: _TrainingFile | None = None
    history: _History | None = None


def save(card: Scorecard, path: str | os.PathLike[str]) -> None:
    """Write a card."""
    write_document(path, FORMAT, VERSION, card_to_json(card))


def card_to_json(card: Scorecard) -> dict[str, Any]:
    """The fields that follow the format and the version."""
    characteristics = [
        bins_to_json(
            c.bins,
            points=c.points,
            goods=c.goods,
            bads=c.bads,
            reason_code=c.attribute_codes,
            reason=c.attribute_reasons,
        )
        | {"unseen": short(c.unseen)}
        | _stated(reason_code=c.reason_code, reason=c.reason)
        for c in card.characteristics
    ]
    return {
        "base": short(card.base),
        "scale": card.scale and {name: short(v) for name, v in asdict(card.scale).items()},
        "bad_label": card.bad_label,
        **({"outcome": card.outcome} if card.outcome != "bad" else {}),
        "file": _stated(encoding=card.file.encoding, separator=card.file.separator) or None,
        "characteristics": characteristics,
        "history": card.history,
    }


def _stated(**fields: str | None) -> dict[str, str]:
    return {name: text for name, text in fields.items() if text}


def load(path: str | os.PathLike[str]) -> Scorecard:
    """Read a card."""
    with read_document(path, FORMAT, VERSION) as (document, version):
        return card_from_json(document, version)


def card_from_json(document: Any, version: int) -> Scorecard:
    """The card that the fields of a file of this version describe."""
    saved = validated(document, _Card, "the card")
    scale = None if saved.scale is None else Scale(**structs.asdict(saved.scale))
    listed = enumerate(saved.characteristics, start=1)
    characteristics = [_characteristic(value, at, version) for at, value in listed]
    # The history is kept as it was written, in its own order.
    history = document.get("history") or {}
    validated(json.dumps(history, ensure_ascii=False), Text, "The history")
    record = json.dumps(history, allow_nan=False)
    file = structs.asdict(saved.file or _TrainingFile())
    FileOptions(**file)  # Refuses an encoding or a separator that no file could have.
    reading = Reading(**file)
    return Scorecard(
        saved.base, characteristics, scale, saved.bad_label, record, reading, saved.outcome
    )


def _characteristic(value: Any, position: int, version: int) -> Characteristic:
    bins, saved = bins_from_json(value, f"characteristic {position}", version)
    has_counts = any((own.goods, own.bads) != (None, None) for own in saved.attributes)
    fields: dict[str, Any] = _stated(reason_code=saved.reason_code, reason=saved.reason)
    for name in ("points", "goods", "bads") if has_counts else ("points",):
        if None in (listed := [getattr(own, name) for own in saved.attributes]):
            raise DataError(f"attribute {listed.index(None) + 1} of {bins.name!r} lacks {name!r}.")
        if name != "points" and (min(listed) < 0 or max(listed) == 0):
            raise DataError(f"The counts of {bins.name!r} must not be negative or all zero.")
        fields[name] = [getattr(own, name) for own in saved.numbered()]
    fields["attribute_codes"] = [own.reason_code for own in saved.numbered()]
    fields["attribute_reasons"] = [own.reason for own in saved.numbered()]
    return Characteristic(bins, unseen=0.0 if saved.unseen is UNSET else saved.unseen, **fields)
