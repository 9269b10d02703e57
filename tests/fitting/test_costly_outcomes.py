"""Rules on outcomes that take the card far from the best one without them."""

import signal
from collections import Counter
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

import lpscore as lp
from lpscore import rules
from lpscore.errors import SolverError
from lpscore.estimators import solving
from lpscore.estimators.formulate import formulate
from lpscore.model.outcome_forms import OutcomeConstraint
from lpscore.search import binding, improvement, mip, rounding, tabu
from lpscore.search.blurring import BlurredRules
from lpscore.search.driver import find
from lpscore.search.lagrangian import Lagrangian
from lpscore.search.outcomes import tangents
from lpscore.search.plan import Plan
from tests.planted import book_with_block

pytestmark = pytest.mark.filterwarnings("ignore:The rules pull the scores")
AT_70 = rules.at_approval(0.7)


@pytest.fixture(scope="module")
def book():
    """The group and the spending follow the risk, so rules on them cost much."""
    X, y = lp.datasets.make_loans(1500, seed=4)
    X = X[["age", "income", "housing", "utilisation", "enquiries", "debt_to_income"]]
    scores = lp.LPScorecard().fit(X, y).card_.score(X)
    safety, noise = (scores - scores.mean()) / scores.std(), np.random.default_rng(0).normal
    group = np.where(safety > noise(0, 2, len(X)), "a", "b")
    return X.assign(group=group, spend=noise(0, 1, len(X)) - safety / 2), y


def model_under(*listed, **settings):
    return lp.LPScorecard(rules=[*listed, rules.forbid("group", "spend")], **settings)


@pytest.mark.parametrize(
    "rule",
    [
        rules.accepted_bad_rate(0.05, 540),
        rules.approval_ratio("group", "a", "b", 0.9, AT_70),
        rules.approved_mean("spend", AT_70, at_least=0),
        rules.mean_score_gap("group", "a", "b", 0.2, unit="sd"),
    ],
    ids=str,
)
def test_a_blurred_rule_has_the_slope_of_its_values_and_nears_the_exact_rule(book, rule):
    model = model_under(rule, step=None)
    problem = formulate(model, model._bin(*book))
    space, form, rng = problem.space, problem.constraints.forms[0], np.random.default_rng(0)
    x, way = problem.guess + rng.normal(size=space.n_variables), rng.normal(size=space.n_variables)
    up, here, down = (BlurredRules(problem, x + h * way, 4, 1) for h in (1e-3, 0, -1e-3))
    rises = (up.surpluses - down.surpluses) / 2e-3
    assert here.slopes @ way == pytest.approx(rises, rel=1e-4, abs=1e-8)
    sharp = BlurredRules(problem, x, 0.004, 1).surpluses
    assert sharp.min() == pytest.approx(form.slack(space, x[None])[0], abs=0.004)
    if isinstance(form, OutcomeConstraint):
        pulls = rng.random(len(rises))
        bends = pulls @ (up.slopes - down.slopes) / 2e-3
        assert here.curvature(pulls) @ way == pytest.approx(bends, abs=0.02 * np.abs(bends).max())


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
@pytest.mark.usefixtures("few_descents")
def test_a_rule_can_reach_into_a_block_far_under_the_cutoff():
    """Most of the block may stay declined, so the card need not give up its points."""
    X, y = book_with_block(0, 3000)
    X = X[["arrears", "a", "b", "c"]]
    plain = lp.LPScorecard().fit(X, y)
    cutoff = plain.card_.score(X).quantile(0.3)
    model = lp.LPScorecard(rules=[rules.approve(0.88, cutoff)]).fit(X, y)
    assert 1 - X.arrears.mean() < 0.88 <= (model.card_.score(X) >= cutoff).mean()
    assert model.result_.objective < 1.35 * plain.result_.objective


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested", "few_descents")
def test_an_optimum_that_rounds_badly_is_rounded_again():
    """The first rounding misses the floor on declines, and the nearest card is then 5% worse."""
    X, y = book_with_block(11, 3000)
    unscored = rules.forbid("group", "gain")
    plain = lp.LPScorecard(rules=[unscored]).fit(X, y)
    cutoff = (scores := plain.card_.score(X)).quantile(0.3)
    least = round(X.gain[scores >= cutoff].mean() + 0.15, 3)
    rule = rules.approved_mean("gain", cutoff, at_least=least)
    model = lp.LPScorecard(rules=[rule, unscored]).fit(X, y)
    assert X.gain[model.card_.score(X) >= cutoff].mean() >= least
    assert model.result_.objective < 1.24 * plain.result_.objective


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
def test_a_default_floor_is_not_read_off_a_card_that_approves_everyone():
    X, y = book_with_block(0, 3000)
    listed = rules.approve(0.92, 541), rules.approval_ratio("group", "a", "b", 0.5, 541)
    model = lp.LPScorecard(rules=[*listed, rules.forbid("gain")])
    floor = formulate(model, model._bin(X, y)).constraints.rules[-1]
    assert "by default" in str(floor)
    assert 0.02 < floor.limit <= 0.04


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
def test_a_looser_costly_rule_gives_no_worse_card(book):
    X, y = book
    limits = (-0.08, -0.1, -0.12)
    fits = [model_under(rules.approved_mean("spend", 540, at_least=k)).fit(X, y) for k in limits]
    for limit, fitted in zip(limits, fits, strict=True):
        assert X.spend[fitted.card_.score(X) >= 540].mean() >= limit
    objectives = np.array([own.result_.objective for own in fits])
    assert objectives[0] > 1.05 * model_under().fit(X, y).result_.objective
    assert (objectives[1:] < 1.002 * objectives[:-1]).all()


