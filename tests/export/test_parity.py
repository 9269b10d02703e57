"""Every export, run in its own engine, against Python. No row may differ."""

import sqlite3
from dataclasses import replace
from decimal import Decimal
from functools import partial
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
import sqlglot

import lpscore as lp
from lpscore import MISSING, OTHER, Characteristic
from lpscore.data.notation import Notation
from tests import engines
from tests.engines import TABLE, in_jpmml, in_libreoffice, in_plain_python, in_pypmml, in_sqlite

pytestmark = pytest.mark.filterwarnings("ignore::lpscore.UnseenValueWarning")
AWKWARD = [
    *("O'Brien", 'say "hi"', "a;b -- c", "<b>&amp;", "50%", "=1+1", "back\\slash", "a*", "{0}"),
    *("${x}", "two  spaces", "Москва", "東京", "Zürich?", "İzmir", "kira", "Οδός", "007"),
]  # fmt: skip
CODES = Characteristic.categorical(
    "x",
    {0: 1, 7: 2, 1.5: 4, -3: 8, 100: 16, "012": 32, 1: 64, 12345678: 128, MISSING: 256},
    unseen=-1,
)


@pytest.fixture(autouse=True)
def any_share_may_be_unseen():
    with lp.allow_unseen():
        yield


def awkward_card():
    points = {text: 2.0**k for k, text in enumerate(AWKWARD)} | {MISSING: -3}
    edges, codes = [-1e-7, 0.251, 0.7, 1e15], {-1: 0.25, 0.5: 9}
    return lp.Scorecard(
        -0.5,
        [
            Characteristic.categorical('it\'s "x"; <50%> {1}', points, unseen=-7),
            Characteristic.numeric("=Доход", edges, [1, 20, 300, 4000, 50000], special=codes),
            Characteristic.numeric(
                "age", [30], [0.1, 0.2], special={-9: 3, "No Hit": 5}, valid=(18, 110)
            ),
            Characteristic.categorical("branch", {7: 0.01, 1.5: 0.02, OTHER: 0.04}),
        ],
        lp.Scale(),
    )


@pytest.fixture(
    scope="module", params=["awkward", "default", "crossed", "segmented", "codes", "hmeq", "german"]
)
def case(request, loans):
    """A card, and its test rows followed by real ones."""
    X, y = loans
    binner = lp.OptimalBinner(special={"months_since_arrears": [-7, -8]})
    if request.param == "awkward":
        X, card = pd.DataFrame(), awkward_card()
    elif request.param == "crossed":
        card = (
            lp.LPScorecard(binner=binner.set_params(crosses=[("income", "employment")]), penalty=0)
            .fit(X, y)
            .card_
        )
        assert "income x employment" in card.names
    elif request.param == "codes":
        X = X.assign(age=X.age.mask(X.index % 9 == 0, 999))
        X["months_since_arrears"] = X.months_since_arrears.map(str, na_action="ignore")
        special = {
            "months_since_arrears": {
                "never": {"codes": [-7, "Clean"], "with": 80},
                "no file": [-8, -9, "No Hit"],
            },
            "housing": {"settled": ["own", "mortgage"]},
        }
        card = lp.LPScorecard(binner=lp.OptimalBinner(special=special), penalty=0).fit(X, y).card_
        assert card["age"].bins.special == (999,)
        assert card["months_since_arrears"].bins.joined
    elif request.param == "segmented":
        columns = ["age", "income", "housing", "months_since_arrears"]
        card = lp.fit_segments(
            lp.LPScorecard(binner=binner, unseen="worst", step=5), X[columns], y, ("age", [35])
        )
    else:
        if request.param != "default":
            X, y, binner = request.getfixturevalue("public_set")(request.param)
        card = lp.LPScorecard(binner=binner).fit(X, y).card_
    probes = card.test_rows()
    with lp.allow_unseen(False):
        assert probes.pop("expected_score").tolist() == card.score(probes).tolist()
    real = X[:300].reindex(columns=card.columns)
    rows = pd.concat([probes, real.astype(probes.dtypes.to_dict())], ignore_index=True)
    for name in card.text_columns:
        rows[name] = rows[name].map(str, na_action="ignore").astype(object)
    return card, rows


def assert_as_python(engine, card, rows, folder):
    found = engine(card, rows, folder)
    assert found.score.astype(float).tolist() == card.score(rows).tolist()
    assert found.unseen.astype(object).fillna("").tolist() == card.unseen(rows).tolist()


@pytest.mark.parametrize("engine", engines.ALL)
def test_no_row_differs(case, engine, tmp_path):
    assert_as_python(engine, *case, tmp_path)


