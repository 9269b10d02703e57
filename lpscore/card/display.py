"""A card's table for people: in a terminal and in a notebook."""

import textwrap
from collections.abc import Callable, Collection
from html import escape

import pandas as pd

from lpscore.card.master_scale import MasterScale
from lpscore.data.values import number_text

# In characters: a printed label wraps at the first, and is cut short at the second.
_LABEL_WIDTH = 44
_LONGEST_LABEL = 400
_FORMATS: dict[str, tuple[str, Callable[[float], str]]] = {
    "points": ("points", "{:g}".format),
    "count": ("count", "{:,.0f}".format),
    "bad_rate": ("bad rate", "{:.1%}".format),
    "mean_share": ("mean", "{:.1%}".format),
    "woe": ("WoE", "{:.2f}".format),
}


def counted(count: int, noun: str) -> str:
    """The count with its noun, which is plural unless the count is 1."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _cells(table: pd.DataFrame) -> tuple[list[str], dict[str, list[list[str]]]]:
    """The headers, and each characteristic's rows as text."""
    shown = [name for name in _FORMATS if name in table and table[name].notna().any()]
    blocks: dict[str, list[list[str]]] = {}
    for row in table.to_dict("records"):
        label = row["attribute"]
        if len(label) > _LONGEST_LABEL:
            label = f"{label[:_LONGEST_LABEL]}... (the rest is in table())"
        numbers = ["" if pd.isna(row[name]) else _FORMATS[name][1](row[name]) for name in shown]
        blocks.setdefault(row["characteristic"], []).append([label, *numbers])
    return [_FORMATS[name][0] for name in shown], blocks


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def as_text(heading: str, table: pd.DataFrame, single: Collection[str] = ()) -> str:
    """The table in aligned columns. Of each `single` block, only the last row is printed."""
    headers, blocks = _cells(table)
    longest = max((len(row[0]) for rows in blocks.values() for row in rows), default=0)
    longest = max([longest, *map(len, single)])
    width = min(max(longest, 12), _LABEL_WIDTH)

    def line(label: str, numbers: list[str]) -> str:
        return (f"  {label:<{width}}" + "".join(f" {number:>9}" for number in numbers)).rstrip()

    lines, was_single = [heading, "", line("", headers)], False
    for name, rows in blocks.items():
        if name not in single:
            lines.append(_printable(name))
        elif not was_single:
            lines.append("and if")
        if was_single := name in single:
            rows = [[name, *rows[-1][1:]]]
        for label, *numbers in rows:
            first, *rest = textwrap.wrap(_printable(label), width, subsequent_indent="  ")
            lines += [line(first, numbers), *(line(more, []) for more in rest)]
    return "\n".join(lines).rstrip()


def grade_lines(grades: MasterScale) -> list[str]:
    """Each grade with its scores and its default rate."""
    floors = [number_text(floor) for floor in grades.floors]
    last = f"score under {floors[-1]}" if floors else "any score"
    ranges = [*(f"score from {floor}" for floor in floors), last]
    lines = [f"{name}: {own}" for name, own in zip(grades.names, ranges, strict=True)]
    for at, rate in enumerate(grades.default_rates or ()):
        lines[at] += f", default rate {rate:.2%}"
    return lines


def as_sections(heading: str, sections: dict[str, list[str]]) -> str:
    """The sections that have lines, each under its title."""
    lines = [heading, ""]
    for title, own in sections.items():
        lines += [title, *(f"  {_printable(line)}" for line in own)] if own else []
    return "\n".join(lines)


def as_html(heading: str, table: pd.DataFrame) -> str:
    """The table as HTML in which the user's names stay text."""
    headers, blocks = _cells(table)
    left, right = 'style="text-align:left;vertical-align:top"', 'style="text-align:right"'
    head = f"<th {left}>characteristic</th><th {left}>attribute</th>"
    head += "".join(f"<th {right}>{header}</th>" for header in headers)
    body = []
    for name, rows in blocks.items():
        opening = f'<th {left} rowspan="{len(rows)}">{escape(name)}</th>'
        for label, *numbers in rows:
            cells = "".join(f"<td {right}>{number}</td>" for number in numbers)
            body.append(f"<tr>{opening}<td {left}>{escape(label)}</td>{cells}</tr>")
            opening = ""
    return (
        f"<table><caption>{escape(heading)}</caption><thead><tr>{head}</tr></thead>"
        f"<tbody>{''.join(body)}</tbody></table>"
    )
