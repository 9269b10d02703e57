"""The look that all plots share."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

GOOD, BAD, INK, FAINT = "#5b8db8", "#d1603d", "#222222", "#999999"


def panels(
    count: int, columns: int, width: float = 4.6, height: float = 3.4
) -> tuple[Figure, list[Axes]]:
    """A figure with this many panels."""
    columns = max(min(count, columns), 1)
    rows = max(-(-count // columns), 1)
    figure, grid = plt.subplots(
        rows, columns, figsize=(width * columns, height * rows), layout="constrained", squeeze=False
    )
    for spare in grid.ravel()[count:]:
        spare.remove()
    for axes in grid.ravel()[:count]:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, list(grid.ravel()[:count])


def plain(text: Any, longest: int = 40) -> str:
    """A user's text, shortened, and kept from being read as mathematics."""
    text = str(text)
    return (text if len(text) <= longest else f"{text[: longest - 1]}\u2026").replace("$", r"\$")


def label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(title, loc="left", fontsize=11)
    axes.set_xlabel(x)
    axes.set_ylabel(y)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=9)
