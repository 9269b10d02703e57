"""The settings of `recourse`, checked and gathered by column."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lpscore.card.column_bins import ColumnBins, valid_range
from lpscore.checks import check_choice, check_number
from lpscore.data.frames import find_name, name_key
from lpscore.data.values import OTHER, is_missing_value
from lpscore.errors import DataError
from lpscore.lifecycle.recourse.values import Freedom

_FOR_NUMBERS = ("unit_costs", "directions", "limits", "steps")
_FREE = Freedom()


def freedoms(
    parts: Mapping[str, Sequence[ColumnBins]],
    row: Mapping[str, Any],
    changeable: Sequence[Any],
    settings: Mapping[str, Any],
) -> dict[str, Freedom]:
    """How each changeable column of the card may change, in the card's order."""

    def column(name: Any, setting: str) -> str | None:
        """The card's spelling, or None for a column of the row that the card does not read."""
        if name in parts:
            return str(name)
        if name in row and name_key(str(name)) not in map(name_key, parts):
            return None
        return find_name(name, list(parts), f"{setting} names no column of the card:")

    named = {name if name in parts else column(name, "changeable") for name in changeable}
    given: dict[str, dict[str, Any]] = {name: {} for name in parts if name in named}
    for setting, by_column in settings.items():
        if by_column is not None and not isinstance(by_column, Mapping):
            raise ValueError(f"{setting} must be a dict by column; got {repr(by_column)[:60]}.")
        for name, value in (by_column or {}).items():
            if (found := column(name, setting)) in given:
                given[str(found)][setting] = value
            elif found is not None:
                raise DataError(f"{setting} names {name!r}, which is not in changeable.")
    return {name: _freedom(parts[name], own) if own else _FREE for name, own in given.items()}


def _freedom(parts: Sequence[ColumnBins], given: dict[str, Any]) -> Freedom:
    name = parts[0].name
    for setting in _FOR_NUMBERS:
        if setting in given and any(part.reads == "text" for part in parts):
            raise DataError(
                f"{setting} cannot apply to {name!r}, which holds categories. List those that it "
                "may take in values."
            )
    is_priced = "unit_costs" in given or isinstance(given.get("values"), Mapping)
    cost, unit_cost = given.get("costs", 0 if is_priced else 1), given.get("unit_costs", 0)
    check_number(f"The cost of {name!r}", cost, 0)
    check_number(f"The unit cost of {name!r}", unit_cost, 0)
    if (direction := given.get("directions")) is not None:
        check_choice(f"The direction of {name!r}", direction, ("up", "down"))
    low, high = valid_range(name, given.get("limits"))
    if low > high:
        raise DataError(f"The limits of {name!r} must be (lowest, highest); got {(low, high)}.")
    if (step := given.get("steps")) is not None:
        check_number(f"The step of {name!r}", step, 1e-12)
    values = _values(parts, given["values"]) if "values" in given else None
    return Freedom(cost, unit_cost, direction, (low, high), step, values)


def _values(parts: Sequence[ColumnBins], given: Any) -> list[tuple[Any, float]]:
    name = parts[0].name
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(
            f"The values of {name!r} must be a list, or a dict of costs; got {given!r}."
        )
    priced = list(given.items()) if isinstance(given, Mapping) else [(own, 0) for own in given]
    for value, cost in priced:
        check_number(f"The cost of {value!r} in {name!r}", cost, 0)
        if value is OTHER or (isinstance(value, float) and math.isinf(value)):
            raise DataError(f"{value!r} is not a value that {name!r} can be changed to.")
        errors = []
        for part in parts:
            try:
                part.locate(value)
            except DataError as error:
                errors.append(error)
        # A segment may lack a value that another has.
        if len(errors) == len(parts):
            raise errors[0]
    return [(None if is_missing_value(value) else value, cost) for value, cost in priced]