@pytest.mark.parametrize("estimator", [lp.LPScorecard, lp.LogisticScorecard])
def test_a_sweep_is_no_worse_at_a_looser_limit(book, monkeypatch, estimator):
    X, y, improve = book[0].drop(columns=["group", "spend"]), book[1], improvement.improve

    def only_if_strict(problem, state, plan):
        if problem.constraints.rules[0].limit < 600:
            improve(problem, state, plan)

    monkeypatch.setattr(improvement, "improve", only_if_strict)
    alone = [estimator(step=20, rules=[rules.span(k)]).fit(X, y).result_ for k in (900, 500)]
    assert alone[0].objective > alone[1].objective
    model = estimator(step=20, rules=[rules.span(1, name="span")])
    table = lp.sweep(model, X, y, {"span": [900, 500, 700]}, cv=None, verbose=False)
    assert table.train_objective.tolist() == pytest.approx([alone[1].objective] * 3)


def test_luck_in_the_search_is_no_cost(book, monkeypatch):
    X, y, improve = book[0].drop(columns=["group", "spend"]), book[1], improvement.improve

    def only_if_loose(problem, state, plan):
        if all(rule.limit > 600 for rule in problem.constraints.rules):
            improve(problem, state, plan)

    monkeypatch.setattr(improvement, "improve", only_if_loose)
    model = lp.LPScorecard(step=20, rules=[rules.span(500, name="span")])
    plain = lp.LPScorecard(step=20).fit(X, y).result_.objective
    assert model.fit(X, y).result_.objective > plain
    assert lp.rule_costs(model, X, y, cv=None, verbose=False).binds.tolist() == [False]
    table = lp.sweep(model, X, y, {"span": [500, 900], "step": [20, 10]}, cv=None, verbose=False)
    assert table.train_objective[table.step == 20].tolist() == pytest.approx([plain] * 2)


def test_rules_that_the_plain_card_just_obeys_do_not_bind(book):
    plain = model_under(step=5).fit(*book)
    approved = plain.card_.score(book[0]) >= 540
    share, rate = approved.mean() - 1e-4, book[1][approved].mean() + 1e-4
    model = model_under(rules.approve(share, 540), rules.accepted_bad_rate(rate, 540), step=5)
    assert model.fit(*book).result_.objective <= plain.result_.objective
    assert not model.result_.rules.binds.iloc[:2].any()


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
@pytest.mark.usefixtures("few_descents")
def test_real_points_under_a_costly_rule_have_no_noise(book, monkeypatch):
    descend = Lagrangian.descend

    def with_error(model):
        descend(model)
        model.x = model.x + 1e-8 * np.sin(np.arange(len(model.x)))

    monkeypatch.setattr(Lagrangian, "descend", with_error)
    X, y = book[0].copy(), book[1]
    X.loc[:3, ["age", "utilisation", "enquiries"]] = np.nan
    rule = rules.approval_ratio("group", "a", "b", 0.75, AT_70)
    card = model_under(rule, step=None).fit(X, y).card_
    assert min(np.diff(sorted({0, *own.points})).min() for own in card.characteristics) > 1e-5


