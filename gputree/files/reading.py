"""Opening a table file of any kind. Its first bytes tell the kind, not its name."""

import codecs
import gzip
import os
import shutil
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import pyarrow as pa

from gputree.files.delimited import CsvFile, not_text
from gputree.files.options import ReadOptions
from gputree.files.table_file import Note, TableFile

STANDARD_INPUT = "-"
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CHUNK = 2**20


def read_table(
    path: str | os.PathLike,
    options: ReadOptions | None = None,
    *,
    label: str | None = None,
    note: Note = warnings.warn,
) -> pa.Table:
    """Every column of a CSV, TSV, Parquet or Excel file, or of a folder of Parquet files.

    The file may be gzipped, and "-" is standard input. Messages call it `label`, by default its
    path. A file that cannot be read, or could be read in two ways, raises ValueError.
    """
    with open_table(path, options, label=label, note=note) as file:
        return file.read(dict.fromkeys(file.names, "any"))


@contextmanager
def open_table(
    path: str | os.PathLike,
    options: ReadOptions | None = None,
    *,
    label: str | None = None,
    note: Note = warnings.warn,
) -> Iterator[TableFile]:
    """As `read_table`, to see the names first and then choose columns and their types."""
    options = options or ReadOptions()
    from_stdin = os.fspath(path) == STANDARD_INPUT
    label = label or ("standard input" if from_stdin else os.fspath(path))
    with TemporaryDirectory(prefix="gputree-") as scratch:
        path = Path(path)
        if from_stdin:
            path = _copied(sys.stdin.buffer, Path(scratch, "stream"))
        elif not path.is_file() and not path.is_dir():  # a pipe can be read only once
            with path.open("rb") as pipe:
                path = _copied(pipe, Path(scratch, "stream"))
        yield _opened(path, label, options, note, Path(scratch))


def is_parquet(path: Path) -> bool:
    """Whether it is a Parquet file or a folder, which can be read more than once."""
    lasting = os.fspath(path) != STANDARD_INPUT and (path.is_file() or path.is_dir())
    return lasting and _start_of(path) == _PARQUET


def _opened(path: Path, label: str, options: ReadOptions, note: Note, scratch: Path) -> TableFile:
    if _start_of(path).startswith(_GZIP):
        try:
            with gzip.open(path) as packed:
                path = _copied(packed, scratch / "unpacked")
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{label} is a damaged gzip file: {error}.") from None
    start = _start_of(path)
    if start == _PARQUET:
        from gputree.files.parquet import ParquetTable

        return ParquetTable(path, label, options)
    if start.startswith(_WORKBOOKS):
        from gputree.files.workbook import Workbook

        return Workbook(path, label, options, note)
    if codecs.lookup(options.encoding).name not in ("utf-8", "utf-8-sig"):
        source, path = path, scratch / "decoded"
        try:
            with (
                source.open(encoding=options.encoding) as old,
                path.open("w", encoding="utf-8") as new,
            ):
                shutil.copyfileobj(old, new, _CHUNK)
        except UnicodeError:
            raise ValueError(not_text(label, options.encoding)) from None
    return CsvFile(path, label, options, note)


def _start_of(path: Path) -> bytes:
    if path.is_dir():
        return _PARQUET
    with path.open("rb") as file:
        return file.read(len(_PARQUET))


def _copied(source: IO[bytes] | gzip.GzipFile, path: Path) -> Path:
    with path.open("wb") as copy:
        shutil.copyfileobj(source, copy, _CHUNK)
    return path
