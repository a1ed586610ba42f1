"""Peers as threads of this process, each with a share of one table."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.base import clone

from gputree.backends import Placement, open_backend
from gputree.core.inputs import Columns, Targets
from gputree.core.peers import Peers
from gputree.core.ranges import expand
from gputree.search.prepared import Prepared, prepare


class ThreadPeer(Peers):
    def __init__(self, rank, boxes, barrier):
        self.rank, self.size, self.boxes, self.barrier = rank, len(boxes), boxes, barrier

    def exchange(self, messages):
        self.boxes[self.rank] = copy.deepcopy(messages)
        self.barrier.wait()
        received = [box[self.rank] for box in self.boxes]
        self.barrier.wait()
        return received


def fit_on_peers(estimator, X, y, w, seed, n_peers=3, groups=None):
    """Each peer's model, when random stretches of rows are dealt out to them."""
    whole, rng = prepare(X, y, w, None, Placement("reference")), np.random.default_rng(seed)
    columns, targets = whole.backend.columns, whole.backend.targets
    edges = np.r_[0, np.sort(rng.choice(np.arange(1, len(y)), 2 * n_peers, replace=False)), len(y)]
    stretches = rng.permutation(np.column_stack([edges[:-1], np.diff(edges)]))
    boxes, barrier = [None] * n_peers, threading.Barrier(n_peers, timeout=300)

    def fit(rank):
        own = stretches[rank::n_peers]
        rows = expand(*own.T)
        usable = np.flatnonzero(np.isin(rows, targets.usable_among(rows))).astype(np.int32)
        try:
            backend = open_backend(
                Columns(tuple(b[rows] for b in columns.blocks), columns.n_levels, columns.ordered),
                Targets(targets.values[rows], None if w is None else targets.weights[rows], usable),
                Placement(estimator.backend, 1, estimator.memory_limit),
                ThreadPeer(rank, boxes, barrier),
            )
            extra = {} if groups is None else {"groups": groups[rows]}
            return clone(estimator).fit_prepared(
                Prepared(whole.schema, backend, own), None, **extra
            )
        except threading.BrokenBarrierError:
            return None
        except BaseException:
            barrier.abort()
            raise

    with ThreadPoolExecutor(n_peers) as threads:
        return list(threads.map(fit, range(n_peers)))
