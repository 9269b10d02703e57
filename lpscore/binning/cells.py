"""A raw column as cells: the finest bins, in order, from which any method builds its own."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.candidates import Distribution, comparable
from lpscore.binning.plan import ColumnPlan, fixed_edges, special_numbers
from lpscore.binning.rare import are_rare, named_keys, with_thinness
from lpscore.binning.special import END_VALUES, undeclared_codes
from lpscore.binning.unusable import (
    LeftOutError,
    leave_out_dates,
    leave_out_labels,
    leave_out_numbers,
    refuse_dressed_numbers,
)
from lpscore.card.bins import Bins
from lpscore.card.codes import as_group, respelt
from lpscore.card.column_bins import CategoryBins, NumericBins
from lpscore.data.columns import Categories, Column
from lpscore.data.sample import Sample
from lpscore.data.values import MISSING, OTHER, key_of, label_of, number_of, retyped_key, stand_in
from lpscore.data.weights import ByClass
from lpscore.errors import DataError, nearest, unknown_name


@dataclass(frozen=True)
class FineColumn:
    """The cells as bins of their own, and the column that they came from."""

    cells: BinnedColumn
    source: Column | pd.DataFrame

    def codes(self, binned: BinnedColumn) -> Ints:
        """Each row's attribute under any bins of this column."""
        if isinstance(self.source, pd.DataFrame):
            return binned.bins.assign(self.source)
        if isinstance(binned.bins, CategoryBins) and isinstance(self.source, Categories):
            return binned.bins.assign_categories(self.source)
        assert isinstance(binned.bins, NumericBins)
        assert not isinstance(self.source, Categories)
        return binned.bins.assign_numbers(self.source)


def joined(column: BinnedColumn, members: Sequence[Sequence[int]], **changes: Any) -> BinnedColumn:
    """The column with its regular attributes joined as listed."""
    bins, renumbered = column.bins.regrouped(members)
    goods, bads = (np.bincount(renumbered, n, bins.size) for n in (column.goods, column.bads))
    locked = frozenset(new for new, run in enumerate(members) if run[0] in column.locked)
    return replace(replace(column, bins=bins, goods=goods, bads=bads, locked=locked), **changes)


def runs(cuts: Sequence[int], size: int) -> list[range]:
    """The members of each bin, given where each after the first starts."""
    return [range(start, end) for start, end in pairwise((0, *cuts, size)) if end > start]


def read_source(sample: Sample, plan: ColumnPlan) -> tuple[Column, ColumnPlan]:
    """The column, unless it cannot be a characteristic, and the plan with its notation."""
    if plan.left_out is not None:
        raise LeftOutError(plan.left_out)
    series = sample.frame[plan.name]
    leave_out_dates(series)
    source, notation = plan.read(series)
    if isinstance(source, Categories):

        def count() -> Any:
            counts = sample.count_applicants(source.codes + 1, len(source.values) + 1)
            return np.array(counts)[:, 1:]

        check_labels(series, plan, source, count, sample.all_applicants)
    return source, replace(plan, notation=notation)


def check_labels(
    series: pd.Series[Any],
    plan: ColumnPlan,
    column: Categories,
    count: Callable[[], Any],
    total: float,
) -> None:
    """Leave out or refuse text that is no category. `count` gives applicants and bads by value."""
    if not plan.is_coded:
        leave_out_dates(series, column)
    if not (plan.is_coded or plan.ranking):
        refuse_dressed_numbers(plan.name, column, count, plan.named)
    leave_out_labels(plan.name, column, total, plan.named)


def is_flag(column: Distribution) -> bool:
    """Whether its values are 0 and 1, which true and false then stand for."""
    if not len(column.values):
        return False
    return column.values[[0, -1]].tolist() == [0, 1] and column.distinct == 2


