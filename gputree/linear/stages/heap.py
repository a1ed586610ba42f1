"""Sorting a few items on one thread, with no memory to spare."""

import numpy as np

from gputree.core.primitives import unsigned


def heap_sort(items: np.ndarray, n: int, scores: np.ndarray) -> None:
    """Sort the first n items by `scores[item]`, then by item."""
    start = n // 2
    while n > 1:
        if start:
            start -= 1
        else:
            n -= 1
            items[0], items[n] = items[n], items[0]
        at, item = start, items[start]
        while 2 * at + 1 < n:
            child = 2 * at + 1
            if child + 1 < n:
                child += _precedes(scores, items[unsigned(child)], items[unsigned(child + 1)])
            if not _precedes(scores, item, items[unsigned(child)]):
                break
            items[unsigned(at)], at = items[unsigned(child)], child
        items[unsigned(at)] = item


def _precedes(scores: np.ndarray, a: int, b: int) -> bool:
    x, y = scores[unsigned(a)], scores[unsigned(b)]
    return (x < y) | ((x == y) & (a < b))
