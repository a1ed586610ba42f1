"""How well a model predicts."""

from typing import Any

import numpy as np

from gputree.core.inputs import to_host
from gputree.models.observed import observed_targets


def evaluate(model: Any, X: Any, y: Any) -> dict[str, float]:
    """`rmse`, `mse`, `mae`, `r2` and `correlation` over the rows that have a target.

    With many targets, errors are pooled and each target is centred on its own mean. The
    correlation is NaN if the predictions or the targets are constant.
    """
    predicted = np.asarray(to_host(model.predict(X)), float)
    predicted = predicted.reshape(len(predicted), -1)
    schema = getattr(getattr(model, "model_", model), "schema", None)
    names = schema.targets if schema else ("",) * predicted.shape[1]
    rows, observed = observed_targets(names, y, len(predicted))
    return scores(observed, predicted[rows])


def scores(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    errors = predicted - observed
    a, b = _centred(observed), _centred(predicted)
    mse, variance = float((errors**2).mean()), float((a**2).mean())
    scale = np.sqrt(variance) * np.sqrt((b**2).mean())
    return {
        "rmse": mse**0.5,
        "mse": mse,
        "mae": float(np.abs(errors).mean()),
        "r2": 1 - mse / variance if variance else float(mse == 0),
        "correlation": float(np.clip((a * b).mean() / scale, -1, 1)) if scale else np.nan,
    }


def _centred(values: np.ndarray) -> np.ndarray:
    """Shifted first, so that a constant column becomes exactly 0."""
    shifted = values - values[0]
    return shifted - shifted.mean(axis=0)
