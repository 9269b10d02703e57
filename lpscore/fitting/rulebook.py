"""One fit's rules, checked against cards and written into programs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.binning.binned import Binning
from lpscore.data.dask_sample import AnySample
from lpscore.errors import DataError
from lpscore.fitting.all_rows import AllRows
from lpscore.fitting.layout import Layout
from lpscore.fitting.rules.base import Rule
from lpscore.fitting.rules.model import RuleModel
from lpscore.fitting.rules.outcomes import Groups
from lpscore.fitting.rules.ranges import PointsRange, Span
from lpscore.fitting.rules.relations import NearIncumbent, Reference
from lpscore.fitting.rules.selection import AtLeast, Forbid
from lpscore.fitting.rules.space import TOLERANCE, Space
from lpscore.limits import MOST_RULES
from lpscore.solvers.kinks import Kinks


def check_rule_count(count: int) -> None:
    if count > MOST_RULES:
        raise DataError(f"A fit takes at most {MOST_RULES:,} rules; got {count:,}.")


def checked_rules(rules: Any) -> list[Rule]:
    """The rules setting as a list."""
    listed = [] if rules is None else list(rules) if isinstance(rules, list | tuple) else [rules]
    for rule in listed:
        if not isinstance(rule, Rule):
            raise ValueError(
                "rules must be a list of rules from lpscore.rules, with points and base "
                f"compared by <=, >= or ==; got {rule!r}."
            )
    check_rule_count(len(listed))
    return listed


@dataclass(frozen=True)
class Rulebook:
    """Rules over a space of cards. Cards are given as variables, in steps."""

    space: Space
    rules: Sequence[Rule]

    @classmethod
    def of(
        cls,
        sample: AnySample,
        binning: Binning,
        rows: AllRows,
        rules: Sequence[Rule],
        step: float | None,
    ) -> "Rulebook":
        """Settle each characteristic's zero, and keep group columns off the card."""
        space = Space(sample, binning, rows, Layout(binning.columns), step or 1, step is not None)
        references, levels = {}, {}
        for rule in rules:
            if isinstance(rule, Reference) and space.position(rule.column) is not None:
                column, _ = space.column(rule.column)
                references[column.name] = column.bins.locate(rule.value)
            elif isinstance(rule, NearIncumbent):
                levels = {
                    c.name: float(c.shares @ rule.old_points(c)) / space.step
                    for c in binning.columns
                }
        levels = {name: level for name, level in levels.items() if name not in references}
        for rule in rules:
            # Points that are all of one sign cannot average zero, so one end is held instead.
            for at in (
                space.chosen(rule.names)
                if isinstance(rule, PointsRange) and rule.low * rule.high >= 0
                else ()
            ):
                column, way = binning.columns[at], 1 if vars(rule)["low"] >= 0 else -1
                if column.name not in references | levels:
                    references[column.name] = int((way * column.woe).argmin())
                    levels[column.name] = -way * space.in_steps(
                        -abs(vars(rule)["low" if way > 0 else "high"])
                    )
        required = {space.spelt(c) for r in rules if isinstance(r, AtLeast) for c in r.columns}
        groups = {space.spelt(rule.column) for rule in rules if isinstance(rule, Groups)} - required
        implied = [
            Forbid((name,), name=f"no points for the group column {name}")
            for name in sorted(groups)
        ]
        book = cls(
            replace(space, layout=Layout(binning.columns, references, levels)), [*rules, *implied]
        )
        # A misspelt name must fail now, and not only if the search happens to consult its rule.
        book.slacks(np.zeros(space.layout.width))
        return book

    @cached_property
    def freed(self) -> set[str]:
        """The columns that need not keep the order of their bins' risk."""
        return {self.space.spelt(name) for rule in self.rules for name in rule.frees()}

    def having(self, kind: Any) -> list[Any]:
        """The rules of a kind."""
        return [rule for rule in self.rules if isinstance(rule, kind)]

    def slacks(self, x: Floats) -> Floats:
        """Each rule's slack on one card."""
        card = x[None, : self.space.layout.width] * self.space.step
        return np.array([rule.slack(self.space, card)[0] for rule in self.rules])

    def obeyed_cheaply(self, cards: Floats) -> Flags:
        """Which cards, one on each line, obey all the rules that need no pass over the rows."""
        obeyed, points = np.ones(len(cards), bool), cards * self.space.step
        for rule in self.rules:
            if not rule.reads_rows:
                obeyed &= rule.slack(self.space, points) >= -TOLERANCE
        return obeyed

    def broken(self, x: Floats) -> list[Rule]:
        """The rules that a card breaks."""
        return [
            r for r, slack in zip(self.rules, self.slacks(x), strict=True) if slack < -TOLERANCE
        ]

    def box(self, x: Floats, unit: float) -> float:
        """A size that no attribute's points need pass, given the best card under convex rules."""
        space, layout = self.space, self.space.layout
        offset = np.abs(layout.levels_array).max(initial=0) + 1
        sizes = [max(15 * unit, 4 * np.abs(x[1 : layout.width]).max(initial=0))]
        sizes += [r.limit / space.step + offset for r in self.having(Span) if r.column is None]
        sizes += [
            max(-r.low, r.high, 0) / space.step
            for r in self.having(PointsRange)
            if r.column is None
        ]
        return float(np.ceil(min(sizes)))

    def centring(self, relaxed: bool = False) -> Kinks:
        """The zero, with half a step of leeway for whole points.

        An LP without rules needs none, as there the base makes up for any shift.
        """
        has_leeway = self.space.whole and (bool(self.rules) or not relaxed)
        return self.space.layout.centring(0.5 * has_leeway)

    def model(
        self,
        rules: Sequence[Rule],
        *,
        box: float = np.inf,
        whole: bool = False,
        base: float = 0,
        thorough: bool = False,
    ) -> RuleModel:
        """A program with these rules in it, and nothing else yet."""
        model = RuleModel(self.space, box, whole, base, thorough)
        for rule in rules:
            rule.constrain(model)
        return model
