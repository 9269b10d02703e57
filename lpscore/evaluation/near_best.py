"""The cards next to the best, to choose among on other grounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_number
from lpscore.data.frames import Table
from lpscore.data.weights import meaning_of
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.estimators.near_cards import near_fits, refits
from lpscore.evaluation.approval import Approvals
from lpscore.evaluation.folds import Rowset, bad_label_of, split
from lpscore.evaluation.paired import Placed, gini_interval, overlap_of
from lpscore.evaluation.scores import quietly_unseen
from lpscore.model.constraints import checked_rules
from lpscore.progress import Progress, reporting
from lpscore.rules import forbid

_GINIS = ["gini", "difference", "difference_low", "difference_high"]


def near_best(
    model: LPScorecard,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    count: int = 10,
    within: float = 0.01,
    group: tuple[str, Any, Any] | None = None,
    cutoff: float | None = None,
    approval_rate: float | None = None,
    cv: Any = 5,
    weights: str | None = None,
    seed: int = 0,
    verbose: bool = True,
) -> pd.DataFrame:
    """Find cards with different characteristics that are nearly as good as the best.

    Each is the best card found when some columns are left out, so none is merely another card
    with a useless characteristic added. All obey the model's rules, and the first is at least as
    good as the one that `fit` gives. The search does not prove that it missed none, and gives
    the other cards a bound only if the model has a `gap` or a `time_limit`.

    Each set of characteristics is binned and fitted again in every fold, but the sets were chosen
    on all the rows, so `gini` is a little higher than new applicants would give.

    Parameters
    ----------
    model : LPScorecard
        The settings and the rules. Any `time_limit` applies to each card.
    X : Table
        The training rows.
    y : ArrayLike
        Their outcomes.
    sample_weight : ArrayLike, optional
        The rows' weights.
    count : int, default 10
        The most cards to give.
    within : float, default 0.01
        How far a card's objective may be above the best, as a share of that.
    group : tuple, optional
        A column and two of its values, such as ``("sex", "F", "M")``, whose approval rates to
        compare. That column earns no points. Give `cutoff` or `approval_rate` with it.
    cutoff : float, optional
        The lowest score that is approved.
    approval_rate : float, optional
        The share of the rows that each card approves, as if those tied at its cutoff were split
        by lot. Use this with ``scale="fit"``, where each card has a scale of its own.
    cv : int, splitter or None, default 5
        The folds for cross-validation. With None there is no Gini.
    weights : {"sampling", "frequency"}, optional
        What the weights mean; by default, what they mean to the model.
    seed : int, default 0
        Decides the folds.
    verbose : bool, default True
        Show progress on standard error.

    Returns
    -------
    pandas.DataFrame
        A row for each `card`, best first, with its `objective` and its `excess` as a share of the
        first's. It has so many `characteristics` and `attributes`, and `adds` and `drops` these
        names against the first. `gini` is cross-validated, and `difference` is that less the
        first's, with a paired 95% interval from `difference_low` to `difference_high`. They are NaN
        if some fold has no card on those characteristics. With a `group`, the training rows give
        the `approval_rate`, the groups' `first_rate` and `second_rate`, and `approval_ratio`, which
        is the lower of the two over the higher.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> model = lp.LPScorecard(rules=[lp.rules.max_characteristics(4)])
    >>> table = lp.near_best(model, X, y, count=3, within=0.02, cv=None, verbose=False)
    >>> table[["characteristics", "adds", "drops"]]
       characteristics      adds      drops
    0                4        []         []
    1                4     [age]  [housing]
    2                4  [income]  [housing]
    """
    if not isinstance(model, LPScorecard):
        raise ValueError(f"model must be an LPScorecard; got {type(model).__name__}.")
    check_number("count", count, 1, whole=True)
    check_number("within", within, 0)
    rows = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    model, approvals = clone(model), None
    if group is not None:
        approvals = Approvals.of(rows, group, cutoff, approval_rate)
        barred = forbid(group[0], name=f"no points for the group column {group[0]}")
        model.set_params(rules=[*checked_rules(model.rules), barred])
    elif cutoff is not None or approval_rate is not None:
        raise ValueError("cutoff and approval_rate are for comparing groups, so give a group too.")
    splits = None if cv is None else split(rows, cv, seed=seed)
    with reporting(verbose) as progress:
        binned = model._bin(rows.frame, rows.y, rows.weights, progress)
        fits = near_fits(model, binned, count, within, progress)
        cards = [own.card_ for own in fits]
        parts = [pd.DataFrame([_described(own, fits[0]) for own in fits])]
        if splits is not None:
            parts.append(_ginis(model, cards, rows, splits, progress))
    if approvals is not None:
        parts.append(pd.DataFrame([approvals.rates(card) for card in cards]))
    return pd.concat([*parts, pd.Series(cards, name="card", dtype=object)], axis=1)


def _described(fitted: LPScorecard, best: LPScorecard) -> dict[str, Any]:
    names, first = fitted.card_.names, best.card_.names
    objective, least = fitted.result_.objective, best.result_.objective
    return {
        "objective": objective,
        "excess": (objective - least) / max(abs(least), 1e-300),
        "characteristics": len(names),
        "attributes": fitted.card_.n_attributes,
        "adds": [name for name in names if name not in first],
        "drops": [name for name in first if name not in names],
    }


def _ginis(
    model: LPScorecard,
    cards: Sequence[Scorecard],
    rows: Rowset,
    splits: Sequence[Any],
    progress: Progress,
) -> pd.DataFrame:
    placed: list[list[Placed]] = [[] for _ in cards]
    for number, (train, test) in enumerate(splits, start=1):
        progress(f"Fold {number} of {len(splits)}")
        binned, tested = clone(model)._bin(*rows.part(train)), rows.part(test)
        refitted = refits(model, binned, cards)
        with quietly_unseen():
            for own, card in zip(placed, refitted, strict=True):
                if card is not None:
                    own.append(Placed.under(card, tested, rows.bad_label))
    table = pd.DataFrame(index=range(len(cards)), columns=_GINIS, dtype=float)
    for at, own in enumerate(placed):
        if len(own) == len(splits):
            table.loc[at, "gini"] = gini_interval(own)[0]
        if len(own) == len(placed[0]) == len(splits):
            table.loc[at, _GINIS[1:]] = list(gini_interval(own, placed[0], overlap_of(splits)))
    return table
