"""The effect that the tabu search expects of each move, against the rule checked after it."""

from dataclasses import replace

import numpy as np
import pytest

import lpscore as lp
from lpscore import rules
from lpscore.estimators.formulate import formulate
from lpscore.model.outcome_forms import OutcomeConstraint
from lpscore.search.lattice import LatticeSearch
from lpscore.search.screening import may_meet_outcomes
from lpscore.search.shortfalls import shortfalls


@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("cutoff", [540, rules.at_approval(0.7)], ids=format)
def test_a_move_meets_a_rule_exactly_if_the_search_expects_it_to(loans, cutoff, stride):
    X, y = loans[0][["age", "utilisation", "enquiries", "housing"]], loans[1]
    rule = rules.approval_ratio("housing", "own", "rent", 0.9, cutoff)
    model = lp.LPScorecard(step=5, rules=[rule])
    problem = formulate(model, model._bin(X, y))
    space, x = problem.space, np.rint(problem.guess)
    ratio = 0.9 + problem.constraints.rooms(x, problem.constraints.slacks(x))[0]
    constraints = problem.constraints.only([0]).with_rule(0, rule.with_limit(round(ratio, 3)))
    problem = replace(problem, constraints=constraints)
    lattice = LatticeSearch(constraints, problem.penalty, np.eye(space.n_variables), stride)
    moves = np.arange(0, len(lattice.sign), 5)
    expected = shortfalls(problem, lattice, x)[1][moves] == 0
    assert expected.tolist() == [not constraints.broken(own) for own in x + lattice._vectors(moves)]
    assert 0.1 < expected.mean() < 0.9


@pytest.mark.parametrize(
    "listed",
    [
        [rules.approve(0.6, 543), rules.catch_bads(0.45, 543)],
        [rules.approve(0.5, 560), rules.catch_bads(0.42, 531)],
        [rules.approval_ratio("housing", "own", "rent", 0.97, rules.at_approval(0.7))],
        [rules.approved_mean("income", rules.at_approval(0.3), at_most=40_000)],
    ],
    ids=["one cutoff", "two cutoffs", "ratio", "mean"],
)
def test_screening_keeps_just_the_cards_that_some_base_lets_obey(loans, listed):
    X, y = loans[0][["age", "income", "utilisation", "housing"]], loans[1]
    model = lp.LPScorecard(step=10, rules=listed)
    problem = formulate(model, model._bin(X, y, np.linspace(1, 2, len(y))))
    space, shifts = problem.space, 10.0 * np.arange(-40, 120)
    cards = np.rint(problem.guess + np.random.default_rng(0).normal(0, 2, (60, space.n_variables)))
    cards[:, 0] = 0
    forms = problem.constraints.of(OutcomeConstraint)
    slacks = np.array([[f.slack_by_shift(space, 10 * x, shifts) for f in forms] for x in cards])
    expected = (slacks >= -1e-12).all(axis=1).any(axis=1)
    assert may_meet_outcomes(problem, cards).tolist() == expected.tolist()
    assert 0 < expected.mean() < 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("few_descents")
def test_a_scale_of_very_many_steps_does_not_exhaust_the_memory():
    X, y = lp.datasets.make_loans(600)
    X, rule = X[["age", "income", "housing"]], rules.approve(0.5, 600)
    card = lp.LPScorecard(scale=lp.Scale(pdo=1e8), rules=[rule]).fit(X, y).card_
    assert (card.score(X) >= 600).mean() >= 0.5
