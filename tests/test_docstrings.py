import dataclasses
import inspect
import re

import pytest

from docs import make_api

NAMES = make_api.public_names()
RESULTS = {kind.__name__: kind for kind in map(make_api.result_class, NAMES.values()) if kind}
CLASSES = {name: item for name, item in (NAMES | RESULTS).items() if inspect.isclass(item)}
METHODS = {
    method.__qualname__: method
    for kind in CLASSES.values()
    for method in make_api.members(kind, make_api.is_method).values()
}
CALLABLES = {name: item for name, item in (NAMES | METHODS).items() if callable(item)}
FUNCTIONS = {name: item for name, item in CALLABLES.items() if not inspect.isclass(item)}


def documented(item, section):
    """Each entry of a section by name. One entry may cover several, as "low, high" does."""
    entries = make_api.parsed(item)[section]
    return {name.strip(r"\* "): entry for entry in entries for name in entry.name.split(",")}


def test_names_are_found_in_modules_results_and_base_classes():
    assert {"rules.span", "datasets.make_loans", "Binner.table", "Evaluation.at"} <= set(CALLABLES)
    assert not [name for name in CALLABLES if name.endswith("_request")]


@pytest.mark.parametrize("name", NAMES | RESULTS | METHODS)
def test_it_has_a_summary(name):
    assert " ".join(make_api.parsed((NAMES | RESULTS | METHODS)[name])["Summary"]).endswith(".")


@pytest.mark.parametrize("name", CALLABLES)
def test_it_documents_exactly_its_parameters(name):
    entries = documented(CALLABLES[name], "Parameters")
    assert set(entries) == {p.name for p in make_api.parameters(CALLABLES[name]) or ()}
    assert all(entry.type and entry.desc for entry in entries.values())


@pytest.mark.parametrize("name", CALLABLES)
def test_it_says_which_parameters_have_defaults(name):
    entries = documented(CALLABLES[name], "Parameters")
    for p in make_api.parameters(CALLABLES[name]) or ():
        if p.name in entries and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            said = re.search("default|optional", entries[p.name].type)
            assert bool(said) == (p.default is not p.empty), p.name


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_documents_what_it_returns(name):
    doc, returned = make_api.parsed(FUNCTIONS[name]), FUNCTIONS[name].__annotations__["return"]
    # A context manager that yields nothing has no value to describe.
    gives_nothing = re.fullmatch(r"None|[\w.]*(Iterator|ContextManager)\[None\]", str(returned))
    assert gives_nothing or doc["Returns"] or doc["Yields"]


@pytest.mark.parametrize("name", CLASSES)
def test_it_documents_its_attributes(name):
    kind, listed = CLASSES[name], documented(CLASSES[name], "Attributes")
    properties = make_api.members(kind, make_api.is_property)
    assert not [own for own, member in properties.items() if not (member.__doc__ or own in listed)]
    if hasattr(kind, "fit"):
        assert any(own.endswith("_") for own in listed)
    if name in RESULTS and dataclasses.is_dataclass(kind):
        assert {f.name for f in dataclasses.fields(kind) if f.name[0] != "_"} <= set(listed)


@pytest.mark.parametrize("name", CALLABLES)
def test_its_signature_is_short(name):
    item = CALLABLES[name]
    types = [p.annotation for p in make_api.parameters(item) or ()]
    if name in FUNCTIONS:
        types.append(item.__annotations__["return"])
    for kind in types:
        # An evaluated ArrayLike prints as several hundred characters.
        assert isinstance(kind, str), "The module needs `from __future__ import annotations`."
        assert len(kind) <= 70
        assert not re.search("['\"]", re.sub(r"Literal\[.*?\]", "", kind)), kind


def test_the_api_page_is_current():
    is_current = make_api.PAGE.read_text("utf-8") == make_api.page()
    assert is_current, "Run `python docs/make_api.py`."
