"""A card as a PMML 4.4 Scorecard."""

import os
import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lpscore import __version__
from lpscore.card.bins import NumericBins
from lpscore.card.reasons import baseline
from lpscore.card.scorecard import Scorecard
from lpscore.data.atomic import replacing
from lpscore.data.values import number_text
from lpscore.errors import DataError
from lpscore.export.branches import Test, branches

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_pmml(card: Scorecard, path: str | os.PathLike[str], reasons: int, against: str) -> None:
    """The output fields are `score` and `reason_1` onwards."""
    outputs = ["score", *(f"reason_{rank}" for rank in range(1, reasons + 1))]
    if taken := sorted({*outputs} & {*card.columns}):
        raise DataError(f"PMML needs the name {taken[0]!r} for its output. Rename that column.")
    numeric = {
        p.name for c in card.characteristics for p in c.bins.parts if isinstance(p, NumericBins)
    }
    root = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    SubElement(SubElement(root, "Header"), "Application", name="lpscore", version=__version__)
    dictionary = SubElement(root, "DataDictionary", numberOfFields=str(len(card.columns)))
    model = SubElement(
        root,
        "Scorecard",
        functionName="regression",
        initialScore=number_text(card.base),
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="mean" if against == "average" else "max",
    )
    schema, output = SubElement(model, "MiningSchema"), SubElement(model, "Output")
    SubElement(
        output,
        "OutputField",
        name="score",
        feature="predictedValue",
        dataType="double",
        optype="continuous",
    )
    for rank, name in enumerate(outputs[1:], start=1):
        SubElement(
            output,
            "OutputField",
            name=name,
            feature="reasonCode",
            rank=str(rank),
            dataType="string",
            optype="categorical",
        )
    derived = SubElement(model, "LocalTransformations")
    for name in card.columns:
        # Listing the categories here would make an unseen one an error.
        kind = (
            {"dataType": "double", "optype": "continuous"}
            if name in numeric
            else {"dataType": "string", "optype": "categorical"}
        )
        SubElement(dictionary, "DataField", {"name": name, **kind})
        SubElement(schema, "MiningField", name=name)
        if name not in numeric:
            field = SubElement(derived, "DerivedField", {"name": _tidy(name), **kind})
            trimmed = SubElement(
                SubElement(field, "Apply", function="lowercase"), "Apply", function="trimBlanks"
            )
            SubElement(trimmed, "FieldRef", field=name)
    characteristics = SubElement(model, "Characteristics")
    for c in card.characteristics:
        block = SubElement(
            characteristics,
            "Characteristic",
            name=c.name,
            reasonCode=c.reason_code or c.name,
            baselineScore=number_text(baseline(c, against)),
        )
        for tests, points in branches(c):
            if points is None:
                raise DataError(
                    f"PMML cannot refuse unseen values, as {c.name!r} does. Fit with "
                    "unseen='worst'."
                )
            attribute = SubElement(block, "Attribute", partialScore=number_text(points))
            parent = (
                SubElement(attribute, "CompoundPredicate", booleanOperator="and")
                if len(tests) > 1
                else attribute
            )
            parent.extend([_predicate(test) for test in tests] or [Element("True")])
    indent(root)
    document = tostring(root, encoding="unicode")
    if stray := _NOT_XML.search(document):
        raise DataError(
            f"A name or category holds the control character {stray[0]!r}, which XML cannot."
        )
    with replacing(path) as scratch:
        scratch.write_text(
            f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n', encoding="utf-8"
        )


def _tidy(name: str) -> str:
    return f"{name} (trimmed, lower case)"


def _predicate(test: Test) -> Element:
    name = test.part.name
    if isinstance(test.part, NumericBins):
        if test.kind == "missing":
            return Element("SimplePredicate", field=name, operator="isMissing")
        return Element(
            "SimplePredicate",
            field=name,
            operator="lessThan" if test.kind == "below" else "equal",
            value=number_text(test.value),
        )
    # Engines differ in how they unquote an Array, so each category is a predicate of its own.
    options = [
        Element("SimplePredicate", field=_tidy(name), operator="equal", value=text)
        for text in test.value or [""]
    ]
    if test.kind == "missing":
        options.insert(0, Element("SimplePredicate", field=name, operator="isMissing"))
    either = Element("CompoundPredicate", booleanOperator="or")
    either.extend(options)
    return either if len(options) > 1 else options[0]
