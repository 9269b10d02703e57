"""What the solver found, and what it proved."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lpscore.model.space import TOLERANCE
from lpscore.search.plan import Plan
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
        The card's loss plus its penalty.
    bound : float or None
        No card on these bins that obeys the rules has a lower objective. None if nothing is proven.
    loss : float
        The objective without the penalty.
    rules : pandas.DataFrame
        A row for each rule: its `slack` in its own units, its `shadow_price` if it is linear, and
        whether it `binds`, which is to say that the card presses on its limit.
    seconds : float
        How long the search took, after binning.
    trace : pandas.DataFrame
        A row for each change to the best card or the bound: the `seconds` so far, the `stage`, the
        `objective` and the `bound`. The last two are NaN until there is one.
    """

    status: str
    objective: float
    bound: float | None
    loss: float
    rules: pd.DataFrame
    seconds: float
    trace: pd.DataFrame

    @property
    def gap(self) -> float | None:
        """How far the objective may be above the best, as a share of itself, or None."""
        return None if self.bound is None else relative_gap(self.objective, self.bound)

    def __repr__(self) -> str:
        if self.status == "optimal":
            verdict = "The card is proven to be the best on these bins."
        else:
            proof = "Nothing is proven about how near the card is to the best"
            if self.gap is not None:
                proof = f"The card is proven within {100 * self.gap:.2g}% of the best on these bins"
            verdict = f"{_ENDINGS[self.status]}. {proof}."
        lines = [
            verdict,
            f"Its objective is {self.objective:.8g}: a loss of {self.loss:.8g} and a penalty of "
            f"{max(round(self.objective - self.loss, 6), 0) + 0.0:.6g}.",
        ]
        if self.status != "optimal" and self.bound is not None:
            lines[-1] += f" No card can go under {self.bound:.8g}."
        if not self.rules.empty:
            lines.append(self.rules.to_string(float_format="{:.4g}".format, na_rep=""))
        return "\n".join(lines)


def result_of(state: State, plan: Plan) -> Result:
    problem = state.problem
    x = state.best_in(problem)
    trace = pd.DataFrame(state.trace, columns=["seconds", "stage", "objective", "bound"])
    return Result(
        status=_status(state, plan),
        objective=state.objective,
        bound=min(state.bound, state.objective) if state.bound > -np.inf else None,
        loss=problem.loss.value(problem.on_scale(x)),
        rules=_rules_table(state),
        seconds=state.seconds,
        trace=trace.where(~trace.isin([np.inf, -np.inf])),
    )


def _status(state: State, plan: Plan) -> str:
    if state.is_interrupted:
        return "interrupted"
    if state.gap <= plan.wanted_gap:
        return "optimal" if state.gap <= PROVEN else "gap_limit"
    return "time_limit" if plan.should_stop(state) else "work_limit"


def _rules_table(state: State) -> pd.DataFrame:
    """Shadow prices are those of the relaxation that the card was rounded from."""
    constraints, rounded = state.problem.constraints, state.rounded
    prices = np.full(len(constraints.rules), np.nan)
    if rounded and rounded.optimum and rounded.optimum.duals is not None:
        is_restricted = len(rounded.problem.variables) < len(state.problem.variables)
        prices = rounded.problem.shadow_prices(rounded.optimum.duals, is_restricted)
    slack = np.maximum(constraints.slacks(state.best_in(state.problem)), 0)
    binds = np.where(np.isnan(prices), slack <= TOLERANCE, prices > TOLERANCE)
    columns = {"slack": slack, "shadow_price": prices.round(9), "binds": binds}
    return pd.DataFrame(columns, index=[str(rule) for rule in constraints.rules])
