"""Each job against its yardstick, on generated books."""

import tempfile
import tracemalloc
from functools import cache, partial
from pathlib import Path

import numpy as np
import pulp
import pyarrow as pa
import pyarrow.csv
from common import command, generated_book, optbinning_card, run, show, timed
from sklearn.metrics import roc_auc_score

import lpscore as lp
from lpscore import rules


@cache
def million():
    book = generated_book(1_000_000)
    seconds, model = timed(lambda: book.model().fit(book.X, book.y), 3)
    return book, model.card_, seconds


def row(job, ours, yardstick, theirs):
    return {
        "job": job,
        "seconds": ours,
        "against": yardstick,
        "its seconds": theirs,
        "ours / its": ours / theirs,
        "its / ours": theirs / ours,
    }


def against_optbinning(arguments):
    book, card, fitting = million()
    objects = book.as_objects()
    theirs, peer = min(
        (timed(lambda n=n: optbinning_card(objects, n_jobs=n)) for n in (None, 2)),
        key=lambda t: t[0],
    )
    first, record = objects.X[:1], objects.X.iloc[0].to_dict()
    same_frame = timed(lambda: book.model().fit(objects.X, book.y), 3)[0]
    scoring = [timed(lambda own=own: own.score(objects.X), 3)[0] for own in (card, peer)]
    one_row = timed(lambda: card.score_one(record), 500)[0], timed(lambda: peer.score(first), 20)[0]
    show(
        "1M rows x 20 columns, with text as objects, which optbinning needs",
        [
            row("fit", same_frame, "optbinning, best of 1 and 2 jobs", theirs),
            row("fit, with text as pandas reads it", fitting, "the same", theirs),
            row("score", scoring[0], "optbinning", scoring[1]),
            row("score_one", one_row[0], "optbinning, one row", one_row[1]),
        ],
    )
    tracemalloc.start()
    book.model().fit(book.X, book.y)
    print(
        f"\nThe fit's peak allocation is {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB; "
        f"the frame is {book.X.memory_usage(deep=True).sum() / 1e6:.0f} MB."
    )
    tracemalloc.stop()


def row_per_applicant(binner, book):
    """The textbook LP in PuLP with CBC, on the same bins and order."""
    problem = pulp.LpProblem("textbook", pulp.LpMinimize)
    terms = [[problem.add_variable("base")] * len(book.y)]
    for k, column in enumerate(binner.columns_.values()):
        points = [problem.add_variable(f"p{k}_{j}") for j in range(column.bins.size)]
        for j, rise in enumerate(
            np.sign(np.diff((column.bads / column.counts)[: column.bins.regular]))
        ):
            problem += float(rise) * (points[j] - points[j + 1]) >= 0
        terms.append([points[code] for code in column.bins.assign(book.X)])
    errors = [problem.add_variable(f"e{i}", 0) for i in range(len(book.y))]
    problem += pulp.lpSum(errors)
    for error, bad, *own in zip(errors, book.y, *terms, strict=True):
        problem += pulp.lpSum(own) - error <= 80 if bad else pulp.lpSum(own) + error >= 100
    problem.solve(pulp.COIN_CMD(msg=False))
    return pulp.value(problem.objective)


def margin(arguments):
    book = generated_book(10_000)
    ours, model = timed(
        lambda: book.model(objective=lp.Margin(), step=None, penalty=0).fit(book.X, book.y), 3
    )
    theirs, objective = timed(lambda: row_per_applicant(model.binner_, book))
    print(f"\nMargin's objective is {model.result_.objective:.4f}; CBC's is {objective:.4f}.")
    rows = [row("10,000 rows, binning included", ours, "PuLP with CBC", theirs)]
    book, _, ladder = million()
    for cost in (1, "balanced"):
        model = book.model(objective=lp.Margin(bad_cost=cost))
        rows.append(
            row(
                f"1M rows, bad_cost={cost}",
                timed(lambda m=model: m.fit(book.X, book.y))[0],
                "Ladder",
                ladder,
            )
        )
    show("Margin", rows)


