"""The default card is short, reads well, and is chosen from any number of columns."""

import itertools
import pickle
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import lpscore as lp
from lpscore import rules
from lpscore.estimators.formulate import formulate
from lpscore.model.layout import Layout
from lpscore.search.choosing import choose
from lpscore.search.plan import Plan
from lpscore.threads import one_blas_thread


def wavy_book(seed, rows, columns):
    """Every column bears on risk, some in waves, and every fourth nearly copies the one before."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, columns))
    z[:, 3::4] = z[:, 2:-1:4] + rng.normal(0, 0.1, (rows, columns // 4))
    effects = np.where(np.arange(columns) % 3, z, np.sin(2.5 * z)) * rng.uniform(0.1, 0.4, columns)
    y = (rng.logistic(size=rows) < effects.sum(axis=1) - 1.5).astype(int)
    return pd.DataFrame((1000 * np.exp(z)).round()).add_prefix("x"), y


def intervals(card):
    table = card.table()
    return [own for _, own in table[table.attribute.str.startswith("[")].groupby("characteristic")]


def turns(points):
    ways = np.sign(np.diff(points))
    return np.count_nonzero(np.diff(ways[ways != 0]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "rows", "columns"), [(0, 20_000, 60), (1, 1500, 12), (2, 6000, 24)]
)
def test_the_default_card_keeps_its_limits(seed, rows, columns):
    X, y = wavy_book(seed, rows, columns)
    model = lp.LPScorecard().fit(X, y)
    card = model.card_
    assert min(columns // 3, 24) <= len(card.names) <= 25
    assert set(card.names) | set(model.dropped_) == set(X)
    for own in intervals(card):
        assert len(own) <= 8
        assert turns(own.points) <= 1
        assert np.ptp(own.points) >= 4
    assert np.triu(X[card.names].corr("spearman"), 1).max() < 0.9
    assert model.result_.covers == "its own attributes"
    assert lp.LPScorecard(size="full").fit(X, y).card_.n_attributes > card.n_attributes


@pytest.mark.parametrize("size", ["compact", "full"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"step": 10}, {"penalty": 0}, {"rules": [rules.max_total_attributes(25)]}],
    ids=str,
)
def test_printed_points_never_contradict_printed_bad_rates(size, settings):
    for seed in range(4):
        X, y = wavy_book(seed, 3000, 8)
        card = lp.LPScorecard(size=size, **settings).fit(X, y).card_
        assert not any(
            (own.points.diff() * own.bad_rate.diff() > 0).any() for own in intervals(card)
        )
        assert "rules" not in settings or card.n_attributes <= 25


@pytest.mark.parametrize("seed", range(4))
def test_the_chosen_attributes_are_the_best_of_all_layouts(seed):
    X, y = wavy_book(seed, 4000, 3)
    model = lp.LPScorecard(binner=lp.OptimalBinner(max_bins=3), step=None, penalty=3)
    found, whole = model.fit(X, y).result_, formulate(model, model._bin(X, y))
    space, values = whole.space, []
    choices = [[None, *itertools.product([0, 1], repeat=size - 1)] for size in space.sizes]
    for choice in itertools.product(*choices):
        if any(ties is not None and all(ties) for ties in choice):
            continue
        kept = np.array([ties is not None for ties in choice])
        tied = [
            t
            for own, n in zip(choice, space.sizes, strict=True)
            for t in (0, *(own or [0] * (n - 1)))
        ]
        part = whole.restricted(Layout(space.sizes, kept, np.array([0, *tied], bool)))
        optimum = Plan().relax(part)
        values.append(optimum.bound + whole.size.charge(part.space, optimum.x))
    assert found.objective == pytest.approx(min(values), rel=1e-3)


def test_without_a_penalty_the_size_changes_nothing():
    X, y = wavy_book(0, 2000, 8)
    compact, full = (lp.LPScorecard(size=size, penalty=0).fit(X, y) for size in ("compact", "full"))
    assert compact.card_.table().equals(full.card_.table())
    assert (compact.result_.covers, compact.result_.size_price) == ("these bins", 0)


@pytest.mark.slow
def test_rules_and_bins_can_ask_for_more():
    X, y = wavy_book(0, 20_000, 60)
    required = list(X)[:28]
    assert set(lp.LPScorecard(rules=[rules.require(*required)]).fit(X, y).card_.names) == set(
        required
    )
    assert len(lp.LPScorecard(rules=[rules.max_characteristics(35)]).fit(X, y).card_.names) > 25
    wavy = lp.OptimalBinner(trend={"x0": "free"}, max_bins={"x0": 14})
    assert turns(lp.LPScorecard(binner=wavy).fit(X[["x0"]], y).card_["x0"].points) > 1
    kept = lp.OptimalBinner(keep={"x1": list(range(300, 2400, 200))}, trend="free")
    assert lp.LPScorecard(binner=kept).fit(X[["x1"]], y).card_["x1"].bins.size > 8


def test_a_rule_can_keep_a_difference_that_would_not_pay():
    X, y = wavy_book(1, 3000, 4)
    X["noise"] = np.random.default_rng(0).choice(list("abc"), len(X))
    rule = rules.order("noise", list("abc"), gap=1)
    assert lp.check_rules(lp.LPScorecard(rules=[rule]).fit(X, y).card_, [rule], X, y).holds.all()


def test_an_edge_does_not_sit_just_past_a_round_amount():
    rng = np.random.default_rng(0)
    amount = np.exp(rng.normal(9.3, 0.6, 30_000))
    amount = np.where(rng.random(30_000) < 0.6, amount.round(-3), 25 * (amount / 25).round())
    y = rng.logistic(size=30_000) < np.log(amount + 1) / 2 - 6.5
    edges = lp.LPScorecard().fit(pd.DataFrame({"amount": amount}), y).card_["amount"].bins.edges
    assert len(edges) >= 4
    assert all(edge % 100 == 0 for edge in edges)


def test_a_handful_of_rows_earns_no_points_but_a_rare_strong_count_does():
    X, y = wavy_book(0, 8000, 2)
    bads, goods = np.flatnonzero(y), np.flatnonzero(y == 0)
    X = X.assign(flag=0, count=0)
    X.loc[bads[:4], "flag"], X.loc[bads[4:9], "x1"] = 1, np.nan
    X.loc[[*bads[10:32], *goods[:3]], "count"] = np.arange(25) % 3 + 1
    card = lp.LPScorecard().fit(X, y).card_
    assert "flag" not in card.names
    assert card["x1"].points[-1] == 0
    assert np.ptp(card["count"].points) > 30


def test_hundreds_of_meaningless_categories_earn_no_points():
    for seed in range(5):
        (X, y), rng = wavy_book(seed, 10_000, 4), np.random.default_rng(seed)
        shares = rng.lognormal(0, 1.3, 400)
        X["area"] = [f"a{n}" for n in rng.choice(400, len(X), p=shares / shares.sum())]
        assert "area" not in lp.LPScorecard().fit(X, y).card_.names


@pytest.fixture(scope="module")
def wide():
    """More attributes than one program holds. Only the last five columns bear on risk."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 7, (3000, 1200))).add_prefix("x")
    return X, (rng.logistic(size=3000) < 0.4 * (X.iloc[:, -5:] - 3).sum(axis=1) - 1).astype(int)