@pytest.mark.slow
@pytest.mark.usefixtures("few_descents")
@pytest.mark.parametrize(
    "listed",
    [
        [rules.approve(0.8, 540), rules.approve(0.7, 540)],
        [rules.accepted_bad_rate(0.05, 540), rules.approve(0.1, 540)],
        [rules.accepted_bad_rate(0.05, 540), rules.approve(0.5, 540)],
        [rules.approval_ratio("group", "a", "b", 0.75, AT_70), rules.approve(0.3, 540)],
    ],
    ids=["one implies the other", "a floor with room", "a floor that binds", "met on the way"],
)
def test_of_several_rules_those_bind_that_cost(book, listed, request):
    model = model_under(*listed, step=5)
    binds = model.fit(*book).result_.rules.binds.iloc[:2].tolist()
    request.getfixturevalue("rules_untested")
    costs = []
    for at, rule in enumerate(listed):
        # Without approve its default would come back, so a rule is loosened and not dropped.
        others = [*listed[:at], rule.with_limit(max(rule.looser[0], 0)), *listed[at + 1 :]]
        freed = model_under(*others, step=5).fit(*book)
        is_broken = not lp.check_rules(freed.card_, [rule], *book).holds.all()
        costs.append(is_broken and freed.result_.objective < model.result_.objective)
    assert binds == costs


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
def test_the_cards_near_the_best_are_as_good_as_fits_without_a_column(book):
    X, y = book[0].drop(columns=["housing", "age"]), book[1]
    fair = rules.approval_ratio("group", "a", "b", 0.85, AT_70)
    model = model_under(fair, rules.require("income"))
    table = lp.near_best(model, X, y, count=2, within=1, cv=None, verbose=False)
    others = set(table.card[0].names) - {"income"}
    fits = (model_under(fair, rules.require("income"), rules.forbid(name)) for name in others)
    best = min(own.fit(X, y).result_.objective for own in fits)
    assert table.objective[1] <= 1.005 * best


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
def test_under_a_limit_on_characteristics_the_descents_try_other_sets(public_set):
    """The three best columns meet the rule only while the cutoff is blurred."""
    X, y, _ = public_set("gmsc")
    rows = [
        *X[y == 1].sample(700, random_state=0).index,
        *X[y == 0].sample(1400, random_state=0).index,
    ]
    X, y = X.loc[rows].assign(group=lambda own: np.where(own.age < 40, "a", "b")), y[rows]
    fair = rules.approval_ratio("group", "a", "b", 0.85, AT_70)
    listed = [fair, rules.span(60), rules.max_characteristics(3)]
    three = [name for name in X if name.startswith(("Revolving", "NumberOfTime30", "DebtRatio"))]
    free, held = (
        lp.LPScorecard(step=5, rules=own).fit(X, y, np.where(y, 1, 7)).result_.objective
        for own in (listed, [*listed, rules.forbid(set(X) - set(three))])
    )
    assert free <= 1.002 * held


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
def test_on_many_rows_a_descent_that_fails_is_not_the_last(public_set):
    X, y, binner = public_set("bank_marketing")
    cutoff = lp.LPScorecard(binner=binner).fit(X, y).card_.score(X).quantile(0.3)
    strict, loose = (
        lp.LPScorecard(binner=binner, rules=[rules.approve(share, cutoff)]).fit(X, y).result_
        for share in (0.9, 0.87)
    )
    assert loose.objective < strict.objective


@pytest.mark.parametrize("descends", [True, False])
def test_the_mip_repairs_a_card_only_if_the_descents_gave_none(monkeypatch, descends):
    X, y = book_with_block(0, 1000)
    X, repairs, repair = X[["arrears", "a"]], [], rounding.repair_outcomes
    first = rounding.round_candidates

    def fails_under_a_rule(problem, state, plan):
        if problem.constraints.rules:
            state.pressed.add(0)
        else:
            first(problem, state, plan)

    monkeypatch.setattr(rounding, "round_candidates", fails_under_a_rule)
    monkeypatch.setattr(rounding, "repair", lambda *_: None)
    monkeypatch.setattr(rounding, "repair_outcomes", lambda *own: repairs.append(repair(*own)))
    plan = Plan(most_routes=3 * descends)
    model = lp.LPScorecard(rules=[rules.approve(0.9, 541)])
    found = find(formulate(model, model._bin(X, y)), plan)
    assert found.has_points
    assert bool(repairs) != descends


