"""The scorecard whose points are the variables of a linear program."""

from dataclasses import replace

import numpy as np

from lpscore.binning.base import Binner
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.errors import DegenerateCardError
from lpscore.estimator import check_number
from lpscore.fitting.assemble import as_points
from lpscore.fitting.classifier import CardClassifier, Prepared, stated_scale
from lpscore.fitting.exact import solve_exactly
from lpscore.fitting.lattice import LatticeSearch, roundings
from lpscore.fitting.layout import Layout
from lpscore.fitting.objectives import Ladder, Objective
from lpscore.fitting.problem import Problem
from lpscore.fitting.regression import calibrate
from lpscore.fitting.result import PROVEN, Result, relative_gap
from lpscore.progress import Progress
from lpscore.solvers.kinks import Kinks


class LPScorecard(CardClassifier):
    """Fits the printed points by linear programming.

    Args:
        binner: A binner, or "passthrough" to make each distinct value an attribute.
        objective: `Ladder()` by default, or `Margin(bad_below, good_above)`.
        scale: The odds that the points stand for. `Margin` has its own scale and ignores it.
        step: The base and all points are multiples of this. None gives real-valued points.
        penalty: How hard differences between attributes are shrunk. 0 turns it off.
        unseen: What a value never seen in training scores: "average", "worst" or "error".
        bad_label: The outcome that is bad, unless it is 1 or True.
        verbose: Show progress on standard error.
    """

    def __init__(
        self,
        *,
        binner: Binner | str | None = None,
        objective: Objective | None = None,
        scale: Scale | None = None,
        step: float | None = 1,
        penalty: float = 1,
        unseen: str = "average",
        bad_label: object = None,
        verbose: bool = False,
    ) -> None:
        self.binner = binner
        self.objective = objective
        self.scale = scale
        self.step = step
        self.penalty = penalty
        self.unseen = unseen
        self.bad_label = bad_label
        self.verbose = verbose

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("penalty", self.penalty, 0)
        if not isinstance(self.objective, Objective | None):
            raise ValueError(
                f"objective must be such as Ladder() or Margin(); got {self.objective!r}."
            )

    def _fit_card(self, prepared: Prepared, progress: Progress) -> Scorecard:
        sample, rows, layout = prepared.sample, prepared.rows, Layout(prepared.binning.columns)
        objective, scale = self.objective or Ladder(), stated_scale(self.scale)
        loss = objective.loss(sample.goods, sample.bads, scale, self.step or 1)
        shaped = Problem(rows, loss, layout.shape(self.penalty, loss))
        progress(f"Solving the LP: {layout.width:,} variables, {len(rows):,} distinct rows")
        optimum = solve_exactly(
            replace(shaped, kinks=Kinks.join([shaped.kinks, layout.centring(0)]))
        )
        x, value = optimum.x, optimum.objective
        if self.step is not None:
            progress("Searching for whole points")
            x, value = min(
                ((r, shaped.objective(r)) for r in roundings(layout, x)), key=lambda s: s[1]
            )
            search = LatticeSearch(
                shaped, layout, optimum.smooth.hessian, lambda c: np.ones(len(c), bool)
            )
            for x, value in search.improve(x, value):
                pass
        status = "optimal" if relative_gap(value, optimum.bound) <= PROVEN else "work_limit"
        if not isinstance(objective, Ladder):
            if shaped.objective(np.append(loss.centre, np.zeros(layout.width - 1))) <= value * (
                1 + 1e-9
            ):
                raise DegenerateCardError("constant")
            scale = calibrate(rows, as_points(x, self.step))
        self.result_ = Result(
            status, value, min(optimum.bound, value), value - shaped.kinks.value(x)
        )
        return self._card(sample, layout, x, scale)
