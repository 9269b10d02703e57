"""Under rules: no false refusal, true prices, and rules that cannot be met in an empty way."""

import re

import numpy as np
import pandas as pd
import pulp
import pytest

import lpscore as lp
from lpscore import rules
from lpscore.search import conflicts, improvement, rounding, tabu
from tests.plain import approved_exactly
from tests.planted import planted_problem

pytestmark = pytest.mark.filterwarnings("ignore:The rules pull the scores")


@pytest.fixture(scope="module")
def book():
    X, y = lp.datasets.make_loans(3000, seed=3)
    rng = np.random.default_rng(0)
    group = np.where(X.utilisation + rng.normal(size=len(X)) / 4 > 0.5, "b", "a")
    spend = (100 * X.utilisation + rng.normal(0, 20, len(X))).mask(rng.random(len(X)) < 0.1)
    columns = ["age", "income", "housing", "utilisation", "enquiries", "debt_to_income"]
    return X[columns].assign(group=group, spend=spend), y


def fit(X, y, *listed, **settings):
    return lp.LPScorecard(rules=list(listed), **settings).fit(X, y)


def ratio_of(approved, groups):
    rates = approved.groupby(groups).mean()
    return rates.min() / rates.max()


def approved_at(scores, share):
    return scores >= np.sort(scores)[::-1][int(np.ceil(share * len(scores))) - 1]


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested", "few_descents")
@pytest.mark.parametrize("seed", range(10))
def test_rules_that_a_planted_card_obeys_are_not_refused(seed):
    model, X, y, planted = planted_problem(seed)
    assert lp.check_rules(planted, model.rules, X, y).holds.all()
    card = model.fit(X, y).card_
    assert card.names
    assert lp.check_rules(card, model.rules, X, y).holds.all()


@pytest.mark.parametrize("step", [5, 10, 20])
@pytest.mark.parametrize("cutoff", [520, 540, 560])
@pytest.mark.usefixtures("rules_untested")
def test_rules_read_off_the_plain_card_are_not_refused(book, step, cutoff):
    X, y = book
    approved = fit(X, y, step=step).card_.score(X) >= cutoff
    share, rate = approved.mean() - 0.001, y[approved].mean() + 0.001
    listed = rules.approve(share, cutoff), rules.accepted_bad_rate(rate, cutoff)
    approved = fit(X, y, *listed, step=step).card_.score(X) >= cutoff
    assert approved.mean() >= share
    assert y[approved].mean() <= rate


@pytest.fixture
def helpless(monkeypatch):
    """A search that finds no card of its own."""
    for module, name in ((rounding, "round_candidates"), (rounding, "repair"), (tabu, "walk")):
        monkeypatch.setattr(module, name, lambda *given: None)


@pytest.fixture
def no_limits_offered(monkeypatch):
    """Each reachable limit in an error takes several searches."""
    monkeypatch.setattr("lpscore.search.conflicts._MOST_LIMITS", 0)


def test_a_start_is_kept_if_nothing_better_is_found(book, request):
    X, y = book
    first = fit(X, y, rules.span(30), step=5)
    request.getfixturevalue("helpless")
    again = fit(X, y, rules.span(30), step=5, start=first.card_)
    assert again.result_.objective <= first.result_.objective + 1e-9


@pytest.mark.parametrize("seed", [64, 72, 73, 74, 77])
def test_rules_that_presolve_misreads_are_not_refused(seed):
    """With all its presolve rules, HiGHS 1.16 finds one of each seed's relaxations infeasible."""
    (model, X, y, planted), rng = planted_problem(seed), np.random.default_rng(seed)
    for _ in range(4):
        one, other = rng.choice(X.b.dropna(), 2)
        limit = np.diff(planted.points(X[:2].assign(b=[other, one]))["b"]).item()
        rule = rules.points("b", one) - rules.points("b", other) >= limit
        model = fit(X, y, rules.forbid("group", "spend"), rule, step=model.step, size="full")
        assert lp.check_rules(model.card_, model.rules, X, y).holds.all()


def test_an_lp_that_is_misjudged_gives_an_error_that_says_so(book, monkeypatch):
    monkeypatch.setattr("lpscore.search.plan.is_feasible", lambda problem: False)
    with pytest.raises(lp.SolverError, match="A card obeys the rules"):
        fit(*book, rules.span(40))


