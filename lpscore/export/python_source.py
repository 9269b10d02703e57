"""A card as a stand-alone Python function."""

from lpscore.card.bins import NumericBins
from lpscore.card.scorecard import DECIMALS, Scorecard
from lpscore.data.values import GAP_WORDS, TRUTH_VALUES, number_text
from lpscore.export.branches import Test, branches

_HELPERS = f'''"""A scorecard. `score(row)` takes a mapping of column names to values."""


def _text(value):
    is_gap = value is None or str(value) == "<NA>" or value != value
    return "" if is_gap else str(value).strip().lower()


def _number(value):
    text = _text(value)
    return None if text in {tuple(sorted(GAP_WORDS))!r} else float({TRUTH_VALUES!r}.get(text, text))


def score(row):'''


def to_python(card: Scorecard) -> str:
    """Source code that imports nothing. The user's text appears only in string literals."""
    lines = [_HELPERS, f"    total = {number_text(card.base)}"]
    for c in card.characteristics:
        variables = dict(zip((id(part) for part in c.bins.parts), ("value", "other"), strict=False))
        lines.append("")
        for part in c.bins.parts:
            reader = "_number" if isinstance(part, NumericBins) else "_text"
            lines.append(f"    {variables[id(part)]} = {reader}(row[{part.name!r}])")
        for position, (tests, points) in enumerate(branches(c)):
            condition = " and ".join(_condition(test, variables[id(test.part)]) for test in tests)
            refusal = f"raise ValueError({f'{c.name} has a value that the card refuses'!r})"
            lines.append(
                f"    {'elif' if position else 'if'} {condition}:" if tests else "    else:"
            )
            lines.append(
                f"        {refusal if points is None else f'total += {number_text(points)}'}"
            )
    return "\n".join([*lines, "", f"    return round(total, {DECIMALS})", ""])


def _condition(test: Test, variable: str) -> str:
    if test.kind == "missing":
        return f"{variable} is None" if isinstance(test.part, NumericBins) else f"not {variable}"
    if test.kind == "among":
        return f"{variable} in {{{', '.join(map(repr, test.value))}}}"
    return f"{variable} {'<' if test.kind == 'below' else '=='} {number_text(test.value)}"
