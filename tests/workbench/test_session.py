"""Each edit gives the card that `fit` gives, and nothing is lost."""

import json
import sys
import threading
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import lpscore as lp
from lpscore import rules
from lpscore.estimators.config_tables import rule_table
from lpscore.progress import heed_stop
from lpscore.workbench.rule_forms import forms, table_of, typed_of
from lpscore.workbench.session import Session
from lpscore.workbench.source import Source
from lpscore.workbench.worker import Worker
from tests.planted import paired_book


@pytest.fixture(scope="module")
def book():
    X, y = lp.datasets.make_loans(3000)
    return X[["age", "income", "housing", "utilisation", "months_since_arrears"]], y


@pytest.fixture
def bench(book, tmp_path):
    return lp.Workbench(*book, folder=tmp_path / "work")


def do(bench, gesture, **details):
    """Make a gesture as the page does, and give the view once its work is done."""
    session, answers = bench._session, []
    session.handle({"do": gesture, **details}, answers.append)
    assert answers[0]["answer"]["refusal"] is None
    while session.view["busy"]:
        threading.Event().wait(0.005)
    return session.view


def fit(book, **settings):
    train = ~lp.held_out(book[1], 0.2)
    return lp.LPScorecard(**settings).fit(book[0][train], book[1][train]).card_


def run_script(text, **names):
    exec(text, names)
    return names["card"]


def test_edges_and_rules_give_the_card_of_a_plain_fit(book, bench):
    do(bench, "adopt_bins", column="age", cuts=[30, 40, 50])
    do(bench, "move_edge", column="age", old=40, new="42")
    do(bench, "split", column="age", at="60")
    do(bench, "join", column="age", first="[42, 50)", second="[50, 60)")
    do(bench, "select", column="age", rule="require")
    do(bench, "select", column="housing", rule="forbid")
    do(bench, "set_trend", column="income", trend="increasing")
    do(bench, "set_setting", name="step", text="5")
    view = do(bench, "set_rule", function="span", fields={"limit": "40", "column": ""})
    listed = [rules.require("age"), rules.forbid("housing"), rules.increasing("income")]
    binner = lp.OptimalBinner(fixed={"age": [30, 42, 60]})
    assert bench.card == fit(book, binner=binner, step=5, rules=[*listed, rules.span(40)])
    test = lp.held_out(book[1], 0.2)
    auc = roc_auc_score(book[1][test], -bench.card.score(book[0][test]))
    assert view["effect"]["gini"][0] == pytest.approx(2 * auc - 1)
    paired = lp.diff(fit(book), bench.card, book[0][test], book[1][test]).gini
    assert view["effect"]["change"] == pytest.approx(paired[["change", "low", "high"]].tolist())


def test_bins_that_are_reused_are_those_of_a_new_fit(book, bench):
    for gesture, details in [
        ("set_setting", {"name": "size", "text": "full"}),
        ("set_trend", {"column": "utilisation", "trend": "peak"}),
        ("declare", {"column": "age", "code": "21"}),
        ("set_setting", {"name": "size", "text": "compact"}),
        ("set_trend", {"column": "utilisation", "trend": ""}),
    ]:
        do(bench, gesture, **details)
        assert run_script(bench.code(), X=book[0], y=book[1]) == bench.card


def test_the_chart_counts_as_pandas_does(book, bench):
    chart = do(bench, "show", column="income")["chart"]
    held = lp.held_out(book[1], 0.2)
    for at, rows in enumerate((~held, held)):
        cells = pd.cut(book[0].income[rows], [-np.inf, *chart["stops"], np.inf], right=False)
        expected = book[1][rows].groupby(cells, observed=False).size().tolist()
        assert [own["rows"][at] for own in chart["cells"]] == expected
        assert sum(own["rows"][at] for own in chart["attributes"]) == rows.sum()
    assert all(stop % 100 == 0 for stop in chart["stops"])


def test_categories_codes_and_pins(bench):
    do(bench, "regroup", column="housing", categories=["own", "rent"])
    do(bench, "select", column="housing", rule="require")
    assert "own, rent" in bench.card["housing"].bins.labels()
    do(bench, "split", column="age", at="33.5")
    do(bench, "declare", column="age", code="21")
    view = do(bench, "pin_points", column="age", attribute="special 21", points="-17")
    assert 33.5 in bench.card["age"].bins.edges
    assert bench.card["age"].points[-1] == -17
    assert do(bench, "show", column="age")["column"]["pins"] == {"special 21": -17}
    view = do(bench, "pin_points", column="age", attribute="special 21", points="")
    assert [own["words"] for own in view["rules"]] == ["the card uses housing"]


