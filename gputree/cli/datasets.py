"""From files and column options to the tables that a model takes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gputree.cli import vetting
from gputree.cli.new_rows import refuse_doubtful_numbers
from gputree.cli.options import ColumnOptions
from gputree.cli.responses import read_responses
from gputree.cli.roles import Roles, choose_roles, fitted_columns
from gputree.cli.suspects import point_out_suspects
from gputree.cli.terminal import note, working
from gputree.ecology import hellinger
from gputree.files.options import ReadOptions
from gputree.files.reading import open_table
from gputree.files.table_file import TableFile, Wanted
from gputree.models.fitted import FittedModel
from gputree.tables.arrow import series_of
from gputree.text.values import counted


@dataclass(frozen=True)
class Dataset:
    """Rows to fit or to test on. `groups` and `folds` number each row's label."""

    X: pa.Table
    targets: pa.Table
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    folds: np.ndarray | None = None
    categorical: tuple[str, ...] = ()
    unusual_decimal: str | None = None

    @property
    def y(self) -> Any:
        """One target is a series, so that it keeps its name and predictions have one dimension."""
        if self.targets.num_columns > 1:
            return self.targets
        return series_of(self.targets, self.targets.schema[0].name)

    def rows(self, mask: np.ndarray) -> "Dataset":
        arrays = {"weights": self.weights, "groups": self.groups, "folds": self.folds}
        taken: dict[str, Any] = {k: array[mask] for k, array in arrays.items() if array is not None}
        return replace(self, X=self.X.filter(mask), targets=self.targets.filter(mask), **taken)


def read_training_data(
    path: Path,
    columns: ColumnOptions,
    reading: ReadOptions,
    groups: str | None = None,
    folds: str | None = None,
) -> Dataset:
    with working(f"Reading {path.name}"), open_table(path, reading, note=note) as file:
        roles = choose_roles(file, columns, groups, folds)
        table = file.read(roles.wanted())
        X = vetting.features_in(file, table, roles)
        point_out_suspects(X.drop_columns([*roles.categorical, *roles.ordered]))
        return Dataset(
            X,
            _targets(file, table, roles, columns, reading),
            vetting.weights_in(file, table, roles.weights) if roles.weights else None,
            vetting.labels_in(file, table, roles.groups) if roles.groups else None,
            vetting.labels_in(file, table, roles.folds) if roles.folds else None,
            tuple(roles.categorical),
            file.unusual_decimal,
        )


def read_test_data(
    path: Path, model: FittedModel, columns: ColumnOptions, reading: ReadOptions
) -> Dataset:
    """The features as the model had them, and its targets."""
    schema = model.schema
    columns = replace(columns, target=schema.targets)
    with working(f"Reading {path.name}"), open_table(path, reading, note=note) as file:
        wanted: dict[str, Wanted] = dict(fitted_columns(file, schema))
        roles = Roles(list(wanted))
        if columns.responses:
            roles.key = file.require(columns.key or "", "given as --key")
        else:
            roles.targets = [file.require(name, "the target") for name in schema.targets]
        table = file.read(roles.wanted() | wanted)
        refuse_doubtful_numbers(file, model, table, reading)
        targets = _targets(file, table, roles, columns, reading)
    X = table.select(roles.features).rename_columns(schema.names)
    return Dataset(X, targets.rename_columns(list(schema.targets)))


def hold_out(data: Dataset, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """The rows to fit and the rows to test on. A group is never divided."""
    units = np.arange(data.X.num_rows)
    if data.groups is not None:
        units = np.unique(data.groups, return_inverse=True)[1]
    n_units = int(units.max()) + 1
    n_held = round(share * n_units)
    if not 0 < n_held < n_units:
        what = counted(n_units, "row" if data.groups is None else "group")
        raise ValueError(f"--holdout {share:g} of {what} leaves none to fit or none to test on.")
    held = (np.random.default_rng(seed).permutation(n_units) < n_held)[units]
    return data.rows(~held), data.rows(held)


def _targets(
    file: TableFile, table: pa.Table, roles: Roles, columns: ColumnOptions, reading: ReadOptions
) -> pa.Table:
    if columns.responses and roles.key:
        targets = read_responses(file, table[roles.key], columns, reading)
    else:
        targets = table.select(roles.targets)
        vetting.check_targets(file, targets)
    return hellinger(targets) if columns.hellinger else targets
