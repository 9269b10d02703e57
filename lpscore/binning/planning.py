"""From a binner's settings and a fit's rules to a plan for each column."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lpscore.binning.formulas import (
    Formula,
    checked_formulas,
    trend_under,
)
from lpscore.binning.plan import ColumnPlan
from lpscore.binning.special import Special, declared_codes
from lpscore.card.bins import Bins
from lpscore.card.bins_format import bins_of
from lpscore.card.column_bins import valid_range
from lpscore.checks import check_list
from lpscore.data.dask_sample import AnySample
from lpscore.data.frames import check_width, find_name
from lpscore.data.sample import Sample
from lpscore.errors import DataError

# What a fit's rules ask of the bins: for each column, fields of its plan.
Steering = Mapping[str, Mapping[str, Any]]


class Planner:
    """The settings that all binners share."""

    special: Special | None
    fixed: Mapping[str, Sequence[Any]] | None
    given: Sequence[Bins] | None
    crosses: Sequence[tuple[str, str]] | None
    derived: Mapping[str, Formula] | None = None
    categorical: Sequence[str] | None
    numeric: Sequence[str] | None
    valid: Mapping[str, Any] | None
    # What every column's plan starts from.
    _for_all: ClassVar[Mapping[str, Any]] = {}

    def _by_column(self, columns: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Each setting that names columns, as {setting: {column: value}}."""
        kinds = {}
        for kind in ("categorical", "numeric"):
            named = [own] if isinstance(own := getattr(self, kind), str) else own
            named = check_list(kind, named, "columns", np.isscalar)
            kinds[kind] = by_column(kind, dict.fromkeys(named, True), columns)
        limits = by_column("valid", self.valid, columns)
        codes = by_column(
            "special", self.special if isinstance(self.special, Mapping) else None, columns
        )
        return kinds | {
            "special": {name: declared_codes(own, repr(name)) for name, own in codes.items()},
            "fixed": listed_by_column("fixed", self.fixed, columns),
            "valid": {name: valid_range(name, own) for name, own in limits.items()},
        }

    def plans(self, sample: AnySample, steering: Steering) -> list[ColumnPlan]:
        """What to do with each column, and then with each crossed pair.

        :meta private:
        """
        check_width(len(sample.columns))
        found = {name: asked["formula"] for name, asked in steering.items() if "formula" in asked}
        formulas = checked_formulas(self.derived, list(sample.columns)) | found
        columns = [*sample.columns, *formulas]
        settings = self._by_column(columns) | {"formula": formulas}
        given = [bins for asked in steering.values() if (bins := asked.get("given"))]
        given = [*given_list(self.given), *given]
        # Bins that combine columns have a name of their own, which is no column's.
        combined = {bins.name: bins for bins in given if bins.parts != (bins,)}
        plain = {bins.name: bins for bins in given if bins.parts == (bins,)}
        settings["given"] = by_column("given", plain, list(sample.columns)) | combined
        crosses = check_list("crosses", self.crosses, "pairs of columns", _is_pair)
        pairs = [
            by_column("crosses", dict.fromkeys(pair), list(sample.columns)) for pair in crosses
        ]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError(
                f"Each of crosses must be two different columns; got {self.crosses!r}."
            )
        crossed = {" x ".join(pair): tuple(pair) for pair in pairs}
        names = list(dict.fromkeys([*columns, *crossed, *settings["given"]]))
        problem = "A rule names a column that the data lacks:"
        steering = {find_name(name, names, problem): asked for name, asked in steering.items()}
        for_all: dict[str, Any] = {}
        if self.special is not None and not isinstance(self.special, Mapping):
            for_all = {"special": declared_codes(self.special, "all columns"), "for_all": True}
        plans: dict[str, ColumnPlan] = {}
        for name in names:
            said = {key: values[name] for key, values in settings.items() if name in values}
            named = bool(said) or name in steering
            said |= for_all | dict(steering.get(name, {}))
            if said.get("special") == []:
                said["finds_codes"] = False
            if name in formulas and "trend" not in steering.get(name, {}):
                said |= trend_under(formulas[name], steering)
            if name in crossed:
                said["crossed"] = tuple(plans[part] for part in crossed[name])
            own: dict[str, Any] = {
                key: said.pop(key) for key in list(said) if key in ColumnPlan.__annotations__
            }
            plans[name] = ColumnPlan(name=name, named=named, extra=said, **self._for_all, **own)
            if plans[name].is_coded and plans[name].is_numeric:
                raise DataError(f"The settings make {name!r} both numbers and categories.")
        return list(plans.values())

    def plan(self, sample: Sample, name: str) -> ColumnPlan:
        """What to do with one column.

        :meta private:
        """
        plans = {plan.name: plan for plan in self.plans(sample, {})}
        return plans[find_name(name, list(plans), "The data has no column")]


def given_list(given: Any) -> list[Bins]:
    """The setting `given`, of which each entry may be written as in a bins file."""
    listed = check_list("given", given, "bins", lambda own: isinstance(own, Bins | dict))
    return [bins_of(own, "one of given") if isinstance(own, dict) else own for own in listed]


def _is_pair(pair: Any) -> bool:
    return pd.api.types.is_list_like(pair) and all(map(np.isscalar, pair))


def by_column(setting: str, values: Any, columns: Sequence[str]) -> dict[str, Any]:
    """A {column: value} setting under the data's own column names."""
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise ValueError(f"{setting} must be a dict by column name; got {values!r}.")
    problem = f"`{setting}` names a column that the data lacks:"
    return {find_name(name, columns, problem): v for name, v in values.items()}


def listed_by_column(setting: str, values: Any, columns: Sequence[str]) -> dict[str, Any]:
    """A {column: list} setting, in which one value may stand for a list of one."""
    found = by_column(setting, values, columns)
    return {
        name: list(value) if pd.api.types.is_list_like(value) else [value]
        for name, value in found.items()
    }
