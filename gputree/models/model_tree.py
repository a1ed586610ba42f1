"""A fitted model tree."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gputree.backends import Placement, Predictors
from gputree.core.inputs import Array
from gputree.core.tree import Tree
from gputree.linear.parts import Committee, Errors
from gputree.linear.predict import committee_predictor
from gputree.tables.encoding import encode_features
from gputree.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class ModelTreeModel:
    """Everything that fitting a `ModelTree` produced. There is one target.

    A row's prediction, all in float64, from the parts of `committee`:

    1. Each feature j becomes a *term* t[j], by `terms`. A missing value is `fill[j]`. A label of
       a category or an ordered category is `effects[j][level]`, and 0 if it was not seen at fit.
       Anything else, a time being its count of `Feature.unit`, is clipped to `low[j]..high[j]`.
    2. Each of `members` sends the row down its `tree`, by the row's own values and not its terms,
       as a regression tree does. There are no surrogates, and every split has two branches.
       At the leaf n, the member gives `intercept[n] + sum(coefficients[n, j] * t[j])`, added in
       order of j, and clipped to `low[n]..high[n]`.
    3. The members' values are added in order, divided by their number, and clipped to
       `committee.low..committee.high`. That changes nothing if there is one member.
    4. If there are `neighbours`, take the `count` `points` nearest to the row's coordinates on
       `axes`, by the sum d of absolute differences, earlier points winning ties. With h the mean
       of their d, each weighs `weights / (d + 0.1 h)^2`, or `weights` if h is 0. Add `strength`
       times the weighted mean of their `residuals`, and clip as in step 3.

    estimator, parameters: the class name and JSON-ready arguments that made the model.
    """

    schema: Schema
    committee: Committee
    errors: Errors
    estimator: str = "ModelTree"
    parameters: dict[str, Any] = field(default_factory=dict)
    backend: str = "cpu"
    n_missing_targets: int = 0

    @property
    def tree(self) -> Tree:
        """The first member's, which was fitted to the target itself."""
        return self.committee.members[0].tree

    @cached_property
    def _predictors(self) -> Predictors:
        return Predictors(self.committee, committee_predictor)

    def apply(self, X: Any, placement: Placement | None = None) -> Array:
        """Each row's leaf in `tree`."""
        columns = encode_features(X, self.schema)
        return self._predictors.for_columns(columns, placement).apply(columns)

    def predict(self, X: Any, placement: Placement | None = None) -> Array:
        columns = encode_features(X, self.schema)
        values = self._predictors.for_columns(columns, placement).predict(columns)
        return values[:, 0] if self.schema.flat_target else values

    def importances(self) -> np.ndarray:
        """In the target's squared units, averaged over the members."""
        return np.mean([member.importances() for member in self.committee.members], axis=0)
