"""Folds, from whatever `cv` holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from gputree.core.inputs import Targets, to_host


class Fold(NamedTuple):
    repeat: int  # no row is held out twice in one repeat
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Folds:
    """Folds are made as they are needed, since together they can be far larger than the table."""

    count: int
    each: Iterator[Fold]


def make_folds(cv: Any, n_repeats: int, random_state: Any, groups: Any, targets: Targets) -> Folds:
    n_rows = len(targets.values)
    rows = targets.usable_among(np.arange(n_rows, dtype=np.int32))
    if len(rows) < 2:
        raise ValueError("Cross-validation needs at least 2 usable rows, but there is 1 sample.")
    if isinstance(cv, Integral):
        if cv < 2:
            raise ValueError(f"cv must be at least 2, not {cv}.")
        units = (
            np.arange(len(rows)) if groups is None else _numbered(groups, "groups", rows, n_rows)
        )
        k = min(int(cv), int(units.max()) + 1)
        labels = _random_labels(units, k, n_repeats, random_state)
        return Folds(k * n_repeats, _from_labels(labels, rows))
    if n_repeats != 1:
        raise ValueError("n_repeats needs cv to be a number of folds; other folds never change.")
    if hasattr(cv, "split") and not isinstance(cv, str):
        y = to_host(targets.values)
        asked = (np.empty((n_rows, 0)), y[:, 0] if y.shape[1] == 1 else y, groups)
        return Folds(cv.get_n_splits(*asked), _from_pairs(cv.split(*asked), targets))
    if not isinstance(cv, Iterable) or isinstance(cv, str):
        raise ValueError(
            "cv must be a number of folds, a scikit-learn splitter, (train, test) pairs "
            f"or a fold label for each row, not {cv!r}."
        )
    listed = list(cv)
    if listed and np.isscalar(listed[0]):
        given = _numbered(listed, "cv", rows, n_rows)
        return Folds(int(given.max()) + 1, _from_labels([given], rows))
    return Folds(len(listed), _from_pairs(listed, targets))


def _numbered(labels: Any, name: str, rows: np.ndarray, n_rows: int) -> np.ndarray:
    """The usable rows' labels as 0, 1, ..."""
    labels = np.asarray(labels)
    if labels.shape != (n_rows,):
        raise ValueError(f"{name} needs one label for each of {n_rows:,} rows, not {labels.shape}.")
    try:
        distinct, numbers = np.unique(labels[rows], return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} has missing labels, or labels of more than one type.") from None
    if (distinct != distinct).any():
        raise ValueError(f"{name} has missing labels.")
    if len(distinct) < 2:
        raise ValueError(f"{name} needs at least 2 different labels among the usable rows.")
    return numbers


def _random_labels(units: np.ndarray, k: int, n_repeats: int, seed: Any) -> Iterator[np.ndarray]:
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31)
    generator = np.random.default_rng(seed)
    balanced = (np.arange(units.max() + 1) % k).astype(np.min_scalar_type(k))
    for _ in range(n_repeats):
        yield generator.permutation(balanced)[units]


def _from_labels(repeats: Iterable[np.ndarray], rows: np.ndarray) -> Iterator[Fold]:
    for repeat, labels in enumerate(repeats):
        for label in range(int(labels.max()) + 1):
            held_out = labels == label
            yield Fold(repeat, rows[~held_out], rows[held_out])


def _from_pairs(pairs: Iterable[Any], targets: Targets) -> Iterator[Fold]:
    n_rows = len(targets.values)
    repeat, held_out = 0, np.zeros(n_rows, bool)
    for number, pair in enumerate(pairs):
        name = f"Fold {number} of cv"
        if len(pair) != 2:
            raise ValueError(f"{name} must be a (train, test) pair.")
        train, test = (targets.usable_among(row_numbers(part, n_rows, name)) for part in pair)
        if not len(train):
            raise ValueError(f"{name} has no usable training row.")
        if len(test):
            if held_out[test].any():
                repeat, held_out = repeat + 1, np.zeros(n_rows, bool)
            held_out[test] = True
            yield Fold(repeat, train, test)


def row_numbers(rows: Any, n_rows: int, name: str) -> np.ndarray:
    """A mask or a list of row numbers, as int32 row numbers."""
    rows = np.asarray(to_host(rows))
    if rows.dtype == bool:
        if rows.shape != (n_rows,):
            raise ValueError(f"{name} is a mask of shape {rows.shape}, for {n_rows:,} rows.")
        return np.flatnonzero(rows).astype(np.int32)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a mask or a list of whole row numbers.")
    outside = (rows < 0) | (rows >= n_rows)
    if outside.any():
        raise ValueError(f"{name} names row {rows[outside][0]}, but rows are 0 to {n_rows - 1:,}.")
    return rows.astype(np.int32)