@pytest.mark.slow
@pytest.mark.usefixtures("few_descents")
@pytest.mark.parametrize("step", [1, None])
def test_tangents_that_cannot_be_solved_exactly_still_leave_a_card(book, monkeypatch, step):
    relax = Plan.relax

    def fails_under_cuts(plan, problem, start=None):
        if problem.cuts:
            raise SolverError("Solve error")
        return relax(plan, problem, start)

    monkeypatch.setattr(Plan, "relax", fails_under_cuts)
    X, y = book[0][["income", "utilisation", "group", "spend"]], book[1]
    model = model_under(rules.approve(0.8, 540), rules.span(40), step=step).fit(X, y)
    assert lp.check_rules(model.card_, model.rules, X, y).holds.all()
    assert model.result_.rules.shadow_price.isna().all()
    assert model.result_.rules.binds.iloc[1]


def test_tangents_keep_their_size_where_few_rows_are_near_the_cutoff(book):
    """HiGHS breaks down on coefficients in the millions."""
    model = model_under(rules.approve(0.1, 400))
    problem = formulate(model, model._bin(*book))
    cut = tangents(problem.constraints.forms[0], problem.space, problem.guess, caution=0)
    assert 0 < np.abs(cut.matrix).max() <= 1


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
def test_a_start_lowers_a_default_floor_no_further_than_it_must(book):
    rule = rules.accepted_bad_rate(0.06, 540)
    first = model_under(rule).fit(*book)
    again = model_under(rule, start=first.card_).fit(*book)
    assert list(again.result_.rules.index) == list(first.result_.rules.index)


FAIR = rules.approval_ratio("group", "a", "b", 0.75, AT_70)


@pytest.fixture
def steps(monkeypatch):
    """The descents' steps, and a hook that is called after each."""
    step, seen = Lagrangian.step, SimpleNamespace(count=0, hook=lambda: None)

    def counted(model, x):
        found = step(model, x)
        seen.count += 1
        seen.hook()
        return found

    monkeypatch.setattr(Lagrangian, "step", counted)
    return seen


def test_a_time_limit_ends_a_descent_and_the_work_behind_binds(book, steps, monkeypatch):
    monkeypatch.setattr(binding, "find", None)
    monkeypatch.setattr(Plan, "seconds_left", lambda *_: -1 if steps.count >= 3 else 1000)
    with pytest.warns(UserWarning, match="time_limit ran out") as caught:
        result = model_under(FAIR, rules.approve(0.7, 530), time_limit=1000).fit(*book).result_
    assert (result.status, steps.count, caught[0].filename) == ("time_limit", 3, __file__)
    assert result.rules.binds.isna().iloc[0]


def test_ctrl_c_in_a_descent_keeps_the_best_card(book, steps):
    steps.hook = lambda: signal.raise_signal(signal.SIGINT)
    model = model_under(FAIR, time_limit=1000).fit(*book)
    assert (model.result_.status, steps.count) == ("interrupted", 1)
    assert lp.check_rules(model.card_, [FAIR], *book).holds.all()


@pytest.mark.usefixtures("rules_untested", "few_descents")
def test_the_proof_waits_for_the_descents(book, steps, monkeypatch):
    proofs = []
    monkeypatch.setattr(mip, "certify", lambda *_: proofs.append(steps.count))
    monkeypatch.setattr(Plan, "seconds_left", lambda *_: 1000)
    model_under(FAIR, gap=1e-6).fit(*book)
    assert proofs == [steps.count] != [0]


def test_a_walk_that_starts_within_the_rules_comes_back_to_them(book):
    """Empty attributes give moves that change nothing, among which it must not idle."""
    model = model_under(rules.approved_mean("spend", 540, at_least=-0.1), size="full")
    problem = formulate(model, model._bin(*book))
    start = find(problem, Plan(most_routes=0))
    walk = islice(tabu._cards(start.problem, start.best, 1), 150)
    assert sum(not shortfall for _, shortfall in list(walk)[50:]) >= 10


