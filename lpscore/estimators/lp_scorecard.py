"""The scorecard whose points are the variables of a linear or mixed-integer program."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from sklearn.base import clone

from lpscore.binning.base import Binner
from lpscore.binning.optimal import OptimalBinner
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_choice, check_number
from lpscore.data.frames import Table
from lpscore.errors import unknown_name
from lpscore.estimators import paired, pipeline
from lpscore.estimators.assemble import assemble
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.estimators.classifier import CardClassifier
from lpscore.estimators.formulate import formulate, stated_scale
from lpscore.estimators.handover import Handover, cvxpy_handover, full_program, pulp_handover
from lpscore.estimators.record import fields_of
from lpscore.estimators.solving import solve
from lpscore.model.objectives import Ladder, Objective
from lpscore.model.rules.base import Rule
from lpscore.model.size import SIZES
from lpscore.progress import Progress, silent
from lpscore.search.plan import Plan
from lpscore.search.state import State
from lpscore.solvers.backends import check_solver
from lpscore.solvers.highs_backend import write_program
from lpscore.threads import one_blas_thread

_OF_OBJECTIVE = "objective__"


class LPScorecard(CardClassifier):
    """A scorecard whose printed points are found by optimisation, under the modeller's rules.

    The points are the variables of a linear or mixed-integer program. So they are whole, follow the
    order of the bins' risk, and obey every rule, with no adjustment afterwards.

    Parameters
    ----------
    size : {"compact", "full"}, default "compact"
        A compact card keeps only what earns its place: at most 25 characteristics, none of them
        tiny or a near-duplicate, each with at most eight intervals, one turn and round edges. Your
        rules and bins can ask for more. A full card ranks a little better, and is much longer.
    binner : Binner or "passthrough", optional
        How columns are cut into attributes; `OptimalBinner()` by default. "passthrough" makes each
        distinct value an attribute.
    objective : Objective, optional
        What to minimise: `Ladder()` by default, or `Margin`, `MaxError`, `Hybrid`,
        `Misclassification`, `Divergence` or one of your own.
    scale : Scale or "fit", optional
        The odds that the points stand for; by default 600 at 50 to 1, and 20 to double the odds.
        "fit" lets the solver choose, as small points need. Objectives with their own cutoffs ignore
        it.
    step : float or None, default 1
        The base and all points are multiples of this. None gives real-valued points.
    rules : list of Rule, optional
        Rules from `lpscore.rules`, which the card obeys.
    penalty : float, default 1
        How hard differences between attributes are shrunk, and what a compact card pays for its
        size. With 0 nothing is shrunk, joined or left out, whatever the `size`.
    interactions : int, default 0
        The most lines of two conditions that the fit may find and add, such as "utilisation from
        0.8 and years under 2". It adds only those that chance would not give.
    ratios : int, default 0
        The same for ratios, differences and sums of two columns, which are binned as any number is.
    pairs : list, optional
        Which columns those may pair: any two of the names listed, and each listed pair of names.
        By default any two may.
    start : Scorecard, optional
        A card to search from as well. If it obeys the rules and the default order, and its edges
        are among the bins', the fit gives one that is at least as good.
    solver : str or PuLP solver, default "highs"
        What solves the MIP: "highs", the name of one of CVXPY's solvers, or a PuLP solver.
    time_limit : float, optional
        Improve and bound the card until the search has taken this many seconds. A search that has
        no card by then finishes the attempt that it has begun, and raises an error if that fails.
    gap : float, optional
        Go on until the card is proven within this share of the best.
    unseen : {"average", "worst", "error"}, default "average"
        What a value that was never seen in training scores.
    bad_label : object, optional
        The outcome that is bad, unless it is 1 or True.
    weights : {"sampling", "frequency"}, default "sampling"
        What `sample_weight` means. Sampling weights restore the population, and their size adds no
        evidence. Frequency weights are copies of rows.
    verbose : bool, default False
        Show progress on standard error.

    Attributes
    ----------
    card_ : Scorecard
        The fitted card.
    binner_ : Binner
        The fitted binner.
    dropped_ : dict
        Why each other column is off the card.
    classes_ : numpy.ndarray
        The two outcomes, sorted.
    result_ : Result
        What the search found and proved, and each rule's slack.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> rules = [lp.rules.max_characteristics(4), lp.rules.span(60)]
    >>> card = lp.LPScorecard(step=5, rules=rules).fit(X, y).card_
    >>> len(card.names)
    4
    >>> bool((card.score(X) % 5 == 0).all())
    True
    """

    def __init__(
        self,
        *,
        size: Literal["compact", "full"] = "compact",
        binner: Binner | str | None = None,
        objective: Objective | None = None,
        scale: Scale | Literal["fit"] | None = None,
        step: float | None = 1,
        rules: Sequence[Rule] | None = None,
        penalty: float = 1,
        interactions: int = 0,
        ratios: int = 0,
        pairs: Sequence[str | tuple[str, str]] | None = None,
        start: Scorecard | None = None,
        solver: Any = "highs",
        time_limit: float | None = None,
        gap: float | None = None,
        unseen: str = "average",
        bad_label: object = None,
        weights: str = "sampling",
        verbose: bool = False,
    ) -> None:
        self.size = size
        self.binner = binner
        self.objective = objective
        self.scale = scale
        self.step = step
        self.rules = rules
        self.penalty = penalty
        self.interactions = interactions
        self.ratios = ratios
        self.pairs = pairs
        self.start = start
        self.solver = solver
        self.time_limit = time_limit
        self.gap = gap
        self.unseen = unseen
        self.bad_label = bad_label
        self.weights = weights
        self.verbose = verbose

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("size", self.size, SIZES)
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
        if not isinstance(self.start, Scorecard | None):
            raise ValueError(f"start must be a Scorecard or None; got {type(self.start).__name__}.")
        check_solver(self.solver)
        paired.check_settings(self)

    @property
    def _objective(self) -> Objective:
        return Ladder() if self.objective is None else self.objective

    @property
    def _is_compact(self) -> bool:
        return self.size == "compact" and self._selects

    @property
    def _selects(self) -> bool:
        return self.penalty > 0 and self._objective.takes_penalty

    def _new_binner(self) -> Binner:
        binner = super()._new_binner()
        if isinstance(binner, OptimalBinner) and binner.size is None and self._is_compact:
            binner.size = "compact"
        return binner

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the settings.

        Parameters
        ----------
        deep : bool, default True
            Include the binner's and the objective's, such as ``objective__bad_cost``.

        Returns
        -------
        dict
            Each setting by its name.
        """
        params: dict[str, Any] = super().get_params(deep)
        if deep and isinstance(self._objective, Objective):
            params |= {_OF_OBJECTIVE + k: v for k, v in fields_of(self._objective).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        # An objective is immutable, so it is replaced where scikit-learn would change it in place.
        keys = [key for key in params if key.startswith(_OF_OBJECTIVE)]
        if changes := {key.removeprefix(_OF_OBJECTIVE): params.pop(key) for key in keys}:
            objective = params.get("objective", self.objective) or Ladder()
            for name in sorted(changes.keys() - (known := fields_of(objective)).keys()):
                raise unknown_name(f"{type(objective).__name__} has no setting", name, known)
            params["objective"] = replace(objective, **changes)
        return super().set_params(**params)

    def _bin(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        progress: Progress = silent,
    ) -> BinnedSample:
        return paired.with_terms(self, super()._bin(X, y, sample_weight, progress), progress)

    def _fit_card(self, binned: BinnedSample, progress: Progress) -> Scorecard:
        card, self.result_, self.dropped_ = pipeline.optimise(self, binned, progress)
        return card

    def _first_card(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None) -> State:
        """A program that is handed over takes its box and its base from a first search."""
        if self.scale == "fit" and self._objective.is_on_scale:
            raise ValueError('With scale="fit" there is no single program. State a Scale.')
        problem = formulate(self, clone(self)._bin(X, y, sample_weight))
        with one_blas_thread():
            return solve(problem, Plan(), silent, needs_card=False)

    def to_pulp(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Handover:
        """Give the program that `fit` solves as a PuLP problem, to add constraints to.

        For a compact card it has only the chosen attributes.

        Parameters
        ----------
        X : Table
            The training rows, as for `fit`.
        y : ArrayLike
            Their outcomes.
        sample_weight : ArrayLike, optional
            Their weights.

        Returns
        -------
        Handover
            The `problem` to extend and solve, and the way back to a card.
        """
        state = self._first_card(X, y, sample_weight)
        return pulp_handover(state, partial(assemble, clone(self), state.scope))

    def to_cvxpy(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Handover:
        """Give the program that `fit` solves as a CVXPY problem, to add convex terms to.

        For a compact card it has only the chosen attributes.

        Parameters
        ----------
        X : Table
            The training rows, as for `fit`.
        y : ArrayLike
            Their outcomes.
        sample_weight : ArrayLike, optional
            Their weights.

        Returns
        -------
        Handover
            The `problem` to extend and solve, and the way back to a card.
        """
        state = self._first_card(X, y, sample_weight)
        return cvxpy_handover(state, partial(assemble, clone(self), state.scope))

    def write_program(
        self,
        path: str | os.PathLike[str],
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        """Write the program that `fit` solves to a file. Its variables count points in steps.

        Parameters
        ----------
        path : path
            A name that ends in .lp or .mps.
        X : Table
            The training rows, as for `fit`.
        y : ArrayLike
            Their outcomes.
        sample_weight : ArrayLike, optional
            Their weights.
        """
        write_program(full_program(self._first_card(X, y, sample_weight)), path)
