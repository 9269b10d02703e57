"""Rating grades: a master scale for a card, cut from its scores or fixed by the bank."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpscore.arrays import Ints
from lpscore.card.master_scale import MasterScale
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_list, check_number
from lpscore.data.frames import Table, as_frame
from lpscore.data.sample import refuse_no_rows
from lpscore.data.weights import meaning_of, read_weights
from lpscore.evaluation.metrics import evaluate, scale_that_fits
from lpscore.evaluation.scores import ScoreCounts, counted_scores, needed_card, scores_of
from lpscore.lifecycle.grades import scales
from lpscore.lifecycle.grades.backtest import Backtest, backtest_of, outcome_counts
from lpscore.lifecycle.grades.cuts import MOST_GRADES, GradeLimits, best_floors
from lpscore.lifecycle.grades.migration import Migration, later_rows, migration_of
from lpscore.lifecycle.grades.tables import grade_table, printed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The default cap on a grade's share.
_MAX_SHARE = 0.3


@dataclass(frozen=True, repr=False)
class RatingGrades:
    """A card's rating grades, from the best to the worst.

    `rating_grades` returns this.

    Attributes
    ----------
    table : pandas.DataFrame
        For each grade, its lowest score `from_score`; its `count`, `share`, `bads` and `bad_rate`
        in the development sample; its probability of default `pd`; and the `p_value` of the
        difference between its bad rate and that of the grade above. A scale that was given by
        upper limits also has its `pd_limit`.
    master_scale : MasterScale
        The names, floors and PDs alone, as a `Policy` holds them.
    note : str
        How the scale was made, in words.
    """

    table: pd.DataFrame
    master_scale: MasterScale
    note: str
    _card: Scorecard | str
    _bad_label: object
    _meaning: str

    def assign(self, X: Table) -> pd.Series[Any]:
        """Give each row its grade.

        Parameters
        ----------
        X : table
            The applicants, one row each.

        Returns
        -------
        pandas.Series
            The grades' names, as ordered categories with the best first, and the index of `X`.
        """
        frame, names = as_frame(X), pd.Index(list(self.master_scale.names))
        grades = pd.Categorical.from_codes(self._places(frame), names, ordered=True)
        return pd.Series(grades, frame.index, name="grade")

    def _places(self, frame: pd.DataFrame) -> Ints:
        return self.master_scale.places(scores_of(self._card, frame)[0])

    def backtest(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        later: Table = None,
        on: str | None = None,
        significance: float = 0.05,
        bad_label: object = None,
        weights: str | None = None,
    ) -> Backtest:
        """Test the grades' PDs on outcomes, and measure concentration.

        Parameters
        ----------
        X : table
            The accounts as they were at the start of the outcome period.
        y : array-like
            Each row's outcome, good or bad. There need be no bads.
        sample_weight : array-like, optional
            Each row's weight. By default every row weighs 1.
        later : table, optional
            The accounts at the end of the period. With it, the result also has their `migration`.
        on : str, optional
            The column that identifies an account in `X` and `later`.
        significance : float, default 0.05
            The p-value of the Jeffreys test under which there is an alert.
        bad_label : object, optional
            The value of `y` that means bad. By default it is as when the grades were made.
        weights : {"sampling", "frequency"}, optional
            What the weights mean. By default it is as when the grades were made.

        Returns
        -------
        Backtest
            The Jeffreys and binomial tests by grade in `table` and for the whole `book`, the
            `concentration`, and any `migration`.
        """
        check_number("significance", significance, 0, 1)
        if later is None and on is not None:
            raise ValueError("on= matches the accounts with those in later=, which was not given.")
        bad_label = self._bad_label if bad_label is None else bad_label
        meaning = meaning_of(weights or self._meaning)
        counts = outcome_counts(self._card, X, y, sample_weight, bad_label, meaning)
        result = backtest_of(self.master_scale, self.table.share.to_numpy(), counts, significance)
        if later is None:
            return result
        moves = self.migration(X, later, sample_weight, on=on, weights=meaning)
        return replace(result, migration=moves)

    def migration(
        self,
        X_before: Table,
        X_after: Table,
        sample_weight: ArrayLike | None = None,
        *,
        on: str | None = None,
        weights: str | None = None,
    ) -> Migration:
        """Show how accounts move between grades from one date to another.

        Parameters
        ----------
        X_before, X_after : table
            The accounts at the two dates. Without `on`, both must have the same rows and index.
        sample_weight : array-like, optional
            The weight of each row of `X_before`. By default every row weighs 1.
        on : str, optional
            The column that identifies an account. Those that are absent from `X_after` are
            counted as gone, and those that are new in it are left out.
        weights : {"sampling", "frequency"}, optional
            What the weights mean. By default it is as when the grades were made.

        Returns
        -------
        Migration
            The matrix as `counts` and as shares in `table`, its `statistics` and its `p_values`.
        """
        before, after = as_frame(X_before), as_frame(X_after)
        refuse_no_rows(min(len(before), len(after)))
        each = read_weights(X_before, len(before), sample_weight, weights or self._meaning)
        rows = later_rows(before, after, on)
        later = np.where(rows < 0, -1, self._places(after)[rows])
        return migration_of(self.master_scale, self._places(before), later, each)

    def summary(self) -> pd.DataFrame:
        """Give the table that a section of `report` shows.

        Returns
        -------
        pandas.DataFrame
            A copy of `table`.
        """
        return self.table.copy()

    def plot(self) -> Figure:
        """Plot each grade's share, and its bad rate against its PD.

        Returns
        -------
        matplotlib.figure.Figure
            Two panels.
        """
        from lpscore.reporting.lifecycle_plots import plot_grades

        return plot_grades(self.table)

    def __repr__(self) -> str:
        return printed(self.note, self.table)


def rating_grades(
    card: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    grades: int | Mapping[str, float] | MasterScale = 10,
    long_run_rate: float | None = None,
    names: Sequence[str] | None = None,
    default_rates: Sequence[float] | None = None,
    min_grades: int = 2,
    max_share: float | None = None,
    min_share: float = 0.01,
    min_bads: float = 1,
    significance: float | None = 0.05,
    bad_label: object = None,
    weights: str | None = None,
) -> RatingGrades:
    """Cut a card's score into rating grades, or map it to a bank's fixed scale.

    The scale has as many grades as the limits allow, up to `grades`. Of all such scales it has the
    most information value, and each grade's probability of default (PD) is its bad rate. A fixed
    scale is taken as it is, so the limits from `min_grades` to `significance` do not apply to it.

    Parameters
    ----------
    card : Scorecard, estimator or str
        A card, a fitted estimator that has one, or the name of a score column in `X`.
    X : table
        The development sample: a pandas, Polars, Arrow or Dask table, or a dict of columns.
    y : array-like
        Each row's outcome, good or bad.
    sample_weight : array-like, optional
        Each row's weight. By default every row weighs 1.
    grades : int, dict or MasterScale, default 10
        The number of grades wanted. Or a fixed scale: each grade's name with its upper limit of
        PD, rising to 1, or a `MasterScale` of scores. Probabilities come from the card's scale, or
        if it has none from one that is fitted to these rows.
    long_run_rate : float, optional
        The long-run default rate. All odds of default are multiplied by the one factor that makes
        it the mean PD of these rows. Under upper limits, that is done before grading.
    names : list of str, optional
        Names for the grades that are cut, best first. By default they are "1", "2" and so on.
    default_rates : list of float, optional
        With upper limits, the bank's own PD for each grade. By default it is the mean probability
        of the grade's rows.
    min_grades : int, default 2
        The fewest grades to accept. Set it to `grades` to get exactly so many, or an error.
    max_share : float, optional
        The largest share of the book in one grade. By default it is 0.3, or twice an equal share
        if that is more. If no scale keeps to that, it is raised as little as will do.
    min_share : float, default 0.01
        The smallest share of the book in one grade.
    min_bads : float, default 1
        The fewest bads in one grade.
    significance : float or None, default 0.05
        The level of the two-sided z-test by which neighbours' bad rates must differ. With None
        they need only rise.
    bad_label : object, optional
        The value of `y` that means bad. By default it is the card's own, or else 1 or True.
    weights : {"sampling", "frequency"}, optional
        Whether the weights restore a population or count copies of rows. By default an
        estimator's own setting is followed, and anything else means "sampling".

    Returns
    -------
    RatingGrades
        The scale, which can `assign` grades and `backtest` them.

    Raises
    ------
    DataError
        If no scale meets the limits. The message says which to loosen, and how far.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(6000)
    >>> card = lp.LPScorecard().fit(X[:4000], y[:4000]).card_
    >>> grades = lp.rating_grades(card, X[:4000], y[:4000], grades=5, names=list("ABCDE"))
    >>> grades.table.bad_rate.is_monotonic_increasing
    True
    >>> grades.backtest(X[4000:], y[4000:]).table.index.tolist()
    ['A', 'B', 'C', 'D', 'E']
    """
    meaning = meaning_of(weights, card)
    card = card if isinstance(card, str) else needed_card(card)
    if bad_label is None and not isinstance(card, str):
        bad_label = card.bad_label
    limits = checked_settings(
        grades,
        long_run_rate,
        names,
        default_rates,
        min_grades,
        max_share,
        min_share,
        min_bads,
        significance,
    )
    counts, scale = counted_scores(card, X, y, sample_weight, bad_label, meaning)

    def needed_scale() -> Scale:
        if scale is not None:
            return scale
        result = evaluate(card, X, y, sample_weight, bad_label=bad_label, weights=meaning)
        return scale_that_fits(result)

    if isinstance(grades, Mapping):
        master = _mapped(grades, default_rates, counts, needed_scale(), long_run_rate)
        if not isinstance(card, str) and card.is_whole:
            master = replace(master, floors=np.ceil(master.floors).tolist())
        note = f"A fixed scale of {len(grades)} grades, by upper limits of PD."
    elif isinstance(grades, MasterScale):
        master, note = grades, f"A fixed scale of {len(grades.names)} grades, by score."
        if master.default_rates is None:
            master = scales.with_mean_rates(master, counts, needed_scale())
    else:
        assert limits is not None
        master, note = _cut(counts, limits, names)
    if long_run_rate is not None:
        if not isinstance(grades, Mapping):
            master = scales.calibrated_rates(master, counts, long_run_rate)
        note += (
            f" Calibrated to a long-run default rate of {long_run_rate:.2%}; the sample's is "
            f"{counts.all_bads / counts.total:.2%}."
        )
    table = grade_table(master, scales.by_grade(counts, master))
    if isinstance(grades, Mapping):
        table.insert(0, "pd_limit", np.array(list(grades.values()), float))
    return RatingGrades(table, master, note, card, bad_label, meaning)


def checked_settings(
    grades: Any,
    long_run_rate: Any,
    names: Any,
    default_rates: Any,
    min_grades: int,
    max_share: float | None,
    min_share: float,
    min_bads: float,
    significance: float | None,
) -> GradeLimits | None:
    """Check `rating_grades`' settings. Gives the limits on the cuts, unless the scale is fixed."""
    if long_run_rate is not None:
        check_number("long_run_rate", long_run_rate, 1e-9, 1 - 1e-9)
    if default_rates is not None:
        check_list("default_rates", default_rates, "numbers", lambda own: isinstance(own, Real))
        if not isinstance(grades, Mapping):
            raise ValueError("default_rates needs grades to be names with upper limits of PD.")
    if isinstance(grades, Mapping | MasterScale) and names is not None:
        raise ValueError("A fixed scale has its own names, so leave out names.")
    if isinstance(grades, Mapping):
        scales.check_limits(grades, default_rates)
    elif isinstance(grades, MasterScale):
        check_number("The number of grades", len(grades.names), 2)
    else:
        check_number("grades, unless it is a fixed scale,", grades, 2, MOST_GRADES, whole=True)
    if names is not None:
        listed = check_list("names", names, "text", lambda own: isinstance(own, str))
        if isinstance(names, str) or len(listed) != grades or len(set(listed)) != grades:
            raise ValueError(f"names must be a list of {grades} different names; got {names!r}.")
    if isinstance(grades, Mapping | MasterScale):
        return None
    cap = min(max(_MAX_SHARE, 2 / grades), 1) if max_share is None else max_share
    limits = GradeLimits(
        grades, min_grades, cap, min_share, min_bads, significance, max_share is None
    )
    limits.check()
    return limits


def _mapped(
    limits: Mapping[str, float],
    rates: Sequence[float] | None,
    counts: ScoreCounts,
    scale: Scale,
    long_run_rate: float | None,
) -> MasterScale:
    if long_run_rate is not None:
        scale = scales.calibrated_scale(scale, counts, long_run_rate)
    master = scales.from_limits(limits, scale)
    if rates is None:
        return scales.with_mean_rates(master, counts, scale)
    return replace(master, default_rates=rates)


def _cut(
    counts: ScoreCounts, limits: GradeLimits, names: Sequence[str] | None
) -> tuple[MasterScale, str]:
    floors, note = best_floors(counts, limits)
    size = len(floors) + 1
    labels = [str(place + 1) for place in range(size)] if names is None else list(names)[:size]
    master = MasterScale(labels, floors.tolist())
    graded = scales.by_grade(counts, master)
    return replace(master, default_rates=(graded.bads / graded.rows).tolist()), note
