"""A characteristic as an ordered list of tests, of which the first to pass gives the points."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal
from unicodedata import normalize

from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.characteristic import Characteristic
from lpscore.card.crossed import CrossedBins


@dataclass(frozen=True)
class Test:
    """A test of one column. "among" tests trimmed, lower-case text; a blank is missing."""

    part: Bins
    kind: Literal["missing", "equals", "below", "among"]
    value: Any = None


def spellings(bins: CategoryBins) -> dict[str, int]:
    """The attribute of each text that another engine may make of a category."""
    found = {key: code for key, code in bins.lookup.items() if key}
    others = [f"{key}.0" for key in found if key.lstrip("-").isdigit()] + ["true", "false"]
    for label in (label for group in (*bins.groups, bins.special) for label in group):
        # Some engines put only the letters A to Z in lower case.
        cased = (label, label.upper(), label.title(), label.capitalize(), normalize("NFD", label))
        others += [
            lower for text in cased for lower in (text.lower(), text.encode().lower().decode())
        ]
    return found | {
        text: code for text in others if (code := bins.assign_one({bins.name: text})) < bins.size
    }


def _tests(bins: Bins) -> list[tuple[tuple[Test, ...], int]]:
    tests: list[tuple[Test, int]] = [(Test(bins, "missing"), bins.gap_code)]
    last = bins.size
    if isinstance(bins, NumericBins):
        tests += [
            (Test(bins, "equals", value), code)
            for code, value in enumerate(bins.special, bins.regular)
        ]
        tests += [(Test(bins, "below", edge), code) for code, edge in enumerate(bins.edges or ())]
        last = last if bins.edges is None else len(bins.edges)
    elif isinstance(bins, CategoryBins):
        by_code: dict[int, list[str]] = {}
        for text, code in spellings(bins).items():
            by_code.setdefault(code, []).append(text)
        tests += [(Test(bins, "among", texts), code) for code, texts in sorted(by_code.items())]
    return [*(((test,), code) for test, code in tests), ((), last)]


def branches(c: Characteristic) -> list[tuple[tuple[Test, ...], float | None]]:
    """Tests that must all pass, and their points. The last has no tests. None is a refusal."""
    bins, points = c.bins, [*c.points, c.unseen]
    if not isinstance(bins, CrossedBins):
        return [(tests, points[code]) for tests, code in _tests(bins)]
    listed: list[tuple[tuple[Test, ...], float | None]] = []
    for first, i in _tests(bins.first):
        if len(set(bins.grid[i].tolist())) == 1:
            listed.append((first, points[bins.grid[i, 0]]))
        else:
            listed += [
                (a + b, points[bins.grid[i, j]])
                for a, (b, j) in product([first], _tests(bins.second))
            ]
    return listed
