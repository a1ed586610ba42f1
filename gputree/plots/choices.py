"""Picking the columns and the rows that a picture shows."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from gputree.tables.sources import suggestion

MAX_POINTS = 5_000


def position_of(choice: str | int, names: Sequence[str], what: str) -> int:
    """A feature or target, given by name or position."""
    if isinstance(choice, Integral) and 0 <= choice < len(names):
        return int(choice)
    if choice not in names:
        raise ValueError(f"There is no {what} {choice!r}. " + suggestion(str(choice), list(names)))
    return names.index(choice)


def sampled(count: int) -> np.ndarray:
    """All positions, or the same `MAX_POINTS` of them every time."""
    if count <= MAX_POINTS:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, MAX_POINTS, replace=False))
