import dataclasses
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lpscore as lp
from lpscore import MISSING, Characteristic, Scorecard

SAVED = Path(__file__).parents[1] / "cards"


def alone(characteristic, values, **frame):
    return Scorecard(0, [characteristic]).score(pd.DataFrame({"x": values}, **frame)).tolist()


def test_a_card_typed_by_hand():
    card = Scorecard(
        4,
        [
            Characteristic.numeric("born", [1933, 1949, 1955, 1964], [13.5, -15.5, -44, 10, 0]),
            Characteristic.numeric("children", [1, 2, 3], [69, 66, 74, 0]),
            Characteristic.categorical(
                "job", {("B", "Y"): 27, ("Z", MISSING): -16, ("P", "E", "L"): 17}
            ),
        ],
    )
    people = {"born": [1948, 1923], "children": [2, 4], "job": ["B", None]}
    assert card.score(people).tolist() == [89.5, 1.5]
    assert "Z or missing" in repr(card)
    with pytest.raises(lp.DataError, match="no scale"):
        card.probability(people)
    with pytest.raises(dataclasses.FrozenInstanceError):
        card.base = 5


def test_the_worked_scale():
    scale = lp.Scale(600, 50, 20)
    assert (scale.factor, scale.offset) == pytest.approx((28.8539, 487.1229), abs=1e-4)
    assert scale.probability(620) == pytest.approx(1 / 101)


def test_edges_infinities_and_special_codes():
    c = Characteristic.numeric(
        "x", [0.251, 0.255, 0.7], [1, 2, 3, 4], special={-1: 5, -9: 6}, missing=7
    )
    values = [-np.inf, 0.2509, 0.251, 0.255, 0.7, np.inf, -1, -9, np.nan]
    expected = [1, 1, 2, 3, 4, 4, 5, 6, 7]
    assert (
        alone(c, values)
        == alone(c, values, dtype=np.float32)
        == alone(c, list(map(str, values)))
        == expected
    )
    with pytest.raises(lp.DataError, match=r"'x' must hold numbers.*'high'"):
        alone(c, ["1", "high"])


def test_a_category_under_any_spelling():
    c = Characteristic.categorical(
        "x", {"12": 1, "007": 2, False: 3, "Rent": 4, "NA": 5, MISSING: 6}
    )
    values, expected = (
        [12, 12.0, " 12.0", 7, "007", "False", False, " RENT ", "NA", None, ""],
        [1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 6],
    )
    assert alone(c, values) == [alone(c, [value])[0] for value in values] == expected


def test_unseen_values_are_counted_in_one_warning():
    card = Scorecard(
        0,
        [
            Characteristic.categorical("a", {"x": 5, MISSING: -9}),
            Characteristic.numeric("b", [0], [-1, 1], unseen=-3),
        ],
    )
    rows = {"a": ["new", "other", None], "b": [np.nan, 1, 1]}
    with pytest.warns(lp.UnseenValueWarning, match="a: 2 at 0 points; b: 1 at -3") as caught:
        assert card.score(rows).tolist() == [-3, 1, -8]
    assert len(caught) == 1
    with pytest.raises(lp.DataError, match="'new'"):
        alone(Characteristic.categorical("x", {"old": 1}, unseen=None), ["new"])


def test_the_printed_table_is_the_model(card, loans):
    X = loans[0]
    assert card.score(X).equals((card.points(X).sum(axis=1) + int(card.base)).rename("score"))
    for row in card.table().query("characteristic == 'utilisation'").itertuples():
        low, high = map(float, row.attribute.strip("[)").split(","))
        inside = (X.utilisation >= low) & (X.utilisation < high)
        assert inside.sum() == row.count
        assert (card.points(X).utilisation[inside] == row.points).all()


def test_columns_are_found_by_name(card, loans):
    X = loans[0]
    assert card.score(X[card.columns[::-1]].rename(columns=str.upper).assign(extra=1)).equals(
        card.score(X)
    )
    with pytest.raises(lp.DataError, match="no column 'age'"):
        card.score(X.drop(columns="age"))


def test_names_stay_text_in_a_notebook():
    page = Scorecard(0, [Characteristic.categorical("<b>", {"<script>": 1})])._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<b>" not in page


def test_saving_and_pickling(card, tmp_path):
    card.save(tmp_path / "card.json")
    assert Scorecard.load(tmp_path / "card.json") == pickle.loads(pickle.dumps(card)) == card


def test_a_version_1_file_still_scores_the_same():
    card = Scorecard.load(SAVED / "version_1.json")
    rows = {"age": [24, 25, -1, None], "housing": ["own", "rent", None, "refused"]}
    assert card.score(rows).tolist() == [500 - 12 + 9, 500 + 4 - 5, 500 - 30 - 5, 500 - 2 - 20]
    assert card.scale == lp.Scale(600, 50, 20)


