"""What a user can say about a file that the file does not say itself."""

import io
from dataclasses import dataclass
from typing import Literal

USUAL_MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table.

    Parameters
    ----------
    na
        One more spelling of a missing value. Repeat the option for several.
    na_as_text
        Read NA, N/A, NaN and NULL as text, not as missing values.
    encoding
        The text encoding, such as cp1252 or utf-16. Default utf-8.
    separator
        The character between cells, or "tab". By default a comma, semicolon, tab or bar.
    decimal
        The decimal mark, for a file that leaves it open.
    date_order
        Whether 01/02/2024 has the day or the month first.
    header_row
        The number of the row with the column names; 0 if there is none.
    sheet
        The name of the Excel sheet. By default the first.
    """

    na: tuple[str, ...] = ()
    na_as_text: bool = False
    encoding: str = "utf-8"
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    header_row: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"--separator takes one character or 'tab', not {self.separator!r}.")
        if self.header_row is not None and self.header_row < 0:
            raise ValueError(f"--header-row counts from 1, so it cannot be {self.header_row}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise ValueError(f"--encoding {self.encoding} is not a known text encoding.") from None

    @property
    def missing(self) -> set[str]:
        return {"", *(() if self.na_as_text else USUAL_MISSING), *map(str.strip, self.na)}