def test_a_pin_follows_its_attribute_or_ends_with_it(bench):
    do(bench, "adopt_bins", column="age", cuts=[30, 40, 50])
    do(bench, "pin_points", column="age", attribute="[40, 50)", points="9")
    do(bench, "move_edge", column="age", old=40, new="46")
    assert do(bench, "show", column="age")["column"]["pins"] == {"[46, 50)": 9}
    assert bench.card["age"].points[2] == 9
    view = do(bench, "join", column="age", first="[46, 50)", second="[50, inf)")
    assert view["rules"] == []
    assert view["log"]["edits"][-1]["words"].endswith("[46, 50) no longer pinned")


@pytest.mark.slow
def test_a_group_column_stays_off_the_card_without_its_rule(book, tmp_path, monkeypatch):
    fields = {
        "column": "housing",
        "first": "own",
        "second": "rent",
        "ratio": "0.1",
        "cutoff": "70%",
    }
    monkeypatch.chdir(tmp_path)
    book[0].assign(bad=book[1]).to_csv("book.csv", index=False)
    text = '[data]\nfile = "book.csv"\ntarget = "bad"\ndrop = ["housing"]\n[split]\nhold_out = 0.2'
    (tmp_path / "project.toml").write_text(text)
    project, bench = lp.load_project("project.toml"), lp.Workbench(*book)
    for session in (bench._session, Session(Source.of_project(project), project.model, tmp_path)):
        bench._session = session
        assert not do(bench, "set_rule", function="approval_ratio", fields=fields)["problem"]
        assert do(bench, "study", what="cost", key=0)["rules"][0]["cost"]["gini"][0] == 0
        assert not do(bench, "switch_rule", key=0, on=False)["problem"]
        assert "housing" not in lp.Scorecard.load(bench.save() / "card.json").names


def test_a_later_sample_goes_into_the_project_file(book, tmp_path, monkeypatch):
    X, y = book
    bench = lp.Workbench(X[:2000], y[:2000], hold_out=(X[2000:], y[2000:]), folder=tmp_path)
    monkeypatch.chdir(folder := bench.save(project=True))
    assert run_script((folder / "script.py").read_text()) == bench.card
    assert [len(own[0]) for own in lp.load_project("project.toml").samples().values()] == [
        2000,
        1000,
    ]


def test_a_conflict_names_its_rules_and_keeps_the_last_good_card(book, bench, tmp_path):
    do(bench, "set_rule", function="span", fields={"limit": "90"})
    do(bench, "select", column="age", rule="require")
    good = bench.card
    view = do(bench, "set_rule", function="forbid", fields={"columns": [{"column": "age"}]})
    assert [own["conflicts"] for own in view["rules"]] == [False, True, True]
    assert view["problem"]["error"]
    assert bench.card == good == lp.Workbench(*book, folder=tmp_path / "work").card
    assert len(bench.card.history["workbench"]) == 2
    assert do(bench, "switch_rule", key=1, on=False)["problem"] is None
    assert "age" not in bench.card.names


def test_a_refused_gesture_changes_nothing(bench):
    for gesture, message in [
        ({"do": "split", "column": "age", "at": "old"}, "must be a number"),
        ({"do": "split", "column": "housing", "at": "3"}, "no edges"),
        ({"do": "set_setting", "name": "step", "text": "-1"}, "step"),
        ({"do": "set_setting", "name": "solver", "text": "1"}, "solver"),
        ({"do": "set_rule", "function": "span", "fields": {}}, "limit"),
        ({"do": "split", "column": "age", "at": "500"}, "No training row"),
        ({"do": "move_edge", "column": "utilisation", "old": 0.01, "new": "5"}, "cannot pass"),
        ({"do": "_send"}, "There is no gesture"),
    ]:
        answers = []
        bench._session.handle(gesture, answers.append)
        assert message in answers[0]["answer"]["refusal"]
    assert bench._session.view["log"]["at"] == 0


def test_undo_redo_reasons_and_a_restart(book, bench, tmp_path):
    start = bench.card
    do(bench, "select", column="age", rule="forbid")
    do(bench, "explain", at=1, reason="a protected trait")
    edited = bench.card
    do(bench, "select", column="income", rule="forbid")
    assert do(bench, "go_to", at=0)["effect"]["moved"] == []
    assert bench.card == start
    do(bench, "go_to", at=1)
    again = lp.Workbench(*book, folder=tmp_path / "work")
    assert again.card == edited
    assert again.card.history["workbench"][0]["reason"] == "a protected trait"
    do(again, "go_to", at=2)
    assert "income" not in again.card.names
    with pytest.raises(lp.DataError, match="Another workbench"):
        bench._session.do("go_to", at=0)
    assert lp.Workbench(*book, lp.LPScorecard(step=5), folder=tmp_path / "work").card["age"]


