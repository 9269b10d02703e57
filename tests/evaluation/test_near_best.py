"""The cards next to the best, against brute force and against figures worked out by hand."""

import json
from itertools import combinations, permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import lpscore as lp
from lpscore import rules
from lpscore.search import subsets
from lpscore.search.ranking import Ranking


def book(seed, rows=1500, columns=5):
    """The last column is a near-duplicate of the first."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    bad = rng.logistic(size=rows) < values @ rng.uniform(0.25, 0.7, columns) - 1.2
    values[:, -1] = values[:, 0] + 0.25 * rng.normal(size=rows)
    return pd.DataFrame(values.round(1), columns=list("abcdefg")[:columns]), bad.astype(int)


def near(model, X, y, *weights, **options):
    return lp.near_best(
        model, X, y, *weights, **{"cv": None, "within": 1, "verbose": False} | options
    )


def sets_of(table):
    return [frozenset(card.names) for card in table.card]


def brute_force(model, X, y):
    """The least objective of each set of characteristics that some fit prints."""
    found = {}
    for barred in (own for size in range(X.shape[1]) for own in combinations(X, size)):
        stated = [*(model.rules or []), *(rules.forbid(name) for name in barred)]
        try:
            fitted = clone(model).set_params(rules=stated).fit(X, y)
        except lp.InfeasibleError:
            continue
        names = frozenset(fitted.card_.names)
        found[names] = min(found.get(names, np.inf), fitted.result_.objective)
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "settings"),
    [
        (0, {}),
        (1, {"size": "full"}),
        (2, {"rules": [rules.max_characteristics(3)]}),
        (3, {"rules": [rules.require("b")], "step": 5}),
    ],
)
def test_they_are_the_best_ten_subsets(seed, settings):
    (X, y), model = book(seed), lp.LPScorecard(**settings)
    truth, table = brute_force(model, X, y), near(model, X, y)
    best = sorted(truth, key=truth.get)[:10]
    assert len(table) == 10
    assert set(sets_of(table)) == set(best)
    assert table.objective.tolist() == pytest.approx([truth[own] for own in best], rel=5e-4)


def test_the_table_describes_its_cards(tmp_path):
    (X, y), model = book(0), lp.LPScorecard()
    table = near(model, X, y, count=5)
    assert not hasattr(model, "card_")
    assert table.objective[0] <= model.fit(X, y).result_.objective
    assert table.excess.tolist() == pytest.approx(
        (table.objective / table.objective[0] - 1).tolist()
    )
    first = sets_of(table)[0]
    for row, names in zip(table.itertuples(), sets_of(table), strict=True):
        assert (set(row.adds), set(row.drops)) == (names - first, first - names)
        assert (row.characteristics, row.attributes) == (len(names), row.card.n_attributes)
        row.card.save(tmp_path / "card.json")
        loaded = lp.Scorecard.load(tmp_path / "card.json")
        assert loaded.score(X).equals(row.card.score(X))
        history = json.loads(loaded.record)
        assert history["result"]["objective"] == row.objective
        assert set(history["left_out"]) == set(X) - names


def test_the_tolerance_cuts_the_list():
    X, y = book(0)
    every = near(lp.LPScorecard(), X, y)
    few = near(lp.LPScorecard(), X, y, within=every.excess[2:4].mean())
    assert sets_of(few) == sets_of(every)[:3]


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": [rules.require("b"), rules.forbid("c"), rules.span(30)]},
        {"rules": [rules.needs("a", "b"), rules.max_total_attributes(9)], "step": 5},
        {"rules": [rules.at_least(2, ["a", "b", "e"])]},
        {"rules": [rules.approve(0.7, 510), rules.max_characteristics(3)], "size": "full"},
        {"rules": [rules.points_range(-3, 3), rules.max_characteristics(2)], "scale": "fit"},
        {"rules": [rules.span(40)], "penalty": 0, "step": None},
        {"rules": [rules.span(40)], "objective": lp.Margin(bad_cost="balanced")},
    ],
)
@pytest.mark.filterwarnings("ignore:The rules pull")
@pytest.mark.usefixtures("rules_untested", "few_descents")
def test_every_card_obeys_the_rules(settings):
    (X, y), model = book(4, rows=800), lp.LPScorecard(**settings)
    table = near(model, X, y, count=3)
    assert len(set(sets_of(table))) == 3
    assert table.objective.is_monotonic_increasing
    assert table.objective[0] <= model.fit(X, y).result_.objective
    for card in table.card:
        assert (lp.check_rules(card, model.rules, X, y).slack > -1e-6).all()


@pytest.mark.slow
@pytest.mark.usefixtures("few_descents")
def test_a_rule_binds_a_card_only_if_it_costs_on_that_cards_columns(monkeypatch):
    """The best card leans on column a, which the groups differ in. Those without it are fair."""
    # As if each search had met the rule on its way.
    monkeypatch.setattr(subsets, "prove", lambda state, _: state.pressed.add(0))
    X, y = book(4, columns=4)
    X = X[["a", "b", "c"]].assign(group=np.where(X["a"] > 0, "high", "low"))
    fair = rules.approval_ratio("group", "high", "low", 0.7, rules.at_approval(0.7))
    table = near(lp.LPScorecard(rules=[fair]), X, y, count=7)
    binds, costs = [], []
    for names, card in zip(sets_of(table), table.card, strict=True):
        free = lp.LPScorecard(rules=[rules.forbid(set(X) - names)]).fit(X, y)
        costs.append(not lp.check_rules(free.card_, [fair], X, y).holds.all())
        binds.append(json.loads(card.record)["rules"][0]["binds"])
    assert binds == costs
    assert set(binds) == {True, False}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_card_with_more_characteristics_and_no_gain_is_left_out(order, monkeypatch):
    monkeypatch.setattr("lpscore.search.ranking.printed", lambda own: np.array(own.on, bool))
    offered = [([1, 1, 0], 10), ([1, 1, 1], 11), ([1, 0, 0], 12)]
    ranking = Ranking(3, 1, lambda _: True)
    for on, total in (offered[at] for at in order):
        ranking.offer(SimpleNamespace(on=on, total=total))
    assert [own.total for own in ranking.best()] == [10, 12]


def test_a_wide_table_offers_a_near_duplicate():
    X, y = book(0)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(X), 150))).add_prefix("noise")
    copy = X["b"] + np.random.default_rng(1).normal(0, 0.05, len(X))
    table = near(lp.LPScorecard(), X.join(noise).assign(copy=copy), y)
    assert len(set(sets_of(table))) == 10
    assert {own & {"b", "copy"} for own in sets_of(table)[:4]} == {
        frozenset("b"),
        frozenset(["copy"]),
    }
    assert not any(better < worse for better, worse in combinations(sets_of(table), 2))


def test_gini_is_that_of_each_set_refitted_in_each_fold():
    X, y = book(0, rows=3000, columns=4)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    table = near(lp.LPScorecard(), X, y, count=3, cv=3)
    for names, gini in zip(sets_of(table), table.gini, strict=True):
        model, aucs = lp.LPScorecard(rules=[rules.forbid(set(X) - names)]), []
        for train, test in folds.split(X, y):
            scores = model.fit(X.iloc[train], y[train]).card_.score(X.iloc[test])
            aucs.append(roc_auc_score(y[test], -scores))
        assert gini == pytest.approx(2 * np.mean(aucs) - 1, abs=3e-3)
    assert table.difference.tolist() == pytest.approx((table.gini - table.gini[0]).tolist())
    assert (table.difference_low < table.difference)[1:].all()
    assert (table.difference < table.difference_high)[1:].all()


def test_approval_rates_are_weighted_and_the_group_earns_no_points():
    X, y = book(0)
    rng = np.random.default_rng(0)
    X["sex"] = np.where(X["b"] + y + rng.normal(size=len(X)) > 0.5, "F", "M")
    weights, group = rng.integers(1, 4, len(X)), ("sex", "F", "M")
    assert "sex" in lp.LPScorecard().fit(X, y, weights).card_.names
    table = near(lp.LPScorecard(), X, y, weights, count=3, group=group, cutoff=520)
    for row in table.itertuples():
        assert "sex" not in row.card.names
        approved = row.card.score(X) >= 520
        rates = [np.average(approved[X.sex == own], weights=weights[X.sex == own]) for own in "FM"]
        assert [row.first_rate, row.second_rate] == pytest.approx(rates)
        assert row.approval_ratio == pytest.approx(min(rates) / max(rates))


@pytest.mark.parametrize("step", [1, 20])
def test_cards_are_compared_at_one_approval_rate_however_their_scores_tie(step):
    X, y = book(0)
    rng = np.random.default_rng(0)
    X["sex"] = np.where(X["b"] + y + rng.normal(size=len(X)) > 0.5, "F", "M")
    weights, group = rng.integers(1, 4, len(X)), ("sex", "F", "M")
    model = lp.LPScorecard(step=step)
    table = near(model, X, y, weights, count=3, within=0.1, group=group, approval_rate=0.6)
    assert table.approval_rate.tolist() == pytest.approx([0.6] * 3)
    sex = X.sex.to_numpy().repeat(weights)
    for row in table.itertuples():
        # Draw the lots.
        scores = row.card.score(X).to_numpy().repeat(weights) + rng.random((200, len(sex))) / 2
        approved = scores > np.quantile(scores, 0.4, axis=1, keepdims=True)
        rates = [approved[:, sex == own].mean() for own in "FM"]
        assert [row.first_rate, row.second_rate] == pytest.approx(rates, abs=2e-3)


def test_frequency_weights_are_copies_of_rows():
    X, y = book(1, rows=600)
    copies = np.random.default_rng(0).integers(1, 4, len(X))
    weighted = near(lp.LPScorecard(), X, y, copies, count=3, weights="frequency")
    repeated = near(lp.LPScorecard(), X.loc[X.index.repeat(copies)], y.repeat(copies), count=3)
    assert sets_of(weighted) == sets_of(repeated)
    assert weighted.objective.tolist() == pytest.approx(repeated.objective.tolist())


def test_too_few_rows_give_the_one_empty_card():
    with pytest.warns(UserWarning, match="too few"):
        table = near(lp.LPScorecard(), *book(0, rows=20), cv=2)
    assert table.characteristics.tolist() == [0]
    assert table.gini.isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "count must be"),
        ({"within": -1}, "within must be"),
        ({"cutoff": 500}, "give a group too"),
        ({"group": "sex", "cutoff": 500}, "a column and two of its values"),
        ({"group": ("sex", "F", "M")}, "either cutoff or approval_rate"),
        ({"group": ("sex", "F", "F"), "cutoff": 500}, "two different values"),
        ({"group": ("sex", "F", "X"), "cutoff": 500}, "no category"),
        ({"group": ("gender", "F", "M"), "cutoff": 500}, "gender"),
        ({"group": ("sex", "F", "M"), "approval_rate": 70}, "approval_rate must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    X, y = book(0, rows=100)
    with pytest.raises(ValueError, match=message):
        near(lp.LPScorecard(), X.assign(sex=["F", "M"] * 50), y, **options)


def test_a_baseline_is_refused():
    with pytest.raises(ValueError, match="must be an LPScorecard"):
        near(lp.LogisticScorecard(), *book(0, rows=100))
