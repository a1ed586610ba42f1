"""Answers as strict JSON, for clients other than ours.

NaN and NaT are null, infinities "inf" and "-inf", dates ISO 8601, and durations and times of day
whole counts of their feature's unit.
"""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

# Encoding holds the interpreter's lock, so a long array goes a piece at a time.
_PIECE = 4096


def json_bytes(value: Any) -> bytes:
    return b"".join(piece.encode() for piece in _pieces(value)) + b"\n"


def _pieces(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield "{"
        for position, (key, item) in enumerate(value.items()):
            yield f"{', ' if position else ''}{json.dumps(key)}: "
            yield from _pieces(item)
        yield "}"
    elif isinstance(value, np.ndarray):
        yield "["
        for start in range(0, len(value), _PIECE):
            yield ", " * bool(start) + json.dumps(_plain(value[start : start + _PIECE]))[1:-1]
        yield "]"
    else:
        yield json.dumps(_plain(value))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.datetime64 | np.timedelta64):
        if np.isnat(value):
            return None
        return str(value) if isinstance(value, np.datetime64) else int(value.view(np.int64))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
