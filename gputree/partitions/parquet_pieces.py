"""Parquet files as the pieces of a table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pyarrow as pa

from gputree.files.options import ReadOptions
from gputree.files.parquet import ParquetTable
from gputree.files.parquet_runs import ParquetBatch, ParquetRun, runs_of
from gputree.partitions.part import Part
from gputree.partitions.roles import features_among, names_in, part_of_values
from gputree.tables.arrow import series_of
from gputree.tables.encoding import chosen_positions


@dataclass(frozen=True)
class ParquetPiece:
    """`make_part` gives the columns in `names` their jobs. An outline needs none of `floats`."""

    run: ParquetRun
    names: list[str]
    floats: frozenset[str]
    make_part: Callable[[ParquetBatch], Part]
    memory_limit: int | None

    def parts(self, outline: bool = False) -> Iterator[Part]:
        zeroed = self.floats if outline else ()
        return map(self.make_part, self.run.batches(self.names, self.memory_limit, zeroed))


def open_parquet(path: str | PathLike) -> ParquetTable:
    Path(path).stat()
    return ParquetTable(Path(path), fspath(path), ReadOptions())


def pieces_of(
    table: ParquetTable,
    names: list[str],
    plain: set[str],
    make_part: Callable[[ParquetBatch], Part],
    memory_limit: int | None,
) -> list[ParquetPiece]:
    """`plain` are the features that keep their stored type, and have no other job."""
    table.refuse_repeats(names)
    floats = frozenset(n for n in plain if pa.types.is_floating(table.schema.field(n).type))
    return [ParquetPiece(run, names, floats, make_part, memory_limit) for run in runs_of(table)]


def named_pieces(
    path: str | PathLike, arguments: dict[str, Any], categorical: Any, memory_limit: int | None
) -> list[ParquetPiece]:
    """Each argument names its columns, and all other columns are features."""
    table = open_parquet(path)
    for argument in ("y", *arguments):
        if not names_in(argument, value := arguments.get(argument)):
            raise TypeError(
                f"X is a path, so {argument} must be the name of a column, not "
                f"{'None' if value is None else type(value).__name__}."
            )
    features = features_among(table.names, arguments, table.label)
    plain = set(features) - {features[i] for i in chosen_positions(categorical, features)}
    make_part = partial(_named_part, features, arguments)
    return pieces_of(table, table.names, plain, make_part, memory_limit)


def _named_part(features: list[str], arguments: dict[str, Any], batch: ParquetBatch) -> Part:
    table = batch.read(dict.fromkeys(batch.names, "raw"))
    values = {
        argument: series_of(table, named) if isinstance(named, str) else table.select(named)
        for argument, named in arguments.items()
    }
    return part_of_values(batch.label, table.select(features), values, batch.first_row)
