"""The linear model that a tree's test error is shown beside."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gputree.cli.datasets import Dataset
from gputree.core.inputs import Columns
from gputree.tables.encoding import encode_features
from gputree.tables.numbers import as_floats
from gputree.tables.schema import Schema
from gputree.tables.targets import encode_targets

_MOST_LEVELS = 100  # per category; rarer levels share the intercept
_BATCH_CELLS = 2**22


class LinearBaseline:
    """Least squares on the numbers, with an indicator for each level and for being missing."""

    def __init__(self, schema: Schema, train: Dataset) -> None:
        self.schema, columns = schema, encode_features(train.X, schema)
        targets, _, _ = encode_targets(train.y, train.weights, columns.n_rows)
        rows = targets.usable_among(np.arange(columns.n_rows))
        self._terms = [_Terms(columns, feature, rows) for feature in range(columns.n_features)]
        self._width = 1 + sum(terms.width for terms in self._terms)
        self._centre = targets.values[rows].mean(axis=0)
        gram = np.zeros((self._width, self._width))
        moments = np.zeros((self._width, len(self._centre)))
        for batch, design in self._designs(columns, rows):
            weighted = design if targets.weights is None else design * targets.weights[batch, None]
            gram += weighted.T @ design
            moments += weighted.T @ (targets.values[batch] - self._centre)
        self._coefficients = np.linalg.lstsq(gram, moments, rcond=1e-12)[0]

    def predict(self, X: Any) -> np.ndarray:
        columns = encode_features(X, self.schema)
        designs = self._designs(columns, np.arange(columns.n_rows))
        return self._centre + np.vstack([design @ self._coefficients for _, design in designs])

    def _designs(self, columns: Columns, rows: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        for batch in np.array_split(rows, 1 + len(rows) * self._width // _BATCH_CELLS):
            parts = [terms.of(columns.column(f)[batch]) for f, terms in enumerate(self._terms)]
            yield batch, np.column_stack([np.ones(len(batch)), *parts])


class _Terms:
    """One feature's columns of the design matrix."""

    def __init__(self, columns: Columns, feature: int, rows: np.ndarray) -> None:
        values = as_floats(columns.column(feature)[rows])
        known = values[np.isfinite(values)]
        self._has_gaps = len(known) < len(values)
        self._levels = None
        if columns.n_levels[feature] or columns.ordered[feature]:
            levels, counts = np.unique(known, return_counts=True)
            self._levels = levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
        self._size = float(np.abs(known).max(initial=0.0)) or 1.0  # so that squares stay finite
        scaled = known / self._size if len(known) else np.zeros(1)
        self._mean, self._sd = scaled.mean(), scaled.std() or 1.0
        self.width = self._has_gaps + (1 if self._levels is None else len(self._levels))

    def of(self, values: np.ndarray) -> np.ndarray:
        values = as_floats(values)[:, None]
        known = np.isfinite(values)
        if self._levels is None:
            terms = np.where(known, (values / self._size - self._mean) / self._sd, 0.0)
        else:
            terms = values == self._levels
        return np.hstack([terms, ~known]) if self._has_gaps else terms
