"""The pipeline for several cards on one binned sample."""

from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np
from sklearn.base import clone

from lpscore.binning.binned import BinnedColumn
from lpscore.card.bins import Bins
from lpscore.card.scorecard import Scorecard
from lpscore.estimators import pipeline
from lpscore.estimators.assemble import assemble, constant_error
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.estimators.formulate import formulate
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.progress import Progress
from lpscore.search.alternatives import alternatives
from lpscore.search.feasibility import can_drop
from lpscore.search.state import State
from lpscore.search.subsets import Subsets, printed
from lpscore.threads import one_blas_thread

_LEFT_OUT = "left out to give an alternative to the fitted card"


def near_fits(
    model: LPScorecard, binned: BinnedSample, count: int, within: float, progress: Progress
) -> list[LPScorecard]:
    """Fitted copies of the model whose cards have different characteristics, best first."""
    usable, plan = model._usable(binned), pipeline.plan_of(model)

    def is_card(state: State) -> bool:
        return constant_error(model._objective, state) is None

    with one_blas_thread():
        first = pipeline.best_state(model, usable, progress)
        if first.is_interrupted:
            raise KeyboardInterrupt
        states = alternatives(first, plan, count, within, is_card, progress)
    return [_fitted(model, binned, state, first) for state in states]


def _fitted(model: LPScorecard, binned: BinnedSample, state: State, first: State) -> LPScorecard:
    fitted: LPScorecard = clone(model)

    def fit_card(_binned: BinnedSample, _progress: Progress) -> Scorecard:
        card, fitted.result_, fitted.dropped_ = pipeline.finish(model, state)
        gone = compress(first.scope.whole.space.columns, printed(first) & ~printed(state))
        fitted.dropped_ |= {column.name: _LEFT_OUT for column in gone}
        return card

    return fitted._fit_binned(binned, fit_card=fit_card)


def refits(
    model: LPScorecard, binned: BinnedSample, cards: Sequence[Scorecard]
) -> list[Scorecard | None]:
    """Each card's characteristics fitted anew, or None where the rules leave none on these rows."""
    with one_blas_thread():
        whole = formulate(model, model._usable(binned))
        marks = np.array([_marks(whole.space.columns, binned.found, card) for card in cards])
        pool = np.asarray(marks.any(axis=0))
        if not pool.any() or not can_drop(whole, ~pool):
            return [None] * len(cards)
        subsets = Subsets(whole, pool, pipeline.plan_of(model))
        states = (subsets.refitted(own[pool]) for own in marks)
        return [
            None if own is None else assemble(model, own.scope, own.best_in(own.problem))
            for own in states
        ]


def _marks(columns: Sequence[BinnedColumn], found: Collection[str], card: Scorecard) -> list[bool]:
    """A term that was found on other rows stands for one of its kind on the same two columns."""

    def key(bins: Bins) -> tuple[str, ...]:
        return bins.kind, *sorted(part.name for part in bins.parts)

    keys = {key(c.bins) for c in card.characteristics}
    return [
        key(own.bins) in keys if own.name in found else own.name in card.names for own in columns
    ]
