"""The processes that fit one tree together, each on its own rows."""

from typing import Any

import numpy as np

# From this size, each peer combines one slice of an array, so traffic does not grow with peers.
SLICED_BYTES = 1 << 16


class Peers:
    """Every peer runs the same grower on merged results, so all make the same calls in order.

    This class is a process on its own. A cluster overrides `rank`, `size` and `exchange`.
    """

    rank = 0
    size = 1

    def exchange(self, messages: list[Any]) -> list[Any]:
        """Send message i to peer i, and return what each peer sent to this one.

        Messages are never changed, before or after. Raises if the fit has failed elsewhere.
        """
        return messages

    def gather(self, value: Any) -> list[Any]:
        return self.exchange([value] * self.size)

    def combine(self, how: np.ufunc, array: np.ndarray) -> np.ndarray:
        """Every peer's array, combined element by element in order of rank."""
        if self.size == 1:
            return array
        if array.nbytes < SLICED_BYTES or self.size == 2:
            return _reduced(how, self.gather(array))
        own = _reduced(how, self.exchange(np.array_split(array.ravel(), self.size)))
        return np.concatenate(self.gather(own)).reshape(array.shape)

    def total(self, count: int) -> int:
        return sum(self.gather(int(count)))


def _reduced(how: np.ufunc, parts: list[np.ndarray]) -> np.ndarray:
    result = how(parts[0], parts[1])
    for part in parts[2:]:
        how(result, part, out=result)
    return result


ALONE = Peers()
