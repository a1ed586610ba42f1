"""A fitted regression tree."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gputree.arguments import check_whole, checked_number
from gputree.backends import Predictors
from gputree.core.tree import Tree
from gputree.models.fitted import FittedModel
from gputree.tables.results import Table


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(FittedModel):
    """A tree with a mean in each leaf, and the subtrees that it can be pruned to.

    grown: the largest tree that `cp_table` describes; `tree` is that pruned at `cp`.
    cp_table: one row per subtree, from the root alone to `grown`.
    """

    grown: Tree
    cp: float
    cp_table: Table
    estimator: str = "RegressionTree"

    @cached_property
    def tree(self) -> Tree:
        return self.grown.pruned(self.cp)

    @cached_property
    def _predictors(self) -> Predictors:
        return Predictors(self.tree)

    def importances(self) -> np.ndarray:
        """The SSE that each feature removes."""
        gains_are_sse = self.parameters.get("criterion") != "sdr"
        return self.tree.importances(len(self.schema.features), gains_are_sse)

    def prune(self, cp: float | None = None, n_leaves: int | None = None) -> "Model":
        if (cp is None) == (n_leaves is None):
            raise ValueError("Give prune either cp or n_leaves.")
        cps = self.cp_table["cp"]
        if n_leaves is not None:
            check_whole("n_leaves", n_leaves, 1)
            return replace(self, cp=float(cps[self.cp_table["n_leaves"] <= n_leaves][-1]))
        cp = checked_number("cp", cp)
        if cp < cps[-1]:
            raise ValueError(
                f"The tree was grown to cp={cps[-1]:g}, so it cannot be pruned to the smaller "
                f"cp={cp:g}. Fit it again with that cp."
            )
        return replace(self, cp=cp)
