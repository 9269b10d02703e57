"""Add the lines and ratios that the fit finds to a binned sample."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, compress
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from lpscore.binning.binned import Binning
from lpscore.binning.cells import line_column
from lpscore.binning.planning import given_list
from lpscore.card.bins import Bins
from lpscore.card.derived import DerivedBins
from lpscore.card.lines import LineBins
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_number
from lpscore.data.frames import find_name, name_key
from lpscore.data.sample import Sample
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.estimators.formulate import formulate
from lpscore.model.constraints import checked_rules, implied_bars, steering_of
from lpscore.model.design import DesignMatrix
from lpscore.model.rules.selection import Forbid
from lpscore.model.size import Size
from lpscore.pairing.columns import Column
from lpscore.pairing.draw import Draw
from lpscore.pairing.greedy import MOST_COLUMNS, Wanted, search
from lpscore.progress import Progress
from lpscore.search.plan import SHORTLIST
from lpscore.search.shortlist import shortlist
from lpscore.threads import in_threads, one_blas_thread

if TYPE_CHECKING:
    from lpscore.estimators.lp_scorecard import LPScorecard

MOST_TERMS = 100
_WAYS = {"falling": 1, "rising": -1}


def check_settings(model: LPScorecard) -> None:
    for name in ("interactions", "ratios"):
        check_number(name, getattr(model, name), 0, MOST_TERMS, whole=True)
    listed = model.pairs
    if listed is not None and not (
        isinstance(listed, list | tuple)
        and all(isinstance(own, str) or _is_pair(own) for own in listed)
    ):
        raise ValueError(f"pairs must be a list of columns, or of pairs of them; got {listed!r}.")


def _is_pair(value: Any) -> bool:
    is_two = isinstance(value, list | tuple) and len(value) == 2
    return is_two and all(isinstance(name, str) for name in value) and value[0] != value[1]


def what_steers(model: Any) -> Any:
    """All that decides which terms are found, besides the rows and their bins."""
    if not (getattr(model, "interactions", 0) or getattr(model, "ratios", 0)):
        return None
    rules = checked_rules(model.rules)
    return (
        model.interactions,
        model.ratios,
        model.pairs,
        sorted(barred_keys(rules)),
        sorted(_isolated(rules)),
    )


def barred_keys(rules: Sequence[Any]) -> set[str]:
    every = (*rules, *implied_bars(rules, name_key))
    return {name_key(name) for own in every if isinstance(own, Forbid) for name in own.columns}


def _isolated(rules: Sequence[Any]) -> set[str]:
    return {name_key(name) for rule in rules for name in rule.isolates()}


def with_terms(model: LPScorecard, binned: BinnedSample, progress: Progress) -> BinnedSample:
    """The sample with a characteristic for each term that is found, after its own."""
    if what_steers(model) is None or model._usable(binned) is not binned:
        return binned
    progress("Searching pairs of columns")
    sample, binning = binned.sample, binned.binning
    pairs = _allowed_pairs(model.pairs, list(sample.columns))
    columns = _columns(model, binned, None if pairs is None else set[str]().union(*pairs))
    taken = {*sample.columns, *binning.dropped, *(own.name for own in binning.columns)}
    wanted = Wanted(model.interactions, model.ratios, pairs, taken)
    read = [own.cells or own.binned.bins for own in columns]  # type: ignore[union-attr]

    def terms_in(draw: Draw) -> list[Bins]:
        with one_blas_thread():
            return search(draw, columns, wanted).terms

    drawn = sample.parts.gathered(partial(Draw.of, listed=read), Draw.merged)
    if not read or not (terms := drawn.each(terms_in)[0]):
        return binned
    added = [_ratios(model, binned, terms), _lines(binned, terms)]
    every = [column for own in (binning, *added) for column in own.columns]
    codes = [codes for own in (binning, *added) for codes in own.codes]
    binning = Binning(every, codes, binning.dropped)
    found = tuple(column.name for own in added for column in own.columns)
    return replace(binned, binning=binning, design=DesignMatrix.of(sample, binning), found=found)


def with_terms_of(card: Scorecard, model: Any) -> Any:
    """A model that is given the card's lines and ratios, in place of searching for its own."""
    if what_steers(model) is None:
        return model
    binner = model._new_binner()
    terms = {c.name: c.bins for c in card.characteristics if c.bins.kind in ("line", "derived")}
    others = [own for own in given_list(binner.given) if own.name not in terms]
    binner.given = [*others, *terms.values()]
    return clone(model).set_params(binner=binner, interactions=0, ratios=0)


