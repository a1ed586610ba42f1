"""What a request adds to a local split search, and the server's memory over many requests."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from gputree import SplitSearch
from gputree.backends import cuda_problem
from tests.service_process import Server, serving


def run(n_requests: int = 10_000) -> list[dict]:
    with serving("--max-upload", "8GB", "--max-memory", "16GB") as server:
        rows = [*_latency(server, 1000, 10), *_latency(server, 100_000, 20)]
        if not cuda_problem():
            rows += _latency(server, 10_000_000, 100, everything=False)
        return [*rows, _memory(server, n_requests)]


def _table(n_rows: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_features), np.float32)
    return X, 10 * np.sin(3 * X[:, 0]) + 5 * X[:, 1] + rng.normal(size=n_rows)


def _latency(server: Server, n_rows: int, n_features: int, everything: bool = True) -> list[dict]:
    """Medians of 100 calls, local and remote by turns."""
    X, y = _table(n_rows, n_features)
    calls: dict[str, Callable[[SplitSearch], Any]] = {"best": SplitSearch.best}
    if everything:
        calls["best, half the rows"] = partial(SplitSearch.best, rows=X[:, 2] < 0.5)
        calls["by_feature"] = SplitSearch.by_feature
        calls["curve"] = partial(SplitSearch.curve, feature=0)
    rows = []
    with SplitSearch(X, y) as local, SplitSearch(X, y, server=server.url) as remote:
        for name, call in calls.items():
            pairs = [(_milliseconds(call, local), _milliseconds(call, remote)) for _ in range(103)]
            here, there = map(median, zip(*pairs[3:], strict=True))
            times = {"local_ms": here, "remote_ms": there, "added_ms": there - here}
            rows.append({"case": f"{name}, {n_rows:,} x {n_features}"} | times)
    return rows


def _milliseconds(call: Callable[[SplitSearch], Any], search: SplitSearch) -> float:
    started = time.perf_counter()
    call(search)
    return 1000 * (time.perf_counter() - started)


def _memory(server: Server, n_requests: int) -> dict:
    """Rounds of ten requests, with an upload, a new target and a refusal in each."""
    X, y = _table(1000, 4)

    def rounds(count: int) -> float:
        for step in range(count):
            with SplitSearch(X, y, server=server.url) as search, search.with_target(-y) as other:
                search.best(range(step % 900, 1000))
                search.best(where=[(0, "<", 0.5)])
                search.by_feature()
                search.curve(0)
                other.best()
                server.send("POST", "/tables/absent/best")
        return server.rss / 1e6

    before = rounds(50)
    after = rounds(n_requests // 10)
    return {"case": f"{n_requests:,} requests", "rss_before_mb": before, "rss_after_mb": after}
