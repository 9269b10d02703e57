"""The errors and warnings that lpscore raises."""

from __future__ import annotations

import os
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

# A warning points at the first caller outside this folder.
PACKAGE = f"{Path(__file__).parent}{os.sep}"


class DataError(ValueError):
    """A column, outcome, weight, file or name cannot be used as given.

    The message says which one, and usually how to correct it. This is a `ValueError`.
    """


class DegenerateCardError(ValueError):
    """The best card for the objective gives everyone the same score.

    Such a card ranks nobody, so the fit raises this `ValueError` in place of returning it.
    """


class InfeasibleError(ValueError):
    """No card obeys all the rules, or the search found none that does.

    This is a `ValueError`. Where it can, its message names the rules that conflict and the
    limit at which each could be met.

    Parameters
    ----------
    message : str
        The explanation.
    rules : iterable of str, default ()
        The names of the rules that conflict.
    is_proven : bool, default True
        Whether it is proven that no card obeys them.

    Attributes
    ----------
    rules : list of str
        The names of a set of rules that cannot hold together.
    is_proven : bool
        False if the search only failed to find a card.
    """

    def __init__(self, message: str, rules: Iterable[str] = (), is_proven: bool = True) -> None:
        super().__init__(message)
        self.rules, self.is_proven = list(rules), is_proven


class SolverError(RuntimeError, ValueError):
    """A solver broke down, as numbers of very unlike sizes can make it do.

    Check that the step, the scale and the numbers in the rules are of like sizes. This is both
    a `RuntimeError` and a `ValueError`.
    """

    def __str__(self) -> str:
        return (
            f"{self.args[0]} Check that the step, the scale and the rules' numbers are of like "
            "sizes. If they are, please report this with the settings used."
        )


class UnseenValueWarning(UserWarning):
    """Some rows hold values that the card has no attribute for.

    Examples are a new category, or a missing value in a column that had none in training. The
    rows are still scored, but their scores are guesses. `Scorecard.unseen` says which rows and
    characteristics they are.
    """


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
