"""Bins as JSON. Each kind of bins writes and reads its own fields, and the rest is done here."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from msgspec import UNSET, Struct

import lpscore.card.derived
import lpscore.card.lines  # noqa: F401  Importing a kind of bins enters it in KINDS.
from lpscore.card.bins import KINDS, Bins
from lpscore.card.json_files import read_document, short, write_document
from lpscore.card.saved import SavedBins
from lpscore.data.schemas import Schema, Text, validated
from lpscore.errors import DataError, unknown_name

_FORMAT, _VERSION = "lpscore-bins", 4


class _BinsFile(Schema):
    bins: list[Any]


class _Heading(Struct):
    """What must be known of bins before their schema is."""

    name: Text
    type: Text


def bins_to_json(bins: Bins, **fields: Sequence[float | str | None] | None) -> dict[str, Any]:
    """The bins, with each of `fields` written beside its attribute."""
    details, attributes = bins.to_saved()
    attributes += [{} for _ in range(len(attributes), bins.size)]
    if bins.missing is not None:
        attributes[bins.missing]["missing"] = True
    for field, values in fields.items():
        for attribute, value in zip(attributes, values or (), strict=False):
            if value is not None:
                attribute[field] = short(value)
    if bins.parts != (bins,):
        details = {"parts": [bins_to_json(part) for part in bins.parts], **details}
    return {"name": bins.name, "type": bins.kind, **details, "attributes": attributes}


def bins_from_json(value: Any, where: str, version: int) -> tuple[Bins, SavedBins]:
    """The bins, and all their fields, among which a card finds its points."""
    heading = validated(value, _Heading, where)
    if heading.type not in KINDS:
        raise unknown_name(f"{heading.name!r} has the unknown type", heading.type, KINDS)
    if version == 1 and heading.type == "numeric":
        # Version 1 took true and false for 1 and 0 in every numeric column.
        value = value | {"flag": True}
    saved = validated(value, KINDS[heading.type].Saved, repr(heading.name))
    parts = [_without_points(part, f"a part of {saved.name!r}", version) for part in saved.parts]
    if any(part.parts != (part,) for part in parts):
        raise DataError(f"Each part of {saved.name!r} must be numeric or categorical.")
    bins = KINDS[heading.type].from_saved(saved, *parts)
    if not 0 < len(saved.attributes) == bins.size:
        raise DataError(f"{saved.name!r} has too few or too many attributes.")
    return bins, saved


def _without_points(value: Any, where: str, version: int) -> Bins:
    bins, saved = bins_from_json(value, where, version)
    numbers = {number for own in saved.attributes for number in (own.points, own.goods, own.bads)}
    is_worded = any(own.reason or own.reason_code for own in saved.attributes)
    is_worded |= bool(saved.reason or saved.reason_code)
    if numbers != {None} or saved.unseen is not UNSET or is_worded:
        raise DataError(f"{bins.name!r}, as {where}, may have no points, counts or reason.")
    return bins


def bins_of(value: Any, where: str) -> Bins:
    """Bins from one entry of a bins file of today's version."""
    return _without_points(value, where, _VERSION)


def save_bins(bins: Sequence[Bins], path: str | os.PathLike[str]) -> None:
    """Write bins as JSON."""
    write_document(path, _FORMAT, _VERSION, {"bins": [bins_to_json(own) for own in bins]})


def load_bins(path: str | os.PathLike[str]) -> list[Bins]:
    """Read bins that a `BinEditor` or the command `lpscore bin` saved.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    list of Bins
        The bins of each characteristic. Pass them to a binner as `given` to fit a card on them.

    Raises
    ------
    DataError
        If the file does not hold sound bins. The message names the file and the faulty field.
    """
    with read_document(path, _FORMAT, _VERSION) as (document, version):
        listed = enumerate(validated(document, _BinsFile, "the file").bins, start=1)
        return [_without_points(value, f"column {at}", version) for at, value in listed]
