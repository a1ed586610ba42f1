"""One tree as a table of steps, and the ONNX loop that walks all rows through it.

ONNX's TreeEnsemble cannot fall back from one feature to another, as surrogates do, nor compare
int64. Here each question is a step that reads one column, turns the value into a slot, and looks
up the next step. Steps 0 to n_nodes - 1 are the nodes' first questions. A leaf leads to itself.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gputree.core.ranges import starts_of
from gputree.core.tree import Tree
from gputree.export.onnx_inputs import FIRST_LEVEL, MISSING_CODE, ROWS, Inputs, digits
from gputree.export.questions import Question, questions_at
from gputree.tables.schema import Schema

if TYPE_CHECKING:
    from gputree.export.onnx_graph import Graph


@dataclass(frozen=True)
class Step:
    """`leads_to` is by level code, or without a code for a value missing, below and not below."""

    column: tuple[str, int] | None
    leads_to: list[int]
    threshold: float = 0.0


def leaf_reached(graph: "Graph", inputs: Inputs, schema: Schema, tree: Tree) -> str:
    """The value that holds each row's leaf, as `apply` numbers it."""
    start = graph.op("Expand", 0, inputs.row_count())
    if tree.is_leaf[0]:
        return start
    steps = _steps(inputs, schema, tree)
    asked = dict.fromkeys(step.column for step in steps if step.column)
    position = {column: number for number, column in enumerate(asked)}
    matrix = graph.op(
        "Concat", *(graph.op("Unsqueeze", inputs.column(*c), [0]) for c in asked), axis=0
    )

    body = graph.subgraph()
    body.input(np.int64, [])  # ONNX passes in the turn and the condition
    body.input(bool, [])
    at, op = body.input(np.int64, [ROWS]), body.op

    def per_row(per_step: object) -> str:
        return op("Gather", per_step, at)

    columns = per_row([position[step.column] if step.column else 0 for step in steps])
    value = op("Squeeze", op("GatherElements", matrix, op("Unsqueeze", columns, [0])), [0])
    compared = op("Where", op("Less", value, per_row([s.threshold for s in steps])), 1.0, 2.0)
    is_code = per_row([bool(step.column and step.column[0] == "code") for step in steps])
    slot = op(
        "Where", op("IsNaN", value), float(MISSING_CODE), op("Where", is_code, value, compared)
    )
    first = per_row(starts_of(np.array([len(step.leads_to) for step in steps])).astype(np.int64))
    table = np.concatenate([step.leads_to for step in steps]).astype(np.int32)
    following = body.cast(
        op("Gather", table, op("Add", first, body.cast(slot, np.int64))), np.int64
    )
    unfinished = op("Gather", [int(step.column is not None) for step in steps], following)
    body.output(op("Greater", op("ReduceSum", unfinished, keepdims=0), 0), bool, [])
    body.output(following, np.int64, [ROWS])
    return graph.op("Loop", len(steps), True, start, body=body.finished("step"))


def _steps(inputs: Inputs, schema: Schema, tree: Tree) -> list[Step]:
    steps = [Step(None, [node] * 3) for node in range(tree.n_nodes)]

    def added(step: Step) -> int:
        steps.append(step)
        return len(steps) - 1

    def step_of(question: Question, children: range, undecided: int) -> Step:
        number, threshold = question.feature, question.threshold
        n_levels = len(schema.features[number].levels)
        missing = undecided if question.missing is None else children[question.missing]
        if threshold is None:
            otherwise = undecided if question.present is None else children[question.present]
            leads_to = [missing] + [otherwise] * (n_levels + 1 if n_levels else 2)
            for branch, levels in question.levels.items():
                for level in levels:
                    leads_to[FIRST_LEVEL + level] = children[branch]
            return Step(("code" if n_levels else "number", number), leads_to)
        below, above = children[question.below], children[1 - question.below]
        if isinstance(threshold, float):
            return Step(("number", number), [missing, below, above], threshold)
        high, low = map(float, digits(threshold - inputs.offset(number)))
        by_low = added(Step(("low", number), [missing, below, above], low))
        if_not_less = added(Step(("high", number), [missing, by_low, above], high + 1))
        return Step(("high", number), [missing, below, if_not_less], high)

    for node in np.flatnonzero(~tree.is_leaf).tolist():
        (primary, *surrogates), default = questions_at(schema, tree, node)
        children = tree.children(node)
        undecided = children[default]
        for surrogate in reversed(surrogates):
            undecided = added(step_of(surrogate, children, undecided))
        steps[node] = step_of(primary, children, undecided)
    return steps
