"""The report on a card for a share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lpscore.audit.scored import Samples, with_weights
from lpscore.card.scorecard import Scorecard
from lpscore.data.shares import read_shares
from lpscore.evaluation.shares import ShareEvaluation
from lpscore.lifecycle.monitoring import stability
from lpscore.reporting import history
from lpscore.reporting.sections import Section


def share_sections(
    card: Scorecard, samples: Samples, meaning: str, extras: Sequence[Section]
) -> list[Section]:
    given = with_weights(samples)
    measured = {name: ShareEvaluation.of(card, *own, meaning) for name, own in given.items()}
    sections = [
        _summary(card, measured),
        _points(card, given, meaning),
        _calibration(measured),
        _stability(card, given, meaning),
        *extras,
        history.how_it_was_made(card),
        history.rules_and_solver(card),
    ]
    return [section for section in sections if section.items]


def _summary(card: Scorecard, measured: Mapping[str, ShareEvaluation]) -> Section:
    section = Section("Summary").lead(f"{card.heading()}.")
    history.note_edits(section, card)
    if measured:
        table = pd.DataFrame({name: own.summary().value for name, own in measured.items()}).T
        section.table(table, decimals={"count": 0}).note(
            "The mean error is the mean distance between a share and its expected share. The bias "
            "is the mean expected share less the mean share."
        )
    return section


def _points(card: Scorecard, given: Mapping[str, Any], meaning: str) -> Section:
    section = Section("The card").note(
        f"A score is the base of {card.base:g} plus the points of the account's attributes, and a "
        "higher one means a lower share. An interval holds its lower end and not its upper one."
    )
    table = card.table()
    columns = {("", name): table[name] for name in ("characteristic", "attribute", "points")}
    columns |= {("in the fit", name): table[name] for name in ("count", "mean_share")}
    for name, (X, y, sample_weight) in given.items():
        frame, shares, weights = read_shares(X, y, sample_weight, meaning)
        pairs = list(zip(card.characteristics, card.assigned(frame), strict=True))
        counts, sums = (
            np.concatenate([[], *(np.bincount(at, w, c.bins.size + 1)[:-1] for c, at in pairs)])
            for w in (weights.given, weights.given * shares)
        )
        columns[name, "count"] = pd.Series(counts)
        columns[name, "mean_share"] = pd.Series(sums / np.where(counts, counts, np.nan))
    return section.table(pd.DataFrame(columns), decimals={"count": 0}) if len(table) else section


def _calibration(measured: Mapping[str, ShareEvaluation]) -> Section:
    section = Section("Calibration")
    if measured:
        section.note("A band is marked if its expected share is outside the 95% interval.")
    for name, own in measured.items():
        bands = own.bands()
        is_off = ~bands.expected_share.between(bands.low, bands.high)
        bands = bands.rename(columns={"low": "share_from", "high": "share_to"})
        section.heading(name).add(own.plot()).table(bands, is_off, {"count": 0})
    return section


def _stability(card: Scorecard, given: Mapping[str, Any], meaning: str) -> Section:
    section, names = Section("Stability"), list(given)
    for name in names[1:]:
        (before, _, first), (after, _, later) = given[names[0]], given[name]
        indices = stability(card, before, after, first, later, weights=meaning)
        section.heading(f"{name} against {names[0]}").table(indices, indices.alert, {"points": 1})
    return section
