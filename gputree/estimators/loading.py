"""Estimators from saved models."""

from os import PathLike
from typing import Any

import gputree
from gputree.estimators.base import TreeEstimator
from gputree.models.storage import load_model


def load(path: str | PathLike) -> Any:
    """The fitted estimator that `save` wrote. It needs no GPU, wherever it was fitted."""
    model = load_model(path)
    kind = getattr(gputree, model.estimator, None)
    if not (isinstance(kind, type) and issubclass(kind, TreeEstimator)):
        raise ValueError(f"The model was made by {model.estimator!r}, which gputree does not have.")
    estimator = kind().set_params(**model.parameters)
    estimator.model_ = model
    return estimator
