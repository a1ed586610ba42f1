"""Tables with awkward values, and equality down to types and bits."""

import dataclasses
import io
import struct

import numpy as np
import pandas as pd
import pyarrow as pa

N_ROWS = 400


def awkward_table():
    rng = np.random.default_rng(0)

    def pick(values):
        return np.array(values, object)[rng.integers(len(values), size=N_ROWS)]

    steps = rng.integers(40, size=N_ROWS)
    gaps = rng.random(N_ROWS) < 0.15
    X = pd.DataFrame(
        {
            "plain": rng.normal(size=N_ROWS),
            "single": np.where(gaps, np.nan, rng.normal(size=N_ROWS)).astype("f4"),
            "infinite": pick([-np.inf, 0.5, np.inf]).astype(float),
            "wide": 2**62 + steps,
            "unsigned": np.uint64(2**64 - 50) + rng.integers(40, size=N_ROWS).astype("u8"),
            "nullable": pd.array(pick([2**60 + 1, 2**60 + 2, -5, None]), "Int64"),
            "moment": np.datetime64("2024-01-01", "ns") + rng.integers(50, size=N_ROWS),
            "zoned": pd.to_datetime(rng.integers(90, size=N_ROWS), unit="D", utc=True),
            "span": pd.to_timedelta(rng.integers(90, size=N_ROWS), unit="s"),
            "text": pick(["a", "é", "1", "", None, "inf"]),
            "mixed": pd.Categorical(pick([1, 2.5, "x", np.inf, 2**70])),
            "flag": rng.random(N_ROWS) < 0.5,
            "size": pd.Categorical(pick(["S", "M", "L", None]), ["S", "M", "L"], ordered=True),
            "gap": np.where(rng.random(N_ROWS) < 0.3, np.nan, 1.0),
            "constant": 1,
            "code": rng.integers(4, size=N_ROWS),
        }
    )
    y = X["plain"] + (steps > 20) + 2 * (X["text"] == "a") + gaps + rng.normal(size=N_ROWS) / 4
    y[::37] = np.nan
    return X, y.rename("price"), rng.integers(4, size=N_ROWS) / 3


def plain_table(n_rows=300, n_features=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    return X, X[:, 0] + (X[:, 1] > 0) + rng.normal(size=n_rows) / 4


def bits(value):
    """A form that is equal only for values with the same types and the same bits."""
    if dataclasses.is_dataclass(value):
        content = bits(vars(value))
    elif isinstance(value, dict):
        content = [(key, bits(item)) for key, item in value.items()]
    elif isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        content = (value.dtype, value.shape, value.tobytes())
    elif isinstance(value, list | tuple | np.ndarray):
        content = [bits(item) for item in value]
    else:
        content = struct.pack("d", value) if isinstance(value, float) else value
    return type(value), content


def outcome(call):
    """What a call returns or raises."""
    try:
        return bits(call())
    except (ValueError, TypeError) as error:
        return type(error), str(error)


def written(write, table, **options):
    file = io.BytesIO()
    write(table, file, **options)
    return file.getvalue()


def arrow_stream(table, compression):
    file, options = io.BytesIO(), pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_stream(file, table.schema, options=options) as writer:
        writer.write(table)
    return file.getvalue()
