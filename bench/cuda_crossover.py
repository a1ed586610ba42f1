"""From what size a table on the host is fitted faster on the GPU, and what "auto" picks."""

from collections.abc import Iterator
from functools import partial

from bench import peers, tables
from bench.timing import measure


def run() -> Iterator[dict]:
    for n in (1000, 10_000, 30_000, 100_000, 300_000, 1_000_000, 3_000_000):
        fit = partial(peers.gputree, *tables.friedman(n, 20))
        times = {
            name: measure(partial(fit, backend=name)).seconds for name in ("cpu", "cuda", "auto")
        }
        yield {"cells": 20 * n, **times, "met": times["auto"] <= 1.2 * min(times.values())}
