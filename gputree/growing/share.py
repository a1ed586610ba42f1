"""One peer's rows within the whole table."""

from typing import Any

import numpy as np

from gputree.core.inputs import Targets
from gputree.core.peers import Peers
from gputree.core.ranges import starts_of


class Share:
    """Folds depend on the whole, not on who has what.

    stretches: (parts, 2), each local run of rows' first number in the whole, and its length.
    """

    def __init__(self, targets: Targets, peers: Peers, stretches: np.ndarray | None) -> None:
        self.targets, self.peers, self.n_rows = targets, peers, len(targets.values)
        self.stretches = np.array([[0, self.n_rows]]) if stretches is None else stretches
        self.rows = targets.usable_among(np.arange(self.n_rows, dtype=np.int32))
        firsts, lengths = self.stretches.T
        usable = np.diff(self.rows.searchsorted(np.append(0, lengths.cumsum())))
        parts = np.vstack(peers.gather(np.column_stack([firsts, lengths, usable])))
        parts = parts[np.lexsort((parts[:, 1], parts[:, 0]))]
        self.n_whole, self.n_usable = int(parts[:, 1].sum()), int(parts[:, 2].sum())
        before = np.append(0, parts[:, 2].cumsum())[parts[:, 0].searchsorted(firsts)]
        # The same runs, counted among the whole table's usable rows.
        self.usable_stretches = np.column_stack([before, usable])

    def own(self, rows: np.ndarray) -> np.ndarray:
        """This peer's usable rows among some rows of the whole, by their local numbers."""
        firsts, lengths = self.stretches.T
        runs = zip(firsts, lengths, starts_of(lengths), strict=True)
        parts = [rows[(rows >= a) & (rows < a + n)] - a + local for a, n, local in runs]
        return self.targets.usable_among(np.concatenate(parts).astype(np.int32))

    def numbered(self, labels: Any, name: str) -> tuple[np.ndarray, int]:
        """The usable rows' labels as 0, 1, ..., and how many there are in the whole."""
        labels = np.asarray(labels)
        if labels.shape != (self.n_rows,):
            raise ValueError(
                f"{name} needs one label for each of {self.n_rows:,} rows, not {labels.shape}."
            )
        try:
            own, numbers = np.unique(labels[self.rows], return_inverse=True)
            distinct = np.unique(np.concatenate(self.peers.gather(own)))
        except TypeError:
            raise ValueError(
                f"{name} has missing labels, or labels of more than one type."
            ) from None
        if (distinct != distinct).any():
            raise ValueError(f"{name} has missing labels.")
        if len(distinct) < 2:
            raise ValueError(f"{name} needs at least 2 different labels among the usable rows.")
        return distinct.searchsorted(own)[numbers], len(distinct)
