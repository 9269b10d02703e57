"""Input past a limit is refused by name, in a process with little memory and time."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import lpscore as lp

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from lpscore.cli.app import main
main()
"""
FIT = "fit book.csv --target bad --out card.json"


def card_with(**fields):
    return json.dumps({"format": "lpscore-card", "version": 1, "base": 0} | fields)


def huge_cross():
    attributes = [{"categories": [str(n)]} for n in range(20_000)]
    parts = [{"name": name, "type": "categorical", "attributes": attributes} for name in "ab"]
    cells = [{"cells": [[0, 0]], "points": 1}]
    crossed = {"name": "c", "type": "crossed", "parts": parts, "attributes": cells}
    return card_with(characteristics=[crossed])


def noise(rows, columns):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 400, (rows, columns)))
    return frame.assign(bad=np.arange(rows) % 2).to_csv(index=False)


CASES = {
    "limit of 64 MB": ("show in", lambda: " " * (65 << 20)),
    "2,000,000 lists and objects": ("show in", lambda: "[" + "[]," * 20_000_000),
    "nested more than 32": ("show in", lambda: "[" * 1_000_000),
    "more than 32 deep": ("show in", lambda: card_with(history=json.loads("[" * 40 + "]" * 40))),
    "100,000,000 cells": ("show in", huge_cross),
    "limit of 1 MB": (f"{FIT} --config /dev/zero", str),
    "32 deep, which is": (f"{FIT} --config in", lambda: "a" + ".a" * 400_000 + " = 1"),
    "It is nested": (f"{FIT} --config in", lambda: "a = " + "[" * 400_000),
    "at most 2,000 rules": (f"{FIT} --config in", lambda: "rules = [" + "{}," * 2001 + "]"),
    "limit is 20,000": ("fit in --target bad --out c.json", lambda: noise(3, 30_000)),
    "8,000 attributes": ("fit in --target bad --out c.json --config fine", lambda: noise(500, 900)),
    "100,000 categories": (
        "fit in --target bad --out c.json --categorical a",
        lambda: "a,bad\n" + "".join(f"{n},{n % 2}\n" for n in range(100_001)),
    ),
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
@pytest.mark.parametrize("message", CASES)
def test_refused_under_a_cap(tmp_path, monkeypatch, message):
    line, content = CASES[message]
    (tmp_path / "in").write_text(content())
    (tmp_path / "fine").write_text('binner = "passthrough"')
    # Each thread's stack and buffers would count against the cap.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    words = [sys.executable, "-c", CAPPED, *line.split()]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr[-500:]


def test_too_many_columns_in_memory():
    with pytest.raises(lp.DataError, match="20,001 columns"):
        lp.OptimalBinner().fit(np.zeros((2, 20_001)), [0, 1])
