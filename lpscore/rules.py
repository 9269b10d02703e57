"""Rules that a fitted card obeys.

Pass a list of them to an estimator, as in `LPScorecard(rules=[rules.increasing("age")])`. The
fit then looks only among the cards that obey them all, and raises `InfeasibleError` if it finds
none. Each rule takes `name=`, or can be renamed with `.named(...)`.

Two things hold without being asked for. Of two neighbouring bins, the riskier never has more
points; a rule on a column's shape replaces this default order. And each characteristic's mean
points are within half a step of zero, unless `reference` or `points_range` moves its zero.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import inf
from typing import Any

from lpscore.card.scorecard import Scorecard
from lpscore.checks import check_choice, check_number
from lpscore.model.forms import CardinalityConstraint, LinearConstraint
from lpscore.model.outcome_forms import AtApproval
from lpscore.model.rules import outcomes, ranges, relations, selection, shapes
from lpscore.model.rules.base import Rule
from lpscore.model.rules.relations import Expression

__all__ = [
    "CardinalityConstraint",
    "LinearConstraint",
    "Rule",
    "accepted_bad_rate",
    "approval_ratio",
    "approve",
    "approved_mean",
    "at_approval",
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

Cutoff = float | AtApproval


def points(column: str, value: Any) -> Expression:
    """Stand for an attribute's points in a linear rule of your own.

    Add and subtract such terms, multiply them by numbers, and compare the result with `<=`,
    `>=` or `==` to make a rule.

    Parameters
    ----------
    column : str
        The characteristic's name.
    value : object
        Any value inside the attribute, or `MISSING`, or `OTHER` for the rare categories. For a
        crossed characteristic it is a pair of values.

    Returns
    -------
    Expression
        A term that becomes a rule when it is compared with a number or another term.

    Examples
    --------
    Withholding an income must earn no points.

    >>> import lpscore as lp
    >>> from lpscore import rules
    >>> X, y = lp.datasets.make_loans(3000)
    >>> rule = rules.points("income", lp.MISSING) <= 0
    >>> rule
    <points('income', MISSING) <= 0>
    >>> card = lp.LPScorecard(rules=[rule]).fit(X, y).card_
    >>> lp.check_rules(card, [rule], X, y).holds.tolist()
    [True]
    """
    return Expression(((1.0, _column(column), value),))


def base() -> Expression:
    """Stand for the card's base points in a linear rule of your own, as `points` does.

    Returns
    -------
    Expression
        A term that becomes a rule when it is compared, as in `base() == 500`.
    """
    return Expression(((1.0, None, None),))


def reference(column: str, value: Any, *, name: str | None = None) -> Rule:
    """Make one attribute score zero, so that the others are read against it.

    By default it is the average applicant who scores about zero in each characteristic.

    Parameters
    ----------
    column : str
        The characteristic's name.
    value : object
        Any value inside the attribute, or `MISSING` or `OTHER`.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return relations.Reference(_column(column), value, name=name)


def increasing(column: str, *, name: str | None = None) -> Rule:
    """Require that points never fall as a column's value rises.

    The column is also binned so that its bad rate falls. Like every rule on shape, it leaves
    the points of missing values and special codes free.

    Parameters
    ----------
    column : str
        A column of numbers, or of categories that the binner's `order` puts in order.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.

    Examples
    --------
    >>> import lpscore as lp
    >>> from lpscore import rules
    >>> X, y = lp.datasets.make_loans(3000)
    >>> card = lp.LPScorecard(rules=[rules.increasing("age")]).fit(X, y).card_
    >>> points = list(card["age"].points)
    >>> points == sorted(points)
    True
    """
    return shapes.Shape(_column(column), "increasing", name=name)


def decreasing(column: str, *, name: str | None = None) -> Rule:
    """Require that points never rise as a column's value rises.

    The column is also binned so that its bad rate rises.

    Parameters
    ----------
    column : str
        A column of numbers, or of categories that the binner's `order` puts in order.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return shapes.Shape(_column(column), "decreasing", name=name)


def peak(column: str, *, name: str | None = None) -> Rule:
    """Require that points rise up to a column's safest bin, and fall after it.

    The column is also binned so that its bad rate falls and then rises.

    Parameters
    ----------
    column : str
        A column of numbers, or of categories that the binner's `order` puts in order.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return shapes.Shape(_column(column), "peak", name=name)


