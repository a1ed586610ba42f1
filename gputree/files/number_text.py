"""Numbers as people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gputree.tables.numbers import LARGEST_SAFE_INTEGER

OTHER_MARK = {".": ",", ",": "."}
_GAPS = " '\u00a0\u202f\u2019"  # what stands between thousands, besides the other mark
_MINUS = "\u2212"


def _pattern(mark: str, grouped: bool) -> str:
    whole = "[0-9]+"
    if grouped:
        whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]}{_GAPS}][0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"^[-+{_MINUS * grouped}]?(?:{digits}|(?i:inf|infinity))$"


# By decimal mark. Both Python and Arrow run these. DuckDB reads the plain ones itself.
NUMBER = {mark: _pattern(mark, grouped=True) for mark in OTHER_MARK}
PLAIN_NUMBER = {mark: _pattern(mark, grouped=False) for mark in OTHER_MARK}
_POINT_NUMBER, _COMMA_NUMBER = re.compile(NUMBER["."]), re.compile(NUMBER[","])


@dataclass(frozen=True)
class DecimalMark:
    """A file's decimal mark. Unless it is `certain`, it is only what such files usually have."""

    mark: str
    certain: bool
    stated: bool = False

    @staticmethod
    def of(cells: Iterable[str], separator: str, stated: str | None) -> "DecimalMark":
        """Cells such as 0,5 or 1.25 settle what 1,200 means elsewhere in their file."""
        if stated:
            return DecimalMark(stated, certain=True, stated=True)
        marked = {cell for cell in cells if "." in cell or "," in cell}
        fits = {(bool(_POINT_NUMBER.match(c)), bool(_COMMA_NUMBER.match(c))) for c in marked}
        points, commas = (True, False) in fits, (False, True) in fits
        if points != commas:
            return DecimalMark("." if points else ",", certain=True)
        return DecimalMark("," if separator == ";" else ".", certain=False)


def is_number(cell: str) -> bool:
    return bool(_POINT_NUMBER.match(cell) or _COMMA_NUMBER.match(cell))


def matching(words: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(words, pattern))


def parse_numbers(words: pa.Array, mark: str) -> pa.Array:
    """From words that all match NUMBER[mark]."""
    words = pc.replace_substring_regex(words, f"^[+]|[{OTHER_MARK[mark]}{_GAPS}]", "")
    words = pc.replace_substring(pc.replace_substring(words, _MINUS, "-"), ",", ".")
    return parse_plain_numbers(words)


def parse_plain_numbers(words: pa.Array) -> pa.Array:
    """Raises ArrowInvalid unless each word is null or a number with a decimal point."""
    floats = words.cast(pa.float64())
    numbers = whole_if_possible(floats)
    if numbers is not None:
        return numbers
    for dtype in (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return pc.utf8_ltrim(words, "+").cast(dtype)
    return floats


def whole_if_possible(floats: pa.Array) -> pa.Array | None:
    """Integers if every value is whole; None if then some are too large to have been exact."""
    if not all(value is None or value.is_integer() for value in floats[:16].to_pylist()):
        return floats
    values = np.asarray(floats)  # NumPy finds extremes 20 times as fast as Arrow
    extremes = (extreme.reduce(values, initial=0) for extreme in (np.fmin, np.fmax))
    if any(LARGEST_SAFE_INTEGER <= abs(extreme) <= 2.0**64 for extreme in extremes):
        return None
    try:
        return floats.cast(pa.int64())
    except pa.ArrowInvalid:
        return floats


def without_numbers(numbers: pa.Array, spellings: Iterable[str]) -> pa.Array:
    """Null in place of the numbers that stand for a missing value, such as -999."""
    for spelling in spellings:
        if re.match(PLAIN_NUMBER["."], plain := spelling.replace(",", ".")):
            marked = pc.equal(numbers.cast(pa.float64(), safe=False), float(plain))
            numbers = pc.if_else(marked, None, numbers)
    return numbers
