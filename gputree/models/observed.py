"""New targets, lined up with a model's."""

from typing import Any

import numpy as np

from gputree.core.inputs import to_host
from gputree.tables.schema import Schema
from gputree.tables.targets import encode_targets


def observed_targets(schema: Schema, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have every target, and their targets in the order of `schema.targets`."""
    targets, names, _ = encode_targets(y, None, n_rows)
    if len(names) != len(schema.targets):
        raise ValueError(
            f"y has {len(names)} columns, but the model predicts {len(schema.targets)}."
        )
    values = to_host(targets.values)
    if sorted(names) == sorted(schema.targets):
        values = values[:, [names.index(name) for name in schema.targets]]
    rows = targets.usable_among(np.arange(n_rows))
    return rows, values[rows]
