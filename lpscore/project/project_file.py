"""A project file, read and checked."""

from __future__ import annotations

import inspect
import os
from copy import deepcopy
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from lpscore.binning.declared import declared_kinds
from lpscore.card.column_bins import NumericBins
from lpscore.card.knock_outs import KnockOut, check_spelling
from lpscore.card.wording import checked_wording
from lpscore.checks import check_choice
from lpscore.data.columns import as_categories
from lpscore.data.file_options import FileOptions, Reading
from lpscore.data.files import read_file
from lpscore.data.frames import find_column, find_name, name_key
from lpscore.data.schemas import validated
from lpscore.errors import DataError, unknown_name
from lpscore.estimators.config import (
    PROJECT_TABLES,
    call_with,
    model_of,
    reading_toml,
    with_markers,
)
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.export.sql_dialects import DIALECTS
from lpscore.lifecycle.grades.rating import checked_settings, rating_grades
from lpscore.progress import reporting
from lpscore.project import tables
from lpscore.project.outcomes import bad_label, stated_classes
from lpscore.project.sampling import Drawn, draw, with_dates

if TYPE_CHECKING:
    from lpscore.project.running import ProjectRun

# By the name in `exports`, each file's suffix.
EXPORTS = {"sql": ".sql", "python": ".py", "excel": ".xlsx", "pmml": ".pmml"}


@dataclass(frozen=True, repr=False)
class Project:
    """What a project file describes. `load_project` returns this.

    Attributes
    ----------
    path : pathlib.Path
        The project file. The paths in it start from its folder.
    model : LPScorecard
        The estimator, which is not fitted.
    data, exclusions, split, reasons, grades, policy, fairness, output : object
        The file's other tables, checked.
    as_written : dict
        The same tables as the file has them.
    """

    path: Path
    model: LPScorecard
    data: tables.Data
    exclusions: list[KnockOut]
    split: tables.Split
    reasons: dict[str, Any]
    grades: dict[str, Any] | None
    policy: tables.Policy | None
    fairness: tables.Fairness
    output: tables.Output
    as_written: dict[str, Any]

    def samples(self) -> dict[str, tuple[pd.DataFrame, pd.Series[Any], Any]]:
        """Read the data and divide it as a run does, for work of your own with `model`.

        Returns
        -------
        dict
            "training", and "hold-out" and "out-of-time" if the file asks for them. Each is X, the
            outcome, and the weights or None. X has the columns that the fit sees. The outcome has
            two values, of which `model.bad_label` is the bad one.
        """
        samples = self.drawn().samples
        return {
            name: (self.for_the_fit(X), y, weights) for name, (X, y, weights) in samples.items()
        }

    def run(self, verbose: bool = False) -> ProjectRun:
        """Fit and review the card, and write it with its report and exports.

        Parameters
        ----------
        verbose : bool, default False
            Whether to show progress on standard error.

        Returns
        -------
        ProjectRun
            The card, the findings and the files.
        """
        from lpscore.project.running import run_project

        with reporting(verbose) as progress:
            return run_project(self, progress)

    @property
    def data_path(self) -> Path:
        """:meta private:"""
        return self.path.parent / self.data.file

    @property
    def folder(self) -> Path:
        """:meta private:"""
        return self.path.parent / self.output.folder

    @property
    def groups(self) -> list[str]:
        """:meta private:"""
        return list(dict.fromkeys([*self.fairness.groups, *self.fairness.bands]))

    def _columns_used(self) -> dict[str, list[str]]:
        """The columns whose values are needed beside the fit, by where they are named."""
        policy = self.policy or tables.Policy(decline_below=0)
        cutoffs = policy.decline_below, policy.accept_from
        amounts = [getattr(own, key, None) for own in cutoffs for key in ("gain", "loss")]
        named: dict[str, list[Any]] = {
            "[data]": [self.data.target, self.data.weight],
            "[[exclusions]]": [rule.column for rule in self.exclusions],
            "[split]": [self.split.date],
            "[policy]": [*(rule.column for rule in policy.knock_outs), *amounts],
            "[fairness]": self.groups,
            "[[rules]]": self._read_by_rules,
        }
        return {where: [n for n in names if isinstance(n, str)] for where, names in named.items()}

    @property
    def _read_by_rules(self) -> list[str]:
        """Rules on outcomes read these columns, and keep them off the card themselves."""
        return [name for rule in self.model.rules or () for name in rule.protects()]

    def drawn(self) -> Drawn:
        """:meta private:"""
        used = self._columns_used()
        needed = {name_key(name) for names in used.values() for name in names}
        # A column that nothing uses is left as text, so that no fault in it can stop the run.
        idle = [name for name in self.data.drop if name_key(name) not in needed]
        text, numeric = declared_kinds(self.model.binner)
        frame = read_file(
            self.data_path, file_options(self.data), Reading(), [*idle, *text], numeric
        )
        try:
            for where, names in (used | {"[reasons]": list(self.reasons)}).items():
                for name in names:
                    find_name(name, frame.columns, f"In {where}, the data has no column")
            for rule in self.policy.knock_outs if self.policy else ():
                if name_key(rule.column) == name_key(self.data.target):
                    raise DataError(f"The knock-out {rule.name!r} reads the outcome.")
                check_spelling(rule, as_categories(find_column(frame, rule.column)).labels)
            return draw(with_dates(frame, self.split), self.data, self.exclusions, self.split)
        except DataError as error:
            raise DataError(f"Cannot use {self.path}: {error}") from None

    def for_the_fit(self, X: pd.DataFrame) -> pd.DataFrame:
        """:meta private:"""
        named = *self.data.drop, self.split.date or "", *self.groups
        apart = set(map(name_key, named))
        apart -= set(map(name_key, self._read_by_rules))
        return X.drop(columns=[name for name in X.columns if name_key(name) in apart])

    def __repr__(self) -> str:
        return f"<Project {self.path}>"


