"""Where a threshold falls between two neighbouring values."""

import numpy as np


def float_midpoints(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The float64 midpoints, moved to `high` where they would break low < threshold <= high."""
    with np.errstate(over="ignore", invalid="ignore"):
        middle = (low + high) / 2
        middle = np.where(np.isinf(middle), low / 2 + high / 2, middle)
    return np.where((low < middle) & (middle <= high), middle, high) + 0.0


def whole_midpoints(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The midpoints of integers, rounded up, without overflow."""
    return (low >> 1) + (high >> 1) + ((low | high) & 1)


def midpoints(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Thresholds between float64, int64 or uint64 values, as nearest floats and residuals."""
    middle = float_midpoints(low.astype(float), high.astype(float))
    residual = np.zeros(len(low), np.int64)
    if low.dtype.kind != "f":
        # From 2**52 up a float has no half, so the threshold is the midpoint rounded up.
        wide = np.maximum(np.abs(low.astype(float)), np.abs(high.astype(float))) >= 2.0**52
        middle[wide], residual[wide] = with_residuals(whole_midpoints(low[wide], high[wide]))
    return middle, residual


def with_residuals(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value as its nearest float64, and the integer by which it exceeds that."""
    nearest = values.astype(float)
    if values.dtype.kind == "f":
        return nearest, np.zeros(len(values), np.int64)
    # Taking off the low bits leaves a number that float64 holds, so nothing here rounds.
    low_bits = values & 0xFFF
    return nearest, ((values - low_bits).astype(float) - nearest + low_bits).astype(np.int64)
