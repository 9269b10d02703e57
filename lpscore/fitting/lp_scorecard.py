"""The scorecard whose points are the variables of a linear or mixed-integer program."""

import os
import time
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpscore.arrays import Floats
from lpscore.binning.base import Binner
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_number
from lpscore.data.frames import Table
from lpscore.errors import DegenerateCardError
from lpscore.fitting import handover
from lpscore.fitting.assemble import as_points
from lpscore.fitting.classifier import CardClassifier, Prepared, in_sample, stated_scale
from lpscore.fitting.conflicts import conflict_error
from lpscore.fitting.criteria import Smooth, WrongSide
from lpscore.fitting.fitted_scale import FittedScaleSearch
from lpscore.fitting.newton import WIDE
from lpscore.fitting.objectives import Ladder, Objective
from lpscore.fitting.proof import prove
from lpscore.fitting.regression import calibrate, counted_by_score
from lpscore.fitting.result import PROVEN, Result
from lpscore.fitting.rulebook import Rulebook, checked_rules
from lpscore.fitting.rules.base import Rule
from lpscore.fitting.rules.space import TOLERANCE
from lpscore.fitting.search import Search
from lpscore.fitting.warm import Warm
from lpscore.progress import Progress
from lpscore.solvers.highs_program import write_program
from lpscore.solvers.routes import check_solver, is_default


