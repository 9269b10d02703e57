"""Sampling weights restore the population, and their size adds no evidence."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import norm

import lpscore as lp
from lpscore import rules
from tests.plain import hinge_lp, indicators, margin_hinges, random_book


@pytest.fixture(scope="module")
def population():
    return lp.datasets.make_loans(30_000, seed=2)


@pytest.fixture(scope="module")
def undersample(population):
    X, y = population
    few, weights = lp.draw_sample(X, {0: 0.05, 1: 0.5}, strata=y)
    return few, y[few.index], weights


def printed(card):
    return card.base, [(c.bins, c.points, c.unseen) for c in card.characteristics]


@pytest.mark.parametrize("model", [lp.LPScorecard(), lp.LogisticScorecard(), lp.LinearScorecard()])
@pytest.mark.parametrize("factor", [1e-6, 0.37, 1000])
def test_the_size_of_the_weights_changes_nothing(loans, model, factor):
    weights = np.random.default_rng(0).lognormal(size=4000)
    cards = [model.fit(*loans, own).card_ for own in (weights, weights * factor)]
    assert printed(cards[0]) == printed(cards[1])
    assert cards[0].scale.offset == pytest.approx(cards[1].scale.offset)
    assert printed(model.fit(*loans, np.full(4000, factor)).card_) == printed(
        model.fit(*loans).card_
    )
    intervals = [lp.evaluate(cards[0], *loans, w).summary() for w in (weights, weights * factor)]
    pd.testing.assert_frame_equal(*intervals, rtol=1e-6)


def test_an_outsized_weight_is_pointed_out(loans):
    weights = np.where(loans[1].index == loans[1].idxmax(), 100, 1)
    with pytest.warns(UserWarning, match=f"the {loans[1].sum()} bads prove only as much as"):
        lp.LPScorecard().fit(*loans, weights)


def test_weight_zero_is_no_row(loans):
    (X, y), weights = loans, np.arange(4000) % 4 * 2.5
    kept = weights > 0
    fit = lp.LPScorecard().fit
    assert fit(X, y, weights).card_ == fit(X[kept], y[kept], weights[kept]).card_


@pytest.mark.parametrize(
    "model",
    [
        lp.LPScorecard(),
        lp.LPScorecard(scale="fit", rules=[rules.points_range(-9, 9)]),
        lp.LPScorecard(objective=lp.Margin(bad_cost="balanced")),
        lp.LogisticScorecard(),
        lp.LogisticScorecard(rules=[]),
        lp.LinearScorecard(),
    ],
    ids=range(6),
)
def test_an_undersample_ranks_as_unweighted_and_predicts_the_population(
    population, undersample, model
):
    X, y, weights = undersample
    plain, card = model.fit(X, y).card_, model.fit(X, y, weights).card_
    assert lp.evaluate(card, *population).gini > lp.evaluate(plain, *population).gini - 0.01
    assert card.probability(population[0]).mean() == pytest.approx(population[1].mean(), rel=0.1)
    counts = card.table().groupby("characteristic")[["count", "bads"]].sum()
    assert np.allclose(counts, [30_000, population[1].sum()])


def test_the_textbook_lp_is_that_of_the_population():
    X, y, weights = random_book(3, weighted=True)
    weights = weights * np.where(y, 3, 1)
    model = lp.LPScorecard(binner="passthrough", objective=lp.Margin(), step=None, penalty=0)
    scores = model.fit(X, y, weights).card_.score(X)
    errors = weights @ np.maximum(np.where(y, scores - 80, 100 - scores), 0)
    assert errors == pytest.approx(hinge_lp(indicators(X), margin_hinges(y, weights)), rel=1e-7)


def test_rules_and_limits_on_bins_speak_of_the_population(undersample):
    X, y, weights = undersample
    listed = [rules.approve(0.9, 540), rules.mean_score_gap("region", "north", "south", 0.2)]
    binner = lp.OptimalBinner(min_share=0.1, min_rate_gap=0.02)
    model = lp.LPScorecard(binner=binner, rules=listed).fit(X, y, weights)
    scores = model.card_.score(X)
    assert 0.9 <= np.average(scores >= 540, weights=weights) < 0.92
    means = [np.average(scores, weights=weights * (X.region == own)) for own in ("north", "south")]
    assert abs(means[0] - means[1]) <= 0.2 + 1e-6
    table = model.binner_.table("utilisation")
    assert table.share.min() >= 0.1
    assert table.bad_rate.diff().abs().min() >= 0.02
    equal = lp.EqualSizeBinner(bins=5).fit(X, y, weights).table("utilisation")
    assert equal.share.to_numpy() == pytest.approx(0.2, abs=0.02)


def test_standard_errors_are_the_sandwich(loans):
    X, y = loans[0][["age", "housing"]], loans[1].to_numpy()
    weights = np.random.default_rng(0).lognormal(size=4000) * np.where(y, 1, 20)
    model = lp.LinearScorecard(step=None).fit(X, y, weights)
    for own in (y == 0, y == 1):
        weights[own] *= weights[own].sum() / (weights[own] ** 2).sum()
    columns = model.binner_.columns_.values()
    blocks = [
        np.delete(np.eye(c.bins.size)[c.bins.assign(X)], c.counts.argmax(), 1) for c in columns
    ]
    reference = sm.WLS(100 - 100 * y, sm.add_constant(np.hstack(blocks)), weights).fit(
        cov_type="HC0"
    )
    assert model.summary_.coefficient.to_numpy() == pytest.approx(reference.params)
    assert model.summary_.std_error.to_numpy() == pytest.approx(reference.bse, rel=1e-6)


def test_logistic_errors_on_an_undersample_are_those_of_its_rows(undersample):
    X, y, weights = undersample
    plain, weighted = (lp.LogisticScorecard().fit(X, y, own).summary_ for own in (None, weights))
    pd.testing.assert_frame_equal(plain[1:], weighted[1:])
    shift = np.log(weights[y == 1].mean() / weights[y == 0].mean())
    assert weighted.coefficient.iloc[0] == pytest.approx(plain.coefficient.iloc[0] + shift)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["undersample", "amounts"])
def test_intervals_and_tests_keep_their_levels(kind):
    rng, y = np.random.default_rng(0), np.arange(1500) < 500
    # The population's odds of good are 40 to 1, and its scores are their logarithm.
    card = lp.Scorecard(0, [], lp.Scale(0, 1, np.log(2)))
    covered, rejected, alarms = [], [], []
    for _ in range(300):
        scores = rng.normal(size=1500) + np.log(40) + np.where(y, -0.5, 0.5)
        weights = np.where(y, 1, 20) * (rng.lognormal(9, 0.7, 1500) if kind == "amounts" else 1)
        result = lp.evaluate(scores, {"x": scores}, y, weights)
        covered.append(result.auc_interval[0] <= norm.cdf(0.5**0.5) <= result.auc_interval[1])
        rejected.append(type(result)(result.counts, card.scale).bands(4).p_value < 0.05)
        noise = pd.DataFrame({"x": rng.normal(size=3000)})
        steps = lp.Scorecard(0, [lp.Characteristic.numeric("x", [-1, 0, 1], range(4))])
        index = lp.stability(steps, noise[:1500], noise[1500:], weights, weights, limit=0)
        alarms.append(index.alert["x"])
    assert 0.92 <= np.mean(covered) <= 0.98
    assert np.mean(rejected) < 0.08
    assert 0.02 < np.mean(alarms) < 0.09


def test_twenty_rows_that_stand_for_thousands():
    X, y = pd.DataFrame({"x": np.arange(20) // 2}), np.arange(20) % 2
    weights = np.where(y, 100 * (1 + X.x), 3000)
    with pytest.warns(UserWarning, match='too few.*weights="frequency"'):
        card = lp.LPScorecard().fit(X, y, weights).card_
    assert card.probability(X)[0] == pytest.approx(np.average(y, weights=weights), rel=0.05)
    assert not card.names
    for settings in ({"weights": "frequency"}, {"binner": lp.OptimalBinner(weights="frequency")}):
        model = lp.LPScorecard(**settings).fit(X, y, weights)
        assert model.card_.names == ["x"]
        assert np.ptp(lp.evaluate(model, X, y, weights).gini_interval) < 0.1


@pytest.mark.parametrize(
    "call",
    [
        lambda model, X, y, w, **said: lp.validate(model, X, y, w, cv="holdout", **said).interval,
        lambda model, X, y, w, **said: lp.compare({"a": model}, X, y, w, cv=2, **said).iloc[0, 1:3],
        lambda model, X, y, w, **said: lp.sweep(model, X, y, {}, w, cv=2, **said).iloc[0, 5:7],
        lambda model, X, y, w, **said: lp.bootstrap_points(model, X, y, w, repeats=9, **said).iloc[
            0, 3:5
        ],
        lambda model, X, y, w, **said: lp.performance_by_period(
            model.fit(X, y), X, y, None, w, **said
        ).iloc[0, 2:4],
        lambda model, X, y, w, **said: lp.diff(
            model.fit(X, y).card_, model.fit(X[:500], y[:500]).card_, X, y, w, **said
        ).gini[["low", "high"]],
        lambda model, X, y, w, **said: (0, lp.screen(X, y, w, **said).noise_iv.max()),
    ],
)
def test_every_function_takes_either_meaning(loans, call):
    X, y, weights = loans[0][["utilisation", "age"]], loans[1], np.full(4000, 100)
    model = lp.LPScorecard(binner=lp.OptimalBinner(fixed={"utilisation": [0.5]}), step=None)
    plain, sampling = (np.ptp(call(model, X, y, own)) for own in (None, weights))
    assert sampling == pytest.approx(plain)
    assert np.ptp(call(model, X, y, weights, weights="frequency")) < plain / 3
    with pytest.raises(ValueError, match="sample_weight"):
        call(model, X, y, None, weights=weights)


@pytest.mark.parametrize("method", ["fuzzy", "hard_cutoff", "parcelling"])
def test_inferred_rejects_count_once(loans, method, tmp_path):
    X, y = loans
    card = lp.infer_rejects(lp.LPScorecard(), X[:2000], y[:2000], X[2000:], method=method).card
    assert np.allclose(card.table().groupby("characteristic")["count"].sum(), 4000)
    assert "effective_goods" not in card.history["data"]
    card.save(tmp_path / "card.json")
    assert method.replace("_", " ") in lp.Scorecard.load(tmp_path / "card.json").history["inferred"]


def test_survival_and_segments_follow():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 3)), columns=list("abc")).assign(g=np.arange(1500) % 2)
    periods, y = rng.integers(1, 7, 1500), rng.random(1500) < expit(X.a - 1)
    for fit in (
        lambda weights: lp.fit_survival(X, periods, y, weights),
        lambda weights: lp.fit_segments(lp.LPScorecard(), X, y, "g", weights),
    ):
        assert printed(fit(np.full(1500, 500))) == printed(fit(None))
