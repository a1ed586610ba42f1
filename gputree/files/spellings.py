"""A column of text as its distinct words, so that each is parsed once."""

import shlex
from collections.abc import Callable
from functools import cached_property
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gputree.files.table_file import NO_BREAK_SPACE

_SHOWN_CHARACTERS = 60


class Spellings:
    """`words` are tidy and not missing; `codes` gives each row's word, or null."""

    def __init__(
        self, text: pa.ChunkedArray, missing: set[str], place: str, row_number: Callable[[int], int]
    ) -> None:
        encoded = text.dictionary_encode().combine_chunks()
        spaced = pc.replace_substring(encoded.dictionary, NO_BREAK_SPACE, " ")
        tidied = pc.utf8_normalize(pc.utf8_trim_whitespace(spaced), "NFC")  # as `tidy` does
        merged = without_words(tidied, missing).dictionary_encode()
        self.words: pa.Array = merged.dictionary
        self.codes: pa.Array = encoded.indices
        if not self.words.equals(encoded.dictionary):
            self.codes = merged.indices.take(encoded.indices)
        self.place = place
        self._row_number = row_number

    def per_row(self, values: pa.Array) -> pa.Array:
        return values.take(self.codes)

    def as_labels(self, labels: pa.Array | None = None) -> pa.Array:
        return pa.DictionaryArray.from_arrays(self.codes, self.words if labels is None else labels)

    def mostly(self, fits: np.ndarray) -> bool:
        """Whether the words that do not fit are strays, by their rows or by their variety."""
        if fits.all() or not fits.any():
            return bool(fits.all())
        return 2 * fits.sum() > len(fits) or 2 * self._counts[fits].sum() >= self._counts.sum()

    def first(self, chosen: np.ndarray) -> tuple[str, int]:
        """The earliest of the chosen words, and its row. Words are in order of appearance."""
        code = int(chosen.argmax())
        word = self.words[code].as_py()
        return word, self._row_number(pc.index(self.codes, code).as_py())

    def refuse_strays(self, fits: np.ndarray, kind: str, reason: str, more: str = "") -> NoReturn:
        word, row = self.first(~fits)
        shown = word if len(word) <= _SHOWN_CHARACTERS else word[:_SHOWN_CHARACTERS] + "..."
        advice = f"Correct those cells, or mark them as missing with --na={shlex.quote(shown)}."
        raise ValueError(
            f"{self.place} has something other than {kind} in {self._counts[~fits].sum():,} of "
            f"{len(self.codes):,} rows (first: {shown!r}, row {row}), but {reason}."
            + (f"\n{advice}{more}" if fits.any() or len(fits) == 1 else "")
        )

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.codes.drop_null(), minlength=len(self.words))


def without_words(text: pa.Array, words: set[str]) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(sorted(words), pa.string())), None, text)
