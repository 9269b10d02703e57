"""What the solver found, and what it proved."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lpscore.estimators.binds import binding
from lpscore.estimators.dropped import steering
from lpscore.model.outcome_forms import OutcomeConstraint
from lpscore.search.plan import Plan
from lpscore.search.scope import Scope
from lpscore.search.state import PROVEN, State, relative_gap

_ENDINGS = {
    "gap_limit": "The search stopped at the gap that was asked for",
    "time_limit": "The search ran out of time",
    "work_limit": "The search made its default effort",
    "interrupted": "The search was interrupted",
}


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """What a fit found and what it proved. Print it for a summary in words.

    Attributes
    ----------
    status : str
        "optimal" if the bound proves the card. Otherwise what ended the search: "work_limit" (its
        default effort), "gap_limit", "time_limit" or "interrupted".
    objective : float
        The card's loss plus its penalty and, if it is compact, the price of its size.
    bound : float or None
        Of the cards that it covers, none that obeys the rules has a lower objective. None if
        nothing is proven.
    covers : str
        The cards that `bound`, `gap` and `status` speak of: all those on "these bins", those on
        "the chosen columns", or for a compact card those on "its own attributes".
    loss : float
        The part of the objective that the rows' errors make.
    size_price : float
        The part that its characteristics and attributes cost.
    rules : pandas.DataFrame
        A row for each rule: its `slack` in its own units, its `shadow_price` if it is linear, and
        whether it `binds`: a better card breaks it and no other, or it changed the bins. That is
        missing where only `rule_costs` can tell. Rules on outcomes also have their `cutoff` on this
        card, and the `approval_rate` that it gives.
    seconds : float
        How long the search took, after binning.
    trace : pandas.DataFrame
        A row for each change to the best card or the bound: the `seconds` so far, the `stage`, the
        `objective` and the `bound`. The last two are NaN until there is one.
    """

    status: str
    objective: float
    bound: float | None
    covers: str
    loss: float
    size_price: float
    rules: pd.DataFrame
    seconds: float
    trace: pd.DataFrame
    # For some rules' places, the objective of a card that breaks only that rule.
    _freed: dict[int, float] = field(default_factory=dict)
    # The places of the rules that changed the bins.
    _steering: frozenset[int] = frozenset()

    @property
    def gap(self) -> float | None:
        """How far the objective may be above the best, as a share of itself, or None."""
        return None if self.bound is None else relative_gap(self.objective, self.bound)

    def __repr__(self) -> str:
        if self.status == "optimal":
            verdict = f"The card is proven to be the best on {self.covers}."
        else:
            proof = "Nothing is proven about how near the card is to the best"
            if self.gap is not None:
                proof = (
                    f"The card is proven within {100 * self.gap:.2g}% of the best on {self.covers}"
                )
            verdict = f"{_ENDINGS[self.status]}. {proof}."
        penalty = max(round(self.objective - self.loss - self.size_price, 6), 0) + 0.0
        parts = f"a loss of {self.loss:.8g} and a penalty of {penalty:.6g}"
        if self.size_price:
            parts += f", with {self.size_price:.4g} for its size"
        lines = [verdict, f"Its objective is {self.objective:.8g}: {parts}."]
        if self.status != "optimal" and self.bound is not None:
            lines[-1] += f" No such card can go under {self.bound:.8g}."
        if not self.rules.empty:
            lines.append(self.rules.to_string(float_format="{:.4g}".format, na_rep=""))
        if self.rules.binds.hasnans:
            lines.append("Where binds is <NA>, the fit could not tell. lpscore.rule_costs can.")
        return "\n".join(lines)


def result_of(state: State, plan: Plan) -> Result:
    problem = state.problem
    x = state.best_in(problem)
    trace = pd.DataFrame(state.trace, columns=["seconds", "stage", "objective", "bound"])
    charge = state.size_price
    trace[["objective", "bound"]] += charge
    return Result(
        status=_status(state, plan),
        objective=state.objective + charge,
        bound=min(state.bound, state.objective) + charge if state.bound > -np.inf else None,
        covers=_covered(state.scope),
        loss=state.objective - problem.penalty.value(problem.on_scale(x)),
        size_price=charge,
        rules=_rules_table(state, plan),
        seconds=state.seconds,
        trace=trace.where(~trace.isin([np.inf, -np.inf])),
        _freed=state.tests.freed,
        _steering=steering(state.scope.whole.constraints),
    )


def _covered(scope: Scope) -> str:
    if scope.whole.size is not None and scope.whole.size.is_compact:
        return "its own attributes"
    return "these bins" if scope.layout.is_everything else "the chosen columns"


def _status(state: State, plan: Plan) -> str:
    if state.is_interrupted:
        return "interrupted"
    if state.gap <= plan.wanted_gap:
        return "optimal" if state.gap <= PROVEN else "gap_limit"
    return "time_limit" if plan.should_stop(state) else "work_limit"


def _rules_table(state: State, plan: Plan) -> pd.DataFrame:
    """Shadow prices are those of the relaxation that the card was rounded from."""
    constraints, prices = state.scope.whole.constraints, state.shadow_prices
    prices = np.full(len(constraints.rules), np.nan) if prices is None else prices
    x = state.best_in(state.problem)
    card, space = state.scope.in_whole(x), constraints.space
    slack = np.maximum(constraints.rooms(card, state.scope.slacks(x)), 0)
    binds = pd.array(binding(state, plan), "boolean")
    columns: dict[str, Any] = {"slack": slack, "shadow_price": prices, "binds": binds}
    if constraints.of(OutcomeConstraint):
        # Tied scores can take the approvals well past the share that a rule names.
        each = [
            form.approval(space, card * space.step)
            if isinstance(form, OutcomeConstraint)
            else (np.nan,) * 2
            for form in constraints.forms
        ]
        columns["cutoff"], columns["approval_rate"] = np.transpose(each)
    return pd.DataFrame(columns, index=[str(rule) for rule in constraints.rules])
