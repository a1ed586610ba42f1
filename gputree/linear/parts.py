"""The arrays of a fitted model tree. `gputree.models.model_tree` says how they predict."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gputree.core.tree import Tree
from gputree.tables.schema import Feature, Schema
from gputree.text.values import SECONDS_PER_DAY, TICKS_PER_SECOND


def printed_ticks(feature: Feature) -> int:
    """How many of a feature's units a printed formula counts as one: a day, or a second."""
    if not feature.unit:
        return 1
    dated = feature.kind in ("date", "datetime")
    return TICKS_PER_SECOND[feature.unit] * (SECONDS_PER_DAY if dated else 1)


def all_printed_ticks(schema: Schema) -> np.ndarray:
    return np.array([printed_ticks(feature) for feature in schema.features], float)


@dataclass(frozen=True, eq=False)
class Terms:
    """The number that stands for each feature in a formula. Arrays are indexed by feature."""

    fill: np.ndarray  # the term of a missing value
    low: np.ndarray  # finite limits; they hold `fill`, and a category's effects and 0
    high: np.ndarray
    effects: tuple[np.ndarray, ...]  # a value per level, in the target's units; empty if no levels


@dataclass(frozen=True, eq=False)
class Member:
    """One tree with its formulas. Arrays are indexed by node, and only leaves' entries count.

    In a committee, members after the first are fitted to adjusted targets, which their trees'
    means and errors then describe.
    """

    tree: Tree
    intercept: np.ndarray
    coefficients: np.ndarray  # (nodes, features), in original units; 0 for a term left out
    low: np.ndarray  # finite limits on the formula's value
    high: np.ndarray
    smallest: np.ndarray  # the range of the target among the node's training rows
    largest: np.ndarray
    error: np.ndarray  # the estimated standard deviation of the formula's errors
    spread: np.ndarray  # (nodes, features): each term's standard deviation in the node

    def importances(self) -> np.ndarray:
        """The SSE that each feature's splits remove, plus its terms' squares in the leaves."""
        tree, squares = self.tree, (self.coefficients * self.spread)[self.tree.is_leaf] ** 2
        return tree.importances(squares.shape[1]) + tree.weight[tree.is_leaf] @ squares


class Axes(NamedTuple):
    """A row's coordinate k is `(term of features[k] - centre[k]) * scale[k]`."""

    features: np.ndarray  # int64
    centre: np.ndarray
    scale: np.ndarray


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The training rows, kept to correct predictions."""

    count: int
    strength: float  # from 0 to 1
    axes: Axes
    points: np.ndarray  # float32 (rows, axes)
    residuals: np.ndarray  # the target less the committee's prediction
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Committee:
    terms: Terms
    members: tuple[Member, ...]
    low: float  # finite limits on the prediction; they hold all of a lone member's
    high: float
    neighbours: Neighbours | None = None


class Errors(NamedTuple):
    """Weighted errors of the committee on its training rows, without neighbours."""

    rmse: float
    mae: float
    relative_mae: float  # over that of predicting the mean
    correlation: float
