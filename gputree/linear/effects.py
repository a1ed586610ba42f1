"""One ridge regression on numbers and levels together, which gives each level its effect."""

from typing import NamedTuple

import numpy as np

MAX_SWEEPS = 25
# Sweeps end when none changes the fit by this share of the residuals' squares.
TOLERANCE = 1e-4
FIRST_PENALTY, LEAST_PENALTY, MOST_PENALTY = 10.0, 1e-6, 1e4


class Effects(NamedTuple):
    slopes: np.ndarray
    effects: list[np.ndarray]
    held_back: np.ndarray  # per category: the degrees of freedom that shrinking withholds


def level_effects(
    z: np.ndarray, codes: list[np.ndarray], sizes: np.ndarray, y: np.ndarray, w: np.ndarray
) -> Effects:
    """Fit each block in turn. A category's penalty follows the variance of its effects."""
    z = np.column_stack([z, np.ones(len(z))])
    projection = np.linalg.solve((z.T * w) @ z + np.eye(z.shape[1]), z.T * w)
    weights = [np.bincount(code, w, size) for code, size in zip(codes, sizes, strict=True)]
    slopes, effects = np.zeros(z.shape[1]), [np.zeros(size) for size in sizes]
    penalties, df = np.full(len(codes), FIRST_PENALTY), np.zeros(len(codes))
    residual, sse = y.copy(), np.inf
    for _ in range(MAX_SWEEPS):
        step = projection @ residual
        slopes += step
        residual -= z @ step
        for k, (code, weight) in enumerate(zip(codes, weights, strict=True)):
            sums = np.bincount(code, w * residual, len(weight)) + weight * effects[k]
            kept = weight / (weight + penalties[k])
            # The intercept is free, so it takes what the levels have in common.
            common = (sums / (weight + penalties[k])).sum() / kept.sum()
            new = (sums - common * weight) / (weight + penalties[k])
            residual -= (new + common - effects[k])[code]
            effects[k], df[k] = new, kept.sum() - kept @ kept / kept.sum()
        sse, previous = (w * residual) @ residual, sse
        noise = sse / max(len(y) - df.sum() - z.shape[1], 1.0)
        wanted = noise * df / np.maximum([each @ each for each in effects], 1e-100)
        penalties = wanted.clip(LEAST_PENALTY, MOST_PENALTY)
        if abs(previous - sse) <= TOLERANCE * sse:
            break
    shrunk = [p / (weight[weight > 0] + p) for p, weight in zip(penalties, weights, strict=True)]
    return Effects(slopes[:-1], effects, np.array([each @ each for each in shrunk]))
