"""The regression tree."""

from copy import copy
from typing import Any, Self

from gputree.estimators.base import TreeEstimator
from gputree.growing.fitting import fit_tree
from gputree.growing.grower import Progress
from gputree.growing.options import check_target_count, cp_of, growth_of
from gputree.growing.pruning import cp_table
from gputree.models.model import Model
from gputree.search.prepared import Prepared
from gputree.tables.results import Table


class RegressionTree(TreeEstimator):
    """The exact CART tree, for one target or many.

    Parameters
    ----------
    criterion : "squared_error", or "sdr" (standard deviation reduction, one target).
    cp : each added leaf must remove more than this share of the root's SSE. "auto" is 0.01,
        or 0 with `max_depth`, `max_leaf_nodes` or "sdr".
    min_samples_split, min_samples_leaf : the fewest rows in a node that splits, and in a leaf.
    max_depth : the root has depth 0.
    max_leaf_nodes : grow best-first to this many leaves.
    categorical_features : names, positions or a mask of further columns to treat as categories.
    missing : "learn" tries missing rows on each side; "surrogate" is rpart's way.
    max_surrogates : surrogates kept per node, with `missing="surrogate"`.
    n_competitors : runners-up kept per node. Each costs time.
    multiway : give each level of a category its own branch.
    min_relative_std : do not split a node whose sd / |mean| is below this.
    exact : False cuts only at the edges of 255 bins.
    backend : "auto", "cuda", "cpu" or "reference".
    n_jobs : CPU threads; None is all cores.
    memory_limit : bytes that the fit may use beyond its input; None is what is free.
    verbose : show a progress bar.
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        cp: float | str = "auto",
        min_samples_split: int = 20,
        min_samples_leaf: int = 7,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        categorical_features: Any = None,
        missing: str = "learn",
        max_surrogates: int = 5,
        n_competitors: int = 0,
        multiway: bool = False,
        min_relative_std: float = 0.0,
        exact: bool = True,
        backend: str = "auto",
        n_jobs: int | None = None,
        memory_limit: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.criterion = criterion
        self.cp = cp
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.categorical_features = categorical_features
        self.missing = missing
        self.max_surrogates = max_surrogates
        self.n_competitors = n_competitors
        self.multiway = multiway
        self.min_relative_std = min_relative_std
        self.exact = exact
        self.backend = backend
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.verbose = verbose

    def fit_prepared(self, table: Prepared, progress: Progress | None) -> Model:
        growth = growth_of(self)
        check_target_count(growth.rules, len(table.schema.targets))
        cp = cp_of(self.cp, growth)
        tree = fit_tree(table.backend, growth, cp, progress)
        return Model(grown=tree, cp=cp, cp_table=cp_table(tree, cp), **self._origin(table))

    @property
    def cp_(self) -> float:
        return self._fitted.cp

    @property
    def cp_table_(self) -> Table:
        return self._fitted.cp_table

    def prune(self, cp: float | None = None, n_leaves: int | None = None) -> Self:
        """A new model pruned at `cp`, or to the largest subtree with at most `n_leaves`."""
        pruned = copy(self)
        pruned.model_ = self._fitted.prune(cp, n_leaves)
        return pruned

    def plot_cp(self, ax: Any = None) -> Any:
        """Draw the error against the number of leaves, and return the matplotlib axes."""
        from gputree.plots import plot_cp

        return plot_cp(self._fitted, ax)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.criterion != "sdr"
        return tags

    def check_options(self) -> None:
        cp_of(self.cp, growth_of(self))
