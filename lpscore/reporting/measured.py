"""The report's sections on the whole score, in each sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lpscore.audit import limits
from lpscore.audit.evidence import Evidence
from lpscore.audit.scored import Scored
from lpscore.card.column_bins import NumericBins
from lpscore.evaluation.metrics import Evaluation
from lpscore.evaluation.scores import ScoreCounts
from lpscore.lifecycle.cutoffs import strategy_table
from lpscore.lifecycle.monitoring import PERIOD_MEASURES, period_measures
from lpscore.reporting.lifecycle_plots import plot_periods
from lpscore.reporting.performance_plots import plot_performance
from lpscore.reporting.sections import Section
from lpscore.reporting.validation import MOST_PERIODS, attributes_by_period

STABILITY_NOTE = (
    "PSI is the population stability index, and points is the move in mean points. The threshold "
    "is what chance alone exceeds one time in twenty at these sample sizes."
)


def headlines(evidence: Evidence) -> pd.DataFrame:
    rows = []
    for own in evidence.samples:
        result, whole = own.evaluation, own.evaluation.bands(1).iloc[0]
        row: dict[str, Any] = {"sample": own.name, "rows": float(own.sample.rows)}
        if own.sample.weights is not None:
            row["weight"] = whole["count"]
        row |= {name: whole[name] for name in ("bads", "bad_rate", "predicted") if name in whole}
        row |= {"gini": result.gini, "95% interval": _interval(result), "ks": result.ks}
        if own in evidence.stability:
            row["score_psi"] = evidence.stability[own].psi.iloc[0]
        rows.append(row)
    return pd.DataFrame(rows)


def _interval(result: Evaluation) -> str:
    return "{:.3f} to {:.3f}".format(*result.gini_interval)


def performance(evidence: Evidence, baselines: Mapping[Scored, Evaluation]) -> Section:
    rows = []
    for own in evidence.samples:
        for model, result in (("this card", own.evaluation), ("logistic", baselines[own])):
            row = {"sample": own.name, "model": model, "gini": result.gini}
            row |= {"95% interval": _interval(result), "auc": result.auc, "ks": result.ks}
            losses = {"log loss": result.log_loss, "Brier": result.brier} if result.scale else {}
            rows.append(row | losses)
    section = Section("Performance").note(
        "The benchmark is a logistic regression on the WoE of this card's attributes, fitted to "
        f"{evidence.samples[0].name} without the card's rules."
    )
    section.table(pd.DataFrame(rows), decimals={"log loss": 4, "Brier": 4})
    kinds = ["roc", "scores", "calibration"] if evidence.card.scale else ["roc", "scores"]
    results = {own.name: own.evaluation for own in reversed(evidence.samples)}
    section.note(f"The score distributions are those of {evidence.samples[-1].name}.")
    return section.add(plot_performance(results, kinds))


def calibration(evidence: Evidence) -> Section:
    first = evidence.samples[0]
    edges = first.evaluation.bands().lowest.to_numpy(float)[1:]
    bins = NumericBins(name="score", edges=tuple(edges.tolist()))
    section = Section("Calibration").note(
        f"The bands are tenths of {first.name}, and the same in every sample. The p value is a "
        f"two-sided binomial test of the predicted bad rate, and those under {limits.LIKELY} are "
        "marked."
    )
    for own in evidence.samples:
        result, bands = own.evaluation, own.evaluation.bands(edges=edges)
        text = (
            f"The odds {'rise' if bands.bad_rate.is_monotonic_decreasing else 'do not always rise'}"
            f" from band to band, and double every {result.pdo:.3g} points."
        )
        if result.scale:
            statistic, p = result.hosmer_lemeshow(in_sample=own is first)
            text += f" Hosmer-Lemeshow, on the sample's own tenths: {statistic:.1f}, p = {p:.3f}."
        bands.insert(3, "share", bands["count"] / result.counts.total)
        bands.index = pd.Index(bins.assign_numbers(bands.lowest.to_numpy(float)))
        bands = bands.drop(columns=["lowest", "highest"]).reindex(range(bins.regular))
        bands.index = pd.Index(bins.labels()[: bins.regular], name="score")
        marked = bands.p_value < limits.LIKELY if result.scale else None
        section.heading(own.name).note(text).table(bands, marked, {"count": 0, "bads": 0})
    return section


def by_period(evidence: Evidence, column: str) -> Section:
    most = max(MOST_PERIODS // len(evidence.samples), 2)
    periods = {own.name: own.by_period(column, most) for own in evidence.samples}
    rows = {
        (name, part.name): period_measures(part.evaluation)
        for name, parts in periods.items()
        for part in parts
    }
    table = pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["sample", "period"]))
    table = table.reindex(columns=PERIOD_MEASURES)
    section = Section("By period")
    section.note(f"By {column}, with neighbouring periods pooled where there are many.")
    add_periods(section, table)
    if evidence.card.characteristics:
        attributes_by_period(section, periods)
    return section


def add_periods(section: Section, table: pd.DataFrame) -> Section:
    """The plot and the table of `performance_by_period`."""
    section.add(plot_periods(table)).note(
        "Gini has a 95% interval from low to high, and PDO is the points that doubled the odds. "
        f"The p value is a binomial test of the predicted bad rate, marked under {limits.LIKELY}. "
        "HL is the Hosmer-Lemeshow test, by tenths of the score."
    )
    shown = table.rename(columns={"calibration_p": "HL_p_value"})
    return section.table(shown, table.p_value < limits.LIKELY, {"count": 0})


def cutoffs(name: str, counts: ScoreCounts) -> Section:
    strategy = strategy_table(counts)
    tenths = np.linspace(0.1, 1, 10)[:, None]
    picks = np.unique(np.abs(strategy.approval_rate.to_numpy() - tenths).argmin(axis=1))
    section = Section("Cutoffs").note(
        f"In {name}, if scores at or above the cutoff are approved. The bad rate is that of the "
        "approved, and recall is the share of the bads that are declined."
    )
    shown = strategy.iloc[picks].rename(columns={"bads_approved": "bads"})
    return section.table(shown.reset_index(drop=True))


def stability(evidence: Evidence) -> Section:
    section = Section("Stability")
    if evidence.later:
        section.note(f"{STABILITY_NOTE} An alert needs a PSI over both that and {limits.PSI[0]}.")
    for own, indices in evidence.stability.items():
        section.heading(f"{own.name} against {evidence.samples[0].name}")
        section.table(indices, indices.alert, {"points": 1})
    return section
