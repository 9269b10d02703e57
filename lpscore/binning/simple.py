"""The customary binners: ChiMerge, equal size and equal width."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.special import chdtri

from lpscore.arrays import Floats
from lpscore.binning.base import Binner
from lpscore.binning.binned import BinnedColumn
from lpscore.binning.candidates import Distribution, candidate_edges, shortest_between
from lpscore.binning.cells import FineColumn, joined, runs
from lpscore.binning.plan import ColumnPlan
from lpscore.binning.special import Special
from lpscore.card.bins import Bins
from lpscore.checks import check_number
from lpscore.data.dask_sample import AnySample
from lpscore.data.sample import Sample

# The same limit as on OptimalBinner's candidates.
_MOST_BINS = 500


class ChiMergeBinner(Binner):
    """Bin each column by joining the most alike neighbours, as the ChiMerge method does.

    It starts from fine bins and joins the pair with the smallest chi-square statistic, until
    all neighbours differ significantly and the limits hold. It imposes no trend on the bad
    rate. Use it to reproduce a customary binning, or as a baseline for `OptimalBinner`.

    Parameters
    ----------
    significance : float, default 0.05
        The level at which the bad rates of neighbouring bins must differ.
    max_bins : int, default 8
        The most bins, not counting the attributes for missing values, special codes and rare
        categories.
    min_share : float, default 0.02
        The smallest share of all rows that a bin may hold.
    candidates : int, default 50
        How many quantiles a numeric column starts from, at most 500.
    special : list or dict, optional
        Codes that get attributes of their own, such as -7 for "never in arrears", or a word among
        numbers. Give one list for all columns, or by column a list or named groups:
        `{"x": [-7, -8], "z": {"no file": [-9, "No Hit"]}}`. In place of a code or of a group's
        list, `{"codes": [-7], "with": 80}` scores with the interval that holds 80. Undeclared
        codes far from a column's values are found too, unless its list is empty.
    fixed : dict of {str: list}, optional
        For each column, the edges or the groups of categories to use exactly, such as
        `{"age": [25, 35], "job": [["a", "b"], ["c"]]}`.
    given : list of Bins, optional
        Whole bins to use exactly, from `load_bins` or `BinEditor.bins`.
    crosses : list of (str, str), optional
        Pairs of columns. Each pair also makes one characteristic, named like "age x housing".
    categorical : list of str, optional
        Columns whose numbers are codes and not amounts.
    numeric : list of str, optional
        Columns to read as numbers in spite of leading zeros, units or currency words.
    valid : dict of {str: (float, float)}, optional
        For each column, its lowest and highest possible value; None leaves an end open.
        Training rows outside the range are left out, and later ones count as unseen.
    bad_label : object, optional
        The value of `y` that means bad. It is needed unless that is 1 or True.
    weights : {"sampling", "frequency"}, default "sampling"
        What `sample_weight` means. Sampling weights restore the population, and each row stays
        one observation. A frequency weight of 3 is three copies of the row.

    Attributes
    ----------
    columns_ : dict
        For each characteristic that was kept, its bins with their counts. Read them with
        `table`.
    dropped_ : dict of {str: str}
        Why each of the other columns was left out.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : numpy.ndarray
        Their names, if the table had names.
    """

    def __init__(
        self,
        *,
        significance: float = 0.05,
        max_bins: int = 8,
        min_share: float = 0.02,
        candidates: int = 50,
        special: Special | None = None,
        fixed: Mapping[str, Sequence[Any]] | None = None,
        given: Sequence[Bins] | None = None,
        crosses: Sequence[tuple[str, str]] | None = None,
        categorical: Sequence[str] | None = None,
        numeric: Sequence[str] | None = None,
        valid: Mapping[str, tuple[float | None, float | None]] | None = None,
        bad_label: object = None,
        weights: str = "sampling",
    ) -> None:
        self.significance = significance
        self.max_bins = max_bins
        self.min_share = min_share
        self.candidates = candidates
        self.special = special
        self.fixed = fixed
        self.given = given
        self.crosses = crosses
        self.categorical = categorical
        self.numeric = numeric
        self.valid = valid
        self.bad_label = bad_label
        self.weights = weights

    def _by_column(self, columns: Sequence[str]) -> dict[str, dict[str, Any]]:
        check_number("significance", self.significance, 1e-12, 1)
        check_number("max_bins", self.max_bins, 1, whole=True)
        check_number("min_share", self.min_share, 0, 1)
        check_number("candidates", self.candidates, 2, _MOST_BINS, whole=True)
        return super()._by_column(columns)

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        return candidate_edges(column, self.candidates)

    def join(self, fine: FineColumn, sample: Sample, plan: ColumnPlan) -> BinnedColumn:
        size = fine.cells.bins.regular
        cuts, critical = list(range(1, size)), chdtri(1, self.significance)
        while cuts:
            goods = np.add.reduceat(fine.cells.goods[:size], [0, *cuts])
            bads = np.add.reduceat(fine.cells.bads[:size], [0, *cuts])
            rows = goods + bads
            margins = rows[:-1] * rows[1:] * (goods[:-1] + goods[1:]) * (bads[:-1] + bads[1:])
            determinant = goods[:-1] * bads[1:] - goods[1:] * bads[:-1]
            chi_square = (rows[:-1] + rows[1:]) * determinant**2 / np.maximum(margins, 1e-300)
            if chi_square.min() >= critical and len(rows) <= self.max_bins:
                weight = sample.factors[0] * goods + sample.factors[1] * bads
                small = np.minimum(weight[:-1], weight[1:]) < self.min_share * sample.population
                if not small.any():
                    break
                chi_square[~small] = np.inf
            del cuts[int(chi_square.argmin())]
        return joined(fine.cells, runs(cuts, size))


class _CountedBinner(Binner):
    def __init__(
        self,
        *,
        bins: int = 10,
        special: Special | None = None,
        fixed: Mapping[str, Sequence[Any]] | None = None,
        given: Sequence[Bins] | None = None,
        crosses: Sequence[tuple[str, str]] | None = None,
        categorical: Sequence[str] | None = None,
        numeric: Sequence[str] | None = None,
        valid: Mapping[str, tuple[float | None, float | None]] | None = None,
        bad_label: object = None,
        weights: str = "sampling",
    ) -> None:
        self.bins = bins
        self.special = special
        self.fixed = fixed
        self.given = given
        self.crosses = crosses
        self.categorical = categorical
        self.numeric = numeric
        self.valid = valid
        self.bad_label = bad_label
        self.weights = weights

    def _by_column(self, columns: Sequence[str]) -> dict[str, dict[str, Any]]:
        check_number("bins", self.bins, 2, _MOST_BINS, whole=True)
        return super()._by_column(columns)


class EqualSizeBinner(_CountedBinner):
    """Cut each numeric column into bins that hold about the same share of the rows.

    The edges take no account of the outcome. Equal values stay together, so a column with many
    ties gets fewer bins. Each category that is not rare is a bin of its own.

    Parameters
    ----------
    bins : int, default 10
        The number of bins to aim for, from 2 to 500.
    special : list or dict, optional
        Codes that get attributes of their own, such as -7 for "never in arrears", or a word among
        numbers. Give one list for all columns, or by column a list or named groups:
        `{"x": [-7, -8], "z": {"no file": [-9, "No Hit"]}}`. In place of a code or of a group's
        list, `{"codes": [-7], "with": 80}` scores with the interval that holds 80. Undeclared
        codes far from a column's values are found too, unless its list is empty.
    fixed : dict of {str: list}, optional
        For each column, the edges or the groups of categories to use exactly, such as
        `{"age": [25, 35], "job": [["a", "b"], ["c"]]}`.
    given : list of Bins, optional
        Whole bins to use exactly, from `load_bins` or `BinEditor.bins`.
    crosses : list of (str, str), optional
        Pairs of columns. Each pair also makes one characteristic, named like "age x housing".
    categorical : list of str, optional
        Columns whose numbers are codes and not amounts.
    numeric : list of str, optional
        Columns to read as numbers in spite of leading zeros, units or currency words.
    valid : dict of {str: (float, float)}, optional
        For each column, its lowest and highest possible value; None leaves an end open.
        Training rows outside the range are left out, and later ones count as unseen.
    bad_label : object, optional
        The value of `y` that means bad. It is needed unless that is 1 or True.
    weights : {"sampling", "frequency"}, default "sampling"
        What `sample_weight` means. Sampling weights restore the population, and each row stays
        one observation. A frequency weight of 3 is three copies of the row.

    Attributes
    ----------
    columns_ : dict
        For each characteristic that was kept, its bins with their counts. Read them with
        `table`.
    dropped_ : dict of {str: str}
        Why each of the other columns was left out.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : numpy.ndarray
        Their names, if the table had names.
    """

    _for_all: ClassVar[Mapping[str, Any]] = {"by_population": True}

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        return candidate_edges(column, self.bins, stray=0.02)


class EqualWidthBinner(_CountedBinner):
    """Cut the range of each numeric column into bins of about the same width.

    The edges take no account of the outcome, and each is moved slightly to a short number. Each
    category that is not rare is a bin of its own.

    Parameters
    ----------
    bins : int, default 10
        The number of bins to aim for, from 2 to 500.
    special : list or dict, optional
        Codes that get attributes of their own, such as -7 for "never in arrears", or a word among
        numbers. Give one list for all columns, or by column a list or named groups:
        `{"x": [-7, -8], "z": {"no file": [-9, "No Hit"]}}`. In place of a code or of a group's
        list, `{"codes": [-7], "with": 80}` scores with the interval that holds 80. Undeclared
        codes far from a column's values are found too, unless its list is empty.
    fixed : dict of {str: list}, optional
        For each column, the edges or the groups of categories to use exactly, such as
        `{"age": [25, 35], "job": [["a", "b"], ["c"]]}`.
    given : list of Bins, optional
        Whole bins to use exactly, from `load_bins` or `BinEditor.bins`.
    crosses : list of (str, str), optional
        Pairs of columns. Each pair also makes one characteristic, named like "age x housing".
    categorical : list of str, optional
        Columns whose numbers are codes and not amounts.
    numeric : list of str, optional
        Columns to read as numbers in spite of leading zeros, units or currency words.
    valid : dict of {str: (float, float)}, optional
        For each column, its lowest and highest possible value; None leaves an end open.
        Training rows outside the range are left out, and later ones count as unseen.
    bad_label : object, optional
        The value of `y` that means bad. It is needed unless that is 1 or True.
    weights : {"sampling", "frequency"}, default "sampling"
        What `sample_weight` means. Sampling weights restore the population, and each row stays
        one observation. A frequency weight of 3 is three copies of the row.

    Attributes
    ----------
    columns_ : dict
        For each characteristic that was kept, its bins with their counts. Read them with
        `table`.
    dropped_ : dict of {str: str}
        Why each of the other columns was left out.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : numpy.ndarray
        Their names, if the table had names.
    """

    def _edges(self, column: Distribution, sample: AnySample, plan: ColumnPlan) -> Floats:
        finite = column.values[np.isfinite(column.values)].astype(np.float64)
        if not len(finite) or finite[0] == finite[-1]:
            return np.empty(0)
        edges = np.linspace(finite[0], finite[-1], self.bins + 1)[1:-1]
        leeway = np.ptp(finite) / self.bins / 50
        return np.unique(shortest_between(edges - leeway, edges, edges + leeway))
