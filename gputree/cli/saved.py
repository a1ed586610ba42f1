"""Opening a saved model without scikit-learn, which takes a second to import."""

from pathlib import Path
from typing import Any

from gputree.cli.options import PruningOptions, given
from gputree.models.model import Model
from gputree.models.storage import load_model


def open_model(path: Path, pruning: PruningOptions) -> Any:
    model = load_model(path)
    if not given(pruning):
        return model
    if not isinstance(model, Model):
        raise ValueError(f"{path} is a model tree, which cannot be pruned after fitting.")
    if len(given(pruning)) > 1:
        raise ValueError("Give --cp or --n-leaves, not both.")
    return model.prune(**given(pruning))
