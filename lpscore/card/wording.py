"""The wording and the codes of reasons, as a user gives them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lpscore.card.characteristic import Characteristic
from lpscore.card.codes import as_marker
from lpscore.card.column_bins import CategoryBins
from lpscore.data.schemas import Schema, Text, validated
from lpscore.data.values import key_of
from lpscore.errors import DataError, listing


class _Wording(Schema, kw_only=True):
    wording: Text | None = None
    code: Text | int | None = None


class _OfAttribute(_Wording, kw_only=True):
    value: Any


class _OfCharacteristic(_Wording, kw_only=True):
    attributes: Sequence[_OfAttribute] = ()


def checked_wording(name: str, entry: Any) -> _OfCharacteristic | tuple[str | None, str]:
    """An entry of `Scorecard.with_reasons`, as a table or as a code and a wording."""
    if isinstance(entry, str):
        return None, entry
    if isinstance(entry, tuple | list) and len(entry) == 2:
        return None if entry[0] is None else str(entry[0]), str(entry[1])
    if not isinstance(entry, Mapping):
        raise DataError(
            f"The reason for {name!r} must be text, a (code, text) pair or a dict; got {entry!r}."
        )
    return validated(dict(entry), _OfCharacteristic, f"the reason for {name!r}")


def worded(c: Characteristic, entry: Any) -> Characteristic:
    """The characteristic with its entry of `Scorecard.with_reasons`."""
    if isinstance(given := checked_wording(c.name, entry), tuple):
        return replace(c, reason_code=given[0], reason=given[1])
    _warn_of_unnamed_categories(c, given.attributes)
    return replace(
        c,
        reason_code=c.reason_code if given.code is None else str(given.code),
        reason=c.reason if given.wording is None else given.wording,
        attribute_codes=_by_attribute(c, c.attribute_codes, given.attributes, "code"),
        attribute_reasons=_by_attribute(c, c.attribute_reasons, given.attributes, "wording"),
    )


def _warn_of_unnamed_categories(c: Characteristic, entries: Sequence[_OfAttribute]) -> None:
    """A fit groups categories by risk, so wording that is true of one may be untrue of the rest."""
    named = {key_of(entry.value) for entry in entries if entry.wording is not None}
    for group in c.bins.groups if isinstance(c.bins, CategoryBins) else ():
        others = [label for label in group if key_of(label) not in named]
        if 0 < len(others) < len(group):
            warnings.warn(
                f"In {c.name!r}, the wording for {listing(sorted({*group} - {*others}))} is also "
                f"given for {listing(others)}, which share its attribute. If it is true of them, "
                "list them too.",
                stacklevel=6,
            )


def _by_attribute(
    c: Characteristic, old: Sequence[str | None] | None, entries: Sequence[_OfAttribute], key: str
) -> tuple[str | None, ...]:
    """The attributes' codes or wordings, with those that the entries give."""
    new: dict[int, str] = {}
    for entry in entries:
        attribute, text = c.bins.locate(as_marker(entry.value)), getattr(entry, key)
        # A refit can join two attributes that were worded apart.
        if text is not None and new.setdefault(attribute, str(text)) != str(text):
            raise DataError(
                f"The attribute {c.bins.labels()[attribute]!r} of {c.name!r} is given more than "
                f"one {key}: {new[attribute]!r} and {text!r}."
            )
    return tuple(new.get(at, text) for at, text in enumerate(old or [None] * c.bins.size))
