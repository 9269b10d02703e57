"""Damage each kind of file at random. Only lpscore's own errors may come out.

python benchmarks/fuzz.py cards|configs|policies|projects|edits SECONDS [SEED].
It runs under a cap of 4 GB, on Unix.
"""

import copy
import datetime
import json
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import lpscore as lp
from lpscore.workbench.draft import Draft, Edit
from lpscore.workbench.journal import Journal, Step

FIXTURES = Path(__file__).parents[1] / "tests" / "cards"
NUMBERS = [0, 1, -1, 2, 0.5, 30, 1e-320, 1e6, 1e12, 1e16, 2**63, 1e307, -1e307, 10**400]
ODD = [
    *NUMBERS,
    *map(float, ("nan", "inf")),
    *(None, True, False, "", " ", "age", "rent", "007", "1e9", "\0", "\ud800", "é" * 999, "'\"\\"),
    *([], [[]], [0], [[9, 9]], ["age", "age"], {}, {"a": 1}, {"missing": True}),
]
CONFIG = {
    "step": 5,
    "penalty": 1,
    "interactions": 1,
    "pairs": ["age", "income", ["amount", "housing"]],
    "unseen": "worst",
    "weights": "frequency",
    "solver": "highs",
    "bad_label": 1,
    "scale": {"points": 600, "good_odds": 50, "pdo": 20},
    "binner": {
        "max_bins": {"age": 4},
        "trend": "monotone",
        "min_share": 0.05,
        "candidates": 10,
        "grid": {"income": 1000},
        "special": {"enquiries": [0]},
        "fixed": {"amount": [5000, 9000]},
        "keep": {"income": [30_000]},
        "order": {"housing": ["with parents", "rent", "mortgage", "own"]},
        "categorical": ["term_months"],
        "numeric": ["income"],
        "valid": {"age": [18, 110]},
        "crosses": [["age", "housing"]],
        "derived": {"burden": ["amount", "/", "income"]},
    },
}
OBJECTIVES = [
    {"type": "ladder", "spacing": 0.3, "bad_cost": 2},
    {"type": "margin", "bad_below": 80, "good_above": 100, "bad_cost": "balanced"},
    {"type": "hybrid", "cutoff": 100, "separation": 20, "reward": 0.1},
    {"type": "divergence"},
]
GROUPS = {"column": "housing", "first": "rent", "second": "own"}
RULES = [
    {"rule": "increasing", "column": "age", "name": "older"},
    {"rule": "convex", "column": "income"},
    {"rule": "order", "column": "housing", "values": ["rent", "own"], "gap": 5},
    {"rule": "min_gap", "column": "age", "gap": 5},
    {"rule": "span", "limit": 50},
    {"rule": "points_range", "low": -20, "high": 20},
    {"rule": "score_range", "low": 0, "high": 900},
    {"rule": "max_share", "share": 0.6},
    {"rule": "max_characteristics", "limit": 3},
    {"rule": "max_attributes", "limit": 3, "column": "age"},
    {"rule": "at_least", "limit": 1, "columns": ["age", "income"]},
    {"rule": "forbid", "columns": ["age"]},
    {"rule": "needs", "column": "age", "other": "income"},
    {"rule": "budget", "costs": {"age": 1, "income": 2}, "limit": 2},
    {"rule": "reference", "column": "housing", "value": "own"},
    {"rule": "approve", "share": 0.5, "cutoff": 90},
    {"rule": "mean_score_gap", **GROUPS, "limit": 30},
    {"rule": "near", "card": "sound.json", "limit": 50},
    {"rule": "linear", "terms": [{"column": "age", "value": 30, "times": 2}], "at_most": 0},
]
PROJECT = {
    "step": 5,
    "data": {"file": "book.csv", "target": "bad", "bad": 1, "good": [0], "drop": ["amount"]},
    "exclusions": [{"name": "large", "column": "amount", "comparison": ">", "value": 30_000}],
    "split": {"date": "month", "out_of_time_from": 202410, "since": 202402, "hold_out": 0.2},
    "reasons": {"income": ["I", "Low"], "enquiries": {"wording": "Many"}},
    "grades": {"grades": 3, "significance": 0.5},
    "policy": {
        "decline_below": {"approval_rate": 0.8},
        "accept_from": 580,
        "reasons": 2,
        "knock_outs": [{"name": "k", "column": "housing", "comparison": "in", "value": ["rent"]}],
    },
    "fairness": {"groups": ["term_months"], "bands": {"age": [30]}},
    "output": {"title": "T", "exports": ["sql", "python"], "dialect": "sqlite", "prefix": "n_"},
}


def places(node):
    pairs = (
        node.items() if isinstance(node, dict) else enumerate(node) if type(node) is list else ()
    )
    for key, child in pairs:
        yield node, key
        yield from places(child)


def damaged(document, rng):
    document = copy.deepcopy(document)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        if not (every := list(places(document))):
            break
        holder, key = rng.choice(every)
        donor, name = rng.choice(every)
        value = rng.choice([rng.choice(ODD), rng.choice(NUMBERS), donor[name], [holder[key]]])
        if (way := rng.random()) < 0.15:
            del holder[key]
        elif way < 0.3 and type(holder) is list:
            holder.insert(key, copy.deepcopy(rng.choice(holder)))
        else:
            holder[str(name) if way < 0.3 else key] = copy.deepcopy(value)
    return document


