"""The fast solver against the plainly written LP."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lpscore as lp
from tests.plain import hinge_loss, hinge_lp, indicators, ladder_hinges, margin_hinges, random_book

books = st.builds(
    random_book,
    st.integers(0, 10**6),
    st.integers(30, 200),
    st.lists(st.integers(2, 5), min_size=1, max_size=4),
    st.booleans(),
    st.booleans(),
)


def fit(objective, X, y, weights, binner="passthrough"):
    return lp.LPScorecard(
        binner=binner, objective=objective, step=None, penalty=0, weights="frequency"
    ).fit(X, y, weights)


@given(books, st.sampled_from([1, 3.5, "balanced"]))
def test_margin_reaches_the_plain_optimum(book, bad_cost):
    X, y, weights = book
    cost = weights[y == 0].sum() / weights[y == 1].sum() if bad_cost == "balanced" else bad_cost
    hinges = margin_hinges(y, weights, cost=cost)
    best = hinge_lp(indicators(X), hinges)
    objective = lp.Margin(80, 100, bad_cost=bad_cost)
    if best >= min(hinge_loss(hinges, np.full(len(y), s)) for s in (80, 100)) * (1 - 1e-9):
        with pytest.raises(lp.DegenerateCardError):
            fit(objective, X, y, weights)
        return
    model = fit(objective, X, y, weights)
    assert model.result_.status == "optimal"
    assert model.result_.objective == pytest.approx(best, rel=1e-7, abs=1e-6)
    assert hinge_loss(hinges, model.card_.score(X).to_numpy()) == pytest.approx(
        best, rel=1e-7, abs=1e-4
    )


@given(books, st.sampled_from([0.7, 1.5]))
def test_ladder_reaches_the_plain_optimum(book, spacing):
    X, y, weights = book
    model, hinges = (
        fit(lp.Ladder(spacing=spacing), X, y, weights),
        ladder_hinges(y, weights, spacing),
    )
    best = hinge_lp(indicators(X), hinges)
    log_odds = (model.card_.score(X).to_numpy() - lp.Scale().offset) / lp.Scale().factor
    assert model.result_.objective == pytest.approx(best, rel=1e-7, abs=1e-7)
    assert hinge_loss(hinges, log_odds) == pytest.approx(best, rel=1e-7, abs=1e-6)


def test_the_default_ladder_is_exact_too():
    X, y, weights = random_book(5, rows=60, weighted=True)
    best = hinge_lp(indicators(X), ladder_hinges(y, weights, lp.Ladder().spacing))
    assert fit(lp.Ladder(), X, y, weights).result_.objective == pytest.approx(best, rel=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["margin", "ladder"])
def test_ordered_bins_on_more_rows_than_the_small_lp_holds(kind):
    X, y = lp.datasets.make_loans(6000 if kind == "margin" else 1500, seed=2)
    X, y, weights = X.select_dtypes("number"), y.to_numpy(), np.ones(len(y))
    objective = lp.Margin() if kind == "margin" else lp.Ladder(spacing=1.5)
    model = fit(objective, X, y, weights, lp.OptimalBinner(max_bins=5))
    blocks, order = [np.ones((len(y), 1))], []
    for column in model.binner_.columns_.values():
        first = sum(block.shape[1] for block in blocks)
        blocks.append(np.eye(column.bins.size)[column.bins.assign(X)])
        rises = np.diff((column.bads / column.counts)[: column.bins.regular])
        order += [(first + k + (rise > 0), first + k + (rise < 0)) for k, rise in enumerate(rises)]
    hinges = margin_hinges(y, weights) if kind == "margin" else ladder_hinges(y, weights, 1.5)
    assert model.result_.objective == pytest.approx(
        hinge_lp(np.hstack(blocks), hinges, order), rel=1e-7
    )


def five_groups():
    bads = np.array([100, 200, 500, 1200, 3000])
    X = pd.DataFrame({"group": np.repeat(list("abcde"), 10_000)})
    return X, (np.arange(10_000) < bads[:, None]).ravel(), bads / 10_000


def test_a_constant_margin_optimum_is_refused():
    X, y, _ = five_groups()
    with pytest.raises(lp.DegenerateCardError, match=r"everyone 100 points.*Ladder"):
        lp.LPScorecard(objective=lp.Margin(80, 100), penalty=0).fit(X, y)


@pytest.mark.parametrize("bad_cost", [1, 5, "balanced"])
def test_the_ladder_gives_each_group_its_rate(bad_cost):
    X, y, rates = five_groups()
    card = lp.LPScorecard(objective=lp.Ladder(bad_cost=bad_cost), penalty=0).fit(X, y).card_
    assert card.probability(X[::10_000]).to_numpy() == pytest.approx(rates, rel=0.05)


def test_margin_probabilities_are_calibrated(loans):
    X, y = loans
    card = lp.LPScorecard(objective=lp.Margin(bad_cost="balanced")).fit(X, y).card_
    assert card.probability(X).mean() == pytest.approx(y.mean(), rel=0.02)


@pytest.mark.parametrize("name", ["hmeq", "taiwan", "gmsc"])
@pytest.mark.parametrize("objective", [lp.Ladder(), lp.Margin()])
def test_real_books_are_solved_to_proof(public_set, name, objective):
    X, y, binner = public_set(name)
    assert (
        lp.LPScorecard(binner=binner, objective=objective, step=None).fit(X, y).result_.gap < 1e-7
    )
