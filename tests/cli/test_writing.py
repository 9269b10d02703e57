"""Writing loses nothing and runs nothing."""

import datetime as dt
import os
import signal
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import lpscore as lp
from lpscore.search import improvement

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")


@pytest.fixture(autouse=True)
def files(run):
    income = lp.Characteristic.numeric("income", [0.7, 20000], [-40, 0, 40], missing=-7)
    lp.Scorecard(500, [income]).save("card.json")
    Path("apps").mkdir()
    pd.DataFrame({"income": np.float32([0.7])}).to_parquet("apps/a.parquet")
    pd.DataFrame({"income": [0.7]}).to_parquet("apps/b.parquet")
    Path("a.csv").write_text("income,bad\n1,0\n2,1\n")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"score card.json apps --out {out}"
            for out in ("apps/a.parquet", "apps/c.csv", "apps/new")
        ),
        *(f"score card.json a.csv --out {out}" for out in ("a.csv", "card.json", "b.xls", "b")),
        *(f"{name} absent.csv --target bad --out a.csv" for name in ("fit", "bin")),
        "fit apps --target bad --out apps/card.json",
        "bin absent.csv --target bad --plot a.csv",
        "report card.json absent.csv --target bad --out a.csv",
        "monitor card.json absent.csv absent.csv --out a.csv",
        "export card.json --out b.json",
    ],
)
def test_an_unsafe_output_is_refused_before_any_work(run, line):
    before = contents()
    assert any(words in run(line)[0] for words in ("must end in", "the input"))
    assert contents() == before


def test_a_csv_holds_no_formula(run):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1+1", "-cmd|x", "=1\n+1"]
    harmless = ["-5", "+1.5", "-1.234,5", "-$5", "-5%", "-", "a=b", "1-"]
    pd.DataFrame({"=name": formulas + harmless, "income": 0}).to_csv("a.csv", index=False)
    lp.Scorecard.load("card.json").with_reasons({"income": "=low"}).save("card.json")
    assert run("score card.json a.csv --reasons 1 --out b.csv")[0] == 0
    written = pd.read_csv("b.csv", dtype=str)
    assert written["'=name"].tolist() == [f"'{text}" for text in formulas] + harmless
    assert set(written.reason_1) == {"'=low"}
    assert run("score card.json a.csv --verbatim --out b.csv")[0] == 0
    assert pd.read_csv("b.csv", dtype=str)["=name"].tolist() == formulas + harmless


def test_nor_do_the_test_rows(run):
    card = lp.Scorecard(0, [lp.Characteristic.categorical("x", {"=1+1": 5, "a": 1})])
    card.save("card.json")
    assert run("export card.json --out rows.csv")[0] == 0
    rows = pd.read_csv("rows.csv")
    assert not rows.x.str.strip().str.startswith("=").any()
    with pytest.warns(lp.UnseenValueWarning):
        assert card.score(rows).tolist() == rows.expected_score.tolist()


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "tsv", "xlsx", "parquet"])
def test_every_cell_is_kept_exactly(run, suffix):
    ids = [1234567890123456789, 1234567890123456788]
    columns = {"id": ids, "code": ["007", "0700"], "sum": [Decimal("12345678901234567.89")] * 2}
    pd.DataFrame(columns | {"income": 900}, ["A-1", "B-2"]).to_parquet("a.parquet")
    assert run(f"score card.json a.parquet --out b.{suffix}")[0] == 0
    written = lp.read_table(f"b.{suffix}", text=columns)[["index", *columns, "score"]].map(str)
    assert written.iloc[1].tolist() == ["B-2", str(ids[1]), "0700", "12345678901234567.89", "500"]


