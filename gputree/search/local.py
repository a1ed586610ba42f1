"""Split searches in this process."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gputree.core.protocol import Frontier, SplitRules
from gputree.core.splits import PRIMARY
from gputree.growing.fitting import check_scale
from gputree.growing.folds import row_numbers
from gputree.growing.grower import Progress
from gputree.growing.options import check_target_count
from gputree.search.conditions import conditions_of
from gputree.search.curve import sse_curve
from gputree.search.prepared import Prepared
from gputree.search.results import Split, described, feature_key
from gputree.search.selection import feature_position, rows_meeting
from gputree.tables.results import Table
from gputree.tables.schema import Schema


@dataclass(frozen=True)
class LocalSearch:
    table: Prepared
    rules: SplitRules

    def __post_init__(self) -> None:
        check_target_count(self.rules, len(self.schema.targets))

    @property
    def schema(self) -> Schema:
        return self.table.schema

    def best(self, rows: Any, where: Any) -> Split | None:
        return next(iter(self._ranked(self._rows(rows, where), 1)), None)

    def by_feature(self, rows: Any, where: Any) -> Table:
        found = self._ranked(self._rows(rows, where), len(self.schema.features))
        seen = {split.feature for split in found}
        keys = (feature_key(self.schema, feature) for feature in range(len(self.schema.features)))
        rest = [key for key in keys if key not in seen]

        def column(name: str, blank: Any) -> list:
            values = [getattr(split, name) for split in found] + [None] * len(rest)
            return [blank if value is None else value for value in values]

        return Table(
            {
                "feature": [split.feature for split in found] + rest,
                "threshold": column("threshold", np.nan),
                "levels": column("levels", None),
                "gain": column("gain", 0.0),
                "n_left": column("n_left", 0),
                "n_right": column("n_right", 0),
                "mean_left": column("mean_left", np.nan),
                "mean_right": column("mean_right", np.nan),
            }
        )

    def curve(self, feature: str | int, rows: Any, where: Any) -> Table:
        position = feature_position(self.schema, feature)
        return sse_curve(self.table, position, self._rows(rows, where), self.rules)

    def with_target(self, y: Any, sample_weight: Any) -> "LocalSearch":
        return LocalSearch(self.table.with_target(y, sample_weight), self.rules)

    def fit_model(self, estimator: Any, progress: Progress | None, **extra: Any) -> Any:
        return estimator.fit_prepared(self.table, progress, **extra)

    def close(self, delete: bool) -> None:
        """Nothing is held but memory."""

    def _ranked(self, rows: np.ndarray | None, n_best: int) -> list[Split]:
        node: Frontier = self.table.backend.roots([rows])
        check_scale(node.stats)
        splits = node.search(np.flatnonzero(node.stats.varies), self.rules, n_best, last=True)
        splits.table["role"] = PRIMARY
        each = (splits.take(np.array([i])) for i in range(len(splits)))
        return [described(self.schema, one, node.split(one)[0].stats) for one in each]

    def _rows(self, rows: Any, where: Any) -> np.ndarray | None:
        backend, path = self.table.backend, conditions_of(where)
        if rows is not None:
            rows = row_numbers(rows, backend.columns.n_rows, "rows")
        picked = rows_meeting(path, self.schema, backend.columns, rows)
        if picked is None:
            return None
        usable = backend.targets.usable_among(picked)
        if not len(usable):
            raise ValueError(
                f"{'where' if path else 'rows'} picks no row that has a target and a positive "
                "weight."
            )
        return usable
