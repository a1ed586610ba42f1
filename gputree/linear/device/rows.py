"""The protocol's rows, on a device."""

from dataclasses import replace
from typing import Any

import numpy as np

from gputree.core.keys import FLOAT64, HIGHEST, LOWEST, values_of
from gputree.core.splits import Splits
from gputree.core.stages.tiles import by_span
from gputree.engine.backend import DeviceBackend
from gputree.engine.tiles import tile
from gputree.linear.device.cuts import Proposer
from gputree.linear.device.grams import sides_of
from gputree.linear.device.thresholds import moved_thresholds
from gputree.linear.parts import Axes, Member, Neighbours, Terms
from gputree.linear.predict import DeviceMember, correct, place, placed
from gputree.linear.protocol import Sides, Survey, Units, Wanted
from gputree.linear.stages.design import (
    N_ERROR_SUMS,
    Design,
    find_finite_extremes,
    read_rows,
    reflect_targets,
    sum_fit,
    write_residuals,
)
from gputree.linear.stages.grams import SQUARE
from gputree.linear.stages.predict import Cloud, average
from gputree.linear.stages.terms import BLOCK, TermTable, n_blocks, term_table


class DeviceRows:
    """Frontiers are the backend's own, `DeviceFrontier`."""

    def __init__(self, backend: DeviceBackend) -> None:
        self._backend, self._device, self._n_rows = backend, backend.device, backend.columns.n_rows
        self._first = backend.roots([None])
        self._nodes = self._first.nodes
        self._targets, self._n_members = backend.targets, 0

    def survey(self, sample: np.ndarray) -> Survey:
        nodes, n_features = self._nodes, self._backend.columns.n_features
        values = np.empty((n_features + 2, len(sample)))
        nodes.launch(read_rows, len(sample), sample, values, work=3 * values.size)
        n = int(nodes.sizes[0])
        tiles = tile(nodes.spans, max(4 * BLOCK, n // 1024)).table
        low, high = (np.full((len(tiles), n_features), key) for key in (HIGHEST, LOWEST))
        nodes.launch(find_finite_extremes, len(tiles), tiles, low, high, work=2 * n * n_features)
        low, high = values_of(low.min(axis=0), FLOAT64), values_of(high.max(axis=0), FLOAT64)
        return Survey(values[:-2].T, values[-2], values[-1], low, high)

    def lay_out(self, terms: Terms, axes: Axes, units: Units) -> None:
        nodes, device, n_axes = self._nodes, self._device, len(axes.features)
        width = -(-(n_axes + 2) // SQUARE) * SQUARE
        far = 4 * width * self._n_rows > nodes.plan.cached_bytes
        values = (device.far_empty if far else device.empty)((self._n_rows, width), np.float32)
        self._terms = TermTable(*map(device.put, term_table(terms)))
        place(device, self._terms, axes, nodes.batch.columns, values)
        self._design = Design(values, n_axes, units)
        self._proposer = Proposer(self._first, terms, axes)
        self._total = device.zeros(self._n_rows, np.float64)

    def root(self) -> Any:
        if not self._n_members:
            return self._first
        return self._backend.with_targets(self._targets).roots([None])

    def visit(self, frontier: Any, formulas: np.ndarray) -> np.ndarray:
        nodes, design = frontier.nodes, self._design
        tiles, counts, n_rows = nodes.tiles()
        keys = np.tile([HIGHEST, LOWEST], (len(tiles), 1))
        work = n_rows * (4 + design.n_axes)
        nodes.launch(write_residuals, len(tiles), design, formulas, tiles, keys, work=work)
        low, high = by_span(np.minimum, keys[:, 0], counts), by_span(np.maximum, keys[:, 1], counts)
        return values_of(np.column_stack([low, high]), FLOAT64)

    def candidates(self, frontier: Any, wanted: Wanted) -> Splits:
        return self._proposer.candidates(frontier, self._design, wanted)

    def sides(self, frontier: Any, nodes: np.ndarray, candidates: Splits) -> Sides:
        return sides_of(frontier.nodes, self._design, nodes, candidates)

    def moved(
        self, frontier: Any, splits: Splits, changes: np.ndarray, sse: np.ndarray, least: int
    ) -> Splits:
        return moved_thresholds(frontier.nodes, self._design, splits, changes, sse, least)

    def add(self, member: Member) -> None:
        device, batch, n = self._device, self._nodes.batch, self._n_rows
        values = device.zeros(n, np.float64)
        DeviceMember(device, member).add_to(values, self._terms, batch.columns)
        device.launch(reflect_targets, n_blocks(n), batch.y, values, self._total, work=n)
        weights = None if self._targets.weights is None else batch.w
        self._targets = replace(self._targets, values=values.reshape(n, 1), weights=weights)
        self._n_members += 1

    def error_sums(self, low: float, high: float) -> np.ndarray:
        nodes, n, units = self._nodes, self._n_rows, self._design.units
        self._device.launch(average, n_blocks(n), self._n_members, low, high, self._total, work=n)
        tiles = tile(nodes.spans, BLOCK).table
        sums = np.zeros((len(tiles), N_ERROR_SUMS))
        nodes.launch(sum_fit, len(tiles), units, self._total, tiles, sums, work=5 * n)
        return sums.sum(axis=0)

    def stored_rows(self, axes: Axes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        device, batch, n = self._device, self._nodes.batch, self._n_rows
        usable = slice(None) if self._targets.usable is None else self._targets.usable
        points = device.get(placed(device, self._terms, axes, batch.columns, n))
        residuals = device.get(batch.y)[:, 0] - device.get(self._total)
        weights = np.ones(n)
        if self._targets.weights is not None:
            weights = device.get(batch.w) * self._design.units.weight_scale
        return points[usable], residuals[usable], weights[usable]

    def corrections(self, neighbours: Neighbours, points: np.ndarray) -> np.ndarray:
        cloud = Cloud(neighbours.points, neighbours.residuals, neighbours.weights)
        values = np.zeros(len(points))
        correct(self._device, cloud, cloud.points[points], points, neighbours.count, 1.0, values)
        return values
