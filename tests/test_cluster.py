"""Fits on a cluster of worker processes."""

import logging
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster, futures_of, wait
from sklearn.model_selection import KFold

from gputree import ModelTree, RegressionTree, RegressionTreeCV, load
from gputree.cli import main
from gputree.cluster import peers, watching
from tests.partitioned import (
    FEATURES,
    N_ROWS,
    OPTIONS,
    assert_same_model,
    awkward_frame,
    slices,
    write_folder,
)

N_WORKERS = 3


def local_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit="2GB",
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module")
def cluster():
    # Dask itself may move a partition to balance its load, which would hide whether a fit does.
    still = dask.config.set({"distributed.scheduler.work-stealing": False})
    with still, local_cluster(N_WORKERS) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(N_WORKERS)
        yield client
    with Client(cluster) as inspector:
        deadline = time.monotonic() + 20
        while any(inspector.run(leftovers).values()):
            assert time.monotonic() < deadline, inspector.run(leftovers)
            time.sleep(0.05)


def leftovers(dask_worker):
    return [*peers._FITS, *dask_worker.state.tasks]


@pytest.fixture(scope="module")
def frame():
    return awkward_frame()


def spread(client, parts, owners=None):
    """A data frame whose partitions lie on the workers in turn, or with these owners."""
    workers = sorted(client.nthreads())
    futures = [
        client.scatter([part], workers=workers[owner % len(workers)], hash=False)[0]
        for part, owner in zip(parts, owners or range(len(parts)), strict=True)
    ]
    return dd.from_delayed(futures, parts[0][:0], verify_meta=False)


@pytest.fixture
def arrays(client):
    rng = np.random.default_rng(0)
    X = rng.random((60_000, 12), np.float32)
    y = X[:, 0] + rng.normal(size=len(X))
    workers = sorted(client.nthreads())
    blocks = [
        da.from_delayed(client.scatter(rows, workers=worker, hash=False), rows.shape, rows.dtype)
        for rows, worker in zip(np.split(X, N_WORKERS), workers, strict=True)
    ]
    return da.concatenate(blocks), X, y


def endless():
    """Far more work than any test waits for."""
    return RegressionTreeCV(n_repeats=10_000, max_depth=3)


def once_under_way(client, action):
    """A progress function that acts once, when every worker is fitting."""
    done = []

    def progress(_):
        if not done and all(client.run(lambda: bool(peers._FITS)).values()):
            done.append(action())

    return progress


@pytest.mark.parametrize(
    ("bounds", "owners"),
    [
        (None, None),
        (None, [0, 1, 1, 1, 2, 0, 1]),  # one worker has only empty partitions, one no usable row
        ([0, N_ROWS], None),
        (range(0, N_ROWS + 1, 150), None),
    ],
)
def test_any_partitioning_gives_the_resident_tree(client, frame, bounds, owners):
    table = spread(client, slices(frame, bounds) if bounds else slices(frame), owners)
    model = RegressionTree(**OPTIONS).fit(table[FEATURES], table["y"], table["w"])
    assert_same_model(model, RegressionTree(**OPTIONS).fit(frame[FEATURES], frame["y"], frame["w"]))
    assert model.backend_ == "cpu"
    np.testing.assert_array_equal(model.predict(table).compute(), model.predict(frame))


def test_many_targets_with_surrogates_and_a_memory_limit(client, frame):
    table = spread(client, slices(frame[[*FEATURES, "y", "z"]]))
    model = RegressionTree(**OPTIONS, missing="surrogate", memory_limit=250_000)
    expected = RegressionTree(**OPTIONS, missing="surrogate").fit(
        frame[FEATURES], frame[["y", "z"]]
    )
    assert_same_model(model.fit(table, ["y", "z"]), expected)
    predicted = model.predict(table).compute()
    assert list(predicted) == ["y", "z"]
    np.testing.assert_array_equal(predicted, expected.predict(frame))


@pytest.mark.parametrize("folds", ["random", "groups", "labels", "splitter", "pairs"])
def test_cross_validation_uses_the_resident_folds(client, frame, folds):
    def fitted(table):
        splitter = KFold(3, shuffle=True, random_state=0)
        cv = {"labels": table["fold"], "splitter": splitter, "pairs": splitter.split(frame)}
        model = RegressionTreeCV(cv=cv.get(folds, 3), max_depth=4)
        groups = table["site"] if folds == "groups" else None
        return model.fit(table[FEATURES], table["y"], table["w"], groups)

    assert_same_model(fitted(spread(client, slices(frame))), fitted(frame))


def test_rows_stay_on_their_workers(client, arrays):
    lazy, X, y = arrays
    held = client.who_has(futures_of(lazy))
    shares = []

    def progress(share):
        shares.append(share)
        assert client.who_has(futures_of(lazy)) == held

    model = RegressionTree(max_depth=5).fit(lazy, y, progress=progress)
    assert_same_model(model, RegressionTree(max_depth=5).fit(X, y))
    assert shares == sorted(shares)
    assert shares[-1] == 1
    np.testing.assert_array_equal(model.apply(lazy).compute(), model.apply(X))
    events = [event for _, event in client.get_events("gputree")][-N_WORKERS:]
    assert len({event["worker"] for event in events}) == N_WORKERS
    assert all(len(event["bytes_sent"]) == 1 + 5 for event in events)


