"""Holding rows out, and scoring a fitted model on them."""

from typing import Any

import numpy as np

from gputree.cli.baseline import LinearBaseline
from gputree.cli.datasets import Dataset
from gputree.evaluation import evaluate
from gputree.tables.encoding import encode_features
from gputree.tables.schema import Schema
from gputree.tables.targets import encode_targets
from gputree.text.printed import aligned
from gputree.text.values import counted, number_text

_SCORES = {"RMSE": "rmse", "MAE": "mae", "R2": "r2", "correlation": "correlation"}


def hold_out(data: Dataset, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """The rows to fit and the rows to test on. A group is never divided."""
    units = np.arange(data.X.num_rows)
    if data.groups is not None:
        units = np.unique(data.groups, return_inverse=True)[1]
    n_units = int(units.max()) + 1
    n_held = round(share * n_units)
    if not 0 < n_held < n_units:
        what = counted(n_units, "row" if data.groups is None else "group")
        raise ValueError(f"--holdout {share:g} of {what} leaves none to fit or none to test on.")
    held = (np.random.default_rng(seed).permutation(n_units) < n_held)[units]
    return data.rows(~held), data.rows(held)


def score_lines(estimator: Any, train: Dataset, test: Dataset) -> list[str]:
    models = {"tree": estimator, "linear model": _Linear(estimator.model_.schema, train)}
    scores = [evaluate(model, test.X, test.y) for model in models.values()]
    columns = {"": list(models)}
    for title, name in _SCORES.items():
        columns[title] = ["" if np.isnan(s[name]) else number_text(s[name], 7) for s in scores]
    n_scored = encode_targets(test.y, None, test.X.num_rows)[0].n_usable
    return [f"Test on {counted(n_scored, 'row')}", *aligned(columns, left=[""])]


class _Linear:
    """The baseline on tables, as `evaluate` takes it."""

    def __init__(self, schema: Schema, train: Dataset) -> None:
        self.schema = schema
        targets, _, _ = encode_targets(train.y, train.weights, train.X.num_rows)
        self._baseline = LinearBaseline(encode_features(train.X, schema), targets)

    def predict(self, X: Any) -> np.ndarray:
        return self._baseline.predict(encode_features(X, self.schema))
