"""Convex piecewise-linear terms, which express errors, penalties and constraints alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lpscore.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Kinks:
    """The sum over j of max(below[j] * r[j], above[j] * r[j]), where r = matrix @ x - at.

    An infinite slope forbids that side, so a constraint is a kink too.
    """

    matrix: sparse.csr_array
    at: Floats
    below: Floats
    above: Floats

    @classmethod
    def join(cls, parts: Sequence["Kinks"]) -> "Kinks":
        """All the terms of `parts`. Variables that a part does not reach are not in it."""
        width = max(part.matrix.shape[1] for part in parts)
        return cls(
            sparse.vstack([widened(part.matrix, width) for part in parts], format="csr"),
            np.concatenate([part.at for part in parts]),
            np.concatenate([part.below for part in parts]),
            np.concatenate([part.above for part in parts]),
        )

    @classmethod
    def limits(cls, matrix: sparse.csr_array, lower: Floats, upper: Floats) -> "Kinks":
        """lower <= matrix @ x <= upper."""
        equal = lower == upper
        floors, ceilings = (
            np.flatnonzero(lower > -np.inf),
            np.flatnonzero((upper < np.inf) & ~equal),
        )
        return cls(
            matrix[np.concatenate([floors, ceilings])],
            np.concatenate([lower[floors], upper[ceilings]]),
            np.concatenate([np.full(len(floors), -np.inf), np.zeros(len(ceilings))]),
            np.concatenate([np.where(equal[floors], np.inf, 0), np.full(len(ceilings), np.inf)]),
        )

    def __len__(self) -> int:
        return len(self.at)

    def widened(self, width: int) -> "Kinks":
        """The same terms, among more variables."""
        return Kinks(widened(self.matrix, width), self.at, self.below, self.above)

    def select(self, which: Flags | Ints) -> "Kinks":
        """Some of the terms."""
        return Kinks(self.matrix[which], self.at[which], self.below[which], self.above[which])

    def over(self, variables: Ints) -> "tuple[Kinks, float]":
        """The terms that read these variables, with the rest at 0, and the other terms' sum."""
        own = Kinks(self.matrix[:, variables], self.at, self.below, self.above)
        is_used = np.diff(own.matrix.indptr) > 0
        return own.select(is_used), own.select(~is_used).value(np.zeros(len(variables)))

    def residuals(self, x: Floats) -> Floats:
        """r at x."""
        return np.asarray(self.matrix @ x - self.at)

    def terms(self, r: Floats, which: Ints | slice = slice(None)) -> Floats:
        """Each term at its residual: infinite where a constraint is broken."""
        slopes = np.where(r > 0, self.above[which], self.below[which])
        return np.asarray(np.where(np.abs(r) > 1e-9, slopes, 0) * r)

    def value(self, x: Floats) -> float:
        """The sum at x, leaving out the constraints."""
        r = self.residuals(x)
        slopes = np.where(r > 0, self.above, self.below)
        return float(np.where(np.isinf(slopes), 0, slopes) @ r)

    def violation(self, x: Floats) -> float:
        """How far x is on the forbidden side of any constraint."""
        r = self.residuals(x)
        return float(np.abs(r[np.isinf(np.where(r > 0, self.above, self.below))]).max(initial=0))


def widened(matrix: sparse.csr_array, width: int) -> sparse.csr_array:
    """The matrix with empty columns added on the right."""
    if matrix.shape[1] == width:
        return matrix
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))