@pytest.mark.parametrize("engine", engines.ALL)
def test_categories_under_every_spelling(engine, tmp_path):
    words = Characteristic.categorical("y", {text: 1000 * k for k, text in enumerate(AWKWARD, 1)})
    changes = [(str, "NFC", "\t"), (str.upper, "NFC", "\u00a0 "), (str, "NFD", "")]
    spelt = [
        padding + normalize(form, change(text)) + padding
        for text in [*AWKWARD, "KİRA", "two spaces", "ZüRICH?", "Zürichx", "мОСКВА", "izmir"]
        for change, form, padding in changes
    ]
    codes = "007 7.00 7. 07.0 70 0 000 0.0 .0 1.50 1.5.0 01.5 -3.0 -03"
    codes += " 100 100.0 10 12 0012 12.0 TRUE false"
    rows = pd.DataFrame({"y": spelt, "x": np.resize([*codes.split(), " ", None], len(spelt))})
    assert_as_python(engine, lp.Scorecard(0, [CODES, words]), rows.astype(object), tmp_path)


TYPED_CODES = {
    "float": pd.Series([7.0, 1.5, 0.0, -0.0, 12.0, 12345678.0, 8.0, np.nan]),
    "integer": pd.Series([7, 0, 12, -3, 12345678, 8]),
    "boolean": pd.Series([True, False]),
    "decimal": pd.Series([Decimal("1.50"), Decimal("7.00"), Decimal("100.00"), Decimal("0.00")]),
}


@pytest.mark.parametrize("kind", TYPED_CODES)
@pytest.mark.parametrize("engine", [*engines.SQL, in_jpmml, in_plain_python])
def test_codes_in_a_column_of_any_type(engine, kind, tmp_path):
    if kind == "decimal" and engine in (in_sqlite, in_jpmml):
        pytest.skip("the engine takes no decimals")
    assert_as_python(engine, lp.Scorecard(0, [CODES]), TYPED_CODES[kind].to_frame("x"), tmp_path)


@pytest.mark.parametrize("engine", [*engines.SQL[1:], in_libreoffice, in_plain_python])
def test_float32_on_an_edge(engine, tmp_path):
    edges = [0.1, 0.3, 0.7, 1.1, *([] if engine is in_libreoffice else [1.30000001, 16777217])]
    c = Characteristic.numeric("x", edges, range(len(edges) + 1), special={0.9: 50}, missing=60)
    values = np.float32([*edges, *np.nextafter(np.float32(edges), np.float32(0)), 0.9, np.nan])
    assert_as_python(engine, lp.Scorecard(0, [c]), pd.DataFrame({"x": values}), tmp_path)


@pytest.mark.parametrize("engine", [in_sqlite, in_jpmml, in_pypmml])
def test_float32_on_an_edge_has_no_score_where_it_arrives_as_a_double(engine, tmp_path):
    c = Characteristic.numeric("x", [0.1, 0.7], [1, 2, 3], special={0.9: 50})
    rows = pd.DataFrame({"x": np.float32([0.1, 0.5, 0.7, 0.9]).astype(float)})
    found = engine(lp.Scorecard(0, [c]), rows, tmp_path).score.astype(float)
    assert found.fillna(-1).tolist() == [2, 2, -1, -1]


@pytest.mark.parametrize("engine", engines.EXPORTS)
def test_a_point_that_may_separate_thousands_has_no_score(engine, tmp_path):
    income = Characteristic.numeric("x", [10, 30_000], [1, 2, 3])
    income = replace(income, bins=replace(income.bins, notation=Notation(decimal=",")))
    card, texts = (
        lp.Scorecard(0, [income]),
        ["55.000", "-5.125", "55.125", "55000", "0.125", "12.5"],
    )
    rows = pd.DataFrame({"x": texts}, dtype=object)
    if engine is in_libreoffice:
        found = engine(card, rows.assign(x=0), tmp_path, texts).score
    else:
        found = engine(card, rows, tmp_path).score.astype(float)
    assert found.fillna(-1).tolist() == [-1, -1, -1, 3, 1, 2]


@pytest.mark.parametrize("engine", engines.EXPORTS)
def test_three_decimals_in_a_number_are_not_taken_for_thousands(engine, tmp_path):
    rate = Characteristic.numeric("x", [4.125], [1, 2])
    rate = replace(rate, bins=replace(rate.bins, notation=Notation(decimal=",")))
    card = lp.Scorecard(0, [rate])
    if engine in (in_jpmml, in_pypmml):
        # PMML sees this text and the number alike, so it refuses both until it is told which.
        assert (
            engine(card, pd.DataFrame({"x": ["4.125"]}, dtype=object), tmp_path).score.isna().all()
        )
        engine = partial(engine, sends_numbers=True)
    assert_as_python(engine, card, pd.DataFrame({"x": [4.124, 4.125]}), tmp_path)


@pytest.mark.parametrize("engine", [in_jpmml, in_pypmml])
def test_infinities_in_pmml(engine, tmp_path):
    card = lp.Scorecard(0, [Characteristic.numeric("x", [0], [1, 2])])
    assert_as_python(engine, card, pd.DataFrame({"x": [np.inf, -np.inf, 1e-300, -1e20]}), tmp_path)