def file_options(data: tables.Data) -> FileOptions:
    given = {own.name: getattr(data, own.name) for own in fields(FileOptions)}
    given["header"] = None if data.header is True else data.header
    return FileOptions(**given)


def load_project(path: str | os.PathLike[str]) -> Project:
    """Read a project file, which takes a raw data file to a card, its report and its exports.

    Beside all that `load_config` reads, it names the data, the outcome's values, exclusions, the
    split, the reasons' wording, grades, the policy and the output. See docs/projects.md.

    Parameters
    ----------
    path : str or path-like
        The TOML file.

    Returns
    -------
    Project
        Call its `run`. The data is not read until then.

    Raises
    ------
    DataError
        If the file cannot be read, or a setting is unknown, absent or out of range. The message
        names the file and the setting.
    """
    with reading_toml(path) as settings:
        return project_of(Path(path), settings)


def project_of(path: Path, document: dict[str, Any]) -> Project:
    """From the content of a project file at that path."""
    settings = deepcopy(document)
    known = [*PROJECT_TABLES, *inspect.signature(LPScorecard).parameters]
    for name in settings.keys() - known:
        raise unknown_name("It has the unknown key or table", name, known)
    given = {name: with_markers(settings.pop(name)) for name in PROJECT_TABLES if name in settings}
    if "data" not in given:
        raise DataError("It lacks the table [data]. lpscore init writes a file to start from.")
    if not isinstance(model := model_of(settings, path.parent), LPScorecard):
        raise DataError("A project is for good and bad outcomes. For a share, use lpscore fit.")
    project = _project(path, model, given, document)
    _check(project)
    project.model.set_params(bad_label=bad_label(project.data))
    return project


def _knock_outs(listed: Any, where: str) -> list[KnockOut]:
    rules = [
        call_with(KnockOut, f"entry {number} of {where}", table)
        for number, table in enumerate(validated(listed, list[Any], where), 1)
    ]
    names = [rule.name for rule in rules]
    for rule in rules:
        if names.count(rule.name) > 1:
            raise DataError(f"Two entries of {where} are called {rule.name!r}.")
    return rules


def _project(
    path: Path, model: LPScorecard, given: dict[str, Any], document: dict[str, Any]
) -> Project:
    def table(name: str, schema: Any, otherwise: Any) -> Any:
        return validated(given[name], schema, f"[{name}]") if name in given else otherwise

    if policy := table("policy", tables.Policy, None):
        policy.knock_outs = _knock_outs(policy.knock_outs, "[[policy.knock_outs]]")
    return Project(
        path=path,
        model=model,
        data=table("data", tables.Data, None),
        exclusions=_knock_outs(given.get("exclusions", []), "[[exclusions]]"),
        split=table("split", tables.Split, tables.Split()),
        reasons=table("reasons", dict[str, Any], {}),
        grades=table("grades", dict[str, Any], None),
        policy=policy,
        fairness=table("fairness", tables.Fairness, tables.Fairness()),
        output=table("output", tables.Output, tables.Output()),
        as_written={name: document[name] for name in given},
    )


def _check(project: Project) -> None:
    """All that can be found wrong without the data."""
    split, output, policy = project.split, project.output, project.policy
    file_options(project.data)
    stated_classes(project.data)
    if project.model.bad_label is not None or getattr(project.model.binner, "bad_label", None):
        raise DataError("In a project, give bad in [data], and no bad_label.")
    for key in ("since", "out_of_time_from", "before"):
        if split.date is None and getattr(split, key) is not None:
            raise DataError(f"In [split], {key} needs date, the name of a column.")
    if project.groups and policy is None:
        raise DataError("[fairness] needs a [policy], whose cutoff it judges.")
    for name, edges in project.fairness.bands.items():
        NumericBins(name=name, edges=tuple(edges))
    if policy:
        policy.check()
    for name, entry in project.reasons.items():
        checked_wording(name, entry)
    if project.grades is not None:
        _check_grades(project.grades)
    for export in output.exports:
        check_choice("Each of exports in [output]", export, EXPORTS)
    check_choice("dialect in [output]", output.dialect, DIALECTS)


def _check_grades(settings: dict[str, Any]) -> None:
    parameters = inspect.signature(rating_grades).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}
    del defaults["bad_label"], defaults["weights"]
    for name in settings.keys() - defaults.keys():
        raise unknown_name("[grades] has the unknown field", name, defaults)
    try:
        checked_settings(**defaults | settings)
    except (ValueError, TypeError) as error:
        raise DataError(f"In [grades]: {error}") from None
