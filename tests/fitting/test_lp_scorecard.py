import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import lpscore as lp
from tests.plain import points_of


def fit(X, y, sample_weight=None, **settings):
    return lp.LPScorecard(**settings).fit(X, y, sample_weight).card_


def table(X, y, sample_weight=None, **settings):
    card = fit(X, y, sample_weight, **settings)
    return card.base, card.characteristics


EXEMPT = {
    "check_classifiers_classes": "labels such as 'one' and 'two' do not say which is bad",
}


# scikit-learn takes a weight for copies of its row.
@parametrize_with_checks(
    [
        lp.LPScorecard(bad_label=1, weights="frequency"),
        lp.LogisticScorecard(bad_label=1, weights="frequency"),
        lp.LinearScorecard(bad_label=1, weights="frequency"),
        lp.OptimalBinner(bad_label=1, weights="frequency"),
        lp.ChiMergeBinner(bad_label=1, weights="frequency"),
        lp.EqualSizeBinner(bad_label=1, weights="frequency"),
        lp.IVSelector(low=0, weights="frequency", binner=lp.OptimalBinner(bad_label=1)),
    ],
    expected_failed_checks=lambda estimator: EXEMPT,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipelines_and_searches(loans):
    pipeline = make_pipeline(FunctionTransformer(), lp.LPScorecard(binner=lp.OptimalBinner()))
    assert cross_val_score(pipeline, *loans, cv=3, scoring="roc_auc").min() > 0.7
    grid = {
        "lpscorecard__binner__max_bins": [1, 6],
        "lpscorecard__rules": [None, [lp.rules.base() >= 0]],
    }
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc").fit(*loans)
    assert search.best_params_["lpscorecard__binner__max_bins"] == 6


@pytest.mark.parametrize(("good", "bad"), [("good", "bad"), (-1, 1), (1, 2), (2, 1), (1, 0)])
def test_other_outcome_labels(loans, good, bad):
    X, y = loans
    labelled = y.map({0: good, 1: bad})
    model = lp.LPScorecard(bad_label=bad).fit(X, labelled)
    assert (model.card_.base, model.card_.characteristics) == table(X, y)
    assert model.predict_proba(X)[:, list(model.classes_).index(bad)] == pytest.approx(
        model.card_.probability(X)
    )
    assert lp.evaluate(model.card_, X, labelled).gini > 0.5
    if {good, bad} != {0, 1}:
        with pytest.raises(lp.DataError, match=f"{bad}.*bad_label"):
            fit(X, labelled)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: y * 0, "one class"),
        (lambda y: y.mask(y.index == 3, 2), "3 classes"),
        (lambda y: y.mask(y.index == 3), "missing in 1 "),
        (lambda y: y[::-1], "different indexes"),
        (lambda y: y[1:], "3,999"),
    ],
)
def test_faulty_outcomes(loans, change, message):
    with pytest.raises(lp.DataError, match=message):
        fit(loans[0], change(loans[1]))


def test_order_index_and_threads_change_nothing(loans):
    X, y = loans
    rng = np.random.default_rng(0)
    weights, order = rng.random(len(y)) * 3, rng.permutation(len(y))
    index = np.arange(len(y)) % 7
    with threadpool_limits(1):
        shuffled = table(
            X.iloc[order].set_axis(index), y.iloc[order].set_axis(index), weights[order], step=None
        )
    with threadpool_limits(2):
        assert shuffled == table(X, y, weights, step=None)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.astype(object),
        lambda X: X.astype(dict.fromkeys(["housing", "employment", "enquiries"], "category")),
        lambda X: X.astype(dict.fromkeys(["utilisation", "debt_to_income", "income"], np.float32)),
        lambda X: X.assign(
            age=" " + X.age.astype(str) + ".0 ",
            income=X.income.map(str),
            applied_on=X.applied_on.astype(str),
        ),
        pl.from_pandas,
    ],
)
def test_column_types_change_nothing(loans, convert):
    X, y = loans
    card = fit(convert(X), y)
    assert card == fit(X, y)
    assert card.score(convert(X)).tolist() == card.score(X).tolist()


def test_arrays(loans):
    X, y = loans
    model = lp.LPScorecard().fit(X.to_numpy(), y.to_numpy())
    assert model.card_.score(X.to_numpy()).tolist() == fit(X, y).score(X).tolist()


