"""Opening an uploaded file, once it is known not to swell beyond the limit."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gputree.files.options import ReadOptions
from gputree.files.reading import open_table
from gputree.files.table_file import TableFile
from gputree.service.arrow_file import FILE_MAGIC, STREAM_MAGIC, ArrowFile
from gputree.service.errors import ServerError
from gputree.service.settings import MAX_FILE_COLUMNS, check_upload_size

LABEL = "the upload"
_GZIP, _PARQUET, _ARCHIVES = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PIECE = 1 << 20
# A file can hold a run of equal cells in no space at all, but in memory most take at least this.
_BYTES_PER_CELL = 4


@contextmanager
def open_upload(path: Path, options: ReadOptions, limit: int) -> Iterator[TableFile]:
    if _start_of(path).startswith(_GZIP):
        path = _gunzipped(path, limit)
    start = _start_of(path)
    if start.startswith((_GZIP, *_ARCHIVES)):
        raise ServerError("The upload must be Arrow, Parquet or CSV, gzipped at most once.", 415)
    if start.startswith((FILE_MAGIC, STREAM_MAGIC)):
        arrow = ArrowFile(path, LABEL, start.startswith(STREAM_MAGIC))
        _check(arrow, arrow.sizes(), limit)
        yield arrow
        return
    with open_table(path, options, label=LABEL, note=lambda _: None) as file:
        is_parquet = start.startswith(_PARQUET)
        _check(file, _parquet_sizes(path) if is_parquet else _csv_sizes(path, file), limit)
        yield file


def _check(file: TableFile, sizes: Iterable[tuple[int, int]], limit: int) -> None:
    """`sizes` are the bytes and the cells of each part of the file."""
    if len(file.header) > MAX_FILE_COLUMNS:
        raise ServerError(
            f"The upload has {len(file.header):,} columns, but the limit is {MAX_FILE_COLUMNS:,}.",
            413,
        )
    total = 0
    for n_bytes, n_cells in sizes:
        total += max(n_bytes, _BYTES_PER_CELL * n_cells, 0)
        check_upload_size("Unpacked, the upload", total, limit)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _gunzipped(path: Path, limit: int) -> Path:
    plain = path.with_name("gunzipped")
    try:
        with gzip.open(path) as packed, plain.open("wb") as file:
            while piece := packed.read(_PIECE):
                check_upload_size("Unpacked, the upload", file.tell() + len(piece), limit)
                file.write(piece)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"The upload is a damaged gzip file: {error}.") from None
    path.unlink()
    return plain


def _csv_sizes(path: Path, table: TableFile) -> Iterator[tuple[int, int]]:
    with path.open("rb") as file:
        for piece in iter(partial(file.read, _PIECE), b""):
            yield len(piece), max(piece.count(b"\n"), piece.count(b"\r")) * len(table.header)


def _parquet_sizes(path: Path) -> Iterator[tuple[int, int]]:
    try:
        metadata = pq.read_metadata(path)
        texts = []
        for position in range(metadata.num_columns):
            about = metadata.schema.column(position)
            chunks = [
                metadata.row_group(k).column(position) for k in range(metadata.num_row_groups)
            ]
            width = about.length or {"INT64": 8, "DOUBLE": 8, "INT96": 8}.get(
                about.physical_type, 0
            )
            for chunk in chunks:
                yield max(chunk.total_uncompressed_size, width * chunk.num_values), chunk.num_values
            if about.physical_type == "BYTE_ARRAY":
                encodings = {name for chunk in chunks for name in chunk.encodings}
                texts.append((about.path, any(name.startswith("DELTA") for name in encodings)))
        for name, delta in texts:
            yield from ((size, 0) for size in _text_sizes(path, metadata, name, delta))
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"The upload cannot be read as Parquet: {error}") from None


def _text_sizes(path: Path, metadata: pq.FileMetaData, name: str, delta: bool) -> Iterator[int]:
    """Parquet stores repeated text once, and its metadata does not say what that grows to."""
    with pq.ParquetFile(path, metadata=metadata, read_dictionary=None if delta else [name]) as file:
        for batch in file.iter_batches(256 if delta else 65_536, columns=[name]):
            for column in batch.columns:
                if pa.types.is_nested(column.type):
                    raise ValueError(f"The upload's column {name!r} is nested. Leave it out.")
                if pa.types.is_dictionary(column.type):
                    lengths = pc.binary_length(column.dictionary).take(column.indices)
                    yield pc.sum(lengths, min_count=0).as_py()
                else:
                    yield column.nbytes
