"""The workbench, as Python sees it."""

from __future__ import annotations

import os
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from lpscore.card.scorecard import Scorecard
from lpscore.data.frames import Table
from lpscore.errors import DataError
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.workbench.assets import need_extra
from lpscore.workbench.saving import logged_card
from lpscore.workbench.script import script
from lpscore.workbench.session import Session
from lpscore.workbench.source import Source

FOLDER = "lpscore-workbench"


class Workbench:
    """A page on which to edit bins and rules, and see the best card again after each edit.

    It shows as the last line of a notebook's cell, and needs the extra `workbench`. Each card is
    the one that `fit` gives on the rows that are not held out.

    Parameters
    ----------
    X : table
        The applicants, one row each.
    y : array-like
        Each row's outcome.
    model : LPScorecard, optional
        The settings and rules to start from. It is not changed.
    sample_weight : array-like, optional
        Each row's weight.
    hold_out : float or tuple, default 0.2
        The share of the rows on which cards are judged; or another sample, such as a later one,
        as (X, y) or (X, y, weights).
    folder : path or None, default "lpscore-workbench"
        Where edits are kept, so that a workbench on the same data and model goes on from them.
        With None they last only as long as this object.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(3000)
    >>> bench = lp.Workbench(X, y, folder=None)
    >>> train = ~lp.held_out(y, 0.2)
    >>> bench.card == lp.LPScorecard().fit(X[train], y[train]).card_
    True
    """

    def __init__(
        self,
        X: Table,
        y: ArrayLike,
        model: LPScorecard | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        hold_out: float | tuple[Any, ...] = 0.2,
        folder: str | os.PathLike[str] | None = FOLDER,
    ) -> None:
        need_extra()
        if not isinstance(model := model or LPScorecard(), LPScorecard):
            raise ValueError(f"model must be an LPScorecard; got {type(model).__name__}.")
        source = Source.of_table(model, X, y, sample_weight, hold_out)
        self._session = Session(source, model, None if folder is None else Path(folder).resolve())

    @property
    def card(self) -> Scorecard:
        """The card on the page, once its fit is done, with the log of edits in its history."""
        step, log = self._session.standing()
        return logged_card(step, log, self._session.source)

    @property
    def model(self) -> LPScorecard:
        """The fitted estimator behind that card. Fit it again to use other rows."""
        step, log = self._session.standing()
        assert step.solved is not None
        model = copy(step.solved.model)
        model.card_ = logged_card(step, log, self._session.source)
        return model

    def code(self) -> str:
        """Write a script that fits the same card from the same `X` and `y`.

        Returns
        -------
        str
            Python, with the log of edits as comments.
        """

        def refuse(_card: Scorecard) -> str:
            raise DataError("The model reads a card, so the script needs a file. Use save().")

        step, log = self._session.standing()
        return script(step.draft, log, self._session.source, refuse)

    def save(self, folder: str | os.PathLike[str] | None = None, *, project: bool = False) -> Path:
        """Write the card, its report and the script to a new folder.

        Parameters
        ----------
        folder : path, optional
            It must not exist. By default it is the next `card-N` in the workbench's folder.
        project : bool, default False
            Also write a project file, with a copy of the data for it to read.

        Returns
        -------
        pathlib.Path
            The folder.
        """
        self._session.standing()
        return self._session.saver(project, None if folder is None else Path(folder))()

    @cached_property
    def _page(self) -> Any:
        from lpscore.workbench.widget import Page

        return Page(self._session)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self._page._repr_mimebundle_(**options)
