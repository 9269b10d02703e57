"""What a binner's settings say about how a file's columns are to be read."""

from typing import Any

from lpscore.binning.planning import given_list
from lpscore.card.column_bins import CategoryBins
from lpscore.checks import one_or_many


def declared_kinds(binner: Any) -> tuple[list[str], list[str]]:
    """The columns that a binner takes for codes, which are read as typed, and for numbers."""
    if not hasattr(binner, "fit"):
        return [], []
    fixed = binner.fixed if isinstance(binner.fixed, dict) else {}
    listed = {name: cuts for name, cuts in fixed.items() if isinstance(cuts, list)}
    grouped = [name for name, cuts in listed.items() if any(isinstance(cut, list) for cut in cuts)]
    given = [part for bins in given_list(binner.given) for part in bins.parts]
    ordered = one_or_many(getattr(binner, "order", None))
    text = [*one_or_many(binner.categorical), *ordered, *grouped]
    text += [part.name for part in given if isinstance(part, CategoryBins)]
    numeric = [part.name for part in given if not isinstance(part, CategoryBins)]
    return text, [*one_or_many(binner.numeric), *one_or_many(binner.valid), *numeric]