@pytest.mark.slow
@pytest.mark.parametrize("objective", [lp.Ladder(), lp.Divergence()], ids=str)
def test_any_width_fits_without_screening(wide, objective):
    X, y = wide
    binner = lp.EqualSizeBinner(bins=7)
    model = lp.LPScorecard(binner=binner, objective=objective, rules=[rules.require("x7")])
    assert {"x7", *list(X)[-5:]} <= set(model.fit(X, y).card_.names)
    assert len(model.card_.names) <= 25


def test_a_wide_full_card_says_what_its_bound_covers(wide):
    assert lp.LPScorecard(size="full").fit(*wide).result_.covers == "the chosen columns"


def test_dask_chooses_the_same_card(wide):
    X, y = wide[0].iloc[:, -70:], wide[1]
    frame = dd.from_pandas(X.assign(bad=y), 3)
    on_dask = lp.LPScorecard().fit(frame[list(X)], frame.bad).card_
    assert on_dask.table().equals(lp.LPScorecard().fit(X, y).card_.table())


def test_the_shortlist_heeds_a_gap_between_groups():
    """The sixty strongest columns all stand in for the group, and five weaker ones do not."""
    rng = np.random.default_rng(0)
    group = rng.random(20_000) < 0.4
    z = rng.normal(size=(20_000, 65)) - np.outer(group, np.arange(65) < 60) * 0.5
    y = rng.logistic(size=20_000) > 2.5 + z @ np.repeat([0.2, 0.14], [60, 5])
    X = pd.DataFrame(z.round(1)).add_prefix("x").assign(group=np.where(group, "b", "a"))
    card = lp.LPScorecard(rules=[rules.mean_score_gap("group", "a", "b", 1)]).fit(X, y).card_
    assert len(set(card.names) & set(list(X)[60:65])) >= 4


