"""One tree of depth 10 on the CPU: the whole fit's time, its peak memory, and held-out error."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bench import peers, tables
from bench.timing import measure


def run() -> Iterator[dict]:
    peers.gputree(*tables.friedman(200_000, 5))
    for n, p, boosters, scikit_learn in ((100_000, 20, 3, None), (1_000_000, 50, 4, 100)):
        train, test = tables.friedman(n, p), tables.friedman(100_000, p, seed=1)
        yield from _contest(f"Friedman {n:,} x {p}", train, test, boosters, scikit_learn)
    for load in (tables.diamonds, tables.flights):
        frame, y = load()
        X = frame.select_dtypes("number").to_numpy(np.float32)
        held = np.arange(len(y)) % 5 == 0
        name = f"{load.__name__} {(~held).sum():,} x {X.shape[1]}"
        yield from _contest(name, (X[~held], y[~held]), (X[held], y[held]), None, None)


def _contest(
    name: str, train: Any, test: Any, boosters: float | None, scikit_learn: float | None
) -> Iterator[dict]:
    """The last two arguments are how many times faster than those gputree should be."""
    entrants = {"gputree": peers.gputree, **peers.BOOSTERS, "scikit-learn": peers.scikit_learn}
    targets = dict.fromkeys(peers.BOOSTERS, boosters) | {"scikit-learn": scikit_learn}
    ours = None
    for library, fit in entrants.items():
        seconds, peak, predict = measure(partial(fit, *train))
        ours, target = ours or seconds, targets.get(library)
        yield {
            "table": name,
            "library": library,
            "seconds": seconds,
            "memory_over_input": peak / train[0].nbytes,
            "test_rmse": np.sqrt(np.mean((predict(test[0]) - test[1]) ** 2)),
            "speedup": seconds / ours,
            "target": target,
            "met": target and seconds / ours >= target,
        }
