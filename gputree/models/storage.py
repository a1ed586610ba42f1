"""Saving and loading models. docs/model-file.md describes the format."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gputree.atomic import write_atomically
from gputree.models import stored_model, stored_model_tree
from gputree.models.container import ModelFileError, damaged, seal, unseal
from gputree.models.fitted import FittedModel
from gputree.models.model import Model
from gputree.models.model_tree import ModelTreeModel
from gputree.models.stored_parts import stored_value
from gputree.models.validation import InvalidModelError


class Codec(NamedTuple):
    """How one class of model becomes a JSON-ready description and named arrays, and back.

    `unpack` checks all that it reads, with `stored_parts` and `validation.require`.
    """

    model_class: type
    pack: Callable[[Any], tuple[dict[str, Any], dict[str, np.ndarray]]]
    unpack: Callable[[Mapping[str, Any], Mapping[str, np.ndarray]], Any]


# By the file's "kind".
CODECS = {
    "regression_tree": Codec(Model, stored_model.pack, stored_model.unpack),
    "model_tree": Codec(ModelTreeModel, stored_model_tree.pack, stored_model_tree.unpack),
}


def save_model(model: FittedModel, path: str | PathLike) -> None:
    write_atomically(path, model_to_bytes(model))


def load_model(path: str | PathLike) -> Any:
    return model_from_bytes(Path(path).read_bytes(), str(path))


def model_to_bytes(model: FittedModel) -> bytes:
    for kind, codec in CODECS.items():
        if isinstance(model, codec.model_class):
            description, arrays = codec.pack(model)
            return seal({"kind": kind} | description, arrays)
    raise TypeError(f"A {type(model).__name__} is not a model that gputree can save.")


def model_from_bytes(data: bytes, source: str = "The model file") -> Any:
    """Raises `ModelFileError`, a `ValueError`, whose message begins with `source`."""
    description, arrays = unseal(bytes(data), source)
    try:
        kind = stored_value(description, "kind", str)
        if kind not in CODECS:
            raise ModelFileError(
                f"{source} holds a {kind!r} model, which this release of gputree does not have. "
                "Upgrade gputree to open it."
            )
        return CODECS[kind].unpack(description, arrays)
    except InvalidModelError as error:
        raise damaged(source, error) from None
