"""The reference backend: one node and one feature at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from gputree.core.inputs import Columns, Targets, comparable, present_in, to_host
from gputree.core.peers import ALONE
from gputree.core.protocol import TIE, NodeStats, RowSet, SplitRules, listed
from gputree.core.splits import COMPETITOR, PRIMARY, SURROGATE, Splits
from gputree.core.tree import Tree
from gputree.cpu_fallback.reference import search, surrogates
from gputree.cpu_fallback.reference.predict import branches, route, visits


class ReferenceBackend:
    name = "reference"
    peers = ALONE
    trees_per_batch = 64

    def __init__(self, columns: Columns, targets: Targets) -> None:
        blocks = tuple(map(to_host, columns.blocks))
        self.columns = Columns(blocks, columns.n_levels, columns.ordered)
        self.targets = targets
        self.y = to_host(targets.values)
        self.w = np.ones(len(self.y)) if targets.weights is None else to_host(targets.weights)

    def with_targets(self, targets: Targets) -> "ReferenceBackend":
        return ReferenceBackend(self.columns, targets)

    @cached_property
    def has_gaps(self) -> np.ndarray:
        return np.concatenate([~present_in(block).all(axis=0) for block in self.columns.blocks])

    def roots(self, row_sets: Sequence[RowSet]) -> "ReferenceFrontier":
        return ReferenceFrontier(self, [listed(rows, self.targets) for rows in row_sets])

    def held_out_errors(self, forest: Tree, row_sets: Sequence[RowSet], unit: float) -> np.ndarray:
        sums = np.zeros((forest.n_nodes, 3))
        for root, rows in enumerate(row_sets):
            for node, passing in visits(forest, self.columns, listed(rows, self.targets), root):
                q = ((self.y[passing] - forest.value[node]) ** 2).sum(axis=1) / unit
                sums[node] = [self.w[passing] @ q**power for power in range(3)]
        return sums


class ReferenceFrontier:
    def __init__(self, backend: ReferenceBackend, row_sets: list[np.ndarray]) -> None:
        self._backend = backend
        self.rows = row_sets
        self.stats = NodeStats(*map(np.array, zip(*map(self._stats, row_sets), strict=True)))

    def search(self, nodes: np.ndarray, rules: SplitRules, n_best: int, last: bool) -> Splits:
        if not rules.exact:
            raise ValueError("backend='reference' has no bins, so it needs exact=True.")
        return Splits.merged([s for node in nodes for s in self._search(node, rules, n_best)])

    def surrogates(self, primaries: Splits, rules: SplitRules, n_best: int) -> Splits:
        two_way = primaries.table[primaries.table["n_branches"] == 2]
        return Splits.merged([s for p in two_way for s in self._mimic(primaries, p, n_best)])

    def split(self, splits: Splits) -> tuple["ReferenceFrontier", np.ndarray]:
        children, placed = [], np.zeros(len(splits), int)
        for primary in splits.primaries().table:
            own, rows = splits.table["node"] == primary["node"], self.rows[primary["node"]]
            branch, placed[own] = route(splits, splits.table[own], self._backend.columns, rows)
            children += [rows[branch == b] for b in range(primary["n_branches"])]
        return ReferenceFrontier(self._backend, children), placed

    def _deviations(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean, and each row's distance from it. Shifting first keeps large offsets out."""
        y, w = self._backend.y[rows], self._backend.w[rows]
        origin = y[w.argmax()]
        shift = np.average(y - origin, axis=0, weights=w)
        return origin + shift, y - origin - shift

    def _stats(self, rows: np.ndarray) -> tuple:
        w, (mean, deviations) = self._backend.w[rows], self._deviations(rows)
        return len(rows), w.sum(), mean, w @ (deviations**2).sum(axis=1), deviations.any()

    def _groups(self, rows: np.ndarray, per_row: np.ndarray) -> Iterator[tuple]:
        """For each feature that some row has: its values, their sums, and the missing rows'."""
        for feature in range(self._backend.columns.n_features):
            values = self._backend.columns.column(feature)[rows]
            present = present_in(values)
            if present.any():
                distinct, groups = search.grouped(comparable(values)[present], per_row[present])
                yield feature, distinct, groups, per_row[~present].sum(axis=0)

    def _search(self, node: int, rules: SplitRules, n_best: int) -> Iterator[Splits]:
        rows, weight, sse = self.rows[node], self.stats.weight[node], self.stats.sse[node]
        moments = search.moments(self._deviations(rows)[1], self._backend.w[rows])
        found, counts = {}, {}
        for feature, values, groups, missing in self._groups(rows, moments):
            kind = search.by_levels if self._is_nominal(feature) else search.by_threshold
            found[feature] = kind(values, groups, missing * rules.learn_missing, rules)
            counts[feature] = groups[:, search.ROWS].sum()
        least = TIE * (np.sqrt(sse * weight) if rules.sdr else sse)
        for rank, split in enumerate(_best_first(found, least, n_best)):
            split.table["node"], split.table["role"] = node, COMPETITOR if rank else PRIMARY
            split.table["gain"] /= weight if rules.sdr else 1.0
            split.table["count"] = counts[split.table["feature"][0]]
            yield split

    def _mimic(self, primaries: Splits, primary: np.void, n_best: int) -> Iterator[Splits]:
        rows = self.rows[primary["node"]]
        branch = branches(primaries, primary, self._backend.columns, rows)
        tallies = surrogates.tallies(branch, self._backend.w[rows])
        found = {
            feature: surrogates.mimic_by_levels(values, groups)
            if self._is_nominal(feature)
            else surrogates.mimic_by_threshold(values, groups)
            for feature, values, groups, _ in self._groups(rows, tallies)
            if feature != primary["feature"]
        }
        lighter, heavier = np.sort(tallies[:, surrogates.LEFT_WEIGHT :].sum(axis=0))
        for split in _best_first(found, heavier + TIE * (heavier + lighter), n_best):
            table = split.table
            table["agreement"] = table["gain"] / (heavier + lighter)
            table["adjusted"] = (table["gain"] - heavier) / lighter
            table["node"], table["role"], table["gain"] = primary["node"], SURROGATE, 0.0
            yield split

    def _is_nominal(self, feature: int) -> bool:
        return self._backend.columns.n_levels[feature] > 0


def _best_first(found: dict[int, search.Candidates], least: float, n: int) -> Iterator[Splits]:
    """The tie rule, applied again and again to the features not yet chosen."""
    best = {feature: candidates.gains.max() for feature, candidates in found.items()}
    best = {feature: gain for feature, gain in best.items() if gain > least}
    for _ in range(min(n, len(best))):
        enough = max(best.values()) * (1 - TIE)
        feature = min(feature for feature, gain in best.items() if gain >= enough)
        split = found[feature].split(int(np.argmax(found[feature].gains >= enough)))
        split.table["feature"], split.table["gain"] = feature, best.pop(feature)
        yield split
