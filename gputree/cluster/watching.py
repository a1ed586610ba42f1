"""Waiting for tasks, with an error in place of every wait that would never end."""

import asyncio
import time
from collections.abc import Callable, Collection
from concurrent.futures import wait
from typing import Any

from distributed import Client, Future

from gputree.cluster.peers import PeerLostError

_POLL_SECONDS = 0.005
_CENSUS_SECONDS = 0.25
# A worker that lost a peer reports it before the peer's own error or death is known.
_CAUSE_SECONDS = 5.0
# How long the cluster may have no workers, or a needed worker may refuse all tasks.
STALL_SECONDS = 30.0


def wait_for(
    client: Client, futures: list[Future], workers: Collection[str], look: Callable[[], None]
) -> None:
    """Until all have finished. They need these `workers`. `look` is called now and then."""
    pending, lost = futures, None
    last_census = last_healthy = lost_at = time.monotonic()
    while pending:
        now, statuses = time.monotonic(), [future.status for future in pending]
        if client.status != "running" or "cancelled" in statuses:
            _check_workers(client, workers)
            raise RuntimeError("The fit was cancelled, or rows that it needs left the cluster.")
        for future, status in zip(pending, statuses, strict=True):
            if status == "error":
                if not isinstance(error := future.exception(), PeerLostError):
                    raise error.with_traceback(future.traceback())
                lost, lost_at = (lost, lost_at) if lost else (error, now)
        pending = [
            f for f, s in zip(pending, statuses, strict=True) if s not in ("finished", "error")
        ]
        if lost and (not pending or now > lost_at + _CAUSE_SECONDS):
            _check_workers(client, workers)
            raise RuntimeError(f"{lost} No tree was made; fit again.")
        if now > last_census + _CENSUS_SECONDS:
            look()
            last_census, stall = now, _check_workers(client, workers)
            if not stall:
                last_healthy = now
            elif now > last_healthy + STALL_SECONDS:
                raise RuntimeError(f"The fit has waited {STALL_SECONDS:g} s, but {stall}.")
        if pending:
            time.sleep(_POLL_SECONDS)


def results_of(client: Client, futures: list[Future], workers: Collection[str]) -> list[Any]:
    """`Client.gather` alone would wait for ever for a result that was lost with its worker."""

    async def gather() -> list[Any]:
        return await client.gather(futures, asynchronous=True)

    loop: Any = client.loop
    fetch = asyncio.run_coroutine_threadsafe(gather(), loop.asyncio_loop)
    try:
        while wait([fetch], _CENSUS_SECONDS).not_done:
            _check_workers(client, workers)
        return fetch.result()
    finally:
        fetch.cancel()


def _check_workers(client: Client, needed: Collection[str]) -> str | None:
    """Raises if a needed worker is gone. Returns what holds the fit up, if anything does."""
    if client.status != "running":
        raise RuntimeError("The fit was cancelled: its Dask client closed or lost the scheduler.")
    workers = client.scheduler_info(n_workers=-1)["workers"]
    for address in needed:
        if address not in workers:
            raise RuntimeError(
                f"Worker {address} left the cluster during the fit, so no tree was made. Fit "
                "again. If the worker ran out of memory, use more workers or larger ones."
            )
    for address in needed or workers:
        counts = workers[address]["metrics"].get("task_counts", {})
        working = counts.get("executing") or counts.get("long-running")
        if workers[address]["status"] == "paused" and not working:
            return f"worker {address} is paused for lack of memory"
    return None if workers else "the cluster has no workers"
