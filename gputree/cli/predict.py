"""gputree predict"""

import sys
from contextlib import nullcontext
from pathlib import Path

from gputree.cli import options as defaults
from gputree.cli.options import FileOptions, MachineOptions, Out
from gputree.cli.outputs import write_tables
from gputree.cli.paths import check_paths
from gputree.cli.terminal import note, working

# Up to here NumPy finishes sooner than Numba loads: see bench/files.py.
_FEW_ROWS = 2000


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Out = None,
    keep: tuple[str, ...] = (),
    leaf: bool = False,
    reading: FileOptions = defaults.READING,
    machine: MachineOptions = defaults.MACHINE,
) -> None:
    """Write a prediction for each row of a table, as CSV.

    Parameters
    ----------
    model
        A file from gputree fit --out.
    data
        A table with the model's columns, in any order and among others; - for standard input.
    out
        Write to this file instead of standard output; as Parquet if it ends in .parquet.
    keep
        Columns to copy in front of the prediction, such as an id.
    leaf
        Add each row's leaf, by its node number.
    """
    check_paths([model, data], out=out)

    import pyarrow as pa

    from gputree.backends import Placement
    from gputree.cli.new_rows import options_for, read_features
    from gputree.cli.roles import columns_named, fitted_columns
    from gputree.cli.sizes import in_batches
    from gputree.cli.unseen import UnseenLabels
    from gputree.files.reading import open_table
    from gputree.files.table_file import TableFile
    from gputree.models.storage import load_model

    fitted = load_model(model)
    reading = options_for(fitted, reading)
    unseen = UnseenLabels(fitted.schema)

    def answers(rows: TableFile) -> pa.Table:
        X = read_features(rows, fitted, reading)
        columns = rows.read(dict.fromkeys(kept, "raw")).columns if kept else []
        unseen.see(X)
        backend = machine.backend or ("reference" if X.num_rows <= _FEW_ROWS else "auto")
        placement = Placement(backend, machine.n_jobs, machine.memory_limit)
        if leaf:
            columns.append(fitted.apply(X, placement))
        columns.extend(fitted.predict(X, placement).reshape(X.num_rows, -1).T)
        predicted = (f"predicted_{name}" for name in fitted.schema.targets)
        return pa.Table.from_arrays(columns, [*kept, *["leaf"] * leaf, *predicted])

    # A bar would be drawn over rows that go to the same terminal.
    bar = working("Predicting") if out or not sys.stdout.isatty() else nullcontext()
    with bar, open_table(data, reading, note=note) as file:
        kept, wanted = columns_named(file, keep, "keep"), fitted_columns(file, fitted.schema)
        batches = in_batches(file, list(dict.fromkeys([*wanted, *kept])), machine.memory_limit)
        write_tables(map(answers, batches), out)
    unseen.point_out()