def test_a_pulp_solver_is_left_as_it_was_given(book):
    solver = pulp.HiGHS(msg=False)
    given, margin = dict(solver.optionsDict), lp.Margin(bad_cost="balanced")
    fit(book[0][["housing"]], book[1], objective=margin, solver=solver)
    assert solver.optionsDict == given


def test_a_start_on_other_bins_is_a_guide(book):
    X, y = book
    other = fit(X[:1000], y[:1000], size="full").card_
    plain, started = (fit(X, y, start=start).result_.objective for start in (None, other))
    assert started <= plain + 1e-9


def test_the_mip_and_the_handover_need_no_first_card(book, request):
    X, y = book[0][["housing", "group"]][:400], book[1][:400]
    model = lp.LPScorecard(objective=lp.Ladder(spacing=0.7), step=10, gap=0, size="full")
    best = model.set_params(rules=[rules.span(20)]).fit(X, y).result_.objective
    request.getfixturevalue("helpless")
    assert model.fit(X, y).result_.objective == pytest.approx(best)
    assert "certify" in set(model.result_.trace.stage)
    handed = model.to_pulp(X, y)
    handed.problem.solve(pulp.HiGHS(msg=False, gapRel=0))
    assert pulp.value(handed.problem.objective) == pytest.approx(best)


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested", "few_descents", "no_limits_offered")
def test_a_refusal_says_whether_it_is_proven(book):
    with pytest.raises(lp.InfeasibleError, match="no card can obey") as proven:
        fit(*book, rules.require("age"), rules.span(500), rules.forbid("age"))
    assert proven.value.rules == ["the card uses age", "no points for age"]
    # There are too few goods for this, whatever the card.
    listed = rules.span(500), rules.approve(0.9, 540), rules.accepted_bad_rate(0.02, 540)
    with pytest.raises(lp.InfeasibleError, match="no card can obey") as counted:
        fit(book[0][["age", "income", "housing"]], book[1], *listed, step=10)
    assert counted.value.rules == list(map(str, listed[1:]))
    listed = rules.span(500), rules.approve(0.7, 540), rules.accepted_bad_rate(0.02, 540)
    with pytest.raises(lp.InfeasibleError, match="no proof") as searched:
        fit(book[0][["age", "income", "utilisation", "housing"]], book[1], *listed, step=10)
    assert searched.value.rules == list(map(str, listed[1:]))


@pytest.mark.parametrize("rule", [rules.span(3), rules.max_characteristics(0)], ids=str)
def test_rules_that_only_an_empty_card_obeys_are_a_conflict(book, rule):
    with pytest.raises(lp.InfeasibleError, match="some characteristic has points"):
        fit(*book, rule, step=5)


@pytest.mark.parametrize("step", [None, 5])
def test_a_looser_range_is_never_worse(book, step):
    ranges = [(0, 40), (-5, 40), (-20, 40), (-40, 40)]
    models = [fit(*book, rules.points_range(*own), step=step, size="full") for own in ranges]
    assert (np.diff([model.result_.objective for model in models]) < 0.5).all()
    for (low, high), model in zip(ranges, models, strict=True):
        assert model.card_.table().points.between(low - 1e-9, high + 1e-9).all()


def test_a_range_does_not_let_a_rule_on_points_be_dodged(book):
    rule = rules.points("income", lp.MISSING) <= -30
    alone, beside = (fit(*book, rule, *more) for more in ([], [rules.points_range(-100, 100)]))
    assert beside.result_.objective >= alone.result_.objective - 0.5


def test_a_least_gap_joins_neighbours_that_would_be_closer(book):
    for size in ("compact", "full"):
        own = fit(*book, rules.min_gap("utilisation", 20), size=size).card_["utilisation"]
        assert 3 <= own.bins.regular <= 6
        assert np.abs(np.diff(own.points[: own.bins.regular])).min() >= 20


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"step": None}, {"step": 5}, {"scale": "fit"}], ids=str)
@pytest.mark.usefixtures("few_descents")
def test_fairness_at_an_approval_rate(book, settings):
    X, y = book
    rule = rules.approval_ratio("group", "a", "b", 0.9, rules.at_approval(0.7))
    model = fit(X, y, rule, rules.forbid("spend"), **settings)
    approved = approved_at(model.card_.score(X), 0.7)
    parts = approved, pd.Series(approved_exactly(model.card_.score(X), 0.7))
    assert 0.9 <= min(ratio_of(own, X.group) for own in parts) < 0.93
    # Ties take the approvals over 70%, by about a hundredth for each point of the step. A fitted
    # scale has no such measure, and only the rule's own limit holds.
    assert approved.mean() < (0.85 if model.scale == "fit" else 0.73 + 0.01 * (model.step or 0))
    assert model.result_.rules.binds.iloc[0]


