"""The outer layer of a model file: named arrays and a JSON description, with a checksum."""

import hashlib
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy

FORMAT_VERSION = 1

_METADATA_KEY = "gputree"
_CHECKSUM = "checksum"
# safetensors writes the metadata first, so even a file that is cut short has this after its
# 8-byte length.
_SIGNATURE = b'{"__metadata__":{"gputree":'
_LENGTH_BYTES = 8


class ModelFileError(ValueError):
    """A file is not a model that this release can use."""


def damaged(source: str, cause: object) -> ModelFileError:
    return ModelFileError(f"{source} is damaged: {cause}. Copy it again, or refit the model.")


def seal(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    text = json.dumps({"version": FORMAT_VERSION, **_with_tags(description)}, allow_nan=False)
    # safetensors garbles an array that is not C-contiguous.
    plain = {name: np.array(array, order="C", copy=None) for name, array in arrays.items()}
    plain[_CHECKSUM] = _checksum(text, plain)
    return safetensors.numpy.save(plain, {_METADATA_KEY: text})


def unseal(data: bytes, source: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """What `seal` was given. `source` is how errors refer to the data."""
    text, description = _description(data, source)
    if description["version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{source} has format version {description['version']}, but this release of gputree "
            f"reads up to version {FORMAT_VERSION}. Upgrade gputree to open it."
        )
    try:
        arrays = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise damaged(source, "it is cut short, or its list of arrays is wrong") from error
    if not np.array_equal(arrays.pop(_CHECKSUM, ()), _checksum(text, arrays)):
        raise damaged(source, "its checksum does not match its contents")
    return description, arrays


def _description(data: bytes, source: str) -> tuple[str, dict[str, Any]]:
    end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    try:
        text = json.loads(data[_LENGTH_BYTES:end])["__metadata__"][_METADATA_KEY]
        description = json.loads(text, object_hook=_without_tag)
        description["version"] = int(description["version"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        if data.startswith(_SIGNATURE, _LENGTH_BYTES):
            cause = "it is cut short" if end > len(data) else "its description cannot be read"
            raise damaged(source, cause) from None
        advice = "It should be one that save() or 'gputree fit --out' wrote."
        raise ModelFileError(
            f"{source} is {'not a gputree model' if data else 'empty'}. {advice}"
        ) from None
    return text, description


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256(text.encode(errors="replace"))
    for name, array in sorted(arrays.items()):
        digest.update(f"\n{name} {array.dtype.name} {list(array.shape)}\n".encode())
        digest.update(array.data)
    return np.frombuffer(digest.digest(), np.uint8)


def _with_tags(value: Any) -> Any:
    """JSON has no infinity or NaN, so they are written as {"$float": "inf"}."""
    if isinstance(value, Mapping):
        return {name: _with_tags(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_tags(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    return value


def _without_tag(value: dict[str, Any]) -> Any:
    return float(value["$float"]) if value.keys() == {"$float"} else value