def test_a_persisted_frame_is_not_copied_between_workers(client, frame):
    table = spread(client, slices(frame, range(0, N_ROWS + 1, 300)), [0] * 8 + [1, 2]).persist()
    wait(table)

    def last_transfer(dask_worker):
        return dask_worker.transfer_incoming_log and dask_worker.transfer_incoming_log[-1]["stop"]

    before = client.run(last_transfer)
    RegressionTree(max_depth=2).fit(table[FEATURES], table["y"])
    RegressionTree(max_depth=2).fit(table, "y")
    assert client.run(last_transfer) == before


def test_two_fits_at_once_both_finish(client, arrays):
    lazy, X, y = arrays
    with ThreadPoolExecutor(2) as pool:
        fits = {d: pool.submit(RegressionTree(max_depth=d).fit, lazy, y) for d in (3, 4)}
        for depth, fit in fits.items():
            assert_same_model(fit.result(60), RegressionTree(max_depth=depth).fit(X, y))


def test_a_bad_row_is_named_by_its_partition(client, frame):
    bad = frame.assign(w=np.where(frame.index == 1500, -1, 1))
    with pytest.raises(ValueError, match="In partition 6: sample_weight is -1 at row index 100"):
        RegressionTree().fit(spread(client, slices(bad)), "y", "w")


def test_an_error_on_one_worker_is_raised_as_itself(client, arrays):
    def set_limit(dask_worker, limit):
        dask_worker.memory_manager.memory_limit = limit
        dask_worker.memory_manager.memory_pause_fraction = False

    last = max(client.nthreads())
    client.run(set_limit, limit=10**6, workers=[last])
    try:
        with pytest.raises(MemoryError, match=f"needs .* on worker {last}, but Dask's memory"):
            RegressionTree().fit(arrays[0], arrays[2])
    finally:
        client.run(set_limit, limit=2 * 10**9, workers=[last])


def test_ctrl_c_frees_the_workers(client, arrays):
    interrupt = once_under_way(client, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        endless().fit(arrays[0], arrays[2], progress=interrupt)
    assert RegressionTree(max_depth=1).fit(arrays[0], arrays[2]).get_n_leaves() == 2


def test_closing_the_client_ends_the_fit(client, arrays):
    close = once_under_way(client, threading.Thread(target=client.close).start)
    with pytest.raises(RuntimeError, match="The fit was cancelled"):
        endless().fit(arrays[0], arrays[2], progress=close)


def test_only_regression_trees_run_on_a_cluster(client, arrays):
    with pytest.raises(ValueError, match="ModelTree cannot be fitted on a cluster"):
        ModelTree().fit(arrays[0], arrays[2])
    with pytest.raises(ValueError, match="backend='reference' cannot run on a cluster"):
        RegressionTree(backend="reference").fit(arrays[0], arrays[2])


def test_the_command_line_fits_on_a_scheduler(client, frame, tmp_path, capsys):
    folder = write_folder(frame[[*FEATURES, "y", "w", "site"]], tmp_path / "table")
    command = f"fit {folder} -t y --weights w --groups site --cv 3 --max-depth 3 --out".split()
    scheduler = ["--scheduler", client.scheduler.address]
    before = len(client.get_events("gputree"))
    assert main([*command, str(tmp_path / "there"), *scheduler]) == 0
    assert main([*command, str(tmp_path / "here")]) == 0
    assert_same_model(load(tmp_path / "there"), load(tmp_path / "here"))
    assert len(client.get_events("gputree")) == before + N_WORKERS
    assert main([*command, str(tmp_path / "held"), *scheduler, "--holdout", "0.2"]) == 1
    assert "--holdout needs the whole table in memory" in capsys.readouterr().err


def test_a_cluster_without_workers_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(watching, "STALL_SECONDS", 0.3)
    with local_cluster(0) as empty, Client(empty), pytest.raises(RuntimeError, match="no workers"):
        RegressionTree().fit(da.ones((30, 2)), da.ones(30))


def test_a_killed_worker_gives_a_clear_error_and_the_next_fit_the_same_tree(client, arrays):
    _, X, y = arrays
    lazy = da.from_array(X, (5000, -1))
    address, pid = min(client.run(os.getpid).items())
    kill = once_under_way(client, lambda: os.kill(pid, signal.SIGKILL))
    with pytest.raises(RuntimeError, match=f"Worker {address} left the cluster during the fit"):
        endless().fit(arrays[0], y, progress=kill)
    expected = RegressionTree(max_depth=3).fit(X, y)
    assert_same_model(RegressionTree(max_depth=3).fit(lazy, y), expected)
