"""Finding the table in the first rows of a file: its separator and its header."""

import csv
from collections import Counter
from itertools import islice

from gputree.files.number_text import is_number
from gputree.files.options import USUAL_MISSING

HEADER_WITHIN = 100  # rows
_SEPARATORS = "\t;|,"  # in a tie the comma loses, since it also marks decimals


def find_separator(lines: list[str]) -> str:
    """The one that splits the most rows into the same number of cells."""

    def agreeing_rows(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in islice(rows, HEADER_WITHIN) if len(row) > 1)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreeing_rows)
    # One column of text may hold any character here and there.
    n_lines = sum(1 for line in lines[:HEADER_WITHIN] if line.strip())
    in_first_line = best in next((line for line in lines if line.strip()), "")
    return best if in_first_line or agreeing_rows(best) >= max(2, n_lines / 4) else ","


def find_header(rows: list[list[str]]) -> int:
    """The position of the column names among trimmed rows, of which one is not blank.

    Titles and export details are shorter than the table, or stand apart from it.
    """
    rows = rows[:HEADER_WITHIN]
    filled = [sum(map(bool, row)) for row in rows]
    fullest = max(filled)
    # pandas and R leave the column of row numbers without a name.
    full = [
        position
        for position, row in enumerate(rows)
        if filled[position] == fullest or (0 < filled[position] == fullest - 1 and not row[0])
    ]
    first = full[0]
    wordy = [any(row) and not any(map(is_number, row)) for row in rows]
    for position in full[1:]:
        if not wordy[position]:
            break
        if not filled[position - 1] and _names_numbers(rows[position], rows[position + 1 :]):
            return position
    if wordy[first]:
        return first
    above = [p for p in range(first) if wordy[p] and 2 * filled[p] >= fullest]
    return max(above, key=filled.__getitem__, default=first)


def _names_numbers(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row has a word over a column of numbers, and so is not a row of data."""
    blank = {"", *USUAL_MISSING}
    for position, word in enumerate(row):
        cells = [cell for later in below for cell in later[position : position + 1]]
        cells = [cell for cell in cells if cell not in blank]
        if word not in blank and len(cells) > 1 and all(map(is_number, cells)):
            return True
    return False
