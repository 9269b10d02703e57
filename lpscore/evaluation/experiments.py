"""What a rule costs, and what a setting buys."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from lpscore.data.frames import Table
from lpscore.data.weights import meaning_of
from lpscore.errors import DataError, DegenerateCardError, InfeasibleError, unknown_name
from lpscore.evaluation.folds import Rowset, bad_label_of, split
from lpscore.evaluation.paired import Placed, gini_interval, overlap_of
from lpscore.evaluation.scores import quietly_unseen, scored_sample
from lpscore.fitting.classifier import Prepared, stop_if_interrupted
from lpscore.fitting.objectives import Ladder
from lpscore.fitting.rulebook import checked_rules
from lpscore.fitting.warm import Warm
from lpscore.progress import reporting


@dataclass
class _Fold:
    """One training set, whose bins and last solution are reused by every model that shares them."""

    train: tuple[Any, ...]
    test: tuple[Any, ...] | None
    bad_label: Any
    warm: Warm
    prepared: dict[str, Prepared] = field(default_factory=dict)

    def fit(self, model: Any) -> Any:
        asked = {name: own for name, own in model.steering().items() if own}
        key = repr(
            (getattr(model.binner, "get_params", lambda: model.binner)(), sorted(asked.items()))
        )
        named = {name.strip().lower() for name in model.steering()}
        known = self.prepared.get(key)
        # A column that a rule names is binned even if it looks like an identifier.
        if known is None or named & {name.strip().lower() for name in known.binning.dropped}:
            known = self.prepared[key] = replace(model.prepare(*self.train), warm=self.warm)
        stop_if_interrupted(model.fit_prepared(known))
        return model

    def place(self, fitted: Any) -> Placed:
        assert self.test is not None
        X, y, weights = self.test
        return Placed.of(*scored_sample(fitted, X, y, weights, self.bad_label)[:2])


def _folds(
    model: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: Any,
    weights: str | None,
    cv: Any,
    seed: int,
    rough: bool,
) -> tuple[Iterable[_Fold], int, float]:
    """The whole sample and then each fold, made one at a time; their number; and their overlap."""
    rows = Rowset.of(X, y, sample_weight, bad_label_of(model), meaning_of(weights, model))
    splits = [] if cv is None else split(rows, cv, seed=seed)
    parts = [(np.arange(len(rows.bad)), None), *splits]
    folds = (
        _Fold(
            rows.part(a),
            None if b is None else rows.part(b),
            rows.bad_label,
            Warm(rough=rough or b is not None),
        )
        for a, b in parts
    )
    return folds, len(parts), overlap_of(splits) if splits else 1


def rule_costs(
    model: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    cv: Any = 5,
    weights: str | None = None,
    seed: int = 0,
    verbose: bool = True,
) -> pd.DataFrame:
    """Drop each rule in turn. A row for each says what keeping it costs.

    `loss_cost` is the rise in the training objective, and `gini_cost` the fall in cross-validated
    Gini, with a paired 95% interval. A rule with room to spare is not refitted, and costs nothing.
    """
    if not (rules := checked_rules(model.rules)):
        raise ValueError("The model has no rules to price.")
    folds, count, overlap = _folds(model, X, y, sample_weight, weights, cv, seed, rough=False)
    with_all: list[Placed] = []
    without: list[list[Placed]] = [[] for _ in rules]
    table = pd.DataFrame(
        {"binds": False, "loss_cost": 0.0, "status": "ok"}, index=[str(rule) for rule in rules]
    )
    with reporting(verbose) as progress, quietly_unseen():
        for number, fold in enumerate(folds, start=1):
            full = fold.fit(clone(model))
            with_all += [] if fold.test is None else [fold.place(full)]
            for at, rule in enumerate(rules):
                progress(f"Sample {number} of {count}: without '{rule}'")
                freed, state = full, full.result_.rules.iloc[at]
                if state.binds or state.slack <= 0 or rule.reads_rows or rule.frees():
                    try:
                        freed = fold.fit(
                            clone(model).set_params(rules=rules[:at] + rules[at + 1 :])
                        )
                    except (InfeasibleError, DegenerateCardError) as error:
                        table.iloc[at, 2] = _status(error)
                if fold.test is not None:
                    without[at].append(with_all[-1] if freed is full else fold.place(freed))
                else:
                    cost = full.result_.objective - freed.result_.objective
                    table.iloc[at, 0], table.iloc[at, 1] = (
                        bool(cost > 1e-6 * abs(full.result_.objective)),
                        cost,
                    )
                    objective = full.result_.objective
    table.insert(2, "loss_share", table.loss_cost / max(abs(objective), 1e-300))
    if with_all:
        table[["gini_cost", "low", "high"]] = [
            gini_interval(own, with_all, overlap) for own in without
        ]
    return table.where(table.status == "ok").assign(status=table.status)


def _status(error: ValueError) -> str:
    return "infeasible" if isinstance(error, InfeasibleError) else "degenerate"


def _with_settings(model: Any, settings: Mapping[str, Any]) -> Any:
    copy, rules = clone(model), checked_rules(model.rules)
    objective, changes = getattr(model, "objective", None) or Ladder(), {}
    objective = settings.get("objective", objective)
    for name, value in settings.items():
        if name in map(str, rules):
            rules = [
                rule.with_limit(value).named(name) if str(rule) == name else rule for rule in rules
            ]
            copy.rules = rules
        elif name.removeprefix("objective__") in vars(objective):
            changes[name.removeprefix("objective__")] = value
        elif name in (known := copy.get_params()) or name.startswith("binner__"):
            if name.startswith("binner__") and copy.binner is None:
                copy.binner = copy.new_binner()
            copy.set_params(**{name: value})
        else:
            raise unknown_name(
                "There is no setting or rule called",
                name,
                [*known, *vars(objective), *map(str, rules)],
            )
    return copy.set_params(objective=replace(objective, **changes)) if changes else copy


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
    verbose: bool = True,
) -> pd.DataFrame:
    """Fit every combination in the grid. A row for each gives its size and cross-validated Gini.

    A key is a setting ("step", "penalty", "binner__max_bins"), a field of the objective
    ("bad_cost", "good_above"), or a rule's name, whose limit it varies. A combination that is
    invalid, infeasible or degenerate gets a row that says so.
    """
    if any(np.isscalar(values) for values in grid.values()):
        raise ValueError("The grid needs a list of values for each key.")
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    rows: list[dict[str, Any]] = [{**point, "status": "ok"} for point in points]
    models = []
    for point, row in zip(points, rows, strict=True):
        try:
            models.append(_with_settings(model, point))
        except DataError:
            raise
        except ValueError as error:
            models.append(None)
            row |= {"status": "invalid", "message": str(error)}
    placed: list[list[Placed]] = [[] for _ in points]
    folds, count, overlap = _folds(model, X, y, sample_weight, weights, cv, seed, rough=True)
    with reporting(verbose) as progress, quietly_unseen():
        for number, fold in enumerate(folds, start=1):
            for point, each, row, own in zip(points, models, rows, placed, strict=True):
                progress(f"Sample {number} of {count}: {point}")
                if row["status"] != "ok":
                    continue
                try:
                    fitted = fold.fit(each)
                except (InfeasibleError, DegenerateCardError) as error:
                    row |= {"status": _status(error), "message": str(error)}
                    continue
                if fold.test is not None:
                    own.append(fold.place(fitted))
                    continue
                row |= {
                    "characteristics": len(fitted.card_.names),
                    "attributes": fitted.card_.n_attributes,
                }
                row["train_objective"] = (
                    fitted.result_.objective if hasattr(fitted, "result_") else np.nan
                )
    for row, own in zip(rows, placed, strict=True):
        if own and row["status"] == "ok":
            row |= dict(
                zip(("gini", "low", "high"), gini_interval(own, overlap=overlap), strict=True)
            )
    measures = [
        "status",
        "characteristics",
        "attributes",
        "train_objective",
        "gini",
        "low",
        "high",
        "message",
    ]
    table = pd.DataFrame(rows).reindex(columns=[*grid, *measures]).astype({"message": object})
    return table.fillna({"message": ""})
