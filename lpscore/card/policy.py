"""From scores to decisions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lpscore.card.bins import Bins, CategoryBins, NumericBins
from lpscore.card.partitions import over_partitions
from lpscore.card.scorecard import Scorecard, by_name
from lpscore.card.unseen import SEPARATOR, unseen_names
from lpscore.checks import check_choice, check_number
from lpscore.data.frames import Table, as_frame
from lpscore.data.values import is_missing_value, label_of

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_PASSES, _FAILS, _UNKNOWN = 0, 1, 2


@dataclass(frozen=True)
class KnockOut:
    """A rule of a `Policy` that declines an application whatever its score.

    Parameters
    ----------
    name : str
        The wording that a decision gives as its cause.
    column : str
        The column to test. It need not be on the card.
    comparison : {"<", "<=", ">", ">=", "in", "not in"}
        The application is declined if its value compares in this way with `value`.
    value : float or list
        A number, or for "in" and "not in" a list of categories, which may hold `MISSING`.

    Examples
    --------
    >>> import lpscore as lp
    >>> minor = lp.KnockOut("under age", "age", "<", 18)
    >>> abroad = lp.KnockOut("not resident", "country", "not in", ["UK", "IE"])
    """

    name: str
    column: str
    comparison: str
    value: Any

    def __post_init__(self) -> None:
        check_choice("comparison", self.comparison, [*_COMPARISONS, "in", "not in"])
        if self.comparison in _COMPARISONS:
            check_number(f"The value of {self.name!r}", self.value, -np.inf)

    @cached_property
    def test(self) -> tuple[Bins, np.ndarray]:
        """The bins that read the column as a card would, and the verdict for each attribute."""
        if compare := _COMPARISONS.get(self.comparison):
            limit, is_flag = (float(self.value),), 0 <= self.value <= 1
            bins = NumericBins(name=self.column, edges=limit, special=limit, flag=is_flag)
            return bins, np.array([compare(0, 1), compare(1, 0), compare(0, 0), _UNKNOWN])
        listed = list(self.value) if isinstance(self.value, list | tuple | set) else [self.value]
        categories = tuple(label_of(value) for value in listed if not is_missing_value(value))
        groups = (categories,) if categories else ()
        among = CategoryBins(name=self.column, groups=groups, missing=len(groups))
        inside, outside = self.comparison == "in", self.comparison != "in"
        if_missing = _UNKNOWN if len(categories) == len(listed) else inside
        return among, np.array([*[inside] * among.regular, if_missing, outside])


@dataclass(frozen=True)
class Policy:
    """The rules that turn a score into a decision: accept, refer to a person, or decline.

    The first knock-out that applies declines the application. Otherwise an application is
    referred, whatever its score, if it has a value that the card has never seen or has seen too
    seldom to judge. One that would be accepted is also referred if a knock-out cannot be checked
    because its value is missing.

    Parameters
    ----------
    card : Scorecard or fitted estimator
        The card that gives the scores.
    decline_below : float
        A score under this is declined.
    accept_from : float, optional
        A score of at least this is accepted, and one between the two cutoffs is referred. The
        default is `decline_below`, so that no application is referred for its score.
    knock_outs : sequence of KnockOut, optional
        The rules that decline whatever the score, in the order in which they are tried.

    Examples
    --------
    >>> import lpscore as lp
    >>> card = lp.Scorecard(500, [lp.Characteristic.numeric("age", [25, 40], [-20, 0, 15])])
    >>> minor = lp.KnockOut("under age", "age", "<", 18)
    >>> policy = lp.Policy(card, decline_below=490, accept_from=510, knock_outs=[minor])
    >>> policy.decide({"age": [17, 22, 30, 50]})[["score", "decision", "decided_by"]]
       score decision                    decided_by
    0    480  decline                     under age
    1    480  decline               score under 490
    2    500    refer  score from 490 and under 510
    3    515   accept                score from 510
    """

    card: Scorecard
    decline_below: float
    accept_from: float | None = None
    knock_outs: Sequence[KnockOut] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "card", getattr(self.card, "card_", self.card))
        check_number("decline_below", self.decline_below, -np.inf)
        if self.accept_from is not None:
            check_number("accept_from", self.accept_from, self.decline_below)

    @cached_property
    def _outcomes(self) -> list[tuple[str, str]]:
        """Decisions and causes: the bands, an unseen value, each knock-out failed and unchecked."""
        low, high = self.decline_below, self._accept_from
        outcomes = [
            ("decline", f"score under {low:g}"),
            ("refer", f"score from {low:g} and under {high:g}"),
            ("accept", f"score from {high:g}"),
            ("refer", "a value never or hardly seen in training"),
        ]
        for rule in self.knock_outs:
            outcomes.append(("decline", rule.name))
            outcomes.append(("refer", f"{rule.name}: {rule.column} is missing"))
        return outcomes

    @property
    def _accept_from(self) -> float:
        return self.decline_below if self.accept_from is None else self.accept_from

    def _outcome(self, scores: Any, is_guess: Any, assign: Callable[[Bins], Any]) -> Any:
        """Each row's place in `_outcomes`. `assign` gives the rows' attributes in some bins."""
        band = np.digitize(scores, [self.decline_below, self._accept_from])
        tests = (rule.test for rule in self.knock_outs)
        verdicts = [by_attribute[assign(bins)] for bins, by_attribute in tests]
        failed = [verdict == _FAILS for verdict in verdicts]
        unchecked = [(verdict == _UNKNOWN) & (band == 2) for verdict in verdicts]
        numbers = 4 + 2 * np.arange(len(verdicts))
        in_order = [*failed, is_guess, *unchecked, band >= 0]
        return np.select(in_order, [*numbers, 3, *(numbers + 1), band])

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns that a decision needs: the card's and the knock-outs'."""
        return list(dict.fromkeys([*self.card.columns, *(rule.column for rule in self.knock_outs)]))

    @over_partitions
    def decide(self, X: Table) -> pd.DataFrame:
        """Decide on each row.

        Parameters
        ----------
        X : Table
            The applicants, in any form that `Scorecard.score` takes.

        Returns
        -------
        pandas.DataFrame
            Each row's `score`, its `decision` ("accept", "refer" or "decline"), the cause that
            it was `decided_by`, and the characteristics in which its value is `unseen`.
        """
        frame, card = as_frame(X), self.card
        codes = card.attributes(frame)
        scores = card.total(codes, len(frame))
        unseen = unseen_names(card.characteristics, codes, len(frame))
        is_guess = np.zeros(len(frame), bool)
        for c, found in zip(card.characteristics, codes, strict=True):
            for code in c.bins.unproven:
                is_guess |= found == code
        outcome = self._outcome(scores, is_guess, lambda bins: bins.assign(frame))
        decisions, causes = zip(*self._outcomes, strict=True)
        columns = {
            "score": scores,
            "decision": pd.Series(decisions).array.take(outcome),
            "decided_by": pd.Series(causes).array.take(outcome),
            "unseen": pd.Series(list(unseen.categories)).array.take(unseen.codes),
        }
        return pd.DataFrame(columns, index=frame.index)

    def decide_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Decide on one application. This is much faster than `decide` on a table of one row.

        Parameters
        ----------
        row : mapping
            The application's values, by column name.

        Returns
        -------
        dict
            The `score`, `decision`, `decided_by` and `unseen`, as `decide` gives them.
        """
        named = row if all(name in row for name in self.columns) else by_name(row, self.columns)
        score = self.card.score_one(named)
        found = [(c.bins, c.bins.assign_one(named)) for c in self.card.characteristics]
        unseen = [bins.name for bins, code in found if code == bins.size]
        is_guess = any(code in bins.unproven for bins, code in found)
        outcome = self._outcome(score, is_guess, lambda bins: bins.assign_one(named))
        decision, cause = self._outcomes[int(outcome)]
        names = SEPARATOR.join(unseen)
        return {"score": score, "decision": decision, "decided_by": cause, "unseen": names}
