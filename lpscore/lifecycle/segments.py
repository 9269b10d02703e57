"""A card for each segment, if that really beats one card for all."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import NormalDist
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone

from lpscore.arrays import Floats, Ints
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.cells import joined
from lpscore.binning.crossing import coarse_part
from lpscore.binning.optimal import OptimalBinner
from lpscore.binning.plan import ColumnPlan
from lpscore.binning.rare import are_rare
from lpscore.binning.unusable import LeftOutError
from lpscore.card.bins import Bins
from lpscore.card.characteristic import Characteristic
from lpscore.card.column_bins import NumericBins
from lpscore.card.crossed import CrossedBins
from lpscore.card.scorecard import Scorecard
from lpscore.checks import one_or_many
from lpscore.data.columns import as_categories
from lpscore.data.dask_sample import in_memory
from lpscore.data.frames import Table, name_key
from lpscore.data.sample import read_sample
from lpscore.data.weights import each_weight, meaning_of
from lpscore.errors import DataError, DegenerateCardError, InfeasibleError
from lpscore.estimators.classifier import FREQUENCY_HINT, TOO_FEW_OF_A_CLASS
from lpscore.estimators.paired import barred_keys
from lpscore.evaluation.folds import Rowset, bad_label_of, split
from lpscore.evaluation.interactions import fitted_probabilities
from lpscore.evaluation.metrics import Z_95
from lpscore.evaluation.paired import Placed, gini_interval, overlap_of
from lpscore.evaluation.scores import quietly_unseen
from lpscore.evaluation.validation import refitted
from lpscore.model.constraints import checked_rules
from lpscore.progress import reporting
from lpscore.threads import in_threads

_SMALLEST_SHARE = 0.1  # Of the rows, on each side of a split: each must support a card.
_AMPLE_OF_A_CLASS = 20_000  # More training rows than this hardly change a card.
_CURVATURE_ROWS = 50_000
_LEAST_INFORMATION = 1e-10  # As a share of the most. Any less is round-off.
_MOST_SEGMENTS = 20  # A column with more common values than this is hardly a list of segments.


@dataclass(frozen=True, repr=False)
class Split:
    """A split that `find_segments` tried, which `fit_segments` takes as `by`."""

    bins: Bins

    def __repr__(self) -> str:
        return f"{self.bins.name} in {self.bins.size} segments"


def _valid_range(plan: ColumnPlan) -> tuple[float, float]:
    """A split has no special codes, so it cannot have limits that those lie outside."""
    return (-np.inf, np.inf) if plan.special else plan.valid


def _segment_bins(model: Any, rows: Rowset, by: Any) -> Bins:
    """The bins that `by` describes."""
    if isinstance(by, Split | Bins):
        return by.bins if isinstance(by, Split) else by
    name, cuts = (by, None) if isinstance(by, str) else by
    column = rows.column(name, "")
    if cuts is None:
        values, applicants = as_categories(column), rows.each_weight.applicants
        total = len(column) if applicants is None else applicants.sum()
        common = values.values[~are_rare(values, applicants, total)]
        if not 0 < len(common) <= _MOST_SEGMENTS:
            raise DataError(
                f"{name!r} has too many values to be segments. "
                f"Give edges or groups: ({name!r}, [...])."
            )
        cuts = [[value] for value in common]
    binner = OptimalBinner(fixed={name: cuts}, bad_label=rows.bad_label)
    sample = read_sample(rows.frame, rows.y, None, rows.bad_label)
    plan = model._new_binner().plan(sample, str(column.name))
    if not any(map(pd.api.types.is_list_like, cuts)):
        binner.valid = {name: _valid_range(plan)}
    binned = binner.fit(column.to_frame(), rows.y, rows.weights)[name]
    bins = binned.bins
    if bins.missing == bins.size - 1 >= bins.regular:
        # Missing values are seldom enough for a card of their own: they join the largest segment.
        bins = replace(bins, missing=int(binned.shares[: bins.regular].argmax()))
    other = bins.other
    if other is not None and min(binned.goods[other], binned.bads[other]) <= TOO_FEW_OF_A_CLASS:
        return replace(bins, special=())
    return bins


def fit_segments(
    model: Any,
    X: Table,
    y: ArrayLike,
    by: Any,
    sample_weight: ArrayLike | None = None,
    *,
    weights: str | None = None,
) -> Scorecard:
    """Fit a card in each segment, and join them into one card on one scale.

    The result scores, saves and exports like any other card. Its first characteristic is the
    split, which carries each segment's base. Every other one, such as "income if channel web",
    has points in one segment only. A value that no segment holds is scored in the largest. Use
    `find_segments` first to see whether the split pays.

    Parameters
    ----------
    model : estimator
        An lpscore estimator, such as `LPScorecard()`. A copy of it is fitted in each segment,
        so its rules hold within each. The cards cannot have crossed characteristics.
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    y : array-like
        Each row's outcome, good or bad.
    by : str, tuple or Bins
        The split. A column's name makes a segment of each value that is not rare, up to 20.
        `("age", [30])` cuts a column at edges, and `("channel", [["web", "app"], ["branch"]])`
        groups its categories. An entry in the `by` column of `find_segments` also serves.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default this
        follows the model's own setting.

    Returns
    -------
    Scorecard
        The segmented card.

    Raises
    ------
    DataError
        If a segment does not have more than 10 goods and 10 bads.
    """
    rows = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    return _fit(model, rows, _segment_bins(model, rows, by), np.arange(len(rows.bad)))


def _fit(model: Any, rows: Rowset, bins: Bins, train: np.ndarray) -> Scorecard:
    segment = bins.assign(rows.frame)[train]
    weights, labels = rows.each_weight.given, bins.labels()
    counts = [
        np.bincount(segment, (weights * (rows.bad == bad))[train], bins.size)[: bins.size]
        for bad in (False, True)
    ]
    cards, is_sampled = [], rows.weights is not None and rows.weights.copies is None
    for code, label in enumerate(labels):
        own, goods, bads = rows.part(train[segment == code]), 0.0, 0.0
        if min(counts[0][code], counts[1][code]) > 0:
            evidence = read_sample(*own, rows.bad_label).evidence
            goods, bads = evidence.goods, evidence.bads
        if min(goods, bads) <= TOO_FEW_OF_A_CLASS:
            raise DataError(
                f"The segment {bins.name} {label} has {goods or counts[0][code]:,.0f} goods and "
                f"{bads or counts[1][code]:,.0f} bads{' in effect' * is_sampled}; "
                f"each needs more than {TOO_FEW_OF_A_CLASS}.{FREQUENCY_HINT * is_sampled}"
            )
        cards.append(refitted(model, *own).card_)
    scale = cards[0].scale
    cards = [card if card.scale == scale else card.rescaled(scale, model.step) for card in cards]
    lowest, totals = min(card.base for card in cards), [own.sum() for own in counts]
    largest, bases = int((counts[0] + counts[1]).argmax()), [card.base - lowest for card in cards]
    unseen = None if model.unseen == "error" else bases[largest]
    blocks = [Characteristic(bins, tuple(bases), unseen, tuple(counts[0]), tuple(counts[1]))]
    for code, (label, card) in enumerate(zip(labels, cards, strict=True)):
        for c in card.characteristics:
            if len(c.bins.parts) > 1:
                raise DataError(
                    f"A segmented card cannot hold {c.name!r}, which reads two columns."
                )
            groups = tuple(((code, j),) for j in range(c.bins.size))
            within = CrossedBins(
                name=f"{c.name} if {bins.name} {label}",
                first=bins,
                second=c.bins,
                groups=groups,
                only=code,
                or_unseen=code == largest,
            )
            rest = [total - own[code] for total, own in zip(totals, counts, strict=True)]
            by_class = (*c.goods, rest[0]), (*c.bads, rest[1])
            blocks.append(
                Characteristic(within, (*c.points, 0), c.unseen, *by_class, reason=c.name)
            )
    history = {key: cards[0].history[key] for key in ("version", "estimator", "settings")}
    history["segments"] = {label: card.history for label, card in zip(labels, cards, strict=True)}
    return Scorecard(lowest, blocks, scale, cards[0].bad_label, json.dumps(history), cards[0].file)


def _from_the_data(model: Any, rows: Rowset, count: int) -> list[Bins]:
    """The two-way splits across which the columns' effects differ most, by a score test."""
    fitted = clone(model)
    binned = fitted._bin(rows.frame, rows.y, rows.weights)
    sample, p = in_memory(binned.sample), fitted_probabilities(fitted, binned)
    weights = each_weight(sample.frame, sample.weights)
    parts, barred = [], barred_keys(checked_rules(model.rules))
    for plan in binned.binner.plans(sample, {}):
        if not plan.crossed and plan.name in sample.frame and name_key(plan.name) not in barred:
            plain = replace(
                plan, special=(), fixed=None, valid=_valid_range(plan), finds_codes=False
            )
            with suppress(LeftOutError):
                parts.append(coarse_part(sample, plain))
    # An effect that changes sign between segments has no WoE overall, so ranks stand in as well.
    effects = [
        column.woe_of(codes)
        for column, codes in zip(binned.binning.columns, binned.binning.codes, strict=True)
    ]
    effects += [codes * 1.0 for part, codes in parts if isinstance(part.bins, NumericBins)]
    terms, found = np.column_stack([np.ones(len(p)), *effects]), []
    residuals, curvatures = weights * (sample.bad - p), weights * p * (1 - p)
    # Slopes come from all the rows, and curvature from every so many.
    stride = max(len(p) // _CURVATURE_ROWS, 1)
    scaled = terms[::stride] * np.sqrt(stride * curvatures[::stride])[:, None]
    # In these directions the information is the identity. A side's is taken to be its share of the
    # rows' leverage times that, which spares each split a matrix of its own.
    sizes, directions = np.linalg.eigh(scaled.T @ scaled)
    is_informed = sizes > _LEAST_INFORMATION * sizes.max()
    whitening = directions[:, is_informed] / np.sqrt(sizes[is_informed])
    leverages = np.square(scaled @ whitening).mean(axis=1)

    def pulls_in(part: BinnedColumn, codes: Ints) -> Floats:
        members = (residuals, codes.astype(np.int32), np.arange(len(p) + 1, dtype=np.int32))
        return np.asarray(sparse.csc_array(members, (part.bins.size, len(p))) @ terms)

    each = in_threads(lambda own: pulls_in(*own), parts, len(p))
    for (part, codes), totals in zip(parts, each, strict=True):
        pulls = totals @ whitening
        shares = np.bincount(codes[::stride], leverages, part.bins.size)
        regular, options = part.bins.regular, []
        if isinstance(part.bins, NumericBins):
            sides = [tuple(range(cut)) for cut in range(1, regular)]
        else:
            # The categories are few. One of them stays outside, so that no split comes twice.
            sides = [own for n in range(1, regular) for own in combinations(range(regular - 1), n)]
        for side in sides:
            if _SMALLEST_SHARE < part.shares[list(side)].sum() < 1 - _SMALLEST_SHARE:
                inside, gain = np.isin(np.arange(part.bins.size), side), 0.0
                for own in (inside, ~inside):
                    pull = pulls[own].sum(axis=0)
                    gain += float(pull @ pull) / max(shares[own].sum(), _LEAST_INFORMATION)
                rest = [code for code in range(regular) if code not in side]
                bins = joined(part, [list(side), rest]).bins
                missing = None if bins.missing is None else 1
                options.append((gain, replace(bins, missing=missing, special=())))
        found += [max(options, key=lambda option: option[0])] if options else []
    return [bins for _, bins in sorted(found, key=lambda option: -option[0])[:count]]


def _enough_folds(rows: Rowset) -> int:
    """Every row is tested once with any number, so more folds only add rows to train on."""
    fewer = min(np.count_nonzero(rows.bad), np.count_nonzero(~rows.bad))
    return next((count for count in (2, 3, 4) if fewer * (1 - 1 / count) >= _AMPLE_OF_A_CLASS), 5)


def _held_out(
    model: Any, rows: Rowset, bins: Bins | None, splits: Sequence[tuple[Ints, Ints]]
) -> list[Placed] | str:
    """Each fold's test rows under a card in these segments or in none, or why there is no card."""
    found = []
    with quietly_unseen():
        for train, test in splits:
            if bins is None:
                card = refitted(model, *rows.part(train)).card_
            else:
                try:
                    card = _fit(model, rows, bins, train)
                except (DataError, DegenerateCardError, InfeasibleError) as error:
                    return str(error)
            found.append(Placed.under(card, rows.part(test), rows.bad_label))
    return found


def find_segments(
    model: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    candidates: Sequence[Any] = (),
    from_data: int = 3,
    cv: Any = None,
    weights: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Test whether a card for each segment would rank better than one card for all.

    Segments cost more to build and to monitor, and often gain nothing. Each candidate split is
    cross-validated against the single card, on the same folds.

    Parameters
    ----------
    model : estimator
        An lpscore estimator, such as `LPScorecard()`. Copies of it are fitted.
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    y : array-like
        Each row's outcome, good or bad.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    candidates : list, default ()
        Splits to try, each in a form that `by` takes in `fit_segments`.
    from_data : int, default 3
        How many two-way splits to add from the data. They are those across which the columns'
        effects differ most.
    cv : int, str or splitter, optional
        A number of folds, or a method or splitter as for `validate`, except "out_of_time". By
        default there are 5 folds, or as few as leave 20,000 goods and bads each to train on.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default this
        follows the model's own setting.
    seed : int, default 0
        The seed of the random splits.
    n_jobs : int, optional
        How many processes share the candidates; -1 uses every core. Each holds all the rows.
    verbose : bool, default False
        Whether to show progress.

    Returns
    -------
    pandas.DataFrame
        A row for each split, best first, with its `column` and `segments`. `gini` is that of
        the segmented card, and `gain` is its lead over the single card, with a paired 95%
        interval from `low` to `high`. `recommended` is True only if the gain stands after
        allowing for the number of splits and columns searched. `note` says why a split could
        not be fitted, and `by` is the split to pass to `fit_segments`.
    """
    rows = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    listed = one_or_many(candidates.items() if isinstance(candidates, Mapping) else candidates)
    splits, table = split(rows, _enough_folds(rows) if cv is None else cv, seed=seed), []
    with reporting(verbose) as progress, quietly_unseen():
        options = [_segment_bins(model, rows, by) for by in listed]
        searched = len(listed)
        if from_data:
            options += _from_the_data(model, rows, from_data)
            searched += rows.frame.shape[1]
        # Bonferroni's correction widens a 95% interval by this factor.
        doubt = NormalDist().inv_cdf(1 - 0.025 / max(searched, 1)) / Z_95
        jobs = (joblib.delayed(_held_out)(model, rows, own, splits) for own in (None, *options))
        results = joblib.Parallel(n_jobs, return_as="generator", pre_dispatch="n_jobs")(jobs)
        single = next(results)
        for bins, own in zip(options, results, strict=True):
            progress(f"Segments of {bins.name} are tested")
            row = {
                "column": bins.name,
                "segments": " | ".join(bins.labels()),
                "recommended": False,
                "note": "",
                "by": Split(bins),
            }
            if isinstance(own, str):
                row["note"] = own
            else:
                gain, low, high = gini_interval(own, single, overlap_of(splits))
                row |= {"gini": gini_interval(own)[0], "gain": gain, "low": low, "high": high}
                row["recommended"] = gain > doubt * (gain - low)
            table.append(row)
    columns = ["column", "segments", "gini", "gain", "low", "high", "recommended", "note", "by"]
    found = pd.DataFrame(table).reindex(columns=columns)
    return found.sort_values("gain", ascending=False, ignore_index=True)
