"""What each gesture does to the draft, and how the log words it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from lpscore.binning.editor import BinEditor
from lpscore.binning.special import entries_of, keys_of
from lpscore.card.bins import Bins
from lpscore.card.bins_format import bins_to_json
from lpscore.card.codes import as_group, as_marker
from lpscore.card.column_bins import CategoryBins, NumericBins, special_code
from lpscore.card.derived import DerivedBins
from lpscore.card.lines import LineBins
from lpscore.data.frames import name_key
from lpscore.data.values import OTHER, key_of, label_of
from lpscore.errors import DataError, listing
from lpscore.estimators.config_tables import is_built_in, plain, rule_table
from lpscore.model.rules.base import Rule
from lpscore.workbench.draft import Change, Draft, Edit
from lpscore.workbench.rule_forms import read, table_of
from lpscore.workbench.solved import Solved
from lpscore.workbench.source import Source

TRENDS = ("increasing", "decreasing", "peak", "valley", "free")
_TREND_WORDS = {"increasing": "points rise", "decreasing": "points fall", "": "trend automatic"}
_SETTING_WORDS = {"interactions": "Lines"}


@dataclass(frozen=True)
class Editing:
    """Each method in `GESTURES` gives an edit of `draft`. `solved` has the bins on the page."""

    draft: Draft
    solved: Solved
    source: Source

    def bins(self, column: str) -> Bins:
        if (bins := self.draft.bins.get(column) or self.solved.bins(column)) is None:
            raise DataError(f"{column!r} has no bins. Require it, and the fit will try again.")
        return bins

    def tables(self, column: str | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
        """The rules that are on, by their numbers: all, or those about this column alone."""
        for key, rule in self.draft.active.items():
            table: dict[str, Any] = {"rule": ""}
            if is_built_in(rule):
                table = rule_table(rule, self.draft.name_card)
            terms = table.get("terms") or [table]
            names = table.get("columns") or [own.get("column", "") for own in terms]
            if column is None or list(map(name_key, names)) == [name_key(column)]:
                yield key, table

    def _swapping(
        self, column: str | None, kinds: tuple[str, ...], table: dict[str, Any] | None
    ) -> list[Change]:
        """The column's rules of these kinds make way for a new one, or for none."""
        old = [Change("rule", key) for key, own in self.tables(column) if own["rule"] in kinds]
        return old + ([Change("rule", self.draft.new_key, table)] if table else [])

    def guarded(self, edit: Edit) -> Edit:
        """A fairness rule keeps its column off the card, and its end must not let the column in."""
        protected = [name for rule in self.draft.active.values() for name in rule.protects()]
        if not protected:
            return edit
        after = self.draft.after(edit)
        barred = {name for rule in after.active.values() for name in rule.protects()}
        barred |= {name for rule in after.active.values() for name in rule.requires()}
        for _, table in replace(self, draft=after).tables():
            barred.update(table["columns"] if table["rule"] == "forbid" else ())
        exposed = set(map(name_key, self.source.training(after.model())[0].columns))
        exposed -= set(map(name_key, barred))
        columns = [name for name in dict.fromkeys(protected) if name_key(name) in exposed]
        if not columns:
            return edit
        change = Change("rule", after.new_key, {"rule": "forbid", "columns": columns})
        return Edit(f"{edit.words}; {', '.join(columns)} still forbidden", [*edit.changes, change])

    def _rebinned(self, column: str, words: str, work: Callable[[BinEditor], object]) -> Edit:
        binner = self.draft.model()._new_binner()
        editor = BinEditor.on(binner, self.source.train, self.bins(column))
        before = self.bins(column).labels()
        work(editor)
        table = editor.table(column)
        if (empty := table.attribute[table["count"].eq(0) & ~table.attribute.isin(before)]).size:
            raise DataError(f"No training row would fall in {empty.iloc[0]}.")
        return self._with_bins(column, words, editor.bins(column))

    def _with_bins(self, column: str, words: str, new: Bins | None) -> Edit:
        """A pin follows its attribute when an edge moves, and ends with it otherwise."""
        old, changes = self.bins(column), [Change("bins", column, new and bins_to_json(new))]
        labels = new.labels() if new else []
        # Only a move of one edge leaves as many intervals, of which all but two are as they were.
        is_moved = old.has_intervals and len(labels) == old.size
        is_moved &= len(set(labels) - set(old.labels())) <= 2
        for label, keys in self.pins(column).items():
            heir = labels[old.labels().index(label)] if is_moved and label not in labels else label
            for key in keys:
                table = dict(self.tables())[key]
                if new and heir in labels:
                    table["terms"][0]["value"] = value_in(new, heir)
                changes.append(Change("rule", key, table if heir in labels else None))
            words += "" if heir in labels else f"; {label} no longer pinned"
        return Edit(f"{column}: {words}", changes)

    def move_edge(self, column: str, old: float, new: str) -> Edit:
        at = read("An edge", "number", new)
        edges = getattr(self.bins(column), "edges", None) or ()
        if passed := [own for own in edges if own != old and (own - old) * (own - at) <= 0]:
            raise DataError(
                f"The edge at {label_of(old)} cannot pass that at {label_of(passed[0])}."
            )
        words = f"edge moved from {label_of(old)} to {label_of(at)}"
        return self._rebinned(column, words, lambda own: own.move_edge(column, old, at))

    def split(self, column: str, at: str) -> Edit:
        edge = read("An edge", "number", at)
        words = f"split at {label_of(edge)}"
        return self._rebinned(column, words, lambda own: own.split(column, edge))

    def join(self, column: str, first: str, second: str) -> Edit:
        """Attributes are named by their labels."""
        bins = self.bins(column)
        values = [as_marker(value_in(bins, label)) for label in (first, second)]
        words = f"joined {first} and {second}"
        return self._rebinned(column, words, lambda own: own.merge(column, *values))

    def regroup(self, column: str, categories: list[str]) -> Edit:
        words = f"grouped {listing(categories)}"
        return self._rebinned(column, words, lambda own: own.regroup(column, categories))

    def adopt_bins(self, column: str, cuts: list[Any]) -> Edit:
        """`cuts` are the edges or the groups of one of the alternatives."""

        def work(editor: BinEditor) -> None:
            if self.bins(column).has_intervals:
                editor.set_edges(column, cuts)
                return
            for group in cuts:
                editor.regroup(column, group)

        count = len(cuts) + self.bins(column).has_intervals
        return self._rebinned(column, f"took the alternative of {count} bins", work)

    def release(self, column: str) -> Edit:
        return self._with_bins(column, "bins left to the fit", None)

    def declare(self, column: str, code: str) -> Edit:
        value, special = read("A code", "number", code), self._special_by_column()
        own = next((name for name in special if name_key(name) == name_key(column)), column)
        bins = self.bins(column)
        if not isinstance(bins, NumericBins):
            raise DataError(f"{column!r} is no column of numbers, so it takes no special code.")
        special[own] = [*entries_of(special.get(own, ())), value]
        changes = [Change("special", "", plain(special))]
        if column in self.draft.bins and key_of(value) not in keys_of(bins):
            missing = bins.missing
            if missing is not None and missing == bins.regular + len(bins.special):
                missing += 1
            bins = replace(bins, special=(*bins.special, special_code(value)), missing=missing)
            changes += self._with_bins(column, "", bins).changes
        return Edit(f"{column}: {label_of(value)} declared a special code", changes)

    def _special_by_column(self) -> dict[str, Any]:
        """A list for all columns comes to each column's own part of it."""
        special = self.draft.settings.get_params()["binner__special"]
        if special is None or isinstance(special, dict):
            return dict(special or {})

        def occurs(entry: Any, bins: Bins) -> bool:
            codes = entries_of(entry["codes"]) if isinstance(entry, dict) else [entry]
            return not keys_of(bins).isdisjoint(map(key_of, codes))

        plain_bins = (c.bins for c in self.solved.columns.values() if len(c.bins.parts) == 1)
        each = {b.name: [e for e in entries_of(special) if occurs(e, b)] for b in plain_bins}
        return {name: own for name, own in each.items() if own}

    def set_trend(self, column: str, trend: str) -> Edit:
        table = {"rule": trend, "column": column} if trend else None
        changes = [*self._known(column), *self._swapping(column, TRENDS, table)]
        return Edit(f"{column}: {_TREND_WORDS.get(trend, f'trend set to {trend}')}", changes)

    def select(self, column: str, rule: str) -> Edit:
        """`rule` is "require", "forbid", or empty for neither."""
        table = {"rule": rule, "columns": [column]} if rule else None
        changes = [*self._known(column), *self._swapping(column, ("require", "forbid"), table)]
        words = {"require": "required", "forbid": "forbidden", "": "left to the fit"}[rule]
        return Edit(f"{column}: {words}", changes)

    def _known(self, column: str) -> list[Change]:
        """A rule can name a term that the fit found only once its bins are given."""
        return [self._kept(column)] if column in self.solved.found else []

    def _kept(self, column: str) -> Change:
        return Change("bins", column, bins_to_json(self.bins(column)))

    def pin_points(self, column: str, attribute: str, points: str) -> Edit:
        """The bins are kept too, or the attribute could become another. No text takes a pin out."""
        value = value_in(self.bins(column), attribute)
        changes = [Change("rule", key) for key in self.pins(column).get(attribute, ())]
        if not points.strip():
            return Edit(f"{column}: {attribute} no longer pinned", changes)
        number = read("Points", "number", points)
        table = {"rule": "linear", "terms": [{"column": column, "value": value}], "equals": number}
        changes += [self._kept(column), Change("rule", self.draft.new_key, table)]
        return Edit(f"{column}: {attribute} pinned at {label_of(number)} points", changes)

    def pins(self, column: str) -> dict[str, list[int]]:
        """The rules that fix each attribute's points."""
        bins, found = self.bins(column), dict[str, list[int]]()
        for key, table in self.tables(column):
            if "equals" in table and "base" not in table and table["terms"][0]["times"] == 1:
                try:
                    code = bins.locate(as_marker(table["terms"][0]["value"]))
                except DataError:
                    continue
                found.setdefault(bins.labels()[code], []).append(key)
        return found

    def set_rule(self, function: str, fields: dict[str, Any], key: int | None = None) -> Edit:
        table = table_of(function, fields)
        words = f"Rule {'added' if key is None else 'changed'}: {self.draft.rule_of(table).in_full}"
        named = [table.get("column"), *table.get("columns", ())]
        changes = [change for name in named if name for change in self._known(name)]
        return Edit(
            words, [*changes, Change("rule", self.draft.new_key if key is None else key, table)]
        )

    def switch_rule(self, key: int, on: bool) -> Edit:
        words = f"Rule switched {'on' if on else 'off'}: {self._rule(key)}"
        return Edit(words, [Change("switch", key, on)])

    def remove_rule(self, key: int) -> Edit:
        return Edit(f"Rule removed: {self._rule(key)}", [Change("rule", key)])

    def _rule(self, key: int) -> Rule:
        if key not in self.draft.rules:
            raise DataError("That rule has been removed.")
        return self.draft.rules[key].rule

    def set_setting(self, name: str, text: str) -> Edit:
        is_word = name == "size" or (name == "step" and not text.strip())
        value = text.strip() or None if is_word else read(name, "number", text)
        return Edit(
            f"{_SETTING_WORDS.get(name, name.capitalize())} set to {text.strip() or 'none'}",
            [Change("setting", name, value)],
        )

    def capped(self, count: int) -> Edit:
        table = {"rule": "max_characteristics", "limit": count}
        changes = self._swapping(None, ("max_characteristics",), table)
        return Edit(f"At most {count} characteristic{'s' * (count > 1)}", changes)

    def without(self, columns: list[str]) -> Edit:
        changes = [change for name in columns for change in self._known(name)]
        table = {"rule": "forbid", "columns": columns}
        return Edit(f"Without {', '.join(columns)}", changes + self._swapping(None, (), table))


