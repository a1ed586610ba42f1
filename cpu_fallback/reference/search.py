"""Every candidate split of one feature in one node, and its gain."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gputree.core.protocol import MAX_GROUPED_LEVELS, SplitRules
from gputree.core.splits import LEVELS, PRESENCE, SPLIT, THRESHOLD, UNDECIDED, Splits

# Sets of rows are described by moments, which add up: these columns, then a sum per target.
ROWS, WEIGHT, SQUARES, SUMS = range(4)


@dataclass
class Candidates:
    """Gains in tie-breaking order (0 where a split is not allowed), and each one's split."""

    gains: np.ndarray
    split: Callable[[int], Splits]


def moments(deviations: np.ndarray, w: np.ndarray) -> np.ndarray:
    squares = w * (deviations**2).sum(axis=1)
    return np.column_stack([np.ones(len(w)), w, squares, w[:, None] * deviations])


def grouped(values: np.ndarray, row_moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and the moments of the rows that have each."""
    distinct, group = np.unique(values, return_inverse=True)
    sums = np.zeros((len(distinct), row_moments.shape[1]))
    np.add.at(sums, group, row_moments)
    return distinct, sums


def sides_of_cuts(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Moments to the left and right of the cut after each group."""
    after = np.vstack([groups[:0:-1].cumsum(axis=0)[::-1], np.zeros_like(groups[:1])])
    return groups.cumsum(axis=0), after


def means(sets: np.ndarray) -> np.ndarray:
    return sets[..., SUMS:] / sets[..., [WEIGHT]]


def weighted_sd(sets: np.ndarray) -> np.ndarray:
    """Weight times standard deviation. An SSE that is only rounding error counts as 0."""
    sse = sets[..., SQUARES] - sets[..., SUMS] ** 2 / sets[..., WEIGHT]
    return np.sqrt(np.where(sse > 1e-14 * sets[..., SQUARES], sse, 0) * sets[..., WEIGHT])


def gain(branches: np.ndarray, rules: SplitRules) -> np.ndarray:
    """The gain of splits whose branches have these moments: (branches, splits, moments)."""
    whole = branches.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        if rules.sdr:
            fall = weighted_sd(whole) - weighted_sd(branches).sum(axis=0)
        else:
            distance = ((means(branches) - means(whole)) ** 2).sum(axis=-1)
            fall = (branches[..., WEIGHT] * distance).sum(axis=0)
    return np.where((branches[..., ROWS] >= rules.min_leaf).all(axis=0), fall, 0.0)


def one_split(levels: np.ndarray | None = None, **fields: Any) -> Splits:
    table = np.zeros(1, SPLIT)
    blank = {"threshold": np.nan, "n_branches": 2, "missing": UNDECIDED}
    for name, value in (blank | fields).items():
        table[name] = value
    if levels is None:
        return Splits(table)
    table["kind"], table["level_count"] = LEVELS, len(levels)
    return Splits(table, levels.astype(np.int32))


def between(low: float | int, high: float | int) -> dict[str, float]:
    """The fields of a threshold between two neighbouring values."""
    middle = (low + high) / 2
    if isinstance(low, int) and not (low < middle <= high and max(-low, high) < 2**52):
        middle = -((low + high) // -2)
    elif math.isinf(middle) and math.isfinite(low) and math.isfinite(high):
        middle = low / 2 + high / 2
    if not low < middle <= high:
        middle = high
    fields: dict[str, float] = {"kind": THRESHOLD}
    for name, value in (("threshold", middle), ("low", low), ("high", high)):
        residual = "residual" if name == "threshold" else f"{name}_residual"
        fields[name] = float(value) + 0.0
        fields[residual] = value - int(float(value)) if isinstance(value, int) else 0
    return fields


def two_way(
    left: np.ndarray,
    right: np.ndarray,
    missing: np.ndarray,
    rules: SplitRules,
    describe: Callable[[int], dict],
) -> Candidates:
    """Each division of the present rows, with the missing rows (if any) left and then right."""
    options = [(left + missing, right), (left, right + missing)]
    if not missing[ROWS]:
        options = [(left, right)]
    branches = np.stack([np.stack(option) for option in options], axis=2)
    branches = branches.reshape(2, -1, len(missing))

    def split(index: int) -> Splits:
        cut, side = divmod(index, len(options))
        heavier = branches[:, index, WEIGHT].argmax()
        learned = side if missing[ROWS] else UNDECIDED
        return one_split(missing=learned, default=heavier, **describe(cut))

    return Candidates(gain(branches, rules), split)


def by_threshold(
    values: np.ndarray, groups: np.ndarray, missing: np.ndarray, rules: SplitRules
) -> Candidates:
    def describe(cut: int) -> dict:
        if cut == len(values) - 1:
            return {"kind": PRESENCE}
        return between(values[cut].item(), values[cut + 1].item())

    return two_way(*sides_of_cuts(groups), missing, rules, describe)


def by_levels(
    levels: np.ndarray, groups: np.ndarray, missing: np.ndarray, rules: SplitRules
) -> Candidates:
    if rules.multiway:
        return _branch_per_level(levels, groups, missing, rules)
    if groups.shape[1] > SUMS + 1 and len(levels) <= MAX_GROUPED_LEVELS:
        # In Gray-code order from "first level alone", which stays on the left.
        steps = np.arange(2 ** (len(levels) - 1))
        goes_left = ((steps ^ steps >> 1) * 2 + 1)[:, None] >> np.arange(len(levels)) & 1
        left, right = goes_left @ groups, (1 - goes_left) @ groups

        def branch_of(cut: int) -> np.ndarray:
            return 1 - goes_left[cut]
    else:
        order = _scores(groups).argsort(kind="stable")
        left, right = sides_of_cuts(groups[order])

        def branch_of(cut: int) -> np.ndarray:
            return order.argsort() > cut

    def describe(cut: int) -> dict:
        return {"levels": np.column_stack([levels, branch_of(cut)])}

    return two_way(left, right, missing, rules, describe)


def _scores(groups: np.ndarray) -> np.ndarray:
    """Each level's mean, along the principal axis of the level means if there are many targets."""
    centred = means(groups) - means(groups.sum(axis=0))
    axis = np.linalg.svd(centred * np.sqrt(groups[:, [WEIGHT]]), full_matrices=False)[2][0]
    scores = centred @ axis * np.sign(axis[np.abs(axis).argmax()])
    # Means that differ only by rounding are equal, and keep level order.
    return (scores / (np.abs(scores).max() or 1.0)).round(12)


def _branch_per_level(
    levels: np.ndarray, groups: np.ndarray, missing: np.ndarray, rules: SplitRules
) -> Candidates:
    """Missing rows get a branch if they are enough for one, and otherwise try each level's."""
    k = len(levels)
    if not missing[ROWS]:
        homes, options = [UNDECIDED], [groups]
    elif missing[ROWS] >= rules.min_leaf:
        homes, options = [k], [np.vstack([groups, missing])]
    else:
        homes = list(range(k))
        options = [groups + np.outer(np.arange(k) == home, missing) for home in homes]

    def split(index: int) -> Splits:
        return one_split(
            np.column_stack([levels, np.arange(k)]),
            n_branches=len(options[index]),
            missing=homes[index],
            default=options[index][:, WEIGHT].argmax(),
        )

    return Candidates(gain(np.stack(options, axis=1), rules), split)
