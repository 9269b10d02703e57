"""What a card says of itself and of rows that it cannot score."""

import pandas as pd
import pytest

import lpscore as lp
from lpscore.card.column_bins import NumericBins
from lpscore.data.periods import read_times


@pytest.fixture
def card():
    return lp.Scorecard(500, [lp.Characteristic.categorical("housing", {"own": 12})])


def test_the_heading_counts_in_the_singular_and_the_plural(card):
    assert card.heading() == "Scorecard: base 500, 1 characteristic, 1 attribute"
    age = lp.Characteristic.numeric("age", [25], [0, 1])
    longer = lp.Scorecard(500, [*card.characteristics, age])
    assert longer.heading() == "Scorecard: base 500, 2 characteristics, 3 attributes"


def test_another_unit_is_refused_with_the_one_that_is_expected():
    X, y = lp.datasets.make_loans(1000)
    card = lp.LPScorecard().fit({"age": X.age.map("{:.0f} years".format)}, y).card_
    message = "'age' must hold numbers in the card's unit, 'year', but has '30 months'"
    with pytest.raises(lp.DataError, match=message):
        card.score({"age": ["30 months"]})
    with pytest.raises(lp.DataError, match=message):
        card.score_one({"age": "30 months"})


def test_missing_values_are_called_missing(card):
    with pytest.warns(lp.UnseenValueWarning, match="missing ones included"):
        card.score({"housing": ["own", None]})
    with pytest.raises(lp.DataError, match="missing ones included"):
        card.score({"housing": [None] * 100})
    with pytest.raises(lp.DataError, match="'NA' of 'age' is a number or means missing"):
        NumericBins(name="age", edges=(), special=("NA",))
    with pytest.raises(lp.DataError, match="have missing values"):
        read_times(pd.Series(["2020-01", None], name="month"))
