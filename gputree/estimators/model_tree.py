"""The model tree."""

import warnings
from typing import Any, Self

from sklearn.exceptions import DataConversionWarning

from gputree.arguments import check_whole, checked_number
from gputree.backends import host_device
from gputree.estimators.base import TreeEstimator
from gputree.growing.grower import Progress
from gputree.linear.fitting import Settings, fit_committee
from gputree.models.model_tree import ModelTreeModel
from gputree.search.prepared import Prepared


class ModelTree(TreeEstimator):
    """A tree with a linear formula in each leaf, or a committee of such trees, for one target.

    Parameters
    ----------
    n_committees : how many trees to average. Each makes up for the errors of the one before.
    n_neighbors : correct each prediction by the residuals of this many nearest training rows,
        which the model then stores.
    max_rules : the most leaves in a tree.
    max_depth : the root has depth 0. None is 12, and more if `max_rules` is over 127.
    min_samples_leaf : None is 10, or a 400th of the rows if that is more; a smaller share if
        `max_rules` is over 100.
    max_terms : formulas draw on at most this many features. Splits may use any.
    extrapolation : predictions stay within their leaf's range of targets, and features within
        their own range, each widened both ways by this share.
    categorical_features : names, positions or a mask of further columns to treat as categories.
    random_state : seeds committees and neighbours. None is a new seed each time.
    backend : "auto", "cuda", "cpu" or "reference".
    n_jobs : CPU threads; None is all cores.
    memory_limit : bytes that the fit may use beyond its input; None is what is free.
    verbose : show a progress bar.
    """

    def __init__(
        self,
        *,
        n_committees: int = 1,
        n_neighbors: int = 0,
        max_rules: int = 100,
        max_depth: int | None = None,
        min_samples_leaf: int | None = None,
        max_terms: int = 128,
        extrapolation: float = 0.05,
        categorical_features: Any = None,
        random_state: int | None = 0,
        backend: str = "auto",
        n_jobs: int | None = None,
        memory_limit: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_committees = n_committees
        self.n_neighbors = n_neighbors
        self.max_rules = max_rules
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_terms = max_terms
        self.extrapolation = extrapolation
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.backend = backend
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.verbose = verbose

    def fit_prepared(self, table: Prepared, progress: Progress | None) -> ModelTreeModel:
        if (n_targets := len(table.schema.targets)) > 1:
            raise ValueError(
                f"ModelTree takes one target, but y has {n_targets} columns. "
                "Fit one for each, or use RegressionTree."
            )
        settings, host = self._settings(), host_device(self.n_jobs)
        committee, errors = fit_committee(table.backend, table.schema, settings, host, progress)
        return ModelTreeModel(committee=committee, errors=errors, **self._origin(table))

    def _fit(self, *arguments: Any, **extra: Any) -> Self:
        schema = super()._fit(*arguments, **extra).model_.schema
        if not schema.flat_target and schema.targets == ("y",):
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected, so predictions will "
                "be a column too.",
                DataConversionWarning,
                stacklevel=3,
            )
        return self

    def check_options(self) -> None:
        self._settings()

    def _settings(self) -> Settings:
        least = {"n_committees": 1, "n_neighbors": 0, "max_rules": 1, "max_terms": 0}
        optional = {"max_depth": 0, "min_samples_leaf": 1, "random_state": 0}
        whole: dict[str, Any] = {}
        for name, lowest in (least | optional).items():
            value = getattr(self, name)
            check_whole(name, value, lowest, optional=name in optional)
            whole[name] = None if value is None else int(value)
        return Settings(extrapolation=checked_number("extrapolation", self.extrapolation), **whole)
