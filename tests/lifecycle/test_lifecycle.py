from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.duration.hazard_regression import PHReg

import lpscore as lp

pytestmark = pytest.mark.filterwarnings("ignore::lpscore.UnseenValueWarning")


def test_outcomes_roll_rates_and_exclusions():
    months = pd.DataFrame({"jan": [0, 30, 90, np.nan], "feb": [0, 60, 0, np.nan]})
    assert lp.define_outcome(months, bad_from=90, good_up_to=29).tolist() == [
        "good",
        "indeterminate",
        "bad",
        "unknown",
    ]
    rolls = lp.roll_rates([0, 30, 30, 90], [0, 0, 90, 120], [30, 90], [1, 3, 1, 2])
    assert rolls.cured.tolist() == [0, 0.75, 0]
    kept, table = lp.exclude(
        months, {"late": lambda f: f.jan > 0, "later": months.feb > 0}, [1, 2, 3, 4]
    )
    assert kept.index.tolist() == [0, 3]
    assert table.to_numpy().tolist() == [[5, 5, 5], [2, 0, 5]]


@pytest.mark.parametrize(
    "settings", [{}, {"replace": True}, {"clusters": "applied_on"}, {"strata": "housing"}]
)
def test_samples_restore_the_population(loans, settings):
    drawn, weights = lp.draw_sample(loans[0], 0.25, **settings)
    assert len(drawn) == pytest.approx(1000, rel=0.1)
    assert weights.sum() == pytest.approx(4000)
    assert drawn.index.is_unique != ("replace" in settings)


def test_a_card_on_undersampled_goods_is_calibrated():
    X, y = lp.datasets.make_loans(30_000)
    drawn, weights = lp.draw_sample(X, {0: 0.2, 1: 1}, strata=y)
    card = lp.LPScorecard().fit(drawn, y[drawn.index], weights).card_
    assert card.probability(X).mean() == pytest.approx(y.mean(), rel=0.05)


@pytest.mark.parametrize("method", ["fuzzy", "hard_cutoff", "parcelling", "reweighting"])
def test_later_columns_never_reach_the_card(loans, method):
    X, y = loans
    X = X.assign(bureau_later=y + np.random.default_rng(0).normal(0, 0.6, len(y)))
    taken = X.utilisation < 0.7
    result = lp.infer_rejects(
        lp.LPScorecard(), X[taken], y[taken], X[~taken], method=method, later=["bureau_later"]
    )
    assert "bureau_later" not in [*result.card.columns, *result.X]
    assert result.weights.sum() == pytest.approx(4000) == result.table["count"]["all"]
    assert result.table.bad_rate["rejects"] > result.table.bad_rate["accepts"]
    with pytest.raises(lp.DataError, match=r"rejects must have.*'age'"):
        lp.infer_rejects(lp.LPScorecard(), X[taken], y[taken], X[~taken].drop(columns="age"))


def test_fuzzy_inference_gives_an_unpenalised_model_back(loans):
    X, y = loans[0][["age", "utilisation"]], loans[1]
    model = lp.LogisticScorecard(
        binner=lp.OptimalBinner(fixed={"age": [30, 45], "utilisation": [0.3, 0.6]}),
        features="indicators",
        step=None,
    )
    card = lp.infer_rejects(model, X[:3000], y[:3000], X[3000:]).card
    assert card.score(X).to_numpy() == pytest.approx(
        model.fit(X[:3000], y[:3000]).card_.score(X).to_numpy()
    )


def test_cutoffs_against_trying_each(card, loans):
    X, y = loans
    scores = card.score(X)
    profits = {
        cutoff: (np.where(y, -0.6, 0.1) * X.amount)[scores >= cutoff].sum()
        for cutoff in scores.unique()
    }
    assert lp.choose_cutoff(card, X, y, gain=0.1 * X.amount, loss=0.6 * X.amount).cutoff == max(
        profits, key=profits.get
    )
    assert lp.choose_cutoff(card, X, y, approval_rate=0.7).cutoff == max(
        c for c in profits if (scores >= c).mean() >= 0.7
    )
    assert lp.choose_cutoff(card, X, y, bad_rate=0.06).cutoff == min(
        c for c in profits if y[scores >= c].mean() <= 0.06
    )
    assert lp.choose_cutoff(card, X, y, recall=0.8).cutoff == min(
        c for c in profits if (scores[y == 1] < c).mean() >= 0.8
    )
    with pytest.raises(lp.DataError, match="The nearest is"):
        lp.choose_cutoff(card, X, y, approval_rate=0.9, recall=0.9)


