import gzip

import pandas as pd
import pytest

import lpscore as lp

CLEAN = "id,town,income,ratio\n007,Zürich,1200.5,0.25\n012,NA,,1.5\n020,Besançon,-23000,0.125\n"


def read(tmp_path, content, name="book.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return lp.read_table(tmp_path / name, **options)


def test_a_clean_file(tmp_path):
    frame = read(tmp_path, CLEAN)
    assert frame.id.tolist() == ["007", "012", "020"]
    assert frame.town.tolist() == ["Zürich", "NA", "Besançon"]
    assert frame.income.fillna(0).tolist() == [1200.5, 0, -23000]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";")
        .replace(".", ",")
        .replace("1200", "1.200")
        .replace("23000", "23.000"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("1200.5", '"$1,200.50"').replace("-23000", '"(23,000)"'),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "Loans, 2024\n\n" + CLEAN,
        "Loans,,,\n,,,\n" + CLEAN.replace("\n012", "\n\n,,,\n  \n012") + ",,,\n",
        CLEAN.replace("town,income", " town , income").replace(",,", ", n/a ,"),
        CLEAN.replace("\n", ",\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    pd.testing.assert_frame_equal(read(tmp_path, content), read(tmp_path, CLEAN))


def test_other_formats(tmp_path):
    clean = read(tmp_path, CLEAN)
    clean.to_parquet(tmp_path / "book.parquet")
    clean.to_excel(tmp_path / "book.xlsx", index=False, startrow=2)
    (tmp_path / "book.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for name in ("book.parquet", "book.xlsx", "book.csv.gz"):
        pd.testing.assert_frame_equal(lp.read_table(tmp_path / name), clean)


@pytest.mark.parametrize(
    ("content", "message", "option", "first"),
    [
        ("a;b\n1.234;x\n12;y\n", "'1.234' could have a decimal mark", {"decimal": ","}, 1234),
        ('a,b\n"1,234",x\n12,y\n', "'1,234' could have", {"decimal": "."}, 1234),
        ("a,b\n12.5%,x\n7%,y\n", "percent signs", {"percent": "fraction"}, 0.125),
        ("a,b\n12.5%,x\n7%,y\n", "percent signs", {"percent": "number"}, 12.5),
    ],
)
def test_ambiguous_numbers_are_never_guessed(tmp_path, content, message, option, first):
    with pytest.raises(lp.DataError, match=message):
        read(tmp_path, content)
    assert read(tmp_path, content, **option).a[0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "More than one column"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "5,6,7"),
        ("a;b\n1.5;x\n2,5;y\n", "mixes decimal"),
    ],
)
def test_faulty_files(tmp_path, content, message):
    with pytest.raises(lp.DataError, match=f"book.csv.*{message}"):
        read(tmp_path, content)