def test_useless_columns_are_listed(loans):
    X, y = loans
    ids = np.random.default_rng(0).permutation(len(y))
    X = X.assign(
        same=1,
        empty=np.nan,
        serial=ids,
        code=[f"A{i}" for i in ids],
        day=X.applied_on.dt.strftime("%d/%m/%Y"),
    )
    dropped = lp.LPScorecard().fit(X, y).dropped_
    reasons = {
        "same": "constant",
        "empty": "missing",
        "serial": "identifier",
        "code": "identifier",
        "day": "date",
        "applied_on": "date",
    }
    assert all(reason in dropped[name] for name, reason in reasons.items())


@pytest.mark.parametrize("categories", [30, 100, 400])
def test_noise_categories_earn_nothing_to_speak_of(categories):
    X, y = lp.datasets.make_loans(20_000, seed=4)
    noisy = X.assign(
        branch=np.char.add(
            "b", np.random.default_rng(0).integers(0, categories, len(y)).astype(str)
        )
    )
    plain, card = fit(X[:10_000], y[:10_000]), fit(noisy[:10_000], y[:10_000])
    assert "branch" not in card.names or np.ptp(card["branch"].points) <= 4
    held_out = noisy[10_000:], y[10_000:]
    assert lp.evaluate(card, *held_out).gini > lp.evaluate(plain, *held_out).gini - 0.002


def test_frequency_weights_count_as_copies(loans):
    X, y = loans
    binner = lp.OptimalBinner(special={"months_since_arrears": [-7, -8]})
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    copies = np.repeat(np.arange(len(y)), weights)
    assert fit(X, y, weights, binner=binner, weights="frequency") == fit(
        X.iloc[copies], y.iloc[copies], binner=binner
    )
    assert fit(X, y, np.full(len(y), 0.01)) == fit(X, y)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_faulty_weights(loans, weight):
    with pytest.raises(lp.DataError, match="in 1 rows"):
        fit(*loans, np.append(weight, np.ones(3999)))


@pytest.mark.parametrize("step", [0.25, 1, 7, 10])
def test_points_are_multiples_centred_and_in_order_of_risk(loans, step):
    X, y = loans
    X = X.assign(twin=X.utilisation + np.random.default_rng(0).normal(0, 0.02, len(y)))
    card = fit(X, y, step=step, penalty=0)
    assert card.base % step == 0
    assert (card.table().points % step == 0).all()
    assert card.points(X).mean().abs().max() <= step / 2
    for c in card.characteristics:
        rates = (np.array(c.bads) / np.add(c.goods, c.bads))[: c.bins.regular]
        assert (np.diff(c.points[: c.bins.regular]) * np.diff(rates) < 0).all()


def test_small_strong_groups_keep_their_points():
    rng = np.random.default_rng(0)
    n = 5000
    X = pd.DataFrame(
        {
            "flag": rng.random(n) < 0.027,
            "income": rng.normal(size=n),
            "kind": ["pure"] * 60 + ["NA", "None"] * 2470,
        }
    ).astype({"flag": int})
    X.loc[rng.random(n) < 0.1, "income"] = np.nan
    rate = np.select([X.kind == "pure", X.flag == 1, X.income.isna()], [1, 0.68, 0.6], 0.1)
    card = fit(X, rng.random(n) < rate)
    assert points_of(card, "flag", [1]) < -40
    assert points_of(card, "income", [lp.MISSING]) < -40
    pure = card.table().set_index("attribute").loc["pure"]
    assert (pure.goods, pure.bads) == (0, 60)
    assert pure.points < -60
    assert -10 < pure.woe < -3
    assert card["kind"].bins.missing is None


@pytest.mark.parametrize("policy", ["average", "worst"])
def test_unseen_values_never_get_the_best_points(loans, policy):
    for c in fit(*loans, unseen=policy, step=5).characteristics:
        assert min(c.points) <= c.unseen < max(c.points)
        assert policy == "average" or c.unseen == min(c.points)


def test_pickling(loans):
    model = lp.LPScorecard(rules=[lp.rules.points("age", 30) <= 0]).fit(*loans)
    assert pickle.loads(pickle.dumps(model)).card_ == model.card_


@pytest.mark.parametrize(
    "setting",
    [
        {"step": 0},
        {"penalty": -1},
        {"scale": 600},
        {"unseen": "best"},
        {"binner": "none"},
        {"objective": "margin"},
        {"solver": "nope"},
        {"rules": [lp.rules.base()]},
    ],
)
def test_faulty_settings_are_named(loans, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        fit(*loans, **setting)


@pytest.mark.parametrize("step", [1, 5, 10])
def test_whole_points_beat_the_rounded_lp(loans, step):
    X, y = loans
    real, whole = (fit(X, y, step=own, penalty=0) for own in (None, step))
    rounded = real.rescaled(real.scale, step)
    assert lp.evaluate(whole, X, y).log_loss < lp.evaluate(rounded, X, y).log_loss
