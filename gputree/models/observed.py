"""New targets, lined up with a model's."""

from typing import Any

import numpy as np

from gputree.core.inputs import to_host
from gputree.tables.targets import encode_targets


def observed_targets(wanted: tuple[str, ...], y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have every target, and their targets in the order of `wanted`."""
    targets, names, _ = encode_targets(y, None, n_rows)
    if len(names) != len(wanted):
        raise ValueError(f"y has {len(names)} columns, but the model predicts {len(wanted)}.")
    values = to_host(targets.values)
    if sorted(names) == sorted(wanted):
        values = values[:, [names.index(name) for name in wanted]]
    rows = targets.usable_among(np.arange(n_rows))
    return rows, values[rows]