def _allowed_pairs(listed: Any, names: list[str]) -> set[frozenset[str]] | None:
    """Each pair that is listed, and any two of the columns that are listed alone."""
    if listed is None:
        return None

    def spelt(name: str) -> str:
        return find_name(name, names, "`pairs` names a column that the data lacks:")

    alone = [spelt(own) for own in listed if isinstance(own, str)]
    stated = [map(spelt, own) for own in listed if not isinstance(own, str)]
    return {frozenset(pair) for pair in (*combinations(alone, 2), *stated)}


def _columns(
    model: LPScorecard, binned: BinnedSample, allowed: Collection[str] | None
) -> list[Column]:
    """Those that may be paired, and the others that the card may score."""
    rules, binner = checked_rules(model.rules), binned.binner
    barred, isolated = barred_keys(rules), _isolated(rules)
    own = {column.name: column for column in binned.binning.columns}
    jobs = binner.jobs(binned.sample, steering_of(rules))
    names = [
        name for name in _by_promise(model, binned, list(jobs)) if name_key(name) not in barred
    ]
    if allowed is not None:
        names.sort(key=lambda name: name not in allowed)

    def column(name: str) -> Column:
        sample, plan = jobs[name]
        may_pair = name_key(name) not in isolated and (allowed is None or name in allowed)
        fine = binner.cells(sample, plan) if may_pair and plan.derived is None else None
        return Column.of(name, own.get(name), fine, _WAYS.get(plan.trend or "", 0))

    found = in_threads(
        column, sorted(names[:MOST_COLUMNS], key=list(jobs).index), binned.sample.rows
    )
    return [column for column in found if column.cells or column.binned]


def _by_promise(model: LPScorecard, binned: BinnedSample, names: list[str]) -> list[str]:
    """Those that a card would be chosen from, and then the others by IV."""
    if len(names) <= MOST_COLUMNS:
        return names
    columns, problem = binned.binning.columns, formulate(type(model)(size="full"), binned)
    with one_blas_thread():
        listed = shortlist(problem, Size(), SHORTLIST).listed
    first = {own.name for own in compress(columns, listed)}
    ivs = {own.name: own.iv * (1 - own.noise) for own in columns}
    return sorted(names, key=lambda name: (name not in first, -ivs.get(name, 0)))


def _lines(binned: BinnedSample, terms: Sequence[Bins]) -> Binning:
    sample, lines = binned.sample, [own for own in terms if isinstance(own, LineBins)]
    codes = []
    if isinstance(sample, Sample):
        codes = in_threads(lambda own: own.assign(sample.frame), lines, sample.rows)

    def counts(part: Sample) -> Any:
        each = codes or [own.assign(part.frame) for own in lines]
        return np.array(in_threads(lambda own: part.count(own, 2), each, part.rows))

    columns = [
        line_column(bins, goods, bads, sample.factors)
        for bins, (goods, bads) in zip(lines, sample.parts.total(counts), strict=True)
    ]
    return Binning(columns, codes, {})


def _ratios(model: LPScorecard, binned: BinnedSample, terms: Sequence[Bins]) -> Binning:
    asked = {
        own.name: {"formula": (own.first.name, own.operator, own.second.name)}
        for own in terms
        if isinstance(own, DerivedBins)
    }
    steering = steering_of(checked_rules(model.rules)) | asked
    jobs = binned.binner.jobs(binned.sample, steering, only=asked)
    return binned.binner.binning_of(jobs, isinstance(binned.sample, Sample))
