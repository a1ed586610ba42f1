"""What a split search answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gputree.core.protocol import NodeStats
from gputree.core.splits import LEVELS, PRESENCE, UNDECIDED, Splits, exact_value
from gputree.search.conditions import Condition
from gputree.tables.schema import Feature, Label, Schema


@dataclass(frozen=True)
class Side:
    """One branch. `mean` is a tuple for many targets, and `levels` is set for categories.

    condition: picks this branch's rows when it is added to the `where` of the search.
    """

    n: int
    mean: float | tuple[float, ...]
    levels: tuple[Label, ...] | None
    condition: Condition


@dataclass(frozen=True)
class Split:
    """Rows go left if `x < threshold`, or if their label is among `levels`.

    With neither, present values go left and missing ones right.
    feature: the column's name, or its position if the table had no names.
    gain: the fall in SSE, or in standard deviation under "sdr".
    missing: the position in `sides` learned for missing values, or None.
    """

    feature: str | int
    threshold: Any
    gain: float
    sides: tuple[Side, ...]
    missing: int | None

    @property
    def levels(self) -> tuple[Label, ...] | None:
        return self.left.levels

    @property
    def left(self) -> Side:
        return self.sides[0]

    @property
    def right(self) -> Side:
        return self.sides[-1]

    @property
    def n_left(self) -> int:
        return self.left.n

    @property
    def n_right(self) -> int:
        return self.right.n

    @property
    def mean_left(self) -> float | tuple[float, ...]:
        return self.left.mean

    @property
    def mean_right(self) -> float | tuple[float, ...]:
        return self.right.mean


def feature_key(schema: Schema, feature: int) -> str | int:
    return schema.features[feature].name if schema.named else int(feature)


def described(schema: Schema, splits: Splits, children: NodeStats) -> Split:
    """The one split in `splits`, in the user's terms."""
    split = splits.table[0]
    feature = schema.features[split["feature"]]
    threshold = None
    branches: Any = None
    if split["kind"] == LEVELS:
        branches = splits.levels_of(split)
    elif split["kind"] != PRESENCE and feature.kind == "ordered":
        branches = [(rank, rank >= split["threshold"]) for rank in range(len(feature.levels))]
    elif split["kind"] != PRESENCE:
        threshold = exact_value(split)
        if feature.unit:
            threshold = as_times(feature, np.array([-int(-threshold // 1)]))[0]
    key = feature_key(schema, split["feature"])
    missing = None if split["missing"] == UNDECIDED else int(split["missing"])
    sides = []
    for branch, (n, mean) in enumerate(zip(children.n_rows, children.value.tolist(), strict=True)):
        levels = None
        or_missing = branch == (int(split["default"]) if missing is None else missing)
        if branches is not None:
            levels = tuple(feature.levels[level] for level, side in branches if side == branch)
            condition = Condition(key, "in", levels, or_missing)
        elif threshold is None:
            condition = Condition(key, "missing" if branch else "present")
        else:
            condition = Condition(key, ">=" if branch else "<", threshold, or_missing)
        sides.append(
            Side(int(n), mean[0] if schema.flat_target else tuple(mean), levels, condition)
        )
    return Split(key, threshold, float(split["gain"]), tuple(sides), missing)


def as_times(feature: Feature, counts: np.ndarray) -> np.ndarray:
    """Whole counts of a temporal feature's unit, as NumPy dates or durations."""
    return counts.astype(f"{'M8' if feature.kind.startswith('date') else 'm8'}[{feature.unit}]")
