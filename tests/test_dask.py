"""Dask frames on a real cluster of two worker processes give what the same rows in memory give."""

import os
from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import lpscore as lp
from lpscore import rules
from lpscore.model.design import DesignMatrix
from lpscore.relaxation import exact
from tests.planted import paired_book

pytestmark = pytest.mark.slow

SPECIAL = {"months_since_arrears": [-7, -8]}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def book():
    """Sorted, so that partitions differ: the first has no bads, and only the last has "yurt"."""
    X, y = lp.datasets.make_loans(30_000, seed=4)
    book = X.assign(bad=y, weight=np.random.default_rng(0).choice([0, 0.3, 0.5, 1], len(y)))
    book = book.iloc[np.argsort((y.index >= 3000) | (y == 1), kind="stable")].reset_index(drop=True)
    book.loc[len(book) - 400 :, "housing"] = "yurt"
    return book


def spread(frame, cuts=(0, 2000, 2000, 9000, 9001, 20_000)):
    """Uneven partitions, of which two are empty and one has a single row."""
    ends = [0, *(cut * len(frame) // 30_000 for cut in cuts), len(frame)]
    pieces = [frame[a:b] for a, b in pairwise(ends)]
    return dd.from_map(pd.DataFrame, pieces, meta=frame[:0])


def split(table, weighted=False):
    return table.drop(columns=["bad", "weight"]), table.bad, table.weight if weighted else None


def on_same_bins(book, weighted=False, **settings):
    binner = lp.OptimalBinner(special=SPECIAL).fit(*split(book, weighted))
    given = lp.OptimalBinner(given=[column.bins for column in binner.columns_.values()])
    return [
        lp.LPScorecard(binner=given, **settings).fit(*split(table, weighted))
        for table in (book, spread(book))
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("step", [None, 1, 10])
def test_the_same_bins_give_the_same_objective(client, book, step, weighted):
    here, there = on_same_bins(book, weighted, step=step)
    assert there.result_.objective == pytest.approx(here.result_.objective, rel=1e-9)
    assert there.result_.bound == pytest.approx(here.result_.bound, rel=1e-8)
    assert there.card_.history["data"] == here.card_.history["data"]
    assert step is None or there.card_ == here.card_


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": lp.Margin(bad_cost="balanced")},
        {"objective": lp.Hybrid(reward=0)},
        {"objective": lp.Divergence()},
        {"rules": [rules.span(30), rules.mean_score_gap("region", "north", "south", 0.01)]},
        {"rules": [rules.max_characteristics(4)]},
    ],
    ids=str,
)
def test_other_objectives_and_rules(book, settings):
    here, there = on_same_bins(book, step=None, **settings)
    assert there.result_.objective == pytest.approx(here.result_.objective, rel=1e-7)


@pytest.mark.usefixtures("rules_untested")
@pytest.mark.parametrize(
    "settings",
    [
        {"rules": [rules.catch_bads(0.7, 545), rules.accepted_bad_rate(0.05, 545)]},
        {"rules": [rules.approval_ratio("housing", "rent", "own", 0.8, 540)]},
        {"rules": [rules.max_characteristics(3), rules.span(6)], "scale": "fit"},
        {"objective": lp.Misclassification(bad_cost=4), "rules": [rules.max_characteristics(2)]},
    ],
    ids=str,
)
def test_searched_cards_are_as_good_and_obey(book, settings):
    here, there = on_same_bins(book[::5], **settings)
    assert there.result_.objective == pytest.approx(here.result_.objective, rel=2e-3)
    assert lp.check_rules(there.card_, settings["rules"], *split(book[::5])).holds.all()


def test_a_tiny_problem_is_proven_as_in_memory():
    frame = pd.DataFrame({"a": list("xxyyzz") * 50, "bad": [1, 1, 1, 0, 0, 0] * 50, "weight": 1})
    model = lp.LPScorecard(objective=lp.MaxError(), rules=[rules.points("a", "x") <= -5])
    here = model.fit(*split(frame)).result_
    there = model.fit(*split(spread(frame))).result_
    assert (there.status, there.objective) == (here.status, pytest.approx(here.objective))


def test_no_pass_fetches_the_rows(client, book, monkeypatch):
    monkeypatch.setattr(DesignMatrix, "fetched", None)
    assert lp.LPScorecard().fit(*split(spread(book))).result_.gap < 1e-3


def test_a_worker_lost_during_the_fit(client, book, monkeypatch):
    whole = lp.LPScorecard(step=None).fit(*split(spread(book)))
    objective, lost = exact._SmallLP.objective, []

    def lose_a_worker_first(self, x):
        if not lost:
            held = client.has_what()
            lost.append(max(held, key=lambda worker: len(held[worker])))
            psutil.Process(client.run(os.getpid)[lost[0]]).kill()
        return objective(self, x)

    monkeypatch.setattr(exact._SmallLP, "objective", lose_a_worker_first)
    again = lp.LPScorecard(step=None).fit(*split(spread(book)))
    assert lost[0] not in client.nthreads()
    assert again.card_ == whole.card_


@pytest.mark.parametrize(
    "binner",
    [
        lp.OptimalBinner(special=SPECIAL, categorical=["term_months"], merge_missing=True),
        lp.OptimalBinner(fixed={"age": [25, 35.5], "housing": [["own", "yurt"]]}, total_bins=30),
        lp.OptimalBinner(crosses=[("age", "housing")], keep={"income": [31_234]}, period="region"),
        lp.OptimalBinner(special={"enquiries": [1], "purpose": ["boat"]}, grid={"amount": 5000}),
        lp.ChiMergeBinner(),
        lp.EqualSizeBinner(),
        lp.EqualWidthBinner(),
    ],
    ids=str,
)
def test_columns_of_few_values_get_the_same_bins(book, binner):
    book = book.assign(
        serial=np.arange(len(book)),
        reference=[f"R{i}" for i in range(len(book))],
        typed=book.age.astype(str),
        single=book.utilisation.astype("float32"),
        empty=np.nan,
        same=1,
        day=book.applied_on.astype(str),
    )
    here = binner.fit(*split(book, True)).table(), binner.dropped_
    pd.testing.assert_frame_equal(binner.fit(*split(spread(book), True)).table(), here[0])
    assert binner.dropped_ == here[1]


def test_summarised_columns_have_exact_counts_whatever_the_partitions(book):
    rng = np.random.default_rng(1)
    values = np.where(rng.random(len(book)) < 0.3, 0.25, rng.normal(size=len(book)) + book.bad)
    book = book[["bad", "weight"]].assign(value=values, far=1e9 + values, whole=(values * 1e6) // 1)
    binner = lp.OptimalBinner(special={"value": [0.25]})
    best = binner.fit(*split(book)).summary().iv
    found = binner.fit(*split(spread(book))).table()
    assert binner.summary().iv.to_dict() == pytest.approx(best.to_dict(), rel=0.01)
    counted = lp.OptimalBinner(given=[c.bins for c in binner.columns_.values()]).fit(*split(book))
    pd.testing.assert_frame_equal(found, counted.table())
    shuffled = dd.from_pandas(book.sample(frac=1, random_state=0), 11, sort=False)
    pd.testing.assert_frame_equal(found, binner.fit(*split(shuffled)).table())


def test_text_past_the_limit_on_categories(monkeypatch, book):
    for module in ("sketches", "unusable"):
        monkeypatch.setattr(f"lpscore.binning.{module}.MOST_CATEGORIES", 1000)
    book = book[["bad", "weight"]].assign(
        shop=[f"s{i % 3000}" for i in range(len(book))],
        typed=book.debt_to_income.mul(7).astype(str),
    )
    book.loc[:100, "typed"] = book.typed[:101] + "1"
    here, there = (lp.OptimalBinner().fit(*split(table)) for table in (book, spread(book)))
    assert there.dropped_ == here.dropped_
    assert "more than 1,000 categories" in there.dropped_["shop"]
    pd.testing.assert_frame_equal(there.table(), here.table())
    with pytest.raises(lp.DataError, match="'shop' has more than 1,000 categories"):
        lp.OptimalBinner(categorical=["shop"]).fit(*split(spread(book)))


def test_scoring_is_lazy_and_equal(client, book, card):
    table, known = spread(book[:-400]), book[:-400]
    policy, binner = lp.Policy(card, 540), lp.OptimalBinner().fit(*split(known))
    for work in (card.score, card.points, card.probability, card.reasons, policy.decide):
        assert work(table).compute().astype(object).equals(work(known).astype(object))
    assert np.array_equal(binner.transform(table).compute(), binner.transform(known))
    with pytest.warns(lp.UnseenValueWarning, match="housing: 400"):
        card.score(spread(book)).compute()


def test_evaluate_and_stability(client, book, card):
    with pytest.warns(lp.UnseenValueWarning) as caught:
        here, there = (lp.evaluate(card, *split(table, True)) for table in (book, spread(book)))
    assert len({str(warning.message) for warning in caught}) == 1
    pd.testing.assert_frame_equal(there.summary(), here.summary())
    for scores in ("age", spread(book).age):
        assert lp.evaluate(scores, *split(spread(book))).auc == lp.evaluate("age", *split(book)).auc
    for period in (None, "applied_on", "term_months"):
        here, there = (
            lp.stability(card, old, new, None, new.weight, period=period)
            for old, new in [(book[:9000], book), (spread(book[:9000]), spread(book))]
        )
        pd.testing.assert_frame_equal(there, here)


def test_many_distinct_scores_are_counted_in_bounded_space():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"score": rng.normal(600, 40, 200_000)})
    frame["bad"] = rng.logistic(size=len(frame)) > (frame.score - 540) / 29
    table = dd.from_pandas(frame, 3)
    here, there = lp.evaluate("score", frame, frame.bad), lp.evaluate("score", table, table.bad)
    assert len(there.counts.scores) <= 1 << 16
    assert there.auc == pytest.approx(here.auc, abs=1e-6)


