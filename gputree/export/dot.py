"""A model as a Graphviz graph."""

from collections.abc import Callable
from functools import partial

from gputree.core.tree import Tree
from gputree.linear.parts import Member
from gputree.models.fitted import FittedModel
from gputree.tables.schema import Schema
from gputree.text.conditions import branch_text
from gputree.text.means import means_formatter
from gputree.text.short_formulas import formula_lines
from gputree.text.values import name_text

# An edge lists no more than this, so that the graph stays legible.
MAX_LEVELS = 12

_SETTINGS = [
    'graph [ordering=out, fontname="Helvetica"];',
    'node [shape=box, fontname="Helvetica"];',
    'edge [fontname="Helvetica"];',
]


def to_dot(model: FittedModel) -> str:
    """DOT text with a box for each node and a condition on each edge.

    A model tree has formulas in its leaves, and a frame around each member.
    """
    schema, lines = model.schema, list(_SETTINGS)
    if committee := getattr(model, "committee", None):
        for number, member in enumerate(committee.members, 1):
            boxes = _tree_lines(
                schema, member.tree, partial(_formula, schema, member), f"m{number}n"
            )
            title = f'label="member {number} of {len(committee.members)}";'
            lines += [f"subgraph cluster{number} {{", title, *boxes, "}"]
    else:
        means = means_formatter(schema, model.tree)
        lines += _tree_lines(schema, model.tree, lambda node: [means(model.tree.value[node])], "n")
    return "digraph gputree {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _tree_lines(
    schema: Schema, tree: Tree, described: Callable[[int], list[str]], prefix: str
) -> list[str]:
    lines = []
    for node in tree.depth_first():
        label = _quoted([f"node {node}, n = {tree.n_rows[node]:,}", *described(node)])
        style = "" if tree.n_children[node] else ', style="rounded,filled", fillcolor="#e8f0fa"'
        lines.append(f"{prefix}{node} [label={label}{style}];")
        if node:
            label = _quoted([branch_text(schema, tree, node, MAX_LEVELS)])
            lines.append(f"{prefix}{tree.parent[node]} -> {prefix}{node} [label={label}];")
    return lines


def _formula(schema: Schema, member: Member, node: int) -> list[str]:
    """A leaf's formula, with a line for each term."""
    if member.tree.n_children[node]:
        return []
    intercept, *terms = formula_lines(schema, member, node)
    return [f"{name_text(schema.targets[0])} = {intercept}", *terms]


def _quoted(lines: list[str]) -> str:
    """Graphviz reads backslash escapes and HTML entities even in a plain string."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
