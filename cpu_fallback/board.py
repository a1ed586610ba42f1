"""How threads share out a stage's items. All of this is compiled.

Waking a Python thread takes longer than many stages do, so between stages helpers poll a *board*
of int64. The thread that owns it posts a job with some seats, and works on it too.
"""

from typing import Any

import numpy as np

from gputree.core.primitives import Worker
from gputree.cpu_fallback.calls import atomic_add, atomic_read, atomic_swap, call_at, packaged

STAGE: Any = None

# Words that change often are a cache line or more apart. YIELD holds the address of the system's
# call that lets another thread have the core.
SEATS, FUNCTION, JOB, YIELD, TAKEN, FINISHED, LEFT = 0, 1, 2, 3, 16, 32, 48
BOARD_WORDS = 64

# A helper goes back to sleep after PATIENCE polls, about a millisecond. It yields only now and
# then, since on a busy machine each time costs it a whole turn.
PATIENCE, POLLS_PER_YIELD = 200_000, 4096


def drive(
    board: np.ndarray, n_items: int, step: int, room: np.ndarray, scratch: int, arguments: tuple
) -> None:
    """Run the items from `board[TAKEN]` on. `room` has a row of memory for each thread."""
    function, job = packaged(take_items, (board, n_items, step, room, scratch, arguments))
    seats = len(room) - 1
    if seats:
        board[FUNCTION], board[JOB], board[FINISHED] = function, job, 0
        atomic_swap(board, SEATS, seats)
    call_at(function, job, 0)
    if seats:
        seats -= max(atomic_swap(board, SEATS, 0), 0)
        while atomic_read(board, FINISHED) < seats:
            call_at(board[YIELD], 0, 0)


def take_items(job: tuple, seat: int) -> None:
    board, n_items, step, room, scratch, arguments = job
    worker = Worker(0, 1, room[seat][:scratch], room[seat][scratch:])
    start = atomic_add(board, TAKEN, step)
    while start < n_items:
        for item in range(start, min(start + step, n_items)):
            STAGE(item, worker, *arguments)
        start = atomic_add(board, TAKEN, step)


def help_out(board: np.ndarray, idle: np.ndarray) -> None:
    """Take a seat at each job that is posted, until none has been for a while.

    `idle[0]` counts polls from 0. Adding atomically is a pause that every processor has.
    """
    while atomic_add(idle, 0, 1) < PATIENCE:
        seat = atomic_add(board, SEATS, -1) if atomic_read(board, SEATS) > 0 else 0
        if seat > 0:
            call_at(board[FUNCTION], board[JOB], seat)
            atomic_add(board, FINISHED, 1)
            idle[0] = 0
        elif idle[0] % POLLS_PER_YIELD == 0:
            call_at(board[YIELD], 0, 0)
    atomic_add(board, LEFT, 1)
