"""What every kind of table file offers."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Literal

import pyarrow as pa

from gputree.tables.schema import Feature
from gputree.tables.sources import suggestion

NO_BREAK_SPACE = "\u00a0"

# How to read a column: as the feature that it was at fit, as whatever its cells are ("any"), as
# numbers, as a category's labels, or as it stands in the file.
type Wanted = Feature | Literal["any", "number", "label", "raw"]

# Told what was skipped or assumed, in a sentence for the user.
type Note = Callable[[str], None]


class TableFile(ABC):
    """An open file whose column names are known. `label` is what messages call it."""

    label: str
    header: list[str]  # "" for a column without a name
    unusual_decimal: str | None = None  # its decimal mark, if a file like it could be misread

    @property
    def names(self) -> list[str]:
        return [name for name in self.header if name]

    def find(self, name: str) -> str | None:
        """The column that `name` means. Letter case matters only between columns."""
        if name in self._positions:
            return name
        alike = {other for other in self.names if _folded(other) == _folded(name)}
        return alike.pop() if len(alike) == 1 else None

    def require(self, name: str, purpose: str) -> str:
        found = self.find(name)
        if found is None:
            hint = suggestion(name, self.names)
            raise ValueError(f"{self.label} has no column {name!r} ({purpose}). {hint}")
        return found

    def refuse_repeats(self, names: Iterable[str]) -> None:
        for name in names:
            first, *others = self._positions[name]
            if others:
                raise ValueError(
                    f"Columns {first + 1} and {others[0] + 1} of {self.label} are both named "
                    f"{name!r}{self._header_place()}. Rename one of them."
                )

    def read(self, wanted: Mapping[str, Wanted]) -> pa.Table:
        self.refuse_repeats(wanted)
        table = self._read({self._positions[name][0]: how for name, how in wanted.items()})
        if not table.num_rows:
            raise ValueError(f"{self.label} has column names but no rows.")
        return table

    def row_number(self, index: int) -> int:
        """The number that a spreadsheet shows beside a row of the table that `read` gave."""
        return index + 1

    @abstractmethod
    def _read(self, wanted: dict[int, Wanted]) -> pa.Table:
        """The columns at these positions of the header, in this order."""

    def _header_place(self) -> str:
        return ""

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.header):
            if name:
                positions.setdefault(name, []).append(position)
        return positions


def tidy(text: str) -> str:
    """Without stray or no-break spaces, and with accents composed as most systems store them."""
    return unicodedata.normalize("NFC", text.strip().replace(NO_BREAK_SPACE, " "))


def _folded(name: str) -> str:
    return tidy(name).casefold()
