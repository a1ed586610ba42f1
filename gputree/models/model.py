"""A fitted regression tree."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gputree.arguments import check_whole, checked_number
from gputree.backends import Placement, Predictors
from gputree.core.inputs import Array
from gputree.core.tree import Tree
from gputree.tables.encoding import encode_features
from gputree.tables.results import Table
from gputree.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that a fit produced. Estimators, text, pictures and exports all read this.

    grown: the largest tree that `cp_table` describes; `tree` is that pruned at `cp`.
    cp_table: one row per subtree, from the root alone to `grown`.
    estimator, parameters: the class name and JSON-ready arguments that made the model.
    """

    schema: Schema
    grown: Tree
    cp: float
    cp_table: Table
    estimator: str = "RegressionTree"
    parameters: dict[str, Any] = field(default_factory=dict)
    backend: str = "cpu"
    n_missing_targets: int = 0

    @cached_property
    def tree(self) -> Tree:
        return self.grown.pruned(self.cp)

    @cached_property
    def _predictors(self) -> Predictors:
        return Predictors(self.tree)

    def apply(self, X: Any, placement: Placement | None = None) -> Array:
        columns = encode_features(X, self.schema)
        return self._predictors.for_columns(columns, placement).apply(columns)

    def predict(self, X: Any, placement: Placement | None = None) -> Array:
        columns = encode_features(X, self.schema)
        values = self._predictors.for_columns(columns, placement).predict(columns)
        return values[:, 0] if self.schema.flat_target else values

    def importances(self) -> np.ndarray:
        """The SSE that each feature removes, in the target's squared units."""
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