@pytest.mark.slow
def test_processes_give_the_same_sweep():
    X, y = wavy_book(0, 600, 4)
    model = lp.LPScorecard(
        rules=[rules.require("x1", "x2"), rules.max_characteristics(3, name="k")]
    )
    one, two = (lp.sweep(model, X, y, {"k": [1, 3]}, cv=2, n_jobs=n, verbose=False) for n in (1, 2))
    assert one.status.tolist() == ["infeasible", "ok"]
    assert one.equals(two)
    assert pickle.loads(pickle.dumps(lp.InfeasibleError("no", ["a"]))).rules == ["a"]


@pytest.mark.slow
@pytest.mark.parametrize("useful", [0, 4])
def test_the_luckiest_of_many_noise_columns_stay_off(useful):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 300)).round(2)).add_prefix("x")
    y = rng.logistic(size=3000) < 0.5 * X.iloc[:, :useful].sum(axis=1) - 2
    with warnings.catch_warnings(action="ignore"):
        names = set(lp.LPScorecard().fit(X, y).card_.names)
    assert names >= set(list(X)[:useful])
    assert len(names) <= useful + 2


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["budget", "gap"])
@pytest.mark.usefixtures("rules_untested")
def test_ruling_out_the_strongest_columns_gives_no_better_card(limit):
    """Under either limit, the many weaker columns are the better buy."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(8000, 70)).round(1)).add_prefix("x")
    y = rng.logistic(size=8000) < X @ np.repeat([0.25, 0.2], [55, 15]) - 2
    strong = list(X)[:55]
    listed = [rules.budget({name: 10 if name in strong else 1 for name in X}, 15)]
    listed = listed if limit == "budget" else [rules.min_gap(name, 60) for name in strong]
    asked, narrower = (
        lp.LPScorecard(rules=own).fit(X, y).result_.objective
        for own in (listed, [*listed, rules.forbid(strong)])
    )
    assert asked <= 1.002 * narrower


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, 5])
def test_rules_with_room_to_spare_leave_the_card_as_it_is(step):
    X, y = wavy_book(3, 4000, 60)
    roomy = [rules.span(300), rules.score_range(0, 2000), rules.points("x1", 1000) <= 200]
    plain, ruled = (lp.LPScorecard(step=step, rules=own).fit(X, y) for own in (None, roomy))
    assert ruled.card_.score(X).equals(plain.card_.score(X))


def test_pruning_under_a_rule_knows_the_value_of_its_card():
    """Its value decides between shortlists and swaps, so the base must survive each round."""
    X, y = wavy_book(4, 6000, 30)
    model = lp.LPScorecard(step=5, rules=[rules.span(15)])
    problem = formulate(model, model._bin(X, y))
    with one_blas_thread():
        choice = choose(problem, problem.size, Plan())
        exact = Plan().relax(problem.restricted(choice.layout)).bound
    printed = np.zeros(len(problem.space.columns))
    for at, numbers in choice.layout.renumbered.items():
        printed[at] = numbers[-1] + 1
    exact += problem.size.price(problem.space, printed)
    assert choice.pruned.value == pytest.approx(exact, rel=5e-4)


@pytest.mark.parametrize(
    "rule",
    [
        rules.span(10, "bureau_a"),
        rules.max_attributes(2, "bureau_a"),
        rules.budget({"bureau_a": 1, "bureau_b": 1}, 1),
    ],
    ids=str,
)
def test_a_twin_stands_in_for_a_column_that_a_rule_holds_back(rule):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 10_000))
    y = (rng.logistic(size=10_000) < a + 0.7 * b - 2).astype(int)
    X = pd.DataFrame({"bureau_a": a, "free_a": a + 0.3 * noise, "bureau_b": b}).round(3)
    assert lp.LPScorecard().fit(X, y).card_.names == ["bureau_a", "bureau_b"]
    assert lp.LPScorecard(rules=[rule]).fit(X, y).card_.names == ["free_a", "bureau_b"]


@pytest.mark.slow
def test_a_budget_is_spent_alike_among_hundreds_of_idle_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(8000, 120)).round(3)).add_prefix("x")
    strong, cheap = list(X.columns[:6]), list(X.columns[6:12])
    risk = 0.7 * X[strong].sum(axis=1) + 0.35 * X[cheap].sum(axis=1) - 2.2
    y = (rng.logistic(size=8000) < risk).astype(int)
    budget = rules.budget(dict.fromkeys(strong, 10) | dict.fromkeys(cheap, 1), 10, name="cost")
    model = lp.LPScorecard(rules=[budget, rules.max_characteristics(6, name="six")]).fit(X, y)
    assert model.card_.names == cheap
    assert {model.dropped_[name] for name in strong} == {"no room under the rules 'cost' and 'six'"}
    assert sum("no room" in reason for reason in model.dropped_.values()) == 6
    listed = [rules.max_characteristics(12), rules.require("x0")]
    assert not lp.LPScorecard(rules=listed).fit(X, y).result_.rules.binds.any()
