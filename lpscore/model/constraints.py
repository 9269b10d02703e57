"""A fit's rules, compiled to constraints on its cards."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.errors import DataError
from lpscore.limits import MOST_RULES
from lpscore.model.forms import Constraint, LinearConstraint
from lpscore.model.layout import Layout
from lpscore.model.program import CardProgram
from lpscore.model.rules.base import Rule
from lpscore.model.rules.selection import ImpliedBar
from lpscore.model.space import TOLERANCE, Anchor, Space
from lpscore.solvers.piecewise import PiecewiseLinear

# Rows, with the place of the rule that they state, if they state one.
Block = tuple[int | None, PiecewiseLinear]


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


def steering_of(rules: Sequence[Rule]) -> dict[str, dict[str, Any]]:
    """What the rules together ask of each column's bins."""
    steering: dict[str, dict[str, Any]] = {}
    for rule in rules:
        for name, asked in rule.steer().items():
            known = steering.get(name, {})
            steering[name] = asked | known
            if "mentioned" in asked.keys() & known.keys():
                steering[name]["mentioned"] += asked["mentioned"]
    return steering


def implied_bars(rules: Sequence[Rule], spelt: Callable[[str], str]) -> list[Rule]:
    """Keep the columns that rules on outcomes read off the card, unless a rule requires them."""
    required = {spelt(name) for rule in rules for name in rule.requires()}
    protected = {spelt(name): name for rule in rules for name in rule.protects()}
    return [ImpliedBar((name,)) for key, name in sorted(protected.items()) if key not in required]


@dataclass(frozen=True)
class Constraints:
    """Each rule with its form. Cards are given as variables, in steps."""

    space: Space
    rules: Sequence[Rule]
    forms: Sequence[Constraint]

    @classmethod
    def compiled(cls, space: Space, rules: Sequence[Rule]) -> Constraints:
        """Settle each characteristic's anchor, keep group columns off the card, and compile."""
        every = [*rules, *implied_bars(rules, space.spelt)]
        forms = [_compiled(rule, space) for rule in every]
        return cls(_anchored(space, every, forms), every, forms)

    def __iter__(self) -> Iterator[tuple[Rule, Constraint]]:
        return zip(self.rules, self.forms, strict=True)

    def of[Form: Constraint](self, form: type[Form]) -> list[Form]:
        """The constraints of one form."""
        return [own for own in self.forms if isinstance(own, form)]

    @property
    def on_outcomes(self) -> set[int]:
        """The places of the rules that take a pass over the rows to check."""
        return {at for at, form in enumerate(self.forms) if form.reads_rows}

    @property
    def unordered(self) -> set[str]:
        """The columns whose default order some rule lifts."""
        return {self.space.spelt(name) for rule in self.rules for name in rule.frees()}

    @cached_property
    def holding_zeros(self) -> frozenset[int]:
        """The places of the rules without which some characteristic's zero could lie elsewhere."""
        space = self.space
        has_range = any(rule.confines(space) for rule in self.rules)
        return frozenset(
            at
            for at, (rule, form) in enumerate(self)
            if rule.anchors(space) or (has_range and _reads_level(space, [form]).any())
        )

    def only(self, places: Sequence[int]) -> Constraints:
        """Some of the rules, with only the anchors that those ask for."""
        rules, forms = [self.rules[at] for at in places], [self.forms[at] for at in places]
        return Constraints(_anchored(self.space, rules, forms), rules, forms)

    def with_rule(self, at: int, rule: Rule) -> Constraints:
        """With another rule in one place, or after the last."""
        rules, forms = list(self.rules), list(self.forms)
        rules[at : at + 1], forms[at : at + 1] = [rule], [_compiled(rule, self.space)]
        return Constraints(self.space, rules, forms)

    def restricted(self, layout: Layout) -> Constraints:
        forms = [form.restricted(layout.kept, layout.basis) for form in self.forms]
        return Constraints(self.space.restricted(layout), self.rules, forms)

    @cached_property
    def convex(self) -> tuple[CardProgram, list[Block]]:
        """The convex rules as rows, and the program whose auxiliary variables those use."""
        program = CardProgram(self.space)
        return program, convex_blocks(program, enumerate(self.forms))

    def slacks(self, x: Floats) -> Floats:
        """Each rule's slack on one card."""
        points = x[None, : self.space.n_variables] * self.space.step
        return np.array([form.slack(self.space, points)[0] for form in self.forms])

    def rooms(self, x: Floats, slacks: Floats) -> Floats:
        """Those slacks as they are reported, in each rule's own units."""
        points = x[: self.space.n_variables] * self.space.step
        pairs = zip(self.rules, slacks.tolist(), strict=True)
        return np.array([rule.room(self.space, points, slack) for rule, slack in pairs])

    def broken(self, x: Floats) -> list[Constraint]:
        """The constraints that a card breaks."""
        return [self.forms[at] for at in np.flatnonzero(self.slacks(x) < -TOLERANCE).tolist()]

    def places_of(self, forms: Sequence[Constraint]) -> set[int]:
        """Where some of the constraints are."""
        return {at for at, form in enumerate(self.forms) if any(form is own for own in forms)}

    def obeyed_cheaply(self, cards: Floats) -> Flags:
        """Which cards, one on each line, obey all the rules that need no pass over the rows."""
        obeyed, points = np.ones(len(cards), bool), cards * self.space.step
        for form in self.forms:
            if not form.reads_rows:
                obeyed &= form.slack(self.space, points) >= -TOLERANCE
        return obeyed