def test_a_version_1_file_of_edits_opens(book, bench, request):
    path = bench._session.journal.path
    assert path.name == "edits-fa37616b3b17.json"
    path.parent.mkdir()
    path.write_bytes((request.path.parents[1] / "cards" / "edits_version_1.json").read_bytes())
    card = lp.Workbench(*book, folder=path.parent).card
    assert card["age"].bins.edges == (30, 50)
    assert "housing" not in card.names
    assert (card.table().points % 5 == 0).all()


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"what": "switch", "key": 7, "value": False}, "no rule 7"),
        ({"what": "rule", "key": 0, "value": False}, "the rule"),
        ({"what": "rule", "key": "age"}, "the key 'age'"),
    ],
)
def test_a_damaged_file_of_edits_is_named_and_kept(book, bench, change, problem):
    path, edits = bench._session.journal.path, [{"words": "", "changes": [change]}]
    text = json.dumps(
        {"format": "lpscore-edits", "version": 1, "edits": edits, "at": 1, "pinned": 0}
    )
    path.parent.mkdir()
    path.write_text(text)
    with pytest.raises(lp.DataError, match=rf"(?s){path.name}.*{problem}"):
        lp.Workbench(*book, folder=path.parent)
    assert path.read_text() == text


@pytest.mark.slow
def test_the_script_and_the_project_file_give_the_same_card(book, tmp_path, monkeypatch):
    X, y = book[0].rename(columns={"income": 'in"come\n'}), book[1].map({0: "paid", 1: "lost"})
    weights = 1.0 + np.arange(len(y)) % 3
    model = lp.LPScorecard(
        bad_label="lost",
        scale=lp.Scale(500, 20, 40),
        objective=lp.Ladder(bad_cost=2),
        binner=lp.OptimalBinner(special=[-7, -8], valid={"age": (0, None)}),
        rules=[(rules.points('in"come\n', lp.MISSING) <= -12).named("it's costly")],
    )
    bench = lp.Workbench(X, y, model, sample_weight=weights, folder=tmp_path)
    do(bench, "split", column="utilisation", at="0.123")
    do(bench, "declare", column="age", code="21")
    do(bench, "set_rule", function="accepted_bad_rate", fields={"rate": "12%", "cutoff": "70%"})
    do(bench, "explain", at=1, reason="first\nraise SystemExit")
    assert run_script(bench.code(), X=X, y=y, sample_weight=weights) == bench.card
    monkeypatch.chdir(bench.save(project=True))
    assert lp.Scorecard.load("card.json") == bench.card
    assert lp.load_project("project.toml").run().card == bench.card
    assert "raise SystemExit" in (tmp_path / "card-1" / "report.html").read_text()
    assert bench.save().name == "card-2"
    assert not (tmp_path / "card-2" / "data.parquet").exists()


def test_found_terms_can_be_edited():
    X, y = paired_book(5000)
    bench = lp.Workbench(X, y, lp.LPScorecard(interactions=1, ratios=1), folder=None)
    line = bench.card.names[-1]
    assert do(bench, "show", column="debt / income")["chart"]["stops"]
    do(bench, "split", column="debt / income", at="0.123")
    do(bench, "pin_points", column=line, attribute="yes", points="-30")
    assert bench.card[line].points == (0, -30)
    assert 0.123 in bench.card["debt / income"].bins.edges
    assert run_script(bench.code(), X=X, y=y) == bench.card
    do(bench, "select", column="debt / income", rule="forbid")
    assert "debt / income" not in bench.card.names


@pytest.mark.parametrize("study", ["frontier", "near"])
def test_an_adopted_card_is_the_one_that_was_offered(book, bench, study):
    offer = do(bench, "study", what=study)[study][0]
    view = do(bench, "adopt", study=study, index=0)
    assert (view["effect"]["gini"][0], view["effect"]["size"]) == (offer["gini"], offer["size"])
    assert run_script(bench.code(), X=book[0], y=book[1]) == bench.card


def test_a_rules_cost_is_the_change_without_it(bench):
    view = do(bench, "set_rule", function="max_characteristics", fields={"limit": "1"})
    lost = view["effect"]["change"][0]
    (rule,) = do(bench, "study", what="cost", key=0)["rules"]
    assert rule["binds"]
    assert rule["cost"]["gini"][0] == pytest.approx(-lost)


