"""Sorting many rows of keys. CuPy would sort them all together, by row and key."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.primitives import Worker
from gputree.core.teams import sort_keys


@stage("rows", team=True, lanes=512)
def sort_row(item: int, worker: Worker, rows: np.ndarray) -> None:
    """A block owns a row, and needs as much common memory."""
    sort_keys(worker, rows[item], worker.common, rows.shape[1])
