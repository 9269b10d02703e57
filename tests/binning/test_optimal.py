import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lpscore as lp
from lpscore.binning.candidates import Distribution, shortest_between


def one_column(values, y, sample_weight=None, **settings):
    return lp.OptimalBinner(**settings).fit(pd.DataFrame({"x": values}), y, sample_weight)


def test_worked_woe_and_iv():
    binner = one_column(
        ["a", "a", "b", "b"], [0, 1, 0, 1], [199, 525, 1857, 151], weights="frequency"
    )
    assert binner.table("x").woe.tolist() == pytest.approx([-2.0824, 1.3971], abs=1e-4)
    assert binner.summary().iv["x"] == pytest.approx(2.3655, abs=1e-4)
    assert binner.transform(pd.DataFrame({"x": ["b", "new"]})).ravel() == pytest.approx(
        [1.3971, 0], abs=1e-4
    )


@pytest.mark.parametrize(
    ("low", "target", "high", "edge"),
    [
        (34.2, 34.9, 36.1, 35),
        (0.2431, 0.2488, 0.2562, 0.25),
        (0, 1, 1, 1),
        (-3, 2, 2, 0),
        (0.251, 0.255, 0.255, 0.255),
        (1e300, 2e300, 2e300, 2e300),
    ],
)
def test_edges_are_short(low, target, high, edge):
    assert shortest_between(*np.array([[low], [target], [high]], float)) == pytest.approx(
        edge, rel=1e-15
    )


@given(
    st.lists(st.floats(width=32) | st.integers(-3, 3), min_size=4, max_size=80),
    st.sampled_from([np.float32, np.float64]),
    st.integers(2, 50),
)
def test_counts_are_those_of_the_printed_edges(values, dtype, candidates):
    values, y = np.array(values, dtype), np.arange(len(values)) % 2
    binner = one_column(
        values, y, special={"x": [-1]}, candidates=candidates, min_rows=1, trend="free"
    )
    for column in binner.columns_.values():
        codes = column.bins.assign(pd.DataFrame({"x": values}))
        assert column.counts.tolist() == np.bincount(codes, minlength=column.bins.size).tolist()
        assert column.bads.tolist() == np.bincount(codes, y, column.bins.size).tolist()


def test_limits_hold(loans):
    binner = lp.OptimalBinner(
        max_bins={"age": 3}, min_share=0.08, min_bads=40, trend={"utilisation": "rising"}
    ).fit(*loans)
    table = binner.table().query("not attribute.str.match('missing|special')")
    assert binner["age"].bins.regular == 3
    assert table.share.min() >= 0.08
    assert table.bads.min() >= 40
    assert binner.table("utilisation").bad_rate.is_monotonic_increasing


def test_a_turn_is_taken_only_when_it_is_real():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 20_000)
    assert one_column(x, rng.random(len(x)) < 0.1 + 0.2 * x**2)["x"].trend == "valley"
    assert one_column(x, rng.random(len(x)) < 0.2 + 0.1 * x)["x"].trend == "rising"


def test_two_values_and_only_special_codes():
    y = np.arange(1000) % 2
    assert one_column([5.0] * 4 + [7.0] * 996, y).table().attribute.tolist() == [
        "[-inf, 7)",
        "[7, inf)",
    ]
    assert one_column(
        [-1.0, -9.0] * 500, y, special={"x": [-1, -9]}
    ).table().attribute.tolist() == ["special -9", "special -1"]


def test_fixed_bins_are_kept_exactly(loans):
    fixed = {"age": [5, 30, 30.5, 31, 200], "housing": [["own", "rent"], ["mortgage", lp.MISSING]]}
    card = lp.LPScorecard(binner=lp.OptimalBinner(fixed=fixed), step=10).fit(*loans).card_
    assert card["age"].bins.edges == (5, 30, 30.5, 31, 200)
    assert sorted(card["housing"].bins.labels()) == [
        "mortgage or missing",
        "own, rent",
        "with parents",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fixed": {"age": [40, 30]}}, "'age' must be finite, rising"),
        ({"fixed": {"age": [30, 30]}}, "not repeated"),
        ({"fixed": {"agee": [30]}}, "Did you mean 'age'"),
        ({"fixed": {"housing": [["rnet"], ["own"]]}}, "Did you mean 'rent'"),
        ({"special": {"housing": ["rnet"]}}, "Did you mean 'rent'"),
        ({"special": {"incom": [0]}}, "Did you mean 'income'"),
        ({"trend": "up"}, "trend must be one of"),
        ({"max_bins": {"age": 0}}, "max_bins"),
    ],
)
def test_faulty_settings(loans, settings, message):
    with pytest.raises(ValueError, match=message):
        lp.OptimalBinner(**settings).fit(*loans)


def test_text_codes_and_stray_words():
    y = np.arange(300) % 3 == 0
    assert one_column(["01", "02", "10"] * 100, y).table().attribute.tolist() == ["01", "02, 10"]
    with pytest.raises(lp.DataError, match="'x' holds numbers but also '1O0'"):
        one_column([*map(str, range(299)), "1O0"], y)


@pytest.mark.parametrize("values", [[0, np.inf], [-np.inf, 3], [-np.inf, np.inf]])
def test_an_infinity_can_have_its_own_bin(values):
    assert one_column(values * 50, np.arange(100) % 4 == 0)["x"].counts.tolist() == [50, 50]


def test_limits_that_no_edge_can_meet_are_an_error():
    with pytest.raises(lp.DataError, match="min_bins"):
        one_column([1, 2, 3, 4] * 50, np.arange(200) % 3 == 0, grid=10, min_bins=2)


@given(st.lists(st.floats() | st.sampled_from([1.0, 1 + 2e-16, -1.0, -1 - 2e-16])))
def test_weights_follow_their_values_through_the_sort(listed):
    values = np.array(listed, float)
    weights = 1.0 + np.arange(len(values))
    column = Distribution.of(values, weights, ())
    assert np.array_equal(column.values, np.sort(values[~np.isnan(values)]))
    for edge in column.values:
        assert column.between(np.array([edge]))[0] == weights[values < edge].sum()