@pytest.mark.parametrize("more", [[], [rules.points_range(-5, 5)]], ids=str)
@pytest.mark.parametrize("scale", [None, "fit"])
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("rules_untested", "few_descents")
def test_a_gap_in_standard_deviations(book, scale, more):
    X, y = book
    rule = rules.mean_score_gap("group", "a", "b", 0.25, unit="sd")
    scores = fit(X, y, rule, rules.forbid("spend"), *more, scale=scale).card_.score(X)
    assert np.ptp(scores.groupby(X.group).mean()) / scores.std(ddof=0) <= 0.25 + 1e-6
    assert lp.evaluate(scores, X, y).gini > 0.4


@pytest.mark.usefixtures("few_descents")
def test_the_mean_of_a_column_among_the_approved(book):
    X, y = book
    old = approved_at(fit(X, y, rules.forbid("spend")).card_.score(X), 0.7)
    wanted, cutoff = X.spend[old].mean() + 3, rules.at_approval(0.7)
    listed = [
        rules.approved_mean("spend", cutoff, at_least=wanted),
        rules.accepted_bad_rate(0.1, cutoff),
    ]
    card = fit(X, y, *listed).card_
    new = approved_at(card.score(X), 0.7)
    assert wanted <= X.spend[new].mean() < wanted + 1
    assert y[new].mean() <= 0.1
    assert "spend" not in card.names
    with pytest.raises(lp.DataError, match="housing"):
        fit(X, y, rules.approved_mean("housing", 500, at_most=1))


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested", "few_descents")
def test_a_ratio_at_a_score_is_not_met_by_approving_nearly_all(book):
    X, y = book[0].drop(columns="spend"), book[1]
    usual = (fit(X, y, rules.forbid("group")).card_.score(X) >= 520).mean()
    rule = rules.approval_ratio("group", "a", "b", 0.98, 520)
    kept, waived = (fit(X, y, rule, *own) for own in ([], [rules.catch_bads(0, 520)]))
    approved = kept.card_.score(X) >= 520
    assert ratio_of(approved, X.group) >= 0.98
    assert 1 - approved.mean() >= (1 - usual) / 2 - 0.001
    has_floor = (own.result_.rules.index.str.contains("declined").any() for own in (kept, waived))
    assert list(has_floor) == [True, False]


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested", "few_descents")
def test_a_bad_rate_that_takes_few_approvals_must_be_asked_for(book):
    X, y = book[0][["age", "utilisation"]], book[1]
    rule, coarse = rules.accepted_bad_rate(0.05, 520), {"binner": lp.OptimalBinner(max_bins=3)}
    with pytest.raises(lp.InfeasibleError, match=r"(?s)by default, at least.*rules\.approve"):
        fit(X, y, rule, **coarse)
    card = fit(X, y, rule, rules.approve(0.02, 520), **coarse).card_
    assert y[card.score(X) >= 520].mean() <= 0.05
    assert lp.check_rules(fit(X, y, rule, start=card, **coarse).card_, [rule], X, y).holds.all()


@pytest.mark.parametrize(
    ("rule", "verb"),
    [
        (rules.accepted_bad_rate(0.1, 700), "approves"),
        (rules.approval_ratio("group", "a", "b", 0.8, 300), "declines"),
    ],
    ids=str,
)
def test_a_rate_at_a_cutoff_beyond_the_scores_is_refused(book, rule, verb):
    with pytest.raises(lp.InfeasibleError, match=f"{verb} hardly anyone") as caught:
        fit(*book, rule)
    assert list(caught.value.rules) == [str(rule)]


