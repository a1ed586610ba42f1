"""Fitting to Parquet a batch at a time, because it exceeds memory or is for a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from gputree.cli import vetting
from gputree.cli.options import ColumnOptions, FoldOptions
from gputree.cli.roles import Roles, choose_roles
from gputree.cli.sizes import exceeds_memory
from gputree.cli.terminal import working
from gputree.ecology import hellinger
from gputree.files.options import ReadOptions
from gputree.files.parquet import ParquetTable
from gputree.files.parquet_runs import ParquetBatch
from gputree.files.reading import is_parquet
from gputree.partitions.fitting import fit_pieces
from gputree.partitions.parquet_pieces import pieces_of
from gputree.partitions.part import Part, located
from gputree.tables.arrow import series_of


def fit_in_parts(
    estimator: Any,
    data: Path,
    columns: ColumnOptions,
    folding: FoldOptions,
    reading: ReadOptions,
    scheduler: str | None,
    others: dict[str, Any],
) -> bool:
    """Fit, unless the table is better read whole. `others` are options that need it whole."""
    if not is_parquet(data):
        if scheduler:
            raise ValueError(f"--scheduler needs Parquet, which {data} is not.")
        return False
    file = ParquetTable(data, str(data), reading)
    roles = choose_roles(file, columns, folding.groups, folding.folds)
    names = list(roles.wanted())
    if not scheduler and not exceeds_memory(file, names, estimator.memory_limit):
        return False
    others = others | {"--responses": columns.responses, "--cv loo": folding.cv == "loo"}
    if refused := next((option for option, value in others.items() if value), None):
        cause = "with --scheduler" if scheduler else f"because {data} is too large for memory"
        raise ValueError(
            f"{refused} needs the whole table in memory, so it cannot be used {cause}."
        )

    if roles.categorical:
        estimator.set_params(categorical_features=list(roles.categorical))
    plain = {name for name, how in roles.wanted().items() if how == "any"}
    make_part = partial(_part, roles, columns.hellinger)
    pieces = pieces_of(file, names, plain, make_part, estimator.memory_limit)
    with _fitter(scheduler) as fit, working("Fitting") as progress:
        estimator.model_ = fit(estimator, pieces, progress)
    return True


@contextmanager
def _fitter(scheduler: str | None) -> Iterator[Any]:
    if not scheduler:
        yield fit_pieces
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("--scheduler needs Dask. Install gputree with its dask extra.") from None
    from gputree.cluster.fitting import fit_on_cluster

    with Client(scheduler, set_as_default=False) as client:
        yield partial(fit_on_cluster, client)


def _part(roles: Roles, transformed: bool, batch: ParquetBatch) -> Part:
    table = batch.read(roles.wanted())
    targets = table.select(roles.targets)
    if transformed:
        with located(batch.label, batch.first_row):
            targets = hellinger(targets)
    y = targets if len(roles.targets) > 1 else series_of(targets, roles.targets[0])
    weights = vetting.weights_in(batch, table, roles.weights) if roles.weights else None
    labels = {}
    for argument, name in (("groups", roles.groups), ("cv", roles.folds)):
        if name:
            vetting.labels_in(batch, table, name)
            labels[argument] = table[name]
    X = vetting.features_in(batch, table, roles)
    return Part(batch.label, X, y, weights, labels, batch.first_row)
