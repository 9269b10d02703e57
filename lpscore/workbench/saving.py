"""The card with its report, script and project file, in a new folder."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from lpscore.card.bins_format import save_bins
from lpscore.card.scorecard import Scorecard
from lpscore.data.atomic import creating_folder
from lpscore.errors import DataError
from lpscore.estimators.config_tables import model_tables
from lpscore.evaluation.scores import quietly_unseen
from lpscore.project.project_file import load_project
from lpscore.project.running import worded_card
from lpscore.project.sampling import TRAINING
from lpscore.reporting.reports import report
from lpscore.workbench.journal import Step
from lpscore.workbench.script import comments, script
from lpscore.workbench.source import Source
from lpscore.workbench.worker import gathering_warnings

type Log = list[dict[str, Any]]


def next_folder(parent: Path) -> Path:
    return next(path for at in count(1) if not (path := parent / f"card-{at}").exists())


def logged_card(step: Step, log: Log, source: Source) -> Scorecard:
    """With the log in its history, and with a project's wording of reasons."""
    assert step.solved is not None
    card = step.solved.card
    card = worded_card(card, source.project.reasons) if source.project else card
    return replace(card, record=json.dumps(card.history | {"workbench": log})) if log else card


def save(folder: Path, step: Step, log: Log, source: Source, with_project: bool) -> Path:
    card, with_project = logged_card(step, log, source), with_project or bool(source.project)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with creating_folder(folder) as scratch, quietly_unseen():

        def file_of(read: Scorecard) -> str:
            name = f"{step.draft.name_card(read).removeprefix('the ').replace(' ', '_')}.json"
            read.save(scratch / name)
            return name

        card.save(scratch / "card.json")
        period = source.project.split.date if source.project else None
        report(card, scratch / "report.html", source.samples, period=period, weights=source.meaning)
        if with_project or is_writable(step):
            text = script(step.draft, log, source, file_of, with_project)
            (scratch / "script.py").write_text(text, encoding="utf-8")
        if with_project:
            _write_project(scratch, step, log, source, model_tables(step.draft.model(), file_of))
    return folder


def is_writable(step: Step) -> bool:
    """Whether the model has no rule or objective of the user's own class."""
    try:
        model_tables(step.draft.model(), str)
    except DataError:
        return False
    return True


def _write_project(
    folder: Path, step: Step, log: Log, source: Source, tables: dict[str, Any]
) -> None:
    import tomli_w

    if step.draft.bins:
        save_bins(list(step.draft.bins.values()), folder / "bins.json")
        tables["binner"]["given"] = "bins.json"
    for ends in tables["binner"].get("valid", {}).values():
        # TOML has no null for an open end.
        ends[:] = [
            own if own is not None else inf
            for own, inf in zip(ends, (-math.inf, math.inf), strict=True)
        ]
    text = tomli_w.dumps(tables | source.project_tables(folder))
    (path := folder / "project.toml").write_text("\n".join([*comments(log), text]), "utf-8")
    assert step.solved is not None
    # A search against the clock need not end alike twice.
    if step.solved.model.time_limit is None:
        project = load_project(path)
        with gathering_warnings():
            again = project.model.fit(*project.samples()[TRAINING]).card_
        if (again.base, again.characteristics) != (
            step.solved.card.base,
            step.solved.card.characteristics,
        ):
            raise DataError(
                "Nothing was saved, as the project file reads the data in a way that gives another "
                "card. Your edits are kept. From a table, save without the project file."
            )