@pytest.mark.slow
def test_a_floor_of_ones_own_is_priced_though_the_default_comes_back_without_it(book):
    X, y = book[0][["utilisation"]], book[1]
    listed = [rules.approve(0.7, 620), rules.accepted_bad_rate(0.1, 620)]
    model = lp.LPScorecard(binner=lp.OptimalBinner(max_bins=4), step=10, rules=listed)
    costs = lp.rule_costs(model, X, y, cv=None, verbose=False)
    assert costs.status.tolist() == ["ok", "ok"]
    assert costs.loss_cost.iloc[0] > 0


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested", "few_descents")
def test_a_limit_that_an_error_offers_is_reached_under_the_implied_rules_too(book):
    X, y = book[0][["age", "income", "utilisation", "spend"]], book[1]
    rule = rules.approved_mean("spend", 540, at_least=90)
    with pytest.raises(lp.InfeasibleError) as caught:
        fit(X, y, rule, step=5)
    offered = rule.with_limit(float(re.search(r"90 \(a limit of ([\d.]+)", str(caught.value))[1]))
    assert lp.check_rules(fit(X, y, offered, step=5).card_, [offered], X, y).holds.all()


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
def test_a_fitted_scale_meets_rules_at_a_score_nearly_as_well(book):
    X, y = book[0].drop(columns="spend"), book[1]
    fair = rules.approval_ratio("group", "a", "b", 0.85, 540)
    listed = fair, rules.approve(0.7, 540), rules.accepted_bad_rate(0.1, 540)
    stated, fitted = (fit(X, y, *listed, scale=own) for own in (None, "fit"))
    assert lp.check_rules(fitted.card_, listed, X, y).holds.all()
    assert fitted.result_.objective < 1.02 * stated.result_.objective


@pytest.mark.parametrize(
    ("rule", "remedy"),
    [
        (rules.catch_bads(0.8, 500), "at_approval"),
        (rules.approval_ratio("group", "a", "b", 0.9, 500), "at_approval"),
        (rules.mean_score_gap("group", "a", "b", 2), 'unit="sd"'),
    ],
    ids=str,
)
def test_what_a_fitted_scale_would_dodge_is_refused(book, rule, remedy):
    with pytest.raises(lp.DataError, match=remedy):
        fit(*book, rule, scale="fit")


def test_a_rule_that_costs_binds(book):
    X, y = book[0].drop(columns=["group", "spend"]), book[1]
    listed = [
        rules.budget(dict.fromkeys(X, 10), 45),
        rules.increasing("debt_to_income"),
        rules.approve(0.9, 520),
        rules.approve(0.1, 400),
        rules.span(500),
    ]
    for rule in listed:
        model = lp.LPScorecard(rules=[rule])
        refitted = lp.rule_costs(model, X, y, cv=None, verbose=False).binds
        assert model.fit(X, y).result_.rules.binds.tolist() == refitted.tolist()


@pytest.mark.slow
def test_a_shadow_price_allows_for_a_rule_on_outcomes(book):
    X, y = book[0][["age", "income", "utilisation", "group"]], book[1]
    fair = rules.approval_ratio("group", "a", "b", 0.8, rules.at_approval(0.7))
    alone, strict, middle, loose = (
        fit(X, y, rules.span(span, "utilisation"), *more, step=None, size="full").result_
        for span, more in [(30, []), (25, [fair]), (30, [fair]), (35, [fair])]
    )
    # Fairness holds utilisation's points in too, so loosening their span then buys less.
    saving = (strict.objective - loose.objective) / 10
    errors = [abs(own.rules.shadow_price.iloc[0] - saving) for own in (middle, alone)]
    assert errors[0] < errors[1] / 2


def test_sweep_rows_have_their_gap_and_their_distance_from_the_best(book):
    model = lp.LPScorecard(rules=[rules.max_characteristics(5, name="k")])
    table = lp.sweep(model, *book, {"k": [1, 5]}, cv=3, verbose=False)
    assert table.gap.tolist()[1] == model.fit(*book).result_.gap
    pd.testing.assert_series_equal(
        table.from_best, table.gini - table.gini.max(), check_names=False
    )
    assert table.from_best_high[0] < 0


def test_barring_a_column_that_no_card_would_use_does_not_bind():
    X, y = lp.datasets.make_loans(8000)
    X["noise"] = np.random.default_rng(0).integers(4, size=len(y))
    model = lp.LPScorecard(rules=[rules.forbid("noise"), rules.forbid("utilisation")])
    assert model.fit(X, y).result_.rules.binds.tolist() == [False, True]
    assert lp.rule_costs(model, X, y, cv=None, verbose=False).binds.tolist() == [False, True]


