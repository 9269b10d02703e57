"""A kind of characteristic that lpscore does not know is one class, and works everywhere."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
import pytest

import lpscore as lp
from lpscore import MISSING, Characteristic
from lpscore.card.column_bins import ColumnBins
from lpscore.card.crossed import CombinedBins
from lpscore.card.saved import SavedBins
from tests import engines

pytestmark = pytest.mark.filterwarnings("ignore::lpscore.UnseenValueWarning")


@dataclass(frozen=True, kw_only=True)
class LineBins(CombinedBins):
    """The rows that are in the `chosen` attribute of every column, and all other rows."""

    kind = "test line"

    class Saved(SavedBins, kw_only=True):
        chosen: tuple[int, ...]

    columns: tuple[ColumnBins, ...]
    chosen: tuple[int, ...]

    @property
    def parts(self):
        return self.columns

    @property
    def regular(self):
        return 2

    @cached_property
    def grid(self):
        grid = np.full([part.size + 1 for part in self.parts], self.size)
        grid[tuple(slice(part.size) for part in self.parts)] = 1
        grid[self.chosen] = 0
        return grid

    def _regular_labels(self):
        pairs = zip(self.parts, self.chosen, strict=True)
        return [" and ".join(f"{p.name} {p.labels()[code]}" for p, code in pairs), "otherwise"]

    def to_saved(self):
        return {"chosen": self.chosen}, []

    @classmethod
    def from_saved(cls, saved, *parts):
        return cls(name=saved.name, columns=parts, chosen=saved.chosen)


def cut(name, edge, **options):
    return Characteristic.numeric(name, [edge], [0, 0], **options).bins


def line(name, points, *conditions):
    columns, chosen = zip(*conditions, strict=True)
    return Characteristic(LineBins(name=name, columns=columns, chosen=chosen), (points, 0), -0.5)


@pytest.fixture
def card():
    housing = Characteristic.categorical("housing", {"rent": 1, ("own", MISSING): 2})
    used, years = cut("used", 0.8, missing=0), cut("years", 2, special={-1: 0, "No Hit": 0})
    lines = [
        line("one", 10, (years, 2)),
        line("two", -100, (used, 1), (years, 0)),
        line("three", 1000, (housing.bins, 0), (used, 0), (years, 1)),
        line("between", 10_000, (cut("age", 25), 1), (cut("age", 40), 0)),
    ]
    with lp.allow_unseen():
        yield lp.Scorecard(0, [housing, *lines])


def test_it_scores_and_prints(card):
    rows = {"housing": ["own", "rent"], "used": [0.9, 0.1], "years": [1, 5], "age": [24, 30]}
    assert card.score(rows).tolist() == [2 - 100, 1 + 1000 + 10_000]
    assert card.reasons(rows, 2).iloc[0].tolist() == ["between", "three"]
    assert "used [0.8, inf) and years [-inf, 2)" in repr(card)
    assert card.with_points("two", (0.9, 1), -7)["two"].points == (-7, 0)


def test_its_test_rows_reach_every_attribute_and_edge(card):
    rows = card.test_rows()
    for c, codes in zip(card.characteristics, card.assigned(rows), strict=True):
        assert set(codes) == set(range(c.bins.size + 1))
    assert {25, 40} <= set(rows.age)


def test_its_fields_are_checked_in_a_file(card, tmp_path):
    card.save(path := tmp_path / "card.json")
    path.write_text(path.read_text().replace('"chosen"', '"chsen"'))
    with pytest.raises(lp.DataError, match=r"'one' has .* Did you mean 'chosen'"):
        lp.Scorecard.load(path)


@pytest.mark.parametrize("engine", engines.ALL)
def test_no_row_differs(card, engine, tmp_path):
    probes = card.test_rows().drop(columns="expected_score")
    mixed = product(["rent", "boat"], ["1", "5", "-1", None], [0.1, 0.9], [30.0])
    others = pd.DataFrame(mixed, columns=probes.columns).astype(probes.dtypes.to_dict())
    rows = pd.concat([probes, others], ignore_index=True)
    found = engine(card, rows, tmp_path)
    assert found.score.astype(float).tolist() == card.score(rows).tolist()
    assert found.unseen.astype(object).fillna("").tolist() == card.unseen(rows).tolist()


@pytest.fixture(scope="module")
def loans():
    X, y = lp.datasets.make_loans(3000)
    return X[["age", "utilisation", "debt_to_income"]].fillna(0), y


YOUNG, STRETCHED = (cut("age", 35), 0), (cut("utilisation", 0.5), 1)
CONDITIONS = {
    "one": [YOUNG],
    "two": [YOUNG, STRETCHED],
    "three": [YOUNG, STRETCHED, (cut("debt_to_income", 0.2), 1)],
    "between": [(cut("age", 25), 1), YOUNG],
}


@pytest.mark.parametrize("name", CONDITIONS)
def test_it_is_fitted_forbidden_and_validated(loans, name):
    bins = line(name, 0, *CONDITIONS[name]).bins
    model = lp.LPScorecard(binner=lp.OptimalBinner(given=[bins], max_bins=1))
    fitted = model.fit(*loans).card_[name]
    assert fitted.bins == bins
    assert fitted.points[0] < fitted.points[1]
    assert lp.validate(model, *loans).gini > 0
    model = lp.LPScorecard(binner=lp.OptimalBinner(given=[bins]), rules=[lp.rules.forbid("age")])
    assert "age" not in model.fit(*loans).card_.columns


@pytest.mark.parametrize("name", CONDITIONS)
def test_dask_counts_its_attributes_alike(loans, name):
    dd = pytest.importorskip("dask.dataframe")
    X, y = loans
    binner = lp.OptimalBinner(given=[line(name, 0, *CONDITIONS[name]).bins])
    expected = binner.fit(X, y).table(name)
    spread = dd.from_pandas(X.assign(bad=y), 3)
    pd.testing.assert_frame_equal(binner.fit(spread[list(X)], spread.bad).table(name), expected)
