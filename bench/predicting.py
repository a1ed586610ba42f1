"""Prediction with a tree of depth 10, on the CPU."""

from collections.abc import Iterator
from typing import Any

from bench import peers, tables
from bench.timing import measure, versus


def run() -> Iterator[dict]:
    X, y = tables.friedman(10_000_000, 20)
    predictors = [fit(X[:200_000], y[:200_000]) for fit in (peers.gputree, peers.scikit_learn)]
    for name, rows, calls, target in (("10M x 20", X, 1, 3), ("one row", X[:1], 1000, 1)):
        ours, theirs = (_seconds(predict, rows, calls) for predict in predictors)
        yield versus(name, ours, "scikit-learn", theirs, target)


def _seconds(predict: peers.Predict, rows: Any, calls: int) -> float:
    return measure(lambda: [predict(rows) for _ in range(calls)]).seconds / calls
