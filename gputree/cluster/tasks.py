"""What the workers run."""

import socket
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import dask
import numpy as np
import psutil
from distributed import Worker, get_worker, secede

from gputree.backends import cuda_problem, open_backend
from gputree.cluster.peers import DaskPeers, expect_peers
from gputree.engine.memory import BYTES_PER_SLOT, BYTES_PER_SURVIVOR, in_bytes
from gputree.partitions.fitting import fit_labelled
from gputree.partitions.part import Piece
from gputree.partitions.room import memory_available
from gputree.partitions.stacking import stack_bytes, stack_of
from gputree.partitions.survey import Layout, Survey, survey_of
from gputree.search.prepared import Prepared

TRAFFIC_TOPIC = "gputree"
_PROGRESS_STEP = 0.01


@dataclass(frozen=True)
class Job:
    """What all workers are told. `name` is also the topic of the progress events."""

    name: str
    addresses: list[str]
    estimator: Any
    layout: Layout
    reports_progress: bool


@dataclass(frozen=True)
class Holding:
    """One worker's pieces: how to make each from its inputs, and where they lie in the table."""

    makers: list[Callable[..., Piece]]
    stretches: np.ndarray
    n_usable: int


def survey_task(make: Callable[..., Piece], inputs: list[Any], categorical: Any) -> Survey:
    expect_peers()
    return survey_of([make(*inputs)], categorical, lambda: None)


def fit_task(job: Job, holding: Holding, inputs: list[list[Any]]) -> Any:
    """Every worker gets the same model, and the first returns it."""
    # Giving the thread back lets two fits start on all workers, whichever each began with.
    secede()
    with DaskPeers(job.name, job.addresses) as peers:
        pieces = [make(*own) for make, own in zip(holding.makers, inputs, strict=True)]
        table, labels = _prepared(job, holding, pieces, peers)
        reporter = _Reporter(job, peers)
        model = fit_labelled(job.estimator, table, labels, reporter.report)
        reporter.finish()
    return None if peers.rank else model


def _prepared(
    job: Job, holding: Holding, pieces: list[Piece], peers: DaskPeers
) -> tuple[Prepared, dict[str, np.ndarray]]:
    worker, asked = get_worker(), job.estimator.placement()
    counts = int(holding.stretches[:, 1].sum()), holding.n_usable
    backend = asked.backend
    if backend == "auto":
        backend = "cpu" if any(peers.gather(cuda_problem())) else "cuda"
    needed = stack_bytes(job.layout, *counts)
    if backend != "cuda":
        needed += counts[0] * (len(job.layout.dtypes) + BYTES_PER_SLOT + BYTES_PER_SURVIVOR)
    limits = (asked.memory_limit, _share_of_host(peers), _room_in_worker(worker, needed))
    limit = min(limit for limit in limits if limit is not None)
    stack = stack_of(pieces, job.layout, counts, limit, peers.check)
    placement = replace(
        asked,
        backend=backend,
        n_jobs=asked.n_jobs or worker.state.nthreads,
        memory_limit=asked.memory_limit if backend == "cuda" else stack.memory_left,
    )
    opened = open_backend(stack.columns, stack.targets, placement, peers)
    return Prepared(job.layout.schema, opened, holding.stretches), stack.labels


def _share_of_host(peers: DaskPeers) -> int:
    """Workers on one machine all see the same free memory."""
    free, host = memory_available(None), socket.gethostname()
    return free // peers.gather(host).count(host)


def _room_in_worker(worker: Worker, needed: int) -> int | None:
    """A nanny restarts a worker near its limit, and counts mapped scratch files too."""
    limit = worker.memory_manager.memory_limit
    fatal_share = dask.config.get("distributed.worker.memory.terminate")
    if not (worker.nanny and limit and fatal_share):
        return None
    room = int(limit * fatal_share) - psutil.Process().memory_info().rss
    if needed > room:
        raise MemoryError(
            f"The fit needs {in_bytes(needed)} on worker {worker.address}, but Dask's memory limit "
            f"leaves it {in_bytes(max(room, 0))}. Add workers, or start them with "
            "--memory-limit 0 so that they can use scratch files."
        )
    return room


class _Reporter:
    """Logs progress for the client, and what this worker has sent by the start of each depth."""

    def __init__(self, job: Job, peers: DaskPeers) -> None:
        self._job, self._peers, self._told = job, peers, -1.0
        self._sent: list[int] = []

    def report(self, share: float) -> None:
        self._sent.append(self._peers.bytes_sent)
        wanted = self._job.reports_progress and not self._peers.rank
        if wanted and share >= self._told + _PROGRESS_STEP:
            get_worker().log_event(self._job.name, {"share": float(share)})
            self._told = share

    def finish(self) -> None:
        sent = np.diff([0, *self._sent, self._peers.bytes_sent]).tolist()
        event = {"fit": self._job.name, "bytes_sent": sent, "exchanges": self._peers.n_exchanges}
        get_worker().log_event(TRAFFIC_TOPIC, event)
