"""A Python script that fits a draft's card again. The user's text is only in literals."""

from collections.abc import Callable
from typing import Any

from lpscore.card.bins_format import bins_to_json
from lpscore.card.scorecard import Scorecard
from lpscore.estimators.config import OBJECTIVES
from lpscore.estimators.config_tables import model_tables, plain
from lpscore.project.sampling import TRAINING
from lpscore.workbench.draft import Draft
from lpscore.workbench.source import Source

_WIDTH = 96
_MARKERS = {"lp.MISSING": {"missing": True}, "lp.OTHER": {"other": True}}
_SIGNS = {"at_most": "<=", "at_least": ">=", "equals": "=="}
_FROM_PROJECT = [
    'X, y, weights = lp.load_project("project.toml").samples()["training"]',
    "card = model.fit(X, y, weights).card_",
]


class _Code(str):
    """Text that is Python already."""


def script(
    draft: Draft,
    log: list[dict[str, Any]],
    source: Source,
    file_of: Callable[[Scorecard], str],
    has_project: bool = False,
) -> str:
    """`file_of` gives the path of a card that the model reads. A project file gives the rows."""
    model = draft.model()
    table = model_tables(model, file_of)
    binner = {name: _marked(own) for name, own in table.pop("binner").items()}
    if draft.bins:
        binner["given"] = [bins_to_json(own) for own in draft.bins.values()]
    if binner:
        table["binner"] = _call("lp.OptimalBinner", **binner)
    if isinstance(table.get("scale"), dict):
        table["scale"] = _call("lp.Scale", **table["scale"])
    if objective := table.get("objective"):
        table["objective"] = _call(f"lp.{OBJECTIVES[objective.pop('type')].__name__}", **objective)
    if "start" in table:
        table["start"] = _call("lp.Scorecard.load", table["start"])
    if "rules" in table:
        table["rules"] = [_rule(own) for own in table.pop("rules")]
    table |= {"step": None} if model.step is None else {}
    label = {} if source.bad_label is None else {"bad_label": plain(source.bad_label)}
    lines = ["import lpscore as lp", "from lpscore import rules", "", *comments(log), ""]
    lines += [
        f"model = {_call('lp.LPScorecard', **table, **label)}",
        "",
        *(_FROM_PROJECT if has_project else _fit(source, label)),
    ]
    return "\n".join(lines).replace("\n\n\n", "\n\n") + "\n"


def comments(log: list[dict[str, Any]]) -> list[str]:
    texts = (f"{own['edit']} ({own['reason']})" if own["reason"] else own["edit"] for own in log)
    return ["# " + "".join(c if c.isprintable() else " " for c in text) for text in texts]


def _fit(source: Source, label: dict[str, Any]) -> list[str]:
    names = ["X", "y", *["sample_weight"] * (source.samples[TRAINING][2] is not None)]
    lines = [f"# {' and '.join(names)} are what the workbench was given."]
    if source.hold_out:
        lines.append(f"train = ~{_call('lp.held_out', _Code('y'), source.hold_out, **label)}")
        names = [f"{name}[train]" for name in names]
    return [*lines, f"card = model.fit({', '.join(names)}).card_"]


def _rule(table: dict[str, Any]) -> _Code:
    given = {name: _marked(own) for name, own in table.items()}
    if (function := given.pop("rule")) == "linear":
        return _relation(given)
    if "card" in given:
        given["card"] = _call("lp.Scorecard.load", given["card"])
    listed = given.pop("columns") if function in ("require", "forbid") else ()
    return _call(f"rules.{function}", *listed, **given)


def _relation(given: dict[str, Any]) -> _Code:
    terms = [(t["times"], _call("rules.points", t["column"], t["value"])) for t in given["terms"]]
    terms += [(given["base"], _call("rules.base"))] if "base" in given else []
    total = " + ".join(code if times == 1 else f"{times!r} * {code}" for times, code in terms)
    (key,) = given.keys() & _SIGNS.keys()
    code = f"{total} {_SIGNS[key]} {given[key]!r}"
    return _Code(f"({code}).named({given['name']!r})" if "name" in given else code)


def _marked(value: Any) -> Any:
    if isinstance(value, list):
        return [_marked(own) for own in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"at_approval"}:
        return _call("rules.at_approval", value["at_approval"])
    markers = (_Code(code) for code, own in _MARKERS.items() if own == value)
    return next(markers, {key: _marked(own) for key, own in value.items()})


def _call(function: str, /, *listed: Any, **named: Any) -> _Code:
    items = [*map(_literal, listed), *(f"{key}={_literal(own)}" for key, own in named.items())]
    return _bracketed(f"{function}(", items, ")")


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return _bracketed("{", [f"{key!r}: {_literal(own)}" for key, own in value.items()], "}")
    if isinstance(value, list | tuple):
        return _bracketed("[", list(map(_literal, value)), "]")
    if isinstance(value, float):
        return repr(float(value)) if abs(value) < float("inf") else f"float({str(value)!r})"
    return value if isinstance(value, _Code) else repr(value)


def _bracketed(opening: str, items: list[str], closing: str) -> _Code:
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) > _WIDTH - 20 or "\n" in line:
        indented = "".join(f"    {item},".replace("\n", "\n    ") + "\n" for item in items)
        line = f"{opening}\n{indented}{closing}"
    return _Code(line)
