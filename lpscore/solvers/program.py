"""One sparse record of a linear or mixed-integer program, for any solver."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lpscore.arrays import Flags, Floats, Ints
from lpscore.solvers.kinks import Kinks, widened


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
    """`status` is "optimal", "infeasible" or what stopped the solver. `x` is its best point."""

    status: str
    x: Floats | None = None
    bound: float = -np.inf


class ProgramBuilder:
    """Collects blocks of variables and rows."""

    def __init__(self) -> None:
        self.width, self.constant = 0, 0.0
        self._columns: list[Floats] = [np.empty((4, 0))]
        self._rows: list[tuple[sparse.csr_array, Floats, Floats]] = []
        self._column_names: list[tuple[str, int]] = []
        self._row_names: list[tuple[str, int]] = []

    def variables(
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
        self.width += count
        return np.arange(self.width - count, self.width)

    def switches(self, name: str, count: int, cost: ArrayLike = 0.0) -> Ints:
        """Add variables that are 0 or 1."""
        return self.variables(name, count, 0, 1, cost=cost, integer=True)

    def terms(self, *terms: tuple[ArrayLike, ArrayLike]) -> sparse.csr_array:
        """A matrix from (coefficient, variable) pairs, each with one value or one for every row."""
        arrays = np.broadcast_arrays(*(np.atleast_1d(part) for term in terms for part in term))
        data, columns = np.stack(arrays[0::2], 1).astype(float), np.stack(arrays[1::2], 1)
        rows = np.repeat(np.arange(len(data)), len(terms))
        return sparse.csr_array((data.ravel(), (rows, columns.ravel())), (len(data), self.width))

    def total(self, coefficients: ArrayLike, variables: Ints) -> sparse.csr_array:
        """One row that adds up variables."""
        data = np.broadcast_to(coefficients, len(variables)).astype(float)
        return sparse.csr_array((data, (np.zeros(len(data), int), variables)), (1, self.width))

    def limit(
        self, name: str, *parts: Any, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf
    ) -> None:
        """Add rows: lower <= the sum of these matrices <= upper."""
        first, *others = (widened(sparse.csr_array(part), self.width) for part in parts)
        matrix = sparse.csr_array(sum(others, first))
        count = matrix.shape[0]
        self._rows.append((matrix, np.broadcast_to(lower, count), np.broadcast_to(upper, count)))
        self._row_names.append((name, count))

    def add_kinks(self, name: str, kinks: Kinks, priced: bool = True) -> None:
        """Add kinks as rows, with a variable for each side that is allowed."""
        parts = [kinks.matrix]
        for sign, slopes in ((-1, kinks.above), (1, kinks.below)):
            open_side = np.flatnonzero(np.isfinite(slopes))
            amounts = self.variables(
                name, len(open_side), 0, cost=-sign * slopes[open_side] * priced
            )
            cells = (np.full(len(amounts), float(sign)), (open_side, amounts))
            parts.append(sparse.csr_array(cells, (len(kinks), self.width)))
        self.limit(name, *parts, lower=kinks.at, upper=kinks.at)

    @property
    def blocks(self) -> int:
        """How many blocks of rows there are."""
        return len(self._rows)

    def as_kinks(self, start: int = 0, stop: int | None = None) -> Kinks:
        """Some blocks of rows as kinks. The variables' bounds and costs are left out."""
        return Kinks.limits(*self._stacked(self._rows[start:stop]))

    def _stacked(
        self, rows: list[tuple[sparse.csr_array, Floats, Floats]]
    ) -> tuple[sparse.csr_array, Floats, Floats]:
        rows = [(sparse.csr_array((0, self.width)), np.empty(0), np.empty(0)), *rows]
        matrices, lower, upper = zip(*rows, strict=True)
        matrix = sparse.vstack([widened(part, self.width) for part in matrices], format="csr")
        matrix.eliminate_zeros()
        return matrix, np.concatenate(lower), np.concatenate(upper)

    def build(self) -> Program:
        """The program so far."""
        cost, lower, upper, integer = np.hstack(self._columns)
        names = list(self._column_names), list(self._row_names)
        return Program(
            cost, self.constant, lower, upper, integer > 0, *self._stacked(self._rows), *names
        )