def numeric_cells(
    sample: Sample, plan: ColumnPlan, values: Floats, cut: Callable[[Distribution], Floats]
) -> BinnedColumn:
    """Intervals at the fixed edges, or else at those that `cut` gives."""
    special = special_numbers(plan)
    values = np.ascontiguousarray(values)
    weights, bad = sample.weights, sample.bad_rows
    everyone = Distribution.of(values, weights, special, keeps_rows=sample.applicants is not None)
    bads = Distribution.of(values.take(bad), None if weights is None else weights[bad], special)
    if not plan.named:
        applicants: float = len(everyone.values)
        if sample.applicants is not None:
            applicants = sample.count_applicants(np.isnan(values), 2)[0][0]
        leave_out_numbers(plan.name, everyone, applicants)
    if plan.seeks_codes:
        plan = replace(plan, found=_undeclared(sample, everyone))
        everyone, bads = everyone.without(plan.found), bads.without(plan.found)
    edges: tuple[float, ...] | None = None
    if plan.fixed is not None:
        edges = fixed_edges(plan)
    elif everyone.total and plan.cell_edges is not None:
        edges = plan.cell_edges
    elif everyone.total:
        to_cut = everyone
        if plan.by_population and sample.factors != (1, 1):
            to_cut = Distribution.of(values, sample.population_weights, special_numbers(plan))
        edges = tuple(cut(to_cut).tolist())
    coded = {own: _count_codes(sample, values, own) for own in plan.special_entries}
    coded = {own: count for own, count in coded.items() if count[0] or not plan.for_all}
    joining = tuple(own for own in coded if as_group(own).joins is not None)
    bins = NumericBins(
        name=plan.name,
        edges=(edges or ()) if joining else edges,
        special=tuple(own for own in coded if own not in joining),
        joined=joining,
        valid=plan.valid,
        flag=is_flag(everyone) if plan.flag is None else plan.flag,
        notation=plan.notation,
    )
    counts = np.zeros((2, bins.size))
    if edges is not None:
        counts[:, : bins.regular] = [own.between(np.array(edges)) for own in (everyone, bads)]
    for own, count in coded.items():
        counts[:, bins.code_attributes[as_group(own).codes[0]]] += count
    missing = np.array([sample.total, sample.bads]) - counts.sum(axis=1)
    if missing[0] > 0:
        bins, counts = replace(bins, missing=bins.size), np.column_stack([counts, missing])
    return BinnedColumn(bins, counts[0] - counts[1], counts[1], found_codes=plan.found)


def _undeclared(sample: Sample, column: Distribution) -> tuple[float, ...]:
    """Judged by applicants, as a weight may make one row look like many."""
    if sample.applicants is not sample.weights:
        column = column.weighted(sample.applicants)
    starts, stops = column.ends(END_VALUES)
    applicants = column.weight_before(stops) - column.weight_before(starts)
    return undeclared_codes(column.values[starts], applicants)


def _count_codes(sample: Sample, values: Floats, entry: Any) -> tuple[float, float]:
    """The weight of the rows that have a code, or one of a group, and that of the bad ones."""
    codes = comparable(map(stand_in, as_group(entry).codes), values)
    rows = np.flatnonzero(np.isin(values, codes))
    each = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
    return each.sum(), each[sample.bad[rows]].sum()


def category_cells(sample: Sample, plan: ColumnPlan, column: Categories) -> BinnedColumn:
    """An attribute for each category, in alphabetical order, under its commonest spelling.

    The rare ones that the user has not named share one, and are not listed.
    """
    goods, bads = sample.count(column.codes + 1, len(column.values) + 1)
    spellings: dict[str, dict[str, float]] = {}
    for key, label, rows in zip(column.keys, column.labels, (goods + bads)[1:], strict=True):
        rows_by_label = spellings.setdefault(key, {})
        rows_by_label[label] = rows_by_label.get(label, 0) + rows
    has_missing = spellings.pop("", None) is not None or goods[0] + bads[0] > 0
    labels = {key: max(sorted(own), key=own.__getitem__) for key, own in sorted(spellings.items())}
    special = _special_categories(plan, labels)
    for label in (label for own in special for label in as_group(own).codes):
        labels.pop(key_of(label), None)
    if not plan.lists_all:
        is_rare = are_rare(column, sample.applicants, sample.all_applicants)
        candidates = set(compress(column.keys, is_rare)) & labels.keys()
        named = named_keys(plan)
        rare = {key for key in candidates if not {key, retyped_key(key)} & named}
        labels = {key: label for key, label in labels.items() if key not in rare}
        special += [OTHER] * bool(rare)
    bins = CategoryBins(
        name=plan.name,
        groups=tuple((label,) for label in labels.values()),
        special=tuple(special),
        missing=len(labels) + len(special) if has_missing else None,
    )
    codes = bins.assign_categories(Categories(np.arange(-1, len(column.values)), column.values))
    goods, bads = (np.bincount(codes, n, bins.size)[: bins.size] for n in (goods, bads))
    if bins.other is not None:
        bins = with_thinness(bins, sample, codes[column.codes + 1])
    return BinnedColumn(bins, goods, bads, ordered=False)


