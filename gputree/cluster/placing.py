"""Which worker reads each piece of a table."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from distributed import Client, Future, futures_of

from gputree.cluster.watching import wait_for
from gputree.partitions.dask_pieces import DaskPiece
from gputree.partitions.part import Piece


class Placed(NamedTuple):
    """On `worker`, the piece is `make(*inputs)`."""

    worker: str
    make: Callable[..., Piece]
    inputs: list[Future]


def place(client: Client, pieces: Sequence[Any], look: Callable[[], None]) -> list[Placed]:
    if isinstance(pieces[0], DaskPiece):
        return _where_they_are(client, pieces, look)
    return _evenly(client, pieces, look)


def _where_they_are(
    client: Client, pieces: Sequence[DaskPiece], look: Callable[[], None]
) -> list[Placed]:
    """A piece goes to a worker that holds its partition of X."""
    persisted = client.persist([value for piece in pieces for value in piece.inputs])
    futures = [futures_of(value)[0] for value in persisted]
    step = len(pieces[0].inputs)
    holders: list[Sequence[str]] = [()]
    while not all(holders):  # Dask computes again what a lost worker held
        wait_for(client, futures, (), look)
        who_has = client.who_has(futures[::step])
        holders = [who_has[future.key] for future in futures[::step]]
    load = {worker: 0 for workers in holders for worker in workers}
    placed = []
    for number, (piece, workers) in enumerate(zip(pieces, holders, strict=True)):
        worker = min(sorted(workers), key=load.__getitem__)
        load[worker] += 1
        placed.append(Placed(worker, piece.make_part, futures[number * step : (number + 1) * step]))
    return placed


def _evenly(client: Client, pieces: Sequence[Any], look: Callable[[], None]) -> list[Placed]:
    """Parquet is read by the workers themselves, each with about as many rows per thread."""
    wait_for(client, [client.submit(int, pure=False)], (), look)  # until there is a worker
    threads = client.nthreads()
    load = dict.fromkeys(sorted(threads), 0.0)
    placed = []
    for piece in pieces:
        worker = min(load, key=load.__getitem__)
        load[worker] += piece.run.n_rows / threads[worker]
        placed.append(Placed(worker, partial(_itself, piece), []))
    return placed


def _itself(piece: Piece) -> Piece:
    return piece
