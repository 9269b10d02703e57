"""The columns that are worth a closer look, out of any number, by forward selection.

Each characteristic stands in by its WoE, in a logistic regression. Slopes come from a pass over all
the rows, and curvature from a sample, so the time grows only in step with the columns.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from lpscore.arrays import Flags, Floats
from lpscore.model.forms import CardinalityConstraint, LinearConstraint
from lpscore.model.problem import Problem
from lpscore.model.rows import Rows
from lpscore.model.size import Size
from lpscore.model.space import TOLERANCE, Space
from lpscore.search.feasibility import barred, completed, needed
from lpscore.solvers.logistic import LogisticFit

# WoE judges a column roughly, so this many are listed whatever they seem to gain. More are listed
# while they gain their price (on a full card, this log-likelihood), up to a few beyond the limit.
_FEWEST, _WORTHWHILE, _SPARE = 40, 4.0, 15
# The regression is refitted when this many columns have joined, or a third of those that it has.
_BATCH = 8
# Just enough to keep a separating characteristic's coefficient finite.
_RIDGE = 1e-2
# The weight, in samples, of a made-up row that holds the regression to a rule.
_RULE_WEIGHT = 100
# On a thrifty list, a column that a rule names counts for this much, and so less than its twin.
_NAMED = 0.7


class Shortlist(NamedTuple):
    """If it `is_cut_short`, a column that seemed worth its price was left off."""

    listed: Flags
    is_cut_short: bool


def _slopes(log_odds: Floats, rows: Rows) -> Floats:
    def surplus(bad: int, block: slice, scores: Floats) -> tuple[float, Floats]:
        return 0, rows.weights[block] * (1 - bad - expit(scores))

    return rows.sweep(log_odds, surplus)[1]


class _Regression:
    """On the `chosen` characteristics, with what each other one would add."""

    def __init__(self, problem: Problem) -> None:
        self.space = space = problem.space
        self.rows, self.chosen = space.design.first_weighted, list[int]()
        self.ordered = np.array([column.ordered for column in space.columns])
        rules, self.lower, self.upper = _rules_on_all(problem)
        # A line for each term, the constant first. A made-up row for each of those rules follows
        # the sample's. It has no weight until its rule is broken; its outcome is then the limit.
        self.terms = self.rows.values(np.append(1, space.woe[1:]))
        if len(rules):
            self.terms = np.hstack([self.terms, rules.T], dtype=np.float32)
        self.good = np.append(1.0 - self.rows.bad, np.zeros(len(rules)))
        self.weights = np.append(self.rows.weights, np.zeros(len(rules)))
        self.coefficients = np.array([np.log(space.sample.goods / space.sample.bads)])
        self.refit()

    @property
    def is_stale(self) -> bool:
        fitted = len(self.coefficients) - 1
        return len(self.chosen) - fitted >= max(_BATCH, fitted / 3)

    def _fit(self, own: list[int]) -> None:
        design, made_up = self.terms[own].T.astype(float), slice(len(self.rows), None)
        start = np.pad(self.coefficients, (0, len(own) - len(self.coefficients)))
        fit = LogisticFit(design.__getitem__, self.good, self.weights, start, _RIDGE, 3e-2)
        self.coefficients, reached = fit.coefficients, design[made_up] @ fit.coefficients
        allowed = reached.clip(self.lower, self.upper)
        if (is_broken := (reached != allowed) & (self.weights[made_up] == 0)).any():
            self.good[made_up][is_broken] = expit(allowed[is_broken])
            self.weights[made_up][is_broken] = _RULE_WEIGHT * self.space.sample.total
            self._fit(own)

    def refit(self) -> None:
        space, own = self.space, [0, *(at + 1 for at in self.chosen)]
        goods, bads = space.counts
        slopes = goods - (goods + bads) * goods[0] / space.sample.total
        if self.chosen:
            self._fit(own)
            each = np.bincount(own, self.coefficients, len(self.terms))
            log_odds = np.append(each[0], each[1:][space.owner] * space.woe[1:])
            over_all_rows = partial(space.design.parts.total, partial(_slopes, log_odds))
            slopes = space.design.remember((_slopes, log_odds.tobytes()), over_all_rows)
        p, made_up = expit(self.coefficients @ self.terms[own]), slice(len(self.rows), None)
        self.pull = np.append(slopes[0], space.by_owner(slopes * space.woe))
        self.pull += self.terms[:, made_up] @ (self.weights * (self.good - p))[made_up]
        self.curvature = (self.weights * p * (1 - p)).astype(np.float32)
        self.information = np.einsum("ij,ij,j->i", self.terms, self.terms, self.curvature) * 1.0
        # Rows of a Cholesky factor: each term's part in what the chosen ones add in turn.
        self.factor = np.empty((0, len(self.terms)))
        for term, cross in zip(own, (self.terms[own] * self.curvature) @ self.terms.T, strict=True):
            self._allow_for(term, cross)

    def _allow_for(self, term: int, cross: Floats) -> None:
        size = np.sqrt(max(self.information[term], 0) + _RIDGE)
        new = (cross - self.factor[:, term] @ self.factor) / size
        self.pull = self.pull - new * self.pull[term] / size
        self.information, self.factor = self.information - new**2, np.vstack([self.factor, new])

    def add(self, at: int) -> None:
        self.chosen.append(at)
        self._allow_for(at + 1, self.terms @ (self.terms[at + 1] * self.curvature))

    @property
    def gains(self) -> Floats:
        """In log-likelihood, less a part of what the bins would gain by chance."""
        pull, information = self.pull[1:], np.maximum(self.information[1:], 0) + 1
        # Points may not go against the order of the bins' risk.
        gains = np.where(self.ordered & (pull < 0), 0, pull**2 / (2 * information))
        return np.asarray(gains - (np.array(self.space.sizes) - 1) / 4)


def _rules_on_all(problem: Problem) -> tuple[Floats, Floats, Floats]:
    """Linear rules on most characteristics, such as a gap between groups, for WoE in log-odds."""
    space, unit = problem.space, problem.loss.curves.unit * problem.space.step
    found = [(np.empty((0, 1 + len(space.columns))), np.empty(0), np.empty(0))]
    for form in problem.at_any_scale().constraints.of(LinearConstraint):
        is_dense = np.diff(form.matrix.indptr) > space.n_variables / 2
        rows = sparse.csr_array(form.matrix[is_dense]).toarray()
        terms = np.pad(space.by_owner(rows * space.woe), ((0, 0), (1, 0)))
        own = terms, form.lower[is_dense] / unit, form.upper[is_dense] / unit
        found.append(tuple(part[np.abs(rows[:, 0]) < TOLERANCE] for part in own))
    terms, lower, upper = map(np.concatenate, zip(*found, strict=True))
    return terms, lower, upper


def profile(space: Space, at: int) -> Floats:
    """A column's WoE and its rank in a sample of rows, scaled so that products are correlations."""
    rows, column = space.design.first_weighted, space.columns[at]
    shares, ranks = column.shares[: column.bins.regular], np.zeros(column.bins.size)
    if column.bins.has_intervals:
        ranks[: len(shares)] = shares.cumsum() - (shares + shares.sum()) / 2
    codes = rows.packing.unpacked(rows.packs, at)
    values, counts = np.stack([column.woe, ranks]), np.bincount(codes, rows.weights, len(ranks))
    values -= (values @ counts / counts.sum())[:, None]
    values /= np.sqrt(values**2 @ counts)[:, None] + 1e-6
    return np.asarray(values.take(codes, axis=1) * np.sqrt(rows.weights), np.float32)


