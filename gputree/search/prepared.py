"""A user's table, encoded and handed to a backend."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gputree.backends import Placement, open_backend
from gputree.core.inputs import Targets
from gputree.core.protocol import Backend
from gputree.tables.encoding import learn_features
from gputree.tables.schema import Schema
from gputree.tables.sources import is_partitioned
from gputree.tables.targets import encode_targets


@dataclass(frozen=True)
class Prepared:
    """Never changes, so any number of threads may search it and fit from it."""

    schema: Schema
    backend: Backend
    stretches: np.ndarray | None = None  # on a cluster: which rows these are, as in `Share`

    def with_target(self, y: Any, sample_weight: Any) -> "Prepared":
        encoded = encode_targets(y, sample_weight, self.backend.columns.n_rows)
        return self.with_encoded_target(*encoded)

    def with_encoded_target(
        self, targets: Targets, names: tuple[str, ...], flat: bool
    ) -> "Prepared":
        schema = replace(self.schema, targets=names, flat_target=flat)
        return replace(self, schema=schema, backend=self.backend.with_targets(targets))


def prepare(
    X: Any, y: Any, sample_weight: Any, categorical_features: Any, placement: Placement
) -> Prepared:
    if is_partitioned(X):
        from gputree.partitions.fitting import open_pieces, prepare_pieces

        arguments = {"y": y, "sample_weight": sample_weight}
        pieces = open_pieces(X, arguments, categorical_features, placement.memory_limit)
        return prepare_pieces(pieces, categorical_features, placement)[0]
    columns, features, named = learn_features(X, categorical_features)
    targets, names, flat = encode_targets(y, sample_weight, columns.n_rows)
    return Prepared(Schema(features, named, names, flat), open_backend(columns, targets, placement))
