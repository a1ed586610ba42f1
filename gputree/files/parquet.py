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
        self.label, self._path, self._options = label, path, options
        with self._explained():
            self._folder = _open_folder(path, label) if path.is_dir() else None
            schema = self._folder.schema if self._folder else pq.read_schema(path)
        self.header = ["" if n.startswith(_ROW_NUMBERS_OF_PANDAS) else n for n in schema.names]

    def _read(self, wanted: dict[int, Wanted]) -> pa.Table:
        names = [self.header[position] for position in wanted]
        with self._explained():
            if self._folder:
                table = self._folder.to_table(columns=names)
            else:
                with pq.ParquetFile(self._path) as file:
                    table = file.read(names)
        pairs = zip(names, wanted.values(), strict=True)
        return pa.Table.from_arrays([self._typed(n, table[n], how) for n, how in pairs], names)

    def _typed(self, name: str, column: pa.ChunkedArray, wanted: Wanted) -> pa.ChunkedArray:
        options, kind = self._options, column.type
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
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.label} cannot be read as Parquet: {error}") from None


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
