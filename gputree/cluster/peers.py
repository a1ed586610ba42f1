"""Peers that talk over Dask's own connections between workers.

Each pair of peers shares one connection, which the lower rank opens to the other's usual port.
It carries messages in order, and closes when either side ends for any reason. So a peer that
waits for a message gets it, or learns that it will never come.
"""

import asyncio
import time
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Self

from distributed import get_worker
from distributed.comm import Comm, connect
from distributed.core import Status

from gputree.cluster.packets import Packet, packed, unpacked
from gputree.core.peers import Peers

_OPERATION = "gputree_join"
_LOOK_UP_SECONDS = 0.1  # between looks at whether the fit is still wanted
_RETRY_SECONDS = 0.005

# By fit and worker, since workers may share a process.
_FITS: dict[tuple[str, str], "DaskPeers"] = {}


class PeerLostError(RuntimeError):
    """The fit ended here because it ended on another worker."""


def expect_peers() -> None:
    """Let this worker answer peers. All must do so before any of them starts a fit."""
    worker = get_worker()
    worker.handlers.setdefault(_OPERATION, _handler(worker.address))


class DaskPeers(Peers):
    """For one task on each of the workers at `addresses`. Entering waits for all of them."""

    def __init__(self, fit: str, addresses: list[str]) -> None:
        self._worker: Any = get_worker()
        self._fit, self._addresses, self._task = fit, addresses, self._worker.get_current_task()
        self.rank, self.size = addresses.index(self._worker.address), len(addresses)
        self.bytes_sent = self.n_exchanges = 0
        self._others = [rank for rank in range(self.size) if rank != self.rank]
        self._mailboxes: list[SimpleQueue] = [SimpleQueue() for _ in addresses]
        self._connections: dict[int, Comm] = {}
        self._calls: list[Future] = []

    def __enter__(self) -> Self:
        _FITS[self._fit, self._worker.address] = self
        try:
            self._calls = [self._start(self._call(r)) for r in self._others if r > self.rank]
            for rank in self._others:
                self._receive(rank)
        except BaseException:
            self.__exit__(BaseException)
            raise
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        del _FITS[self._fit, self._worker.address]
        self._start(self._hang_up(gently=failure is None))

    def exchange(self, messages: list[Any]) -> list[Any]:
        self.check()
        distinct = {id(messages[rank]): messages[rank] for rank in self._others}
        packets = {key: packed(message) for key, message in distinct.items()}
        outgoing = {rank: packets[id(messages[rank])] for rank in self._others}
        sending = self._start(self._send(outgoing))
        self.bytes_sent += sum(packet.n_bytes for packet in outgoing.values())
        self.n_exchanges += 1
        received = list(messages)
        for rank in self._others:
            received[rank] = unpacked(self._receive(rank))
        while wait([sending], _LOOK_UP_SECONDS).not_done:  # or the next could overtake it
            self.check()
        sending.result()
        return received

    def check(self) -> None:
        """Dask cannot stop a running task, but marks it when its client cancels it or is gone."""
        task = self._worker.state.tasks.get(self._task)
        wanted = task is not None and task.state in ("executing", "long-running")
        if not wanted or self._worker.status not in (Status.running, Status.paused):
            raise PeerLostError(f"The fit was stopped on worker {self._worker.address}.")

    async def listen(self, rank: int, connection: Comm) -> None:
        """Tell the fit that a peer is there, then pass on its messages until it is gone."""
        if self._connections.setdefault(rank, connection) is connection:
            self._mailboxes[rank].put({})
            try:
                with suppress(OSError):
                    while True:
                        self._mailboxes[rank].put(await connection.read())
            finally:
                self._mailboxes[rank].put(None)
        connection.abort()

    def _receive(self, rank: int) -> dict[str, Any]:
        while True:
            with suppress(Empty):
                if (content := self._mailboxes[rank].get(timeout=_LOOK_UP_SECONDS)) is None:
                    raise self._lost(rank)
                return content
            self.check()

    def _lost(self, rank: int) -> PeerLostError:
        return PeerLostError(
            f"Worker {self._worker.address} lost its connection to worker {self._addresses[rank]}."
        )

    def _start(self, work: Coroutine) -> Future:
        return asyncio.run_coroutine_threadsafe(work, self._worker.loop.asyncio_loop)

    async def _call(self, rank: int) -> None:
        """Ask until the peer's task has started."""
        connection, start = None, time.monotonic()
        try:
            connection = await connect(self._addresses[rank], **self._worker.connection_args)
            while True:
                await connection.write({"op": _OPERATION, "fit": self._fit, "rank": self.rank})
                if (joined := await connection.read()) is not False:
                    break
                await asyncio.sleep(min(_RETRY_SECONDS + (time.monotonic() - start) / 10, 1.0))
            if joined is True:
                await self.listen(rank, connection)
        finally:
            self._mailboxes[rank].put(None)
            if connection is not None:
                connection.abort()

    async def _send(self, packets: dict[int, Packet]) -> None:
        for rank, packet in packets.items():
            try:
                await self._connections[rank].write(packet.content, on_error="raise")
            except OSError:
                raise self._lost(rank) from None

    async def _hang_up(self, gently: bool) -> None:
        """Closing gently delivers what is still on its way."""
        for connection in list(self._connections.values()):
            if gently:
                with suppress(OSError):
                    await connection.close()
            connection.abort()
        for call in self._calls:
            call.cancel()


def _handler(address: str) -> Any:
    async def join(comm: Comm, fit: str, rank: int) -> Any:
        if (peers := _FITS.get((fit, address))) is None:
            return False
        await comm.write(True)
        await peers.listen(rank, comm)
        return Status.dont_reply

    return join
