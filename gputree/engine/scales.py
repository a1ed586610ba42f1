"""The arithmetic of one node's frame, to be compiled for the host.

`low` and `high` are a node's extremes: of its weights, and then of each target.
"""

import math

import numpy as np

from gputree.core.gains import ROUNDING
from gputree.core.sums import CENTRES, COUNT, SCALE, SQUARES, SUMS, WEIGHT, WEIGHT_ROOT

# A new frame aims total weight and squares at 2**FULL_BITS.
FULL_BITS = 61


def fixed_sse(sums: np.ndarray) -> float:
    squared = 0.0
    for word in range(SUMS, len(sums)):
        squared += float(sums[word]) * float(sums[word])
    return max(sums[SQUARES] - squared / sums[WEIGHT], 0.0)


def precision(sums: np.ndarray) -> float:
    return min(float(sums[WEIGHT]), fixed_sse(sums))


def in_real_units(squares: float, frame: np.ndarray) -> float:
    return math.ldexp(squares, 4 - 2 * (bits(frame[WEIGHT_ROOT]) + bits(frame[SCALE])))


def bits(x: float) -> int:
    """The least e with x < 2**e."""
    return math.frexp(x)[1]


def power_of_two(exponent: int) -> float:
    return math.ldexp(1.0, min(exponent, 1020))


def round_centre(centre: float, spread: float, low: float, high: float) -> float:
    """A centre with few bits, so that round targets give exact sums and exact means."""
    step = max(bits(spread) - 3, bits(centre) - 60)
    return min(max(math.ldexp(np.rint(math.ldexp(centre, -step)), step), low), high)


def middle(low: float, high: float) -> tuple[float, float]:
    """A centre for a target, and half the distance from it to the farthest value."""
    centre = round_centre(low / 2 + high / 2, high / 2 - low / 2, low, high)
    return centre, max(high / 2 - centre / 2, centre / 2 - low / 2)


def guess_frame(frame: np.ndarray, size: int, low: np.ndarray, high: np.ndarray) -> None:
    """A frame in which no rows with these extremes can overflow."""
    farthest = squares = 0.0
    for k in range(1, len(low)):
        frame[CENTRES + k - 1], reach = middle(low[k], high[k])
        farthest = max(farthest, reach)
    for k in range(1, len(low)):
        reach = math.ldexp(middle(low[k], high[k])[1], -bits(farthest))
        squares += reach * reach
    fraction, exponent = math.frexp(high[0])
    frame[WEIGHT_ROOT] = power_of_two((FULL_BITS - bits(size * fraction) - exponent) // 2)
    frame[SCALE] = power_of_two(-1 - bits(farthest) - bits(math.sqrt(squares)))


def improve_frame(frame: np.ndarray, sums: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """The SSE is overestimated by its rounding error, so nothing can overflow in the new one."""
    weight, scale, n_targets = float(sums[WEIGHT]), frame[SCALE], len(low) - 1
    squares = fixed_sse(sums) + 4 * sums[COUNT] + ROUNDING * sums[SQUARES]
    # Rounding the centres of all targets together adds a small share to the squares.
    spread = math.sqrt(squares / weight / n_targets) / scale
    for target in range(n_targets):
        old, mean = frame[CENTRES + target], sums[SUMS + target] / weight
        new = round_centre(old + mean / scale, spread, low[1 + target], high[1 + target])
        frame[CENTRES + target], off_centre = new, (new - old) * scale - mean
        squares += weight * (off_centre * off_centre)
    growth = max(FULL_BITS - bits(weight), 0) // 2
    frame[WEIGHT_ROOT] = math.ldexp(frame[WEIGHT_ROOT], growth)
    frame[SCALE] = power_of_two(bits(scale) - 1 + (FULL_BITS - bits(squares)) // 2 - growth)
