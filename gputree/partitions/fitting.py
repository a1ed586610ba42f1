"""Fitting to a partitioned table, in this process or on the cluster that holds it."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gputree.backends import Placement, open_backend
from gputree.growing.grower import Progress
from gputree.partitions.part import Piece
from gputree.partitions.stacking import Stack, stack_of
from gputree.partitions.survey import survey_of
from gputree.search.prepared import Prepared
from gputree.tables.sources import is_dask


def fit_partitioned(
    estimator: Any, X: Any, y: Any, weights: Any, progress: Progress | None, groups: Any = None
) -> Any:
    """The model for a Dask collection or a path."""
    cv = getattr(estimator, "cv", None)
    labels = {"groups": groups, "cv": cv if is_labels(cv) else None}
    # A path is read by one process, which can take the labels of all rows as they are.
    labels = {k: value for k, value in labels.items() if is_dask(X) or isinstance(value, str)}
    arguments = {"y": y, "sample_weight": weights, **labels}
    pieces = open_pieces(X, arguments, estimator.categorical_features, estimator.memory_limit)
    if is_dask(X) and (client := _current_client()):
        from gputree.cluster.fitting import fit_on_cluster

        return fit_on_cluster(client, estimator, pieces, progress)
    return fit_pieces(estimator, pieces, progress, groups)


def open_pieces(
    X: Any, arguments: dict[str, Any], categorical_features: Any, memory_limit: int | None
) -> Sequence[Any]:
    arguments = {name: value for name, value in arguments.items() if value is not None}
    if is_dask(X):
        from gputree.partitions.dask_pieces import dask_pieces

        return dask_pieces(X, arguments)
    from gputree.partitions.parquet_pieces import named_pieces

    return named_pieces(X, arguments, categorical_features, memory_limit)


def prepare_pieces(
    pieces: Sequence[Piece],
    categorical_features: Any,
    placement: Placement,
    progress: Progress | None = None,
) -> tuple[Prepared, Stack]:
    def pause() -> None:
        if progress:
            progress(0.0)

    survey = survey_of(pieces, categorical_features, pause)
    layout, counts = survey.layout(), (survey.n_rows, survey.n_usable)
    stack = stack_of(pieces, layout, counts, placement.memory_limit, pause)
    placement = replace(placement, memory_limit=stack.memory_left)
    return Prepared(layout.schema, open_backend(stack.columns, stack.targets, placement)), stack


def fit_pieces(
    estimator: Any, pieces: Sequence[Piece], progress: Progress | None, groups: Any = None
) -> Any:
    """In this process. `groups` serves if the pieces have none."""
    placement = estimator.placement()
    table, stack = prepare_pieces(pieces, estimator.categorical_features, placement, progress)
    labels = {"groups": groups} | stack.labels
    return fit_labelled(estimator, table, labels, progress)


def fit_labelled(
    estimator: Any, table: Prepared, labels: dict[str, Any], progress: Progress | None
) -> Any:
    if "cv" in labels:
        estimator = changed(estimator, cv=labels["cv"])
    groups = labels.get("groups")
    return estimator.fit_prepared(table, progress, **({} if groups is None else {"groups": groups}))


def changed(estimator: Any, **changes: Any) -> Any:
    """An unfitted estimator that shares the other parameters, which `clone` would copy."""
    return type(estimator)(**estimator.get_params(deep=False) | changes)


def is_labels(cv: Any) -> bool:
    if isinstance(cv, str) or is_dask(cv) or getattr(cv, "ndim", None) == 1:
        return True
    return isinstance(cv, list | tuple) and bool(cv) and np.isscalar(cv[0])


def _current_client() -> Any:
    distributed = sys.modules.get("distributed")
    try:
        return distributed.default_client() if distributed else None
    except ValueError:
        return None
