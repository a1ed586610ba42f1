"""The best cut of every feature, for a chunk of nodes."""

from collections.abc import Iterable

import numpy as np

from gputree.core.gains import FIND, PICK
from gputree.core.inputs import Array
from gputree.core.ranges import starts_of
from gputree.core.splits import no_levels
from gputree.core.stages.histogram import JOB
from gputree.core.stages.jobs import NO_FEATURE, open_jobs, pick_features, raise_floors
from gputree.core.stages.levels import LEVELS_JOB
from gputree.core.stages.sorting import common_words, scan_nodes
from gputree.engine.histograms import Built
from gputree.engine.levels import best_groupings, chosen_pairs
from gputree.engine.nodes import Nodes
from gputree.engine.refine import WholeFeatures, refine

NO_CAPS = np.empty((0, 0))


class Finds:
    """A grid on the device. `questions` and `caps` are as the stages of `jobs` take them."""

    def __init__(self, nodes: Nodes, questions: np.ndarray, caps: np.ndarray) -> None:
        self._nodes, self._caps, self._n_levels = nodes, caps, nodes.table.n_levels
        self.questions, self._on_device = questions, nodes.device.put(questions)
        self._grid = nodes.device.zeros((len(questions), len(self._n_levels)), FIND)
        self._cells = self._grid.reshape(len(questions) * len(self._n_levels))
        self._pairs: list[Array] = []  # what the finds of categories point into

    def from_rows(self) -> "Finds":
        """Search small nodes by sorting."""
        nodes, sizes = self._nodes, self.questions["end"] - self.questions["begin"]
        self._add_groupings(slice(0, len(self._n_levels)), None)
        most = int(sizes.max())
        nodes.launch(
            scan_nodes,
            len(self._cells),
            *(self._on_device, self._caps, nodes.table.levels_on_device, self._grid),
            work=10 * most * len(self._cells),
            common=common_words(most),
        )
        return self

    def from_histograms(self, parts: Iterable[Built], n_best: int) -> "Finds":
        """Search large nodes. Only a node's `n_best` features that gain enough are exact."""
        nodes, device, n = self._nodes, self._nodes.device, len(self.questions)
        for built in parts:
            self._add_groupings(built.features, built)
            first, width = built.features.start, built.features.stop - built.features.start
            jobs = device.empty((n, width), JOB)
            nodes.launch(
                open_jobs,
                n * width,
                *(self._on_device, self._caps, nodes.table.levels_on_device, first),
                *(built.sheets_per_place, built.sheets, jobs, self._grid),
                work=150 * n * width,
            )
            arguments = self._on_device, n_best, self._grid, jobs
            device.launch(raise_floors, n, *arguments, work=(1 + n_best) * len(self._cells))
            source = WholeFeatures(built.sheets, self.questions, first, width)
            refine(nodes, jobs.reshape(n * width), source, self._cells)
        return self

    def best(self, n_best: int) -> tuple[np.ndarray, np.ndarray]:
        """Each node's picks in order of merit, and their levels. This uses up the grid."""
        device, n = self._nodes.device, len(self.questions)
        picks = device.empty((n, n_best), PICK)
        arguments = self._on_device, self._grid, picks
        device.launch(pick_features, n, *arguments, work=2 * n_best * len(self._cells))
        picks = device.get(picks).ravel()
        picks = picks.compress(picks["feature"] != NO_FEATURE)
        return picks, self._own_levels(picks, picks["feature"])

    def chosen(self, at: np.ndarray, feature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The finds of these questions and features, and their levels."""
        finds = self._nodes.device.get(self._cells).take(at * len(self._n_levels) + feature)
        return finds, self._own_levels(finds, feature)

    def _own_levels(self, finds: np.ndarray, feature: np.ndarray) -> np.ndarray:
        """Just the pairs of these finds, which are made to point into the result."""
        if not self._pairs:
            return no_levels()
        nominal = np.flatnonzero(self._n_levels[feature])
        starts, counts = finds["cut"][nominal], finds["after"][nominal]
        finds["cut"][nominal] = starts_of(counts)
        return chosen_pairs(self._nodes.device, self._pairs, starts, counts)

    def _add_groupings(self, features: slice, built: Built | None) -> None:
        nominal = self._n_levels[features].nonzero()[0]
        if not len(nominal):
            return
        questions, feature = self.questions, features.start + nominal
        jobs = np.empty((len(questions), len(nominal)), LEVELS_JOB)
        jobs["node"], jobs["feature"] = questions["node"][:, None], feature
        jobs["n_levels"] = self._n_levels[feature]
        jobs["origin"] = np.arange(0, len(self._cells), len(self._n_levels))[:, None] + feature
        places = questions["place"][:, None]
        jobs["sheet"] = places * built.sheets_per_place + nominal if built else -1
        if len(self._caps):
            jobs["cap"] = self._caps[:, feature]
        else:
            jobs["cap"] = np.where(questions["skipped"][:, None] == feature, 0.0, np.inf)
        jobs = jobs.compress(jobs["cap"].ravel() > 0)
        sheets: Array = built.sheets if built else None
        self._pairs += best_groupings(
            self._nodes, jobs, sheets, sum(map(len, self._pairs)), self._cells
        )
