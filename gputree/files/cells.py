"""Giving a column of text its type. What could be read in two ways is refused."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gputree.files import number_text, time_text
from gputree.files.number_text import NUMBER, OTHER_MARK, DecimalMark, matching
from gputree.files.options import ReadOptions
from gputree.files.spellings import Spellings, without_words
from gputree.files.table_file import Wanted, tidy
from gputree.tables.schema import Feature

_GLANCE = 100  # rows
_BOOLEAN = "^(?i:true|false)$"
_PADDED_CODE = "^0[0-9]"
_FAMILY = {"number": "numbers", "date": "dates", "datetime": "dates"}
_FAMILY |= {"time": "times", "duration": "times"}


@dataclass(frozen=True)
class Reading:
    """Which of a column's words are of one family, and how to parse them if all are."""

    fits: np.ndarray
    parse: Callable[[], pa.Array]


@dataclass(frozen=True)
class Typist:
    """Types the columns of one file."""

    label: str
    options: ReadOptions
    decimal: DecimalMark
    row_number: Callable[[int], int]

    def typed(self, name: str, text: pa.ChunkedArray, wanted: Wanted) -> pa.Array:
        """A column that is not text has its type already."""
        kind = getattr(text.type, "value_type", text.type)
        if wanted == "raw" or kind not in (pa.string(), pa.large_string()):
            return text
        family = family_of(wanted)
        if (plain := self._plainly(text, family)) is not None:
            return plain
        levels = text_levels(wanted)
        place = f"Column {name!r} of {self.label}"
        column = Spellings(text, self.options.missing - set(levels), place, self.row_number)
        if not len(column.words):
            return pa.nulls(len(text))
        if family == "labels":
            return self._labels(column, levels, guess=wanted == "label")
        if family is None:
            return self._guessed(column, name)
        reading = self._reading(column, family, wanted)
        if family == "numbers" and not reading.fits.all():
            booleans = self._reading(column, "booleans", wanted)
            reading = booleans if booleans.fits.all() else reading
        if not reading.fits.all():
            reason = "it must be numeric" if wanted == "number" else f"it held {family} at fit"
            column.refuse_strays(reading.fits, family, reason)
        return column.per_row(reading.parse())

    def _plainly(self, text: pa.ChunkedArray, family: str | None) -> pa.ChunkedArray | None:
        """Plain numbers and ISO timestamps, which need no look at each distinct word."""
        if pa.types.is_dictionary(text.type):
            return None

        def words(cells: pa.ChunkedArray) -> pa.ChunkedArray:
            return without_words(pc.utf8_trim_whitespace(cells), self.options.missing)

        first = words(text[:_GLANCE])
        with suppress(pa.ArrowInvalid):
            if family in (None, "dates") and (kind := time_text.iso_timestamp_type(first)):
                return words(text).cast(kind)
            if family in (None, "numbers") and self.decimal.mark == ".":
                first.cast(pa.float64())
                numbers = number_text.parse_plain_numbers(words(text))
                if numbers.null_count < len(numbers):
                    return number_text.without_numbers(numbers, self.options.na)
        return None

    def _guessed(self, column: Spellings, name: str) -> pa.Array:
        booleans = self._reading(column, "booleans", "any")
        if booleans.fits.all():
            return column.per_row(booleans.parse())
        for family in ("numbers", "dates", "times"):
            reading = self._reading(column, family, "any")
            if reading.fits.all():
                return column.per_row(reading.parse())
            if column.mostly(reading.fits):
                more = f" If the column is a category, say --categorical {shlex.quote(name)}."
                column.refuse_strays(reading.fits, family, f"the rest are {family}", more)
        return column.as_labels()

    def _labels(self, column: Spellings, levels: dict[str, str], guess: bool) -> pa.Array:
        """Numbers stay numbers, as in a data frame, unless they are codes such as 01234."""
        if guess and not matching(column.words, _PADDED_CODE).any():
            for family in ("booleans", "numbers"):
                if (reading := self._reading(column, family, "any")).fits.all():
                    return column.per_row(reading.parse())
        if all(word == level for word, level in levels.items()):
            return column.as_labels()
        return column.as_labels(pa.array([levels.get(w, w) for w in column.words.to_pylist()]))

    def _reading(self, column: Spellings, family: str, wanted: Wanted) -> Reading:
        words = column.words
        if family == "numbers":
            return self._numbers(column)
        if family == "dates":
            return self._dates(column)
        if family == "booleans":
            pattern = _BOOLEAN if wanted in ("any", "number") else f"{_BOOLEAN}|^[01]$"
            return Reading(matching(words, pattern), lambda: pc.utf8_lower(words).cast(pa.bool_()))
        spans = _parsed(words, time_text.SPAN, time_text.parse_span)
        durations = isinstance(wanted, Feature) and wanted.kind == "duration"
        durations = durations or bool(matching(words, "day").any())
        return Reading(_fitting(spans), lambda: time_text.span_array(spans, durations))

    def _numbers(self, column: Spellings) -> Reading:
        usual, other = self.decimal.mark, OTHER_MARK[self.decimal.mark]
        fits = {mark: matching(column.words, NUMBER[mark]) for mark in (usual, other)}
        better = not self.decimal.stated and fits[other].sum() > fits[usual].sum()
        mark = other if better else usual

        def parse() -> pa.Array:
            doubtful = matching(column.words, f"[{other}]")
            if not self.decimal.certain and not better and fits[other].all() and doubtful.any():
                word, row = column.first(doubtful)
                raise ValueError(
                    f"{column.place} has {word!r} (row {row}), where {other!r} could mark "
                    "decimals or thousands. Give the decimal mark with --decimal . or --decimal ,"
                )
            numbers = number_text.parse_numbers(column.words, mark)
            return number_text.without_numbers(numbers, self.options.na)

        return Reading(fits[mark], parse)

    def _dates(self, column: Spellings) -> Reading:
        def in_order(order: str) -> list:
            return _parsed(column.words, time_text.MOMENT, time_text.parse_moment, order)

        moments = rival = in_order(self.options.date_order or "dmy")
        if not self.options.date_order and matching(column.words, r"^\d\d?[-/.]\d").any():
            moments, rival = sorted([moments, in_order("mdy")], key=lambda m: m.count(None))

        def parse() -> pa.Array:
            if rival != moments and None not in rival:
                word, row = column.first(np.array(list(map(tuple.__ne__, moments, rival))))
                raise ValueError(
                    f"{column.place} has dates such as {word!r} (row {row}), which could have the "
                    "day or the month first. Say --date-order dmy or --date-order mdy."
                )
            zoned = np.array([moment.zoned for moment in moments])
            if zoned.any() and not zoned.all():
                column.refuse_strays(zoned, "times with a zone", "the rest have one")
            return time_text.moment_array(moments)

        return Reading(_fitting(moments), parse)


