"""The classic scorecard, for comparison."""

import numpy as np

from lpscore.arrays import Floats
from lpscore.binning.base import Binner
from lpscore.card.scale import Scale
from lpscore.card.scorecard import Scorecard
from lpscore.fitting.classifier import CardClassifier, Prepared, stated_scale
from lpscore.fitting.layout import Layout
from lpscore.fitting.regression import fit_logistic
from lpscore.fitting.rulebook import Rulebook
from lpscore.progress import Progress


class LogisticScorecard(CardClassifier):
    """Logistic regression on the bins' WoE, scaled and rounded. Arguments as for `LPScorecard`."""

    def __init__(
        self,
        *,
        binner: Binner | str | None = None,
        scale: Scale | None = None,
        step: float | None = 1,
        unseen: str = "average",
        bad_label: object = None,
        verbose: bool = False,
    ) -> None:
        self.binner = binner
        self.scale = scale
        self.step = step
        self.rules = None
        self.unseen = unseen
        self.bad_label = bad_label
        self.verbose = verbose

    def _fit_card(self, prepared: Prepared, progress: Progress) -> Scorecard:
        sample, rows, layout = prepared.sample, prepared.rows, Layout(prepared.binning.columns)
        scale, woe = (
            stated_scale(self.scale),
            np.concatenate([[1], *(c.woe for c in layout.columns)]),
        )

        def design(block: slice) -> Floats:
            return woe.take(rows.variables(np.arange(block.start, block.stop)))

        start = np.append(np.log(sample.goods / sample.bads), np.zeros(len(layout.columns)))
        fit = fit_logistic(design, 1.0 - rows.bad, rows.weights, start)
        if not fit.converged:
            fit = fit_logistic(design, 1.0 - rows.bad, rows.weights, start, ridge=1.0)
        x = scale.factor * woe * fit.coefficients[np.append(0, layout.owner + 1)]
        x[0] += scale.offset
        x = layout.centred(x / (self.step or 1), whole=False)
        return self._card(
            sample, Rulebook.of(sample, prepared.binning, rows, [], self.step), x, scale
        )
