"""The table type of results."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import numpy as np

SHOWN_ROWS = 60


class Table(dict[str, np.ndarray]):
    """Equally long columns by name. It is a dict, so `pandas.DataFrame(table)` works."""

    def __init__(self, columns: Mapping[str, Any] | Any = ()) -> None:
        super().__init__((name, _column(values)) for name, values in dict(columns).items())

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.values()), ()))

    def rows(self) -> Iterator[dict[str, Any]]:
        for values in zip(*self.values(), strict=True):
            yield dict(zip(self, values, strict=True))

    def to_text(self, max_rows: int | None = None) -> str:
        columns = []
        for cells, values in zip(self._cells(max_rows), self.values(), strict=True):
            pad = str.rjust if values.dtype.kind in "iuf" else str.ljust
            width = max(map(len, cells))
            columns.append([pad(cell, width) for cell in cells])
        return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))

    def __repr__(self) -> str:
        return self.to_text(SHOWN_ROWS)

    def _repr_html_(self) -> str:
        lines = []
        for number, cells in enumerate(zip(*self._cells(SHOWN_ROWS), strict=True)):
            tag = "td" if number else "th"
            lines.append("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells))
        return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"

    def _cells(self, max_rows: int | None) -> list[list[str]]:
        """Each column as text under its name, without the middle of a long table."""
        if max_rows is None or self.n_rows <= max_rows:
            return [[name, *map(_text, values)] for name, values in self.items()]
        half = max_rows // 2
        return [
            [name, *map(_text, values[:half]), "...", *map(_text, values[-half:])]
            for name, values in self.items()
        ]


def _column(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    values = list(values)
    kinds = {type(value) for value in values}
    if len(kinds) == 1 and isinstance(values[0], int | float | np.number | np.bool_):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.7g}"
    return "" if value is None else str(value)
