"""Rules that a fitted card obeys. Each takes `name=`, or can be renamed with `.named(...)`."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import Any

from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_number
from lpscore.model.rules import outcomes, ranges, relations, selection, shapes
from lpscore.model.rules.base import Rule
from lpscore.model.rules.relations import Expression

__all__ = [
    "Rule",
    "accepted_bad_rate",
    "approval_ratio",
    "approve",
    "at_least",
    "at_most",
    "base",
    "budget",
    "catch_bads",
    "concave",
    "convex",
    "decreasing",
    "forbid",
    "free",
    "increasing",
    "max_attributes",
    "max_characteristics",
    "max_share",
    "max_total_attributes",
    "mean_score_gap",
    "min_gap",
    "near",
    "needs",
    "order",
    "peak",
    "points",
    "points_range",
    "reference",
    "require",
    "score_range",
    "span",
    "valley",
]


def points(column: str, value: Any) -> Expression:
    """The points of the attribute that holds `value`, for use with + - * <= >= ==."""
    return Expression(((1.0, _column(column), value),))


def base() -> Expression:
    """The base points, for use with + - * <= >= ==."""
    return Expression(((1.0, None, None),))


def reference(column: str, value: Any, *, name: str | None = None) -> Rule:
    """The attribute that holds `value` scores zero, in place of the average applicant."""
    return relations.Reference(_column(column), value, name=name)


def increasing(column: str, *, name: str | None = None) -> Rule:
    """Points never fall as the value rises."""
    return shapes.Shape(_column(column), "increasing", name=name)


def decreasing(column: str, *, name: str | None = None) -> Rule:
    """Points never rise as the value rises."""
    return shapes.Shape(_column(column), "decreasing", name=name)


def peak(column: str, *, name: str | None = None) -> Rule:
    """Points rise up to the safest bin, and then fall."""
    return shapes.Shape(_column(column), "peak", name=name)


def valley(column: str, *, name: str | None = None) -> Rule:
    """Points fall down to the riskiest bin, and then rise."""
    return shapes.Shape(_column(column), "valley", name=name)


def convex(column: str, *, name: str | None = None) -> Rule:
    """From bin to bin, the change in points never falls."""
    return shapes.Shape(_column(column), "convex", name=name)


def concave(column: str, *, name: str | None = None) -> Rule:
    """From bin to bin, the change in points never rises."""
    return shapes.Shape(_column(column), "concave", name=name)


def free(column: str, *, name: str | None = None) -> Rule:
    """Points need not keep the order of the bins' risk."""
    return shapes.Shape(_column(column), "free", name=name)


def order(column: str, values: Iterable[Any], gap: float = 0, *, name: str | None = None) -> Rule:
    """Each of `values` scores at least `gap` more than the one before: worst first."""
    listed = () if isinstance(values, str) else tuple(values)
    if len(listed) < 2:
        raise ValueError(f"order needs a list of two or more values; got {values!r}.")
    return shapes.Order(_column(column), listed, _number("gap", gap), name=name)


def min_gap(column: str, gap: float, *, name: str | None = None) -> Rule:
    """Of two neighbouring bins, the safer scores at least `gap` more."""
    return shapes.LeastGap(_column(column), _number("gap", gap), name=name)


def span(limit: float, column: str | None = None, *, name: str | None = None) -> Rule:
    """A characteristic's best and worst points, or every one's, are at most `limit` apart."""
    return ranges.Span(column, _number("span's limit", limit), name=name)


def points_range(
    low: float, high: float, column: str | None = None, *, name: str | None = None
) -> Rule:
    """Every attribute's points, in one characteristic or all, are from `low` to `high`."""
    return ranges.PointsRange(
        column, _number("low", low, -inf), _number("high", high, low), name=name
    )


def score_range(low: float, high: float, *, name: str | None = None) -> Rule:
    """Every score that the card can give is from `low` to `high`."""
    return ranges.ScoreRange(_number("low", low, -inf), _number("high", high, low), name=name)


def max_share(share: float, column: str | None = None, *, name: str | None = None) -> Rule:
    """A characteristic's span, or every one's, is at most this share of the score's range."""
    return ranges.RangeShare(column, _number("share", share, 0, 1), name=name)


def max_characteristics(limit: int, *, name: str | None = None) -> Rule:
    """At most `limit` characteristics have points."""
    return selection.AtMost(_count(limit), None, name=name)


