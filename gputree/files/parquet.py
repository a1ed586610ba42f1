"""Parquet files, and folders of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gputree.files.cells import Typist, family_of
from gputree.files.number_text import DecimalMark, without_numbers
from gputree.files.options import ReadOptions
from gputree.files.spellings import without_words
from gputree.files.table_file import TableFile, Wanted

_ROW_NUMBERS_OF_PANDAS = "__index_level_"


class ParquetTable(TableFile):
    """Columns keep their stored types, except text where numbers or dates are wanted."""

    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        self.label, self.path, self.options = label, path, options
        with explained(label):
            self.folder = _open_folder(path, label) if path.is_dir() else None
            self.schema = schema = self.folder.schema if self.folder else pq.read_schema(path)
        self.header = ["" if n.startswith(_ROW_NUMBERS_OF_PANDAS) else n for n in schema.names]

    def _read(self, wanted: dict[int, Wanted]) -> pa.Table:
        names = [self.header[position] for position in wanted]
        table = self._stored(names)
        pairs = zip(names, wanted.values(), strict=True)
        return pa.Table.from_arrays([self._typed(n, table[n], how) for n, how in pairs], names)

    def _stored(self, names: list[str]) -> pa.Table:
        with explained(self.label):
            if self.folder:
                return self.folder.to_table(columns=names)
            with pq.ParquetFile(self.path) as file:
                return file.read(names)

    def _typed(self, name: str, column: pa.ChunkedArray, wanted: Wanted) -> pa.ChunkedArray:
        options, kind = self.options, column.type
        if wanted == "raw":
            return column
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return without_numbers(column, options.na)
        if kind not in (pa.string(), pa.large_string(), pa.string_view()):
            return column
        if family_of(wanted) not in (None, "labels"):
            decimal = DecimalMark.of((), ",", options.decimal)
            typist = Typist(self.label, options, decimal, self.row_number)
            return typist.typed(name, column.cast(pa.large_string()), wanted)
        return (
            without_words(column.cast(pa.large_string()), set(options.na)) if options.na else column
        )


@contextmanager
def explained(label: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{label} cannot be read as Parquet: {error}") from None


def _open_folder(path: Path, label: str) -> Any:
    """Every Parquet file below a folder, with a column for each level of `key=value` folders."""
    import pyarrow.dataset as ds

    def is_part(file: Path) -> bool:
        hidden = any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
        return file.is_file() and not hidden and file.suffix.lower() in ("", ".parquet", ".pq")

    files = sorted(str(file) for file in path.rglob("*") if is_part(file))
    if not files:
        raise ValueError(f"{label} is a folder without Parquet files.")
    settings = {"format": "parquet", "partitioning": "hive", "partition_base_dir": str(path)}
    schemas = [pq.read_schema(file) for file in files]
    for file, schema in zip(files, schemas, strict=True):
        if differing := sorted(set(schema.names) ^ set(schemas[0].names)):
            raise ValueError(f"Only one of {files[0]} and {file} has the column {differing[0]!r}.")
    with_keys = ds.dataset(files, **settings).schema
    schema = pa.unify_schemas([with_keys, *schemas], promote_options="permissive")
    return ds.dataset(files, schema=schema, **settings)