def after_the_fit(arguments):
    book, card, fitting = million()
    X, y, half = book.X, book.y, len(book.y) // 2
    scoring, scores = timed(lambda: card.score(X), 5)
    smooth = scores + np.random.default_rng(0).random(len(y))

    def all_metrics(values):
        result = lp.evaluate(values, X, y)
        result = type(result)(result.counts, card.scale)
        return result.summary(), result.bands(), result.at(540), result.hosmer_lemeshow()

    jobs = {
        "reasons": lambda: card.reasons(X),
        "choose_cutoff": lambda: lp.choose_cutoff(card, X, y, gain=1, loss=6),
        "swap_set, against a score column": lambda: lp.swap_set(
            card, "age", X, y, approval_rate=0.7
        ),
        "stability, half against half": lambda: lp.stability(card, X[:half], X[half:]),
    }
    rows = [row(name, timed(job, 3)[0], "score", scoring) for name, job in jobs.items()]
    for name, values in (("whole", scores), ("all distinct", smooth)):
        rows.append(
            row(
                f"evaluate, scores {name}",
                timed(lambda v=values: all_metrics(v), 3)[0],
                "roc_auc_score",
                timed(lambda v=values: roc_auc_score(y, v), 3)[0],
            )
        )
    samples = {"training": (X[:half], y[:half]), "later": (X[half:], y[half:])}
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "review, in two samples": lambda: lp.review(card, samples),
            "report, with its review": lambda: lp.report(card, Path(folder) / "r.html", samples),
            "rating_grades": lambda: lp.rating_grades(card, X, y),
        }
        rows += [row(name, timed(job, 2)[0], "fit", fitting) for name, job in jobs.items()]
    show("1M rows", rows)


def experiments(arguments):
    book, rows = generated_book(50_000), []
    listed = [
        rules.increasing("age"),
        rules.increasing("income"),
        rules.decreasing("utilisation"),
        rules.decreasing("enquiries"),
        rules.span(50),
        rules.forbid("region"),
        rules.points("income", lp.MISSING) <= 0,
        rules.points("housing", "own") <= 5,
        rules.score_range(300, 900),
        rules.max_characteristics(12),
    ]
    margins = book.model(objective=lp.Margin(bad_cost="balanced"))
    grids = {
        "penalties": (book.model(), {"penalty": np.linspace(0.5, 10, 20)}),
        "steps": (book.model(), {"step": range(1, 21)}),
        "spans": (book.model(rules=[rules.span(60, name="span")]), {"span": range(20, 120, 5)}),
        "margins": (margins, {"good_above": range(85, 185, 5)}),
    }
    jobs = {f"sweep, 20 {name}": (m, partial(lp.sweep, grid=g)) for name, (m, g) in grids.items()}
    jobs["rule_costs, 10 rules"] = book.model(rules=listed), lp.rule_costs
    # So that the start of the processes is not timed.
    lp.sweep(book.model(), book.X, book.y, {"step": [1]}, n_jobs=2, verbose=False)
    for job, (model, work) in jobs.items():
        single = timed(partial(model.fit, book.X, book.y), 3)[0]
        for n_jobs in (1, 2):
            seconds = timed(partial(work, model, book.X, book.y, n_jobs=n_jobs, verbose=False))[0]
            name = f"{job}, n_jobs={n_jobs}, for each of 6 samples"
            rows.append(row(name, seconds / 6, "one fit", single))
    show("50,000 rows", rows)


def command_line(arguments):
    book, card, _ = million()
    peer = (
        "import sys, pandas as pd; from optbinning import BinningProcess, Scorecard; from "
        "sklearn.linear_model import LogisticRegression as L; X = pd.read_csv(sys.argv[1]); "
        "y = X.pop('bad'); X = X.astype({c: object for c in X if X[c].dtype.kind not in "
        "'if'}); Scorecard(BinningProcess(list(X)), L()).fit(X, y)"
    )
    rows = [
        row(
            "--help",
            timed(lambda: command("-m", "lpscore", "--help"), 5)[0],
            "import typer",
            timed(lambda: command("-c", "import typer"), 5)[0],
        )
    ]
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), pa.Table.from_pandas(book.X.assign(bad=book.y))
        for size in (1000, 1_000_000):
            pyarrow.csv.write_csv(table[:size], folder / "book.csv")
            ours = timed(
                lambda: command(
                    "-m",
                    "lpscore",
                    "fit",
                    folder / "book.csv",
                    "--target",
                    "bad",
                    "--out",
                    folder / "card.json",
                ),
                2,
            )[0]
            rows.append(
                row(
                    f"fit, {size:,} rows",
                    ours,
                    "a pandas and optbinning script",
                    timed(lambda: command("-c", peer, folder / "book.csv"))[0],
                )
            )
        show("Cold start to finish", rows)
        with pyarrow.csv.CSVWriter(folder / "book.csv", table.schema) as writer:
            for _ in range(10):
                writer.write_table(table)
        card.save(folder / "card.json")
        peak = (
            "import atexit, runpy; atexit.register(lambda: print(*(s for s in "
            "open('/proc/self/status') if 'VmHWM' in s))); runpy.run_module('lpscore')"
        )
        seconds, done = timed(
            lambda: command(
                "-c",
                peak,
                "score",
                folder / "card.json",
                folder / "book.csv",
                "--out",
                folder / "out.csv",
            )
        )
        print(
            f"\n`lpscore score` on 10M rows took {seconds:.1f} s and "
            f"{int(done.stdout.split()[-2]) / 1024:.0f} MB."
        )


if __name__ == "__main__":
    run(__doc__, against_optbinning, margin, after_the_fit, experiments, command_line)
