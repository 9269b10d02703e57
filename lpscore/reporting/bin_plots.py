"""Plots of counts, bad rate and WoE."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import PercentFormatter

from lpscore.errors import DataError
from lpscore.reporting.figures import BAD, FAINT, GOOD, INK, plain

MOST_PLOTTED = 60  # Each takes two or three inches, so more make an unwieldy image.


def plot_bins(table: pd.DataFrame) -> Figure:
    """Three panels for each characteristic in a binner's or a card's table."""
    groups = table.groupby("characteristic", sort=False) if len(table) else ()
    blocks = [block for _, block in groups]
    if not 0 < len(blocks) <= MOST_PLOTTED:
        raise DataError(
            f"A plot holds 1 to {MOST_PLOTTED} characteristics; got {len(blocks)}. Name a column."
        )
    heights = [0.95 + 0.2 * len(block) for block in blocks]
    figure = plt.figure(figsize=(9, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(blocks), 1, height_ratios=heights, squeeze=False).ravel()
    for part, block in zip(parts, blocks, strict=True):
        _draw(part, block)
    return figure


def _draw(part: SubFigure, block: pd.DataFrame) -> None:
    counts, rates, woe = part.subplots(1, 3, sharey=True)
    at = np.arange(len(block))
    title = f"{plain(block.characteristic.iloc[0], 70)}  (IV {block.iv.sum():.3f})"
    part.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold")
    counts.barh(at, block.goods, color=GOOD)
    counts.barh(at, block.bads, left=block.goods, color=BAD)
    counts.set_yticks(at, [plain(text, 28) for text in block.attribute], fontsize=8)
    counts.invert_yaxis()
    rates.axvline(block.bads.sum() / block["count"].sum(), color=FAINT, linestyle=":")
    rates.plot(block.bad_rate, at, "o", color=BAD, markersize=5)
    rates.set_xlim(left=0)
    rates.xaxis.set_major_formatter(PercentFormatter(1))
    woe.barh(at, block.woe, color=np.where(block.woe >= 0, GOOD, BAD))
    woe.axvline(0, color=INK, linewidth=0.6)
    for axes, name in ((counts, "goods and bads"), (rates, "bad rate"), (woe, "WoE")):
        axes.set_xlabel(name, fontsize=8)
        axes.tick_params(axis="x", labelsize=8)
        axes.locator_params(axis="x", nbins=5)
        axes.spines[["top", "right"]].set_visible(False)
