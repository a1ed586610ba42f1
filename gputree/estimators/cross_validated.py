"""The regression tree, pruned by cross-validation."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from gputree.arguments import check_choice, check_whole
from gputree.estimators.regression_tree import RegressionTree
from gputree.growing.cross_validation import chosen_row, cross_validate
from gputree.growing.fitting import part_of
from gputree.growing.folds import make_folds
from gputree.growing.grower import Progress
from gputree.growing.options import growth_of
from gputree.growing.share import Share
from gputree.models.model import Model
from gputree.search.prepared import Prepared


class RegressionTreeCV(RegressionTree):
    """A `RegressionTree` grown to `cp`, then pruned to the size that cross-validation picks.

    Parameters
    ----------
    cv : a number of random folds (at most one per row or group), a scikit-learn splitter,
        (train, test) pairs, or a fold label for each row.
    n_repeats : how many times to draw random folds.
    selection : "min" takes the least error, "1se" the smallest tree within a standard error.
    random_state : the seed of the folds.

    The other parameters are `RegressionTree`'s.
    """

    def __init__(
        self,
        *,
        cv: Any = 10,
        n_repeats: int = 1,
        selection: str = "1se",
        random_state: Any = 0,
        criterion: str = "squared_error",
        cp: float | str = 1e-4,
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
        super().__init__(
            criterion=criterion,
            cp=cp,
            min_samples_split=min_samples_split,
            min_samples_leaf=min_samples_leaf,
            max_depth=max_depth,
            max_leaf_nodes=max_leaf_nodes,
            categorical_features=categorical_features,
            missing=missing,
            max_surrogates=max_surrogates,
            n_competitors=n_competitors,
            multiway=multiway,
            min_relative_std=min_relative_std,
            exact=exact,
            backend=backend,
            n_jobs=n_jobs,
            memory_limit=memory_limit,
            verbose=verbose,
        )
        self.cv = cv
        self.n_repeats = n_repeats
        self.selection = selection
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        progress: Progress | None = None,
    ) -> Self:
        """As `RegressionTree.fit`. Rows with the same label in `groups` share a fold."""
        return self._fit(X, y, sample_weight, progress, groups=groups)

    def fit_prepared(self, table: Prepared, progress: Progress | None, groups: Any = None) -> Model:
        backend = table.backend
        cv = 10 if self.cv is None else self.cv
        rows = Share(backend.targets, backend.peers, table.stretches)
        folds = make_folds(cv, self.n_repeats, self.random_state, groups, rows, self.n_jobs)
        share = 1 / (1 + folds.count)
        model = super().fit_prepared(table, part_of(progress, 0.0, share))
        rest = part_of(progress, share, 1 - share)
        scored = cross_validate(backend, model.grown, model.cp_table, growth_of(self), folds, rest)
        cp = float(scored["cp"][chosen_row(scored, self.selection)])
        return replace(model, cp=cp, cp_table=scored)

    def check_options(self) -> None:
        super().check_options()
        check_whole("n_repeats", self.n_repeats, 1)
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            check_whole("random_state", self.random_state, 0, optional=True)
        check_choice("selection", self.selection, ("1se", "min"))
