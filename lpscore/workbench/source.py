"""The rows that a workbench works on, and how a script or a project file gets the same rows."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from lpscore.checks import check_number
from lpscore.data.frames import NEEDS_MEMORY, as_frame, beside, is_dask, name_key
from lpscore.data.sample import Sample, read_sample
from lpscore.data.values import label_of
from lpscore.errors import DataError
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.evaluation.folds import bad_label_of
from lpscore.lifecycle.samples import held_out
from lpscore.memo import Remembers
from lpscore.project.project_file import Project
from lpscore.project.sampling import HOLD_OUT, TRAINING

type Rows = tuple[pd.DataFrame, Any, Any]
_HASHED_ROWS = 2000


@dataclass(frozen=True)
class Source(Remembers):
    """`samples` start with the training rows, and cards are judged on the last.

    They are a `project`'s, or the `whole` of a table divided by the share `hold_out`, or as given.
    """

    samples: dict[str, Rows]
    bad_label: Any
    meaning: str
    project: Project | None = None
    whole: Rows | None = None
    hold_out: float | None = None

    @classmethod
    def of_project(cls, project: Project) -> Self:
        model = project.model
        return cls(project.drawn().samples, model.bad_label, model.weights, project)

    @classmethod
    def of_table(cls, model: LPScorecard, X: Any, y: Any, weights: Any, hold_out: Any) -> Self:
        if is_dask(X):
            raise DataError(NEEDS_MEMORY)
        whole, label = _checked(X, y, weights), bad_label_of(model)
        if isinstance(hold_out, tuple | list):
            samples = {TRAINING: whole, HOLD_OUT: _checked(*hold_out)}
            return cls(samples, label, model.weights)
        check_number("hold_out, unless it is a sample,", hold_out, 0.01, 0.9)
        is_held = held_out(whole[1], hold_out, bad_label=label)
        samples = {
            name: (whole[0][rows], whole[1][rows], None if weights is None else whole[2][rows])
            for name, rows in ((TRAINING, ~is_held), (HOLD_OUT, is_held))
        }
        return cls(samples, label, model.weights, whole=whole, hold_out=hold_out)

    def training(self, model: LPScorecard) -> Rows:
        """Of the columns that a project keeps apart, a fit sees those that its rules read."""
        X, y, weights = self.samples[TRAINING]
        return replace(self.project, model=model).for_the_fit(X) if self.project else X, y, weights

    @property
    def test_name(self) -> str:
        return list(self.samples)[-1]

    @cached_property
    def train(self) -> Sample:
        return read_sample(*self.samples[TRAINING], self.bad_label, self.meaning)

    @cached_property
    def test(self) -> Sample:
        return read_sample(*self.samples[self.test_name], self.bad_label, self.meaning)

    @property
    def fingerprint(self) -> str:
        """It tells one table from another, and does not change with a library's release."""
        frame = self.train.frame
        some = frame.iloc[:: max(len(frame) // _HASHED_ROWS, 1), :50].to_csv(index=False)
        counts = list(frame.columns), self.train.class_rows, round(self.train.total, 3)
        return hashlib.sha256(repr((counts, some)).encode()).hexdigest()

    def project_tables(self, folder: Path) -> dict[str, Any]:
        """All of a project file but the fit's settings. A table's rows are written beside it."""
        if self.project:
            tables = self.project.as_written
            data = tables["data"] | {"file": self.project.data_path.resolve().as_posix()}
            output = tables.get("output", {}) | {"folder": "output"}
            return tables | {"data": data, "output": output}
        parts = [self.whole] if self.whole else list(self.samples.values())
        columns = parts[0][0].columns
        target, weight, period = (
            _unused(name, columns) for name in ("outcome", "weight", "period")
        )
        data = {"file": "data.parquet", "target": target, "bad": label_of(self.train.bad_label)}
        frames = []
        for at, (X, y, weights) in enumerate(parts, start=1):
            added = {target: y.array, weight: 1 if weights is None else weights.array, period: at}
            frames.append(X.reindex(columns=columns).assign(**added))
        frame = pd.concat(frames)
        split: dict[str, Any] = {"date": period, "out_of_time_from": 2}
        if self.whole:
            frame, split = frame.drop(columns=period), {"hold_out": self.hold_out}
        if all(weights is None for *_, weights in parts):
            frame = frame.drop(columns=weight)
        else:
            data["weight"] = weight
        # Parquet needs one type in a column, and lpscore reads a value and its text alike.
        mixed = [str(name) for name in frame if frame[name].dtype == object]
        texts = {name: frame[name].map(label_of, na_action="ignore") for name in mixed}
        frame.assign(**texts).to_parquet(folder / data["file"], index=False)
        return {"data": data, "split": split}


def _checked(X: Any, y: Any, weights: Any = None) -> Rows:
    frame = as_frame(X)
    y, weights = (
        None if own is None else beside(X, len(frame), own, name).set_axis(frame.index)
        for own, name in ((y, "y"), (weights, "sample_weight"))
    )
    return frame, y, weights


def _unused(name: str, columns: Iterable[str]) -> str:
    taken = set(map(name_key, columns))
    while name in taken:
        name += "_"
    return name
