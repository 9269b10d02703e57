"""What the page is sent. It has names, labels and counts, and never a row."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpscore.arrays import Floats
from lpscore.card.characteristic import Characteristic
from lpscore.errors import DataError
from lpscore.estimators.config_tables import is_built_in, rule_table
from lpscore.evaluation.changes import diff
from lpscore.evaluation.paired import gini_interval
from lpscore.workbench.draft import SETTINGS
from lpscore.workbench.edits import TRENDS, Editing
from lpscore.workbench.journal import Journal, Step
from lpscore.workbench.rule_forms import typed_of
from lpscore.workbench.solved import Solved
from lpscore.workbench.source import Source
from lpscore.workbench.studies import Offer

type View = dict[str, Any]
_MOST_MOVES = 200


def effect(solved: Solved, reference: Solved, source: Source) -> View:
    """The card, and how it differs from the reference."""
    card, old = solved.card, reference.card
    placed, before = solved.placed(source), reference.placed(source)
    table = diff(old, card).table
    is_changed = table.change.fillna(0).ne(0) | table.old_attribute.eq("(not on the card)")
    moved = table[is_changed & table.new_attribute.ne("(unseen)")].fillna(0)
    return {
        "heading": card.heading(),
        "gini": gini_interval([placed]),
        "change": gini_interval([placed], [before]),
        "size": [len(card.names), card.n_attributes],
        "old_size": [len(old.names), old.n_attributes],
        "card": [_printed(own) for own in card.characteristics],
        "moved": moved.head(_MOST_MOVES).to_dict("records"),
        "more_moved": max(len(moved) - _MOST_MOVES, 0),
        "warnings": solved.warnings,
    }


def _counts(own: Characteristic) -> Floats:
    return np.asarray(np.array([own.goods, own.bads], float).sum(axis=0))


def _printed(own: Characteristic) -> View:
    counts, all_bads = _counts(own), own.bads or ()
    rates = [bads / count if count else None for bads, count in zip(all_bads, counts, strict=True)]
    rows = zip(own.bins.labels(), own.points, counts.tolist(), rates, strict=True)
    return {"name": own.name, "rows": list(rows)}


def _spread(own: Characteristic) -> float:
    """The standard deviation of its points over the training rows."""
    points, counts = np.array(own.points), _counts(own)
    distances = points - np.average(points, weights=counts)
    return float(np.average(distances**2, weights=counts) ** 0.5)


def columns(work: Editing) -> list[View]:
    solved, chosen = work.solved, dict[str, str]()
    for _, table in work.tables():
        if table["rule"] in ("require", "forbid"):
            chosen |= {name.strip().lower(): table["rule"] for name in table["columns"]}
    spreads = {own.name: _spread(own) for own in solved.card.characteristics}
    reasons, found = solved.model.dropped_, solved.extras.get("findings", ())
    return [
        {
            "name": name,
            "iv": solved.columns[name].iv if name in solved.columns else None,
            "share": spreads[name] / (sum(spreads.values()) or 1) if name in spreads else None,
            "why": "" if name in spreads else reasons.get(name, "it does not earn its place"),
            "rule": chosen.get(name.strip().lower(), ""),
            "findings": [own["severity"] for own in found if own["characteristic"] == name],
        }
        for name in dict.fromkeys([*solved.model.feature_names_in_, *solved.columns])
    ]


def column(work: Editing, name: str) -> View:
    """What goes with a characteristic's chart."""
    solved = work.solved
    try:
        bins = work.bins(name)
    except DataError:
        return {"name": name}
    # Until its fit is done, a column that was just cut anew has no points.
    is_fitted = name in solved.card.names and solved.card[name].bins.labels() == bins.labels()
    trends = (table["rule"] for _, table in work.tables(name) if table["rule"] in TRENDS)
    rules: Any = work.draft.active
    return {
        "name": name,
        "points": solved.card[name].points if is_fitted else None,
        "pins": {label: rules[keys[0]].limit for label, keys in work.pins(name).items()},
        "trend": next(trends, ""),
        "by_hand": name in work.draft.bins,
        "alternatives": solved.extras.get(f"bins of {name}"),
    }


def rules(current: Step, shown: Step) -> list[View]:
    """The draft's rules, with the shown card's verdict on those that it was fitted under."""
    assert shown.solved is not None
    result, fitted = shown.solved.model.result_.rules, shown.draft.active
    binds = result.binds.to_dict()
    involved, listed = getattr(current.error, "rules", ()), []
    for key, (rule, is_on) in current.draft.rules.items():
        is_fitted = is_on and key in fitted and fitted[key].in_full == rule.in_full
        table = rule_table(rule, current.draft.name_card) if is_built_in(rule) else None
        listed.append(
            {
                "key": key,
                "words": rule.in_full,
                "on": is_on,
                "fitted": is_fitted,
                "binds": binds.get(str(rule)) if is_fitted else None,
                "conflicts": is_on and str(rule) in involved,
                "cost": shown.solved.extras.get(f"cost of {key}") if is_fitted else None,
                "form": table and typed_of(table),
            }
        )
    return listed


def settings(step: Step) -> View:
    own = {name: getattr(step.draft.settings, name) for name in SETTINGS}
    return own | {"cards": list(step.draft.cards)}


def log(journal: Journal) -> View:
    edits = [
        {
            "words": s.edit.words,
            "reason": s.edit.reason,
            "time": s.edit.time,
            "failed": bool(s.error),
        }
        for s in journal.steps
    ]
    return {"edits": edits, "at": journal.at, "pinned": journal.pinned}


def offers(listed: list[Offer] | None, solved: Solved) -> list[View] | None:
    if listed is None:
        return None
    names = solved.card.names
    return [
        {
            "words": own.edit.words,
            "gini": own.gini,
            "change": own.change,
            "size": [len(own.solved.card.names), own.solved.card.n_attributes],
            "names": own.solved.card.names,
            "adds": [name for name in own.solved.card.names if name not in names],
            "drops": [name for name in names if name not in own.solved.card.names],
        }
        for own in listed
    ]