def test_a_long_fit_is_cancelled_or_replaced(book, monkeypatch):
    from lpscore.estimators import pipeline
    from lpscore.progress import heed_stop

    started, optimise = threading.Event(), pipeline.optimise

    def endless_at_step_7(model, *rest):
        while model.step == 7:
            started.set()
            heed_stop()
        return optimise(model, *rest)

    monkeypatch.setattr(pipeline, "optimise", endless_at_step_7)
    bench = lp.Workbench(*book, folder=None)
    bench._session.do("set_setting", name="step", text="7")
    assert started.wait(30)
    assert do(bench, "cancel")["problem"] == {"error": ""}
    assert bench.card == fit(book)
    bench._session.do("refit")
    do(bench, "set_setting", name="step", text="5")
    assert bench.card == fit(book, step=5)


def test_no_row_reaches_the_page(book):
    names = [f"applicant{at}@example.org" for at in range(len(book[1]))]
    X = book[0].assign(email=names, housing=book[0].housing.mask(book[0].index == 5, "houseboat"))
    bench = lp.Workbench(X, book[1], folder=None)
    sent = json.dumps([dict(do(bench, "show", column=name)) for name in X])
    assert "example.org" not in sent
    assert "houseboat" not in sent


def test_a_fits_warnings_go_to_the_page_and_the_users_do_not(book):
    with warnings.catch_warnings(record=True, action="always") as caught:
        bench = lp.Workbench(book[0].assign(leak=book[1]), book[1], folder=None)
        warnings.warn("my own", stacklevel=1)
    assert "likely leak" in bench._session.view["effect"]["warnings"][0]
    assert [str(own.message) for own in caught] == ["my own"]


def test_every_rule_goes_to_a_form_and_back(bench):
    cutoff, groups = rules.at_approval(0.7), ("housing", "own", "007")
    every = [
        *(getattr(rules, name)("age") for name in ("increasing", "decreasing", "peak", "valley")),
        *(getattr(rules, name)("age") for name in ("convex", "concave", "free")),
        *(rules.reference("income", lp.MISSING), rules.order("housing", ["rent", "own"], 5)),
        *(rules.min_gap("age", 5), rules.span(40, "age"), rules.points_range(-5, 5)),
        *(rules.score_range(0, 900), rules.max_share(0.3), rules.max_characteristics(3, name="n")),
        *(rules.max_attributes(4, "age"), rules.max_total_attributes(20), rules.require("a", "b")),
        *(rules.forbid("a"), rules.at_least(1, ["a", "b"]), rules.at_most(1, ["a", "b"])),
        *(rules.needs("a", "b"), rules.budget({"a": 1.5, "b": 2}, 3), rules.approve(0.5, 560)),
        *(rules.catch_bads(0.5, cutoff), rules.accepted_bad_rate(0.1, cutoff)),
        *(rules.approved_mean("age", cutoff, at_most=40), rules.approval_ratio(*groups, 0.8, 560)),
        *(rules.mean_score_gap(*groups, 0.2, unit="sd"), rules.near(bench.card, 5)),
        2 * rules.points("age", 30) - rules.points("housing", lp.OTHER) + rules.base() >= 5,
    ]
    draft, seen = bench._session.work.draft, set()
    for rule in every:
        typed = typed_of(rule_table(rule, draft.name_card))
        seen.add(function := typed.pop("rule"))
        assert draft.rule_of(table_of(function, typed)) == rule
    assert seen == forms().keys()


def test_a_rule_of_the_users_own_class_is_fitted_but_not_written(book, tmp_path):
    @dataclass(frozen=True, repr=False)
    class Mine(rules.Rule):
        def describe(self):
            return "two characteristics"

        def constraint(self, space):
            return rules.CardinalityConstraint(space.named(None), 2)

    bench = lp.Workbench(*book, lp.LPScorecard(rules=[Mine()]), folder=tmp_path)
    do(bench, "select", column="age", rule="require")
    assert len(lp.Scorecard.load(bench.save() / "card.json").names) == 2
    with pytest.raises(lp.DataError, match="class of your own"):
        bench.code()


def test_without_the_extra_it_says_what_to_install(book, monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(lp.DataError, match=r"\[workbench\]"):
        lp.Workbench(*book)


def test_a_job_waits_while_a_gesture_is_answered():
    worker, started, done = Worker(), threading.Event(), threading.Event()

    def job():
        started.set()
        heed_stop()
        done.set()

    with worker.held():
        worker.start(job)
        assert started.wait(10)
        assert not done.wait(0.05)
    assert done.wait(10)
