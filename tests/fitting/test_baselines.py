import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import lpscore as lp
from lpscore import rules
from tests.plain import points_of, random_book

COLUMNS = ["age", "income", "housing", "region", "utilisation", "enquiries"]


def assert_same_statistics(summary, reference):
    expected = np.column_stack(
        [
            reference.params,
            reference.bse,
            reference.tvalues,
            reference.pvalues,
            reference.conf_int(),
        ]
    )
    np.testing.assert_allclose(summary, expected, rtol=1e-5, atol=1e-9)


def indicator_design(model, X):
    blocks = [
        np.delete(np.eye(c.bins.size)[c.bins.assign(X)], c.counts.argmax(), 1)
        for c in model.binner_.columns_.values()
    ]
    return sm.add_constant(np.hstack(blocks))


@pytest.mark.parametrize("features", ["woe", "indicators"])
def test_logistic_equals_statsmodels(loans, features):
    X, y, weights = loans[0][COLUMNS], loans[1].to_numpy(), 1 + np.arange(4000) % 3
    model = lp.LogisticScorecard(
        binner=lp.OptimalBinner(min_bads=5), features=features, step=None, weights="frequency"
    ).fit(X, y, weights)
    design = (
        sm.add_constant(model.binner_.transform(X))
        if features == "woe"
        else indicator_design(model, X)
    )
    reference = sm.GLM(y, design, sm.families.Binomial(), freq_weights=weights).fit(tol=1e-12)
    assert_same_statistics(model.summary_, reference)
    assert model.card_.probability(X).to_numpy() == pytest.approx(
        reference.predict(design), rel=1e-6
    )


def test_least_squares_equals_statsmodels(loans):
    X, y = loans[0][COLUMNS], loans[1].to_numpy()
    model = lp.LinearScorecard(step=None).fit(X, y)
    reference = sm.OLS(100 - 100 * y, indicator_design(model, X)).fit()
    assert_same_statistics(model.summary_, reference)
    assert model.r_squared_ == pytest.approx(reference.rsquared)
    assert model.residuals(X, y).to_numpy() == pytest.approx(reference.resid, abs=1e-6)


@pytest.mark.parametrize("selection", ["forward", "backward", "both"])
@pytest.mark.parametrize("model", [lp.LogisticScorecard, lp.LinearScorecard])
def test_stepwise_keeps_the_signal_and_drops_copies_and_noise(loans, selection, model):
    X = loans[0][["utilisation", "age", "region"]].assign(copy=loans[0].age)
    fitted = model(selection=selection, significance=0.001).fit(X, loans[1])
    assert sorted(fitted.card_.names) in (["age", "utilisation"], ["copy", "utilisation"])
    assert len(fitted.steps_) == 2


def test_separation_is_reported():
    X, y, _ = random_book(1, separable=True)
    with pytest.warns(UserWarning, match="separate goods from bads"):
        model = lp.LogisticScorecard(binner="passthrough", features="indicators").fit(X, y)
    assert model.separated_
    assert model.summary_.std_error.isna().all()
    assert lp.evaluate(model, X, y).auc > 0.99


@pytest.mark.parametrize(
    ("model", "settings"),
    [(lp.LogisticScorecard, {"features": "indicators"}), (lp.LinearScorecard, {})],
)
def test_baselines_under_rules(model, settings):
    X, y, _ = random_book(4, rows=400)
    plain = model(binner="passthrough", step=None, **settings).fit(X, y).card_
    pd.testing.assert_series_equal(
        model(binner="passthrough", step=None, rules=[]).fit(X, y).card_.score(X),
        plain.score(X),
        atol=1e-3,
    )
    card = (
        model(
            binner="passthrough",
            step=5,
            rules=[rules.increasing("c1"), rules.span(20), rules.max_characteristics(2)],
        )
        .fit(X, y)
        .card_
    )
    assert (np.diff(points_of(card, "c1", range(4))) >= 0).all()
    assert max(np.ptp(c.points) for c in card.characteristics) <= 20
    assert len(card.names) <= 2
