"""Bins as JSON: a list of attributes, each saying what it holds."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any

from lpscore.card.bins import Bins, CategoryBins, NumericBins, valid_range
from lpscore.card.crossed import CrossedBins
from lpscore.card.json_fields import Fields, checked, read_document, short, write_document
from lpscore.data.notation import Notation
from lpscore.data.values import OTHER
from lpscore.errors import DataError

BINS_FIELDS = (
    "name",
    "type",
    "parts",
    "only",
    "or_unseen",
    "valid",
    "flag",
    "thin",
    "notation",
    "attributes",
)
_BINS_FORMAT, _BINS_VERSION = "lpscore-bins", 2
_REGULAR_FIELDS = {
    "numeric": ("from", "below"),
    "categorical": ("categories",),
    "crossed": ("cells",),
}


def bins_to_json(bins: Bins, numbers: Mapping[str, Sequence[float] | None]) -> dict[str, Any]:
    """The bins, with each of `numbers` written beside its attribute."""
    attributes: list[dict[str, Any]]
    details: dict[str, Any] = {}
    if isinstance(bins, NumericBins):
        ends = [] if bins.edges is None else [None, *map(short, bins.edges), None]
        attributes = [{"from": low, "below": high} for low, high in pairwise(ends)]
        attributes += [{"special": c if isinstance(c, str) else short(c)} for c in bins.special]
        kind, details = "numeric", _numeric_details(bins)
    elif isinstance(bins, CrossedBins):
        attributes, kind = (
            [{"cells": [list(cell) for cell in group]} for group in bins.groups],
            "crossed",
        )
    else:
        assert isinstance(bins, CategoryBins)
        attributes = [{"categories": list(group)} for group in bins.groups]
        attributes += [{"other": True} if c is OTHER else {"special": c} for c in bins.special]
        kind, details = "categorical", {"thin": True} if bins.thin else {}
    if bins.idle is not None:
        attributes.append({"cells": []})
    if bins.missing == len(attributes):
        attributes.append({})
    if bins.missing is not None:
        attributes[bins.missing]["missing"] = True
    for field, values in numbers.items():
        for attribute, value in zip(attributes, values or (), strict=False):
            attribute[field] = short(value)
    if isinstance(bins, CrossedBins):
        details = {"parts": [bins_to_json(part, {}) for part in bins.parts], "only": bins.only}
        details |= {"or_unseen": True} if bins.or_unseen else {}
    return {"name": bins.name, "type": kind, **details, "attributes": attributes}


def _numeric_details(bins: NumericBins) -> dict[str, Any]:
    details = {
        "valid": bins.has_limits and [None if math.isinf(e) else short(e) for e in bins.valid],
        "flag": bins.flag,
        "notation": bins.notation
        and {k: v for k, v in asdict(bins.notation).items() if v is not None},
    }
    return {name: value for name, value in details.items() if value or value == {}}


def _numeric_bins(fields: Fields, regular: list[Fields], version: int, **common: Any) -> Bins:
    notation = None
    if (stated := fields.get("notation", dict)) is not None:
        own = Fields(stated, f"the notation of {common['name']!r}", asdict(Notation()))
        notation = Notation(**{name: own.get(name, str) for name in own.values})
    ends = fields.get("valid", list) or (None, None)
    ends = [
        end if end is None else checked(end, float, f"'valid' in {fields.where}") for end in ends
    ]
    # Version 1 took true and false for 1 and 0 in every numeric column.
    flag = version == 1 or bool(fields.get("flag", bool))
    valid = valid_range(common["name"], ends)
    return NumericBins(edges=_edges(regular), valid=valid, flag=flag, notation=notation, **common)


def _special(attribute: Fields, kind: str) -> Any:
    if attribute.get("other", bool):
        return OTHER
    is_text = kind != "numeric" or isinstance(attribute.values["special"], str)
    return attribute.need("special", str if is_text else float)


def bins_from_json(
    fields: Fields, numbers: Sequence[str], version: int
) -> tuple[Bins, list[Fields]]:
    """The bins, and their attributes in order, from which `numbers` may be read."""
    name, kind = fields.need("name", str), fields.need("type", str)
    if kind not in _REGULAR_FIELDS:
        raise DataError(
            f"The type of {name!r} must be one of {list(_REGULAR_FIELDS)}; got {kind!r}."
        )
    if kind == "crossed":
        return _crossed(fields, name, numbers, version)
    allowed = (
        *_REGULAR_FIELDS[kind],
        "special",
        "missing",
        *["other"] * (kind != "numeric"),
        *numbers,
    )
    regular, special, gaps = list[Fields](), list[Fields](), list[Fields]()
    for position, value in enumerate(fields.need("attributes", list), start=1):
        attribute = Fields(value, f"attribute {position} of {name!r}", allowed)
        is_regular = not attribute.values.keys().isdisjoint(_REGULAR_FIELDS[kind])
        codes = ("special" in attribute.values) + bool(attribute.get("other", bool))
        if is_regular + codes == 1:
            (regular if is_regular else special).append(attribute)
        elif not is_regular + codes and attribute.get("missing", bool):
            gaps.append(attribute)
        else:
            raise DataError(f"{attribute.where} must hold values, a special code, or missing.")
    attributes = regular + special + gaps
    holders = [code for code, attribute in enumerate(attributes) if attribute.get("missing", bool)]
    if len(holders) > 1 or not attributes:
        raise DataError(f"{name!r} needs attributes, of which at most one holds missing values.")
    common: dict[str, Any] = {
        "name": name,
        "special": tuple(_special(attribute, kind) for attribute in special),
        "missing": holders[0] if holders else None,
    }
    if kind == "numeric":
        return _numeric_bins(fields, regular, version, **common), attributes
    groups = tuple(
        tuple(
            checked(label, str, f"A category in {a.where}") for label in a.need("categories", list)
        )
        for a in regular
    )
    return CategoryBins(groups=groups, thin=bool(fields.get("thin", bool)), **common), attributes


def _crossed(
    fields: Fields, name: str, numbers: Sequence[str], version: int
) -> tuple[Bins, list[Fields]]:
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
    first, second = (bins_from_json(part, (), version)[0] for part in parts)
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

    def build(document: Any, version: int) -> list[Bins]:
        listed = enumerate(Fields(document, "the file", ["bins"]).need("bins", list), start=1)
        return [
            bins_from_json(Fields(value, f"column {at}", BINS_FIELDS), (), version)[0]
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
