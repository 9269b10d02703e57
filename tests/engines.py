"""Each engine that an export is for, as a function from a card and rows to its outputs.

PostgreSQL needs LPSCORE_TEST_POSTGRES, a connection string. LibreOffice and Java must be on PATH,
and JPMML and Spark come with the extra `engines`. With LPSCORE_TEST_ALL_ENGINES set, an engine that
is absent is a failure. A row that an engine refuses has no score.
"""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from functools import cache
from importlib.util import find_spec

import duckdb
import openpyxl
import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from psycopg import sql

import lpscore as lp

TABLE = 'odd "table"; x'
_POSTGRES_TYPES = {"string": "text", "double": "float8", "float": "real", "bool": "boolean"}


def needs(found, what):
    if not found:
        is_required = os.environ.get("LPSCORE_TEST_ALL_ENGINES")
        (pytest.fail if is_required else pytest.skip)(f"needs {what}")
    return found


def as_arrow(rows):
    """With NaN, and not null, for a float's gap."""
    columns = {
        name: pa.array(own.to_numpy(), from_pandas=own.dtype.kind != "f")
        for name, own in rows.items()
    }
    return pa.table({n: c.cast("string") if c.type == pa.null() else c for n, c in columns.items()})


def records(rows):
    """Keeps float32 values as they are."""
    return [
        dict(zip(rows, row, strict=True))
        for row in zip(*(rows[n].array for n in rows), strict=True)
    ]


def _outputs(found):
    return pd.DataFrame([row[-2:] for row in found], columns=["unseen", "score"])


def in_sqlite(card, rows, folder):
    names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in rows)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"create table t ({names})")
        values = zip(*as_arrow(rows).to_pydict().values(), strict=True)
        database.executemany(f"insert into t values ({', '.join('?' * rows.shape[1])})", values)
        return _outputs(database.execute(card.to_sql("t", "sqlite")))


def in_duckdb(card, rows, folder):
    with duckdb.connect() as database:
        database.register(TABLE, as_arrow(rows))
        return _outputs(database.execute(card.to_sql(TABLE, "duckdb")).fetchall())


def in_postgres(card, rows, folder):
    table, name = as_arrow(rows), sql.Identifier(TABLE)
    kinds = [
        sql.SQL("{} " + _POSTGRES_TYPES.get(str(own.type), "numeric")).format(
            sql.Identifier(own.name)
        )
        for own in table.schema
    ]
    with psycopg.connect(needs(os.environ.get("LPSCORE_TEST_POSTGRES"), "PostgreSQL")) as database:
        database.execute(
            sql.SQL("create temp table {} ({})").format(name, sql.SQL(", ").join(kinds))
        )
        with database.cursor().copy(sql.SQL("copy {} from stdin").format(name)) as copy:
            for row in zip(*table.to_pydict().values(), strict=True):
                copy.write_row(row)
        return _outputs(database.execute(card.to_sql(TABLE, "postgres")))


@cache
def _spark():
    needs(shutil.which("java") and find_spec("pyspark"), "Spark")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.sql import SparkSession

    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def in_spark(card, rows, folder):
    spark, file = _spark(), folder / "rows.parquet"
    pq.write_table(as_arrow(rows), file)
    spark.read.parquet(str(file)).createOrReplaceTempView("applicants")
    spark.catalog.refreshByPath(str(file))
    return _outputs(spark.sql(card.to_sql("applicants", "spark")).collect())


def in_jpmml(card, rows, folder, **options):
    needs(shutil.which("java") and find_spec("jpmml_evaluator"), "JPMML")
    from jpmml_evaluator import make_evaluator

    card.to_pmml(folder / "card.pmml", **options)
    found = make_evaluator(str(folder / "card.pmml")).verify().evaluateAll(rows)
    return found.reindex(columns=list({*found, "score", "unseen"}))


def in_pypmml(card, rows, folder, **options):
    needs(shutil.which("java"), "Java")
    from py4j.protocol import Py4JJavaError
    from pypmml import Model

    card.to_pmml(folder / "card.pmml", **options)
    model = Model.fromFile(str(folder / "card.pmml"))
    # A whole frame would go by way of JSON, with ten decimals.
    each = rows.astype(object).where(rows.notna(), None).to_dict("records")
    found = []
    for row in each:
        try:
            found.append(dict(model.predict(row)))
        except Py4JJavaError:
            found.append({"score": None, "unseen": None})
    return pd.DataFrame(found)


def in_libreoffice(card, rows, folder, typed=None):
    """`typed` are cells of the first input column, in place of those of `rows`."""
    program = needs(shutil.which("soffice"), "LibreOffice")
    card.to_excel(folder / "card.xlsx", rows)
    # Saving through openpyxl drops the cached results, so they must be recalculated.
    book = openpyxl.load_workbook(folder / "card.xlsx")
    lists = (cell for name in ("Card", "Lookups") for row in book[name] for cell in row)
    assert not any(cell.data_type == "f" for cell in lists)
    book["Card"]["B1"] = card.base + 1000
    for row, value in enumerate(typed or (), start=2):
        book["Calculator"].cell(row, 4).value = value
    book.save(folder / "card.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    arguments = ["--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run(
        [program, profile, *arguments, folder / "card.xlsx"], check=True, capture_output=True
    )
    found = pd.read_excel(folder / "out" / "card.xlsx", "Calculator", engine="openpyxl")
    return found.assign(score=(found.score - 1000).round(9))


def _row_by_row(score, unseen, rows):
    found = []
    for row in records(rows):
        try:
            found.append((unseen(row), score(row)))
        except ValueError:
            found.append(("", None))
    return _outputs(found)


def in_plain_python(card, rows, folder):
    exported = {}
    exec(card.to_python(), exported)
    return _row_by_row(exported["score"], lambda row: "; ".join(exported["unseen"](row)), rows)


def one_at_a_time(card, rows, folder):
    decide = lp.Policy(card, 0).decide_one
    return _row_by_row(card.score_one, lambda row: decide(row)["unseen"], rows)


def after_saving(card, rows, folder):
    card.save(folder / "card.json")
    loaded = lp.Scorecard.load(folder / "card.json")
    assert (loaded, loaded.history) == (card, card.history)
    return pd.DataFrame({"unseen": loaded.unseen(rows), "score": loaded.score(rows)})


SQL = [in_sqlite, in_duckdb, in_postgres, in_spark]
EXPORTS = [*SQL, in_jpmml, in_pypmml, in_libreoffice, in_plain_python]
ALL = [*EXPORTS, one_at_a_time, after_saving]