def test_mistakes_are_named(client, book):
    X, y, _ = split(table := spread(book))
    cases = {
        "y must be a Dask series": (X, book.bad),
        "same 7 partitions": (X, y.repartition(npartitions=2)),
        "different indexes": (X, spread(book[::-1]).bad),
        "is missing in 400 of its rows": (X, y.mask(table.housing == "yurt")),
        "only one class": (X, y * 0),
        "negative": (X, y, -table.weight),
        "all zero": (X, y, 0 * table.weight),
        "no rows": split(table[table.age < 0]),
    }
    for message, data in cases.items():
        with pytest.raises(lp.DataError, match=message):
            lp.LPScorecard().fit(*data)
    for work in (lp.LogisticScorecard().fit, lp.screen):
        with pytest.raises(lp.DataError, match="needs its rows in memory"):
            work(X, y)


def test_commands_take_a_folder_and_a_scheduler(cluster, run, book, tmp_path):
    spread(book).to_parquet(tmp_path / "book", write_index=False)
    book.to_parquet(tmp_path / "book.parquet")
    there = f"--scheduler {cluster.scheduler_address}"
    for source, name in ((f"book {there}", "there"), ("book.parquet", "here")):
        assert run(f"fit {source} --target bad --weight weight --out {name}.json")[0] == 0
        assert run(f"bin {source} --target bad --column age --out {name}.bins")[0] == 0
        assert run(f"score {name}.json {source} --out {name}.parquet --reasons 2")[0] == 0
    assert lp.Scorecard.load("there.json") == lp.Scorecard.load("here.json")
    assert lp.load_bins("there.bins") == lp.load_bins("here.bins")
    assert run(f"score here.json book {there} --out scores --reasons 2 --quiet") == (
        0,
        "Scored 30,000 rows into scores\n",
    )
    expected = pd.read_parquet("here.parquet")
    for name in ("there.parquet", "scores"):
        assert (
            pd.read_parquet(name)
            .astype(object)
            .fillna("")
            .equals(expected.astype(object).fillna(""))
        )
    assert "it exists" in run("score here.json book --out scores")[0]
    assert run(f"evaluate here.json book --target bad {there}") == run(
        "evaluate here.json book.parquet --target bad"
    )
    assert run("monitor here.json book book --out page.html")[0] == 0
    (tmp_path / "none").mkdir()
    assert "no .parquet files" in run("fit none --target bad --out c.json")[0]