@pytest.mark.parametrize("engine", engines.EXPORTS)
def test_text_in_a_numeric_column_scores_alike_or_not_at_all(engine, tmp_path):
    card = lp.Scorecard(0, [Characteristic.numeric("x", [10, 20], [1, 2, 3], missing=4, unseen=5)])
    sure, doubtful, junk = (
        ["", "NA", "12"],
        [" ", " 25 ", "1e1", "true", "n/A"],
        ["x", "1_2", "5d", "1,5"],
    )
    rows = pd.DataFrame({"x": sure + doubtful + junk}, dtype=object)
    if engine is in_libreoffice:
        found = engine(card, rows.assign(x=0), tmp_path, rows.x.tolist()).score
    else:
        found = engine(card, rows, tmp_path).score.astype(float)
    expected = card.score(rows[: -len(junk)])
    assert found[: len(sure)].tolist() == expected[: len(sure)].tolist()
    assert (found[: len(expected)].fillna(expected) == expected).all()
    assert found[len(expected) :].isna().all()


@pytest.mark.parametrize("engine", engines.EXPORTS[1:])
def test_true_among_numbers_is_marked_or_fails(engine, tmp_path):
    card = lp.Scorecard(0, [Characteristic.numeric("x", [10], [1, 2], unseen=5)])
    rows = pd.DataFrame({"x": [True, False]})
    found = engine(card, rows, tmp_path)
    assert (found.score.isna() | ((found.score == 5) & (found.unseen == "x"))).all()


@pytest.mark.slow
@pytest.mark.parametrize("engine", [in_sqlite, engines.in_duckdb])
def test_a_card_of_very_many_characteristics(engine, tmp_path):
    blocks = [Characteristic.categorical(f"x{k}", {"a": k}) for k in range(1100)]
    rows = pd.DataFrame({c.name: ["a", "b"] for c in blocks}, dtype=object)
    assert_as_python(engine, lp.Scorecard(0, blocks), rows, tmp_path)


@pytest.mark.parametrize("engine", engines.SQL)
def test_a_refused_value_has_no_score(engine, tmp_path):
    card = lp.Scorecard(0, [Characteristic.categorical("x", {"a": 1}, unseen=None)])
    found = engine(card, pd.DataFrame({"x": ["a", "b"]}, dtype=object), tmp_path)
    assert (found.score.fillna(-1).tolist(), found.unseen.tolist()) == ([1, -1], ["", "x"])


def test_sqlite_refuses_a_table_without_the_column():
    database = sqlite3.connect(":memory:")
    database.execute("create table t(wage real)")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.execute(lp.Scorecard(0, [CODES]).to_sql("t", "sqlite"))
    database.close()


def test_names_that_an_engine_would_change_are_refused():
    with pytest.raises(lp.DataError, match="substitute"):
        lp.Scorecard(0, [Characteristic.categorical("${x}", {"a": 1})]).to_sql("t", "spark")


def test_sql_server_parses_with_its_text_intact(case):
    query = sqlglot.parse_one(case[0].to_sql(TABLE, "tsql"), "tsql")
    read = {own.name for own in query.find_all(sqlglot.exp.Column) if own.table == "t"}
    assert read == {"*", *case[0].columns}
    assert query.named_selects == ["*", "unseen", "score"]


def test_the_test_rows_reach_every_attribute(case):
    card = case[0]
    for c, codes in zip(card.characteristics, card.assigned(card.test_rows()), strict=True):
        assert set(codes) >= set(range(c.bins.size))


def test_the_test_rows_hold_as_float32(card):
    rows = card.test_rows()
    single = rows.astype(dict.fromkeys(rows.select_dtypes(float), np.float32))
    assert card.score(single).tolist() == rows.expected_score.tolist()


@pytest.mark.parametrize("against", ["average", "best"])
@pytest.mark.parametrize("engine", [in_jpmml, in_pypmml])
def test_pmml_gives_the_same_reasons(case, engine, against, tmp_path):
    card, rows = case
    # The first two characteristics share a code.
    card = card.with_reasons({name: (f"R{max(k, 1)}", name) for k, name in enumerate(card.names)})
    ours = card.reasons(rows, 6, against=against, codes=True).astype(object).fillna("")
    found = engine(card, rows, tmp_path, reasons=6, against=against)[ours.columns].fillna("")
    assert found.to_numpy().tolist() == ours.to_numpy().tolist()


@pytest.mark.parametrize("engine", [in_sqlite, engines.in_postgres, in_plain_python])
def test_a_policy_on_any_card_decides_the_same(case, engine, tmp_path):
    card, rows = case
    low, high = card.score(rows).quantile([0.3, 0.7], interpolation="lower")
    policy = lp.Policy(card, low, high, grades=lp.MasterScale("ABC", [high, low]))
    rows = pd.concat([policy.test_rows()[rows.columns], rows[-100:]], ignore_index=True)
    expected = policy.decide(rows).fillna("")
    found = engine(policy, rows, tmp_path)[expected.columns].astype({"score": float})
    assert found.astype(object).fillna("").to_dict("list") == expected.to_dict("list")
