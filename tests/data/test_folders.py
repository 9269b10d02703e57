import os

import pandas as pd
import pytest

import lpscore as lp
from lpscore.data.folders import read_folder


def write(folder, *names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"x": [number]}).to_parquet(folder / name)


def test_values_in_folder_names_stay_text(tmp_path):
    folder = tmp_path / "_outer=1" / "book"
    values = ["007", "1.50", "__HIVE_DEFAULT_PARTITION__", "a%2Fb=c"]
    write(folder, *(f"sales%20area={value}/plain/year=2024/k=1.parquet" for value in values))
    frame = read_folder(folder).compute()
    assert list(frame) == ["sales area", "year", "x"]
    assert frame["sales area"].fillna("none").tolist() == ["007", "1.50", "none", "a/b=c"]
    assert set(frame.year) == {"2024"}


def test_hidden_files_and_other_formats_are_left_out(tmp_path):
    write(tmp_path, "a.parquet", "b/c.PQ", "_temporary/d.parquet", "b/.e.parquet", "f.txt")
    assert read_folder(tmp_path).compute().x.tolist() == [0, 1]
    write(tmp_path / "none", "_a.parquet")
    with pytest.raises(lp.DataError, match=r"no \.parquet files"):
        read_folder(tmp_path / "none")


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_links_to_files_are_read_and_links_to_folders_are_not(tmp_path):
    write(tmp_path, "book/may/a.parquet", "elsewhere.parquet")
    (tmp_path / "book" / "latest").symlink_to("may")
    (tmp_path / "book" / "loop").symlink_to(".")
    (tmp_path / "book" / "z.parquet").symlink_to(tmp_path / "elsewhere.parquet")
    (tmp_path / "link").symlink_to("book")
    assert read_folder(tmp_path / "link").compute().x.tolist() == [0, 1]
