"""DuckDB's CSV reader, told everything so that it guesses nothing."""

import glob
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from gputree.files.piles import IrregularError

_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class CsvBody:
    """The rows of a UTF-8 file below its first `skipped` lines."""

    path: Path
    separator: str
    skipped: int
    width: int

    def batches(
        self, types: dict[int, str], missing: Sequence[str] = ("",), decimal: str = "."
    ) -> Generator[pa.RecordBatch, None, None]:
        """The columns at these positions. A row or cell that is unfit raises IrregularError."""
        import duckdb

        n_rows = max(2048, _BATCH_CELLS // len(types))

        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("SET enable_progress_bar = false")
            # Room for the threads to read on while a batch is put away.
            connection.execute("SET streaming_buffer_size = '64MB'")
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
                yield from rows.select(*(f"c{k}" for k in types)).to_arrow_reader(n_rows)
            except (duckdb.Error, pa.ArrowInvalid, OSError) as error:
                raise IrregularError from error
