"""CSV as people save it. Every test runs through Python's reader and through DuckDB's."""

import csv
import datetime as dt
import gzip
import io
import sys

import numpy as np
import pyarrow as pa
import pytest

from gputree.files import delimited, duck, regular
from gputree.files.options import ReadOptions
from gputree.files.reading import open_table, read_table
from gputree.files.writing import write_csv
from gputree.tables.schema import Feature

CLEAN = """\
site,size,price,day,ok
Zürich,1200,1.5,2024-01-05,true
b,35,-2.25,2024-02-15,false
c,7,0.1,2024-03-25,true
b,,1234.75,2024-04-05,false
,40,4.125,,true
b,41,5.5,2024-06-01,
c,42,6.5,2024-07-01,true
"""
LAST_ROW = "c,42,6.5,2024-07-01,true\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture(params=["short", "long"])
def saved(request, tmp_path, monkeypatch):
    """Writes a file. It counts as long if it has more lines than are sampled."""

    def save(content):
        if request.param == "long":
            n_lines = len(content.splitlines())
            monkeypatch.setattr(delimited, "SAMPLE_LINES", max(n_lines - 1, 1))
        path = tmp_path / "data [1]*.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(saved, notes):
    def read(content, **options):
        return read_table(saved(content), ReadOptions(**options), label="F", note=notes.append)

    return read


@pytest.fixture
def column(read):
    """The values that a column of cells gives."""

    def column(*cells, separator=",", **options):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([["x", "k"], *([c, 1] for c in cells)])
        return read(text.getvalue(), **options)["x"].to_pylist()

    return column


def test_a_clean_file(read, notes):
    table = read(CLEAN)
    text = pa.dictionary(pa.int32(), pa.string())
    assert table.schema.types == [text, pa.int64(), pa.float64(), pa.date32(), pa.bool_()]
    assert table.to_pylist()[3:5] == [
        {"site": "b", "size": None, "price": 1234.75, "day": dt.date(2024, 4, 5), "ok": False},
        {"site": None, "size": 40, "price": 4.125, "day": None, "ok": True},
    ]
    assert not notes


VARIANTS = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("1234.75", '"1,234.75"'),
    "thousands spaces": CLEAN.replace("1200", "1\u00a0200"),
    "typographic minus": CLEAN.replace("-2.25", "\u22122.25"),
    "whole numbers with a point": CLEAN.replace(",42,", ",42.0,"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("false\n", "false\r\n"),
    "no last line end": CLEAN.rstrip(),
    "NA": CLEAN.replace(",,", ",NA,").replace("\n,", "\nN/A,").replace(",\n", ",null\n"),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales,,,,\n,,,,\n" + CLEAN,
    "title of two lines": '"Sales\n2024",,,,\n' + CLEAN,
    "export details": "Exported,2024-08-01\nBy,me\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "blank lines": "\n" + CLEAN.replace("false\n", "false\n\n") + "\n\n",
    "line of spaces": CLEAN.replace(LAST_ROW, "  \n" + LAST_ROW),
    "rows of separators": CLEAN.replace(LAST_ROW, ",,,,\n" + LAST_ROW) + ",,,,\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "spaces around quotes": CLEAN.replace("b,", '  "b"  ,'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "row numbers": "".join(f"{k or ''},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "capital booleans": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "totals": CLEAN + "Total,1365,1250.225,,\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_table(read, variant):
    found, clean = read(VARIANTS[variant]), read(CLEAN)
    assert (found.schema, found.to_pydict()) == (clean.schema, clean.to_pydict())


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ("title", "names of F are taken from row 3"),
        ("rows of separators", "Skipped 2 rows"),
        ("row numbers", "Column 1 of F has no name"),
        ("totals", "starts with 'Total'"),
    ],
)
def test_what_is_skipped_is_said(read, notes, variant, expected):
    read(VARIANTS[variant])
    assert [expected in note for note in notes] == [True]


def test_gzip_and_standard_input(tmp_path, monkeypatch):
    (tmp_path / "plain").write_text(CLEAN, "utf-8")
    (tmp_path / "cut").write_bytes(gzip.compress(CLEAN.encode())[:-9])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert read_table("-") == read_table(tmp_path / "plain")
    with pytest.raises(ValueError, match="damaged gzip"):
        read_table(tmp_path / "cut")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_needs_its_flag(read, encoding):
    with pytest.raises(ValueError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding)["site"][0].as_py() == "Zürich"


def test_a_bad_byte_far_down_names_the_flag(read):
    with pytest.raises(ValueError, match="--encoding"):
        read(b"a,b\n" + b"x,1\n" * 5000 + b"\xfc,2\n")


