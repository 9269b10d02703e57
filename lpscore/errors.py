"""The errors and warnings that lpscore raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class DataError(ValueError):
    """A column, outcome, weight, file or name cannot be used as given."""


class DegenerateCardError(ValueError):
    """The best card for the objective gives everyone the same score."""


class InfeasibleError(ValueError):
    """No card obeys all the rules. `rules` names a set of them that cannot hold together."""

    def __init__(self, message: str, rules: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.rules = list(rules)


class SolverError(RuntimeError, ValueError):
    """A solver broke down."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} Check that the step, the scale and the rules' numbers are of like "
            "sizes. If they are, please report this with the settings used."
        )


class UnseenValueWarning(UserWarning):
    """Some rows hold values that the card has no attribute for."""


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message."""
    shown = [repr(value) for value in values]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a misspelling of."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.strip().lower(), by_lower, n=1)
    return by_lower[matches[0]] if matches else None


def unknown_name(problem: str, name: str, known: Iterable[str]) -> DataError:
    """An error for a name that does not exist, pointing at the nearest one that does."""
    names = list(known)
    match = nearest(name, names)
    hint = f"Did you mean {match!r}?" if match else f"Known: {listing(names) or 'none'}."
    return DataError(f"{problem} {name!r}. {hint}")
