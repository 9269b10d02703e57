"""Bins as JSON: a list of attributes, each saying what it holds."""

import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.crossed import CrossedBins
from lpscore.card.json_fields import Fields, checked, read_document, short, write_document
from lpscore.errors import DataError

BINS_FIELDS = ("name", "type", "parts", "only", "or_unseen", "attributes")
_BINS_FORMAT, _BINS_VERSION = "lpscore-bins", 1
_REGULAR_FIELDS = {
    "numeric": ("from", "below"),
    "categorical": ("categories",),
    "crossed": ("cells",),
}


def bins_to_json(bins: Bins, numbers: Mapping[str, Sequence[float] | None]) -> dict[str, Any]:
    """The bins, with each of `numbers` written beside its attribute."""
    attributes: list[dict[str, Any]]
    if isinstance(bins, NumericBins):
        ends = [] if bins.edges is None else [None, *map(short, bins.edges), None]
        attributes = [{"from": low, "below": high} for low, high in pairwise(ends)]
        attributes += [{"special": short(code)} for code in bins.special]
        kind = "numeric"
    elif isinstance(bins, CrossedBins):
        attributes, kind = (
            [{"cells": [list(cell) for cell in group]} for group in bins.groups],
            "crossed",
        )
    else:
        assert isinstance(bins, CategoryBins)
        attributes = [{"categories": list(group)} for group in bins.groups]
        attributes += [{"special": code} for code in bins.special]
        kind = "categorical"
    if bins.idle is not None:
        attributes.append({"cells": []})
    if bins.missing == len(attributes):
        attributes.append({})
    if bins.missing is not None:
        attributes[bins.missing]["missing"] = True
    for field, values in numbers.items():
        for attribute, value in zip(attributes, values or (), strict=False):
            attribute[field] = short(value)
    parts: dict[str, Any] = {}
    if isinstance(bins, CrossedBins):
        parts = {"parts": [bins_to_json(part, {}) for part in bins.parts], "only": bins.only}
        parts |= {"or_unseen": True} if bins.or_unseen else {}
    return {"name": bins.name, "type": kind, **parts, "attributes": attributes}


def bins_from_json(fields: Fields, numbers: Sequence[str]) -> tuple[Bins, list[Fields]]:
    """The bins, and their attributes in order, from which `numbers` may be read."""
    name, kind = fields.need("name", str), fields.need("type", str)
    if kind not in _REGULAR_FIELDS:
        raise DataError(
            f"The type of {name!r} must be one of {list(_REGULAR_FIELDS)}; got {kind!r}."
        )
    if kind == "crossed":
        return _crossed(fields, name, numbers)
    allowed = (*_REGULAR_FIELDS[kind], "special", "missing", *numbers)
    regular, special, gaps = [], [], []
    for position, value in enumerate(fields.need("attributes", list), start=1):
        attribute = Fields(value, f"attribute {position} of {name!r}", allowed)
        is_regular = not attribute.values.keys().isdisjoint(_REGULAR_FIELDS[kind])
        if is_regular and "special" not in attribute.values:
            regular.append(attribute)
        elif not is_regular and "special" in attribute.values:
            special.append(attribute)
        elif not is_regular and attribute.get("missing", bool):
            gaps.append(attribute)
        else:
            raise DataError(f"{attribute.where} must hold values, a special code, or missing.")
    attributes = regular + special + gaps
    holders = [code for code, attribute in enumerate(attributes) if attribute.get("missing", bool)]
    if len(holders) > 1 or not attributes:
        raise DataError(f"{name!r} needs attributes, of which at most one holds missing values.")
    common: dict[str, Any] = {
        "name": name,
        "special": tuple(a.need("special", float if kind == "numeric" else str) for a in special),
        "missing": holders[0] if holders else None,
    }
    if kind == "numeric":
        return NumericBins(edges=_edges(regular), **common), attributes
    groups = tuple(
        tuple(
            checked(label, str, f"A category in {a.where}") for label in a.need("categories", list)
        )
        for a in regular
    )
    return CategoryBins(groups=groups, **common), attributes


def _crossed(fields: Fields, name: str, numbers: Sequence[str]) -> tuple[Bins, list[Fields]]:
    parts = [
        Fields(part, f"a part of {name!r}", BINS_FIELDS) for part in fields.need("parts", list)
    ]
    if len(parts) != 2 or any(part.need("type", str) == "crossed" for part in parts):
        raise DataError(f"{name!r} must have two parts, each numeric or categorical.")
    listed = enumerate(fields.need("attributes", list), start=1)
    attributes = [
        Fields(value, f"attribute {at} of {name!r}", ("cells", *numbers)) for at, value in listed
    ]
    cells = [attribute.need("cells", list) for attribute in attributes]
    if not cells or not all(
        type(c) is list and list(map(type, c)) == [int, int] for own in cells for c in own
    ):
        raise DataError(f"The cells of {name!r} must be pairs of whole numbers.")
    first, second = (bins_from_json(part, ())[0] for part in parts)
    only = fields.get("only", float)
    if only is not None and (only % 1 or cells.pop()):
        raise DataError(f"In {name!r}, 'only' must be whole and the last attribute have no cells.")
    groups = tuple(tuple(map(tuple, own)) for own in cells)
    return CrossedBins(
        name=name,
        first=first,
        second=second,
        groups=groups,
        only=None if only is None else int(only),
        or_unseen=bool(fields.get("or_unseen", bool)),
    ), attributes


def save_bins(bins: Sequence[Bins], path: str | os.PathLike[str]) -> None:
    """Write bins as JSON."""
    write_document(path, _BINS_FORMAT, _BINS_VERSION, {"bins": [bins_to_json(b, {}) for b in bins]})


def load_bins(path: str | os.PathLike[str]) -> list[Bins]:
    """Read saved bins, for a binner's `given`."""

    def build(document: Any) -> list[Bins]:
        listed = enumerate(Fields(document, "the file", ["bins"]).need("bins", list), start=1)
        return [
            bins_from_json(Fields(value, f"column {at}", BINS_FIELDS), ())[0]
            for at, value in listed
        ]

    return read_document(path, _BINS_FORMAT, _BINS_VERSION, build)


def _edges(intervals: list[Fields]) -> tuple[float, ...] | None:
    if not intervals:
        return None
    edges = tuple(interval.need("below", float) for interval in intervals[:-1])
    for interval, ends in zip(intervals, pairwise((None, *edges, None)), strict=True):
        if (interval.get("from", float), interval.get("below", float)) != ends:
            raise DataError(
                f"{interval.where} leaves a gap or overlaps: each interval must start where the "
                "last one ends, and the outer ends must be null."
            )
    return edges
