"""What a rule costs, and what a setting buys."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from lpscore.data.frames import Table, name_key
from lpscore.data.weights import meaning_of
from lpscore.errors import (
    DataError,
    DegenerateCardError,
    InfeasibleError,
    SolverError,
    unknown_name,
)
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.estimators.classifier import stop_if_interrupted
from lpscore.estimators.paired import what_steers
from lpscore.evaluation.folds import Rowset, bad_label_of, split
from lpscore.evaluation.paired import Placed, gini_interval, overlap_of
from lpscore.evaluation.scores import quietly_unseen
from lpscore.evaluation.sharing import Outcome, shared
from lpscore.model.constraints import checked_rules, implied_bars, steering_of
from lpscore.progress import Progress, reporting, silent
from lpscore.search.state import ROUND_OFF

_FROM_BEST = ("from_best", "from_best_low", "from_best_high")


@dataclass
class _Fold:
    """One training set, which is binned once for all the models that would bin it alike."""

    name: str
    train: tuple[Any, ...]
    test: tuple[Any, ...] | None
    bad_label: Any
    binned: dict[str, BinnedSample] = field(default_factory=dict)

    def bins_for(self, model: Any) -> BinnedSample:
        steering = steering_of(checked_rules(model.rules)), what_steers(model)
        key = joblib.hash((model._new_binner(), steering))
        if key not in self.binned:
            self.binned[key] = model._bin(*self.train)
        return self.binned[key]

    def fit(self, model: Any) -> Outcome:
        stop_if_interrupted(model._fit_binned(self.bins_for(model)))
        placed = None if self.test is None else Placed.under(model, self.test, self.bad_label)
        return Outcome(getattr(model, "result_", None), placed, model.card_)

    def fit_each(
        self, makers: Sequence[Callable[[], Any]], kinds: Sequence[Hashable], progress: Progress
    ) -> list[Outcome | ValueError]:
        """What each model gives, or why it gives no card. An error in the data spoils all.

        Models of one kind differ only in their rules.
        """
        models: list[Any] = [None] * len(makers)
        outcomes: list[Outcome | ValueError] = []
        with quietly_unseen():
            for at, make in enumerate(makers):
                progress(f"{self.name}: fit {at + 1} of {len(makers)}")
                try:
                    models[at] = make()
                    outcomes.append(self.fit(models[at]))
                except DataError, SolverError:
                    raise
                except ValueError as error:
                    outcomes.append(error)
            for kind in dict.fromkeys(kinds):
                places = [at for at, own in enumerate(kinds) if own == kind]
                alike = [models[at] for at in places], [outcomes[at] for at in places]
                for at, own in zip(places, shared(*alike, self.fit, self.bins_for), strict=True):
                    outcomes[at] = own
        return outcomes


def _cross_fit(
    models: Sequence[Callable[[], Any]],
    kinds: Sequence[Hashable],
    rows: Rowset,
    cv: Any,
    seed: int,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[list[tuple[Any, ...]], float]:
    """Each model's outcomes, on the whole sample and then on each fold; and the folds' overlap."""
    splits = [] if cv is None else split(rows, cv, seed=seed)
    parts = [(np.arange(len(rows.bad)), None), *splits]
    folds = (
        _Fold(
            f"Sample {n} of {len(parts)}",
            rows.part(a),
            None if b is None else rows.part(b),
            rows.bad_label,
        )
        for n, (a, b) in enumerate(parts, start=1)
    )
    with reporting(verbose) as progress:
        # Another process cannot write to the status line, so it is told of only when it is done.
        within, by_fold = progress if joblib.effective_n_jobs(n_jobs) == 1 else silent, []
        jobs = (joblib.delayed(fold.fit_each)(models, kinds, within) for fold in folds)
        for outcomes in joblib.Parallel(n_jobs, return_as="generator", pre_dispatch="n_jobs")(jobs):
            by_fold.append(outcomes)
            progress(f"Sample {len(by_fold)} of {len(parts)} is done")
    return list(zip(*by_fold, strict=True)), overlap_of(splits) if splits else 1


def _failure(outcomes: Sequence[Any]) -> ValueError | None:
    return next((own for own in outcomes if isinstance(own, ValueError)), None)


def _placed(outcomes: Sequence[Any]) -> list[Placed]:
    return [own.placed for own in outcomes[1:]]


def rule_costs(
    model: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    cv: Any = 5,
    weights: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool = True,
) -> pd.DataFrame:
    """Find what each rule costs, by fitting the model without it.

    A column that an outcome rule reads, such as a fairness rule's group, stays off the card. If
    one fit's card is better than another's and obeys its rules too, that search starts again from
    it, so that luck is not taken for a cost.

    Parameters
    ----------
    model : estimator
        A scorecard estimator that has rules.
    X : Table
        The training rows.
    y : ArrayLike
        Their outcomes.
    sample_weight : ArrayLike, optional
        The rows' weights.
    cv : int, splitter or None, default 5
        The folds for cross-validation. With None there is no Gini.
    weights : {"sampling", "frequency"}, optional
        What the weights mean; by default, what they mean to the model.
    seed : int, default 0
        Decides the folds.
    n_jobs : int, optional
        How many processes share the folds; -1 uses every core. Each holds a fold's rows.
    verbose : bool, default True
        Show progress on standard error.

    Returns
    -------
    pandas.DataFrame
        A row for each rule. `binds` says whether dropping it gives a better card or other bins.
        `loss_cost` is what it adds to the training objective, and `loss_share` that as a share.
        `gini_cost` is what it takes from the cross-validated Gini, with a paired 95% interval from
        `low` to `high`. `status` is "ok", or says why there is no card without the rule.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(2000)
    >>> model = lp.LPScorecard(rules=[lp.rules.span(20), lp.rules.span(500)])
    >>> lp.rule_costs(model, X, y, cv=2, verbose=False).binds.tolist()
    [True, False]
    """
    if not (rules := checked_rules(model.rules)):
        raise ValueError("The model has no rules to price.")
    lists = [rules, *(without_rule(rules, at) for at in range(len(rules)))]
    models = [partial(_with_rules, model, own) for own in lists]
    rows = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    kinds = [0] * len(models)
    (with_all, *without), overlap = _cross_fit(models, kinds, rows, cv, seed, n_jobs, verbose)
    if error := _failure(with_all):
        raise error
    result, objective, table = with_all[0].result, with_all[0].objective, []
    for at, own in enumerate(without):
        row: dict[str, Any] = {"status": _status(_failure(own))}
        if row["status"] == "ok":
            # The fit with every rule may itself have come upon a card that the refit missed.
            cost = objective - min(own[0].objective, result._freed.get(at, np.inf))
            cost = cost if abs(cost) > ROUND_OFF * abs(objective) else 0.0
            row |= {"binds": bool(cost > 0) or at in result._steering, "loss_cost": cost}
            row["loss_share"] = cost / max(abs(objective), 1e-300)
            if cv is not None:
                interval = gini_interval(_placed(own), _placed(with_all), overlap)
                row["gini_cost"], row["low"], row["high"] = interval
        table.append(row)
    columns = ["binds", "loss_cost", "loss_share", "status"]
    columns += [] if cv is None else ["gini_cost", "low", "high"]
    return pd.DataFrame(table, [str(rule) for rule in rules], columns)


def without_rule(rules: list[Any], at: int) -> list[Any]:
    """A fairness rule is priced against a card that still has no points for its group column."""
    others = rules[:at] + rules[at + 1 :]
    kept = {str(bar).lower() for bar in implied_bars(others, name_key)}
    return others + [bar for bar in implied_bars(rules, name_key) if str(bar).lower() not in kept]


def _with_rules(model: Any, rules: list[Any]) -> Any:
    return clone(model).set_params(rules=rules)


def _status(error: ValueError | None) -> str:
    """Why some settings give no card."""
    if isinstance(error, InfeasibleError):
        return "infeasible" if error.is_proven else "not found"
    if isinstance(error, DegenerateCardError):
        return "degenerate"
    return "ok" if error is None else "invalid"


def _with_settings(model: Any, settings: Mapping[str, Any]) -> Any:
    """A copy of the model at one point of a grid, whose keys may be short for the objective's."""
    copy, rules, params = clone(model), checked_rules(model.rules), {}
    if "objective" in settings:
        copy.set_params(objective=settings["objective"])
    known, names = copy.get_params(), [str(rule) for rule in rules]
    for name, value in settings.items():
        if name in names:
            # The user chose a rule's name, so it comes before a setting's.
            rules = [r.with_limit(value).named(name) if str(r) == name else r for r in rules]
            params["rules"] = rules
        elif name in known and f"objective__{name}" in known:
            raise DataError(
                f"The grid's key {name!r} has several meanings. Write objective__ before an "
                "objective's field."
            )
        elif name in known or name.startswith("binner__"):
            params[name] = value
        elif f"objective__{name}" in known:
            params[f"objective__{name}"] = value
        else:
            short = [key.removeprefix("objective__") for key in known]
            raise unknown_name("There is no setting or rule called", name, [*short, *names])
    return copy.set_params(**clone(params, safe=False))


