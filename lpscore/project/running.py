"""The steps of a run: read, fit, decide, review and write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from msgspec.structs import asdict
from sklearn.base import clone

from lpscore import __version__
from lpscore.audit.evidence import Evidence
from lpscore.audit.findings import findings_of
from lpscore.card.policy import Policy
from lpscore.card.scorecard import Scorecard
from lpscore.data.frames import name_key
from lpscore.errors import DataError
from lpscore.estimators.classifier import stop_if_interrupted
from lpscore.estimators.config import reads_card_in
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.evaluation.scores import quietly_unseen
from lpscore.export.files import write_export
from lpscore.lifecycle.cutoffs import choose_cutoff
from lpscore.lifecycle.grades.rating import RatingGrades, rating_grades
from lpscore.progress import Progress
from lpscore.project import checks, outputs, sections, tables
from lpscore.project.project_file import EXPORTS, Project
from lpscore.project.sampling import TRAINING, Drawn
from lpscore.reporting.documents import write_document
from lpscore.reporting.measured import headlines
from lpscore.reporting.reports import report_sections

_REPORTS = "report.html", "report.xlsx"
_REASONS = 4  # In a card's exports. A policy has its own number.


@dataclass(frozen=True, repr=False)
class ProjectRun:
    """What `Project.run` made.

    Attributes
    ----------
    model : LPScorecard
        The fitted estimator.
    card : Scorecard
        Its card, with the reasons' wording.
    grades : RatingGrades or None
        The grades, if the project has them.
    policy : Policy or None
        The policy, if the project has one.
    summary : pandas.DataFrame
        Each sample's size, bad rate and ranking.
    findings : pandas.DataFrame
        As from `review`.
    files : list of pathlib.Path
        The files that were written.
    """

    model: LPScorecard
    card: Scorecard
    grades: RatingGrades | None
    policy: Policy | None
    summary: pd.DataFrame
    findings: pd.DataFrame
    files: list[Path]


def run_project(project: Project, progress: Progress) -> ProjectRun:
    _check_output(project)
    record = {
        "lpscore": __version__,
        "name": project.path.name,
        "project": outputs.digest(project.path),
    }
    progress(f"Reading {project.data_path}")
    drawn = project.drawn()
    _check_query_names(project, drawn)
    record["data"] = outputs.digest(project.data_path)
    model = _fitted(project, drawn, progress)
    card = worded_card(model.card_, project.reasons)
    progress("Reviewing the card")
    # Values that are new in a later sample are a finding, and no cause to stop.
    with quietly_unseen():
        evidence = Evidence.of(card, drawn.samples, model.weights)
        grades = None
        if project.grades is not None:
            training = drawn.samples[TRAINING]
            grades = rating_grades(card, *training, weights=model.weights, **project.grades)
        policy = None if project.policy is None else _policy(project.policy, card, grades, drawn)
        more = [*checks.policy_findings(policy, evidence)] if policy else []
        more += checks.unworded_reasons(card) if project.reasons else []
        findings = findings_of(evidence, more)
        extras = sections.project_sections(project, drawn, evidence, grades, policy, record["data"])
        report = report_sections(evidence, findings, project.split.date, extras)
    progress("Writing the report and the exports")
    writers = _card_writers(project, card, policy)
    writers |= dict.fromkeys(
        _REPORTS, partial(write_document, title=project.output.title, sections=report)
    )
    files = outputs.write_folder(project.folder, writers, record)
    return ProjectRun(model, card, grades, policy, headlines(evidence), findings, files)


def _export_names(project: Project) -> list[str]:
    """PMML cannot hold a policy, so it always has the card."""
    stem = "card" if project.policy is None else "policy"
    names = [f"{'card' if own == 'pmml' else stem}{EXPORTS[own]}" for own in project.output.exports]
    return [*dict.fromkeys(names), *["test_rows.csv"] * bool(names)]


def _check_output(project: Project) -> None:
    saved = ["card.json", *["policy.json"] * (project.policy is not None)]
    outputs.check_folder(
        project.folder, project.path.name, [*saved, *_REPORTS, *_export_names(project)]
    )
    if reads_card_in(project.model, path := project.folder / "card.json"):
        raise DataError(
            f"The run would replace {path}, which has the card that {project.path} reads. Copy it "
            "to another place, and name another folder in [output]."
        )


def _check_query_names(project: Project, drawn: Drawn) -> None:
    """The query gives all of a table's columns before its own, so their names must differ."""
    added = ["score", "unseen", "reason_1"]
    if project.policy:
        added += ["decision", "decided_by", *["grade"] * (project.grades is not None)]
    taken = set(map(name_key, drawn.samples[TRAINING][0].columns))
    for name in added if "sql" in project.output.exports else ():
        if name_key(project.output.prefix + name) in taken:
            raise DataError(
                f"The data has a column {project.output.prefix + name!r}, and so would the query. "
                f'In [output] of {project.path}, give its outputs a prefix, as in prefix = "new_".'
            )


def _fitted(project: Project, drawn: Drawn, progress: Progress) -> LPScorecard:
    model: LPScorecard = clone(project.model)
    X, y, weights = drawn.samples[TRAINING]
    model._fit_binned(model._bin(project.for_the_fit(X), y, weights, progress), progress)
    stop_if_interrupted(model)
    return model


def worded_card(card: Scorecard, reasons: dict[str, Any]) -> Scorecard:
    """Wording may be given for any column, since the fit chooses which are on the card."""
    names = {name_key(name): name for name in card.names}
    on_card = {names[name_key(n)]: own for n, own in reasons.items() if name_key(n) in names}
    try:
        return replace(card.with_reasons(on_card), record=card.record)
    except DataError as error:
        raise DataError(f"In [reasons]: {error}") from None


def _policy(
    table: tables.Policy, card: Scorecard, grades: RatingGrades | None, drawn: Drawn
) -> Policy:
    def cutoff(key: str) -> Any:
        if not isinstance(given := getattr(table, key), tables.Targets):
            return given
        try:
            # The latest sample is the most like the applicants to come.
            return choose_cutoff(card, *[*drawn.samples.values()][-1], **asdict(given)).cutoff
        except ValueError as error:
            raise DataError(f"For {key} in [policy]: {error}") from None

    cutoffs = low, high = cutoff("decline_below"), cutoff("accept_from")
    if high is not None and high < low:
        raise DataError(
            f"In [policy], accept_from comes to a score of {high:g}, which is under the {low:g} of "
            "decline_below. It needs the stricter target."
        )
    return Policy(
        card,
        *cutoffs,
        table.knock_outs,
        grades=None if grades is None else grades.master_scale,
        reasons=table.reasons,
        against=table.against,
        codes=table.codes,
    )


def _card_writers(
    project: Project, card: Scorecard, policy: Policy | None
) -> dict[str, Callable[[Path], object]]:
    writers: dict[str, Callable[[Path], object]] = {"card.json": card.save}
    if policy:
        writers["policy.json"] = policy.save
    output = project.output
    write = partial(
        write_export,
        table=output.table,
        dialect=output.dialect,
        prefix=output.prefix,
        reasons=_REASONS,
    )
    for name in _export_names(project):
        writers[name] = partial(
            write, card if policy is None or name.startswith("card.") else policy
        )
    return writers
