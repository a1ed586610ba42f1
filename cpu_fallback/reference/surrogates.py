"""Splits on one feature that mimic a node's primary split. Gains are agreeing weight."""

import numpy as np

from gputree.core.protocol import MIN_SURROGATE_ROWS, TIE
from gputree.core.splits import Splits
from gputree.cpu_fallback.reference.search import Candidates, between, one_split, sides_of_cuts

# Here a set of rows is described by what the primary split sends each way.
LEFT_ROWS, RIGHT_ROWS, LEFT_WEIGHT, RIGHT_WEIGHT = range(4)


def tallies(branch: np.ndarray, w: np.ndarray) -> np.ndarray:
    left, right = branch == 0, branch == 1
    return np.column_stack([left, right, w * left, w * right])


def mimic_by_threshold(values: np.ndarray, groups: np.ndarray) -> Candidates:
    below, above = sides_of_cuts(groups)
    straight = below[:, LEFT_WEIGHT] + above[:, RIGHT_WEIGHT]
    flipped = below[:, RIGHT_WEIGHT] + above[:, LEFT_WEIGHT]
    rows = [side[:, LEFT_ROWS] + side[:, RIGHT_ROWS] for side in (below, above)]
    allowed = np.minimum(*rows) >= MIN_SURROGATE_ROWS

    def split(cut: int) -> Splits:
        where = between(values[cut].item(), values[cut + 1].item())
        return one_split(None, flipped=flipped[cut] > straight[cut], **where)

    return Candidates(np.maximum(straight, flipped) * allowed, split)


def mimic_by_levels(levels: np.ndarray, groups: np.ndarray) -> Candidates:
    known = groups[:, LEFT_ROWS] + groups[:, RIGHT_ROWS] > 0
    levels, groups = levels[known], groups[known]
    left, right = groups[:, LEFT_WEIGHT], groups[:, RIGHT_WEIGHT]
    tied = np.abs(left - right) <= TIE * (left + right)
    right_is_heavier = left.sum() - right.sum() <= TIE * (left.sum() + right.sum())
    branch = np.where(tied, right_is_heavier, right > left).astype(int)
    each = np.arange(len(levels))
    agreeing, disagreeing = groups[each, branch].sum(), groups[each, 1 - branch].sum()
    allowed = min(agreeing, disagreeing) >= MIN_SURROGATE_ROWS
    gains = np.array([np.maximum(left, right).sum() * allowed])
    return Candidates(gains, lambda _: one_split(np.column_stack([levels, branch])))