def test_a_workbook_keeps_what_its_own_types_cannot(run):
    moments = {"born": [dt.date(1899, 1, 1)], "at": [pd.Timestamp("2024-01-01 09:00+02:00")]}
    pd.DataFrame(moments | {"tags": [[1, 2]], "income": np.float32(0.7)}).to_parquet("a.parquet")
    assert run("score card.json a.parquet --out b.xlsx")[0] == 0
    row = list(openpyxl.load_workbook("b.xlsx").active.values)[1]
    assert row[:5] == ("1899-01-01", "2024-01-01 09:00:00+02:00", "[1, 2]", 0.7, 500)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"note": ["x" * 40_000]}, "'note'"),
        ({f"x{k}": [1] for k in range(16_383)}, "16,384 columns"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(run, columns, message):
    pd.DataFrame(columns | {"income": 1}).to_csv("a.csv", index=False)
    assert message in run("score card.json a.csv --out b.xlsx")[0]
    assert not Path("b.xlsx").exists()


def test_float32_scores_alike_in_a_mixed_folder(run):
    assert run("score card.json apps --out b.csv")[0] == 0
    assert pd.read_csv("b.csv").score.tolist() == [500, 500]


def command(line, before=""):
    script = f"{before}\nfrom lpscore.cli.app import main\nmain()"
    words = [sys.executable, "-c", script, *line.split()]
    return subprocess.Popen(words, stderr=subprocess.PIPE, text=True)


@on_linux
@pytest.mark.parametrize("out", ["b.csv", "b.xlsx", "b.parquet"])
def test_a_full_disk_leaves_the_old_file(out):
    pd.DataFrame({"income": np.arange(50_000)}).to_csv("a.csv", index=False)
    Path(out).write_text("old")
    before = contents()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    printed = command(f"score card.json a.csv --quiet --out {out}", limit).communicate()[1]
    assert printed == f"Error: Cannot write {out}: File too large. Nothing was replaced.\n"
    assert contents() == before


@on_linux
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGKILL"])
def test_a_stopped_process_leaves_the_old_file_and_no_readable_rows(name):
    pd.DataFrame({"income": np.arange(900_000)}).to_csv("a.csv", index=False)
    Path("b.xlsx").write_text("old")
    before = contents()
    # A shell ignores Ctrl-C for a job in the background.
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with command("score card.json a.csv --out b.xlsx", listening) as process:
        while process.poll() is None and len(list(Path().glob(".*/*"))) < 2:
            time.sleep(0.01)
        process.send_signal(getattr(signal, name))
        assert process.wait()
    left = [path for path in Path().rglob("*") if path.parts[0].startswith(".")]
    assert all(not path.stat().st_mode & 0o077 for path in left)
    assert bool(left) == (name == "SIGKILL")
    assert {path: contents()[path] for path in before} == before


@on_linux
def test_a_file_keeps_its_permissions(run):
    Path("b.csv").write_text("old")
    Path("b.csv").chmod(0o640)
    for out in ("b.csv", "c.csv"):
        assert run(f"score card.json a.csv --out {out}")[0] == 0
    assert Path("b.csv").stat().st_mode & 0o777 == 0o640
    assert os.stat("c.csv").st_mode == os.stat("a.csv").st_mode


@pytest.mark.parametrize("settings", [{}, {"time_limit": 60}])
@pytest.mark.parametrize(
    "job",
    [
        lambda model, X, y: lp.validate(model, X, y),
        lambda model, X, y: lp.sweep(model, X, y, {"step": [1, 5]}),
        lambda model, X, y: lp.compare({"a": model}, X, y, cv=2),
        lambda model, X, y: lp.bootstrap_points(model, X, y),
        lambda model, X, y: lp.find_segments(model, X, y),
        lambda model, X, y: lp.fit_survival(X, np.ones(len(y)), y, model=model),
    ],
)
def test_ctrl_c_stops_the_whole_job(loans, monkeypatch, job, settings):
    monkeypatch.setattr(improvement, "improve", lambda *_: signal.default_int_handler(2, None))
    with pytest.raises(KeyboardInterrupt):
        job(lp.LPScorecard(**settings), *loans)


def test_ctrl_c_replaces_no_card(run, loans, monkeypatch):
    monkeypatch.setattr(improvement, "improve", lambda *_: signal.default_int_handler(2, None))
    loans[0].assign(bad=loans[1]).to_csv("a.csv", index=False)
    before = contents()
    assert run("fit a.csv --target bad --time-limit 60 --out card.json")[0]
    assert contents() == before
