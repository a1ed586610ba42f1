"""The public split search."""

from copy import copy
from typing import Any, Protocol, Self

from gputree.backends import Placement
from gputree.growing.grower import Progress
from gputree.growing.options import split_rules
from gputree.search.local import LocalSearch
from gputree.search.prepared import prepare
from gputree.search.results import Split
from gputree.tables.results import Table
from gputree.tables.schema import Schema


class Searcher(Protocol):
    """Where a search's table lives."""

    @property
    def schema(self) -> Schema: ...

    def best(self, rows: Any) -> Split | None: ...

    def by_feature(self, rows: Any) -> Table: ...

    def curve(self, feature: str | int, rows: Any) -> Table: ...

    def with_target(self, y: Any, sample_weight: Any) -> "Searcher": ...

    def fit_model(self, estimator: Any, progress: Progress | None, **extra: Any) -> Any: ...

    def close(self) -> None: ...


class SplitSearch:
    """A table that is binned once, and then answers split searches and fits.

    The options are `RegressionTree`'s. `rows` is a mask or a list of row numbers, and None is
    all rows. Arrays are read in place, so do not change them while the search is open.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        criterion: str = "squared_error",
        min_samples_leaf: int = 7,
        categorical_features: Any = None,
        missing: str = "learn",
        multiway: bool = False,
        exact: bool = True,
        backend: str = "auto",
        n_jobs: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        rules = split_rules(criterion, min_samples_leaf, missing, multiway, exact)
        placement = Placement(backend, n_jobs, memory_limit)
        table = prepare(X, y, sample_weight, categorical_features, placement)
        self._searcher: Searcher | None = LocalSearch(table, rules)

    def best(self, rows: Any = None) -> Split | None:
        """The split that a tree would make of these rows, or None if no allowed split gains."""
        return self._open.best(rows)

    def by_feature(self, rows: Any = None) -> Table:
        """Every feature's best split, best first. A feature with none has a gain of 0."""
        return self._open.by_feature(rows)

    def curve(self, feature: str | int, rows: Any = None) -> Table:
        """The SSE left by every allowed threshold of a feature, given by name or position."""
        return self._open.curve(feature, rows)

    def with_target(self, y: Any, sample_weight: Any = None) -> Self:
        """A search for another target that shares this one's binned table."""
        other = copy(self)
        other._searcher = self._open.with_target(y, sample_weight)
        return other

    def fit_model(self, estimator: Any, progress: Progress | None, **extra: Any) -> Any:
        """What `estimator.fit(search)` stores in `model_`."""
        return self._open.fit_model(estimator, progress, **extra)

    @property
    def schema(self) -> Schema:
        return self._open.schema

    def close(self) -> None:
        """Let go of the table. Its memory is freed once no other search shares it."""
        searcher, self._searcher = self._searcher, None
        if searcher:
            searcher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _open(self) -> Searcher:
        if self._searcher is None:
            raise ValueError("This SplitSearch is closed.")
        return self._searcher
