"""Plots of ranking, calibration and frontiers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lpscore.arrays import Floats
from lpscore.checks import check_choice
from lpscore.evaluation.metrics import Z_95, Evaluation
from lpscore.reporting.figures import BAD, FAINT, GOOD, INK, label, panels, plain

Results = Mapping[str, Evaluation]
_MOST_POINTS = 400  # About a curve's width in pixels: more would only enlarge the page.
_BANDS = 10  # Deciles, as in the report's calibration tables.


def _curves(axes: Axes, results: Results, against_all: bool) -> None:
    axes.plot([0, 1], [0, 1], ":", color=FAINT)
    for name, result in results.items():
        counts = result.counts.coarsened(_MOST_POINTS)
        across = counts.rows.cumsum() / counts.total if against_all else counts.goods_up_to
        figure = f"Gini {result.gini:.3f}" if against_all else f"AUC {result.auc:.3f}"
        legend = f"{plain(name)} {figure}".strip()
        axes.plot(np.append(0, across), np.append(0, counts.bads_up_to), label=legend)
    title, whom = ("CAP", "all") if against_all else ("ROC", "goods")
    label(axes, title, f"share of {whom} declined", "share of bads declined")


def _ks(axes: Axes, results: Results) -> None:
    result = next(iter(results.values()))
    counts = result.counts.coarsened(_MOST_POINTS)
    axes.step(counts.scores, counts.bads_up_to, where="post", color=BAD, label="bads")
    axes.step(counts.scores, counts.goods_up_to, where="post", color=GOOD, label="goods")
    at = counts.ks_at
    ends = counts.goods_up_to[at], counts.bads_up_to[at]
    axes.vlines(counts.scores[at], *ends, color=INK, label=f"KS {result.ks:.3f}")
    label(axes, "KS", "score", "share at or below")


def _scores(axes: Axes, results: Results) -> None:
    counts = next(iter(results.values())).counts
    # A whole number of the card's steps in each bar, or the bars would alternate in height.
    spread = float(np.ptp(counts.scores)) or 1.0
    step = np.diff(counts.scores.astype(float)).min(initial=spread)
    width = step * np.ceil(spread / 35 / step)  # About 35 bars fit a panel.
    edges = np.arange(counts.scores[0] - step / 2, counts.scores[-1] + spread / 10 + step, width)
    for name, weights, colour in (("bads", counts.bads, BAD), ("goods", counts.goods, GOOD)):
        shares, _ = np.histogram(counts.scores, edges.tolist(), weights=weights / weights.sum())
        axes.stairs(shares, edges, fill=True, alpha=0.6, color=colour, label=name)
    label(axes, "Scores", "score", "share of the class")


def _calibration(axes: Axes, results: Results) -> None:
    axes.axline((0, 0), slope=1, linestyle=":", color=FAINT)
    for name, result in results.items():
        if result.scale is not None:
            bands = result.bands(_BANDS)
            rates = bands.bad_rate.to_numpy()
            observations = bands["count"] / result.counts.band_effects(_BANDS, rates)
            reach = Z_95 * np.sqrt(rates * (1 - rates) / observations)
            axes.errorbar(bands.predicted, rates, reach, fmt="o", markersize=4, label=plain(name))
    label(axes, "Calibration", "predicted bad rate", "observed bad rate")


_KINDS: dict[str, Callable[[Axes, Results], None]] = {
    "roc": lambda axes, results: _curves(axes, results, against_all=False),
    "cap": lambda axes, results: _curves(axes, results, against_all=True),
    "ks": _ks,
    "scores": _scores,
    "calibration": _calibration,
}


def plot_performance(results: Results, kinds: Sequence[str] = ()) -> Figure:
    """A panel of each kind. KS and the score distributions show the first result only."""
    for kind in kinds:
        check_choice("The kind of plot", kind, _KINDS)
    scaled = any(result.scale for result in results.values())
    kinds = kinds or [kind for kind in _KINDS if scaled or kind != "calibration"]
    figure, every = panels(len(kinds), 2 if len(kinds) == 4 else 3)
    for kind, axes in zip(kinds, every, strict=True):
        _KINDS[kind](axes, results)
    return figure


def plot_frontier(table: pd.DataFrame, x: str = "attributes", y: str = "gini") -> Figure:
    """Plot the results of a sweep, to show what a smaller card gives up.

    Each setting that could be fitted is a point. A line joins those that beat every setting
    with a smaller `x`, and each of these is labelled with its values.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of `sweep`.
    x : str, default "attributes"
        The column for the horizontal axis, in which less is better.
    y : str, default "gini"
        The column for the vertical axis, in which more is better. "gini" is drawn with its
        intervals.

    Returns
    -------
    matplotlib.figure.Figure
        One panel.
    """
    figure, (axes,) = panels(1, 1, 6.5, 4.2)
    fitted = table[table.status == "ok"].sort_values([x, y], ascending=[True, False])
    reach = [fitted[y] - fitted.low, fitted.high - fitted[y]] if y == "gini" else None
    axes.errorbar(fitted[x], fitted[y], reach, fmt="o", color=GOOD, ecolor="#d5d5d5")
    front = fitted[fitted[y] > fitted[y].cummax().shift(fill_value=-np.inf)]
    axes.plot(front[x], front[y], color=INK, linewidth=1)
    settings = list(table.columns[: list(table.columns).index("status")])
    texts = [plain(", ".join(map(str, values))) for values in front[settings].to_numpy(object)]
    for text, across, up in zip(texts, front[x], front[y], strict=True):
        axes.annotate(text, (across, up), xytext=(5, -11), textcoords="offset points", fontsize=8)
    title = plain(f"Frontier over {', '.join(settings)}", 70)
    label(axes, title, plain(x), "cross-validated Gini" if y == "gini" else plain(y))
    return figure


def plot_shares(bands: pd.DataFrame, scores: Floats, shares: Floats, weights: Floats) -> Figure:
    """Mean shares against expected ones, and how the shares of the outer bands are spread."""
    figure, (calibration, spread) = panels(2, 2)
    ends = [min(bands.low.min(), bands.expected_share.min())]
    ends.append(max(bands.high.max(), bands.expected_share.max()))
    calibration.plot(ends, ends, color=FAINT, linestyle=":")
    margins = [bands.mean_share - bands.low, bands.high - bands.mean_share]
    calibration.errorbar(bands.expected_share, bands.mean_share, margins, fmt="o", color=GOOD)
    calibration.yaxis.set_major_formatter(PercentFormatter(1))
    label(calibration, "Calibration", "expected share", "mean share")
    for rows, colour, name in (
        (scores <= bands.highest.iloc[0], BAD, "lowest band"),
        (scores >= bands.lowest.iloc[-1], GOOD, "highest band"),
    ):
        spread.ecdf(shares[rows], weights[rows], color=colour, label=name, compress=True)
    label(spread, "Spread", "share", "rows up to it")
    for axis in (calibration.xaxis, spread.xaxis, spread.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure
