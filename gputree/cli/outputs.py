"""Where results go."""

import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import IO, Any

from gputree.atomic import atomic_path


def check_paths(inputs: Iterable[Path | None], **outputs: Path | None) -> None:
    """Refuse now what would fail after the work, or would write over an input."""
    sources = [path for path in inputs if path is not None]
    if [str(path) for path in sources].count("-") > 1:
        raise ValueError("Only one file can come from standard input.")
    sources = [path for path in sources if str(path) != "-"]
    for source in sources:
        source.stat()
    taken: dict[Path, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        place = path.resolve()
        if str(path) == "-":
            raise ValueError(f"--{option} needs the name of a file, not '-'.")
        if path.is_dir() or not place.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else "its folder does not exist"
            raise ValueError(f"Cannot write --{option} {path}: {cause}.")
        for source in sources:
            if source.resolve() in place.parents or (path.is_file() and path.samefile(source)):
                raise ValueError(f"--{option} {path} would change the input {source}.")
        if taken.setdefault(place, option) != option:
            raise ValueError(f"--{taken[place]} and --{option} both name {path}.")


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