def test_a_card_that_time_cut_short_has_the_best_base(book):
    model = model_under(FAIR)
    problem = formulate(model, model._bin(*book))
    good = find(problem, Plan(most_routes=0))
    late = Plan(only_from_start=True, seconds=0)
    found = find(problem, late, start=good.card + problem.space.flat(40))
    assert found.card[0] == pytest.approx(good.card[0], abs=1)


def test_a_search_that_is_out_of_time_does_not_go_on_to_explain(book, monkeypatch):
    monkeypatch.setattr(solving, "conflict_error", None)
    listed = rules.approve(0.7, 540), rules.accepted_bad_rate(0.02, 540)
    with pytest.raises(lp.InfeasibleError, match="within the time_limit") as caught:
        model_under(*listed, time_limit=1e-9).fit(*book)
    assert not caught.value.is_proven
    assert set(map(str, listed)) < set(caught.value.rules)


@pytest.mark.parametrize("settings", [{}, {"step": None}, {"scale": "fit"}])
@pytest.mark.parametrize("allowed", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_no_stage_of_a_search_without_a_card_outlasts_the_time(
    book, monkeypatch, settings, allowed
):
    """The clock runs out as a given stage of the search begins, and then the work is counted."""
    begun, late = [], Counter()

    def count(owner, name):
        own = getattr(owner, name)

        def counted(*args):
            late[name] += len(begun) > allowed
            return own(*args)

        monkeypatch.setattr(owner, name, counted)

    def walk(problem, state, plan, own=tabu.walk):
        begun.extend([plan] * (plan.time_limit is not None))
        own(problem, state, plan)

    for owner, name in (tabu, "shortfalls"), (Lagrangian, "step"), (rounding, "along_tangents"):
        count(owner, name)
    monkeypatch.setattr(tabu, "walk", walk)
    monkeypatch.setattr(mip, "certify", lambda *_: None)
    monkeypatch.setattr(Plan, "seconds_left", lambda *_: -1 if len(begun) > allowed else 1000)
    at_half = rules.at_approval(0.5)
    listed = rules.accepted_bad_rate(0.01, at_half), rules.max_total_attributes(12)
    with pytest.raises(lp.InfeasibleError, match="within the time_limit"):
        model_under(*listed, time_limit=1000, **settings).fit(*book)
    assert (late["shortfalls"], late["step"]) == (0, 0)
    assert late["along_tangents"] <= 1


def test_the_searches_of_one_fit_share_its_clock():
    plan = Plan(time_limit=5, started=-100)
    aside = plan.aside(first_card_only=True)
    assert (aside.started, aside.seconds, aside.wants_proof) == (-100, 5, False)


@pytest.mark.filterwarnings("ignore:No column earned points")
def test_scores_held_where_the_loss_is_straight_are_not_called_separable(book):
    gap = rules.mean_score_gap("group", "a", "b", 0.3, unit="sd")
    model = model_under(rules.score_range(0, 100), gap, step=None).fit(*book)
    assert model.card_.score(book[0]).between(0, 100).all()


@pytest.mark.parametrize("others", [[], [FAIR]])
def test_a_cap_that_leaves_no_room_for_required_columns_needs_no_search(book, others, monkeypatch):
    monkeypatch.setattr(solving, "find", None)
    monkeypatch.setattr(tabu, "walk", None)
    listed = rules.require("age", "income", "enquiries"), rules.max_total_attributes(5)
    with pytest.raises(lp.InfeasibleError, match="a limit of 6 can") as caught:
        model_under(*others, *listed).fit(*book)
    assert caught.value.is_proven
    assert list(caught.value.rules) == list(map(str, listed))


def test_a_conflict_that_is_proven_out_of_time_offers_no_far_limit(book):
    listed = rules.approve(0.9, 550), rules.catch_bads(0.9, 550)
    with pytest.raises(lp.InfeasibleError, match="no card can obey") as caught:
        model_under(*listed, time_limit=0).fit(*book)
    assert "can be reached" not in str(caught.value)
