"""Excel workbooks. A sheet is read as text and then typed like a CSV file."""

from pathlib import Path

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gputree.files.layout import HEADER_WITHIN
from gputree.files.options import ReadOptions
from gputree.files.table_file import Note
from gputree.files.text_table import TextTable

_DAY_ZERO = "1899-12-31 "  # Excel keeps a time or a duration as a moment counted from here


class Workbook(TextTable):
    def __init__(self, path: Path, label: str, options: ReadOptions, note: Note) -> None:
        try:
            columns = _sheet_as_text(path, label, options.sheet, note)
        except fastexcel.FastExcelError as error:
            reason = str(error).splitlines()[0]
            raise ValueError(f"{label} is not an Excel workbook, or is damaged: {reason}") from None
        n_first = 2 * HEADER_WITHIN + (options.header_row or 0)
        first = (column[:n_first].fill_null("").to_pylist() for column in columns)
        super().__init__(label, list(map(list, zip(*first, strict=True))), ",", options, note)
        body = [pa.chunked_array([column[self._header_row :]]) for column in columns]
        self._columns, filled = self._without_blank_rows(body)
        self._numbers = np.flatnonzero(filled) + self._header_row + 1

    def row_number(self, index: int) -> int:
        return int(self._numbers[index])

    def _text_columns(self) -> list[pa.ChunkedArray]:
        return self._columns


def _sheet_as_text(path: Path, label: str, name: str | None, note: Note) -> list[pa.Array]:
    book = fastexcel.read_excel(path.read_bytes())
    sheets = ", ".join(map(repr, book.sheet_names))
    if name is not None and name not in book.sheet_names:
        raise ValueError(f"{label} has no sheet {name!r}. Its sheets are {sheets}.")
    if name is None and len(book.sheet_names) > 1:
        note(f"{label} has the sheets {sheets}. The first is read; choose another with --sheet.")
    texts, errors = book.load_sheet(
        name or 0, header_row=None, skip_rows=0, dtypes="string"
    ).to_arrow_with_errors()
    if errors and errors.errors:
        row = min(error.position[0] for error in errors.errors) + 1
        note(
            f"Cells of {label} with errors such as #DIV/0! are read as missing (first: row {row})."
        )
    numbers = book.load_sheet(name or 0, header_row=None, skip_rows=0, dtypes="float").to_arrow()
    return [
        _without_day_zero(_with_all_digits(text, number))
        for text, number in zip(texts.columns, numbers.columns, strict=True)
    ]


def _with_all_digits(text: pa.Array, numbers: pa.Array) -> pa.Array:
    """fastexcel rounds a number to nine decimals when it gives it as text."""
    printed = pc.if_else(pc.match_substring_regex(text, r"^-?[0-9]+(\.[0-9]+)?$"), text, None)
    rounded = pc.not_equal(printed.cast(pa.float64()), numbers).fill_null(False)
    return pc.if_else(rounded, numbers.cast(pa.string()), text)


def _without_day_zero(text: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(text, _DAY_ZERO)).as_py():
        return text
    text = pc.replace_substring_regex(text, r"^1900-01-(\d\d) ", r"\1 days ")
    return pc.replace_substring(text, _DAY_ZERO, "")
