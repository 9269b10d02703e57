import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import lpscore as lp
from lpscore import rules
from tests.plain import hinge_lp, indicators, margin_hinges, points_of, random_book


def fit(loans, *listed, **settings):
    return lp.LPScorecard(rules=list(listed), **settings).fit(*loans)


def spans(card):
    return pd.Series({c.name: np.ptp(c.points) for c in card.characteristics})


@pytest.mark.parametrize("step", [None, 1, 5])
def test_many_rules_at_once(loans, step):
    card = fit(
        loans,
        rules.increasing("age"),
        rules.span(40),
        rules.max_characteristics(7),
        rules.points("income", lp.MISSING) <= 0,
        rules.points("housing", "rent") == -10,
        rules.require("region"),
        rules.forbid("utilisation"),
        rules.max_attributes(5),
        step=step,
    ).card_
    assert (np.diff(points_of(card, "age", range(18, 90))) >= 0).all()
    assert spans(card).max() <= 40 + 1e-6
    assert len(card.names) <= 7
    assert points_of(card, "income", [lp.MISSING]) <= 0
    assert points_of(card, "housing", ["rent"]) == -10
    assert spans(card)["region"] > 0
    assert "utilisation" not in card.names
    assert max(c.bins.size for c in card.characteristics) <= 5


@pytest.mark.parametrize(
    "shape", ["increasing", "decreasing", "peak", "valley", "convex", "concave"]
)
def test_shapes_steer_the_bins_and_hold(shape):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 9.4, 8000)
    card = fit(
        (pd.DataFrame({"x": x}), rng.random(8000) < 0.3 + 0.2 * np.sin(x)),
        getattr(rules, shape)("x"),
    ).card_
    steps = np.diff(card["x"].points) * (1 if shape in ("increasing", "peak", "convex") else -1)
    assert len(steps)
    if shape.startswith("con"):
        assert (np.diff(steps) >= 0).all()
    else:
        assert (
            (np.diff(np.sign(steps)) <= 0).all()
            if shape in ("peak", "valley")
            else (steps > 0).all()
        )


def test_order_gap_and_reference(loans):
    ranking = ["own", "rent", "with parents", "mortgage"]
    card = fit(
        loans,
        rules.order("housing", ranking, 2),
        rules.min_gap("enquiries", 8),
        rules.reference("employment", "unemployed"),
    ).card_
    assert (np.diff(points_of(card, "housing", ranking)) >= 2).all()
    assert (np.diff(card["enquiries"].points) <= -8).all()
    assert points_of(card, "employment", ["unemployed"]) == 0
    assert points_of(card, "employment", ["full time"]) > 0


def test_total_attributes_and_share(loans):
    assert 15 <= fit(loans, rules.max_total_attributes(18)).card_.n_attributes <= 18
    shares = spans(fit(loans, rules.max_share(0.14)).card_)
    assert shares.max() <= 0.14 * shares.sum()


@pytest.mark.parametrize("step", [None, 1, 5])
@pytest.mark.usefixtures("rules_untested", "few_descents")
def test_outcome_rules_hold_on_the_training_rows(loans, step):
    X, y = loans
    listed = (
        rules.catch_bads(0.7, 540),
        rules.approve(0.62, 540),
        rules.accepted_bad_rate(0.07, 540),
        rules.approval_ratio("housing", "own", "rent", 0.85, 540),
    )
    card = fit(loans, *listed, step=step).card_
    approved = card.score(X) >= 540
    by_group = approved.groupby(X.housing).mean()
    assert approved[y == 1].mean() <= 0.3
    assert approved.mean() >= 0.62
    assert y[approved].mean() <= 0.07
    assert 0.85 <= by_group["rent"] / by_group["own"] <= 1 / 0.85
    assert "housing" not in card.names


def test_staying_near_an_incumbent(card):
    X, y = lp.datasets.make_loans(6000, seed=9)
    X.loc[:300, "housing"], X.loc[:300, "age"] = "boat", np.nan
    new = fit((X, y), rules.near(card, 2)).card_
    with pytest.warns(lp.UnseenValueWarning):
        moved = new.points(X).sub(card.points(X), fill_value=0).abs().max().max()
    assert 0 < moved <= 2
    assert abs(new.base - card.base) <= 2


