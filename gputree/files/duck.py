"""DuckDB's CSV reader, told everything so that it guesses nothing."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

_SETTINGS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@dataclass(frozen=True)
class CsvBody:
    """The rows of a UTF-8 file below its first `skipped` lines."""

    path: Path
    separator: str
    skipped: int
    width: int

    def read(
        self, types: dict[int, str], missing: Sequence[str] = ("",), decimal: str = "."
    ) -> list[pa.ChunkedArray] | None:
        """The columns at these positions; None if a row or a cell is not as expected."""
        import duckdb

        with duckdb.connect(config={**_SETTINGS}) as connection:
            connection.execute("SET enable_progress_bar = false")
            try:
                rows = connection.read_csv(
                    glob.escape(str(self.path.absolute())),
                    columns={f"c{k}": types.get(k, "VARCHAR") for k in range(self.width)},
                    sep=self.separator,
                    skiprows=self.skipped,
                    na_values=list(missing),
                    decimal=decimal,
                    quotechar='"',
                    escapechar='"',
                    compression="none",
                    header=False,
                    auto_detect=False,
                    hive_partitioning=False,
                )
                return pa.table(rows.select(*(f"c{k}" for k in types)).arrow()).columns
            except duckdb.OutOfMemoryException as error:
                raise MemoryError(str(error)) from error
            except (duckdb.Error, OSError):
                return None
