"""CSV, TSV and their relatives.

A regular file takes one pass of DuckDB, which parses the columns that start with plain numbers.
If that fails, DuckDB reads every cell as text. Python's reader takes short files and those whose
rows DuckDB refuses: it is slow, but it is the one that knows row numbers.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from gputree.files.duck import CsvBody
from gputree.files.layout import find_separator
from gputree.files.options import ReadOptions
from gputree.files.piles import IrregularError
from gputree.files.regular import RegularReader
from gputree.files.table_file import Note, Wanted
from gputree.files.text_table import TOTALS, TextTable

SAMPLE_LINES = 500
_SAMPLE_CHARACTERS, _FEWEST_LINES = 2**18, 20  # wide rows make for a shorter sample
_BATCH_CELLS = 2**20
_TAIL_BYTES = 2**16
_LONGEST_CELL = 2**21  # DuckDB's limit on a row


class CsvFile(TextTable):
    """`path` holds UTF-8."""

    def __init__(self, path: Path, label: str, options: ReadOptions, note: Note) -> None:
        self._path, self.label = path, label
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        with self._opened() as file:
            lines = list(islice(file, (options.header_row or 0) + min(SAMPLE_LINES, _FEWEST_LINES)))
            lines += _lines_within(file, SAMPLE_LINES - _FEWEST_LINES, _SAMPLE_CHARACTERS)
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
        if self._body and "raw" not in wanted.values() and not self._may_end_in_totals():
            reader = RegularReader(
                self._body, self._sample, self._options, self._typist.decimal.mark
            )
            if (columns := reader.read(wanted)) is not None:
                return self._typed(columns, wanted)
        return super()._read(wanted)

    def _may_end_in_totals(self) -> bool:
        with self._path.open("rb") as file:
            file.seek(max(0, self._path.stat().st_size - _TAIL_BYTES))
            blank = f'{self._separator}" \t\r\n'
            last = file.read().decode(errors="replace").rstrip(blank).splitlines()[-1:]
        return any(TOTALS.match(line.lstrip(blank)) for line in last)

    def _text_columns(self) -> list[pa.ChunkedArray]:
        width = len(self.header)
        if self._body and width > 1:
            with suppress(IrregularError):
                if batches := list(self._body.batches(dict.fromkeys(range(width), "VARCHAR"))):
                    return self._without_blank_rows(pa.Table.from_batches(batches).columns)[0]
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
            f"is {row[0][:40]!r}), but the table has {len(self.header)}"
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


def _lines_within(file: TextIO, n_lines: int, n_characters: int) -> list[str]:
    lines: list[str] = []
    while len(lines) < n_lines and n_characters > 0 and (line := file.readline()):
        lines.append(line)
        n_characters -= len(line)
    return lines


def not_text(label: str, encoding: str) -> str:
    return (
        f"{label} is not {encoding} text. Give its encoding with --encoding: Excel on Windows "
        "mostly saves cp1252 or utf-16."
    )
