"""Results that show as their text in a terminal and in a notebook."""

from collections.abc import Mapping, Sequence
from html import escape


class Printed:
    """A mixin for a class whose `str` is meant for people."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        # Notebooks typeset what lies between dollar signs, but not inside <pre>.
        return f"<pre>{escape(repr(self))}</pre>"


class Text(Printed, str):
    """A string that a prompt shows without quotes or escapes."""

    __slots__ = ()


def aligned(columns: Mapping[str, Sequence[str]], left: Sequence[str] = ()) -> list[str]:
    """The lines of a table. Columns are set to the right, except those named in `left`."""
    padded = []
    for position, (name, cells) in enumerate(columns.items(), 1):
        width = 0 if name in left and position == len(columns) else max(map(len, [name, *cells]))
        pad = str.ljust if name in left else str.rjust
        padded.append([pad(cell, width) for cell in [name, *cells]])
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
