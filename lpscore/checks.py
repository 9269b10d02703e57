"""Checks of settings, whose errors give the argument, what is allowed and what came."""

from numbers import Integral, Real
from typing import Any

import numpy as np


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, whole: bool = False
) -> None:
    """Refuse a setting that is not a finite number from `low` to `high`."""
    number: Any = value
    fits = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (fits and low <= number <= high and abs(number) < 1e300):
        span = f"from {low:g} to {high:g}" if high < np.inf else f"of at least {low:g}"
        kind = "a whole number" if whole else "a number"
        raise ValueError(
            f"{name} must be {kind}{f' {span}' if low > -np.inf else ''}; got {repr(value)[:60]}."
        )


def check_choice(name: str, value: Any, allowed: Any) -> None:
    """Refuse a setting that is none of those allowed."""
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {list(allowed)}; got {value!r}.")
