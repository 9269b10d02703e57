"""Each engine that an export is for, as a function from a card or a policy to rows' outputs.

PostgreSQL needs LPSCORE_TEST_POSTGRES, a connection string. LibreOffice and Java must be on PATH,
and JPMML and Spark come with the extra `engines`. With LPSCORE_TEST_ALL_ENGINES set, an engine that
is absent is a failure. A row that an engine refuses has no score.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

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


def _outputs(found, names, rows):
    """The columns that follow the table's own."""
    return pd.DataFrame(list(map(tuple, found)), columns=names).iloc[:, rows.shape[1] :]


def _fetched(cursor, rows):
    return _outputs(cursor.fetchall(), [column[0] for column in cursor.description], rows)


def in_sqlite(card, rows, folder, **options):
    names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in rows)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"create table t ({names})")
        values = zip(*as_arrow(rows).to_pydict().values(), strict=True)
        database.executemany(f"insert into t values ({', '.join('?' * rows.shape[1])})", values)
        return _fetched(database.execute(card.to_sql("t", "sqlite", **options)), rows)


def in_duckdb(card, rows, folder, **options):
    with duckdb.connect() as database:
        database.register(TABLE, as_arrow(rows))
        return _fetched(database.execute(card.to_sql(TABLE, "duckdb", **options)), rows)


def in_postgres(card, rows, folder, **options):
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
        return _fetched(database.execute(card.to_sql(TABLE, "postgres", **options)), rows)


@cache
def _spark():
    needs(shutil.which("java") and find_spec("pyspark"), "Spark")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.sql import SparkSession

    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def in_spark(card, rows, folder, **options):
    spark, file = _spark(), folder / "rows.parquet"
    pq.write_table(as_arrow(rows), file)
    spark.read.parquet(str(file)).createOrReplaceTempView("applicants")
    spark.catalog.refreshByPath(str(file))
    found = spark.sql(card.to_sql("applicants", "spark", **options))
    return _outputs(found.collect(), found.columns, rows)


def in_jpmml(card, rows, folder, **options):
    needs(shutil.which("java") and find_spec("jpmml_evaluator"), "JPMML")
    from jpmml_evaluator import make_evaluator

    card.to_pmml(folder / "card.pmml", **options)
    found = make_evaluator(str(folder / "card.pmml")).verify().evaluateAll(rows)
    return found.reindex(columns=list({*found, "score", "unseen"}))


def in_pypmml(card, rows, folder, **options):
    needs(shutil.which("java"), "Java")
    from py4j.protocol import Py4JJavaError, get_return_value
    from pypmml import Model

    card.to_pmml(folder / "card.pmml", **options)
    model = Model.fromFile(str(folder / "card.pmml"))
    # PyPMML would write a frame as JSON with ten decimals, and send a dict a field at a time.
    each = rows.astype(object).where(rows.notna(), None).to_dict("records")
    found = []
    for row in each:
        # JSON has no word for infinity, but a number may overflow to it.
        text = re.sub(r'(": -?)Infinity', r"\g<1>1e999", json.dumps([row]))
        try:
            # PySpark replaces this for the whole process, and looks up errors in its own JVM.
            with patch("py4j.java_gateway.get_return_value", get_return_value):
                found.append(json.loads(model.predict(text))[0])
        except Py4JJavaError:
            found.append({"score": None, "unseen": None})
    return pd.DataFrame(found)


@cache
def _office_profile():
    """Making a profile takes longer than a conversion, so all tests share one."""
    return tempfile.TemporaryDirectory()


def recalculated(books, folder):
    """The Calculator sheet of each openpyxl workbook, from one run of LibreOffice."""
    program = needs(shutil.which("soffice"), "LibreOffice")
    files = [folder / f"book {at}.xlsx" for at in range(len(books))]
    for book, file in zip(books, files, strict=True):
        lists = (sheet for sheet in book if sheet.title != "Calculator")
        assert not any(cell.data_type == "f" for sheet in lists for row in sheet for cell in row)
        # Saving through openpyxl drops the cached results, so they must be recalculated.
        book.save(file)
    profile = f"-env:UserInstallation={Path(_office_profile().name).as_uri()}"
    arguments = ["--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run([program, profile, *arguments, *files], check=True, capture_output=True)
    return [pd.read_excel(folder / "out" / f.name, "Calculator", engine="openpyxl") for f in files]


def as_workbook(card, rows, folder, **options):
    card.to_excel(folder / "card.xlsx", rows, **options)
    return openpyxl.load_workbook(folder / "card.xlsx")


def in_libreoffice(card, rows, folder, typed=None):
    """`typed` are cells of the first input column, in place of those of `rows`."""
    book = as_workbook(card, rows, folder, reasons=0)
    book["Card"]["B1"] = card.base + 1000
    for row, value in enumerate(typed or (), start=2):
        book["Calculator"].cell(row, 4).value = value
    (found,) = recalculated([book], folder)
    return found.assign(score=(found.score - 1000).round(9))


def _row_by_row(outputs, rows):
    found = []
    for row in records(rows):
        try:
            found.append(outputs(row))
        except ValueError:
            found.append({"unseen": "", "score": None})
    return pd.DataFrame(found)


def in_plain_python(card, rows, folder, **options):
    exported = {}
    exec(card.to_python(**options), exported)

    def outputs(row):
        given = {"unseen": "; ".join(exported["unseen"](row)), "score": exported["score"](row)}
        return given | (exported["reasons"](row) if options else {})

    return _row_by_row(exported.get("decide", outputs), rows)


def one_at_a_time(card, rows, folder):
    return _row_by_row(lp.Policy(card, 0).decide_one, rows)


def after_saving(card, rows, folder):
    card.save(folder / "card.json")
    loaded = lp.Scorecard.load(folder / "card.json")
    assert (loaded, loaded.history) == (card, card.history)
    return pd.DataFrame({"unseen": loaded.unseen(rows), "score": loaded.score(rows)})


SQL = [in_sqlite, in_duckdb, in_postgres, in_spark]
EXPORTS = [*SQL, in_jpmml, in_pypmml, in_libreoffice, in_plain_python]
ALL = [*EXPORTS, one_at_a_time, after_saving]
