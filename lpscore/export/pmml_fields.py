"""A card's columns as PMML fields, and its tests as predicates and expressions on them.

Text is matched by regular expressions, in a true/false field for each test. That needs neither
`replace` nor an empty constant, on which engines differ.
"""

import re
from typing import Any
from xml.etree.ElementTree import Element

from lpscore.card.column_bins import ColumnBins, NumericBins
from lpscore.card.conditions import Condition
from lpscore.card.derived import LARGEST
from lpscore.card.matching import WHITESPACE, Form, Spellings, Tables
from lpscore.card.scorecard import Scorecard
from lpscore.data.values import MISSING_WORDS, UNCLEAR_POINT, number_text
from lpscore.data.values import NUMBER as NUMBER_TEXT
from lpscore.export.columns import as_in_java, not_numbers, widened_singles

TEXT = {"dataType": "string", "optype": "categorical"}
NUMBER = {"dataType": "double", "optype": "continuous"}
_FLAG = {"dataType": "boolean", "optype": "categorical"}
_SPACE = f"[{''.join(ascii(space)[1:-1] for space in WHITESPACE)}]*"
_FORMS = {"plain": "{}", "unpadded": "0*{}", "untrailed": "{}0+"}
_OPERATORS = {"=": "equal", "<": "lessThan", ">": "greaterThan"}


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
    kind = {str: "string", bool: "boolean"}.get(type(value), "double")
    element = Element("Constant", dataType=kind)
    element.text = _text(value)
    return element


def _text(value: str | bool | float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else number_text(value)


def _predicate(name: str, operator: str, value: bool | float) -> Element:
    return node("SimplePredicate", field=name, operator=operator, value=_text(value))


def combined(function: str, parts: list[Element]) -> Element:
    return apply(function, *parts) if parts[1:] else parts[0]


def _any_of(texts: list[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, texts))})"


def spelt(spellings: Spellings) -> Tables:
    """The engine has turned a float into text already, so its -0.0 must be a spelling of 0."""
    tables, zero = as_in_java(spellings, str.lower), spellings.find("0")
    if zero is not None:
        tables["plain"].setdefault("-0.0", zero)
    return tables


class Fields:
    """Every column is declared as text, and tests add further fields.

    Engines convert to a declared double by their own rules: to them true is 1, and junk may be
    missing. They write a number as text without loss, so text lets the card read it as Python does.
    """

    def __init__(self, card: Scorecard, sends_numbers: bool) -> None:
        self.sends_numbers = sends_numbers
        self.numeric = [part for part in card.parts if part.reads == "number"]
        self.derived: dict[Any, Element] = {}

    def add(self, key: Any, title: str, expression: Element, kind: dict[str, str]) -> str:
        """The name of the field for this key, which is made if it is new."""
        name = f"{title[:80]} ({len(self.derived) + 1})"
        made = self.derived.setdefault(key, node("DerivedField", expression, name=name, **kind))
        return made.attrib["name"]

    def _matches(self, name: str, pattern: str, title: str, takes_blank: bool = False) -> str:
        found = apply("matches", apply("lowercase", field(name)), f"^{_SPACE}{pattern}{_SPACE}$")
        expression = apply("if", apply("isMissing", field(name)), takes_blank, found)
        return self.add((name, pattern), f"{name} is {title}", expression, _FLAG)

    def _among(self, name: str, texts: list[str], form: Form = "plain") -> str:
        pattern = _FORMS[form].format(_any_of(texts))
        takes_blank = form == "plain" and "" in texts
        title = "missing" if takes_blank else ", ".join(texts)
        return self._matches(name, pattern, title, takes_blank)

    def _number(self, bins: ColumnBins) -> str:
        """The field that has the column's number, or is missing."""
        is_number = field(self._matches(bins.name, NUMBER_TEXT.pattern, "a number"))
        is_infinite = field(self._matches(bins.name, "[+-]?inf(inity)?", "infinite"))
        infinity = apply("if", apply("matches", field(bins.name), "-"), "-1e308", "1e308")
        text = apply("if", is_infinite, infinity, apply("trimBlanks", field(bins.name)))
        return self.add(bins.name, f"{bins.name} as a number", apply("if", is_number, text), NUMBER)

    def _computed(self, first: ColumnBins, operator: str, second: ColumnBins) -> str:
        """Engines work a field out even where no test needs it, so it must never be an error."""
        sound = [
            (Condition(part, "<", 2 * LARGEST), Condition(part, ">", -2 * LARGEST))
            for part in (first, second)
        ]
        tests = (*sound[0], *sound[1], *[Condition(second, ">", 0)] * (operator == "/"))
        value = apply(operator, field(self._number(first)), field(self._number(second)))
        key = first.name, operator, second.name
        return self.add(key, " ".join(key), apply("if", self.condition(tests), value), NUMBER)

    def is_readable(self) -> Element:
        """The predicate that is false for a row that Python refuses, or may score otherwise."""
        faults = [fault for bins in self.numeric for fault in self._faults(bins)]
        verdict = apply("not", combined("or", faults) if faults else _constant(False))
        return _predicate(self.add(None, "every number can be read", verdict, _FLAG), "equal", True)

    def _faults(self, bins: NumericBins) -> list[Element]:
        is_word = field(self._matches(bins.name, _any_of(not_numbers(bins)), "no number", True))
        no_number = apply("isMissing", field(self._number(bins)))
        faults = [apply("and", no_number, apply("not", is_word))]
        faults += [self.condition((Condition(bins, "=", own),)) for own in widened_singles(bins)]
        if bins.has_decimal_comma and not self.sends_numbers:
            faults.append(field(self._matches(bins.name, UNCLEAR_POINT.pattern, "unclear")))
        return faults

    def _comparison(self, test: Condition) -> tuple[str, str, Any]:
        """The field, the operator and the value."""
        if test.then is not None:
            return self._computed(test.part, *test.then), _OPERATORS[test.kind], test.value
        if test.kind in _OPERATORS:
            return self._number(test.part), _OPERATORS[test.kind], test.value
        texts = sorted(MISSING_WORDS) if test.kind == "missing" else test.value
        return self._among(test.part.name, texts, test.form), "equal", True

    def predicate(self, tests: tuple[Condition, ...]) -> Element:
        each = [_predicate(*self._comparison(test)) for test in tests]
        if len(each) > 1:
            return node("CompoundPredicate", *each, booleanOperator="and")
        return each[0] if each else Element("True")

    def condition(self, tests: tuple[Condition, ...]) -> Element:
        """The same as an expression, which is false where a number is missing."""
        each = []
        for name, operator, value in map(self._comparison, tests):
            is_missing = apply("isMissing", field(name))
            if value is True:
                each.append(field(name))
            else:
                each.append(apply("if", is_missing, False, apply(operator, field(name), value)))
        return combined("and", each)
