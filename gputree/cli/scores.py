"""A fitted model's errors on test rows, beside a linear model's."""

from typing import Any

import numpy as np

from gputree.cli.baseline import LinearBaseline
from gputree.cli.datasets import Dataset
from gputree.evaluation import evaluate
from gputree.tables.targets import encode_targets
from gputree.text.printed import aligned
from gputree.text.values import counted, number_text

_SCORES = {"RMSE": "rmse", "MAE": "mae", "R2": "r2", "correlation": "correlation"}


def score_lines(estimator: Any, train: Dataset, test: Dataset) -> list[str]:
    models = {"tree": estimator, "linear model": LinearBaseline(estimator.model_.schema, train)}
    scores = [evaluate(model, test.X, test.y) for model in models.values()]
    columns = {"": list(models)}
    for title, name in _SCORES.items():
        columns[title] = ["" if np.isnan(s[name]) else number_text(s[name], 7) for s in scores]
    n_scored = encode_targets(test.y, None, test.X.num_rows)[0].n_usable
    return [f"Test on {counted(n_scored, 'row')}", *aligned(columns, left=[""])]
