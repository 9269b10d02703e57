"""Bounds where the columns together separate the classes, against brute force."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import lpscore as lp
from lpscore import rules
from lpscore.estimators.formulate import formulate
from lpscore.relaxation.ties import Ties, misranked_loss, tied_loss
from lpscore.search import branching, sifting
from lpscore.search.choices import Choices
from lpscore.search.feasibility import needed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def book(seed):
    """Any of five flags makes a bad, and the last two of them are rare."""
    rng = np.random.default_rng(seed)
    rates = np.append([0.3, 0.2, 0.15, 0.006, 0.006], rng.uniform(0.1, 0.5, 4))
    flags = rng.random((500, 9)) < rates
    flags[:2, :5] = np.eye(5)[3:]
    flags[:, 5] = flags[:, 0] ^ (rng.random(500) < 0.004)
    weights = rng.uniform(0.5, 2, 500) if seed % 2 else None
    return pd.DataFrame(1 * flags).add_prefix("x"), 1 * flags[:, :5].any(axis=1), weights


def model_under(*listed, **settings):
    return lp.LPScorecard(binner="passthrough", penalty=0, rules=list(listed), **settings)


def problem_of(seed, *listed, **settings):
    model = model_under(*listed, **settings)
    return formulate(model, model._bin(*book(seed)))


def ties_of(problem):
    return Ties(problem.space.design.fetched, problem.loss.curves)


def by_cells(problem, subset):
    """Each combination of attributes at the best of a fine grid of scores."""
    rows, curves = problem.space.design.fetched, problem.loss.curves
    table = pd.DataFrame(np.sort(rows.variables(np.arange(len(rows))))[:, 1:])
    table = table.assign(good=rows.weighted((1, 0)), bad=rows.weighted((0, 1)))
    totals = table.groupby(list(subset))[["good", "bad"]].sum().to_numpy()
    grid = problem.loss.flat_scores
    return (totals @ [curve(grid) for curve in curves.by_class]).min(axis=1).sum()


@pytest.mark.parametrize("objective", [lp.Ladder(), lp.Ladder(bad_cost=7, spacing=1)])
def test_tied_rows_get_the_best_of_all_scores(objective):
    loss = problem_of(0, objective=objective).loss
    weights = np.array(list(product([0, 1e-9, 0.3, 1, 40, 1e7], repeat=2)))
    each = weights @ [curve(loss.flat_scores) for curve in loss.curves.by_class]
    assert tied_loss(loss.curves, weights) == pytest.approx(each.min(axis=1), abs=1e-6)


@pytest.mark.parametrize("seed", range(2))
def test_pairs_use_each_row_once_and_bound_every_set(seed):
    problem = problem_of(seed)
    ties = ties_of(problem)
    pairs = ties.pairs(np.random.default_rng(seed).permutation(9))
    assert pairs.losses.sum() == pytest.approx(ties.constant_loss)
    for one, other in combinations(range(9), 2):
        least = by_cells(problem, (one, other))
        assert ties.least_loss(np.isin(range(9), (one, other))) == pytest.approx(least)
        assert pairs.tied_on(one).tied_on(other).losses.sum() <= least * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(2))
def test_no_scale_takes_a_card_under_its_misranked_loss(seed):
    problem = problem_of(seed, scale="fit")
    rows = problem.space.design.fetched
    cards = np.random.default_rng(seed).integers(-2, 3, (40, rows.n_variables)).astype(float)
    bounds = misranked_loss(rows, problem.loss.curves, cards @ rows.matrix().T)
    losses = np.array([problem.loss.value(problem.on_scale(card)) for card in cards])
    assert (0.3 * losses < bounds).all()
    assert (bounds <= losses * (1 + 1e-9)).all()


COSTS = {f"x{at}": 1 + at % 3 for at in range(9)}
LIMITS = [
    [rules.max_characteristics(4)],
    [rules.budget(COSTS, 8), rules.max_characteristics(5)],
    [rules.max_total_attributes(8), rules.forbid("x0")],
]


@pytest.mark.parametrize("listed", LIMITS)
@pytest.mark.parametrize("seed", range(2))
def test_every_set_that_could_be_better_is_within_one_that_is_listed(seed, listed):
    problem = problem_of(seed, *listed)
    choices, to_beat = Choices.of(problem), 45
    kept = choices.with_edges(np.ones(9, bool))
    found = sifting.sifted(ties_of(problem), choices, kept, needed(problem), to_beat, lambda: False)
    better = 0
    for subset in (own for size in (3, 4, 5) for own in combinations(range(9), size)):
        on = np.isin(range(9), subset)
        fits = (choices.costs[:, :9] @ on <= choices.allowances).all()
        if fits and (least := by_cells(problem, subset)) < to_beat:
            better += 1
            assert any((on <= own).all() and bound <= least + 1e-9 for bound, own in found)
    assert 0 < len(found) <= better


def test_sifting_gives_up_when_it_is_late_or_too_many_sets_pass(monkeypatch):
    problem = problem_of(0, rules.max_characteristics(3))
    root = ties_of(problem), Choices.of(problem), np.ones(9, bool), np.zeros(9, bool)
    assert sifting.sifted(*root, 45, lambda: True) is None
    monkeypatch.setattr(sifting, "_MOST_SETS", 5)
    assert sifting.sifted(*root, 1000, lambda: False) is None


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"scale": "fit"}, {"step": 100}])
def test_the_proof_agrees_with_one_that_does_not_sift(settings, monkeypatch):
    lists = []

    def noted(*args, **options):
        lists.append(sifting.sifted(*args, **options))
        return lists[-1]

    span = rules.span(600 if "step" in settings else 2)
    model = model_under(rules.max_characteristics(3), span, gap=0, **settings)
    monkeypatch.setattr(branching, "sifted", noted)
    # Otherwise so small a problem would go straight to the MIP.
    monkeypatch.setattr("lpscore.search.plan.SMALL", 0)
    result = model.fit(*book(0)).result_
    assert lists[0] is not None
    assert result.status == "optimal"
    monkeypatch.setattr(branching, "sifted", lambda *_, **__: None)
    assert model.fit(*book(0)).result_.objective == pytest.approx(result.objective, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_cap_on_attributes_does_as_well_as_the_same_limit_on_flags(count, public_set):
    X, y = public_set("riskslim_mushroom")[:2]
    by_count, by_cap = (
        lp.LPScorecard(size="full", penalty=0, step=10, rules=[rule]).fit(X, y).result_.objective
        for rule in (rules.max_characteristics(count), rules.max_total_attributes(2 * count))
    )
    assert by_cap <= by_count * 1.005
