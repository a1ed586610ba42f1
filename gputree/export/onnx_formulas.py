"""A model tree in ONNX, adding and clipping in the order that `predict` does."""

from functools import cache, partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from gputree.export.onnx_inputs import FIRST_LEVEL, MISSING_CODE, Inputs
from gputree.export.onnx_tree import leaf_reached
from gputree.linear.parts import Committee, Member
from gputree.tables.schema import Schema

if TYPE_CHECKING:
    from gputree.export.onnx_graph import Graph


def committee_value(graph: "Graph", inputs: Inputs, schema: Schema, committee: Committee) -> str:
    op, terms = graph.op, committee.terms

    def clipped(value: str, low: Any, high: Any) -> str:
        return op("Min", op("Max", value, low), high)

    @cache
    def term(feature: int) -> str:
        if schema.features[feature].levels:
            by_code = np.append(np.zeros(FIRST_LEVEL), terms.effects[feature])
            by_code[MISSING_CODE] = terms.fill[feature]
            return op("Gather", by_code, graph.cast(inputs.column("code", feature), np.int64))
        x = inputs.column("number", feature)
        filled = op("Where", op("IsNaN", x), terms.fill[feature], x)
        return clipped(filled, terms.low[feature], terms.high[feature])

    def member_value(member: Member) -> str:
        leaf = leaf_reached(graph, inputs, schema, member.tree)
        value = op("Gather", member.intercept, leaf)
        for feature in np.flatnonzero(
            member.coefficients[member.tree.is_leaf].any(axis=0)
        ).tolist():
            slope = op("Gather", member.coefficients[:, feature], leaf)
            value = op("Add", value, op("Mul", slope, term(feature)))
        return clipped(value, op("Gather", member.low, leaf), op("Gather", member.high, leaf))

    total = reduce(partial(op, "Add"), map(member_value, committee.members))
    mean = op("Div", total, float(len(committee.members)))
    return clipped(mean, float(committee.low), float(committee.high))