def test_version_1_still_reads_true_as_1(tmp_path):
    Scorecard.load(SAVED / "version_1.json").save(tmp_path / "card.json")
    for card in map(Scorecard.load, (SAVED / "version_1.json", tmp_path / "card.json")):
        assert card.score_one({"age": True, "housing": "own"}) == 500 - 12 + 9


@pytest.mark.filterwarnings("ignore::lpscore.UnseenValueWarning")
def test_a_version_2_file_still_scores_the_same():
    card = Scorecard.load(SAVED / "version_2.json")
    terms = ["23,5 months", "no hit", 121, True]
    rows = {"term": terms, "owner": [True, 0, 1, False], "job": ["Clerk", "diver", None, "diver"]}
    assert card.score(rows).tolist() == [
        500 + 6 + 3 + 8,
        500 - 15 - 3 - 2,
        500 - 1 + 3,
        500 - 1 - 3 - 2,
    ]
    assert (card.file.encoding, card.file.separator) == ("cp1252", ";")


def test_a_version_3_file_still_scores_the_same():
    card = Scorecard.load(SAVED / "version_3.json")
    rows = {
        "months": [3, -7, -9, "no hit", -8],
        "job": ["clerk", "none", "Refused", *["clerk"] * 2],
    }
    assert (card.score(rows) - 500).tolist() == [-20 + 4, 10 - 6, -5 - 6, -5 + 4, 2 + 4]


def test_saved_bins_of_version_1_still_load():
    (bins,) = lp.load_bins(SAVED / "bins_version_1.json")
    assert bins.assign(pd.DataFrame({"age": [24, 25, -1, None]})).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 99', "version 99"),
        ('"base": 500', '"base": "500"', "'base' .* must be a number"),
        ('"base": 500', '"base": NaN', "'base'"),
        ('"base": 500', '"bse": 500', "Did you mean 'base'"),
        ('"from": 25', '"from": 26', "attribute 2 of 'age' leaves a gap"),
        ('["own"]', '["rent"]', "'rent' more than once"),
        ('"pdo": 20', '"pdo": 0', "pdo"),
        ("\n}", "", "cut short"),
        ('"pdo": 20', '"pdoo": 20', "'scale' in the card has .* Did you mean 'pdo'"),
        ('"type": "numeric"', '"tpye": "numeric"', "characteristic 1 lacks 'type'.* 'tpye'"),
        ('"type": "numeric"', '"type": "numerc"', "'age' .* Did you mean 'numeric'"),
        ('"points": 4', '"pionts": 4', "entry 2 of 'attributes' in 'age' .* mean 'points'"),
        ('"points": 4', '"points": "4"', "'points' in entry 2 .* must be a number; got '4'"),
        ('"points": 4', '"points": null', "attribute 2 of 'age' lacks 'points'"),
        ('"special": -1', '"special": null', "entry 3 .* must hold values"),
        ('"below": 25', '"below": null', "attribute 1 of 'age' leaves a gap"),
        ('["own"]', '["\\ud800"]', "entry 1 of 'categories' .* must be text"),
        ('"base": 500', f'"base": {10**400}', "'base'"),
        ('"base": 500', '"base": 500, "x` - at `$.y": 1', "unknown field"),
    ],
)
def test_faulty_files_name_the_fault(tmp_path, old, new, message):
    (tmp_path / "card.json").write_text((SAVED / "version_1.json").read_text().replace(old, new))
    with pytest.raises(lp.DataError, match=f"card.json.*{message}"):
        Scorecard.load(tmp_path / "card.json")


def test_attributes_may_be_listed_in_any_order(tmp_path):
    document = json.loads((SAVED / "version_1.json").read_text())
    low, high, special, missing = document["characteristics"][0]["attributes"]
    document["characteristics"][0]["attributes"] = [missing, low, special, high]
    (tmp_path / "card.json").write_text(json.dumps(document))
    assert Scorecard.load(tmp_path / "card.json") == Scorecard.load(SAVED / "version_1.json")


def test_saved_bins_may_have_no_points(tmp_path):
    text = (SAVED / "bins_version_1.json").read_text()
    (tmp_path / "bins.json").write_text(text.replace('"special": -1', '"special": -1, "points": 0'))
    with pytest.raises(lp.DataError, match=r"bins.json: 'age'.* no points"):
        lp.load_bins(tmp_path / "bins.json")


def test_an_interrupted_write_leaves_the_old_file(card, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    path = tmp_path / "card.json"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        card.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_scoring_imports_no_solver():
    script = (
        "import sys, lpscore as lp;"
        "lp.Scorecard.load(sys.argv[1]).probability({'age': [30], 'housing': ['own']});"
        "print(*{'sklearn', 'scipy', 'highspy', 'pulp', 'cvxpy'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", script, SAVED / "version_1.json"]) == b""
