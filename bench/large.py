"""Tables beyond 2^31 cells, beyond memory, and on a cluster.

It needs about 10 GB of memory and 12 GB in the temporary folder.
"""

import logging
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.tables import friedman
from bench.timing import measure, versus
from gputree import RegressionTree, load
from gputree.cluster.tasks import TRAFFIC_TOPIC

CHECKOUT = Path(__file__).parent.parent
N_FEATURES = 20
DEPTH = 10
N_WORKERS = 2
FILE_ROWS = 500_000
CAP_BYTES = 1 << 30


def run(scale: float = 1.0) -> list[dict]:
    """`scale` shrinks the tables, to try the benchmark out."""
    results = []
    for part in (_many_cells, _capped, _streaming):
        with tempfile.TemporaryDirectory() as scratch:
            results += part(Path(scratch), scale)
    return results + _cluster(scale)


def _many_cells(folder: Path, scale: float) -> list[dict]:
    """A planted tree, whose leaves can be counted and averaged without fitting."""
    n_features, rng = 100, np.random.default_rng(0)
    n_rows = int(scale * 1.02 * 2**31) // n_features
    X = np.memmap(folder / "cells", np.uint8, "w+", shape=(n_rows, n_features))
    for start in range(0, n_rows, FILE_ROWS):
        rows = X[start : start + FILE_ROWS]
        rows[:] = rng.integers(0, 256, rows.shape, np.uint8)
    leaf = 4 * (X[:, 99] >= 128) + 2 * (X[:, 50] >= 64) + (X[:, 0] >= 200)
    y = leaf + rng.normal(0, 0.1, n_rows)
    model = RegressionTree(max_depth=3)
    model.fit(X[:100_000], y[:100_000])  # loads the compiled code
    seconds = _once(lambda: model.fit(X, y))
    counts = np.bincount(leaf)
    correct = np.array_equal(model.tree_.n_rows[model.tree_.is_leaf], counts) and np.allclose(
        model.predict(X), (np.bincount(leaf, y) / counts)[leaf], rtol=0, atol=1e-9
    )
    work = f"{n_rows:,} x {n_features} bytes in a memory map, depth 3"
    return [{"work": work, "cells": X.size, "seconds": seconds, "correct": bool(correct)}]


def _capped(folder: Path, scale: float) -> list[dict]:
    """The commands under a cap that the system enforces, against the table in memory."""
    n_rows = int(scale * 4 * CAP_BYTES) // (8 * (N_FEATURES + 1)) + 1
    X, y = (array.astype(float) for array in friedman(n_rows, N_FEATURES))
    X *= np.pi  # fills the low bits, so that the files do not compress
    y *= np.pi
    data, saved, predicted = folder / "table", folder / "model", folder / "predicted.parquet"
    _write_folder(data, X, y)
    resident = RegressionTree(max_depth=6).fit(X, y)
    expected = resident.predict(X)
    del X, y
    fit = _once(partial(_command, "fit", data, "-t", "y", "--max-depth", 6, "--out", saved))
    predict = _once(partial(_command, "predict", saved, data, "--out", predicted))
    size = sum(file.stat().st_size for file in data.iterdir())
    shared = {"folder_bytes": size, "cap_bytes": CAP_BYTES}
    same_tree = _identical(load(saved), resident)
    same_values = np.array_equal(pq.read_table(predicted)["predicted_y"], expected)
    work = f"{n_rows:,} x {N_FEATURES} of Parquet under a memory cap, depth 6"
    return [
        {"work": f"fit {work}", **shared, "seconds": fit, "correct": same_tree},
        {"work": f"predict {work}", **shared, "seconds": predict, "correct": same_values},
    ]


