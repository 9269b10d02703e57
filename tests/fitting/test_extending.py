"""A user's own rule and loss, against brute force and the plainly written LP."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lpscore as lp
from lpscore import rules
from tests.plain import hinge_loss, hinge_lp, indicators, points_of, random_book


@dataclass(frozen=True)
class Hinges(lp.Objective):
    """Goods pay `good` for each point under each knot, and bads `bad` for each over it."""

    good: tuple = ((90, 2), (100, 1))
    bad: tuple = ((80, 1), (95, 2))

    def curves(self):
        (knots, costs), (bad_knots, bad_costs) = (
            zip(*own, strict=True) for own in (self.good, self.bad)
        )
        good = lp.Curve(knots, np.cumsum([0, *costs]) - sum(costs))
        return good, lp.Curve(bad_knots, np.cumsum([0, *bad_costs]))

    def hinges(self, y, weights):
        return [
            (row, knot, 1 if bad else -1, weight * cost * (self.bad_cost if bad else 1))
            for row, (bad, weight) in enumerate(zip(y, weights, strict=True))
            for knot, cost in (self.bad if bad else self.good)
        ]


@dataclass(frozen=True)
class NoCliff(rules.Rule):
    column: str
    limit: float

    def describe(self):
        return f"no cliff in {self.column}"

    def constraint(self, space):
        steps = np.diff(space.pick(space.column(self.column)[1]), axis=0)
        return rules.LinearConstraint(steps, -self.limit, self.limit)


@dataclass(frozen=True)
class Giving(rules.Rule):
    make: object

    def describe(self):
        return "odd"

    def constraint(self, space):
        return self.make(space)


def hinges_from(low, high):
    each = st.dictionaries(
        st.integers(low, high), st.sampled_from([0.3, 1, 4]), min_size=1, max_size=4
    )
    return each.map(lambda own: tuple(sorted(own.items())))


@pytest.mark.slow
@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from([60, 900]),
    hinges_from(85, 130),
    hinges_from(40, 84),
    st.sampled_from([1, 2.5]),
)
def test_a_loss_reaches_the_plain_optimum(seed, rows, good, bad, bad_cost):
    X, y, weights = random_book(seed, rows, (5, 4, 6, 3), weighted=True)
    objective = Hinges(good, bad, bad_cost=bad_cost)
    hinges = objective.hinges(y, weights)
    best = hinge_lp(indicators(X), hinges)
    model = lp.LPScorecard(
        binner="passthrough", objective=objective, step=None, penalty=0, weights="frequency"
    )
    if best >= min(hinge_loss(hinges, np.full(rows, s)) for s, _ in good + bad) * (1 - 1e-9):
        with pytest.raises(lp.DegenerateCardError):
            model.fit(X, y, weights)
        return
    result = model.fit(X, y, weights).result_
    assert (result.status, result.objective) == ("optimal", pytest.approx(best, rel=1e-7, abs=1e-6))
    assert hinge_loss(hinges, model.card_.score(X).to_numpy()) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_and_a_loss_reach_the_brute_force_optimum(seed):
    X, y, weights = random_book(seed, 200, (3, 2))
    model = lp.LPScorecard(
        binner="passthrough", objective=Hinges(), step=5, penalty=0, rules=[NoCliff("c0", 5)], gap=0
    ).fit(X, y)
    # Each card's scores, whatever its zero: a level, two steps in c0 and one in c1.
    cards = np.array([*product(range(40, 150, 5), (-5, 0, 5), (-5, 0, 5), range(-40, 45, 5))])
    scores = cards @ np.array([np.ones(len(y)), X.c0 >= 1, X.c0 >= 2, X.c1])
    assert model.result_.objective == pytest.approx(
        hinge_loss(Hinges().hinges(y, weights), scores).min()
    )
    assert np.abs(np.diff(points_of(model.card_, "c0", range(3)))).max() <= 5


def test_a_rule_holds_beside_selection_and_is_priced(loans):
    listed = [NoCliff("utilisation", 3), rules.max_characteristics(3)]
    model = lp.LPScorecard(size="full", rules=listed).fit(*loans)
    assert np.abs(np.diff(model.card_["utilisation"].points)).max() == 3
    assert model.result_.rules.shadow_price.iloc[0] > 0


def test_a_cardinality_rule_is_the_built_in_one(loans):
    columns = ["utilisation", "enquiries", "income"]
    own = Giving(lambda space: rules.CardinalityConstraint(space.reading(columns), 1))
    ours, theirs = (lp.LPScorecard(rules=[r]).fit(*loans) for r in (own, rules.at_most(1, columns)))
    assert ours.card_ == theirs.card_


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda space: None, "must give a constraint"),
        (lambda space: rules.LinearConstraint([[1, 2]], 0), "does not fit a card"),
        (lambda space: rules.LinearConstraint(space.pick([1]), np.nan), "NaN"),
        (lambda space: rules.CardinalityConstraint([1], 1), "does not fit a card"),
        (lambda space: space.differences("agee"), "Did you mean 'age'"),
    ],
)
def test_a_faulty_rule_is_named(loans, make, message):
    with pytest.raises(ValueError, match=message):
        lp.LPScorecard(rules=[Giving(make)]).fit(*loans)


@pytest.mark.parametrize(
    ("knots", "slopes", "message"),
    [([1, 2], [0, 1], "one more slope"), ([2, 1], [0, 1, 2], "must rise"), ([1], [1, 0], "convex")],
)
def test_a_faulty_curve_is_refused(knots, slopes, message):
    with pytest.raises(ValueError, match=message):
        lp.Curve(knots, slopes)


def test_a_loss_without_a_lowest_point_or_a_conflict_is_refused(loans):
    class Endless(lp.Objective):
        def curves(self):
            return lp.Curve([0], [-2, -1]), lp.Curve([0], [0, 1])

    with pytest.raises(ValueError, match="without limit"):
        lp.LPScorecard(objective=Endless()).fit(*loans)
    with pytest.raises(ValueError, match="as good as any"):
        lp.LPScorecard(objective=Hinges(((80, 1),), ((100, 1),))).fit(*loans)


def test_a_knot_that_no_score_reaches_changes_nothing(loans):
    far = Hinges(((100, 1),), ((80, 1), (5000, 1)), bad_cost="balanced")
    plain, own = (
        lp.LPScorecard(objective=objective, step=None).fit(*loans).result_
        for objective in (lp.Margin(bad_cost="balanced"), far)
    )
    assert own.objective == pytest.approx(plain.objective, rel=1e-7)


def test_a_conflict_gives_the_limit_of_a_rule_of_one_s_own(loans):
    apart = rules.points("court_judgment", False) - rules.points("court_judgment", True) >= 30
    with pytest.raises(lp.InfeasibleError, match=r"no cliff in \w+ \(a limit of 30 can"):
        lp.LPScorecard(rules=[NoCliff("court_judgment", 10), apart]).fit(*loans)