UTC = dt.UTC


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2", "2.5"], [1, 2, 2.5]),
        (["1", "2", "9007199254740993"], [1, 2, 2**53 + 1]),
        (["18446744073709551615", "", "1"], [2**64 - 1, None, 1]),
        (["1", "+2e3", "-inf"], [1, 2000, -np.inf]),
        (["1", "2", "NULL"], [1, 2, None]),
        (["1,5", "1,200"], [1.5, 1.2]),
        (["None", "Few", "NA"], ["None", "Few", None]),
        (["New\u00a0York", "New York"], ["New York"] * 2),
        (["1.2.10", "1.2.11"], ["1.2.10", "1.2.11"]),
        (["a", "b", "c", "7"], ["a", "b", "c", "7"]),
        (['5" pipe', "two\nlines"], ['5" pipe', "two\nlines"]),
        (["01/02/2024", "31/01/2024"], [dt.date(2024, 2, 1), dt.date(2024, 1, 31)]),
        (["1/2/24", "1/31/99"], [dt.date(2024, 1, 2), dt.date(1999, 1, 31)]),
        (["2 Jan 2024", "March 4, 2024"], [dt.date(2024, 1, 2), dt.date(2024, 3, 4)]),
        (
            ["2024-01-02T03:04:05", "2024/1/2 1:30 PM"],
            [dt.datetime(2024, 1, 2, 3, 4, 5), dt.datetime(2024, 1, 2, 13, 30)],
        ),
        (
            ["2024-01-02 03:00:00Z", "2024-01-02 03:00:00+01:30"],
            [dt.datetime(2024, 1, 2, 3, tzinfo=UTC), dt.datetime(2024, 1, 2, 1, 30, tzinfo=UTC)],
        ),
        (
            ["2.1.2024 03:00 UTC", "13.1.2024 03:00 -0100"],
            [dt.datetime(2024, 1, 2, 3, tzinfo=UTC), dt.datetime(2024, 1, 13, 4, tzinfo=UTC)],
        ),
        (["12:05 am", "23:59:59.5"], [dt.time(0, 5), dt.time(23, 59, 59, 500_000)]),
        (["25:00:00", "-1 days +23:00:00"], [dt.timedelta(hours=25), dt.timedelta(hours=-1)]),
    ],
)
def test_cells_get_their_type(column, cells, expected):
    assert column(*cells) == expected


def test_nanoseconds_survive(read):
    table = read("t,k\n1970-01-01 00:00:01,1\n1970-01-01 00:00:00.000000001,1\n")
    assert table["t"].cast(pa.int64()).to_pylist() == [10**9, 1]


@pytest.mark.parametrize(
    ("cells", "message", "options", "expected"),
    [
        (["1", "2", "ask"], r"1 of 3 rows \(first: 'ask', row 4\)", {"na": ("ask",)}, [1, 2, None]),
        (["7", "1,200"], r"'1,200' \(row 3\).*--decimal", {"decimal": "."}, [7, 1200]),
        (["7", "1,200"], r"'1,200' \(row 3\).*--decimal", {"decimal": ","}, [7, 1.2]),
        (
            ["01/01/2024", "01/02/2024"],
            r"'01/02/2024' \(row 3\).*--date-order",
            {"date_order": "mdy"},
            [dt.date(2024, 1, 1), dt.date(2024, 1, 2)],
        ),
        (
            ["2024-01-01", "2024-02-30"],
            "other than dates.*'2024-02-30', row 3",
            {"na": ("2024-02-30",)},
            [dt.date(2024, 1, 1), None],
        ),
    ],
)
def test_what_is_ambiguous_is_refused_until_settled(column, cells, message, options, expected):
    with pytest.raises(ValueError, match=f"Column 'x' of F .*{message}"):
        column(*cells)
    assert column(*cells, **options) == expected


def test_points_in_a_file_with_semicolons_may_be_thousands(column):
    with pytest.raises(ValueError, match="--decimal"):
        column("7", "1.200", separator=";")
    assert column("0.7", "1.200", separator=";") == [0.7, 1.2]


