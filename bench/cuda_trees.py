"""Fits, searches and prediction on the GPU, beside XGBoost on the same GPU."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cupy

from bench import peers, startup, tables
from bench.timing import measure, versus
from gputree import ModelTree, RegressionTree, RegressionTreeCV, SplitSearch

ours = partial(peers.gputree, backend="cuda")
xgboost = partial(peers.xgboost, device="cuda")


def run() -> Iterator[dict]:
    ours(*tables.friedman(1_000_000, 5, cupy))
    yield _beside_xgboost("1M x 100", *tables.friedman(10**6, 100, cupy), 4)
    X, y = tables.friedman(10**7, 100, cupy)
    yield _beside_xgboost("10M x 100", X, y, 4)
    mine, theirs = (_seconds(partial(fit(X, y), X)) for fit in (ours, xgboost))
    yield versus("predict 10M x 100", mine, "XGBoost", theirs, 2)
    yield versus("best split of 10M x 100", _seconds(SplitSearch(X, y).best), "10 ms", 0.01, 1)
    one = _seconds(lambda: RegressionTree(cp=1e-4).fit(X, y))
    folds = _seconds(lambda: RegressionTreeCV().fit(X, y))
    yield versus("10M x 100, 10 folds", folds, "7 single fits", 7 * one, 1)

    # XGBoost is at its fastest from the host when the table is uploaded for it first.
    host = X.get(), y.get()
    theirs = _seconds(lambda: xgboost(*map(cupy.asarray, host)))
    yield versus("10M x 100 from the host", _seconds(partial(ours, *host)), "XGBoost", theirs, 2.5)
    resident = _seconds(partial(ours, *host))
    for share in (2, 8):
        limited = RegressionTree(max_depth=10, backend="cuda", memory_limit=X.nbytes // share)
        seconds = _seconds(partial(limited.fit, *host))
        yield versus(
            f"10M x 100 in 1/{share} of its size", seconds, "3 resident fits", 3 * resident, 1
        )

    yield _beside_xgboost("1M x 50, 32 targets", *tables.many_targets(10**6, 50, 32, cupy), 3)
    yield _beside_xgboost("pure noise, 1M x 100", X[: 10**6], tables.noise(10**6, cupy), 2)
    yield _beside_xgboost("narrow, 100M x 16", *tables.friedman(10**8, 16, cupy), 3)
    yield _beside_xgboost("wide, 250,000 x 2,000", *tables.friedman(250_000, 2000, cupy), 3)
    for name, make in tables.reshaped(5_000_000, 50, cupy).items():
        X, y = make()
        yield _beside_xgboost(f"{name}, 5M x 50", X, y, 3)
    for n in (10**5, 10**6, 10**7):
        fit = partial(
            ModelTree(backend="cuda").fit, *tables.friedman(n, 50 if n > 10**5 else 20, cupy)
        )
        fit()
        yield {"work": f"model tree, {n:,} rows", "seconds": _seconds(fit)}
    yield from startup.run("cuda")


def _seconds(work: Any) -> float:
    return measure(work, on_gpu=True).seconds


def _beside_xgboost(name: str, X: Any, y: Any, target: float) -> dict:
    ours(X[:100_000], y[:100_000])
    mine, theirs = (measure(partial(fit, X, y), on_gpu=True) for fit in (ours, xgboost))
    row = versus(name, mine.seconds, "XGBoost", theirs.seconds, target)
    for prefix, run in (("", mine), ("peer_", theirs)):
        row[f"{prefix}memory_over_input"] = run.peak_bytes / X.nbytes
        row[f"{prefix}rmse"] = float(cupy.sqrt(cupy.mean((run.result(X) - y) ** 2)))
    return row
