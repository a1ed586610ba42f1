"""Whether a table is read whole or in batches."""

from collections.abc import Iterable

from gputree.files.parquet import ParquetTable
from gputree.files.parquet_runs import runs_of
from gputree.files.table_file import TableFile
from gputree.partitions.room import memory_available

# A table that is read whole is there as Arrow, again as it is encoded, and then binned.
_COPIES = 3
# Asking the system what is free takes longer than reading a table of this size.
_SMALL_BYTES = 1 << 20


def exceeds_memory(file: ParquetTable, names: list[str], memory_limit: int | None) -> bool:
    """Whether these columns are too large to read whole, judging text by its first rows."""
    file.refuse_repeats(names)
    runs = runs_of(file)
    sample = next(runs[0].batches(names, memory_limit=1)).read(dict.fromkeys(names, "raw"))
    row_bytes = max(8 * len(names), sample.nbytes / sample.num_rows)
    n_bytes = _COPIES * row_bytes * sum(run.n_rows for run in runs)
    if memory_limit is None and n_bytes < _SMALL_BYTES:
        return False
    return n_bytes > memory_available(memory_limit)


def in_batches(file: TableFile, names: list[str], memory_limit: int | None) -> Iterable[TableFile]:
    """The file itself, or its batches if it is Parquet that exceeds memory."""
    if not (isinstance(file, ParquetTable) and exceeds_memory(file, names, memory_limit)):
        return [file]
    return (batch for run in runs_of(file) for batch in run.batches(names, memory_limit))