GESTURES = (
    *("move_edge", "split", "join", "regroup", "adopt_bins", "release", "declare", "set_trend"),
    *("select", "pin_points", "set_rule", "switch_rule", "remove_rule", "set_setting"),
)


def value_in(bins: Bins, label: str) -> Any:
    """A value that the attribute with this label holds, as a TOML file would write it."""
    if label not in (labels := bins.labels()):
        raise DataError(f"{bins.name!r} no longer has the attribute {label}.")
    values: list[Any] = []
    if isinstance(bins, LineBins):
        values += labels
    elif isinstance(bins, CategoryBins):
        values += [group[0] for group in bins.groups]
    elif isinstance(bins, NumericBins | DerivedBins):
        edges = bins.edges or (1,)
        # A special code may sit on an edge, or just under the first.
        ends = zip((edges[0] - 1, *edges), (*edges, edges[-1] + 1), strict=True)
        values += [own for low, high in ends for own in (low, (low + high) / 2, high - 1e-9)]
    else:
        raise DataError(f"The attributes of {bins.name!r} combine columns, and cannot be edited.")
    values += [own if own is OTHER else as_group(own).codes[0] for own in bins.special]
    for value in (*plain(values), {"missing": True}):
        try:
            if bins.locate(as_marker(value)) == labels.index(label):
                return value
        except DataError:
            continue
    raise DataError(f"No value names the attribute {label} of {bins.name!r}.")
