"""Rows held in parts, and the passes over them. Code that uses only these runs on a cluster too.

Work must not change a part, and may be run twice: that is how a lost worker is made good.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

from lpscore.progress import heed_stop


class Parts[Part]:
    """Parts in this process."""

    is_remote = False

    def __init__(self, items: Sequence[Any]) -> None:
        self.items = items

    def each[Result](self, work: Callable[[Part], Result]) -> list[Result]:
        """Every part's result."""
        heed_stop()
        return [work(part) for part in self.items]

    def merged[Result](
        self, work: Callable[[Part], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        """The results as one. `merge` must take its own results too."""
        results = self.each(work)
        return merge(results) if len(results) > 1 else results[0]

    def gathered[Result](
        self, work: Callable[[Part], Result], merge: Callable[[list[Result]], Result]
    ) -> Parts[Result]:
        """The same as a single part, which stays where it is made."""
        return Parts([self.merged(work, merge)])

    def total[Result](self, work: Callable[[Part], Result]) -> Result:
        """The sum of the results, which are numbers, arrays or tuples of them."""
        result: Result = self.merged(work, added)
        return result

    def derived[Result](self, work: Callable[[Part], Result]) -> Parts[Result]:
        """The results as new parts, kept where they are made."""
        return Parts(self.each(work))

    def zipped[Other](self, other: Parts[Other]) -> Parts[tuple[Part, Other]]:
        """Each part with the same part of another."""
        paired = type(self)(list(zip(self.items, other.items, strict=True)))
        return cast("Parts[tuple[Part, Other]]", paired)


def added(results: list[Any]) -> Any:
    """The sum, place by place if the results are tuples."""
    if isinstance(results[0], tuple):
        return tuple(added(list(own)) for own in zip(*results, strict=True))
    return sum(results[1:], results[0])
