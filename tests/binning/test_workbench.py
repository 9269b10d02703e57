"""Further limits, other binners, editing, screening and crossing."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.pipeline import make_pipeline
from statsmodels.stats.outliers_influence import variance_inflation_factor

import lpscore as lp


def test_edges_on_a_grid_kept_edges_and_shares(loans):
    binner = lp.OptimalBinner(
        grid={"income": 5000, "utilisation": 0.05},
        keep={"age": [33.5]},
        max_share={"amount": 0.3},
        trend={"amount": "free"},
        max_spread={"debt_to_income": 0.05},
        candidates={"debt_to_income": 20},
    )
    card = lp.LPScorecard(binner=binner, step=10).fit(*loans).card_
    binner.fit(*loans)
    assert all(edge % 5000 == 0 for edge in binner["income"].bins.edges)
    assert all(edge == round(edge * 20) / 20 for edge in binner["utilisation"].bins.edges)
    assert 33.5 in card["age"].bins.edges
    assert binner["amount"].shares.max() <= 0.3
    assert binner["debt_to_income"].bins.size > 2
    assert np.ptp(binner["debt_to_income"].shares) <= 0.05


def test_ordered_categories_and_merged_missing_values(loans):
    order = ["own", "mortgage", "with parents", "rent"]
    binner = lp.OptimalBinner(order={"housing": order}, merge_missing=True).fit(*loans)
    places = [binner["housing"].bins.locate(value) for value in order]
    assert places == sorted(places)
    assert sum(label.endswith(") or missing") for label in binner["income"].bins.labels()) == 1
    assert binner["income"].counts.sum() == len(loans[1])


def test_the_same_trend_in_every_period(loans):
    X, y = loans
    X = X.assign(quarter=X.applied_on.dt.quarter)
    binner = lp.OptimalBinner(period="quarter", trend="monotone").fit(X, y)
    rates = y.groupby([X.quarter, binner["utilisation"].bins.assign(X)]).mean().unstack()
    assert rates.shape[1] > 2
    assert (rates.diff(axis=1).fillna(0) >= 0).all(axis=None)
    assert "quarter" in binner.dropped_


def test_one_budget_of_bins_is_spent_best(loans):
    X, y = loans[0][["age", "utilisation", "enquiries"]], loans[1]

    def iv(**limits):
        return lp.OptimalBinner(trend="monotone", **limits).fit(X, y).summary().iv.sum()

    splits = [
        k for k in itertools.product(range(1, 8), repeat=3) if sum(n for n in k if n > 1) == 7
    ]
    assert iv(total_bins=7) == pytest.approx(
        max(iv(max_bins=dict(zip(X, k, strict=True))) for k in splits)
    )


def test_the_customary_binners(loans):
    table = lp.ChiMergeBinner().fit(*loans).table("utilisation")[["goods", "bads"]].to_numpy()
    assert all(
        chi2_contingency(table[k : k + 2], False).pvalue < 0.05 for k in range(len(table) - 1)
    )
    assert lp.EqualSizeBinner(bins=5).fit(*loans)["utilisation"].shares == pytest.approx(
        0.2, abs=0.01
    )
    widths = np.diff(lp.EqualWidthBinner(bins=5).fit(*loans)["age"].bins.edges)
    assert widths == pytest.approx(np.ptp(loans[0].age) / 5, rel=0.05)


@pytest.mark.parametrize(
    "binner", [lp.ChiMergeBinner(), lp.EqualSizeBinner(), lp.EqualWidthBinner()]
)
@pytest.mark.parametrize("model", [lp.LPScorecard, lp.LogisticScorecard, lp.LinearScorecard])
def test_every_binner_serves_every_estimator(loans, binner, model):
    assert lp.evaluate(model(binner=binner).fit(*loans), *loans).gini > 0.5


def test_alternatives_show_what_overfits(loans):
    table = lp.BinEditor(*loans).alternatives("amount")
    by_shape = table.iv.unstack(0)
    assert (by_shape["free"] >= by_shape["two turns"] - 1e-12).all()
    assert table.iv_out["free", 12] < table.iv["free", 12] / 2


def test_edits_are_shown_saved_and_obeyed(loans, tmp_path):
    X, y = loans
    editor = lp.BinEditor(X, y)
    editor.set_edges("income", [20_000, 30_000, 40_000])
    editor.split("income", 60_000)
    editor.move_edge("income", 20_000, 22_000)
    editor.merge("income", lp.MISSING, 0)
    table = editor.merge("income", 25_000, 35_000)
    assert table.attribute.tolist() == [
        "[-inf, 22000) or missing",
        "[22000, 40000)",
        "[40000, 60000)",
        "[60000, inf)",
    ]
    assert table["count"][1] == X.income.between(22_000, 39_999).sum()
    assert "boat, car" in editor.regroup("purpose", ["car", "boat"]).attribute.tolist()
    editor.save(tmp_path / "bins.json")
    for binner in (editor.binner, lp.OptimalBinner(given=lp.load_bins(tmp_path / "bins.json"))):
        card = lp.LPScorecard(binner=binner, step=10).fit(X, y).card_
        assert [card[name].bins for name in ("income", "purpose")] == [
            editor.bins("income"),
            editor.bins("purpose"),
        ]


def test_screening(loans):
    X, y = loans
    X = X.assign(
        in_collections=y * (np.arange(len(y)) % 2),
        noise=np.random.default_rng(0).normal(size=len(y)),
    )
    table = lp.screen(X, y)
    assert table.note.str.contains("leak").tolist() == [
        name == "in_collections" for name in table.index
    ]
    assert table.label["in_collections"] == "suspicious"
    assert table.iv["noise"] < 3 * table.noise_iv["noise"] < table.iv["age"]
    assert table.missing["income"] == X.income.isna().mean()
    woe = lp.OptimalBinner().set_output(transform="pandas").fit_transform(X, y).assign(one=1)
    assert table.vif["age"] == pytest.approx(variance_inflation_factor(woe.to_numpy(), 0), rel=1e-4)
    card = make_pipeline(lp.IVSelector(low=0.1, high=1), lp.LPScorecard()).fit(X, y)[-1].card_
    assert set(card.names) == set(table.index[table.iv_out.fillna(table.iv).between(0.1, 1)])


def test_the_selector_does_not_take_many_categories_of_noise_for_information():
    X, y = lp.datasets.make_loans(3000)
    noise = np.random.default_rng(0).choice([f"branch {n}" for n in range(80)], len(X))
    X = X[["housing", "age"]].assign(branch=noise)
    assert lp.screen(X, y).iv["branch"] > 0.1
    assert list(lp.IVSelector().fit(X, y).get_feature_names_out()) == ["housing", "age"]


def test_a_planted_interaction_is_found_and_fitted(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=8000),
            "b": rng.choice(["u", "v"], 8000),
            "c": rng.normal(size=8000),
            "d": rng.normal(size=8000),
        }
    )
    y = rng.random(8000) < np.where((X.a > 0) == (X.b == "u"), 0.3, 0.1)
    pairs = lp.rank_interactions(X, y)
    assert {pairs["first"][0], pairs.second[0]} == {"a", "b"}
    assert pairs.p_value[0] < 1e-9 < 0.01 < pairs.p_value[1]
    model = lp.LPScorecard(binner=lp.OptimalBinner(crosses=[("a", "b")]))
    card = model.fit(X, y).card_
    assert lp.evaluate(card, X, y).gini > 0.28
    card.save(tmp_path / "card.json")
    assert lp.Scorecard.load(tmp_path / "card.json") == card
    assert "b" not in model.set_params(rules=[lp.rules.forbid("b")]).fit(X, y).card_.columns


@pytest.mark.parametrize("spread", [0, 0.6])
def test_many_categories_are_judged_on_other_rows(spread):
    """Against the IV that the same groups have on a fresh sample."""
    rng = np.random.default_rng(0)
    shares, effects = rng.lognormal(0, 1.3, 800), rng.normal(0, spread, 800)
    area = rng.choice(800, 54_000, p=shares / shares.sum())
    X, y = (
        pd.DataFrame({"area": area}).map("a{}".format),
        rng.logistic(size=54_000) < effects[area] - 1.8,
    )
    train, fresh = slice(27_000), slice(27_000, None)
    woe = lp.OptimalBinner().fit(X[train], y[train]).transform(X[fresh])[:, 0]
    truth = woe[~y[fresh]].mean() - woe[y[fresh]].mean()
    screened = lp.screen(X[train], y[train]).loc["area"]
    assert screened.iv > truth + 0.1
    assert screened.iv_out == pytest.approx(truth, abs=0.04)
    assert (screened.label == "useless") == (spread == 0)
    alternatives = lp.BinEditor(X[train], y[train]).alternatives("area")
    assert alternatives.iv_out.max() == pytest.approx(truth, abs=0.04)


def test_screen_says_which_codes_were_found(loans):
    assert lp.screen(*loans).note["months_since_arrears"] == "taken for special codes: -8, -7"
