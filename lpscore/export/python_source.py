"""A card as stand-alone Python functions."""

from lpscore.card.bins import Bins
from lpscore.card.column_bins import ColumnBins
from lpscore.card.conditions import Condition
from lpscore.card.outputs import Outputs
from lpscore.card.scorecard import DECIMALS
from lpscore.data.values import MISSING_WORDS, number_text
from lpscore.export.python_outputs import output_lines

_HELPERS = f'''"""A scorecard. Each public function takes one row, as a dict of values."""

_MISSING_WORDS = {tuple(sorted(MISSING_WORDS))!r}


def _text(value):
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    is_float = type(value).__name__ in ("Decimal", "float", "float32", "float64")
    return str(float(str(value)) + 0.0 if is_float else value).strip().lower()


def _number(value, words, decimal_comma):
    """A number, one of the words, or None for a missing value."""
    text = _text(value)
    whole, _, rest = text.lstrip("+-").partition(".")
    is_grouped = len(whole) <= 3 == len(rest) and (whole + rest).isdigit() and whole[:1] > "0"
    if decimal_comma and isinstance(value, str) and is_grouped:
        raise ValueError(f"The point in {{value!r}} may separate thousands")
    if text in _MISSING_WORDS or text in words:
        return text if text in words else None
    if "_" in text or "nan" in text or not text.isascii():
        raise ValueError(f"{{value!r}} is not a number")
    return value if type(value).__name__ == "float32" else float(text)


def unseen(row):
    """The characteristics in which the row's value was never seen in training."""
    return _unseen(_attributes(row))


def score(row):
    return _score(_attributes(row))


def _unseen(found):
    return [name for (name, points), at in zip(_POINTS, found) if at == len(points) - 1]


def _score(found):
    total = 0
    for (name, points), attribute in zip(_POINTS, found):
        if points[attribute] is None:
            raise ValueError(f"{{name}} has a value that the card refuses")
        total += points[attribute]
    return round(total + _BASE, {DECIMALS})

'''
# NumPy warns if a float32 is compared with a larger number.
_LARGEST_SINGLE = 3.4e38
_FORMS = {
    "plain": "{0} in {1}",
    "unpadded": "{0}.lstrip('0') in {1}",
    "untrailed": "{0}.endswith('0') and {0}.rstrip('0') in {1}",
}


def to_python(outputs: Outputs) -> str:
    """Source code that imports nothing. The user's text appears only in string literals."""
    lines = [
        _HELPERS,
        f"_BASE = {number_text(outputs.card.base)}",
        "# The points of each attribute, and last those of a value that was never seen.",
        "_POINTS = [",
    ]
    for c in outputs.card.characteristics:
        points = ("None" if own is None else number_text(own) for own in (*c.points, c.unseen))
        lines.append(f"    ({c.name!r}, [{', '.join(points)}]),")
    lines += ["]", "", "", "def _attributes(row):", "    found = []"]
    for c in outputs.card.characteristics:
        notes = [*(f"  # points: {number_text(own)}" for own in c.points), "  # never seen"]
        lines += ["", *_lines(c.bins, notes)]
    for bins in outputs.tests:
        lines += ["", "    # For a knock-out.", *_lines(bins, [""] * (bins.size + 1))]
    return "\n".join([*lines, "", "    return found", "", *output_lines(outputs)])


def _lines(bins: Bins, notes: list[str]) -> list[str]:
    variables = {part: f"value_{number}" for number, part in enumerate(bins.parts, start=1)}
    lines = [f"    {variable} = {_read(part)}" for part, variable in variables.items()]
    branches = bins.branches(lambda spellings: spellings.as_folded_by(str.lower))
    for position, (conditions, code) in enumerate(branches):
        test = " and ".join(_condition(own, variables) for own in conditions)
        lines.append(f"    {'elif' if position else 'if'} {test}:" if test else "    else:")
        lines.append(f"        found.append({code}){notes[code]}")
    return lines


def _read(part: ColumnBins) -> str:
    if part.reads == "text":
        return f"_text(row[{part.name!r}])"
    return f"_number(row[{part.name!r}], {(*part.word_attributes,)!r}, {part.has_decimal_comma})"


def _condition(test: Condition, variables: dict[ColumnBins, str]) -> str:
    variable = variables[test.part]
    if test.then is not None:
        # Through text, a float32 0.7 is 0.7.
        variable = f"float(str({variable})) {test.then[0]} float(str({variables[test.then[1]]}))"
    elif test.kind in "<>" and abs(test.value) > _LARGEST_SINGLE:
        variable = f"float({variable})"
    if test.kind == "missing":
        return f"{variable} is None"
    if test.kind == "among":
        return _FORMS[test.form].format(variable, f"{{{', '.join(map(repr, test.value))}}}")
    return f"{variable} {'==' if test.kind == '=' else test.kind} {number_text(test.value)}"