def sweep(
    model: Any,
    X: Table,
    y: ArrayLike,
    grid: Mapping[str, Sequence[Any]],
    sample_weight: ArrayLike | None = None,
    *,
    cv: Any = 5,
    weights: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool = True,
) -> pd.DataFrame:
    """Fit the model at every combination of some settings, to see what each buys.

    Each row is fitted as by `fit`. If a row that differs only in its rules has a better card, and
    that card obeys this row's rules, the search starts again from it.

    Parameters
    ----------
    model : estimator
        A scorecard estimator.
    X : Table
        The training rows.
    y : ArrayLike
        Their outcomes.
    grid : dict
        The values to try for each key. A key is a setting ("step", "binner__max_bins"), a field of
        the objective ("bad_cost"), or a rule's name, whose limit is then varied.
    sample_weight : ArrayLike, optional
        The rows' weights.
    cv : int, splitter or None, default 5
        The folds for cross-validation. With None there is no Gini.
    weights : {"sampling", "frequency"}, optional
        What the weights mean; by default, what they mean to the model.
    seed : int, default 0
        Decides the folds.
    n_jobs : int, optional
        How many processes share the folds; -1 uses every core. Each holds a fold's rows.
    verbose : bool, default True
        Show progress on standard error.

    Returns
    -------
    pandas.DataFrame
        A row for each combination. It has the `characteristics`, `attributes` and `train_objective`
        of the card on all the rows, and the cross-validated `gini` with its 95% interval from `low`
        to `high`. If `status` is "invalid", "infeasible" (which is proven), "not found" or
        "degenerate", `message` says why.
        `gap` is that card's, if it has a bound. `from_best` is the Gini less the best row's, with a
        paired 95% interval from `from_best_low` to `from_best_high`.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(2000)
    >>> model = lp.LPScorecard(rules=[lp.rules.max_characteristics(8, name="most")])
    >>> lp.sweep(model, X, y, {"most": [2, 4]}, cv=2, verbose=False).characteristics.tolist()
    [2, 4]
    """
    if any(np.isscalar(values) for values in grid.values()):
        raise ValueError("The grid needs a list of values for each key.")
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    models = [partial(_with_settings, model, point) for point in points]
    sample = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    of_rules = {"rules", *map(str, checked_rules(model.rules))}
    places = ([0] * len(own) if key in of_rules else range(len(own)) for key, own in grid.items())
    kinds = list(product(*places))
    outcomes, overlap = _cross_fit(models, kinds, sample, cv, seed, n_jobs, verbose)
    rows = []
    for point, own in zip(points, outcomes, strict=True):
        error = _failure(own)
        row = {**point, "status": _status(error), "message": str(error or "")}
        if isinstance(whole := own[0], Outcome):
            row |= {"characteristics": len(whole.card.names), "attributes": whole.card.n_attributes}
            if whole.result is not None:
                row |= {"train_objective": whole.result.objective, "gap": whole.result.gap}
        if error is None and cv is not None:
            row["gini"], row["low"], row["high"] = gini_interval(_placed(own), overlap=overlap)
        rows.append(row)
    if scored := [
        (row, _placed(own)) for row, own in zip(rows, outcomes, strict=True) if "gini" in row
    ]:
        best = max(scored, key=lambda pair: pair[0]["gini"])[1]
        for row, placed in scored:
            row |= dict(zip(_FROM_BEST, gini_interval(placed, best, overlap), strict=True))
    measures = ["status", "characteristics", "attributes", "train_objective", "gini", "low", "high"]
    table = pd.DataFrame(rows).reindex(columns=[*grid, *measures, "message", "gap", *_FROM_BEST])
    return table.astype({"gap": float})
