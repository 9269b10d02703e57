"""One sparse record of a linear or mixed-integer program, for any solver."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lpscore.arrays import Flags, Floats, Ints
from lpscore.solvers.piecewise import PiecewiseLinear, padded


@dataclass(frozen=True)
class Program:
    """Minimise cost @ x + constant, within the bounds on x and on matrix @ x.

    `column_names` and `row_names` give each block of variables or rows a name and a length.
    """

    cost: Floats
    constant: float
    lower: Floats
    upper: Floats
    integer: Flags
    matrix: sparse.csr_array
    row_lower: Floats
    row_upper: Floats
    column_names: list[tuple[str, int]]
    row_names: list[tuple[str, int]]

    def names(self, of_rows: bool) -> list[str]:
        """A unique name for each row or variable, which every file format accepts."""
        blocks = self.row_names if of_rows else self.column_names
        safe = [
            ("".join(c if c.isascii() and c.isalnum() else "_" for c in name[:60]), n)
            for name, n in blocks
        ]
        stems = (stem for stem, length in safe for _ in range(length))
        return [f"{'r' if of_rows else 'x'}{number}_{stem}" for number, stem in enumerate(stems)]


@dataclass(frozen=True)
class Solution:
    """`status` is "optimal", "infeasible" or what stopped the solver. `x` is its best point.

    `bound` is what the solver proved, and so minus infinity if it proved nothing.
    """

    status: str
    x: Floats | None = None
    bound: float = -np.inf


class ProgramBuilder:
    """Collects blocks of variables and rows."""

    def __init__(self) -> None:
        self.n_variables, self.constant = 0, 0.0
        self._columns: list[Floats] = [np.empty((4, 0))]
        self._rows: list[tuple[sparse.csr_array, Floats, Floats]] = []
        self._column_names: list[tuple[str, int]] = []
        self._row_names: list[tuple[str, int]] = []

    def copy(self) -> Self:
        """A builder to go on with, which leaves this one as it is."""
        other = copy(self)
        vars(other).update(
            {k: v.copy() for k, v in vars(self).items() if isinstance(v, list | dict)}
        )
        return other

    def add_variables(
        self,
        name: str,
        count: int,
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        *,
        cost: ArrayLike = 0.0,
        integer: bool = False,
    ) -> Ints:
        """Add variables, and give their numbers."""
        self._columns.append(
            np.array([np.broadcast_to(v, count) for v in (cost, lower, upper, integer)], float)
        )
        self._column_names.append((name, count))
        self.n_variables += count
        return np.arange(self.n_variables - count, self.n_variables)

    def add_binaries(self, name: str, count: int, cost: ArrayLike = 0.0) -> Ints:
        """Add variables that are 0 or 1."""
        return self.add_variables(name, count, 0, 1, cost=cost, integer=True)

    def rows(self, *terms: tuple[ArrayLike, ArrayLike]) -> sparse.csr_array:
        """A matrix from (coefficient, variable) pairs, each with one value or one for every row."""
        arrays = np.broadcast_arrays(*(np.atleast_1d(part) for term in terms for part in term))
        data, columns = np.stack(arrays[0::2], 1).astype(float), np.stack(arrays[1::2], 1)
        rows = np.repeat(np.arange(len(data)), len(terms))
        shape = (len(data), self.n_variables)
        return sparse.csr_array((data.ravel(), (rows, columns.ravel())), shape)

    def row(self, coefficients: ArrayLike, variables: Ints) -> sparse.csr_array:
        """One row that adds up variables."""
        data = np.broadcast_to(coefficients, len(variables)).astype(float)
        cells = (np.zeros(len(data), int), variables)
        return sparse.csr_array((data, cells), (1, self.n_variables))

    def add_constraints(
        self, name: str, *parts: Any, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf
    ) -> None:
        """Add rows: lower <= the sum of these matrices <= upper."""
        first, *others = (padded(sparse.csr_array(part), self.n_variables) for part in parts)
        matrix = sparse.csr_array(sum(others, first))
        count = matrix.shape[0]
        self._rows.append((matrix, np.broadcast_to(lower, count), np.broadcast_to(upper, count)))
        self._row_names.append((name, count))

    def add_terms(self, name: str, terms: PiecewiseLinear) -> None:
        """Add terms as rows, with a variable for each side that is allowed."""
        parts = [terms.matrix]
        for sign, slopes in ((-1, terms.right), (1, terms.left)):
            open_side = np.flatnonzero(np.isfinite(slopes))
            amounts = self.add_variables(name, len(open_side), 0, cost=-sign * slopes[open_side])
            cells = (np.full(len(amounts), float(sign)), (open_side, amounts))
            parts.append(sparse.csr_array(cells, (len(terms), self.n_variables)))
        self.add_constraints(name, *parts, lower=terms.knots, upper=terms.knots)

    def take_constraints(self) -> list[PiecewiseLinear]:
        """Remove the rows so far, and give each block of them as terms."""
        blocks, self._rows, self._row_names = self._rows, [], []
        taken = []
        for block, lower, upper in blocks:
            matrix = padded(block, self.n_variables).copy()
            matrix.eliminate_zeros()
            # An empty row that holds anyway is left out.
            is_idle = (np.diff(matrix.indptr) == 0) & (lower <= 0) & (upper >= 0)
            limits = np.where(is_idle, -np.inf, lower), np.where(is_idle, np.inf, upper)
            taken.append(PiecewiseLinear.constraints(matrix, *limits))
        return taken

    def _stacked(self) -> tuple[sparse.csr_array, Floats, Floats]:
        rows = [(sparse.csr_array((0, self.n_variables)), np.empty(0), np.empty(0)), *self._rows]
        matrices, lower, upper = zip(*rows, strict=True)
        matrix = sparse.vstack([padded(part, self.n_variables) for part in matrices], format="csr")
        matrix.eliminate_zeros()
        return matrix, np.concatenate(lower), np.concatenate(upper)

    def build(self) -> Program:
        """The program so far."""
        cost, lower, upper, integer = np.hstack(self._columns)
        names = list(self._column_names), list(self._row_names)
        rows = self._stacked()
        return Program(cost, self.constant, lower, upper, integer > 0, *rows, *names)
