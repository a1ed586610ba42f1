"""Solving many small ridge regressions. This stage runs on the host, whatever the backend."""

import math

import numpy as np

from gputree.core.compiling import stage
from gputree.core.primitives import Worker, unsigned
from gputree.linear.protocol import VARIANCE_FLOOR

SOLUTION = np.dtype([("sse", "f8"), ("df", "f8"), ("penalty", "f8")])

# The level is shrunk as if by this many rows for each unit of the penalty.
LEVEL_SHRINK = 0.125
# The least penalty per row: enough to outweigh rounding in the Gram matrix.
LEAST_PENALTY = 1e-9
MAX_STEPS = 8


def ridge_scratch(n_axes: int) -> int:
    return n_axes * (2 * n_axes + 4)


def invert_factor(matrix: np.ndarray, ridge: np.ndarray, upper: np.ndarray, to: np.ndarray) -> None:
    """Make the lower triangle of `to` the inverse of the Cholesky factor of matrix + diag(ridge).

    `upper` is room for the factor's transpose. Both are flat.
    """
    size = len(ridge)
    for i in range(size):
        own, inverse = upper[i * size :], to[i * size :]
        for j in range(size):
            own[unsigned(j)], inverse[unsigned(j)] = matrix[unsigned(i), unsigned(j)], 0.0
        for k in range(i):
            factor = upper[unsigned(k * size + i)]
            for j in range(i, size):
                own[unsigned(j)] -= factor * upper[unsigned(k * size + j)]
            for j in range(k + 1):
                inverse[unsigned(j)] -= factor * to[unsigned(k * size + j)]
        scale = 1 / math.sqrt(max(own[i], 0.0) + ridge[i])
        inverse[i] = 1.0
        for j in range(size):
            own[unsigned(j)] *= scale
            inverse[unsigned(j)] *= scale


def solve(
    inverse: np.ndarray, ridge: np.ndarray, products: np.ndarray, change: np.ndarray
) -> float:
    """Write the coefficients, and return their degrees of freedom."""
    size, df = len(ridge), 0.0
    for j in range(size):
        change[j] = 0.0
    for i in range(size):
        own, dot, shrunk = inverse[i * size :], 0.0, 0.0
        for j in range(i + 1):
            u = unsigned(j)
            dot += own[u] * products[u]
            shrunk += own[u] * own[u] * ridge[u]
        for j in range(i + 1):
            change[unsigned(j)] += dot * own[unsigned(j)]
        df += 1 - shrunk
    return max(df, 0.0)


@stage("changes", "means", "covariances", "solutions")
def solve_ridges(
    item: int,
    worker: Worker,
    grams: np.ndarray,
    n_rows: np.ndarray,
    stiffness: np.ndarray,
    patience: float,
    changes: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    solutions: np.ndarray,
) -> None:
    """An item is a set of rows, whose residuals are regressed on the axes.

    An axis's penalty is `stiffness`, times its variance, times the solution's penalty. That
    arrives as a first guess, and falls for as long as the evidence asks for `patience` times less.
    """
    gram, n, size = grams[item], float(n_rows[item]), means.shape[1]
    mean, covariance, change, solution = (
        means[item],
        covariances[item],
        changes[item],
        solutions[item],
    )
    room = worker.scratch.view(np.float64)
    products, ridge = room[:size], room[size : 2 * size]
    upper, inverse = room[2 * size :], room[size * (size + 2) :]
    weight = max(gram[size, size], 1e-300)
    level = gram[size + 1, size] / weight
    variance = max(gram[size + 1, size + 1] / weight - level * level, 0.0)
    for i in range(size):
        mean[i] = gram[size, i] / weight
        products[i] = gram[size + 1, i] / weight - level * mean[i]
        for j in range(i + 1):
            covariance[i, j] = covariance[j, i] = gram[i, j] / weight - mean[i] * mean[j]
        covariance[i, i] = max(covariance[i, i], 0.0)

    penalty = max(solution["penalty"], LEAST_PENALTY * n)
    for _ in range(MAX_STEPS):
        for i in range(size):
            ridge[i] = penalty / n * stiffness[item, i] * (covariance[i, i] + VARIANCE_FLOOR)
        invert_factor(covariance, ridge, upper, inverse)
        kept = n / (n + LEVEL_SHRINK * penalty)
        df = solve(inverse, ridge, products, change) + kept
        explained, cost, change[size] = 0.0, kept * (1 - kept) * level * level, kept * level
        for i in range(size):
            explained += change[i] * products[i]
            cost += change[i] * change[i] * ridge[i]
            change[size] -= change[i] * mean[i]
        mse = max(variance - explained - cost + (1 - kept) * level * level, 0.0)
        solution["sse"], solution["df"], solution["penalty"] = mse * weight, df, penalty
        # MacKay's update, towards the penalty under which the residuals are most likely.
        wanted = penalty * df * mse / (max(n - df, 1e-9) * cost) if cost else penalty
        if wanted * patience > penalty or penalty <= LEAST_PENALTY * n:
            break
        penalty = max(wanted, LEAST_PENALTY * n)
