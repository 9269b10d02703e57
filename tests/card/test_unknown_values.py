"""Unknown values get nobody accepted, and rare ones are on no card."""

import re
import zipfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import lpscore as lp
from lpscore import Characteristic

pytestmark = pytest.mark.filterwarnings("ignore::lpscore.UnseenValueWarning")
CARD = lp.Scorecard(
    540,
    [
        Characteristic.categorical("judgment", {True: -35, False: 2}, unseen=-1),
        Characteristic.numeric(
            "age", [30], [-20, 10], special={-1: -5}, valid=(18, 110), unseen=-9
        ),
    ],
)


@pytest.mark.parametrize(
    ("row", "unseen"),
    [
        ({"judgment": "Y", "age": 40}, "judgment"),
        ({"judgment": None, "age": None}, "judgment; age"),
        *[({"judgment": False, "age": age}, "age") for age in (17.9, 111, np.inf, True, "false")],
    ],
)
def test_such_a_row_is_marked_and_referred_and_no_reason(row, unseen):
    rows = pd.DataFrame(
        [{"judgment": False, "age": age} for age in (18, 110, -1)] + [row], dtype=object
    )
    policy = lp.Policy(CARD, decline_below=500)
    decided = policy.decide(rows)
    assert decided.decision.tolist() == ["accept"] * 3 + ["refer"]
    assert decided.unseen.tolist() == CARD.unseen(rows).tolist() == ["", "", "", unseen]
    assert policy.decide_one(row) == decided.iloc[-1].to_dict()
    assert CARD.reasons(rows, against="best").iloc[-1].isna().all()
    assert lp.Policy(CARD, decline_below=900).decide_one(row)["decision"] == "refer"


def test_a_knock_out_still_declines():
    policy = lp.Policy(CARD, 500, knock_outs=[lp.KnockOut("minor", "age", "<", 18)])
    assert policy.decide_one({"judgment": "Y", "age": 17})["decided_by"] == "minor"


def test_true_is_one_only_in_a_flag(loans):
    X, y = loans[0].astype({"court_judgment": int}), loans[1]
    card = lp.LPScorecard().fit(X, y).card_
    assert card.score(loans[0]).equals(card.score(X))
    mixed = X[:4].assign(enquiries=pd.Series([1, True, False, 0], dtype=object))
    assert card.unseen(mixed).tolist() == ["", "enquiries", "enquiries", ""]


def test_a_recoded_column_stops_a_batch(run, card, loans):
    X, y = loans
    recoded = X.assign(court_judgment=X.court_judgment.map({True: "Y", False: "N"}))
    calls = (
        card.score,
        card.reasons,
        lp.Policy(card, 500).decide,
        lambda own: lp.evaluate(card, own, y),
    )
    for call in calls:
        with pytest.raises(lp.DataError, match=r"'court_judgment'.*4,000 of 4,000.*allow_unseen"):
            call(recoded)
        with lp.allow_unseen():
            call(recoded)
    with lp.allow_unseen():
        lazy = card.score(dd.from_pandas(recoded, 2))
    assert len(lazy.compute()) == 4000
    assert lp.stability(card, X, recoded).alert["court_judgment"]
    card.save("card.json")
    recoded.to_csv("a.csv", index=False)
    assert "--allow-unseen" in run("score card.json a.csv --out b.csv")[0]
    assert not Path("b.csv").exists()
    assert run("score card.json a.csv --allow-unseen --out b.csv")[0] == 0
    assert (pd.read_csv("b.csv").unseen == "court_judgment").all()


