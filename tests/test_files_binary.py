"""Parquet files and folders, and Excel workbooks."""

import datetime as dt
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gputree.files.options import ReadOptions
from gputree.files.reading import open_table, read_table
from gputree.tables.schema import Feature
from tests.workbooks import write_workbook

DATA = {
    "site": ["a", "b", None],
    "size": [3, None, 5],
    "price": [0.1234567890123456, 1e-12, -2.5],
    "ok": [True, False, None],
    "day": [dt.date(2024, 1, 2), None, dt.date(2024, 3, 4)],
    "moment": [dt.datetime(2024, 1, 2, 6), dt.datetime(2024, 1, 2), None],
    "clock": [dt.time(10, 30), None, dt.time(18)],
}
ROWS = [list(DATA), *map(list, zip(*DATA.values(), strict=True))]


def test_a_parquet_file_keeps_its_types_whatever_its_name(tmp_path):
    pq.write_table(pa.table(DATA), tmp_path / "upload")
    assert read_table(tmp_path / "upload") == pa.table(DATA)


def test_the_index_of_a_data_frame_is_not_a_column(tmp_path):
    pd.DataFrame({"x": [1, 2, 3]}, index=[5, 9, 2]).to_parquet(tmp_path / "f.parquet")
    assert read_table(tmp_path / "f.parquet").column_names == ["x"]


def test_parquet_text_is_read_as_the_fitted_type(tmp_path):
    pq.write_table(pa.table({"x": ["1.5", "?"], "n": [1, -9]}), tmp_path / "f.parquet")
    with open_table(tmp_path / "f.parquet", ReadOptions(na=("?", "-9"))) as file:
        found = file.read({"x": Feature("x"), "n": "any"})
    assert found.to_pydict() == {"x": [1.5, None], "n": [1, None]}


def test_a_folder_joins_its_parts_and_their_keys(tmp_path):
    for key, values in {"a": [1, 2], "b": [2.5], "c": [None]}.items():
        (tmp_path / f"site={key}").mkdir()
        pq.write_table(pa.table({"x": values}), tmp_path / f"site={key}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "README.md").write_text("Sites")
    assert read_table(tmp_path).to_pydict() == {"x": [1, 2, 2.5, None], "site": list("aabc")}


def test_bad_parquet(tmp_path):
    with pytest.raises(ValueError, match="folder without Parquet files"):
        read_table(tmp_path)
    pq.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"x": [1], "z": [1]}), tmp_path / "b.parquet")
    with pytest.raises(ValueError, match=r"a.parquet and .*b.parquet has the column 'z'"):
        read_table(tmp_path)
    (tmp_path / "a.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"a\.parquet cannot be read as Parquet"):
        read_table(tmp_path / "a.parquet")


def test_a_sheet_keeps_every_digit_under_a_title(tmp_path):
    table = [[None, *row] for row in [*ROWS[:2], [], *ROWS[2:]]]
    rows = [[], ["Sales"], [], *table]
    rows[4][1] = " a "
    notes = []
    found = read_table(write_workbook(tmp_path / "b.xlsx", Sales=rows), note=notes.append)
    assert found.to_pydict() == DATA
    assert "row 4" in notes[0]


def test_sheets_are_chosen_by_name(tmp_path):
    path = write_workbook(tmp_path / "b.xlsx", Old=[["x"], [1]], New=[["x"], [2], ["#DIV/0!"], [3]])
    with pytest.warns(UserWarning, match="--sheet"):
        assert read_table(path)["x"].to_pylist() == [1]
    notes = []
    assert read_table(path, ReadOptions(sheet="New"), note=notes.append)["x"][0].as_py() == 2
    assert "errors such as #DIV/0! are read as missing (first: row 3)" in notes[0]
    with pytest.raises(ValueError, match=r"no sheet 'Now'\. Its sheets are 'Old', 'New'"):
        read_table(path, ReadOptions(sheet="Now"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "is empty"),
        ([["x", "y"]], "no rows"),
        ([[], ["x", "y"], [1, 1], [2, 2], ["ask", 3]], r"Column 'x'.*'ask', row 5"),
        ([["x", "x"], [1, 2]], "both named 'x'"),
    ],
)
def test_bad_sheets(tmp_path, rows, message):
    with pytest.raises(ValueError, match=message):
        read_table(write_workbook(tmp_path / "b.xlsx", Sheet=rows))


def test_another_zip_is_not_a_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", "x\n1\n")
    with pytest.raises(ValueError, match="not an Excel workbook"):
        read_table(tmp_path / "data.zip")
