"""Candidate ratios, differences and sums of two columns."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from lpscore.arrays import Floats, Ints
from lpscore.binning.candidates import Distribution, candidate_edges
from lpscore.binning.partition import Cells, Limits, best_partition
from lpscore.card.column_bins import NumericBins
from lpscore.card.derived import OPERATIONS, DerivedBins, Operator, as_operand
from lpscore.data.columns import as_numbers
from lpscore.pairing.columns import Column
from lpscore.pairing.proposal import Candidates, Proposal, surprise
from lpscore.pairing.regression import Regression, Trial

# Two columns are taken to be in like units if their large values are within this factor.
_LIKE_UNITS, _LARGE = 4, 0.9
_LEAST_SHARE = 0.01
# A quick score is for this many groups of equal information, about a median from this many rows.
_GROUPS, _MEDIAN_ROWS = 14, 255
# A float32 without these bits keeps its sign, its exponent and two more: cells a fifth apart.
_DROPPED_BITS = 21
_CELLS = 1 << 32 - _DROPPED_BITS
# A close test bins the value as a compact card would, among this many candidate edges.
_EDGES, _MOST_BINS, _FEWEST_ROWS = 24, 8, 30


class Ratios(Candidates):
    """`taken` has the names that a new characteristic may not have."""

    def __init__(
        self,
        columns: Sequence[Column],
        frame: pd.DataFrame,
        pairs: Ints,
        room: int,
        taken: set[str],
    ) -> None:
        self.columns, self.amounts = columns, dict[int, Floats]()
        for at, column in enumerate(columns if room else ()):
            if isinstance(cells := column.cells, NumericBins) and cells.regular > 2:
                values = as_numbers(frame[cells.name], cells.notation, cells.words)
                is_amount = (as_operand(cells).assign_numbers(values) == 0) & (
                    np.abs(values) < 1e18
                )
                if is_amount.any():
                    self.amounts[at] = np.where(is_amount, values, np.nan).astype(np.float32)
        self.divisors = {at: np.where(own > 0, own, np.nan) for at, own in self.amounts.items()}
        self.formulas = [own for own in self._formulas(pairs) if self._name(own) not in taken]
        super().__init__(len(self.formulas), room)

    def _formulas(self, pairs: Ints) -> list[tuple[int, Operator, int]]:
        sizes = {at: np.nanquantile(np.abs(own), _LARGE) for at, own in self.amounts.items()}
        unfit = {at: round(float(np.mean(own <= 0)), 2) for at, own in self.amounts.items()}
        formulas: list[tuple[int, Operator, int]] = []
        for pair in (own for own in pairs.tolist() if self.amounts.keys() >= set(own)):
            smaller, larger = sorted(pair, key=sizes.__getitem__)
            # The divisor is more often above 0. In a tie, a share reads best unless it is tiny.
            way = -1 if sizes[smaller] < _LEAST_SHARE * sizes[larger] else 1
            upper, lower = sorted([smaller, larger][::way], key=lambda at: -unfit[at])
            formulas.append((upper, "/", lower))
            if sizes[larger] <= _LIKE_UNITS * sizes[smaller]:
                formulas += [(larger, "-", smaller), (larger, "+", smaller)]
        return [own for own in formulas if len(self._ways(own)) < 2]

    def _ways(self, formula: tuple[int, Operator, int]) -> set[int]:
        """The ways in which the rules would have its points move as it rises."""
        first, second = (self.columns[formula[at]].way for at in (0, 2))  # type: ignore[index]
        return {first, second if formula[1] == "+" else -second} - {0}

    def _name(self, formula: tuple[int, Operator, int]) -> str:
        return f"{self.columns[formula[0]].name} {formula[1]} {self.columns[formula[2]].name}"

    def _values(self, candidate: int) -> Floats:
        """With NaN where there is none."""
        first, operator, second = self.formulas[candidate]
        others = self.divisors if operator == "/" else self.amounts
        with np.errstate(over="ignore"):
            return np.asarray(OPERATIONS[operator](self.amounts[first], others[second]))

    def scores(self, regression: Regression, which: Ints) -> Floats:
        """A float's leading bits sort its distance from the median into cells, with no search."""
        stride = max(len(regression.good) // _MEDIAN_ROWS, 1)
        sums = np.empty((2, len(which), _CELLS))
        for at, candidate in enumerate(which.tolist()):
            values = self._values(candidate)
            few = np.sort(values[::stride])
            values -= few[np.searchsorted(few, np.inf) // 2]
            cells = np.right_shift(values.view(np.uint32), _DROPPED_BITS, dtype=np.intp)
            sums[0, at] = np.bincount(cells, regression.residuals, _CELLS)
            sums[1, at] = np.bincount(cells, regression.curvature, _CELLS)
        return _grouped_chi_squares(sums)

    def tested(self, regression: Regression, candidate: int) -> Proposal | None:
        """A card's points must follow the bins' bad rates, so each step may go only that way."""
        first, operator, second = formula = self.formulas[candidate]
        steps = _steps(self._values(candidate), regression, *self._ways(formula))
        if not len(steps):
            return None
        trial = regression.trial(steps)
        root = np.linalg.cholesky(trial.information)
        direction = nnls(root.T, solve_triangular(root, trial.slopes, lower=True))[0]
        freedom = max(int(np.count_nonzero(direction)), 1)
        parts = [self.columns[at].cells for at in (first, second)]
        assert isinstance(parts[0], NumericBins)
        assert isinstance(parts[1], NumericBins)
        bins = DerivedBins.blank(self._name(formula), parts[0], operator, parts[1])
        gain = float(direction @ trial.slopes) / 2 - (freedom - 1)
        tested = partial(self._surprise, regression, trial, direction)
        return Proposal(candidate, bins, steps[direction > 0], gain, tested)

    def _surprise(self, regression: Regression, trial: Trial, direction: Floats) -> float:
        return surprise(regression.gain(trial, direction), len(direction), len(self.formulas))

    def take(self, proposal: Proposal) -> None:
        super().take(proposal)
        self.is_open[proposal.candidate] = False


def _grouped_chi_squares(sums: Floats) -> Floats:
    """From residuals and information by cell: negative cells, which come last, fall as they go."""
    half, count = _CELLS // 2, sums.shape[1]
    # The last cells of each sign hold the infinities and NaN.
    finite = half - (1 << 23 - _DROPPED_BITS)
    rising = np.concatenate([sums[..., half : half + finite][..., ::-1], sums[..., :finite]], -1)
    before = rising[1].cumsum(axis=1) - rising[1] / 2
    groups = (before * (_GROUPS / (rising[1].sum(axis=1, keepdims=True) + 1e-9))).astype(np.intp)
    groups = (groups.clip(max=_GROUPS - 1) + _GROUPS * np.arange(count)[:, None]).ravel()
    residuals, information = (np.bincount(groups, own.ravel(), count * _GROUPS) for own in rising)
    return np.asarray((residuals**2 / (information + 2)).reshape(count, -1).sum(axis=1))


def _steps(values: Floats, regression: Regression, way: int = 0) -> Floats:
    """A line for each edge of the value's bins, which is positive on its safer side."""
    has_value, weights = np.isfinite(values), regression.weights
    if not has_value.any():
        return np.empty((0, len(values)))
    edges = candidate_edges(Distribution(np.sort(values[has_value]), None), _EDGES, _FEWEST_ROWS)
    bins = NumericBins(name="", edges=tuple(edges.tolist()), missing=len(edges) + 1)
    codes = bins.assign_numbers(np.where(has_value, values, np.nan))
    goods = np.bincount(codes, weights * regression.good, bins.size)
    bads = np.bincount(codes, weights, bins.size) - goods
    cells = Cells(goods[:-1], bads[:-1].clip(0), goods.sum(), bads.sum())
    trend = {0: "one_turn", 1: "falling", -1: "rising"}[way]
    split = best_partition(cells, Limits(max_bins=_MOST_BINS, min_rows=_FEWEST_ROWS), trend)
    starts = [0, *(split.cuts if split else ())]
    shares = np.add.reduceat(cells.goods, starts) / np.add.reduceat(
        cells.goods + cells.bads, starts
    ).clip(1e-12)
    steps = [
        sign * ((codes >= cut) & has_value)
        for cut, sign in zip(starts[1:], np.sign(np.diff(shares)), strict=True)
    ]
    # The rows without a value may go either way.
    steps += [] if has_value.all() or not steps else [1.0 * has_value, -1.0 * has_value]
    return np.array(steps, np.float32)
