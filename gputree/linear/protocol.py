"""What fitting a model tree asks of a backend: everything that touches every row.

The *design* has a row for each row of the table: its coordinates on the axes, then 1, then its
residual under its node's formula. Targets and residuals are in `Units`, and weights average 1.
A *formula* is a coefficient for each axis, then an intercept.
"""

from typing import NamedTuple, Protocol

import numpy as np

from gputree.core.protocol import Frontier
from gputree.core.splits import Splits
from gputree.linear.parts import Axes, Member, Neighbours, Terms

# The three scores that each propose a split. With S the sum on the left of a centred quantity:
#   MEAN         S^2 (1 / (nL + SHRINK) + 1 / (nR + SHRINK)), of the target
#   KINK         the same of the residual, plus what a slope in the cut feature gains on each side
#   INTERACTION  the sum of such scores for the residual, and for it times each of some axes
# Levels are cut in the order of S / (n + SHRINK).
MEAN, KINK, INTERACTION = range(3)
N_CANDIDATES = 3
SHRINK = 10.0
SLOPE_SHRINK = 2.5
# Scores this close are tied, and the lowest feature wins.
TIE = 1e-9

# Added to an axis's variance in a node, which is 1 over the whole table.
VARIANCE_FLOOR = 1e-3


class Units(NamedTuple):
    """A target y counts as (y - centre) * scale, and a weight w as w * weight_scale."""

    centre: float
    scale: float
    weight_scale: float


class Survey(NamedTuple):
    """Some usable rows on the host, and the extremes of them all."""

    x: np.ndarray  # (sample, features), NaN if missing
    y: np.ndarray
    w: np.ndarray
    low: np.ndarray  # per feature, the least finite value; inf if there is none
    high: np.ndarray


class Wanted(NamedTuple):
    """The nodes to find candidates for. Each array has an entry per node."""

    node: np.ndarray
    least: np.ndarray  # the fewest rows on a side
    features: np.ndarray  # bool (nodes, features): which may be cut
    rms: np.ndarray  # at least the residuals' root mean square
    interacts: np.ndarray  # whether to score INTERACTION
    axes: np.ndarray  # int64 (nodes, some): the axes for INTERACTION
    axis_centre: np.ndarray  # their means in the node
    axis_scale: np.ndarray  # at most 1 over their standard deviations there


class Sides(NamedTuple):
    """What each node's candidates send each way. A node's absent candidates send all rows left."""

    n_rows: np.ndarray  # int64 (nodes, N_CANDIDATES, 2)
    grams: np.ndarray  # the same, then the lower triangle of the design's weighted Gram matrix
    n_missing: np.ndarray  # (nodes, N_CANDIDATES): rows that lack the candidate's feature


class Rows(Protocol):
    """A table being fitted. Methods that take a frontier need it to have been visited last."""

    def survey(self, sample: np.ndarray) -> Survey: ...

    def lay_out(self, terms: Terms, axes: Axes, units: Units) -> None:
        """Make the design. This comes before all that follows."""

    def root(self) -> Frontier:
        """The usable rows, with the next member's targets."""

    def visit(self, frontier: Frontier, formulas: np.ndarray) -> np.ndarray:
        """Write the residuals of every node's rows, and return (nodes, 2): its targets' range."""

    def candidates(self, frontier: Frontier, wanted: Wanted) -> Splits:
        """Each node's best cut under each score, in order of node, with gains left at 0.

        Every level, and a missing value, is given a branch.
        """

    def sides(self, frontier: Frontier, nodes: np.ndarray, candidates: Splits) -> Sides: ...

    def moved(
        self, frontier: Frontier, splits: Splits, changes: np.ndarray, sse: np.ndarray, least: int
    ) -> Splits:
        """Those of these threshold splits whose children's formulas fit better elsewhere, moved.

        changes: (splits, 2, formula), what each child adds to the node's formula. sse: the
        nodes' own. `gain` becomes the SSE saved by the move, which keeps `least` rows a side.
        """

    def add(self, member: Member) -> None:
        """Count a member in. The next one's target is twice the true one, less this one's value."""

    def error_sums(self, low: float, high: float) -> np.ndarray:
        """Average the members within these limits, and return the weighted sums, in units, of

        1, y, f, y^2, f^2, y f, (y - f)^2, |y - f| and |y|, for a target y and an average f.
        """

    def stored_rows(self, axes: Axes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """After `error_sums`, the usable rows' points, residuals and weights, on the host."""

    def corrections(self, neighbours: Neighbours, points: np.ndarray) -> np.ndarray:
        """The full correction for each of these stored points, from all the others."""
