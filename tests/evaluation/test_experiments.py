import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import lpscore as lp
from lpscore import rules


def test_k_fold_equals_scikit_learns(loans):
    folds = StratifiedKFold(3)
    auc = cross_val_score(lp.LPScorecard(), *loans, cv=folds, scoring="roc_auc")
    assert lp.validate(lp.LPScorecard(), *loans, cv=folds).gini == pytest.approx(2 * auc.mean() - 1)


@pytest.mark.parametrize(
    ("settings", "folds"),
    [
        ({"cv": "holdout"}, 1),
        ({"cv": "out_of_time", "times": "applied_on"}, 1),
        ({"cv": "bootstrap", "repeats": 3}, 3),
        ({"cv": "jackknife", "groups": "region"}, 5),
    ],
)
def test_validation_methods(loans, settings, folds):
    result = lp.validate(lp.LPScorecard(), *loans, **settings)
    assert len(result.folds) == folds
    assert result.interval[0] < 0.56 < result.interval[1]
    assert result.folds.train_gini.mean() > result.gini


def test_bootstrap_intervals(loans):
    table = lp.bootstrap_points(
        lp.LPScorecard(), loans[0][["utilisation", "court_judgment"]], loans[1], repeats=30
    )
    flag = table.set_index("attribute").loc["True"]
    assert flag.low < flag.points < flag.high < 0


def test_compare_takes_every_kind_of_model(loans, card):
    X, y = loans
    numbers = make_column_transformer(("passthrough", ["utilisation", "enquiries"]))
    models = {
        "lp": lp.LPScorecard(),
        "short": lp.LPScorecard(step=5),
        "svm": make_pipeline(numbers, LinearSVC()),
        "neighbours": make_pipeline(numbers, KNeighborsClassifier(50)),
        "bureau": "bureau",
        "age": X.age,
    }
    table = lp.compare(models, X.assign(bureau=-X.utilisation), y, cv=3)
    assert (table.gini > 0.1).all()
    assert (table.difference_high[["svm", "neighbours", "bureau", "age"]] < 0).all()
    assert table.index[table.champion].tolist() == ["short"]
    assert lp.compare({"card": card}, X, y).gini["card"] == pytest.approx(
        lp.evaluate(card, X, y).gini
    )


def test_paired_intervals_cover_a_true_difference_of_zero():
    rng, y, covered = np.random.default_rng(1), np.arange(600) < 150, []
    for _ in range(400):
        shared = rng.normal(size=600) - y
        X = {"a": shared + rng.normal(size=600), "b": shared + rng.normal(size=600)}
        covered.append(lp.compare({"a": "a", "b": "b"}, X, y).difference_high.min() >= 0)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_rule_costs(loans):
    listed = [
        rules.forbid("utilisation", name="dear"),
        rules.span(500, name="idle"),
        rules.decreasing("age", name="wrong way"),
    ]
    table = lp.rule_costs(lp.LPScorecard(rules=listed), *loans, cv=3)
    full, freed = (
        lp.LPScorecard(rules=own).fit(*loans).result_.objective for own in (listed, listed[1:])
    )
    assert table.binds.tolist() == [True, False, True]
    assert table.loss_cost["dear"] == pytest.approx(full - freed, rel=0.02)
    assert table.low["dear"] > 0 == table.gini_cost["idle"]


@pytest.mark.slow
def test_a_sweep_records_settings_that_fail(loans):
    model = lp.LPScorecard(
        rules=[rules.require("age", "income"), rules.max_characteristics(3, name="size")]
    )
    table = lp.sweep(model, *loans, {"size": [1, 3, 6], "step": [5]}, cv=2)
    assert table.status.tolist() == ["infeasible", "ok", "ok"]
    assert table.characteristics[1:].tolist() == [3, 6]
    assert table.gini[2] > table.gini[1]
    assert lp.plot_frontier(table).axes[0].get_xlabel() == "attributes"
    costs = lp.sweep(lp.LPScorecard(objective=lp.Margin()), *loans, {"bad_cost": [0.01, 6]}, cv=2)
    assert costs.status.tolist() == ["degenerate", "ok"]
    with pytest.raises(lp.DataError, match="Did you mean 'size'"):
        lp.sweep(model, *loans, {"sise": [1]})


def test_compare_passes_the_bad_label_on(loans):
    assert (
        lp.compare({"lp": lp.LPScorecard()}, loans[0], 1 - loans[1], cv=2, bad_label=0).gini["lp"]
        > 0.4
    )
