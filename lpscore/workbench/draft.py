"""The model under edit. An edit is plain data, so that it can be saved and replayed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from sklearn.base import clone

from lpscore.binning.optimal import OptimalBinner
from lpscore.binning.planning import given_list
from lpscore.card.bins import Bins
from lpscore.card.bins_format import bins_of
from lpscore.card.scorecard import Scorecard
from lpscore.data.frames import find_name, name_key
from lpscore.data.schemas import Schema
from lpscore.errors import DataError
from lpscore.estimators.config import made_by, rule_makers, with_markers
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.model.constraints import checked_rules
from lpscore.model.rules.base import Rule

SETTINGS = ("size", "step", "interactions", "ratios")


class Change(Schema):
    """It sets `key` to `value`, or with None takes it away.

    `bins` are by column, as in a bins file. A `rule` is by its number, as in a TOML file, and so is
    its `switch`. `special` is the binner's setting, and a `setting` is the estimator's.
    """

    what: Literal["bins", "rule", "switch", "special", "setting"]
    key: str | int
    value: Any = None

    def __post_init__(self) -> None:
        if isinstance(self.key, int) != (self.what in ("rule", "switch")):
            raise DataError(f"A change to {self.what!r} cannot have the key {self.key!r}.")


class Edit(Schema):
    words: str
    changes: list[Change]
    reason: str = ""
    time: str = ""


class Entry(NamedTuple):
    rule: Rule
    is_on: bool = True


@dataclass(frozen=True)
class Draft:
    """`settings` is an estimator whose rules and given bins are kept apart, in the other fields.

    `cards` are those that a rule may name.
    """

    settings: LPScorecard
    rules: Mapping[int, Entry]
    bins: Mapping[str, Bins]
    cards: dict[str, Scorecard] = field(default_factory=dict)

    @classmethod
    def of(cls, model: LPScorecard, columns: list[str]) -> Self:
        settings: LPScorecard = clone(model)
        binner = settings.binner = settings.binner or OptimalBinner()
        if not isinstance(binner, OptimalBinner):
            raise ValueError(f"The workbench needs an OptimalBinner; the model has {binner!r}.")
        spelt = {name_key(name): name for name in columns}
        bins = {spelt.get(name_key(own.name), own.name): own for own in given_list(binner.given)}
        return cls(settings, dict(enumerate(map(Entry, checked_rules(settings.rules)))), bins)

    @property
    def active(self) -> dict[int, Rule]:
        return {key: rule for key, (rule, is_on) in self.rules.items() if is_on}

    @property
    def new_key(self) -> int:
        return max(self.rules, default=-1) + 1

    def model(self) -> LPScorecard:
        """A new estimator, which is not fitted."""
        given, rules = list(self.bins.values()) or None, list(self.active.values()) or None
        model: LPScorecard = clone(self.settings)
        return model.set_params(rules=rules, binner__given=given)

    def name_card(self, card: Scorecard) -> str:
        name = next((name for name, own in self.cards.items() if own == card), None)
        self.cards.setdefault(name := name or f"card {len(self.cards) + 1}", card)
        return name

    def rule_of(self, table: Any) -> Rule:
        def card(name: Any, _where: str) -> Scorecard:
            return self.cards[find_name(name, list(self.cards), "There is no card")]

        rule: Rule = made_by(table, "rule", rule_makers(card), "the rule")
        return rule

    def after(self, edit: Edit) -> Draft:
        draft = self
        for change in edit.changes:
            draft = draft._changed(change.what, change.key, change.value)
        return draft

    def _changed(self, what: str, key: Any, value: Any) -> Draft:
        if what == "bins":
            bins = None if value is None else bins_of(value, "an edit")
            return replace(self, bins=_set(self.bins, key, bins))
        if what == "rule":
            new = None if value is None else Entry(self.rule_of(value))
            return replace(self, rules=_set(self.rules, key, new))
        if what == "switch":
            if key not in self.rules:
                raise DataError(f"There is no rule {key!r} to switch.")
            entry = Entry(self.rules[key].rule, bool(value))
            return replace(self, rules=_set(self.rules, key, entry))
        name = "binner__special" if what == "special" else find_name(key, SETTINGS, "No setting is")
        settings = clone(self.settings).set_params(**{name: with_markers(value)})
        settings._check_settings()
        return replace(self, settings=settings)


def _set[Key, Value](items: Mapping[Key, Value], key: Key, value: Value | None) -> dict[Key, Value]:
    return {k: own for k, own in {**items, key: value}.items() if own is not None}
