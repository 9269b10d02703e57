"""Read and write lpscore's JSON files, with errors that name the faulty field."""

import json
import math
import os
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lpscore.data.atomic import replacing
from lpscore.data.documents import TOO_DEEP, check_nesting, read_at_most
from lpscore.errors import DataError, unknown_name
from lpscore.limits import MOST_CARD_BRACKETS, MOST_CARD_BYTES

Loaded = TypeVar("Loaded")

_HALF_PAIR = re.compile("[\ud800-\udfff]")
_KIND_NAMES = {
    float: "a number",
    str: "text",
    list: "a list",
    dict: "an object",
    bool: "true/false",
}


def checked(value: Any, kind: type, where: str) -> Any:
    """The value, if it is of this kind."""
    if kind is float and type(value) in (int, float) and abs(value) < 1e308:
        return float(value)
    # JSON can spell half of a surrogate pair, which is not text.
    if (
        kind is not float
        and type(value) is kind
        and not (kind is str and _HALF_PAIR.search(str(value)))
    ):
        return value
    raise DataError(f"{where} must be {_KIND_NAMES[kind]}; got {str(value)[:40]!r}.")


class Fields:
    """A JSON object that may hold only the `allowed` fields."""

    def __init__(self, value: Any, where: str, allowed: Iterable[str]) -> None:
        self.values: dict[str, Any] = checked(value, dict, where)
        self.where = where
        for name in sorted(self.values.keys() - set(allowed)):
            raise unknown_name(f"{where} has the unknown field", name, allowed)

    def need(self, name: str, kind: type) -> Any:
        """A field that must be there."""
        if name not in self.values:
            raise DataError(f"{self.where} lacks the field {name!r}.")
        return checked(self.values[name], kind, f"{name!r} in {self.where}")

    def get(self, name: str, kind: type) -> Any:
        """A field, or None if it is absent or null."""
        return None if self.values.get(name) is None else self.need(name, kind)


def short(number: float | None) -> float | None:
    """A whole number without its ".0"."""
    whole = number is not None and math.isfinite(number) and number % 1 == 0 and abs(number) < 1e15
    return int(number or 0) if whole else number


def _dumps(value: Any, indent: str = "") -> str:
    """JSON with each innermost object on one line, so that it reads and diffs like a table."""
    children = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(value, dict | list) or not any(map(_holds_objects, children)):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    is_object = isinstance(value, dict)
    names = [f"{_dumps(name)}: " for name in value] if is_object else [""] * len(value)
    inner = indent + "  "
    lines = (
        inner + name + _dumps(child, inner) for name, child in zip(names, children, strict=True)
    )
    opening, closing = "{}" if is_object else "[]"
    return f"{opening}\n" + ",\n".join(lines) + f"\n{indent}{closing}"


def _holds_objects(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_holds_objects, value)))


def write_document(path: str | os.PathLike[str], kind: str, version: int, body: Any) -> None:
    """Save a document under its format name and version."""
    content = (_dumps({"format": kind, "version": version, **body}) + "\n").encode()
    if len(content) > MOST_CARD_BYTES or _brackets(content) > MOST_CARD_BRACKETS:
        raise DataError(f"Cannot write {path}: it would be too large to load again.")
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _brackets(content: bytes) -> int:
    return content.count(b"[") + content.count(b"{")


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise DataError(f"The field {name!r} is given twice in one object.")
        fields[name] = value
    return fields


def read_document(
    path: str | os.PathLike[str], kind: str, newest: int, build: Callable[[Any, int], Loaded]
) -> Loaded:
    """Load a document of this format, of any version up to `newest`."""
    try:
        content = read_at_most(path, MOST_CARD_BYTES)
        # Each takes fifty times its size in memory.
        if _brackets(content) > MOST_CARD_BRACKETS:
            raise DataError(f"It has more than {MOST_CARD_BRACKETS:,} lists and objects.")
        document = json.loads(content, object_pairs_hook=_unrepeated)
        check_nesting(document)
        if not isinstance(document, dict) or document.pop("format", None) != kind:
            raise DataError(f'It lacks "format": "{kind}".')
        version = checked(document.pop("version", None), float, "Its 'version'")
        if version not in range(1, newest + 1):
            raise DataError(
                f"It has format version {version:g}, and this lpscore reads up to {newest}. "
                "Upgrade lpscore."
            )
        return build(document, int(version))
    except RecursionError:
        raise DataError(f"Cannot load {path}: {TOO_DEEP}") from None
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise DataError(f"Cannot load {path}: it is cut short or not JSON ({error}).") from None
    except ValueError as error:
        raise DataError(f"Cannot load {path}: {error}") from None