def _special_categories(plan: ColumnPlan, labels: dict[str, str]) -> list[Any]:
    """The codes and groups, as the data spells them."""
    spell = partial(known_category, plan.name, labels=labels, may_lack=plan.for_all)
    entries = list(dict.fromkeys(respelt(own, spell) for own in plan.special))
    if plan.for_all:
        entries = [own for own in entries if labels.keys() & map(key_of, as_group(own).codes)]
    if any(as_group(own).joins is not None for own in entries):
        raise DataError(
            f"{plan.name!r} holds categories, so it has no interval for a code to score with. "
            "Group them in `fixed`."
        )
    return sorted(entries, key=lambda own: as_group(own).codes)


def known_category(name: str, value: object, labels: dict[str, str], may_lack: bool = False) -> str:
    """A category that the user named, as the data spells it.

    A rare one may be absent from this sample, so only a likely misspelling is an error.
    """
    key, label = key_of(value), label_of(value)
    if value is MISSING or not key:
        raise DataError(f"Missing values of {name!r} have their own attribute; do not list them.")
    retyped = {retyped_key(known): spelt for known, spelt in labels.items()}
    if found := labels.get(key) or retyped.get(key):
        return found
    if number_of(label) is None and not may_lack:
        if nearest(label, labels.values()):
            raise unknown_name(f"{name!r} has no category", label, labels.values())
        warnings.warn(f"No row of {name!r} holds the category {label!r}.", stacklevel=2)
    return label


def with_missing(column: BinnedColumn) -> BinnedColumn:
    """The column with an attribute for missing values, even if no row has one."""
    if column.bins.missing is not None:
        return column
    bins = replace(column.bins, missing=column.bins.size)
    goods, bads = np.append(column.goods, 0), np.append(column.bads, 0)
    return replace(column, bins=bins, goods=goods, bads=bads)


def with_missing_merged(column: BinnedColumn) -> BinnedColumn:
    """The column with its missing values in the bin of nearest bad rate."""
    bins, filled = column.bins, np.flatnonzero(column.counts[: column.bins.regular])
    if bins.missing != bins.regular + len(bins.special) or len(filled) < 2 or not column.counts[-1]:
        return column
    rates = column.bads[filled] / column.counts[filled]
    nearest = int(filled[np.abs(rates - column.bads[-1] / column.counts[-1]).argmin()])
    codes = np.append(np.arange(bins.size - 1), nearest)
    goods, bads = np.bincount(codes, column.goods), np.bincount(codes, column.bads)
    return replace(column, bins=replace(bins, missing=nearest), goods=goods, bads=bads)


def given_bins(sample: Sample, bins: Bins) -> tuple[BinnedColumn, Ints]:
    """Bins kept exactly, with further attributes only for values that they do not hold."""
    if (strangers := (codes := bins.assign(sample.frame)) == bins.size).any():
        applicants = None if sample.applicants is None else sample.applicants[strangers]
        had_other = bins.other is not None
        is_rare = partial(are_rare, applicants=applicants, total=sample.all_applicants)
        bins = bins.holding(sample.frame[strangers], is_rare)
        codes = bins.assign(sample.frame)
        if isinstance(bins, CategoryBins) and bins.other is not None and not had_other:
            bins = with_thinness(bins, sample, codes)
    locked = frozenset(range(1, bins.regular))
    counts = sample.count(codes, bins.size)
    if bins.is_correction:
        return line_column(bins, *counts, sample.factors), codes
    return BinnedColumn(bins, *counts, "fixed", locked=locked, factors=sample.factors), codes


def line_column(bins: Bins, goods: Floats, bads: Floats, factors: ByClass) -> BinnedColumn:
    """A line adds to its columns' own points, so its bad rate says nothing of its sign or size."""
    return BinnedColumn(bins, goods, bads, ordered=False, noise=1, factors=factors)
