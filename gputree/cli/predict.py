"""gputree predict"""

from pathlib import Path

from gputree.cli import options as defaults
from gputree.cli.options import FileOptions, MachineOptions, Out
from gputree.cli.outputs import check_paths, write_table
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
    from gputree.cli.roles import columns_named, fitted_columns
    from gputree.cli.suspects import point_out_unseen
    from gputree.files.reading import open_table
    from gputree.models.storage import load_model

    fitted = load_model(model)
    with working(f"Reading {data.name}"), open_table(data, reading, note=note) as file:
        kept = columns_named(file, keep, "keep")
        X = file.read(fitted_columns(file, fitted.schema)).rename_columns(fitted.schema.names)
        columns = file.read(dict.fromkeys(kept, "raw")).columns if kept else []
    point_out_unseen(X, fitted.schema)
    backend = machine.backend or ("reference" if X.num_rows <= _FEW_ROWS else "auto")
    placement = Placement(backend, machine.n_jobs, machine.memory_limit)
    with working("Predicting"):
        if leaf:
            columns.append(fitted.apply(X, placement))
        columns.extend(fitted.predict(X, placement).reshape(X.num_rows, -1).T)
    names = [*kept, *["leaf"] * leaf, *(f"predicted_{name}" for name in fitted.schema.targets)]
    write_table(pa.Table.from_arrays(columns, names), out)