def test_the_worked_swap():
    X = pd.DataFrame({"old": [1, 1, 1, 1, 0, 0], "new": [1, 1, 0, 0, 1, 1]})
    swap = lp.swap_set(
        "new", "old", X, [0, 1] * 3, [860, 40, 57, 43, 91, 9], old_cutoff=1, new_cutoff=1
    )
    assert swap.table.bad_rate[-2:].tolist() == pytest.approx([0.083, 0.049])
    assert "3.4 percentage points, 41% better" in repr(swap)


@pytest.mark.parametrize(("same", "column"), [("approval_rate", "count"), ("bad_rate", "bad_rate")])
def test_swaps_match_exactly_by_splitting_ties(card, loans, same, column):
    X, y = loans
    swap = lp.swap_set(
        card,
        -X.enquiries,
        X,
        y,
        approval_rate=0.7,
        same=same,
        rates={"age": "age"},
        inferred=X.age < 25,
    )
    assert swap.table[column]["new approvals"] == pytest.approx(swap.table[column]["old approvals"])
    assert swap.table["count"][:4].sum() == pytest.approx(4000)
    assert "tied" in swap.note
    assert lp.swap_set(card, card, X, y, approval_rate=0.7).table["count"][
        "swapped in"
    ] == pytest.approx(0, abs=1e-6)


def test_the_worked_psi_and_empty_bands():
    counts = (253, 302, 204, 134, 72, 26, 8), (177, 262, 285, 158, 88, 25, 6)
    assert (lp.psi(*counts), lp.psi_threshold(*counts)) == pytest.approx(
        (0.06769, 0.02518), abs=1e-5
    )
    assert 5 < lp.psi([500, 0, 0], [0, 500, 0]) < 50


@pytest.mark.parametrize(
    ("name", "value", "attribute"),
    [
        ("income", np.nan, "missing"),
        ("months_since_arrears", -8, "special -8"),
        ("housing", "boat", "(unseen)"),
    ],
)
def test_a_shift_shows_on_its_attribute(card, loans, name, value, attribute):
    recent = lp.datasets.make_loans(3000, seed=7)[0]
    recent.loc[:899, name] = value
    table = lp.stability(card, loans[0], recent)
    assert table.index[table.alert].tolist() == [name]
    assert table.moved_most[name] == attribute
    assert (
        table.points["score"]
        == pytest.approx(card.score(recent).mean() - card.score(loans[0]).mean())
        == table.points[1:].sum()
    )


def test_by_period_and_recalibration(card, loans):
    X, y = lp.datasets.make_loans(8000, seed=7)
    assert lp.stability(card, loans[0], X, period="applied_on").index.levshape[0] == 24
    table = lp.performance_by_period(card, X, y.where(X.applied_on < "2024"), X.applied_on.dt.year)
    assert table.gini["2023"] > 0.5
    assert table.note["2024"] == "needs both goods and bads"
    recalibrated = lp.recalibrate(card, X, y, 1 + y)
    assert recalibrated.characteristics == card.characteristics
    assert np.average(recalibrated.probability(X), weights=1 + y) == pytest.approx(
        np.average(y, weights=1 + y), rel=0.01
    )


def segmented_book(seed, planted, rows=4000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc")).assign(
        channel=rng.choice(["web", "branch"], rows)
    )
    risk = -1.5 + np.where(planted & (X.channel == "web"), X.b - 0.3 * X.a, X.a) + 0.4 * X.c
    return X, rng.random(rows) < expit(risk)


def test_a_split_is_recommended_only_where_it_is_real():
    X, y = segmented_book(0, True)
    best = lp.find_segments(lp.LPScorecard(), X, y, cv=3, from_data=2).iloc[0]
    assert (best.column, best.recommended) == ("channel", True)
    assert not lp.find_segments(
        lp.LPScorecard(), *segmented_book(0, False), cv=3, candidates=["channel"], from_data=1
    ).recommended.any()
    card, web = lp.fit_segments(lp.LPScorecard(), X, y, best.by), X.channel == "web"
    assert card.score(X[web]).equals(lp.LPScorecard().fit(X[web], y[web]).card_.score(X[web]))
    with pytest.raises(lp.DataError, match=r"segment a \[99, inf\) has 0 goods"):
        lp.fit_segments(lp.LPScorecard(), X, y, ("a", [99]))


def test_time_to_default_agrees_with_cox():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (6000, 2)), columns=["a", "b"])
    hazard = 0.012 * np.exp(0.8 * X.a - 0.5 * X.b)
    default, censored = np.ceil(rng.exponential(1 / hazard)), rng.integers(6, 25, 6000)
    durations, defaulted = np.minimum(default, censored), default <= censored
    card = lp.fit_survival(X, durations, defaulted)
    cox = PHReg(durations, X, defaulted, ties="efron").fit().params
    assert [-np.diff(card[name].points)[0] / card.scale.factor for name in X] == pytest.approx(
        cox, abs=0.06
    )
    assert lp.default_probability(card, X, 12).to_numpy() == pytest.approx(
        1 - np.exp(-12 * hazard), abs=0.025
    )


