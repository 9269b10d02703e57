"""Categories that too few applicants have for a card to list them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lpscore.arrays import Flags, Floats, Ints
from lpscore.binning.plan import ColumnPlan
from lpscore.card.column_bins import CategoryBins
from lpscore.data.columns import Categories
from lpscore.data.sample import Sample
from lpscore.data.values import TRUTH_VALUES, key_of
from lpscore.limits import IDENTIFYING, RARE_ROWS, rare_rows


def with_thinness(bins: CategoryBins, sample: Sample, codes: Ints) -> CategoryBins:
    """With "any other" marked as thin if even together its values are rare."""
    applicants = sample.count_applicants(codes == bins.other, 2)[0][1]
    return replace(bins, thin=bool(applicants < RARE_ROWS))


def are_rare(column: Categories, applicants: Floats | None, total: float) -> Flags:
    """Which values too few of a sample's `total` applicants have, under all their spellings."""
    by_value = np.bincount(column.codes + 1, applicants, len(column.values) + 1)[1:]
    category, keys = pd.factorize(np.array(column.keys, object))
    counts = np.bincount(category, by_value, len(keys)).round(6)
    is_rare = (counts <= IDENTIFYING) | (counts < rare_rows(total))
    # True and false name nobody.
    return np.asarray((is_rare & ~np.isin(keys, list(TRUTH_VALUES)))[category])


def named_keys(plan: ColumnPlan) -> set[str]:
    """The categories that the user typed, which are listed however rare they are."""
    listed = [*(plan.fixed or ()), *(plan.order or ()), *(plan.ranking or ()), *plan.mentioned]
    groups = (own if isinstance(own, list | tuple | set) else [own] for own in listed)
    return {key_of(value) for group in groups for value in group}
