"""The form of each rule, from its function's signature, and the way between a form and a table."""

import inspect
from typing import Any

from lpscore.card.json_files import short
from lpscore.data.values import label_of, number_of
from lpscore.errors import DataError
from lpscore.estimators.config import rule_makers

# The kind of input for each parameter that is not one number. A list is of rows of such inputs.
_KINDS: dict[str, str | dict[str, str]] = {
    **dict.fromkeys(("column", "other"), "column"),
    **dict.fromkeys(("value", "first", "second"), "value"),
    "cutoff": "cutoff",
    "card": "card",
    "unit": "unit",
    "name": "text",
    "columns": {"column": "column"},
    "values": {"value": "value"},
    "costs": {"column": "column", "cost": "number"},
    "terms": {"column": "column", "value": "value", "times": "number"},
}
_MARKERS = {"(missing)": {"missing": True}, "(any other)": {"other": True}}
_SUMMARIES = {
    "linear": "Compare a sum of attributes' points with a limit. Fill in one of the three limits.",
    "near": "Keep a card's bins, and stay within so many points of it.",
}


def forms() -> dict[str, Any]:
    makers = rule_makers(lambda *_: NotImplemented)
    return {
        name: {
            "summary": _SUMMARIES.get(name) or (inspect.getdoc(make) or "").partition("\n")[0],
            "fields": [
                {
                    "name": own.name,
                    "kind": _KINDS.get(own.name, "number"),
                    "optional": own.default is not own.empty,
                }
                for own in inspect.signature(make).parameters.values()
            ],
        }
        for name, make in sorted(makers.items())
    }


def table_of(function: str, typed: dict[str, Any]) -> dict[str, Any]:
    """From a form's texts. A field that is left empty takes its default."""
    table: dict[str, Any] = {"rule": function}
    for name, given in typed.items():
        if isinstance(kind := _KINDS.get(name, "number"), str):
            table |= {name: read(name, kind, given)} if given.strip() else {}
            continue
        rows = [
            {key: read(key, own, row[key]) for key, own in kind.items() if row.get(key, "").strip()}
            for row in given
        ]
        if any(0 < len(row) < len(kind) for row in rows):
            raise DataError(f"Each row of {name} needs its {' and '.join(kind)}.")
        cells = [tuple(row.values()) for row in rows if row]
        if name == "costs":
            table[name] = dict(cells)
        else:
            table[name] = [row for row in rows if row] if len(kind) > 1 else [c[0] for c in cells]
    return table


def read(name: str, kind: str, text: str) -> Any:
    """The value that a text stands for in an input of this kind."""
    bare = text.strip()
    if kind == "value":
        number = number_of(bare)
        # "007" is a category, and "7" names the number and the category alike.
        is_number = number is not None and label_of(number) == bare
        return _MARKERS.get(bare, short(number) if is_number else bare)
    if kind not in ("number", "cutoff"):
        return text
    number = number_of(bare.removesuffix("%").strip())
    if number is None or not abs(number) < 1e300:
        raise DataError(f"{name} must be a number, such as 1200.5; got {text!r}.")
    if not bare.endswith("%"):
        return short(number)
    share = round(number / 100, 12)
    return {"at_approval": share} if kind == "cutoff" else share


def typed_of(table: dict[str, Any]) -> dict[str, Any]:
    """The texts that fill a form for a rule."""
    typed: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(kind := _KINDS.get(name, "number"), str):
            typed[name] = text_of(value)
            continue
        rows = value.items() if name == "costs" else value
        cells = (
            [own[key] for key in kind] if name == "terms" else own if name == "costs" else [own]
            for own in rows
        )
        typed[name] = [dict(zip(kind, map(text_of, own), strict=True)) for own in cells]
    return typed


def text_of(value: Any) -> str:
    if isinstance(value, dict) and "at_approval" in value:
        return f"{100 * value['at_approval']:.10g}%"
    return next((text for text, own in _MARKERS.items() if own == value), label_of(value))
