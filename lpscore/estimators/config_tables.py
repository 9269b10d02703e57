"""An estimator as the tables of a TOML file: the reverse of `config.py`."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.data.values import Marker
from lpscore.errors import DataError
from lpscore.estimators.config import OBJECTIVES
from lpscore.estimators.record import changed_settings, fields_of
from lpscore.model.outcome_forms import AtApproval
from lpscore.model.rules import outcomes, ranges, relations, selection, shapes
from lpscore.model.rules.base import Rule

type Table = dict[str, Any]

# For most rules: the function that makes one, and its name for the field `limit`.
_FUNCTIONS: dict[type[Rule], tuple[str, str]] = {
    relations.Reference: ("reference", ""),
    relations.NearIncumbent: ("near", "limit"),
    shapes.Order: ("order", "gap"),
    shapes.LeastGap: ("min_gap", "gap"),
    ranges.Span: ("span", "limit"),
    ranges.PointsRange: ("points_range", ""),
    ranges.ScoreRange: ("score_range", ""),
    ranges.RangeShare: ("max_share", "share"),
    selection.Forbid: ("forbid", ""),
    selection.AtMost: ("at_most", "limit"),
    selection.AtLeast: ("at_least", "limit"),
    selection.Needs: ("needs", ""),
    selection.Budget: ("budget", "limit"),
    selection.AttributeCap: ("max_attributes", "limit"),
    outcomes.CatchBads: ("catch_bads", "share"),
    outcomes.Approve: ("approve", "share"),
    outcomes.AcceptedBadRate: ("accepted_bad_rate", "rate"),
    outcomes.ApprovedMean: ("approved_mean", "limit"),
    outcomes.ApprovalRatio: ("approval_ratio", "ratio"),
    outcomes.MeanGap: ("mean_score_gap", "limit"),
    outcomes.StandardGap: ("mean_score_gap", "limit"),
    shapes.Shape: ("", ""),
    relations.Relation: ("linear", "limit"),
}
_SENSES = {"<=": "at_most", ">=": "at_least", "==": "equals"}


def is_built_in(rule: Rule) -> bool:
    return type(rule) in _FUNCTIONS


def rule_table(rule: Rule, name_card: Callable[[Scorecard], str]) -> Table:
    """One of `[[rules]]`. `name_card` says what a card is called."""
    if not is_built_in(rule):
        raise DataError(f"The rule '{rule}' is of a class of your own, which no file can hold.")
    function, limit = _FUNCTIONS[type(rule)]
    table: Table = {"rule": function} | {
        limit if own.name == "limit" else own.name: getattr(rule, own.name) for own in fields(rule)
    }
    match rule:
        case shapes.Shape():
            table["rule"] = table.pop("shape")
        case selection.AtMost(columns=None):
            table["rule"] = "max_characteristics"
        case selection.AtLeast() if rule.limit == len(rule.columns):
            table |= {"rule": "require", "limit": None}
        case selection.AttributeCap():
            table["rule"] = "max_total_attributes" if table.pop("in_all") else function
            table["column"] = (table.pop("columns") or [None])[0]
        case selection.Budget():
            table["costs"] = dict(rule.costs)
        case outcomes.ApprovedMean():
            table["at_least" if table.pop("way") > 0 else "at_most"] = table.pop("limit")
        case outcomes.StandardGap():
            table["unit"] = "sd"
        case relations.NearIncumbent():
            table["card"] = name_card(rule.card)
        case relations.Relation():
            named = [term for term in rule.terms if term[1] is not None]
            table["terms"] = [{"column": c, "value": v, "times": times} for times, c, v in named]
            table["base"] = sum(times for times, c, _ in rule.terms if c is None) or None
            table[_SENSES[table.pop("sense")]] = table.pop("limit")
    return dict(plain(table))


def model_tables(model: Any, name_card: Callable[[Scorecard], str]) -> Table:
    """What differs from the defaults. The binner's `given` and the bad label are left out."""
    table = changed_settings(model) | {"bad_label": None}
    if model.binner is not None:
        table["binner"] = changed_settings(model.binner) | {"given": None, "bad_label": None}
    if isinstance(model.scale, Scale):
        table["scale"] = fields_of(model.scale)
    if model.objective is not None:
        kinds = {kind: name for name, kind in OBJECTIVES.items()}
        if type(model.objective) not in kinds:
            raise DataError("The objective is of a class of your own, which no file can hold.")
        table["objective"] = {"type": kinds[type(model.objective)], **fields_of(model.objective)}
    table["start"] = model.start and name_card(model.start)
    table["rules"] = [rule_table(rule, name_card) for rule in model.rules or ()] or None
    return dict(plain(table | ({"step": "none"} if model.step is None else {})))


def plain(value: Any) -> Any:
    """With only what TOML and JSON can spell. A key whose value is None is left out."""
    if isinstance(value, Marker):
        return {value.name.lower(): True}
    if isinstance(value, AtApproval):
        return {"at_approval": value.share}
    if isinstance(value, Mapping):
        return {str(key): plain(own) for key, own in value.items() if own is not None}
    if pd.api.types.is_list_like(value):
        return [plain(own) for own in value]
    return value.item() if isinstance(value, np.generic) else value
