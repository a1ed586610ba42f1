"""CSV, TSV and their relatives.

A regular file takes one pass of DuckDB, which parses the columns that start with plain numbers.
If that fails, DuckDB reads every cell as text. Python's reader takes short files and those whose
rows DuckDB refuses: it is slow, but it is the one that knows row numbers.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc

from gputree.files.cells import family_of, text_levels
from gputree.files.duck import CsvBody
from gputree.files.layout import find_separator
from gputree.files.number_text import PLAIN_NUMBER, whole_if_possible, without_numbers
from gputree.files.options import ReadOptions
from gputree.files.table_file import Note, Wanted
from gputree.files.text_table import TOTALS, TextTable, filled_rows

SAMPLE_LINES = 500
_BATCH_CELLS = 2**20
_TAIL_BYTES = 2**16
_LONGEST_CELL = 2**21  # DuckDB's limit on a row
_SAFE_DIGITS = 15


class CsvFile(TextTable):
    """`path` holds UTF-8."""

    def __init__(self, path: Path, label: str, options: ReadOptions, note: Note) -> None:
        self._path, self.label = path, label
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        with self._opened() as file:
            lines = list(islice(file, SAMPLE_LINES + (options.header_row or 0)))
            is_short = not file.read(1)
            if "\0" in "".join(lines[:1]):
                raise ValueError(not_text(label, options.encoding))
            self._separator = options.separator or find_separator(lines)
            rows = list(csv.reader(lines, delimiter=self._separator, skipinitialspace=True))
        super().__init__(label, rows, self._separator, options, note)
        # DuckDB skips lines, not rows, and allows just one space before a quote.
        above = "".join(cell for row in rows[: self._header_row] for cell in row)
        odd = "\n" in above or any('  "' in line for line in lines) or self._separator == " "
        self._body = None
        if not is_short and not odd:
            self._body = CsvBody(path, self._separator, self._header_row, len(self.header))

    def row_number(self, index: int) -> int:
        numbers = (number for number, row in self._rows() if row)
        return next(islice(numbers, index, None))

    def _read(self, wanted: dict[int, Wanted]) -> pa.Table:
        columns = self._read_regular(wanted)
        return super()._read(wanted) if columns is None else self._typed(columns, wanted)

    def _typed_column(self, position: int, cells: pa.ChunkedArray, wanted: Wanted) -> pa.Array:
        if cells.type in (pa.float64(), pa.int64()):
            return without_numbers(cells, self._options.na)
        return super()._typed_column(position, cells, wanted)

    def _read_regular(self, wanted: dict[int, Wanted]) -> dict[int, pa.ChunkedArray] | None:
        if self._body is None or "raw" in wanted.values() or self._may_end_in_totals():
            return None
        types = {
            p: "DOUBLE" if self._starts_plain(p, how) else "VARCHAR" for p, how in wanted.items()
        }
        missing = self._options.missing.difference(*map(text_levels, wanted.values()))
        # DuckDB takes a number's spaces off, but not those of a missing value.
        spellings = [pad + word for word in missing for pad in ("", " ") if self._fits_cell(word)]
        columns = self._body.read(types, spellings, self._typist.decimal.mark)
        if columns is None or _has_row_of_nulls(columns):
            return None
        columns = [whole_if_possible(c) if c.type == pa.float64() else c for c in columns]
        if any(column is None for column in columns):
            return None
        return dict(zip(wanted, columns, strict=True))

    def _fits_cell(self, word: str) -> bool:
        return self._separator not in word and '"' not in word

    def _starts_plain(self, position: int, wanted: Wanted) -> bool:
        """Whether the sample has only numbers that DuckDB reads, and reads exactly."""
        cells = {row[position] for row in self._sample if position < len(row)}
        cells -= self._options.missing
        plain = re.compile(PLAIN_NUMBER[self._typist.decimal.mark])
        return (
            family_of(wanted) in (None, "numbers")
            and bool(cells)
            and all(map(plain.match, cells))
            and not any(len(cell) > _SAFE_DIGITS and cell.lstrip("-").isdigit() for cell in cells)
        )

    def _may_end_in_totals(self) -> bool:
        with self._path.open("rb") as file:
            file.seek(max(0, self._path.stat().st_size - _TAIL_BYTES))
            blank = f'{self._separator}" \t\r\n'
            last = file.read().decode(errors="replace").rstrip(blank).splitlines()[-1:]
        return any(TOTALS.match(line.lstrip(blank)) for line in last)

    def _text_columns(self) -> list[pa.ChunkedArray]:
        width = len(self.header)
        if self._body and width > 1:
            columns = self._body.read(dict.fromkeys(range(width), "VARCHAR"))
            if columns is not None:
                filled = filled_rows(columns)
                n_blank = pc.sum(pc.invert(filled), min_count=0).as_py()
                self._note_blank_rows(n_blank)
                return [column.filter(filled) for column in columns] if n_blank else columns
        chunks: list[list[pa.Array]] = [[] for _ in range(width)]
        rows, n_blank = (row for _, row in self._rows()), 0
        while batch := list(islice(rows, _BATCH_CELLS // width + 1)):
            n_blank += batch.count([])
            for position, cells in enumerate(zip(*filter(None, batch), strict=True)):
                chunks[position].append(pa.array(cells, pa.string()))
        self._note_blank_rows(n_blank)
        return [pa.chunked_array(column, pa.string()) for column in chunks]

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header with its number; [] for a row of bare separators."""
        width, number = len(self.header), self._header_row
        needed = max(position for position, name in enumerate(self.header) if name) + 1
        space_after_quote = re.compile(f'(?<!")" +(?=[{re.escape(self._separator)}\n]|$)')
        with self._opened() as file:
            for _ in islice(csv.reader(file, delimiter=self._separator), number):
                pass
            lines = (space_after_quote.sub('"', line) if '" ' in line else line for line in file)
            rows = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
            try:
                for row in rows:
                    number += 1
                    if not "".join(row).strip() and (width > 1 or not row):
                        if len(row) > 1:
                            yield number, []
                        continue
                    if len(row) != width:
                        if len(row) < needed or "".join(row[width:]).strip():
                            raise ValueError(self._ragged(number, row))
                        row = row[:width] + [""] * (width - len(row))
                    yield number, row
            except csv.Error as error:
                raise ValueError(
                    f"Row {number + 1} of {self.label} has a quote that is not closed at the end "
                    f'of its cell ({error}). Inside a quoted cell, write a quote as "".'
                ) from None

    def _ragged(self, number: int, row: list[str]) -> str:
        return (
            f"Row {number} of {self.label} has {len(row)} cell{'s' * (len(row) != 1)} (the first "
            f"is {row[0][:40]!r}), but there are {len(self.header)} columns"
            f"{self._header_place() if self._header_row else ''}. Correct the row. If the header "
            f"or the separator {self._separator!r} is wrong, say --header-row or --separator."
        )

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        try:
            with self._path.open(encoding="utf-8-sig") as file:
                yield file
        except UnicodeError:
            raise ValueError(not_text(self.label, "utf-8")) from None
        except csv.Error as error:
            raise ValueError(f"{self.label} is not a table of text: {error}.") from None


def not_text(label: str, encoding: str) -> str:
    return (
        f"{label} is not {encoding} text. Give its encoding with --encoding: Excel on Windows "
        "mostly saves cp1252 or utf-16."
    )


def _has_row_of_nulls(columns: list[pa.ChunkedArray]) -> bool:
    """Such a row may be blank, or have values in the columns that were not read."""
    if not all(column.null_count for column in columns):
        return False
    return pc.any(reduce(pc.and_, (column.is_null() for column in columns))).as_py()
