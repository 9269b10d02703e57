"""A characteristic as an ordered list of branches, from which the exports are written.

A row is in the attribute of the first branch whose conditions all hold.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from lpscore.card.matching import Form, Spellings, Tables

if TYPE_CHECKING:
    from lpscore.card.column_bins import ColumnBins


@dataclass(frozen=True)
class Condition:
    """A test of one column. "among" tests a `form` of its text, and the others its number.

    A numeric column has text only where it has no number, and is "missing" if that text means so.
    With `then`, the number is first combined with another column's by an operator.
    """

    part: ColumnBins
    kind: Literal["missing", "among", "=", "<", ">"]
    value: Any = None
    form: Form = "plain"
    then: tuple[str, ColumnBins] | None = None


# Conditions that must all hold, and the attribute of the rows for which they do.
Branch = tuple[tuple[Condition, ...], int]
# Gives the tables in which an engine looks up text that it has trimmed and put in lower case.
Speller = Callable[[Spellings], Tables]


def among(part: ColumnBins, table: dict[str, int], form: Form = "plain") -> list[Branch]:
    """A branch for each attribute in a table of texts and their attributes."""
    by_code: dict[int, list[str]] = {}
    for text, code in table.items():
        by_code.setdefault(code, []).append(text)
    return [((Condition(part, "among", by_code[code], form),), code) for code in sorted(by_code)]
