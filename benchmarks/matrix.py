"""Everything that users call, by size and shape. A wide book is 100,000 rows of 200 columns."""

import json
import multiprocessing
import pickle
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from books import AWKWARD, shaped_book
from calls import CALLS
from common import HERE, Book, command, optbinning_card, run, show, timed, write_csv
from size import start_peer

import lpscore as lp

SIZES = {
    "1,000": (1000, 20),
    "100,000": (100_000, 20),
    "1M": (1_000_000, 20),
    "wide": (100_000, 200),
}
COMMANDS = {
    "fit": "fit book.csv --target bad --config config.toml --out card.json",
    "score": "score card.json book.csv --out scores.csv",
    "bin": "bin book.csv --target bad",
    "evaluate": "evaluate card.json book.csv --target bad",
    "diff": "diff card.json card.json --data book.csv --target bad",
    "report": "report card.json book.csv --target bad --out page.html",
    "monitor": "monitor card.json book.csv book.csv --out page.html",
    "review": "review card.json book.csv --target bad",
    "grades": "grades card.json book.csv --target bad",
    "fit, with pairs": "fit book.csv --target bad --interactions 12 --ratios 6 --out pairs.json",
    "near-best": "near-best book.csv --target bad --folds 0",
    "init": "init book.csv --target bad --out project.toml",
    "run": "run project.toml --quiet",
    "recourse": "recourse card.json book.csv --cutoff 700 --change {first} --row 1",
    "show": "show card.json",
    "export": "export card.json --out card.sql",
}


def laid_out(folder, shape, size):
    """A book in memory and in a folder, with its model."""
    X, y, weights, rules = shaped_book(shape, *SIZES[size])
    tables = (
        "[[rules]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in r.items()) for r in rules
    )
    (folder / "config.toml").write_text("".join(tables))
    frame = X.assign(bad=y) if weights is None else X.assign(bad=y, weight=weights)
    write_csv(frame, folder / "book.csv")
    model = lp.load_config(folder / "config.toml")
    return SimpleNamespace(X=X, y=y, weights=weights, model=model, folder=folder)


def lpscore_command(book, name):
    extra = ["--weight", "weight"] * (name == "fit" and book.weights is not None)
    line = COMMANDS[name].format(first=next(iter(book.model.card_.names), ""))
    words = ["-m", "lpscore", *line.split(), *extra]
    return timed(lambda: command(*words, cwd=book.folder))[0]


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def within_two_minutes(work):
    """Seconds, in a copy of this process. Infinite if it had to be stopped."""
    context = multiprocessing.get_context("fork")
    seconds = context.Value("d", np.inf)
    process = context.Process(target=lambda: setattr(seconds, "value", timed(work)[0]))
    process.start()
    process.join(120)
    assert not process.exitcode
    process.kill()
    return seconds.value


def shapes(arguments):
    start_peer()
    cells = {}
    for shape in AWKWARD:
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                book = laid_out(Path(folder), shape, size)
                fit = partial(book.model.fit, book.X, book.y, book.weights)
                own = cells[shape, size] = {"fit": timed(fit, 2)[0], "peak": peak_memory(fit)}
                own["score"] = timed(partial(book.model.card_.score, book.X), 2)[0]
                own |= {f"lpscore {name}": lpscore_command(book, name) for name in ("fit", "score")}
            peer = Book(shape, book.X, book.y, {}, []).as_objects()
            jobs = 2 if len(book.y) > 1000 else None
            own["lead"] = timed(partial(optbinning_card, peer, jobs, book.weights))[0] / own["fit"]
            print(shape, size, own, file=sys.stderr)

    def table(*names):
        return [
            {"shape": shape}
            | {f"{name}, {size}": cells[shape, size][name] for name in names for size in SIZES}
            for shape in AWKWARD
        ]

    growth = [
        row | {f"{n} growth": cells[s, "1M"][n] / cells[s, "100,000"][n] for n in ("fit", "peak")}
        for s, row in zip(AWKWARD, table("fit", "lead"), strict=True)
    ]
    show("Seconds, the lead over optbinning, and growth from 100,000 rows to 1M", growth)
    show("Seconds", table("score", "lpscore fit", "lpscore score"))


def everything(arguments):
    rows = {name: {"call": name} for name in [*CALLS, *(f"lpscore {name}" for name in COMMANDS)]}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            book = laid_out(Path(folder), "plain", size)
            book.card = book.model.fit(book.X, book.y).card_
            book.card.save(book.folder / "card.json")
            if size == "1,000":
                (book.folder / "book.pickle").write_bytes(pickle.dumps((book.X, book.y)))
            for name, call in CALLS.items():
                if size == "1,000":
                    done = command(HERE / "calls.py", name, cwd=book.folder)
                    rows[name]["cold, 1,000"] = float(done.stdout)
                    call(book)
                is_slow = size == "wide"
                work = partial(call, book)
                rows[name][size] = within_two_minutes(work) if is_slow else timed(work)[0]
                print(size, rows[name], file=sys.stderr)
            for name in COMMANDS:
                rows[f"lpscore {name}"][size] = lpscore_command(book, name)
    show("Seconds", [row | {"growth": row["1M"] / row["100,000"]} for row in rows.values()])


if __name__ == "__main__":
    run(__doc__, shapes, everything)
