"""How well a card ranks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lpscore.card.scorecard import Scorecard
from lpscore.data.frames import Table
from lpscore.data.sample import read_sample
from lpscore.evaluation.scores import ScoreCounts


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A card's performance on one sample."""

    counts: ScoreCounts

    @property
    def auc(self) -> float:
        """The chance that a good outscores a bad, a tie counting half."""
        return self.counts.auc

    @property
    def gini(self) -> float:
        """2 * AUC - 1."""
        return 2 * self.auc - 1

    @property
    def ks(self) -> float:
        """The widest gap between the goods' and the bads' distributions of score."""
        return float(np.abs(self.counts.bads_up_to - self.counts.goods_up_to).max())

    def __repr__(self) -> str:
        return f"AUC {self.auc:.4f}, Gini {self.gini:.4f}, KS {self.ks:.4f}"


def evaluate(
    card: Any,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    bad_label: object = None,
) -> Evaluation:
    """Measure a card, or a fitted estimator's card, on rows with known outcomes."""
    card = card if isinstance(card, Scorecard) else card.card_
    sample = read_sample(X, y, sample_weight, card.bad_label if bad_label is None else bad_label)
    scores = card.score(sample.frame).to_numpy()
    return Evaluation(ScoreCounts.of(scores, sample.bad, sample.weights)[0])
