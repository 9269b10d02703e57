"""How often a card approves each of two groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lpscore.arrays import Flags
from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_number
from lpscore.data.columns import as_categories
from lpscore.data.frames import find_column
from lpscore.data.sample import Sample, read_sample
from lpscore.data.values import key_of
from lpscore.errors import unknown_name
from lpscore.evaluation.folds import Rowset
from lpscore.evaluation.scores import ScoreCounts, scores_of


@dataclass(frozen=True)
class Approvals:
    """Two groups of a sample's rows, and either the `cutoff` or the `share` that is approved."""

    sample: Sample
    groups: list[Flags]
    cutoff: float | None
    share: float | None

    @classmethod
    def of(cls, rows: Rowset, group: Any, cutoff: float | None, share: float | None) -> Approvals:
        if not isinstance(group, tuple | list) or len(group) != 3:
            raise ValueError(
                'group must be a column and two of its values, such as ("sex", "F", "M"); '
                f"got {repr(group)[:60]}."
            )
        name, *values = group
        if key_of(values[0]) == key_of(values[1]):
            raise ValueError(f"group needs two different values; got {values[0]!r} twice.")
        if (cutoff is None) == (share is None):
            raise ValueError("With a group, give either cutoff or approval_rate.")
        if share is None:
            check_number("cutoff", cutoff, -np.inf)
        else:
            check_number("approval_rate", share, 0, 1)
        sample = read_sample(rows.frame, rows.y, rows.weights, rows.bad_label)
        column = as_categories(find_column(sample.frame, name))
        groups = []
        for value in values:
            groups.append(column.holds(value))
            if not groups[-1].any():
                raise unknown_name(f"{name!r} has no category", str(value), column.peek())
        return cls(sample, groups, cutoff, share)

    def rates(self, card: Scorecard) -> dict[str, float]:
        """Overall and in each group, and the lower group's over the higher's."""
        sample = self.sample
        counts, place = ScoreCounts.of(scores_of(card, sample.frame)[0], sample)
        if self.share is None:
            approved = (counts.scores >= self.cutoff) * 1.0
        else:
            # Approving all the tied rows would make a coarser card look fairer.
            approved = counts.top(self.share * counts.total)
        weights = np.ones(len(place)) if sample.weights is None else sample.weights
        rates = [
            float(np.average(approved[place[own]], weights=weights[own])) for own in self.groups
        ]
        return {
            "approval_rate": float(approved @ counts.rows / counts.total),
            "first_rate": rates[0],
            "second_rate": rates[1],
            "approval_ratio": min(rates) / max(rates) if max(rates) else np.nan,
        }
