"""One self-contained HTML page of notes, tables and plots. All text is escaped."""

import base64
import io
import os
from dataclasses import dataclass, field
from importlib.resources import files
from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from jinja2 import Environment
from matplotlib.figure import Figure

from lpscore.card.characteristic import Characteristic
from lpscore.data.atomic import replacing

_MOST_ROWS = 400  # A longer table is cut short, to keep the page small enough to read.
_LONGEST_BAR = 96  # In percent of its cell's width, which leaves a margin.


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return "" if value is None or value is pd.NA else str(value)
    number = float(value)
    if np.isnan(number):
        return ""
    if abs(number) >= 1000 or number % 1 == 0:
        return f"{number:,.0f}"
    return f"{number:.1f}" if abs(number) >= 100 else f"{number:.3f}"


@dataclass
class Section:
    """A titled run of items."""

    title: str
    items: list[tuple[str, Any]] = field(default_factory=list)

    def note(self, text: str) -> "Section":
        self.items.append(("note", text))
        return self

    def heading(self, text: str) -> "Section":
        self.items.append(("heading", text))
        return self

    def table(self, frame: pd.DataFrame) -> "Section":
        if not isinstance(frame.index, pd.RangeIndex):
            names = [name or " " * (at + 1) for at, name in enumerate(frame.index.names)]
            frame = frame.reset_index(allow_duplicates=True, names=names)
        if len(frame) > _MOST_ROWS:
            self.note(f"The first {_MOST_ROWS} of {len(frame):,} rows.")
        rows = [[_cell(value) for value in row] for row in frame[:_MOST_ROWS].to_numpy(object)]
        headers = [str(name).replace("_", " ") for name in frame.columns]
        is_text = [kind.kind not in "iufb" for kind in frame.dtypes]
        self.items.append(("table", {"headers": headers, "rows": rows, "is_text": is_text}))
        return self

    def figure(self, figure: Figure) -> "Section":
        drawn = io.BytesIO()
        with plt.rc_context({"svg.hashsalt": "lpscore"}):
            figure.savefig(drawn, format="svg", metadata={"Date": None})
        plt.close(figure)
        self.items.append(("image", base64.b64encode(drawn.getvalue()).decode()))
        return self

    def bins(self, c: Characteristic, table: pd.DataFrame) -> "Section":
        """A characteristic's table, with bars for its counts, bad rate and WoE."""
        details = [f"IV {table.iv.sum():.3f}"] if c.goods else []
        details.append(
            "refuses unseen values" if c.unseen is None else f"unseen values score {c.unseen:g}"
        )
        if reason := " ".join(filter(None, (c.reason_code, c.reason))):
            details.append(f"reason: {reason}")
        known = table[["goods", "bads", "count", "bad_rate", "woe"]].astype(float).fillna(0)
        most_rows = known["count"].max() or 1
        woe = _LONGEST_BAR / 2 * known.woe / (known.woe.abs().max() or 1)
        shown = table.assign(
            points=table.points.map("{:g}".format),
            rows=table["count"].round().map(_cell),
            bad_rate=["" if pd.isna(rate) else f"{rate:.1%}" for rate in table.bad_rate],
            woe=["" if pd.isna(value) else f"{value:.2f}" for value in table.woe],
            goods=_LONGEST_BAR * known.goods / most_rows,
            bads=_LONGEST_BAR * known.bads / most_rows,
            rate=_LONGEST_BAR * known.bad_rate / (known.bad_rate.max() or 1),
            left=50 + np.minimum(woe, 0),
            width=woe.abs(),
        )
        rows = list(shown.round(1).itertuples())
        self.items.append(("bins", {"name": c.name, "detail": "; ".join(details), "rows": rows}))
        return self


def write_page(
    path: str | os.PathLike[str], title: str, lead: str, sections: list[Section]
) -> None:
    """Write the page whole or not at all."""
    source = files("lpscore.reporting").joinpath("page.html").read_text("utf-8")
    template = Environment(autoescape=True, trim_blocks=True).from_string(source)
    page = template.render(title=title, lead=lead, sections=sections)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
