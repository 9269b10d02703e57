"""Numbers as people write them: one reading, the same in fit and in scoring, or a named option."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lpscore as lp
from lpscore.card.column_bins import NumericBins
from lpscore.data.notation import Notation


@pytest.fixture
def book():
    rng = np.random.default_rng(7)
    x, other = rng.normal(size=(2, 2000))
    bad = rng.logistic(size=2000) < -1.5 - 1.2 * x + 0.4 * other
    return pd.DataFrame({"x": np.exp(10 + x / 2).round(), "other": other.round(2), "bad": 1 * bad})


def read(tmp_path, text, **options):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    return lp.read_table(tmp_path / "a.csv", **options)


def fitted(frame, **settings):
    model = lp.LPScorecard(binner=lp.OptimalBinner(**settings))
    return model.fit(frame.drop(columns="bad"), frame.bad)


@pytest.mark.parametrize(
    "text",
    [
        "time;x\n9.30;25.000\n14.15;31.500\n",
        "day;x\n01.2024;25.000\n02.2024;31.500\n",
        "list;x\n1,2;25,000\n3,4;31,500\n",
        'list,x\n"1,2","25,000"\n"3,4","31,500"\n',
        'time,x\n9.30,"25,000"\n14.15,"31,500"\n',
        'id,x\n1,"25,000"\n2,"31,500"\n3,"42,00"\n',
        "id;x\n" + "".join(f"1;{n}.500\n" for n in range(1, 99)) + "2;4.00\n3;5.50\n",
    ],
)
def test_times_dates_lists_and_slips_are_no_evidence(tmp_path, text):
    with pytest.raises(lp.DataError, match="decimal="):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("share;x\n0,25;25.000\n0,07;31.500\n", 25000),
        ('share,x\n0.75,"25,000"\n1.5,"31,500"\n', 25000),
        ("id;x\n1;1,125\n2;0,5\n3;0,25\n", 1.125),
        ("id,x\n1,1.125\n2,3.500\n", 1.125),
        ('id,x\n1,"1,25,000"\n2,5\n', 125000),
        ("id;x\n1;1'250.5\n2;5\n", 1250.5),
        ("id;x\n1;1.200,- €\n2;5,25 €\n3;7,5 €\n", 1200),
        ('id,x\n1, $-   \n2," $(1,200.50)"\n', 0),
        ("id,x\n1,\u22125.5\n2,inf\n", -5.5),
        ("id,x\n1,1200.5-\n2,3\n", -1200.5),
    ],
)
def test_what_can_be_read_in_one_way_is(tmp_path, text, first):
    assert read(tmp_path, text).x[0] == first


@pytest.mark.parametrize(
    "grades",
    [["1", "1-", "2", "2-"], ["(1)", "(2)"], ["0,5", "1,5", "none"], ["5%", "7%", "fixed"]],
)
def test_grades_stay_as_typed(run, tmp_path, book, grades):
    frame = book.assign(x=pd.qcut(book.x, len(grades), grades).astype(str))
    frame.to_csv("a.csv", index=False)
    assert run("fit a.csv --target bad --out card.json")[0] == 0
    assert set(lp.Scorecard.load("card.json")["x"].bins.spellings.labels) == set(grades)
    assert "never seen" not in run("score card.json a.csv --out b.csv")[1]


@pytest.mark.parametrize(
    "form", ["R$ {:.2f}", "{:.0f} USD", " {:.0f} months", "{:.0f}_", "{:.0f}kg", "${:,.0f}"]
)
def test_amounts_in_one_unit_are_read_as_numbers(book, form):
    dressed = book.assign(x=book.x.map(form.format))
    card = fitted(dressed).card_
    assert card == fitted(book).card_
    assert card.score(dressed).equals(card.score(book))
    assert card.score_one(dressed.iloc[0].to_dict()) == card.score(book)[0]
    with pytest.raises(lp.DataError, match="'5 years'"):
        card.score_one({"x": "5 years", "other": 0})


@pytest.mark.parametrize("form", ["{:06.0f}", "{:.0f}g", "Ft {:.0f}"])
def test_other_dress_needs_numeric_if_risk_follows_the_number(run, book, form):
    dressed = book.assign(x=book.x.map(form.format))
    with pytest.raises(lp.DataError, match="numeric="):
        fitted(dressed)
    assert fitted(dressed, numeric=["x"]).card_ == fitted(book).card_
    assert "x" not in fitted(dressed.assign(x=dressed.x[::-1].to_numpy())).card_.names
    dressed.to_csv("a.csv", index=False)
    assert run("fit a.csv --target bad --numeric x --out card.json")[0] == 0
    assert run("score card.json a.csv --out b.csv")[0] == 0
    assert pd.read_csv("b.csv").score.tolist() == fitted(book).card_.score(book).tolist()


def test_padded_amounts_that_often_collide_are_no_serial_numbers(book):
    with pytest.raises(lp.DataError, match="numeric="):
        fitted(book.assign(x=(book.x / 10).map("{:06.0f}".format)))


@pytest.mark.parametrize("values", [[1.2, 2.2, 3.2], [1.1951, 1.2011, 1.2049], [2009, 2010, 2011]])
def test_numbers_that_only_resemble_dates_are_kept(book, values):
    assert "x" in fitted(book.assign(x=pd.qcut(book.x, 3, values).astype(float))).card_.names


@pytest.mark.parametrize("stray", ["5k", "2 years", "< 1 month"])
def test_another_unit_or_a_multiple_is_never_dropped(book, stray):
    dressed = book.assign(x=book.x.map("{:.0f} months".format).mask(book.index == 3, stray))
    with pytest.raises(lp.DataError, match=stray):
        fitted(dressed, numeric=["x"])


def test_words_among_numbers_in_a_file_with_decimal_commas(run, book):
    text = book.x.map("{:,.0f}".format).str.replace(",", ".").mask(book.index % 9 == 0, "No Hit")
    book.assign(x=text).to_csv("a.csv", sep=";", decimal=",", index=False)
    assert "special=" in run("fit a.csv --target bad --out card.json")[0]
    Path("fit.toml").write_text('[binner]\nspecial = {x = ["no hit"]}')
    assert run("fit a.csv --target bad --config fit.toml --out card.json")[0] == 0
    plain = book.assign(x=book.x.mask(book.index % 9 == 0, -1))
    assert run("score card.json a.csv --out b.csv")[0] == 0
    expected = fitted(plain, special={"x": [-1]}).card_.score(plain)
    assert pd.read_csv("b.csv").score.tolist() == expected.tolist()


def test_a_few_numbers_left_as_typed_are_not_read_by_another_mark(run, book):
    limits = pd.qcut(book.x, 4, ["none", "500", "5.000", "25.000"])
    book.assign(x=limits).to_csv("a.csv", sep=";", decimal=",", index=False)
    line = "fit a.csv --target bad --decimal , --special x=none --out card.json"
    assert "--numeric" in run(line)[0]
    assert run(f"{line} --numeric x")[0] == 0
    assert min(lp.Scorecard.load("card.json")["x"].bins.edges) > 500


def test_the_card_remembers_the_decimal_mark_and_the_encoding(run, book):
    frame = book.assign(x=book.x.map("{:,.0f}".format).str.replace(",", "."), other="да")
    frame.to_csv("a.csv", sep=";", index=False, encoding="cp1251")
    frame[:1].to_csv("one.csv", sep=";", index=False, encoding="cp1251")
    assert run("fit a.csv --target bad --decimal , --encoding cp1251 --out card.json")[0] == 0
    card = lp.Scorecard.load("card.json")
    assert run("score card.json one.csv --out b.csv")[0] == 0
    assert lp.read_table("b.csv", text=["x"]).score[0] == card.score(book)[0]
    assert lp.read_table("one.csv", card=card).x[0] == book.x[0]
    assert "decimal=','" in run("score card.json one.csv --decimal . --out b.csv")[0]
    # Another separator is another source, whose 25.000 could be either.
    frame[:1].to_csv("other.csv", index=False)
    assert "decimal=" in run("score card.json other.csv --out b.csv")[0]


@pytest.mark.parametrize(("meant", "other"), [("number", "fraction"), ("fraction", "number")])
def test_the_card_remembers_what_a_percentage_was(run, book, meant, other):
    share = (book.x / 1000).round(1)
    book.assign(x=share.astype(str) + "%").to_csv("a.csv", index=False)
    card = fitted(lp.read_table("a.csv", percent=meant)).card_
    card.save("card.json")
    assert run("score card.json a.csv --out b.csv")[0] == 0
    assert pd.read_csv("b.csv").score[0] == card.score_one(
        {"x": f"{share[0]}%", "other": book.other[0]}
    )
    assert f"percent={meant!r}" in run(f"score card.json a.csv --percent {other} --out b.csv")[0]
    book.assign(x=share / (100 if meant == "number" else 1)).to_excel("bare.xlsx", index=False)
    assert "without a percent sign" in run("score card.json bare.xlsx --out b.csv")[0]


def test_a_later_batch_cannot_change_the_reading(run):
    lp.Scorecard(0, [lp.Characteristic.numeric("x", [1000], [1, 2])]).save("card.json")
    for first, last in (("25.000", '"1.234,50"'), ('"42,00"', '"25,000"\nx,"1,000,000"')):
        Path("a.csv").write_text("name,x\n" + f"{'x' * 30},{first}\n" * 150_000 + f"x,{last}\n")
        assert "decimal" in run("score card.json a.csv --out b.csv")[0]
        assert not Path("b.csv").exists()


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days.strftime("%Y%m%d").astype(int),
        lambda days: days.strftime("%Y%m").astype(float),
        lambda days: (days - pd.Timestamp("1899-12-30")).days,
        *(
            lambda days, form=form: days.strftime(form)
            for form in (
                "%Y%m%d",
                "%d %b %Y",
                "%b-%Y",
                "%d/%m/%Y",
                "%B %d, %Y",
                "%d%b%Y",
                "%b%y",
                "%m.%Y",
                "%Y.%m",
                "%Y_%m",
                "%d%m%Y",
                "%Y%m%d093000",
                "%d%b%Y:09:30:00",
            )
        ),
    ],
)
def test_periods_are_grouped_as_dates(card, loans, spell):
    X, days = loans[0], pd.date_range("2023-12-01", "2024-02-29", periods=4000).normalize()
    found = lp.stability(card, X, X, period=np.asarray(spell(days)))
    pd.testing.assert_frame_equal(found, lp.stability(card, X, X, period=days.to_numpy()))


def test_account_numbers_and_months_earn_no_points(book):
    book, rng = book.sort_values("x", ignore_index=True), np.random.default_rng(0)
    months = pd.period_range("2011-01", periods=20, freq="M").repeat(100)
    numbers = np.sort(rng.integers(700_000, 900_000, 2000))
    columns = {
        "LoanNr": numbers,
        "CLIENTNUM": numbers * 1000 + 83,
        "account": 10**9 + np.sort(rng.choice(10**9, 2000, replace=False)),
        "serial": [f"{n:06}" for n in range(2000)],
        "vintage": months.strftime("%Y%m").astype(int),
        **{form: months.strftime(form) for form in ("%b%y", "%m.%Y", "%Y.%m", "%Y_%m", "01%b%Y")},
        "quarter": months.strftime("%YQ%q"),
    }
    dropped = fitted(book.assign(**columns)).dropped_
    assert all(re.match("an identifier|a date", dropped[name]) for name in columns)
    counts = rng.poisson(book.x / 50)
    assert "sales_num" in fitted(book.assign(sales_num=counts).drop(columns="x")).card_.names


def test_a_sheet_that_mixes_percent_cells_and_text_is_refused(tmp_path):
    pd.DataFrame({"id": [1, 2, 3], "x": [0.12, "13%", 0.14]}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    assert lp.read_table(tmp_path / "a.xlsx", percent="fraction").x.tolist() == [0.12, 0.13, 0.14]
    with pytest.raises(lp.DataError, match="without a percent sign"):
        lp.read_table(tmp_path / "a.xlsx", percent="number")


def test_a_column_has_one_currency(tmp_path, book):
    with pytest.raises(lp.DataError, match="one currency"):
        read(tmp_path, "id,x\n1,$5\n2,€6\n")
    dollars, yen = (book.assign(x=book.x.map(f"{sign}{{:.0f}}".format)) for sign in "$¥")
    for card in (fitted(dollars).card_, fitted(read(tmp_path, dollars.to_csv(index=False))).card_):
        assert card.score(dollars).equals(card.score(book))
        with pytest.raises(lp.DataError, match="one currency"):
            card.score(yen)
        with pytest.raises(lp.DataError, match="one currency"):
            read(tmp_path, yen.to_csv(index=False), card=card)


STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "decimal": st.sampled_from(".,"),
        "grouped": st.booleans(),
        "amount": st.sampled_from(["{}", "${}", "{} €", " {} "]),
        "brackets": st.booleans(),
        "percent": st.booleans(),
        "missing": st.sampled_from(["", "NA", "n/a", "NULL"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "ending": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "title": st.booleans(),
        "under": st.sampled_from(
            [[], [[], ["Source: the bank"]], [[], ["Total", "", "", "", "9"]]]
        ),
        "blank_rows": st.booleans(),
        "names": st.sampled_from([str, str.upper, " {} ".format]),
    }
)


def write_in_style(frame, path, style):
    def number(value, places, form="{}"):
        if np.isnan(value):
            return style["missing"]
        text = f"{abs(value):{',' * style['grouped']}.{places}f}"
        text = form.format(
            text.translate(str.maketrans(".,", ",.") if style["decimal"] == "," else {})
        )
        return (
            text if value >= 0 else f"({text.strip()})" if style["brackets"] else f"-{text.strip()}"
        )

    rows = [
        [
            row.town,
            number(row.income, 0, style["amount"]),
            number(row.balance, 2),
            number(100 * row.share, 1, "{}%") if style["percent"] else number(row.share, 3),
            row.bad,
        ]
        for row in frame.itertuples()
    ]
    rows[50:50] = [[], [""] * 5] * style["blank_rows"]
    above = [["Loans, 2024"], []] * style["title"]
    with open(path, "w", encoding=style["encoding"], newline="") as file:
        dialect = {"delimiter": style["separator"], "lineterminator": style["ending"]}
        writer = csv.writer(file, quoting=style["quoting"], **dialect)
        writer.writerows([*above, map(style["names"], frame), *rows, *style["under"]])


@pytest.mark.slow
def test_a_file_in_any_style_gives_the_frames_card_and_scores(run):
    X, y = lp.datasets.make_loans(600, seed=3)
    towns = {"own": "Zürich", "rent": "a, b; c", "mortgage": "NA", "with parents": "1-"}
    balance = (4000 * (0.3 - X.debt_to_income)).round(2)
    columns = {"town": X.housing.map(towns), "income": X.income, "balance": balance}
    frame = pd.DataFrame(columns | {"share": X.utilisation, "bad": y})
    card = fitted(frame).card_
    assert len(card.names) == 4

    @settings(max_examples=60)
    @given(STYLES)
    def check(style):
        write_in_style(frame, "a.csv", style)
        answers = {"decimal": style["decimal"], "percent": "fraction", "footer": "1"}
        answers["encoding"], options = style["encoding"], {}

        def run_answering(line):
            """Each error must name an option that has not been given yet."""
            while error := run(" ".join([line, *(f"--{k} {v}" for k, v in options.items())]))[0]:
                name = next(n for n in answers if f"--{n}" in error and n not in options)
                options[name] = answers[name]

        run_answering("fit a.csv --target bad --out card.json")
        found = lp.Scorecard.load("card.json").table()
        assert found.iloc[:, 1:].equals(card.table().iloc[:, 1:])
        # The card remembers all but where the table ends.
        options, answers = {}, {"footer": "1"}
        run_answering("score card.json a.csv --out b.parquet")
        assert pd.read_parquet("b.parquet").score.tolist() == card.score(frame).tolist()

    check()


def card_that_knows_decimal_commas():
    bins = NumericBins(name="x", edges=(1.125, 1000.0), special=("none",), notation=Notation(","))
    return lp.Scorecard(0, [lp.Characteristic(bins, (1, 2, 3, 4), 0)])


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["55.000", " -1.250 "])
def test_an_unclear_point_in_text_is_refused_by_a_card_that_knows_decimal_commas(text, dtype):
    card = card_that_knows_decimal_commas()
    for score in (
        lambda: card.score(pd.DataFrame({"x": ["1.234,50", text]}, dtype=dtype)),
        lambda: card.score_one({"x": text}),
        lambda: lp.Policy(card, decline_below=2).decide_one({"x": text}),
    ):
        with pytest.raises(lp.DataError, match=r"'x'.*may separate thousands"):
            score()


def test_a_card_that_knows_decimal_commas_scores_what_is_clear():
    card, values = card_that_knows_decimal_commas(), ["55.000,50", "0.125", "1,5", 1.125, "none"]
    assert card.score({"x": values}).tolist() == [3, 1, 2, 2, 4]
    assert [card.score_one({"x": value}) for value in values] == [3, 1, 2, 2, 4]
    with pytest.warns(lp.UnseenValueWarning):
        scores = card.score(rows := card.test_rows())
    assert scores.tolist() == rows.expected_score.tolist()
