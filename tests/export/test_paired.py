"""Lines and derived columns score as a person would work them out, and alike everywhere."""

from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lpscore as lp
from tests import engines

pytestmark = pytest.mark.filterwarnings("ignore::lpscore.UnseenValueWarning")
SAVED = Path(__file__).parents[1] / "cards" / "version_5.json"
AMOUNTS = [0.1, 0.2, 0.3, 0.7, 0.8, 1, 8, 10, 56, 70, 0, -2, -9, 1e200, np.inf, 5000, None]


@pytest.fixture
def card():
    with lp.allow_unseen():
        yield lp.Scorecard.load(SAVED)


def by_hand(debt, income):
    """The points of debt / income and of debt - income, in exact fractions."""
    if debt is None or (debt != -9 and abs(debt) > 1e100):
        return 64 + 5000
    if debt == -9:
        return 16 + 4000
    if income is None:
        return 64 + 5000
    if income > 1000:
        return -1 - 100
    debt, income = Fraction(str(debt)), Fraction(str(income))
    left = [1000, 2000, 3000][sum(debt - income >= edge for edge in (0, Fraction("0.2")))]
    if income <= 0:
        return 32 + left
    edges = -1, Fraction("0.7"), Fraction("0.8")
    return [1, 2, 4, 8][sum(debt / income >= edge for edge in edges)] + left


def test_a_version_5_file_scores_as_by_hand(card):
    rows = pd.DataFrame(product(AMOUNTS, AMOUNTS, ["own", "rent"]), columns=card.columns)
    expected = [
        by_hand(debt, income) + 100_000 * (housing == "rent" and debt is not None and debt >= 8)
        for debt, income, housing in product(AMOUNTS, AMOUNTS, ["own", "rent"])
    ]
    assert card.score(rows).tolist() == expected
    assert [card.score_one(row) for row in rows.to_dict("records")] == expected
    single = rows[~(rows.debt.abs() > 1e30) & ~(rows.income.abs() > 1e30)]
    as_single = single.astype({"debt": np.float32, "income": np.float32})
    assert card.score(as_single).equals(card.score(single))


@pytest.mark.parametrize("engine", engines.ALL)
def test_no_row_differs(card, engine, tmp_path):
    probes = card.test_rows().drop(columns="expected_score")
    mixed = pd.DataFrame(product(AMOUNTS[:-3:], AMOUNTS, ["rent"]), columns=card.columns)
    rows = pd.concat([probes, mixed.astype(probes.dtypes.to_dict())], ignore_index=True)
    found = engine(card, rows, tmp_path)
    assert found.score.astype(float).tolist() == card.score(rows).tolist()
    assert found.unseen.astype(object).fillna("").tolist() == card.unseen(rows).tolist()


@pytest.mark.parametrize("kind", ["int64", "float32"])
@pytest.mark.parametrize(
    "engine",
    [
        engines.in_sqlite,
        engines.in_duckdb,
        engines.in_postgres,
        engines.in_spark,
        engines.in_plain_python,
    ],
)
def test_whole_and_single_numbers_divide_as_doubles_do(card, engine, kind, tmp_path):
    amounts = [7, 8, 10, 56, 70, 0] + [0.1, 0.3, 0.7] * (kind == "float32")
    rows = pd.DataFrame(product(amounts, amounts, ["own"]), columns=card.columns)
    expected = card.score(rows).tolist()
    if engine is engines.in_sqlite and kind == "float32":
        pytest.skip("SQLite has no float32")
    found = engine(card, rows.astype({"debt": kind, "income": kind}), tmp_path)
    assert found.score.astype(float).tolist() == expected


def test_its_test_rows_reach_every_attribute(card):
    for c, codes in zip(card.characteristics, card.assigned(card.test_rows()), strict=True):
        assert set(codes) == set(range(c.bins.size + 1))
    policy = lp.Policy(card, decline_below=2004)
    assert set(policy.test_rows().expected_decision) >= {"accept", "decline"}


def test_it_prints_a_line_as_one_line(card):
    lines = repr(card).splitlines()
    assert [own.split()[:8] for own in lines[-2:]] == [
        ["and", "if"],
        ["debt", "from", "8", "and", "housing", "is", "rent", "100000"],
    ]
    assert card["debt - income"].bins.labels()[-2:] == ["special code", "missing"]
    row = {"debt": [1], "income": [1], "housing": ["own"]}
    assert card.reasons(row, 1).iloc[0, 0] == "not: debt from 8 and housing is rent"


@given(st.floats(-1e6, 1e6), st.floats(-1e3, 1e3))
def test_one_row_falls_where_a_table_does(debt, income):
    for c in lp.Scorecard.load(SAVED).characteristics[:2]:
        row = {"debt": debt, "income": income}
        assert c.bins.assign_one(row) == c.bins.assign(pd.DataFrame([row]))[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"operator": "/"', '"operator": "*"', "operator"),
        ('"divisor of 0 or less"', '"zero"', "special attributes"),
        ('"chosen": [[1], [0]]', '"chosen": [[9], [0]]', "must choose"),
    ],
)
def test_a_damaged_file_is_refused(old, new, message, tmp_path):
    text = SAVED.read_text()
    assert old in text
    (tmp_path / "card.json").write_text(text.replace(old, new))
    with pytest.raises(lp.DataError, match=message):
        lp.Scorecard.load(tmp_path / "card.json")


def test_recourse_moves_a_column_across_a_ratios_edge(card):
    row = {"debt": 5, "income": 10, "housing": "own"}
    # Under 0.7 it earns 2, and from 0.8 it earns 8.
    changes = lp.recourse(card, row, card.score_one(row) + 6, changeable=["income"])
    assert changes[["column", "new"]].to_numpy().tolist() == [["income", 6]]
