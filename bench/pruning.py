"""Cross-validation, surrogates and the cp table, on the CPU."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bench import peers, tables
from bench.timing import measure, versus
from gputree import RegressionTree, RegressionTreeCV
from gputree.backends import Placement
from gputree.core.protocol import SplitRules
from gputree.growing.grower import Growth, grow
from gputree.growing.pruning import cp_table, prune
from gputree.search.prepared import prepare


def run() -> Iterator[dict]:
    X, y = tables.flights()
    RegressionTreeCV(missing="surrogate", cv=2).fit(X, y)
    for name, control, options in (
        ("no surrogates", "maxcompete=0, maxsurrogate=0", {}),
        (
            "surrogates and competitors",
            "maxcompete=4",
            {"missing": "surrogate", "n_competitors": 4},
        ),
    ):
        ours = _seconds(RegressionTreeCV().set_params(**options), X, y)
        if rpart := peers.rpart_seconds(X, y, f"cp=1e-4, xval=10, {control}"):
            yield versus(f"flights, 10 folds, {name}", ours, "rpart", rpart, 10)

    for name, table in (("flights", (X, y)), ("1M x 50", tables.friedman(1_000_000, 50))):
        one = _seconds(RegressionTree(cp=1e-4), *table)
        folds = _seconds(RegressionTreeCV(cp=1e-4), *table)
        yield versus(f"{name}, 10 folds", folds, "7 single fits", 7 * one, 1)
        surrogates = _seconds(RegressionTree(cp=1e-4, missing="surrogate"), *table)
        yield versus(f"{name}, surrogates", surrogates, "3 fits without", 3 * one, 1)

    X, y = tables.friedman(70, 5)
    ours = _seconds(RegressionTreeCV(n_repeats=100, cp=0.01), X, y)
    control = "cp=0.01, xval=10, maxcompete=0, maxsurrogate=0"
    if rpart := peers.rpart_seconds(pd.DataFrame(X), y, control, times=100):
        yield versus("70 rows, 100 x 10 folds", ours, "rpart", 100 * rpart, 1)

    backend = prepare(*tables.friedman(1_000_000, 5), None, None, Placement("cpu")).backend
    grown = measure(lambda: grow(backend, [None], Growth(SplitRules(min_leaf=1), min_split=2)))
    listed = measure(lambda: cp_table(prune(grown.result, 0.0), 0.0))
    name = f"cp table of {grown.result.n_leaves:,} leaves"
    yield versus(name, listed.seconds, "growing them", grown.seconds, 1)


def _seconds(estimator: Any, X: Any, y: Any) -> float:
    return measure(lambda: estimator.set_params(backend="cpu").fit(X, y)).seconds