def valley(column: str, *, name: str | None = None) -> Rule:
    """Require that points fall down to a column's riskiest bin, and rise after it.

    The column is also binned so that its bad rate rises and then falls.

    Parameters
    ----------
    column : str
        A column of numbers, or of categories that the binner's `order` puts in order.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return shapes.Shape(_column(column), "valley", name=name)


def convex(column: str, *, name: str | None = None) -> Rule:
    """Require that the change in points from one bin to the next never falls.

    Changes are counted from bin to bin, whatever the widths of the bins. The column is binned
    as for `valley`.

    Parameters
    ----------
    column : str
        A column of numbers, or of categories that the binner's `order` puts in order.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return shapes.Shape(_column(column), "convex", name=name)


def concave(column: str, *, name: str | None = None) -> Rule:
    """Require that the change in points from one bin to the next never rises.

    Use it for diminishing returns. Changes are counted from bin to bin, whatever the widths of
    the bins. The column is binned as for `peak`.

    Parameters
    ----------
    column : str
        A column of numbers, or of categories that the binner's `order` puts in order.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return shapes.Shape(_column(column), "concave", name=name)


def free(column: str, *, name: str | None = None) -> Rule:
    """Lift the default order from a column, so that a riskier bin may have more points.

    A numeric column is also binned with no trend imposed on its bad rate.

    Parameters
    ----------
    column : str
        The column's name.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return shapes.Shape(_column(column), "free", name=name)


def order(column: str, values: Iterable[Any], gap: float = 0, *, name: str | None = None) -> Rule:
    """Require that the points of some values rise in the order in which you list them.

    This replaces the column's default order. Each listed category is an attribute of its own.

    Parameters
    ----------
    column : str
        The column's name.
    values : list
        Two or more values, from the worst to the best.
    gap : float, default 0
        The least by which each value must outscore the one before it.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    listed = () if isinstance(values, str) else tuple(values)
    if len(listed) < 2:
        raise ValueError(f"order needs a list of two or more values; got {values!r}.")
    return shapes.Order(_column(column), listed, _number("gap", gap), name=name)


def min_gap(column: str, gap: float, *, name: str | None = None) -> Rule:
    """Require that the safer of two neighbouring bins scores clearly more than the other.

    Neighbours that would be closer are joined, unless you fixed the edge between them.

    Parameters
    ----------
    column : str
        The column's name.
    gap : float
        The least difference in points between neighbours.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return shapes.LeastGap(_column(column), _number("gap", gap), name=name)


def span(limit: float, column: str | None = None, *, name: str | None = None) -> Rule:
    """Limit the difference between a characteristic's best and worst points.

    Use it so that no single answer can decide an application.

    Parameters
    ----------
    limit : float
        The largest difference, in points.
    column : str, optional
        The characteristic to limit. By default the limit holds for each one.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.

    Examples
    --------
    >>> import lpscore as lp
    >>> from lpscore import rules
    >>> X, y = lp.datasets.make_loans(3000)
    >>> card = lp.LPScorecard(rules=[rules.span(30)]).fit(X, y).card_
    >>> all(max(c.points) - min(c.points) <= 30 for c in card.characteristics)
    True
    """
    return ranges.Span(_column_or_all(column), _number("span's limit", limit), name=name)


def points_range(
    low: float, high: float, column: str | None = None, *, name: str | None = None
) -> Rule:
    """Keep the points of every attribute within a range.

    The characteristic's zero moves from the average applicant as far as the range needs. So under
    a range that starts at 0 or above, its riskiest attribute scores `low`.

    Parameters
    ----------
    low : float
        The fewest points that an attribute may have.
    high : float
        The most points that an attribute may have.
    column : str, optional
        The characteristic to limit. By default the limit holds for each one.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return ranges.PointsRange(
        _column_or_all(column), _number("low", low, -inf), _number("high", high, low), name=name
    )


def score_range(low: float, high: float, *, name: str | None = None) -> Rule:
    """Keep every score that the card can give within a range.

    The rule covers the best and the worst possible applicant, and not only the training rows. A
    range far from the estimator's `scale` pulls the card off that scale, so use `scale="fit"`
    with it.

    Parameters
    ----------
    low : float
        The lowest score allowed.
    high : float
        The highest score allowed.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return ranges.ScoreRange(_number("low", low, -inf), _number("high", high, low), name=name)


