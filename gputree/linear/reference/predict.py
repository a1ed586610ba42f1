"""A committee's predictions."""

import numpy as np

from gputree.backends import tree_predictor
from gputree.core.inputs import Columns, comparable, present_in, to_host
from gputree.linear.parts import Axes, Committee, Member, Neighbours, Terms


def as_numbers(values: np.ndarray) -> np.ndarray:
    """A column as float64, NaN where it is missing."""
    return np.where(present_in(values), comparable(values).astype(float), np.nan)


def term_values(terms: Terms, feature: int, x: np.ndarray) -> np.ndarray:
    """The terms of one feature's values, which are floats."""
    if len(terms.effects[feature]):
        values = np.append(terms.effects[feature], 0.0)[np.nan_to_num(x).astype(int)]
    else:
        values = x.clip(terms.low[feature], terms.high[feature])
    return np.where(np.isnan(x), terms.fill[feature], values)


def term_matrix(terms: Terms, columns: Columns) -> np.ndarray:
    """(rows, features)."""
    each = (as_numbers(to_host(columns.column(j))) for j in range(columns.n_features))
    return np.column_stack([term_values(terms, j, x) for j, x in enumerate(each)])


def coordinates(axes: Axes, terms: np.ndarray) -> np.ndarray:
    return ((terms[:, axes.features] - axes.centre) * axes.scale).astype(np.float32)


def member_values(member: Member, columns: Columns, terms: np.ndarray) -> np.ndarray:
    leaf = tree_predictor(None, member.tree).apply(columns)
    values = member.intercept[leaf]
    for feature in range(columns.n_features):
        values += member.coefficients[leaf, feature] * terms[:, feature]
    return values.clip(member.low[leaf], member.high[leaf])


def correction(near: Neighbours, query: np.ndarray, left_out: int = -1) -> float:
    """The weighted mean residual of the points nearest to the query."""
    distances = np.abs(near.points.astype(float) - query).sum(axis=1)
    order = distances.argsort(kind="stable")
    nearest = order[order != left_out][: near.count]
    if not len(nearest):
        return 0.0
    d = distances[nearest]
    closeness = (d + 0.1 * d.mean()) ** -2 if d.any() else 1.0
    return np.average(near.residuals[nearest], weights=near.weights[nearest] * closeness)


class ReferenceCommittee:
    def __init__(self, committee: Committee) -> None:
        self._committee = committee

    def apply(self, columns: Columns) -> np.ndarray:
        return tree_predictor(None, self._committee.members[0].tree).apply(columns)

    def predict(self, columns: Columns) -> np.ndarray:
        committee = self._committee
        terms = term_matrix(committee.terms, columns)
        total = sum(member_values(member, columns, terms) for member in committee.members)
        values = np.clip(total / len(committee.members), committee.low, committee.high)
        if near := committee.neighbours:
            corrections = [correction(near, query) for query in coordinates(near.axes, terms)]
            values = values + near.strength * np.array(corrections)
        return values.clip(committee.low, committee.high)[:, None]
