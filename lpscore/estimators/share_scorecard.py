"""A scorecard for an outcome from 0 to 1."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lpscore.arrays import Floats
from lpscore.binning.base import Binner
from lpscore.binning.optimal import OptimalBinner
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.data.frames import Table, has_names
from lpscore.data.shares import as_goods_and_bads, read_shares
from lpscore.data.weights import Weights, design_effect, meaning_of
from lpscore.errors import DataError
from lpscore.estimator import TableEstimator, as_input
from lpscore.estimators.classifier import with_default_binner
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.estimators.record import settings_of
from lpscore.limits import fewest_rows_in_bin
from lpscore.model.rules.base import Rule

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Shares differ far less than default rates do, so a point stands for less.
SHARE_SCALE = Scale(points=500, good_odds=1, pdo=100)
# Shares that hardly vary would otherwise each count as thousands of observations.
_LEAST_DISPERSION = 0.02


class ShareScorecard(RegressorMixin, TableEstimator):
    """A scorecard for a share, such as loss given default, credit conversion or utilisation.

    It has the bins, rules, whole points and exports of an `LPScorecard`. A higher score means a
    lower expected share, so `rules.increasing("income")` says that the share falls with income.

    Parameters
    ----------
    size : {"compact", "full"}, default "compact"
        A short card, or a longer one that fits a little better.
    binner : Binner or "passthrough", optional
        How columns are cut into attributes; `OptimalBinner()` by default. Its trends are those of
        the mean share.
    scale : Scale or "fit", optional
        What the points stand for. By default a share of a half scores 500, and 100 more points
        halve the ratio of the share to the rest.
    step : float or None, default 1
        The base and all points are multiples of this. None gives real-valued points.
    rules : list of Rule, optional
        Rules from `lpscore.rules`. In those on outcomes, the bad rate is the mean share.
    penalty : float, default 1
        How hard differences between attributes are shrunk.
    interactions : int, default 0
        The most lines of two conditions that the fit may find and add.
    ratios : int, default 0
        The same for ratios, differences and sums of two columns.
    pairs : list, optional
        Which columns those may pair.
    start : Scorecard, optional
        A card to search from as well.
    solver : str or PuLP solver, default "highs"
        What solves the MIP.
    time_limit : float, optional
        Improve and bound the card until the search has taken this many seconds.
    gap : float, optional
        Go on until the card is proven within this share of the best.
    unseen : {"average", "worst", "error"}, default "average"
        What a value that was never seen in training scores.
    weights : {"sampling", "frequency"}, default "sampling"
        What `sample_weight` means. Weigh by exposure to fit the share of the money.
    verbose : bool, default False
        Show progress on standard error.

    Attributes
    ----------
    card_ : Scorecard
        The fitted card.
    dropped_ : dict
        Why each other column is off the card.
    result_ : Result
        What the search found and proved, and each rule's slack.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, _ = lp.datasets.make_loans(3000)
    >>> used = X.pop("utilisation").clip(0, 1)
    >>> model = lp.ShareScorecard().fit(X, used)
    >>> bool(abs(model.predict(X).mean() - used.mean()) < 0.01)
    True
    """

    takes_dask, outcome = False, "share"

    def __init__(
        self,
        *,
        size: Literal["compact", "full"] = "compact",
        binner: Binner | str | None = None,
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
        weights: str = "sampling",
        verbose: bool = False,
    ) -> None:
        self.size = size
        self.binner = binner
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
        self.weights = weights
        self.verbose = verbose

    def _classifier(self) -> LPScorecard:
        """With the same settings, for rows that are each split into a good and a bad."""
        settings = clone(self).get_params(deep=False)
        return LPScorecard(**settings | {"scale": self.scale or SHARE_SCALE, "bad_label": 1})

    def _check_settings(self) -> None:
        self._classifier()._check_settings()

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Bin the columns and fit the card.

        Parameters
        ----------
        X : Table
            A row for each account, with columns of numbers or categories and any missing values.
        y : ArrayLike
            Each row's share, from 0 to 1.
        sample_weight : ArrayLike, optional
            Each row's weight. The setting `weights` says what it means.

        Returns
        -------
        self
            The estimator, with its card in `card_`.

        Raises
        ------
        DataError
            If a share is missing or outside 0 to 1. The message counts them.
        """
        self._forget_fit()
        self._check_settings()
        frame, shares, weights = read_shares(*as_input(X, y), sample_weight, meaning_of(None, self))
        mean = np.average(shares, weights=weights.given)
        if not 0 < mean < 1:
            raise DataError(
                f"Every share is {mean:g} (in {len(shares):,} samples), so no card fits."
            )
        # A share that varies less than a good or bad outcome would is that much more evidence.
        variance = np.average((shares - mean) ** 2, weights=weights.given)
        dispersion = float(f"{max(variance / (mean * (1 - mean)), _LEAST_DISPERSION):.6g}")
        inner = self._classifier()
        inner.binner = _counting_rows(inner.binner, weights, dispersion)
        inner.fit(*as_goods_and_bads(frame, shares, weights, dispersion))
        self._note_columns(frame, has_names(X))
        self.result_, self.dropped_ = inner.result_, inner.dropped_
        record = _record(self, inner.card_.history, len(shares), mean, dispersion)
        self.card_ = replace(inner.card_, outcome="share", bad_label=None, record=record)
        return self

    def predict(self, X: Table) -> Floats:
        """Give each row's expected share. For points, use `card_.score`.

        Parameters
        ----------
        X : Table
            Rows with the card's columns.

        Returns
        -------
        numpy.ndarray
            A number from 0 to 1 for each row.
        """
        frame = self._frame(X)
        return self.card_.probability(frame).to_numpy(copy=True)

    def plot(self, name: str | None = None) -> Figure:
        """Plot each attribute's rows, mean share and points.

        Parameters
        ----------
        name : str, optional
            The characteristic. By default all are drawn.

        Returns
        -------
        matplotlib.figure.Figure
            Three panels for each characteristic.
        """
        from lpscore.reporting.bin_plots import plot_bins

        check_is_fitted(self)
        table = self.card_.table()
        return plot_bins(
            table if name is None else table[table.characteristic == self.card_[name].name]
        )

    def set_params(self, **params: Any) -> Self:
        """Change settings, the binner's among them.

        Parameters
        ----------
        **params : dict
            Such as ``step=5`` or ``binner__max_bins=8``, which works on the default binner too.

        Returns
        -------
        self
            The estimator.
        """
        super().set_params(**with_default_binner(self.binner, params))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "card_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags, tags.target_tags.positive_only = None, True
        return tags


def _counting_rows(binner: Any, weights: Weights, dispersion: float) -> Any:
    """A binner's `min_rows` is evidence, of which each row has more than its own count."""
    if not isinstance(binner := binner or OptimalBinner(), OptimalBinner):
        return binner
    rows = binner.min_rows
    if rows is None and binner.min_share is None:
        total = float(weights.given.sum())
        rows = fewest_rows_in_bin(total / design_effect(float(weights.variances.sum()), total))
    if isinstance(rows, Mapping):
        return binner.set_params(min_rows={k: v and v / dispersion for k, v in rows.items()})
    return binner.set_params(min_rows=rows and rows / dispersion)


def _record(
    model: ShareScorecard, history: dict[str, Any], rows: int, mean: float, dispersion: float
) -> str:
    data = {"rows": rows, "weight": history["data"]["weight"], "mean_share": float(f"{mean:.6g}")}
    data |= {"dispersion": dispersion}
    data |= {
        key: history["data"][key]
        for key in ("fingerprint", "found_codes")
        if key in history["data"]
    }
    stated = {"estimator": type(model).__name__, "settings": settings_of(model), "data": data}
    return json.dumps(history | stated)
