"""The validation report."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lpscore.audit.baseline import logistic_baselines
from lpscore.audit.evidence import Evidence
from lpscore.audit.findings import findings_of, tally_in_words
from lpscore.audit.limits import limits_table
from lpscore.audit.scored import Samples
from lpscore.card.scorecard import Scorecard
from lpscore.data.weights import meaning_of
from lpscore.errors import DataError
from lpscore.evaluation.scores import needed_card
from lpscore.reporting import history, measured, validation
from lpscore.reporting.documents import write_document
from lpscore.reporting.sections import Bars, Section
from lpscore.reporting.shares import share_sections


def report(
    card: Any,
    path: str | os.PathLike[str],
    samples: Samples | None = None,
    *,
    title: str = "Scorecard report",
    period: str | None = None,
    sections: Mapping[str, Any] | None = None,
    weights: str | None = None,
) -> None:
    """Write a card's validation report, as a self-contained HTML page or an Excel workbook.

    It opens with a summary and the findings of `review`, and then shows the card. With samples
    it goes on to the ranking beside a logistic regression's, each characteristic and attribute,
    the calibration, cutoffs and stability. It ends with how the card was made. A card for a share
    gets its errors, mean shares by attribute, calibration and stability.

    Parameters
    ----------
    card : Scorecard or estimator
        A card, or a fitted estimator that has one.
    path : str or path-like
        The file to write: a workbook if its name ends in .xlsx, and else a page.
    samples : dict of {str: tuple}, optional
        The samples by name, each as `(X, y)` or `(X, y, sample_weight)`. Put the training
        sample first: the logistic baseline is fitted to it, on the card's bins, and stability
        is measured against it. The cutoffs are those of the last sample.
    title : str, default "Scorecard report"
        The report's heading.
    period : str, optional
        A column of dates or periods in the samples, for a section on how the card fares over time.
    sections : dict, optional
        Further sections by title. Each is a DataFrame, a Series, or the result of `evaluate`,
        `validate`, `diff`, `choose_cutoff`, `swap_set`, `infer_rejects` or `rating_grades`.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default an
        estimator's own setting is followed, and anything else means "sampling".

    Examples
    --------
    >>> import lpscore as lp
    >>> import pathlib, tempfile
    >>> X, y = lp.datasets.make_loans(3000)
    >>> samples = {"train": (X[:2000], y[:2000]), "test": (X[2000:], y[2000:])}
    >>> card = lp.LPScorecard().fit(*samples["train"]).card_
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "report.html")
    ...     lp.report(card, path, samples, title="Personal loans")
    ...     "Personal loans" in path.read_text("utf-8")
    True
    """
    extras = [_extra(name, result) for name, result in (sections or {}).items()]
    if (own := needed_card(card)).outcome == "share":
        if period is not None:
            raise DataError("The report on a share has no periods. Give each as a sample.")
        meaning = meaning_of(weights, card)
        write_document(path, title, share_sections(own, samples or {}, meaning, extras))
        return
    evidence = Evidence.of(card, samples, weights)
    write_document(path, title, report_sections(evidence, findings_of(evidence), period, extras))


def report_sections(
    evidence: Evidence, findings: pd.DataFrame, period: str | None, extras: Sequence[Section]
) -> list[Section]:
    card = evidence.card
    limits = Section("Limits").note("What makes a finding serious, and what makes it a warning.")
    sections = [
        _summary(evidence, findings, extras),
        _findings(findings),
        _points(card),
        *(_measured(evidence, period) if evidence.samples else ()),
        *extras,
        limits.table(limits_table()),
        history.how_it_was_made(card),
        history.rules_and_solver(card),
    ]
    return [section for section in sections if section.items]


def _summary(evidence: Evidence, findings: pd.DataFrame, extras: Sequence[Section]) -> Section:
    section = Section("Summary").lead(f"{evidence.card.heading()}.")
    verdict = f"The review has {tally_in_words(findings)}."
    if len(serious := findings[findings.severity == "serious"]):
        verdict += f" Settle these before the card is used: {', '.join(serious.kind.unique())}."
    section.lead(verdict)
    for headline in (line for extra in extras for line in extra.headlines):
        section.lead(headline)
    history.note_edits(section, evidence.card)
    return (
        section.table(measured.headlines(evidence), decimals={"bads": 0})
        if evidence.samples
        else section
    )


def _findings(findings: pd.DataFrame) -> Section:
    section = Section("Findings")
    if findings.empty:
        return section.lead("There are none. The section Limits lists what was looked for.")
    about = findings.characteristic.replace("", "the whole card")
    return section.table(findings.assign(characteristic=about), findings.severity == "serious")


def _points(card: Scorecard) -> Section:
    section = Section("The card").note(
        f"A score is the base of {card.base:g} plus the points of the applicant's attributes, and "
        "higher is safer. An interval holds its lower end and not its upper one. Any counts are "
        "from the card's fit."
    )
    for name, table in card.table().groupby("characteristic", sort=False):
        c = card[str(name)]
        details = [f"IV {table.iv.sum():.3f}"] if c.goods and c.bins.idle is None else []
        details.append(
            "refuses unseen values" if c.unseen is None else f"unseen values score {c.unseen:g}"
        )
        if reason := " ".join(filter(None, (c.reason_code, c.reason))):
            details.append(f"reason: {reason}")
        section.add(Bars(c.name, "; ".join(details), table.reset_index(drop=True)))
        if c.attribute_reasons or c.attribute_codes:
            wording = {"code": c.attribute_codes, "reason": c.attribute_reasons}
            own = pd.DataFrame(
                {key: each for key, each in wording.items() if each}, c.bins.labels()
            )
            section.table(own.dropna(how="all").rename_axis("attribute"))
    return section


def _measured(evidence: Evidence, period: str | None) -> list[Section]:
    first, last = evidence.samples[0], evidence.samples[-1]
    sections = [measured.performance(evidence, logistic_baselines(evidence))]
    if evidence.card.characteristics:
        before, samples = evidence.attributes[first], evidence.later or [first]
        sections.append(validation.characteristics(evidence))
        sections.append(validation.attributes(evidence, first.name, before, samples))
    sections.append(measured.calibration(evidence))
    if period is not None:
        sections.append(measured.by_period(evidence, period))
    return [
        *sections,
        measured.stability(evidence),
        measured.cutoffs(last.name, last.evaluation.counts),
    ]


def _extra(title: str, result: Any) -> Section:
    section = Section(title)
    if isinstance(result, pd.DataFrame | pd.Series):
        return section.table(pd.DataFrame(result))
    if not hasattr(result, "summary"):
        raise DataError(
            f"The section {title!r} must be a frame or one of lpscore's results; got "
            f"{type(result).__name__}."
        )
    if note := getattr(result, "note", None):
        section.note(note)
    section.table(result.summary())
    return section.add(result.plot()) if hasattr(result, "plot") else section