def spliced(text, rng):
    content = text.encode(errors="surrogatepass")
    if rng.random() < 0.15:
        at = rng.randrange(len(content))
        piece = rng.choice([rng.randbytes(2), content[at - 9 : at], b"[" * 2000, b".a" * 5000, b""])
        content = content[:at] + piece + content[at + rng.choice([0, 1, 9, 10**6]) :]
    return content


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    if value is None:
        return str(datetime.date(1979, 5, 27))
    return repr(value) if isinstance(value, float) else json.dumps(value)


def write_damaged_json(path, document, rng):
    path.write_bytes(spliced(json.dumps(damaged(document, rng)), rng))


def write_damaged_toml(path, document, rng):
    lines = (f"{json.dumps(name)} = {toml(v)}\n" for name, v in damaged(document, rng).items())
    path.write_bytes(spliced("".join(lines), rng))


def try_card(path, sound, X, y, rng):
    document = rng.choice(sound)
    write_damaged_json(path, document, rng)
    if "bins" in document:
        bins = lp.load_bins(path)
        yield
        lp.OptimalBinner(given=bins).fit(X, y).table()
        return
    card = lp.Scorecard.load(path)
    yield
    rows = card.test_rows()
    repr(card), card.reasons(rows), card.to_python(), card.to_sql("t")
    assert card.score(rows).abs().lt(float("inf")).all()
    card.save(path.with_suffix(".again"))
    assert lp.Scorecard.load(path.with_suffix(".again")) == card


def try_config(path, sound, X, y, rng):
    document = CONFIG | {"objective": rng.choice(OBJECTIVES), "rules": rng.sample(RULES, 2)}
    write_damaged_toml(path, document, rng)
    model = lp.load_config(path)
    yield
    model.fit(X, y)


def try_policy(path, sound, X, y, rng):
    write_damaged_json(path, json.loads((FIXTURES / "policy_version_1.json").read_text()), rng)
    policy = lp.Policy.load(path)
    yield
    repr(policy), policy.decide(policy.test_rows()), policy.to_python(), policy.to_sql("t")


def try_project(path, sound, X, y, rng):
    X.assign(bad=y, month=202401 + X.index % 12).to_csv(path.with_name("book.csv"), index=False)
    shutil.rmtree(path.with_name("output"), ignore_errors=True)
    write_damaged_toml(path, PROJECT, rng)
    project = lp.load_project(path)
    yield
    project.run()


def try_edits(path, sound, X, y, rng):
    write_damaged_json(path, json.loads((FIXTURES / "edits_version_1.json").read_text()), rng)
    journal = Journal(Step(Edit("", []), Draft.of(lp.LPScorecard(), list(X))), path)
    yield
    journal.current.draft.model().fit(X.assign(months_since_arrears=X.index % 20 - 8), y)


ATTEMPTS = {
    "cards": try_card,
    "configs": try_config,
    "policies": try_policy,
    "projects": try_project,
    "edits": try_edits,
}


def is_ours(error, has_loaded):
    """A loader raises DataError. Later, any ValueError must come from a raise of lpscore's."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    raised = "lpscore" in Path(last.filename).parts and last.line.startswith("raise")
    return isinstance(error, ValueError if has_loaded else lp.DataError) and raised


def sound_documents(folder, X, y):
    binner = lp.OptimalBinner(special={"enquiries": [0]}, crosses=[("age", "housing")], max_bins=3)
    model = lp.LPScorecard(binner=binner, rules=[lp.rules.span(50)], penalty=0.1)
    model.fit(X, y).card_.with_reasons({"income": ("I", "Low")}).save(folder / "sound.json")
    lp.fit_segments(model.set_params(binner=None, step=20), X, y, ("age", [35])).save(
        folder / "s.json"
    )
    text = X.assign(age=X.age.map("{} years".format).mask(X.age > 60, "No Hit"))
    text["housing"] = X.housing.mask(X.index < 2, "boat")
    newer = lp.OptimalBinner(special={"age": ["No Hit"]}, valid={"age": (18, 110)}, max_bins=3)
    lp.LPScorecard(binner=newer).fit(text, y).card_.save(folder / "text.json")
    lp.BinEditor(X, y, binner=binner).save(folder / "bins.json")
    shutil.copy(FIXTURES / "version_5.json", folder)
    return [json.loads(path.read_text()) for path in sorted(folder.iterdir())]


def too_slow(*_):
    raise RuntimeError("One case took 20 seconds.")


def main(kind, seconds, seed=0):
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    signal.signal(signal.SIGALRM, too_slow)
    X, y = lp.datasets.make_loans(600)
    X = X[["age", "income", "housing", "amount", "term_months", "enquiries"]]
    attempt, rng = ATTEMPTS[kind], random.Random(int(seed))
    counts, faults, end = Counter(), set(), time.monotonic() + float(seconds)
    with tempfile.TemporaryDirectory() as name:
        sound, path = sound_documents(Path(name), X, y), Path(name) / "damaged"
        while time.monotonic() < end:
            has_loaded = False
            signal.alarm(20)
            try:
                for _ in attempt(path, sound, X, y, rng):
                    has_loaded = True
                counts["used"] += 1
            except Exception as error:
                if is_ours(error, has_loaded):
                    counts["refused on use" if has_loaded else "refused on loading"] += 1
                    continue
                counts["faults on use" if has_loaded else "faults on loading"] += 1
                if (trace := "".join(traceback.format_tb(error.__traceback__)[-4:])) not in faults:
                    faults.add(trace)
                    print(trace, repr(error)[:200], path.read_bytes()[:3000], sep="\n", flush=True)
        signal.alarm(0)
    print(dict(counts))
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
