"""Putting levels in order when each has a mean for many targets."""

import math

import numpy as np

from gputree.core.gains import Scope
from gputree.core.primitives import multiply, unsigned
from gputree.core.stages.tally import Tally
from gputree.core.sums import SUMS, WEIGHT

PLAIN_POWER_STEPS, MAX_POWER_STEPS = 20, 1000
AXIS_ROOM = 4  # vectors of one float per target


def score_on_principal_axis(scope: Scope, table: Tally, n: int, room: np.ndarray) -> None:
    """Project the level means on their weighted principal axis, found by power iteration.

    If that is slow because the second axis is nearly as strong, momentum speeds it up.
    """
    centre, axis, previous, following = room[0], room[1], room[2], room[3]
    weight = float(scope.total[WEIGHT] - scope.missing[WEIGHT])
    for t in range(len(axis)):
        centre[t] = float(scope.total[SUMS + t] - scope.missing[SUMS + t]) / weight
        axis[t] = math.sqrt(t + 2.0)  # irrational, so that data are not orthogonal to it
        previous[t] = 0.0
    for step in range(MAX_POWER_STEPS):
        length = strength = 0.0
        for t in range(len(axis)):
            following[t] = 0.0
            length += multiply(axis[t], axis[t])
        for i in range(n):
            sums = table.sums[table.present[i]]
            w, along = float(sums[WEIGHT]), 0.0
            for t in range(len(axis)):
                along += multiply(_from_centre(sums, w, centre, t), axis[unsigned(t)])
            score = table.scores[i] = along / w
            strength += multiply(score, along)
            for t in range(len(axis)):
                following[unsigned(t)] += multiply(_from_centre(sums, w, centre, t), score)
        half = 0.495 * strength / length if step >= PLAIN_POWER_STEPS else 0.0
        largest = change = 0.0
        for t in range(len(axis)):
            following[t] -= multiply(half * half, previous[t])
            largest = following[t] if abs(following[t]) > abs(largest) else largest
        if largest == 0:
            return
        for t in range(len(axis)):
            change = max(change, abs(following[t] / largest - axis[t]))
            previous[t], axis[t] = axis[t] / largest, following[t] / largest
        if change < 1e-12:
            return


def _from_centre(sums: np.ndarray, weight: float, centre: np.ndarray, t: int) -> float:
    return float(sums[unsigned(SUMS + t)]) - multiply(weight, centre[unsigned(t)])
