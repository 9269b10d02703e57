"""A draft's card, from the same pipeline as `fit`, and how it ranks the test rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self

from lpscore.binning.base import LAST_BINS
from lpscore.binning.binned import BinnedColumn
from lpscore.card.bins import Bins
from lpscore.card.scorecard import Scorecard
from lpscore.estimators.classifier import stop_if_interrupted
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.evaluation.paired import Placed
from lpscore.evaluation.scores import quietly_unseen
from lpscore.progress import Progress
from lpscore.workbench.draft import Draft
from lpscore.workbench.source import Rows, Source
from lpscore.workbench.worker import gathering_warnings


@dataclass
class Solved:
    """`columns` are as binned, before the fit joined any attributes. The fit added those `found`.

    `extras` has what was worked out later: findings, rules' costs and other cards.
    """

    model: LPScorecard
    columns: dict[str, BinnedColumn]
    found: tuple[str, ...]
    warnings: list[str]
    extras: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: LPScorecard, rows: Rows, progress: Progress) -> Self:
        with gathering_warnings() as caught:
            binned = model._bin(*rows, progress)
            stop_if_interrupted(model._fit_binned(binned, progress))
        columns = {own.name: own for own in binned.binning.columns}
        return cls(model, columns, binned.found, [*dict.fromkeys(caught)])

    @classmethod
    def of_draft(cls, draft: Draft, source: Source, progress: Progress) -> Self:
        with LAST_BINS.set(source):
            return cls.of(model := draft.model(), source.training(model), progress)

    @property
    def card(self) -> Scorecard:
        return self.model.card_

    @property
    def objective(self) -> float:
        return self.model.result_.objective

    def bins(self, name: str) -> Bins | None:
        """As the card prints them, or else as they were offered to the fit."""
        if name in self.card.names:
            return self.card[name].bins
        return self.columns[name].bins if name in self.columns else None

    def placed(self, source: Source) -> Placed:
        if "placed" not in self.extras:
            with quietly_unseen():
                scores = self.card.score(source.test.frame).to_numpy()
            self.extras["placed"] = Placed.of(source.test, scores)
        placed: Placed = self.extras["placed"]
        return placed