def test_outcome_rules_report_their_own_units_and_the_real_approval_rate(book):
    X, y = book
    at = rules.at_approval(0.6)
    listed = [
        rules.accepted_bad_rate(0.12, at),
        rules.approved_mean("spend", at, at_least=10),
        rules.approval_ratio("group", "a", "b", 0.2, at),
        rules.catch_bads(0.3, at),
    ]
    model = fit(X, y, *listed, step=10)
    scores = model.card_.score(X)
    approved = approved_at(scores, 0.6)
    known = X.spend.notna()

    def slacks(parts):
        return [
            0.12 - np.average(y, weights=parts),
            np.average(X.spend[known], weights=parts[known]) - 10,
            ratio_of(parts, X.group) - 0.2,
            1 - parts[y == 1].mean() - 0.3,
        ]

    expected = np.minimum(slacks(approved), slacks(pd.Series(approved_exactly(scores, 0.6))))
    table = model.result_.rules[:4]
    assert table.slack.tolist() == pytest.approx(expected)
    assert lp.check_rules(model.card_, listed, X, y).slack[:4].tolist() == pytest.approx(expected)
    assert table.cutoff.tolist() == [scores[approved].min()] * 4
    assert table.approval_rate.tolist() == pytest.approx([approved.mean()] * 4)


def test_an_idle_rule_is_not_priced_against_a_card_that_scores_its_column(book):
    X, y = book
    X = X.drop(columns="spend").assign(group=np.where(y + X.age % 3 > 1, "a", "b"))
    model = lp.LPScorecard(rules=[rules.mean_score_gap("group", "a", "b", 500)])
    assert "group" in lp.LPScorecard().fit(X, y).card_.names
    assert lp.rule_costs(model, X, y, cv=None, verbose=False).loss_cost.tolist() == [0]


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested", "few_descents", "no_limits_offered")
def test_a_sweep_calls_infeasible_only_what_is_proven(book):
    X, y = book
    rule = rules.catch_bads(0.2, rules.at_approval(0.8), name="catch")
    model = lp.LPScorecard(rules=[rule])
    grid = {"catch": [0.2, 0.99, 1.2]}
    table = lp.sweep(model, X[["utilisation"]], y, grid, cv=None, verbose=False)
    assert table.status.tolist() == ["ok", "infeasible", "invalid"]
    # The rows of these columns are too many for the MIP that would prove it.
    table = lp.sweep(
        model,
        X[["utilisation", "age", "income", "enquiries"]],
        y,
        {"catch": [0.99]},
        cv=None,
        verbose=False,
    )
    assert table.status.tolist() == ["not found"]


@pytest.mark.usefixtures("few_descents")
def test_ties_cannot_carry_a_rule_to_an_easier_approval_rate():
    """The best card approves levels 1 and 2, which is fair. At exactly half it is not."""
    level = np.repeat([0, 1, 2], [300, 300, 400])
    group = np.repeat(list("abab"), [150, 150 + 300, 400, 0])
    group[:300] = np.repeat(list("ab"), [170, 130])
    X = pd.DataFrame({"level": level, "group": group})
    y = (np.arange(1000) % 10 < np.array([5, 2, 1])[level]).astype(int)
    card = fit(X, y, rules.forbid("group")).card_
    scores, rule = (
        card.score(X),
        rules.approval_ratio("group", "a", "b", 0.9, rules.at_approval(0.5)),
    )
    assert ratio_of(approved_at(scores, 0.5), X.group) > 0.99
    assert not lp.check_rules(card, [rule], X, y).holds.iloc[0]
    scores = fit(X, y, rule).card_.score(X)
    assert ratio_of(pd.Series(approved_exactly(scores, 0.5)), X.group) >= 0.9


@pytest.mark.parametrize("ratio", [0.85, 0.95])
@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested", "few_descents")
def test_a_costly_rule_still_gets_a_card_that_beats_a_constant(ratio):
    """The groups differ by the score itself, so the tangents ask for a very different card."""
    X, y = lp.datasets.make_loans(5000, seed=5)
    plain = fit(X, y)
    scores = plain.card_.score(X)
    noise = np.random.default_rng(0).normal(scores.mean(), 2 * scores.std(), len(y))
    X["group"] = np.where(scores > noise, "a", "b")
    model = fit(X, y, rules.approval_ratio("group", "a", "b", ratio, rules.at_approval(0.7)))
    constant = -len(y) * (y.mean() * np.log(y.mean()) + (1 - y.mean()) * np.log(1 - y.mean()))
    assert plain.result_.objective < model.result_.objective < constant


