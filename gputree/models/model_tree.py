"""A fitted model tree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gputree.backends import Predictors
from gputree.core.tree import Tree
from gputree.linear.parts import Committee, Errors
from gputree.linear.predict import committee_predictor
from gputree.models.fitted import FittedModel


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelTreeModel(FittedModel):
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
    """

    committee: Committee
    errors: Errors
    estimator: str = "ModelTree"

    @cached_property
    def tree(self) -> Tree:
        """The first member's, which was fitted to the target itself."""
        return self.committee.members[0].tree

    @cached_property
    def _predictors(self) -> Predictors:
        return Predictors(self.committee, committee_predictor)

    def importances(self) -> np.ndarray:
        """Averaged over the members."""
        return np.mean([member.importances() for member in self.committee.members], axis=0)
