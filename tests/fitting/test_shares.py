"""A card for a share, against statsmodels, scikit-learn and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import lpscore as lp
from lpscore import rules
from tests import engines
from tests.planted import paired_book


def losses(rows, seed=0):
    X, rng = paired_book(rows, seed)[0], np.random.default_rng(seed + 1)
    mean = expit(X.used - 0.1 * X.years + 0.5 * (X.housing == "rent"))
    return X, pd.Series(rng.beta(2 * mean, 2 * (1 - mean)).round(2), name="lost")


@pytest.fixture(scope="module")
def book():
    return losses(3000)


@pytest.fixture(scope="module")
def model(book):
    return lp.ShareScorecard().fit(*book)


class _Squeezed(lp.ShareScorecard):
    """scikit-learn's outcomes have any range, so they are mapped into 0 to 1 and back."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(
            X, y if y is None else expit(np.asarray(y).real.astype(float) / 4), sample_weight
        )

    def predict(self, X):
        shares = super().predict(X)
        return 4 * np.log(shares / (1 - shares))


@parametrize_with_checks([_Squeezed(weights="frequency")])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_agrees_with_a_fractional_logit(book):
    X, y = book[0][["years", "housing"]], book[1]
    model = lp.ShareScorecard(binner="passthrough", step=None, penalty=0).fit(X, y)
    flags = sm.add_constant(pd.get_dummies(X.astype(str), drop_first=True, dtype=float))
    expected = sm.GLM(y, flags, sm.families.Binomial()).fit().predict(flags)
    assert model.predict(X) == pytest.approx(expected.to_numpy(), abs=0.01)


def test_it_keeps_what_bears_on_the_share_and_prints_means(book, model):
    (X, y), card = book, model.card_
    assert set(card.names) == {"used", "years", "housing"}
    table = card.table().query("characteristic == 'housing'")
    by_points = y.groupby(card.points(X).housing)
    assert table.mean_share.tolist() == pytest.approx(by_points.mean()[table.points].tolist())
    assert table["count"].tolist() == pytest.approx(by_points.size()[table.points].tolist())
    assert "bad" not in repr(card) + card._repr_html_()
    assert model.predict(X).mean() == pytest.approx(y.mean(), abs=0.002)


def test_measures_agree_with_scikit_learn_and_scipy(model):
    X, y = losses(2000, seed=5)
    copies, expected = np.arange(len(y)) % 3, model.predict(X)
    own = lp.evaluate_shares(model, X, y, copies)
    assert own.r_squared == pytest.approx(r2_score(y, expected, sample_weight=copies))
    assert own.mean_error == pytest.approx(mean_absolute_error(y, expected, sample_weight=copies))
    ranks = spearmanr(y.repeat(copies), expected.repeat(copies)).statistic
    assert own.rank_correlation == pytest.approx(ranks)
    first = own.bands().iloc[0]
    inside = model.card_.score(X) <= first.highest
    assert first.mean_share == pytest.approx(np.average(y[inside], weights=copies[inside]))


def test_rules_hold(book):
    listed = [rules.max_characteristics(2), rules.span(60), rules.forbid("housing")]
    card = lp.ShareScorecard(step=10, rules=listed).fit(*book).card_
    assert set(card.names) == {"used", "years"}
    assert all(np.ptp(c.points) <= 60 for c in card.characteristics)
    assert (card.score(book[0]) % 10 == 0).all()
    assert lp.check_rules(card, listed, *book).holds.all()


def test_noise_earns_no_points(book):
    with pytest.warns(UserWarning, match="No column earned points"):
        card = lp.ShareScorecard().fit(book[0], book[1].sample(frac=1, random_state=0).values).card_
    assert not card.names


def test_it_finds_a_ratio(book):
    X, y = book
    y = (y + 0.5 * (X.debt / X.income > 0.4)) / 1.5
    assert "debt / income" in lp.ShareScorecard(ratios=2).fit(X, y).card_.names


def test_values_outside_the_range_are_counted(book):
    y = book[1].copy()
    y[:3], y[10:15] = -0.1, 40
    with pytest.raises(lp.DataError, match="3 of its values are under 0 and 5 are over 1"):
        lp.ShareScorecard().fit(book[0], y)


@pytest.mark.parametrize("engine", engines.ALL)
def test_it_is_saved_and_scores_alike_everywhere(book, model, engine, tmp_path):
    model.card_.save(tmp_path / "card.json")
    card, rows = lp.Scorecard.load(tmp_path / "card.json"), book[0][:200]
    assert card == model.card_
    assert engine(card, rows, tmp_path).score.astype(float).tolist() == card.score(rows).tolist()


def test_measures_of_goods_and_bads_point_to_those_of_shares(book, model):
    X, y = book[0], 1 * (book[1] > 0.5)
    for measure in (lp.evaluate, lp.validate, lp.rating_grades, lp.recalibrate, lp.find_segments):
        with pytest.raises(lp.DataError, match="the model is for a share"):
            measure(model, X, y)
    with pytest.raises(lp.DataError, match="do not compare"):
        lp.diff(model, lp.LPScorecard().fit(X, y))


def test_a_handful_of_rows_earns_no_points_however_little_shares_vary():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=3000).round(2)})
    y = 0.5 + 0.05 * X.x + rng.normal(0, 0.05, 3000)
    X.loc[:2, "x"], y[:3] = np.nan, 0.95
    assert lp.ShareScorecard().fit(X, y).predict(X[:1])[0] == pytest.approx(0.5, abs=0.01)


def test_the_command_line_fits_scores_evaluates_and_reports(book, model, run, tmp_path):
    book[0].assign(lost=book[1]).to_csv("book.csv", index=False)
    assert run("fit book.csv --target lost --share --out card.json")[0] == 0
    assert lp.Scorecard.load("card.json").characteristics == model.card_.characteristics
    assert run("score card.json book.csv --out scores.csv")[0] == 0
    assert pd.read_csv("scores.csv").expected_share.values == pytest.approx(model.predict(book[0]))
    assert "r_squared" in run("evaluate card.json book.csv --target lost")[1]
    assert run("report card.json book.csv --target lost --out report.html")[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert "mean share" in page
    assert "bad rate" not in page