class LPScorecard(CardClassifier):
    """Fits the printed points by optimisation, under the modeller's rules.

    Args:
        binner: A binner, or "passthrough" to make each distinct value an attribute.
        objective: `Ladder()` by default; or `Margin`, `MaxError`, `Hybrid`, `Misclassification`
            or `Divergence`.
        scale: The odds that the points stand for, or "fit" to let the solver choose. Objectives
            with their own cutoffs ignore it.
        step: The base and all points are multiples of this. None gives real-valued points.
        rules: Rules from `lpscore.rules`.
        penalty: How hard differences between attributes are shrunk. 0 turns it off.
        solver: "highs", the name of a CVXPY solver, or a PuLP solver.
        time_limit: Seconds for the MIP to improve and bound the card.
        gap: Run the MIP until the card is proven within this share of the best.
        unseen: What a value never seen in training scores: "average", "worst" or "error".
        bad_label: The outcome that is bad, unless it is 1 or True.
        weights: What `sample_weight` means. "sampling" weights restore the population, and their
            size adds no evidence. "frequency" weights are copies of rows.
        verbose: Show progress on standard error.
    """

    def __init__(
        self,
        *,
        binner: Binner | str | None = None,
        objective: Objective | None = None,
        scale: Scale | Literal["fit"] | None = None,
        step: float | None = 1,
        rules: Sequence[Rule] | None = None,
        penalty: float = 1,
        solver: Any = "highs",
        time_limit: float | None = None,
        gap: float | None = None,
        unseen: str = "average",
        bad_label: object = None,
        weights: str = "sampling",
        verbose: bool = False,
    ) -> None:
        self.binner = binner
        self.objective = objective
        self.scale = scale
        self.step = step
        self.rules = rules
        self.penalty = penalty
        self.solver = solver
        self.time_limit = time_limit
        self.gap = gap
        self.unseen = unseen
        self.bad_label = bad_label
        self.weights = weights
        self.verbose = verbose

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("penalty", self.penalty, 0)
        for name, value in (("time_limit", self.time_limit), ("gap", self.gap)):
            if value is not None:
                check_number(f"{name}, unless None,", value, 0)
        if not isinstance(self.objective, Objective | None):
            raise ValueError(
                f"objective must be such as Ladder() or Margin(); got {self.objective!r}."
            )
        if self.scale != "fit":
            stated_scale(self.scale)
        check_solver(self.solver)

    @property
    def _objective(self) -> Objective:
        return self.objective or Ladder()

    @property
    def _wants_proof(self) -> bool:
        return self.gap is not None or self.time_limit is not None or not is_default(self.solver)

    def _search(self, prepared: Prepared, progress: Progress) -> Search:
        sample = prepared.sample
        objective = self._objective.for_evidence(sample.factors)
        rules = [*checked_rules(self.rules), *objective.own_rules()]
        book = Rulebook.of(sample, prepared.binning, prepared.rows, rules, self.step)
        fits_scale = self.scale == "fit" and objective.is_on_scale
        scale, step = (
            (Scale(), 1.0)
            if fits_scale
            else (in_sample(self._stated_scale(), sample), book.space.step)
        )
        criterion = objective.criterion(book, scale, step, self.penalty)
        is_rough = prepared.rows.width > WIDE and not self._wants_proof
        warm = prepared.warm or Warm(rough=is_rough)
        deadline = np.inf if self.time_limit is None else time.monotonic() + self.time_limit
        return (FittedScaleSearch if fits_scale else Search)(
            book, criterion, progress, deadline, warm
        )

    def _stated_scale(self) -> Scale:
        return stated_scale(None if self.scale == "fit" else self.scale)

    def _fit_card(self, prepared: Prepared, progress: Progress) -> Scorecard:
        search, interrupted = self._search(prepared, progress), False
        progress(
            f"Solving the LP: {prepared.rows.width:,} variables, {len(prepared.rows):,} "
            "distinct rows"
        )
        try:
            units = (id(prepared.rows), type(self._objective), self.scale, self.step)
            starts = search.warm.starts if self._objective.is_calibrated else {}
            search.run(starts.get(units))
            if search.root is not None:
                starts[units] = search.root
            if search.best is None:
                raise conflict_error(search)
            if not isinstance(search, FittedScaleSearch):
                prove(search, self.solver, self.gap, self._wants_proof)
        except KeyboardInterrupt:
            # Only a long search that the user asked for has a card worth keeping.
            if search.best is None or not self._wants_proof:
                raise
            interrupted = True
        assert search.best is not None
        x, value = search.best
        self._refuse_constant(search, value)
        self.result_ = _result(search, "interrupted" if interrupted else self._status(search))
        return self._card_of(prepared, search, x)

    def _status(self, search: Search) -> str:
        if search.gap <= max(self.gap or 0, PROVEN):
            return "optimal" if search.gap <= PROVEN else "gap_limit"
        return "time_limit" if search.is_out_of_time else "work_limit"

    def _refuse_constant(self, search: Search, value: float) -> None:
        objective, loss = self._objective, search.criterion.loss
        if objective.is_on_scale or isinstance(search.criterion, Smooth):
            return
        assert search.best is not None
        x = search.best[0]
        levels = [curve.first for curve in loss.curves]
        if isinstance(search.criterion, WrongSide):
            levels = [np.floor(search.criterion.cutoff) - 1, np.ceil(search.criterion.cutoff)]
        flat = np.outer([*levels, sum(levels) / 2], np.eye(1, len(x))[0])
        flat = np.rint(flat) if search.space.whole else flat
        tied = [card[0] for card in flat if search.value(card) <= value + 1e-9 * abs(value)]
        if tied or not search.space.used(x[None]).any():
            raise DegenerateCardError(
                f"Under {objective} no card does better than giving everyone "
                f"{(tied or x)[0] * search.space.step:g} points: {objective.why_constant} Use "
                "Ladder(), which asks the same at many cutoffs, or try bad_cost='balanced'."
            )

    def _card_of(self, prepared: Prepared, search: Search, x: Floats) -> Scorecard:
        rows, points = prepared.rows, as_points(x, self.step)
        if self.scale == "fit" or not self._objective.is_on_scale:
            return self._card(
                prepared.sample, search.book, x, calibrate(rows, points, prepared.sample.factors)
            )
        scale = self._stated_scale()
        if self.rules and self._objective.is_calibrated:
            found = counted_by_score(rows, points)
            sample = prepared.sample
            predicted = float(
                in_sample(scale, sample).probability(found.values) @ found.counts.sum(axis=1)
            )
            if abs(np.log(max(predicted, 1e-300) / sample.bads)) > 0.2:
                warnings.warn(
                    f"The rules pull the scores off the scale: it predicts {predicted:,.0f} bads "
                    f"where there are {sample.bads:,.0f}. For true probabilities use "
                    'scale="fit".',
                    stacklevel=5,
                )
        return self._card(prepared.sample, search.book, x, scale)

    def _handed_over(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Search, Any]:
        prepared = self.prepare(X, y, sample_weight)
        search = self._search(prepared, lambda message: None)
        if isinstance(search, FittedScaleSearch):
            raise ValueError('With scale="fit" there is no single program. State a Scale.')
        search.run()
        if search.best is None:
            raise conflict_error(search)
        return search, partial(self._card_of, prepared, search)

    def to_pulp(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> handover.Handover:
        """The whole program for this data, as a PuLP problem."""
        return handover.pulp_handover(*self._handed_over(X, y, sample_weight))

    def to_cvxpy(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> handover.Handover:
        """The whole program for this data, as a CVXPY problem."""
        return handover.cvxpy_handover(*self._handed_over(X, y, sample_weight))

    def write_program(
        self,
        path: str | os.PathLike[str],
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        """Write the whole program for this data as an .lp or .mps file. Variables are in steps."""
        write_program(handover.whole_program(self._handed_over(X, y, sample_weight)[0]), path)


def _result(search: Search, status: str) -> Result:
    assert search.best is not None
    (x, value), book = search.best, search.book
    slack = np.maximum(book.slacks(x), 0)
    columns = {
        "slack": slack,
        "shadow_price": search.prices.round(9),
        "binds": (slack <= TOLERANCE) & np.isnan(search.prices) | (search.prices > 1e-6),
    }
    rules = pd.DataFrame(columns, index=[str(rule) for rule in book.rules])
    return Result(status, value, min(search.bound, value), search.error(x), rules)