def convex_blocks(
    program: CardProgram, forms: Iterable[tuple[int | None, Constraint]]
) -> list[Block]:
    blocks: list[Block] = []
    for at, form in forms:
        if form.is_convex:
            form.add_to(program, "")
            *auxiliary, own = program.take_constraints()
            blocks += [*((None, block) for block in auxiliary), (at, own)]
    return blocks


def _anchored(space: Space, rules: Sequence[Rule], forms: Sequence[Constraint]) -> Space:
    anchors: dict[str, Anchor] = {}
    ranges: dict[str, tuple[float, float]] = {}
    for rule in rules:
        for name, anchor in rule.anchors(space).items():
            anchors[name] = min(anchors.get(name, anchor), anchor, key=lambda own: own.rank)
        for name, (low, high) in rule.confines(space).items():
            known = ranges.get(name, (low, high))
            ranges[name] = max(low, known[0]), min(high, known[1])
    # A range may move the zero as far as it needs, unless that would let another rule be dodged.
    for column in compress(space.columns, ~_reads_level(space, forms)) if ranges else ():
        low, high = ranges.get(column.name, (1, 1))
        if low <= 0 <= high and anchors.get(column.name, Anchor(rank=2)).rank == 2:
            anchors[column.name] = Anchor(column.bins.neutral, rank=2, within=(low, high))
    return space if anchors == space.anchors else replace(space, anchors=anchors)


def _reads_level(space: Space, forms: Sequence[Constraint]) -> Flags:
    """The characteristics from which a rule would notice points being moved to the base."""
    is_read = ~space.named(None)
    for form in forms:
        if isinstance(form, LinearConstraint):
            rows = form.matrix.toarray()
            is_read |= (np.abs(space.by_owner(rows) - rows[:, :1]) > TOLERANCE).any(axis=0)
    return is_read


def _compiled(rule: Rule, space: Space) -> Constraint:
    form = rule.constraint(space)
    if not isinstance(form, Constraint):
        raise ValueError(
            f"The rule '{rule}' must give a constraint, such as a rules.LinearConstraint; "
            f"got {type(form).__name__}."
        )
    # A wrong name or shape must fail now, and not only if the search happens to consult the rule.
    try:
        slack = form.slack(space, np.zeros((1, space.n_variables)))
    except DataError:
        raise
    except (ValueError, IndexError) as error:
        raise ValueError(
            f"The constraint of the rule '{rule}' does not fit a card of {len(space.columns)} "
            f"characteristics and {space.n_variables} variables: {error}"
        ) from None
    if np.isnan(slack).any():
        raise ValueError(
            f"The constraint of the rule '{rule}' holds NaN or an infinite coefficient."
        )
    return form
