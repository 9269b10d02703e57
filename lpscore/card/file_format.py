"""The card file, described in docs/file-format.md."""

import json
import os
from dataclasses import asdict
from typing import Any

from lpscore.card.bins_format import BINS_FIELDS, bins_from_json, bins_to_json
from lpscore.card.characteristic import Characteristic
from lpscore.card.json_fields import Fields, checked, read_document, short, write_document
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.data.file_options import FileOptions, Reading
from lpscore.errors import DataError

FORMAT = "lpscore-card"
VERSION = 2
_REASON_FIELDS = ("reason_code", "reason")
_HISTORY_FIELDS = {
    "version": str,
    "estimator": str,
    "settings": dict,
    "data": dict,
    "left_out": dict,
    "result": dict,
    "rules": list,
    "segments": dict,
    "inferred": str,
    "edits": list,
}
_FILE_FIELDS = ("encoding", "separator")
_SCALE_FIELDS = ("points", "good_odds", "pdo")


def save(card: Scorecard, path: str | os.PathLike[str]) -> None:
    """Write a card."""
    characteristics = [
        bins_to_json(c.bins, {"points": c.points, "goods": c.goods, "bads": c.bads})
        | {"unseen": short(c.unseen)}
        | {name: text for name in _REASON_FIELDS if (text := getattr(c, name))}
        for c in card.characteristics
    ]
    body = {
        "base": short(card.base),
        "scale": card.scale and {name: short(v) for name, v in asdict(card.scale).items()},
        "bad_label": card.bad_label,
        "file": {name: own for name in _FILE_FIELDS if (own := getattr(card.file, name))} or None,
        "characteristics": characteristics,
        "history": card.history,
    }
    write_document(path, FORMAT, VERSION, body)


def load(path: str | os.PathLike[str]) -> Scorecard:
    """Read a card."""
    return read_document(path, FORMAT, VERSION, _card)


def _card(document: Any, version: int) -> Scorecard:
    fields = Fields(
        document, "the card", ("base", "scale", "bad_label", "file", "characteristics", "history")
    )
    scale = None
    if (stated := fields.get("scale", dict)) is not None:
        scale_fields = Fields(stated, "the scale", _SCALE_FIELDS)
        scale = Scale(*(scale_fields.need(name, float) for name in _SCALE_FIELDS))
    characteristics = [
        _characteristic(
            Fields(value, f"characteristic {position}", (*BINS_FIELDS, "unseen", *_REASON_FIELDS)),
            version,
        )
        for position, value in enumerate(fields.need("characteristics", list), start=1)
    ]
    file = Fields(fields.get("file", dict) or {}, "the file's reading", _FILE_FIELDS)
    stored = {name: file.get(name, str) for name in _FILE_FIELDS}
    FileOptions(**stored)
    return Scorecard(
        fields.need("base", float),
        characteristics,
        scale,
        fields.get("bad_label", str),
        _record(fields.get("history", dict) or {}),
        Reading(**stored),
    )


def _record(history: dict[str, Any]) -> str:
    fields = Fields(history, "the history", _HISTORY_FIELDS)
    for name in history:
        fields.need(name, _HISTORY_FIELDS[name])
    checked(json.dumps(history, ensure_ascii=False), str, "The history")
    return json.dumps(history, allow_nan=False)


def _characteristic(fields: Fields, version: int) -> Characteristic:
    bins, attributes = bins_from_json(fields, ("points", "goods", "bads"), version)
    counts: dict[str, Any] = {}
    if any(not attribute.values.keys().isdisjoint(("goods", "bads")) for attribute in attributes):
        counts = {
            name: tuple(a.need(name, float) for a in attributes) for name in ("goods", "bads")
        }
        if any(min(values) < 0 or max(values) == 0 for values in counts.values()):
            raise DataError(f"The counts of {bins.name!r} must not be negative or all zero.")
    counts |= {name: fields.get(name, str) or None for name in _REASON_FIELDS}
    unseen = fields.get("unseen", float) if "unseen" in fields.values else 0.0
    return Characteristic(
        bins, tuple(a.need("points", float) for a in attributes), unseen, **counts
    )
