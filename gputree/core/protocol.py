"""What the grower asks of a backend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gputree.core.inputs import Array, Columns, Targets
from gputree.core.peers import Peers
from gputree.core.splits import Splits
from gputree.core.tree import Tree

# Gains within this share of the best are tied, and a gain of at most this share of the node's
# impurity is no split.
TIE = 1e-10

# With many targets, every grouping is tried for up to this many levels in a node.
MAX_GROUPED_LEVELS = 12

# As in rpart, a surrogate threshold needs this many rows on each side, and a surrogate on levels
# this many that agree with the primary split and this many that do not.
MIN_SURROGATE_ROWS = 2


@dataclass(frozen=True)
class SplitRules:
    """Which splits are allowed, and how they are scored."""

    sdr: bool = False
    min_leaf: int = 7
    learn_missing: bool = True  # otherwise a feature is searched on the rows that have it
    multiway: bool = False
    exact: bool = True


@dataclass(frozen=True)
class Labelled:
    """The usable rows that have a label, or those that do not, for a backend to list itself."""

    labels: np.ndarray  # one for each usable row
    label: int
    has_it: bool
    size: int

    def __len__(self) -> int:
        return self.size


# Usable rows. None stands for all of them.
type RowSet = np.ndarray | Labelled | None


def listed(rows: RowSet, targets: Targets) -> np.ndarray:
    if isinstance(rows, np.ndarray):
        return rows
    usable = np.arange(len(targets.values)) if targets.usable is None else targets.usable
    return usable if rows is None else usable[(rows.labels == rows.label) == rows.has_it]


class NodeStats(NamedTuple):
    """One entry per node, as in `Tree`. `varies` is False where all targets are constant."""

    n_rows: np.ndarray
    weight: np.ndarray
    value: np.ndarray
    sse: np.ndarray
    varies: np.ndarray


class Frontier(Protocol):
    """A batch of nodes with their rows, numbered from 0. One thread uses it at a time."""

    @property
    def stats(self) -> NodeStats: ...

    def search(self, nodes: np.ndarray, rules: SplitRules, n_best: int, last: bool) -> Splits:
        """For these ascending nodes, the best split and those of the next best features.

        A node gets at most `n_best` splits, and none if nothing gains. `last` says that no
        child will be searched.
        """

    def surrogates(self, primaries: Splits, rules: SplitRules, n_best: int) -> Splits:
        """The splits on other features that best mimic each two-way split."""

    def split(self, splits: Splits) -> tuple["Frontier", np.ndarray]:
        """Divide the nodes that have splits: their children in order, and rows placed by split."""


class Backend(Protocol):
    """A table and its targets, made ready for searching."""

    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> Columns: ...

    @property
    def targets(self) -> Targets: ...

    @property
    def peers(self) -> Peers:
        """Columns, targets and row sets are this peer's share; all results are of the whole."""

    @property
    def has_gaps(self) -> np.ndarray:
        """Per feature, whether any row lacks it."""

    @property
    def trees_per_batch(self) -> int:
        """How many trees on all the rows may grow at once."""

    def with_targets(self, targets: Targets) -> "Backend": ...

    def roots(self, row_sets: Sequence[RowSet]) -> Frontier:
        """A node for each set, which must not be empty."""

    def held_out_errors(self, forest: Tree, row_sets: Sequence[RowSet], unit: float) -> np.ndarray:
        """Send each set down its own tree, and return (nodes, 3): sums of w, w q and w q^2.

        q is a row's squared distance from the value of a node that it passes, over `unit`.
        """


class Predictor(Protocol):
    """A tree made ready to take rows."""

    def apply(self, columns: Columns) -> Array:
        """Each row's leaf as int64, on the GPU if the columns are."""

    def predict(self, columns: Columns) -> Array:
        """Each row's leaf's value, (rows, targets), on the GPU if the columns are."""
