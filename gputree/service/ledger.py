"""The account of resident memory."""

from itertools import count
from threading import Lock
from weakref import finalize


class Ledger:
    """A charge lasts as long as its object, so a deleted table counts until its fits end."""

    def __init__(self, limit: int) -> None:
        self._limit, self._lock = limit, Lock()
        self._charges: dict[int, int] = {}
        self._numbers = count()

    @property
    def used(self) -> int:
        return sum(self._charges.copy().values())

    def charge(self, owner: object, n_bytes: int, what: str) -> None:
        with self._lock:
            free = self._limit - self.used
            if n_bytes > free:
                raise MemoryError(
                    f"{what} needs {n_bytes:,} bytes, but the server has {free:,} left of its "
                    f"{self._limit:,} (--max-memory). Delete a table or a job first."
                )
            number = next(self._numbers)
            self._charges[number] = n_bytes
        # A finalizer can run in the middle of anything, so it takes no lock.
        finalize(owner, self._charges.pop, number)
