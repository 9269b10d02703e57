"""A card's columns as PMML fields, and its tests as predicates and expressions on them.

Text is matched by regular expressions, in a true/false field for each test. That needs neither
`replace` nor an empty constant, on which engines differ.
"""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from lpscore.card.bins import Bins, NumericBins
from lpscore.card.matching import WHITESPACE, Form, Spellings
from lpscore.card.scorecard import Scorecard
from lpscore.data.values import GAP_WORDS, number_text
from lpscore.export.branches import (
    Branch,
    Tables,
    Test,
    as_in_java,
    branches,
    not_numbers,
    parts_of,
)

TEXT = {"dataType": "string", "optype": "categorical"}
NUMBER = {"dataType": "double", "optype": "continuous"}
_FLAG = {"dataType": "boolean", "optype": "categorical"}
_SPACE = f"[{''.join(ascii(space)[1:-1] for space in WHITESPACE)}]*"
_FORMS = {"plain": "(?:{})", "unpadded": "0*(?:{})", "untrailed": "(?:{})0+"}
_OPERATORS = {"equals": "equal", "below": "lessThan", "above": "greaterThan"}


def node(tag: str, *children: Element, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.extend(children)
    return element


def apply(function: str, *arguments: Any) -> Element:
    """Arguments that are not elements become constants."""
    children = [own if isinstance(own, Element) else _constant(own) for own in arguments]
    return node("Apply", *children, function=function)


def field(name: str) -> Element:
    return Element("FieldRef", field=name)


def _constant(value: str | bool | float) -> Element:
    element = Element(
        "Constant", dataType={str: "string", bool: "boolean"}.get(type(value), "double")
    )
    element.text = _text(value)
    return element


def _text(value: str | bool | float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else number_text(value)


def combined(function: str, parts: list[Element]) -> Element:
    return apply(function, *parts) if parts[1:] else parts[0]


def _spelt(spellings: Spellings) -> Tables:
    """The engine has turned a float into text already, so its -0.0 must be a spelling of 0."""
    tables, zero = as_in_java(spellings, str.lower), spellings.find("0")
    if zero is not None:
        tables["plain"].setdefault("-0.0", zero)
    return tables


class Fields:
    """A column is a double, unless it has categories or words. Tests add further fields."""

    def __init__(self, card: Scorecard) -> None:
        self.columns = card.columns
        self.texts = {p.name for p in parts_of(card) if not isinstance(p, NumericBins) or p.words}
        self.derived: dict[Any, Element] = {}

    def declared(self) -> Iterator[Element]:
        # Listing the categories here would make an unseen one an error.
        gaps = sorted({cased for word in GAP_WORDS for cased in (word, word.upper())} | {"NaN"})
        for name in self.columns:
            if name in self.texts:
                yield node("DataField", name=name, **TEXT)
            else:
                values = (node("Value", value=gap, property="missing") for gap in gaps)
                yield node("DataField", *values, name=name, **NUMBER)

    def add(self, key: Any, title: str, expression: Element, kind: dict[str, str]) -> str:
        """The name of the field for this key, which is made if it is new."""
        name = f"{title[:80]} ({len(self.derived) + 1})"
        made = self.derived.setdefault(key, node("DerivedField", expression, name=name, **kind))
        return made.attrib["name"]

    def branches(self, bins: Bins) -> list[Branch]:
        """A double cannot be a word, so those tests go."""
        return [
            (tests, code)
            for tests, code in branches(bins, _spelt)
            if all(test.kind != "among" or test.part.name in self.texts for test in tests)
        ]

    def _among(self, name: str, texts: list[str], form: Form = "plain") -> str:
        pattern = f"^{_SPACE}{_FORMS[form].format('|'.join(map(re.escape, texts)))}{_SPACE}$"
        found = apply("matches", apply("lowercase", field(name)), pattern)
        takes_blank = form == "plain" and "" in texts
        expression = apply("if", apply("isMissing", field(name)), takes_blank, found)
        title = f"{name} is missing" if takes_blank else f"{name} is {', '.join(texts)}"
        return self.add((name, pattern), title, expression, _FLAG)

    def _number(self, bins: Bins) -> str:
        assert isinstance(bins, NumericBins)
        if bins.name not in self.texts:
            return bins.name
        is_word = field(self._among(bins.name, not_numbers(bins)))
        number = apply("if", apply("not", is_word), apply("trimBlanks", field(bins.name)))
        return self.add(bins, f"{bins.name} as a number", number, NUMBER)

    def _comparison(self, test: Test) -> tuple[str, str, Any]:
        """The field, the operator and the value."""
        name, is_numeric = test.part.name, isinstance(test.part, NumericBins)
        if test.kind == "missing" and name not in self.texts:
            return name, "isMissing", None
        if test.kind in _OPERATORS:
            return self._number(test.part), _OPERATORS[test.kind], test.value
        texts = test.value or (sorted(GAP_WORDS) if is_numeric else [""])
        return self._among(name, texts, test.form), "equal", True

    def predicate(self, tests: tuple[Test, ...]) -> Element:
        each = []
        for name, operator, value in map(self._comparison, tests):
            stated = {} if value is None else {"value": _text(value)}
            each.append(node("SimplePredicate", field=name, operator=operator, **stated))
        if len(each) > 1:
            return node("CompoundPredicate", *each, booleanOperator="and")
        return each[0] if each else Element("True")

    def condition(self, tests: tuple[Test, ...]) -> Element:
        """The same as an expression, which is false where a number is missing."""
        each = []
        for name, operator, value in map(self._comparison, tests):
            is_missing = apply("isMissing", field(name))
            if value is None or value is True:
                each.append(is_missing if value is None else field(name))
            else:
                each.append(apply("if", is_missing, False, apply(operator, field(name), value)))
        return combined("and", each)
