"""Bins as JSON: a list of attributes, each saying what it holds."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.json_fields import Fields, checked, short
from lpscore.errors import DataError

BINS_FIELDS = ("name", "type", "attributes")
_REGULAR_FIELDS = {"numeric": ("from", "below"), "categorical": ("categories",)}


def bins_to_json(bins: Bins, numbers: Mapping[str, Sequence[float] | None]) -> dict[str, Any]:
    """The bins, with each of `numbers` written beside its attribute."""
    attributes: list[dict[str, Any]]
    if isinstance(bins, NumericBins):
        ends = [] if bins.edges is None else [None, *map(short, bins.edges), None]
        attributes = [{"from": low, "below": high} for low, high in pairwise(ends)]
        attributes += [{"special": short(code)} for code in bins.special]
        kind = "numeric"
    else:
        assert isinstance(bins, CategoryBins)
        attributes = [{"categories": list(group)} for group in bins.groups]
        attributes += [{"special": code} for code in bins.special]
        kind = "categorical"
    if bins.missing == len(attributes):
        attributes.append({})
    if bins.missing is not None:
        attributes[bins.missing]["missing"] = True
    for field, values in numbers.items():
        for attribute, value in zip(attributes, values or (), strict=False):
            attribute[field] = short(value)
    return {"name": bins.name, "type": kind, "attributes": attributes}


def bins_from_json(fields: Fields, numbers: Sequence[str]) -> tuple[Bins, list[Fields]]:
    """The bins, and their attributes in order, from which `numbers` may be read."""
    name, kind = fields.need("name", str), fields.need("type", str)
    if kind not in _REGULAR_FIELDS:
        raise DataError(
            f"The type of {name!r} must be one of {list(_REGULAR_FIELDS)}; got {kind!r}."
        )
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