def _worthwhile(problem: Problem, size: Size) -> Floats:
    """The log-likelihood that each column must gain."""
    price = size.entry(problem.space) / (problem.loss.curves.spread * problem.loss.curves.unit)
    return np.asarray(np.maximum(price, _WORTHWHILE * (not size.is_compact)) + 1)


def named_by_rules(problem: Problem) -> Flags:
    """The characteristics that some rule on points singles out."""
    space = problem.space
    names = (name for rule in problem.constraints.rules for name in rule.steer())
    return np.asarray(np.any([~space.named(None), *map(space.named, names)], axis=0))


def surpluses(problem: Problem, size: Size, on_card: Flags) -> Floats:
    """What each characteristic seems to gain over its price beside those on a card, rules aside."""

    def gains() -> Floats:
        regression = _Regression(problem)
        regression.chosen = np.flatnonzero(on_card).tolist()
        regression.refit()
        return regression.gains - _worthwhile(problem, size)

    return problem.space.remember((size, on_card.tobytes()), gains)


def shortlist(
    problem: Problem,
    size: Size,
    most_variables: int,
    worths: Floats | None = None,
    tried: Flags | bool = False,
    is_thrifty: bool = False,
) -> Shortlist:
    """It holds what the rules need, and otherwise stops once it has `most_variables`.

    Of the columns that were `tried` on an earlier list, it has those that were kept, and
    only such others as could take their place. Those kept have `worths`, and the others infinity.
    A list that `is_thrifty` prefers columns that the rules charge little for and do not name, so it
    has the other of two near-duplicates.
    """
    space, limits = problem.space, problem.constraints.of(CardinalityConstraint)
    count, sizes = len(space.columns), np.array(space.sizes)
    costs = np.array([own.costs for own in limits]).reshape(len(limits), count)
    allowances = np.array([own.allowance for own in limits]) + TOLERANCE
    room = size.limit(limits) + _SPARE
    regression, profiles = _Regression(problem), list[Floats]()
    listed, is_open = np.zeros(count, bool), ~barred(problem) & ~np.asarray(tried)
    worths = np.full(count, np.inf) if worths is None else worths
    is_needed, is_cut_short = needed(problem) | (worths < np.inf), False
    # What each column takes of the limits, of which the room on the list is one.
    takes = 1 / min(room, count) + (1 / np.maximum(allowances, TOLERANCE)) @ costs.clip(0)
    likelihood = problem.loss.curves.spread * problem.loss.curves.unit
    worthwhile = _worthwhile(problem, size)
    rate = np.nan_to_num((worths / takes).min() / likelihood, posinf=0)
    is_open |= is_needed
    by_gain, favour = not is_thrifty, np.where(is_thrifty & named_by_rules(problem), _NAMED, 1)
    is_full = (worths < np.inf).sum() >= size.limit(limits)
    while is_open.any():
        has_choice = (listed | is_open).sum() > _FEWEST and not (is_open & is_needed).any()
        if regression.is_stale and has_choice:
            regression.refit()
        excess, gains = costs @ listed - allowances, regression.gains
        is_passed, is_limit = excess > 0, (costs >= 0).all(axis=1)
        demanded = is_open & (is_needed | (costs[is_passed] < 0).any(axis=0))
        fits = is_open & (excess[is_limit, None] + costs[is_limit] <= 0).all(axis=0)
        is_worthwhile = gains >= worthwhile
        # The best by gain fill the limits first, and the best for what they take follow.
        by_gain &= bool(demanded.any() or (fits & is_worthwhile).any())
        choices = (
            demanded & is_needed,
            demanded & fits,
            demanded,
            fits & space.fixed,
            fits & is_worthwhile,
            is_open & is_worthwhile,
            fits,
            is_open,
        )
        merit = gains if by_gain else np.minimum(gains, 0) + gains.clip(0) * favour / takes
        at = int(np.where(next(filter(np.any, choices)), merit, -np.inf).argmax())
        pays = gains[at] >= worthwhile[at] + (is_full or not fits[at]) * rate * takes[at]
        fewest = 0 if np.any(tried) else _FEWEST
        is_enough = listed.sum() >= (max(_FEWEST, room) if pays else fewest)
        if not demanded[at] and (is_enough or sizes @ listed > most_variables):
            is_cut_short = bool(pays)
            break
        is_open[at] = False
        if size.near_duplicate <= 1:
            own = profile(space, at)
            likeness = max((abs(np.vecdot(own, other)).max() for other in profiles), default=0)
            if likeness >= size.near_duplicate and not (demanded[at] or space.fixed[at]):
                continue
            profiles.append(own)
        listed[at] = True
        regression.add(at)
    spare = np.flatnonzero(~listed)
    listed = completed(problem, listed, spare[np.argsort(-regression.gains[spare], kind="stable")])
    return Shortlist(listed, is_cut_short)
