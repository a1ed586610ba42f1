"""The CPU fit on tables of other shapes and kinds."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bench import peers, tables
from bench.timing import measure, versus
from gputree import RegressionTree


def run() -> Iterator[dict]:
    peers.gputree(*tables.friedman(200_000, 5))
    yield _beside_boosters("tall, 10M x 8", *tables.friedman(10_000_000, 8))
    yield _beside_boosters("wide, 30,000 x 2,000", *tables.friedman(30_000, 2000))
    for name, make in tables.reshaped(500_000, 30).items():
        yield _beside_boosters(f"{name}, 500,000 x 30", *make())
    X, y = tables.friedman(500_000, 10)
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 10_000, len(y))
    frame = pd.DataFrame(X).rename(columns=str).assign(label=pd.Categorical(codes))
    yield _beside_boosters(
        "10,000 levels, 500,000 x 11", frame, y + 2 * rng.normal(size=10_000)[codes]
    )

    X, y = tables.friedman(1_000_000, 50)
    yield _beside_scikit_learn("full depth, 1M x 50", X, y, None, 15)
    X, y = X[:200_000, :20].copy(), tables.noise(200_000)
    yield _beside_scikit_learn("pure noise, depth 10, 200,000 x 20", X, y, 10, 10)
    ours = measure(lambda: RegressionTree(backend="cpu").fit(X, y)).seconds
    theirs = measure(lambda: peers.scikit_learn(X, y, None)).seconds
    yield versus("pure noise, defaults, 200,000 x 20", ours, "scikit-learn, full depth", theirs, 10)

    X, y = tables.friedman(1000, 10)
    yield _beside_scikit_learn("1,000 x 10", X, y, 10, 1)
    ours = measure(lambda: RegressionTree(backend="cpu").fit(X, y)).seconds
    if rpart := peers.rpart_seconds(pd.DataFrame(X), y, "xval=0", times=100):
        yield versus("1,000 x 10, defaults", ours, "rpart", rpart, 1)


def _beside_boosters(name: str, X: Any, y: Any) -> dict:
    ours = measure(partial(peers.gputree, X, y)).seconds
    times = {peer: measure(partial(fit, X, y)).seconds for peer, fit in peers.BOOSTERS.items()}
    fastest = min(times, key=times.__getitem__)
    return versus(name, ours, fastest, times[fastest], 3)


def _beside_scikit_learn(name: str, X: Any, y: Any, depth: int | None, target: float) -> dict:
    ours, theirs = (measure(partial(f, X, y, depth)) for f in (peers.gputree, peers.scikit_learn))
    return versus(name, ours.seconds, "scikit-learn", theirs.seconds, target)
