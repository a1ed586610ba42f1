"""Prediction, searches, folds, tables on the host and model trees, on the GPU."""

from collections.abc import Iterator
from functools import partial

import cupy

from bench import startup, tables
from bench.cuda_trees import ours, xgboost
from bench.timing import gpu_seconds, versus
from gputree import ModelTree, RegressionTree, RegressionTreeCV, SplitSearch


def run() -> Iterator[dict]:
    X, y = tables.friedman(10**7, 100, cupy)
    mine, theirs = (gpu_seconds(partial(fit(X, y), X)) for fit in (ours, xgboost))
    yield versus("predict 10M x 100", mine, "XGBoost", theirs, 2)
    yield versus("best split of 10M x 100", gpu_seconds(SplitSearch(X, y).best), "10 ms", 0.01, 1)
    one = gpu_seconds(lambda: RegressionTree(cp=1e-4).fit(X, y))
    folds = gpu_seconds(lambda: RegressionTreeCV(cp=1e-4).fit(X, y))
    yield versus("10M x 100, 10 folds", folds, "7 single fits", 7 * one, 1)

    # XGBoost is at its fastest from the host when the table is uploaded for it first.
    host = X.get(), y.get()
    resident = gpu_seconds(partial(ours, *host))
    theirs = gpu_seconds(lambda: xgboost(*map(cupy.asarray, host)))
    yield versus("10M x 100 from the host", resident, "XGBoost", theirs, 2.5)
    for n, p in ((10**5, 20), (10**6, 50), (10**7, 50)):
        fit = partial(ModelTree(backend="cuda").fit, *tables.friedman(n, p, cupy))
        fit()
        yield {"work": f"model tree, {n:,} x {p}", "seconds": gpu_seconds(fit)}
    for share in (2, 8):
        limited = RegressionTree(max_depth=10, backend="cuda", memory_limit=X.nbytes // share)
        work, seconds = (
            f"10M x 100 in 1/{share} of its size",
            gpu_seconds(partial(limited.fit, *host)),
        )
        yield versus(work, seconds, "3 resident fits", 3 * resident, 1)
    yield from startup.run("cuda")