def test_psi_pairs_labelled_counts_by_label():
    assert lp.psi(pd.Series({"a": 90, "b": 10}), pd.Series({"b": 10, "a": 90})) == 0


def test_periods_are_taken_in_the_order_of_time(card, loans):
    X = loans[0]
    periods = lp.stability(card, X, X, period=X.applied_on.dt.strftime("%m/%Y")).index.unique(0)
    assert periods[[0, 1, -1]].tolist() == ["2023-01", "2023-02", "2024-12"]
    # Without a day past the 12th, nothing shows which number is the month.
    with pytest.raises(lp.DataError, match="year first"):
        lp.stability(card, X, X, period=X.applied_on.dt.strftime("03/%m/%Y"))


def test_a_card_that_ranks_backwards_is_not_recalibrated(card, loans):
    with pytest.raises(lp.DataError, match="not safer"):
        lp.recalibrate(card, loans[0], 1 - loans[1])


def test_a_segmented_card_handles_new_segments_and_rules(loans, tmp_path):
    X, y, listed = (
        loans[0][["housing", "age", "utilisation"]],
        loans[1],
        [lp.rules.increasing("age"), lp.rules.max_characteristics(2)],
    )
    card = lp.fit_segments(
        lp.LPScorecard(rules=[*listed, lp.rules.forbid("housing")]),
        X,
        y,
        ("housing", [["own"], ["rent", "with parents", "mortgage"]]),
    )
    card.save(tmp_path / "card.json")
    with lp.allow_unseen(), pytest.warns(lp.UnseenValueWarning):
        moved = lp.Scorecard.load(tmp_path / "card.json").score(X.assign(housing="boat"))
    assert moved.equals(card.score(X.assign(housing="rent")))
    assert lp.check_rules(card, listed, X, y).holds.all()
    name = next(name for name in card.names if name.startswith("age") and "rent" in name)
    assert lp.check_rules(
        card.with_points(name, ("rent", 18), 90), listed, X, y
    ).holds.tolist() == [False, True]


@pytest.mark.parametrize("significance", [-0.1, 5, np.nan, "0.05"])
def test_psi_threshold_checks_the_significance(significance):
    with pytest.raises(ValueError, match="significance must be"):
        lp.psi_threshold([50, 50], [40, 60], significance)


def test_a_swap_set_says_which_way_the_bad_rate_moves(card, loans):
    X, y = loans
    for new, old, words in (
        (card, X.age.fillna(0), "falls by"),
        (X.age.fillna(0), card, "rises by"),
        (card, card, "does not change"),
    ):
        assert f"bad rate {words}" in str(lp.swap_set(new, old, X, y, approval_rate=0.8))


def test_a_found_split_prints_in_words(loans):
    X, y = loans
    model, X = lp.LogisticScorecard(), X[["utilisation", "age"]]
    table = lp.find_segments(model, X, y, candidates={"age": [40]}, from_data=0, cv=2)
    assert "age in 2 segments" in table.to_string()
    assert lp.fit_segments(model, X, y, table.by[0]) == lp.fit_segments(model, X, y, ("age", [40]))


def test_segments_can_group_categories_and_heed_barred_columns():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(6000, 3)).round(3)).add_prefix("x")
    X["channel"] = rng.choice(list("abcde"), 6000)
    risk = 0.6 * X.x0 + np.where(X.channel.isin(["a", "d"]), X.x1, X.x2) - 2
    y = (rng.logistic(size=6000) < risk).astype(int)
    best = lp.find_segments(lp.LPScorecard(), X, y, from_data=1, cv=2).iloc[0]
    assert best.recommended
    assert sorted(map(sorted, best.by.bins.groups)) == [["a", "d"], ["b", "c", "e"]]
    barred = lp.LPScorecard(rules=[lp.rules.forbid("Channel")])
    assert "channel" not in lp.find_segments(barred, X, y, from_data=1, cv=2).column.tolist()


@pytest.mark.slow
def test_processes_find_the_same_segments():
    X, y = lp.datasets.make_loans(3000)
    search = partial(lp.find_segments, lp.LPScorecard(), X[["age", "housing", "income"]], y, cv=2)
    # The second candidate has too few rows in one segment, and so gets a note.
    candidates = ["housing", ("age", [19])]
    alone, shared = (search(candidates=candidates, from_data=0, n_jobs=n) for n in (None, 2))
    pd.testing.assert_frame_equal(alone, shared)
    assert alone.note.astype(bool).tolist() == [False, True]
