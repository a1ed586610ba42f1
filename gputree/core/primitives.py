"""The few operations that each device implements in its own way.

Stages and formulas call these by name, and `compiling.specialise` puts the device's versions in
their place; one named `..._of_one` is taken where sums have one target. The bodies here say what
each one means, and are what the CUDA simulator runs.
"""

import ctypes
import threading
from typing import Any, NamedTuple

import numpy as np

# What a stage is compiled to score: squared error of one target or of many, standard deviation
# reduction, or agreement with a primary split. `MODE` is a constant in compiled code.
ONE_TARGET, MANY_TARGETS, SDR, AGREEMENT = range(4)
MODE = ONE_TARGET

# A cast, which to compiled code gives just another integer.
int64: Any = np.int64

_atomic = threading.Lock()


class Worker(NamedTuple):
    """One thread's place in the team that runs an item, and int64 memory to work in."""

    lane: int
    lanes: int
    scratch: np.ndarray  # its own
    common: np.ndarray  # the team's


def load_float32(address: int) -> float:
    return np.float64(ctypes.c_float.from_address(int(address)).value)


def load_float64(address: int) -> float:
    return np.float64(ctypes.c_double.from_address(int(address)).value)


def load_int64(address: int) -> int:
    return ctypes.c_int64.from_address(int(address)).value


def load_int32(address: int) -> int:
    return ctypes.c_int32.from_address(int(address)).value


def load_uint8(address: int) -> int:
    return ctypes.c_uint8.from_address(int(address)).value


def prefetch(address: int) -> None:
    """A hint that the address will be read soon."""


def prefetch_row(array: np.ndarray, index: int) -> None:
    """A hint that `array[index]` will be read soon."""


def float_bits(x: float) -> int:
    return int(np.float64(x).view(np.int64))


def float_of_bits(bits: int) -> float:
    return np.int64(bits).view(np.float64)


def multiply(a: float, b: float) -> float:
    """a * b, rounded. CUDA would otherwise fuse it with an addition, and the CPU would not."""
    return a * b


def nearest(x: float) -> int:
    """The nearest int64, ties to even."""
    return round(x)


def unsigned(index: int) -> int:
    """An index that is not negative, so that compiled code need not check for that."""
    return index


def own_sums(scratch: np.ndarray, which: int, words: int) -> np.ndarray:
    """Room for a set of sums: registers with one target, else the start of the scratch."""
    return scratch[which * words : (which + 1) * words]


def copy(to: np.ndarray, sums: np.ndarray, words: int) -> None:
    for word in range(words):
        to[unsigned(word)] = sums[unsigned(word)]


def add(to: np.ndarray, sums: np.ndarray, sign: int, words: int) -> None:
    for word in range(words):
        to[unsigned(word)] += sign * sums[unsigned(word)]


def count_below(keys: np.ndarray, start: int, key: int) -> int:
    """How many of the 16 keys from `start` are less than this one."""
    count = 0
    for i in range(16):
        count += keys[unsigned(start + i)] < key
    return count


def team_sync() -> None:
    """Wait for every lane, and see what they wrote. The next two do so too. All call them alike."""


def team_before(worker: Worker, value: int) -> tuple[int, int]:
    """The sum of the values of earlier lanes, and of all lanes."""
    return 0, value


def team_largest(worker: Worker, value: float) -> float:
    return value


def team_add(array: np.ndarray, index: int, value: int) -> int:
    """Add to an int64 that other lanes may share, and return what it held."""
    with _atomic:
        old = array[index]
        array[index] = old + value
    return old


def team_add_sums(to: np.ndarray, sums: np.ndarray, words: int) -> None:
    for word in range(words):
        team_add(to, word, sums[word])


def four_zeros() -> tuple:
    """Four float64 sums, which a CPU keeps in one vector register."""
    return 0.0, 0.0, 0.0, 0.0


def load_four(values: np.ndarray, at: int) -> tuple:
    """Four contiguous float32, widened."""
    a, b, c, d = unsigned(at), unsigned(at + 1), unsigned(at + 2), unsigned(at + 3)
    return (
        np.float64(values[a]),
        np.float64(values[b]),
        np.float64(values[c]),
        np.float64(values[d]),
    )


def plus_times(sums: tuple, a: float, b: tuple) -> tuple:
    """sums + a * b, which a device may fuse."""
    return sums[0] + a * b[0], sums[1] + a * b[1], sums[2] + a * b[2], sums[3] + a * b[3]


def add_four_to(values: np.ndarray, at: int, sums: tuple) -> None:
    """Add to four contiguous float64."""
    for k in range(4):
        values[unsigned(at + k)] += sums[k]


def team_min(array: np.ndarray, index: int, value: int) -> None:
    with _atomic:
        array[index] = min(array[index], value)


def team_max(array: np.ndarray, index: int, value: int) -> None:
    with _atomic:
        array[index] = max(array[index], value)


def team_claim(array: np.ndarray, index: int, value: int) -> int:
    """Store the value if the place holds 0, and return what it held."""
    with _atomic:
        old = array[index]
        if old == 0:
            array[index] = value
    return old