def test_valid_rows_are_fitted_and_others_never_seen(run, loans):
    X, y = loans
    wrong = X.assign(age=X.age.mask(X.index < 50, 999).mask(X.index > 3900, -1))
    binner = lp.OptimalBinner(valid={"age": (18, 110)}, special={"age": [-1]})
    with pytest.warns(UserWarning, match="50 rows have a value outside"):
        card = lp.LPScorecard(binner=binner).fit(wrong, y).card_
    assert card == lp.LPScorecard(binner=binner).fit(wrong[50:], y[50:]).card_
    assert (card.unseen(wrong) == "age").tolist() == (X.index < 50).tolist()
    assert re.match(r"\[18, .*110\] special -1", " ".join(card["age"].bins.labels()))
    with pytest.warns(UserWarning, match="outside"):
        assert lp.check_rules(card, [lp.rules.span(500)], wrong, y).holds.all()
    with pytest.warns(UserWarning, match="50 rows"):
        spread = binner.fit(dd.from_pandas(wrong, 3), dd.from_pandas(y, 3))
    assert spread["age"].counts.sum() == 3950
    wrong.assign(bad=y).to_csv("a.csv", index=False)
    assert run("fit a.csv --target bad --valid age=18,110 --special age=-1 --out c.json")[0] == 0
    assert lp.Scorecard.load("c.json") == card


