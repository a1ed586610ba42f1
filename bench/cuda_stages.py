"""Where a GPU fit's time goes: each stage, waited for, and the rest, which is Python and copies."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import cupy

from bench import peers, tables
from gputree.kernels.cupy_runtime import CupyRuntime


def run() -> Iterator[dict]:
    for n in (10**6, 10**7):
        yield from _stages(n)


def _stages(n: int) -> Iterator[dict]:
    X, y = tables.friedman(n, 100, cupy)
    peers.gputree(X, y, backend="cuda")
    seconds: dict[str, float] = {}
    launches: Counter[str] = Counter()
    launch, wait = CupyRuntime.launch, cupy.cuda.Device().synchronize

    def timed(runtime: CupyRuntime, kernel: Any, *rest: Any) -> None:
        wait()
        name, start = kernel.stage.name, time.perf_counter()
        launch(runtime, kernel, *rest)
        wait()
        seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - start
        launches[name] += 1

    start = time.perf_counter()
    with patch.object(CupyRuntime, "launch", timed):
        peers.gputree(X, y, backend="cuda")
    seconds["the rest"] = time.perf_counter() - start - sum(seconds.values())
    for name, spent in sorted(seconds.items(), key=lambda entry: -entry[1]):
        yield {"rows": n, "stage": name, "seconds": spent, "launches": launches[name]}
