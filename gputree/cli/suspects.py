"""Notes on columns that can be used, but are probably not what the user meant."""

import re
import shlex
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from gputree.cli.terminal import note
from gputree.files.number_text import matching

_FEWEST_IDS = 10  # fewer rows differ from each other by chance
_GLANCE = 1000  # rows
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key|no|nr|index)$|[a-z]I[dD]$")
_AMOUNT = r"^[-+]?([$€£¥] ?[-+]?[0-9][0-9., ]*|[0-9][0-9., ]*(%|[$€£¥]|°?[A-Za-zµ/]{1,4}[²³]?))$"


def point_out_suspects(features: pa.Table) -> None:
    for name, column in zip(features.column_names, features.columns, strict=True):
        if column.null_count == len(column):
            note(f"Column {name!r} has no values.")
        elif example := _amount_with_unit(column):
            note(
                f"Column {name!r} is read as a category, but looks like numbers with a unit, such "
                f"as {example!r}. Remove the unit to split on the amount."
            )
        elif _names_rows(name, column):
            note(
                f"Column {name!r} is different in every row, like an id. A tree can memorise it; "
                f"leave it out with --drop {shlex.quote(name)}."
            )
        elif alike := _alike_labels(column):
            note(f"Column {name!r} has both {alike[0]!r} and {alike[1]!r}, as different levels.")


def _alike_labels(column: pa.ChunkedArray) -> tuple[str, str] | None:
    """Two labels that differ only in case, width or a full stop."""
    if not _is_text(column.type):
        return None
    first_of: dict[str, str] = {}
    words = column.chunk(0).dictionary if pa.types.is_dictionary(column.type) else column.unique()
    for word in words[:_GLANCE].drop_null().to_pylist():
        folded = unicodedata.normalize("NFKC", word).casefold().strip(". \0")
        if len(folded) > 1 and first_of.setdefault(folded, word) != word:
            return first_of[folded], word
    return None


def _amount_with_unit(column: pa.ChunkedArray) -> str | None:
    if not _is_text(column.type):
        return None
    words = column[:_GLANCE].cast(pa.large_string()).unique().drop_null()
    return words[0].as_py() if len(words) > 2 and matching(words, _AMOUNT).all() else None


def _names_rows(name: str, column: pa.ChunkedArray) -> bool:
    if len(column) < _FEWEST_IDS or column.null_count:
        return False
    if pa.types.is_integer(column.type):
        # Distinct integers can also be measurements, so they must count rows or be called ids.
        low, high = pc.min_max(column).as_py().values()
        if high - low + 1 != len(column) and not _ID_NAME.search(name):
            return False
    elif not _is_text(column.type):
        return False
    return all(len(part.unique()) == len(part) for part in (column[:_GLANCE], column))


def _is_text(kind: pa.DataType) -> bool:
    return getattr(kind, "value_type", kind) in (pa.string(), pa.large_string()) and (
        not pa.types.is_nested(kind)
    )
