"""What every estimator shares: fitting, predicting, and the fitted attributes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin

from gputree.arguments import plain_parameters
from gputree.backends import Placement
from gputree.core.inputs import Array, to_host
from gputree.core.tree import Tree
from gputree.estimators.views import ModelViews
from gputree.growing.grower import Progress
from gputree.search.prepared import Prepared, prepare
from gputree.search.split_search import SplitSearch
from gputree.tables.sources import is_partitioned


class TreeEstimator(RegressorMixin, ModelViews):
    """A subclass checks its options in `check_options`, and makes its model in `fit_prepared`."""

    backend: str
    n_jobs: int | None
    memory_limit: int | None
    verbose: bool
    categorical_features: Any

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, progress: Progress | None = None
    ) -> Self:
        """Fit to a table and its targets, or to a `SplitSearch`, which holds both.

        X may be a Dask collection, or the path of Parquet files. Then y and sample_weight may
        name its columns. `progress` is told the share of the work that is done. Raising from it
        stops the fit.
        """
        return self._fit(X, y, sample_weight, progress)

    def fit_prepared(self, table: Prepared, progress: Progress | None) -> Any:
        """The model that `fit` would store in `model_`."""
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        if is_partitioned(X):
            return self._in_parts("predict", X)
        return self._fitted.predict(X, self.placement())

    def apply(self, X: Any) -> Array:
        """The node number of each row's leaf."""
        if is_partitioned(X):
            return self._in_parts("apply", X)
        return self._fitted.apply(X, self.placement())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as scikit-learn computes it."""
        from sklearn.metrics import r2_score

        predicted = to_host(self.predict(X))
        return float(r2_score(to_host(y), predicted, sample_weight=to_host(sample_weight)))

    def get_n_leaves(self) -> int:
        return self.tree_.n_leaves

    def get_depth(self) -> int:
        return int(self.tree_.depth[-1])

    @property
    def tree_(self) -> Tree:
        return self._fitted.tree

    @property
    def backend_(self) -> str:
        return self._fitted.backend

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted.schema.features)

    @property
    def n_outputs_(self) -> int:
        return len(self._fitted.schema.targets)

    @property
    def n_missing_targets_(self) -> int:
        """How many training rows were dropped for lack of a target."""
        return self._fitted.n_missing_targets

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._fitted.schema.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self._fitted.schema.names, object)

    @property
    def target_names_(self) -> np.ndarray:
        """The names of the columns of `predict`."""
        return np.array(self._fitted.schema.targets, object)

    @property
    def feature_importances_(self) -> np.ndarray:
        importances = self._fitted.importances()
        return importances / (importances.sum() or 1.0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def check_options(self) -> None:
        """Refuse bad options before any work is done."""
        raise NotImplementedError

    def placement(self) -> Placement:
        return Placement(self.backend, self.n_jobs, self.memory_limit)

    def _in_parts(self, method: Literal["predict", "apply"], X: Any) -> Any:
        from gputree.partitions.predicting import predict_partitioned

        return predict_partitioned(self._fitted, method, X, self.placement())

    def _origin(self, table: Prepared) -> dict[str, Any]:
        """The fields of a model that say what made it."""
        return {
            "schema": table.schema,
            "estimator": type(self).__name__,
            "parameters": plain_parameters(self),
            "backend": table.backend.name,
            "n_missing_targets": table.backend.targets.n_missing,
        }

    def _fit(self, X: Any, y: Any, weights: Any, progress: Progress | None, **extra: Any) -> Self:
        self.check_options()
        placement = self.placement()
        with _reporting(progress, self.verbose) as report:
            if isinstance(X, SplitSearch):
                if y is not None or weights is not None:
                    raise ValueError(
                        "A SplitSearch holds its own y and sample_weight. "
                        "To change them, fit search.with_target(y, sample_weight)."
                    )
                self.model_ = X.fit_model(self, report, **extra)
            elif is_partitioned(X):
                from gputree.partitions.fitting import fit_partitioned

                self.model_ = fit_partitioned(self, X, y, weights, report, **extra)
            else:
                table = prepare(X, y, weights, self.categorical_features, placement)
                self.model_ = self.fit_prepared(table, report, **extra)
            if report:
                report(1.0)
        return self


@contextmanager
def _reporting(progress: Progress | None, verbose: bool) -> Iterator[Progress | None]:
    if progress or not verbose:
        yield progress
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True)) as bar:
        task = bar.add_task("Fitting", total=1.0)
        yield lambda share: bar.update(task, completed=share)
