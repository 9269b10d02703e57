"""Finding the table in a file: every row, or an error that gives the line or the option."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from openpyxl import Workbook

import lpscore as lp

BOOK = pd.DataFrame(
    {"id": np.arange(300) * 3, "home": ["own", "rent", "let"] * 100, "income": np.arange(300) / 4}
)
TEXT = BOOK.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = TEXT.splitlines()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, **options):
    Path("a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return lp.read_table("a.csv", **options)


def assert_book(frame):
    pd.testing.assert_frame_equal(frame, BOOK, check_dtype=False)


def sheet(rows, name="a.xlsx"):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(name)
    return name


@pytest.mark.parametrize("rows", [10, 3000, 400_000])
@pytest.mark.parametrize("column", range(3))
@pytest.mark.parametrize("again", [None, 1, 3])
def test_a_stray_quote_is_refused_with_its_line(rows, column, again):
    cells = [["12345", "rent", "call back"] for _ in range(rows)]
    at = rows // 2 if again else rows // 10
    for row in (at, *([at + again] if again else [])):
        cells[row][column] = '"'
    with pytest.raises(lp.DataError, match=f"Line {at + 2:,} "):
        read("id,home,note\n" + "".join(",".join(row) + "\n" for row in cells))


def test_cells_of_several_lines():
    assert read('id,home,note\n1,own,"a\nb"\n2,rent,5" disk\n').note.tolist() == ["a\nb", '5" disk']
    address = 'id,address\n1,"2 High St,\nLeeds"\n2,x\n'
    with pytest.raises(lp.DataError, match="multiline=True"):
        read(address)
    assert len(read(address, multiline=True)) == 2


@pytest.mark.parametrize("line", [5, 250, 299])
def test_a_short_row_is_refused_with_its_line(line):
    lines = [*LINES[:line], "7,own", *LINES[line + 1 :]]
    with pytest.raises(lp.DataError, match=f"Line {line + 2} has 2 cells"):
        read("\n".join([HEADER, *lines]))


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1252", "Zürich"), ("cp1251", "аренда"), ("cp1250", "Łódź"), ("gbk", "租房")],
)
@pytest.mark.parametrize("before", [0, 100_000])
def test_code_pages_are_named_and_never_guessed(encoding, word, before):
    text = "id,home\n" + "1234567890,rent\n" * before + f"1,{word}\n" * 50
    with pytest.raises(lp.DataError, match="encoding="):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding=encoding).home.iloc[-1] == word
    assert read(text).home.iloc[-1] == word


@pytest.mark.parametrize(
    "under", ["\n\nTotal lent: 123456\n", "\n(300 rows affected)\n", ",,\nSource: the bank,,\n"]
)
def test_notes_under_the_table_are_left_out(under):
    assert_book(read(TEXT + under))


@pytest.mark.parametrize(
    ("under", "lines"),
    [
        ("\nTotal,,11212.5\n", 1),
        ("Total,all,1\n", 1),
        ("\n,,11212.5\n,,37\n", 2),
        ("\nSum,5\n", 1),
        ("\n134550,Total,11212.5\n", 1),
        ("\n134550,own,11212.5\n", 1),
        ("\nSource: the bank, Leeds, 2020\n", 1),
        ("134550,Summe,11212.5\n", 1),
    ],
)
def test_totals_need_the_option(under, lines):
    with pytest.raises(lp.DataError, match="footer="):
        read(TEXT + under)
    assert_book(read(TEXT + under, footer=lines))


def test_rows_under_a_blank_line_are_kept():
    assert_book(read("\n".join([HEADER, *LINES[:-2], "", *LINES[-2:]])))
    assert len(read(TEXT + "\n900,,\n", footer=0)) == 301


def test_a_file_without_a_header():
    with pytest.raises(lp.DataError, match="header=False"):
        read("\n".join(LINES))
    assert_book(read("\n".join(LINES), header=False).set_axis(BOOK.columns, axis="columns"))
    with pytest.raises(lp.DataError, match="header=False"):
        read("own,yes\nrent,no\nown,no\nrent,yes\n")
    assert read("2023,2024\n1,2\n3,4\n").columns.tolist() == ["2023", "2024"]


def test_a_header_of_two_rows():
    text = "\n".join(["Loans", "loan,home,income", "id,,EUR", *LINES])
    with pytest.raises(lp.DataError, match=r"header=\(2, 3\)"):
        read(text)
    frame = read(text, header=(2, 3))
    assert (frame.columns.tolist(), len(frame)) == (["loan id", "home", "income EUR"], 300)


@pytest.mark.parametrize(
    ("title", "line"), [("made,by,us\n", 2), ("Date:,1/1/2020,x\nBranch:,Leeds,y\n\n", 4)]
)
def test_a_title_as_wide_as_the_table(title, line):
    with pytest.raises(lp.DataError, match=f"header={line} "):
        read(title + TEXT)
    assert_book(read(title + TEXT, header=line))


def test_rows_with_more_cells_than_the_header():
    with pytest.raises(lp.DataError, match="Line 2 has 4 cells where the header has 3"):
        read(BOOK.to_csv(index_label=False))
    padded = [f"{line}," for line in LINES]
    assert_book(read("\n".join([HEADER, *padded])))
    with pytest.raises(lp.DataError, match="Line 302 "):
        read("\n".join([HEADER, *padded, "1,own,45,000"]))


def test_commas_in_the_names_of_a_file_with_semicolons():
    assert read("Betrag, EUR;bad\n1,50;0\n2,25;1\n").iloc[0].to_dict() == {
        "Betrag, EUR": 1.5,
        "bad": 0,
    }


@pytest.mark.parametrize("text", [TEXT.replace(",", " "), BOOK.to_string(index=False) + " \n\n"])
def test_spaces_as_the_separator(text):
    with pytest.raises(lp.DataError, match="separator=' '"):
        read(text)
    assert_book(read(text, separator=" "))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.dta", lambda name: BOOK.astype({"home": "category"}).to_stata(name, write_index=False)),
        ("a.sav", lambda name: pyreadstat.write_sav(BOOK, name)),
        ("a.xpt", lambda name: pyreadstat.write_xport(BOOK, name)),
        ("a.csv", lambda name: BOOK.to_csv(name, index=False)),
        ("a.xlsx", lambda name: BOOK.to_excel(name, index=False, startcol=1)),
        ("a.parquet", BOOK.to_parquet),
    ],
)
def test_each_format_alone_and_in_a_zip(name, write):
    write(name)
    assert_book(lp.read_table(name))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(name, f"folder/{name}")
        archive.writestr("__MACOSX/._a", "")
    assert_book(lp.read_table("a.zip"))
    with zipfile.ZipFile("a.zip", "a") as archive:
        archive.writestr("b.csv", TEXT)
    with pytest.raises(lp.DataError, match="one file"):
        lp.read_table("a.zip")


@pytest.mark.parametrize(
    "suffix", ["dta", "sav", "sas7bdat", "xpt", "zip", "xlsx", "parquet", "gz"]
)
def test_a_damaged_file_is_named(suffix):
    Path(f"a.{suffix}").write_text(TEXT)
    with pytest.raises(lp.DataError, match=f"Cannot read a.{suffix}"):
        lp.read_table(f"a.{suffix}")


def test_a_sheet_with_a_title_and_totals():
    rows = [["Loans"], [], list(BOOK), *BOOK.to_numpy().tolist(), [], ["Total", None, 5]]
    with pytest.raises(lp.DataError, match="footer=1"):
        lp.read_table(sheet(rows))
    assert_book(lp.read_table("a.xlsx", footer=1, header=3))


def test_a_sheets_numbers_are_never_read_as_text():
    name = sheet([["id", "ratio"], [1, 2.125], [2, "25.000,5"], [3, "1.500"], [4, -1e-7]])
    assert lp.read_table(name).ratio.tolist() == [2.125, 25000.5, 1500, -1e-7]


@pytest.mark.parametrize(("cell", "word"), [("#DIV/0!", "#DIV/0!"), ("=1/3", "#NOVALUE!")])
@pytest.mark.parametrize("distinct", [3, 100])
def test_a_sheets_errors_are_errors_unless_special(cell, word, distinct):
    rows = [[cell if n % 10 == 0 else n % distinct + 0.5, int(n % 4 == 0)] for n in range(400)]
    X = lp.read_table(sheet([["ratio", "bad"], *rows]))
    y = X.pop("bad")
    with pytest.raises(lp.DataError, match=f"'{word}'.*special="):
        lp.OptimalBinner().fit(X, y)
    table = lp.OptimalBinner(special={"ratio": [word]}).fit(X, y).table()
    assert table.iloc[-1][["attribute", "count"]].tolist() == [f"special {word}", 40]
    assert table.attribute[0].startswith("[-inf, ")
