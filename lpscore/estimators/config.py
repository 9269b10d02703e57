"""A fit's settings and rules from a TOML file, described in docs/rules.md."""

from __future__ import annotations

import inspect
import io
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import NODEFAULT, defstruct

from lpscore import rules
from lpscore.binning.optimal import OptimalBinner
from lpscore.card.bins import Bins
from lpscore.card.bins_format import load_bins
from lpscore.card.codes import as_marker
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_choice
from lpscore.data.documents import TOO_DEEP, check_nesting, read_at_most
from lpscore.data.schemas import Schema, validated
from lpscore.errors import DataError, unknown_name
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.estimators.share_scorecard import ShareScorecard
from lpscore.limits import MOST_CONFIG_BYTES, MOST_NESTING
from lpscore.model import objectives
from lpscore.model.constraints import check_rule_count
from lpscore.model.rules.relations import Expression

# The parser's time and memory grow with the square of a dotted key's length.
_KEY = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY})[ \t]*+){{{MOST_NESTING}}}")
PROJECT_TABLES = (
    "data",
    "exclusions",
    "split",
    "reasons",
    "grades",
    "policy",
    "fairness",
    "output",
)
_NO_RULES = ("points", "base", "at_approval")
_ESTIMATORS: dict[str, Callable[..., LPScorecard | ShareScorecard]] = {
    "bad": LPScorecard,
    "share": ShareScorecard,
}
OBJECTIVES = {
    "ladder": objectives.Ladder,
    "margin": objectives.Margin,
    "max_error": objectives.MaxError,
    "hybrid": objectives.Hybrid,
    "misclassification": objectives.Misclassification,
    "divergence": objectives.Divergence,
}


def load_config(path: str | os.PathLike[str]) -> LPScorecard | ShareScorecard:
    """Make the estimator that a TOML file describes.

    The file's top-level keys are the arguments of `LPScorecard`. The tables `[binner]`, `[scale]`
    and `[objective]` hold the arguments of those objects, and each `[[rules]]` table names a
    function of `lpscore.rules` in its key `rule`, beside that function's arguments.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    LPScorecard
        An estimator that is not yet fitted.

    Raises
    ------
    DataError
        If the file cannot be read, or a setting is unknown, absent or out of range. The message
        names the file and the setting.
    """
    with reading_toml(path) as settings:
        if tables := [name for name in PROJECT_TABLES if name in settings]:
            raise DataError(
                f"It is a project file, with a table [{tables[0]}]. Use lpscore run, or "
                "load_project, so that all of it is heeded."
            )
        return model_of(settings, Path(path).parent)


