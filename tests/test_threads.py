import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed

from gputree import RegressionTree
from gputree.core.compiling import stage
from gputree.cpu_fallback import threads
from gputree.cpu_fallback.calls import atomic_add
from gputree.cpu_fallback.device import CpuDevice
from tests.random_tables import assert_identical_trees


@stage("visits")
def visit(item, worker, steps, visits):
    """Count the visit, unless another thread writes to this one's memory meanwhile."""
    worker.scratch[0] = worker.common[0] = item
    for _ in range(steps):
        atomic_add(worker.scratch, 1, 1)
    atomic_add(visits, item, worker.scratch[0] == worker.common[0] == item)


def launch(n_jobs, steps, visits, work):
    CpuDevice(n_jobs).launch(visit, len(visits), steps, visits, work=work, scratch=2, common=1)


def test_each_item_runs_once_whoever_is_awake():
    rng = np.random.default_rng(0)
    for round in range(3000):
        visits = np.zeros(rng.integers(1, 200), np.int64)
        launch(int(rng.integers(1, 6)), int(rng.integers(100)), visits, 10.0 ** rng.integers(3, 8))
        assert (visits == 1).all()
        if round % 500 == 0:
            time.sleep(0.02)


def test_helpers_go_back_to_sleep():
    launch(4, 1000, np.zeros(100, np.int64), 1e7)
    crew, deadline = threads._crews().own, time.monotonic() + 30
    while crew.n_awake and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not crew.n_awake


@pytest.mark.skipif(os.name == "nt", reason="needs pthread_kill")
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_ctrl_c_stops_a_long_stage_and_waits_for_its_threads(n_jobs):
    signal.siginterrupt(signal.SIGINT, False)  # as importing Polars does
    visits = np.zeros(100_000, np.int64)

    def interrupt():
        while not visits.any():
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        launch(n_jobs, 200_000, visits, 1e12)
    done = visits.sum()
    time.sleep(0.05)
    assert visits.sum() == done < len(visits) / 2


def fit(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((30_000, 8))
    return RegressionTree(max_depth=6, n_jobs=3).fit(X, X[:, 0] + rng.normal(size=len(X))).tree_


def in_threads(seeds):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(fit, seeds))


def under_joblib(seeds):
    return Parallel(2)(delayed(fit)(seed) for seed in seeds)


def after_a_fork(seeds):
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs fork")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map(fit, seeds)


@pytest.mark.parametrize("many", [in_threads, under_joblib, after_a_fork])
def test_fits_side_by_side_give_the_same_trees(many):
    expected = [fit(seed) for seed in range(8)]
    for tree, alone in zip(many(range(8)), expected, strict=True):
        assert_identical_trees(tree, alone)


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 8), (3, 3), (-1, 8), (-3, 6), (-20, 1)])
def test_n_jobs(n_jobs, expected, monkeypatch):
    monkeypatch.setattr(threads, "n_cores", lambda: 8)
    assert threads.thread_count(n_jobs) == expected
