"""The protocol's rows, one node at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gputree.core.inputs import to_host
from gputree.core.protocol import Backend
from gputree.core.splits import Splits
from gputree.linear.parts import Axes, Member, Neighbours, Terms
from gputree.linear.protocol import (
    INTERACTION,
    KINK,
    N_CANDIDATES,
    TIE,
    Sides,
    Survey,
    Units,
    Wanted,
)
from gputree.linear.reference.cuts import Scored, ascending, best_cut, threshold_split
from gputree.linear.reference.predict import (
    as_numbers,
    coordinates,
    correction,
    member_values,
    term_matrix,
)


class ReferenceRows:
    """Frontiers are the reference backend's, whose `rows` holds each node's row numbers."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._columns, targets = backend, backend.columns, backend.targets
        self._y = self._target = to_host(targets.values)[:, 0]
        self._w = np.ones(len(self._y)) if targets.weights is None else to_host(targets.weights)
        self._usable = targets.usable_among(np.arange(len(self._y)))
        self._values: list[np.ndarray] = []

    def survey(self, sample: np.ndarray) -> Survey:
        every = range(self._columns.n_features)
        x = np.array([as_numbers(self._columns.column(feature)) for feature in every]).T
        usable = x[self._usable]
        low = usable.min(axis=0, where=np.isfinite(usable), initial=np.inf)
        high = usable.max(axis=0, where=np.isfinite(usable), initial=-np.inf)
        return Survey(x[sample], self._y[sample], self._w[sample], low, high)

    def lay_out(self, terms: Terms, axes: Axes, units: Units) -> None:
        self._terms, self._units = term_matrix(terms, self._columns), units
        self._w = self._w * units.weight_scale
        self._design = np.column_stack([coordinates(axes, self._terms), np.ones((len(self._y), 2))])
        self._axis = {j: k for k, j in enumerate(axes.features) if not len(terms.effects[j])}

    def root(self) -> Any:
        targets = replace(self._backend.targets, values=self._target[:, None])
        return self._backend.with_targets(targets).roots([None])

    def visit(self, frontier: Any, formulas: np.ndarray) -> np.ndarray:
        for rows, formula in zip(frontier.rows, formulas, strict=True):
            fitted = self._design[rows, :-1] @ formula
            self._design[rows, -1] = self._in_units(self._target[rows]) - fitted
        return np.array([(self._target[r].min(), self._target[r].max()) for r in frontier.rows])

    def candidates(self, frontier: Any, wanted: Wanted) -> Splits:
        each = (Wanted(*entries) for entries in zip(*wanted, strict=True))
        return Splits.merged(
            [s for one in each for s in self._proposed(frontier.rows[one.node], one)]
        )

    def sides(self, frontier: Any, nodes: np.ndarray, candidates: Splits) -> Sides:
        shape, width = (len(nodes), N_CANDIDATES), self._design.shape[1]
        n_rows, n_missing = np.zeros((*shape, 2), np.int64), np.zeros(shape, np.int64)
        grams = np.zeros((*shape, 2, width, width))
        for at, node in enumerate(nodes):
            own = np.flatnonzero(candidates.table["node"] == node)
            for rank in range(N_CANDIDATES):
                parts = [frontier.rows[node]]
                if rank < len(own):
                    split = candidates.take(own[[rank]])
                    values = self._columns.column(split.table["feature"][0])[parts[0]]
                    n_missing[at, rank] = np.isnan(as_numbers(values)).sum()
                    parts = frontier.split(split)[0].rows
                for side, rows in enumerate(parts):
                    n_rows[at, rank, side] = len(rows)
                    design = self._design[rows]
                    grams[at, rank, side] = np.tril((design.T * self._w[rows]) @ design)
        return Sides(n_rows, grams, n_missing)

    def moved(
        self, frontier: Any, splits: Splits, changes: np.ndarray, sse: np.ndarray, least: int
    ) -> Splits:
        found = []
        for split, change in zip(splits.table, changes, strict=True):
            rows = frontier.rows[split["node"]]
            values = self._columns.column(split["feature"])[rows]
            errors = self._design[rows, -1:] - self._design[rows, :-1] @ change.T
            loss = self._w[rows] * (errors[:, 0] ** 2 - errors[:, 1] ** 2)
            order, is_cut = ascending(values)
            n_left = np.arange(1, len(order) + 1)
            is_cut &= np.minimum(n_left, len(order) - n_left) >= least
            saved = loss[as_numbers(values) < split["threshold"]].sum() - loss[order].cumsum()
            saved = np.where(is_cut, saved, 0.0)
            if saved.max() > 0:
                left = np.isin(np.arange(len(rows)), order[: saved.argmax() + 1])
                found.append(threshold_split(values, left))
                for name in ("node", "feature", "missing", "default"):
                    found[-1].table[name] = split[name]
                found[-1].table["gain"] = saved.max()
        return Splits.merged(found)

    def add(self, member: Member) -> None:
        self._values.append(member_values(member, self._columns, self._terms))
        self._target = self._y + (self._y - self._values[-1])

    def error_sums(self, low: float, high: float) -> np.ndarray:
        self._fitted = np.mean(self._values, axis=0).clip(low, high)
        y, f = self._in_units(self._y[self._usable]), self._in_units(self._fitted[self._usable])
        quantities = [y**0, y, f, y * y, f * f, y * f, (y - f) ** 2, abs(y - f), abs(y)]
        return np.array(quantities) @ self._w[self._usable]

    def stored_rows(self, axes: Axes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = self._usable
        points = np.ascontiguousarray(coordinates(axes, self._terms[rows]))
        return points, (self._y - self._fitted)[rows], self._w[rows]

    def corrections(self, neighbours: Neighbours, points: np.ndarray) -> np.ndarray:
        return np.array([correction(neighbours, neighbours.points[at], at) for at in points])

    def _in_units(self, y: np.ndarray) -> np.ndarray:
        return (y - self._units.centre) * self._units.scale

    def _proposed(self, rows: np.ndarray, wanted: Wanted) -> Iterator[Splits]:
        """`wanted` holds one node's entries."""
        design, w = self._design[rows], self._w[rows] / self._w[rows].mean()
        residual = design[:, -1:]
        products = residual * (design[:, wanted.axes] - wanted.axis_centre) * wanted.axis_scale
        target = self._in_units(self._target[rows, None])
        quantities = [target, residual, np.hstack([residual, products])]
        for score, values in enumerate(quantities[: INTERACTION + int(wanted.interacts)]):
            scored = Scored(w, values - np.average(values, axis=0, weights=w), float(wanted.least))
            found = {}
            for j in np.flatnonzero(wanted.features).tolist():
                x = design[:, self._axis[j]] if score == KINK and j in self._axis else None
                column, n_levels = self._columns.column(j)[rows], self._columns.n_levels[j]
                found[j] = best_cut(column, n_levels, x, scored)
            if most := max(gain for gain, _ in found.values()):
                feature = min(j for j, (gain, _) in found.items() if gain >= most * (1 - TIE))
                split = found[feature][1]
                split.table["node"], split.table["feature"] = wanted.node, feature
                yield split
