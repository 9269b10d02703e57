"""Lines and ratios are found where they are, and are then parts of the card like any other."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import lpscore as lp
from lpscore import rules
from tests.planted import paired_book

PAIRED = {"interactions": 4, "ratios": 3}


def fit(X, y, sample_weight=None, **settings):
    return lp.LPScorecard(**PAIRED | settings).fit(X, y, sample_weight)


def terms(card):
    """The kind and the columns of each characteristic that reads two."""
    pairs = (c.bins for c in card.characteristics if len(c.bins.parts) > 1)
    return [(own.kind, *sorted(part.name for part in own.parts)) for own in pairs]


@pytest.fixture(scope="module")
def book():
    return paired_book(6000)


@pytest.fixture(scope="module")
def model(book):
    return fit(*book)


def test_a_planted_line_and_ratio_are_found(model):
    card = model.card_
    assert set(terms(card)) == {("derived", "debt", "income"), ("line", "used", "years")}
    assert card.names[-1] == "used from 0.6 and years under 4"
    # It was planted as 1.5 in log-odds, which is 43 points.
    assert card[card.names[-1]].points == (0, pytest.approx(-43, abs=8))
    X, y = paired_book(20_000, seed=1)
    additive = lp.LPScorecard().fit(*paired_book(6000))
    assert lp.evaluate(card, X, y).gini > lp.evaluate(additive, X, y).gini + 0.03


def test_points_are_fitted_together_as_logistic_regression_would(book):
    card = fit(*book, step=None).card_
    flags = pd.get_dummies(card.points(book[0]).astype(str))
    free = LogisticRegression(max_iter=1000).fit(flags, book[1]).decision_function(flags)
    assert np.corrcoef(free, card.score(book[0]))[0, 1] < -0.995


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_added_to_an_additive_book(seed):
    X, _ = paired_book(4000, seed)
    rng = np.random.default_rng(seed)
    X["area"] = rng.integers(400, size=len(X)).astype(str)
    y = rng.random(len(X)) < expit(2 * X.used**2 + (X.years < 2) - 0.5 * np.log(X.income) + 2.5)
    assert fit(X, y).card_ == lp.LPScorecard().fit(X, y).card_


def test_row_order_and_copies_change_nothing(book, model):
    X, y = book
    assert fit(X[::-1], y[::-1]).card_ == model.card_
    copies = np.arange(len(y)) % 3
    rows = X.index.repeat(copies)
    assert fit(X, y, copies, weights="frequency").card_ == fit(X.loc[rows], y[rows]).card_


def test_the_size_of_sampling_weights_is_no_evidence(book, model):
    heavy = fit(*book, np.full(len(book[1]), 50.0)).card_
    assert heavy.score(book[0]).equals(model.card_.score(book[0]))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"interactions": 0}, {"derived"}),
        ({"ratios": 0, "interactions": 1}, {"line"}),
        ({"pairs": ["used", "YEARS", "housing"], "ratios": 0}, {"line"}),
        ({"pairs": [("debt", "income"), ("used", "housing")]}, {"derived"}),
        ({"pairs": []}, set()),
    ],
)
def test_the_user_limits_what_is_paired(book, settings, expected):
    found = terms(fit(*book, **settings).card_)
    assert {kind for kind, *_ in found} == expected
    assert len(found) <= 1 or "interactions" in settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"interactions": -1}, "interactions"),
        ({"ratios": 1.5}, "ratios"),
        ({"pairs": "used"}, "pairs must be a list"),
        ({"pairs": ["used", "yeers"]}, "yeers"),
    ],
)
def test_bad_settings_are_named(book, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(*book, **settings)


def test_a_forbidden_column_is_in_no_term(book):
    card = fit(*book, rules=[rules.forbid("years", "debt")]).card_
    assert not {"years", "debt"} & set(card.columns)


def test_caps_and_the_step_count_terms(book):
    listed = [rules.max_characteristics(3), rules.max_total_attributes(9), rules.span(40)]
    card = fit(*book, step=5, rules=listed).card_
    assert terms(card)
    assert len(card.names) <= 3
    assert card.n_attributes <= 9
    assert all(np.ptp(c.points) <= 40 for c in card.characteristics)
    assert (card.table().points % 5 == 0).all()


@pytest.mark.parametrize(
    "settings", [{}, {"size": "full", "step": 5, "time_limit": 1}, {"scale": "fit"}]
)
def test_a_budget_pays_once_for_each_column_that_is_read(book, settings):
    costs = {"debt": 3, "income": 3, "used": 2, "years": 2, "housing": 1}
    listed = [rules.budget(costs, 7), rules.require("debt"), rules.points_range(-40, 40)]
    card = fit(*book, rules=listed, **settings).card_
    assert sum(costs[name] for name in card.columns) == 7
    assert terms(card)


def test_limits_on_columns_count_each_once(book, model):
    listed = [rules.at_most(1, ["used"]), rules.needs("used", "housing")]
    listed += [rules.budget({"used": 2, "years": 3}, 5), rules.at_most(1, ["used", "years"])]
    assert lp.check_rules(model.card_, listed, *book).holds.tolist() == [True, True, True, False]
    assert fit(*book, rules=listed[:3]).card_ == model.card_


def test_a_card_with_terms_is_a_start_and_has_intervals(book, model):
    X, y = book
    assert not terms(lp.LPScorecard(start=model.card_).fit(X, y).card_)
    line = lp.bootstrap_points(model, X, y, repeats=5, verbose=False).iloc[-1]
    assert line.used == 1
    assert -60 < line.low < line.high < -25
    assert model.card_.with_points(line.characteristic, "yes", -7).table().points.iloc[-1] == -7


def test_a_hazard_may_pair_its_period(book):
    X, y = book
    card = lp.fit_survival(X, X.index % 4 + 1, y, model=lp.LPScorecard(**PAIRED))
    hazards = [card.probability(X[:5].assign(**{"period on book": at})) for at in (1, 2)]
    expected = 1 - (1 - hazards[0]) * (1 - hazards[1])
    assert lp.default_probability(card, X[:5], 2).tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    ("rule", "column", "way"),
    [
        (rules.increasing, "income", 1),
        (rules.increasing, "debt", 1),
        (rules.decreasing, "years", -1),
        (rules.decreasing, "used", -1),
    ],
)
def test_a_shape_holds_for_the_total_score(book, rule, column, way):
    """Also where it goes against the data."""
    card, X = fit(*book, rules=[rule(column)]).card_, book[0][:300]
    values = np.unique([0, *np.nanquantile(book[0][column], np.linspace(0, 1, 30))])
    scores = [card.score(X.assign(**{column: value})) for value in values]
    assert (way * np.diff(scores, axis=0) >= 0).all()
    assert terms(card)


def test_check_rules_sees_a_shape_that_a_term_breaks(book, model):
    listed = [rules.decreasing("years"), rules.increasing("years"), rules.forbid("years")]
    assert lp.check_rules(model.card_, listed, *book).holds.tolist() == [False, True, False]


def test_the_card_is_saved_and_its_bins_can_be_given(book, model, tmp_path):
    model.card_.save(tmp_path / "card.json")
    assert lp.Scorecard.load(tmp_path / "card.json") == model.card_
    binner = lp.OptimalBinner(given=[c.bins for c in model.card_.characteristics])
    assert terms(lp.LPScorecard(binner=binner).fit(*book).card_) == terms(model.card_)
    assert terms(fit(*book, binner=binner).card_) == terms(model.card_)


def test_a_given_line_may_go_against_its_own_bad_rate(book, model):
    line = model.card_.characteristics[-1].bins
    # Heavy users are risky, and those under 9 years a little less so.
    other = replace(
        line, name="other", chosen=((1,), (0,)), second=replace(line.second, edges=(9,))
    )
    X = book[0][["used", "years"]]
    y = np.random.default_rng(0).random(len(X)) < expit(
        (X.used >= 0.6) * (3 - 1.5 * (X.years < 9)) - 3
    )
    binner = lp.OptimalBinner(given=[other], fixed={"used": [0.6], "years": []})
    card = lp.LPScorecard(binner=binner, size="full").fit(X, y).card_
    table = card.table().query("characteristic == 'other'")
    assert table.bad_rate.is_monotonic_increasing
    assert table.points.iloc[1] > 20


def test_terms_give_reasons_and_are_monitored(book, model):
    X, card = book[0], model.card_
    row = X[(X.used > 0.9) & (X.years < 2) & (X.debt < X.income / 10)][:1]
    assert card.reasons(row, 1).iloc[0, 0] == card.names[-1]
    alerts = lp.stability(card, X, X.assign(debt=3 * X.debt)).alert
    assert alerts["debt / income"]
    assert not alerts[card.names[-1]]


def test_the_review_says_when_pairs_are_left_unused(book, model):
    X, y = book
    additive = lp.LPScorecard().fit(X, y)
    assert "interactions=12" in str(lp.review(additive, {"train": (X, y)}).message.tolist())
    assert "interactions=12" not in str(lp.review(model, {"train": (X, y)}).message.tolist())
    y = np.random.default_rng(0).random(len(X)) < additive.card_.probability(X)
    assert "interactions=12" not in str(lp.review(additive, {"train": (X, y)}).message.tolist())


def test_each_fold_searches_its_own_rows(book, monkeypatch):
    from lpscore.estimators import paired

    sizes, search = [], paired.search
    monkeypatch.setattr(
        paired,
        "search",
        lambda draw, *rest: sizes.append(draw.weights.sum()) or search(draw, *rest),
    )
    lp.validate(lp.LPScorecard(**PAIRED), *book, cv=3)
    assert sizes.count(4000) == 3


def test_a_sweep_can_turn_the_search_on(book):
    table = lp.sweep(lp.LPScorecard(), *book, grid={"ratios": [0, 1]}, cv=2, verbose=False)
    assert table.gini[1] > table.gini[0] + 0.01


def test_near_best_judges_the_terms_that_each_fold_finds(book):
    model = lp.LPScorecard(**PAIRED)
    table = lp.near_best(model, *book, count=2, within=0.1, cv=3, verbose=False)
    swept = lp.sweep(model, *book, grid={"step": [1]}, cv=3, verbose=False)
    assert table.gini[0] == pytest.approx(swept.gini[0], abs=0.005)


def test_a_stated_ratio_has_an_attribute_for_each_case(book, tmp_path):
    X, y = book
    X = X.assign(debt=X.debt.mask(X.index % 11 == 0, -9), income=X.income.mask(X.index % 7 == 0, 0))
    binner = lp.OptimalBinner(derived={"dti": ("debt", "/", "Income")}, special={"debt": [-9]})
    listed = [rules.require("dti"), rules.decreasing("dti")]
    card = lp.LPScorecard(binner=binner, rules=listed).fit(X, y).card_
    counts = card.table().query("characteristic == 'dti'").set_index("attribute")["count"]
    is_coded = X.debt == -9
    assert counts["special code"] == is_coded.sum()
    assert counts["divisor of 0 or less"] == (~is_coded & (X.income == 0)).sum()
    assert counts["missing"] == (~is_coded & X.income.isna()).sum()
    lp.BinEditor(X, y, binner=binner.set_params(fixed={"dti": [0.4, 1.25]})).save(
        tmp_path / "bins.json", all_columns=True
    )
    again = lp.OptimalBinner(given=lp.load_bins(tmp_path / "bins.json")).fit(X, y)
    top = again.table("dti").set_index("attribute")["count"]["[1.25, inf)"]
    assert top == ((X.debt / X.income >= 1.25) & (X.income > 0)).sum()


def test_a_stated_ratio_bins_as_the_same_numbers_do(book):
    X, y = book[0].dropna(), book[1][book[0].notna().all(axis=1)]
    stated = lp.OptimalBinner(derived={"dti": ("debt", "/", "income")})
    plain = X.assign(dti=X.debt / X.income)
    own, expected = stated.fit(X, y).table("dti"), lp.OptimalBinner().fit(plain, y).table("dti")
    assert own["count"][own["count"] > 0].tolist() == expected["count"].tolist()
    screened = lp.screen(X, y, binner=stated)
    assert screened.iv["dti"] == pytest.approx(lp.screen(plain, y).iv["dti"], rel=0.02)


@pytest.mark.parametrize(
    ("derived", "message"),
    [
        ({"x": ("debt", "*", "income")}, "with /, - or \\+"),
        ({"x": ("debt", "/", "housing")}, "'housing', which must hold amounts"),
        ({"x": ("debt", "/", "incme")}, "incme"),
        ({"x": ("debt", "/", "debt")}, "two different columns"),
        ({"Debt": ("debt", "/", "income")}, "there is one already"),
    ],
)
def test_a_bad_formula_is_named(book, derived, message):
    with pytest.raises(ValueError, match=message):
        lp.OptimalBinner(derived=derived).fit(*book)


def test_the_command_line_finds_the_same_card(book, model, run):
    book[0].assign(bad=book[1]).to_csv("book.csv", index=False)
    status, _ = run("fit book.csv --target bad --interactions 4 --ratios 3 --out card.json")
    assert status == 0
    assert lp.Scorecard.load("card.json").characteristics == model.card_.characteristics
