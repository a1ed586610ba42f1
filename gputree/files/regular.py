"""One pass over a CSV file that goes on as its first rows begin."""

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from gputree.files.cells import family_of, text_levels
from gputree.files.duck import CsvBody
from gputree.files.number_text import PLAIN_NUMBER, whole_if_possible, without_numbers
from gputree.files.options import ReadOptions
from gputree.files.piles import IrregularError, TextPile, ValuePile
from gputree.files.table_file import Wanted
from gputree.files.time_text import iso_timestamp_type

_SAFE_DIGITS = 15  # of an integer in a float
_SPARE_ROOM = 1.25  # for rows shorter than the sample's


@dataclass(frozen=True)
class RegularReader:
    body: CsvBody
    sample: list[list[str]]
    options: ReadOptions
    decimal: str

    def read(self, wanted: dict[int, Wanted]) -> dict[int, pa.Array] | None:
        """Plain numbers and ISO timestamps typed, the rest as text; None for an irregular file."""
        missing = self.options.missing.difference(*map(text_levels, wanted.values()))
        # DuckDB takes a number's spaces off, but not those of a missing value.
        missing |= {f" {word}" for word in missing}
        missing = {word for word in missing if self.body.separator not in word and '"' not in word}
        # Each spelling slows the reading by 2%, so those that the sample lacks wait for a failure.
        seen = {""}.union(*self.sample)
        likely = {word for word in missing if word == "NA" or word.strip() in seen}
        for spellings in (likely, missing):
            with suppress(IrregularError):
                return self._one_pass(wanted, sorted(spellings))
        return None

    def _one_pass(
        self, wanted: dict[int, Wanted], missing: list[str]
    ) -> dict[int, pa.Array] | None:
        row_bytes = sum(len(cell) + 1 for row in self.sample for cell in row) + 1
        n_rows = int(_SPARE_ROOM * len(self.sample) * self.body.path.stat().st_size / row_bytes)
        plans = {position: self._plan(position, how, n_rows) for position, how in wanted.items()}
        types = {position: kind for position, (kind, _) in plans.items()}
        piles = [pile for _, pile in plans.values()]
        n_read = 0
        adding: Iterable[None] = ()
        with (
            ThreadPoolExecutor(pa.cpu_count()) as pool,
            closing(self.body.batches(types, missing, self.decimal)) as batches,
        ):
            for batch in batches:
                if _has_row_of_nulls(batch.columns):
                    return None
                list(adding)  # the batch before, which was put away while this one was read
                adding = pool.map(lambda pile, cells: pile.add(cells), piles, batch.columns)
                n_read += batch.num_rows
            list(adding)
        return {p: pile.column() for p, pile in zip(wanted, piles, strict=True)} if n_read else None

    def _plan(self, position: int, wanted: Wanted, n_rows: int) -> tuple[str, ValuePile | TextPile]:
        """The type that DuckDB is to give a column, and what collects it."""
        words = {row[position] for row in self.sample if position < len(row)} - self.options.missing
        family = family_of(wanted)
        if family in (None, "numbers") and words and all(map(self._is_plain_number, words)):
            return "DOUBLE", ValuePile(self._numbers, n_rows)
        if family in (None, "dates") and (kind := iso_timestamp_type(pa.array(words, pa.string()))):
            return "VARCHAR", ValuePile(lambda cells: _timestamps(cells, kind), n_rows)
        return "VARCHAR", TextPile()

    def _is_plain_number(self, word: str) -> bool:
        """Whether DuckDB reads it, and reads it exactly."""
        too_long = len(word) > _SAFE_DIGITS and word.lstrip("-").isdigit()
        return not too_long and bool(re.match(PLAIN_NUMBER[self.decimal], word))

    def _numbers(self, floats: pa.Array) -> pa.Array | None:
        return whole_if_possible(without_numbers(floats, self.options.na))


def _timestamps(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _has_row_of_nulls(columns: list[pa.Array]) -> bool:
    """Such a row may be blank, or have values in the columns that were not read."""
    if not all(column.null_count for column in columns):
        return False
    return pc.any(reduce(pc.and_, (column.is_null() for column in columns))).as_py()