def _streaming(folder: Path, scale: float) -> list[dict]:
    """Scratch files stay in the system's cache here, so this leaves out the disk's own speed."""
    X, y = friedman(int(scale * 5e6), N_FEATURES)
    _write_folder(folder / "table", X, y)
    np.save(folder / "X.npy", X)
    limit = max(X.nbytes // 8, 1 << 20)
    ways: dict[str, tuple[tuple, int | None]] = {
        "resident": ((X, y), None),
        "memory map, limit of 1/8 of the table": ((np.load(folder / "X.npy", "r"), y), limit),
        "Parquet": ((folder / "table", "y"), None),
        "Parquet, limit of 1/8 of the table": ((folder / "table", "y"), limit),
    }
    resident = RegressionTree(max_depth=DEPTH).fit(X, y)
    results: list[dict] = []
    for way, (data, memory_limit) in ways.items():
        model = RegressionTree(max_depth=DEPTH, memory_limit=memory_limit)
        seconds = measure(partial(model.fit, *data)).seconds
        work = f"{len(X):,} x {N_FEATURES}, depth {DEPTH}, {way}"
        results.append({"work": work, "seconds": seconds, "correct": _identical(model, resident)})
    return [result | {"ratio": result["seconds"] / results[0]["seconds"]} for result in results]


def _cluster(scale: float) -> list[dict]:
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=N_WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster) as client:
        small, *small_traffic = _on_cluster(client, int(scale * 1e6))
        large, *large_traffic = _on_cluster(client, int(scale * 1e7))
    growth = [
        {"work": f"10x the rows on the cluster: {key}", "ratio": large[key] / small[key]}
        for key in ("seconds", "peak_bytes")
    ]
    return [small, large, *growth, *small_traffic, *large_traffic]


def _on_cluster(client: Any, n_rows: int) -> list[dict]:
    """The fit, then what all workers together sent at each step of it."""
    X, y = friedman(n_rows, N_FEATURES)
    held = _scattered(client, X), _scattered(client, y)
    model = RegressionTree(max_depth=DEPTH)
    seconds = measure(partial(model.fit, *held)).seconds
    client.run(tracemalloc.start)
    model.fit(*held)
    peak = sum(peak for _, peak in client.run(tracemalloc.get_traced_memory).values())
    client.run(tracemalloc.stop)
    events = [event for _, event in client.get_events(TRAFFIC_TOPIC)[-N_WORKERS:]]
    theirs = min(_once(partial(_xgboost, client, *held)) for _ in range(2))
    work = f"{n_rows:,} x {N_FEATURES} on {N_WORKERS} workers of 1 thread"
    fit = versus(f"{work}, depth {DEPTH}", seconds, "xgboost.dask", theirs, 2)
    correct = _identical(model, RegressionTree(max_depth=DEPTH).fit(X, y))
    sent = np.sum([event["bytes_sent"] for event in events], axis=0).tolist()
    steps = ["binning", *(f"depth {depth}" for depth in range(len(sent) - 1))]
    return [
        fit | {"peak_bytes": peak, "exchanges": events[0]["exchanges"], "correct": correct},
        *({"work": f"{work}, {s}", "bytes_sent": n} for s, n in zip(steps, sent, strict=True)),
    ]


def _xgboost(client: Any, X: Any, y: Any) -> None:
    """One approximate tree with the same limits, from the same partitions."""
    from xgboost import dask as xgb
    from xgboost.collective import Config

    options = {"max_depth": DEPTH, "eta": 1, "lambda": 0, "min_child_weight": 7, "verbosity": 0}
    table = xgb.DaskQuantileDMatrix(client, X, y)
    xgb.train(client, options, table, 1, coll_cfg=Config(tracker_host_ip="127.0.0.1"))


def _scattered(client: Any, array: np.ndarray) -> Any:
    import dask.array as da

    workers = sorted(client.nthreads())
    blocks = []
    for number, rows in enumerate(np.array_split(array, 4 * len(workers))):
        future = client.scatter(rows, workers=workers[number % len(workers)], hash=False)
        blocks.append(da.from_delayed(future, rows.shape, rows.dtype))
    return da.concatenate(blocks).persist()


def _write_folder(folder: Path, X: np.ndarray, y: np.ndarray) -> None:
    folder.mkdir()
    for number, start in enumerate(range(0, len(X), FILE_ROWS)):
        rows = slice(start, start + FILE_ROWS)
        table = pa.table({f"x{j}": X[rows, j] for j in range(X.shape[1])} | {"y": y[rows]})
        pq.write_table(table, folder / f"part-{number:04}.parquet", use_dictionary=False)


def _command(*arguments: object) -> None:
    cap = partial(resource.setrlimit, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    command = [sys.executable, "-m", "gputree", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=CHECKOUT, preexec_fn=cap)


def _identical(a: Any, b: Any) -> bool:
    ours, theirs = a.tree_, b.tree_
    return np.array_equal(ours.value, theirs.value) and all(
        ours.splits.table[name].tobytes() == theirs.splits.table[name].tobytes()
        for name in ours.splits.table.dtype.names
    )


def _once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
