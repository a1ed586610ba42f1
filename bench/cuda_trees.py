"""One tree on the GPU, beside XGBoost on the same GPU."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import Any

import cupy

from bench import peers, tables
from bench.timing import gpu_seconds, measure, versus
from gputree import RegressionTree

ours = partial(peers.gputree, backend="cuda")
xgboost = partial(peers.xgboost, device="cuda")


def run() -> Iterator[dict]:
    X, y = tables.friedman(10**6, 50, cupy)
    # This takes over a minute on one core, so it runs meanwhile.
    scikit_learn = ThreadPoolExecutor(1).submit(_scikit_learn_seconds, X.get(), y.get())
    full_depth = gpu_seconds(partial(ours, X, y, None))
    yield _beside_xgboost("1M x 100", *tables.friedman(10**6, 100, cupy), 4)
    yield _beside_xgboost("10M x 100", *tables.friedman(10**7, 100, cupy), 4)
    yield _beside_xgboost("narrow, 100M x 16", *tables.friedman(10**8, 16, cupy), 3)
    yield _beside_xgboost("wide, 250,000 x 2,000", *tables.friedman(250_000, 2000, cupy), 3)
    for name, make in tables.reshaped(5_000_000, 50, cupy).items():
        X, y = make()
        yield _beside_xgboost(f"{name}, 5M x 50", X, y, 3)
    X, y = tables.friedman(10**6, 100, cupy)[0], tables.noise(10**6, cupy)
    yield _beside_xgboost("pure noise, 1M x 100", X, y, 2)
    yield _beside_xgboost("1M x 50, 32 targets", *tables.many_targets(10**6, 50, 32, cupy), 3)
    yield _many_levels()
    yield versus("full depth, 1M x 50", full_depth, "scikit-learn", scikit_learn.result(), 300)


def _scikit_learn_seconds(X: Any, y: Any) -> float:
    start = perf_counter()
    peers.scikit_learn(X, y, None)
    return perf_counter() - start


def _many_levels() -> dict:
    X, y = tables.friedman(5_000_000, 11, cupy)
    X[:, 10] = cupy.floor(X[:, 10] * 10_000) % 10_000
    y += 2 * tables.noise(10_000, cupy)[X[:, 10].astype(int)]
    model = RegressionTree(max_depth=10, cp=0, categorical_features=[10])
    mine = gpu_seconds(partial(model.fit, X, y))
    theirs = gpu_seconds(partial(xgboost, X, y, kinds=["q"] * 10 + ["c"]))
    return versus("10,000 levels, 5M x 11", mine, "XGBoost", theirs, 3)


def _beside_xgboost(name: str, X: Any, y: Any, target: float) -> dict:
    ours(X[:100_000], y[:100_000])
    mine, theirs = (measure(partial(fit, X, y), on_gpu=True) for fit in (ours, xgboost))
    row = versus(name, mine.seconds, "XGBoost", theirs.seconds, target)
    for prefix, run in (("", mine), ("peer_", theirs)):
        row[f"{prefix}memory_over_input"] = run.peak_bytes / X.nbytes
        row[f"{prefix}rmse"] = float(cupy.sqrt(cupy.mean((run.result(X) - y) ** 2)))
    return row
