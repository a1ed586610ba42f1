"""Some consecutive rows of a table, and the pieces that they come from."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from gputree.core.inputs import Array, Columns
from gputree.tables.column import Column
from gputree.tables.sources import open_source


@dataclass(frozen=True)
class Part:
    """`labels` holds "groups" and "cv", if the fit has them. Errors count from `first_row`."""

    place: str
    X: Any
    y: Any = None
    sample_weight: Any = None
    labels: dict[str, Any] = field(default_factory=dict)
    first_row: int = 0

    def parts(self, outline: bool = False) -> Iterator["Part"]:
        """A part that is in memory is its own piece."""
        if len(self.X):
            yield self

    def label_column(self, name: str) -> Column:
        source, _ = open_source(self.labels[name], name)
        if source.shape != (len(self.X), 1):
            raise ValueError(
                f"{name} needs one label for each of {len(self.X):,} rows, not {source.shape}."
            )
        return source.column(0, name).unordered()


class Piece(Protocol):
    """A partition or a stretch of a file. It can be read twice, and sent to another process."""

    def parts(self, outline: bool = False) -> Iterator[Part]:
        """Its rows in order, in no empty part. An outline may hold zeros for float features."""


def each_column(columns: Columns) -> Iterator[Array]:
    return (block[:, j] for block in columns.blocks for j in range(block.shape[1]))


@contextmanager
def located(place: str, first_row: int = 0) -> Iterator[None]:
    """Make the errors about a part name its place, and count rows from the start of that."""
    try:
        yield
    except (ValueError, TypeError) as error:
        message = re.sub(r"(?<=row index )\d+", lambda i: str(int(i[0]) + first_row), str(error))
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"In {place}: {message}").with_traceback(error.__traceback__) from None