def max_share(share: float, column: str | None = None, *, name: str | None = None) -> Rule:
    """Limit the share of the score's range that one characteristic accounts for.

    A characteristic's share is its span, the best points less the worst, over the sum of all
    the spans.

    Parameters
    ----------
    share : float
        The largest share, from 0 to 1.
    column : str, optional
        The characteristic to limit. By default the limit holds for each one.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return ranges.RangeShare(_column_or_all(column), _number("share", share, 0, 1), name=name)


def max_characteristics(limit: int, *, name: str | None = None) -> Rule:
    """Limit the number of characteristics on the card, and let the fit choose them.

    A characteristic counts only if its attributes' points differ.

    Parameters
    ----------
    limit : int
        The most characteristics.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.

    Examples
    --------
    >>> import lpscore as lp
    >>> from lpscore import rules
    >>> X, y = lp.datasets.make_loans(3000)
    >>> card = lp.LPScorecard(rules=[rules.max_characteristics(4)]).fit(X, y).card_
    >>> len(card.names)
    4
    """
    return selection.AtMost(_count(limit), None, name=name)


def max_attributes(limit: int, column: str | None = None, *, name: str | None = None) -> Rule:
    """Limit the number of attributes that a characteristic prints.

    Neighbouring bins with equal points print as one attribute, unless you fixed the edge between
    them. The attributes for missing values and special codes count too.

    Parameters
    ----------
    limit : int
        The most attributes.
    column : str, optional
        The characteristic to limit. By default the limit holds for each one.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return selection.AttributeCap(
        _count(limit), None if column is None else (_column(column),), False, name=name
    )


def max_total_attributes(limit: int, *, name: str | None = None) -> Rule:
    """Limit the number of attributes that the whole card prints.

    The fit meets the limit by joining neighbouring bins and by leaving characteristics out. The
    attributes for missing values and special codes count too.

    Parameters
    ----------
    limit : int
        The most attributes.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return selection.AttributeCap(_count(limit), None, True, name=name)


def require(*columns: str | Iterable[str], name: str | None = None) -> Rule:
    """Require that some columns are on the card, with points that differ between attributes.

    Parameters
    ----------
    *columns : str or list of str
        The columns' names, one by one or in a list.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    listed = _columns(columns)
    return selection.AtLeast(len(listed), listed, name=name)


def forbid(*columns: str | Iterable[str], name: str | None = None) -> Rule:
    """Keep some columns off the card, along with any crossed characteristic that reads them.

    Parameters
    ----------
    *columns : str or list of str
        The columns' names, one by one or in a list.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.

    Examples
    --------
    >>> import lpscore as lp
    >>> from lpscore import rules
    >>> X, y = lp.datasets.make_loans(3000)
    >>> card = lp.LPScorecard(rules=[rules.forbid("age", "region")]).fit(X, y).card_
    >>> "age" in card.names
    False
    """
    return selection.Forbid(_columns(columns), name=name)


def at_least(limit: int, columns: Iterable[str], *, name: str | None = None) -> Rule:
    """Require that at least so many of a group of columns are on the card.

    Parameters
    ----------
    limit : int
        The fewest of them that must have points.
    columns : list of str
        The names of the columns in the group.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return selection.AtLeast(_count(limit), _columns([columns]), name=name)


def at_most(limit: int, columns: Iterable[str], *, name: str | None = None) -> Rule:
    """Allow at most so many of a group of columns on the card.

    Use it to let the fit choose among columns that say much the same thing.

    Parameters
    ----------
    limit : int
        The most of them that may have points.
    columns : list of str
        The names of the columns in the group.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return selection.AtMost(_count(limit), _columns([columns]), name=name)


