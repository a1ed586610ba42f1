"""A whole process that imports gputree and fits once: with nothing compiled, and then again."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

FIT = "from bench import peers, tables; peers.gputree(*tables.friedman(200_000, 20), backend={!r})"


def run(backend: str = "cpu") -> Iterator[dict]:
    with tempfile.TemporaryDirectory() as cache:
        empty = os.environ | {"NUMBA_CACHE_DIR": cache, "CUPY_CACHE_DIR": cache}
        for name, limit in (("first process", 30), ("later process", None)):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", FIT.format(backend)], env=empty, check=True)
            seconds = time.perf_counter() - start
            yield {
                "work": name,
                "seconds": seconds,
                "limit": limit,
                "met": limit and seconds < limit,
            }
