"""Evaluating members, and correcting their mean by the nearest training rows."""

from typing import NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.primitives import Worker, float_bits, multiply, unsigned
from gputree.core.routing import Routes, child_of
from gputree.linear.parts import Member
from gputree.linear.stages.terms import BLOCK, TermTable, term_of

FORMULA = np.dtype(
    [("intercept", "f8"), ("low", "f8"), ("high", "f8"), ("begin", "i8"), ("end", "i8")]
)

# A neighbour weighs as if it were farther by this share of the neighbours' mean distance.
SOFTENING = 0.1


class Formulas(NamedTuple):
    records: np.ndarray  # FORMULA (nodes,); `begin` and `end` point into the other two
    features: np.ndarray
    coefficients: np.ndarray


class Cloud(NamedTuple):
    """As in `Neighbours`."""

    points: np.ndarray
    residuals: np.ndarray
    weights: np.ndarray


def formulas_of(member: Member) -> Formulas:
    records = np.zeros(member.tree.n_nodes, FORMULA)
    records["intercept"], records["low"] = member.intercept, member.low
    nodes, features = np.nonzero(member.coefficients)
    ends = nodes.searchsorted(np.arange(len(records) + 1))
    records["high"], records["begin"], records["end"] = member.high, ends[:-1], ends[1:]
    return Formulas(records, features.copy(), member.coefficients[nodes, features])


@stage("total", team=True)
def add_member(
    item: int,
    worker: Worker,
    routes: Routes,
    formulas: Formulas,
    terms: TermTable,
    columns: np.ndarray,
    total: np.ndarray,
) -> None:
    """An item is BLOCK rows. Add the member's value for each to `total`."""
    for row in range(item * BLOCK + worker.lane, min(len(total), (item + 1) * BLOCK), worker.lanes):
        node = 0
        while routes.forks[unsigned(node)]["first_child"] >= 0:
            node = child_of(routes, routes.forks[unsigned(node)], columns, row)
        formula = formulas.records[unsigned(node)]
        value = formula["intercept"]
        for i in range(formula["begin"], formula["end"]):
            term = term_of(terms, columns, formulas.features[unsigned(i)], row)
            value += multiply(formulas.coefficients[unsigned(i)], term)
        total[unsigned(row)] += min(max(value, formula["low"]), formula["high"])


@stage("total", team=True)
def average(
    item: int, worker: Worker, n_members: int, low: float, high: float, total: np.ndarray
) -> None:
    """An item is BLOCK rows."""
    for row in range(item * BLOCK + worker.lane, min(len(total), (item + 1) * BLOCK), worker.lanes):
        total[unsigned(row)] = min(max(total[unsigned(row)] / n_members, low), high)


def distance(a: np.ndarray, b: np.ndarray, enough: float) -> float:
    """The sum of absolute differences, or any part of it that reaches `enough`."""
    total = 0.0
    for start in range(0, len(a), 8):
        for k in range(start, min(start + 8, len(a))):
            total += abs(np.float64(a[unsigned(k)]) - np.float64(b[unsigned(k)]))
        if total >= enough:
            break
    return total


@stage("values")
def add_corrections(
    item: int,
    worker: Worker,
    cloud: Cloud,
    queries: np.ndarray,
    left_out: np.ndarray,
    count: int,
    strength: float,
    values: np.ndarray,
) -> None:
    """An item is a query, which ignores the point `left_out[item]` if that array is not empty.

    The scratch holds the nearest points so far in order, then their distances' bits.
    """
    query, best, bits = queries[item], worker.scratch[:count], worker.scratch[count:]
    skipped = left_out[item] if len(left_out) else -1
    n, worst = 0, np.inf
    for point in range(len(cloud.points)):
        d = distance(query, cloud.points[unsigned(point)], worst)
        if d < worst and point != skipped:
            n = min(n + 1, count)
            at = n - 1
            while at and bits[at - 1] > float_bits(d):
                best[at], bits[at] = best[at - 1], bits[at - 1]
                at -= 1
            best[at], bits[at] = point, float_bits(d)
            if n == count:
                worst = distance(query, cloud.points[best[n - 1]], np.inf)
    mean = weights = total = 0.0
    for i in range(n):
        mean += distance(query, cloud.points[best[i]], np.inf) / n
    for i in range(n):
        far = distance(query, cloud.points[best[i]], np.inf) / mean + SOFTENING if mean else 1.0
        weight = cloud.weights[best[i]] / (far * far)
        weights += weight
        total += weight * cloud.residuals[best[i]]
    if weights:
        values[item] += strength * total / weights
