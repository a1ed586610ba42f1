"""The public split search."""

from copy import copy
from typing import Any, Protocol, Self

from gputree.backends import Placement
from gputree.growing.grower import Progress
from gputree.growing.options import split_rules
from gputree.search.local import LocalSearch
from gputree.search.options import SplitOptions
from gputree.search.prepared import prepare
from gputree.search.results import Split
from gputree.tables.results import Table
from gputree.tables.schema import Schema


class Searcher(Protocol):
    """Where a search's table lives."""

    @property
    def schema(self) -> Schema: ...

    def best(self, rows: Any, where: Any) -> Split | None: ...

    def by_feature(self, rows: Any, where: Any) -> Table: ...

    def curve(self, feature: str | int, rows: Any, where: Any) -> Table: ...

    def with_target(self, y: Any, sample_weight: Any) -> "Searcher": ...

    def fit_model(self, estimator: Any, progress: Progress | None, **extra: Any) -> Any: ...

    def close(self, delete: bool) -> None: ...


class SplitSearch:
    """A table that is binned once, and then answers split searches and fits.

    The options are `RegressionTree`'s. `rows` is a mask or a list of row numbers, and None is
    all rows. `where` narrows them by a path of conditions, such as
    `[("age", "<", 30), split.left.condition]`. Arrays are read in place, so do not change them
    while the search is open.

    Parameters
    ----------
    server : the URL of a `gputree serve`, to hold the table and do the work.
    name : keep the table on the server after `close`, for `SplitSearch.attach`.
    token : the server's bearer token; by default the environment's GPUTREE_TOKEN.
    """

    _searcher: Searcher | None

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        server: str | None = None,
        name: str | None = None,
        token: str | None = None,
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
        options = SplitOptions(criterion, min_samples_leaf, missing, multiway, exact)
        rules = split_rules(*options)
        placement = Placement(backend, n_jobs, memory_limit)
        if server is not None:
            from gputree.service.remote import upload

            given = (X, y, sample_weight, categorical_features)
            self._searcher = upload(server, token, name, given, options, placement)
        elif name is not None or token is not None:
            raise ValueError("name and token are for a table on a server, so give server too.")
        else:
            table = prepare(X, y, sample_weight, categorical_features, placement)
            self._searcher = LocalSearch(table, rules)

    @classmethod
    def attach(cls, name: str, *, server: str, token: str | None = None, **options: Any) -> Self:
        """A search of a table that the server holds already, by its name or its id.

        `options` are `criterion`, `min_samples_leaf`, `missing`, `multiway` and `exact`.
        """
        from gputree.service.remote import attach

        search = cls.__new__(cls)
        search._searcher = attach(server, token, name, SplitOptions(**options))
        return search

    def best(self, rows: Any = None, *, where: Any = None) -> Split | None:
        """The split that a tree would make of these rows, or None if no allowed split gains."""
        return self._open.best(rows, where)

    def by_feature(self, rows: Any = None, *, where: Any = None) -> Table:
        """Every feature's best split, best first. A feature with none has a gain of 0."""
        return self._open.by_feature(rows, where)

    def curve(self, feature: str | int, rows: Any = None, *, where: Any = None) -> Table:
        """The SSE left by every allowed threshold of a feature, given by name or position."""
        return self._open.curve(feature, rows, where)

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

    def close(self, *, delete: bool = False) -> None:
        """Let go of the table. Its memory is freed once no other search shares it.

        A named or attached table stays on its server unless `delete` is set.
        """
        searcher, self._searcher = self._searcher, None
        if searcher:
            searcher.close(delete)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _open(self) -> Searcher:
        if self._searcher is None:
            raise ValueError("This SplitSearch is closed.")
        return self._searcher
