"""The note on labels that are new to a model."""

import pyarrow as pa

from gputree.cli.terminal import note
from gputree.core.inputs import UNSEEN_LEVEL
from gputree.tables.arrow import arrow_column
from gputree.tables.column import first_row
from gputree.tables.conversion import encode_column, place_of
from gputree.tables.schema import Schema


class UnseenLabels:
    """Counts, over the batches of a table, the labels that a model did not have at fit."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._n_rows = schema, 0
        self._found: dict[str, tuple[object, int]] = {}  # the first such label, and their count

    def see(self, features: pa.Table) -> None:
        self._n_rows += features.num_rows
        for feature, column in zip(self._schema.features, features.columns, strict=True):
            if not feature.levels:
                continue
            levels = encode_column(arrow_column(column, place_of(feature.name)), feature)
            if (unseen := levels == UNSEEN_LEVEL).any():
                label, count = self._found.get(feature.name, (column[first_row(unseen)].as_py(), 0))
                self._found[feature.name] = label, count + int(unseen.sum())

    def point_out(self) -> None:
        for name, (label, count) in self._found.items():
            note(
                f"Column {name!r} has labels that it did not have at fit in "
                f"{count:,} of {self._n_rows:,} rows (first: {label!r})."
            )
