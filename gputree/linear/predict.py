"""A committee's predictions, on a device or in plain NumPy."""

import numpy as np

from gputree.backends import tree_predictor
from gputree.core.device import Device
from gputree.core.inputs import Array, Columns
from gputree.core.keys import describe
from gputree.core.protocol import Predictor
from gputree.core.routing import Routes, routes_of
from gputree.linear.parts import Axes, Committee, Member
from gputree.linear.reference.predict import ReferenceCommittee
from gputree.linear.stages.predict import (
    Cloud,
    Formulas,
    add_corrections,
    add_member,
    average,
    formulas_of,
)
from gputree.linear.stages.terms import TermTable, n_blocks, place_rows, term_table

NONE_LEFT_OUT = np.empty(0, np.int64)


def committee_predictor(device: Device | None, committee: Committee) -> Predictor:
    return DeviceCommittee(device, committee) if device else ReferenceCommittee(committee)


class DeviceMember:
    def __init__(self, device: Device, member: Member) -> None:
        tree, self._device = member.tree, device
        self._routes = Routes(*map(device.put, routes_of(tree.splits, tree.first_child)))
        self._formulas = Formulas(*map(device.put, formulas_of(member)))

    def add_to(self, total: Array, terms: TermTable, columns: Array) -> None:
        n = total.shape[0]
        arguments = self._routes, self._formulas, terms, columns, total
        self._device.launch(add_member, n_blocks(n), *arguments, work=60 * n)


class DeviceCommittee:
    def __init__(self, device: Device, committee: Committee) -> None:
        self._device, self._committee = device, committee
        self._terms = TermTable(*map(device.put, term_table(committee.terms)))
        self._members = [DeviceMember(device, member) for member in committee.members]
        self._first_tree = tree_predictor(device, committee.members[0].tree)
        if near := committee.neighbours:
            self._cloud = Cloud(*map(device.put, (near.points, near.residuals, near.weights)))

    def apply(self, columns: Columns) -> Array:
        return self._first_tree.apply(columns)

    def predict(self, columns: Columns) -> Array:
        device, near, n = self._device, self._committee.neighbours, columns.n_rows
        blocks = [device.put_block(block) for block in columns.blocks]
        described = device.put(describe(blocks, device.address))
        values = device.zeros(n, np.float64)
        for member in self._members:
            member.add_to(values, self._terms, described)
        self._average(values, len(self._members))
        if near and near.strength:
            queries = placed(device, self._terms, near.axes, described, n)
            correct(device, self._cloud, queries, NONE_LEFT_OUT, near.count, near.strength, values)
            self._average(values, 1)
        return device.hand_over(values.reshape(n, 1), columns.on_gpu)

    def _average(self, total: Array, n_members: int) -> None:
        n, limits = total.shape[0], (float(self._committee.low), float(self._committee.high))
        self._device.launch(average, n_blocks(n), n_members, *limits, total, work=n)


def place(device: Device, terms: TermTable, axes: Axes, columns: Array, points: Array) -> None:
    n, work = points.shape[0], 2 * points.shape[0] * len(axes.features)
    device.launch(place_rows, n_blocks(n), terms, axes, columns, points, work=work)


def placed(device: Device, terms: TermTable, axes: Axes, columns: Array, n_rows: int) -> Array:
    """Every row's coordinates."""
    points = device.empty((n_rows, len(axes.features)), np.float32)
    place(device, terms, axes, columns, points)
    return points


def correct(
    device: Device,
    cloud: Cloud,
    queries: Array,
    left_out: np.ndarray,
    count: int,
    strength: float,
    values: Array,
) -> None:
    n, (n_points, n_axes) = queries.shape[0], cloud.points.shape
    arguments = cloud, queries, left_out, count, strength, values
    device.launch(add_corrections, n, *arguments, work=n * n_points * n_axes / 2, scratch=2 * count)
