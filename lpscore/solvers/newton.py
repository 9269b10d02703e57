"""Newton's method with a backtracking line search, for any function that can propose a step."""

from abc import ABC, abstractmethod

from lpscore.arrays import Floats

_MOST_BACKTRACKS = 12
# Values that differ by less than this share are equal but for round-off.
_ROUND_OFF = 1e-12


class NewtonModel(ABC):
    """A convex function and its quadratic model. Subclasses differ in how they solve the model."""

    @abstractmethod
    def value(self, x: Floats) -> float:
        """The function at x. The next `step` is always from the point last valued."""

    @abstractmethod
    def step(self, x: Floats) -> tuple[Floats, bool]:
        """The step to the model's minimum, and whether it is small enough to be the last."""

    def accepts(self, length: float) -> bool:
        """Whether to take this share of the step though the function does not fall."""
        return False

    def moved(self, step: Floats, length: float) -> None:  # noqa: B027
        """Learn that this share of the step was taken."""


def minimise(model: NewtonModel, x: Floats, most_steps: int) -> tuple[Floats, bool]:
    """The point reached, and whether the steps converged."""
    value = model.value(x)
    for _ in range(most_steps):
        step, is_last = model.step(x)
        if is_last:
            return x + step, True
        for backtracks in range(_MOST_BACKTRACKS):
            length = 3.0**-backtracks
            trial = model.value(x + length * step)
            if trial < value + _ROUND_OFF * (1 + abs(value)) or model.accepts(length):
                break
        x, value = x + length * step, trial
        model.moved(step, length)
    return x, False
