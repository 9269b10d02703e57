"""What differs between two cards, and what that does to ranking and to the rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpscore.binning.optimal import OptimalBinner
from lpscore.card.characteristic import Characteristic
from lpscore.card.probes import probe_frame, probes_of
from lpscore.card.scorecard import Scorecard
from lpscore.card.segmented import segment_cards
from lpscore.data.frames import Table
from lpscore.data.sample import read_sample
from lpscore.data.shares import as_goods_and_bads, read_shares
from lpscore.data.weights import each_weight, meaning_of
from lpscore.errors import DataError
from lpscore.evaluation.paired import Placed, gini_interval
from lpscore.evaluation.scores import needed_card
from lpscore.model.constraints import Constraints, checked_rules
from lpscore.model.design import DesignMatrix
from lpscore.model.rules.relations import NearIncumbent
from lpscore.model.space import TOLERANCE, Space


@dataclass(frozen=True, repr=False)
class Difference:
    """How a new card differs from an old one.

    `diff` returns this. Printing it shows only the attributes that changed.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for the base, and one for each old and new attribute that overlap. The columns are
        `characteristic`, `old_attribute`, `new_attribute`, the `old` and `new` points, and
        their `change`. If both cards have a scale, the new points are put on the old one.
    gini : pandas.Series or None
        The `old` and `new` Gini, and the `change` with the `low` and `high` ends of its paired
        95% interval. It is None if no data was given.
    broken : list of str
        The rules that the new card breaks, and each characteristic whose points newly go
        against the order of its training bad rates.
    """

    table: pd.DataFrame
    gini: pd.Series[float] | None
    broken: list[str]

    def summary(self) -> pd.DataFrame:
        """Give the table that a section of `report` shows.

        Returns
        -------
        pandas.DataFrame
            The same as `table`.
        """
        return self.table

    def __repr__(self) -> str:
        table = self.table
        is_rebinned = table.old_attribute != table.new_attribute
        changed = table[is_rebinned | (table.change.abs() > TOLERANCE)]
        text = changed.to_string(index=False, float_format="{:.4g}".format, max_colwidth=40)
        lines = [text if len(changed) else "The points are the same."]
        if self.gini is not None:
            lines.append("Gini {:.4f} to {:.4f}: {:+.4f} ({:+.4f} to {:+.4f})".format(*self.gini))
        return "\n".join([*lines, *(f"Breaks: {rule}" for rule in self.broken)])


def diff(
    old: Scorecard,
    new: Scorecard,
    X: Table = None,
    y: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    *,
    rules: Sequence[Any] | None = None,
    weights: str | None = None,
) -> Difference:
    """Set two cards side by side, even if their bins differ.

    Use it to review a refit or a change made by hand. With data, it also measures what the
    change does to the ranking, and checks rules on the new card.

    Parameters
    ----------
    old : Scorecard or estimator
        The earlier card, or a fitted estimator that has it.
    new : Scorecard or estimator
        The later card, or a fitted estimator that has it.
    X : table, optional
        Rows on which to compare the two cards' Gini.
    y : array-like, optional
        Their outcomes.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    rules : list of Rule, optional
        Rules to check on the new card. They need `X` and `y`.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. The default is the
        setting of `new` if that is an estimator, or else "sampling".

    Returns
    -------
    Difference
        The paired points, the change in Gini, and what the new card breaks.
    """
    weights = meaning_of(weights, new)
    old, new = needed_card(old), needed_card(new)
    if old.outcome != new.outcome:
        raise DataError("One card is for a share and the other is not, so they do not compare.")
    shown = new
    if old.scale and new.scale and old.scale != new.scale:
        shown = new.rescaled(old.scale, None)
    rows = [("(base)", "", "", old.base, shown.base)]
    for name in dict.fromkeys(old.names + new.names):
        sides = [card[name] if name in card.names else None for card in (old, shown)]
        rows += _paired(name, *sides)
    table = pd.DataFrame(
        rows, columns=["characteristic", "old_attribute", "new_attribute", "old", "new"]
    )
    broken = [
        f"the order of risk in {c.name}"
        for c in new.characteristics
        if _against_risk(c) and not (c.name in old.names and _against_risk(old[c.name]))
    ]
    gini = None
    if X is not None and y is not None:
        bad_label = old.bad_label or new.bad_label
        before, after = (
            Placed.under(own, (X, y, sample_weight), bad_label, weights) for own in (old, new)
        )
        values = [2 * before.auc - 1, 2 * after.auc - 1, *gini_interval([after], [before])]
        gini = pd.Series(values, ["old", "new", "change", "low", "high"])
        if rules:
            broken += list(check_rules(new, rules, X, y, sample_weight).query("not holds").index)
    elif rules:
        raise DataError("Checking rules needs X and y.")
    return Difference(table.assign(change=table.new - table.old), gini, broken)


def _paired(
    name: str, old: Characteristic | None, new: Characteristic | None
) -> list[tuple[Any, ...]]:
    present = [c for c in (old, new) if c is not None]
    if len({tuple((type(p), p.name) for p in c.bins.parts) for c in present}) > 1:
        return _paired(name, old, None) + _paired(name, None, new)
    frame = probe_frame(present[0].bins.parts, probes_of(*(c.bins for c in present)))
    codes = [np.zeros(len(frame), int) if c is None else c.bins.assign(frame) for c in (old, new)]
    labels = [
        ["(not on the card)"] if c is None else [*c.bins.labels(), "(unseen)"] for c in (old, new)
    ]
    points = [
        [0.0] if c is None else [*c.points, np.nan if c.unseen is None else c.unseen]
        for c in (old, new)
    ]
    pairs = sorted(set(zip(codes[0].tolist(), codes[1].tolist(), strict=True)))
    return [(name, labels[0][i], labels[1][j], points[0][i], points[1][j]) for i, j in pairs]


def _against_risk(c: Characteristic) -> bool:
    if c.goods is None or c.bads is None or c.bins.is_correction:
        return False
    counts = np.add(c.goods, c.bads)[: c.bins.regular]
    filled = np.flatnonzero(counts)
    rates = np.take(c.bads, filled) / counts[filled]
    risk_steps = np.diff(rates)
    point_steps = np.diff(np.take(c.points, filled))
    return bool((risk_steps * point_steps > 1e-12).any())


def check_rules(
    card: Scorecard,
    rules: Sequence[Any],
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> pd.DataFrame:
    """Check any card against a list of rules, without fitting.

    Use it on a card that was edited by hand or made elsewhere, or to see whether a rule on
    outcomes still holds on new rows.

    Parameters
    ----------
    card : Scorecard or estimator
        A card, or a fitted estimator that has one.
    rules : list of Rule
        The rules, from `lpscore.rules`.
    X : table
        The applicants, one row each: a pandas, Polars or Arrow table, a dict of columns, or an
        array.
    y : array-like
        Each row's outcome, good or bad.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.

    Returns
    -------
    pandas.DataFrame
        A row for each rule, indexed by its name. `slack` is the room left in the rule's own
        units, and is negative if the rule is broken. `holds` says whether it is obeyed. A
        segmented card gets the least slack of its segments.
    """
    card = needed_card(card)
    given: tuple[Any, Any, Any] = X, y, sample_weight
    if card.outcome == "share":
        given = as_goods_and_bads(*read_shares(*given, "sampling"))
    sample, listed = read_sample(*given, card.bad_label), checked_rules(rules)
    if segments := segment_cards(card):
        codes, weights = segments[0].assign(sample.frame), each_weight(sample.frame, sample.weights)
        cards = [replace(own, bad_label=None) for own in segments[1]]
        tables = [
            check_rules(own, listed, sample.frame, sample.bad, weights * (codes == code))
            for code, own in enumerate(cards)
        ]
        slack = np.min([table.slack for table in tables], axis=0)
        return tables[0].assign(slack=slack, holds=np.all([own.holds for own in tables], axis=0))
    binner = OptimalBinner(given=[c.bins for c in card.characteristics])
    named = {
        name: {key: asked[key] for key in asked.keys() & {"keep_missing"}}
        for rule in listed
        for name, asked in rule.steer().items()
    }
    sample = binner.evidence(sample)
    binning = binner.bin(sample, named)
    space = Space(sample, binning, DesignMatrix.of(sample, binning))
    constraints = Constraints.compiled(space, listed)
    slacks = constraints.slacks(x := NearIncumbent(card, 0).old_card(space))
    names = [str(rule) for rule in constraints.rules]
    columns = {"slack": constraints.rooms(x, slacks), "holds": slacks >= -TOLERANCE}
    return pd.DataFrame(columns, index=names)
