"""Sorting many rows of keys. CuPy would sort them all together, by row and key."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.primitives import Worker
from gputree.core.teams import sort_keys


@stage("rows", "spare", team=True, lanes=1024)
def sort_row(item: int, worker: Worker, rows: np.ndarray, spare: np.ndarray) -> None:
    """A block owns a row."""
    sort_keys(worker, rows[item], spare[item], rows.shape[1])