def needs(column: str, other: str, *, name: str | None = None) -> Rule:
    """Allow one column on the card only if another is on it too.

    Parameters
    ----------
    column : str
        The column that may not appear alone.
    other : str
        The column that it needs.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return selection.Needs(_column(column), _column(other), name=name)


def budget(costs: Mapping[str, float], limit: float, *, name: str | None = None) -> Rule:
    """Limit the total cost of the columns on the card, such as the price of bureau data.

    Parameters
    ----------
    costs : dict of {str: float}
        What each column costs if it has points. Columns that are not listed are free.
    limit : float
        The most that they may cost together.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    priced = tuple(
        (column, _number(f"The cost of {column!r}", cost)) for column, cost in dict(costs).items()
    )
    return selection.Budget(priced, _number("limit", limit), name=name)


def at_approval(share: float) -> AtApproval:
    """Stand for the cutoff that approves a given share, in a rule on outcomes.

    It is the highest score at which at least this share of the training rows is approved, whatever
    the card's scale. Tied scores may take the approvals higher, but at most halfway to everyone.
    The rule then holds both at that rate and at exactly this share, with ties split evenly.

    Parameters
    ----------
    share : float
        The approval rate, above 0 and at most 1.

    Returns
    -------
    AtApproval
        A value for a rule's `cutoff`.

    Examples
    --------
    >>> from lpscore import rules
    >>> print(rules.accepted_bad_rate(0.08, rules.at_approval(0.7)))
    at most 8% of those approved at the cutoff for 70% approval are bad
    """
    return AtApproval(_number("share", share, 1e-9, 1))


def catch_bads(share: float, cutoff: Cutoff, *, name: str | None = None) -> Rule:
    """Require that a cutoff declines at least a given share of the bads.

    Like every rule on outcomes, it holds exactly on the training rows, and on new rows only
    approximately.

    Parameters
    ----------
    share : float
        The least share of the bads that must score under the cutoff, from 0 to 1.
    cutoff : float or at_approval(share)
        The lowest score that is approved.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return outcomes.CatchBads(*_at_cutoff("share", share, cutoff), name=name)


def approve(share: float, cutoff: float, *, name: str | None = None) -> Rule:
    """Require that a cutoff approves at least a given share of the training rows.

    Parameters
    ----------
    share : float
        The least approval rate, from 0 to 1.
    cutoff : float
        The lowest score that is approved.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.

    Examples
    --------
    >>> import lpscore as lp
    >>> from lpscore import rules
    >>> X, y = lp.datasets.make_loans(3000)
    >>> card = lp.LPScorecard(rules=[rules.approve(0.8, cutoff=525)]).fit(X, y).card_
    >>> bool((card.score(X) >= 525).mean() >= 0.8)
    True
    """
    if isinstance(cutoff, AtApproval):
        raise ValueError("approve needs a score as its cutoff; at_approval sets the rate itself.")
    return outcomes.Approve(*_at_cutoff("share", share, cutoff), name=name)


def accepted_bad_rate(rate: float, cutoff: Cutoff, *, name: str | None = None) -> Rule:
    """Limit the bad rate among the training rows that a cutoff approves.

    At a fixed score, the card must also approve at least half as many as it would without the
    rule, unless `approve` at that score sets another floor.

    Parameters
    ----------
    rate : float
        The highest bad rate, from 0 to 1.
    cutoff : float or at_approval(share)
        The lowest score that is approved.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return outcomes.AcceptedBadRate(*_at_cutoff("rate", rate, cutoff), name=name)


