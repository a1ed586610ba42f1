"""Folds, from whatever `cv` holds."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from gputree.backends import host_threads
from gputree.core.inputs import MAX_ROWS, to_host
from gputree.core.protocol import Labelled
from gputree.growing.share import Share

# Random folds are shuffled this many rows at a time, so that a peer can draw its own rows' alone.
SHUFFLED_ROWS = 1 << 16
# On one thread, shuffling would take as long as a GPU takes over all the folds.
SHUFFLING_THREADS = 8


class Fold(NamedTuple):
    repeat: int  # no row is held out twice in one repeat
    train: np.ndarray | Labelled
    test: np.ndarray | Labelled


@dataclass(frozen=True)
class Folds:
    """Folds are made as they are needed, since together they can be far larger than the table."""

    count: int
    each: Iterator[Fold]


def make_folds(
    cv: Any, n_repeats: int, random_state: Any, groups: Any, share: Share, n_jobs: int | None = 1
) -> Folds:
    cv, groups = to_host(cv), to_host(groups)
    if share.n_usable < 2:
        raise ValueError("Cross-validation needs at least 2 usable rows, but there is 1 sample.")
    if isinstance(cv, Integral):
        return _random_folds(int(cv), n_repeats, random_state, groups, share, n_jobs)
    if n_repeats != 1:
        raise ValueError("n_repeats needs cv to be a number of folds; other folds never change.")
    if hasattr(cv, "split") and not isinstance(cv, str):
        return _splitter_folds(cv, groups, share)
    if not isinstance(cv, Iterable) or isinstance(cv, str):
        raise ValueError(
            "cv must be a number of folds, a scikit-learn splitter, (train, test) pairs "
            f"or a fold label for each row, not {cv!r}."
        )
    listed = cv if isinstance(cv, np.ndarray) else list(cv)
    if len(listed) and not isinstance(listed[0], list | tuple | np.ndarray):
        labels, k = share.numbered(listed, "cv")
        return Folds(k, _from_labels([labels], k))
    return Folds(len(listed), _from_pairs(listed, share))


def _random_folds(
    k: int, n_repeats: int, random_state: Any, groups: Any, share: Share, n_jobs: int | None
) -> Folds:
    if k < 2:
        raise ValueError(f"cv must be at least 2, not {k}.")
    if not isinstance(random_state, Integral):
        drawn = np.random.default_rng(random_state).integers(2**63)
        random_state = share.peers.gather(drawn)[0]
    units: np.ndarray | slice = slice(None)
    n, stretches = share.n_usable, share.usable_stretches
    if groups is not None:
        units, n = share.numbered(groups, "groups")
        stretches = np.array([[0, n]])
    k = min(k, n)
    seeds = ((int(random_state), repeat) for repeat in range(n_repeats))
    labels = (_shuffled_labels(k, n, stretches, seed, n_jobs)[units] for seed in seeds)
    return Folds(k * n_repeats, _from_labels(labels, k))


def _shuffled_labels(
    k: int, n: int, stretches: np.ndarray, seed: tuple[int, int], n_jobs: int | None
) -> np.ndarray:
    """Some stretches of n labels 0, 1, ..., k - 1, 0, ..., shuffled within blocks."""
    dtype, cycle = np.min_scalar_type(k), np.arange(min(SHUFFLED_ROWS, n) + k) % k

    def shuffled(part: tuple[int, int, int]) -> np.ndarray:
        block, first, end = part
        labels = cycle[block % k :][: min(SHUFFLED_ROWS, n - block)].copy()
        np.random.default_rng((*seed, block)).shuffle(labels)
        return labels[max(first - block, 0) : end - block].astype(dtype)

    parts = [
        (block, first, first + length)
        for first, length in stretches.tolist()
        for block in range(first - first % SHUFFLED_ROWS, first + length, SHUFFLED_ROWS)
    ]
    with ThreadPoolExecutor(min(host_threads(n_jobs), SHUFFLING_THREADS)) as threads:
        each = threads.map if len(parts) > 1 else map
        return np.concatenate([np.empty(0, dtype), *each(shuffled, parts)])


def _splitter_folds(splitter: Any, groups: Any, share: Share) -> Folds:
    y = None
    if share.n_whole == share.n_rows and (np.diff(share.stretches[:, 0]) >= 0).all():
        y = to_host(share.targets.values)
        y = y[:, 0] if y.shape[1] == 1 else y
    elif groups is not None:
        raise ValueError("On a cluster, groups needs cv to be a number of folds.")
    asked = np.empty((share.n_whole, 0)), y, groups
    count, pairs = splitter.get_n_splits(*asked), splitter.split(*asked)
    if share.peers.size > 1:
        # A splitter that shuffles without a seed would give each peer other folds.
        pairs = (share.peers.gather(None if share.peers.rank else pair)[0] for pair in pairs)
    return Folds(count, _from_pairs(pairs, share))


def _from_labels(repeats: Iterable[np.ndarray], k: int) -> Iterator[Fold]:
    for repeat, given in enumerate(repeats):
        labels = given.astype(np.min_scalar_type(k), copy=False)
        # In pieces, since bincount first widens all that it is given.
        pieces = np.array_split(labels, 1 + len(labels) // max(SHUFFLED_ROWS, k))
        sizes = np.sum([np.bincount(piece, minlength=k) for piece in pieces], axis=0)
        for label, size in enumerate(sizes.tolist()):
            train = Labelled(labels, label, False, len(labels) - size)
            yield Fold(repeat, train, Labelled(labels, label, True, size))


def _from_pairs(pairs: Iterable[Any], share: Share) -> Iterator[Fold]:
    repeat, held_out = 0, np.zeros(share.n_rows, bool)
    for number, pair in enumerate(pairs):
        name = f"Fold {number} of cv"
        if len(pair) != 2:
            raise ValueError(f"{name} must be a (train, test) pair.")
        train, test = (share.own(row_numbers(part, share.n_whole, name)) for part in pair)
        own = np.array([len(train), len(test), held_out[test].sum()])
        n_train, n_test, n_again = share.peers.combine(np.add, own)
        if not n_train:
            raise ValueError(f"{name} has no usable training row.")
        if n_again:
            repeat, held_out = repeat + 1, np.zeros(share.n_rows, bool)
        if n_test:
            held_out[test] = True
            yield Fold(repeat, train, test)


def row_numbers(rows: Any, n_rows: int, name: str) -> np.ndarray:
    """A mask or a list of row numbers, as row numbers: int32 for a table in one process."""
    rows, dtype = np.asarray(to_host(rows)), np.int32 if n_rows <= MAX_ROWS else np.int64
    if rows.dtype == bool:
        if rows.shape != (n_rows,):
            raise ValueError(f"{name} is a mask of shape {rows.shape}, for {n_rows:,} rows.")
        return np.flatnonzero(rows).astype(dtype)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a mask or a list of whole row numbers.")
    outside = (rows < 0) | (rows >= n_rows)
    if outside.any():
        raise ValueError(f"{name} names row {rows[outside][0]}, but rows are 0 to {n_rows - 1:,}.")
    return rows.astype(dtype)