@pytest.fixture(scope="module")
def book():
    rng, numbers = np.random.default_rng(0), np.arange(3000).astype(str)
    x = rng.normal(size=3000)
    y = pd.Series(rng.logistic(size=3000) < -1.2 - x)
    common = np.where(rng.random(3000) < 0.3 + 0.4 * y, "agency", "hospital")
    twice = np.char.add("secret ", (np.arange(3000) // 2).astype(str))
    columns = {
        "x": x,
        "employer": np.where(rng.random(3000) < 0.3, twice, common),
        "guarantor": pd.Series(np.char.add("secret", numbers)).where(
            rng.random(3000) < 0.45 - 0.3 * y
        ),
        "email": np.char.add(numbers, "@secret.example"),
    }
    return pd.DataFrame(columns), y


def with_binner(**settings):
    return lambda X, y: lp.LPScorecard(binner=lp.OptimalBinner(**settings)).fit(X, y).card_


FITS = {
    "default": with_binner(),
    "named": with_binner(categorical=["email"]),
    "fixed": with_binner(fixed={"employer": [["agency"]]}),
    "given": with_binner(given=[Characteristic.categorical("employer", {"agency": 0}).bins]),
    "crossed": with_binner(crosses=[("x", "employer")]),
    "weighted": lambda X, y: lp.LPScorecard().fit(X, y, np.where(y, 30, 500)).card_,
    "ordered": lambda X, y: (
        lp.LPScorecard(rules=[lp.rules.order("employer", ["agency", "hospital"])]).fit(X, y).card_
    ),
    "logistic": lambda X, y: lp.LogisticScorecard(binner=lp.ChiMergeBinner()).fit(X, y).card_,
    "rejects": lambda X, y: lp.infer_rejects(lp.LPScorecard(), X[:999], y[:999], X[999:]).card,
    "survival": lambda X, y: lp.fit_survival(X, np.full(3000, 12), y),
    "segments": lambda X, y: lp.fit_segments(lp.LPScorecard(), X, y, ("employer", [["agency"]])),
    "dask": lambda X, y: lp.LPScorecard().fit(dd.from_pandas(X, 3), dd.from_pandas(y, 3)).card_,
}


@pytest.mark.parametrize("kind", FITS)
def test_no_rare_value_is_on_the_card(book, kind, tmp_path):
    card = FITS[kind](*book)
    card.save(tmp_path / "card.json")
    assert "any other" in repr(card)
    assert "secret" not in (tmp_path / "card.json").read_text()
    assert lp.Scorecard.load(tmp_path / "card.json") == card
    assert not card.unseen(book[0].assign(**{"period on book": 1})).any()


def test_nor_in_any_output(run, book):
    book[0].assign(bad=book[1]).to_csv("a.csv", index=False)
    lines = ["fit a.csv --target bad --out c.json", "bin a.csv --target bad --out b.json"]
    lines += [
        "report c.json a.csv --target bad --out r.html",
        "monitor c.json a.csv a.csv --out m.html",
    ]
    lines += [f"export c.json --out c.{suffix}" for suffix in ("sql", "pmml", "py", "csv", "xlsx")]
    for line in lines:
        status, printed = run(line)
        written = Path(line.split()[-1]).read_bytes()
        if line.endswith("xlsx"):
            with zipfile.ZipFile("c.xlsx") as archive:
                written = archive.read("xl/sharedStrings.xml")
        assert (status, "secret" in printed, b"secret" in written) == (0, False, False), line


def test_an_unknown_value_is_one_more_rare_one(book):
    X, y = book
    card = lp.LPScorecard().fit(X, y).card_
    rare = X[X.employer.str.startswith("secret")]
    assert card.score(rare.assign(employer="new")[:9]).equals(card.score(rare[:9]))
    assert not card.unseen(rare.assign(employer="new")).any()
    with pytest.raises(lp.DataError, match=r"'employer'.*against 29% in training"):
        card.score(X.assign(employer=X.employer.str[:1]))
    assert 77 in card.with_points("employer", lp.OTHER, 77)["employer"].points
    with pytest.raises(lp.DataError, match="Did you mean 'agency'"):
        card.with_points("employer", "agancy", 77)


def test_one_stray_training_value_does_not_open_the_door(loans, tmp_path):
    X, y = loans[0].assign(housing=loans[0].housing.mask(loans[0].index == 0, "boat")), loans[1]
    lp.LPScorecard().fit(X, y).card_.save(tmp_path / "card.json")
    card, mistyped = lp.Scorecard.load(tmp_path / "card.json"), X[:9].assign(housing="rnet")
    assert not card.unseen(X).any()
    assert set(lp.Policy(card, 0).decide(mistyped).decision) == {"refer"}
    assert lp.Policy(card, 0).decide_one(mistyped.iloc[0].to_dict())["decision"] == "refer"
    assert "housing" not in card.reasons(mistyped, 20, against="best").to_numpy()
    with pytest.raises(lp.DataError, match="coding"):
        card.score(X.replace({"housing": {"own": "owner"}}))
    split = lp.find_segments(lp.LPScorecard(), X, y, candidates=["housing"], from_data=0, cv=2)
    assert "boat" not in split.to_string()


def test_one_regions_rare_areas_are_not_a_change_of_coding():
    rng = np.random.default_rng(0)
    areas = np.append(rng.integers(0, 40, 5000), 100 + np.arange(300) // 3)
    X, y = pd.DataFrame({"area": [f"A{n}" for n in areas]}), rng.random(5300) < 0.1 + areas % 2 / 4
    card = lp.LPScorecard().fit(X, y).card_
    assert card.score(X[5000:]).nunique() == 1
    with pytest.raises(lp.DataError, match="coding"):
        card.score(X.assign(area=areas))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_split_keeps_its_columns_valid_range(loans):
    model = lp.LPScorecard(binner=lp.OptimalBinner(valid={"age": (18, 110)}))
    card, row = lp.fit_segments(model, *loans, ("age", [35])), loans[0][:1].assign(age=5)
    assert card.unseen(row)[0].startswith("age")
    assert "age" not in card.reasons(row, 30).to_numpy()


def test_a_rule_may_name_a_rare_value_but_not_misspell_one(book):
    X, y = book
    name = X.employer[X.employer.str.startswith("secret")].iloc[0]
    points = lp.rules.points
    listed = [points("employer", name) == -40, points("employer", lp.OTHER) >= 3]
    card = lp.LPScorecard(rules=listed).fit(X, y).card_
    assert card.points(X[X.employer == name]).employer.iloc[0] == -40
    with pytest.raises(lp.DataError, match="Did you mean 'agency'"):
        lp.LPScorecard(rules=[points("employer", "agancy") <= 0]).fit(X, y)


def test_characteristics_that_share_a_code_are_one_reason():
    steps = {"x": 11, "y": 12, "z": 20}
    card = lp.Scorecard(0, [Characteristic.numeric(n, [1], [0, p]) for n, p in steps.items()])
    card = card.with_reasons({"x": ("R1", "loans"), "y": ("R1", "cards"), "z": ("R2", "age")})
    rows = pd.DataFrame({"x": [0, 0, 1], "y": [0, 1, 1], "z": 0})
    given = [
        card.reasons(rows, 3, against="best", codes=own).astype(object).fillna("")
        for own in (True, False)
    ]
    assert given[0].to_numpy().tolist() == [["R1", "R2", ""], ["R2", "R1", ""], ["R2", "", ""]]
    assert given[1].to_numpy()[:2, :2].tolist() == [["cards", "age"], ["age", "loans"]]
