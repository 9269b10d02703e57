"""Reasons and policies in every export, run in its own engine, against Python."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import sqlglot

import lpscore as lp
from lpscore import MISSING, OTHER, Characteristic, KnockOut
from lpscore.card.crossed import CrossedBins
from tests import engines
from tests.engines import in_jpmml, in_plain_python, in_postgres, in_pypmml, in_sqlite

pytestmark = pytest.mark.filterwarnings("ignore::lpscore.UnseenValueWarning")
ODD = '=1+1 O\'Brien "x" \\n ${x} {0} [1] Ж'


@pytest.fixture(autouse=True)
def any_share_may_be_unseen():
    with lp.allow_unseen():
        yield


def tied_card():
    """From the best points, a's 0.1 and b's 0.2 share a code, and tie with c's 0.3."""
    a = Characteristic.numeric("a", [1, 2], [-0.3, -0.1, 0], special={"No Hit": 0}, missing=-0.3)
    b = Characteristic.numeric("b", [1, 2], [0, 0.1, 0.3], special={-7: 0.2})
    c = Characteristic.categorical("c", {"x": 0.4, "y": 0.7, MISSING: 0.4, OTHER: 0.5}, unseen=-1)
    cells = (((0, 0), (1, 0)), ((0, 1), (2, 1)))
    crossed = CrossedBins(name="b x c", first=b.bins, second=c.bins, groups=cells)
    card = lp.Scorecard(0.1, [c, a, b, Characteristic(crossed, (-0.3, 0))])
    unstated = {"value": MISSING, "code": "GAP", "wording": ODD}
    return card.with_reasons(
        {
            "a": {"code": "AB", "attributes": [unstated, {"value": 0, "wording": "a is least"}]},
            "b": ("AB", "b is low"),
            "c": {"attributes": [unstated | {"wording": "no c"}]},
        }
    )


def tied_policy():
    rules = [
        KnockOut(ODD + "!", "age", "<=", 17),
        KnockOut("abroad", "country", "not in", ["UK", "007"], code="GAP"),
        KnockOut(ODD + "!", "age", ">", 80),
        KnockOut("barred", "a", "in", [5, MISSING]),
    ]
    grades = lp.MasterScale(["A", "empty", ODD, "D"], [0.8, 0.8, 0.5], [0.01, 0.02, 0.05, 0.2])
    return lp.Policy(tied_card(), 0.3, 0.8, rules, grades=grades, reasons=5, against="best")


def combinations():
    values = {
        "a": ["0", "1", "2", "No Hit", None],
        "b": [0.0, 1, 2, -7],
        "c": ["x", "y", "z", None],
    }
    return pd.DataFrame(product(*values.values()), columns=list(values), dtype=object).astype(
        {"b": float}
    )


def card_case(**options):
    card, rows = tied_card(), combinations()
    top, rest = options["reasons"], {k: v for k, v in options.items() if k != "reasons"}
    expected = card.reasons(rows, top, **rest).assign(score=card.score(rows))
    return card, rows, options, expected


def policy_case(policy):
    rows = policy.test_rows()[policy.columns]
    return policy, rows, {}, policy.decide(rows)


CASES = {
    "ties": lambda: card_case(reasons=6, against="best"),
    "policy": lambda: policy_case(tied_policy()),
    "codes": lambda: card_case(reasons=2, codes=True),
    "no reasons": lambda: policy_case(replace(tied_policy(), reasons=0, grades=None)),
    "no points": lambda: policy_case(
        lp.Policy(lp.Scorecard(5, []), 5, 5, [KnockOut("x", "x", "<", 0)], grades=ONE_GRADE)
    ),
}
ONE_GRADE = lp.MasterScale(["all"], [])


def as_lists(frame):
    return frame.astype(object).where(frame.notna(), "").to_dict("list")


def assert_same(found, expected):
    found = found.astype({"score": float})
    assert as_lists(found[expected.columns]) == as_lists(expected)


@pytest.mark.parametrize(
    ("engine", "case"),
    [
        *product([*engines.SQL[:3], in_plain_python], CASES),
        # Spark takes seconds to plan each query.
        *product([engines.in_spark], ["ties", "policy"]),
    ],
)
def test_no_row_differs(engine, case, tmp_path):
    model, rows, options, expected = CASES[case]()
    assert_same(engine(model, rows, tmp_path, **options), expected)


