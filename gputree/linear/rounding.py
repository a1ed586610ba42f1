"""Rounding a model's numbers, so that the printed ones are the model."""

from collections.abc import Callable
from typing import Any

import numpy as np


@np.errstate(all="ignore")
def rounded(values: np.ndarray, step: Any, direction: Callable = np.rint) -> np.ndarray:
    """To a multiple of the largest power of ten up to `step`. A step of 0 changes nothing."""
    exponent = np.floor(np.log10(step))
    up, down = 10.0 ** np.maximum(-exponent, 0), 10.0 ** np.maximum(exponent, 0)
    steps = values * up / down
    result = direction(steps) * down / up + 0.0
    return np.where((np.abs(steps) < 1e14) & np.isfinite(result), result, values)
