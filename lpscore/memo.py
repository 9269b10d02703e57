"""Let an immutable object keep what was costly to derive from it."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any


class Remembers:
    """A mixin for frozen dataclasses."""

    @cached_property
    def _memo(self) -> dict[Hashable, Any]:
        return {}

    def remember[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Make something once for this object."""
        if key not in self._memo:
            self._memo[key] = make()
        value: Value = self._memo[key]
        return value

    def remember_last[Value](self, name: str, key: Hashable, make: Callable[[], Value]) -> Value:
        """The same for something large, of which only the latest is kept under each name."""
        if self._memo.get(name, (None,))[0] != key:
            self._memo.pop(name, None)
            self._memo[name] = key, make()
        value: Value = self._memo[name][1]
        return value
