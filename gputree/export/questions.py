"""A node's splits as plain questions, which each format then writes in its own way."""

import math
from dataclasses import dataclass, field

import numpy as np

from gputree.core.splits import (
    COMPETITOR,
    LEVELS,
    PRESENCE,
    RANK,
    UNDECIDED,
    Splits,
    exact_value,
)
from gputree.core.tree import Tree
from gputree.tables.numbers import LARGEST_SAFE_INTEGER
from gputree.tables.schema import Feature, Schema


@dataclass(frozen=True)
class Question:
    """Gives a row a branch by one feature, or leaves it to the node's next question.

    Exactly one of these says where a value that is present goes:
    threshold: to branch `below` if it is less, else to the other of 0 and 1. It is an int for
        times, and for integers that float64 cannot tell apart.
    levels: the level numbers of each branch. Any other label is left undecided.
    present: to this branch, whatever it is.
    """

    feature: int
    missing: int | None  # None: undecided
    threshold: float | int | None = None
    below: int = 0
    levels: dict[int, list[int]] = field(default_factory=dict)
    present: int | None = None


def questions_at(schema: Schema, tree: Tree, node: int) -> tuple[list[Question], int]:
    """What a row is asked at a node, in order, and the branch for one that stays undecided."""
    own = tree.splits_of(node)
    asked = own[own["role"] != COMPETITOR]
    return [_question(schema, tree.splits, split) for split in asked], int(own["default"][0])


def has_wide_labels(feature: Feature) -> bool:
    """Whether some level is an integer that float64 cannot tell from its neighbours."""
    return any(
        type(label) is int and abs(label) >= LARGEST_SAFE_INTEGER for label in feature.levels
    )


def has_text_labels(feature: Feature, destination: str) -> bool:
    kinds = {isinstance(label, str) for label in feature.levels}
    if len(kinds) > 1:
        raise ValueError(
            f"Column {feature.name!r} has both text and numbers as labels, but in {destination} a "
            "column has one type. Convert the column to text and fit again."
        )
    return True in kinds


def _question(schema: Schema, splits: Splits, split: np.void) -> Question:
    number, below = int(split["feature"]), int(split["flipped"])
    feature = schema.features[number]
    missing = None if split["missing"] == UNDECIDED else int(split["missing"])
    if split["kind"] == PRESENCE:
        return Question(number, missing, present=0)
    if split["kind"] in (LEVELS, RANK):
        pairs = splits.levels_of(split).tolist()
        if split["kind"] == RANK:
            cut = float(split["threshold"])
            pairs = [(rank, below ^ (rank >= cut)) for rank in range(len(feature.levels))]
        levels: dict[int, list[int]] = {}
        for level, branch in pairs:
            levels.setdefault(branch, []).append(level)
        return Question(number, missing, levels=levels)
    threshold = exact_value(split)
    wide = "int" in feature.dtype and abs(threshold) >= LARGEST_SAFE_INTEGER
    return Question(
        number, missing, math.ceil(threshold) if feature.unit or wide else threshold, below
    )