def max_attributes(limit: int, column: str | None = None, *, name: str | None = None) -> Rule:
    """One characteristic, or each, has at most `limit` attributes, missing and special too."""
    return selection.AttributeCap(
        _count(limit), None if column is None else (column,), False, name=name
    )


def max_total_attributes(limit: int, *, name: str | None = None) -> Rule:
    """The card has at most `limit` attributes."""
    return selection.AttributeCap(_count(limit), None, True, name=name)


def require(*columns: str | Iterable[str], name: str | None = None) -> Rule:
    """These columns have points."""
    listed = _columns(columns)
    return selection.AtLeast(len(listed), listed, name=name)


def forbid(*columns: str | Iterable[str], name: str | None = None) -> Rule:
    """These columns have no points."""
    return selection.Forbid(_columns(columns), name=name)


def at_least(limit: int, columns: Iterable[str], *, name: str | None = None) -> Rule:
    """At least `limit` of these columns have points."""
    return selection.AtLeast(_count(limit), _columns([columns]), name=name)


def at_most(limit: int, columns: Iterable[str], *, name: str | None = None) -> Rule:
    """At most `limit` of these columns have points."""
    return selection.AtMost(_count(limit), _columns([columns]), name=name)


def needs(column: str, other: str, *, name: str | None = None) -> Rule:
    """`column` has points only if `other` has."""
    return selection.Needs(_column(column), _column(other), name=name)


def budget(costs: Mapping[str, float], limit: float, *, name: str | None = None) -> Rule:
    """The columns with points cost at most `limit` together. Columns not in `costs` are free."""
    priced = tuple(
        (column, _number(f"The cost of {column!r}", cost)) for column, cost in dict(costs).items()
    )
    return selection.Budget(priced, _number("limit", limit), name=name)


def catch_bads(share: float, cutoff: float, *, name: str | None = None) -> Rule:
    """At least this share of the training bads score under the cutoff."""
    return outcomes.CatchBads(*_at_cutoff("share", share, cutoff), name=name)


def approve(share: float, cutoff: float, *, name: str | None = None) -> Rule:
    """At least this share of the training rows reach the cutoff."""
    return outcomes.Approve(*_at_cutoff("share", share, cutoff), name=name)


def accepted_bad_rate(rate: float, cutoff: float, *, name: str | None = None) -> Rule:
    """At most this share of the training rows that reach the cutoff are bad."""
    return outcomes.AcceptedBadRate(*_at_cutoff("rate", rate, cutoff), name=name)


def approval_ratio(
    column: str, first: Any, second: Any, ratio: float, cutoff: float, *, name: str | None = None
) -> Rule:
    """Each of two groups is approved at least `ratio` times as often as the other.

    The group column gets no points unless a rule requires it.
    """
    return outcomes.ApprovalRatio(
        *_at_cutoff("ratio", ratio, cutoff), _column(column), first, second, name=name
    )


def mean_score_gap(
    column: str, first: Any, second: Any, limit: float, *, name: str | None = None
) -> Rule:
    """Two groups' mean scores are within `limit` points.

    The group column gets no points unless a rule requires it.
    """
    return outcomes.MeanGap(_column(column), first, second, _number("limit", limit), name=name)


def near(card: Scorecard, limit: float, *, name: str | None = None) -> Rule:
    """The base and all points stay within `limit` of an incumbent card, on its bins."""
    if not isinstance(card, Scorecard):
        raise ValueError(f"near needs a Scorecard; got {type(card).__name__}.")
    return relations.NearIncumbent(card, _number("limit", limit), name=name)


def _number(what: str, value: float, low: float = 0, high: float = inf) -> float:
    check_number(what, value, low, high)
    return value


def _count(value: int) -> int:
    check_number("limit", value, 0, whole=True)
    return value


def _at_cutoff(what: str, share: float, cutoff: float) -> tuple[float, float]:
    return _number(what, share, 0, 1), _number("cutoff", cutoff, -inf)


def _column(column: object) -> str:
    if not isinstance(column, str | int):
        raise ValueError(f"A column is named by its text; got {column!r}.")
    return str(column)


def _columns(entries: Iterable[str | Iterable[str]]) -> tuple[str, ...]:
    listed = [
        _column(c) for entry in entries for c in ([entry] if isinstance(entry, str) else entry)
    ]
    if not listed:
        raise ValueError("The rule needs at least one column.")
    return tuple(dict.fromkeys(listed))
