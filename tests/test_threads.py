import os
import signal
import threading
import time

import numpy as np
import pytest

from gputree.cpu_fallback import threads


@pytest.mark.skipif(os.name == "nt", reason="needs pthread_kill")
def test_ctrl_c_stops_a_long_stage_and_waits_for_its_threads(monkeypatch):
    taken, running = [], []
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, False)  # as importing Polars does

    def drive(counter, n_items, step, spins, scratch, arguments):
        running.append(1)
        while counter[0] < n_items:
            counter[0] += 1
            taken.append(1)
            if len(taken) == 5:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.01)
        running.pop()

    monkeypatch.setattr(threads, "compiled", lambda *_: drive)
    with pytest.raises(KeyboardInterrupt):
        threads.run(None, 0, 2000, (), 0, 1, work=np.float64(1e12))
    assert len(taken) < 1000
    assert not running


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 8), (3, 3), (-1, 8), (-3, 6), (-20, 1)])
def test_n_jobs(n_jobs, expected, monkeypatch):
    monkeypatch.setattr(threads, "n_cores", lambda: 8)
    assert threads.thread_count(n_jobs) == expected