def test_a_folder_whose_files_differ(run, book, tmp_path):
    book = book.drop(columns="weight")[27_000:].reset_index(drop=True)
    first, second = book[:1500].assign(housing=np.nan), book[1500:].astype({"purpose": "category"})
    files = {
        "region=north": first.drop(columns=["enquiries", "region"]),
        "region=__HIVE_DEFAULT_PARTITION__": second.drop(columns="region").assign(
            age=second.age.where(second.age % 7 > 0)
        ),
    }
    for (name, frame), spelt in zip(files.items(), (str, str.upper), strict=True):
        (tmp_path / "book" / name).mkdir(parents=True)
        frame.rename(columns=spelt).to_parquet(tmp_path / "book" / name / "part.parquet")
    (tmp_path / "book" / "_SUCCESS").touch()
    pieces = [own.assign(region=r) for own, r in zip(files.values(), ("north", None), strict=True)]
    whole = pd.concat(pieces[::-1], ignore_index=True)
    status, printed = run("fit book --target bad --out card.json")
    assert (status, "lacks 'ENQUIRIES'" in printed) == (0, True)
    expected = lp.LPScorecard().fit(whole.drop(columns="bad"), whole.bad).card_.score(whole)
    for out in ("scores", "scores.parquet"):
        assert run(f"score card.json book --out {out}")[0] == 0
        assert (pd.read_parquet(out).score - expected).abs().max() <= 2