def test_no_rule_costs_less_than_nothing(book, monkeypatch):
    X, y = book[0].drop(columns=["group", "spend"]), book[1]
    improve = improvement.improve

    def only_under_rules(problem, state, plan):
        if problem.constraints.rules:
            improve(problem, state, plan)

    monkeypatch.setattr(improvement, "improve", only_under_rules)
    model = lp.LPScorecard(step=10, rules=[rules.span(500)])
    assert model.fit(X, y).result_.objective < fit(X, y, step=10).result_.objective
    costs = lp.rule_costs(model, X, y, cv=None, verbose=False)
    assert costs.loss_cost.tolist() == pytest.approx([0], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("cutoff", [540, rules.at_approval(0.7)], ids=format)
@pytest.mark.usefixtures("rules_untested")
def test_a_reachable_limit_is_no_worse_than_the_plain_cards(book, cutoff):
    X, y = book[0][["age", "utilisation"]], book[1]
    scores = fit(X, y).card_.score(X)
    approved = scores >= 540 if cutoff == 540 else approved_at(scores, 0.7)
    beside = [rules.approve(approved.mean(), 540)] if cutoff == 540 else []
    with pytest.raises(lp.InfeasibleError) as caught:
        fit(X, y, rules.accepted_bad_rate(0.01, cutoff), *beside)
    limit = float(re.search(r"are bad \(a limit of ([\d.]+)", str(caught.value))[1])
    assert limit <= y[approved].mean() + 0.001


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
def test_real_points_are_not_refused_where_whole_ones_fit():
    columns = {"u": "pqrprrrpqpqp", "v": "stttstttstss", "g": "aabbabbbbbbb"}
    X = pd.DataFrame({name: list(values) for name, values in columns.items()})
    y, weights = [0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1], [2, 1, 4, 4, 1, 2, 2, 2, 4, 3, 4, 3]
    fair = rules.approval_ratio("g", "a", "b", 0.7, rules.at_approval(0.75))
    listed = [rules.free("u"), rules.free("v"), rules.span(30), fair]
    model = lp.LPScorecard(
        binner="passthrough", penalty=0, weights="frequency", step=None, rules=listed
    )
    assert lp.check_rules(model.fit(X, y, weights).card_, listed, X, y, weights).holds.all()


def test_a_mean_of_money_that_is_read_off_a_card_holds_on_it(book):
    X, y = book[0].assign(spend=book[0].spend.fillna(0) * 1e6), book[1]
    card = fit(X, y, rules.forbid("spend")).card_
    scores = card.score(X)
    listed = [
        rules.approved_mean("spend", cutoff, **{side: X.spend[scores >= cutoff].mean()})
        for cutoff in (520, 540, 560)
        for side in ("at_least", "at_most")
    ]
    assert lp.check_rules(card, listed, X, y).holds.all()


def test_an_error_does_not_offer_to_approve_nobody(book):
    listed = rules.score_range(400, 510), rules.approve(0.7, 520)
    with pytest.raises(lp.InfeasibleError, match=r"(?m)approved at 520$"):
        fit(book[0][["housing"]], book[1], *listed, step=10)


def test_a_shape_that_leaves_a_column_no_bins_is_named(book):
    X, y = book[0][["utilisation", "age"]], book[1]
    listed = rules.increasing("utilisation"), rules.require("utilisation")
    with pytest.raises(ValueError, match=r"under the rule 'utilisation is increasing'.*fixed="):
        fit(X, y, *listed)
    binner = lp.OptimalBinner(fixed={"utilisation": [0.5]})
    assert "utilisation" in fit(X, y, *listed, binner=binner).card_.names


def test_a_range_that_misses_the_cutoffs_is_named(book):
    with pytest.raises(lp.DegenerateCardError, match="'scores run from 400 to 650 at most' keeps"):
        fit(*book, rules.score_range(400, 650), objective=lp.Margin())


@pytest.mark.parametrize("is_proven", [True, False])
def test_a_conflict_keeps_a_rule_that_it_needs_when_the_mip_cannot_decide(
    book, monkeypatch, is_proven
):
    monkeypatch.setattr(conflicts, "_NODES", 0)
    if not is_proven:
        monkeypatch.setattr(conflicts, "shares_leave_room", lambda _: True)
    listed = [rules.max_share(0.45, name="share"), rules.max_characteristics(2, name="most")]
    with pytest.raises(lp.InfeasibleError) as caught:
        lp.LPScorecard(rules=listed).fit(*book)
    assert caught.value.is_proven == is_proven
    assert {"share", "most"} <= set(caught.value.rules)
    assert "'most'" not in str(caught.value).partition("may conflict even without")[2]
