"""Data, peers and timing for the benchmarks. docs/benchmarks.md says where the data comes from."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import lpscore as lp

warnings.simplefilter("ignore")
HERE = Path(__file__).resolve().parent


@dataclass
class Book:
    name: str
    X: pd.DataFrame
    y: pd.Series
    special: dict
    categorical: list

    def binner(self, **settings):
        return lp.OptimalBinner(special=self.special, categorical=self.categorical, **settings)

    def model(self, **settings):
        return lp.LPScorecard(binner=self.binner(), **settings)

    @property
    def text_columns(self):
        return [c for c in self.X if c in self.categorical or self.X[c].dtype.kind not in "if"]

    def part(self, rows):
        return Book(self.name, self.X.iloc[rows], self.y.iloc[rows], self.special, self.categorical)

    def folds(self):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(self.X, self.y):
            yield self.part(train), self.part(test)

    def as_objects(self):
        """optbinning wants its categories as objects. Give both sides this frame."""
        X = self.X.astype(dict.fromkeys(self.text_columns, object))
        return Book(self.name, X, self.y, self.special, self.categorical)


def public_books(folder, suite=None, names=None):
    for name, entry in json.loads((folder / "catalog.json").read_text()).items():
        if entry["suite"] == suite or name in (names or ()):
            frame = lp.read_table(folder / entry["file"])
            y = (frame.pop(entry["target"]) == entry["bad_label"]).astype(int)
            yield Book(
                name, frame.drop(columns=entry["drop"]), y, entry["special"], entry["categorical"]
            )


def generated_book(rows, columns=20, seed=11):
    """`make_loans`, widened by noisy mixtures of its own columns."""
    X, y = lp.datasets.make_loans(rows, seed)
    X, rng = X.drop(columns="applied_on"), np.random.default_rng(seed)
    extra = {
        f"bureau_{k}": rng.normal(size=rows) + rng.random() * X.utilisation + 0.3 * rng.random() * y
        for k in range(columns - X.shape[1])
    }
    return Book(
        "generated",
        pd.concat([X, pd.DataFrame(extra)], axis=1),
        y,
        {"months_since_arrears": [-7, -8]},
        [],
    )


def optbinning_card(book, n_jobs=None, weights=None, **process):
    from optbinning import BinningProcess, Scorecard

    special = {name: {"special_codes": codes} for name, codes in book.special.items()}
    binning = BinningProcess(
        list(book.X),
        categorical_variables=book.text_columns,
        binning_fit_params=special,
        n_jobs=n_jobs,
        **process,
    )
    scale = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(
        binning,
        LogisticRegression(max_iter=1000),
        scaling_method="pdo_odds",
        scaling_method_params=scale,
    )
    return card.fit(book.X, book.y, weights, metric_missing="empirical", metric_special="empirical")


def in_own_environment(python, script, request, **frames):
    """Run a peer that needs other versions of NumPy or pandas. It times itself."""
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in frames.items():
            frame.to_csv(Path(folder) / f"{name}.csv", index=False)
        subprocess.run(
            [python, HERE / "peers" / script, folder, json.dumps(request)],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        return json.loads((Path(folder) / "result.json").read_text())


def command(*words, cwd=None):
    """Run Python with these arguments."""
    words = [sys.executable, *map(str, words)]
    done = subprocess.run(words, capture_output=True, text=True, cwd=cwd)
    # Status 3 reports a finding or an alert.
    assert done.returncode in (0, 3), done.stderr
    return done


def write_csv(frame, path):
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path)


def gini(y, scores, weights=None):
    """In points, from scikit-learn so that every side is measured alike."""
    return 200 * roc_auc_score(y, -np.asarray(scores), sample_weight=weights) - 100


def timed(work, repeats=1):
    """The least seconds of some runs, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    return "" if np.isnan(value) else f"{value:.4g}"


def show(title, rows):
    """Print rows as a Markdown table."""
    table = pd.DataFrame(rows)
    cells = [[_cell(v) for v in row] for row in table.to_numpy(object)]
    lines = [list(map(str, table.columns)), ["---"] * table.shape[1], *cells]
    print(f"\n{title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)


def run(description, *parts, peer=None):
    """Run the parts that the command line names, or all."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data sets")
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    if peer:
        parser.add_argument(f"--{peer}", help=f"a Python that has {peer} installed")
    arguments = parser.parse_args()
    lp.LPScorecard().fit(*lp.datasets.make_loans(500))
    for name in arguments.only:
        by_name[name](arguments)