def test_partitions_whose_types_differ(book):
    book = book[["bad", "weight", "housing"]].assign(
        account=np.random.default_rng(0).permutation(9_000_000)[: len(book)]
    )
    pieces = [book[:5000].assign(housing=np.nan), book[5000:]]
    table = dd.from_map(pd.DataFrame, pieces, meta=pieces[0][:0], enforce_metadata=False)
    here, there = (lp.OptimalBinner().fit(*split(own)) for own in (pd.concat(pieces), table))
    pd.testing.assert_frame_equal(there.table(), here.table())
    assert list(there.dropped_) == ["account"]


def test_lazy_results_are_settled_and_can_be_saved(book, card, tmp_path):
    X, y, _ = split(spread(book[:9000]))
    binner = lp.OptimalBinner().fit(X, y)
    lazy, expected = binner.transform(X), binner.transform(book[:9000])
    binner.fit(X, 1 - y)
    assert np.array_equal(lazy.compute(), expected)
    assert lp.IVSelector(low=50).fit(X, y).transform(X).columns.empty
    for at, work in enumerate((lp.Policy(card, 540).decide, card.reasons)):
        work(X).to_parquet(tmp_path / str(at))
        assert len(pd.read_parquet(tmp_path / str(at))) == 9000
    flat = lp.Scorecard(500, [])
    assert (flat.score(X).sum().compute(), lp.evaluate(flat, X, y).auc) == (500 * 9000, 0.5)
    with pytest.raises(lp.DataError, match="sample_weight must be a Dask series"):
        binner.fit(X, y, "weight")


def test_the_same_lines_and_ratios_are_found(client):
    X, y = paired_book(30_000)
    binner = lp.OptimalBinner(derived={"left": ("income", "-", "debt")})
    here, there = (
        lp.LPScorecard(binner=binner, interactions=2, ratios=1).fit(own, outcome).card_
        for own, outcome in ((X, y), (spread(X), spread(y.to_frame("bad")).bad))
    )
    assert there.names[-2:] == here.names[-2:]
    assert there.names[-2] == "debt / income"
    assert np.corrcoef(there.score(spread(X)).compute(), here.score(X))[0, 1] > 0.995
