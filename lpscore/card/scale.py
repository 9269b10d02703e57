"""The link between points and odds."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from lpscore.arrays import Floats
from lpscore.limits import LARGEST_POINTS


@dataclass(frozen=True)
class Scale:
    """`points` stands for `good_odds` goods to one bad, and `pdo` more points double the odds."""

    points: float = 600
    good_odds: float = 50
    pdo: float = 20

    def __post_init__(self) -> None:
        if not abs(self.points) < LARGEST_POINTS:
            raise ValueError(f"Scale points must be a finite number; got {self.points!r}.")
        for name, value in (("good_odds", self.good_odds), ("pdo", self.pdo)):
            if not 1 / LARGEST_POINTS < value < LARGEST_POINTS:
                raise ValueError(f"Scale {name} must be a positive number; got {value!r}.")

    @classmethod
    def from_line(cls, offset: float, factor: float) -> Scale:
        """The scale on which score = offset + factor * log-odds of good."""
        return cls(points=float(offset), good_odds=1, pdo=float(factor) * math.log(2))

    @property
    def factor(self) -> float:
        """Points for each unit of log-odds."""
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        """The score at even odds."""
        return self.points - self.factor * math.log(self.good_odds)

    def tilted(self, factor: float) -> Scale:
        """The scale of the same scores among rows whose odds of good are `factor` times these."""
        return replace(self, good_odds=self.good_odds * factor)

    def probability(self, scores: Floats | float) -> Floats:
        """The probability of bad at each score."""
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + np.exp((np.asarray(scores) - self.offset) / self.factor)))

    def __str__(self) -> str:
        return f"{self.points:.6g} points at {self.good_odds:.6g}:1, PDO {self.pdo:.4g}"