def test_small_cards_on_a_fitted_scale(loans):
    X, y = loans
    card = fit(loans, rules.max_characteristics(5), rules.points_range(-5, 5), scale="fit").card_
    assert len(card.names) == 5
    assert card.table().points.abs().max() <= 5
    assert card.probability(X).mean() == pytest.approx(y.mean(), rel=0.02)
    assert (
        lp.evaluate(card, X, y).gini
        > lp.evaluate(fit(loans, rules.max_characteristics(5)), X, y).gini - 0.02
    )


def test_a_shadow_price_is_what_a_point_saves(loans):
    tight, loose = (
        fit(loans, rules.span(limit, name="span"), step=None).result_ for limit in (20, 20.01)
    )
    assert tight.rules.binds["span"]
    assert tight.rules.shadow_price["span"] == pytest.approx(
        (tight.objective - loose.objective) / 0.01, rel=0.03
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("conflict", "message"),
    [
        (
            [rules.span(20), rules.points("age", 60) - rules.points("age", 20) >= 30],
            "limit of 30 can",
        ),
        ([rules.points("age", 30) == 3], "not multiples of 5"),
        (
            [rules.require("age", "income"), rules.max_characteristics(1, name="short")],
            "short: .*limit of 2",
        ),
        ([rules.require("age"), rules.forbid("age")], "together"),
        ([rules.points("housing", "rent") >= rules.points("housing", "own") + 5], r"rules\.free"),
        ([rules.approve(0.9, 540), rules.catch_bads(0.9, 540)], "can be reached"),
    ],
)
@pytest.mark.usefixtures("rules_untested")
def test_conflicts_are_named_and_minimal(loans, conflict, message):
    book = loans[0][["age", "income", "housing", "enquiries"]], loans[1]
    with pytest.raises(lp.InfeasibleError, match=message) as error:
        fit(book, rules.decreasing("enquiries"), *conflict, rules.span(90, "income"), step=5)
    assert error.value.rules == [str(rule) for rule in conflict]


@pytest.mark.parametrize(
    "rule",
    [
        rules.increasing("agee"),
        rules.forbid("agee"),
        rules.budget({"agee": 1}, 1),
        rules.points("housing", "rnt") <= 0,
        rules.mean_score_gap("housing", "own", "rnt", 1),
    ],
)
def test_misspelt_names(loans, rule):
    with pytest.raises(lp.DataError, match=r"Did you mean '(age|rent)'"):
        fit(loans, rule)


def test_a_chained_comparison_is_refused():
    with pytest.raises(TypeError, match="two rules"):
        rules.points("age", 30) <= rules.points("age", 40) <= 5  # noqa: B015


def real_fit(objective, X, y, **settings):
    return lp.LPScorecard(
        binner="passthrough", objective=objective, step=None, penalty=0, **settings
    ).fit(X, y)


def test_largest_error():
    X, y, ones = random_book(3, separable=True)
    model = real_fit(lp.MaxError(80, 100), X, y, rules=[rules.points_range(-5, 5)])
    scores = model.card_.score(X)
    worst = np.where(y, scores - 80, 100 - scores).max()
    assert 0 < model.result_.objective == pytest.approx(worst) == pytest.approx(model.result_.bound)
    assert real_fit(lp.MaxError(80, 100), X, y).result_.objective == pytest.approx(
        hinge_lp(indicators(X), margin_hinges(y, ones)), abs=1e-6
    )


def test_hybrid_against_cvxpy():
    import cvxpy as cp

    X, y, _ = random_book(1)
    design, good = indicators(X), y == 0
    points, wrong, right = (
        cp.Variable(design.shape[1]),
        cp.Variable(len(y), nonneg=True),
        cp.Variable(len(y), nonneg=True),
    )
    cost = np.where(good, 1, good.sum() / y.sum())
    sides = [
        cp.multiply(np.where(good, 1, -1), design @ points - 100) == right - wrong,
        (design[good].mean(0) - design[~good].mean(0)) @ points == 20,
    ]
    best = cp.Problem(cp.Minimize(cost @ (wrong - 0.1 * right)), sides).solve(solver="HIGHS")
    assert real_fit(lp.Hybrid(), X, y).result_.objective == pytest.approx(best, rel=1e-7)


