"""Keeping the training rows, and finding how far their residuals can be trusted."""

from dataclasses import replace

import numpy as np

from gputree.linear.parts import Axes, Neighbours
from gputree.linear.protocol import Rows

TRIAL_ROWS = 2000


def fit_neighbours(rows: Rows, axes: Axes, count: int, random: np.random.Generator) -> Neighbours:
    """The strength is the slope of some rows' residuals on the corrections that the others give."""
    points, residuals, weights = rows.stored_rows(axes)
    neighbours = Neighbours(min(count, len(points)), 1.0, axes, points, residuals, weights)
    tried = np.sort(random.choice(len(points), min(len(points), TRIAL_ROWS), replace=False))
    unit = np.abs(residuals).max() or 1.0
    corrections = rows.corrections(neighbours, tried) / unit
    weighted = weights[tried] * corrections
    slope = weighted @ (residuals[tried] / unit) / (weighted @ corrections or 1.0)
    return replace(neighbours, strength=round(min(max(float(slope), 0.0), 1.0), 2))
