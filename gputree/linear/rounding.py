"""Rounding a model's numbers, so that the printed ones are the model."""

from collections.abc import Callable
from typing import Any

import numpy as np


@np.errstate(all="ignore")
def rounded(
    values: np.ndarray, step: Any, direction: Callable = np.rint, unit: Any = 1.0
) -> np.ndarray:
    """To a multiple of `unit` times a power of ten: the largest up to `step`, unless that is 0."""
    exponent = np.floor(np.log10(step / unit))
    up, down = 10.0 ** np.maximum(-exponent, 0), 10.0 ** np.maximum(exponent, 0)
    steps = values / unit * up / down
    result = direction(steps) * down / up * unit + 0.0
    return np.where((np.abs(steps) < 1e14) & np.isfinite(result), result, values)