def test_missing_values_can_be_chosen(column):
    assert column("1", "-999", "-999.0", na=("-999",)) == [1, None, None]
    assert column("NA", "", "DE", na_as_text=True) == ["NA", None, "DE"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "F is empty"),
        ("a,b\n", "names but no rows"),
        ("a,b\n\n\n", "names but no rows"),
        ("Title\n\na,b,a\n1,2,3\n4,5,6\n", r"Columns 1 and 3 of F are both named 'a' \(row 3\)"),
        ("a,b\n1,2\n\n3,4\n5\n", "Row 5 of F has 1 cell"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Row 4 of F has 3 cells"),
        ('a,b\n1,2\n3,"x\n4,y\n', "Row 3 of F has a quote that is not closed"),
        ("1.5,2\n3,4\n", "--header-row 0"),
        ("T\n\na,b\n1,2\n\n,\n3,4\nx,5\n", "'x', row 8"),
        ("t,k\n2024-01-01 01:00Z,1\n2024-01-01 01:00,1\n", "times with a zone.*row 3"),
    ],
)
def test_bad_files(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_the_header_and_separator_can_be_stated(read):
    assert read("1.5,2\n3,4\n", header_row=0).to_pydict() == {"x0": [1.5, 3], "x1": [2, 4]}
    assert read("a,b\n1990,2000\n1,2\n", header_row=2).column_names == ["1990", "2000"]
    assert read("a  b\n1  2\n3 4\n", separator=" ").to_pydict() == {"a": [1, 3], "b": [2, 4]}


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("site,size\n\nsouth,NA\neast,3\nwest,4\n", ["site", "size"]),
        ("name,city\nA,B\n\nC,D\nE,F\nG,H\n", ["name", "city"]),
        ("Exported,today\n\nx,y\n1,2\n3,4\n5,6\n", ["x", "y"]),
        ("Title\n\nx\n1\n2\n3\n", ["x"]),
        ("Title\nname,2020,2021\na,1,2\nb,3,4\n", ["name", "2020", "2021"]),
        ("0,1\n5,6\n7,8\n", ["0", "1"]),
        ("PAR1,PAR2\n1,2\n3,4\n", ["PAR1", "PAR2"]),
    ],
)
def test_the_header_is_told_from_titles_and_data(read, content, names):
    assert read(content).column_names == names


def test_a_row_of_missing_values_is_not_a_blank_row(read):
    assert read("a,b\n1,2\nNA,NA\n3,4\n")["a"].to_pylist() == [1, None, 3]
    assert read('a\n1\n""\n\n3\n')["a"].to_pylist() == [1, None, 3]


@pytest.mark.parametrize(
    ("wanted", "cells", "expected"),
    [
        (Feature("x", "category", ("007", "a", "NA")), ["007", "NA", ""], ["007", "NA", None]),
        (Feature("x", "category", (" a", "b")), ["a", "b"], [" a", "b"]),
        (Feature("x", "category", (7, 8)), ["007", "8.0"], [7, 8]),
        (Feature("x", "category", (False, True)), ["1", "FALSE"], [True, False]),
        (Feature("x", "duration", unit="us"), ["1:00", ""], [dt.timedelta(hours=1), None]),
        (Feature("x"), ["", ""], [None, None]),
        ("label", ["01234", "1234"], ["01234", "1234"]),
        ("label", ["4", "6"], [4, 6]),
        ("raw", ["007", "NA"], ["007", "NA"]),
    ],
)
def test_a_column_is_read_as_wanted(saved, wanted, cells, expected):
    with open_table(saved("x,k,k\n" + "".join(f"{cell},1,a\n" for cell in cells))) as file:
        assert file.read({"x": wanted})["x"].to_pylist() == expected


def test_text_in_a_fitted_number_is_refused(saved):
    with (
        open_table(saved("x,k\na,1\nb,1\n")) as file,
        pytest.raises(ValueError, match=r"'a', row 2\), but it held numbers at fit"),
    ):
        file.read({"x": Feature("x")})


def test_a_long_regular_file_takes_one_pass_of_many_batches(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    n = 9000
    late_fraction = np.where(np.arange(n) == n - 1, 0.5, random.integers(9, size=n))
    table = pa.table(
        {
            "real": random.normal(size=n) * 10.0 ** random.integers(-30, 30, n),
            "gaps": pa.array(random.integers(2**50, size=n) // 1000, mask=random.random(n) < 0.3),
            "late": late_fraction,
            "text": [f'"{k}", é' for k in random.integers(3000, size=n)],
            "moment": random.integers(10**15, size=n).astype("M8[us]"),
        }
    )
    with (tmp_path / "long.csv").open("wb") as file:
        write_csv(table, file)
    monkeypatch.setattr(duck, "_BATCH_CELLS", 1)
    monkeypatch.setattr(regular, "_SPARE_ROOM", 0.3)
    monkeypatch.delattr(delimited.CsvFile, "_rows")
    monkeypatch.setattr(delimited.CsvFile, "_text_columns", None)
    assert read_table(tmp_path / "long.csv").to_pydict() == table.to_pydict()


def test_written_text_stays_text():
    cells = ["=1+1", "+x", "-x", "@x", " =x", "-2.5", 'a "b",\nc', None]
    table = pa.table({"=name": pa.array(cells).dictionary_encode(), "n": [-0.1] * len(cells)})
    stream = io.BytesIO()
    write_csv(table, stream)
    header, *rows = csv.reader(io.StringIO(stream.getvalue().decode()))
    assert header == ["'=name", "n"]
    assert [row[0] for row in rows] == ["'" + cell for cell in cells[:5]] + [*cells[5:7], ""]
    assert {row[1] for row in rows} == {"-0.1"}
