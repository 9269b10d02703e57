"""Every export, run in its own engine, against Python. No row may differ.

PostgreSQL needs LPSCORE_TEST_POSTGRES, a connection string. LibreOffice and Java must be on PATH.
With LPSCORE_TEST_ALL_ENGINES set, an engine that is absent is a failure.
"""

import os
import shutil
import sqlite3
import subprocess

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import psycopg
import pytest
import sqlglot
from psycopg import sql

import lpscore as lp
from lpscore import MISSING, Characteristic

pytestmark = pytest.mark.filterwarnings("ignore::lpscore.UnseenValueWarning")
AWKWARD = [
    "O'Brien",
    'say "hi"',
    "a;b -- c",
    "<b>&amp;",
    "50%",
    "=1+1",
    "back\\slash",
    "Москва",
    "東京",
    "a*",
    "{0}",
    "007",
]
TABLE = 'odd "table"; x'


def needs(found, what):
    if not found:
        (pytest.fail if os.environ.get("LPSCORE_TEST_ALL_ENGINES") else pytest.skip)(
            f"needs {what}"
        )
    return found


@pytest.fixture(scope="module", params=["awkward", "crossed", "segmented", "hmeq", "german"])
def case(request, loans):
    """A card, and its test rows followed by real ones."""
    X, y = loans
    binner = lp.OptimalBinner(special={"months_since_arrears": [-7, -8]})
    if request.param == "awkward":
        X = pd.DataFrame()
        card = lp.Scorecard(
            -0.5,
            [
                Characteristic.categorical(
                    'it\'s "x"; <50%> {1}',
                    {**{text: 2.0**k for k, text in enumerate(AWKWARD)}, MISSING: -3},
                    unseen=-7,
                ),
                Characteristic.numeric(
                    "=Доход",
                    [-1e-7, 0.251, 0.7, 1e15],
                    [1, 20, 300, 4000, 50000],
                    special={-1: 0.25, 0.5: 9},
                ),
            ],
            lp.Scale(),
        )
    elif request.param == "crossed":
        card = (
            lp.LPScorecard(binner=binner.set_params(crosses=[("income", "employment")]), penalty=0)
            .fit(X, y)
            .card_
        )
        assert "income x employment" in card.names
    elif request.param == "segmented":
        card = lp.fit_segments(
            lp.LPScorecard(binner=binner, unseen="worst", step=5),
            X[["age", "income", "housing", "months_since_arrears"]],
            y,
            ("age", [35]),
        )
    else:
        X, y, binner = request.getfixturevalue("public_set")(request.param)
        card = lp.LPScorecard(binner=binner).fit(X, y).card_
    probes = card.test_rows()
    assert probes.pop("expected_score").tolist() == card.score(probes).tolist()
    real = X[:300].reindex(columns=card.columns)
    rows = pd.concat([probes, real.astype(probes.dtypes.to_dict())], ignore_index=True)
    for name in card.text_columns:
        rows[name] = rows[name].map(str, na_action="ignore").astype(object)
    return card, rows


def records(rows):
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def in_sqlite(card, rows, folder):
    with sqlite3.connect(":memory:") as database:
        rows.to_sql(TABLE, database, index=False)
        return [row[-1] for row in database.execute(card.to_sql(TABLE, "sqlite"))]


def in_duckdb(card, rows, folder):
    with duckdb.connect() as database:
        database.register(TABLE, rows)
        return [float(row[-1]) for row in database.execute(card.to_sql(TABLE, "duckdb")).fetchall()]


def in_postgres(card, rows, folder):
    with psycopg.connect(needs(os.environ.get("LPSCORE_TEST_POSTGRES"), "PostgreSQL")) as database:
        kinds = [
            sql.SQL("{} text" if name in card.text_columns else "{} float8").format(
                sql.Identifier(name)
            )
            for name in rows
        ]
        database.execute(
            sql.SQL("create temp table {} ({})").format(
                sql.Identifier(TABLE), sql.SQL(", ").join(kinds)
            )
        )
        with database.cursor().copy(
            sql.SQL("copy {} from stdin").format(sql.Identifier(TABLE))
        ) as copy:
            for row in rows.itertuples(index=False):
                copy.write_row(
                    [
                        None if name in card.text_columns and pd.isna(v) else v
                        for name, v in zip(rows, row, strict=True)
                    ]
                )
        return [float(row[-1]) for row in database.execute(card.to_sql(TABLE, "postgres"))]


def pmml_results(card, rows, folder):
    needs(shutil.which("java"), "Java")
    from pypmml import Model

    card.to_pmml(folder / "card.pmml")
    model = Model.fromFile(str(folder / "card.pmml"))
    return model.predict(rows)


def in_pmml(card, rows, folder):
    return pmml_results(card, rows, folder).score.tolist()


def in_libreoffice(card, rows, folder):
    program = needs(shutil.which("soffice"), "LibreOffice")
    card.to_excel(folder / "card.xlsx", rows)
    # Saving through openpyxl drops the cached results, so they must be recalculated.
    book = openpyxl.load_workbook(folder / "card.xlsx")
    assert not any(
        cell.data_type == "f" for name in ("Card", "Lookups") for row in book[name] for cell in row
    )
    book["Card"]["B1"] = card.base + 1000
    book.save(folder / "card.xlsx")
    arguments = [
        f"-env:UserInstallation={(folder / 'profile').as_uri()}",
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        folder / "out",
        folder / "card.xlsx",
    ]
    subprocess.run([program, *arguments], check=True, capture_output=True)
    return (
        pd.read_excel(folder / "out" / "card.xlsx", "Calculator", engine="openpyxl").score - 1000
    ).tolist()


def in_plain_python(card, rows, folder):
    namespace = {}
    exec(card.to_python(), namespace)
    return list(map(namespace["score"], records(rows)))


def one_at_a_time(card, rows, folder):
    return list(map(card.score_one, records(rows)))


def after_saving(card, rows, folder):
    card.save(folder / "card.json")
    assert lp.Scorecard.load(folder / "card.json").history == card.history
    return lp.Scorecard.load(folder / "card.json").score(rows).tolist()


@pytest.mark.parametrize(
    "engine",
    [
        in_sqlite,
        in_duckdb,
        in_postgres,
        in_pmml,
        in_libreoffice,
        in_plain_python,
        one_at_a_time,
        after_saving,
    ],
)
def test_no_row_differs(case, engine, tmp_path):
    card, rows = case
    assert engine(card, rows, tmp_path) == card.score(rows).tolist()


@pytest.mark.parametrize("dialect", ["spark", "tsql"])
def test_other_dialects_parse_with_their_text_intact(case, dialect):
    query = sqlglot.parse_one(case[0].to_sql(TABLE, dialect), dialect)
    assert {column.name for column in query.find_all(sqlglot.exp.Column)} == set(case[0].columns)
    assert query.named_selects == ["*", "score"]


def test_the_test_rows_reach_every_attribute(case):
    card = case[0]
    for c, codes in zip(card.characteristics, card.assigned(card.test_rows()), strict=True):
        assert set(codes) >= set(range(c.bins.size))


def test_pmml_gives_the_same_reasons(card, loans, tmp_path):
    rows = loans[0][card.columns][:200].astype({"court_judgment": str})
    coded = card.with_reasons({name: (f"R{k}", name) for k, name in enumerate(card.names)})
    ours = coded.reasons(rows, 2, codes=True).astype(object).dropna()
    assert np.array_equal(pmml_results(coded, rows, tmp_path).loc[ours.index, ours.columns], ours)