@pytest.mark.slow
def test_no_row_differs_in_a_workbook(tmp_path):
    cases, books = [make() for make in CASES.values()], []
    for model, rows, options, expected in cases:
        books.append(engines.as_workbook(model, rows, tmp_path, **options))
        # What shows before any recalculation.
        assert_same(
            pd.read_excel(tmp_path / "card.xlsx", "Calculator", engine="openpyxl"), expected
        )
    policy, rows, _, _ = cases[1]
    books.append(spoilt := engines.as_workbook(policy, rows[:2], tmp_path))
    header = [cell.value for cell in spoilt["Calculator"][1]]
    for row, name in enumerate(["b", "age"], start=2):
        spoilt["Calculator"].cell(row, header.index(name) + 1).value = "junk"
    *sheets, unread = engines.recalculated(books, tmp_path)
    for found, (*_, expected) in zip(sheets, cases, strict=True):
        assert_same(found, expected)
    assert unread[["decision", "decided_by", "reason_1"]].isna().all(axis=None)


@pytest.mark.parametrize("engine", [in_jpmml, in_pypmml])
def test_pmml_gives_the_codes_of_attributes(engine, tmp_path):
    card, rows = tied_card(), combinations()
    found = engine(card, rows, tmp_path, reasons=4, against="best")
    assert_same(found, card.reasons(rows, 4, against="best", codes=True))


@pytest.mark.parametrize("engine", [*engines.SQL[:3], in_plain_python])
def test_a_row_that_cannot_be_read_gets_no_decision(engine, tmp_path):
    rows = pd.DataFrame({"x": ["0", "junk", "0", None], "age": ["9", "9", "junk", "9"]})
    card = lp.Scorecard(0, [Characteristic.numeric("x", [1], [0, 1], unseen=None)])
    policy = lp.Policy(card, 1, knock_outs=[KnockOut("minor", "age", "<", 18)], grades=ONE_GRADE)
    found = engine(policy, rows, tmp_path).drop(columns="unseen")
    assert found.iloc[0].dropna().tolist() == [0, "decline", "minor", "all", "minor", "x"]
    assert found[1:].isna().all(axis=None)
    found = engine(card, rows, tmp_path, reasons=1)
    assert as_lists(found)["reason_1"] == ["x", "", "x", ""]


def wide_card(size):
    """Half of the characteristics share one code, and many losses tie."""
    blocks = [Characteristic.numeric(f"x{k}", [1, 2], [k % 7, 3, 5]) for k in range(size)]
    shared = {c.name: ("half", f"low {c.name}") for c in blocks[::2]}
    return lp.Scorecard(0, blocks).with_reasons(shared)


@pytest.mark.parametrize("engine", [in_sqlite, in_postgres, in_plain_python])
def test_a_card_of_200_characteristics(engine, tmp_path):
    card = wide_card(200)
    values = np.random.default_rng(0).uniform(0, 3, (20, 200))
    rows = pd.DataFrame(values, columns=card.names)
    assert_same(engine(card, rows, tmp_path, reasons=4), card.reasons(rows))


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "spark", "tsql"])
def test_a_query_grows_in_step_with_its_card(dialect):
    short, long = (len(lp.Policy(wide_card(n), 0).to_sql("t", dialect)) for n in (50, 200))
    assert long < 4.2 * short


def test_sql_server_parses_with_its_text_intact():
    policy = tied_policy()
    query = sqlglot.parse_one(policy.to_sql("t", "tsql"), "tsql")
    assert set(query.named_selects) == {"*", *policy.decide(policy.test_rows())}
    assert ODD in {own.name for own in query.find_all(sqlglot.exp.National)}


def test_a_column_with_an_outputs_name_needs_a_prefix(tmp_path):
    rules = [KnockOut("x", "Grade", "in", ["G"])]
    policy = lp.Policy(tied_card(), 0, knock_outs=rules, grades=ONE_GRADE)
    with pytest.raises(lp.DataError, match=r"needs the name 'grade' .* prefix="):
        policy.to_sql("t")
    with pytest.raises(lp.DataError, match="start of a plain name"):
        policy.to_sql("t", prefix="a b")
    rows = policy.test_rows()
    found = in_sqlite(policy, rows, tmp_path, prefix="new_")
    assert_same(found.rename(columns=lambda name: name[len("new_") :]), policy.decide(rows))


@pytest.mark.slow
@pytest.mark.parametrize("as_policy", [False, True])
def test_edited_points_give_no_stale_reasons_in_libreoffice(as_policy, tmp_path):
    debt = Characteristic.numeric("debt", [2000], [25, -15])
    card = lp.Scorecard(500, [debt, Characteristic.numeric("age", [25], [-1 / 3, 5])])
    model, options = (lp.Policy(card, 600), {}) if as_policy else (card, {"reasons": 2})
    rows = pd.DataFrame({"debt": [5000], "age": [20]})
    books = [engines.as_workbook(model, rows, tmp_path, **options) for _ in range(2)]
    books[1]["Card"]["C8"] = 30
    untouched, edited = engines.recalculated(books, tmp_path)
    assert untouched.reason_1.tolist() == ["debt"]
    assert edited.reason_1.tolist() == ["Points were edited: export again"]
    assert edited.score.item() == pytest.approx(untouched.score.item() + 45)
