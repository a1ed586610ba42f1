"""The splits of a set of nodes, as one flat table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gputree.core.ranges import joined, rows_in_ranges, starts_of

# Roles. A row asks the primary split, then each surrogate until one decides.
PRIMARY, SURROGATE, COMPETITOR = range(3)

# Kinds.
THRESHOLD = 0  # branch 0 if x < threshold, else branch 1
RANK = 1  # the same on an ordered category's rank; an unseen label is undecided
LEVELS = 2  # a branch for each listed level; any other level is undecided
PRESENCE = 3  # branch 0 if x is present, branch 1 if it is missing

UNDECIDED = -1

SPLIT = np.dtype(
    [
        # The exact threshold is `threshold + residual`. The residual is 0 except for integers
        # that float64 cannot hold, where `threshold` is the nearest float.
        ("threshold", "f8"),
        ("residual", "i8"),
        # The node's neighbouring values, low < threshold <= high, held in the same way.
        ("low", "f8"),
        ("low_residual", "i8"),
        ("high", "f8"),
        ("high_residual", "i8"),
        ("gain", "f8"),  # the fall in SSE, or in standard deviation under "sdr"; surrogates: 0
        ("agreement", "f8"),  # surrogates: the share of weight sent the primary's way
        ("adjusted", "f8"),  # surrogates: the share won of what the heavier side gets wrong
        ("level_start", "i8"),  # LEVELS: its entries in `Splits.levels`
        ("level_count", "i4"),
        ("node", "i4"),
        ("feature", "i4"),
        ("n_branches", "i4"),
        ("missing", "i4"),  # the branch learned for a missing value, or UNDECIDED
        ("default", "i4"),  # the branch for a row that no split of the node decides
        ("count", "i8"),  # training rows that had the feature; surrogates: rows they placed
        ("role", "i1"),
        ("kind", "i1"),
        ("flipped", "?"),  # surrogates: x < threshold means branch 1
    ],
    align=True,
)


def no_levels() -> np.ndarray:
    return np.empty((0, 2), np.int32)


@dataclass(frozen=True)
class Splits:
    """`table` holds SPLIT records by node, then role, then merit.

    levels: int32 (entries, 2), pairs of level number and branch, ascending within a split.
    """

    table: np.ndarray = field(default_factory=lambda: np.zeros(0, SPLIT))
    levels: np.ndarray = field(default_factory=no_levels)

    def __len__(self) -> int:
        return len(self.table)

    def levels_of(self, split: np.void) -> np.ndarray:
        return self.levels[split["level_start"] : split["level_start"] + split["level_count"]]

    def take(self, which: np.ndarray) -> "Splits":
        """A copy of the splits picked by a mask or by position, with only their own levels."""
        table = self.table.take(np.flatnonzero(which) if which.dtype == bool else which)
        if not len(self.levels):
            return Splits(table)
        levels = rows_in_ranges(self.levels, table["level_start"], table["level_count"])
        table["level_start"] = starts_of(table["level_count"])
        return Splits(table, levels)

    def primaries(self) -> "Splits":
        return self.take(self.table["role"] == PRIMARY)

    def in_order(self) -> "Splits":
        """A copy sorted by node and role, which keeps the order of merit."""
        place = self.table["node"] * np.int64(3) + self.table["role"]
        return self.take(place.argsort(kind="stable"))

    @staticmethod
    def merged(parts: Sequence["Splits"]) -> "Splits":
        """One table in the standard order, from parts that are each in order of merit."""
        table = joined([np.zeros(0, SPLIT), *(part.table for part in parts)])
        row = level = 0
        for part in parts:
            if level:
                table["level_start"][row : row + len(part)] += level
            row += len(part)
            level += len(part.levels)
        levels = np.concatenate([no_levels(), *(part.levels for part in parts)])
        return Splits(table, levels).in_order()


def exact_value(split: np.void, name: str = "threshold") -> float | int:
    """A split's "threshold", "low" or "high": a float, or an int where a float would round."""
    value = float(split[name])
    residual = int(split["residual" if name == "threshold" else f"{name}_residual"])
    return int(value) + residual if residual else value
