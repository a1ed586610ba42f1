"""The CPU fit's time as threads are added."""

from collections.abc import Iterator
from functools import partial

from bench import tables
from bench.timing import measure, versus
from gputree import RegressionTree
from gputree.cpu_fallback.threads import n_cores


def run() -> Iterator[dict]:
    for n in (1_000_000, 5_000_000):
        X, y = tables.friedman(n, 50)
        seconds = {}
        for n_jobs in sorted({n_cores(), *(k for k in (1, 4, 8, 16) if k < n_cores())}):
            model = RegressionTree(max_depth=10, cp=0, backend="cpu", n_jobs=n_jobs)
            seconds[n_jobs] = measure(partial(model.fit, X, y)).seconds
            work, target = f"{n:,} x 50, {n_jobs} threads", 10 if n_jobs == 16 else None
            yield versus(work, seconds[n_jobs], "1 thread", seconds[1], target)