def family_of(wanted: Wanted) -> str | None:
    """What the cells must be: numbers, booleans, dates, times or labels; None if any will do."""
    if not isinstance(wanted, Feature):
        return {"any": None, "number": "numbers"}.get(wanted, "labels")
    if wanted.kind in _FAMILY:
        return _FAMILY[wanted.kind]
    if not wanted.levels or any(isinstance(level, str) for level in wanted.levels):
        return "labels"
    return "booleans" if isinstance(wanted.levels[0], bool) else "numbers"


def text_levels(wanted: Wanted) -> dict[str, str]:
    """A fitted feature's text levels, by the word that each one is in a file."""
    levels = wanted.levels if isinstance(wanted, Feature) else ()
    texts = [level for level in levels if isinstance(level, str)]
    already_tidy_last = sorted(texts, key=lambda level: level == tidy(level))
    return {tidy(level): level for level in already_tidy_last if tidy(level)}


def _parsed(words: pa.Array, pattern: str, parse: Callable, *arguments: str) -> list:
    """Each word's value or None. Python parses only the words that Arrow found likely."""
    values: list = [None] * len(words)
    likely = np.flatnonzero(matching(words, pattern))
    for position, word in zip(likely.tolist(), words.take(likely).to_pylist(), strict=True):
        values[position] = parse(word, *arguments)
    return values


def _fitting(values: list) -> np.ndarray:
    return np.array([value is not None for value in values])
