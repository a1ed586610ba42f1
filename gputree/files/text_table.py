"""What CSV files and Excel sheets share: cells of text, with a header somewhere near the top."""

import re
from abc import abstractmethod
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gputree.files.cells import Typist
from gputree.files.layout import HEADER_WITHIN, find_header
from gputree.files.number_text import DecimalMark, is_number
from gputree.files.options import ReadOptions
from gputree.files.table_file import Note, TableFile, Wanted, tidy

TOTALS = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class TextTable(TableFile):
    def __init__(
        self,
        label: str,
        first_rows: list[list[str]],
        separator: str,
        options: ReadOptions,
        note: Note,
    ) -> None:
        self.label, self._options, self._note = label, options, note
        rows = [[cell.strip() for cell in row] for row in first_rows]
        if not any(map(any, rows[:HEADER_WITHIN])):
            problem = (
                f"starts with {HEADER_WITHIN} blank rows" if any(map(any, rows)) else "is empty"
            )
            raise ValueError(f"{label} {problem}.")
        self._header_row = self._find_header_row(rows)
        self._sample = [row for row in rows[self._header_row :] if any(row)]
        if self._header_row:
            self.header = [tidy(name) for name in rows[self._header_row - 1]]
        else:
            self.header = [f"x{position}" for position in range(len(self._sample[0]))]
        for position, name in enumerate(self.header):
            if not name and any(any(row[position : position + 1]) for row in self._sample):
                note(f"Column {position + 1} of {label} has no name, so it is left out.")
        cells = (cell for row in self._sample for cell in row)
        decimal = DecimalMark.of(cells, separator, options.decimal)
        if decimal.certain and (decimal.mark == "," or separator == ";"):
            self.unusual_decimal = decimal.mark
        self._typist = Typist(label, options, decimal, self.row_number)

    @abstractmethod
    def _text_columns(self) -> list[pa.ChunkedArray]:
        """Every column under the header as text, without the blank rows."""

    def _read(self, wanted: dict[int, Wanted]) -> pa.Table:
        columns = self._without_totals(self._text_columns())
        return self._typed({position: columns[position] for position in wanted}, wanted)

    def _typed(self, columns: dict[int, pa.ChunkedArray], wanted: dict[int, Wanted]) -> pa.Table:
        def typed(position: int) -> pa.ChunkedArray:
            return self._typist.typed(self.header[position], columns[position], wanted[position])

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return pa.Table.from_arrays(
                list(pool.map(typed, wanted)), [self.header[p] for p in wanted]
            )

    def _header_place(self) -> str:
        return f" (row {self._header_row})"

    def _find_header_row(self, rows: list[list[str]]) -> int:
        stated = self._options.header_row
        if stated is not None:
            if stated and not any(map(any, rows[stated - 1 : stated])):
                raise ValueError(f"--header-row is {stated}, but {self.label} has no names there.")
            return stated
        position = find_header(rows)
        names = [name for name in rows[position] if name]
        if all(map(is_number, names)) and names != [str(k) for k in range(len(names))]:
            raise ValueError(
                f"Row {position + 1} of {self.label} has numbers where column names belong. "
                "Say --header-row 0 if the file has no names (the columns are then x0, x1, ...), "
                f"or --header-row {position + 1} if these are the names."
            )
        if any(map(any, rows[:position])):
            self._note(f"The column names of {self.label} are taken from row {position + 1}.")
        return position + 1

    def _without_totals(self, columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
        for column in columns if len(columns[0]) > 1 else ():
            if not (cell := column[-1].as_py() or "").strip():
                continue
            if TOTALS.fullmatch(cell.strip()) and pc.index(column, cell).as_py() == len(column) - 1:
                self._note(f"The last row of {self.label} starts with {cell!r}, so it is left out.")
                return [column[:-1] for column in columns]
            break
        return columns

    def _without_blank_rows(
        self, columns: list[pa.ChunkedArray]
    ) -> tuple[list[pa.ChunkedArray], np.ndarray]:
        """The rows with more than spaces in some cell, and which they were."""
        filled = np.zeros(len(columns[0]), bool)
        for column in columns:
            filled |= np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False))
            if filled.all():
                return columns, filled
        self._note_blank_rows(len(filled) - int(filled.sum()))
        return [column.filter(filled) for column in columns], filled

    def _note_blank_rows(self, count: int) -> None:
        if count:
            rows = "1 row" if count == 1 else f"{count:,} rows"
            self._note(f"Skipped {rows} of {self.label} in which every cell is empty.")
