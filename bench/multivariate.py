"""Many targets, on the CPU. The ecological tables need GPUTREE_REFERENCE."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from bench import peers, tables
from bench.timing import measure, versus
from gputree import RegressionTreeCV
from gputree.ecology import hellinger

# mvpart no longer builds on current R, so its CPU seconds for the same call are on record.
MVPART_SECONDS = {"doubs": 0.25, "mite": 0.40}


def run() -> Iterator[dict]:
    X, Y = tables.many_targets(200_000, 20, 32)
    peers.gputree(X, Y)
    ours, theirs = (measure(partial(f, X, Y)).seconds for f in (peers.gputree, peers.scikit_learn))
    yield versus("200,000 x 20, 32 targets, depth 10", ours, "scikit-learn", theirs, 15)
    if "GPUTREE_REFERENCE" not in os.environ:
        return
    folder = Path(os.environ["GPUTREE_REFERENCE"]) / "data"
    model = RegressionTreeCV(n_repeats=100, cp=0.01, min_samples_split=5, min_samples_leaf=2)
    for name, recorded in MVPART_SECONDS.items():
        X, Y = (pd.read_csv(folder / f"{name}_{part}.csv", index_col=0) for part in ("env", "spe"))
        times = []
        for _ in range(8):
            start = time.process_time()
            model.fit(X, hellinger(Y))
            times.append(time.process_time() - start)
        work = f"{name}, 100 x 10 folds, CPU time"
        yield versus(work, sorted(times)[len(times) // 2], "mvpart, on record", recorded, 1)
