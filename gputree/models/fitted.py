"""What every kind of fitted model has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gputree.backends import Placement, Predictors
from gputree.core.inputs import Array
from gputree.core.tree import Tree
from gputree.tables.encoding import encode_features
from gputree.tables.schema import Schema


class Notation(NamedTuple):
    """The `--na` of a training file, and its decimal mark if that was stated or unusual."""

    na: tuple[str, ...] = ()
    decimal: str | None = None


USUAL_NOTATION = Notation()


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel(ABC):
    """Everything that a fit produced. Estimators, text, pictures and exports all read this.

    estimator, parameters: the class name and JSON-ready arguments that made the model.
    """

    schema: Schema
    estimator: str
    parameters: dict[str, Any] = field(default_factory=dict)
    backend: str = "cpu"
    n_missing_targets: int = 0
    notation: Notation = USUAL_NOTATION

    @cached_property
    @abstractmethod
    def tree(self) -> Tree:
        """The tree that is printed and drawn."""

    @cached_property
    @abstractmethod
    def _predictors(self) -> Predictors: ...

    @abstractmethod
    def importances(self) -> np.ndarray:
        """For each feature, in the target's squared units."""

    def apply(self, X: Any, placement: Placement | None = None) -> Array:
        """Each row's leaf in `tree`."""
        columns = encode_features(X, self.schema)
        return self._predictors.for_columns(columns, placement).apply(columns)

    def predict(self, X: Any, placement: Placement | None = None) -> Array:
        columns = encode_features(X, self.schema)
        values = self._predictors.for_columns(columns, placement).predict(columns)
        return values[:, 0] if self.schema.flat_target else values
