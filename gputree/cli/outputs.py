"""Writing tables to a file or to standard output."""

import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import IO, Any

from gputree.atomic import atomic_path


def write_table(table: Any, path: Path | None) -> None:
    """An Arrow table as CSV, or as Parquet if the name says so. No path is standard output."""
    write_tables([table], path)


def write_tables(tables: Iterable[Any], path: Path | None) -> None:
    """As `write_table`, for the batches of one table. There is at least one."""
    if path is None:
        sys.stdout.flush()
        _write_csv(tables, sys.stdout.buffer)
        return
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        (_write_parquet if path.suffix.lower() == ".parquet" else _write_csv)(tables, file)


def _write_csv(tables: Iterable[Any], file: IO[bytes]) -> None:
    from gputree.files.writing import write_csv

    for number, table in enumerate(tables):
        write_csv(table, file, with_header=not number)


def _write_parquet(tables: Iterable[Any], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    rest = iter(tables)
    first = next(rest)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], rest):
            writer.write_table(table)
