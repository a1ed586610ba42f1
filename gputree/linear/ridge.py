"""Each node's formula: its parent's, plus a ridge fit to the residuals that this leaves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gputree.core.device import Device
from gputree.linear.stages.ridge import SOLUTION, ridge_scratch, solve_ridges

# Coordinates are float32, so residuals below this share of a formula's terms are rounding.
RESOLUTION = 3e-7
# A penalty is lowered only where the evidence asks for one this many times smaller.
PATIENCE = 20.0


class Fits(NamedTuple):
    """One entry per set of rows, in the units of the design."""

    formula: np.ndarray
    mean: np.ndarray  # of each axis
    covariance: np.ndarray
    n_rows: np.ndarray
    weight: np.ndarray
    sse: np.ndarray  # never less than rounding could explain
    is_exact: np.ndarray  # whether rounding does explain it
    df: np.ndarray
    penalty: np.ndarray
    inherited_sse: np.ndarray  # under the formula that this one improves on

    @property
    def noise(self) -> np.ndarray:
        """The SSE that a useless degree of freedom is expected to remove."""
        return self.sse / np.maximum(self.n_rows - self.df, 1.0)

    @property
    def variance(self) -> np.ndarray:
        return self.covariance.diagonal(axis1=1, axis2=2)

    def take(self, which: np.ndarray) -> "Fits":
        return Fits(*(array[which] for array in self))

    def put(self, which: np.ndarray, new: "Fits") -> None:
        for array, values in zip(self, new, strict=True):
            array[which] = values

    @staticmethod
    def joined(parts: Sequence["Fits"]) -> "Fits":
        return Fits(*map(np.concatenate, zip(*parts, strict=True)))


def fit_residuals(
    host: Device,
    grams: np.ndarray,
    n_rows: np.ndarray,
    formulas: np.ndarray,
    stiffness: np.ndarray,
    penalty: float,
) -> Fits:
    """Improve the `formulas` that left these residuals. `stiffness` scales each axis's penalty."""
    n, size = stiffness.shape
    changes, means = np.empty((n, size + 1)), np.empty((n, size))
    covariances, solutions = np.empty((n, size, size)), np.zeros(n, SOLUTION)
    solutions["penalty"] = penalty
    host.launch(
        solve_ridges,
        n,
        *(grams, n_rows, stiffness, PATIENCE, changes, means, covariances, solutions),
        work=n * size**3 / 2,
        scratch=ridge_scratch(size),
    )
    formulas, weight = formulas + changes, grams[:, size, size].clip(1e-300)
    squares = grams.diagonal(axis1=1, axis2=2)
    rounding = RESOLUTION**2 * ((formulas[:, :size] ** 2 * squares[:, :size]).sum(axis=1))
    inherited = squares[:, size + 1].copy()
    rounding += RESOLUTION**2 * inherited + 1e-30 * weight
    sse = np.maximum(solutions["sse"], rounding)
    df, penalties = solutions["df"], solutions["penalty"]
    is_exact = sse == rounding
    return Fits(
        formulas, means, covariances, n_rows, weight, sse, is_exact, df, penalties, inherited
    )