@contextmanager
def reading_toml(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Yield a file's content. Any error about it, here or in the block, names the file."""
    try:
        content = io.BytesIO(read_at_most(path, MOST_CONFIG_BYTES))
        text = io.TextIOWrapper(content, "utf-8-sig").read()
        if _DEEP_KEY.search(text):
            raise DataError(TOO_DEEP)
        check_nesting(settings := tomllib.loads(text))
        yield settings
    except RecursionError:
        raise DataError(f"Cannot use {path}: {TOO_DEEP}") from None
    except (ValueError, TypeError, OSError, OverflowError) as error:
        raise DataError(f"Cannot use {path}: {error}") from None


def reads_card_in(model: LPScorecard | ShareScorecard, path: Path) -> bool:
    """Whether the card that is saved there is the model's `start`, or one that a rule names."""
    cards = [model.start, *(getattr(rule, "card", None) for rule in model.rules or ())]
    try:
        return any(cards) and Scorecard.load(path) in cards
    except DataError, OSError:
        return False


def call_with[Value](function: Callable[..., Value], where: str, table: Any) -> Value:
    """Call with a table's entries as arguments. The signature is the schema of their names.

    Their values are left to the function, which checks them in the same way for Python users.
    """
    parameters = inspect.signature(function).parameters.values()
    fields = [(p.name, Any, NODEFAULT if p.default is p.empty else None) for p in parameters]
    validated(table, defstruct("Arguments", fields, bases=(Schema,), kw_only=True), where)
    try:
        arguments = {name: with_markers(value) for name, value in table.items()}
        listed = [arguments.pop(p.name) for p in parameters if p.kind is p.VAR_POSITIONAL]
        return function(*listed, **arguments)
    except (ValueError, TypeError) as error:
        raise DataError(f"In {where}: {error}") from None


def with_markers(value: Any) -> Any:
    """TOML's tables for the missing value, for the rare ones, and for a cutoff by approval."""
    if isinstance(value, list):
        return [with_markers(each) for each in value]
    if isinstance(value, dict):
        if value.keys() == {"at_approval"}:
            return rules.at_approval(value["at_approval"])
        if (marker := as_marker(value)) is not value:
            return marker
        return {key: with_markers(own) for key, own in value.items()}
    return value


def made_by(table: Any, key: str, options: Mapping[str, Callable[..., Any]], where: str) -> Any:
    arguments = validated(table, dict[str, Any], where)
    kind = validated(arguments.pop(key, None), str, f"{key!r} in {where}")
    if kind not in options:
        raise unknown_name(f"In {where}, there is no {key}", kind, options)
    return call_with(options[kind], f"{where} ({kind})", arguments)


def _term(column: str, value: Any, times: float = 1) -> Expression:
    return rules.points(column, value) * times


def _linear(
    terms: Any = (),
    base: float = 0,
    at_most: float | None = None,
    at_least: float | None = None,
    equals: float | None = None,
    name: str | None = None,
) -> rules.Rule:
    parts = [call_with(_term, "a term", term) for term in terms]
    if base:
        parts.append(rules.base() * base)
    if not parts or [at_most, at_least, equals].count(None) != 2:
        raise DataError("It needs terms or base, and one of at_most, at_least and equals.")
    total = sum(parts, Expression())
    if at_most is not None:
        rule = total <= at_most
    else:
        rule = total == equals if at_least is None else total >= at_least
    return rule if name is None else rule.named(name)


def rule_makers(card_named: Callable[[Any, str], Scorecard]) -> dict[str, Callable[..., Any]]:
    """What each value of a table's key `rule` calls."""

    def near(card: str, limit: float, name: str | None = None) -> rules.Rule:
        return rules.near(card_named(card, "card"), limit, name=name)

    names = [name for name in rules.__all__ if name.islower() and name not in _NO_RULES]
    return {name: getattr(rules, name) for name in names} | {"linear": _linear, "near": near}


def model_of(settings: dict[str, Any], folder: Path) -> LPScorecard | ShareScorecard:
    def saved(card: Any, where: str) -> Scorecard:
        return Scorecard.load(folder / validated(card, str, where))

    def bins_in(file: Any) -> list[Bins]:
        return load_bins(folder / validated(file, str, "given in [binner]"))

    makers = rule_makers(saved)
    if isinstance(settings.get("binner"), dict):
        table = settings["binner"]
        table = table | {"given": bins_in(table["given"])} if "given" in table else table
        settings["binner"] = call_with(OptimalBinner, "[binner]", table)
    if isinstance(settings.get("scale"), dict):
        settings["scale"] = call_with(Scale, "[scale]", settings["scale"])
    if "objective" in settings:
        settings["objective"] = made_by(settings["objective"], "type", OBJECTIVES, "[objective]")
    if "start" in settings:
        settings["start"] = saved(settings["start"], "start")
    if settings.get("step") == "none":
        settings["step"] = None
    tables = validated(settings.get("rules", []), list[Any], "rules")
    check_rule_count(len(tables))
    settings["rules"] = [
        made_by(table, "rule", makers, f"rule {number}") for number, table in enumerate(tables, 1)
    ]
    check_choice("outcome", outcome := settings.pop("outcome", "bad"), tuple(_ESTIMATORS))
    model = call_with(_ESTIMATORS[outcome], "the file", settings)
    model._check_settings()
    return model
