"""A document's content, apart from the page or the workbook that shows it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lpscore.arrays import Flags

_SHARES = {
    *("share", "bad_rate", "predicted", "approval_rate", "recall", "share_up_to", "bads_up_to"),
    *("reference", "recent", "goods_declined", "bads_approved", "approved_bad_rate"),
    *("mean_share", "expected_share", "share_from", "share_to"),
    *("pd", "pd_limit", "largest_share"),
}
_DECIMALS = {"woe": 2, "vif": 1, "expected_bads": 0, "good_odds": 1, "lift": 2, "pdo": 1}
_SPELLINGS = {
    word.lower(): word
    for word in ("WoE", "Gini", "IV", "VIF", "PSI", "KS", "AUC", "PDO", "PD", "R")
}


class Column(NamedTuple):
    """`group` heads a run of columns, and `decimals` is None for text."""

    group: str
    header: str
    values: pd.Series[Any]
    decimals: int | None
    kind: Literal["plain", "share", "p_value"] = "plain"


class Text(NamedTuple):
    style: Literal["heading", "lead", "note"]
    text: str


class Table(NamedTuple):
    """`marked` has a flag for each cell, set on those that the reader should not miss."""

    columns: list[Column]
    marked: Flags


class Bars(NamedTuple):
    """A characteristic's part of the card's table, which a page draws with bars."""

    name: str
    detail: str
    frame: pd.DataFrame


type Item = Text | Table | Bars | Figure


def _column(
    group: str,
    name: str,
    values: pd.Series[Any],
    decimals: int | None = None,
    is_share: bool = False,
) -> Column:
    header = " ".join(_SPELLINGS.get(word, word) for word in name.split("_"))
    if values.dtype.kind == "b":
        values = values.map({True: "yes", False: "no"})
    if values.dtype.kind not in "iuf":
        return Column(group, header, values, None)
    values = values.astype(float)
    known = values[np.isfinite(values)]
    if name.endswith(("p_value", "_p")) or name in ("jeffreys", "binomial"):
        return Column(group, header, values, 3, "p_value")
    if (is_share or name in _SHARES) and known.between(0, 1).all():
        is_fine = name.startswith("pd") or not known.max() >= 0.05
        return Column(group, header, values, 2 if is_fine else 1, "share")
    if decimals is None:
        most = known.abs().max()
        by_size = 0 if most >= 1000 or not (known % 1).any() else 1 if most >= 100 else 3
        decimals = _DECIMALS.get(name, by_size)
    return Column(group, header, values, decimals)


def table_of(
    frame: pd.DataFrame,
    marked: ArrayLike | None = None,
    decimals: dict[str, int] | None = None,
    shares: bool = False,
) -> Table:
    """A column's name says how it is shown, unless all the numbers are `shares`.

    Of two levels of names, the first is a group. `marked` has a flag for each row or each cell.
    """
    columns = []
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        for at, name in enumerate(frame.index.names):
            columns.append(
                _column("", str(name or ""), pd.Series(frame.index.get_level_values(at)))
            )
    for label, values in frame.items():
        *groups, name = map(str, label) if isinstance(label, tuple) else (str(label),)
        columns.append(_column(" ".join(groups), name, values, (decimals or {}).get(name), shares))
    flags = np.asarray(False if marked is None else marked, bool)
    cells = flags[:, None] if flags.ndim == 1 else flags
    return Table(columns, np.broadcast_to(cells, (len(frame), len(columns))))


@dataclass
class Section:
    """A titled run of items. Its `headlines` go in the document's summary."""

    title: str
    items: list[Item] = field(default_factory=list)
    headlines: list[str] = field(default_factory=list)

    def add(self, item: Item) -> Self:
        self.items.append(item)
        return self

    def heading(self, text: str) -> Self:
        return self.add(Text("heading", text))

    def lead(self, text: str) -> Self:
        return self.add(Text("lead", text))

    def note(self, text: str) -> Self:
        return self.add(Text("note", text))

    def table(
        self,
        frame: pd.DataFrame,
        marked: ArrayLike | None = None,
        decimals: dict[str, int] | None = None,
        shares: bool = False,
    ) -> Self:
        return self.add(table_of(frame, marked, decimals, shares))
