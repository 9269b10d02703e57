"""However a card or a config is damaged, it either works or raises DataError."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lpscore as lp

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ODD_VALUES = st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        2,
        0.5,
        1e308,
        10**400,
        float("nan"),
        "",
        "x",
        "\ud800",
        [],
        [[]],
        [0],
        [[9, 9]],
        {},
        {"a": 1},
    ]
)
TOML_VALUES = st.sampled_from(
    [
        "true",
        "-1",
        "0",
        "2.5",
        "1e400",
        "nan",
        '""',
        '"age"',
        "[]",
        "[[]]",
        '[1, "a"]',
        "{}",
        "{a = 1}",
        "{missing = true}",
        "1979-05-27",
        "9" * 400,
    ]
)
CONFIG = """
step = @
scale = { points = @, pdo = @ }
objective = { type = "margin", bad_cost = @ }
binner = { max_bins = @, special = { age = @ } }
[[rules]]
rule = "linear"
terms = [{ column = @, value = @, times = @ }]
at_most = @
[[rules]]
rule = "budget"
costs = @
limit = @
[[rules]]
rule = "order"
column = "housing"
values = @
"""
SOUND = [
    "5",
    "600",
    "20",
    "6",
    "4",
    "[18]",
    '"age"',
    "30",
    "1",
    "50",
    "{age = 1}",
    "2",
    '["rent", "own"]',
]


@pytest.fixture(scope="module")
def saved(loans, tmp_path_factory):
    X, y = loans[0][["age", "income", "housing"]], loans[1]
    card = lp.fit_segments(lp.LPScorecard(step=10, rules=[lp.rules.span(50)]), X, y, ("age", [35]))
    path = tmp_path_factory.mktemp("cards") / "card.json"
    card.save(path)
    return path, path.read_text()


def places(node):
    children = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node)
        if isinstance(node, list)
        else ()
    )
    for key, child in children:
        yield node, key
        yield from places(child)


@settings(max_examples=400)
@given(data=st.data())
def test_damaged_cards(saved, data):
    path, document = saved[0], json.loads(saved[1])
    holder, key = data.draw(st.sampled_from(list(places(document))))
    if data.draw(st.booleans()):
        holder[key] = data.draw(ODD_VALUES)
    else:
        del holder[key]
    path.write_text(json.dumps(document))
    with suppress(lp.DataError):
        card = lp.Scorecard.load(path)
        rows = card.test_rows()
        assert card.score(rows).notna().all()
        assert repr(card).startswith("Scorecard")


@settings(max_examples=200)
@given(position=st.integers(0, len(SOUND) - 1), value=TOML_VALUES)
def test_damaged_configs(tmp_path_factory, loans, position, value):
    text = CONFIG
    for at, sound in enumerate(SOUND):
        text = text.replace("@", value if at == position else sound, 1)
    path = tmp_path_factory.getbasetemp() / "fit.toml"
    path.write_text(text)
    with suppress(ValueError):
        model = lp.load_config(path)
        X, y = loans[0][["age", "housing"]][:300], loans[1][:300]
        assert model._bin(X, y, None, lambda message: None).binning.columns


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_config_may_have_any_line_ending(tmp_path, ending):
    (tmp_path / "fit.toml").write_text("step = 5\npenalty = 2\n", "utf-8-sig", newline=ending)
    model = lp.load_config(tmp_path / "fit.toml")
    assert (model.step, model.penalty) == (5, 2)