def approved_mean(
    column: str,
    cutoff: Cutoff,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    name: str | None = None,
) -> Rule:
    """Limit the mean of a column among the training rows that a cutoff approves.

    With a column of activation, response or profit, a new card can raise that while other rules
    hold its approvals and its bad rate. The column gets no points unless `require` names it.
    At a fixed score, approvals have the same floor as under `accepted_bad_rate`.

    Parameters
    ----------
    column : str
        A column of `X` that holds numbers, or true and false. Missing values are left out.
    cutoff : float or at_approval(share)
        The lowest score that is approved.
    at_least : float, optional
        The least that the mean may be.
    at_most : float, optional
        The most that it may be. Give one of the two.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    given = {way: own for way, own in ((1, at_least), (-1, at_most)) if own is not None}
    if len(given) != 1:
        raise ValueError("approved_mean needs one of at_least and at_most.")
    way, limit = given.popitem()
    limit = _number("The mean's limit", limit, -inf)
    return outcomes.ApprovedMean(limit, _cutoff(cutoff), _column(column), way, name=name)


def approval_ratio(
    column: str, first: Any, second: Any, ratio: float, cutoff: Cutoff, *, name: str | None = None
) -> Rule:
    """Require that two groups of applicants are approved at similar rates.

    On the training rows, each group's approval rate must be at least `ratio` times the other's.
    At a fixed score, the card must also approve and decline at least half as many as it would
    without the rule, unless `approve` and `catch_bads` at that score set other floors.
    The column that marks the groups gets no points unless `require` names it.

    Parameters
    ----------
    column : str
        The column of `X` that marks the groups.
    first, second : object
        The column's value in each of the two groups.
    ratio : float
        The least ratio of the two approval rates, from 0 to 1, such as 0.8.
    cutoff : float or at_approval(share)
        The lowest score that is approved.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    return outcomes.ApprovalRatio(
        *_at_cutoff("ratio", ratio, cutoff), _column(column), first, second, name=name
    )


def mean_score_gap(
    column: str,
    first: Any,
    second: Any,
    limit: float,
    *,
    unit: str = "points",
    name: str | None = None,
) -> Rule:
    """Limit the difference between the mean scores of two groups of applicants.

    The means are those of the training rows. The column that marks the groups gets no points
    unless `require` names it.

    Parameters
    ----------
    column : str
        The column of `X` that marks the groups.
    first, second : object
        The column's value in each of the two groups.
    limit : float
        The largest difference either way.
    unit : {"points", "sd"}, default "points"
        Points, or standard deviations of the score. A card can meet a limit in points by shrinking
        them all, and still rank the groups as before. It cannot do that with "sd".
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    check_choice("unit", unit, ("points", "sd"))
    kind = outcomes.MeanGap if unit == "points" else outcomes.StandardGap
    return kind(_column(column), first, second, _number("limit", limit), name=name)


def near(card: Scorecard, limit: float, *, name: str | None = None) -> Rule:
    """Keep the new card close to an incumbent card.

    Use it to refresh a card in production without upsetting its users. The new card is fitted
    on the incumbent's bins, and the points of neighbouring bins keep their order. A column that
    the incumbent lacks is taken to have had 0 points.

    Parameters
    ----------
    card : Scorecard
        The incumbent.
    limit : float
        The most by which the base, or any attribute's points, may move.
    name : str, optional
        What results and error messages call the rule. By default it describes itself.

    Returns
    -------
    Rule
        A rule for an estimator's `rules`.
    """
    if not isinstance(card, Scorecard):
        raise ValueError(f"near needs a Scorecard; got {type(card).__name__}.")
    return relations.NearIncumbent(card, _number("limit", limit), name=name)


def _number(what: str, value: float, low: float = 0, high: float = inf) -> float:
    check_number(what, value, low, high)
    return value


def _count(value: int) -> int:
    check_number("limit", value, 0, whole=True)
    return value


def _at_cutoff(what: str, share: float, cutoff: Cutoff) -> tuple[float, Cutoff]:
    return _number(what, share, 0, 1), _cutoff(cutoff)


def _cutoff(cutoff: Cutoff) -> Cutoff:
    return cutoff if isinstance(cutoff, AtApproval) else _number("cutoff", cutoff, -inf)


def _column(column: object) -> str:
    if not isinstance(column, str | int):
        raise ValueError(f"A column is named by its text; got {column!r}.")
    return str(column)


def _column_or_all(column: object) -> str | None:
    return None if column is None else _column(column)


def _columns(entries: Iterable[str | Iterable[str]]) -> tuple[str, ...]:
    listed = [
        _column(c) for entry in entries for c in ([entry] if isinstance(entry, str) else entry)
    ]
    if not listed:
        raise ValueError("The rule needs at least one column.")
    return tuple(dict.fromkeys(listed))