def test_divergence_is_fishers_discriminant():
    X, y, _ = random_book(2, rows=400)
    design = pd.get_dummies(X.astype(str), drop_first=True)
    fisher = (
        LinearDiscriminantAnalysis(solver="lsqr", priors=[0.5, 0.5])
        .fit(design, y)
        .decision_function(design)
    )
    assert np.corrcoef(real_fit(lp.Divergence(), X, y).card_.score(X), fisher)[
        0, 1
    ] == pytest.approx(-1)


def test_rules_from_toml(tmp_path, loans):
    (tmp_path / "fit.toml").write_text("""
step = 5
[binner]
fixed = { age = [25, 35, 50] }
[objective]
type = "ladder"
[[rules]]
rule = "require"
columns = ["region", "age"]
[[rules]]
rule = "linear"
name = "no reward for silence"
terms = [
  { column = "income", value = { missing = true } },
  { column = "age", value = 30, times = -1 },
]
at_most = -10
""")
    same = (
        rules.require("region", "age"),
        rules.points("income", lp.MISSING) - rules.points("age", 30) <= -10,
    )
    model = lp.load_config(tmp_path / "fit.toml").fit(*loans)
    assert (
        model.card_
        == fit(loans, *same, step=5, binner=lp.OptimalBinner(fixed={"age": [25, 35, 50]})).card_
    )
    assert model.result_.rules.index[1] == "no reward for silence"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stepp = 5", "Did you mean 'step'"),
        ('[[rules]]\nrule = "spann"', "Did you mean 'span'"),
        ('[[rules]]\nrule = "span"', "rule 1 .* lacks 'limit'"),
        ("step = ", "fit.toml"),
        ("rules = 3", "must be a list"),
    ],
)
def test_faulty_toml(tmp_path, text, message):
    (tmp_path / "fit.toml").write_text(text)
    with pytest.raises(lp.DataError, match=message):
        lp.load_config(tmp_path / "fit.toml")


def test_caps_on_attributes_go_with_orders_and_gaps(loans):
    card = fit(
        loans,
        rules.order("purpose", ["business", "car"], 5),
        rules.min_gap("income", 3),
        rules.max_attributes(4),
    ).card_
    assert max(card[name].bins.size for name in ("purpose", "income")) <= 4
    assert np.diff(points_of(card, "purpose", ["business", "car"])) >= 5
    assert np.abs(np.diff(card["income"].points[:-1])).min() >= 3


@pytest.mark.parametrize(("low", "high"), [(0, 100), (-100, 0), (5, 105)])
def test_points_of_one_sign_rank_as_well(loans, low, high):
    card = fit(loans, rules.points_range(low, high)).card_
    assert card.table().points.between(low, high).all()
    assert lp.evaluate(card, *loans).gini > lp.evaluate(fit(loans), *loans).gini - 0.01


def test_a_fitted_scale_on_few_rows(loans):
    few = loans[0][:120], loans[1][:120]
    assert fit(few, scale="fit").result_.objective == pytest.approx(
        fit(few).result_.objective, rel=0.01
    )


def test_divergence_under_separation(loans):
    with pytest.raises(lp.DegenerateCardError, match="separate goods from bads"):
        fit((loans[0].assign(leak=loans[1]), loans[1]), objective=lp.Divergence())


@pytest.mark.parametrize(
    ("make", "limits"),
    [
        (rules.span, [30]),
        (rules.max_share, [0.5]),
        (rules.points_range, [0, 9]),
        (rules.max_attributes, [3]),
    ],
)
def test_a_rule_on_one_column_refuses_a_list_of_them(make, limits):
    with pytest.raises(ValueError, match="A column is named by its text"):
        make(*limits, ["age", "income"])
