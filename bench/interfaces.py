"""One tree of depth 10 through each way of passing a table, beside the fastest peer used alike."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from bench import peers, tables
from bench.files import best_of, command, python
from bench.timing import versus

SMALL, LARGE = (1000, 10), (200_000, 20)
# scikit-learn needs seconds for the large table, so there it only predicts, from a sample's tree.
SAMPLE_ROWS = 20_000
LIBRARIES: dict[str, Callable[[dict[str, np.ndarray]], Any]] = {
    "arrays": lambda columns: np.column_stack(list(columns.values())),
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
    "Arrow": pa.table,
}

# What a user would write in place of the commands. Its arguments: task, table, model.
SCRIPT = f"""
import sys
sys.modules["sklearn"] = sys.modules["pandas"] = None  # LightGBM starts sooner without them
import lightgbm as lgb, polars as pl
task, path, model = sys.argv[1:]
table = pl.read_csv(path) if path.endswith("csv") else pl.read_parquet(path)
X = table.drop("y").to_numpy()
if task == "fit":
    options = dict(max_depth=10, num_leaves=1024, min_data_in_leaf=7, learning_rate=1, verbose=-1)
    options |= dict(bin_construct_sample_cnt={peers.SAMPLE}, force_col_wise=True)
    lgb.train(options, lgb.Dataset(X, table["y"].to_numpy(), params=options), 1).save_model(model)
else:
    table.with_columns(predicted=lgb.Booster(model_file=model).predict(X)).write_csv(sys.stdout)
"""


def run() -> Iterator[dict]:
    for n, p in (SMALL, LARGE):
        X, y = tables.friedman(n, p)
        columns = {f"x{k}": X[:, k].copy() for k in range(p)}
        for name, library in LIBRARIES.items():
            yield from _in_python(f"{name}, {n:,} x {p}", library(columns), y)
        yield from _from_files(f"{n:,} x {p}", pl.DataFrame(columns | {"y": y}))


def _in_python(name: str, X: Any, y: np.ndarray) -> Iterator[dict]:
    fits: dict[str, Callable[[Any, Any], peers.Predict]] = {
        "gputree": peers.gputree,
        **peers.BOOSTERS,
        "scikit-learn": peers.scikit_learn,
    }
    is_small = len(y) <= SAMPLE_ROWS
    predictors = {who: fit(X[:SAMPLE_ROWS], y[:SAMPLE_ROWS]) for who, fit in fits.items()}
    if not is_small:
        del fits["scikit-learn"]
    n_runs = 20 if is_small else 3
    yield _contest(f"fit, {name}", n_runs, fits, X, y)
    yield _contest(f"predict, {name}", n_runs, predictors, X)
    if is_small:
        yield _contest(f"predict one row, {name}", 100, predictors, X[:1])


def _contest(work: str, n_runs: int, entrants: dict[str, Any], *arguments: Any) -> dict:
    seconds = {who: best_of(n_runs, partial(call, *arguments)) for who, call in entrants.items()}
    ours = seconds.pop("gputree")
    return versus(work, ours, *min(seconds.items(), key=lambda peer: peer[1]), 1)


def _from_files(size: str, table: pl.DataFrame) -> Iterator[dict]:
    """Whole processes."""
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "model.gputree"), Path(folder, "model.txt")
        for kind, write in (("CSV", table.write_csv), ("Parquet", table.write_parquet)):
            path = Path(folder, f"table.{kind.lower()}")
            write(path)
            fitting = [path, "--target", "y", "--max-depth", 10, "--out", ours]
            for task, arguments in (("fit", fitting), ("predict", [ours, path])):
                seconds = best_of(2, partial(command, task, *arguments))
                peer = best_of(2, partial(python, "-c", SCRIPT, task, path, theirs))
                work = f"gputree {task}, {kind}, {size}"
                yield versus(work, seconds, "Polars and LightGBM", peer, None)
