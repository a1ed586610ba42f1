"""Reading the rows to predict, so that a cell means what it did in the training file."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from gputree.cli.roles import fitted_columns
from gputree.files.cells import Typist, family_of
from gputree.files.number_text import DecimalMark
from gputree.files.options import ReadOptions
from gputree.files.table_file import TableFile
from gputree.models.fitted import FittedModel
from gputree.tables.column import first_row

_TEXT = (pa.string(), pa.large_string(), pa.string_view())


def options_for(model: FittedModel, given: ReadOptions) -> ReadOptions:
    """What was missing at fit still is. A decimal mark belongs to a file, so it is not assumed."""
    return replace(given, na=(*model.notation.na, *given.na))


def read_features(file: TableFile, model: FittedModel, options: ReadOptions) -> pa.Table:
    """The model's columns under its names. `file` was opened with `options`."""
    X = file.read(fitted_columns(file, model.schema))
    refuse_doubtful_numbers(file, model, X, options)
    return X.rename_columns(model.schema.names)


def refuse_doubtful_numbers(
    file: TableFile, model: FittedModel, X: pa.Table, options: ReadOptions
) -> None:
    """Raise if the file can also be read with the decimal mark of the fit, and then differs."""
    mark, wanted = model.notation.decimal, fitted_columns(file, model.schema)
    if not mark or options.decimal or mark == file.unusual_decimal:
        return
    names = [name for name, feature in wanted.items() if family_of(feature) == "numbers"]
    if not names:
        return
    raw = file.read(dict.fromkeys(names, "raw"))
    typist = Typist(file.label, options, DecimalMark.of((), ",", mark), file.row_number)
    try:
        as_at_fit = {
            name: typist.typed(name, raw[name].cast(pa.large_string()), wanted[name])
            for name in names
            if raw[name].type in _TEXT
        }
    except ValueError:
        return
    for name, numbers in as_at_fit.items():
        a, b = (np.asarray(column.cast(pa.float64(), safe=False)) for column in (X[name], numbers))
        if (differs := ~np.isclose(a, b, equal_nan=True)).any():
            row = first_row(differs)
            raise ValueError(
                f"Column {name!r} of {file.label} has {raw[name][row].as_py()!r} (row "
                f"{file.row_number(row)}), which could be {a[row]:.15g} or {b[row]:.15g}. The "
                f"model was fitted with the decimal mark {mark!r}. Give this file's with --decimal."
            )
