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
    counts, rates, effects = part.subplots(1, 3, sharey=True)
    at, title = np.arange(len(block)), plain(block.characteristic.iloc[0], 70)
    if "mean_share" in block:
        rate, effect, names = block.mean_share, block.points, ("rows", "mean share", "points")
        counts.barh(at, block["count"], color=GOOD)
    else:
        rate, effect, names = block.bad_rate, block.woe, ("goods and bads", "bad rate", "WoE")
        title += f"  (IV {block.iv.sum():.3f})"
        counts.barh(at, block.goods, color=GOOD)
        counts.barh(at, block.bads, left=block.goods, color=BAD)
    part.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold")
    counts.set_yticks(at, [plain(text, 28) for text in block.attribute], fontsize=8)
    counts.invert_yaxis()
    rates.axvline((rate * block["count"]).sum() / block["count"].sum(), color=FAINT, linestyle=":")
    rates.plot(rate, at, "o", color=BAD, markersize=5)
    rates.set_xlim(left=0)
    rates.xaxis.set_major_formatter(PercentFormatter(1))
    effects.barh(at, effect, color=np.where(effect >= 0, GOOD, BAD))
    effects.axvline(0, color=INK, linewidth=0.6)
    for axes, name in zip((counts, rates, effects), names, strict=True):
        axes.set_xlabel(name, fontsize=8)
        axes.tick_params(axis="x", labelsize=8)
        axes.locator_params(axis="x", nbins=5)
        axes.spines[["top", "right"]].set_visible(False)
