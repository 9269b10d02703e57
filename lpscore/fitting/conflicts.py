"""Say which rules cannot hold together, and how far one would have to give."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lpscore.errors import InfeasibleError
from lpscore.fitting.rules.base import Rule
from lpscore.fitting.search import Search
from lpscore.solvers.highs_program import Effort, solve_with_highs
from lpscore.solvers.kinks import Kinks

_NODES, _MOST_DOUBLINGS, _MOST_LIMITS = 300, 24, 4


class _Oracle:
    """Whether a card exists under some of the rules."""

    def __init__(self, search: Search) -> None:
        self.search, self.is_proof, self.undecided = search, True, 0

    def __call__(self, rules: Sequence[Rule], without: str = "") -> bool:
        search = self.search
        book, centre = search.book, search.criterion.loss.centre
        flat = np.rint(centre) * np.eye(1, book.space.layout.width)[0]
        if not replace(book, rules=rules).broken(flat) and not book.space.layout.levels:
            return True
        box = search.box if search.box < np.inf else 15 * search.criterion.loss.unit
        # The box that one rule gave must not stand in for that rule.
        box = max(box, 15 * search.criterion.loss.unit)
        model = book.model(
            rules, box=box, whole=book.space.whole and without != "step", base=centre
        )
        defaults = {"order": search.order, "zero": book.centring()}
        model.add_kinks(
            "default",
            Kinks.join([k for name, k in defaults.items() if name != without]),
            priced=False,
        )
        solution = solve_with_highs(
            model.build(), Effort(max(search.deadline - time.monotonic(), 0.2), _NODES)
        )
        if solution.x is None or not model.is_relaxed:
            if solution.x is None and solution.status != "infeasible":
                self.is_proof, self.undecided = False, self.undecided + 1
            return solution.x is not None
        if without:
            return False
        trial = type(search)(
            replace(book, rules=rules), search.criterion, lambda message: None, deadline=0
        )
        trial.run(search.guide)
        self.is_proof &= trial.best is not None
        return trial.best is not None


def conflict_error(search: Search) -> InfeasibleError:
    """The error for a search that found no card. No rule that it names can be spared."""
    possible, space = _Oracle(search), search.space
    rules = list(search.book.rules)
    if not search.convex.is_feasible:
        rules = [rule for rule in rules if rule.convex]
    elif possible(rules):
        return InfeasibleError(
            "The search found no card that obeys the rules, though one may exist. Loosen them.",
            map(str, rules),
        )
    for rule in rules[::-1]:
        others, before = [other for other in rules if other is not rule], possible.undecided
        if not possible(others) and possible.undecided == before:
            rules = others
    opening = (
        "On these bins, no card can obey"
        if possible.is_proof
        else "The search found no card that obeys"
    )
    lines = [f"{opening} {'this rule' if len(rules) == 1 else 'these rules together'}:"]
    for position, rule in enumerate(rules):
        limit = (
            _reachable(possible, rules, rule)
            if position < _MOST_LIMITS and not possible.undecided
            else None
        )
        words = f"{rule.name}: {rule.describe()}" if rule.name else rule.describe()
        lines.append(
            f"  - {words}" + ("" if limit is None else f" (a limit of {limit:.10g} can be reached)")
        )
    causes = {
        "step": f"Real-valued points could, but not multiples of {space.step:g}.",
        "order": "A card against the order of the bins' risk could; see rules.free.",
        "zero": "A card whose zero is not the average applicant could; see rules.reference.",
    }
    lines += [
        text
        for cause, text in causes.items()
        if (cause != "step" or space.whole) and not possible.undecided and possible(rules, cause)
    ]
    return InfeasibleError("\n".join(lines), map(str, rules))


def _reachable(possible: _Oracle, rules: list[Rule], rule: Rule) -> float | None:
    """The nearest limit for one rule at which all of them can hold."""
    if not rule.loosening():
        return None
    space, limit = possible.search.space, float(vars(rule)["limit"])
    unit = rule.limit_unit or (space.step if space.whole else 0.01)
    unit *= 10 if rule.reads_rows else 1
    found = []
    for way in rule.loosening():
        start = way * np.floor(way * limit / unit + 1e-9)

        def at(distance: int, way: int = way, start: float = start) -> float:
            moved = round((start + way * distance) * unit, 9)
            return float(np.clip(moved, 0, 1) if rule.limit_unit == 0.001 else moved)

        def works(distance: int) -> bool:
            return possible(
                [other.with_limit(at(distance)) if other is rule else other for other in rules]
            )

        low, high = 0, 128 if rule.reads_rows else 1
        for _ in range(_MOST_DOUBLINGS):
            if works(high):
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (low, middle) if works(middle) else (middle, high)
                found.append(at(high))
                break
            if at(high) == at(2 * high):
                break
            low, high = high, 2 * high
    return min(found, key=lambda value: abs(value - limit), default=None)
