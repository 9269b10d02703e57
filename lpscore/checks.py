"""Checks of settings, whose errors give the argument, what is allowed and what came."""

from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from lpscore.limits import LARGEST


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, whole: bool = False
) -> None:
    """Refuse a setting that is not a finite number from `low` to `high`."""
    number: Any = value
    fits = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if fits and LARGEST < abs(number) < np.inf:
        raise ValueError(f"{name} must be within {LARGEST:g} of zero; got {repr(value)[:60]}.")
    if not (fits and low <= number <= high and abs(number) < np.inf):
        span = f"from {low:g} to {high:g}" if high < np.inf else f"of at least {low:g}"
        kind = "a whole number" if whole else "a number"
        raise ValueError(
            f"{name} must be {kind}{f' {span}' if low > -np.inf else ''}; got {repr(value)[:60]}."
        )


def check_choice(name: str, value: Any, allowed: Any) -> None:
    """Refuse a setting that is none of those allowed."""
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {list(allowed)}; got {value!r}.")


def one_or_many(setting: Any) -> list[Any]:
    """A setting that is one name, several or None, as a list."""
    return [setting] if isinstance(setting, str) else [] if setting is None else list(setting)


def check_list(name: str, value: Any, of: str, is_entry: Callable[[Any], bool]) -> list[Any]:
    """A setting that is None or a list, as a list."""
    listed = list(value) if isinstance(value, Iterable) else [] if value is None else None
    if listed is None or not all(map(is_entry, listed)):
        raise ValueError(f"{name} must be a list of {of}; got {repr(value)[:60]}.")
    return listed
