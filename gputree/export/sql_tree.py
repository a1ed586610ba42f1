"""One tree as a CASE expression whose nesting does not grow with its depth.

Databases limit nesting: SQLite to about 20 levels, SQL Server to 10. So at each node the most
branched child simply continues the list of WHENs, and only the others open a CASE. A chain of
any length is then one CASE. Where a bushy tree would still nest too deep, its top splits are
joined by AND.
"""

from collections.abc import Callable

import numpy as np

from gputree.core.tree import Tree
from gputree.export.questions import Question, questions_at
from gputree.export.sql_dialects import Dialect
from gputree.tables.schema import Schema


def case_expression(
    schema: Schema, tree: Tree, dialect: Dialect, leaf_value: Callable[[int], str], max_nesting: int
) -> str:
    if tree.is_leaf[0]:
        return leaf_value(0)
    nesting, last_child = _plan(tree)
    lines = ["CASE"]
    # A line to write, or a node to write out, with its indent and the conditions that lead to it.
    stack: list[str | tuple[int, str, list[str]]] = ["END", (0, "  ", [])]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            lines.append(item)
            continue
        node, indent, leading = item
        if tree.is_leaf[node]:
            lines.append(f"{indent}{_when(leading)} {leaf_value(node)}")
            continue
        stack.append((last_child[node], indent, leading))
        questions, default = questions_at(schema, tree, node)
        for branch, child in reversed(list(enumerate(tree.children(node)))):
            if child == last_child[node]:
                continue
            conditions = [*leading, _takes(schema, dialect, questions, default, branch)]
            if 0 < nesting[child] < max_nesting:
                opening = f"{indent}{_when(conditions)} CASE"
                stack += [f"{indent}END", (child, indent + "  ", []), opening]
            else:
                stack.append((child, indent, conditions))
    return "\n".join(lines)


def _plan(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the levels of CASE that it needs, and the child that continues its CASE."""
    nesting, last_child = np.zeros((2, tree.n_nodes), int)
    for node in np.flatnonzero(~tree.is_leaf)[::-1]:
        *_, second, last = sorted(tree.children(node), key=nesting.__getitem__)
        nesting[node], last_child[node] = max(nesting[last], nesting[second] + 1), last
    return nesting, last_child


def _when(conditions: list[str]) -> str:
    return f"WHEN {' AND '.join(conditions)} THEN" if conditions else "ELSE"


def _takes(
    schema: Schema, dialect: Dialect, questions: list[Question], default: int, branch: int
) -> str:
    """True for the rows that take `branch`; false or NULL for the others."""
    *earlier, last = questions
    final = _sends(schema, dialect, last, branch, or_undecided=default == branch)
    if not earlier:
        return final
    # Only two-way splits have surrogates.
    answers = "".join(
        f" WHEN {_sends(schema, dialect, question, side)} THEN {int(side == branch)}"
        for question in earlier
        for side in (0, 1)
    )
    return f"CASE{answers} WHEN {final} THEN 1 END = 1"


def _sends(
    schema: Schema, dialect: Dialect, question: Question, branch: int, or_undecided: bool = False
) -> str:
    """True for the rows that one question sends to `branch`; false or NULL for the others."""
    feature = schema.features[question.feature]
    if question.threshold is not None:
        value, threshold = dialect.operands(feature, question.threshold)
        test = f"{value} {'<' if branch == question.below else '>='} {threshold}"
    elif question.present is not None:
        value = dialect.value(feature)
        test = f"{value} IS NOT NULL" if branch == question.present else ""
    else:
        value, levels = dialect.value(feature), question.levels.get(branch, [])
        if or_undecided:
            levels = [n for other, own in question.levels.items() if other != branch for n in own]
        labels = ", ".join(dialect.label(feature, feature.levels[level]) for level in levels)
        if labels:
            test = f"{value} {'NOT IN' if or_undecided else 'IN'} ({labels})"
        else:
            test = f"{value} IS NOT NULL" if or_undecided else ""
    if question.missing == branch or (or_undecided and question.missing is None):
        return f"({test} OR {value} IS NULL)" if test else f"{value} IS NULL"
    return test or "1 = 0"
